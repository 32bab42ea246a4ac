# The memory layout of batches, as batch.py and ragged.py describe it.

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t
from libc.string cimport memcpy

cpdef enum:
    MISSING = -1
    PADDING = -2
    # What a cell's `is_block` can be.
    VARIANT = 0
    BLOCK = 1
    FILLER = 2  # a sample's empty call at another sample's line, in a joint file with LEN

ctypedef fused item:
    int8_t
    int16_t
    int32_t
    int64_t

cdef struct Cell:
    int64_t column
    int64_t row
    int64_t span
    int64_t overhang
    int64_t cut
    int32_t callset
    int32_t size
    int32_t ordinal
    int32_t qual
    int8_t shift
    uint8_t is_block

# A Ragged whose values may have any width.
cdef struct View:
    const int64_t* offsets
    char* values
    int itemsize


cdef inline char* address(object array) except? NULL:
    """Fails unless the array is contiguous."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    PyBuffer_Release(&view)
    return <char*>view.buf


cdef inline const Cell* cells_of(object array) except? NULL:
    if array.dtype.itemsize != sizeof(Cell):
        raise TypeError("a kernel needs an array of CELL")
    return <const Cell*>address(array)


cdef inline View view_of(object ragged) except *:
    return View(
        <const int64_t*>address(ragged.offsets), address(ragged.values), ragged.values.itemsize
    )


cdef inline int64_t load(View view, int64_t index) noexcept nogil:
    if view.itemsize == 1:
        return (<int8_t*>view.values)[index]
    if view.itemsize == 2:
        return (<int16_t*>view.values)[index]
    if view.itemsize == 4:
        return (<int32_t*>view.values)[index]
    return (<int64_t*>view.values)[index]


cdef inline void store(View view, int64_t index, int64_t value) noexcept nogil:
    if view.itemsize == 1:
        (<int8_t*>view.values)[index] = <int8_t>value
    elif view.itemsize == 2:
        (<int16_t*>view.values)[index] = <int16_t>value
    elif view.itemsize == 4:
        (<int32_t*>view.values)[index] = <int32_t>value
    else:
        (<int64_t*>view.values)[index] = value


cdef inline int64_t length_of(View view, int64_t cell) noexcept nogil:
    return view.offsets[cell + 1] - view.offsets[cell]


cdef inline float as_float(int64_t code) noexcept nogil:
    cdef int32_t bits = code
    cdef float value
    memcpy(&value, &bits, sizeof(value))
    return value


cdef inline int64_t float_code(float value) noexcept nogil:
    cdef int32_t bits
    memcpy(&bits, &value, sizeof(value))
    return bits if value == value else 0x7FC00000


cdef inline int64_t as_integer(int64_t code) noexcept nogil:
    return code if code >= 0 else code - PADDING


cdef inline int64_t integer_code(int64_t number) noexcept nogil:
    return number if number >= 0 else number + PADDING


cdef inline int64_t first_after(const int64_t* rising, int64_t count, int64_t value) noexcept nogil:
    """The first place with a higher value. It is soonest found near the start."""
    cdef int64_t low = 0, high = 1, middle
    while high <= count and rising[high - 1] <= value:
        low, high = high, 2 * high
    high = min(high - 1, count)
    while low < high:
        middle = (low + high) >> 1
        if rising[middle] <= value:
            low = middle + 1
        else:
            high = middle
    return low
