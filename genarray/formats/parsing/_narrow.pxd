# A growing array of integers, kept in the narrowest signed type that holds them all.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t

from genarray.core._buffer cimport Buffer, drain, extend, release
from genarray.core._layout cimport View, item, load, store

cdef struct Narrow:
    Buffer bytes
    int shift  # an item has 2 ** shift bytes
    int64_t bits  # 0 if every item is


cdef inline size_t count_of(const Narrow* array) noexcept nogil:
    return array.bytes.size >> array.shift


cdef inline void clear(Narrow* array) noexcept nogil:
    release(&array.bytes)
    array.shift = array.bits = 0


cdef inline object drain_narrow(Narrow* array):
    values = drain(&array.bytes, ("i1", "i2", "i4", "i8")[array.shift])
    clear(array)
    return values


cdef inline int64_t copy_narrowed(
    item* target, const int64_t* values, Py_ssize_t count
) noexcept nogil:
    """Returns bits of which the highest is just above those that the values need."""
    cdef int64_t bits = 0
    cdef Py_ssize_t i
    for i in range(count):
        bits |= values[i] ^ (values[i] + values[i])
        target[i] = <item>values[i]
    return bits


cdef inline int append_narrow(
    Narrow* array, const int64_t* values, Py_ssize_t count
) except -1 nogil:
    cdef Py_ssize_t i, held = count_of(array)
    cdef char* target
    cdef int shift
    while True:  # a second time only if the values need a wider type
        target = extend(&array.bytes, count << array.shift)
        if array.shift == 0:
            array.bits |= copy_narrowed(<int8_t*>target, values, count)
        elif array.shift == 1:
            array.bits |= copy_narrowed(<int16_t*>target, values, count)
        elif array.shift == 2:
            array.bits |= copy_narrowed(<int32_t*>target, values, count)
        else:
            array.bits |= copy_narrowed(<int64_t*>target, values, count)
        shift = 3 if array.bits >> 32 else 2 if array.bits >> 16 else 1 if array.bits >> 8 else 0
        if shift <= array.shift:
            return 0
        array.bytes.size = held << array.shift
        extend(&array.bytes, (held << shift) - array.bytes.size)
        for i in range(held - 1, -1, -1):
            store(
                View(NULL, array.bytes.data, 1 << shift),
                i,
                load(View(NULL, array.bytes.data, 1 << array.shift), i),
            )
        array.shift = shift
