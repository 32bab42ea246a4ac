"""Reads reference blocks by matching them against templates learnt from the file itself.

A template is the text after REF with a hole at each integer. A gVCF has only a handful.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t
from libc.string cimport memset

from genarray.model._buffer cimport (
    Buffer, append, append_int64, drain, drain_offsets, extend, pad_with_zeros, release
)
from genarray.model._layout cimport MISSING, Cell
from genarray.sources._narrow cimport Narrow, append_narrow, clear, drain_narrow
from genarray.sources._numbers cimport read_digits, read_integer, read_short, word_at

import numpy as np

from genarray.model import batch
from genarray.model.ragged import Ragged

cdef enum:
    MAX_TEMPLATES = 64
    MAX_PLANES = 128
    STAGE = 248  # blocks gathered before they are narrowed; 256 would crowd one set of the cache
    # The first planes, in the order that __init__ makes them.
    LENGTH = 0
    GAP = 1
    REF = 2
    SHAPE = 3
    # Holes that fill no plane.
    END_HOLE = -1
    SKIPPED_HOLE = -2
    NO_HOLE = -3
    LINE_END = -4

# Up to eight bytes of literal text, and what follows them.
cdef struct Step:
    uint64_t word
    uint64_t mask
    int64_t length
    int64_t hole  # where its plane begins among the staged values, or one of the above
    char closer  # what ends a skipped value, besides a tab

cdef struct Template:
    int first_step
    int shape


cdef inline bint matches(
    const Step* step, const char* p, const char* end, int64_t* staged, int64_t* last
) noexcept nogil:
    """A failed match may leave values behind, but only a block's shape says which are its own."""
    cdef const char* stop
    while word_at(p) & step.mask == step.word:
        p += step.length
        if step.hole >= 0:
            stop = read_short(p, staged + step.hole)
            if stop == p:
                stop = read_integer(p, staged + step.hole)
                if stop == p or staged[step.hole] != <int32_t>staged[step.hole]:
                    return False
            p = stop
        elif step.hole == NO_HOLE:
            pass
        elif step.hole == END_HOLE:
            stop = read_digits(p, last)
            if <size_t>(stop - p - 1) >= 18:
                return False
            p = stop
        elif step.hole == LINE_END:
            return p == end
        else:
            while p < end and p[0] != step.closer and p[0] != c'\t':
                p += 1
        step += 1
    return False


