"""Walks a VCF's lines: places each on the column axis and hands it to a builder."""

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memcmp, memset

from genarray.model._buffer cimport Buffer, append, release
from genarray.model._layout cimport Cell
from genarray.sources._blocks cimport BlockBuilder
from genarray.sources._columns cimport shown
from genarray.sources._numbers cimport SLACK, find, read_digits, read_integer, word_at
from genarray.sources._records cimport TextRecords

from genarray.model.errors import InputError

TRAILER = bytes(SLACK)

cdef enum:
    MAX_HELD_BYTES = 32 << 20

cdef struct ContigState:
    int64_t offset  # -1 if the contig has no columns
    int64_t length
    int64_t latest_pos
    int64_t ordinal
    int64_t first_taken  # the columns that the records taken so far speak for
    int64_t stop_taken

cdef struct Line:
    const char* start
    const char* rest  # from the ID on
    const char* end  # before the line end
    const char* next
    int64_t number
    int64_t pos
    Py_ssize_t contig


cdef int64_t stated_end(const char* p, const char* end) noexcept nogil:
    """INFO/END of a line given from its ID on, or -1."""
    cdef int64_t value
    for _ in range(5):
        p = find(p, end, c'\t') + 1
    end = find(p, end, c'\t')
    while p < end:
        if end - p > 4 and memcmp(p, b"END=", 4) == 0:
            return value if read_integer(p + 4, &value) > p + 4 else -1
        p = find(p, end, c';') + 1
    return -1


@cython.final
cdef class LineReader:
    cdef TextRecords records
    cdef BlockBuilder blocks
    cdef object contig_for
    cdef dict contig_numbers
    cdef Buffer contigs, contig_name
    cdef Py_ssize_t contig
    cdef int64_t begin, stop, skip
    cdef const char* current
    cdef readonly int64_t taken, crossing, column, offset, line_number

    def __init__(self, TextRecords records, BlockBuilder blocks, contig_for, begin, stop, skip):
        self.records, self.blocks, self.contig_for = records, blocks, contig_for
        self.begin, self.stop, self.skip = begin, stop, skip
        self.contig_numbers, self.column = {}, -1

    def __dealloc__(self):
        release(&self.contigs)
        release(&self.contig_name)

    def feed(self, const unsigned char[::1] text, bint final):
        cdef const char* start = <const char*>&text[0]
        cdef const char* end = start + max(text.shape[0] - SLACK, 0)
        cdef Line lines[2]
        cdef Line* line = lines
        cdef Line* following = lines + 1
        cdef bint more
        self.current = start
        try:
            with nogil:
                more = self.peek(start, end, self.line_number, line)
                while more and self.records.held_bytes < MAX_HELD_BYTES:
                    more = self.peek(line.next, end, line.number + 1, following)
                    self.current, self.line_number = line.start, line.number
                    if not (more or final):
                        break
                    self.process(line, following if more else NULL)
                    line, following = following, line
                    self.current, self.line_number = line.start, line.number
        finally:
            self.offset = self.current - start
        return more

    def spans(self):
        cdef const ContigState* states = <ContigState*>self.contigs.data
        return [
            (states[number].first_taken, states[number].stop_taken)
            for number in range(len(self.contig_numbers))
            if states[number].stop_taken
        ]

    cdef inline int peek(
        self, const char* p, const char* end, int64_t number, Line* line
    ) except -1 nogil:
        """Read CHROM and POS of the next whole line that is not blank; False if there is none."""
        cdef const char* newline
        while True:
            line.start = self.current = p
            line.number = self.line_number = number
            newline = find(p, end, c'\n')
            if newline == end:
                return False
            line.end = newline - 1 if newline > p and (newline - 1)[0] == c'\r' else newline
            line.next = newline + 1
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
        cdef ContigState state = ContigState(-1, 0, -1, 0, 0, 0)
        if start[0] == c'#':
            raise InputError("a header line stands among the records")
        if stop > end or stop == start + 1:
            raise InputError(f"expected tab-separated columns, but found {shown(start, end)}")
        name = start[: stop - 1 - start].decode()
        if name not in self.contig_numbers:
            if contig := self.contig_for(name):
                state.offset, state.length = contig.offset, contig.length
            append(&self.contigs, &state, sizeof(state))
            self.contig_numbers[name] = len(self.contig_numbers)
        self.contig = self.contig_numbers[name]
        self.contig_name.size = 0
        return append(&self.contig_name, start, stop - start)

    cdef inline int process(self, const Line* line, const Line* following) except -1 nogil:
        cdef ContigState* contig = <ContigState*>self.contigs.data + line.contig
        cdef int64_t pos = line.pos, length = 0, room, column, last
        cdef const char* ref
        cdef Cell cell
        if contig.offset < 0:
            return 0
        if pos < contig.latest_pos or pos > contig.length + 1:
            with gil:
                if pos < contig.latest_pos:
                    raise InputError(
                        f"position {pos} follows {contig.latest_pos}; "
                        "sort the file, for example with bcftools sort"
                    )
                raise InputError(
                    f"position {pos} is past the contig's length of {contig.length}; "
                    "was the file called against another reference?"
                )
        contig.ordinal = contig.ordinal + 1 if pos == contig.latest_pos else 0
        contig.latest_pos = pos
        column = contig.offset + min(max(pos, 1), contig.length) - 1
        if column >= self.stop or contig.offset + contig.length <= self.begin:
            return 0
        # How long the record may be before the next one, or the contig's end, cuts into it.
        room = contig.length + 1 - pos
        if following != NULL and following.contig == line.contig:
            room = min(room, following.pos - pos)

        if column >= self.begin and self.taken >= self.skip and pos and contig.ordinal == 0:
            if self.blocks is not None:
                length = self.blocks.add(line.rest, line.end, pos, column, room)
        if length == 0:
            memset(&cell, 0, sizeof(Cell))
            last = stated_end(line.rest, line.end)
            cell.is_block = last >= 0
            if last < pos:
                ref = find(line.rest, line.end, c'\t') + 1
                last = pos + max(find(ref, line.end, c'\t') - ref, 1) - 1
            length = max(contig.offset + min(last, contig.length) - column, 1)
            if column + length <= self.begin:
                return 0
            if self.taken >= self.skip:
                cell.column, cell.span, cell.ordinal = column, length, contig.ordinal
                cell.overhang = last - pos - (length - 1)
                cell.shift = pos - (column - contig.offset + 1)
                if following != NULL and following.contig == line.contig and following.pos <= last:
                    cell.cut = following.pos - pos + 1
                self.records.add(line.rest, line.end, &cell)
            # Variants may overlap the next file of a sample split by region; blocks may not.
            if not cell.is_block:
                length = 1
        if contig.stop_taken == 0:
            contig.first_taken = column
        contig.stop_taken = max(contig.stop_taken, column + length)
        self.taken += 1
        self.crossing += column < self.begin
        self.column = column
        return 0
