"""Finds the cells of tab-separated lines."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr


def find_cells(
    const uint8_t[::1] text,
    const int64_t[::1] slots,
    uint8_t comment,
    int64_t[:, ::1] starts,
    int64_t[:, ::1] lengths,
):
    cdef int64_t at = 0, row = 0, end, stop, column, cell_stop
    cdef const uint8_t* found
    with nogil:
        while at < text.shape[0] and row < starts.shape[1]:
            found = <const uint8_t*>memchr(&text[at], 10, text.shape[0] - at)
            end = found - &text[0] if found else text.shape[0]
            stop = end
            while stop > at and (text[stop - 1] == 13 or text[stop - 1] == 9):
                stop -= 1
            if stop > at and text[at] != comment:
                for column in range(slots.shape[0]):
                    cell_stop = at
                    while cell_stop < stop and text[cell_stop] != 9:
                        cell_stop += 1
                    if slots[column] >= 0:
                        starts[slots[column], row] = min(at, stop)
                        lengths[slots[column], row] = cell_stop - at if at <= stop else -1
                    at = cell_stop + 1
                row += 1
            at = end + 1
    return row
