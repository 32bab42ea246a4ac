# Numbers as text. Each function may write up to ROOM bytes, and returns where the number ends.

from libc.math cimport fabs, signbit
from libc.stdint cimport int64_t, uint32_t
from libc.stdio cimport snprintf
from libc.stdlib cimport strtof
from libc.string cimport memcpy, strpbrk

from genarray.core._layout cimport MISSING, PADDING, as_float

cdef extern from *:
    """
    /* For the codes -2 to 999: up to three characters, and their number in the top byte. */
    static uint32_t short_texts_storage[1002];
    #define short_texts (short_texts_storage + 2)
    __attribute__((constructor)) static void fill_short_texts(void) {
        short_texts[-1] = '.' | 1 << 24;
        for (int number = 0; number < 1000; number++) {
            char digits[16] = {0};
            int length = snprintf(digits, sizeof digits, "%d", number);
            memcpy(short_texts + number, digits, 3);
            short_texts[number] |= length << 24;
        }
    }
    """
    uint32_t* short_texts

cdef extern from *:
    """
    static const double tens[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12};
    """
    const double tens[]

cdef enum:
    ROOM = 32


cdef inline char* put_integer(char* p, int64_t code) noexcept nogil:
    """Of a coded integer. Padding has no text."""
    if <size_t>(code - PADDING) < 1002:
        memcpy(p, short_texts + code, 4)
        return p + (short_texts[code] >> 24)
    if code < 0:
        return p + snprintf(p, ROOM - 1, "%lld", <long long>(code - PADDING))
    p = put_integer(p, code // 1000)
    code %= 1000
    p[0], p[1], p[2] = c'0' + code // 100, c'0' + code // 10 % 10, c'0' + code % 10
    return p + 3


cdef inline char* put_plain_float(char* p, double value) noexcept nogil:
    """For a 32-bit float that needs no exponent. Its products with these tens are exact."""
    cdef double whole = 2.0 ** 52  # a sum with it has no fraction, and is rounded as printf rounds
    cdef int decimals = 5, place
    cdef int64_t digits
    if value < 1:
        decimals += 1 + (value < 0.1) + (value < 0.01) + (value < 0.001)
    else:
        decimals -= (value >= 10) + (value >= 100) + (value >= 1e3) + (value >= 1e4) + (value >= 1e5)
    while True:
        digits = <int64_t>(value * tens[decimals] + whole) - <int64_t>whole
        if <float>(digits / tens[decimals]) == value:
            break
        decimals += 1
    while decimals and digits % 10 == 0:
        digits, decimals = digits // 10, decimals - 1
    p = put_integer(p, <int64_t>(digits / tens[decimals]))
    p[0] = c'.'
    for place in range(decimals, 0, -1):
        p[place], digits = c'0' + digits % 10, digits // 10
    return p + decimals + (decimals > 0)


cdef inline char* put_float(char* p, int64_t code) noexcept nogil:
    """With the fewest digits, from six on, that read back as the same 32 bits."""
    cdef float value = as_float(code)
    cdef int precision, length = 0
    if code == MISSING:
        return put_integer(p, code)
    if value == 0 or 1e-4 <= fabs(value) < 1e6:
        p[0] = c'-'
        return put_plain_float(p + (signbit(value) != 0), fabs(value))
    for precision in range(6, 10):
        length = snprintf(p, ROOM - 1, "%.*g", precision, <double>value)
        if strtof(p, NULL) == value:
            break
    return p + length


cdef inline char* put_rounded(char* p, int64_t code) noexcept nogil:
    """As GenomicsDB does: six digits, and a decimal in any number but 0."""
    cdef double value = as_float(code)
    if code == MISSING or value == 0:
        return put_integer(p, code if code == MISSING else 0)
    if not 1e-4 <= fabs(value) < 999_999.5:
        return p + snprintf(p, ROOM - 1, "%.5e", value)
    cdef char* end = p + snprintf(p, ROOM - 3, "%g", value)
    if strpbrk(p, ".e") == NULL:
        end[0], end[1] = c'.', c'0'
        end += 2
    return end
