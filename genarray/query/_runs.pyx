"""Finds the blocks, inside runs, that overlap a set of intervals."""

from libc.stdint cimport int64_t

from genarray.model._buffer cimport Buffer, append, drain, release
from genarray.model._layout cimport View, load, view_of

import numpy as np


def find_blocks(
    const int64_t[::1] runs,
    const int64_t[::1] run_starts,
    lengths,
    gaps,
    const int64_t[::1] starts,
    const int64_t[::1] stops,
):
    cdef View length_view = view_of(lengths)
    cdef bint has_gaps = gaps is not None
    cdef View gap_view = view_of(gaps if has_gaps else lengths)
    cdef const int64_t[::1] firsts = np.searchsorted(stops, run_starts, side="right")
    cdef Buffer found = Buffer(NULL, 0, 0)
    cdef int64_t hit[3]
    cdef int64_t i, run, block, column, stop, interval, count = starts.shape[0]
    try:
        with nogil:
            for i in range(runs.shape[0]):
                run = runs[i]
                stop, interval = run_starts[run], firsts[run]
                if interval == count:
                    continue
                for block in range(length_view.offsets[run], length_view.offsets[run + 1]):
                    column = stop + (load(gap_view, block) if has_gaps else 0)
                    stop = column + load(length_view, block)
                    if stop <= starts[interval]:
                        continue
                    while interval < count and stops[interval] <= column:
                        interval += 1
                    if interval == count:
                        break
                    if starts[interval] < stop:
                        hit[0], hit[1], hit[2] = run, block, column
                        append(&found, hit, sizeof(hit))
        return drain(&found, np.int64).reshape(-1, 3).T
    finally:
        release(&found)
