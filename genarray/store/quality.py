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
        """A `pyarrow.Table` of each sample's Ti/Tv, call rate, depth and more. Needs a catalog.

        A sample has one row for all its calls, and one for those that pass their filters.

        Args:
            region: Text such as "chr20:100-200" (1-based, inclusive), a gene, a file or table of
                regions, or a list of these. By default, everything.
            samples: Names, in the order that you want them. By default, all.
            samples_where: An expression on the sample table, such as 'sex="female"'.
            by: An annotation's column. The table then counts each sample's variants by the values
                of that column.
            min_gq: A call or reference block with a lower GQ counts as not called.
            min_dp: A call or reference block with a lower depth counts as not called.
            rank: Count only this partition's sites.

        Example:
            >>> stats = genarray.open("cohort").stats(samples="child")
            >>> stats.select(["sample", "snps"]).to_pylist()[0]
            {'sample': 'child', 'snps': 379}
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
        """A `pyarrow.Table` of duplicates and relatives, by KING-robust kinship on the autosomes.

        Args:
            region: Text such as "chr20:100-200" (1-based, inclusive), a gene, a file or table of
                regions, or a list of these. By default, everything.
            samples: Names, in the order that you want them. By default, all.
            samples_where: An expression on the sample table, such as 'sex="female"'.
            min: The least kinship of a pair that is listed. The default keeps third-degree
                relatives. A parent or sibling has about 0.25, and a duplicate 0.5.
            new: Check only the pairs that include one of these samples.
            where: An expression in bcftools' syntax, which each site must meet.
            missing_to_ref: Count a sample as 0/0 where it has no record and no reference block.
            min_gq: A call or reference block with a lower GQ counts as not called.
            min_dp: A call or reference block with a lower depth counts as not called.

        Example:
            >>> pairs = genarray.open("cohort").kinship(min=0.2)
            >>> [round(each, 2) for each in pairs["kinship"].to_pylist()]
            [0.24, 0.24]
        """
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
        """Write a quality report as one HTML page. Needs a catalog.

        The page shows outlying samples, relatives, allele frequencies, skipped records and the
        history of loading.

        Args:
            output: The file to write.
            region: Text such as "chr20:100-200" (1-based, inclusive), a gene, a file or table of
                regions, or a list of these. By default, everything.
            samples: Names, in the order that you want them. By default, all.
            samples_where: An expression on the sample table, such as 'sex="female"'.
            min_gq: A call or reference block with a lower GQ counts as not called.
            min_dp: A call or reference block with a lower depth counts as not called.

        Example:
            >>> genarray.open("cohort").write_report("report.html", "chr21")
        """
        from genarray.quality.report.page import write_report

        selection = Selection(
            self._regions(region, in_catalog=True),
            samples,
            min_gq=min_gq,
            min_dp=min_dp,
            samples_where=samples_where,
        )
        write_report(self._reader.catalog, os.fspath(output), selection)
