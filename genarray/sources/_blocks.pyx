"""Reads reference blocks by matching them against templates learnt from the file itself.

A template is the text after REF with a hole at each integer. A gVCF has only a handful.
"""

from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memcmp, memset

from genarray.model._buffer cimport (
    Buffer, append, append_int64, borrow, drain, extend, pad_with_zeros, release
)
from genarray.model._layout cimport MISSING, Cell
from genarray.sources._numbers cimport read_digits

import numpy as np

from genarray.model import batch
from genarray.model.ragged import Ragged, narrowed, offsets_of

cdef enum:
    MAX_TEMPLATES = 64
    MAX_HOLES = 64
    MAX_PLANES = 128
    # The first planes, in the order that __init__ makes them.
    LENGTH = 0
    GAP = 1
    REF = 2
    SHAPE = 3
    # Holes that fill no plane.
    END_HOLE = -1
    SKIPPED_HOLE = -2
    NO_HOLE = -3

cdef struct Step:
    int literal
    int length
    int hole
    char closer  # what ends a skipped value, besides a tab

cdef struct Template:
    int first_step
    int step_count
    int shape


cdef inline bint matches(
    const Step* step, const char* literals, const char* p, const char* end, int64_t* value
) noexcept nogil:
    cdef const char* start
    while True:
        if step.length == 1:
            if p[0] != literals[step.literal]:
                return False
        elif end - p < step.length or memcmp(p, literals + step.literal, step.length):
            return False
        p += step.length
        if step.hole >= END_HOLE:
            start = p
            p = read_digits(p, value)
            if <size_t>(p - start - 1) >= (18 if step.hole == END_HOLE else 9):
                if start[0] != c'.':
                    return False
                value[0] = MISSING
                p += 1
        elif step.hole == SKIPPED_HOLE:
            while p < end and p[0] != step.closer and p[0] != c'\t':
                p += 1
        else:
            return p == end
        step += 1
        value += 1


