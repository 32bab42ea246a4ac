"""Writes the sweep's records as the lines of a combined gVCF."""

cimport cython
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from genarray.genomicsdb.query._info cimport InfoWriter
from genarray.genomicsdb.query._sweep cimport (
    ANY_BLOCK, BARE_BLOCK, COMPLEX, FIRST_KEY_BIT, FORMAT, NARROW, SITE_VALUES, TEXT, UNION, UNUSED,
    Slot, count_of, values_of,
)
from genarray.genomicsdb.query._text cimport put, put_code, put_values
from genarray.core._buffer cimport Buffer, append, append_int64, extend, release
from genarray.core._layout cimport MAX_PLOIDY, MISSING, PIPE
from genarray.sites._remap cimport PER_GENOTYPE, genotype_count

cdef enum:
    STRIDE = 32  # a sample's text is copied this many bytes at a time


@cython.final
cdef class LineWriter(InfoWriter):
    cdef object reference, window, contig
    cdef const char* bases
    cdef const char* contig_name
    cdef int64_t window_start, window_stop, contig_offset, contig_stop, contig_name_length
    cdef int64_t ids, filters, gq, max_alts, max_genotypes
    cdef bint writes_gt, least_pl, keeps_phase, sites_only, has_begun
    cdef Buffer format_fields, format_text, no_call
    cdef uint64_t format_flags  # those of the record for which the three were made, or 0
    cdef readonly int64_t first_column, stop_column
    cdef readonly bint opens_midway, closes_midway

    def __init__(self, stretch, roles, merger, reference, options):
        super().__init__(stretch, roles, merger)
        self.reference, self.gq = reference, roles.place("FORMAT/GQ")
        self.ids, self.filters = roles.place("ID"), roles.place("FILTER")
        self.writes_gt, self.least_pl = options.produce_gt, options.least_pl_gt
        self.keeps_phase, self.sites_only = roles.keeps_phase, options.sites_only
        self.max_alts, self.max_genotypes = options.max_alts, min(options.max_genotypes, 1 << 24)

    def __dealloc__(self):
        release(&self.format_fields)
        release(&self.format_text)
        release(&self.no_call)

    def write(self, size_t size):
        self.out.size, self.opens_midway = 0, False
        with nogil:
            while self.out.size < size and self.advance():
                self.put_record()
        return self.out.data[: self.out.size] if self.out.size else b""

    cdef int put_record(self) except -1 nogil:
        cdef uint64_t kinds = self.live & (ANY_BLOCK | BARE_BLOCK | COMPLEX)
        cdef bint is_plain = (kinds == ANY_BLOCK or kinds == BARE_BLOCK) and not self.repeats
        cdef bint has_values = self.live & SITE_VALUES, is_block = is_plain
        cdef char base
        self.maps = NULL
        if has_values or not is_plain:
            self.gather()
        self.note_edges()
        base = self.first_base()
        if not is_plain:
            self.merge(base)
        self.put_place()
        if not (has_values and self.ids >= 0 and self.put_combined(self.ids)):
            put(&self.out, c'.')
        put(&self.out, c'\t')
        if is_plain:
            put(&self.out, base)
            append(&self.out, <const char*>"\t<NON_REF>", 10 * (kinds == ANY_BLOCK))
            append(&self.out, <const char*>"\t.", 2 * (kinds == BARE_BLOCK))
        else:
            with gil:
                text, is_block = <bytes>self.merged.text, self.merged.is_block
                append(&self.out, <const char*>text, len(text))
        self.put_site_column(self.qual if has_values else -1)
        self.put_site_column(self.filters if has_values else -1)
        self.put_info(has_values, is_block)
        if self.sample_count and not self.sites_only:
            if is_plain:
                self.put_plain_calls()
            else:
                self.put_merged_calls()
        return put(&self.out, c'\n')

    cdef void note_edges(self) noexcept nogil:
        """Whether only the stretch's bounds part this record from its neighbours."""
        cdef int64_t sample
        cdef bint is_first = not self.has_begun, may_join = not (self.repeats or self.live & NARROW)
        if self.out.size == 0:
            self.first_column = self.column
            self.opens_midway = is_first and may_join
        self.has_begun, self.stop_column = True, self.record_stop
        self.closes_midway = may_join and self.record_stop == self.high
        for sample in range(self.sample_count if is_first or self.closes_midway else 0):
            if self.flags[sample]:
                self.opens_midway &= not (is_first and self.slots[sample].start == self.column)
                self.closes_midway &= self.slots[sample].stop > self.high

    cdef char first_base(self) except 0 nogil:
        """That of the first call that begins here, or else the reference's."""
        cdef int64_t sample
        cdef const Slot* slot
        for sample in range(self.sample_count):
            slot = self.slots + sample
            if slot.start == self.column and slot.round == self.round and c'A' <= slot.base:
                if slot.base != c'N':
                    return slot.base
        if not self.window_start <= self.column < self.window_stop:
            with gil:
                self.window = self.reference.bases_from(self.column)
                self.bases = self.window
                self.window_start, self.window_stop = self.column, self.column + len(self.window)
        return self.bases[self.column - self.window_start]

    cdef int put_place(self) except -1 nogil:
        if self.column >= self.contig_stop:
            with gil:
                self.contig = self.reference.contig_at(self.column)
                self.contig_offset, self.contig_stop = self.contig.offset, self.contig.stop
                self.contig = f"{self.contig.name}\t".encode()
                self.contig_name, self.contig_name_length = self.contig, len(self.contig)
        append(&self.out, self.contig_name, self.contig_name_length)
        put_code(&self.out, self.column - self.contig_offset + 1)
        return put(&self.out, c'\t')

    cdef int put_site_column(self, int64_t field) except -1 nogil:
        put(&self.out, c'\t')
        if field < 0 or self.fields[field].use == UNUSED or not self.put_combined(field):
            put(&self.out, c'.')
        return 0

    cdef int put_info(self, bint has_values, bint is_block) except -1 nogil:
        cdef int64_t field
        cdef size_t before
        put(&self.out, c'\t')
        cdef size_t start = self.out.size
        if self.record_stop > self.column + 1:
            append(&self.out, <const char*>"END=", 4)
            put_code(&self.out, self.record_stop - self.contig_offset)
            put(&self.out, c';')
        for field in range(self.field_count if has_values else 0):
            if FORMAT < self.fields[field].use < UNION and field != self.qual:
                if self.is_too_wide(field):
                    continue
                before = self.out.size
                append(&self.out, self.fields[field].name, self.fields[field].name_length)
                put(&self.out, c'=')
                if self.put_combined(field):
                    put(&self.out, c';')
                else:
                    self.out.size = before
        if not is_block:
            if self.is_faithful and self.gt >= 0:
                self.put_allele_counts()
            self.put_depth()
        if self.out.size == start:
            return put(&self.out, c'.')
        self.out.size -= 1
        return 0

    cdef bint is_too_wide(self, int64_t field) noexcept nogil:
        cdef bint is_per_genotype = self.maps != NULL and self.fields[field].mode == PER_GENOTYPE
        return is_per_genotype and self.allele_count - 1 > self.max_alts

    cdef bint has_values(self, const Slot* slot, int64_t field) noexcept nogil:
        if count_of(slot, field) and self.maps != NULL and self.fields[field].mode == PER_GENOTYPE:
            return (
                genotype_count(self.allele_count, self.ploidy_of(slot, field)) <= self.max_genotypes
            )
        return count_of(slot, field) > 0

    cdef int choose_format(self) except -1 nogil:
        """The FORMAT fields that some call has."""
        cdef int64_t field, index
        self.format_fields.size = self.format_text.size = self.no_call.size = 0
        for field in range(self.field_count):
            if self.fields[field].use != FORMAT or self.is_too_wide(field):
                continue
            if self.maps == NULL:
                if self.live & self.fields[field].flag == 0:
                    continue
            else:
                for index in range(self.member_count):
                    if self.has_values(self.member[index], field):
                        break
                else:
                    continue
            put(&self.format_text, c':' if self.format_text.size else c'\t')
            append(&self.format_text, self.fields[field].name, self.fields[field].name_length)
            append(&self.no_call, <const char*>":." if self.no_call.size else <const char*>"\t.", 2)
            append_int64(&self.format_fields, field)
        if self.format_fields.size == 0:
            append(&self.format_text, <const char*>"\t.", 2)
            append(&self.no_call, <const char*>"\t.", 2)
        return 0

    cdef int put_plain_calls(self) except -1 nogil:
        """Most samples' blocks go on from the last record, so their text is kept."""
        cdef uint64_t keys = self.live >> FIRST_KEY_BIT << 1 | 1
        cdef int64_t sample
        cdef Slot* slot
        cdef Buffer* text
        cdef char* p
        if keys != self.format_flags:
            self.choose_format()
            self.format_flags = keys
        append(&self.out, self.format_text.data, self.format_text.size)
        for sample in range(self.sample_count):
            slot, text = self.slots + sample, &self.no_call
            if self.flags[sample]:
                text = &slot.text
                if slot.text_flags != keys:
                    text.size, slot.text_flags = 0, keys
                    self.put_call(text, slot)
            if text.size > STRIDE:
                append(&self.out, text.data, text.size)
                continue
            # A buffer that has been used has room for a stride.
            memcpy(extend(&self.out, STRIDE), text.data, STRIDE)
            self.out.size -= STRIDE - text.size
        return 0

    cdef int put_merged_calls(self) except -1 nogil:
        cdef int64_t sample, index = 0
        self.choose_format()
        self.format_flags = 0
        append(&self.out, self.format_text.data, self.format_text.size)
        for sample in range(self.sample_count):
            if index < self.member_count and self.member[index] == self.slots + sample:
                self.put_call(&self.out, self.slots + sample)
                index += 1
            else:
                append(&self.out, self.no_call.data, self.no_call.size)
        return 0

    cdef int put_call(self, Buffer* out, const Slot* slot) except -1 nogil:
        cdef const int64_t* values = NULL
        cdef int64_t field, count
        cdef size_t index
        append(out, <const char*>"\t.", 2 * (self.format_fields.size == 0))
        for index in range(self.format_fields.size // sizeof(int64_t)):
            field = (<int64_t*>self.format_fields.data)[index]
            put(out, c':' if index else c'\t')
            if field == self.gt:
                self.put_genotype(out, slot)
                continue
            if self.maps == NULL:
                values, count = values_of(slot, field), count_of(slot, field)
            else:
                count = self.remap(slot, field, &values) if self.has_values(slot, field) else 0
            put_values(out, self.fields + field, values, count, self.is_faithful)
        return 0

    cdef int put_genotype(self, Buffer* out, const Slot* slot) except -1 nogil:
        cdef int64_t alleles[MAX_PLOIDY]
        cdef int64_t k, separator, ploidy = min(count_of(slot, self.gt), MAX_PLOIDY)
        cdef bint is_shown = self.writes_gt, is_phased = self.keeps_phase
        # GQ 0 and a first PL of 0 are how GATK writes a sample that has no reads.
        if is_shown and not self.is_faithful and self.is_zero(slot, self.gq):
            if self.is_zero(slot, self.pl):
                is_shown = is_phased = False
        if is_shown:
            self.genotype(slot, self.least_pl, alleles)
        for k in range(ploidy):
            if k:
                separator = values_of(slot, self.gt)[k] & 3
                put(out, c'|' if is_phased and separator == PIPE else c'/')
            put_code(out, alleles[k] if is_shown else MISSING)
        return put(out, c'.') if ploidy == 0 else 0

    cdef inline bint is_zero(self, const Slot* slot, int64_t field) noexcept nogil:
        return (
            count_of(slot, field)
            and self.fields[field].type != TEXT
            and values_of(slot, field)[0] == 0
        )
