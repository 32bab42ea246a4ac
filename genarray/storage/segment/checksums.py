"""Checksums of a TileDB array's files, so that TileDB is never handed a damaged byte.

A data file is a row of tiles, and is checked in pages of whole tiles: a read checks, and from a
bucket fetches, little more than it needs.
"""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

import deflate
import msgspec

from genarray.core.intervals import Int64s
from genarray.fs.backend import backend
from genarray.fs.locations import Location

_PAGE_BYTES = 2**16
_DATA_FILE = re.compile(r"/([ad])(\d+)(?:_var)?\.tdb$")


class DamageError(Exception):
    """Stored bytes that are not as they were written."""


class FileSums(msgspec.Struct, frozen=True, array_like=True):
    path: str  # within the array
    attribute: int  # the one whose tiles it holds; -1 for a dimension, and -2 for metadata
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


DIMENSION, METADATA = -1, -2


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