cdef class BlockBuilder:
    def __init__(self, learn, row, callset, window):
        self.learn, self.row, self.callset, self.window = learn, row, callset, window
        self.planes_by_name = {}
        for name in (batch.BLOCK_LENGTH, batch.BLOCK_GAP, batch.BLOCK_REF, batch.BLOCK_SHAPE):
            self.plane_for(name)

    def __dealloc__(self):
        cdef size_t plane
        for plane in range(self.planes.size // sizeof(Buffer)):
            release(<Buffer*>self.planes.data + plane)
        release(&self.templates)
        release(&self.steps)
        release(&self.literals)
        release(&self.planes)
        release(&self.runs)
        release(&self.run_lengths)

    cdef int add(
        self, const char* p, const char* end, int64_t pos, int64_t column, int64_t room
    ) except -1 nogil:
        """Take the line from its ID on, if it is a block of at most `room` bases.

        Returns the block's length, or 0 if the line is left for the general tokeniser.
        """
        cdef int64_t values[MAX_HOLES + 1]
        cdef int64_t length = 1, gap = -1
        cdef Py_ssize_t found, i
        cdef Cell* run = NULL
        if end - p < 6 or p[0] != c'.' or p[1] != c'\t' or p[2] < c'A' or p[3] != c'\t':
            return 0
        if p[4] != c'<' and p[4] != c'.':
            return 0
        self.offered += 1
        found = self.match_any(p + 4, end, values)
        if found < 0:
            # Learning is slow, so a file of lines that fit no template may ask only rarely.
            if self.lessons > 2 * MAX_TEMPLATES + self.offered // 1000:
                return 0
            self.lessons += 1
            with gil:
                if not self.learn_from(p[4 : end - p]):
                    return 0
            found = self.match_any(p + 4, end, values)
            if found < 0:
                return 0

        cdef const Template* template = <Template*>self.templates.data + found
        cdef const Step* steps = <Step*>self.steps.data + template.first_step
        for i in range(template.step_count):
            if steps[i].hole == END_HOLE:
                length = values[i] - pos + 1
                break
        if length < 1 or length > room or length > INT32_MAX:
            return 0

        if self.count == self.capacity:
            self.make_room()
        if self.count:
            run = <Cell*>(self.runs.data + self.runs.size) - 1
            if column < run.cut:
                gap = column - run.column - run.span
        if gap < 0:
            gap = 0
            run = <Cell*>extend(&self.runs, sizeof(Cell))
            memset(run, 0, sizeof(Cell))
            run.column, run.row, run.callset = column, self.row, self.callset
            run.size, run.qual = 1, MISSING
            run.cut = column - column % self.window + self.window  # until `take` clears it
            append_int64(&self.run_lengths, 0)
        run.span = column + length - run.column
        (<int64_t*>self.run_lengths.data)[self.run_lengths.size // sizeof(int64_t) - 1] += 1

        cdef Buffer* planes = <Buffer*>self.planes.data
        cdef int64_t block = self.count
        (<int32_t*>planes[LENGTH].data)[block] = length
        (<int32_t*>planes[GAP].data)[block] = gap
        (<int32_t*>planes[REF].data)[block] = p[2]
        (<int32_t*>planes[SHAPE].data)[block] = template.shape
        for i in range(template.step_count):
            if steps[i].hole >= 0:
                (<int32_t*>planes[steps[i].hole].data)[block] = values[i]
        self.count += 1
        return length

    cdef Py_ssize_t match_any(self, const char* p, const char* end, int64_t* values) noexcept nogil:
        cdef Py_ssize_t total = self.templates.size // sizeof(Template), index = self.latest, _
        cdef const Template* templates = <Template*>self.templates.data
        cdef const Step* steps = <Step*>self.steps.data
        for _ in range(total):
            if matches(steps + templates[index].first_step, self.literals.data, p, end, values):
                self.latest = index
                return index
            index = index + 1 if index + 1 < total else 0
        return -1

    cdef bint learn_from(self, bytes text) except -1:
        cdef Template template
        cdef Step step
        if self.templates.size == MAX_TEMPLATES * sizeof(Template):
            return False
        lesson = self.learn(text)
        if lesson is None or len(lesson.steps) > MAX_HOLES:
            return False
        if len(self.planes_by_name) + len(lesson.steps) > MAX_PLANES:
            return False
        template = Template(self.steps.size // sizeof(Step), len(lesson.steps), lesson.shape)
        for literal, hole in lesson.steps:
            step = Step(self.literals.size, len(literal), NO_HOLE, 0)
            if hole == lesson.END:
                step.hole = END_HOLE
            elif hole in lesson.SKIP_TO:
                step.hole, step.closer = SKIPPED_HOLE, ord(hole)
            elif hole is not None:
                step.hole = self.plane_for(hole)
            append(&self.literals, <const char*>literal, len(literal))
            append(&self.steps, &step, sizeof(Step))
        append(&self.templates, &template, sizeof(Template))
        return True

    cdef int plane_for(self, str name) except -1:
        cdef Py_ssize_t plane = self.planes_by_name.setdefault(name, len(self.planes_by_name))
        pad_with_zeros(&self.planes, (plane + 1) * sizeof(Buffer))
        pad_with_zeros(<Buffer*>self.planes.data + plane, self.capacity * sizeof(int32_t))
        return plane

    cdef int make_room(self) except -1 nogil:
        cdef size_t plane
        self.capacity += 4096
        for plane in range(self.planes.size // sizeof(Buffer)):
            pad_with_zeros(<Buffer*>self.planes.data + plane, self.capacity * sizeof(int32_t))
        return 0

    def take(self):
        cdef Buffer* plane
        cells = drain(&self.runs, np.uint8).view(batch.CELL)
        cells["cut"] = 0
        offsets = offsets_of(drain(&self.run_lengths, np.int64))
        columns = {}
        for name, index in self.planes_by_name.items():
            plane = <Buffer*>self.planes.data + <Py_ssize_t>index
            values = narrowed(borrow(plane, np.int32)[: self.count])
            release(plane)
            if values.any():
                columns[name] = Ragged(offsets, values)
        self.count = self.capacity = 0
        return batch.Blocks(cells, columns)
