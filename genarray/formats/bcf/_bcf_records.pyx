"""Decodes any BCF record into typed columns."""

cimport cython
from libc.stdint cimport INT64_MIN, int64_t

from genarray.core._buffer cimport Buffer, append, extend, release
from genarray.core._genotypes cimport FIRST, PIPE, SLASH, code_of
from genarray.core._layout cimport MISSING, PADDING, Cell
from genarray.formats.bcf._bcf cimport (
    ALLELE_COUNT_AT, CHAR, FLOAT32, FORMAT_COUNT_AT, ID_AT, INFO_COUNT_AT, INT64, QUAL_AT,
    SAMPLE_COUNT_AT, Typed, count_at, float_bits, integer_at, integer_code_at, length_at,
    read_number, read_typed,
)
from genarray.formats.parsing._columns cimport (
    DROPPED, FILTER, FLOAT, GENOTYPE, ID, INTEGER, TEXT,
    Column, RecordColumns, append_text, recoded_as_float, refuse,
)
from genarray.formats.parsing._narrow cimport append_narrow, count_of
from genarray.formats.parsing._numbers cimport find
from genarray.formats.vcf._digits cimport ROOM, put_float, put_integer

from genarray.core.errors import InputError
from genarray.formats.parsing._columns import KEEP_AS_TEXT
from genarray.core.ragged import Ragged


cdef const char* text_end(const char* p, int64_t count) except NULL nogil:
    """Strings are padded with zeros. What a VCF line could not hold is refused."""
    cdef const char* end = find(p, p + count, 0)
    cdef bint breaks = False
    while p < end:
        breaks |= (p[0] == c'\t') | (p[0] == c'\n')
        p += 1
    if breaks:
        refuse("a string holds a tab or a line end")
    return end


cdef inline const char* read_string(
    const char* p, const char* end, const char** start, const char** stop
) except NULL nogil:
    cdef Typed typed
    p = read_typed(p, end, 1, &typed)
    if typed.count and typed.type != CHAR:
        refuse("the record is corrupt: its ID or an allele is not a string")
    start[0], stop[0] = typed.values, text_end(typed.values, typed.count)
    return p


cdef inline int64_t code_at(const Typed* typed, int64_t index) noexcept nogil:
    if typed.type == FLOAT32:
        return float_bits(typed.values + 4 * index)
    return integer_code_at(typed.values + typed.size * index, typed.size)


cdef int spell(Buffer* text, const Typed* typed, int64_t first) except -1 nogil:
    """Write one list of numbers for a field that another file declares as text."""
    cdef char digits[ROOM]
    cdef char* end
    cdef int64_t index, code
    for index in range(first, first + typed.count):
        code = code_at(typed, index)
        if code == PADDING:
            break
        end = put_float(digits, code) if typed.type == FLOAT32 else put_integer(digits, code)
        append(text, <const char*>",", index > first)
        append(text, digits, end - digits)


cdef inline void transpose(
    const char* values, int size, int64_t step, const int64_t* slots, int64_t count, int64_t* plane
) noexcept nogil:
    """Inlined with a constant `size`, so that the loop has no branch on it."""
    cdef int64_t sample
    for sample in range(count):
        if slots[sample] >= 0:
            plane[slots[sample]] = integer_code_at(values + sample * step, size)


