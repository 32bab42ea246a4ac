# A growing array of integers, kept in the narrowest signed type that holds them all.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t

from genarray.model._buffer cimport Buffer, drain, extend, release
from genarray.model._layout cimport View, load, store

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


cdef inline int append_narrow(
    Narrow* array, const int64_t* values, Py_ssize_t count
) except -1 nogil:
    cdef int64_t bits = 0
    cdef Py_ssize_t i, held
    cdef char* target
    for i in range(count):
        bits |= values[i] ^ (values[i] + values[i])  # has a bit set just above the highest needed
    cdef int shift = 3 if bits >> 32 else 2 if bits >> 16 else 1 if bits >> 8 else 0
    array.bits |= bits
    if shift > array.shift:
        held = count_of(array)
        extend(&array.bytes, (held << shift) - array.bytes.size)
        for i in range(held - 1, -1, -1):
            store(
                View(NULL, array.bytes.data, 1 << shift),
                i,
                load(View(NULL, array.bytes.data, 1 << array.shift), i),
            )
        array.shift = shift
    shift = array.shift
    target = extend(&array.bytes, count << shift)
    if shift == 0:
        for i in range(count):
            (<int8_t*>target)[i] = <int8_t>values[i]
    elif shift == 1:
        for i in range(count):
            (<int16_t*>target)[i] = <int16_t>values[i]
    elif shift == 2:
        for i in range(count):
            (<int32_t*>target)[i] = <int32_t>values[i]
    else:
        for i in range(count):
            (<int64_t*>target)[i] = values[i]
    return 0
