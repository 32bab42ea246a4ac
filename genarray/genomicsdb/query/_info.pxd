from libc.stdint cimport int64_t

from genarray.genomicsdb.query._site cimport Site
from genarray.genomicsdb.query._sweep cimport Slot
from genarray.core._buffer cimport Buffer


cdef class InfoWriter(Site):
    cdef object roles, unions
    cdef Buffer out, totals, seen
    cdef int64_t qual
    cdef int64_t depths[3]

    cdef bint counts(self, const Slot* slot, int64_t field) noexcept nogil
    cdef bint put_combined(self, int64_t field) except -1 nogil
    cdef int64_t reduce(self, int64_t field) except? -1 nogil
    cdef int64_t add_elements(self, int64_t field) except -1 nogil
    cdef int put_union(self, int64_t field) except -1 nogil
    cdef int put_nested(self, int64_t field) except -1
    cdef int put_depth(self) except -1 nogil
    cdef int put_allele_counts(self) except -1 nogil
