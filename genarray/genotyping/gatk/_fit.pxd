from libc.stdint cimport int32_t, uint64_t

cpdef enum:
    MAX_ALLELES = 50

cpdef enum Outcome:
    FITTED
    UNFITTED  # it has no ALT or no depth
    TOO_MANY_ALLELES
    LACKS_PL
    BAD_PL

cdef struct Fit:
    double no_variant  # log10 of the chance that no sample has an ALT but `*`
    uint64_t fitted, likely  # a bit for each allele that was in the fit, and that passes the threshold
    int32_t outcome
    int32_t sample  # whose PL is bad or lacking, or -1

cdef struct AlleleFit:
    double absence  # log10 of the chance that no sample has it
    int32_t count  # its expected copies, rounded
