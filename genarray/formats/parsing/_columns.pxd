from libc.stdint cimport int64_t
from libc.string cimport memcmp

from genarray.core._buffer cimport Buffer
from genarray.core._layout cimport MISSING, PADDING, Cell, as_integer, float_code
from genarray.formats.parsing._narrow cimport Narrow

cdef enum:
    MAX_ALTS = 65_534  # as in BCF
    # The columns that every record has.
    ID = 0
    ALLELES = 1
    FILTER = 2
    PER_ALT = -1
    PER_ALLELE = -2
    PER_GENOTYPE = -3

cdef enum Kind:
    INTEGER, GENOTYPE, FLOAT, TEXT, DROPPED

cdef struct Column:
    Kind kind
    bint per_call
    bint is_flag
    bint miscounted  # a record had more or fewer values than `number` says
    int64_t number  # a count, one of the PER_ codes, or 0 if any count will do
    Buffer name
    Narrow values  # integers, the bits of floats, or the bytes of text
    Buffer lengths  # int64: per record, or for FORMAT per record and band
    # The current record's values: every sample's first, then every second, and so on. Text has
    # two planes, which say where it begins and ends.
    Buffer planes
    int64_t width  # planes in use
    Buffer spelled  # the current record's text, if the input holds it as numbers
    int64_t latest_record
    const char* latest_text


cdef class RecordColumns:
    cdef object field_for
    cdef list samples, keys
    cdef const int64_t[::1] slots, band_sizes
    cdef int64_t sample_count, slot_count, count, serial, held_bytes, reshapes, alts
    cdef int64_t record_values
    cdef Buffer cells, columns, table, format_columns
    cdef Column* fixed[3]
    cdef Column* genotypes

    # What each format supplies.
    cdef int add(self, const char* p, const char* end, Cell* cell) except -1 nogil

    cdef int add_fixed(self, int which, const char* p, const char* end) except -1 nogil
    cdef int64_t add_alleles(
        self, const char* ref, const char* alt, const char* end, Cell* cell
    ) except -1 nogil
    cdef int close_info(self, Column* column, size_t before) except -1 nogil
    cdef int add_format_key(self, Column* column) except -1 nogil
    cdef int add_plane(self, Column* column) except -1 nogil
    cdef int add_bands(self, Column* column) except -1 nogil
    cdef bint is_miscounted(self, const Column* column) noexcept nogil
    cdef bint is_declared(self, const Column* column, int64_t count, int64_t ploidy) noexcept nogil
    cdef int close_record(self, const Cell* cell) except -1 nogil
    cdef int make_float(self, Column* column) except -1 nogil
    cdef Column* column_for(self, const char* name, size_t length, bint per_call) except NULL nogil
    cdef Column* declare(self, bytes name, bint per_call) except NULL
    cdef Column* new_column(self, str key, Kind kind, bint per_call) except NULL
    cdef int refuse_allele(self, int64_t sample, object allele, int64_t alts) except -1


cdef int refuse(const char* message) except -1 nogil
cdef int append_text(Buffer* buffer, const char* p, size_t length) except -1 nogil
cdef str shown(const char* p, const char* end)


cdef inline bint is_text(
    const char* p, const char* end, const char* text, Py_ssize_t length
) noexcept nogil:
    return end - p == length and memcmp(p, text, length) == 0


cdef inline bint is_any_allele(const char* p, const char* end) noexcept nogil:
    return is_text(p, end, "<NON_REF>", 9) or is_text(p, end, "<*>", 3)


cdef inline int64_t recoded_as_float(int64_t code) noexcept nogil:
    return code if code == MISSING or code == PADDING else float_code(as_integer(code))
