"""Compresses a chunk that is mostly padding, in time that goes with its values alone."""

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from genarray.core.extras import require
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array

BLOCK_BYTES = 2**16

# Blosc's header: versions, flags, a value's size, and the sizes of the data, a block and itself.
_HEADER = struct.Struct("<2sBB3I")
_UNCOMPRESSED = 2


def compressed(
    blosc: Any, shape: Sequence[int], sites: Int64s, values: Array, padding: object
) -> bytes:
    """Of a chunk in which those sites have these values, which may be for fewer samples."""
    if values.shape[1:] != tuple(shape[1:]):
        values = _padded((len(sites), *shape[1:]), np.arange(len(sites)), values, padding)
    is_text = values.dtype.kind == "T"
    if len(sites) < shape[0]:
        if not is_text and (sparse := _with_shared_blocks(blosc, shape, sites, values, padding)):
            return sparse
        values = _padded(shape, sites, values, padding)
    if is_text:
        values = require("numcodecs", "zarr").VLenUTF8().encode(values.astype(object).ravel())
    return bytes(blosc.encode(np.ascontiguousarray(values)))


def _padded(shape: Sequence[int], sites: Int64s, values: Array, padding: object) -> Array:
    whole = np.full(shape, padding, values.dtype)
    whole[:, *map(slice, values.shape[1:])][sites] = values
    return whole


def _with_shared_blocks(
    blosc: Any, shape: Sequence[int], sites: Int64s, values: Array, padding: object
) -> bytes | None:
    """Blosc lists where each block starts, so all the blocks of padding can be the same one."""
    size, row, block = math.prod(shape), math.prod(shape[1:]), BLOCK_BYTES // values.itemsize
    firsts, count = sites * row // block, -(-size // block)
    filled = Intervals.covering(firsts, -(-(sites + 1) * row // block))
    spare = np.flatnonzero(~filled.contain(np.arange(count - 1)))  # the last may be short
    if not len(left_out := spare[1:]):
        return None
    kept = np.full(size - len(left_out) * block, padding, values.dtype)
    for start, own in zip(sites * row - left_out.searchsorted(firsts) * block, values, strict=True):
        kept[start : start + row] = own.ravel()
    packed = blosc.encode(kept)
    versions, flags, width, _, block_bytes, _ = _HEADER.unpack_from(packed)
    if flags & _UNCOMPRESSED or block_bytes != BLOCK_BYTES:
        return None
    starts = np.frombuffer(packed, "<i4", count - len(left_out), _HEADER.size)
    places = np.arange(count) - left_out.searchsorted(np.arange(count))
    places[left_out] = spare[0]
    body = (starts[places] + 4 * len(left_out)).astype("<i4").tobytes()
    body += packed[_HEADER.size + starts.nbytes :]
    sizes = size * values.itemsize, BLOCK_BYTES, _HEADER.size + len(body)
    return b"".join([_HEADER.pack(versions, flags, width, *sizes), body])
