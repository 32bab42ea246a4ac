"""Calls each sample among a site's kept alleles, and tallies what the annotations need."""

cimport cython
from libc.math cimport pow
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from genarray.core._buffer cimport Buffer, append_int64, drain, drain_offsets, extend, release
from genarray.core._genotypes cimport FIRST, MAX_PLOIDY, PIPE, SLASH, allele_of, code_of
from genarray.core._layout cimport MISSING, PADDING, View, length_of, load, store, view_of
from genarray.genotyping.gatk._calls cimport (
    Call, Columns, SiteCalls, calls_at, columns_of, first_value, has_no_reads,
    likelihood, prepared, value,
)
from genarray.genotyping.gatk._fit cimport MAX_ALLELES
from genarray.sites._genotype_order cimport (
    genotype_count, implied_ploidy, next_genotype, plan_sources
)
from genarray.sites._resolve cimport Site

import numpy as np

from genarray.core.ragged import Ragged

cpdef enum State:
    """What becomes of a call's other fields."""
    KEPT
    EMPTIED
    HOM_ALT

cdef enum:
    GT, AD, DP, GQ, PL, RGQ, FIELD_COUNT
    MAX_GQ = 99

NAMES = "GT", "AD", "DP", "GQ", "PL", "RGQ"

cdef struct Chosen:
    int64_t site
    uint64_t kept  # a bit for each allele
    uint8_t is_fitted, is_forced

cdef struct Tally:
    int64_t called, called_before  # GT slots, after and before hom-refs without reads are uncalled
    int64_t hom_ref_depth
    int64_t carrier_depth, supported_depth  # the second is of those with two ALT reads or more
    int64_t strands[4]
    int64_t deep_strands[4]  # of the samples with more than two reads
    int64_t diploids, called_diploids  # that have PL or GQ
    double shares[3]  # hom-ref, het and hom-alt
    int64_t whole_shares[3]
    uint8_t has_ad, has_strands, has_alt

cdef struct AlleleTally:
    int64_t count, depth, supported_depth
    double heterozygotes, expected_count

cdef Chosen chosen_template
cdef Tally tally_template
cdef AlleleTally allele_template
CHOSEN = np.asarray(<Chosen[:1]>&chosen_template).dtype
TALLY = np.asarray(<Tally[:1]>&tally_template).dtype
ALLELE_TALLY = np.asarray(<AlleleTally[:1]>&allele_template).dtype


cdef inline int64_t list_alleles(uint64_t kept, int64_t* alleles) noexcept nogil:
    cdef int64_t allele = 0, count = 0
    while kept >> allele:
        alleles[count] = allele
        count, allele = count + (kept >> allele & 1), allele + 1
    return count


