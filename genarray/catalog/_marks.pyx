"""Counts the samples that have each mark."""

from libc.stdint cimport int64_t, uint8_t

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
