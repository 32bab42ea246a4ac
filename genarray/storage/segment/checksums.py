"""Sums an array's files in pages, and reads them through those sums.

A page of a data file is whole tiles, so that a read checks, and from a bucket fetches, little more
than it needs.
"""

import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import deflate
import numpy as np

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array
from genarray.fs.locations import Location, backend
from genarray.storage.segment.manifest import PAGE, DamageError

_PAGE_BYTES = 2**16


def sum_file(path: Path, holds_tiles: bool) -> Array:
    """A PAGE for each of its pages."""
    pages, start = [], 0
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        for first_tile, stop in _page_ends(file, size) if holds_tiles else [(0, size)] * bool(size):
            content = os.pread(file.fileno(), stop - start, start)
            pages.append((first_tile, deflate.crc32(content), start := stop))
    return np.array(pages, PAGE)


def _page_ends(file: BinaryIO, size: int) -> Iterator[tuple[int, int]]:
    """Each one's first tile, and where it stops. `_tiles.pyx` describes a tile."""
    first_tile = tile = start = at = 0
    while size - start > 2 * _PAGE_BYTES and at < size:
        (chunks,) = struct.unpack("<Q", os.pread(file.fileno(), 8, at))
        at, tile = at + 8, tile + 1
        for _ in range(chunks):
            at += 12 + sum(struct.unpack("<2I", os.pread(file.fileno(), 8, at + 4)))
        if at - start >= _PAGE_BYTES:
            yield first_tile, at
            first_tile, start = tile, at
    if start < size:
        yield first_tile, size


def pages_with(pages: Array, tiles: Int64s) -> list[int]:
    if len(pages) == 1:
        return [0]
    return list(dict.fromkeys((pages["first_tile"].searchsorted(tiles, "right") - 1).tolist()))


def read_pages(array: Location, path: str, pages: Array, numbers: list[int]) -> list[bytes]:
    """Each is checked, so that nothing decodes a damaged byte."""
    stops, sums = pages["stop"], pages["sum"]
    ranges = [(int(stops[n - 1]) if n else 0, int(stops[n])) for n in numbers]
    found = list(backend(array).read_ranges(path, ranges)) if ranges else []
    for number, (start, stop), data in zip(numbers, ranges, found, strict=True):
        if len(data) != stop - start or deflate.crc32(data) != sums[number]:
            name = f"{array.name}/{path}"
            raise DamageError(f"bytes {start} to {stop} of {name} are not as they were written")
    return found
