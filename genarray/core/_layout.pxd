# The memory layout of batches, as batch.py and ragged.py describe it.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t

cdef enum:
    MISSING = -1
    PADDING = -2
    # An allele of GT is coded as (index + 1) * 4 + the separator before it.
    SLASH = 1
    PIPE = 2
    MAX_PLOIDY = 1024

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
    if not array.flags.c_contiguous:
        raise ValueError("a kernel needs contiguous arrays")
    return <char*><size_t>array.__array_interface__["data"][0]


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


cdef inline int64_t allele_of(int64_t code) noexcept nogil:
    return (code >> 2) - 1
