"""Collects reference blocks into runs.

A decoder matches each record against templates that it learnt from the file itself, writing the
record's integers into the staged values as it goes. A gVCF has only a handful of templates.
"""

from libc.stdint cimport int64_t
from libc.string cimport memset

from genarray.core._buffer cimport (
    append_int64, drain, drain_offsets, extend, pad_with_zeros, release
)
from genarray.core._layout cimport MISSING, Cell
from genarray.formats.parsing._narrow cimport Narrow, append_narrow, clear, drain_narrow

import numpy as np

from genarray.core import batch
from genarray.core.ragged import Ragged

cdef enum:
    MAX_TEMPLATES = 128
    MAX_PLANES = 128


cdef class BlockBuilder:
    def __init__(self, learn, row, callset, window):
        self.learn, self.row, self.callset, self.window = learn, row, callset, window
        self.planes_by_name = {}
        for name in (batch.BLOCK_LENGTH, batch.BLOCK_GAP, batch.BLOCK_REF, batch.BLOCK_SHAPE):
            self.hole_for(name)

    def __dealloc__(self):
        cdef size_t plane
        for plane in range(self.planes.size // sizeof(Narrow)):
            clear(<Narrow*>self.planes.data + plane)
        release(&self.staged)
        release(&self.planes)
        release(&self.runs)
        release(&self.run_lengths)

    cdef bint may_learn(self) noexcept nogil:
        """Learning is slow, so a file of records that fit no template may ask only rarely."""
        if self.template_count == MAX_TEMPLATES:
            return False
        if self.lessons > 2 * MAX_TEMPLATES + self.offered // 1000:
            return False
        self.lessons += 1
        return True

    cdef bint has_room_for(self, object template) except -1:
        return len(self.planes_by_name.keys() | {hole for _, hole in template.steps}) <= MAX_PLANES

    cdef Form adopt(self, object template) except *:
        length_hole = self.hole_for(template.length_hole) if template.length_hole else -1
        self.latest = self.template_count
        self.template_count += 1
        return Form(template.shape, length_hole, template.has_end)

    cdef int hole_for(self, str name) except -1:
        """Where that column begins among the staged values."""
        cdef Py_ssize_t plane = self.planes_by_name.setdefault(name, len(self.planes_by_name))
        if plane * sizeof(Narrow) == self.planes.size:
            pad_with_zeros(&self.planes, (plane + 1) * sizeof(Narrow))
            pad_with_zeros(&(<Narrow*>self.planes.data)[plane].bytes, self.count)
            pad_with_zeros(&self.staged, (plane + 1) * STAGE * sizeof(int64_t))
        return plane * STAGE

    cdef Cell* start_run(self, int64_t column) except NULL nogil:
        cdef Cell* run = <Cell*>extend(&self.runs, sizeof(Cell))
        memset(run, 0, sizeof(Cell))
        run.column, run.row, run.callset = column, self.row, self.callset
        run.size, run.qual = 1, MISSING
        self.window_stop = column - column % self.window + self.window
        append_int64(&self.run_lengths, 0)
        return run

    cdef int unstage(self) except -1 nogil:
        cdef size_t plane
        for plane in range(self.planes.size // sizeof(Narrow)):
            append_narrow(
                <Narrow*>self.planes.data + plane,
                <int64_t*>self.staged.data + plane * STAGE,
                self.waiting,
            )
        self.count, self.waiting = self.count + self.waiting, 0
        if self.template_count > 1:  # or else every value will be overwritten
            memset(self.staged.data, 0, self.staged.size)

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
