# One sample's values in a gVCF record, as GLnexus reads them.

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t

from genarray.core._genotypes cimport allele_of
from genarray.core._layout cimport MISSING, PADDING, View, length_of, load, view_of

# Integers, with a cell for each record, or one band of blocks.
cdef struct Fields:
    View gt, gq, dp, block_depth, ad, pl

# The records with one position, one length and one list of alleles.
cdef struct Spelling:
    int64_t first  # of its alleles, REF included, among those of all the spellings
    int32_t count
    uint8_t is_block, has_symbolic, is_skipped

# One sample's values of one field.
cdef struct Values:
    View view
    int64_t at
    int32_t stride, count


cdef inline Fields fields_of(object columns) except *:
    gt, gq, dp, block_depth, ad, pl = columns
    return Fields(
        view_of(gt), view_of(gq), view_of(dp), view_of(block_depth), view_of(ad), view_of(pl)
    )


cdef inline Values values_of(View view, int64_t cell, int64_t slot, int32_t size) noexcept nogil:
    """A lone `.` is no value."""
    cdef Values values = Values(view, view.offsets[cell] + slot, size, 0)
    cdef int64_t at = values.at, stop = view.offsets[cell + 1]
    while at < stop and load(view, at) != PADDING:
        values.count, at = values.count + 1, at + size
    if values.count == 1 and load(view, values.at) == MISSING:
        values.count = 0
    return values


cdef inline int32_t value_at(const Values* values, int64_t index) noexcept nogil:
    return as_count(load(values.view, values.at + index * values.stride))


cdef inline int32_t first_value(View view, int64_t cell, int64_t slot) noexcept nogil:
    return as_count(load(view, view.offsets[cell] + slot)) if length_of(view, cell) else MISSING


cdef inline int32_t as_count(int64_t code) noexcept nogil:
    """No depth, quality or PL is negative."""
    return MISSING if code < 0 else min(code, <int64_t>INT32_MAX)


cdef inline bint read_genotype(
    View view, int64_t cell, int64_t slot, int32_t size, int32_t* gt
) noexcept nogil:
    """Set both alleles, MISSING for `.`. Returns whether the call is haploid: `1` is `./1`."""
    cdef int64_t at = view.offsets[cell] + slot, stop = view.offsets[cell + 1]
    cdef int64_t first = load(view, at) if at < stop else PADDING
    cdef int64_t second = load(view, at + size) if at + size < stop else PADDING
    if second == PADDING:
        gt[0], gt[1] = MISSING, max(allele_of(first), <int64_t>MISSING)
        return first != PADDING
    gt[0], gt[1] = max(allele_of(first), <int64_t>MISSING), max(allele_of(second), <int64_t>MISSING)
    return False


cdef inline int64_t genotype_index(int64_t a, int64_t b) noexcept nogil:
    return a * (a + 1) // 2 + b if a > b else b * (b + 1) // 2 + a
