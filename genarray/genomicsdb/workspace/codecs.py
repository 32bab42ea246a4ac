"""Decodes tiles: their compression, and then their filter."""

import math
from contextlib import suppress
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np
import zstandard

from genarray.core.errors import InputError
from genarray.genomicsdb.workspace._tiles import decode_tiles, each_once, running_sums

_BLOSC = range(4, 10)
_SHUFFLED_BYTES = 8192
_MOST_BYTES = 2**33  # of the tiles that are decoded at once
_MOST_EXPANSION = 2**16  # a run's, which no other codec reaches


class Compression(IntEnum):
    NONE = 0
    ZLIB = 1
    ZSTANDARD = 2
    LZ4 = 3
    RUN_LENGTH = 10


class Filter(IntEnum):
    NONE = 0
    DELTA = 16
    BIT_SHUFFLE = 32


class ValueLayout(NamedTuple):
    """What a codec must know of a file's values."""

    item_bytes: int
    lanes: int  # running sums that are kept apart
    run_bytes: int  # of what a run repeats
    are_coordinates: bool = False


class Codec(NamedTuple):
    compression: Compression
    filter: Filter

    @classmethod
    def of(cls, code: int, attribute: str) -> "Codec":
        try:
            compression, filter_ = Compression(code & 15), Filter(code & ~15)
        except ValueError:
            name = f"Blosc (codec {code})" if code & 15 in _BLOSC else f"the unknown codec {code}"
            raise InputError(
                f"{attribute} is compressed with {name}; genarray reads zlib, Zstandard, LZ4 and "
                "run lengths"
            ) from None
        # A file that is not compressed is written as it is.
        return cls(compression, filter_ if compression else Filter.NONE)

    def decode(
        self, data: bytes, bounds: list[int], sizes: list[int], layout: ValueLayout
    ) -> list[bytes]:
        """The tiles between those bounds, as far as each holds exactly its size."""
        tiles: list[bytes] = []
        most = min(_MOST_BYTES, len(data) * _MOST_EXPANSION)
        if sum(sizes) > most or math.gcd(*sizes) % (layout.item_bytes * layout.lanes):
            return tiles
        is_zlib = self.compression is Compression.ZLIB
        decompress = None if is_zlib else partial(self._decompressed, layout=layout)
        with suppress(zstandard.ZstdError, OSError, ValueError):
            decode_tiles(data, bounds, sizes, decompress, tiles)
        if not self.filter:
            return tiles
        if self.filter is Filter.DELTA:
            return each_once(running_sums, tiles, layout.item_bytes, layout.lanes)
        return each_once(_unshuffled, tiles, layout.item_bytes)

    def _decompressed(self, data: bytes, size: int, layout: ValueLayout) -> bytes:
        match self.compression:
            case Compression.ZSTANDARD:
                is_right = zstandard.frame_content_size(data) in (size, -1)
                return zstandard.decompress(data, size) if is_right else b""
            case Compression.LZ4:
                return _from_lz4(data, size)
            case Compression.RUN_LENGTH if layout.are_coordinates:
                # The number of cells and their rows come first, as they are.
                rows = np.frombuffer(data, "<i8", size // 16, 8)
                columns = _from_runs(data[8 + rows.nbytes :], rows.nbytes, 8)
                return np.column_stack([rows, np.frombuffer(columns, "<i8")]).tobytes()
            case Compression.RUN_LENGTH:
                return _from_runs(data, size, layout.run_bytes)
        return data


def _from_lz4(data: bytes, size: int) -> bytes:
    import pyarrow as pa  # slow to import, and few workspaces need it

    # Arrow does not say if a block gives too little, but does refuse one that gives too much.
    try:
        pa.decompress(data, size - 1, "lz4_raw")
    except OSError:
        return bytes(pa.decompress(data, size, "lz4_raw", asbytes=True))
    return b""


def _from_runs(data: bytes, size: int, run_bytes: int) -> bytes:
    runs = np.frombuffer(data, [("value", f"V{run_bytes}"), ("count", ">u2")])
    counts = runs["count"].astype(np.int64)
    return runs["value"].repeat(counts).tobytes() if counts.sum() * run_bytes == size else b""


def _unshuffled(tile: bytes, item_bytes: int) -> bytes:
    """Each block is a plane for each bit. The last items, fewer than 8, are left as they are."""
    shuffled = len(tile) - len(tile) % (8 * item_bytes)
    blocks = []
    for start in range(0, shuffled, _SHUFFLED_BYTES):
        block = np.frombuffer(tile, np.uint8, min(_SHUFFLED_BYTES, shuffled - start), start)
        planes = np.unpackbits(block, bitorder="little").reshape(8 * item_bytes, -1)
        blocks.append(np.packbits(planes.T, bitorder="little").tobytes())
    return b"".join([*blocks, tile[shuffled:]])
