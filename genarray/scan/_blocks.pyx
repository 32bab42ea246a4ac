"""Walks the stored runs of reference blocks."""

cimport cython
from libc.string cimport memcpy, memset

from genarray.core._buffer cimport Buffer, append_int64, drain, extend, release
from genarray.core._layout cimport View, address, first_after, load, store

import numpy as np

cdef enum:
    RECENT = 1 << 13  # edges that are remembered; neighbouring runs cover the same columns
    FEW = 4  # values, that are copied sooner than memcpy is called

cdef Run run_template
cdef Block block_template
RUN = np.asarray(<Run[:1]>&run_template).dtype
BLOCK = np.asarray(<Block[:1]>&block_template).dtype


@cython.final
cdef class Walker:
    cdef const Run[::1] runs
    cdef const int32_t[::1] shape_numbers
    cdef View lengths, gaps, shapes, dropped  # the last three have no values if they are all 0
    cdef object planes

    def __init__(self, runs, shape_numbers, lengths, gaps, shapes, dropped):
        self.runs, self.shape_numbers = runs, shape_numbers
        self.planes = lengths, gaps, shapes, dropped
        self.lengths, self.gaps = plane_view(lengths), plane_view(gaps)
        self.shapes, self.dropped = plane_view(shapes), plane_view(dropped)

    def blocks(self, const int64_t[::1] starts, const int64_t[::1] stops):
        cdef Buffer found = Buffer(NULL, 0, 0)
        try:
            with nogil:
                self.walk(starts, stops, &found, NULL)
            rows = drain(&found, BLOCK)
            return rows, spans_of(rows)
        finally:
            release(&found)

    def edges(self, const int64_t[::1] starts, const int64_t[::1] stops):
        cdef Buffer found = Buffer(NULL, 0, 0)
        cdef int64_t recent[RECENT]
        memset(recent, -1, sizeof(recent))
        try:
            with nogil:
                self.walk(starts, stops, &found, recent)
            return drain(&found, np.int64)
        finally:
            release(&found)

    cdef int walk(
        self, const int64_t[::1] starts, const int64_t[::1] stops, Buffer* found, int64_t* recent
    ) except -1 nogil:
        """List the blocks that overlap the intervals or, with `recent`, their edges."""
        cdef View lengths = self.lengths, gaps = self.gaps
        cdef int64_t number, place, column, stop, interval, wanted, count = starts.shape[0]
        cdef const Run* run
        cdef Block* block
        for number in range(self.runs.shape[0] if count else 0):
            run = &self.runs[number]
            if run.stop <= starts[0] or run.column >= stops[count - 1]:
                continue
            stop, place = run.column, run.first - 1
            interval = first_after(&stops[0], count, stop)
            while interval < count and place + 1 < run.last:
                wanted = starts[interval]
                while True:
                    place += 1
                    column = stop + load(gaps, place) if gaps.values else stop
                    stop = column + load(lengths, place)
                    if stop > wanted or place + 1 == run.last:
                        break
                while interval < count and stops[interval] <= column:
                    interval += 1
                if interval == count or starts[interval] >= stop:
                    continue
                if column < run.floor or stop <= run.low or column >= run.high:
                    continue
                if self.dropped.values and self.dropped.values[place]:
                    continue
                if recent:
                    note_edge(found, recent, column)
                    note_edge(found, recent, stop)
                    continue
                block = <Block*>extend(found, sizeof(Block))
                block.column, block.stop, block.place = column, stop, place
                block.callset = run.callset
                block.shape = self.shape_numbers[
                    run.first_shape + (load(self.shapes, place) if self.shapes.values else 0)
                ]
                interval += first_after(&stops[interval], count - interval, stop)


cdef spans_of(const Block[::1] blocks):
    cdef Buffer spans = Buffer(NULL, 0, 0)
    cdef int64_t number, first = 0, count = blocks.shape[0]
    with nogil:
        for number in range(1, count + 1):
            if number == count or blocks[number].place != blocks[number - 1].place + 1:
                append_int64(&spans, blocks[first].place)
                append_int64(&spans, number - first)
                first = number
    return drain(&spans, np.int64).reshape(-1, 2)


def gather(plane, const int64_t[:, ::1] spans, out):
    cdef View source = plane_view(plane), target = plane_view(out)
    cdef int64_t number, k, first, count, done = 0, size = source.itemsize
    with nogil:
        for number in range(spans.shape[0]):
            first, count = spans[number, 0], spans[number, 1]
            if count > FEW and size == target.itemsize:
                memcpy(target.values + done * size, source.values + first * size, count * size)
            else:
                for k in range(count):
                    store(target, done + k, load(source, first + k))
            done += count


cdef View plane_view(plane) except *:
    return View(NULL, NULL, 0) if plane is None else View(NULL, address(plane), plane.itemsize)


cdef inline int note_edge(Buffer* found, int64_t* recent, int64_t column) except -1 nogil:
    if recent[column & (RECENT - 1)] != column:
        recent[column & (RECENT - 1)] = column
        append_int64(found, column)
