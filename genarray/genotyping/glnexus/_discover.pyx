"""Sums up the evidence for each allele that a sample calls."""

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t

from genarray.core._layout cimport MISSING, Cell, cells_of
from genarray.genotyping.glnexus._gvcf cimport (
    Fields, Spelling, Values, fields_of, first_value, read_genotype, value_at, values_of
)
from genarray.sites._genotype_order cimport genotype_count

import numpy as np

cdef enum:
    MAX_QUALITY = 9999

cdef struct Tally:
    int64_t copies
    int32_t best, second

cdef Spelling spelling_template
cdef Tally tally_template
SPELLING = np.asarray(<Spelling[:1]>&spelling_template).dtype
TALLY = np.asarray(<Tally[:1]>&tally_template).dtype


def tally_alleles(
    cells,
    columns,
    const int32_t[::1] sample_of,
    const Spelling[::1] spellings,
    const int64_t[::1] spelling_of,
    const int64_t[::1] record_alleles,
    uint8_t[::1] is_called,
    int64_t min_gq,
    bint reads_haploids,
    Tally[::1] tallies,
):
    cdef const Cell* bands = cells_of(cells)
    cdef Fields fields = fields_of(columns)
    cdef const Spelling* spelling
    cdef Tally* tally
    cdef Values pl
    cdef int32_t gt[2]
    cdef int32_t size, quality
    cdef int64_t cell, slot, allele, k
    with nogil:
        for cell in range(spelling_of.shape[0]):
            spelling, size = &spellings[spelling_of[cell]], bands[cell].size
            for slot in range(0 if spelling.is_block else size):
                if sample_of[bands[cell].callset + slot] < 0:
                    continue
                read_genotype(fields.gt, cell, slot, size, gt)
                for k in range(2):
                    if gt[k] > 0:
                        is_called[record_alleles[cell] + gt[k]] = True
                        tallies[spelling.first + gt[k]].copies += (
                            max(first_value(fields.gq, cell, slot), 0) // 10 >= min_gq // 10
                        )
        # Every sample of a record gives an AQ, also if the carrier is in another band.
        for cell in range(spelling_of.shape[0]):
            spelling, size = &spellings[spelling_of[cell]], bands[cell].size
            for allele in range(1, spelling.count):
                tally = &tallies[spelling.first + allele]
                for slot in range(size if is_called[record_alleles[cell] + allele] else 0):
                    if sample_of[bands[cell].callset + slot] >= 0:
                        pl = values_of(fields.pl, cell, slot, size)
                        quality = allele_quality(&pl, spelling.count, allele, reads_haploids)
                        tally.second = max(tally.second, min(tally.best, quality))
                        tally.best = max(tally.best, quality)


cdef inline int32_t allele_quality(
    const Values* pl, int64_t alleles, int64_t allele, bint reads_haploids
) noexcept nogil:
    cdef int32_t value, carrying = INT32_MAX, without = INT32_MAX
    cdef int64_t a, b, index = 0
    cdef bint is_haploid = reads_haploids and pl.count == alleles
    if not is_haploid and pl.count != genotype_count(alleles, 2):
        return 0
    for b in range(alleles):
        for a in range(b * is_haploid, b + 1):
            value, index = value_at(pl, index), index + 1
            if value == MISSING:
                continue
            if a == allele or b == allele:
                carrying = min(carrying, value)
            else:
                without = min(without, value)
    return min(max(without - carrying, 0), <int32_t>MAX_QUALITY)
