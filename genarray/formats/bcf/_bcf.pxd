# BCF's typed values.

from libc.stdint cimport INT64_MIN, int8_t, int16_t, int32_t, int64_t, uint16_t, uint32_t
from libc.string cimport memcpy

from genarray.core._layout cimport MISSING, PADDING, integer_code
from genarray.formats.parsing._columns cimport refuse

cpdef enum:
    INT8 = 1
    INT16 = 2
    INT32 = 3
    INT64 = 4
    FLOAT32 = 5
    CHAR = 7
    # Offsets in a record.
    CHROM_AT = 8
    POS_AT = 12
    LENGTH_AT = 16
    QUAL_AT = 20
    INFO_COUNT_AT = 24
    ALLELE_COUNT_AT = 26
    SAMPLE_COUNT_AT = 28
    FORMAT_COUNT_AT = 31
    ID_AT = 32
    REF_AT = 34  # in a record that has no ID

cdef struct Typed:
    int type
    int size  # of one value
    int64_t count
    const char* values


cdef inline int64_t integer_at(const char* p, int size) noexcept nogil:
    cdef int16_t two
    cdef int32_t four
    cdef int64_t eight
    if size == 1:
        return <int8_t>p[0]
    if size == 2:
        memcpy(&two, p, 2)
        return two
    if size == 4:
        memcpy(&four, p, 4)
        return four
    memcpy(&eight, p, 8)
    return eight


cdef inline int64_t count_at(const char* p) noexcept nogil:
    return <uint16_t>integer_at(p, 2)


cdef inline int64_t length_at(const char* p) noexcept nogil:
    return <uint32_t>integer_at(p, 4)


cdef inline int64_t integer_code_at(const char* p, int size) noexcept nogil:
    """The type's two lowest values stand for `.` and for the end of a shorter list."""
    cdef int64_t value = integer_at(p, size), lowest = INT64_MIN >> (64 - 8 * size)
    if value >= 0:
        return value
    return MISSING if value == lowest else PADDING if value == lowest + 1 else integer_code(value)


cdef inline int64_t float_bits(const char* p) noexcept nogil:
    cdef int64_t bits = integer_at(p, 4)
    if bits & 0x7FFFFFFF <= 0x7F800000:
        return bits
    return MISSING if bits == 0x7F800001 else PADDING if bits == 0x7F800002 else 0x7FC00000


cdef inline const char* overrun() except NULL nogil:
    refuse("the record is corrupt: a value runs past its end")


cdef inline const char* read_number(
    const char* p, const char* end, int64_t* number
) except NULL nogil:
    """One typed integer that is not negative: a key or a count."""
    if p >= end:
        overrun()
    if not 0x10 + INT8 <= p[0] <= 0x10 + INT32:
        refuse("the record is corrupt: a key or a count is not an integer")
    cdef int size = 1 << (p[0] - 0x10 - INT8)
    if size >= end - p:
        overrun()
    number[0] = integer_at(p + 1, size)
    if number[0] < 0:
        refuse("the record is corrupt: a key or a count is negative")
    return p + 1 + size


cdef inline const char* read_typed(
    const char* p, const char* end, int64_t lists, Typed* typed
) except NULL nogil:
    """A type, then that many lists of it. Returns what follows them."""
    if p >= end:
        overrun()
    typed.type, typed.count = p[0] & 15, <unsigned char>p[0] >> 4
    p, typed.size = p + 1, 1
    if typed.count == 15:
        p = read_number(p, end, &typed.count)
    if INT8 <= typed.type <= INT64:
        typed.size = 1 << (typed.type - INT8)
    elif typed.type == FLOAT32:
        typed.size = 4
    elif typed.type != CHAR and typed.count:
        refuse("the record is corrupt: a value has an unknown type")
    if typed.count * typed.size * lists > end - p:
        overrun()
    typed.values = p
    return p + typed.count * typed.size * lists
