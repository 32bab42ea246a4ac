"""Finds the blocks, inside runs, that overlap a set of intervals."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t

from genarray.core._buffer cimport Buffer, append, drain, release
from genarray.core._layout cimport item

import numpy as np

ctypedef fused gap_item:
    int8_t
    int16_t
    int32_t
    int64_t


def find_blocks(
    const int64_t[::1] runs,
    const int64_t[::1] run_starts,
    const int64_t[::1] offsets,
    const item[::1] lengths,
    const gap_item[::1] gaps,
    const int64_t[::1] starts,
    const int64_t[::1] stops,
):
    cdef const int64_t[::1] firsts = np.searchsorted(stops, run_starts, side="right")
    cdef Buffer found = Buffer(NULL, 0, 0)
    cdef int64_t hit[3]
    cdef int64_t i, run, block, last, column, stop, start, interval, count = starts.shape[0]
    try:
        with nogil:
            for i in range(runs.shape[0]):
                run = runs[i]
                stop, interval = run_starts[run], firsts[run]
                block, last = offsets[run] - 1, offsets[run + 1] - 1
                while interval < count and block < last:
                    start = starts[interval]
                    while True:
                        block += 1
                        stop += <int64_t>gaps[block] + lengths[block]
                        if stop > start or block == last:
                            break
                    column = stop - lengths[block]
                    while interval < count and stops[interval] <= column:
                        interval += 1
                    if interval < count and starts[interval] < stop:
                        hit[0], hit[1], hit[2] = run, block, column
                        append(&found, hit, sizeof(hit))
                    while interval < count and stops[interval] <= stop:
                        interval += 1
        return drain(&found, np.int64).reshape(-1, 3).T
    finally:
        release(&found)
