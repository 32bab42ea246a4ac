"""Turns tiles, in which samples take turns, into each sample's records in order.

The records wait as BCF, in a queue for each sample, and then go through the walker of a BCF file.
"""

cimport cython
from libc.stdint cimport INT64_MAX, int32_t, int64_t
from libc.stdlib cimport qsort
from libc.string cimport memmove

from genarray.core._buffer cimport Buffer, append, extend, pad_with_zeros, release
from genarray.core._layout cimport Cell, first_after
from genarray.formats.bcf._bcf cimport (
    ALLELE_COUNT_AT, CHROM_AT, LENGTH_AT, count_at, integer_at, length_at
)
from genarray.formats.parsing._blocks cimport BlockBuilder
from genarray.formats.parsing._columns cimport refuse
from genarray.formats.parsing._numbers cimport SLACK
from genarray.formats.parsing._walker cimport ContigState, Line, Walker
from genarray.genomicsdb.workspace._encoder cimport (
    ALLELES, FIELDS, FLAG, FLOATS, INTEGERS, PHASED_ALLELES, SPELLED, TEXT,
    Attribute, Bytes, Encoder, has_sound_offsets, is_absent, put_block, put_head, put_record,
)

import numpy as np

from genarray.core.errors import InputError

KINDS = {
    "integers": INTEGERS,
    "floats": FLOATS,
    "text": TEXT,
    "flag": FLAG,
    "alleles": ALLELES,
    "phased alleles": PHASED_ALLELES,
    "spelled": SPELLED,
}

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void* address, int to_write) nogil

cdef struct Queue:
    Buffer records
    int64_t latest  # the highest column so far
    bint is_unsorted


cdef inline int64_t column_of(const char* record) noexcept nogil:
    return integer_at(record + CHROM_AT, 8)


cdef inline int64_t rank_of(const char* record) noexcept nogil:
    return length_at(record + LENGTH_AT)


cdef inline int64_t size_of(const char* record) noexcept nogil:
    return CHROM_AT + length_at(record) + length_at(record + 4)


cdef int compare(const void* left, const void* right) noexcept nogil:
    cdef const char* a = (<const char**>left)[0]
    cdef const char* b = (<const char**>right)[0]
    cdef int64_t difference = column_of(a) - column_of(b) or rank_of(a) - rank_of(b)
    return (difference > 0) - (difference < 0)


