"""Loops over coded genotypes."""

from libc.stdint cimport int64_t

from genarray.core._layout cimport View, length_of, load, view_of


def count_alleles(column, counts):
    cdef View view = view_of(column), totals = view_of(counts)
    cdef Py_ssize_t site, sites = len(counts)
    cdef int64_t at, allele
    with nogil:
        for site in range(sites):
            for at in range(view.offsets[site], view.offsets[site + 1]):
                allele = allele_of(load(view, at))
                if 0 <= allele < length_of(totals, site):
                    (<int64_t*>totals.values)[totals.offsets[site] + allele] += 1
