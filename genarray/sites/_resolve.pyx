"""Finds, for each site and sample, the record that speaks for the sample there."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from genarray.core._layout cimport (
    PADDING, Cell, View, address, allele_of, length_of, load, view_of
)
from genarray.sites._shares cimport Share, are_neighbours

import numpy as np

cdef enum:
    # As in Evidence.
    REFERENCE = 1
    DELETION = 2
    RECORD = 3
    FILLER = 2  # as in batch.py


def mark_records(
    cells,
    const int64_t[::1] variants,
    const int64_t[::1] sites,
    const int32_t[::1] sample_of,
    uint8_t[:, ::1] evidence,
):
    cdef const Cell* all_cells = <Cell*>address(cells)
    cdef const int32_t[::1] in_order = np.arange(evidence.shape[1], dtype=np.int32)
    cdef const Cell* cell
    cdef const int32_t* samples
    cdef int64_t i, j
    with nogil:
        for i in range(variants.shape[0]):
            cell = all_cells + variants[i]
            samples = &sample_of[cell.callset]
            if are_neighbours(samples, cell.size, &in_order[0], in_order.shape[0]):
                memset(&evidence[sites[i], samples[0]], RECORD, cell.size)
                continue
            for j in range(cell.size):
                if samples[j] >= 0:
                    evidence[sites[i], samples[j]] = RECORD


cdef inline int64_t first_from(
    const int64_t* columns, int64_t count, int64_t column, int64_t hint
) noexcept nogil:
    """The first place with this column or a later one. A sample's next block is just past `hint`."""
    cdef int64_t low = 0, middle
    if hint == 0 or columns[hint - 1] < column:
        low = hint
        if low == count or columns[low] >= column:
            return low
    while low < count:
        middle = (low + count) >> 1
        if columns[middle] < column:
            low = middle + 1
        else:
            count = middle
    return low


cdef inline bint precedes(const Cell* cell, const Cell* other) noexcept nogil:
    if cell.column != other.column:
        return cell.column < other.column
    if cell.shift != other.shift:
        return cell.shift < other.shift
    return cell.ordinal < other.ordinal


def cover(
    cells,
    genotypes,
    const int64_t[::1] kinds,
    const int64_t[::1] first_alleles,
    const int64_t[:, ::1] deleted,
    const int64_t[::1] columns,
    const int64_t[::1] positions,
    const int32_t[::1] sample_of,
    uint8_t[:, ::1] evidence,
    int32_t[:, :, ::1] winners,
):
    cdef const Cell* all_cells = <Cell*>address(cells)
    cdef const Cell* cell
    cdef View gt = view_of(genotypes)
    cdef int64_t number, site = 0, slot, sample, distance, element, ploidy, code, allele, carried
    cdef int64_t first_allele, allele_count, site_count = columns.shape[0]
    cdef uint8_t kind, known
    with nogil:
        for number in range(kinds.shape[0]):
            cell = all_cells + number
            if cell.is_block == FILLER or not (cell.is_block or cell.span + cell.overhang > 1):
                continue
            first_allele = first_alleles[kinds[number]]
            allele_count = first_alleles[kinds[number] + 1] - first_allele
            ploidy = 0 if cell.is_block else length_of(gt, number) // cell.size
            site = first_from(&columns[0], site_count, cell.column, site)
            while site < site_count and columns[site] < cell.column + cell.span:
                distance = positions[site] - cell.column - cell.shift
                for slot in range(
                    cell.size * ((not cell.is_block) <= distance < cell.span + cell.overhang)
                ):
                    sample = sample_of[cell.callset + slot]
                    if sample < 0 or evidence[site, sample] == RECORD:
                        continue
                    kind, carried = REFERENCE if cell.is_block or ploidy else 0, 0
                    for element in range(ploidy):
                        code = load(gt, gt.offsets[number] + element * cell.size + slot)
                        if code == PADDING and element:
                            break
                        allele = allele_of(code)
                        if allele != 0:
                            kind = 0
                        if 0 < allele < allele_count and (
                            deleted[first_allele + allele, 0]
                            <= distance
                            < deleted[first_allele + allele, 1]
                        ):
                            kind, carried = DELETION, allele
                            break
                    known = evidence[site, sample]
                    if kind == 0 or kind < known:
                        continue
                    if kind == known and precedes(cell, all_cells + winners[site, sample, 0]):
                        continue
                    evidence[site, sample] = kind
                    winners[site, sample, 0] = number
                    winners[site, sample, 1] = slot
                    winners[site, sample, 2] = carried
                site += 1


def list_shares(
    const uint8_t[:, ::1] evidence,
    const int32_t[:, :, ::1] winners,
    const int64_t[::1] kinds,
    const int64_t[::1] first_alleles,
    const int64_t[::1] any_indexes,
    int64_t first_map,
    int64_t[:, ::1] shares,
):
    cdef Share* share = <Share*>&shares[0, 0]
    cdef Share* end = share + shares.shape[0]
    cdef int64_t site, sample, kind
    cdef const int32_t* winner
    with nogil:
        for site in range(evidence.shape[0]):
            for sample in range(evidence.shape[1]):
                if not REFERENCE <= evidence[site, sample] <= DELETION:
                    continue
                if share == end:
                    raise ValueError("the table of shares is too short")
                winner = &winners[site, sample, 0]
                kind = kinds[winner[0]]
                share.site, share.cell, share.slot, share.count = site, winner[0], winner[1], 1
                share.forward = first_map + first_alleles[kind]
                share.allele_count = first_alleles[kind + 1] - first_alleles[kind]
                share.any_allele, share.carried = any_indexes[kind], winner[2]
                share += 1
