# VCF's order of genotypes, and where their values go when alleles are renumbered.

from libc.stdint cimport int64_t

from genarray.core._buffer cimport Buffer, extend
from genarray.core._genotypes cimport MAX_PLOIDY

cdef enum:
    MAX_VALUES = 1 << 28  # of one call


cdef inline int64_t genotype_count(int64_t alleles, int64_t ploidy) noexcept nogil:
    """Stops counting just past MAX_VALUES."""
    cdef int64_t count = 1, k
    if ploidy <= 2 and alleles < 1000:
        return 1 if ploidy == 0 else alleles if ploidy == 1 else alleles * (alleles + 1) // 2
    for k in range(1, ploidy + 1):
        count = count * (alleles + k - 1) // k
        if count > MAX_VALUES:
            return MAX_VALUES + 1
    return count


cdef inline int64_t implied_ploidy(int64_t alleles, int64_t count) noexcept nogil:
    """The one that has `count` genotypes, or 0."""
    cdef int64_t ploidy = 1
    if alleles < 2:
        return 0
    while ploidy < MAX_PLOIDY and genotype_count(alleles, ploidy) < count:
        ploidy += 1
    return ploidy if genotype_count(alleles, ploidy) == count else 0


cdef inline void next_genotype(int64_t* genotype, int64_t ploidy) noexcept nogil:
    """In VCF's order: raise the first allele that has room."""
    cdef int64_t k = 0
    while k + 1 < ploidy and genotype[k] == genotype[k + 1]:
        genotype[k] = 0
        k += 1
    genotype[k] += 1


cdef inline int64_t plan_sources(
    const int64_t* inverse, int64_t alleles, int64_t ploidy, Buffer* plan
) except -1 nogil:
    """List the record's index, or -1, for each of the site's genotypes, and return their number.

    `inverse` has the record's allele, or -1, for each of the site's.
    """
    cdef int64_t count = genotype_count(alleles, ploidy), number, k, i, allele, index
    cdef int64_t genotype[MAX_PLOIDY]
    cdef int64_t mapped[MAX_PLOIDY]
    plan.size = 0
    cdef int64_t* sources = <int64_t*>extend(plan, count * sizeof(int64_t))
    for k in range(ploidy):
        genotype[k] = 0
    for number in range(count):
        for k in range(ploidy):
            allele, i = inverse[genotype[k]], k
            while i and mapped[i - 1] > allele:
                mapped[i] = mapped[i - 1]
                i -= 1
            mapped[i] = allele
        index = -1
        if mapped[0] >= 0:
            index = 0
            for k in range(ploidy):
                index += genotype_count(mapped[k], k + 1)
        sources[number] = index
        next_genotype(genotype, ploidy)
    return count
