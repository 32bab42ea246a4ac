cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from genarray.core._buffer cimport Buffer
from genarray.core._layout cimport Cell
from genarray.genotyping.glnexus._gvcf cimport Fields, Spelling, Values
from genarray.scan._blocks cimport Block

cpdef enum:
    MAX_ALLELES = 32  # of a site, with REF
    MAX_LENGTH = 100_000  # GLnexus skips a record that is this long

cdef struct Site:
    int64_t column, stop
    double lost_frequency
    int64_t first  # of its ALTs, among those of all the sites
    int32_t count  # with REF
    uint8_t is_monoallelic

# Where an allele of a spelling goes. It is the same sequence at no other site.
cdef struct Target:
    int32_t site, allele
    uint8_t is_deletion

# One of a sample's records at a site. They make a list, the last one found first.
cdef struct Link:
    int32_t cell  # -1 for a block from a run, and then `slot` is its place among them
    int32_t slot, next

cdef struct Call:
    int64_t column, stop
    const Target* targets  # NULL for a block
    Values ad, pl
    int32_t gt[2]
    int32_t ordinal, count, gq, dp, block_depth
    float qual
    bint has_symbolic

# A block of 0/0 without AD, whose PLs are not withheld. Most calls come from just one of these.
cdef struct Plain:
    int32_t dp, block_depth, gq
    int32_t pl[3]


@cython.final
cdef class Links:
    cdef object owners
    cdef const Site[::1] sites
    cdef const int64_t[::1] reaches  # the highest stop of the sites so far
    cdef int64_t first_site, samples, stride

    cdef const int32_t[::1] sample_of
    cdef const uint8_t[::1] is_alone
    cdef const Cell* cells
    cdef Fields fields, block_fields
    cdef const Spelling[::1] spellings
    cdef const int64_t[::1] spelling_of
    cdef const Target[::1] targets
    cdef const Block[::1] blocks
    cdef const uint8_t[::1] shape_has_alt

    # By sample and site: the head of its links, 0 for none, or ~place for a lone plain block.
    cdef int32_t[::1] heads
    cdef Buffer links, plains

    cdef int link(self, int64_t site, int64_t sample, int32_t cell, int32_t slot) except -1 nogil
    cdef int32_t new_link(self, Link link) except -1 nogil
    cdef int link_blocks(self) except -1 nogil
    cdef int link_cell(self, int64_t cell) except -1 nogil
    cdef int link_band(self, int64_t site, int64_t cell) except -1 nogil
    cdef void read(self, const Link* link, Call* call) noexcept nogil
    cdef bint read_plain(self, int32_t place, Plain* plain) noexcept nogil


cdef inline bint is_hom_ref(const Call* call) noexcept nogil:
    return call.gt[0] == 0 and call.gt[1] == 0
