from libc.stdint cimport int32_t, int64_t, uint8_t

cpdef enum Evidence:
    """What a sample's call at a site rests on."""
    NONE = 0
    REFERENCE = 1
    DELETION = 2
    RECORD = 3

cpdef enum OverlapPolicy:
    AS_CALLED  # a record speaks for a later position only as its genotype says
    GENOMICSDB  # every record speaks for all that it covers

# In an allele map, besides MISSING: alleles whose numbers are settled with the site's.
cpdef enum:
    ANY_ALLELE = -2
    STAR_ALLELE = -3

cdef struct Site:
    int64_t column
    int64_t position, stop  # as columns; `position` differs from `column` only at a telomere
    int32_t layout  # its alleles, among the batch's
    int32_t allele_count
    int32_t star, any_allele  # the numbers of `*` and of <NON_REF>, or -1
    uint8_t is_variant  # records start here; other sites are positions, or a gVCF's blocks
    uint8_t is_covered  # blocks and earlier records may speak here

# Some neighbouring samples of one cell, at one site.
cdef struct CallRef:
    int32_t site, cell
    int32_t slot, count  # the first one's place in the band, and their number
    int32_t evidence
    int32_t allele_map  # where the site's number for each of the record's alleles starts
    int32_t allele_count, any_allele  # the record's; the second is -1 if it has no <NON_REF>
    int32_t allele  # the one that `*` stands for, or that the catalog's variant is; else 0

# One allele of a genotype that is not as the sample's call has it.
cdef struct Patch:
    int32_t site, sample, element, allele


cdef inline int64_t site_allele(const Site* site, int64_t mapped) noexcept nogil:
    if mapped == ANY_ALLELE:
        return site.any_allele
    return site.star if mapped == STAR_ALLELE else mapped
