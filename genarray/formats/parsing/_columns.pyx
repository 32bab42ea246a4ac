"""The typed columns that a decoder of any format fills, a record at a time."""

from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport calloc, free

from genarray.core._buffer cimport (
    Buffer, append, append_int64, drain, drain_offsets, extend, pad_with_zeros, release
)
from genarray.core._genotypes cimport MAX_PLOIDY
from genarray.core._layout cimport MISSING, PADDING, Cell, View, load
from genarray.formats.parsing._narrow cimport Narrow, append_narrow, count_of, drain_narrow
from genarray.formats.parsing._numbers cimport find

import numpy as np

from genarray.core import batch, fields
from genarray.core.errors import InputError
from genarray.core.ragged import Ragged

cdef enum:
    MAX_FIELDS = 20_000
    MAX_VALUES = 1 << 25  # of one field in one record, over all samples
    MAX_RECORD_VALUES = 1 << 26  # of all its fields

KEEP_AS_TEXT = (
    'to keep it as text, give it "type": "char" and "length": "VAR" in the vid, which outranks '
    "the header (genarray init writes one), and run genarray load"
)
NUMBERS = {"A": PER_ALT, "R": PER_ALLELE, "G": PER_GENOTYPE}


cdef int refuse(const char* message) except -1 nogil:
    raise InputError(message.decode())


cdef int append_text(Buffer* buffer, const char* p, size_t length) except -1 nogil:
    cdef char seen = 0
    cdef size_t i
    for i in range(length):
        seen |= p[i]
    if seen & 0x80:
        with gil:
            p[:length].decode()
    return append(buffer, p, length)


cdef int64_t item_count(const char* p, const char* end) noexcept nogil:
    """Of a list in text; 0 for `.`."""
    cdef int64_t count = 0
    if p == end or is_text(p, end, ".", 1):
        return 0
    while p <= end:
        p, count = find(p, end, c',') + 1, count + 1
    return count


cdef inline int64_t plane_count(const Column* column, int64_t stride, int64_t slot) noexcept nogil:
    """Of one sample's numbers; 0 for `.`."""
    cdef const int64_t* values = <int64_t*>column.planes.data + slot
    cdef int64_t count = column.width
    while count and values[(count - 1) * stride] == PADDING:
        count -= 1
    return 0 if count == 1 and values[0] == MISSING else count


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


