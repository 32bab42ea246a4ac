cimport cython
from libc.stdint cimport int64_t

from genarray.core._buffer cimport Buffer
from genarray.core._layout cimport Cell
from genarray.formats.bcf._bcf cimport Typed
from genarray.formats.parsing._columns cimport Column, RecordColumns


@cython.final
cdef class BcfRecords(RecordColumns):
    cdef const int64_t[::1] name_offsets
    cdef const unsigned char[::1] name_text
    cdef Buffer joined

    cdef int add(self, const char* start, const char* end, Cell* cell) except -1 nogil
    cdef const char* name_of(self, int64_t number, size_t* length) except NULL nogil
    cdef const char* read_key(
        self, const char* p, const char* end, bint per_call, Column** column
    ) except NULL nogil
    cdef int add_filters(self, const Typed* typed) except -1 nogil
    cdef int fit(self, Column* column, const Typed* typed) except -1 nogil
    cdef int add_info(self, Column* column, const Typed* typed) except -1 nogil
    cdef int add_numbers(self, Column* column, const Typed* typed) except -1 nogil
    cdef int add_genotypes(self, Column* column, const Typed* typed, int64_t alts) except -1 nogil
    cdef int add_texts(self, Column* column, const Typed* typed) except -1 nogil
