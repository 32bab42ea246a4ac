"""Tokenises any VCF record into typed columns."""

cimport cython
from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp

from genarray.model._buffer cimport (
    Buffer, append, append_int64, drain, drain_offsets, extend, pad_with_zeros, release
)
from genarray.model._layout cimport MISSING, PADDING, PIPE, SLASH, Cell
from genarray.sources._narrow cimport append_narrow, count_of, drain_narrow
from genarray.sources._numbers cimport find, read_digits, read_float, read_integer

import numpy as np

from genarray.model import batch, fields
from genarray.model.errors import InputError
from genarray.model.ragged import Ragged

cdef enum:
    MAX_FIELDS = 20_000
    MAX_VALUES = 1 << 25  # of one field in one record, over all samples
    MAX_ALLELE = 999_999


cdef int refuse(const char* message) except -1 nogil:
    with gil:
        raise InputError(message.decode())


cdef inline bint is_text(
    const char* p, const char* end, const char* text, Py_ssize_t length
) noexcept nogil:
    return end - p == length and memcmp(p, text, length) == 0


cdef inline const char* column_end(const char* p, const char* end) except NULL nogil:
    cdef const char* stop = find(p, end, c'\t')
    if stop == end:
        refuse("the record has fewer than 8 tab-separated columns")
    return stop


cdef inline bint is_simple(const char* p, unsigned char digit_limit) noexcept nogil:
    """A genotype of two one-digit alleles, as nearly all are."""
    return (
        (<unsigned char>(p[0] - c'0') <= digit_limit)
        & (<unsigned char>(p[2] - c'0') <= digit_limit)
        & ((p[1] == c'/') | (p[1] == c'|'))
        & ((p[3] == c':') | (p[3] == c'\t'))
    )


cdef int append_text(Buffer* buffer, const char* p, size_t length) except -1 nogil:
    cdef char seen = 0
    cdef size_t i
    for i in range(length):
        seen |= p[i]
    if seen & 0x80:
        with gil:
            p[:length].decode()
    return append(buffer, p, length)


cdef inline size_t hash_of(const char* name, size_t length, bint per_call) noexcept nogil:
    cdef uint32_t value = 2166136261U + per_call
    cdef size_t i
    for i in range(length):
        value = (value ^ <unsigned char>name[i]) * 16777619U
    return value


cdef Column** table_entry(
    Buffer* table, const char* name, size_t length, bint per_call
) noexcept nogil:
    """Where the open-addressed table holds this name, or would."""
    cdef Column** entries = <Column**>table.data
    cdef size_t mask = table.size // sizeof(Column*) - 1
    cdef size_t at = hash_of(name, length, per_call) & mask
    while entries[at] != NULL and not (
        entries[at].per_call == per_call
        and is_text(name, name + length, entries[at].name.data, entries[at].name.size)
    ):
        at = (at + 1) & mask
    return entries + at


