# Reads a sample that has the same form as the record's earlier ones: perhaps a diploid GT, then
# only short integers. Knowing where every separator is beforehand, it need not wait for one number
# to end before it starts on the next.

from libc.stdint cimport int64_t, uint64_t

from genarray.core._genotypes cimport FIRST, PIPE, SLASH, code_of
from genarray.core._layout cimport PADDING
from genarray.formats.parsing._columns cimport GENOTYPE, INTEGER, Column
from genarray.formats.parsing._numbers cimport non_digits, short_number, trailing_zeros

cdef enum:
    REACH = 64  # a regular sample is shorter, and this much text must follow its start
    MAX_HOLES = 24

cdef struct Pattern:
    bint usable
    int64_t* alleles[2]  # NULL without GT
    char gt_closer
    int hole_count
    int64_t* planes[MAX_HOLES]
    char closers[MAX_HOLES]


cdef inline void learn_pattern(
    Pattern* pattern, Column** keys, Py_ssize_t key_count, int64_t stride
) noexcept nogil:
    """The pattern points into the planes, and so holds only until one is added."""
    cdef Py_ssize_t key, element
    cdef int64_t* planes
    cdef char closer
    pattern.usable, pattern.hole_count = False, 0
    pattern.alleles[0] = NULL
    for key in range(key_count):
        planes, closer = <int64_t*>keys[key].planes.data, c':' if key + 1 < key_count else c'\t'
        if key == 0 and keys[key].kind == GENOTYPE and keys[key].width == 2:
            pattern.alleles[0], pattern.alleles[1] = planes, planes + stride
            pattern.gt_closer = closer
        elif keys[key].kind == INTEGER and 0 < keys[key].width <= MAX_HOLES - pattern.hole_count:
            for element in range(keys[key].width):
                pattern.planes[pattern.hole_count] = planes + element * stride
                pattern.closers[pattern.hole_count] = c','
                pattern.hole_count += 1
            pattern.closers[pattern.hole_count - 1] = closer
        else:
            return
    pattern.usable = True


cdef inline bint is_simple(const char* p, unsigned char digit_limit) noexcept nogil:
    """A genotype of two one-digit alleles, as nearly all are."""
    return (
        (<unsigned char>(p[0] - c'0') <= digit_limit)
        & (<unsigned char>(p[2] - c'0') <= digit_limit)
        & ((p[1] == c'/') | (p[1] == c'|'))
        & ((p[3] == c':') | (p[3] == c'\t'))
    )


cdef inline void put_simple(const char* p, int64_t* first, int64_t* second) noexcept nogil:
    first[0] = code_of(p[0] - c'0', FIRST)
    second[0] = code_of(p[2] - c'0', PIPE if p[1] == c'|' else SLASH)


cdef inline const char* read_regular(
    const Pattern* pattern, const char* p, int64_t slot, unsigned char digit_limit
) noexcept nogil:
    """Returns where the next sample starts; or NULL, leaving the slot blank, if it differs."""
    cdef uint64_t stops, start = 0, stop, misfit = 0
    cdef int hole
    if pattern.alleles[0] != NULL:
        if not is_simple(p, digit_limit) or p[3] != pattern.gt_closer:
            return NULL
        start = 4
    if pattern.hole_count:
        stops = non_digits(p) >> start << start
        for hole in range(pattern.hole_count):
            stop = trailing_zeros(stops | 1ULL << 63)
            stops &= stops - 1
            misfit |= (stop - start - 1) >> 2 | <unsigned char>(p[stop] ^ pattern.closers[hole])
            pattern.planes[hole][slot] = short_number(p + start, stop - start)
            start = stop + 1
        if misfit:
            for hole in range(pattern.hole_count):
                pattern.planes[hole][slot] = PADDING
            return NULL
    if pattern.alleles[0] != NULL:
        put_simple(p, pattern.alleles[0] + slot, pattern.alleles[1] + slot)
    return p + start