@cython.final
cdef class BlockBuilder:
    def __init__(self, learn, row, callset, window):
        self.learn, self.row, self.callset, self.window = learn, row, callset, window
        self.planes_by_name = {}
        for name in (batch.BLOCK_LENGTH, batch.BLOCK_GAP, batch.BLOCK_REF, batch.BLOCK_SHAPE):
            self.plane_for(name)

    def __dealloc__(self):
        cdef size_t plane
        for plane in range(self.planes.size // sizeof(Narrow)):
            clear(<Narrow*>self.planes.data + plane)
        release(&self.staged)
        release(&self.templates)
        release(&self.steps)
        release(&self.planes)
        release(&self.runs)
        release(&self.run_lengths)

    cdef int add(
        self, const char* p, const char* end, int64_t pos, int64_t column, int64_t room
    ) except -1 nogil:
        """Take the line from its ID on, if it is a block of at most `room` bases.

        Returns the block's length, or 0 if the line is left for the general tokeniser.
        """
        cdef int64_t last = pos, length, gap = -1
        cdef Cell* run = NULL
        if end - p < 6 or p[0] != c'.' or p[1] != c'\t' or p[2] < c'A' or p[3] != c'\t':
            return 0
        if p[4] != c'<' and p[4] != c'.':
            return 0
        self.offered += 1
        if not self.match_any(p + 4, end, &last):
            # Learning is slow, so a file of lines that fit no template may ask only rarely.
            if self.lessons > 2 * MAX_TEMPLATES + self.offered // 1000:
                return 0
            self.lessons += 1
            with gil:
                if not self.learn_from(p[4 : end - p]):
                    return 0
            if not self.match_any(p + 4, end, &last):
                return 0
        length = last - pos + 1
        if length < 1 or length > room or length > INT32_MAX:
            return 0

        if self.runs.size:
            run = <Cell*>(self.runs.data + self.runs.size) - 1
            if column < self.window_stop:
                gap = column - run.column - run.span
        if gap < 0:
            gap = 0
            run = <Cell*>extend(&self.runs, sizeof(Cell))
            memset(run, 0, sizeof(Cell))
            run.column, run.row, run.callset = column, self.row, self.callset
            run.size, run.qual = 1, MISSING
            self.window_stop = column - column % self.window + self.window
            append_int64(&self.run_lengths, 0)
        run.span = column + length - run.column
        (<int64_t*>self.run_lengths.data)[self.run_lengths.size // sizeof(int64_t) - 1] += 1

        cdef int64_t* staged = <int64_t*>self.staged.data + self.waiting
        staged[LENGTH * STAGE] = length
        staged[GAP * STAGE] = gap
        staged[REF * STAGE] = p[2]
        staged[SHAPE * STAGE] = (<Template*>self.templates.data)[self.latest].shape
        self.waiting += 1
        if self.waiting == STAGE:
            self.unstage()
        return length

    cdef inline bint match_any(self, const char* p, const char* end, int64_t* last) noexcept nogil:
        """Leaves the template that matched in `latest`, and the line's END, if any, in `last`."""
        cdef Py_ssize_t total = self.templates.size // sizeof(Template), _
        cdef const Template* templates = <Template*>self.templates.data
        cdef const Step* steps
        cdef int64_t stated
        for _ in range(total):
            steps = <Step*>self.steps.data + templates[self.latest].first_step
            stated = last[0]
            if matches(steps, p, end, <int64_t*>self.staged.data + self.waiting, &stated):
                last[0] = stated
                return True
            self.latest = (self.latest + 1) % total
        return False

    cdef bint learn_from(self, bytes text) except -1:
        cdef Template template
        cdef Step step
        if self.templates.size == MAX_TEMPLATES * sizeof(Template):
            return False
        lesson = self.learn(text)
        if lesson is None or len(self.planes_by_name) + len(lesson.steps) > MAX_PLANES:
            return False
        template = Template(self.steps.size // sizeof(Step), lesson.shape)
        for literal, hole in lesson.steps:
            for start in range(0, max(len(literal), 1), 8):
                part = literal[start : start + 8]
                mask = int.from_bytes(b"\xff" * len(part), "little")
                step = Step(int.from_bytes(part, "little"), mask, len(part), NO_HOLE, 0)
                if start + 8 < len(literal):
                    pass
                elif hole is None:
                    step.hole = LINE_END
                elif hole == lesson.END:
                    step.hole = END_HOLE
                elif hole in lesson.SKIP_TO:
                    step.hole, step.closer = SKIPPED_HOLE, ord(hole)
                else:
                    step.hole = self.plane_for(hole) * STAGE
                append(&self.steps, &step, sizeof(Step))
        append(&self.templates, &template, sizeof(Template))
        return True

    cdef int plane_for(self, str name) except -1:
        cdef Py_ssize_t plane = self.planes_by_name.setdefault(name, len(self.planes_by_name))
        if plane * sizeof(Narrow) == self.planes.size:
            pad_with_zeros(&self.planes, (plane + 1) * sizeof(Narrow))
            pad_with_zeros(&(<Narrow*>self.planes.data)[plane].bytes, self.count)
            pad_with_zeros(&self.staged, (plane + 1) * STAGE * sizeof(int64_t))
        return plane

    cdef int unstage(self) except -1 nogil:
        cdef size_t plane
        for plane in range(self.planes.size // sizeof(Narrow)):
            append_narrow(
                <Narrow*>self.planes.data + plane,
                <int64_t*>self.staged.data + plane * STAGE,
                self.waiting,
            )
        self.count, self.waiting = self.count + self.waiting, 0
        if self.templates.size > sizeof(Template):  # or else every value will be overwritten
            memset(self.staged.data, 0, self.staged.size)
        return 0

    def take(self):
        cdef Narrow* plane
        self.unstage()
        self.count = 0
        cells = drain(&self.runs, np.uint8).view(batch.CELL)
        offsets = drain_offsets(&self.run_lengths, len(cells))
        columns = {}
        for name, index in self.planes_by_name.items():
            plane = <Narrow*>self.planes.data + <Py_ssize_t>index
            if plane.bits:
                columns[name] = Ragged(offsets, drain_narrow(plane))
            clear(plane)
        return batch.Blocks(cells, columns)
