"""Revises each sample's own calls, and copies them to the unified sites."""

cimport cython
from libc.math cimport INFINITY, floor, log10
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t
from libc.string cimport memmove

from genarray.core._buffer cimport Buffer, extend, release
from genarray.core._genotypes cimport FIRST, SLASH, allele_of, code_of, separator_of
from genarray.core._layout cimport (
    FILLER, MISSING, PADDING, Cell, as_float, cells_of, first_after
)
from genarray.genotyping.glnexus._gvcf cimport (
    Fields, Spelling, Values, fields_of, first_value, genotype_index, read_genotype, value_at,
    values_of,
)
from genarray.scan._blocks cimport Block
from genarray.sites._genotype_order cimport genotype_count

import numpy as np

cpdef enum:
    MAX_ALLELES = 32  # of a site, with REF
    MAX_LENGTH = 100_000  # GLnexus skips a record that is this long

cdef enum:
    MAX_GENOTYPES = 528
    UNKNOWN_PL = 990
    MAX_GQ = 99
    UNMAPPED = -1

# A slot of GT is an allele of the site, or the reason why there is none: REASONS[-slot].
cdef enum:
    NO_DATA = -1
    NOT_CALLED = -2
    LOST_DELETION = -3
    LOST_ALLELE = -4
    UNPHASED = -5
    OVERLAPPING = -6
    MONOALLELIC = -7
    REASON_COUNT = 8

REASONS = ".MI-LUO1"

cdef double LEAST_FREQUENCY = 0.0001

cdef struct Site:
    int64_t column, stop
    double lost_frequency
    int64_t first  # of its ALTs, among those of all the sites
    int32_t count  # with REF
    uint8_t is_monoallelic

cdef struct Alt:
    double frequency
    uint8_t is_indel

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

# The values of one site, each in a plane of all the samples.
cdef struct Planes:
    int16_t* gt
    int32_t* dp
    int32_t* ad
    int32_t* gq
    int32_t* pl
    int8_t* rnc

cdef Site site_template
cdef Alt alt_template
cdef Target target_template
SITE = np.asarray(<Site[:1]>&site_template).dtype
ALT = np.asarray(<Alt[:1]>&alt_template).dtype
TARGET = np.asarray(<Target[:1]>&target_template).dtype


