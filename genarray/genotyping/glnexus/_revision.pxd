# Revises a sample's own call, by the frequencies of a unified site's alleles.

from libc.math cimport INFINITY, floor, log10
from libc.stdint cimport int32_t, int64_t, uint8_t

from genarray.core._layout cimport MISSING
from genarray.genotyping.glnexus._gvcf cimport genotype_index, value_at
from genarray.genotyping.glnexus._links cimport MAX_ALLELES, Call, Site

cdef enum:
    MAX_GQ = 99
    UNMAPPED = -1

cdef struct Alt:
    double frequency
    uint8_t is_indel

# The site that is being called.
cdef struct Unified:
    const Site* site
    int32_t number
    bint is_indel[MAX_ALLELES]
    double hom_penalties[MAX_ALLELES]
    double lost_penalties[2]


cdef inline double phred(double frequency) noexcept nogil:
    cdef double least_frequency = 0.0001
    return -10 * log10(max(frequency, least_frequency))


cdef inline int32_t mapped(const Unified* at, const Call* call, int64_t allele) noexcept nogil:
    if allele == 0:
        return 0
    if allele > 0 and call.targets and call.targets[allele].site == at.number:
        return call.targets[allele].allele
    return UNMAPPED


cdef inline void go_to(
    Unified* at, const Site* site, int32_t number, const Alt* alts, const double* factors
) noexcept nogil:
    """`factors` weigh the prior of a SNV, and of an indel."""
    cdef const Alt* alt
    cdef int64_t allele
    at.site, at.number = site, number
    for allele in range(1, at.site.count):
        alt = &alts[at.site.first + allele - 1]
        at.is_indel[allele] = alt.is_indel
        at.hom_penalties[allele] = phred(alt.frequency) * factors[alt.is_indel]
    cdef double lost = 0 if at.site.is_monoallelic else phred(at.site.lost_frequency)
    at.lost_penalties[0], at.lost_penalties[1] = lost * factors[0], lost * factors[1]


cdef inline void revise(const Unified* at, Call* call) noexcept nogil:
    cdef bint is_lost = not at.site.is_monoallelic and (
        (call.gt[0] > 0 and mapped(at, call, call.gt[0]) == UNMAPPED)
        or (call.gt[1] > 0 and mapped(at, call, call.gt[1]) == UNMAPPED)
    )
    if not (call.pl.count and (is_lost or 0 < call.gt[0] == call.gt[1])):
        return
    cdef double cost, least = INFINITY, next_least = INFINITY
    cdef int32_t a, b, one, other, value
    cdef (int32_t, int32_t) best = (MISSING, MISSING), second = (MISSING, MISSING)
    for b in range(call.count):
        for a in range(b + 1):
            value = value_at(&call.pl, genotype_index(a, b))
            if value == MISSING:
                continue
            cost, one, other = value, mapped(at, call, a), mapped(at, call, b)
            if one == UNMAPPED or other == UNMAPPED:
                cost += at.lost_penalties[at.is_indel[max(one, other, 0)]]
            elif one == other:
                cost += at.hom_penalties[one]
            if cost < least:
                second, next_least, best, least = best, least, (a, b), cost
            elif cost < next_least:
                second, next_least = (a, b), cost
    if best[1] == 0 and not is_lost:
        best = second
    if best[1] != MISSING:
        call.gt[0], call.gt[1] = best
        call.gq = <int32_t>min(floor(next_least - least + 0.5), <double>MAX_GQ)
