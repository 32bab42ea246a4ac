"""Takes values out of TileDB's filtered tiles.

A tile is its number of chunks, and then for each chunk its unfiltered, filtered and metadata
lengths, its metadata and its filtered bytes. zstd's metadata counts its frames and has the sizes
of each. The last frame has the values, and any before it are the metadata of earlier filters.
"""

cimport cython
from cpython.buffer cimport PyBUF_READ
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from genarray.core._buffer cimport Buffer, append, release
from genarray.core._layout cimport address

import numpy as np
import zstandard

from genarray.storage.segment.manifest import DamageError

cdef enum:
    BEST_RATIO = 1 << 15  # of zstd

cdef struct Chunk:
    char* frame
    int64_t frame_bytes
    int64_t start  # among the unfiltered bytes of the chosen tiles
    int64_t stop

ctypedef fused wide:
    uint16_t
    uint32_t
    uint64_t


@cython.final
cdef class Tiles:
    cdef Buffer chunks
    cdef list pages
    cdef object decompress
    cdef readonly object bounds

    def __init__(self, list pages, list first_tiles, const int64_t[::1] tiles, decompressor):
        cdef int64_t number, tile = 0, page = -1, total = 0, count = len(pages)
        cdef char* at = NULL
        cdef char* end = NULL
        self.pages, self.decompress = pages, decompressor.decompress
        self.bounds = np.zeros(tiles.shape[0] + 1, np.int64)
        cdef int64_t[::1] bounds = self.bounds
        for number in range(tiles.shape[0]):
            while page + 1 < count and first_tiles[page + 1] <= tiles[number]:
                page += 1
                tile, at = first_tiles[page], <bytes?>pages[page]
                end = at + len(pages[page])
            while tile < tiles[number]:
                at, tile = walk_tile(at, end, NULL, NULL), tile + 1
            at, tile = walk_tile(at, end, &self.chunks, &total), tile + 1
            bounds[number + 1] = total

    def __dealloc__(self):
        release(&self.chunks)

    def whole(self, dtype, bint are_deltas=False):
        cdef int64_t count = self.bounds[len(self.bounds) - 1] // dtype.itemsize
        values = self.gather(np.zeros(1, np.int64), np.array([count]), dtype, are_deltas)
        cdef char* data = address(values)
        cdef const Chunk* chunks = <Chunk*>self.chunks.data
        cdef size_t number
        cdef int64_t k
        for number in range(self.chunks.size // sizeof(Chunk) if are_deltas else 0):
            for k in range(chunks[number].start // 8 + 1, chunks[number].stop // 8):
                (<int64_t*>data)[k] += (<int64_t*>data)[k - 1]
        return values

    def gather(
        self, const int64_t[::1] starts, const int64_t[::1] stops, dtype, bint is_counted=False
    ):
        """With `is_counted`, each chunk has its number of values before them."""
        cdef int64_t width = dtype.itemsize, total = 0, reached = 0, number, first, stop
        cdef int64_t held = self.bounds[len(self.bounds) - 1] // width, count = 0
        for number in range(starts.shape[0]):
            if not reached <= starts[number] <= stops[number] <= held:
                raise DamageError("its offsets do not fit its values")
            total, reached = total + stops[number] - starts[number], stops[number]
        values = np.empty(total, dtype)
        cdef char* out = address(values)
        cdef const Chunk* chunk = <Chunk*>self.chunks.data
        cdef const Chunk* inflated = NULL
        cdef bytes planes = b""
        for number in range(starts.shape[0]):
            first = starts[number]
            while first < stops[number]:
                while chunk.stop <= first * width:
                    chunk += 1
                if chunk != inflated:
                    planes, inflated = self.inflate(chunk, width, is_counted), chunk
                    count = len(planes) // width
                stop = min(stops[number], chunk.stop // width)
                unshuffle(
                    <const uint8_t*>planes + first - chunk.start // width + is_counted,
                    count, stop - first, width, out,
                )
                out, first = out + (stop - first) * width, stop
        return values

    cdef bytes inflate(self, const Chunk* chunk, int64_t width, bint is_counted):
        cdef int64_t size = chunk.stop - chunk.start + is_counted * width
        frame = PyMemoryView_FromMemory(chunk.frame, chunk.frame_bytes, PyBUF_READ)
        if chunk.start % width or size % width or zstandard.frame_content_size(frame) != size:
            raise DamageError("a chunk is not of its stated size")
        return self.decompress(frame)


cdef char* walk_tile(char* at, char* end, Buffer* chunks, int64_t* total) except NULL:
    """Returns where the next tile starts. Lists this one's chunks, if there is room for them."""
    cdef uint64_t count = 0, number
    cdef uint32_t sizes[3]  # unfiltered, filtered, metadata
    cdef uint32_t frame_bytes
    cdef Chunk chunk
    check_room(at, end, sizeof(count))
    memcpy(&count, at, sizeof(count))
    at += sizeof(count)
    for number in range(count):
        check_room(at, end, sizeof(sizes))
        memcpy(sizes, at, sizeof(sizes))
        at += sizeof(sizes)
        check_room(at, end, <int64_t>sizes[1] + sizes[2])
        if chunks and sizes[0]:
            check_room(at, at + sizes[2], sizeof(frame_bytes))
            memcpy(&frame_bytes, at + sizes[2] - sizeof(frame_bytes), sizeof(frame_bytes))
            check_room(at, at + sizes[1], frame_bytes)
            if sizes[0] > <int64_t>frame_bytes * BEST_RATIO:
                raise DamageError("a chunk is not of its stated size")
            chunk.frame, chunk.frame_bytes = at + sizes[2] + sizes[1] - frame_bytes, frame_bytes
            chunk.start, chunk.stop = total[0], total[0] + sizes[0]
            total[0] = chunk.stop
            append(chunks, &chunk, sizeof(chunk))
        at += <int64_t>sizes[1] + sizes[2]
    return at


cdef inline int check_room(char* at, char* end, int64_t size) except -1:
    if end - at < size:
        raise DamageError("a tile is cut off")


cdef void unshuffle(
    const uint8_t* planes, int64_t stride, int64_t count, int64_t width, char* out
) noexcept nogil:
    """The byte shuffle puts all the values' first bytes before their second."""
    if width == 1:
        memcpy(out, planes, count)
    elif width == 2:
        join_bytes(planes, stride, count, <uint16_t*>out)
    elif width == 4:
        join_bytes(planes, stride, count, <uint32_t*>out)
    else:
        join_bytes(planes, stride, count, <uint64_t*>out)


cdef inline void join_bytes(
    const uint8_t* planes, int64_t stride, int64_t count, wide* out
) noexcept nogil:
    cdef int64_t k
    cdef size_t byte
    cdef wide value
    for k in range(count):
        value = 0
        for byte in range(sizeof(wide)):
            value |= <wide>planes[byte * stride + k] << 8 * byte
        out[k] = value
