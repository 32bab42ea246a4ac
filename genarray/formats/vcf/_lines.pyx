"""Walks the lines of VCF text, and matches them against block templates.

A template is the text after REF, with a hole at each integer.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from genarray.core._buffer cimport Buffer, append, release
from genarray.formats.parsing._blocks cimport BlockBuilder, Form, place
from genarray.formats.parsing._columns cimport shown
from genarray.formats.parsing._numbers cimport (
    equals_among, find, find_near, four_digits, non_digits_among, read_digits, read_integer,
    trailing_zeros, word_at,
)
from genarray.formats.parsing._walker cimport ContigState, Line, Series, Walker

from genarray.core.errors import InputError

cdef enum:
    # Holes that fill no plane.
    END_HOLE = -1
    SKIPPED_HOLE = -2
    NO_HOLE = -3
    LINE_END = -4

cdef enum:
    WORDS = 4  # of literal text in a step
    MOST_NUMBERS = 6  # that are read at once: with four digits each, they take under 32 bytes

# Some literal text, and what follows it.
cdef struct TextStep:
    uint64_t words[WORDS]
    uint64_t masks[WORDS]
    int32_t length
    int32_t hole  # where its plane begins among the staged values, or one of the above
    int32_t numbers  # this hole, and those that follow it with one byte between
    char closer  # what ends a skipped value, besides a tab

cdef struct Template:
    int first_step
    Form form


# By a number's length, its digits among the four bytes with which it ends; 0 if they do not fit.
cdef uint32_t DIGITS[64]
DIGITS[1:5] = [0x0F000000, 0x0F0F0000, 0x0F0F0F00, 0x0F0F0F0F]


cdef inline const char* read_numbers(
    const TextStep* step, const char* p, int64_t* staged
) noexcept nogil:
    """All of the step's numbers at once, or NULL unless each has one to four digits."""
    cdef uint64_t stops = non_digits_among(p, 32), stop, before = -1
    cdef uint32_t digits
    cdef int index, count = step.numbers
    for index in range(MOST_NUMBERS):
        stop = <uint32_t>trailing_zeros(stops)
        digits = DIGITS[stop - before - 1]
        if digits == 0:
            break
        staged[step[index].hole] = four_digits(<uint32_t>word_at(p + stop - 4) & digits)
        if index + 1 == count:
            return p + stop
        if p[stop] != <char>step[index + 1].words[0]:
            break
        stops, before = stops & (stops - 1), stop
    return NULL


cdef const char* read_any_number(const char* p, int64_t* value) noexcept nogil:
    cdef const char* stop = read_integer(p, value)
    if stop == p or value[0] != <int32_t>value[0]:
        return NULL
    return stop


cdef inline bint has_literal(const TextStep* step, const char* p) noexcept nogil:
    cdef uint64_t differing = 0
    cdef int index
    for index in range(WORDS):
        differing |= word_at(p + 8 * index) & step.masks[index] ^ step.words[index]
    return differing == 0


cdef inline const char* match(
    const TextStep* step, const char* p, const char* end, int64_t* staged, int64_t* last
) noexcept nogil:
    """Returns where the next line starts, or NULL. The line's own end need not be known.

    A failed match may leave values behind, but only a block's shape says which are its own.
    """
    cdef const char* stop
    while has_literal(step, p):
        p += step.length
        if p > end:
            break
        if step.hole >= 0:
            stop = read_numbers(step, p, staged)
            if stop != NULL:
                step += step.numbers - 1
            else:
                stop = read_any_number(p, staged + step.hole)
                if stop == NULL:
                    break
            p = stop
            if step[1].hole == LINE_END and step[1].length == 0 and p[0] == c'\n':
                return p + 1
        elif step.hole == END_HOLE:
            stop = read_digits(p, last)
            if <size_t>(stop - p - 1) >= 18:
                break
            p = stop
        elif step.hole == LINE_END:
            while p[0] == c'\r':
                p += 1
            return p + 1 if p[0] == c'\n' else NULL
        elif step.hole == SKIPPED_HOLE:
            while p < end and p[0] != step.closer and p[0] != c'\t' and p[0] != c'\n':
                p += 1
        step += 1
    return NULL


cdef inline bint may_be_block(const char* p) noexcept nogil:
    """Whether a line, from its ID on, has no ID, one base, and no ALT or a symbolic one."""
    if word_at(p) & 0xFF00FFFFULL != c'.' | c'\t' << 8 | c'\t' << 24:
        return False
    return <signed char>p[2] >= c'A' and (p[4] == c'<' or p[4] == c'.')


