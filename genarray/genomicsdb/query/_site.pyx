"""The merged alleles of the sweep's current record, and each call's values under them."""

cimport cython
from functools import lru_cache

from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcmp, memcpy

from genarray.genomicsdb.query._sweep cimport FLOAT, NARROW, Field, Kind, Slot, Sweep, count_of, values_of
from genarray.formats.vcf._digits cimport as_float
from genarray.core._buffer cimport append, extend, release
from genarray.core._layout cimport MAX_PLOIDY, MISSING, PADDING, allele_of
from genarray.sites._remap cimport (
    COPY, PER_ALT, PER_GENOTYPE, genotype_count, implied_ploidy, next_genotype, plan_sources
)

cdef enum:
    MAX_GENOTYPES = 1 << 24  # that are searched for the lowest PL

# What decides how a call's alleles renumber.
cdef struct Key:
    int64_t kind
    int64_t distance  # from its start; only whether it is 0 matters, unless the merge is faithful
    int64_t star  # the allele whose values `*` takes, or 0


cdef inline double likelihood(const Field* field, int64_t code) noexcept nogil:
    if code == MISSING:
        return INT64_MAX
    return as_float(code) if field.type == FLOAT else code if code >= 0 else code - PADDING


cdef class Site(Sweep):
    def __init__(self, stretch, roles, merger):
        super().__init__(stretch, roles)
        self.cached_merge = lru_cache(maxsize=256)(merger.merge)
        self.is_faithful = merger.is_faithful
        self.gt, self.pl = roles.place("FORMAT/GT"), roles.place("FORMAT/PL")
        self.member = <Slot**>extend(&self.members, self.sample_count * sizeof(Slot*))

    def __dealloc__(self):
        release(&self.members)
        release(&self.keys)
        release(&self.inverse)
        release(&self.plan)
        release(&self.remapped)

    @cython.final
    cdef int gather(self) except -1 nogil:
        cdef int64_t sample, count = 0
        for sample in range(self.sample_count):
            if self.flags[sample] and (not self.repeats or self.slots[sample].round == self.round):
                self.member[count], count = self.slots + sample, count + 1
        self.member_count = count
        return 0

    @cython.final
    cdef int merge(self, char base) except -1 nogil:
        """Leaves the merger's answer in `merged`."""
        cdef int64_t index, entry = 0, entries = 0
        cdef const char* maps
        cdef Slot* slot
        cdef Key key
        self.keys.size = 0
        for index in range(self.member_count):
            slot = self.member[index]
            key = Key(slot.kind, self.column - slot.start, 0)
            if self.spans(slot):
                key.star = self.star_allele(slot)
            if not (key.star and self.is_faithful):
                key.distance = key.distance > 0
            if entries == 0 or memcmp(<Key*>self.keys.data + entry, &key, sizeof(Key)):
                entry = 0
                while entry < entries and memcmp(<Key*>self.keys.data + entry, &key, sizeof(Key)):
                    entry += 1
                if entry == entries:
                    append(&self.keys, &key, sizeof(Key))
                    entries += 1
            slot.entry = entry
        with gil:
            self.merged = self.cached_merge(self.keys.data[: self.keys.size], chr(base))
            maps = self.merged.maps
            self.maps, self.allele_count = <const int64_t*>maps, self.merged.allele_count
        return 0

    @cython.final
    cdef bint spans(self, const Slot* slot) noexcept nogil:
        return slot.start < self.column and self.kinds[slot.kind].flags & NARROW

    @cython.final
    cdef int64_t star_allele(self, const Slot* slot) noexcept nogil:
        """The deletion or MNV whose homozygous PL is lowest."""
        cdef const Kind* kind = self.kinds + slot.kind
        cdef int64_t best = self.cuts[kind.first_cut], cut, index, ploidy
        cdef double value, lowest = INT64_MAX
        if count_of(slot, self.pl) == 0:
            return best
        ploidy = self.ploidy_of(slot, self.pl)
        for cut in range(kind.first_cut, kind.stop_cut):
            index = genotype_count(self.cuts[cut] + 1, ploidy) - 1
            if index < count_of(slot, self.pl):
                value = likelihood(self.fields + self.pl, values_of(slot, self.pl)[index])
                if value < lowest:
                    best, lowest = self.cuts[cut], value
        return best

    @cython.final
    cdef const Entry* entry_of(self, const Slot* slot) noexcept nogil:
        return <const Entry*>(self.maps + self.maps[slot.entry])

    @cython.final
    cdef int64_t ploidy_of(self, const Slot* slot, int64_t field) noexcept nogil:
        """That which a G field's number of values implies, else GT's."""
        return (
            implied_ploidy(self.kinds[slot.kind].alleles, count_of(slot, field))
            or min(count_of(slot, self.gt), MAX_PLOIDY)
            or 2
        )

    @cython.final
    cdef int64_t remap(
        self, const Slot* slot, int64_t field, const int64_t** values
    ) except -1 nogil:
        """Point `values` at the call's, in the record's order, and return their number."""
        cdef const Field* about = self.fields + field
        cdef const int64_t* own = values_of(slot, field)
        cdef int64_t count = count_of(slot, field), alleles = self.allele_count, index, source
        values[0] = own
        if self.maps == NULL or about.mode == COPY or count == 0:
            return count
        cdef const Entry* entry = self.entry_of(slot)
        if entry.keeps_order:
            return count
        self.inverse.size = self.remapped.size = 0
        cdef int64_t* inverse = <int64_t*>extend(&self.inverse, alleles * sizeof(int64_t))
        memcpy(inverse, <int64_t*>(entry + 1) + entry.alleles, alleles * sizeof(int64_t))
        for index in range(alleles if about.borrows else 0):
            if inverse[index] < 0:
                inverse[index] = entry.any_allele
        cdef int64_t ploidy = self.ploidy_of(slot, field) if about.mode == PER_GENOTYPE else 1
        cdef int64_t width = plan_sources(inverse, alleles, ploidy, &self.plan)
        cdef int64_t skipped = about.mode == PER_ALT
        cdef int64_t* result = <int64_t*>extend(&self.remapped, width * sizeof(int64_t))
        for index in range(skipped, width):
            source = (<int64_t*>self.plan.data)[index] - skipped
            result[index] = own[source] if 0 <= source < count else MISSING
        values[0] = result + skipped
        return width - skipped

    @cython.final
    cdef int64_t genotype(self, const Slot* slot, bint least_pl, int64_t* alleles) except -1 nogil:
        """Fill in the call's GT as the record's alleles, and return its ploidy."""
        cdef int64_t ploidy = min(count_of(slot, self.gt), MAX_PLOIDY), k, index, allele, count = 0
        cdef const Entry* entry = NULL if self.maps == NULL else self.entry_of(slot)
        cdef const int64_t* forward = <const int64_t*>(entry + 1)
        cdef int64_t reduced[3]
        cdef int64_t trial[MAX_PLOIDY]
        cdef double value, lowest = INT64_MAX
        for k in range(ploidy):
            allele = allele_of(values_of(slot, self.gt)[k])
            if allele >= self.kinds[slot.kind].alleles:
                allele = MISSING
            alleles[k] = allele if entry == NULL or allele < 0 else forward[allele]
        if not (least_pl and entry != NULL and self.spans(slot) and count_of(slot, self.pl)):
            return ploidy

        reduced[0], reduced[1], reduced[2] = 0, self.star_allele(slot), entry.any_allele
        if ploidy and genotype_count(3, ploidy) < MAX_GENOTYPES:
            count = plan_sources(reduced, 2 + (entry.any_allele >= 0), ploidy, &self.plan)
        for k in range(ploidy):
            trial[k] = 0
        for index in range(count):
            index = (<int64_t*>self.plan.data)[index]
            if index < count_of(slot, self.pl):
                value = likelihood(self.fields + self.pl, values_of(slot, self.pl)[index])
                if value < lowest:
                    lowest = value
                    for k in range(ploidy):
                        alleles[k] = forward[reduced[trial[k]]]
            next_genotype(trial, ploidy)
        return ploidy
