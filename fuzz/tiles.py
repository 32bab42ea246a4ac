"""A page of TileDB's filtered tiles, and the ranges of values that are taken from it."""

import struct
from itertools import pairwise
from random import Random

import msgspec
import numpy as np
import zstandard

from fuzz.invariants import require
from fuzz.mutations import mutate_binary
from genarray.core.errors import StoreError
from genarray.core.ragged import Array
from genarray.storage.segment._tiles import Tiles
from genarray.storage.segment.manifest import DamageError


class _Page(msgspec.Struct):
    data: bytes
    width: int
    are_deltas: bool
    tiles: list[int]
    bounds: list[int]  # of the ranges, in turn
    expected: bytes | None  # the chosen tiles' values, unless the page is mutated


def make_tiles(rng: Random, mutates: bool) -> bytes:
    width = rng.choice([1, 2, 4, 8, 8])
    are_deltas, draw = width == 8 and rng.random() < 0.5, np.random.default_rng(rng.getrandbits(32))
    tiles = [
        [
            draw.integers(0, rng.choice([2, 2**62]), rng.choice([1, 3, 40])).astype(f"i{width}")
            for _ in range(rng.choice([0, 1, 1, 3]))
        ]
        for _ in range(rng.randint(1, 4))
    ]
    data = b"".join(
        struct.pack("<Q", len(tile)) + b"".join(_chunk(each, are_deltas) for each in tile)
        for tile in tiles
    )
    chosen = sorted(rng.sample(range(len(tiles)), rng.randint(1, len(tiles))))
    values = b"".join(chunk.tobytes() for tile in chosen for chunk in tiles[tile])
    bounds = sorted(rng.randint(0, len(values) // width) for _ in range(2 * rng.randint(0, 4)))
    page = _Page(data, width, are_deltas, chosen, bounds, None if mutates else values)
    if mutates and bounds and rng.random() < 0.2:
        bounds[rng.randrange(len(bounds))] += rng.choice([-(2**62), -2, 2, 2**62])
    elif mutates:
        page.data = mutate_binary(rng, data, data)
    return msgspec.msgpack.encode(page)


def _chunk(values: Array, are_deltas: bool) -> bytes:
    size = values.nbytes
    if are_deltas:
        values = np.r_[len(values), np.diff(values, prepend=0)]
    shuffled = values.view(np.uint8).reshape(len(values), -1).T.tobytes()
    # A filter before zstd leaves its metadata in a frame of its own.
    parts = [*[struct.pack("<2I", 1, size)] * (values.itemsize > 1), shuffled]
    frames = [zstandard.compress(part) for part in parts]
    sizes = (n for pair in zip(map(len, parts), map(len, frames), strict=True) for n in pair)
    metadata = struct.pack(f"<{2 + 2 * len(parts)}I", len(parts) - 1, 1, *sizes)
    filtered = b"".join(frames)
    return struct.pack("<3I", size, len(filtered), len(metadata)) + metadata + filtered


def read_tiles(case: bytes) -> bool:
    page = msgspec.msgpack.decode(case, type=_Page)
    dtype, bounds = np.dtype(f"i{page.width}"), np.array(page.bounds, np.int64)
    try:
        tiles = Tiles([page.data], [0], np.array(page.tiles), zstandard.ZstdDecompressor())
        whole = tiles.whole(dtype, page.are_deltas)
        if not page.are_deltas:
            some = tiles.gather(bounds[::2].copy(), bounds[1::2].copy(), dtype)
            ranges = (whole[start:stop].tobytes() for start, stop in [*pairwise(bounds)][::2])
            require(some.tobytes() == b"".join(ranges), "ranges are parts of the whole")
    except (DamageError, zstandard.ZstdError) as error:
        raise StoreError(str(error)) from None
    require(page.expected in (None, whole.tobytes()), "the values are those that were written")
    return bool(len(whole))
