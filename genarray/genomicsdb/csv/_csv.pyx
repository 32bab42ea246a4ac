"""Rewrites the lines of GenomicsDB's CSV as single-sample VCF lines."""

cimport cython
from libc.stdint cimport INT32_MIN, int64_t
from libc.stdio cimport snprintf

from genarray.core._buffer cimport (
    Buffer, append, append_int64, drain, drain_offsets, extend, release
)
from genarray.core._layout cimport MISSING, PADDING, View, first_after, length_of, view_of
from genarray.formats.parsing._columns cimport is_any_allele, is_text, shown
from genarray.formats.parsing._numbers cimport SLACK, find, read_float, read_integer

import numpy as np

from genarray.core.errors import InputError
from genarray.core.ragged import Ragged

cpdef enum Kind:
    NUMBERS, TEXT, FLAG, ALLELES, PHASED_ALLELES

cpdef enum:
    COUNTED = -1

# The columns of a call's coordinates.
cpdef enum:
    ROW, BEGIN, LINE, END


cdef inline int put(Buffer* buffer, char character) except -1:
    extend(buffer, 1)[0] = character


cdef inline int put_name(Buffer* buffer, View names, int64_t number) except -1:
    return append(buffer, names.values + names.offsets[number], length_of(names, number))


cdef int put_number(Buffer* buffer, int64_t number) except -1:
    cdef char digits[24]
    return append(buffer, digits, snprintf(digits, 24, "%lld", <long long>number))