@cython.final
cdef class Caller:
    cdef object owners
    cdef const Site[::1] sites
    cdef const Alt[::1] alts
    cdef const int64_t[::1] reaches  # the highest stop of the sites so far
    cdef int64_t first_site, samples, stride
    cdef bint revises, trims
    cdef double factors[2]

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
    cdef Buffer links, calls, plains

    # Of the site that is being called.
    cdef const Site* site
    cdef int32_t number
    cdef bint is_indel[MAX_ALLELES]
    cdef double hom_penalties[MAX_ALLELES]
    cdef double lost_penalties[2]

    def __init__(self, evidence, targets, blocks, block_columns, sites, first_site, alts, options):
        self.owners = evidence, block_columns
        self.sites, self.first_site, self.alts, self.targets = sites, first_site, alts, targets
        self.reaches = np.maximum.accumulate(sites["stop"])
        self.samples, self.stride = len(evidence.scan.request.samples), len(sites) | 1
        self.revises, self.trims = options.revises, not options.no_trim_uncalled_alleles
        self.factors[:] = [options.snv_prior_calibration, options.indel_prior_calibration]
        self.sample_of, self.is_alone = evidence.scan.sample_of, evidence.is_alone
        self.cells, self.fields = cells_of(evidence.cells), fields_of(evidence.columns)
        self.spellings, self.spelling_of = evidence.spellings, evidence.spelling_of
        self.blocks, self.block_fields = blocks.rows, fields_of(block_columns)
        self.shape_has_alt = np.array([bool(each.alt) for each in blocks.shapes], np.uint8)
        self.heads = np.zeros(self.samples * self.stride, np.int32)
        extend(&self.links, sizeof(Link))

    def __dealloc__(self):
        release(&self.links)
        release(&self.calls)
        release(&self.plains)

    def call(self, const int64_t[::1] cells, dict calls, uint8_t[::1] is_kept):
        cdef int32_t[::1] dp = calls["DP"], ad = calls["AD"], gq = calls["GQ"], pl = calls["PL"]
        cdef int16_t[::1] gt = calls["GT"]
        cdef int8_t[::1] rnc = calls["RNC"]
        cdef Planes out = Planes(&gt[0], &dp[0], &ad[0], &gq[0], &pl[0], &rnc[0])
        cdef int64_t number, sample, kept, samples = self.samples
        cdef int32_t head
        with nogil:
            self.link_blocks()
            for number in range(cells.shape[0]):
                self.link_cell(cells[number])
            for number in range(self.sites.shape[0]):
                self.go_to(number)
                for sample in range(samples):
                    head = self.heads[sample * self.stride + number]
                    if head < 0:
                        self.put_plain(<Plain*>self.plains.data + ~head, &out, sample)
                    else:
                        self.call_sample(head, &out, sample)
                kept = self.trim(&out, &is_kept[self.site.first - self.sites[0].first])
                if kept > 1:
                    out.gt, out.rnc = out.gt + 2 * samples, out.rnc + samples
                    out.dp, out.gq = out.dp + samples, out.gq + samples
                    out.ad, out.pl = out.ad + kept * samples, out.pl + genotype_count(kept, 2) * samples

    # Which records each sample has at each site.

    cdef inline int link(self, int64_t site, int64_t sample, int32_t cell, int32_t slot) except -1 nogil:
        cdef int32_t* head = &self.heads[sample * self.stride + site]
        if head[0] < 0:
            head[0] = self.new_link(Link(-1, ~head[0], 0))
        head[0] = self.new_link(Link(cell, slot, head[0]))
        return 0

    cdef inline int32_t new_link(self, Link link) except -1 nogil:
        (<Link*>extend(&self.links, sizeof(Link)))[0] = link
        return self.links.size // sizeof(Link) - 1

    cdef int link_blocks(self) except -1 nogil:
        cdef int64_t place, site, sample, first = 0, count = self.sites.shape[0]
        cdef Plain* plains = <Plain*>extend(&self.plains, self.blocks.shape[0] * sizeof(Plain))
        cdef const Block* block
        cdef int32_t* head
        cdef bint is_plain
        for place in range(self.blocks.shape[0]):
            block = &self.blocks[place]
            if block.stop - block.column >= MAX_LENGTH:
                continue
            sample, is_plain = self.sample_of[block.callset], self.read_plain(place, plains + place)
            if first and self.reaches[first - 1] > block.column:
                first = 0
            first += first_after(&self.reaches[0] + first, count - first, block.column)
            for site in range(first, count):
                if self.sites[site].column >= block.stop:
                    break
                if self.sites[site].stop <= block.column:
                    continue
                head = &self.heads[sample * self.stride + site]
                if is_plain and head[0] == 0 and not self.sites[site].is_monoallelic:
                    head[0] = ~place
                else:
                    self.link(site, sample, -1, place)
        return 0

    cdef int link_cell(self, int64_t cell) except -1 nogil:
        cdef const Spelling* spelling = &self.spellings[self.spelling_of[cell]]
        cdef const Target* targets = &self.targets[spelling.first]
        cdef int64_t start = self.cells[cell].column, stop = start + self.cells[cell].span
        cdef int64_t site, allele, earlier, count = self.sites.shape[0]
        if spelling.is_skipped or self.cells[cell].is_block == FILLER:
            return 0
        for site in range(first_after(&self.reaches[0], count, start), count):
            if self.sites[site].column >= stop:
                break
            if self.sites[site].stop > start:
                self.link_band(site, cell)
        # An indel that is not aligned to the left may lie beside its site.
        for allele in range(1, spelling.count):
            site = targets[allele].site - self.first_site
            if 0 <= site < count and not (self.sites[site].column < stop and start < self.sites[site].stop):
                for earlier in range(1, allele):
                    if targets[earlier].site == targets[allele].site:
                        break
                else:
                    self.link_band(site, cell)
        return 0

    cdef inline int link_band(self, int64_t site, int64_t cell) except -1 nogil:
        cdef int32_t slot, sample
        for slot in range(self.cells[cell].size):
            sample = self.sample_of[self.cells[cell].callset + slot]
            if sample >= 0:
                self.link(site, sample, cell, slot)
        return 0

    cdef inline void read(self, const Link* link, Call* call) noexcept nogil:
        cdef const Fields* fields = &self.fields
        cdef const Spelling* spelling
        cdef const Block* block
        cdef const Cell* band
        cdef int32_t size, callset, cell = link.cell, slot = link.slot
        if cell < 0:
            block, fields = &self.blocks[slot], &self.block_fields
            cell, size, callset = 0, self.blocks.shape[0], block.callset
            call.column, call.stop, call.ordinal, call.targets = block.column, block.stop, -1, NULL
            call.has_symbolic = self.shape_has_alt[block.shape]
            call.count = 1 + call.has_symbolic
        else:
            band, spelling = self.cells + cell, &self.spellings[self.spelling_of[cell]]
            size, callset = band.size, band.callset
            call.column, call.stop, call.ordinal = band.column, band.column + band.span, band.ordinal
            call.targets = NULL
            if not spelling.is_block:
                call.targets = &self.targets[spelling.first]
            call.count, call.has_symbolic = spelling.count, spelling.has_symbolic
            call.qual = -INFINITY if band.qual == MISSING else as_float(band.qual)
        if read_genotype(fields.gt, cell, slot, size, call.gt) and call.targets == NULL:
            # In a multi-sample file, a lone `.` is how a sample without data is written.
            if call.gt[1] != MISSING or self.is_alone[callset]:
                call.gt[0] = call.gt[1] = 0
        call.gq = first_value(fields.gq, cell, slot)
        call.dp = call.block_depth = first_value(fields.block_depth, cell, slot)
        if call.dp == MISSING:
            call.dp = first_value(fields.dp, cell, slot)
        call.ad, call.pl = values_of(fields.ad, cell, slot, size), values_of(fields.pl, cell, slot, size)
        call.ad.count = min(call.ad.count, call.count)
        if call.count > 1 and call.pl.count != genotype_count(call.count, 2):
            call.pl.count = 0

    cdef inline bint read_plain(self, int32_t place, Plain* plain) noexcept nogil:
        cdef Link link = Link(-1, place, 0)
        cdef Call call
        cdef int64_t k
        self.read(&link, &call)
        if not (is_hom_ref(&call) and call.has_symbolic and call.pl.count and not call.ad.count):
            return False
        plain.dp, plain.block_depth, plain.gq = call.dp, call.block_depth, call.gq
        for k in range(3):
            plain.pl[k] = value_at(&call.pl, k)
        return plain.pl[0] == 0 and plain.pl[1] >= 0 and plain.pl[2] > 0

    cdef inline int32_t mapped(self, const Call* call, int64_t allele) noexcept nogil:
        if allele == 0:
            return 0
        if allele > 0 and call.targets and call.targets[allele].site == self.number:
            return call.targets[allele].allele
        return UNMAPPED

    # Revision.

    cdef void go_to(self, int64_t number) noexcept nogil:
        cdef const Alt* alt
        cdef int64_t allele
        self.site, self.number = &self.sites[number], self.first_site + number
        for allele in range(1, self.site.count):
            alt = &self.alts[self.site.first + allele - 1]
            self.is_indel[allele] = alt.is_indel
            self.hom_penalties[allele] = phred(alt.frequency) * self.factors[alt.is_indel]
        cdef double lost = 0 if self.site.is_monoallelic else phred(self.site.lost_frequency)
        self.lost_penalties[0], self.lost_penalties[1] = lost * self.factors[0], lost * self.factors[1]

    cdef void revise(self, Call* call) noexcept nogil:
        cdef bint is_lost = not self.site.is_monoallelic and (
            (call.gt[0] > 0 and self.mapped(call, call.gt[0]) == UNMAPPED)
            or (call.gt[1] > 0 and self.mapped(call, call.gt[1]) == UNMAPPED)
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
                cost, one, other = value, self.mapped(call, a), self.mapped(call, b)
                if one == UNMAPPED or other == UNMAPPED:
                    cost += self.lost_penalties[self.is_indel[max(one, other, 0)]]
                elif one == other:
                    cost += self.hom_penalties[one]
                if cost < least:
                    second, next_least, best, least = best, least, (a, b), cost
                elif cost < next_least:
                    second, next_least = (a, b), cost
        if best[1] == 0 and not is_lost:
            best = second
        if best[1] != MISSING:
            call.gt[0], call.gt[1] = best
            call.gq = <int32_t>min(floor(next_least - least + 0.5), <double>MAX_GQ)

    # The call.

    cdef inline void put_plain(self, const Plain* plain, const Planes* out, int64_t sample) noexcept nogil:
        """What `call_sample` would make of it, several times sooner."""
        cdef int64_t a, b, samples = self.samples
        cdef int32_t* pl = out.pl + sample
        out.gt[sample], out.gt[samples + sample] = code_of(0, FIRST), code_of(0, SLASH)
        out.dp[sample], out.gq[sample], out.rnc[sample] = plain.dp, plain.gq, 0
        out.ad[sample], pl[0] = max(plain.block_depth, 0), 0
        for b in range(1, self.site.count):
            out.ad[b * samples + sample] = 0
            for a in range(b + 1):
                pl += samples
                pl[0] = plain.pl[1 + (a > 0)]

    cdef int call_sample(self, int32_t head, const Planes* out, int64_t sample) except -1 nogil:
        cdef const Link* links = <const Link*>self.links.data
        cdef int32_t link = head
        cdef int64_t k, count = 0, used = 0, samples = self.samples
        cdef bint has_variant = False, is_all_ref = True, is_half = False
        cdef int32_t slots[2]
        while link:
            count, link = count + 1, links[link].next
        self.calls.size = 0
        cdef Call* calls = <Call*>extend(&self.calls, count * sizeof(Call))
        for k in range(count - 1, -1, -1):
            self.read(links + head, calls + k)
            head = links[head].next
            if calls[k].targets and self.revises:
                self.revise(calls + k)
            has_variant |= calls[k].targets != NULL
            is_all_ref &= is_hom_ref(calls + k)
        sort_calls(calls, count)

        if count == 0:
            slots[0] = slots[1] = NO_DATA
        elif not (has_variant or is_all_ref):
            slots[0] = slots[1] = NOT_CALLED
        elif self.site.is_monoallelic:
            used = self.monoallelic_slots(calls, count, slots)
        elif is_all_ref:
            slots[0] = slots[1] = 0
        else:
            used = self.ordinary_slots(calls, count, slots, &is_half)
        if slots[0] > max(slots[1], -1):
            slots[0], slots[1] = slots[1], slots[0]
        out.gt[sample] = code_of(max(slots[0], -1), FIRST)
        out.gt[samples + sample] = code_of(max(slots[1], -1), SLASH)
        out.rnc[sample] = max(-slots[0], 0) * REASON_COUNT + max(-slots[1], 0)

        cdef bint is_tangled = slots[0] == UNPHASED or slots[0] == OVERLAPPING
        cdef bint is_partial = is_half or self.site.is_monoallelic
        cdef int32_t dp = MISSING, gq = MISSING
        count = used or count
        for k in range(count):
            dp, gq = lesser(dp, calls[k].dp), lesser(gq, calls[k].gq)
        out.dp[sample], out.gq[sample] = dp, MISSING if is_tangled else gq
        if count == 0 or (is_tangled and not is_partial):
            for k in range(self.site.count):
                out.ad[k * samples + sample] = PADDING if k else MISSING
        else:
            self.put_ad(calls, count, out.ad + sample)
            if is_partial:
                out.ad[sample] = MISSING
        self.put_pl(calls, 0 if is_tangled or is_partial else count, out.pl + sample)
        return 0

    cdef int64_t monoallelic_slots(self, Call* calls, int64_t count, int32_t* slots) noexcept nogil:
        """Returns how many calls are used, and puts those first."""
        cdef int64_t k, allele, found = -1
        for k in range(count):
            for allele in range(1, calls[k].count):
                if self.mapped(calls + k, allele) != UNMAPPED:
                    if found >= 0:
                        slots[0] = slots[1] = OVERLAPPING
                        return 0
                    found = k
                    break
        slots[0] = slots[1] = MONOALLELIC
        if found < 0:
            return 0
        calls[0] = calls[found]
        for k in range(2):
            if calls.gt[k] == MISSING:
                slots[k] = NOT_CALLED
            elif self.mapped(calls, calls.gt[k]) == 1:
                slots[k] = 1
        return 1

    cdef int64_t ordinary_slots(
        self, Call* calls, int64_t count, int32_t* slots, bint* is_half
    ) noexcept nogil:
        """The same at any other site."""
        cdef int64_t k, last = 0, earlier = 0, best = 0, varying = 0, usable = 0, start = 0, stop = 0
        cdef int64_t only = 0
        cdef bint has_two_alts = False
        for k in range(count):
            if calls[k].targets == NULL or is_hom_ref(calls + k):
                continue
            start, stop = calls[k].column, min(stop, calls[k].stop) if varying else calls[k].stop
            varying, only = varying + 1, k
            has_two_alts |= min(calls[k].gt[0], calls[k].gt[1]) > 0
            if self.called_alt(calls + k) > 0:
                if not usable or calls[k].qual > calls[best].qual:
                    best = k
                usable, earlier, last = usable + 1, last, k
        if varying == 0:
            slots[0] = slots[1] = 0
            return 0
        if varying == 1:
            calls[0] = calls[only]
            slots[0], slots[1] = self.translated(calls, calls.gt[0]), self.translated(calls, calls.gt[1])
            return 1
        if start >= stop or has_two_alts or not usable:
            slots[0] = slots[1] = UNPHASED if start >= stop else OVERLAPPING
            return 0
        is_half[0] = True
        if usable == 2:
            calls[0] = calls[earlier]
            calls[1] = calls[last]
            slots[0], slots[1] = self.called_alt(calls), self.called_alt(calls + 1)
            return 2
        calls[0] = calls[best]
        slots[0], slots[1] = OVERLAPPING, self.called_alt(calls)
        return 1

    cdef inline int32_t called_alt(self, const Call* call) noexcept nogil:
        return self.mapped(call, max(call.gt[0], call.gt[1]))

    cdef inline int32_t translated(self, const Call* call, int32_t allele) noexcept nogil:
        if allele == MISSING:
            return NOT_CALLED
        if self.mapped(call, allele) != UNMAPPED:
            return self.mapped(call, allele)
        return LOST_DELETION if call.targets[allele].is_deletion else LOST_ALLELE

    cdef inline void put_ad(self, const Call* calls, int64_t count, int32_t* out) noexcept nogil:
        cdef int32_t depths[MAX_ALLELES]
        cdef int64_t k, own, allele
        for allele in range(self.site.count):
            depths[allele] = MISSING
        for k in range(count):
            if calls[k].ad.count == 0:
                depths[0] = lesser(depths[0], calls[k].block_depth)
            for own in range(calls[k].ad.count):
                allele = self.mapped(calls + k, own)
                if allele != UNMAPPED:
                    depths[allele] = lesser(depths[allele], value_at(&calls[k].ad, own))
        for allele in range(self.site.count):
            out[allele * self.samples] = max(depths[allele], 0)

    cdef inline void put_pl(self, const Call* calls, int64_t count, int32_t* out) noexcept nogil:
        cdef int32_t pl[MAX_GENOTYPES]
        cdef int32_t margin, margin_so_far
        cdef int64_t k, index, genotypes = genotype_count(self.site.count, 2)
        cdef bint is_known = False, has_zero = False, has_other = False
        for k in range(count):
            if calls[k].pl.count == 0:
                continue
            if is_known:
                if pl[0] != 0:
                    is_known = False
                    break
                margin = margin_so_far = MISSING
                for index in range(1, calls[k].pl.count):
                    margin = lesser(margin, value_at(&calls[k].pl, index))
                for index in range(1, genotypes):
                    margin_so_far = lesser(margin_so_far, pl[index])
                if value_at(&calls[k].pl, 0) != 0 or not 0 <= margin < margin_so_far:
                    continue
            self.lift_pl(calls + k, pl)
            is_known = True
        for index in range(genotypes if is_known else 0):
            has_zero, has_other = has_zero | (pl[index] == 0), has_other | (pl[index] > 0)
        for index in range(genotypes):
            if has_zero and has_other:
                out[index * self.samples] = UNKNOWN_PL if pl[index] == MISSING else pl[index]
            else:
                out[index * self.samples] = 0

    cdef inline void lift_pl(self, const Call* call, int32_t* pl) noexcept nogil:
        cdef int32_t own[MAX_ALLELES]
        cdef int32_t a, b, index = 0, spelled = call.count - call.has_symbolic
        cdef int32_t other = spelled if call.has_symbolic else UNMAPPED
        for a in range(1, spelled):
            if self.mapped(call, a) == UNMAPPED:
                other = UNMAPPED
        for a in range(self.site.count):
            own[a] = other
        for a in range(spelled):
            if self.mapped(call, a) != UNMAPPED:
                own[self.mapped(call, a)] = a
        for b in range(self.site.count):
            for a in range(b + 1):
                if own[a] == UNMAPPED or own[b] == UNMAPPED:
                    pl[index] = MISSING
                else:
                    pl[index] = value_at(&call.pl, genotype_index(own[a], own[b]))
                index += 1

    cdef int64_t trim(self, const Planes* out, uint8_t* is_kept) noexcept nogil:
        """Remove the ALTs that no sample calls, and return how many alleles are left."""
        cdef int32_t numbers[MAX_ALLELES + 1]  # by allele + 1, as `.` is there too
        cdef int32_t kept[MAX_ALLELES]
        cdef int64_t k, a, b, count = 1, samples = self.samples, size = samples * sizeof(int32_t)
        for k in range(self.site.count + 1):
            numbers[k] = not self.trims
        for k in range(2 * samples):
            numbers[allele_of(out.gt[k]) + 1] = True
        numbers[0], numbers[1], kept[0] = MISSING, 0, 0
        for k in range(1, self.site.count):
            is_kept[k - 1] = numbers[k + 1]
            if is_kept[k - 1]:
                numbers[k + 1], kept[count], count = count, k, count + 1
        if 1 < count < self.site.count:
            for k in range(2 * samples):
                out.gt[k] = code_of(numbers[allele_of(out.gt[k]) + 1], separator_of(out.gt[k]))
            for b in range(1, count):
                memmove(out.ad + b * samples, out.ad + kept[b] * samples, size)
                for a in range(b + 1):
                    k = genotype_index(kept[a], kept[b])
                    memmove(out.pl + genotype_index(a, b) * samples, out.pl + k * samples, size)
        return count


cdef inline double phred(double frequency) noexcept nogil:
    return -10 * log10(max(frequency, LEAST_FREQUENCY))


cdef inline bint is_hom_ref(const Call* call) noexcept nogil:
    return call.gt[0] == 0 and call.gt[1] == 0


cdef inline int32_t lesser(int32_t one, int32_t other) noexcept nogil:
    """Of those that are not MISSING, which as an unsigned number is the highest."""
    return one if <unsigned int>one < <unsigned int>other else other


cdef inline void sort_calls(Call* calls, int64_t count) noexcept nogil:
    """Into the order of their file. They are few, and nearly in it."""
    cdef int64_t k, place
    for k in range(1, count):
        place = k
        while place and comes_before(calls + place, calls + place - 1):
            calls[place], calls[place - 1] = calls[place - 1], calls[place]
            place -= 1


cdef inline bint comes_before(const Call* call, const Call* other) noexcept nogil:
    if call.column != other.column:
        return call.column < other.column
    return call.ordinal < other.ordinal if call.ordinal != other.ordinal else call.stop < other.stop
