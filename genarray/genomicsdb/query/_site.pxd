from libc.stdint cimport int64_t

from genarray.genomicsdb.query._sweep cimport Field, Slot, Sweep
from genarray.core._buffer cimport Buffer

# How the alleles of the calls with one key renumber; kinds.Merger lays it out. `forward` and then
# `inverse` follow.
cdef struct Entry:
    int64_t alleles, any_allele, keeps_order


cdef class Site(Sweep):
    cdef object cached_merge, merged
    cdef Buffer members, keys, inverse, plan, remapped
    cdef Slot** member  # the calls of the current record
    cdef int64_t member_count, allele_count
    cdef const int64_t* maps  # NULL if the record's calls keep their alleles
    cdef int64_t gt, pl
    cdef bint is_faithful

    cdef int gather(self) except -1 nogil
    cdef int merge(self, char base) except -1 nogil
    cdef int64_t star_allele(self, const Slot* slot) noexcept nogil
    cdef bint spans(self, const Slot* slot) noexcept nogil
    cdef const Entry* entry_of(self, const Slot* slot) noexcept nogil
    cdef int64_t ploidy_of(self, const Slot* slot, int64_t field) noexcept nogil
    cdef int64_t remap(self, const Slot* slot, int64_t field, const int64_t** values) except -1 nogil
    cdef int64_t genotype(self, const Slot* slot, bint least_pl, int64_t* alleles) except -1 nogil
