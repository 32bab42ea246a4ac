"""Finds, for each site and sample, the record that speaks for the sample there."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from genarray.model._layout cimport (
    PADDING, Cell, View, address, allele_of, length_of, load, view_of
)

cdef enum:  # as in Evidence
    REFERENCE = 1
    DELETION = 2
    RECORD = 3


def mark_records(
    cells,
    const int64_t[::1] variants,
    const int64_t[::1] sites,
    const int32_t[::1] sample_of,
    uint8_t[:, ::1] evidence,
):
    cdef const Cell* all_cells = <Cell*>address(cells)
    cdef const Cell* cell
    cdef int64_t i, callset
    with nogil:
        for i in range(variants.shape[0]):
            cell = all_cells + variants[i]
            for callset in range(cell.callset, cell.callset + cell.size):
                if sample_of[callset] >= 0:
                    evidence[sites[i], sample_of[callset]] = RECORD


def cover(
    cells,
    genotypes,
    const int64_t[:, ::1] candidates,
    const int64_t[:, ::1] deleted,
    const int64_t[::1] positions,
    const int32_t[::1] sample_of,
    uint8_t[:, ::1] evidence,
    int32_t[:, :, ::1] winners,
):
    cdef const Cell* all_cells = <Cell*>address(cells)
    cdef const Cell* cell
    cdef View gt = view_of(genotypes)
    cdef int64_t i, number, site, slot, sample, distance, element, ploidy, code, allele, carried
    cdef int64_t first_allele, allele_count
    cdef uint8_t kind
    with nogil:
        for i in range(candidates.shape[0]):
            number = candidates[i, 0]
            first_allele, allele_count = candidates[i, 3], candidates[i, 4]
            cell = all_cells + number
            ploidy = length_of(gt, number) // cell.size
            for site in range(candidates[i, 1], candidates[i, 2]):
                distance = positions[site] - cell.column - cell.shift
                if not (0 if cell.is_block else 1) <= distance < cell.span + cell.overhang:
                    continue
                for slot in range(cell.size):
                    sample = sample_of[cell.callset + slot]
                    if sample < 0 or evidence[site, sample] == RECORD:
                        continue
                    kind, carried = REFERENCE if cell.is_block or ploidy else 0, 0
                    for element in range(0 if cell.is_block else ploidy):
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
                    if kind and kind >= evidence[site, sample]:
                        evidence[site, sample] = kind
                        winners[site, sample, 0] = number
                        winners[site, sample, 1] = slot
                        winners[site, sample, 2] = carried
