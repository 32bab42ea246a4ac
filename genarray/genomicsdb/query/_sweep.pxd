from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from genarray.core._buffer cimport Buffer
from genarray.core._layout cimport Cell, View
from genarray.sites._remap cimport Mode

cdef enum Type:
    INTEGER, FLOAT, TEXT

cdef enum Use:  # as in roles.Use
    UNUSED, FORMAT, SUM, MEAN, MEDIAN, ELEMENTS, CONCATENATE, NESTED, UNION

# What a live call has. Each of the first FORMAT fields has a bit above these.
cdef enum:
    ANY_BLOCK = 1
    BARE_BLOCK = 2  # with ALT `.`
    COMPLEX = 4
    NARROW = 8  # it has a deletion or an MNV, so records are one position wide
    SITE_VALUES = 16
    FIRST_KEY_BIT = 5

cdef struct Field:
    View values, tokens
    const char* name
    int64_t name_length
    Type type
    Mode mode
    Use use
    bint per_call, borrows, is_shared
    uint64_t flag

# Where one field's values are among those of a call. A count of 0 is an absent field.
cdef struct Extent:
    int64_t first, count

# A list of alleles, as kinds.Kinds lays it out.
cdef struct Kind:
    int64_t flags, base, alleles, any_allele, first_cut, stop_cut

cdef struct Run:
    int64_t sample, column, first, stop, low, high, floor, first_shape
    int64_t lengths, gaps, refs, shapes  # planes

# One sample's live call, and its place in its runs of blocks.
cdef struct Slot:
    int64_t start, stop, kind, round
    int64_t share, shares  # its place among its file's samples, and their number
    char base
    const Extent* extents
    Extent* own_extents
    Buffer values, text
    uint64_t text_flags  # those of the record for which `text` was made, or 0
    int64_t entry
    int64_t run, stop_run, block, next_start, next_stop


cdef class Sweep:
    cdef object owners
    cdef Buffer memory
    cdef Field* fields
    cdef Slot* slots
    cdef View* planes
    cdef int64_t* events  # by sample, the next column at which its call changes
    cdef uint64_t* flags  # by sample; 0 if it has no call
    cdef const Cell* cells
    cdef const Kind* kinds
    cdef const Run* runs
    cdef const int64_t* cell_kinds
    cdef const int64_t* cuts
    cdef const int64_t* sources
    cdef const int64_t* shares
    cdef const int64_t* first_calls
    cdef const int32_t* sample_of
    cdef const uint8_t* kept
    cdef int64_t* shapes
    cdef int64_t field_count, sample_count, cell_count, next_cell, round
    cdef int64_t column, record_stop, high
    cdef uint64_t live
    cdef bint repeats

    cdef bint advance(self) except -1 nogil
    cdef bint is_free(self, const Cell* cell, int64_t number) noexcept nogil
    cdef int start_call(self, int64_t number, int64_t slot_in_band) except -1 nogil
    cdef int start_blocks(self, int64_t sample) except -1 nogil
    cdef void seek(self, Slot* slot) noexcept nogil
    cdef uint64_t flags_of(self, const Slot* slot) noexcept nogil


cdef inline const int64_t* values_of(const Slot* slot, int64_t field) noexcept nogil:
    return <int64_t*>slot.values.data + slot.extents[field].first


cdef inline int64_t count_of(const Slot* slot, int64_t field) noexcept nogil:
    """A field that was not fetched is numbered -1."""
    return slot.extents[field].count if field >= 0 else 0