@cython.final
cdef class RecordBuilder:
    def __init__(self, field_for, samples, slots, band_sizes):
        self.field_for, self.samples, self.keys = field_for, list(samples), []
        self.slots, self.band_sizes = slots, band_sizes
        self.sample_count, self.slot_count = len(self.samples), band_sizes.sum()
        if len(slots) != self.sample_count or slots.max(initial=-1) >= self.slot_count:
            raise ValueError("the slots do not match the samples and bands")
        pad_with_zeros(&self.table, 64 * sizeof(Column*))
        for which, key in enumerate((batch.ID, batch.ALLELES, batch.FILTER)):
            self.fixed[which] = self.new_column(key, TEXT, False)

    def __dealloc__(self):
        cdef Column* column
        cdef size_t index
        for index in range(self.columns.size // sizeof(Column*)):
            column = (<Column**>self.columns.data)[index]
            release(&column.name)
            release(&column.values.bytes)
            release(&column.lengths)
            release(&column.planes)
            free(column)
        release(&self.cells)
        release(&self.columns)
        release(&self.table)
        release(&self.format_text)
        release(&self.format_columns)

    cdef int add(self, const char* p, const char* end, Cell* cell) except -1 nogil:
        """Take a line from its ID on. `cell.is_block` says on entry whether it has an END."""
        cdef const char* ref = column_end(p, end) + 1
        cdef const char* alt = column_end(ref, end) + 1
        cdef const char* qual = column_end(alt, end) + 1
        cdef const char* filter = column_end(qual, end) + 1
        cdef const char* info = column_end(filter, end) + 1
        cdef const char* info_end = find(info, end, c'\t')
        cdef const char* format_end
        cdef const char* allele = alt
        cdef const char* stop
        cdef int64_t alts = 0, bits
        cdef size_t index
        self.serial += 1

        if alt - ref == 1 or find(ref, alt, c',') != alt:
            refuse("REF must be one allele")
        self.add_fixed(0, p, ref - 1)
        append_text(&self.fixed[1].values.bytes, ref, alt - 1 - ref)
        if is_text(alt, qual - 1, ".", 1):
            cell.is_block = self.sample_count == 1 or cell.is_block
            alts = MAX_ALLELE  # the specification's own examples call alleles under ALT `.`
            append_int64(&self.fixed[1].lengths, alt - 1 - ref)
        else:
            cell.is_block = True
            while allele < qual:
                stop = find(allele, qual - 1, c',')
                if stop == allele:
                    refuse("ALT has an empty allele")
                if not (is_text(allele, stop, "<NON_REF>", 9) or is_text(allele, stop, "<*>", 3)):
                    cell.is_block = False
                allele = stop + 1
                alts += 1
            append(&self.fixed[1].values.bytes, <const char*>",", 1)
            append_text(&self.fixed[1].values.bytes, alt, qual - 1 - alt)
            append_int64(&self.fixed[1].lengths, qual - 1 - ref)
        if read_float(qual, &bits) != filter - 1:
            with gil:
                raise InputError(f"QUAL must be a number, not {shown(qual, filter - 1)}")
        cell.qual = bits
        self.add_fixed(2, filter, info - 1)
        self.add_info(info, info_end)

        format_end = find(info_end + 1, end, c'\t')
        if self.sample_count:
            if format_end == end:
                refuse("the record has no sample columns, but the header names samples")
            self.read_format(info_end + 1, format_end)
            self.read_samples(format_end + 1, end, alts)
            for index in range(self.format_columns.size // sizeof(Column*)):
                self.add_bands((<Column**>self.format_columns.data)[index])
        elif format_end + 1 < end:
            refuse("the record has sample columns, but the header names no samples")
        append(&self.cells, cell, sizeof(Cell))
        self.count += 1
        self.held_bytes += self.columns.size * self.band_sizes.shape[0]
        return 0

    cdef int add_fixed(self, int which, const char* p, const char* end) except -1 nogil:
        cdef size_t length = 0 if is_text(p, end, ".", 1) else end - p
        append_text(&self.fixed[which].values.bytes, p, length)
        return append_int64(&self.fixed[which].lengths, length)

    cdef int add_info(self, const char* item, const char* end) except -1 nogil:
        cdef const char* stop
        cdef const char* p
        cdef const char* start
        cdef Column* column
        cdef int64_t value
        cdef size_t before
        cdef bint repeated
        while item < end:
            start, stop = item, find(item, end, c';')
            item = stop + 1
            if start == stop or is_text(start, stop, ".", 1):
                continue
            p = find(start, stop, c'=')
            column = self.column_for(start, p - start, False)
            repeated = column.latest_record == self.serial
            if column.kind == DROPPED:
                continue
            # A key given twice adds its values to the first's, unless it only says the same again.
            if repeated and is_text(
                column.latest_text, find(column.latest_text, end, c';'), start, stop - start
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
                            self.refuse_value(column, start, -1)
                    append_narrow(&column.values, &value, 1)
            pad_with_zeros(&column.lengths, (self.count + 1) * sizeof(int64_t))
            (<int64_t*>column.lengths.data)[self.count] += count_of(&column.values) - before
        return 0

    cdef int read_format(self, const char* p, const char* end) except -1 nogil:
        cdef const char* stop
        cdef Column* column
        if self.format_columns.size and is_text(
            p, end, self.format_text.data, self.format_text.size
        ):
            return 0
        self.format_text.size = self.format_columns.size = 0
        append(&self.format_text, p, end - p)
        while p <= end:
            stop = find(p, end, c':')
            column = self.column_for(p, stop - p, True)
            if column.latest_record == self.serial:
                with gil:
                    raise InputError(f"FORMAT names {shown(p, stop)} twice")
            column.latest_record = self.serial
            append(&self.format_columns, &column, sizeof(Column*))
            p = stop + 1
        return 0

    cdef int read_samples(self, const char* p, const char* end, int64_t alts) except -1 nogil:
        cdef Column** first_key = <Column**>self.format_columns.data
        cdef Column** last_key = first_key + self.format_columns.size // sizeof(Column*) - 1
        cdef Column** key
        cdef Column* column
        cdef const char* start
        cdef char closer
        cdef unsigned char digit_limit = min(alts, 9)
        cdef const int64_t* slots = &self.slots[0]
        cdef int64_t stride = self.slot_count, sample, slot, at, element, value
        for sample in range(self.sample_count):
            if p > end:
                with gil:
                    raise InputError(
                        f"the record has {sample} sample columns, "
                        f"but the header names {self.sample_count}"
                    )
            slot = slots[sample]
            if slot < 0:
                p = find(p, end, c'\t') + 1
                continue
            key = first_key
            while True:
                column, start, element, at = key[0], p, 0, slot
                if column.kind == INTEGER:
                    while True:
                        p = read_integer(p, &value)
                        if element == column.width:
                            self.add_plane(column)
                        (<int64_t*>column.planes.data)[at] = value
                        if p[0] != c',':
                            break
                        p, element, at = p + 1, element + 1, at + stride
                elif column.kind == GENOTYPE and column.width >= 2 and is_simple(p, digit_limit):
                    (<int64_t*>column.planes.data)[at] = (p[0] - c'0' + 1) * 4
                    (<int64_t*>column.planes.data)[at + stride] = (p[2] - c'0' + 1) * 4 + (
                        PIPE if p[1] == c'|' else SLASH
                    )
                    p += 3
                else:
                    p = self.read_other(column, p, end, sample, alts)
                closer = p[0]
                p += 1
                if closer == c':':
                    if key == last_key:
                        with gil:
                            raise InputError(
                                f"sample {self.samples[sample]} has more fields than FORMAT names"
                            )
                    key += 1
                elif closer == c'\t' or p > end:
                    break
                else:
                    with gil:
                        self.refuse_value(column, start, sample)
        if p <= end:
            with gil:
                raise InputError(
                    f"the record has more sample columns than the header's {self.sample_count}"
                )
        return 0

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
            if column.kind == TEXT:  # its two planes say where the text begins and ends
                self.put(column, 0, slot, <size_t>start)
                self.put(column, 1, slot, <size_t>p)
            return p
        while True:
            separator = PIPE if p[0] == c'|' else SLASH if p[0] == c'/' else 0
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
                        self.refuse_value(column, start, sample)
            elif p - digits > 6 or value > alts:
                with gil:
                    raise InputError(
                        f"sample {self.samples[sample]}: GT calls allele {shown(digits, p)}, "
                        f"but ALT has only {alts}"
                    )
            self.put(column, element, slot, (value + 1) * 4 + separator)
            element += 1

    cdef inline int put(
        self, Column* column, int64_t element, int64_t slot, int64_t value
    ) except -1 nogil:
        if element == column.width:
            self.add_plane(column)
        (<int64_t*>column.planes.data)[element * self.slot_count + slot] = value
        return 0

    cdef int add_plane(self, Column* column) except -1 nogil:
        cdef int64_t slot, slot_count = self.slot_count
        if (column.width + 1) * slot_count > MAX_VALUES:
            with gil:
                raise InputError(
                    f"FORMAT/{column.name.data[:column.name.size].decode()} has more than "
                    f"{<int>MAX_VALUES:,} values in one record, padding included"
                )
        cdef int64_t* plane = <int64_t*>extend(&column.planes, slot_count * sizeof(int64_t))
        for slot in range(slot_count):
            plane[slot] = PADDING
        column.width += 1
        return 0

    cdef int add_bands(self, Column* column) except -1 nogil:
        """Move the current record's values from the planes into one cell for each band."""
        cdef const int64_t* planes = <int64_t*>column.planes.data
        cdef int64_t stride = self.slot_count, band, size, element, slot
        cdef size_t before, initial = count_of(&column.values)
        if column.width == 0:
            return 0
        pad_with_zeros(&column.lengths, self.count * self.band_sizes.shape[0] * sizeof(int64_t))
        for band in range(self.band_sizes.shape[0]):
            size = self.band_sizes[band]
            if column.kind == TEXT:
                before = count_of(&column.values)
                for slot in range(size):
                    if slot:
                        append(&column.values.bytes, <const char*>"\t", 1)
                    if planes[slot] != PADDING:
                        append_text(
                            &column.values.bytes,
                            <const char*><size_t>planes[slot],
                            planes[stride + slot] - planes[slot],
                        )
                append_int64(&column.lengths, count_of(&column.values) - before)
            else:
                for element in range(column.width):
                    append_narrow(&column.values, planes + element * stride, size)
                append_int64(&column.lengths, column.width * size)
            planes += size
        column.width = column.planes.size = 0
        self.held_bytes += (count_of(&column.values) - initial) << column.values.shift
        return 0

    cdef Column* column_for(self, const char* name, size_t length, bint per_call) except NULL nogil:
        cdef Column* column = table_entry(&self.table, name, length, per_call)[0]
        if column != NULL:
            return column
        with gil:
            return self.declare(name[:length], per_call)

    cdef Column* declare(self, bytes name, bint per_call) except NULL:
        cdef Column* column
        cdef Column** entry
        cdef Kind kind = DROPPED
        cdef Py_ssize_t index
        cdef size_t table_size = self.table.size
        if len(self.keys) > MAX_FIELDS:
            raise InputError(f"the file uses more than {<int>MAX_FIELDS:,} different fields")
        key = ("FORMAT/" if per_call else "INFO/") + name.decode()
        field = self.field_for(key)
        if key == fields.GT and field:
            kind = GENOTYPE
        elif field:
            kind = TEXT if field.type.is_text else INTEGER if field.type.is_integer else FLOAT
        column = self.new_column(key, kind, per_call)
        append(&column.name, <const char*>name, len(name))
        first_to_enter = len(self.keys) - 1
        if 2 * self.columns.size > table_size:
            self.table.size, first_to_enter = 0, 3
            pad_with_zeros(&self.table, 4 * table_size)
        for index in range(first_to_enter, len(self.keys)):
            column = (<Column**>self.columns.data)[index]
            entry = table_entry(&self.table, column.name.data, column.name.size, column.per_call)
            entry[0] = column
        return column

    cdef Column* new_column(self, str key, Kind kind, bint per_call) except NULL:
        cdef Column* column = <Column*>calloc(1, sizeof(Column))
        if column == NULL:
            raise MemoryError
        column.kind, column.per_call = kind, per_call
        append(&self.columns, &column, sizeof(Column*))
        self.keys.append(key)
        return column

    cdef int refuse_value(self, Column* column, const char* p, int64_t sample) except -1:
        cdef const char* stop = p
        cdef char closer = c':' if column.per_call else c';'
        while stop[0] not in b"\t\r\n" and stop[0] != closer:
            stop += 1
        name = column.name.data[: column.name.size].decode()
        where = f"sample {self.samples[sample]}: FORMAT" if column.per_call else "INFO"
        expected = {INTEGER: "integers", FLOAT: "numbers", GENOTYPE: "a genotype"}[column.kind]
        raise InputError(f"{where}/{name} must hold {expected}, not {shown(p, stop)}")

    def take(self):
        cdef Column* column
        cdef Py_ssize_t index, bands = self.band_sizes.shape[0]
        records = np.repeat(np.arange(self.count), bands)
        columns = {}
        for index, key in enumerate(self.keys):
            column = (<Column**>self.columns.data)[index]
            if column.values.bytes.size:
                cells = self.count * (bands if column.per_call else 1)
                ragged = Ragged(drain_offsets(&column.lengths, cells), drain_values(column))
                columns[key] = ragged if column.per_call or bands == 1 else ragged.take(records)
            release(&column.lengths)
            release(&column.planes)
        self.count = self.held_bytes = 0
        return batch.Records(drain(&self.cells, np.uint8).view(batch.CELL).take(records), columns)


cdef object drain_values(Column* column):
    if column.kind == TEXT:
        return drain(&column.values.bytes, np.uint8)
    values = drain_narrow(&column.values)
    return values.astype(np.int32).view(np.float32) if column.kind == FLOAT else values


cdef str shown(const char* p, const char* end):
    return repr(p[: min(end - p, 60)].decode(errors="replace"))