cdef class RecordColumns:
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
            release(&column.spelled)
            free(column)
        release(&self.cells)
        release(&self.columns)
        release(&self.table)
        release(&self.format_columns)

    cdef int add(self, const char* p, const char* end, Cell* cell) except -1 nogil:
        """Take a record. `cell.is_block` says on entry whether it has an END."""
        raise NotImplementedError

    cdef int add_fixed(self, int which, const char* p, const char* end) except -1 nogil:
        cdef size_t length = 0 if is_text(p, end, ".", 1) else end - p
        append_text(&self.fixed[which].values.bytes, p, length)
        return append_int64(&self.fixed[which].lengths, length)

    cdef int64_t add_alleles(
        self, const char* ref, const char* alt, const char* end, Cell* cell
    ) except -1 nogil:
        """One byte parts REF from the ALTs. Returns the highest allele that GT may call.

        `cell.is_block` says on entry whether the record has an END.
        """
        cdef Column* column = self.fixed[<int>ALLELES]
        cdef const char* allele = alt
        cdef const char* stop
        cdef int64_t alts = 0
        if alt - ref == 1 or find(ref, alt - 1, c',') != alt - 1:
            refuse("REF must be one allele")
        append_text(&column.values.bytes, ref, alt - 1 - ref)
        if is_text(alt, end, ".", 1):
            cell.is_block = self.sample_count == 1 or cell.is_block
            append_int64(&column.lengths, alt - 1 - ref)
            self.alts = 0
            return MAX_ALTS  # the specification's own examples call alleles under ALT `.`
        cell.is_block = True
        while allele <= end:
            stop = find(allele, end, c',')
            if stop == allele:
                refuse("ALT has an empty allele")
            cell.is_block &= is_any_allele(allele, stop)
            allele, alts = stop + 1, alts + 1
            if alts > MAX_ALTS:
                raise InputError(f"the record has more than {<int>MAX_ALTS:,} ALT alleles")
        append(&column.values.bytes, <const char*>",", 1)
        append_text(&column.values.bytes, alt, end - alt)
        append_int64(&column.lengths, end - ref)
        self.alts = alts
        return alts

    cdef int close_info(self, Column* column, size_t before) except -1 nogil:
        """Give the current record the values that were appended since there were `before`."""
        cdef int64_t count = count_of(&column.values) - before
        cdef char* values = column.values.bytes.data
        pad_with_zeros(&column.lengths, (self.count + 1) * sizeof(int64_t))
        (<int64_t*>column.lengths.data)[self.count] += count
        if column.number and not column.miscounted:
            if column.kind == TEXT:
                count = item_count(values + before, values + before + count)
            elif count == 1:
                count = load(View(NULL, values, 1 << column.values.shift), before) != MISSING
            column.miscounted = not self.is_declared(column, count, 2)

    cdef int add_format_key(self, Column* column) except -1 nogil:
        if column.latest_record == self.serial:
            with gil:
                name = shown(column.name.data, column.name.data + column.name.size)
                raise InputError(f"FORMAT names {name} twice")
        column.latest_record = self.serial
        return append(&self.format_columns, &column, sizeof(Column*))

    cdef int add_plane(self, Column* column) except -1 nogil:
        cdef int64_t slot, slot_count = self.slot_count
        if (column.width + 1) * slot_count > MAX_VALUES:
            raise InputError(
                f"FORMAT/{column.name.data[:column.name.size].decode()} has more than "
                f"{<int>MAX_VALUES:,} values in one record, padding included"
            )
        self.record_values += slot_count
        if self.record_values > MAX_RECORD_VALUES:
            raise InputError(
                f"the record has more than {<int>MAX_RECORD_VALUES:,} values, padding included"
            )
        if column.kind == GENOTYPE and column.width == MAX_PLOIDY:
            raise InputError(f"a genotype has a ploidy above {<int>MAX_PLOIDY:,}")
        cdef int64_t* plane = <int64_t*>extend(&column.planes, slot_count * sizeof(int64_t))
        for slot in range(slot_count):
            plane[slot] = PADDING
        column.width += 1
        self.reshapes += 1

    cdef int add_bands(self, Column* column) except -1 nogil:
        """Move the current record's values from the planes into one cell for each band."""
        cdef const int64_t* planes = <int64_t*>column.planes.data
        cdef int64_t stride = self.slot_count, band, size, element, slot
        cdef size_t before, initial = count_of(&column.values)
        if column.width == 0:
            return 0
        pad_with_zeros(&column.lengths, self.count * self.band_sizes.shape[0] * sizeof(int64_t))
        for band in range(self.band_sizes.shape[0]):
            size, before = self.band_sizes[band], count_of(&column.values)
            if column.kind == TEXT:
                for slot in range(size):
                    if slot:
                        append(&column.values.bytes, <const char*>"\t", 1)
                    if planes[slot] != PADDING:
                        append_text(
                            &column.values.bytes,
                            <const char*><size_t>planes[slot],
                            planes[stride + slot] - planes[slot],
                        )
            elif size == stride:  # the only band, whose planes are end to end
                append_narrow(&column.values, planes, column.width * size)
            else:
                for element in range(column.width):
                    append_narrow(&column.values, planes + element * stride, size)
            append_int64(&column.lengths, count_of(&column.values) - before)
            planes += size
        column.width = column.planes.size = 0
        self.held_bytes += (count_of(&column.values) - initial) << column.values.shift

    cdef bint is_miscounted(self, const Column* column) noexcept nogil:
        """Whether any sample of the current record has more or fewer values than declared."""
        cdef const int64_t* planes = <int64_t*>column.planes.data
        cdef int64_t stride = self.slot_count, slot, count, ploidy
        cdef const int64_t* last_plane = planes + (column.width - 1) * stride
        cdef bint fits = column.kind != TEXT and self.is_declared(column, column.width, 2)
        for slot in range(stride):
            if fits and last_plane[slot] != PADDING:
                continue
            if column.kind != TEXT:
                count = plane_count(column, stride, slot)
            elif planes[slot] != PADDING:
                count = item_count(
                    <char*><size_t>planes[slot], <char*><size_t>planes[stride + slot]
                )
            else:
                continue
            if self.is_declared(column, count, 2):
                continue
            ploidy = plane_count(self.genotypes, stride, slot) if self.genotypes != NULL else 0
            if not self.is_declared(column, count, ploidy or 1):
                return True
        return False

    cdef bint is_declared(self, const Column* column, int64_t count, int64_t ploidy) noexcept nogil:
        cdef int64_t expected = 1, k
        if column.number > 0:
            return count == 0 or count == column.number
        if count == 0 or self.alts == 0:
            return True
        for k in range(1, (ploidy if column.number == PER_GENOTYPE else 1) + 1):
            expected = min(expected * (self.alts + k) // k, <int64_t>MAX_VALUES * 2)
        return count == expected - (column.number == PER_ALT)

    cdef int close_record(self, const Cell* cell) except -1 nogil:
        cdef Column** keys = <Column**>self.format_columns.data
        cdef size_t index, key_count = self.format_columns.size // sizeof(Column*)
        for index in range(key_count):
            if keys[index].number and keys[index].width and not keys[index].miscounted:
                keys[index].miscounted = self.is_miscounted(keys[index])
        for index in range(key_count):
            self.add_bands(keys[index])
        append(&self.cells, cell, sizeof(Cell))
        self.count, self.record_values = self.count + 1, 0
        self.held_bytes += self.columns.size * self.band_sizes.shape[0]

    cdef int make_float(self, Column* column) except -1 nogil:
        """Turn a column of integers, with all that it holds, into one of floats."""
        cdef Narrow integers = column.values
        cdef int64_t* planes = <int64_t*>column.planes.data
        cdef int64_t value
        cdef size_t index
        column.kind, column.values = FLOAT, Narrow(Buffer(NULL, 0, 0), 0, 0)
        self.reshapes += 1
        for index in range(column.planes.size // sizeof(int64_t)):
            planes[index] = recoded_as_float(planes[index])
        try:
            for index in range(count_of(&integers)):
                value = load(View(NULL, integers.bytes.data, 1 << integers.shift), index)
                value = recoded_as_float(value)
                append_narrow(&column.values, &value, 1)
        finally:
            release(&integers.bytes)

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
            kind = FLOAT if field.type is fields.FieldType.FLOAT else TEXT
            kind = INTEGER if field.type.is_integer else kind
        column = self.new_column(key, kind, per_call)
        if kind == GENOTYPE:
            self.genotypes = column
        elif field:
            column.is_flag = field.type is fields.FieldType.FLAG
            if field.is_list and field.number != ".":
                column.number = NUMBERS.get(field.number) or min(int(field.number), MAX_VALUES)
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

    cdef int refuse_allele(self, int64_t sample, object allele, int64_t alts) except -1:
        raise InputError(
            f"sample {self.samples[sample]}: GT calls allele {allele}, but ALT has only {alts}"
        )

    def miscounted(self):
        cdef Column** columns = <Column**>self.columns.data
        return {key for at, key in enumerate(self.keys) if columns[<Py_ssize_t>at].miscounted}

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
            release(&column.spelled)
        self.count = self.held_bytes = 0
        return batch.Records(drain(&self.cells, np.uint8).view(batch.CELL).take(records), columns)


cdef object drain_values(Column* column):
    if column.kind == TEXT:
        return drain(&column.values.bytes, np.uint8)
    values = drain_narrow(&column.values)
    return values.astype(np.int32).view(np.float32) if column.kind == FLOAT else values


cdef str shown(const char* p, const char* end):
    return repr(p[: min(end - p, 60)].decode(errors="replace"))
