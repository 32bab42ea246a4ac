# A field's values as the combined gVCF writes them.

from libc.math cimport fabs
from libc.stdint cimport int64_t
from libc.stdio cimport snprintf
from libc.string cimport strpbrk

from genarray.genomicsdb.query._sweep cimport FLOAT, INTEGER, Field
from genarray.formats.vcf._digits cimport ROOM, as_float, put_float, put_integer
from genarray.core._buffer cimport Buffer, append, extend
from genarray.core._layout cimport MISSING, length_of


cdef inline int put(Buffer* out, char character) except -1 nogil:
    extend(out, 1)[0] = character
    return 0


cdef inline int put_code(Buffer* out, int64_t code) except -1 nogil:
    cdef char* p = extend(out, ROOM)
    out.size = put_integer(p, code) - out.data
    return 0


cdef inline char* put_rounded(char* p, int64_t code) noexcept nogil:
    """As GenomicsDB does: six digits, and a decimal in any number but 0."""
    cdef double value = as_float(code)
    if code == MISSING or value == 0:
        return put_integer(p, code if code == MISSING else 0)
    if not 1e-4 <= fabs(value) < 999_999.5:
        return p + snprintf(p, ROOM - 1, "%.5e", value)
    cdef char* end = p + snprintf(p, ROOM - 3, "%g", value)
    if strpbrk(p, ".e") == NULL:
        end[0], end[1] = c'.', c'0'
        end += 2
    return end


cdef inline int put_values(
    Buffer* out, const Field* field, const int64_t* values, int64_t count, bint exact
) except -1 nogil:
    cdef int64_t index
    cdef char* p
    if count == 0:
        return put(out, c'.')
    if field.type == INTEGER or field.type == FLOAT:
        p = extend(out, count * ROOM)
        for index in range(count):
            if field.type == INTEGER:
                p = put_integer(p, values[index])
            else:
                p = put_float(p, values[index]) if exact else put_rounded(p, values[index])
            p[0] = c','
            p += 1
        out.size = p - 1 - out.data
        return 0
    for index in range(count):
        append(out, <const char*>",", index > 0)
        put_token(out, field, values[index])
    return 0


cdef inline int put_token(Buffer* out, const Field* field, int64_t token) except -1 nogil:
    if token < 0 or length_of(field.tokens, token) == 0:
        return put(out, c'.')
    cdef const char* start = field.tokens.values + field.tokens.offsets[token]
    return append(out, start, length_of(field.tokens, token))
