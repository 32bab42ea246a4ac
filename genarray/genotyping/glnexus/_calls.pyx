"""Makes each sample's call at a unified site from its own records there."""

cimport cython
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t
from libc.string cimport memmove

from genarray.core._buffer cimport Buffer, extend, release
from genarray.core._genotypes cimport FIRST, SLASH, allele_of, code_of, separator_of
from genarray.core._layout cimport MISSING, PADDING
from genarray.genotyping.glnexus._gvcf cimport genotype_index, value_at
from genarray.genotyping.glnexus._links cimport (
    MAX_ALLELES, Call, Link, Links, Plain, Site, is_hom_ref
)
from genarray.genotyping.glnexus._revision cimport UNMAPPED, Alt, Unified, go_to, mapped, revise
from genarray.sites._genotype_order cimport genotype_count

import numpy as np

cdef enum:
    MAX_GENOTYPES = 528
    UNKNOWN_PL = 990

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

# The values of one site, each in a plane of all the samples.
cdef struct Planes:
    int16_t* gt
    int32_t* dp
    int32_t* ad
    int32_t* gq
    int32_t* pl
    int8_t* rnc

cdef Alt alt_template
ALT = np.asarray(<Alt[:1]>&alt_template).dtype


@cython.final
cdef class Caller:
    cdef Links found
    cdef const Alt[::1] alts
    cdef int64_t samples
    cdef bint revises, trims
    cdef double factors[2]
    cdef Unified at
    cdef Buffer calls

    def __init__(self, Links found, alts, options):
        self.found, self.alts, self.samples = found, alts, found.samples
        self.revises, self.trims = options.revises, not options.no_trim_uncalled_alleles
        self.factors[:] = [options.snv_prior_calibration, options.indel_prior_calibration]

    def __dealloc__(self):
        release(&self.calls)

    def call(self, dict calls, uint8_t[::1] is_kept):
        cdef int32_t[::1] dp = calls["DP"], ad = calls["AD"], gq = calls["GQ"], pl = calls["PL"]
        cdef int16_t[::1] gt = calls["GT"]
        cdef int8_t[::1] rnc = calls["RNC"]
        cdef Planes out = Planes(&gt[0], &dp[0], &ad[0], &gq[0], &pl[0], &rnc[0])
        cdef int64_t number, sample, kept, samples = self.samples
        cdef int32_t head
        cdef const Site* site
        with nogil:
            for number in range(self.found.sites.shape[0]):
                site = &self.found.sites[number]
                go_to(&self.at, site, self.found.first_site + number, &self.alts[0], self.factors)
                for sample in range(samples):
                    head = self.found.heads[sample * self.found.stride + number]
                    if head < 0:
                        self.put_plain(<Plain*>self.found.plains.data + ~head, &out, sample)
                    else:
                        self.call_sample(head, &out, sample)
                kept = self.trim(&out, &is_kept[site.first - self.found.sites[0].first])
                if kept > 1:
                    out.gt, out.rnc = out.gt + 2 * samples, out.rnc + samples
                    out.dp, out.gq = out.dp + samples, out.gq + samples
                    out.ad, out.pl = out.ad + kept * samples, out.pl + genotype_count(kept, 2) * samples

    cdef inline void put_plain(self, const Plain* plain, const Planes* out, int64_t sample) noexcept nogil:
        """What `call_sample` would make of it, several times sooner."""
        cdef int64_t a, b, samples = self.samples
        cdef int32_t* pl = out.pl + sample
        out.gt[sample], out.gt[samples + sample] = code_of(0, FIRST), code_of(0, SLASH)
        out.dp[sample], out.gq[sample], out.rnc[sample] = plain.dp, plain.gq, 0
        out.ad[sample], pl[0] = max(plain.block_depth, 0), 0
        for b in range(1, self.at.site.count):
            out.ad[b * samples + sample] = 0
            for a in range(b + 1):
                pl += samples
                pl[0] = plain.pl[1 + (a > 0)]

    cdef int call_sample(self, int32_t head, const Planes* out, int64_t sample) except -1 nogil:
        cdef const Link* links = <const Link*>self.found.links.data
        cdef int32_t link = head
        cdef int64_t k, count = 0, used = 0, samples = self.samples
        cdef bint has_variant = False, is_all_ref = True, is_half = False
        cdef int32_t slots[2]
        while link:
            count, link = count + 1, links[link].next
        self.calls.size = 0
        cdef Call* calls = <Call*>extend(&self.calls, count * sizeof(Call))
        for k in range(count - 1, -1, -1):
            self.found.read(links + head, calls + k)
            head = links[head].next
            if calls[k].targets and self.revises:
                revise(&self.at, calls + k)
            has_variant |= calls[k].targets != NULL
            is_all_ref &= is_hom_ref(calls + k)
        sort_calls(calls, count)

        if count == 0:
            slots[0] = slots[1] = NO_DATA
        elif not (has_variant or is_all_ref):
            slots[0] = slots[1] = NOT_CALLED
        elif self.at.site.is_monoallelic:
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
        cdef bint is_partial = is_half or self.at.site.is_monoallelic
        cdef int32_t dp = MISSING, gq = MISSING
        count = used or count
        for k in range(count):
            dp, gq = lesser(dp, calls[k].dp), lesser(gq, calls[k].gq)
        out.dp[sample], out.gq[sample] = dp, MISSING if is_tangled else gq
        if count == 0 or (is_tangled and not is_partial):
            for k in range(self.at.site.count):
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
                if mapped(&self.at, calls + k, allele) != UNMAPPED:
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
            elif mapped(&self.at, calls, calls.gt[k]) == 1:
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
        return mapped(&self.at, call, max(call.gt[0], call.gt[1]))

    cdef inline int32_t translated(self, const Call* call, int32_t allele) noexcept nogil:
        if allele == MISSING:
            return NOT_CALLED
        if mapped(&self.at, call, allele) != UNMAPPED:
            return mapped(&self.at, call, allele)
        return LOST_DELETION if call.targets[allele].is_deletion else LOST_ALLELE

    cdef inline void put_ad(self, const Call* calls, int64_t count, int32_t* out) noexcept nogil:
        cdef int32_t depths[MAX_ALLELES]
        cdef int64_t k, own, allele
        for allele in range(self.at.site.count):
            depths[allele] = MISSING
        for k in range(count):
            if calls[k].ad.count == 0:
                depths[0] = lesser(depths[0], calls[k].block_depth)
            for own in range(calls[k].ad.count):
                allele = mapped(&self.at, calls + k, own)
                if allele != UNMAPPED:
                    depths[allele] = lesser(depths[allele], value_at(&calls[k].ad, own))
        for allele in range(self.at.site.count):
            out[allele * self.samples] = max(depths[allele], 0)

    cdef inline void put_pl(self, const Call* calls, int64_t count, int32_t* out) noexcept nogil:
        cdef int32_t pl[MAX_GENOTYPES]
        cdef int32_t margin, margin_so_far
        cdef int64_t k, index, genotypes = genotype_count(self.at.site.count, 2)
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
            if mapped(&self.at, call, a) == UNMAPPED:
                other = UNMAPPED
        for a in range(self.at.site.count):
            own[a] = other
        for a in range(spelled):
            if mapped(&self.at, call, a) != UNMAPPED:
                own[mapped(&self.at, call, a)] = a
        for b in range(self.at.site.count):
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
        for k in range(self.at.site.count + 1):
            numbers[k] = not self.trims
        for k in range(2 * samples):
            numbers[allele_of(out.gt[k]) + 1] = True
        numbers[0], numbers[1], kept[0] = MISSING, 0, 0
        for k in range(1, self.at.site.count):
            is_kept[k - 1] = numbers[k + 1]
            if is_kept[k - 1]:
                numbers[k + 1], kept[count], count = count, k, count + 1
        if 1 < count < self.at.site.count:
            for k in range(2 * samples):
                out.gt[k] = code_of(numbers[allele_of(out.gt[k]) + 1], separator_of(out.gt[k]))
            for b in range(1, count):
                memmove(out.ad + b * samples, out.ad + kept[b] * samples, size)
                for a in range(b + 1):
                    k = genotype_index(kept[a], kept[b])
                    memmove(out.pl + genotype_index(a, b) * samples, out.pl + k * samples, size)
        return count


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
