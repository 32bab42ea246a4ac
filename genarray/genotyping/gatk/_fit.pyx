"""Fits a site's allele frequencies to its samples' likelihoods, as GATK does."""

cimport cython
from libc.math cimport INFINITY, fabs, log10, pow
from libc.stdint cimport int16_t, int64_t, uint8_t
from libc.string cimport memset

from genarray.core._buffer cimport Buffer, extend, release
from genarray.core._genotypes cimport MAX_PLOIDY
from genarray.genotyping.gatk._calls cimport (
    Call, Columns, SiteCalls, calls_at, columns_of, has_no_reads, likelihood, prepared,
    value,
)
from genarray.sites._genotype_order cimport genotype_count, next_genotype, plan_sources
from genarray.sites._resolve cimport Site

import numpy as np

cdef double SETTLED = 0.1  # GATK stops here, and going on would change QUAL
# Within these, a product of a prior and a likelihood loses no digit that counts.
cdef double LOWEST_PRIOR = -60, LEAST_WEIGHT = 1e-220, LEAST_PRODUCT = 1e-80

cdef struct Genotype:
    uint64_t alleles  # a bit for each
    double log_ways, log_prior, prior
    double weight  # of the sample in hand
    double posterior  # summed over the samples

# The samples of one ploidy. The last three are places in the fitter's buffers.
cdef struct Group:
    int64_t ploidy, genotype_count, samples
    bint needs_logs
    int64_t genotypes, copies, pls

cdef Fit fit_template
cdef AlleleFit allele_template
FIT = np.asarray(<Fit[:1]>&fit_template).dtype
ALLELE_FIT = np.asarray(<AlleleFit[:1]>&allele_template).dtype


