from libc.stdint cimport int64_t

from genarray.model._buffer cimport Buffer


cdef class BlockBuilder:
    cdef object learn
    cdef dict planes_by_name
    cdef Buffer templates, steps, literals, planes, runs, run_lengths
    cdef int64_t row, callset, window
    cdef int64_t count, capacity, offered, lessons
    cdef Py_ssize_t latest

    cdef int add(
        self, const char* p, const char* end, int64_t pos, int64_t column, int64_t room
    ) except -1 nogil
    cdef Py_ssize_t match_any(self, const char* p, const char* end, int64_t* values) noexcept nogil
    cdef bint learn_from(self, bytes text) except -1
    cdef int plane_for(self, str name) except -1
    cdef int make_room(self) except -1 nogil
