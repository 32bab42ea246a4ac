"""Packs genotypes as PLINK's .bed has them."""

from libc.stdint cimport int64_t, uint8_t

from genarray.core._genotypes cimport allele_of
from genarray.core._layout cimport PADDING, View, length_of, load, view_of

cdef enum:
    MISSING_CALL = 1
    NO_A1 = 3  # a heterozygote is 2, and a homozygote of A1 is 0


def pack(
    genotypes,
    const int64_t[::1] sites,
    const int64_t[::1] alleles,
    int64_t samples,
    uint8_t[:, ::1] out,
):
    cdef View view = view_of(genotypes)
    cdef int64_t row, sample, element, width, first, code, ploidy, copies, is_missing
    with nogil:
        for row in range(sites.shape[0] if samples else 0):
            width, first = length_of(view, sites[row]) // samples, view.offsets[sites[row]]
            for sample in range(samples):
                ploidy = copies = is_missing = 0
                for element in range(width):
                    code = load(view, first + element * samples + sample)
                    ploidy += code != PADDING
                    copies += allele_of(code) == alleles[row]
                    is_missing |= (code != PADDING) & (allele_of(code) < 0)
                code = NO_A1 - (copies > 0) - 2 * (copies == ploidy)
                if is_missing or not ploidy:
                    code = MISSING_CALL
                out[row, sample >> 2] |= code << (2 * (sample & 3))
