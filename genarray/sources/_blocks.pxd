cimport cython
from libc.stdint cimport int64_t

from genarray.model._buffer cimport Buffer


@cython.final
cdef class BlockBuilder:
    cdef object learn
    cdef dict planes_by_name
    cdef Buffer templates, steps, staged, planes, runs, run_lengths
    cdef int64_t row, callset, window, window_stop
    cdef int64_t count, waiting, offered, lessons
    cdef Py_ssize_t latest

    cdef int add(
        self, const char* p, const char* end, int64_t pos, int64_t column, int64_t room
    ) except -1 nogil
    cdef inline bint match_any(self, const char* p, const char* end, int64_t* last) noexcept nogil
    cdef bint learn_from(self, bytes text) except -1
    cdef int plane_for(self, str name) except -1
    cdef int unstage(self) except -1 nogil
