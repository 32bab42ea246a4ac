"""The exact test of Hardy-Weinberg equilibrium, with Graffelman and Weir's haploid males.

The p-value is the chance of all the tables with these allele counts that are no likelier than the
observed one. The terms fall on both sides of their mode, so each tail is found by bisection and
summed only until the rest no longer counts. A test then takes about the root of the samples.
"""

from libc.math cimport M_LN2, NAN, exp, lgamma, log
from libc.stdint cimport int64_t
from libc.string cimport memcmp

cdef enum:
    REMEMBERED = 4096

cdef double TIE = 1e-7  # of a logarithm, above its rounding error at millions of samples
cdef double NEGLIGIBLE = 1e-13
cdef double UNDERFLOW = -800

# Some diploids and their copies of the rarer allele. Each number of its homozygotes is a table.
cdef struct Diploids:
    const double* factorials
    int64_t count, copies
    double constant


def fill_log_factorials(double[::1] out):
    cdef Py_ssize_t n
    for n in range(out.shape[0]):
        out[n] = lgamma(n + 1)


cdef inline double log_choose(const double* factorials, int64_t n, int64_t k) noexcept nogil:
    return factorials[n] - factorials[k] - factorials[n - k]


cdef inline Diploids diploids(const double* factorials, int64_t count, int64_t copies) noexcept nogil:
    cdef double constant = factorials[count] - log_choose(factorials, 2 * count, copies)
    return Diploids(factorials, count, min(copies, 2 * count - copies), constant)


cdef inline double log_chance(const Diploids* d, int64_t homs) noexcept nogil:
    cdef int64_t hets = d.copies - 2 * homs
    return (
        d.constant + hets * M_LN2
        - d.factorials[homs] - d.factorials[hets] - d.factorials[d.count - homs - hets]
    )


cdef double tail(const Diploids* d, int64_t mode, int64_t end, double bound) noexcept nogil:
    """The tables from the mode to that end that are within the bound, as a multiple of it."""
    cdef int64_t middle, above = mode, first = end
    cdef double term, total = 0, homs, hets, others
    if log_chance(d, end) > bound:
        return 0
    while first - above > 1 or above - first > 1:
        middle = (first + above) // 2
        if log_chance(d, middle) > bound:
            above = middle
        else:
            first = middle
    term, homs, hets = exp(log_chance(d, first) - bound), first, d.copies - 2 * first
    others = d.count - homs - hets
    while term > NEGLIGIBLE * total:
        total += term
        if end > mode:
            term *= hets * (hets - 1) / (4 * (homs + 1) * (others + 1))
            homs, hets, others = homs + 1, hets - 2, others + 1
        else:
            term *= 4 * homs * others / ((hets + 1) * (hets + 2))
            homs, hets, others = homs - 1, hets + 2, others - 1
    return total


cdef double tails(const Diploids* d, double bound) noexcept nogil:
    """All the tables whose logarithm is within the bound, as a multiple of the bound's chance."""
    cdef int64_t last = d.copies // 2, mode = min(d.copies * d.copies // (4 * d.count + 1), last)
    while mode < last and log_chance(d, mode + 1) > log_chance(d, mode):
        mode += 1
    while mode and log_chance(d, mode - 1) > log_chance(d, mode):
        mode -= 1
    if log_chance(d, mode) <= bound:
        return exp(-bound)
    return tail(d, mode, 0, bound) + tail(d, mode, last, bound)


cdef inline double log_split(
    const double* factorials, int64_t count, int64_t males, int64_t copies, int64_t in_males
) noexcept nogil:
    """The chance that the males have so many of the copies."""
    return (
        log_choose(factorials, males, in_males)
        + log_choose(factorials, 2 * count, copies - in_males)
        - log_choose(factorials, 2 * count + males, copies)
    )


cdef double p_value(const double* factorials, const int64_t* table) noexcept nogil:
    cdef int64_t count = table[0] + table[1] + table[2], males = table[3] + table[4]
    cdef int64_t copies = 2 * table[0] + table[1] + table[3], in_males, usual, step
    cdef Diploids d = diploids(factorials, count, copies - table[3])
    cdef double split = log_split(factorials, count, males, copies, table[3]), total = 0
    cdef double bound = split + log_chance(&d, min(table[0], table[2])) + TIE
    cdef double faint = bound + log(NEGLIGIBLE)
    if not count + males:
        return NAN
    if bound < UNDERFLOW:
        return 0
    usual = (males + 1) * (copies + 1) // (2 * count + males + 2)
    for step in range(-1, 2, 2):
        in_males = usual + (step > 0)
        while max(copies - 2 * count, 0) <= in_males <= min(copies, males):
            split = log_split(factorials, count, males, copies, in_males)
            if split < faint:
                break
            d = diploids(factorials, count, copies - in_males)
            total += tails(&d, bound - split)
            in_males += step
    total = exp(bound + log(total))
    return 1 if total > 1 - TIE else total


def exact_tests(const int64_t[:, ::1] tables, const double[::1] log_factorials, double[::1] out):
    cdef Py_ssize_t row, slot
    cdef const int64_t* table
    cdef Py_ssize_t latest[REMEMBERED]  # rare variants, and small groups, repeat a few tables
    for slot in range(REMEMBERED):
        latest[slot] = -1
    with nogil:
        for row in range(tables.shape[0]):
            table = &tables[row, 0]
            slot = (table[0] * 613 + table[1] * 37 + table[2]) & (REMEMBERED - 1)
            if latest[slot] >= 0 and memcmp(table, &tables[latest[slot], 0], 8 * tables.shape[1]) == 0:
                out[row] = out[latest[slot]]
            else:
                out[row], latest[slot] = p_value(&log_factorials[0], table), row
