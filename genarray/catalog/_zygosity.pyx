"""Reads each sample's zygosity for each variant."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from genarray.core._layout cimport Cell, View, address, allele_of, load, view_of

cdef enum:
    RECORD = 3  # as in Evidence
    # As in zygosity.py.
    NO_CALL = 0
    HOM_REF = 1
    HET = 2
    HOM_ALT = 3
    HAS_REF = 4
    SPELLED = 8


def claim(
    cells,
    const int64_t[:, ::1] offers,
    const int32_t[::1] sample_of,
    uint8_t[:, ::1] evidence,
    int32_t[:, :, ::1] winners,
    int64_t[::1] repeats,
):
    cdef const Cell* all_cells = <Cell*>address(cells)
    cdef int64_t i, number, variant, allele, slot, sample
    with nogil:
        for i in range(offers.shape[0]):
            number, variant, allele = offers[i, 0], offers[i, 1], offers[i, 2]
            for slot in range(all_cells[number].size):
                sample = sample_of[all_cells[number].callset + slot]
                if sample < 0:
                    continue
                if evidence[variant, sample]:
                    repeats[sample] += allele > 0
                    continue
                evidence[variant, sample] = RECORD
                winners[variant, sample, 0] = number
                winners[variant, sample, 1] = slot
                winners[variant, sample, 2] = allele


def classify(
    cells,
    genotypes,
    const uint8_t[:, ::1] evidence,
    const int32_t[:, :, ::1] winners,
    uint8_t[:, ::1] codes,
    int64_t[:, ::1] totals,
):
    cdef const Cell* all_cells = <Cell*>address(cells)
    cdef View gt = view_of(genotypes)
    cdef int64_t variant, sample, number, wanted, at, stop, allele, ploidy, copies, refs, called
    cdef int64_t stride, code, value
    cdef int64_t sums[6]
    with nogil:
        for variant in range(evidence.shape[0]):
            memset(sums, 0, sizeof(sums))
            for sample in range(evidence.shape[1]):
                code = NO_CALL
                if evidence[variant, sample]:
                    number, wanted = winners[variant, sample, 0], winners[variant, sample, 2]
                    if evidence[variant, sample] != RECORD or not wanted:
                        wanted = -2
                    ploidy = copies = refs = called = 0
                    at = gt.offsets[number] + winners[variant, sample, 1]
                    stop, stride = gt.offsets[number + 1], all_cells[number].size
                    while at < stop:
                        value = load(gt, at)
                        if value < 0:
                            break
                        allele = allele_of(value)
                        copies += allele == wanted
                        refs += allele == 0
                        called += allele >= 0
                        ploidy += 1
                        at += stride
                    # Without branches, which would be taken at random.
                    code = (copies > 0) * (HET + (copies == ploidy)) + ((copies == 0) & (refs > 0))
                    code |= HAS_REF * (refs > 0) | SPELLED * (wanted > 0)
                    sums[4] += copies
                    sums[5] += called
                sums[code & 3] += 1
                codes[variant, sample] = code
            memcpy(&totals[variant, 0], sums, sizeof(sums))
