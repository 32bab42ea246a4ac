"""Takes single samples' values out of cells that hold a band of them."""

from libc.stdint cimport int64_t

from genarray.core._layout cimport PADDING, View, length_of, load, store, view_of

import numpy as np

from genarray.core.ragged import Ragged


def call_values(
    column, const int64_t[::1] cells, const int64_t[::1] slots, const int64_t[::1] sizes
):
    cdef View read = view_of(column)
    cdef int64_t call, at, value, count = 0
    for call in range(cells.shape[0]):
        if length_of(read, cells[call]):
            count += length_of(read, cells[call]) // sizes[call]
    result = Ragged(np.zeros(cells.shape[0] + 1, np.int64), np.empty(count, column.values.dtype))
    cdef View write = view_of(result)
    cdef int64_t[::1] offsets = result.offsets
    with nogil:
        count = 0
        for call in range(cells.shape[0]):
            at = read.offsets[cells[call]] + slots[call]
            while at < read.offsets[cells[call] + 1]:
                value = load(read, at)
                if value == PADDING:
                    break
                store(write, count, value)
                count, at = count + 1, at + sizes[call]
            offsets[call + 1] = count
    return Ragged(result.offsets, result.values[:count], column.tokens)
