"""Loops over the cells of a ragged array."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from genarray.core._buffer cimport Buffer, extend, release
from genarray.core._layout cimport View, address, length_of, load, store, view_of

import numpy as np

cdef enum:
    REMEMBERED = 16


cdef inline void copy_cell(char* target, const char* source, size_t size) noexcept nogil:
    """Most are so short that two overlapping moves beat a call."""
    if size > 16:
        memcpy(target, source, size)
    elif size >= 8:
        memcpy(target, source, 8)
        memcpy(target + size - 8, source + size - 8, 8)
    elif size >= 4:
        memcpy(target, source, 4)
        memcpy(target + size - 4, source + size - 4, 4)
    elif size:
        target[0], target[size >> 1], target[size - 1] = source[0], source[size >> 1], source[size - 1]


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
            copy_cell(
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
                    copy_cell(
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


def has_longer(column, const int32_t[:] sizes):
    cdef View view = view_of(column)
    cdef Py_ssize_t cell
    for cell in range(len(column)):
        if length_of(view, cell) > (1 if sizes is None else sizes[cell]):
            return True
    return False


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


def texts(column):
    cdef View view = view_of(column)
    cdef Py_ssize_t cell
    return [
        (view.values + view.offsets[cell])[:length_of(view, cell)].decode()
        for cell in range(len(column))
    ]


cdef inline uint64_t _hash(const char* data, int64_t size) noexcept nogil:
    cdef uint64_t word = 0, mixed = size
    cdef int64_t at = 0
    while at + 8 < size:
        memcpy(&word, data + at, 8)
        mixed = (mixed ^ word) * <uint64_t>0x9E3779B97F4A7C15ULL
        mixed ^= mixed >> 32
        at += 8
    if size >= 8:
        memcpy(&word, data + size - 8, 8)
    else:
        for at in range(size):
            word = word << 8 | <unsigned char>data[at]
    mixed = (mixed ^ word) * <uint64_t>0x9E3779B97F4A7C15ULL
    return (mixed ^ mixed >> 32) * <uint64_t>0x9E3779B97F4A7C15ULL


cdef struct Table:
    # A slot is 0, or has 1 + a cell under `mask`, and over that some bits of the cell's hash.
    uint32_t* slots
    uint32_t mask
    View known


cdef inline int64_t _look_up(Table* table, View* view, int64_t cell, bint enters) noexcept nogil:
    """The equal cell that the table has, or -1. With `enters`, it then gets this one."""
    cdef View* known = &table.known
    cdef int64_t other, size = length_of(view[0], cell) * view.itemsize
    cdef const char* data = view.values + view.offsets[cell] * view.itemsize
    cdef uint64_t mixed = _hash(data, size)
    cdef uint32_t at = (mixed >> 32) & table.mask, tag = (mixed >> 8) & ~table.mask
    while table.slots[at]:
        other = <int64_t>(table.slots[at] & table.mask) - 1
        if table.slots[at] & ~table.mask == tag:
            if length_of(known[0], other) * known.itemsize == size:
                if memcmp(known.values + known.offsets[other] * known.itemsize, data, size) == 0:
                    return other
        at = (at + 1) & table.mask
    if not enters:
        return -1
    table.slots[at] = tag | (cell + 1)
    return cell


def find(column, among):
    cdef View view = view_of(column)
    cdef int64_t cell, count = 0 if column is among else len(column), known_count = len(among)
    if known_count >= 1 << 30:
        raise OverflowError("too many cells to search")
    cdef uint32_t[::1] slots = np.zeros(max(2 << len(among).bit_length(), 256), np.uint32)
    cdef Table table = Table(&slots[0], slots.shape[0] - 1, view_of(among))
    found = np.empty(count, np.int64), np.empty(known_count, np.int64)
    cdef int64_t[::1] places = found[0], firsts = found[1]
    with nogil:
        for cell in range(known_count):
            firsts[cell] = _look_up(&table, &table.known, cell, True)
        for cell in range(count):
            places[cell] = _look_up(&table, &view, cell, False)
    return found[column is among], found[1]
