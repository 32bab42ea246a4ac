"""A band's packed genotypes or decimals, as a segment stores them. A case is a few such cells."""

from random import Random

import msgspec
import numpy as np

from fuzz.invariants import require
from fuzz.mutations import mutate_binary
from genarray.core.batch import Batch, default_cells
from genarray.core.errors import StoreError
from genarray.core.fields import GT
from genarray.core.packed import PackedGenotypes
from genarray.core.ragged import MISSING, PADDING, Array, Ragged
from genarray.sites import _dense
from genarray.storage.segment.manifest import PACKED, DamageError
from genarray.storage.segment.packing import pack, unpacked

Cells = list[tuple[int, bytes]]  # each band's size, and its bytes
_SIZES = [1, 2, 3, 7, 8, 9, 64, 255, 256, 257, 700, 2048]
_ODD_FLOATS = [0.0, -0.0, np.nan, np.inf, -np.inf, 1e-45, 3e38, 1e-10, 2**24 - 1, 2**24, 1 / 3]


def random_band(rng: np.random.Generator, name: str, size: int) -> Array:
    """Mostly one call, and any share of a few others or of many."""
    count, width = rng.choice([1, 2, 4, 5, 16, 17, 256, 400]), rng.choice([1, 2, 2, 2, 3])
    if name == GT:
        pool = rng.integers(PADDING, rng.choice([11, 128, 128, 140]), (width, count))
    else:
        whole = rng.integers(0, rng.choice([2, 120, 2001, 2**24]), (width, count))
        floats = whole * rng.choice([1, 1, -1], whole.shape) / 10.0 ** rng.integers(0, 12)
        floats[0, -1] = rng.choice([floats[0, -1]] * 20 + _ODD_FLOATS)
        pool = floats.astype(np.float32).view(np.int32)
        pool[-1, rng.integers(count)] = rng.choice([MISSING, PADDING, -(2**31)])
    differs = rng.random(size) < rng.choice([0, 0.002, 0.05, 0.3, 1])
    values = pool[:, rng.integers(count, size=size) * differs].ravel()
    return values.astype(np.int16) if name == GT else values.view(np.float32)


def make_packed(rng: Random, mutates: bool) -> bytes:
    name, draw = rng.choice([GT, "FORMAT/DS"]), np.random.default_rng(rng.getrandbits(32))
    sizes = rng.choices(_SIZES, k=rng.choice([1, 1, 3]))
    cells = [(size, _packed(name, random_band(draw, name, size), size)) for size in sizes]
    if mutates:
        size, data = cells.pop()
        if rng.random() < 0.1:
            size = max(size + rng.choice([-8, -1, 1, 8, -size]), 0)
        else:
            cut = rng.choice([4, 16, len(data), len(data)])
            data = mutate_binary(rng, data[:cut], data) + data[cut:]
        cells.append((size, data))
    return msgspec.msgpack.encode((name, cells))


def read_packed(case: bytes) -> bool:
    name, cells = msgspec.msgpack.decode(case, type=tuple[str, Cells])
    sizes = np.array([size for size, _ in cells])
    stored = np.frombuffer(b"".join(data for _, data in cells), np.uint8).copy()
    bands = Ragged.from_lengths(np.array([len(data) for _, data in cells]), stored)
    try:
        column = unpacked(name, bands, sizes)
    except DamageError as error:
        raise StoreError(str(error)) from None
    filled = np.flatnonzero(bands.lengths).tolist()
    for cell in filled:
        size, own = int(sizes[cell]), column.take(np.array([cell]))
        require(len(own.values) > 0 and len(own.values) % size == 0, "each sample has its values")
        if isinstance(own, PackedGenotypes):
            _check_matrix(own, size)
        if again := _packed(name, own.values, size):
            once_more = unpacked(name, _one_cell(np.frombuffer(again, np.uint8)), sizes[[cell]])
            require(once_more.values.tobytes() == own.values.tobytes(), "packing loses nothing")
    return bool(filled)


def _check_matrix(column: PackedGenotypes, size: int) -> None:
    found = []
    for spread in _dense.spread_packed, _dense.spread_genotypes:
        gt, phased = np.empty((1, size, 2), np.int8), np.zeros((1, size), np.uint8)
        spread(column, gt, phased)
        found.append(gt.tobytes() + phased.tobytes())
    require(found[0] == found[1], "a matrix is the same from packed genotypes as from their codes")


def _packed(name: str, values: Array, size: int) -> bytes:
    batch = Batch(default_cells(1), {name: _one_cell(values)})
    batch.cells["size"] = size
    pack(batch, least_band=1)
    return batch.columns[PACKED + name].values.tobytes()


def _one_cell(values: Array) -> Ragged:
    return Ragged(np.array([0, len(values)]), values)