@cython.final
cdef class Fitter:
    cdef double ref_pseudocount, snp_pseudocount, indel_pseudocount, threshold
    cdef int64_t max_alts
    cdef Buffer calls, groups, genotypes, copies, pls, sources
    cdef int64_t alleles[MAX_ALLELES]  # those in the fit, by the site's numbers
    cdef int64_t allele_count, group_count

    def __init__(self, options):
        self.ref_pseudocount = options.heterozygosity / options.heterozygosity_stdev ** 2
        self.snp_pseudocount = options.heterozygosity * self.ref_pseudocount
        self.indel_pseudocount = options.indel_heterozygosity * self.ref_pseudocount
        self.threshold = options.standard_min_confidence_threshold_for_calling
        self.max_alts = min(options.max_alternate_alleles, MAX_ALLELES)

    def __dealloc__(self):
        release(&self.calls)
        release(&self.groups)
        release(&self.genotypes)
        release(&self.copies)
        release(&self.pls)
        release(&self.sources)

    def fit(
        self, calls, const Site[::1] sites, const uint8_t[::1] has_depth, const uint64_t[::1] snps,
        const int64_t[::1] offsets,
    ):
        cdef Columns columns = columns_of(calls)
        found = np.zeros(sites.shape[0], FIT), np.zeros(offsets[sites.shape[0]], ALLELE_FIT)
        cdef Fit[::1] fits = found[0]
        cdef AlleleFit[::1] alleles = found[1]
        cdef SiteCalls here
        cdef int64_t site
        self.calls.size = 0
        extend(&self.calls, columns.samples * sizeof(Call))
        with nogil:
            for site in range(sites.shape[0]):
                here, fits[site].sample = calls_at(&columns, &sites[0], site), -1
                if here.alleles > MAX_ALLELES:
                    fits[site].outcome = TOO_MANY_ALLELES
                elif here.alleles == 1 or not has_depth[site]:
                    fits[site].outcome = UNFITTED
                elif self.prepare(&here, &fits[site]):
                    self.choose_alleles(&here)
                    self.gather(&here)
                    self.iterate(snps[sites[site].layout], &alleles[offsets[site]])
                    self.conclude(sites[site].star, &fits[site], &alleles[offsets[site]])
        return found

    cdef bint prepare(self, const SiteCalls* site, Fit* fit) noexcept nogil:
        """Whether the site can be fitted."""
        cdef Call* calls = <Call*>self.calls.data
        cdef int64_t sample
        cdef bint has_pl = False
        for sample in range(site.samples):
            calls[sample] = prepared(site, sample)
            has_pl |= calls[sample].has_pl
            if calls[sample].has_bad_pl:
                fit.outcome, fit.sample = BAD_PL, sample
                return False
            if not (calls[sample].has_pl or calls[sample].is_hom_ref or calls[sample].is_no_call):
                fit.outcome, fit.sample = LACKS_PL, sample
                return False
        fit.outcome = FITTED if has_pl else LACKS_PL
        return has_pl

    cdef void choose_alleles(self, const SiteCalls* site) noexcept nogil:
        cdef const Call* calls = <Call*>self.calls.data
        cdef int64_t scores[MAX_ALLELES]
        cdef int64_t genotype[MAX_PLOIDY]
        cdef int64_t sample, number, best, allele, other, better, ploidy, gain
        memset(scores, 0, sizeof(scores))
        for sample in range(site.samples if site.alleles - 1 > self.max_alts else 0):
            ploidy, best = calls[sample].ploidy, 0
            for number in range(genotype_count(site.alleles, ploidy) * calls[sample].has_pl):
                if value(&site.pl, sample, number) < value(&site.pl, sample, best):
                    best = number
            memset(genotype, 0, ploidy * sizeof(int64_t))
            for number in range(best):
                next_genotype(genotype, ploidy)
            gain = value(&site.pl, sample, 0) - value(&site.pl, sample, best)
            for number in range(ploidy):
                if number == 0 or genotype[number] != genotype[number - 1]:
                    scores[genotype[number]] += gain
        self.alleles[0], self.allele_count = 0, 1
        for allele in range(1, site.alleles):
            better = 0
            for other in range(1, site.alleles):
                better += scores[other] + (other < allele) > scores[allele]
            if better < self.max_alts:
                self.alleles[self.allele_count] = allele
                self.allele_count += 1

    cdef int gather(self, const SiteCalls* site) except -1 nogil:
        """Group by ploidy the samples that take part, with their PLs for the chosen alleles."""
        cdef Call* calls = <Call*>self.calls.data
        cdef Call* call
        cdef int64_t sample, ploidy = MAX_PLOIDY + 1, following
        cdef bint takes_part
        self.groups.size = self.genotypes.size = self.copies.size = self.pls.size = 0
        self.group_count = 0
        for sample in range(site.samples):
            call = calls + sample
            takes_part = call.has_pl or (call.is_hom_ref and call.ploidy == 2 and call.gq >= 0)
            if not takes_part or (self.allele_count < site.alleles and has_no_reads(call)):
                call.ploidy = MAX_PLOIDY + 1
            ploidy = min(ploidy, call.ploidy)
        while ploidy <= MAX_PLOIDY:
            self.add_group(ploidy)
            following = MAX_PLOIDY + 1
            for sample in range(site.samples):
                if calls[sample].ploidy == ploidy:
                    self.add_sample(site, calls + sample, sample)
                elif calls[sample].ploidy > ploidy:
                    following = min(following, calls[sample].ploidy)
            ploidy = following

    cdef int add_group(self, int64_t ploidy) except -1 nogil:
        cdef int64_t count = plan_sources(self.alleles, self.allele_count, ploidy, &self.sources)
        cdef int64_t alleles[MAX_PLOIDY]
        cdef int64_t number, k
        (<Group*>extend(&self.groups, sizeof(Group)))[0] = Group(
            ploidy, count, 0, False, self.genotypes.size, self.copies.size, self.pls.size
        )
        self.group_count += 1
        cdef Genotype* genotypes = <Genotype*>extend(&self.genotypes, count * sizeof(Genotype))
        cdef int16_t* copies = <int16_t*>extend(&self.copies, count * self.allele_count * 2)
        memset(copies, 0, count * self.allele_count * 2)
        memset(alleles, 0, ploidy * sizeof(int64_t))
        for number in range(count):
            genotypes[number].alleles, genotypes[number].log_ways = 0, 0
            for k in range(ploidy):
                copies[alleles[k]] += 1
                genotypes[number].alleles |= <uint64_t>1 << alleles[k]
                genotypes[number].log_ways += log10(<double>(k + 1) / copies[alleles[k]])
            copies += self.allele_count
            next_genotype(alleles, ploidy)

    cdef inline int add_sample(
        self, const SiteCalls* site, const Call* call, int64_t sample
    ) except -1 nogil:
        cdef Group* group = <Group*>self.groups.data + self.group_count - 1
        cdef const Genotype* genotypes = <Genotype*>(self.genotypes.data + group.genotypes)
        cdef const int64_t* sources = <int64_t*>self.sources.data
        cdef int32_t* pls = <int32_t*>extend(&self.pls, group.genotype_count * sizeof(int32_t))
        cdef int64_t number
        cdef int32_t lowest = 0x7FFFFFFF
        group.samples += 1
        for number in range(group.genotype_count):
            if call.has_pl:
                pls[number] = value(&site.pl, sample, sources[number])
            else:  # a reblocked gVCF keeps only GQ
                pls[number] = call.gq * (number > 0) * (1 if genotypes[number].alleles & 1 else 10)
            lowest = min(lowest, pls[number])
        for number in range(group.genotype_count):
            pls[number] -= lowest

    cdef void set_priors(self, const double* frequencies) noexcept nogil:
        cdef double logs[MAX_ALLELES]
        cdef Group* group
        cdef Genotype* genotypes
        cdef const int16_t* copies
        cdef int64_t index, number, allele
        cdef double highest
        for allele in range(self.allele_count):
            logs[allele] = log10(frequencies[allele])
        for index in range(self.group_count):
            group, highest = <Group*>self.groups.data + index, -INFINITY
            genotypes = <Genotype*>(self.genotypes.data + group.genotypes)
            copies, group.needs_logs = <int16_t*>(self.copies.data + group.copies), False
            for number in range(group.genotype_count):
                genotypes[number].log_prior = genotypes[number].log_ways
                for allele in range(self.allele_count):
                    genotypes[number].log_prior += copies[allele] * logs[allele]
                highest, copies = max(highest, genotypes[number].log_prior), copies + self.allele_count
            for number in range(group.genotype_count):
                genotypes[number].prior = pow(10, genotypes[number].log_prior - highest)
                genotypes[number].posterior = 0
                group.needs_logs |= genotypes[number].log_prior - highest < LOWEST_PRIOR

    cdef void count_copies(self, double* counts) noexcept nogil:
        """Those that the samples' posteriors expect of each allele."""
        cdef const Group* group
        cdef Genotype* genotypes
        cdef const int16_t* copies
        cdef const int32_t* pls
        cdef int64_t index, sample, number, allele, count
        cdef double scale
        memset(counts, 0, self.allele_count * sizeof(double))
        for index in range(self.group_count):
            group = <Group*>self.groups.data + index
            genotypes, count = <Genotype*>(self.genotypes.data + group.genotypes), group.genotype_count
            pls, copies = <int32_t*>(self.pls.data + group.pls), <int16_t*>(self.copies.data + group.copies)
            for sample in range(group.samples):
                scale = 1 / weigh(group, genotypes, pls + sample * count)
                for number in range(count):
                    genotypes[number].posterior += genotypes[number].weight * scale
            for number in range(count):
                for allele in range(self.allele_count):
                    counts[allele] += copies[allele] * genotypes[number].posterior
                copies += self.allele_count

    cdef void iterate(self, uint64_t snps, AlleleFit* fits) noexcept nogil:
        """Leaves the priors of the last frequencies."""
        cdef double frequencies[MAX_ALLELES]
        cdef double counts[MAX_ALLELES]
        cdef double earlier[MAX_ALLELES]
        cdef double change = INFINITY, total
        cdef int64_t allele, own
        for allele in range(self.allele_count):
            frequencies[allele], earlier[allele] = 1.0 / self.allele_count, 0
        self.set_priors(frequencies)
        while change > SETTLED:
            self.count_copies(counts)
            change = total = 0
            for allele in range(self.allele_count):
                own = self.alleles[allele]
                change = max(change, fabs(counts[allele] - earlier[allele]))
                earlier[allele], fits[own].count = counts[allele], <int32_t>(counts[allele] + 0.5)
                frequencies[allele] = counts[allele] + (
                    self.ref_pseudocount if own == 0
                    else self.snp_pseudocount if snps >> own & 1
                    else self.indel_pseudocount
                )
                total += frequencies[allele]
            for allele in range(self.allele_count):
                frequencies[allele] /= total
            self.set_priors(frequencies)

    cdef void conclude(self, int64_t star, Fit* fit, AlleleFit* fits) noexcept nogil:
        """For each ALT the chance that no sample has it, and in REF's place that none has any."""
        cdef uint64_t barred[MAX_ALLELES]
        cdef double products[MAX_ALLELES]
        cdef const Group* group
        cdef Genotype* genotypes
        cdef const int32_t* pls
        cdef int64_t index, sample, number, allele, count
        cdef double total, weight
        barred[0] = 0
        for allele in range(self.allele_count):
            products[allele] = 1
            if allele:
                barred[allele] = <uint64_t>1 << allele
                barred[0] |= barred[allele] * (self.alleles[allele] != star)
        for index in range(self.group_count):
            group = <Group*>self.groups.data + index
            genotypes, count = <Genotype*>(self.genotypes.data + group.genotypes), group.genotype_count
            for sample in range(group.samples):
                pls = <int32_t*>(self.pls.data + group.pls) + sample * count
                total = weigh(group, genotypes, pls)
                for allele in range(self.allele_count):
                    weight = 0
                    for number in range(count):
                        weight += 0 if genotypes[number].alleles & barred[allele] else genotypes[number].weight
                    if weight < LEAST_WEIGHT:
                        fits[self.alleles[allele]].absence += (
                            log_weight(genotypes, pls, count, barred[allele])
                            - log_weight(genotypes, pls, count, 0)
                        )
                        continue
                    products[allele] *= min(weight / total, 1.0)
                    if products[allele] < LEAST_PRODUCT:
                        fits[self.alleles[allele]].absence += log10(products[allele])
                        products[allele] = 1
        for allele in range(self.allele_count):
            number = self.alleles[allele]
            fits[number].absence += log10(products[allele])
            fit.fitted |= <uint64_t>1 << number
            if allele and fits[number].absence + 1e-10 < self.threshold / -10:
                fit.likely |= <uint64_t>1 << number
        fit.no_variant = fits[0].absence


cdef inline double weigh(const Group* group, Genotype* genotypes, const int32_t* pls) noexcept nogil:
    """Set the weights in proportion to one sample's posteriors, and return their sum."""
    cdef double total = 0
    cdef double scale = log_weight(genotypes, pls, group.genotype_count, 0) if group.needs_logs else 0
    cdef int64_t number
    for number in range(group.genotype_count):
        if group.needs_logs:
            genotypes[number].weight = pow(10, genotypes[number].log_prior - pls[number] / 10.0 - scale)
        else:
            genotypes[number].weight = genotypes[number].prior * likelihood(pls[number])
        total += genotypes[number].weight
    return total


cdef double log_weight(
    const Genotype* genotypes, const int32_t* pls, int64_t count, uint64_t barred
) noexcept nogil:
    """Of the genotypes that have none of those alleles."""
    cdef double highest = -INFINITY, total = 0
    cdef int64_t number
    for number in range(count):
        if not genotypes[number].alleles & barred:
            highest = max(highest, genotypes[number].log_prior - pls[number] / 10.0)
    for number in range(count):
        if not genotypes[number].alleles & barred:
            total += pow(10, genotypes[number].log_prior - pls[number] / 10.0 - highest)
    return highest + log10(total)
