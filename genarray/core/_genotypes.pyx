"""Loops over coded genotypes."""

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t

from genarray.core._layout cimport View, length_of, load, view_of


cdef enum:
    FEW = 4  # alleles; a pass for each is vectorised, and so quicker than one pass for all


cdef inline int64_t copies(const int8_t* codes, int64_t count, int8_t allele) noexcept nogil:
    cdef int32_t total = 0
    cdef int64_t at
    for at in range(count):
        total += <int8_t>allele_of(codes[at]) == allele
    return total


def count_alleles(column, counts):
    cdef View view = view_of(column), totals = view_of(counts)
    cdef Py_ssize_t site, sites = len(counts)
    cdef int64_t at, allele
    cdef int64_t* total
    with nogil:
        for site in range(sites):
            total, at = <int64_t*>totals.values + totals.offsets[site], view.offsets[site]
            if view.itemsize == 1 and length_of(totals, site) <= FEW:
                for allele in range(length_of(totals, site)):
                    total[allele] += copies(<int8_t*>view.values + at, length_of(view, site), allele)
                continue
            for at in range(view.offsets[site], view.offsets[site + 1]):
                allele = allele_of(load(view, at))
                if 0 <= allele < length_of(totals, site):
                    total[allele] += 1


def mark_phased(column, uint8_t[::1] are_phased):
    cdef View view = view_of(column)
    cdef int64_t call, at, separators
    with nogil:
        for call in range(are_phased.shape[0]):
            separators = 0
            for at in range(view.offsets[call], view.offsets[call + 1]):
                separators |= separator_of(load(view, at))
            are_phased[call] = separators == PIPE
