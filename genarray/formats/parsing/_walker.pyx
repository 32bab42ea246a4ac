"""Walks the records of any format: places each on the column axis and hands it to a builder."""

cimport cython
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memset

from genarray.core._buffer cimport append, append_int64, drain, release
from genarray.core._layout cimport Cell
from genarray.formats.parsing._columns cimport refuse
from genarray.formats.parsing._numbers cimport SLACK

import numpy as np

from genarray.core.errors import InputError, OutsidePartitionError, UnsortedError

TRAILER = bytes(SLACK)

cdef enum:
    MAX_HELD_BYTES = 32 << 20
    # A file's records under `1` and under `chr1` are sorted apart, and so are counted apart.
    ORDINAL_BITS = 24
    NEAR = 3  # intervals


cdef inline int64_t next_start(Cursor* cursor, int64_t column) noexcept nogil:
    """Where the first interval that ends after the column starts."""
    cdef Py_ssize_t low = 0, high = cursor.count, middle
    if not cursor.passed <= column < cursor.stop:
        # Mostly it is one of the next few.
        if column >= cursor.stop and cursor.place + NEAR < high and column < cursor.stops[cursor.place + NEAR]:
            low, high = cursor.place, cursor.place + NEAR
        while low < high:
            middle = (low + high) >> 1
            if cursor.stops[middle] <= column:
                low = middle + 1
            else:
                high = middle
        cursor.place, cursor.passed = low, cursor.stops[low - 1] if low else 0
        cursor.start = cursor.starts[low] if low < cursor.count else INT64_MAX
        cursor.stop = cursor.stops[low] if low < cursor.count else INT64_MAX
    return cursor.start


