"""The way in for readers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from genarray.model.fields import GT
from genarray.model.intervals import Int64s
from genarray.model.places import Named
from genarray.model.sizes import DEFAULT_SIZES, Sizes
from genarray.query.calls import scan_calls
from genarray.query.expression.evaluate import Expression
from genarray.query.expression.names import Names as FieldNames
from genarray.query.genotypes import GenotypeSlice, SliceBuilder
from genarray.query.info import describe
from genarray.query.merge import MergedSites, merge_sites
from genarray.query.request import Names, Positions, Request, make_request
from genarray.query.site_table import site_tables
from genarray.query.snapshot import Snapshot


class Store:
    """A cohort as of one snapshot.

    A region is `chr1`, `chr1:100` or `chr1:100-200` (1-based, inclusive), a list of them, or None
    for everything. Results follow the order of `samples`. A bare field name means FORMAT if there
    is one, else INFO. `where` is an expression in bcftools' syntax, which calls or sites must meet.
    """

    def __init__(self, snapshot: Snapshot, sizes: Sizes) -> None:
        self._snapshot, self._sizes = snapshot, sizes

    def __repr__(self) -> str:
        return f"<genarray.Store {self._snapshot.path}: {len(self.samples)} samples>"

    @property
    def samples(self) -> list[str]:
        """In row order."""
        return [self._snapshot.names[number] for number in np.flatnonzero(self._snapshot.loaded[0])]

    @property
    def sample_rows(self) -> dict[str, int]:
        """Each sample's row: an id that it keeps when it is renamed or replaced."""
        return {name: self._snapshot.rows[name] for name in self.samples}

    def info(self) -> dict[str, Any]:
        """Samples, contigs, fields, partitions, size, and the URIs of the TileDB arrays."""
        return describe(self._snapshot, self.samples)

    def calls(
        self,
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        where: str | None = None,
    ) -> pa.Table:
        """A row for each record and sample that overlaps the region; all fields by default."""
        request = make_request(self._snapshot, region, samples, fields)
        return self._scan_calls(request, fields, where).read_all()

    def scan_calls(
        self,
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        where: str | None = None,
    ) -> pa.RecordBatchReader:
        """`calls`, streamed in bounded memory."""
        return self._scan_calls(
            make_request(self._snapshot, region, samples, fields), fields, where
        )

    def genotypes(
        self,
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        positions: Positions = None,
        where: str | None = None,
    ) -> GenotypeSlice:
        """The matrix at the region's variant sites, or at the (contig, pos) `positions`."""
        request = make_request(self._snapshot, region, samples, fields, positions)
        builder = SliceBuilder(request, self._snapshot.contigs)
        for merged, sites in self._sites(request, positions is not None, where):
            builder.add(merged, sites)
        return builder.build()

    def iter_genotypes(
        self,
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        positions: Positions = None,
        where: str | None = None,
    ) -> Iterator[GenotypeSlice]:
        """`genotypes`, as consecutive slices in bounded memory."""
        request = make_request(self._snapshot, region, samples, fields, positions)
        return (
            SliceBuilder(request, self._snapshot.contigs).add(merged, sites).build()
            for merged, sites in self._sites(request, positions is not None, where)
        )

    def _sites(
        self, request: Request, every_position: bool, where: str | None
    ) -> Iterator[tuple[MergedSites, Int64s | None]]:
        snapshot, sizes = self._snapshot, self._sizes
        if where is None:
            return ((each, None) for each in merge_sites(snapshot, request, sizes, every_position))
        expression = Expression(where, FieldNames(snapshot.fields))
        tables = site_tables(snapshot, request, sizes, expression, (), every_position)
        return ((table.merged, sites) for table, sites in tables if len(sites))

    def _scan_calls(
        self, request: Request, asked: Names, where: str | None
    ) -> pa.RecordBatchReader:
        if asked is None:
            everything = {key: field for key, field in self._snapshot.fields.items() if key != GT}
            request = replace(request, fields=everything)
        names = FieldNames(self._snapshot.fields)
        expression = None if where is None else Expression(where, names, per_call=True)
        return scan_calls(self._snapshot, request, self._sizes, expression)


def open(
    store: Named,
    *,
    array: str | None = None,
    snapshot: int | None = None,
    sizes: Sizes = DEFAULT_SIZES,
) -> Store:
    """Open a workspace, or the partitions that a loader JSON names.

    `array` keeps to one array. `snapshot` is a commit number; the default is the latest.
    """
    return Store(Snapshot(store, array, snapshot), sizes)