@cython.final
cdef class TextBlocks(BlockBuilder):
    cdef Buffer templates, steps

    def __dealloc__(self):
        release(&self.templates)
        release(&self.steps)

    cdef int add(
        self, const char* p, const char* end, int64_t pos, int64_t column, int64_t room
    ) except -1 nogil:
        """Take a line from its ID on, as `place` does."""
        cdef int64_t last = pos
        if end - p < 6 or not may_be_block(p):
            return 0
        self.offered += 1
        if not self.match_any(p + 4, end, &last):
            if not self.may_learn():
                return 0
            with gil:
                if not self.learn_from(p[4 : end - p]):
                    return 0
            if not self.match_any(p + 4, end, &last):
                return 0
        return place(self, self.latest_form(), p[2], last - pos + 1, column, room)

    cdef inline const Form* latest_form(self) noexcept nogil:
        return &(<Template*>self.templates.data)[self.latest].form

    cdef inline const char* match_any(self, const char* p, const char* end, int64_t* last) noexcept nogil:
        """As `match`. Leaves the template in `latest`, and the line's END, if any, in `last`."""
        cdef const Template* templates = <Template*>self.templates.data
        cdef const TextStep* steps
        cdef const char* following
        cdef int64_t stated
        cdef Py_ssize_t _
        for _ in range(self.template_count):
            steps = <TextStep*>self.steps.data + templates[self.latest].first_step
            stated = last[0]
            following = match(steps, p, end, <int64_t*>self.staged.data + self.waiting, &stated)
            if following != NULL:
                last[0] = stated
                return following
            self.latest = self.latest + 1 if self.latest + 1 < self.template_count else 0
        return NULL

    cdef bint learn_from(self, bytes text) except -1:
        cdef Template template
        cdef TextStep step
        cdef TextStep* steps
        cdef Py_ssize_t at
        lesson = self.learn(text)
        if lesson is None or not self.has_room_for(lesson):
            return False
        template.first_step = self.steps.size // sizeof(TextStep)
        for literal, hole in lesson.steps:
            for start in range(0, max(len(literal), 1), 8 * WORDS):
                part = literal[start : start + 8 * WORDS]
                memset(&step, 0, sizeof(TextStep))
                step.length, step.hole, step.numbers = len(part), NO_HOLE, 1
                memcpy(step.words, <const char*>part, step.length)
                memset(step.masks, 0xFF, step.length)
                if start + 8 * WORDS < len(literal):
                    pass
                elif hole is None:
                    step.hole = LINE_END
                elif hole == lesson.END:
                    step.hole = END_HOLE
                elif hole in lesson.SKIP_TO:
                    step.hole, step.closer = SKIPPED_HOLE, ord(hole)
                else:
                    step.hole = self.hole_for(hole)
                append(&self.steps, &step, sizeof(TextStep))
        steps = <TextStep*>self.steps.data
        for at in range(<Py_ssize_t>(self.steps.size // sizeof(TextStep)) - 1, template.first_step, -1):
            if steps[at].hole >= 0 and steps[at].length == 1:
                steps[at - 1].numbers = min(steps[at].numbers + 1, MOST_NUMBERS)
        template.form = self.adopt(lesson)
        append(&self.templates, &template, sizeof(Template))
        return True


@cython.final
cdef class LineWalker(Walker):
    cdef Buffer contig_name
    cdef Py_ssize_t contig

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
        return (<TextBlocks>self.blocks).add(line.rest, line.end, line.pos, column, room)

    cdef int add_series(self, const Line* line, const char* end, Series* series) except -1 nogil:
        """A line's end is found by matching it, and the next line's POS says what room it has."""
        cdef const ContigState* contig = <ContigState*>self.contigs.data + line.contig
        cdef const char* p = line.rest
        cdef const char* following
        cdef const char* digits
        cdef const char* tab
        cdef int64_t pos = line.pos, last, next_pos, length, room
        cdef int64_t beyond = min(contig.length, self.series_reach - contig.offset) + 1
        while may_be_block(p) and contig.offset + pos <= self.series_stop:
            last = pos
            following = (<TextBlocks>self.blocks).match_any(p + 4, end, &last)
            if following == NULL:
                break
            digits = following + self.contig_name.size
            if digits > end or not self.is_current_contig(following):
                break
            tab = read_digits(digits, &next_pos)
            if tab[0] != c'\t' or <size_t>(tab - digits - 1) >= 18:
                break
            room = min(next_pos, beyond) - pos
            length = place(
                self.blocks, (<TextBlocks>self.blocks).latest_form(), p[2], last - pos + 1,
                contig.offset + pos - 1, room,
            )
            if length == 0:
                break
            series[0] = Series(series.count + 1, pos, length, following)
            p, pos = tab + 1, next_pos
        self.blocks.offered += series.count
        return 0

    cdef int measure(self, const Line* line, int64_t* end, int64_t* ref_length) except -1 nogil:
        cdef const char* p = line.rest
        cdef const char* stop
        cdef uint32_t tabs
        # A load of intervals measures most blocks only to leave them out.
        if may_be_block(p):
            tabs = equals_among(p, 32, c'\t')
            for _ in range(4):
                tabs &= tabs - 1
            stop = p + trailing_zeros(tabs | 1ULL << 32) + 1
            if tabs and line.end - stop > 4 and memcmp(stop, b"END=", 4) == 0:
                if read_integer(stop + 4, end) != stop + 4:
                    ref_length[0] = 1
                    return 0
        p = find_near(p, line.end, c'\t') + 1
        ref_length[0], end[0] = find_near(p, line.end, c'\t') - p, -1
        for _ in range(4):
            p = find_near(p, line.end, c'\t') + 1
        stop = find_near(p, line.end, c'\t')
        while p < stop:
            if stop - p > 4 and memcmp(p, b"END=", 4) == 0:
                if read_integer(p + 4, end) == p + 4:
                    end[0] = -1
                break
            p = find_near(p, stop, c';') + 1
