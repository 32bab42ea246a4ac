"""Turns a merged column, which is stored value by value, into sites by samples by values."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t

from genarray.model._layout cimport (
    MISSING, PADDING, PIPE, SLASH, View, allele_of, length_of, load, view_of
)

ctypedef fused integer:
    int8_t
    int16_t
    int32_t
    int64_t


def spread_values(column, integer[:, :, ::1] out, Py_ssize_t first=0):
    cdef View view = view_of(column)
    cdef Py_ssize_t site, sample, element, width, start, samples = out.shape[1]
    with nogil:
        for site in range(out.shape[0] if samples else 0):
            width = length_of(view, site) // samples - first
            start = view.offsets[site] + first * samples
            for element in range(out.shape[2]):
                for sample in range(samples):
                    out[site, sample, element] = (
                        <integer>load(view, start + element * samples + sample)
                        if element < width
                        else PADDING
                    )


def spread_genotypes(column, integer[:, :, ::1] out, uint8_t[:, ::1] phased):
    cdef View view = view_of(column)
    cdef Py_ssize_t site, sample, element, width, samples = out.shape[1], ploidy = out.shape[2]
    cdef int64_t code, first, filler, separators
    cdef integer* call
    with nogil:
        for site in range(out.shape[0] if samples else 0):
            width, first = length_of(view, site) // samples, view.offsets[site]
            for sample in range(samples):
                call, filler, separators = &out[site, sample, 0], MISSING, 0
                for element in range(ploidy):
                    code = PADDING
                    if element < width:
                        code = load(view, first + element * samples + sample)
                    if code == PADDING:
                        call[element] = <integer>filler
                    else:
                        call[element] = <integer>allele_of(code)
                        filler, separators = PADDING, separators | code
                phased[site, sample] = separators & (SLASH | PIPE) == PIPE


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
