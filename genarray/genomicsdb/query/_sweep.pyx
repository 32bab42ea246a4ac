"""Sweeps a stretch of columns, keeping each sample's live call, and finds the records' bounds."""

cimport cython
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from genarray.formats.vcf._digits cimport as_float, float_code
from genarray.core._buffer cimport append_int64, extend, pad_with_zeros, release
from genarray.core._layout cimport MISSING, PADDING, Cell, View, address, load, view_of
from genarray.sites._remap cimport mode_of

# A row of the table of shapes; each field's Extent follows.
cdef struct Shape:
    int64_t kind, first_source, source_count
    uint64_t flags  # 0 until it is first needed


cdef inline int64_t share_of(int64_t code, const Slot* slot, Type type) noexcept nogil:
    if code == MISSING:
        return code
    if type == FLOAT:
        return float_code(as_float(code) / slot.shares)
    if code >= 0:
        return code // slot.shares + (slot.share < code % slot.shares)
    code = share_of(PADDING - code, slot, type)
    return PADDING - code if code else 0


cdef class Sweep:
    def __init__(self, stretch, roles):
        cdef int64_t samples = stretch.sample_count, count = len(roles), number, key_bit = 0
        cdef Slot* slot
        self.owners = stretch, roles
        sizes = (
            count * sizeof(Field),
            samples * sizeof(Slot),
            len(stretch.planes) * sizeof(View),
            samples * (2 * sizeof(int64_t) + count * sizeof(Extent)),
        )
        pad_with_zeros(&self.memory, sum(sizes) + 1)
        self.fields = <Field*>self.memory.data
        self.slots = <Slot*>(self.fields + count)
        self.planes = <View*>(self.slots + samples)
        self.events = <int64_t*>(self.planes + <Py_ssize_t>len(stretch.planes))
        self.flags = <uint64_t*>(self.events + samples)
        self.field_count, self.sample_count = count, samples

        for number, (role, column) in enumerate(zip(roles, stretch.columns)):
            self.fields[number] = Field(
                view_of(column),
                view_of(column if column.tokens is None else column.tokens),
                role.name,
                len(role.name),
                TEXT if column.tokens is not None else FLOAT if role.is_float else INTEGER,
                mode_of(role.number),
                role.use,
                role.per_call,
                role.borrows,
                role.is_shared,
                0 if role.use == UNUSED else SITE_VALUES,
            )
            if role.use == FORMAT:
                key_bit += 1
                fits = FIRST_KEY_BIT + key_bit <= 64
                self.fields[number].flag = 1ULL << (FIRST_KEY_BIT + key_bit - 1) if fits else COMPLEX
        for number, plane in enumerate(stretch.planes):
            self.planes[number] = view_of(plane)
        self.cells, self.cell_count = <Cell*>address(stretch.cells), len(stretch.cells)
        self.cell_kinds = <int64_t*>address(stretch.cell_kinds)
        self.kinds, self.cuts = <Kind*>address(stretch.kinds), <int64_t*>address(stretch.cuts)
        self.sample_of = <int32_t*>address(stretch.sample_of)
        self.shares = <int64_t*>address(stretch.shares)
        if stretch.kept is not None:
            self.kept = <uint8_t*>address(stretch.kept)
            self.first_calls = <int64_t*>address(stretch.first_calls)
        self.runs, self.shapes = <Run*>address(stretch.runs), <int64_t*>address(stretch.shapes)
        self.sources = <int64_t*>address(stretch.sources)
        self.record_stop, self.high = stretch.low, stretch.high

        cdef const int64_t[::1] first_runs = stretch.first_runs
        for number in range(samples):
            slot = self.slots + number
            slot.own_extents = <Extent*>(self.flags + samples) + number * count
            slot.run, slot.stop_run, slot.block = first_runs[number], first_runs[number + 1], -1
            slot.start = -1
            self.seek(slot)
            self.events[number] = slot.next_start

    def __dealloc__(self):
        cdef int64_t sample
        for sample in range(self.sample_count):
            release(&self.slots[sample].values)
            release(&self.slots[sample].text)
        release(&self.memory)

    @cython.final
    cdef bint advance(self) except -1 nogil:
        """Move to the next record: `column` up to `record_stop`. False if there is none.

        Where a sample has a further call at the same position, `repeats` is set, and only the calls
        of the current `round` belong to the record.
        """
        cdef const Cell* cell
        cdef int64_t sample, slot, column, stop
        cdef int64_t* events = self.events
        cdef uint64_t live
        while True:
            cell = self.cells + self.next_cell
            self.repeats = self.next_cell < self.cell_count and 0 < self.round and (
                cell.column == self.column
            )
            column = self.column = self.column if self.repeats else self.record_stop
            if column >= self.high:
                return False
            self.round += 1
            for sample in range(self.sample_count):
                if events[sample] <= column:
                    self.start_blocks(sample)
            while self.next_cell < self.cell_count and cell.column <= column:
                if cell.column == column and not self.is_free(cell, self.next_cell):
                    break
                for slot in range(cell.size):
                    self.start_call(self.next_cell, slot)
                self.next_cell, cell = self.next_cell + 1, cell + 1

            stop, live = self.high, 0
            if self.next_cell < self.cell_count:
                stop = min(stop, max(cell.column, column + 1))
            for sample in range(self.sample_count):
                stop = min(stop, events[sample])
                live |= self.flags[sample]
            if self.repeats or live & NARROW:
                stop = column + 1
            self.record_stop, self.live = stop, live
            if live:
                return True

    @cython.final
    cdef bint is_free(self, const Cell* cell, int64_t number) noexcept nogil:
        """Whether none of the cell's samples has a call that began here in this round."""
        cdef int64_t slot, sample
        for slot in range(cell.size):
            sample = self.sample_of[cell.callset + slot]
            if sample < 0 or (self.kept != NULL and not self.kept[self.first_calls[number] + slot]):
                continue
            if self.slots[sample].start == self.column and self.slots[sample].round == self.round:
                return False
        return True

    @cython.final
    cdef int start_call(self, int64_t number, int64_t slot_in_band) except -1 nogil:
        cdef const Cell* cell = self.cells + number
        cdef int64_t callset = cell.callset + slot_in_band, sample = self.sample_of[callset]
        cdef int64_t index, at, step, code, first, stop = cell.column + cell.span
        cdef const Field* field
        cdef bint is_there
        if sample < 0 or (
            self.kept != NULL and not self.kept[self.first_calls[number] + slot_in_band]
        ):
            return 0
        cdef Slot* slot = self.slots + sample
        if cell.cut:
            stop = min(stop, cell.column + max(cell.cut - 1, 1))
        if stop <= self.column or cell.column < slot.start:
            return 0
        slot.start, slot.stop, slot.round = cell.column, stop, self.round
        slot.kind, slot.extents, slot.text_flags = self.cell_kinds[number], slot.own_extents, 0
        slot.base = self.kinds[slot.kind].base
        slot.share, slot.shares = self.shares[2 * callset], self.shares[2 * callset + 1]
        slot.values.size = 0
        for index in range(self.field_count):
            field, first, is_there = self.fields + index, slot.values.size // 8, False
            step = cell.size if field.per_call else 1
            at = field.values.offsets[number] + slot_in_band * field.per_call
            while at < field.values.offsets[number + 1]:
                code = load(field.values, at)
                if code == PADDING:
                    break
                if field.is_shared and slot.shares > 1 and field.type != TEXT:
                    code = share_of(code, slot, field.type)
                append_int64(&slot.values, code)
                at, is_there = at + step, is_there or code != MISSING
            slot.own_extents[index] = Extent(first, slot.values.size // 8 - first if is_there else 0)
        self.flags[sample] = self.flags_of(slot)
        self.events[sample] = min(stop, slot.next_start)
        return 0

    @cython.final
    cdef int start_blocks(self, int64_t sample) except -1 nogil:
        """End the sample's call if it is over, and start the block that covers the column."""
        cdef Slot* slot = self.slots + sample
        cdef const Run* run
        cdef Shape* shape
        cdef int64_t* values
        cdef int64_t index, source, element, signs
        while slot.next_start <= self.column:
            run = self.runs + slot.run
            index = run.first_shape
            if run.shapes >= 0:
                index += load(self.planes[run.shapes], slot.block)
            shape = <Shape*>(self.shapes + index * (4 + 2 * self.field_count))
            slot.start, slot.stop, slot.round = slot.next_start, slot.next_stop, self.round
            slot.kind, slot.extents, slot.text_flags = shape.kind, <Extent*>(shape + 1), 0
            slot.base, slot.shares = load(self.planes[run.refs], slot.block) & ~32, 1
            slot.values.size = signs = 0
            values = <int64_t*>extend(&slot.values, shape.source_count * sizeof(int64_t))
            for index in range(shape.source_count):
                source = self.sources[shape.first_source + index]
                values[index] = load(self.planes[source], slot.block) if source >= 0 else ~source
                signs |= values[index]
            if shape.flags == 0:
                shape.flags = self.flags_of(slot)
            self.flags[sample] = shape.flags
            if signs < 0:  # a field may be nothing but `.`
                memcpy(slot.own_extents, slot.extents, self.field_count * sizeof(Extent))
                slot.extents = slot.own_extents
                for index in range(self.field_count):
                    for element in range(count_of(slot, index)):
                        if values_of(slot, index)[element] != MISSING:
                            break
                    else:
                        slot.own_extents[index].count = 0
                self.flags[sample] = self.flags_of(slot)
            slot.block += 1
            self.seek(slot)
        if slot.stop <= self.column:
            self.flags[sample], self.events[sample] = 0, slot.next_start
        else:
            self.events[sample] = min(slot.stop, slot.next_start)
        return 0

    @cython.final
    cdef void seek(self, Slot* slot) noexcept nogil:
        """Find the first block, from `slot.block` on, that this stretch is to take."""
        cdef const Run* run
        while slot.run < slot.stop_run:
            run = self.runs + slot.run
            if slot.block < 0:
                slot.block, slot.next_stop = run.first, run.column
            while slot.block < run.stop:
                slot.next_start = slot.next_stop
                if run.gaps >= 0:
                    slot.next_start += load(self.planes[run.gaps], slot.block)
                slot.next_stop = slot.next_start + load(self.planes[run.lengths], slot.block)
                if slot.next_start >= run.high:
                    break
                if slot.next_start >= run.floor and slot.next_stop > run.low:
                    return
                slot.block += 1
            slot.run, slot.block = slot.run + 1, -1
        slot.next_start = INT64_MAX

    @cython.final
    cdef uint64_t flags_of(self, const Slot* slot) noexcept nogil:
        cdef uint64_t flags = self.kinds[slot.kind].flags
        cdef int64_t index
        for index in range(self.field_count):
            if slot.extents[index].count:
                flags |= self.fields[index].flag
        return flags
