"""Counts the samples that have each mark, in all or by group."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np

cdef enum:
    STRIDE = 240  # samples, so that a count fits a byte and the loop is vectorised


def count_marks(const uint8_t[:, ::1] marks, int64_t[:, ::1] counts):
    cdef Py_ssize_t site, stride, first, at, size, left, samples = marks.shape[1]
    cdef const uint8_t* row
    cdef uint8_t mark, count
    with nogil:
        for site in range(marks.shape[0]):
            for stride in range((samples + STRIDE - 1) // STRIDE):
                first = stride * STRIDE
                row, size = &marks[site, first], min(samples - first, <Py_ssize_t>STRIDE)
                mark, left = 0, size
                while left and mark < counts.shape[1]:
                    count = 0
                    for at in range(size):
                        count += row[at] == mark
                    counts[site, mark] += count
                    mark, left = mark + 1, left - count


def sum_by_group(
    const uint8_t[:, ::1] rows,
    const int64_t[::1] site_of,
    const int32_t[::1] group_of,
    const int64_t[:, ::1] terms,
    int64_t[:, :, ::1] sums,
):
    cdef Py_ssize_t number, sample, group, value, at, samples = rows.shape[1]
    cdef Py_ssize_t groups = sums.shape[1], values = terms.shape[0]
    cdef int64_t[::1] sizes = np.bincount(group_of, minlength=groups)
    cdef int64_t[:, ::1] counts = np.zeros((groups, values + 1), np.int64)
    cdef const uint8_t* row
    cdef uint8_t usual
    cdef uint64_t word
    with nogil:
        for number in range(rows.shape[0] if samples else 0):
            # Most samples have the same value, so only the others are counted.
            row, sample = &rows[number, 0], 0
            usual = row[0] if row[0] == row[samples - 1] else row[samples // 2]
            while sample < samples:
                if sample + 8 <= samples:
                    memcpy(&word, row + sample, 8)
                    if word == usual * <uint64_t>0x0101010101010101:
                        sample += 8
                        continue
                for sample in range(sample, min(sample + 8, samples)):
                    counts[group_of[sample], min(<Py_ssize_t>row[sample], values)] += 1
                sample += 1
            for group in range(groups):
                at = sizes[group]
                for value in range(values + 1):
                    at -= counts[group, value]
                counts[group, min(<Py_ssize_t>usual, values)] += at
                for value in range(values):
                    for at in range(terms.shape[1] if counts[group, value] else 0):
                        sums[site_of[number], group, at] += counts[group, value] * terms[value, at]
                memset(&counts[group, 0], 0, (values + 1) * sizeof(int64_t))
