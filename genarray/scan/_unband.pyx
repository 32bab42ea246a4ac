"""Takes single samples' values out of cells that hold a band of them."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t

from genarray.core._layout cimport PADDING, View, item, length_of, view_of

import numpy as np

from genarray.core.ragged import Ragged


def call_values(
    column, const int64_t[::1] cells, const int64_t[::1] slots, const int64_t[::1] sizes
):
    cdef View read = view_of(column)
    cdef int64_t call, width = 0, count = 0, calls = cells.shape[0] if len(column.values) else 0
    for call in range(calls):
        if call == 0 or cells[call] != cells[call - 1] or sizes[call] != sizes[call - 1]:
            width = length_of(read, cells[call])
            width = width // sizes[call] if width and sizes[call] > 1 else width
        count += width
    result = Ragged(np.zeros(cells.shape[0] + 1, np.int64), np.empty(count, column.values.dtype))
    cdef View write = view_of(result)
    with nogil:
        if count == 0:
            pass
        elif read.itemsize == 1:
            count = copy_calls(<int8_t*>read.values, read.offsets, cells, slots, sizes, write)
        elif read.itemsize == 2:
            count = copy_calls(<int16_t*>read.values, read.offsets, cells, slots, sizes, write)
        elif read.itemsize == 4:
            count = copy_calls(<int32_t*>read.values, read.offsets, cells, slots, sizes, write)
        else:
            count = copy_calls(<int64_t*>read.values, read.offsets, cells, slots, sizes, write)
    return Ragged(result.offsets, result.values[:count], column.tokens)


cdef inline int64_t copy_calls(
    item* values,
    const int64_t* offsets,
    const int64_t[::1] cells,
    const int64_t[::1] slots,
    const int64_t[::1] sizes,
    View write,
) noexcept nogil:
    cdef int64_t call, at, stop, size, count = 0
    cdef item* target = <item*>write.values
    for call in range(cells.shape[0]):
        at, stop, size = offsets[cells[call]] + slots[call], offsets[cells[call] + 1], sizes[call]
        while at < stop and values[at] != PADDING:
            target[count] = values[at]
            count, at = count + 1, at + size
        (<int64_t*>write.offsets)[call + 1] = count
    return count
