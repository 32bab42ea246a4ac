"""Walks the bins of one contig in a tabix or CSI index."""

from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint32_t
from libc.string cimport memcpy

import numpy as np


def read_bins(const unsigned char[::1] data, Py_ssize_t at, bint is_csi, int64_t bin_limit):
    cdef Py_ssize_t size = data.shape[0], header = 16 if is_csi else 8, i, _
    cdef int32_t count, chunks
    cdef uint32_t number
    cdef int64_t chunk[2]
    cdef int64_t start = INT64_MAX, stop = 0
    cdef Py_ssize_t kept = 0
    if at < 0 or at + 4 > size:
        raise ValueError("it is cut short")
    memcpy(&count, &data[at], 4)
    at += 4
    if count < 0 or count > (size - at) // header:
        raise ValueError("it is cut short")
    result = np.zeros((count, 3), np.int64)
    cdef int64_t[:, ::1] bins = result
    for _ in range(count):
        if at + header > size:
            raise ValueError("it is cut short")
        memcpy(&number, &data[at], 4)
        if is_csi:
            memcpy(&bins[kept, 2], &data[at + 4], 8)
        memcpy(&chunks, &data[at + header - 4], 4)
        at += header
        if chunks < 0 or chunks > (size - at) // 16:
            raise ValueError("it is cut short")
        if number < bin_limit and chunks:  # a bin past the limit holds counts, not offsets
            bins[kept, 0], bins[kept, 1] = number, INT64_MAX
            for i in range(chunks):
                memcpy(chunk, &data[at + 16 * i], 16)
                bins[kept, 1] = min(bins[kept, 1], chunk[0])
                start, stop = min(start, chunk[0]), max(stop, chunk[1])
            kept += 1
        at += 16 * <Py_ssize_t>chunks
    return result[:kept], start, stop, at
