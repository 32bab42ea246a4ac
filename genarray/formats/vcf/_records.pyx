"""Tokenises any VCF line into typed columns."""

cimport cython
from libc.stdint cimport int64_t

from genarray.core._buffer cimport Buffer, append, release
from genarray.core._genotypes cimport FIRST, PIPE, SLASH, code_of
from genarray.core._layout cimport MISSING, Cell
from genarray.formats.parsing._columns cimport (
    DROPPED, FILTER, FLOAT, GENOTYPE, ID, INTEGER, TEXT,
    Column, RecordColumns, append_text, is_text, refuse, shown,
)
from genarray.formats.parsing._narrow cimport append_narrow, count_of
from genarray.formats.parsing._numbers cimport find_near, read_digits, read_float, read_integer
from genarray.formats.vcf._regular cimport (
    REACH, Pattern, is_simple, learn_pattern, put_simple, read_regular
)

import re

from genarray.core.errors import InputError
from genarray.formats.parsing._columns import KEEP_AS_TEXT

FLOATS = re.compile(
    rb"(?:(?:[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|nan|inf(?:inity)?)|\.?)(?:,|$))++", re.I
)


cdef inline const char* column_end(const char* p, const char* end) except NULL nogil:
    cdef const char* stop = find_near(p, end, c'\t')
    if stop == end:
        refuse("the record has fewer than 8 tab-separated columns")
    return stop


