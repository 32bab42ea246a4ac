"""Inflates BGZF blocks, several in one call."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcmp, memcpy

from genarray.formats._inflater cimport Inflater

cpdef enum:
    HEADER_BYTES = 18
    MAX_BLOCK_BYTES = 1 << 16  # packed or not

cdef enum:
    EMPTY_BLOCK_BYTES = 28


cdef Py_ssize_t stated_size(const uint8_t* p, Py_ssize_t room) noexcept nogil:
    if room < HEADER_BYTES or memcmp(p, b"\x1f\x8b\x08\x04", 4) or memcmp(p + 10, b"\6\0BC\2\0", 6):
        return 0
    return p[16] + (p[17] << 8) + 1


cdef Py_ssize_t text_length(const uint8_t* block_end) noexcept nogil:
    cdef uint32_t length
    memcpy(&length, block_end - sizeof(length), sizeof(length))
    return length


def block_size(bytes data not None, size_t at):
    return stated_size(<const uint8_t*>data + at, len(data) - at) if at < <size_t>len(data) else 0


def inflate(bytes data not None, size_t start, Py_ssize_t until, Py_ssize_t enough):
    cdef const uint8_t* p = data
    cdef Py_ssize_t end = len(data), at = min(start, <size_t>end), stop = at, size, total = 0
    while stop == at or (stop < until and total < enough):
        size = stated_size(p + stop, end - stop)
        if not EMPTY_BLOCK_BYTES <= size <= end - stop:
            break
        if text_length(p + stop + size) > MAX_BLOCK_BYTES:
            break
        stop, total = stop + size, total + text_length(p + stop + size)
    cdef bytes text = PyBytes_FromStringAndSize(NULL, total)
    cdef char* out = text
    cdef Py_ssize_t first = at, done = 0, length
    cdef Inflater inflater = Inflater()
    with nogil:
        while at < stop:
            size = stated_size(p + at, end - at)
            length = text_length(p + at + size)
            if not inflater.gunzip(p + at, size, out + done, length):
                break
            at, done = at + size, done + length
    return text[:done] if done < total else text, at - first
