"""The way in for readers."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from genarray.model.fields import GT
from genarray.model.sizes import DEFAULT_SIZES, Sizes
from genarray.query.calls import scan_calls
from genarray.query.genotypes import GenotypeSlice, SliceBuilder
from genarray.query.info import describe
from genarray.query.merge import merge_sites
from genarray.query.request import Names, Positions, Request, make_request
from genarray.query.snapshot import Snapshot


class Store:
    """A cohort as of one snapshot.

    A region is `chr1`, `chr1:100` or `chr1:100-200` (1-based, inclusive), a list of them, or None
    for everything. Results follow the order of `samples`. A bare field name means FORMAT if there
    is one, else INFO.
    """

    def __init__(self, snapshot: Snapshot, sizes: Sizes) -> None:
        self._snapshot, self._sizes = snapshot, sizes

    def __repr__(self) -> str:
        return f"<genarray.Store {self._snapshot.path}: {len(self.samples)} samples>"

    @property
    def samples(self) -> list[str]:
        """In row order."""
        return [self._snapshot.names[number] for number in np.flatnonzero(self._snapshot.loaded[0])]

    def info(self) -> dict[str, Any]:
        """Samples, contigs, fields, partitions, size, and the URIs of the TileDB arrays."""
        return describe(self._snapshot, self.samples)

    def calls(self, region: Names = None, samples: Names = None, fields: Names = None) -> pa.Table:
        """A row for each record and sample that overlaps the region; all fields by default."""
        return self._scan_calls(
            make_request(self._snapshot, region, samples, fields), fields
        ).read_all()

    def scan_calls(
        self, region: Names = None, samples: Names = None, fields: Names = None
    ) -> pa.RecordBatchReader:
        """`calls`, streamed in bounded memory."""
        return self._scan_calls(make_request(self._snapshot, region, samples, fields), fields)

    def genotypes(
        self,
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        positions: Positions = None,
    ) -> GenotypeSlice:
        """The matrix at the region's variant sites, or at the (contig, pos) `positions`."""
        request = make_request(self._snapshot, region, samples, fields, positions)
        builder = SliceBuilder(request, self._snapshot.contigs)
        for merged in merge_sites(self._snapshot, request, self._sizes, positions is not None):
            builder.add(merged)
        return builder.build()

    def iter_genotypes(
        self,
        region: Names = None,
        samples: Names = None,
        fields: Names = None,
        *,
        positions: Positions = None,
    ) -> Iterator[GenotypeSlice]:
        """`genotypes`, as consecutive slices in bounded memory."""
        request = make_request(self._snapshot, region, samples, fields, positions)
        return (
            SliceBuilder(request, self._snapshot.contigs).add(merged).build()
            for merged in merge_sites(self._snapshot, request, self._sizes, positions is not None)
        )

    def _scan_calls(self, request: Request, asked: Names) -> pa.RecordBatchReader:
        if asked is None:
            everything = {key: field for key, field in self._snapshot.fields.items() if key != GT}
            request = replace(request, fields=everything)
        return scan_calls(self._snapshot, request, self._sizes)


def open(
    store: str | os.PathLike[str],
    *,
    array: str | None = None,
    snapshot: int | None = None,
    sizes: Sizes = DEFAULT_SIZES,
) -> Store:
    """Open a workspace, or the partitions that a loader JSON names.

    `array` keeps to one array. `snapshot` is a commit number; the default is the latest.
    """
    return Store(Snapshot(store, array, snapshot), sizes)
