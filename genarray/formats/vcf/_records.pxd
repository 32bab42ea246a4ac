cimport cython
from libc.stdint cimport int64_t

from genarray.core._buffer cimport Buffer
from genarray.core._layout cimport Cell
from genarray.formats.parsing._columns cimport Column, RecordColumns
from genarray.formats.vcf._regular cimport Pattern


@cython.final
cdef class TextRecords(RecordColumns):
    cdef Buffer format_text
    cdef Pattern pattern

    cdef int add(self, const char* p, const char* end, Cell* cell) except -1 nogil
    cdef int add_info(self, const char* p, const char* end) except -1 nogil
    cdef int read_format(self, const char* p, const char* end) except -1 nogil
    cdef int read_samples(self, const char* p, const char* end, int64_t alts) except -1 nogil
    cdef inline const char* read_sample(
        self, const char* p, const char* end, int64_t sample, int64_t alts
    ) except NULL nogil
    cdef const char* read_other(
        self, Column* column, const char* p, const char* end, int64_t sample, int64_t alts
    ) except NULL nogil
    cdef inline int put(
        self, Column* column, int64_t element, int64_t slot, int64_t value
    ) except -1 nogil
    cdef int widen_or_refuse(self, Column* column, const char* p, int64_t sample) except -1
