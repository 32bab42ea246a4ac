"""Loops over a file's tiles, of which each takes only microseconds."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t
from libc.string cimport memcmp, memcpy

from genarray.formats._inflater cimport Inflater
from genarray.formats.bcf._bcf cimport integer_at

cdef enum:
    SLACK = 320  # near either buffer's end, libdeflate copies a byte at a time


def decode_tiles(bytes data, list bounds, list sizes, decompress, list tiles):
    cdef Inflater inflater = Inflater()
    cdef bytes room = PyBytes_FromStringAndSize(NULL, SLACK + (0 if decompress else max(sizes, default=0)))
    cdef char* text = room
    cdef const char* stored = data
    cdef int64_t number, start, stop, size, origin = bounds[0], end = len(data)
    # A field that only variants have gives the same short tile over and over.
    cdef int64_t usual_start = 0, usual_length = end + 1, usual_size = 0
    usual = b""
    for number in range(len(sizes)):
        start, stop, size = <int64_t>bounds[number], <int64_t>bounds[number + 1], sizes[number]
        start, stop = start - origin, stop - origin
        if not 0 <= start <= stop <= end:
            return
        if size == 0:
            tile = b""
        elif (
            size == usual_size
            and stop - start == usual_length
            and memcmp(stored + start, stored + usual_start, usual_length) == 0
        ):
            tile = usual
        else:
            if decompress is not None:
                tile = decompress(stored[start:stop], size)
            elif inflater.unzlib(stored + start, min(stop + SLACK, end) - start, text, size + SLACK) == size:
                tile = text[:size]
            else:
                return
            if len(tile) != size:
                return
            if stop - start <= usual_length:
                usual, usual_start, usual_length, usual_size = tile, start, stop - start, size
        tiles.append(tile)


def each_once(change, list tiles, *arguments):
    cdef dict changed = {}
    cdef list found = []
    for tile in tiles:
        key = <size_t><void*>tile
        if (result := changed.get(key)) is None:
            result = changed[key] = change(tile, *arguments)
        found.append(result)
    return found


def running_sums(tile, int item_bytes, int lanes):
    cdef bytes summed = PyBytes_FromStringAndSize(NULL, len(tile))
    cdef const char* source = tile
    cdef char* target = summed
    cdef int64_t at, total, lane, size = len(tile), step = item_bytes * lanes
    for lane in range(lanes):
        total, at = 0, lane * item_bytes
        while item_bytes == 8 and at + 8 <= size:  # a constant size, for the usual case
            total += integer_at(source + at, 8)
            memcpy(target + at, &total, 8)
            at += step
        while at + item_bytes <= size:
            total += integer_at(source + at, item_bytes)
            memcpy(target + at, &total, item_bytes)
            at += step
    return summed
