"""Finds which records each sample has at each unified site, and reads their values."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from genarray.core._buffer cimport extend, release
from genarray.core._layout cimport FILLER, MISSING, as_float, cells_of, first_after
from genarray.genotyping.glnexus._gvcf cimport (
    fields_of, first_value, read_genotype, value_at, values_of
)
from genarray.sites._genotype_order cimport genotype_count

import numpy as np

cdef Site site_template
cdef Target target_template
SITE = np.asarray(<Site[:1]>&site_template).dtype
TARGET = np.asarray(<Target[:1]>&target_template).dtype


@cython.final
cdef class Links:
    def __init__(
        self, evidence, const int64_t[::1] cells, targets, blocks, block_columns, sites, first_site
    ):
        cdef int64_t number
        self.owners = evidence, block_columns
        self.sites, self.first_site, self.targets = sites, first_site, targets
        self.reaches = np.maximum.accumulate(sites["stop"])
        self.samples, self.stride = len(evidence.scan.request.samples), len(sites) | 1
        self.sample_of, self.is_alone = evidence.scan.sample_of, evidence.is_alone
        self.cells, self.fields = cells_of(evidence.cells), fields_of(evidence.columns)
        self.spellings, self.spelling_of = evidence.spellings, evidence.spelling_of
        self.blocks, self.block_fields = blocks.rows, fields_of(block_columns)
        self.shape_has_alt = np.array([bool(each.alt) for each in blocks.shapes], np.uint8)
        self.heads = np.zeros(self.samples * self.stride, np.int32)
        extend(&self.links, sizeof(Link))
        with nogil:
            self.link_blocks()
            for number in range(cells.shape[0]):
                self.link_cell(cells[number])

    def __dealloc__(self):
        release(&self.links)
        release(&self.plains)

    def withhold(self, const int64_t[::1] sites, const int64_t[::1] samples):
        cdef const Link* links = <Link*>self.links.data
        cdef const Spelling* spelling
        cdef int64_t number, allele, at
        cdef int32_t* head
        cdef bint has_allele
        for number in range(sites.shape[0]):
            head = &self.heads[samples[number] * self.stride + sites[number]]
            at, has_allele = head[0], False
            while at > 0:
                if links[at].cell >= 0:
                    spelling = &self.spellings[self.spelling_of[links[at].cell]]
                    for allele in range(spelling.first + 1, spelling.first + spelling.count):
                        has_allele |= self.targets[allele].site == sites[number] + self.first_site
                at = links[at].next
            if not has_allele:
                head[0] = 0

    cdef int link(self, int64_t site, int64_t sample, int32_t cell, int32_t slot) except -1 nogil:
        cdef int32_t* head = &self.heads[sample * self.stride + site]
        if head[0] < 0:
            head[0] = self.new_link(Link(-1, ~head[0], 0))
        head[0] = self.new_link(Link(cell, slot, head[0]))
        return 0

    cdef int32_t new_link(self, Link link) except -1 nogil:
        (<Link*>extend(&self.links, sizeof(Link)))[0] = link
        return self.links.size // sizeof(Link) - 1

    cdef int link_blocks(self) except -1 nogil:
        cdef int64_t place, site, sample, first = 0, count = self.sites.shape[0]
        cdef Plain* plains = <Plain*>extend(&self.plains, self.blocks.shape[0] * sizeof(Plain))
        cdef const Block* block
        cdef int32_t* head
        cdef bint is_plain
        for place in range(self.blocks.shape[0]):
            block = &self.blocks[place]
            if block.stop - block.column >= MAX_LENGTH:
                continue
            sample, is_plain = self.sample_of[block.callset], self.read_plain(place, plains + place)
            if first and self.reaches[first - 1] > block.column:
                first = 0
            first += first_after(&self.reaches[0] + first, count - first, block.column)
            for site in range(first, count):
                if self.sites[site].column >= block.stop:
                    break
                if self.sites[site].stop <= block.column:
                    continue
                head = &self.heads[sample * self.stride + site]
                if is_plain and head[0] == 0 and not self.sites[site].is_monoallelic:
                    head[0] = ~place
                else:
                    self.link(site, sample, -1, place)
        return 0

    cdef int link_cell(self, int64_t cell) except -1 nogil:
        cdef const Spelling* spelling = &self.spellings[self.spelling_of[cell]]
        cdef const Target* targets = &self.targets[spelling.first]
        cdef int64_t start = self.cells[cell].column, stop = start + self.cells[cell].span
        cdef int64_t site, allele, earlier, count = self.sites.shape[0]
        if spelling.is_skipped or self.cells[cell].is_block == FILLER:
            return 0
        for site in range(first_after(&self.reaches[0], count, start), count):
            if self.sites[site].column >= stop:
                break
            if self.sites[site].stop > start:
                self.link_band(site, cell)
        # An indel that is not aligned to the left may lie beside its site.
        for allele in range(1, spelling.count):
            site = targets[allele].site - self.first_site
            if 0 <= site < count and not (self.sites[site].column < stop and start < self.sites[site].stop):
                for earlier in range(1, allele):
                    if targets[earlier].site == targets[allele].site:
                        break
                else:
                    self.link_band(site, cell)
        return 0

    cdef int link_band(self, int64_t site, int64_t cell) except -1 nogil:
        cdef int32_t slot, sample
        for slot in range(self.cells[cell].size):
            sample = self.sample_of[self.cells[cell].callset + slot]
            if sample >= 0:
                self.link(site, sample, cell, slot)
        return 0

    cdef void read(self, const Link* link, Call* call) noexcept nogil:
        cdef const Fields* fields = &self.fields
        cdef const Spelling* spelling
        cdef const Block* block
        cdef const Cell* band
        cdef int32_t size, callset, cell = link.cell, slot = link.slot
        if cell < 0:
            block, fields = &self.blocks[slot], &self.block_fields
            cell, size, callset = 0, self.blocks.shape[0], block.callset
            call.column, call.stop, call.ordinal, call.targets = block.column, block.stop, -1, NULL
            call.has_symbolic = self.shape_has_alt[block.shape]
            call.count = 1 + call.has_symbolic
        else:
            band, spelling = self.cells + cell, &self.spellings[self.spelling_of[cell]]
            size, callset = band.size, band.callset
            call.column, call.stop, call.ordinal = band.column, band.column + band.span, band.ordinal
            call.targets = NULL
            if not spelling.is_block:
                call.targets = &self.targets[spelling.first]
            call.count, call.has_symbolic = spelling.count, spelling.has_symbolic
            call.qual = -INFINITY if band.qual == MISSING else as_float(band.qual)
        if read_genotype(fields.gt, cell, slot, size, call.gt) and call.targets == NULL:
            # In a multi-sample file, a lone `.` is how a sample without data is written.
            if call.gt[1] != MISSING or self.is_alone[callset]:
                call.gt[0] = call.gt[1] = 0
        call.gq = first_value(fields.gq, cell, slot)
        call.dp = call.block_depth = first_value(fields.block_depth, cell, slot)
        if call.dp == MISSING:
            call.dp = first_value(fields.dp, cell, slot)
        call.ad, call.pl = values_of(fields.ad, cell, slot, size), values_of(fields.pl, cell, slot, size)
        call.ad.count = min(call.ad.count, call.count)
        if call.count > 1 and call.pl.count != genotype_count(call.count, 2):
            call.pl.count = 0

    cdef bint read_plain(self, int32_t place, Plain* plain) noexcept nogil:
        cdef Link link = Link(-1, place, 0)
        cdef Call call
        cdef int64_t k
        self.read(&link, &call)
        if not (is_hom_ref(&call) and call.has_symbolic and call.pl.count and not call.ad.count):
            return False
        plain.dp, plain.block_depth, plain.gq = call.dp, call.block_depth, call.gq
        for k in range(3):
            plain.pl[k] = value_at(&call.pl, k)
        return plain.pl[0] == 0 and plain.pl[1] >= 0 and plain.pl[2] > 0
