"""What a segment says of its own arrays."""

import msgspec
import numpy as np

from genarray.core.batch import BlockShape
from genarray.core.fields import END
from genarray.core.intervals import Int64s, Intervals
from genarray.storage.segment.checksums import FileSums

Spans = dict[int, list[tuple[int, int]]]
"""For each source of a load: on each contig, the columns from its first record to its last."""


class ArrayInfo(msgspec.Struct, frozen=True):
    name: str  # `calls` or `blocks`, with `-1`, `-2`, ... for the longer classes
    start: int
    stop: int
    cells: int
    longest_span: int
    largest_band: int
    attributes: list[str]
    recoded: list[str]
    marks: list[int]  # the columns at which each further `mark_bytes` of data begin
    tile_cells: int  # of each tile but the last
    tile_values: dict[str, list[int]]  # for each attribute of variable length, in each tile
    tile_firsts: list[int]  # the column of each tile's first cell
    tile_lasts: list[int]
    tile_stops: list[int]  # the column after the last that its cells cover
    files: list[FileSums]

    @property
    def holds_blocks(self) -> bool:
        return self.name.startswith("blocks")

    def starts_reaching(self, columns: Intervals) -> Intervals:
        """The columns at which a cell that overlaps these can start."""
        reach = np.maximum.accumulate(self.tile_stops)
        first_tiles = reach[:-1].searchsorted(columns.starts, side="right")
        earliest = np.array(self.tile_firsts)[first_tiles]
        starts = np.maximum(columns.starts - (self.longest_span - 1), earliest)
        return Intervals.covering(starts, columns.stops)

    def tiles_in(self, columns: Intervals) -> Int64s:
        stops = np.array(self.tile_lasts) + 1
        return np.flatnonzero(columns.overlap(np.array(self.tile_firsts), stops))


class Manifest(msgspec.Struct, frozen=True):
    arrays: list[ArrayInfo]
    shapes: list[BlockShape]
    mark_bytes: int
    spans_sum: int  # of spans.json

    def keys(self) -> set[str]:
        """Of the fields that some record has, among other names."""
        keys = {name.partition("[")[0] for info in self.arrays for name in info.attributes}
        for shape in self.shapes:
            keys.update(shape.flags, dict(shape.integers), [END] * shape.has_end)
        return keys
