"""An array's `__array_schema.tdb`: its attributes, and how each is stored."""

import struct
from dataclasses import dataclass

import numpy as np

from genarray.core.errors import InputError
from genarray.genomicsdb.workspace.codecs import Codec

SCHEMA_FILE = "__array_schema.tdb"
COORDINATES = "__coords"
NEWEST_VERSION = 2

_TYPES = {0: "<i4", 1: "<i8", 2: "<f4", 4: "u1"}
_VARIABLE = 2**31 - 1
_BY_COLUMN = 1
_MOST_CELLS = 2**24  # in a tile; GenomicsDB's default is 1,000


@dataclass(frozen=True)
class Attribute:
    name: str
    dtype: np.dtype
    count: int  # values in each cell; 0 if that varies
    codec: Codec
    offset_codec: Codec

    @property
    def cell_bytes(self) -> int:
        """In its first file, which has the offsets if the count varies."""
        return self.count * self.dtype.itemsize or 8


@dataclass(frozen=True)
class Schema:
    capacity: int  # cells in a tile
    attributes: tuple[Attribute, ...]
    coordinates: Attribute


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def take(self, size: int) -> bytes:
        if not 0 <= size <= len(self._data) - self._at:
            raise InputError("the file is cut off or damaged")
        self._at += size
        return self._data[self._at - size : self._at]

    def number(self, form: str) -> int:
        return int(struct.unpack(f"<{form}", self.take(struct.calcsize(form)))[0])

    def text(self) -> str:
        return self.take(self.number("i")).decode(errors="replace")


def parse_schema(origin: str, data: bytes) -> Schema:
    try:
        return _parse(_Cursor(data))
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def _parse(cursor: _Cursor) -> Schema:
    version = 0xFFFFFFFF - cursor.number("I")
    if version >= 2**31:  # the length of a path, with which a schema once began
        raise InputError("the schema has no version, as before 2019, and cannot be read")
    if version > NEWEST_VERSION:
        raise InputError(
            f"the schema has version {version}; genarray reads versions 0 to {NEWEST_VERSION}"
        )
    cursor.text(), cursor.text()  # where the array was made
    is_dense, _, cell_order = cursor.take(3)
    capacity = cursor.number("q")
    names = [cursor.text() for _ in range(cursor.number("i"))]
    dimensions = [cursor.text() for _ in range(cursor.number("i"))]
    cursor.text(), cursor.text()  # the domain and the tile extents
    *types, coordinate_type = cursor.take(len(names) + 1)
    counts = [cursor.number("i") for _ in names]
    *codecs, coordinate_codec = cursor.take(len(names) + 1)
    cursor.take(len(names) + 1 if version else 0)  # compression levels
    offset_codecs = cursor.take(2 * len(names))[: len(names)] if version > 1 else codecs
    if is_dense or cell_order != _BY_COLUMN or len(dimensions) != 2 or coordinate_type != 1:
        raise InputError("the array is not GenomicsDB's: sparse, and sorted by position")
    if not 0 < capacity <= _MOST_CELLS:
        raise InputError(f"the schema has {capacity:,} cells in a tile, not 1 to {_MOST_CELLS:,}")
    if len({*names}) < len(names):
        raise InputError("the schema names an attribute twice")
    return Schema(
        capacity,
        tuple(map(_attribute, names, types, counts, codecs, offset_codecs)),
        _attribute(COORDINATES, coordinate_type, 2, coordinate_codec, 0),
    )


def _attribute(name: str, type_code: int, count: int, codec: int, offset_codec: int) -> Attribute:
    if not name.isprintable() or "/" in name:
        raise InputError(f"an attribute has the name {name[:60]!r}")
    if type_code not in _TYPES or count < 1:
        raise InputError(f"{name} has an unknown type: {count} of type {type_code}")
    is_variable = count == _VARIABLE
    return Attribute(
        name,
        np.dtype(_TYPES[type_code]),
        0 if is_variable else count,
        Codec.of(codec, name),
        Codec.of(offset_codec if is_variable else 0, name),
    )
