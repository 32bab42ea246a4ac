"""Reversible changes to the values of bands. Arithmetic wraps, so none can lose anything."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t

from genarray.core._layout cimport MISSING, PADDING, item

cpdef enum Kind:
    LIKELIHOODS
    DEPTHS
    QUALITIES
    LAST_LIKELIHOODS

cpdef enum:
    READ_COST = 30  # what GATK usually charges the other homozygote for a read

cdef enum:
    HIGHEST_GQ = 99
    MIDDLE = 8  # of four bits

ctypedef fused base_item:
    int8_t
    int16_t
    int32_t
    int64_t


def pair_alleles(const int64_t[::1] sizes, const int64_t[::1] offsets, item[::1] codes):
    cdef Py_ssize_t cell, j, size
    cdef item* first
    cdef item* second
    cdef item changed
    with nogil:
        for cell in range(sizes.shape[0]):
            size = sizes[cell]
            if offsets[cell + 1] - offsets[cell] < 2 * size:
                continue
            first = &codes[offsets[cell]]
            second = first + size
            for j in range(size):
                changed = (first[j] >> 4 ^ second[j]) & 15
                first[j] ^= changed << 4
                second[j] ^= changed


def shift_calls(
    const int64_t[::1] sizes,
    const int64_t[::1] offsets,
    item[::1] values,
    const int64_t[::1] base_offsets,
    const base_item[::1] bases,
    Kind kind,
    bint restores,
):
    cdef Py_ssize_t cell, j, size, element, width
    cdef item* first
    cdef item* plane
    cdef const base_item* base
    cdef bint are_depths = kind == DEPTHS
    cdef item blank, negation = 0 if restores else -1
    with nogil:
        for cell in range(sizes.shape[0]):
            size = sizes[cell]
            width = (offsets[cell + 1] - offsets[cell]) // size
            if width == 0 or (width == 1) != (kind == QUALITIES):
                continue
            if base_offsets[cell + 1] - base_offsets[cell] != size:
                continue
            first, base = &values[offsets[cell]], &bases[base_offsets[cell]]
            if kind == QUALITIES:
                for j in range(size):
                    add(first + j, 3 * <item>min(base[j], HIGHEST_GQ // 3), base[j] >= 0, negation)
                continue
            if kind == LAST_LIKELIHOODS:
                plane = first + 2 * size
                for j in range(size if width > 2 else 0):
                    add(plane + j, READ_COST * <item>base[j], (base[j] >= 0) & (first[j] == 0), negation)
                continue
            for element in range(width):
                plane, blank = first + element * size, PADDING if element else MISSING
                for j in range(size):
                    add(plane + j, blank, base[j] < 0, negation)
                if are_depths and element == 0:
                    for j in range(size):
                        add(first + j, <item>base[j], base[j] >= 0, negation)
                elif are_depths:
                    for j in range(size):
                        add(first + j, plane[j], base[j] >= 0, <item>~negation)
                elif element == 1:
                    for j in range(size):
                        add(plane + j, <item>base[j], (base[j] >= 0) & (first[j] == 0), negation)


def shift_steps(const int64_t[::1] offsets, item[::1] values, bint restores):
    cdef Py_ssize_t cell, j, count
    cdef item* first
    cdef item previous
    with nogil:
        for cell in range(offsets.shape[0] - 1):
            first, count, previous = &values[offsets[cell]], offsets[cell + 1] - offsets[cell], 0
            if restores:
                for j in range(count):
                    previous += first[j]
                    first[j] = previous
            else:
                for j in range(count):
                    first[j], previous = first[j] - previous, first[j]


def pair_steps(item[::1] lengths, base_item[::1] steps, bint restores):
    cdef Py_ssize_t j, count = min(lengths.shape[0], steps.shape[0])
    cdef item* first = &lengths[0]
    cdef base_item* second = &steps[0]
    cdef base_item step, changed, before = 0 if restores else MIDDLE, after = MIDDLE - before
    with nogil:
        for j in range(count):
            step = second[j] + before
            changed = (first[j] >> 4 ^ step) & 15
            first[j] ^= <item>changed << 4
            second[j] = (step ^ changed) - after


cdef inline void add(item* target, item value, bint condition, item negation) noexcept nogil:
    """Without a branch, so that the loops are vectorised. A negation of -1 subtracts."""
    target[0] += ((value ^ negation) - negation) & -<item>condition
