# Writes the types of BCF's values.

from libc.stdint cimport INT32_MAX, INT32_MIN, int64_t

from genarray.core._buffer cimport Buffer, append, extend
from genarray.formats.bcf._bcf cimport INT8, INT16, INT32

cdef enum:
    RESERVED = 8  # each integer type's lowest values, of which the first is `.`
    MISSING_FLOAT = 0x7F800001
    MAX_FORMATS = 255
    MAX_COUNT = 65_535  # of alleles, or of INFO fields


cdef inline int overflow(int64_t number) except -1 with gil:
    raise OverflowError(f"{number} needs more than 32 bits")


cdef inline int type_for(int64_t lowest, int64_t highest) except -1 nogil:
    if lowest >= -128 + RESERVED and highest < 128:
        return INT8
    if lowest >= -32768 + RESERVED and highest < 32768:
        return INT16
    if lowest >= INT32_MIN + RESERVED and highest <= INT32_MAX:
        return INT32
    return overflow(highest if highest > INT32_MAX else lowest)


cdef inline int put_number(Buffer* out, int64_t number) except -1 nogil:
    """A key or a count."""
    cdef int type = type_for(0, number)
    number = number << 8 | 0x10 + type
    append(out, &number, 8)  # a constant size is copied without a call
    out.size -= 7 - (1 << (type - INT8))
    return 0


cdef inline int put_type(Buffer* out, int type, int64_t count) except -1 nogil:
    extend(out, 1)[0] = min(count, 15) << 4 | type
    return put_number(out, count) if count >= 15 else 0
