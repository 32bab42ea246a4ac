from libc.stdint cimport int64_t

from genarray.core._buffer cimport Buffer

cdef enum:
    STAGE = 248  # blocks gathered before they are narrowed; 256 would crowd one set of the cache

# What the blocks that match one template have in common.
cdef struct Form:
    int shape
    int length_hole  # where FORMAT/LEN is among the staged values, or -1
    bint has_end


cdef class BlockBuilder:
    cdef object learn
    cdef dict planes_by_name
    cdef Buffer staged, planes, runs, run_lengths
    cdef int64_t row, callset, window, window_stop
    cdef int64_t count, waiting, offered, lessons
    cdef Py_ssize_t template_count, latest

    cdef bint may_learn(self) noexcept nogil
    cdef bint has_room_for(self, object template) except -1
    cdef Form adopt(self, object template) except *
    cdef int hole_for(self, str name) except -1
    cdef int place(
        self, const Form* form, char ref, int64_t pos, int64_t last, int64_t column, int64_t room
    ) except -1 nogil
    cdef int unstage(self) except -1 nogil
