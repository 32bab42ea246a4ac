# A band's packed genotypes, as docs/format.md describes them: a table of the distinct calls, and
# each sample's place in it.

from libc.stdint cimport int8_t, int64_t, uint8_t, uint16_t
from libc.string cimport memcpy

from genarray.core._layout cimport View

cdef enum:
    HEADER = 3
    LISTED = 0  # instead of the bits for each sample
    MAX_CALLS = 256

cdef struct PackedBand:
    int64_t ploidy, call_count, bits, body_size
    const int8_t* calls
    const uint8_t* body

ctypedef fused entry:
    uint8_t
    uint16_t


cdef inline PackedBand packed_band(View bands, int64_t number) noexcept nogil:
    """Of one that has its header."""
    cdef const uint8_t* p = <uint8_t*>bands.values + bands.offsets[number]
    cdef int64_t start = HEADER + p[0] * (p[1] + 1)
    cdef int64_t size = bands.offsets[number + 1] - bands.offsets[number] - start
    return PackedBand(p[0], p[1] + 1, p[2], size, <int8_t*>p + HEADER, p + start)


cdef inline void look_up(
    const PackedBand* band, const entry* table, entry* out, int64_t size
) noexcept nogil:
    """Give each sample of a checked band its call's entry. The table has four or more."""
    cdef const uint8_t* body = band.body
    cdef entry usual = table[0]
    cdef entry pairs[16][2]
    cdef int64_t at, sample = 0, bits = band.bits
    if bits == LISTED:
        for at in range(size):
            out[at] = usual
        for at in range(0, band.body_size, 2):
            sample += body[at] + 1
            out[sample - 1] = table[body[at + 1]]
        return
    if bits == 2:
        for at in range(16):
            pairs[at][0], pairs[at][1] = table[at & 3], table[at >> 2]
        for at in range(size >> 2):
            memcpy(out + 4 * at, pairs[body[at] & 15], 2 * sizeof(entry))
            memcpy(out + 4 * at + 2, pairs[body[at] >> 4], 2 * sizeof(entry))
        sample = size & ~3
    elif bits == 4:
        for at in range(size >> 1):
            out[2 * at], out[2 * at + 1] = table[body[at] & 15], table[body[at] >> 4]
        sample = size & ~1
    for at in range(sample, size):
        out[at] = table[body[at * bits >> 3] >> (at * bits & 7) & (1 << bits) - 1]


cdef inline void count_calls(const PackedBand* band, int64_t size, int64_t* counts) noexcept nogil:
    """How many samples of a checked band have each of its calls."""
    cdef const uint8_t* body = band.body
    cdef int64_t at, bits = band.bits
    for at in range(band.call_count):
        counts[at] = 0
    if bits == LISTED:
        counts[0] = size - (band.body_size >> 1)
        for at in range(1, band.body_size, 2):
            counts[body[at]] += 1
        return
    for at in range(size):
        counts[body[at * bits >> 3] >> (at * bits & 7) & (1 << bits) - 1] += 1
