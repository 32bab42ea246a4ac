# The coding of GT: an allele is (index + 1) * 4 + the separator before it, with index -1 for `.`.

from libc.stdint cimport int64_t

cpdef enum Separator:
    FIRST = 0
    SLASH = 1
    PIPE = 2

cdef enum:
    MAX_PLOIDY = 1024


cdef inline int64_t allele_of(int64_t code) noexcept nogil:
    return (code >> 2) - 1


cdef inline int64_t separator_of(int64_t code) noexcept nogil:
    return code & 3


cdef inline int64_t code_of(int64_t allele, int64_t separator) noexcept nogil:
    return (allele + 1) * 4 + separator
