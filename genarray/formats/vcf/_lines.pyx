"""Walks the lines of VCF text, and matches them against block templates.

A template is the text after REF, with a hole at each integer.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcmp

from genarray.core._buffer cimport Buffer, append, release
from genarray.formats.parsing._blocks cimport BlockBuilder, Form
from genarray.formats.parsing._columns cimport shown
from genarray.formats.parsing._numbers cimport (
    find, non_digits, read_digits, read_integer, short_number, trailing_zeros, word_at
)
from genarray.formats.parsing._walker cimport Line, Walker

from genarray.core.errors import InputError

cdef enum:
    # Holes that fill no plane.
    END_HOLE = -1
    SKIPPED_HOLE = -2
    NO_HOLE = -3
    LINE_END = -4

# Up to eight bytes of literal text, and what follows them.
cdef struct TextStep:
    uint64_t word
    uint64_t mask
    int64_t length
    int64_t hole  # where its plane begins among the staged values, or one of the above
    int numbers  # this hole, and those that follow it with one byte between
    char closer  # what ends a skipped value, besides a tab

cdef struct Template:
    int first_step
    Form form


cdef inline const char* read_numbers(
    const TextStep* step, const char* p, int64_t* staged
) noexcept nogil:
    """All of the step's numbers at once, or NULL unless each has one to four digits."""
    cdef const TextStep* last = step + step.numbers - 1
    cdef uint64_t stops = non_digits(p), start = 0, stop, misfit = 0
    while True:
        stop = trailing_zeros(stops | 1ULL << 63)
        misfit |= (stop - start - 1) >> 2
        staged[step.hole] = short_number(p + start, stop - start)
        if step == last:
            if misfit or stop == 63:
                return NULL
            return p + stop
        step, stops, start = step + 1, stops & (stops - 1), stop + 1
        misfit |= <unsigned char>p[stop] ^ step.word


cdef inline bint matches(
    const TextStep* step, const char* p, const char* end, int64_t* staged, int64_t* last
) noexcept nogil:
    """A failed match may leave values behind, but only a block's shape says which are its own."""
    cdef const char* stop
    while word_at(p) & step.mask == step.word:
        p += step.length
        if step.hole >= 0:
            stop = read_numbers(step, p, staged)
            if stop != NULL:
                step += step.numbers - 1
            else:
                stop = read_integer(p, staged + step.hole)
                if stop == p or staged[step.hole] != <int32_t>staged[step.hole]:
                    return False
            p = stop
        elif step.hole == NO_HOLE:
            pass
        elif step.hole == END_HOLE:
            stop = read_digits(p, last)
            if <size_t>(stop - p - 1) >= 18:
                return False
            p = stop
        elif step.hole == LINE_END:
            return p == end
        else:
            while p < end and p[0] != step.closer and p[0] != c'\t':
                p += 1
        step += 1
    return False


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
        if end - p < 6 or p[0] != c'.' or p[1] != c'\t' or p[3] != c'\t':
            return 0
        if <signed char>p[2] < c'A' or (p[4] != c'<' and p[4] != c'.'):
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
        return self.place(
            &(<Template*>self.templates.data)[self.latest].form, p[2], pos, last, column, room
        )

    cdef inline bint match_any(self, const char* p, const char* end, int64_t* last) noexcept nogil:
        """Leaves the template that matched in `latest`, and the line's END, if any, in `last`."""
        cdef const Template* templates = <Template*>self.templates.data
        cdef const TextStep* steps
        cdef int64_t stated
        cdef Py_ssize_t _
        for _ in range(self.template_count):
            steps = <TextStep*>self.steps.data + templates[self.latest].first_step
            stated = last[0]
            if matches(steps, p, end, <int64_t*>self.staged.data + self.waiting, &stated):
                last[0] = stated
                return True
            self.latest = self.latest + 1 if self.latest + 1 < self.template_count else 0
        return False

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
            for start in range(0, max(len(literal), 1), 8):
                part = literal[start : start + 8]
                mask = int.from_bytes(b"\xff" * len(part), "little")
                step = TextStep(int.from_bytes(part, "little"), mask, len(part), NO_HOLE, 1, 0)
                if start + 8 < len(literal):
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
                steps[at - 1].numbers += steps[at].numbers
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