cdef int sort(Queue* queue) except -1 nogil:
    cdef Buffer order = Buffer(NULL, 0, 0), records = Buffer(NULL, 0, 0)
    cdef const char* p = queue.records.data
    cdef size_t index
    try:
        while p < queue.records.data + queue.records.size:
            append(&order, &p, sizeof(p))
            p += size_of(p)
        qsort(order.data, order.size // sizeof(p), sizeof(p), compare)
        extend(&records, queue.records.size)
        records.size = 0
        for index in range(order.size // sizeof(p)):
            p = (<const char**>order.data)[index]
            append(&records, p, size_of(p))
        queue.records, records, queue.is_unsorted = records, queue.records, False
    finally:
        release(&order)
        release(&records)


cdef int keep_tail(Buffer* records, size_t size) except -1 nogil:
    """Its memory is used again, unless that is far more than it has just needed."""
    cdef const char* tail = records.data + records.size - size
    cdef Buffer kept = Buffer(NULL, 0, 0)
    if records.capacity > 3 * records.size:
        append(&kept, tail, size)
        release(records)
        records[0] = kept
    else:
        memmove(records.data, tail, size)
        records.size = size


@cython.final
cdef class Queues:
    cdef Walker walker
    cdef BlockBuilder blocks
    cdef object contig_names
    cdef const int64_t[::1] rows, offsets, array_of, filter_keys
    cdef const int64_t[:, ::1] places
    cdef int64_t[::1] contig_numbers
    cdef Buffer queues, attributes, present
    cdef Encoder encoder
    cdef int64_t contig, contig_start, contig_stop
    cdef readonly int64_t weight, slot, column

    def __init__(self, walker, contigs, rows, places, array_of, filter_keys):
        self.walker, self.rows, self.places, self.array_of = walker, rows, places, array_of
        self.blocks, self.filter_keys = self.walker.blocks, filter_keys
        self.contig_names, self.offsets = contigs.names, contigs.offsets
        self.contig_numbers = np.full(len(contigs), -1, np.int64)
        self.encoder.filter_keys, self.encoder.filter_count = &self.filter_keys[0], len(filter_keys)
        self.encoder.late_lengths = self.walker.late_lengths
        pad_with_zeros(&self.queues, len(rows) * sizeof(Queue))

    def __dealloc__(self):
        cdef size_t slot
        for slot in range(self.queues.size // sizeof(Queue)):
            release(&(<Queue*>self.queues.data)[slot].records)
        release(&self.queues)
        release(&self.attributes)
        release(&self.present)
        release(&self.encoder.scratch)

    cdef inline int find_contig(self, int64_t column) except -1 nogil:
        if self.contig_start <= column < self.contig_stop:
            return 0
        self.contig = first_after(&self.offsets[0], self.offsets.shape[0], column) - 1
        if self.contig < 0:
            refuse("the cell lies before the vid's first contig")
        self.contig_start, self.contig_stop = self.offsets[self.contig], INT64_MAX
        if self.contig + 1 < self.offsets.shape[0]:
            self.contig_stop = self.offsets[self.contig + 1]

    def add(self, plan, list tiles, list coordinates, list ends, bounds, int32_t rank, bint marks):
        cdef Attribute* each
        cdef const int64_t[:, ::1] columns = bounds
        cdef const char* cells
        cdef const char* lasts
        cdef Py_ssize_t tile, index
        self.attributes.size = self.present.size = 0
        pad_with_zeros(&self.attributes, len(plan) * sizeof(Attribute))
        self.encoder.attributes = <Attribute*>self.attributes.data
        self.encoder.present = <Attribute**>extend(&self.present, len(plan) * sizeof(Attribute*))
        for index, reading in enumerate(plan):
            each = self.encoder.attributes + index
            each.kind, each.key, each.per_call = KINDS[reading.kind], reading.key, reading.per_call
            each.parts, each.is_nested = reading.parts, reading.is_nested
            each.outer, each.inner = reading.delimiters
            each.decimals, each.item_bytes, each.values = reading.decimals, 1, ""
            if stored := reading.attribute:
                dtype = stored.dtype if reading.dtype is None else reading.dtype
                each.is_float, each.item_bytes = dtype.kind == "f", dtype.itemsize
                each.cell_bytes = stored.count * each.item_bytes
        for tile in range(len(coordinates)):
            self.slot, self.column = -1, columns[tile, 0]
            self.encoder.cell_count = len(coordinates[tile]) // 16
            if len(ends[tile]) != 8 * self.encoder.cell_count:
                raise ValueError("END does not have the tile's cells")
            self.turn_to(plan, tiles, tile)
            cells, lasts = coordinates[tile], ends[tile]
            with nogil:
                self.add_cells(cells, lasts, columns[tile, 0], columns[tile, 1], rank, marks)

    cdef int turn_to(self, object plan, list tiles, Py_ssize_t tile) except -1:
        cdef Attribute* each
        cdef Py_ssize_t index
        cdef int64_t count = self.encoder.cell_count
        self.encoder.present_count = 0
        for index in range(len(tiles)):
            each = self.encoder.attributes + index
            if tiles[index] is None:
                continue
            values = tiles[index][1][tile]
            each.values, each.size = values, len(values)
            if each.size == 0:
                continue
            if each.cell_bytes:
                if each.size != count * each.cell_bytes:
                    raise ValueError("an attribute does not have the tile's cells")
            else:
                offsets = tiles[index][0][tile]
                each.offsets = offsets
                if len(offsets) != 8 * count or not has_sound_offsets(each, count):
                    name = plan[index].attribute.name
                    raise InputError(f"{name}_var.tdb is cut off, or {name}.tdb is damaged")
            if index < FIELDS or not each.parts:
                continue
            if not is_absent(each, Bytes(each.values, each.size)):
                self.encoder.present[self.encoder.present_count] = each
                self.encoder.present_count += 1

    cdef int add_cells(
        self, const char* cells, const char* ends, int64_t first, int64_t last, int32_t rank,
        bint marks,
    ) except -1 nogil:
        cdef const int64_t* rows = &self.rows[0]
        cdef int64_t cell, row, column, pos, end, slot, before, count = self.rows.shape[0]
        cdef int64_t latest_row = -1, latest_column = first
        cdef Queue* queue
        for cell in range(self.encoder.cell_count):
            row, column = integer_at(cells + 16 * cell, 8), integer_at(cells + 16 * cell + 8, 8)
            if not latest_column + (row <= latest_row) <= column <= last:
                self.slot = -1
                refuse("__coords.tdb is damaged: its cells are out of order")
            latest_row, latest_column, end = row, column, integer_at(ends + 8 * cell, 8)
            # A long record is stored again at its last column, with its first as END.
            if end < column and not marks:
                continue
            slot = row - rows[0]
            if not (0 <= slot < count and rows[slot] == row):
                slot = first_after(rows, count, row) - 1
                if slot < 0 or rows[slot] != row:
                    continue
            self.slot, self.column = slot, column
            queue = <Queue*>self.queues.data + slot
            before = queue.records.size
            queue.is_unsorted |= before > 0 and column <= queue.latest
            queue.latest = max(queue.latest, column)
            put_head(&queue.records, column, rank)
            # There are too many queues for the processor to see where each goes on.
            prefetch(queue.records.data + before + 128, 1)
            prefetch(queue.records.data + before + 192, 1)
            if end >= column:
                self.find_contig(column)
                if end - self.contig_start == INT64_MAX:
                    refuse("END is damaged")
                pos, end = column - self.contig_start + 1, end - self.contig_start + 1
                if not put_block(&self.encoder, &queue.records, cell, end):
                    put_record(&self.encoder, &queue.records, cell, pos, end)
            before = queue.records.size - before
            if not (self.encoder.is_plain and self.places[slot, 2]):
                # It will take a cell, and an offset in every column.
                before = 4 * (before + sizeof(Cell) + 8 * self.encoder.present_count)
            self.weight += before

    def release(self, int64_t frontier, slots):
        cdef int64_t slot
        self.weight = 0
        for slot in slots.tolist():
            self.slot = slot
            self.blocks.row, self.blocks.callset = self.places[slot, 0], self.places[slot, 1]
            self.blocks.window_stop = 0  # so that a new run begins
            self.walker.blocks = self.blocks if self.places[slot, 2] else None
            with nogil:
                self.walk(<Queue*>self.queues.data + slot, frontier)

    cdef int walk(self, Queue* queue, int64_t frontier) except -1 nogil:
        cdef Line lines[2]
        cdef Line* line = NULL
        cdef Line* following = lines
        cdef const char* record
        cdef int64_t contig = -1
        if queue.is_unsorted:
            sort(queue)
        pad_with_zeros(&queue.records, queue.records.size + SLACK)  # templates match by the word
        queue.records.size -= SLACK
        cdef const char* p = queue.records.data
        cdef const char* end = p + queue.records.size
        while p < end and column_of(p) < frontier:
            p = self.choose(p, end, &record)
            if record != NULL:
                self.place(record, following)
                if line != NULL:
                    self.process(line, following, &contig)
                line, following = following, lines + (following == lines)
        # Until the next record is known, nothing says whether it starts inside the last.
        if line != NULL and frontier == INT64_MAX:
            self.process(line, NULL, &contig)
        elif line != NULL:
            p -= size_of(line.start)
            memmove(<char*>p, line.start, size_of(line.start))
        keep_tail(&queue.records, end - p)

    cdef inline const char* choose(
        self, const char* p, const char* end, const char** record
    ) noexcept nogil:
        """Of the cells at one column, an array has only its newest, and arrays repeat each other.

        Returns where the next column's begin. The record is NULL if there are only marks.
        """
        cdef int64_t column = column_of(p), array = -1
        record[0] = NULL
        while p < end and column_of(p) == column:
            if record[0] == NULL and self.array_of[rank_of(p)] != array:
                array = self.array_of[rank_of(p)]
                if count_at(p + ALLELE_COUNT_AT):
                    record[0] = p
            p += size_of(p)
        return p

    cdef inline int place(self, const char* record, Line* line) except -1 nogil:
        self.find_contig(column_of(record))
        if self.contig_numbers[self.contig] < 0:
            with gil:
                self.number_contig()
        line.start = line.rest = record
        line.end = line.next = record + size_of(record)
        line.contig = self.contig_numbers[self.contig]
        line.pos = column_of(record) - self.contig_start + 1

    cdef int number_contig(self) except -1:
        """Apart, or `place` would take the GIL for every record."""
        self.contig_numbers[self.contig] = self.walker.number_contig(self.contig_names[self.contig])

    cdef inline int process(
        self, const Line* line, const Line* following, int64_t* contig
    ) except -1 nogil:
        """`contig` is that of the sample's record before."""
        cdef Cell* cell
        cdef size_t before = self.walker.records.cells.size
        if line.contig != contig[0]:
            contig[0] = line.contig
            (<ContigState*>self.walker.contigs.data)[line.contig].latest_pos = -1
        self.column = column_of(line.start)
        self.walker.process(line, following)
        if self.walker.records.cells.size > before:
            cell = <Cell*>(self.walker.records.cells.data + before)
            cell.row, cell.callset = self.places[self.slot, 0], self.places[self.slot, 1]
            cell.size = 1
