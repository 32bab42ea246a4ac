# Some samples of one cell, at one site; contributions.py describes them.

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcmp

cdef struct Share:
    int64_t site, cell, slot, count, forward, allele_count, any_allele, carried


cdef inline bint are_neighbours(
    const int32_t* samples, int64_t count, const int32_t* in_order, int64_t sample_count
) noexcept nogil:
    """Whether several samples follow one another in the result. `in_order` is 0, 1, 2, ..."""
    if count == 1 or not 0 <= samples[0] <= sample_count - count:
        return False
    return memcmp(samples, in_order + samples[0], count * sizeof(int32_t)) == 0
