from libc.stdint cimport INT32_MAX, int64_t

from genarray.core._buffer cimport Buffer
from genarray.core._layout cimport Cell

cdef enum:
    STAGE = 248  # blocks gathered before they are narrowed; 256 would crowd one set of the cache
    # The first planes, in the order that __init__ makes them.
    LENGTH = 0
    GAP = 1
    REF = 2
    SHAPE = 3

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
    cdef Cell* start_run(self, int64_t column) except NULL nogil
    cdef int unstage(self) except -1 nogil


cdef inline int place(
    BlockBuilder blocks, const Form* form, char ref, int64_t length, int64_t column, int64_t room
) except -1 nogil:
    """Keep the block just matched, if it has at most `room` bases. Returns its length, or 0.

    `length` is the one that END gives.
    """
    cdef int64_t* staged = <int64_t*>blocks.staged.data + blocks.waiting
    cdef int64_t gap = -1
    cdef Cell* run = NULL
    if form.length_hole >= 0:
        if form.has_end and staged[form.length_hole] != length:
            return 0
        length = staged[form.length_hole]
    if length < 1 or length > room or length > INT32_MAX:
        return 0

    if blocks.runs.size and column < blocks.window_stop:
        run = <Cell*>(blocks.runs.data + blocks.runs.size) - 1
        gap = column - run.column - run.span
    if gap < 0:
        gap, run = 0, blocks.start_run(column)
    run.span = column + length - run.column
    (<int64_t*>(blocks.run_lengths.data + blocks.run_lengths.size) - 1)[0] += 1

    staged[LENGTH * STAGE] = length
    staged[GAP * STAGE] = gap
    staged[REF * STAGE] = ref
    staged[SHAPE * STAGE] = form.shape
    blocks.waiting += 1
    if blocks.waiting == STAGE:
        blocks.unstage()
    return length