@cython.final
cdef class CsvConverter:
    cdef object layout
    cdef const int64_t[:, ::1] fields
    cdef const int64_t[::1] offsets, stops
    cdef View names, filters, contigs
    cdef bint has_id, quoted
    cdef Buffer text, lengths, coordinates, alleles, keys, values
    cdef const char* p
    cdef const char* end
    cdef const char* cell
    cdef const char* cell_end
    cdef readonly int64_t line_number

    def __init__(self, layout):
        self.layout, self.fields, self.has_id = layout, layout.fields, layout.has_id
        self.offsets, self.stops = layout.contigs.offsets, layout.contigs.stops
        self.names, self.filters = view_of(layout.names), view_of(layout.filters)
        self.contigs = view_of(layout.contig_names)

    def __dealloc__(self):
        release(&self.text)
        release(&self.lengths)
        release(&self.coordinates)
        release(&self.alleles)
        release(&self.keys)
        release(&self.values)

    def convert(self, const unsigned char[::1] lines):
        cdef const char* line = <const char*>&lines[0]
        cdef const char* end = line + max(lines.shape[0] - SLACK, 0)
        cdef size_t before
        while line < end:
            self.p, self.end = line, find(line, end, c'\n')
            line, before = self.end + 1, self.text.size
            self.line_number += 1
            if self.has_more():
                self.convert_line()
                append_int64(&self.lengths, self.text.size - before)
        coordinates = drain(&self.coordinates, np.int64).reshape(-1, 4)
        offsets = drain_offsets(&self.lengths, len(coordinates))
        return coordinates, Ragged(offsets, drain(&self.text, np.uint8))

    cdef bint has_more(self) noexcept:
        """Spreadsheets pad every line with empty cells to the length of the longest."""
        cdef const char* p = self.p
        while p < self.end and p[0] in b", \t\r":
            p += 1
        return p < self.end

    cdef int next_cell(self) except -1:
        cdef const char* p = self.p
        cdef const char* stop
        if p > self.end:
            raise InputError("the line has fewer cells than the vid's fields take")
        while p < self.end and p[0] == c' ':
            p += 1
        self.quoted = p < self.end and p[0] == c'"'
        if self.quoted:
            stop = find(p + 1, self.end, c'"')
            while stop + 1 < self.end and stop[1] == c'"':
                stop = find(stop + 2, self.end, c'"')
            self.cell, self.cell_end = p + 1, stop
            p = stop + 1
            while p < self.end and p[0] in b" \r":
                p += 1
            if p > self.end or (p < self.end and p[0] != c','):
                raise InputError("a quoted cell does not end with its quote")
            self.p = p + 1
            return 0
        stop = find(p, self.end, c',')
        self.p = stop + 1
        while stop > p and (stop - 1)[0] in b" \r":
            stop -= 1
        self.cell, self.cell_end = p, stop

    cdef int64_t next_number(self, str what, int64_t otherwise=-1) except -2:
        """A whole number. An empty or negative one is `otherwise`, unless that is -1."""
        cdef int64_t number
        self.next_cell()
        if read_integer(self.cell, &number) == self.cell_end and max(number, otherwise) >= 0:
            return number if number >= 0 else otherwise
        raise InputError(
            f"expected {what} as a whole number in a comma-separated cell, "
            f"but found {shown(self.cell, self.cell_end)}"
        )

    cdef int put_cell(self, Buffer* buffer, char reserved) except -1:
        cdef const char* p = self.cell
        if p == self.cell_end:
            return put(buffer, c'.')
        while p < self.cell_end:
            if p[0] == reserved or p[0] == c'\t':
                cell = shown(self.cell, self.cell_end)
                raise InputError(f"the cell {cell} holds {shown(p, p + 1)}, which VCF reserves")
            put(buffer, p[0])
            p += 1 + (self.quoted and p[0] == c'"')

    cdef int64_t contig_of(self, int64_t column) except -1:
        cdef int64_t contig = first_after(&self.offsets[0], self.offsets.shape[0], column) - 1
        if contig < 0 or column >= self.stops[contig]:
            raise InputError(f"column {column} is in none of the vid's contigs")
        return contig

    cdef int convert_line(self) except -1:
        cdef Buffer* text = &self.text
        cdef int64_t row = self.next_number("the row"), begin = self.next_number("the begin")
        cdef int64_t last = self.next_number("the end"), contig = self.contig_of(begin)
        cdef int64_t ref_length, alts, index
        cdef size_t info
        if last < begin:
            raise InputError(f"the end, column {last}, is before the begin, column {begin}")
        self.alleles.size = self.keys.size = self.values.size = 0
        self.next_cell()
        self.put_cell(&self.alleles, c',')
        ref_length = self.alleles.size
        put(&self.alleles, c'\t')
        alts = self.put_alts()

        put_name(text, self.contigs, contig)
        put(text, c'\t')
        put_number(text, begin - self.offsets[contig] + 1)
        put(text, c'\t')
        if self.has_id:
            self.next_cell()
            self.put_cell(text, c'\t')
        else:
            put(text, c'.')
        put(text, c'\t')
        append(text, self.alleles.data, self.alleles.size)
        put(text, c'\t')
        self.put_numbers(text, 1, -1)
        put(text, c'\t')
        self.put_filters()

        info = text.size
        # A deletion that was stored as a point ends before its REF does.
        if last - begin >= ref_length or is_any_allele(
            self.alleles.data + ref_length + 1, self.alleles.data + self.alleles.size
        ):
            append(text, <const char*>"END=", 4)
            put_number(text, last - self.offsets[contig] + 1)
            put(text, c';')
        for index in range(self.fields.shape[0]):
            self.put_field(index, alts)
        if self.has_more():
            raise InputError("the line has more cells than the vid's fields take")
        # Each list ends with one separator too many, or is empty.
        append(text, <const char*>".;", 2 * (text.size == info))
        text.data[text.size - 1] = c'\t'
        if self.keys.size:
            append(text, self.keys.data, self.keys.size - 1)
            put(text, c'\t')
            append(text, self.values.data, self.values.size - 1)
        else:
            append(text, <const char*>".\t.", 3)
        put(text, c'\n')
        cdef int64_t at[4]
        at[ROW], at[BEGIN], at[LINE], at[END] = row, begin, self.line_number, last
        append(&self.coordinates, at, sizeof(at))

    cdef int64_t put_alts(self) except -1:
        cdef int64_t alts = 0
        self.next_cell()
        cdef const char* end = self.cell_end
        if self.cell == end or is_text(self.cell, end, ".", 1):
            return put(&self.alleles, c'.')
        while self.cell <= end:
            self.cell_end = find(self.cell, end, c'|')
            append(&self.alleles, <const char*>",", alts > 0)
            if is_text(self.cell, self.cell_end, "&", 1):
                append(&self.alleles, <const char*>"<NON_REF>", 9)
            elif self.cell == self.cell_end:
                raise InputError("ALT has an empty allele")
            else:
                self.put_cell(&self.alleles, c',')
            self.cell, alts = self.cell_end + 1, alts + 1
        return alts

    cdef int put_filters(self) except -1:
        cdef int64_t count = self.next_number("the number of filters", 0), number, index
        for index in range(count):
            number = self.next_number("a filter")
            if number >= len(self.layout.filters) or length_of(self.filters, number) == 0:
                raise InputError(f"the vid has no filter at place {number} of its fields")
            append(&self.text, <const char*>";", index > 0)
            put_name(&self.text, self.filters, number)
        append(&self.text, <const char*>".", count == 0)
        return put(&self.text, c'\t')

    cdef int put_field(self, int64_t field, int64_t alts) except -1:
        cdef bint per_call = self.fields[field, 0], present
        cdef int64_t kind = self.fields[field, 1], count = self.fields[field, 2]
        cdef Buffer* target = &self.values if per_call else &self.text
        cdef char closer = c':' if per_call else c';'
        cdef size_t before = target.size
        if not per_call:
            put_name(target, self.names, field)
            append(target, <const char*>"=", kind != FLAG)
        if count == COUNTED:
            count = self.next_number("a number of values", 0)
        if kind == NUMBERS:
            present = self.put_numbers(target, count, field)
        elif kind == FLAG:
            present = self.next_number("a flag", 0) != 0
        elif kind == TEXT:
            self.next_cell()
            present = self.cell < self.cell_end
            self.put_cell(target, closer)
        else:
            present = count > 0
            self.put_genotype(target, count, kind == PHASED_ALLELES, alts)
        if not present:
            target.size = before
            return 0
        if per_call:
            put_name(&self.keys, self.names, field)
            put(&self.keys, closer)
        return put(target, closer)

    cdef bint put_numbers(self, Buffer* target, int64_t count, int64_t field) except -1:
        """Returns whether any of them is there."""
        cdef int64_t index, code
        cdef bint present = False
        for index in range(count):
            self.next_cell()
            append(target, <const char*>",", index > 0)
            # GenomicsDB prints htslib's marks for `.` and for a list's end as they are.
            if read_integer(self.cell, &code) == self.cell_end and (
                code == MISSING or 0 <= code - PADDING - INT32_MIN <= 1
            ):
                put(target, c'.')
                continue
            if read_float(self.cell, &code) != self.cell_end:
                name = "QUAL" if field < 0 else self.layout.names.texts()[field]
                raise InputError(f"{name} must hold numbers, not {shown(self.cell, self.cell_end)}")
            append(target, self.cell, self.cell_end - self.cell)
            present = True
        return present

    cdef int put_genotype(self, Buffer* target, int64_t count, bint phased, int64_t alts) except -1:
        """With `phased`, a 0 or a 1 stands between each two alleles."""
        cdef int64_t index, allele
        if phased and count and count % 2 == 0:
            raise InputError(f"GT has {count} values, but its length in the vid, PP, is always odd")
        for index in range(count):
            if phased and index % 2:
                put(target, c'|' if self.next_number("a phase") else c'/')
                continue
            append(target, <const char*>"/", index > 0 and not phased)
            self.next_cell()
            if read_integer(self.cell, &allele) != self.cell_end:
                raise InputError(f"GT must hold integers, not {shown(self.cell, self.cell_end)}")
            if allele > alts > 0:
                raise InputError(f"GT calls allele {allele}, but ALT has only {alts}")
            if allele < 0:
                put(target, c'.')
            else:
                put_number(target, allele)
