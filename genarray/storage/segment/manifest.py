"""What a segment says of its own arrays: a small manifest, and for each array a binary index."""

from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from genarray.core.batch import BlockShape
from genarray.core.fields import END
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import Array

SEGMENT_FORMAT = 2
MANIFEST, INDEX, SPANS = "manifest.json", "index.bin", "spans.bin"
PACKED = "PACKED/"
"""Before a column's name: the attribute of bytes that holds its packed cells."""

BATCH = np.dtype([("first_callset", "<i8"), ("stop_callset", "<i8")])
ZONE = np.dtype([("tile", "<u4"), ("batch", "<u4"), ("start", "<i8"), ("stop", "<i8")])
"""The cells of one batch in one tile, and the columns that they cover."""
MARK = np.dtype([("column", "<i8"), ("batch", "<u4")])
"""Where a further `mark_bytes` of a batch's data begin."""
PAGE = np.dtype([("first_tile", "<u4"), ("sum", "<u4"), ("stop", "<i8")])
"""Whole tiles of a data file, or all of another file, with their CRC-32."""


def column_of(attribute: str) -> str:
    """The column that a stored attribute yields, or helps to."""
    return attribute.removeprefix(PACKED)


class DamageError(Exception):
    """Stored bytes that are not as they were written."""


class Attribute(msgspec.Struct, frozen=True, array_like=True):
    number: int  # in TileDB's schema, which names its files
    type: str  # as numpy writes it
    is_ragged: bool


class Section(msgspec.Struct, frozen=True, array_like=True):
    """Some bytes of a file, and their CRC-32."""

    start: int
    stop: int
    sum: int


class ArrayInfo(msgspec.Struct, frozen=True):
    name: str  # `blocks`, `calls`, `calls1`, ...
    fragment: str  # the folder of its data files, within it
    start: int
    stop: int
    cells: int
    raw_bytes: int
    largest_band: int
    attributes: dict[str, Attribute]  # without those in which every cell has the default
    recoded: list[str]
    index: Section

    @property
    def holds_blocks(self) -> bool:
        return self.name.startswith("blocks")


class Manifest(msgspec.Struct, frozen=True):
    format: int
    arrays: list[ArrayInfo]
    shapes: list[BlockShape]
    mark_bytes: int
    spans_sum: int

    def keys(self) -> set[str]:
        """Of the fields that some record has, among other names."""
        names = (name for info in self.arrays for name in info.attributes)
        keys = {column_of(name).partition("[")[0] for name in names}
        for shape in self.shapes:
            keys.update(shape.flags, dict(shape.integers), [END] * shape.has_end)
        return keys


@dataclass(frozen=True)
class ArrayIndex:
    """Tables as bytes, so that reading the index takes no time for each of their rows."""

    batches: bytes
    zones: bytes
    marks: bytes
    pages: dict[str, bytes]  # by the file's path within the array

    def pages_of(self, path: str) -> Array:
        return np.frombuffer(self.pages[path], PAGE)

    def size_of(self, path: str) -> int:
        return int(self.pages_of(path)["stop"].max(initial=0))

    @cached_property
    def tile_count(self) -> int:
        return int(np.frombuffer(self.zones, ZONE)["tile"][-1]) + 1

    def tiles_in(self, columns: Intervals, callsets: Intervals) -> Int64s:
        """Those that may have a cell which overlaps both."""
        zones = np.frombuffer(self.zones, ZONE)
        wanted = self._holding(callsets)[zones["batch"]]
        wanted &= columns.overlap(zones["start"], zones["stop"])
        return distinct(zones["tile"][wanted].astype(np.int64))

    def marks_of(self, callsets: Intervals) -> Int64s:
        marks = np.frombuffer(self.marks, MARK)
        return np.asarray(marks["column"][self._holding(callsets)[marks["batch"]]])

    def _holding(self, callsets: Intervals) -> Array:
        batches = np.frombuffer(self.batches, BATCH)
        return callsets.overlap(batches["first_callset"], batches["stop_callset"])
