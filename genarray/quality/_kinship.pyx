"""Compares samples' genotypes 64 sites at a time.

A sample has two planes of bits. In the first, a site is set where the call is homozygous; in the
second, where it has some ALT. So a missing call has neither bit.
"""

from libc.stdint cimport int64_t, uint64_t

cdef extern from *:
    """
    #include <stdint.h>

    #define PAIR_COUNTER(name, attributes) \\
    attributes static void name( \\
        const uint64_t* first, const uint64_t* second, int64_t words, int64_t* counts \\
    ) { \\
        int64_t both = 0, hethet = 0, ibs0 = 0, first_het = 0, second_het = 0; \\
        for (int64_t at = 0; at < words; at++) { \\
            uint64_t hom1 = first[at], alt1 = first[words + at], het1 = alt1 & ~hom1; \\
            uint64_t hom2 = second[at], alt2 = second[words + at], het2 = alt2 & ~hom2; \\
            both += __builtin_popcountll((hom1 | alt1) & (hom2 | alt2)); \\
            hethet += __builtin_popcountll(het1 & het2); \\
            ibs0 += __builtin_popcountll(hom1 & hom2 & (alt1 ^ alt2)); \\
            first_het += __builtin_popcountll(het1 & hom2); \\
            second_het += __builtin_popcountll(het2 & hom1); \\
        } \\
        counts[0] += both, counts[1] += hethet, counts[2] += ibs0; \\
        counts[3] += first_het + hethet, counts[4] += second_het + hethet; \\
    }

    typedef void (*pair_counter)(const uint64_t*, const uint64_t*, int64_t, int64_t*);
    PAIR_COUNTER(count_portably, )

    /* The module is built for any x86-64, so better instructions are chosen when it runs. */
    #if defined(__x86_64__) && (__GNUC__ >= 8 || __clang_major__ >= 8)
    PAIR_COUNTER(count_by_words, __attribute__((target("popcnt"))))
    PAIR_COUNTER(count_by_vectors, __attribute__((target("popcnt,avx512f,avx512vpopcntdq"))))
    static pair_counter counter_up_to(int level) {
        if (level > 1 && __builtin_cpu_supports("avx512vpopcntdq")) return count_by_vectors;
        return level && __builtin_cpu_supports("popcnt") ? count_by_words : count_portably;
    }
    #else
    static pair_counter counter_up_to(int level) { return count_portably; }
    #endif
    """
    ctypedef void (*pair_counter)(
        const uint64_t*, const uint64_t*, int64_t, int64_t*
    ) noexcept nogil
    pair_counter counter_up_to(int level) noexcept nogil

cdef enum:
    TILE = 16  # samples whose planes stay in the cache while the others go by


cdef inline void transpose(uint64_t* square) noexcept nogil:
    """Of 64 by 64 bits: it swaps two quarters of the whole, and then of ever smaller squares."""
    cdef uint64_t swapped, mask = 0xFFFFFFFFULL
    cdef int row, size = 32
    while size:
        for row in range(64):
            if not row & size:
                swapped = (square[row] >> size ^ square[row + size]) & mask
                square[row] ^= swapped << size
                square[row + size] ^= swapped
        size >>= 1
        mask ^= mask << size


def to_planes(const uint64_t[:, ::1] bed, uint64_t[:, :, ::1] planes):
    cdef uint64_t square[64]
    cdef Py_ssize_t word, column, at, samples = planes.shape[0]
    with nogil:
        for word in range(planes.shape[2]):
            for column in range(bed.shape[1]):
                for at in range(64):
                    square[at] = bed[64 * word + at, column]
                transpose(square)
                for at in range(min(32, samples - 32 * column)):
                    planes[32 * column + at, 0, word] = ~(square[2 * at] ^ square[2 * at + 1])
                    planes[32 * column + at, 1, word] = square[2 * at + 1]


def count_pairs(const uint64_t[:, :, ::1] planes, int64_t[:, :, ::1] counts, int level=2):
    cdef pair_counter count = counter_up_to(level)
    cdef Py_ssize_t tile, first, second, words = planes.shape[2], rows = counts.shape[0]
    with nogil:
        for tile in range((rows + TILE - 1) // TILE):
            for second in range(tile * TILE + 1, planes.shape[0]):
                for first in range(tile * TILE, min((tile + 1) * TILE, rows, second)):
                    count(&planes[first, 0, 0], &planes[second, 0, 0], words, &counts[first, second, 0])
