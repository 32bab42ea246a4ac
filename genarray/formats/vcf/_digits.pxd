# Numbers as text. Each function may write up to ROOM bytes, and returns where the number ends.

from libc.math cimport fabs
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


cdef inline char* put_float(char* p, int64_t code) noexcept nogil:
    """With the fewest digits, from six on, that read back as the same 32 bits."""
    cdef float value = as_float(code)
    cdef int precision, length = 0
    if code == MISSING:
        return put_integer(p, code)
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
