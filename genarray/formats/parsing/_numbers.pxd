# Reads one coded value. Each function returns where it stopped; the caller checks that a separator
# is there. None passes a line's end, since a line end is part of no number, but they may look
# up to SLACK bytes beyond it.

from libc.errno cimport errno
from libc.stdint cimport INT64_MIN, int64_t, uint32_t, uint64_t
from libc.stdlib cimport strtod, strtoll
from libc.string cimport memchr, memcpy

from genarray.core._layout cimport MISSING, PADDING, float_code, integer_code

cdef extern from "genarray/formats/parsing/vectors.h":
    # A bit for each of 16, 32, 48 or 64 bytes; the higher bits are set.
    uint64_t non_digits_among(const char* p, int count) noexcept nogil
    # The same for the bytes that are `wanted`; the higher bits are clear.
    uint64_t equals_among(const char* p, int count, char wanted) noexcept nogil

cdef extern from *:
    int trailing_zeros "__builtin_ctzll"(uint64_t word) noexcept nogil
    bint likely(bint condition) noexcept nogil

cdef enum:
    SLACK = 80


cdef inline uint64_t non_digits(const char* p) noexcept nogil:
    return non_digits_among(p, 64)


cdef inline uint64_t word_at(const char* p) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, p, 8)
    return word


cdef inline uint32_t four_digits(uint32_t word) noexcept nogil:
    """Their number, from a value in each byte."""
    return (word * 2561U >> 8 & 0x00FF00FFU) * 6553601U >> 16


cdef inline uint64_t eight_digits(uint64_t word) noexcept nogil:
    word = (word * 2561) >> 8 & 0x00FF00FF00FF00FFULL  # pairs of digits, then fours, then all
    word = (word * 6553601) >> 16 & 0x0000FFFF0000FFFFULL
    return (word * 42949672960001ULL) >> 32


cdef inline const char* read_long(const char* p, int64_t* value) noexcept nogil:
    """Read one to seven digits with no branch on their number; for anything else, return `p`."""
    cdef uint64_t word = word_at(p) ^ 0x3030303030303030ULL
    cdef uint64_t others = (word | (word + 0x7676767676767676ULL)) & 0x8080808080808080ULL
    cdef int bits = trailing_zeros(others | 0x8000000000000000ULL) - 7
    if others == 0 or bits == 0:
        return p
    value[0] = eight_digits(word << 64 - bits)
    return p + (bits >> 3)


cdef inline const char* read_short(const char* p, int64_t* value) noexcept nogil:
    """The same for one to three digits, in half the instructions."""
    cdef uint32_t word = <uint32_t>word_at(p) ^ 0x30303030U
    cdef uint32_t others = (word | (word + 0x76767676U)) & 0x80808080U
    if others == 0 or others & 0x80:
        return p
    cdef unsigned int bits = trailing_zeros(others)
    value[0] = four_digits(word << (39 - bits))
    return p + (bits >> 3)


cdef inline uint32_t short_number(const char* p, uint64_t digits) noexcept nogil:
    """Of one to four digits, whose number is known."""
    return four_digits(<uint32_t>word_at(p) << (-8 * digits & 31) & 0x0F0F0F0FU)


cdef inline bint is_digit(char character) noexcept nogil:
    return <unsigned char>(character - c'0') < 10


cdef inline const char* find(const char* start, const char* end, char wanted) noexcept nogil:
    """The first `wanted`, or else `end`."""
    if start >= end:
        return end
    cdef const char* found = <const char*>memchr(start, wanted, end - start)
    return end if found == NULL else found


cdef inline const char* find_near(const char* start, const char* end, char wanted) noexcept nogil:
    """The same, without a call if it is among the first few bytes. SLACK must follow `end`."""
    if start >= end:
        return end
    cdef uint64_t found = equals_among(start, 32, wanted)
    return min(start + trailing_zeros(found), end) if found else find(start + 32, end, wanted)


cdef inline const char* read_digits(const char* p, int64_t* value) noexcept nogil:
    """More than 18 digits overflow `value`; callers check the distance moved."""
    cdef uint64_t total = 0
    cdef const char* stop = read_long(p, value)
    if likely(stop != p):
        return stop
    if is_digit(p[0]):  # at least eight, as in most of a genome's positions
        total, p = eight_digits(word_at(p) & 0x0F0F0F0F0F0F0F0FULL), p + 8
    while is_digit(p[0]):
        total = total * 10 + (p[0] - c'0')
        p += 1
    value[0] = <int64_t>total
    return p


cdef inline const char* read_integer(const char* p, int64_t* value) noexcept nogil:
    global errno
    cdef const char* stop = read_short(p, value)
    if likely(stop != p):
        return stop
    stop = read_long(p, value)
    if stop != p:
        return stop
    if not is_digit(p[1] if p[0] == c'-' or p[0] == c'+' else p[0]):
        value[0] = MISSING
        return p + (p[0] == c'.')
    errno = 0
    value[0] = strtoll(p, <char**>&stop, 10)
    if errno or value[0] < INT64_MIN - PADDING:
        return p
    value[0] = integer_code(value[0])
    return stop


cdef inline const char* read_float(const char* p, int64_t* bits) noexcept nogil:
    cdef const char* digits = p + (p[0] == c'-')
    cdef int64_t whole, fraction = 0, scale = 1
    cdef const char* point = read_digits(digits, &whole)
    cdef const char* stop = read_digits(point + 1, &fraction) if point[0] == c'.' else point
    cdef double number
    if point > digits and stop - digits < 16 and (stop[0] | 32) != c'e':
        # Both operands are exact in a double, so the quotient is correctly rounded.
        while point + 1 < stop:
            scale *= 10
            point += 1
        number = <double>(whole * scale + fraction) / scale
        if digits > p:
            number = -number
    else:
        stop = p
        if p[0] > c' ':  # strtod would skip white space, and with it the end of the line
            number = strtod(p, <char**>&stop)
        if stop == p:
            bits[0] = MISSING
            return p + (p[0] == c'.')
    bits[0] = float_code(<float>number)
    return stop