cdef class Walker:
    def __init__(self, records, blocks, contig_for, scope):
        self.records, self.blocks, self.copying = records, blocks, records is None
        self.begin, self.stop, self.skip = scope.begin, scope.stop, scope.skip
        self.in_column_order, self.late_lengths = scope.in_column_order, scope.late_lengths
        self.contig_for, self.refusal = contig_for, scope.refusal
        self.contig_numbers, self.column, self.latest_column = {}, -1, -1
        self.range_stop, self.series_stop, self.series_reach = self.stop, self.stop, INT64_MAX
        # Where lengths are settled later, so is the choice of records.
        self.is_choosy = not (self.late_lengths or scope.wanted is scope.held is None)
        self.bounds, self.wanted = [], Cursor(NULL, NULL, 0, 0, 0, 0, INT64_MAX)
        self.held = Cursor(NULL, NULL, 0, 0, 0, INT64_MAX, INT64_MAX)
        if scope.wanted is not None:
            self.wanted = self.cursor_of(scope.wanted)
        if scope.held is not None:
            self.held = self.cursor_of(scope.held)

    cdef Cursor cursor_of(self, object intervals) except *:
        cdef const int64_t[::1] starts = np.ascontiguousarray(intervals.starts)
        cdef const int64_t[::1] stops = np.ascontiguousarray(intervals.stops)
        self.bounds += [starts, stops]
        return Cursor(&starts[0], &stops[0], starts.shape[0], 0, 0, 0, 0)

    def __dealloc__(self):
        release(&self.contigs)
        release(&self.touched)
        release(&self.copies)

    def feed(self, const unsigned char[::1] text, bint final):
        cdef const char* start = <const char*>&text[0]
        cdef const char* end = start + max(text.shape[0] - SLACK, 0)
        cdef Line lines[2]
        cdef Line* line = lines
        cdef Line* following = lines + 1
        cdef Series series
        cdef bint more
        self.current = start
        try:
            with nogil:
                more = self.peek(start, end, self.line_number, line)
                while more and (self.copying or self.records.held_bytes < MAX_HELD_BYTES):
                    if self.take_series(line, end, &series):
                        more = self.peek(series.next, end, line.number + series.count, line)
                        if not more:
                            break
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

    def take_spans(self):
        cdef ContigState* state
        spans = []
        for number in drain(&self.touched, np.int64).tolist():
            state = <ContigState*>self.contigs.data + <Py_ssize_t>number
            spans.append((state.first_taken, state.stop_taken))
            state.stop_taken = 0
        return spans

    def take_copies(self):
        return drain(&self.copies, np.uint8).tobytes()

    cdef Py_ssize_t number_contig(self, str name) except -1:
        cdef ContigState state = ContigState(-1, 0, -1, 0, 0, 0)
        if name not in self.contig_numbers:
            if place := self.contig_for(name):
                state.offset, state.length = place[0].offset, place[0].length
                state.ordinal = min(place[1], 127) << ORDINAL_BITS
            append(&self.contigs, &state, sizeof(state))
            self.contig_numbers[name] = len(self.contig_numbers)
        return self.contig_numbers[name]

    @cython.final
    cdef int process(self, const Line* line, const Line* following) except -1 nogil:
        cdef ContigState* contig = <ContigState*>self.contigs.data + line.contig
        cdef int64_t pos = line.pos, length = 0, room, column, last, ref_length
        cdef int64_t wanted = 0, held = INT64_MAX  # where the next interval of each starts
        cdef bint is_followed = following != NULL and following.contig == line.contig
        cdef Cell cell
        if contig.offset < 0:
            return self.leave_out(line)
        column = contig.offset + min(max(pos, 1), contig.length) - 1
        if self.in_column_order:
            self.check_order(line, column)
        if pos < contig.latest_pos:
            raise UnsortedError(
                f"position {pos} follows {contig.latest_pos}; "
                "sort the file, for example with bcftools sort"
            )
        if pos > contig.length + 1:
            raise InputError(
                f"position {pos} is past the contig's length of {contig.length}; "
                "was the file called against another reference?"
            )
        if pos == contig.latest_pos:
            contig.ordinal += 1
        else:
            contig.ordinal &= ~((1 << ORDINAL_BITS) - 1)
        contig.latest_pos = pos
        self.passed |= column >= self.range_stop
        if column >= self.stop or contig.offset + contig.length <= self.begin:
            return self.leave_out(line)
        # How long the record may be before the next one, or the contig's end, cuts into it.
        room = contig.length + 1 - pos
        if is_followed:
            room = min(room, following.pos - pos)
        if self.is_choosy:
            wanted, held = next_start(&self.wanted, column), next_start(&self.held, column)
            if held <= column or wanted >= contig.offset + contig.length:
                return 0
            room = min(room, held - column)

        if column >= self.begin and self.taken >= self.skip and pos and contig.ordinal == 0:
            if self.blocks is not None and wanted <= column:
                length = self.add_block(line, column, room)
        if length == 0:
            memset(&cell, 0, sizeof(Cell))
            self.measure(line, &last, &ref_length)
            cell.is_block = last >= 0
            if last < pos:
                last = pos + max(ref_length, 1) - 1
            if last - pos == INT64_MAX:
                refuse("INFO/END makes the record longer than 64 bits can count")
            length = max(contig.offset + min(last, contig.length) - column, 1)
            if column + length <= self.begin and not self.late_lengths:
                return self.leave_out(line)
            if not wanted < column + length <= held:
                return 0
            if column >= self.begin and self.taken >= self.skip and pos and contig.ordinal == 0:
                # A block that reaches into an interval belongs in a run like any other.
                if self.blocks is not None and wanted > column and self.add_block(line, column, room):
                    return self.count_taken(line.contig, 1, column, column, length)
            if self.copying:
                self.copy_next = True
                return append(&self.copies, line.start, line.next - line.start)
            if self.taken >= self.skip:
                cell.column, cell.span, cell.ordinal = column, length, contig.ordinal
                cell.overhang = last - pos - (length - 1)
                cell.shift = pos - (column - contig.offset + 1)
                if is_followed and (following.pos <= last or self.late_lengths):
                    # An unsorted follower is refused only in its turn, perhaps in a later chunk.
                    cell.cut = max(following.pos - pos + 1, 0)
                self.records.add(line.rest, line.end, &cell)
            # Variants may overlap the next file of a sample split by region; blocks may not.
            if not cell.is_block:
                length = 1
        return self.count_taken(line.contig, 1, column, column, length)

    @cython.final
    cdef int take_series(self, const Line* line, const char* end, Series* series) except -1 nogil:
        """From this record on, the blocks of which `process` would find nothing to note."""
        cdef ContigState* contig = <ContigState*>self.contigs.data + line.contig
        cdef int64_t column = contig.offset + line.pos - 1
        if self.blocks is None or self.in_column_order or self.taken < self.skip:
            return False
        if contig.offset < 0 or contig.ordinal >> ORDINAL_BITS or column < self.begin:
            return False
        if line.pos <= max(contig.latest_pos, 0):
            return False
        if self.is_choosy:
            if next_start(&self.wanted, column) > column:
                return False
            self.series_reach = next_start(&self.held, column)
            self.series_stop = min(self.stop, self.wanted.stop, self.series_reach)
        series.count = 0
        self.add_series(line, end, series)
        if series.count:
            contig.latest_pos, contig.ordinal = series.last_pos, 0
            self.count_taken(
                line.contig, series.count, column, column + series.last_pos - line.pos,
                series.last_length,
            )
        return series.count > 0

    @cython.final
    cdef int count_taken(
        self, Py_ssize_t contig, int64_t count, int64_t first, int64_t last, int64_t length
    ) except -1 nogil:
        """Records that start at columns `first` to `last`, of which the last has that length."""
        cdef ContigState* state = <ContigState*>self.contigs.data + contig
        if state.stop_taken == 0:
            state.first_taken = first
            append_int64(&self.touched, contig)
        state.stop_taken = max(state.stop_taken, last + length)
        self.taken += count
        self.crossing += first < self.begin
        self.column = last
        return 0

    @cython.final
    cdef int check_order(self, const Line* line, int64_t column) except -1 nogil:
        if column < self.latest_column or (
            column == self.latest_column and line.pos < self.latest_pos
        ):
            with gil:
                names = list(self.contig_numbers)
                raise UnsortedError(
                    f"{names[line.contig]}:{line.pos} follows "
                    f"{names[self.latest_contig]}:{self.latest_pos}; "
                    "records must come by position, with contigs in the order of the vid's offsets"
                )
        self.latest_column, self.latest_contig, self.latest_pos = column, line.contig, line.pos

    @cython.final
    cdef int leave_out(self, const Line* line) except -1 nogil:
        if self.refusal is not None:
            raise OutsidePartitionError(self.refusal)
        # A copy needs the record after each of its own, to tell whether that cuts into it.
        if self.copy_next:
            self.copy_next = False
            append(&self.copies, line.start, line.next - line.start)

    cdef int peek(self, const char* p, const char* end, int64_t number, Line* line) except -1 nogil:
        """Read the contig and POS of the next whole record; False if there is none.

        Either way `line`, `current` and `line_number` are left at where that record starts.
        """
        raise NotImplementedError

    cdef int add_block(self, const Line* line, int64_t column, int64_t room) except -1 nogil:
        """Take a block of at most `room` bases and return its length, or return 0."""
        raise NotImplementedError

    cdef int add_series(self, const Line* line, const char* end, Series* series) except -1 nogil:
        """Take any number of blocks from this record on, as a quicker way than one by one.

        Each must start before `series_stop`, and end within the contig, by `series_reach` and
        before the next record.
        """
        return 0

    cdef int measure(self, const Line* line, int64_t* end, int64_t* ref_length) except -1 nogil:
        """Find INFO/END, or -1, and the length of REF."""
        raise NotImplementedError
