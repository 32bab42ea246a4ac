cimport cython
from libc.stdint cimport int64_t

from genarray.core._buffer cimport Buffer
from genarray.formats.parsing._blocks cimport BlockBuilder


@cython.final
cdef class TextBlocks(BlockBuilder):
    cdef Buffer templates, steps

    cdef int add(
        self, const char* p, const char* end, int64_t pos, int64_t column, int64_t room
    ) except -1 nogil
    cdef inline bint match_any(self, const char* p, const char* end, int64_t* last) noexcept nogil
    cdef bint learn_from(self, bytes text) except -1
