"""Walks the records of a BCF, and matches them against block templates.

A template is a record's bytes, with a hole at each integer.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from genarray.core._buffer cimport Buffer, append, append_int64, drain, release
from genarray.core._layout cimport PADDING
from genarray.formats.bcf._bcf cimport (
    ALLELE_COUNT_AT, CHAR, CHROM_AT, ID_AT, INFO_COUNT_AT, INT64, LENGTH_AT, POS_AT, REF_AT,
    Typed, count_at, integer_at, integer_code_at, length_at, read_number, read_typed,
)
from genarray.formats.parsing._blocks cimport BlockBuilder, Form, place
from genarray.formats.parsing._columns cimport refuse
from genarray.formats.parsing._numbers cimport find, word_at
from genarray.formats.parsing._walker cimport ContigState, Line, Walker

import numpy as np

from genarray.core.errors import InputError
from genarray.formats.files import MAX_LINE_BYTES

cdef int64_t MAX_RECORD_BYTES = MAX_LINE_BYTES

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
        code = integer_code_at(start + holes[index].at, holes[index].size)
        if code == PADDING or code != <int32_t>code:
            return False
        if holes[index].target == END_HOLE:
            last[0] = code
        else:
            staged[holes[index].target] = code
    return True


@cython.final
cdef class BcfBlocks(BlockBuilder):
    cdef Buffer templates, words, holes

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
        return place(self, form, start[REF_AT], last - pos + 1, column, room)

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


cdef inline int64_t whole_size(const char* p, const char* end) except -1 nogil:
    """The size of the record at `p`, or 0 if not all of it is there."""
    if end - p < 8:
        return 0
    cdef int64_t size = 8 + length_at(p) + length_at(p + 4)
    if 8 + length_at(p) < ID_AT:
        refuse("the record is corrupt: it is too short")
    if size > MAX_RECORD_BYTES:
        raise InputError(f"the record is corrupt, or longer than {MAX_RECORD_BYTES >> 20} MiB")
    return size if size <= end - p else 0


def record_positions(const unsigned char[::1] data):
    cdef const char* p = <const char*>&data[0]
    cdef const char* end = p + data.shape[0]
    cdef Buffer found = Buffer(NULL, 0, 0)
    cdef int64_t size
    try:
        while size := whole_size(p, end):
            append_int64(&found, integer_at(p + CHROM_AT, 4))
            append_int64(&found, integer_at(p + POS_AT, 4) + 1)
            append_int64(&found, size)
            p += size
        return drain(&found, np.int64).view([("contig", "i8"), ("pos", "i8"), ("size", "i8")])
    finally:
        release(&found)


@cython.final
cdef class BcfWalker(Walker):
    cdef object contig_names
    cdef int64_t end_key, chrom
    cdef Py_ssize_t contig

    def __init__(self, records, blocks, contig_for, scope, dictionaries):
        super().__init__(records, blocks, contig_for, scope)
        self.contig_names, self.contig = dictionaries.contigs, -1
        self.end_key = next((n for n, name in dictionaries.names.items() if name == "END"), -1)

    cdef int peek(self, const char* p, const char* end, int64_t number, Line* line) except -1 nogil:
        line.start = line.rest = self.current = p
        line.number = self.line_number = number
        line.end = line.next = p + whole_size(p, end)
        if line.end == p:
            return False
        cdef int64_t chrom = integer_at(p + CHROM_AT, 4)
        if chrom != self.chrom or self.contig < 0:
            with gil:
                if chrom not in self.contig_names:
                    raise InputError(f"the header has no contig numbered {chrom}")
                self.contig, self.chrom = self.number_contig(self.contig_names[chrom]), chrom
        line.contig = self.contig
        # Read without a sign, as htslib does, but for the -1 of POS 0.
        line.pos = length_at(p + POS_AT) + 1 & 0xFFFFFFFFLL
        return True

    cdef int add_block(self, const Line* line, int64_t column, int64_t room) except -1 nogil:
        cdef int64_t length
        length = (<BcfBlocks>self.blocks).add(line.start, line.end, line.pos, column, room)
        if length:
            self.check_stored_length(line, line.pos + length - 1)
        return length

    cdef int measure(self, const Line* line, int64_t* end, int64_t* ref_length) except -1 nogil:
        """From the same values as in text: what the record's own length counts varies by writer."""
        cdef const char* stop = line.start + 8 + length_at(line.start)
        cdef const char* p = line.start + ID_AT
        cdef Typed typed
        cdef int64_t index, key
        ref_length[0], end[0] = 0, -1
        for index in range(count_at(line.start + ALLELE_COUNT_AT) + 2):  # and ID and FILTER
            p = read_typed(p, stop, 1, &typed)
            if index == 1:
                ref_length[0] = find(typed.values, p, 0) - typed.values
        for index in range(count_at(line.start + INFO_COUNT_AT)):
            p = read_typed(read_number(p, stop, &key), stop, 1, &typed)
            if key == self.end_key and typed.count:
                if typed.type > INT64:
                    refuse("INFO/END must be an integer")
                end[0] = integer_code_at(typed.values, typed.size)
                return self.check_stored_length(line, end[0])

    cdef inline int check_stored_length(self, const Line* line, int64_t end) except -1 nogil:
        """If it is too short, the index hides the record from a rank that begins inside it."""
        if not self.trusts_lengths or end < line.pos + length_at(line.start + LENGTH_AT):
            return 0
        cdef const ContigState* contig = <ContigState*>self.contigs.data + line.contig
        if self.is_choosy or contig.offset < self.begin or self.stop < contig.offset + contig.length:
            refuse(
                "the record's stored length ignores its INFO/END, and so does the index; remove "
                "the index, or rewrite the file through text: bcftools view | bcftools view -Ob"
            )
