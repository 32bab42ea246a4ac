"""Gathers the cells of a ragged array."""

from libc.stdint cimport int64_t
from libc.string cimport memcpy

from genarray.model._layout cimport View, length_of, view_of


def gather(source, const int64_t[::1] cells, target):
    cdef View read = view_of(source), write = view_of(target)
    cdef Py_ssize_t i
    with nogil:
        for i in range(cells.shape[0]):
            memcpy(
                write.values + write.offsets[i] * write.itemsize,
                read.values + read.offsets[cells[i]] * read.itemsize,
                length_of(write, i) * write.itemsize,
            )