@cython.final
cdef class TextRecords(RecordColumns):
    cdef Buffer format_text
    cdef Pattern pattern

    def __dealloc__(self):
        release(&self.format_text)

    cdef int add(self, const char* p, const char* end, Cell* cell) except -1 nogil:
        """Take a line from its ID on."""
        cdef const char* ref = column_end(p, end) + 1
        cdef const char* alt = column_end(ref, end) + 1
        cdef const char* qual = column_end(alt, end) + 1
        cdef const char* filter = column_end(qual, end) + 1
        cdef const char* info = column_end(filter, end) + 1
        cdef const char* info_end = find_near(info, end, c'\t')
        cdef const char* format_end
        cdef int64_t alts, bits
        self.serial += 1

        self.add_fixed(ID, p, ref - 1)
        alts = self.add_alleles(ref, alt, qual - 1, cell)
        if read_float(qual, &bits) != filter - 1:
            raise InputError(f"QUAL must be a number, not {shown(qual, filter - 1)}")
        cell.qual = bits
        self.add_fixed(FILTER, filter, info - 1)
        self.add_info(info, info_end)

        format_end = find_near(info_end + 1, end, c'\t')
        if self.sample_count:
            if format_end == end:
                refuse("the record has no sample columns, but the header names samples")
            self.read_format(info_end + 1, format_end)
            self.read_samples(format_end + 1, end, alts)
        elif format_end + 1 < end:
            refuse("the record has sample columns, but the header names no samples")
        return self.close_record(cell)

    cdef int add_info(self, const char* item, const char* end) except -1 nogil:
        cdef const char* stop
        cdef const char* p
        cdef const char* start
        cdef Column* column
        cdef int64_t value
        cdef size_t before
        cdef bint repeated
        while item < end:
            start, stop = item, find_near(item, end, c';')
            item = stop + 1
            if start == stop or is_text(start, stop, ".", 1):
                continue
            p = find_near(start, stop, c'=')
            column = self.column_for(start, p - start, False)
            repeated = column.latest_record == self.serial
            if column.kind == DROPPED:
                continue
            # A key given twice adds its values to the first's, unless it only says the same again.
            if repeated and is_text(
                column.latest_text, find_near(column.latest_text, end, c';'), start, stop - start
            ):
                continue
            column.latest_record, column.latest_text = self.serial, start
            before = count_of(&column.values)
            if column.kind == TEXT:
                if repeated:
                    append(&column.values.bytes, <const char*>",", 1)
                if p == stop:  # no value can hold a semicolon, so it marks a bare key
                    append(&column.values.bytes, <const char*>";", 1)
                elif p + 1 == stop:
                    append(&column.values.bytes, <const char*>".", 1)
                else:
                    append_text(&column.values.bytes, p + 1, stop - p - 1)
            elif p == stop:
                value = MISSING
                append_narrow(&column.values, &value, 1)
            else:
                while p < stop:
                    start = p + 1
                    if column.kind == INTEGER:
                        p = read_integer(start, &value)
                    else:
                        p = read_float(start, &value)
                    if p != stop and p[0] != c',':
                        with gil:
                            self.widen_or_refuse(column, start, -1)
                        p = start - 1
                        continue
                    append_narrow(&column.values, &value, 1)
            self.close_info(column, before)

    cdef int read_format(self, const char* p, const char* end) except -1 nogil:
        cdef const char* stop
        if self.format_columns.size and is_text(
            p, end, self.format_text.data, self.format_text.size
        ):
            return 0
        self.format_text.size = self.format_columns.size = 0
        append(&self.format_text, p, end - p)
        while p <= end:
            stop = find_near(p, end, c':')
            self.add_format_key(self.column_for(p, stop - p, True))
            p = stop + 1

    cdef int read_samples(self, const char* p, const char* end, int64_t alts) except -1 nogil:
        cdef const char* following
        cdef unsigned char digit_limit = min(alts, 9)
        cdef const int64_t* slots = &self.slots[0]
        cdef int64_t sample, learnt = -1
        self.pattern.usable = False
        for sample in range(self.sample_count):
            if slots[sample] >= 0 and self.pattern.usable and end - p > REACH:
                following = read_regular(&self.pattern, p, slots[sample], digit_limit)
                if following != NULL:
                    p = following
                    continue
            if p > end:
                raise InputError(
                    f"the record has {sample} sample columns, "
                    f"but the header names {self.sample_count}"
                )
            if slots[sample] < 0:
                p = find_near(p, end, c'\t') + 1
                continue
            p = self.read_sample(p, end, sample, alts)
            if learnt != self.reshapes and end - p > REACH:
                learnt = self.reshapes
                learn_pattern(
                    &self.pattern,
                    <Column**>self.format_columns.data,
                    self.format_columns.size // sizeof(Column*),
                    self.slot_count,
                )
        if p <= end:
            raise InputError(
                f"the record has more sample columns than the header's {self.sample_count}"
            )

    cdef inline const char* read_sample(
        self, const char* p, const char* end, int64_t sample, int64_t alts
    ) except NULL nogil:
        cdef Column** key = <Column**>self.format_columns.data
        cdef Column** last_key = key + self.format_columns.size // sizeof(Column*) - 1
        cdef Column* column
        cdef const char* start
        cdef int64_t stride = self.slot_count, slot = self.slots[sample], element, value
        cdef int64_t* plane
        while True:
            column, start, element = key[0], p, 0
            if column.kind == INTEGER:
                while True:
                    p = read_integer(p, &value)
                    self.put(column, element, slot, value)
                    if p[0] != c',':
                        break
                    p, element = p + 1, element + 1
            elif column.kind == GENOTYPE and column.width >= 2 and is_simple(p, min(alts, 9)):
                plane = <int64_t*>column.planes.data + slot
                put_simple(p, plane, plane + stride)
                p += 3
            else:
                p = self.read_other(column, p, end, sample, alts)
            if p[0] == c':':
                if key == last_key:
                    with gil:
                        raise InputError(
                            f"sample {self.samples[sample]} has more fields than FORMAT names"
                        )
                p, key = p + 1, key + 1
            elif p[0] == c'\t' or p >= end:
                return p + 1
            else:
                with gil:
                    self.widen_or_refuse(column, start, sample)
                p = start

    cdef const char* read_other(
        self, Column* column, const char* p, const char* end, int64_t sample, int64_t alts
    ) except NULL nogil:
        """Read one sample's floats, text or genotype of any form."""
        cdef const char* start = p
        cdef const char* digits
        cdef int64_t slot = self.slots[sample], element = 0, value, separator
        if column.kind == FLOAT:
            while True:
                p = read_float(p, &value)
                self.put(column, element, slot, value)
                if p[0] != c',':
                    return p
                p, element = p + 1, element + 1
        if column.kind != GENOTYPE:
            while p < end and p[0] != c':' and p[0] != c'\t':
                p += 1
            if column.kind == TEXT:
                self.put(column, 0, slot, <size_t>start)
                self.put(column, 1, slot, <size_t>p)
            return p
        while True:
            separator = PIPE if p[0] == c'|' else SLASH if p[0] == c'/' else FIRST
            if element and not separator:
                return p
            digits = p + (separator != 0)
            p = read_digits(digits, &value)
            if p == digits:
                value = MISSING
                if p[0] == c'.':
                    p += 1
                elif separator:
                    with gil:
                        self.widen_or_refuse(column, start, sample)
            elif p - digits > 6 or value > alts:
                with gil:
                    self.refuse_allele(sample, shown(digits, p), alts)
            self.put(column, element, slot, code_of(value, separator))
            element += 1

    cdef inline int put(
        self, Column* column, int64_t element, int64_t slot, int64_t value
    ) except -1 nogil:
        if element == column.width:
            self.add_plane(column)
        (<int64_t*>column.planes.data)[element * self.slot_count + slot] = value

    cdef int widen_or_refuse(self, Column* column, const char* p, int64_t sample) except -1:
        """The value at `p` is not of the column's type. Callers do write floats as Integer."""
        cdef const char* stop = p
        cdef char closer = c':' if column.per_call else c';'
        while stop[0] not in b"\t\r\n" and stop[0] != closer:
            stop += 1
        name = column.name.data[: column.name.size].decode()
        text = p[: stop - p]
        # Digits alone failed for being too many, which a float would round away.
        if column.kind == INTEGER and name != "END" and text.translate(None, b"0123456789,+-"):
            if FLOATS.fullmatch(text):
                return self.make_float(column)
        where = f"sample {self.samples[sample]}: FORMAT" if column.per_call else "INFO"
        expected = {INTEGER: "integers", FLOAT: "numbers", GENOTYPE: "a genotype"}[column.kind]
        hint = "" if column.kind == GENOTYPE or name == "END" else f"; {KEEP_AS_TEXT}"
        raise InputError(f"{where}/{name} must hold {expected}, not {shown(p, stop)}{hint}")
