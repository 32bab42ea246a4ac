# A site's calls, and how GATK prepares each before it looks at the others.

from libc.stdint cimport int32_t, int64_t

from genarray.core._genotypes cimport PIPE, allele_of, separator_of
from genarray.core._layout cimport MISSING, PADDING, View, length_of, view_of
from genarray.sites._genotype_order cimport genotype_count, implied_ploidy
from genarray.sites._resolve cimport Site

cdef extern from *:
    """
    #include <math.h>
    enum { HIGHEST_PL = 2400 };
    /* Beyond that they count as 0, so that no product with a prior is a slow denormal. */
    static double likelihoods[HIGHEST_PL + 2];
    __attribute__((constructor)) static void fill_likelihoods(void) {
        for (int pl = 0; pl <= HIGHEST_PL; pl++) likelihoods[pl] = pow(10, pl / -10.0);
    }
    """
    enum: HIGHEST_PL
    double likelihoods[]

# Of 32-bit integers, with a band of all the samples for each site.
cdef struct Columns:
    View gt, pl, ad, gq, dp, min_dp, sb
    int64_t samples

cdef struct Band:
    const int32_t* values
    int64_t width, samples

cdef struct SiteCalls:
    Band gt, pl, ad, gq, dp, min_dp, sb
    int64_t samples
    int64_t alleles  # without <NON_REF>, which is the last
    bint has_any_allele

cdef struct Call:
    int32_t ploidy, gq, dp  # the last two may be MISSING
    bint has_pl, has_bad_pl, is_phased
    bint is_hom_ref, is_no_call
    bint is_emptied  # it has lost all its fields


cdef inline double likelihood(int64_t pl) noexcept nogil:
    return likelihoods[min(pl, HIGHEST_PL + 1)]


cdef inline Columns columns_of(calls) except *:
    return Columns(
        view_of(calls.gt), view_of(calls.pl), view_of(calls.ad), view_of(calls.gq),
        view_of(calls.dp), view_of(calls.min_dp), view_of(calls.sb), calls.samples,
    )


cdef inline Band band_at(View view, int64_t site, int64_t samples) noexcept nogil:
    return Band(<const int32_t*>view.values + view.offsets[site], length_of(view, site) // samples, samples)


cdef inline SiteCalls calls_at(const Columns* of, const Site* sites, int64_t site) noexcept nogil:
    cdef int64_t samples = of.samples
    cdef bint has_any_allele = sites[site].any_allele >= 0
    return SiteCalls(
        band_at(of.gt, site, samples), band_at(of.pl, site, samples), band_at(of.ad, site, samples),
        band_at(of.gq, site, samples), band_at(of.dp, site, samples),
        band_at(of.min_dp, site, samples), band_at(of.sb, site, samples),
        samples, sites[site].allele_count - has_any_allele, has_any_allele,
    )


cdef inline int32_t value(const Band* band, int64_t sample, int64_t element) noexcept nogil:
    return band.values[element * band.samples + sample] if element < band.width else PADDING


cdef inline int32_t first_value(const Band* band, int64_t sample) noexcept nogil:
    return max(value(band, sample, 0), MISSING)


cdef inline bint has_no_reads(const Call* call) noexcept nogil:
    return (call.is_hom_ref or call.is_no_call) and call.gq == 0 and call.dp == 0


cdef inline Call prepared(const SiteCalls* site, int64_t sample) noexcept nogil:
    cdef Call call
    cdef int64_t code, allele, count = 0, known = 0, refs = 0, unspecified = 0, absent = 0, bits = 0
    call.ploidy, call.is_phased = 0, False
    while (code := value(&site.gt, sample, call.ploidy)) != PADDING:
        allele = allele_of(code)
        refs, absent = refs + (allele == 0), absent + (allele < 0)
        unspecified += allele >= site.alleles
        call.is_phased |= call.ploidy > 0 and separator_of(code) == PIPE
        call.ploidy += 1
    if call.ploidy == 0:
        call.ploidy = absent = 2
    call.is_hom_ref, call.is_no_call = refs == call.ploidy, absent == call.ploidy
    call.gq, call.dp = first_value(&site.gq, sample), first_value(&site.dp, sample)
    while (code := value(&site.pl, sample, count)) != PADDING:
        count, known, bits = count + 1, known + (code >= 0), bits | max(code, 0)
    call.has_pl, call.has_bad_pl, call.is_emptied = known > 0, 0 < known < count, False
    if known and count != genotype_count(site.alleles + site.has_any_allele, call.ploidy):
        count = implied_ploidy(site.alleles + site.has_any_allele, count) * call.is_no_call
        call.ploidy, call.has_bad_pl = count or call.ploidy, call.has_bad_pl or not count
    if bits == 0 and call.gq <= 0:
        call.is_no_call = True
    elif has_no_reads(&call):
        call.is_no_call, call.is_emptied, call.has_pl = True, True, False
        call.gq, call.dp, call.is_phased = MISSING, MISSING, False
    elif call.gq == 0 and value(&site.pl, sample, 0) == 0:
        call.is_no_call = True
    call.is_hom_ref = refs + unspecified == call.ploidy and not call.is_no_call
    return call
