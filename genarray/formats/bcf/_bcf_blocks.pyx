"""Matches BCF records against block templates: a record's bytes, with a hole at each integer."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from genarray.core._buffer cimport append, release
from genarray.core._layout cimport PADDING
from genarray.formats.bcf._bcf cimport ALLELE_COUNT_AT, CHAR, ID_AT, REF_AT, count_at, integer_code
from genarray.formats.parsing._blocks cimport BlockBuilder, Form
from genarray.formats.parsing._numbers cimport word_at

cdef enum:
    END_HOLE = -1

cdef struct Word:
    uint64_t bits
    uint64_t mask

cdef struct Hole:
    int at
    int size
    int target  # where its plane begins among the staged values, or END_HOLE

cdef struct Template:
    int64_t size
    int first_word
    int first_hole
    int hole_count
    Form form


cdef inline bint matches(
    const Template* template,
    const Word* words,
    const Hole* holes,
    const char* start,
    int64_t* staged,
    int64_t* last,
) noexcept nogil:
    cdef uint64_t differing = 0
    cdef int64_t index, code
    words, holes = words + template.first_word, holes + template.first_hole
    for index in range((template.size + 7) >> 3):
        differing |= word_at(start + 8 * index) & words[index].mask ^ words[index].bits
    if differing:
        return False
    for index in range(template.hole_count):
        code = integer_code(start + holes[index].at, holes[index].size)
        if code == PADDING or code != <int32_t>code:
            return False
        if holes[index].target == END_HOLE:
            last[0] = code
        else:
            staged[holes[index].target] = code
    return True


@cython.final
cdef class BcfBlocks(BlockBuilder):
    def __dealloc__(self):
        release(&self.templates)
        release(&self.words)
        release(&self.holes)

    cdef int add(
        self, const char* start, const char* end, int64_t pos, int64_t column, int64_t room
    ) except -1 nogil:
        """Take a record, as `place` does."""
        cdef int64_t last = pos, alleles = count_at(start + ALLELE_COUNT_AT)
        if end - start < REF_AT + 3 or start[ID_AT] != CHAR or start[ID_AT + 1] != 0x10 + CHAR:
            return 0
        if <signed char>start[REF_AT] < c'A':
            return 0
        if alleles != 1 and (alleles != 2 or start[REF_AT + 2] != c'<'):
            return 0
        self.offered += 1
        if not self.match_any(start, end - start, &last):
            if not self.may_learn():
                return 0
            with gil:
                if not self.learn_from(start[: end - start]):
                    return 0
            if not self.match_any(start, end - start, &last):
                return 0
        cdef const Form* form = &(<Template*>self.templates.data)[self.latest].form
        return self.place(form, start[REF_AT], pos, last, column, room)

    cdef inline bint match_any(self, const char* start, int64_t size, int64_t* last) noexcept nogil:
        """Leaves the template that matched in `latest`, and the record's END, if any, in `last`."""
        cdef const Template* template
        cdef int64_t* staged = <int64_t*>self.staged.data + self.waiting
        cdef int64_t stated
        cdef Py_ssize_t _
        for _ in range(self.template_count):
            template, stated = <Template*>self.templates.data + self.latest, last[0]
            if template.size == size and matches(
                template, <Word*>self.words.data, <Hole*>self.holes.data, start, staged, &stated
            ):
                last[0] = stated
                return True
            self.latest = self.latest + 1 if self.latest + 1 < self.template_count else 0
        return False

    cdef bint learn_from(self, bytes record) except -1:
        cdef Template template
        cdef Word word
        cdef Hole hole
        lesson = self.learn(record)
        if lesson is None or not self.has_room_for(lesson.text):
            return False
        template.size, template.hole_count = len(record), len(lesson.holes)
        template.first_word = self.words.size // sizeof(Word)
        template.first_hole = self.holes.size // sizeof(Hole)
        for at in range(0, len(record), 8):
            word.mask = int.from_bytes(lesson.mask[at : at + 8], "little")
            word.bits = int.from_bytes(record[at : at + 8], "little") & word.mask
            append(&self.words, &word, sizeof(Word))
        for name, at, size in lesson.holes:
            hole = Hole(at, size, END_HOLE if name == lesson.text.END else self.hole_for(name))
            append(&self.holes, &hole, sizeof(Hole))
        template.form = self.adopt(lesson.text)
        append(&self.templates, &template, sizeof(Template))
        return True
