"""Walks the lines of VCF text."""

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memcmp

from genarray.core._buffer cimport Buffer, append, release
from genarray.core._layout cimport Cell
from genarray.formats.parsing._columns cimport shown
from genarray.formats.parsing._numbers cimport find, read_digits, read_integer, word_at
from genarray.formats.vcf._records cimport TextRecords
from genarray.formats.vcf._text_blocks cimport TextBlocks
from genarray.formats.parsing._walker cimport Line, Walker

from genarray.core.errors import InputError


@cython.final
cdef class LineWalker(Walker):
    cdef TextRecords text_records
    cdef TextBlocks blocks
    cdef Buffer contig_name
    cdef Py_ssize_t contig

    def __init__(self, TextRecords records, TextBlocks blocks, contig_for, scope):
        super().__init__(records, contig_for, scope)
        self.text_records, self.blocks, self.has_blocks = records, blocks, blocks is not None

    def __dealloc__(self):
        release(&self.contig_name)

    cdef int peek(self, const char* p, const char* end, int64_t number, Line* line) except -1 nogil:
        cdef const char* newline
        while True:
            line.start = self.current = p
            line.number = self.line_number = number
            newline = find(p, end, c'\n')
            if newline == end:
                return False
            line.end, line.next = newline, newline + 1
            while line.end > p and (line.end - 1)[0] == c'\r':
                line.end -= 1
            while p[0] == c' ' or p[0] == c'\t':
                p += 1
            if p < line.end:
                break
            p, number = line.next, number + 1
        p = line.start + self.contig_name.size
        if p == line.start or p > line.end or not self.is_current_contig(line.start):
            p = find(line.start, line.end, c'\t') + 1
            with gil:
                self.enter_contig(line.start, p, line.end)
        line.contig = self.contig
        line.rest = read_digits(p, &line.pos)
        if line.rest[0] != c'\t' or <size_t>(line.rest - p - 1) >= 18:
            with gil:
                raise InputError(
                    f"POS must be a whole number followed by a tab, "
                    f"not {shown(p, find(p, line.end, 9))}"
                )
        line.rest += 1
        return True

    cdef inline bint is_current_contig(self, const char* p) noexcept nogil:
        cdef size_t length = self.contig_name.size
        if length > 8:
            return memcmp(p, self.contig_name.data, length) == 0
        # A buffer always has room for a whole word.
        return (word_at(p) ^ word_at(self.contig_name.data)) << (64 - 8 * length) == 0

    cdef int enter_contig(self, const char* start, const char* stop, const char* end) except -1:
        if start[0] == c'#':
            raise InputError("a header line stands among the records")
        if stop > end or stop == start + 1:
            raise InputError(f"expected tab-separated columns, but found {shown(start, end)}")
        self.contig = self.number_contig(start[: stop - 1 - start].decode())
        self.contig_name.size = 0
        return append(&self.contig_name, start, stop - start)

    cdef int add_block(self, const Line* line, int64_t column, int64_t room) except -1 nogil:
        return self.blocks.add(line.rest, line.end, line.pos, column, room)

    cdef int measure(self, const Line* line, int64_t* end, int64_t* ref_length) except -1 nogil:
        cdef const char* p = find(line.rest, line.end, c'\t') + 1
        cdef const char* stop
        ref_length[0], end[0] = find(p, line.end, c'\t') - p, -1
        for _ in range(4):
            p = find(p, line.end, c'\t') + 1
        stop = find(p, line.end, c'\t')
        while p < stop:
            if stop - p > 4 and memcmp(p, b"END=", 4) == 0:
                if read_integer(p + 4, end) == p + 4:
                    end[0] = -1
                break
            p = find(p, stop, c';') + 1
        return 0

    cdef int add_record(self, const Line* line, Cell* cell) except -1 nogil:
        return self.text_records.add(line.rest, line.end, cell)
