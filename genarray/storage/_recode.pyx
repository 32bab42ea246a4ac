"""Reversible changes to the values of bands. Arithmetic wraps, so none can lose anything."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t

from genarray.model._layout cimport item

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


def shift_depths(
    const int64_t[::1] sizes,
    const int64_t[::1] offsets,
    item[::1] values,
    const int64_t[::1] base_offsets,
    const base_item[::1] bases,
    item sign,
):
    cdef Py_ssize_t cell, j, size
    cdef item* first
    cdef item* other
    cdef item* end
    cdef const base_item* base
    with nogil:
        for cell in range(sizes.shape[0]):
            size = sizes[cell]
            first, end = &values[offsets[cell]], &values[offsets[cell + 1]]
            if end - first < size or base_offsets[cell + 1] - base_offsets[cell] != size:
                continue
            base, other = &bases[base_offsets[cell]], first + size
            for j in range(size):
                first[j] += sign * <item>base[j]
            while end - other >= size:
                for j in range(size):
                    first[j] -= sign * (other[j] if other[j] > 0 else <item>0)
                other += size


def shift_likelihoods(
    const int64_t[::1] sizes,
    const int64_t[::1] offsets,
    item[::1] values,
    const int64_t[::1] base_offsets,
    const base_item[::1] bases,
    item sign,
):
    cdef Py_ssize_t cell, j, size
    cdef item* first
    cdef item* second
    cdef const base_item* base
    with nogil:
        for cell in range(sizes.shape[0]):
            size = sizes[cell]
            if offsets[cell + 1] - offsets[cell] < 2 * size:
                continue
            if base_offsets[cell + 1] - base_offsets[cell] != size:
                continue
            first, base = &values[offsets[cell]], &bases[base_offsets[cell]]
            second = first + size
            for j in range(size):
                second[j] += sign * <item>base[j] & -<item>(first[j] == 0)