@cython.final
cdef class Caller:
    cdef Buffer values[FIELD_COUNT]
    cdef Buffer lengths[FIELD_COUNT]
    cdef Buffer calls, sources, pls
    cdef bint by_allele
    # Of the site in hand.
    cdef SiteCalls site
    cdef int64_t alleles[MAX_ALLELES]
    cdef int64_t renumbered[MAX_ALLELES + 1]
    cdef int64_t allele_count, planned_ploidy
    cdef int32_t* out[FIELD_COUNT]
    cdef int64_t widths[FIELD_COUNT]
    cdef bint is_used[FIELD_COUNT]
    cdef Tally* tally
    cdef AlleleTally* allele_tallies

    def __init__(self, bint by_allele):
        self.by_allele = by_allele

    def __dealloc__(self):
        cdef int field
        for field in range(FIELD_COUNT):
            release(&self.values[field])
            release(&self.lengths[field])
        release(&self.calls)
        release(&self.sources)
        release(&self.pls)

    def call(self, calls, const Site[::1] sites, const Chosen[::1] chosen, const int64_t[::1] offsets):
        cdef Columns columns = columns_of(calls)
        cdef int64_t number, field, count = chosen.shape[0]
        found = (
            np.zeros(count, TALLY),
            np.zeros(offsets[count], ALLELE_TALLY),
            np.zeros((count, columns.samples), np.uint8),
        )
        cdef Tally[::1] tallies = found[0]
        cdef AlleleTally[::1] allele_tallies = found[1]
        cdef uint8_t[:, ::1] states = found[2]
        extend(&self.calls, columns.samples * sizeof(Call))
        with nogil:
            for number in range(count):
                self.site = calls_at(&columns, &sites[0], chosen[number].site)
                self.tally, self.allele_tallies = &tallies[number], &allele_tallies[offsets[number]]
                self.call_site(&chosen[number], &states[number, 0])
        return *found, {
            NAMES[field]: Ragged(
                drain_offsets(&self.lengths[field], count), drain(&self.values[field], np.int32)
            )
            for field in range(FIELD_COUNT)
        }

    cdef int call_site(self, const Chosen* chosen, uint8_t* states) except -1 nogil:
        cdef Call* calls = <Call*>self.calls.data
        cdef int64_t sample, field, size, samples = self.site.samples, ploidy = 0, pl_ploidy = 0
        self.allele_count, self.planned_ploidy = list_alleles(chosen.kept, self.alleles), 0
        memset(self.renumbered, 0, sizeof(self.renumbered))
        for field in range(self.allele_count):
            self.renumbered[self.alleles[field]] = field
        for sample in range(samples):
            calls[sample] = prepared(&self.site, sample)
            ploidy = max(ploidy, calls[sample].ploidy)
            pl_ploidy = max(pl_ploidy, calls[sample].ploidy * calls[sample].has_pl)
        self.widths[GT], self.widths[AD] = ploidy, self.allele_count
        self.widths[DP], self.widths[GQ], self.widths[RGQ] = 1, 1, chosen.is_forced
        self.widths[PL] = genotype_count(self.allele_count, pl_ploidy) * chosen.is_fitted
        for field in range(FIELD_COUNT):
            size, self.is_used[field] = self.widths[field] * samples, False
            self.out[field] = <int32_t*>extend(&self.values[field], size * sizeof(int32_t))
            for sample in range(size):
                self.out[field][sample] = PADDING
        for sample in range(samples):
            if not chosen.is_fitted:
                states[sample] = self.copy_call(calls + sample, sample)
            elif self.allele_count == 1:
                states[sample] = self.call_reference(calls + sample, sample)
            else:
                states[sample] = self.call_sample(calls + sample, sample)
        if chosen.is_forced and not self.tally.has_alt:
            self.make_non_variant(calls)
        for field in range(FIELD_COUNT):
            size = self.widths[field] * samples
            if not self.is_used[field]:
                self.values[field].size -= size * sizeof(int32_t)
            append_int64(&self.lengths[field], size * self.is_used[field])

    cdef inline void put(self, int field, int64_t sample, int64_t element, int32_t code) noexcept nogil:
        self.out[field][element * self.site.samples + sample] = code
        self.is_used[field] = True

    cdef inline void put_genotype(
        self, const Call* call, int64_t sample, const int64_t* genotype, int64_t otherwise
    ) noexcept nogil:
        """Without a genotype, every allele is `otherwise`."""
        cdef int64_t k, separator = FIRST
        for k in range(call.ploidy):
            self.put(GT, sample, k, code_of(genotype[k] if genotype else otherwise, separator))
            separator = PIPE if call.is_phased else SLASH

    cdef inline int64_t put_depths(self, const Call* call, int64_t sample) noexcept nogil:
        """Write DP and AD. Returns the sum of the sample's own AD."""
        cdef int64_t k, total = 0
        cdef int32_t code, depth = first_value(&self.site.min_dp, sample)
        cdef bint has_ad = first_value(&self.site.ad, sample) >= 0
        depth = depth if depth >= 0 else call.dp
        if depth >= 0:
            self.put(DP, sample, 0, depth)
        if has_ad:
            self.tally.has_ad = True
            for k in range(self.allele_count):
                code = max(value(&self.site.ad, sample, self.alleles[k]), MISSING)
                self.put(AD, sample, k, code)
                self.allele_tallies[k].depth += max(code, 0)
                total += max(code, 0)
        elif depth > 0 and self.allele_count > 1:
            for k in range(self.allele_count):
                self.put(AD, sample, k, 0 if k else depth)
        return total

    cdef State copy_call(self, const Call* call, int64_t sample) noexcept nogil:
        if call.is_emptied:
            return EMPTIED
        self.put_depths(call, sample)
        return KEPT

    cdef State call_reference(self, Call* call, int64_t sample) noexcept nogil:
        call.is_phased = False
        if call.dp >= 0:
            self.put(DP, sample, 0, call.dp)
            self.tally.hom_ref_depth += call.dp
        return EMPTIED

    cdef void make_non_variant(self, const Call* calls) noexcept nogil:
        """A hom-ref's GQ is now one against any other allele, and so is renamed."""
        cdef int64_t sample
        cdef int32_t gq
        self.is_used[GQ] = self.is_used[PL] = self.is_used[DP] = False
        for sample in range(self.site.samples):
            gq = calls[sample].gq if self.out[DP][sample] > 0 else MISSING
            self.put_genotype(calls + sample, sample, NULL, 0 if gq > 0 else MISSING)
            if gq >= 0:
                self.put(RGQ, sample, 0, min(gq, MAX_GQ))
                self.is_used[DP] = True
            else:
                self.out[DP][sample] = PADDING

    cdef int call_sample(self, Call* call, int64_t sample) except -1 nogil:
        cdef int64_t genotype[MAX_PLOIDY]
        cdef int64_t k, allele, best = 0, alts = 0, absent = 0
        cdef bint is_homozygous = True
        if call.is_emptied or has_no_reads(call):
            call.gq, call.is_phased = MISSING, False
            self.put_genotype(call, sample, NULL, MISSING)
            return EMPTIED
        for k in range(call.ploidy):
            allele = MISSING if call.is_no_call else allele_of(value(&self.site.gt, sample, k))
            genotype[k] = self.renumbered[allele] if allele >= 0 else MISSING
        if call.has_pl:
            best = self.call_by_pl(call, sample, genotype)
        for k in range(call.ploidy):
            alts, absent = alts + (genotype[k] > 0), absent + (genotype[k] < 0)
            is_homozygous &= genotype[k] == genotype[0]
        self.tally.called_before += call.ploidy - absent
        if alts == absent == 0:
            k = first_value(&self.site.min_dp, sample)
            self.tally.hom_ref_depth += k if k >= 0 else max(call.dp, 0)
            if call.gq == 0 and call.dp <= 0:
                absent = call.ploidy
        self.put_genotype(call, sample, genotype if absent < call.ploidy else NULL, MISSING)
        self.tally.called += call.ploidy - absent
        for k in range(call.ploidy if alts else 0):
            self.allele_tallies[max(genotype[k], 0)].count += 1
            self.tally.has_alt = True
        if call.gq >= 0:
            self.put(GQ, sample, 0, min(call.gq, MAX_GQ))
        k = self.put_depths(call, sample)
        if alts and not absent:
            self.tally_carrier(call, sample, k)
        if self.site.sb.width:
            self.tally_strands(sample)
        if call.ploidy == 2 and (call.has_pl or (not absent and call.gq >= 0)):
            self.tally_diploid(call, best, not absent)
        return HOM_ALT if alts and is_homozygous else KEPT

    cdef inline int64_t call_by_pl(self, Call* call, int64_t sample, int64_t* genotype) except -1 nogil:
        """Write PL, leave it in `pls`, set GQ and the genotype, and return the best one's number."""
        if call.ploidy != self.planned_ploidy:
            plan_sources(self.alleles, self.allele_count, call.ploidy, &self.sources)
            self.planned_ploidy, self.pls.size = call.ploidy, 0
            extend(&self.pls, self.sources.size)
        cdef const int64_t* sources = <int64_t*>self.sources.data
        cdef int64_t* pls = <int64_t*>self.pls.data
        cdef int64_t k, best = 0, total = 0, count = self.sources.size // sizeof(int64_t)
        cdef int64_t lowest = 1L << 40, second = 1L << 40
        for k in range(count):
            pls[k] = value(&self.site.pl, sample, sources[k])
            best = k if pls[k] < lowest else best
            lowest, second = min(lowest, pls[k]), min(second, max(lowest, pls[k]))
        for k in range(count):
            pls[k] -= lowest
            self.put(PL, sample, k, pls[k])
            total += pls[k]
        # GATK compares log10 likelihoods with -0.1, so rounding decides what a gap of 1 is.
        cdef double gap = second / -10.0 - lowest / -10.0
        if total <= 1 and (lowest + total) / -10.0 - lowest / -10.0 >= -0.1:
            call.gq = second - lowest if call.gq >= 0 else MISSING
            return best
        call.gq = second - lowest
        for k in range(call.ploidy):
            genotype[k] = MISSING if best == 0 and gap > -0.1 else 0
        for k in range(best):
            next_genotype(genotype, call.ploidy)
        return best

    cdef inline void tally_carrier(self, const Call* call, int64_t sample, int64_t reads) noexcept nogil:
        cdef int64_t k
        self.tally.carrier_depth += reads or max(call.dp, 0)
        if reads - max(value(&self.site.ad, sample, 0), 0) > 1:
            self.tally.supported_depth += reads
            for k in range(self.allele_count):
                self.allele_tallies[k].supported_depth += max(value(&self.site.ad, sample, self.alleles[k]), 0)

    cdef inline void tally_strands(self, int64_t sample) noexcept nogil:
        cdef int64_t k, reads = 0
        if value(&self.site.sb, sample, 3) < 0:
            return
        self.tally.has_strands = True
        for k in range(4):
            reads += max(value(&self.site.sb, sample, k), 0)
        for k in range(4):
            self.tally.strands[k] += max(value(&self.site.sb, sample, k), 0)
            self.tally.deep_strands[k] += max(value(&self.site.sb, sample, k), 0) * (reads > 2)

    cdef inline void tally_diploid(self, const Call* call, int64_t best, bint is_called) noexcept nogil:
        cdef const int64_t* pls = <int64_t*>self.pls.data
        cdef double ref = 0, het = 0, hom = 1, total
        cdef int64_t allele, likeliest = 1
        cdef bint has_ref = best == 0 or self.allele_count == 2
        self.tally.diploids += 1
        self.tally.called_diploids += is_called
        if not call.has_pl:
            het = pow(10, call.gq / -10.0) if call.gq else 1.0 / 3
            self.tally.shares[0] += 1 - het if call.gq else het
            self.tally.shares[1] += het
            self.tally.shares[2] += 0 if call.gq else het
            self.tally.whole_shares[0] += 1
            return
        for allele in range(1, self.allele_count):
            has_ref |= best == with_ref(allele)
            likeliest = allele if pls[with_ref(allele)] < pls[with_ref(likeliest)] else likeliest
        if has_ref:
            ref, het = likelihood(pls[0]), likelihood(pls[with_ref(likeliest)])
            hom = likelihood(pls[with_ref(likeliest) + likeliest])
            total = ref + het + hom
            ref, het, hom = ref / total, het / total, hom / total
        self.tally.shares[0] += ref
        self.tally.shares[1] += het
        self.tally.shares[2] += hom
        self.tally.whole_shares[0] += ref >= 0.5
        self.tally.whole_shares[1] += het >= 0.5 and het != ref
        self.tally.whole_shares[2] += hom >= 0.5 and hom != het
        if self.by_allele and is_called:
            self.tally_alleles(pls)

    cdef void tally_alleles(self, const int64_t* pls) noexcept nogil:
        cdef int64_t first, second
        cdef double share, total = 0
        for first in range(with_ref(self.allele_count)):
            total += likelihood(pls[first])
        for second in range(self.allele_count):
            for first in range(second + 1):
                share = likelihood(pls[with_ref(second) + first]) / total
                self.allele_tallies[first].expected_count += share
                self.allele_tallies[second].expected_count += share
                self.allele_tallies[first].heterozygotes += share * (first != second)
                self.allele_tallies[second].heterozygotes += share * (first != second)


