cimport cython
from libc.stdint cimport int64_t

from genarray.core._buffer cimport Buffer
from genarray.formats.parsing._blocks cimport BlockBuilder


@cython.final
cdef class BcfBlocks(BlockBuilder):
    cdef Buffer templates, words, holes

    cdef int add(
        self, const char* start, const char* end, int64_t pos, int64_t column, int64_t room
    ) except -1 nogil
    cdef inline bint match_any(self, const char* start, int64_t size, int64_t* last) noexcept nogil
    cdef bint learn_from(self, bytes record) except -1
