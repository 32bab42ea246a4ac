from libc.stdint cimport int64_t

from genarray.core._buffer cimport Buffer
from genarray.core._layout cimport Cell
from genarray.formats.parsing._blocks cimport BlockBuilder
from genarray.formats.parsing._columns cimport RecordColumns

cdef struct ContigState:
    int64_t offset  # -1 if the contig has no columns
    int64_t length
    int64_t latest_pos
    int64_t ordinal
    int64_t first_taken  # the columns that the records taken so far speak for
    int64_t stop_taken

# One record of the input, of which only the contig and POS have been read.
cdef struct Line:
    const char* start
    const char* rest  # what its decoder reads: in text, from the ID on
    const char* end  # in text, before the line end
    const char* next
    int64_t number
    int64_t pos
    Py_ssize_t contig

# Reference blocks that follow each other on a contig, and were taken in one go.
cdef struct Series:
    int64_t count
    int64_t last_pos  # where the last starts
    int64_t last_length
    const char* next

# Some intervals, and the first of them that ends after the latest column that was asked about.
cdef struct Cursor:
    const int64_t* starts
    const int64_t* stops
    Py_ssize_t count
    Py_ssize_t place
    int64_t passed  # where the one before it ends
    int64_t start
    int64_t stop


cdef class Walker:
    cdef RecordColumns records
    cdef BlockBuilder blocks
    cdef object contig_for, refusal, bounds
    cdef Cursor wanted, held
    cdef dict contig_numbers
    cdef Buffer contigs, touched, copies
    cdef int64_t begin, stop, skip, latest_column, latest_pos
    cdef int64_t series_stop, series_reach
    cdef public int64_t range_stop
    cdef Py_ssize_t latest_contig
    cdef bint in_column_order, late_lengths, is_choosy, copying, copy_next
    cdef const char* current
    cdef readonly int64_t taken, crossing, column, offset, line_number
    cdef public bint passed, trusts_lengths

    cdef Cursor cursor_of(self, object intervals) except *
    cdef Py_ssize_t number_contig(self, str name) except -1
    cdef int process(self, const Line* line, const Line* following) except -1 nogil
    cdef int take_series(self, const Line* line, const char* end, Series* series) except -1 nogil
    cdef int count_taken(
        self, Py_ssize_t contig, int64_t count, int64_t first, int64_t last, int64_t length
    ) except -1 nogil
    cdef int check_order(self, const Line* line, int64_t column) except -1 nogil
    cdef int leave_out(self, const Line* line) except -1 nogil

    # What each format supplies.
    cdef int peek(self, const char* p, const char* end, int64_t number, Line* line) except -1 nogil
    cdef int add_block(self, const Line* line, int64_t column, int64_t room) except -1 nogil
    cdef int add_series(self, const Line* line, const char* end, Series* series) except -1 nogil
    cdef int measure(self, const Line* line, int64_t* end, int64_t* ref_length) except -1 nogil