@cython.final
cdef class BcfRecords(RecordColumns):
    cdef const int64_t[::1] name_offsets
    cdef const unsigned char[::1] name_text
    cdef Buffer joined

    def __init__(self, names, *layout):
        super().__init__(*layout)
        texts = Ragged.from_texts([names.get(number, "") for number in range(max(names) + 1)])
        self.name_offsets, self.name_text = texts.offsets, texts.values

    def __dealloc__(self):
        release(&self.joined)

    cdef int add(self, const char* start, const char* end, Cell* cell) except -1 nogil:
        cdef const char* shared_end = start + 8 + length_at(start)
        cdef const char* p
        cdef const char* text
        cdef const char* stop
        cdef Column* column
        cdef Typed typed
        cdef int64_t allele, alts, _, ref_length = 0, alleles = count_at(start + ALLELE_COUNT_AT)
        cdef int64_t samples = length_at(start + SAMPLE_COUNT_AT) & 0xFFFFFF
        cdef int64_t formats = <unsigned char>start[FORMAT_COUNT_AT]
        self.serial += 1
        if formats and samples != self.sample_count:
            raise InputError(
                f"the record has {samples} samples, but the header names {self.sample_count}"
            )
        cell.qual = float_bits(start + QUAL_AT)
        p = read_string(start + ID_AT, shared_end, &text, &stop)
        self.add_fixed(ID, text, stop)

        if alleles == 0:
            refuse("the record has no REF")
        self.joined.size = 0
        for allele in range(alleles):
            p = read_string(p, shared_end, &text, &stop)
            if find(text, stop, c',') != stop:
                refuse("an allele holds a comma")
            append(&self.joined, text, stop - text)
            append(&self.joined, <const char*>",", 1)
            ref_length = ref_length or self.joined.size
        if alleles == 1:
            append(&self.joined, <const char*>".,", 2)
        text = self.joined.data
        alts = self.add_alleles(text, text + ref_length, text + self.joined.size - 1, cell)

        p = read_typed(p, shared_end, 1, &typed)
        self.add_filters(&typed)
        for _ in range(count_at(start + INFO_COUNT_AT)):
            p = read_typed(self.read_key(p, shared_end, False, &column), shared_end, 1, &typed)
            if column.kind != DROPPED:
                self.add_info(column, &typed)
        if p != shared_end:
            refuse("the record is corrupt: its INFO ends early")

        self.format_columns.size = 0
        for _ in range(formats):
            p = read_typed(self.read_key(p, end, True, &column), end, samples, &typed)
            self.add_format_key(column)
            if column.kind == DROPPED or typed.count == 0 or samples == 0:
                continue
            self.fit(column, &typed)
            if column.kind == GENOTYPE:
                self.add_genotypes(column, &typed, alts)
            elif column.kind == TEXT:
                self.add_texts(column, &typed)
            else:
                self.add_numbers(column, &typed)
        if p != end:
            refuse("the record is corrupt: its samples end early")
        return self.close_record(cell)

    cdef const char* name_of(self, int64_t number, size_t* length) except NULL nogil:
        length[0] = 0
        if 0 <= number < self.name_offsets.shape[0] - 1:
            length[0] = self.name_offsets[number + 1] - self.name_offsets[number]
        if length[0] == 0:
            with gil:
                raise InputError(f"the header has no field or filter numbered {number}")
        return <const char*>&self.name_text[self.name_offsets[number]]

    cdef const char* read_key(
        self, const char* p, const char* end, bint per_call, Column** column
    ) except NULL nogil:
        cdef int64_t number
        cdef size_t length
        p = read_number(p, end, &number)
        cdef const char* name = self.name_of(number, &length)
        column[0] = self.column_for(name, length, per_call)
        return p

    cdef int add_filters(self, const Typed* typed) except -1 nogil:
        cdef const char* name
        cdef size_t length
        cdef int64_t index
        if typed.count and typed.type > INT64:
            refuse("the record is corrupt: its FILTER is not a list of integers")
        self.joined.size = 0
        for index in range(typed.count):
            name = self.name_of(code_at(typed, index), &length)
            append(&self.joined, <const char*>";", index > 0)
            append(&self.joined, name, length)
        return self.add_fixed(FILTER, self.joined.data, self.joined.data + self.joined.size)

    cdef int fit(self, Column* column, const Typed* typed) except -1 nogil:
        """Make the column able to hold the values, or refuse them."""
        cdef int64_t index
        if column.kind != TEXT and (
            typed.type == CHAR or (typed.type == FLOAT32 and column.kind == GENOTYPE)
        ):
            with gil:
                name = column.name.data[: column.name.size].decode()
                problem = f"{name} holds values of another type than the header declares"
                is_fixed = column.kind == GENOTYPE or name == "END"
                raise InputError(problem if is_fixed else f"{problem}; {KEEP_AS_TEXT}")
        if typed.type == FLOAT32 and column.kind == INTEGER:
            self.make_float(column)
        if typed.type == INT64:
            for index in range(typed.count * (self.sample_count if column.per_call else 1)):
                if INT64_MIN + 1 < integer_at(typed.values + 8 * index, 8) < INT64_MIN + 8:
                    refuse("an integer has a value that BCF reserves")

    cdef int add_info(self, Column* column, const Typed* typed) except -1 nogil:
        cdef int64_t index, code = MISSING
        cdef Buffer* text = &column.values.bytes
        cdef bint repeated = column.latest_record == self.serial
        column.latest_record = self.serial
        if typed.count:
            self.fit(column, typed)
        cdef size_t before = count_of(&column.values), start
        if column.kind == TEXT:
            append(text, <const char*>",", repeated)
            start = text.size
            # Some writers give a flag the value 1.
            if typed.count == 0 or (column.is_flag and typed.count == code_at(typed, 0) == 1):
                append(text, <const char*>";", 1)
            elif typed.type == CHAR:
                append_text(text, typed.values, text_end(typed.values, typed.count) - typed.values)
            else:
                spell(text, typed, 0)
            append(text, <const char*>".", text.size == start)
        else:
            for index in range(typed.count):
                code = code_at(typed, index)
                if code == PADDING:
                    break
                if column.kind == FLOAT and typed.type != FLOAT32:
                    code = recoded_as_float(code)
                append_narrow(&column.values, &code, 1)
            if count_of(&column.values) == before:
                code = MISSING
                append_narrow(&column.values, &code, 1)
        return self.close_info(column, before)

    cdef int add_numbers(self, Column* column, const Typed* typed) except -1 nogil:
        cdef const int64_t* slots = &self.slots[0]
        cdef int64_t element, sample, step = typed.count * typed.size, count = self.sample_count
        cdef const char* values
        cdef int64_t* plane
        for element in range(typed.count):
            self.add_plane(column)
            plane = <int64_t*>column.planes.data + element * self.slot_count
            values = typed.values + element * typed.size
            if typed.type == FLOAT32:
                for sample in range(count):
                    if slots[sample] >= 0:
                        plane[slots[sample]] = float_bits(values + sample * step)
                continue
            if typed.size == 1:
                transpose(values, 1, step, slots, count, plane)
            elif typed.size == 2:
                transpose(values, 2, step, slots, count, plane)
            else:
                transpose(values, typed.size, step, slots, count, plane)
            if column.kind == FLOAT:
                for sample in range(self.slot_count):
                    plane[sample] = recoded_as_float(plane[sample])

    cdef int add_genotypes(self, Column* column, const Typed* typed, int64_t alts) except -1 nogil:
        """BCF has (index + 1) * 2 for each allele, plus 1 if a `|` stands before it."""
        cdef int64_t sample, element, value, allele, stride = self.slot_count
        cdef int64_t* alleles
        cdef bint has_slash
        self.add_numbers(column, typed)
        for sample in range(self.sample_count):
            if self.slots[sample] < 0:
                continue
            alleles, has_slash = <int64_t*>column.planes.data + self.slots[sample], False
            for element in range(typed.count - 1, -1, -1):
                value = alleles[element * stride]
                if value == PADDING:
                    continue
                value = 0 if value == MISSING else value
                allele = (value >> 1) - 1
                if value < 0 or allele > alts:
                    with gil:
                        self.refuse_allele(sample, allele, alts)
                if element:
                    has_slash |= not value & 1
                    alleles[element * stride] = code_of(allele, PIPE if value & 1 else SLASH)
                else:
                    # Writers differ on the first allele's bit where the others imply it.
                    alleles[0] = code_of(allele, PIPE if value & 1 and has_slash else FIRST)

    cdef int add_texts(self, Column* column, const Typed* typed) except -1 nogil:
        cdef int64_t sample, slot
        cdef const char* start
        cdef const char* stop
        self.add_plane(column)
        self.add_plane(column)
        cdef int64_t* planes = <int64_t*>column.planes.data
        if typed.type != CHAR:
            # All the room at once, since the planes point into it.
            column.spelled.size = 0
            extend(&column.spelled, self.slot_count * typed.count * ROOM)
            column.spelled.size = 0
        for sample in range(self.sample_count):
            slot = self.slots[sample]
            if slot < 0:
                continue
            if typed.type == CHAR:
                start = typed.values + sample * typed.count
                stop = text_end(start, typed.count)
            else:
                start = column.spelled.data + column.spelled.size
                spell(&column.spelled, typed, sample * typed.count)
                stop = column.spelled.data + column.spelled.size
            planes[slot], planes[self.slot_count + slot] = <size_t>start, <size_t>stop
