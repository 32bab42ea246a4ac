"""Describes a segment of format 1 as one of today's, in which each array has one batch."""

from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np

from genarray.core.batch import SPAN, BlockShape
from genarray.core.ragged import Array
from genarray.fs.local import for_tiledb, naming_failures
from genarray.fs.locations import Location
from genarray.storage.log.entries import SegmentRef
from genarray.storage.segment import manifest as today
from genarray.storage.segment.arrays import attributes_of
from genarray.storage.segment.checksums import read_pages

SPANS = "spans.json"


class _File(msgspec.Struct, frozen=True, array_like=True):
    path: str
    attribute: int
    first_tiles: list[int]
    stops: list[int]
    sums: list[int]

    def pages(self) -> Array:
        return np.array([*zip(self.first_tiles, self.sums, self.stops, strict=True)], today.PAGE)


class _Array(msgspec.Struct, frozen=True):
    name: str
    start: int
    stop: int
    cells: int
    largest_band: int
    recoded: list[str]
    marks: list[int]
    tile_firsts: list[int]
    tile_stops: list[int]
    files: list[_File]


class _Manifest(msgspec.Struct, frozen=True):
    arrays: list[_Array]
    shapes: list[BlockShape]
    mark_bytes: int
    spans_sum: int


def described(
    folder: Location, reference: SegmentRef, content: bytes
) -> tuple[today.Manifest, dict[str, today.ArrayIndex]]:
    """From the content of its manifest. The indexes are by the arrays' names."""
    old, arrays, indexes = msgspec.json.decode(content, type=_Manifest), [], {}
    batches = np.array([(reference.first_callset, reference.stop_callset)], today.BATCH)
    for array in old.arrays:
        bounds = enumerate(zip(array.tile_firsts, array.tile_stops, strict=True))
        indexes[array.name] = today.ArrayIndex(
            batches.tobytes(),
            np.array([(tile, 0, *pair) for tile, pair in bounds], today.ZONE).tobytes(),
            np.array([(mark, 0) for mark in array.marks], today.MARK).tobytes(),
            {file.path: file.pages().tobytes() for file in array.files},
        )
        schema = next(file for file in array.files if file.path.startswith("__schema/"))
        (stored,) = read_pages(folder / array.name, schema.path, schema.pages(), [0])
        coordinates = next(file.path for file in array.files if file.path.endswith("/d0.tdb"))
        info = today.ArrayInfo(
            name=array.name,
            fragment=coordinates.rpartition("/")[0],
            start=array.start,
            stop=array.stop,
            cells=array.cells,
            raw_bytes=len(array.marks) * old.mark_bytes,
            largest_band=array.largest_band,
            attributes=_attributes(folder / array.name, schema.path, stored),
            recoded=array.recoded,
            index=today.Section(0, 0, 0),
        )
        arrays.append(info)
    return today.Manifest(1, arrays, old.shapes, old.mark_bytes, old.spans_sum), indexes


def spans_in(content: bytes) -> Array:
    spans = msgspec.json.decode(content, type=dict[int, list[tuple[int, int]]])
    return np.array([(source, *pair) for source in spans for pair in spans[source]], SPAN)


@lru_cache(maxsize=1024)
def _attributes(array: Location, path: str, schema: bytes) -> dict[str, today.Attribute]:
    """Only TileDB's schema has the attributes' types, and TileDB opens only local folders."""
    if isinstance(array, Path):
        return attributes_of(for_tiledb(array))
    with TemporaryDirectory(prefix="genarray-") as scratch, naming_failures(scratch):
        Path(scratch, path).parent.mkdir()
        Path(scratch, path).write_bytes(schema)
        return attributes_of(for_tiledb(Path(scratch)))
