"""Packs genotypes as PLINK's .bed has them."""

from libc.stdint cimport int8_t, int64_t, uint8_t

from genarray.core._genotypes cimport allele_of
from genarray.core._layout cimport PADDING, View, length_of, load, view_of

cdef enum:
    MISSING_CALL = 1
    NO_A1 = 3  # a heterozygote is 2, and a homozygote of A1 is 0


cdef inline uint8_t diploid_code(int8_t first, int8_t second, int8_t allele) noexcept nogil:
    """What `pack` does, without a branch."""
    cdef uint8_t has_first = <int8_t>allele_of(first) == allele, is_haploid = second == PADDING
    cdef uint8_t has_second = (<int8_t>allele_of(second) == allele) | (is_haploid & has_first)
    cdef uint8_t is_missing = (first < 4) | ((second < 4) & (is_haploid ^ 1))
    cdef uint8_t code = NO_A1 - (has_first | has_second) - 2 * (has_first & has_second)
    return MISSING_CALL if is_missing else code


cdef void pack_diploids(
    const int8_t* codes, int64_t samples, int8_t allele, uint8_t* each, uint8_t* out
) noexcept nogil:
    cdef int64_t at
    for at in range(samples):
        each[at] = diploid_code(codes[at], codes[samples + at], allele)
    for at in range((samples + 3) // 4):
        out[at] = each[4 * at] | each[4 * at + 1] << 2 | each[4 * at + 2] << 4 | each[4 * at + 3] << 6


def pack(
    genotypes,
    const int64_t[::1] sites,
    const int64_t[::1] alleles,
    int64_t samples,
    uint8_t[:, ::1] out,
):
    cdef View view = view_of(genotypes)
    cdef int64_t row, sample, element, width, first, code, ploidy, copies, is_missing
    cdef uint8_t[::1] each = bytearray(samples + 4)
    with nogil:
        for row in range(sites.shape[0] if samples else 0):
            width, first = length_of(view, sites[row]) // samples, view.offsets[sites[row]]
            if width == 2 and view.itemsize == 1 and alleles[row] < 128:
                pack_diploids(<int8_t*>view.values + first, samples, alleles[row], &each[0], &out[row, 0])
                continue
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
