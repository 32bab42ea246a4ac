"""Turns the records of a Python iterator into VCF text, as each is yielded."""

cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.string cimport memcmp

from genarray.core._buffer cimport Buffer, append, release
from genarray.formats.parsing._columns cimport is_text
from genarray.formats.parsing._numbers cimport find, is_digit


@cython.final
cdef class Puller:
    cdef object iterator, printer, record_type, to_text, restore
    cdef Buffer text, plain_format

    def __init__(self, iterator, printer):
        self.iterator, self.printer = iterator, printer

    def __dealloc__(self):
        release(&self.text)
        release(&self.plain_format)

    def pull(self, size_t size):
        cdef const char* line
        cdef Py_ssize_t length
        self.text.size = 0
        while self.text.size < size:
            record = next(self.iterator, self)
            if record is self:
                break
            if type(record) is not self.record_type:
                self.to_text, self.restore = self.printer.methods_for(record)
                self.record_type = type(record)
            # At once, because an iterator may change a record and yield it again.
            text = str(record) if self.restore is not None else self.to_text(record)
            line = PyUnicode_AsUTF8AndSize(text, &length)
            if self.restore is not None and self.may_have_floats(line, line + length):
                text = self.restore(record, text)
                line = PyUnicode_AsUTF8AndSize(text, &length)
            append(&self.text, line, length)
            append(&self.text, <const char*>"\n", length == 0 or line[length - 1] != c'\n')
        pulled = self.text.data[: self.text.size] if self.text.size else b""
        release(&self.text)
        return pulled

    cdef bint may_have_floats(self, const char* p, const char* end) except -1:
        """False for nearly every reference block, which is what makes this worth compiling."""
        cdef const char* stop
        cdef int tabs = 0
        while p < end and tabs < 5:
            tabs += p[0] == c'\t'
            p += 1
        if end - p < 2 or p[0] not in b".0" or p[1] != c'\t':
            return True
        p = find(p + 2, end, c'\t') + 1
        if end - p > 4 and memcmp(p, b"END=", 4) == 0:
            p += 4
            while p < end and is_digit(p[0]):
                p += 1
        elif p < end and p[0] == c'.':
            p += 1
        if p >= end or p[0] != c'\t':
            return True
        p, stop = p + 1, find(p + 1, end, c'\t')
        if self.plain_format.size and is_text(
            p, stop, self.plain_format.data, self.plain_format.size
        ):
            return False
        if self.printer.float_places(p[: stop - p].decode()):
            return True
        self.plain_format.size = 0
        append(&self.plain_format, p, stop - p)
        return False
