"""What a segment says of its own arrays, with checksums, so that TileDB gets no damaged byte.

A data file is a row of tiles, and is checked in pages of whole tiles: a read checks, and from a
bucket fetches, little more than it needs.
"""

import re
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import deflate
import msgspec
import numpy as np

from genarray.core.batch import BlockShape
from genarray.core.fields import END
from genarray.core.intervals import Int64s, Intervals
from genarray.fs.locations import Location, backend
from genarray.storage.segment.recoding import column_of

MANIFEST = "manifest.json"
DIMENSION, METADATA = -1, -2

_PAGE_BYTES = 2**16
_DATA_FILE = re.compile(r"/([ad])(\d+)(?:_var)?\.tdb$")
Spans = dict[int, list[tuple[int, int]]]
"""For each source of a load: on each contig, the columns from its first record to its last."""


class DamageError(Exception):
    """Stored bytes that are not as they were written."""


class FileSums(msgspec.Struct, frozen=True, array_like=True):
    path: str  # within the array
    attribute: int  # the one whose tiles it holds, or else DIMENSION or METADATA
    first_tiles: list[int]  # of each page
    stops: list[int]  # in bytes
    sums: list[int]

    @property
    def size(self) -> int:
        return self.stops[-1] if self.stops else 0

    def pages_of(self, tiles: Int64s) -> list[int]:
        bounds = tiles.searchsorted([*self.first_tiles, 2**62]).tolist()
        return [page for page in range(len(self.sums)) if bounds[page] < bounds[page + 1]]

    def read(self, array: Location, pages: list[int]) -> Iterator[tuple[int, bytes]]:
        """Each page's offset and bytes."""
        ranges = [(self.stops[page - 1] if page else 0, self.stops[page]) for page in pages]
        found = backend(array).read_ranges(self.path, ranges) if ranges else ()
        for page, (start, stop), data in zip(pages, ranges, found, strict=True):
            if len(data) != stop - start or deflate.crc32(data) != self.sums[page]:
                name = f"{array.name}/{self.path}"
                raise DamageError(f"bytes {start} to {stop} of {name} are not as they were written")
            yield start, data


def sum_files(array: Path) -> list[FileSums]:
    found = []
    for name in sorted(backend(array).sizes()):
        data, match = memoryview((array / name).read_bytes()), _DATA_FILE.search(name)
        attribute = METADATA if not match else int(match[2]) if match[1] == "a" else DIMENSION
        pages = list(_pages(data)) if match else [(0, 0, len(data))] * bool(data)
        sums = [deflate.crc32(data[start:stop]) for _, start, stop in pages]
        found.append(FileSums(name, attribute, [p[0] for p in pages], [p[2] for p in pages], sums))
    return found


def _pages(data: memoryview) -> Iterator[tuple[int, int, int]]:
    """Each one's first tile, start and stop.

    TileDB writes a tile as its number of chunks, then for each chunk its unfiltered, filtered and
    metadata lengths, its metadata and its filtered bytes.
    """
    first_tile = tile = start = at = 0
    while len(data) - start > 2 * _PAGE_BYTES and at < len(data):
        (chunks,) = struct.unpack_from("<Q", data, at)
        at, tile = at + 8, tile + 1
        for _ in range(chunks):
            at += 12 + sum(struct.unpack_from("<2I", data, at + 4))
        if at - start >= _PAGE_BYTES:
            yield first_tile, start, at
            first_tile, start = tile, at
    if start < len(data):
        yield first_tile, start, len(data)


class ArrayInfo(msgspec.Struct, frozen=True):
    name: str  # `blocks`, or `calls`, `calls1`, ...; with `-1`, `-2`, ... for the longer classes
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

    def files_for(self, attributes: Iterable[str]) -> list[FileSums]:
        # TileDB reads a folder's metadata as it needs it, long after it has opened it.
        numbers = {METADATA, DIMENSION, *map(self.attributes.index, attributes)}
        return [file for file in self.files if file.attribute in numbers]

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
        names = (name for info in self.arrays for name in info.attributes)
        keys = {column_of(name).partition("[")[0] for name in names}
        for shape in self.shapes:
            keys.update(shape.flags, dict(shape.integers), [END] * shape.has_end)
        return keys
