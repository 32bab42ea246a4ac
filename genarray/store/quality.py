"""The methods of `Store` for quality control."""

import os

import pyarrow as pa

from genarray.scan.request import Names, Selection, listed
from genarray.store.base import RegionLike, StoreBase


class QualityMethods(StoreBase):
    def stats(
        self,
        region: RegionLike = None,
        samples: Names = None,
        *,
        samples_where: str | None = None,
        by: str | None = None,
        min_gq: float | None = None,
        min_dp: float | None = None,
        rank: int | None = None,
    ) -> pa.Table:
        """For each sample, a row for all its calls and one for those that pass their filters.

        With `by`, an annotation's column, the variants that it carries with each value of that.
        """
        selection = Selection(
            self._regions(region, in_catalog=True),
            samples,
            min_gq=min_gq,
            min_dp=min_dp,
            samples_where=samples_where,
        )
        return self._reader.stats(selection, by, rank)

    def kinship(
        self,
        region: RegionLike = None,
        samples: Names = None,
        *,
        samples_where: str | None = None,
        min: float = 0.0442,
        new: Names = None,
        where: str | None = None,
        missing_to_ref: bool = False,
        min_gq: float | None = None,
        min_dp: float | None = None,
    ) -> pa.Table:
        """The pairs whose KING-robust kinship is `min` or more; with `new`, only those samples'."""
        from genarray.quality.kinship import Pairs

        selection = Selection(
            self._regions(region),
            samples,
            where=where,
            min_gq=min_gq,
            min_dp=min_dp,
            samples_where=samples_where,
        )
        pairs = Pairs(min, None if new is None else listed(new), missing_to_ref)
        return self._reader.kinship(selection, pairs).read_all()

    def write_report(
        self,
        output: str | os.PathLike[str],
        region: RegionLike = None,
        samples: Names = None,
        *,
        samples_where: str | None = None,
        min_gq: float | None = None,
        min_dp: float | None = None,
    ) -> None:
        """One HTML page: sample QC, frequencies, what was skipped, and the loads' timeline."""
        from genarray.quality.report.page import write_report

        selection = Selection(
            self._regions(region, in_catalog=True),
            samples,
            min_gq=min_gq,
            min_dp=min_dp,
            samples_where=samples_where,
        )
        write_report(self._reader.catalog, os.fspath(output), selection)
