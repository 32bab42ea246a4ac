/* Classifies 16 bytes at a time. Each function gives a bit for each byte, the first lowest. */

#include <stdint.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "genarray needs a little-endian machine"
#endif

#ifdef __SSE2__
#include <emmintrin.h>

static inline uint64_t digits_among_16(const char* p) {
    __m128i lowered = _mm_add_epi8(_mm_loadu_si128((const __m128i*)p), _mm_set1_epi8(128 - '0'));
    return (uint32_t)_mm_movemask_epi8(_mm_cmplt_epi8(lowered, _mm_set1_epi8(10 - 128)));
}

static inline uint64_t equals_among_16(const char* p, char wanted) {
    __m128i text = _mm_loadu_si128((const __m128i*)p);
    return (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(text, _mm_set1_epi8(wanted)));
}

#else
#include <string.h>

/* Elsewhere a word stands in for a vector, and each byte's top bit holds its answer. */
#define EACH_BYTE 0x0101010101010101ULL

static inline uint64_t bytes_below(const char* p, char base, int limit) {
    uint64_t word;
    memcpy(&word, p, 8);
    word ^= (unsigned char)base * EACH_BYTE;
    word |= (word & 0x7F * EACH_BYTE) + (128 - limit) * EACH_BYTE;
    return (~word & 0x80 * EACH_BYTE) * 0x0002040810204081ULL >> 56;
}

static inline uint64_t digits_among_16(const char* p) {
    return bytes_below(p, '0', 10) | bytes_below(p + 8, '0', 10) << 8;
}

static inline uint64_t equals_among_16(const char* p, char wanted) {
    return bytes_below(p, wanted, 1) | bytes_below(p + 8, wanted, 1) << 8;
}
#endif

static inline uint64_t non_digits_among(const char* p, int count) {
    uint64_t digits = 0;
    for (int at = 0; at < count; at += 16)
        digits |= digits_among_16(p + at) << at;
    return ~digits;
}

static inline uint64_t equals_among(const char* p, int count, char wanted) {
    uint64_t found = 0;
    for (int at = 0; at < count; at += 16)
        found |= equals_among_16(p + at, wanted) << at;
    return found;
}
