"""Adds up the calls of packed bands, without unpacking them."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from genarray.core._genotypes cimport allele_of
from genarray.core._layout cimport MISSING, PADDING, Cell, View, cells_of, length_of, view_of
from genarray.core._packed cimport LISTED, MAX_CALLS, PackedBand, count_calls, packed_band
from genarray.sites._resolve cimport RECORD, CallRef, Site, site_allele

import numpy as np


cdef void count_by_group(
    const PackedBand* band,
    int64_t size,
    const int32_t* group_of,
    const int64_t[::1] sizes,
    int64_t[:, ::1] counts,
) noexcept nogil:
    """As `count_calls`. Those who have the first call are the rest of each group."""
    cdef const uint8_t* body = band.body
    cdef int64_t at, group, kind, sample = 0, bits = band.bits, groups = sizes.shape[0]
    cdef int64_t* count = &counts[0, 0]
    cdef uint8_t byte
    memset(count, 0, band.call_count * groups * sizeof(int64_t))
    if bits == LISTED:
        for at in range(0, band.body_size, 2):
            sample += body[at] + 1
            count[body[at + 1] * groups + group_of[sample - 1]] += 1
    else:
        for at in range(band.body_size):
            byte, sample = body[at], at * 8 // bits
            while byte and sample < size:
                count[(byte & (1 << bits) - 1) * groups + group_of[sample]] += 1
                byte, sample = byte >> bits, sample + 1
    for group in range(groups):
        count[group] = sizes[group]
        for kind in range(1, band.call_count):
            count[group] -= count[kind * groups + group]


cdef bint size_groups(
    const int32_t* samples, int64_t size, const int32_t[::1] group_of, int64_t[::1] sizes
) noexcept nogil:
    """Of one band. False unless all its samples are chosen, and follow one another."""
    cdef int64_t at
    sizes[:] = 0
    for at in range(size):
        if samples[at] < 0 or samples[at] != samples[0] + at:
            return False
        sizes[group_of[samples[at]]] += 1
    return True


def sum_bands(
    batch,
    const CallRef[::1] refs,
    packed,
    const int64_t[:, :, ::1] terms,
    const int32_t[::1] group_of,
    int64_t[:, :, ::1] sums,
):
    cdef const Cell* cells = cells_of(batch.records.cells)
    cdef const Site[::1] sites = batch.sites
    cdef const int32_t[::1] allele_maps = batch.allele_maps, sample_of = batch.step.scan.sample_of
    cdef View bands = view_of(packed)
    cdef uint8_t[::1] is_summed = np.zeros(refs.shape[0], np.uint8)
    cdef int64_t groups = sums.shape[1]
    cdef int64_t[:, ::1] counts = np.empty((MAX_CALLS, groups), np.int64)
    cdef int64_t[::1] sizes = np.empty(groups, np.int64)
    cdef const int32_t* samples = NULL
    cdef const CallRef* ref
    cdef const int64_t* term
    cdef int64_t pair[2]
    cdef PackedBand band
    cdef int64_t number, kind, group, at, code, allele, counted = -1, size = 0
    cdef bint is_in_order = False
    with nogil:
        for number in range(refs.shape[0]):
            ref = &refs[number]
            if ref.evidence != RECORD or ref.count != cells[ref.cell].size:
                continue
            if samples != &sample_of[cells[ref.cell].callset] or size != ref.count:
                samples, size = &sample_of[cells[ref.cell].callset], ref.count
                is_in_order = size_groups(samples, size, group_of, sizes)
            if not (is_in_order and length_of(bands, ref.cell)):
                continue
            band, is_summed[number] = packed_band(bands, ref.cell), True
            if ref.cell != counted and groups == 1:
                count_calls(&band, size, &counts[0, 0])
            elif ref.cell != counted:
                count_by_group(&band, size, &group_of[samples[0]], sizes, counts)
            counted = ref.cell
            for kind in range(band.call_count):
                for at in range(2):
                    code = band.calls[kind * band.ploidy + at] if at < band.ploidy else PADDING
                    allele = allele_of(code)
                    if 0 <= allele < ref.allele_count:
                        allele = site_allele(&sites[ref.site], allele_maps[ref.allele_map + allele])
                    else:
                        allele = MISSING
                    pair[at] = 0 if code == PADDING else allele + 2
                term = &terms[pair[0], pair[1], 0]
                for group in range(groups):
                    for at in range(sums.shape[2] if counts[kind, group] else 0):
                        sums[ref.site, group, at] += counts[kind, group] * term[at]
    return np.asarray(is_summed).view(bool)
