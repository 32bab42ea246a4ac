"""Loops over the cells of a ragged array."""

from libc.stdint cimport int64_t
from libc.string cimport memcmp, memcpy

from genarray.core._buffer cimport Buffer, extend, release
from genarray.core._layout cimport View, address, length_of, load, store, view_of

import numpy as np

cdef enum:
    REMEMBERED = 16


def locate(const int64_t[::1] offsets, const int64_t[::1] cells):
    cdef Py_ssize_t i, count = cells.shape[0]
    cdef int64_t cell, total = 0
    cdef size_t limit = offsets.shape[0] - 1
    found = np.empty(count, np.int64), np.zeros(count + 1, np.int64)
    cdef int64_t[::1] starts = found[0], bounds = found[1]
    with nogil:
        for i in range(count):
            cell = cells[i]
            if <size_t>cell >= limit:
                raise IndexError(f"there is no cell {cell}")
            starts[i] = offsets[cell]
            total += offsets[cell + 1] - offsets[cell]
            bounds[i + 1] = total
    return found


def gather(source, const int64_t[::1] starts, target):
    cdef View read = view_of(source), write = view_of(target)
    cdef Py_ssize_t i
    with nogil:
        for i in range(starts.shape[0]):
            memcpy(
                write.values + write.offsets[i] * write.itemsize,
                read.values + starts[i] * read.itemsize,
                length_of(write, i) * write.itemsize,
            )


def interleave(list parts, const int64_t[::1] part_of, const int64_t[::1] cells, dtype):
    cdef Py_ssize_t i, k, first, count
    cdef Buffer found = Buffer(NULL, 0, 0)
    cdef View read, write
    cdef int64_t[::1] bounds = np.zeros(cells.shape[0] + 1, np.int64)
    try:
        for part in parts:
            (<View*>extend(&found, sizeof(View)))[0] = view_of(part)
        with nogil:
            for i in range(cells.shape[0]):
                bounds[i + 1] = bounds[i] + length_of((<View*>found.data)[part_of[i]], cells[i])
        values = np.empty(bounds[cells.shape[0]], dtype)
        write = View(NULL, address(values), values.itemsize)
        with nogil:
            for i in range(cells.shape[0]):
                read = (<View*>found.data)[part_of[i]]
                first, count = read.offsets[cells[i]], bounds[i + 1] - bounds[i]
                if read.itemsize == write.itemsize:
                    memcpy(
                        write.values + bounds[i] * write.itemsize,
                        read.values + first * write.itemsize,
                        count * write.itemsize,
                    )
                else:
                    for k in range(count):
                        store(write, bounds[i] + k, load(read, first + k))
        return bounds.base, values
    finally:
        release(&found)


def text_set(column):
    """A cell that repeats one of the first few texts costs no Python object."""
    cdef View view = view_of(column)
    cdef int64_t known[REMEMBERED]
    cdef int64_t cell, length, k, count = 0, cells = len(column)
    cdef const char* text
    found = set()
    for cell in range(cells):
        text, length = view.values + view.offsets[cell], length_of(view, cell)
        for k in range(count):
            if length_of(view, known[k]) == length:
                if memcmp(view.values + view.offsets[known[k]], text, length) == 0:
                    break
        else:
            found.add(text[:length].decode())
            if count < REMEMBERED:
                known[count] = cell
                count += 1
    return found
