"""The columnar batches in which data moves from source to segment to query."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import numpy as np

from genarray.core import _layout
from genarray.core.contigs import COLUMN_LIMIT, ContigMap
from genarray.core.intervals import Int64s
from genarray.core.ragged import MISSING_FLOAT, Array, Ragged

# The struct in _layout.pxd mirrors this.
CELL = np.dtype(
    [
        ("column", np.int64),
        ("row", np.int64),  # the band's first
        ("span", np.int64),  # columns covered, within the contig
        ("overhang", np.int64),  # the record's true length, less its span
        ("cut", np.int64),  # 1 + distance to the sample's next record, if that starts inside
        ("callset", np.int32),  # the band's first, as numbered by its load
        ("size", np.int32),  # samples in the band
        ("ordinal", np.int32),  # earlier records of the source at this position
        ("qual", np.float32),
        ("shift", np.int8),  # POS, less the column's position: not 0 only at a telomere
        ("is_block", np.uint8),  # VARIANT, BLOCK or FILLER
    ],
    align=True,
)

SPAN = np.dtype([("source", "<i8"), ("start", "<i8"), ("stop", "<i8")])
"""The columns that some of a source's records span on one contig."""

VARIANT, BLOCK, FILLER = _layout.VARIANT, _layout.BLOCK, _layout.FILLER

ID = "ID"
ALLELES = "ALLELES"  # REF and the ALTs, joined by commas
FILTER = "FILTER"
QUAL = "QUAL"

# Besides these, a batch of blocks has one column for each value of each integer field.
BLOCK_LENGTH = "LENGTH"
BLOCK_GAP = "GAP"  # columns since the end of the run's previous block
BLOCK_REF = "REF"
BLOCK_SHAPE = "SHAPE"

ANY_ALLELES = ("<NON_REF>", "<*>")
_LARGE = 10**6  # htslib and GenomicsDB write six digits of a float


def default_cells(count: int) -> Array:
    cells = np.zeros(count, CELL)
    cells["span"] = cells["size"] = 1
    cells["qual"] = MISSING_FLOAT
    return cells


def true_lengths(cells: Array) -> Int64s:
    """Of records, with what reaches past the contig's end."""
    lengths: Int64s = cells["span"] + cells["overhang"]
    return lengths


def block_column(key: str, element: int) -> str:
    return f"{key}[{element}]"


@dataclass(frozen=True, eq=False)
class Batch:
    """Cells, and columns that each have one entry for each cell."""

    cells: Array
    columns: dict[str, Ragged]

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def starts(self) -> Int64s:
        return np.ascontiguousarray(self.cells["column"])

    @property
    def stops(self) -> Int64s:
        stops: Int64s = self.cells["column"] + self.cells["span"]
        return stops

    @property
    def bytes(self) -> int:
        """In memory."""
        columns = self.columns.values()
        return self.cells.nbytes + sum(8 * len(each) + each.values.nbytes for each in columns)

    def take(self, cells: Int64s) -> Self:
        if len(cells) == len(self) and np.array_equal(cells, np.arange(len(self))):
            return self
        columns = {name: column.take(cells) for name, column in self.columns.items()}
        return type(self)(self.cells.take(cells), columns)

    def large_integers(self) -> dict[str, int]:
        """The fields with integers that a float may round, each with the bits of its largest."""
        found: dict[str, int] = {}
        for name, column in self.columns.items():
            if "/" in name and column.values.dtype.kind == "i" and column.values.itemsize > 2:
                largest = max(int(column.values.max(initial=0)), -int(column.values.min(initial=0)))
                if largest >= _LARGE:
                    key = name.partition("[")[0]
                    found[key] = max(found.get(key, 0), largest.bit_length())
        return found

    def column_or_blank(self, name: str, dtype: np.dtype[Any] | type) -> Ragged:
        return self.columns[name] if name in self.columns else self._blank(dtype)

    def _blank(self, dtype: np.dtype[Any] | type) -> Ragged:
        return Ragged.empty(len(self), dtype)

    @classmethod
    def merge(cls, batches: Sequence[Self]) -> Self:
        """Join batches, emptying them a column at a time so that memory does not double."""
        dtypes = {name: c.dtype for batch in batches for name, c in batch.columns.items()}
        columns = {}
        # Last to first, because a blank column of blocks is shaped after their first column.
        for name, dtype in reversed(dtypes.items()):
            columns[name] = Ragged.concatenate([b.column_or_blank(name, dtype) for b in batches])
            for batch in batches:
                batch.columns.pop(name, None)
        # As bytes, which numpy joins far faster than it does structures.
        cells = np.concatenate([batch.cells.view(np.uint8) for batch in batches]).view(CELL)
        return cls(cells, dict(reversed(columns.items())))


class Records(Batch):
    """One cell is one record for a band of samples.

    A FORMAT column holds the band's first values, then its second values, and so on; text holds
    the samples' strings joined by tabs. A field that the record lacks has an empty cell.
    """


class Blocks(Batch):
    """One cell is one sample's run of reference blocks.

    Every column has one value for each block, and one that is all zeros is left out. The first
    column is BLOCK_LENGTH.
    """

    def _blank(self, dtype: np.dtype[Any] | type) -> Ragged:
        offsets = self.columns[BLOCK_LENGTH].offsets
        return Ragged(offsets, np.zeros(offsets[-1], dtype))


class BlockShape(msgspec.Struct, frozen=True):
    """All of a reference block but its place, its REF and its integers."""

    alt: str  # empty for `.`, like `filter`
    qual: float | None
    filter: str
    gt: tuple[int, ...]
    has_end: bool
    flags: tuple[str, ...]
    integers: tuple[tuple[str, int], ...]  # each field, and how many values it has


def spans_of(batches: Sequence[Batch], source_of: Int64s, contigs: ContigMap) -> Array:
    """A SPAN for each source and contig. `source_of` has each callset's source."""
    if not batches:
        return np.empty(0, SPAN)
    starts = np.concatenate([batch.starts for batch in batches])
    stops = np.concatenate([batch.stops for batch in batches])
    sources = source_of[np.concatenate([batch.cells["callset"] for batch in batches])]
    count = len(contigs)
    pairs, groups = np.unique(sources * count + contigs.locate(starts)[0], return_inverse=True)
    spans = np.zeros(len(pairs), SPAN)
    spans["source"], spans["start"] = pairs // count, COLUMN_LIMIT
    np.minimum.at(spans["start"], groups, starts)
    np.maximum.at(spans["stop"], groups, stops)
    return spans
