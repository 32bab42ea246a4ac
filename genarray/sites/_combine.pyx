"""Combines the values that a site's calls have into one list for the site."""

from libc.stdint cimport int64_t
from libc.stdlib cimport qsort

from genarray.core._buffer cimport Buffer, append_int64, drain, release
from genarray.core._layout cimport (
    MISSING, PADDING, View, as_float, as_integer, float_code, integer_code, length_of, load, view_of
)

import numpy as np

from genarray.core.ragged import Ragged

cpdef enum Reduction:
    SUM
    MEAN
    MEDIAN
    ELEMENT_SUMS
    ELEMENT_MAXIMA


cdef inline double number_of(int64_t code, bint is_float) noexcept nogil:
    return <double>as_float(code) if is_float else <double>as_integer(code)


cdef int compare_integers(const void* left, const void* right) noexcept nogil:
    cdef int64_t one = (<int64_t*>left)[0], other = (<int64_t*>right)[0]
    return (one > other) - (one < other)


cdef int compare_floats(const void* left, const void* right) noexcept nogil:
    cdef float one = as_float((<int64_t*>left)[0]), other = as_float((<int64_t*>right)[0])
    return (one > other) - (one < other) + (one != one) - (other != other)


cdef int64_t reduced(
    int64_t* codes, int64_t count, Reduction reduction, bint is_float
) noexcept nogil:
    """Floats stay 32-bit and are added in the samples' order, as GenomicsDB has it."""
    cdef int64_t index, total = codes[0]
    if reduction == MEDIAN:
        for index in range(1, count):
            if codes[index] != total:
                qsort(codes, count, sizeof(int64_t), compare_floats if is_float else compare_integers)
                break
        return codes[count // 2]
    for index in range(1, count):
        if reduction == ELEMENT_MAXIMA:
            if number_of(codes[index], is_float) > number_of(total, is_float):
                total = codes[index]
        elif is_float:
            total = float_code(as_float(total) + as_float(codes[index]))
        else:
            total = integer_code(as_integer(total) + as_integer(codes[index]))
    if reduction != MEAN:
        return total
    return float_code(as_float(total) / count) if is_float else integer_code(as_integer(total) // count)


def combine(column, int64_t samples, Reduction reduction):
    cdef View view = view_of(column)
    cdef Buffer results = Buffer(NULL, 0, 0)
    cdef int64_t[::1] lengths = np.zeros(len(column), np.int64), codes = np.empty(samples, np.int64)
    cdef int64_t site, element, sample, width, count, code, found
    cdef bint is_float = column.values.dtype.kind == "f"
    try:
        with nogil:
            for site in range(lengths.shape[0] if samples else 0):
                width, found = length_of(view, site) // samples, 0
                width = width if reduction >= ELEMENT_SUMS else min(width, 1)
                for element in range(width):
                    count = 0
                    for sample in range(samples):
                        code = load(view, view.offsets[site] + element * samples + sample)
                        codes[count] = code
                        count += code != MISSING and code != PADDING
                    code = reduced(&codes[0], count, reduction, is_float) if count else MISSING
                    append_int64(&results, code)
                    found += count
                if found:
                    lengths[site] = width
                else:
                    results.size -= width * sizeof(int64_t)
        values = drain(&results, np.int64)
    finally:
        release(&results)
    return Ragged.from_lengths(
        np.asarray(lengths), values.astype(np.int32).view(np.float32) if is_float else values
    )
