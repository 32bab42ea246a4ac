cimport cython
from libc.stdint cimport int64_t

from genarray.model._buffer cimport Buffer
from genarray.model._layout cimport Cell
from genarray.sources._narrow cimport Narrow

cdef enum Kind:
    INTEGER, GENOTYPE, FLOAT, TEXT, DROPPED

cdef struct Column:
    Kind kind
    bint per_call
    Buffer name
    Narrow values  # integers, the bits of floats, or the bytes of text
    Buffer lengths  # int64: per record, or for FORMAT per record and band
    Buffer planes  # the current record's values: every sample's first, then every second, ...
    int64_t width  # planes in use
    int64_t latest_record
    const char* latest_text


@cython.final
cdef class RecordBuilder:
    cdef object field_for
    cdef list samples, keys
    cdef const int64_t[::1] slots, band_sizes
    cdef int64_t sample_count, slot_count, count, serial, held_bytes
    cdef Buffer cells, columns, table, format_text, format_columns
    cdef Column* fixed[3]

    cdef int add(self, const char* p, const char* end, Cell* cell) except -1 nogil
    cdef int add_fixed(self, int which, const char* p, const char* end) except -1 nogil
    cdef int add_info(self, const char* p, const char* end) except -1 nogil
    cdef int read_format(self, const char* p, const char* end) except -1 nogil
    cdef int read_samples(self, const char* p, const char* end, int64_t alts) except -1 nogil
    cdef const char* read_other(
        self, Column* column, const char* p, const char* end, int64_t sample, int64_t alts
    ) except NULL nogil
    cdef inline int put(
        self, Column* column, int64_t element, int64_t slot, int64_t value
    ) except -1 nogil
    cdef int add_plane(self, Column* column) except -1 nogil
    cdef int add_bands(self, Column* column) except -1 nogil
    cdef Column* column_for(self, const char* name, size_t length, bint per_call) except NULL nogil
    cdef Column* declare(self, bytes name, bint per_call) except NULL
    cdef Column* new_column(self, str key, Kind kind, bint per_call) except NULL
    cdef int refuse_value(self, Column* column, const char* p, int64_t sample) except -1


cdef str shown(const char* p, const char* end)