cdef inline int64_t with_ref(int64_t allele) noexcept nogil:
    """The number of the diploid genotype of REF and that allele."""
    return allele * (allele + 1) // 2


def cut_field(
    column, str number, const Site[::1] sites, const Chosen[::1] chosen, const uint8_t[:, ::1] states
):
    cdef View view = view_of(column)
    cdef Buffer out = Buffer(NULL, 0, 0), lengths = Buffer(NULL, 0, 0), plan = Buffer(NULL, 0, 0)
    cdef int64_t alleles[MAX_ALLELES]
    cdef bint follows_alleles = number in ("A", "R", "G"), by_genotype = number == "G"
    cdef int64_t skipped = number == "A", samples = states.shape[1]
    cdef int64_t index, site, sample, k, first, width, count, kept, ploidy, planned, source, used
    cdef View target = View(NULL, NULL, view.itemsize)
    try:
        with nogil:
            for index in range(chosen.shape[0]):
                site, kept = chosen[index].site, list_alleles(chosen[index].kept, alleles)
                first, width = view.offsets[site], length_of(view, site) // samples
                # A call with too few values gets a `.` for each that it lacks.
                count = max(width, kept) if follows_alleles and width else width
                target.values, planned, used = extend(&out, count * samples * view.itemsize), 0, 0
                for k in range(count * samples):
                    store(target, k, PADDING)
                for sample in range(samples if width else 0):
                    count = width
                    while count and load(view, first + (count - 1) * samples + sample) == PADDING:
                        count -= 1
                    if count == 1 and load(view, first + sample) == MISSING:
                        continue
                    if not count or states[index, sample] == EMPTIED:
                        continue
                    if not follows_alleles:
                        for k in range(count):
                            store(target, k * samples + sample, load(view, first + k * samples + sample))
                        used = max(used, count)
                        continue
                    ploidy = implied_ploidy(sites[site].allele_count, count) if by_genotype else 1
                    if ploidy and ploidy != planned:
                        plan_sources(alleles, kept, ploidy, &plan)
                        planned = ploidy
                    for k in range(<int64_t>(plan.size // sizeof(int64_t)) - skipped if ploidy else 0):
                        source, used = (<int64_t*>plan.data)[k + skipped] - skipped, max(used, k + 1)
                        store(
                            target,
                            k * samples + sample,
                            load(view, first + source * samples + sample) if source < count else MISSING,
                        )
                out.size = target.values - out.data + used * samples * view.itemsize
                append_int64(&lengths, used * samples)
        return Ragged(drain_offsets(&lengths, chosen.shape[0]), drain(&out, column.values.dtype), column.tokens)
    finally:
        release(&out)
        release(&lengths)
        release(&plan)
