"""Copies calls' values into a sites-by-samples matrix, renumbering alleles on the way."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcmp, memcpy, memmove

from genarray.core._buffer cimport Buffer, extend, release
from genarray.core._genotypes cimport MAX_PLOIDY, allele_of, code_of, separator_of
from genarray.core._layout cimport (
    MISSING, PADDING, Cell, View, cells_of, length_of, load, store, view_of
)
from genarray.core._packed cimport PackedBand, packed_band
from genarray.scan._blocks cimport Block
from genarray.sites._genotype_order cimport genotype_count, implied_ploidy, plan_sources
from genarray.sites._resolve cimport ANY_ALLELE, DELETION, CallRef, Site, site_allele

import numpy as np

cpdef enum Mode:
    COPY
    GENOTYPES
    PER_ALT
    PER_ALLELE
    PER_GENOTYPE
    LOCAL_ALLELES

cdef struct Column:
    View records, blocks
    int64_t block_width
    bint per_call

# Some neighbouring samples of one record, or one block, at one site.
cdef struct Call:
    int64_t cell, slot, count, size  # `cell` is -1 for a block, whose number is then `slot`
    const int32_t* samples
    const int32_t* allele_map
    int64_t allele_count, any_allele, star
    int64_t site

# A call's values in one column: value `e` of its sample `j` is at `first + e * stride + j * step`.
cdef struct Band:
    View view
    int64_t first, stride, step, width

cdef struct LocalAllele:
    int64_t listed, own, merged  # its number in the call's LAA, in its record, and at the site

cdef int32_t[2] BLOCK_MAP = [0, ANY_ALLELE]


cdef inline Band band_of(const Column* column, const Call* call) noexcept nogil:
    if call.cell < 0:
        return Band(column.blocks, call.slot, call.size, 1, column.block_width)
    cdef int64_t length = length_of(column.records, call.cell)
    cdef int64_t stride = call.size if column.per_call else 1
    return Band(
        column.records,
        column.records.offsets[call.cell] + call.slot * column.per_call,
        stride,
        column.per_call,
        length if stride == 1 else length // stride,
    )


cdef inline int64_t value_at(const Band* band, int64_t j, int64_t element) noexcept nogil:
    return load(band.view, band.first + element * band.stride + j * band.step)


cdef inline int64_t value_count(const Band* band, int64_t j) noexcept nogil:
    cdef int64_t count = band.width
    while count and value_at(band, j, count - 1) == PADDING:
        count -= 1
    return count


@cython.final
cdef class Filler:
    cdef object owners, genotypes
    cdef const Cell* cells
    cdef const CallRef[::1] refs
    cdef const Site[::1] sites
    cdef const Block[::1] blocks
    cdef const int32_t[::1] allele_maps, sample_of, in_order
    cdef const int32_t[:, ::1] block_of
    cdef const uint8_t[::1] shape_has_any
    cdef int64_t sample_count
    cdef const int32_t* ordered  # the last samples that were found to follow one another
    cdef int64_t ordered_count
    cdef Column gt, laa
    cdef Buffer inverse, sources, local
    # Of the present pass.
    cdef Column column
    cdef Mode mode
    cdef const uint8_t[::1] modes  # by callset, if they differ
    cdef bint has_modes
    cdef bint is_local, localises, borrows, writes
    cdef int64_t max_genotypes
    cdef int64_t[::1] widths
    cdef View out
    # The block for which `sources` was planned; the next is most often like it.
    cdef int64_t planned_site, planned_alleles, planned_ploidy

    def __init__(self, batch, refs, sample_of, sample_count, block_of, gt, laa):
        cells = batch.records.cells
        self.owners, self.genotypes, self.cells = (cells, laa), gt, cells_of(cells)
        self.refs, self.sites, self.allele_maps = refs, batch.sites, batch.allele_maps
        self.blocks, self.block_of = batch.blocks.rows, block_of
        self.shape_has_any = np.array([bool(each.alt) for each in batch.blocks.shapes], np.uint8)
        self.sample_of, self.sample_count = sample_of, sample_count
        self.in_order = np.arange(sample_count, dtype=np.int32)
        self.laa = self.column_of(laa, True)

    def __dealloc__(self):
        release(&self.inverse)
        release(&self.sources)
        release(&self.local)

    cdef Column column_of(self, columns, bint per_call) except *:
        width = len(columns[1].values) // max(self.blocks.shape[0], 1)
        return Column(view_of(columns[0]), view_of(columns[1]), width, per_call)

    def run(self, source, const uint8_t[::1] wanted, int64_t[::1] widths, out):
        self.column, self.mode = self.column_of(source.columns, source.per_call), source.mode
        self.modes, self.has_modes = source.modes, source.modes is not None
        self.is_local, self.localises = source.is_local, source.localises
        self.borrows, self.max_genotypes = source.borrows, source.max_genotypes
        self.widths, self.writes, self.planned_site = widths, out is not None, -1
        if self.writes:
            self.out = view_of(out)
        if self.mode == PER_GENOTYPE or self.has_modes:  # only now, since they may be packed
            self.gt = self.column_of(self.genotypes, True)
        with nogil:
            self.visit_refs(wanted)
            if self.column.block_width or self.mode == LOCAL_ALLELES:
                self.visit_blocks(wanted)

    def has_whole_bands(self, packed):
        cdef View bands = view_of(packed)
        cdef PackedBand band
        cdef Call call
        cdef int64_t number, code, at, site = 0, sample = 0, ploidy = 0
        cdef bint needs_ploidy = False
        for number in range(self.refs.shape[0]):
            call = self.call_of(&self.refs[number])
            if call.site != site or call.count != call.size or not length_of(bands, call.cell):
                return False
            if call.samples[0] != sample or not (self.is_in_order(&call) and self.keeps_numbers(&call)):
                return False
            band = packed_band(bands, call.cell)
            if sample and band.ploidy != ploidy:
                return False
            ploidy, sample = band.ploidy, sample + call.size
            for at in range(band.call_count * ploidy):
                code = band.calls[at]
                needs_ploidy |= code != PADDING and at & (ploidy - 1) == ploidy - 1
                if allele_of(code) >= call.allele_count:
                    return False
            if sample == self.sample_count:
                if not needs_ploidy:
                    return False
                site, sample, needs_ploidy = site + 1, 0, False
        return site == self.sites.shape[0]

    cdef inline Call call_of(self, const CallRef* ref) noexcept nogil:
        return Call(
            ref.cell,
            ref.slot,
            ref.count,
            self.cells[ref.cell].size,
            &self.sample_of[self.cells[ref.cell].callset + ref.slot],
            &self.allele_maps[ref.allele_map],
            ref.allele_count,
            ref.any_allele,
            ref.allele if ref.evidence == DELETION else 0,
            ref.site,
        )

    cdef int visit_refs(self, const uint8_t[::1] wanted) except -1 nogil:
        cdef const CallRef* ref
        cdef Call call
        cdef int64_t number
        for number in range(self.refs.shape[0]):
            ref = &self.refs[number]
            if wanted[ref.site]:
                call = self.call_of(ref)
                if self.has_modes:
                    self.take_mode(self.cells[ref.cell].callset)
                self.visit(&call)

    cdef int visit_blocks(self, const uint8_t[::1] wanted) except -1 nogil:
        cdef Call call = Call(-1, 0, 1, self.blocks.shape[0], NULL, &BLOCK_MAP[0], 0, 0, 0, 0)
        cdef int64_t site, sample
        cdef bint keeps_width = not self.has_modes and (self.mode == COPY or self.mode == GENOTYPES)
        cdef bint are_alike = self.are_blocks_alike(keeps_width)
        for site in range(self.block_of.shape[1]):
            call.site = site
            for sample in range(self.block_of.shape[0] if wanted[site] else 0):
                if keeps_width and not self.writes and self.widths[site] >= self.column.block_width:
                    break
                call.slot, call.samples = self.block_of[sample, site], &self.in_order[sample]
                if call.slot >= 0:
                    call.allele_count = 1 + self.shape_has_any[self.blocks[call.slot].shape]
                    call.any_allele = 1 if call.allele_count == 2 else -1
                    if self.has_modes:
                        self.take_mode(self.blocks[call.slot].callset)
                    if are_alike and self.writes:
                        self.put_blocks(&call, keeps_width)
                    else:
                        self.visit(&call)
                    if are_alike:
                        break

    cdef bint are_blocks_alike(self, bint keeps_width) noexcept nogil:
        """Whether all of a site's blocks have their values moved in one way, as most files' do."""
        cdef View view = self.column.blocks
        cdef int64_t at, count = self.blocks.shape[0], width = self.column.block_width
        cdef bint differ = False
        if keeps_width:
            for at in range(count * width if self.writes and self.mode == GENOTYPES else 0):
                differ |= allele_of(load(view, at)) > 0
            return self.writes and not differ
        if self.has_modes or self.is_local or self.localises or self.mode == LOCAL_ALLELES:
            return False
        if width < 2 or (self.mode == PER_GENOTYPE and not implied_ploidy(2, width)):
            return False
        for at in range(self.shape_has_any.shape[0]):
            differ |= not self.shape_has_any[at]
        for at in range(count * (width - 1), count * width):
            differ |= load(view, at) == PADDING
        return not differ

    cdef int put_blocks(self, const Call* call, bint keeps_width) except -1 nogil:
        """Write all the blocks of the call's site, as `visit` would write this one."""
        cdef int64_t count = self.column.block_width, alleles = self.sites[call.site].allele_count
        cdef int64_t element, source, skipped = self.mode == PER_ALT
        if keeps_width or (count <= self.max_genotypes and self.keeps_order(call)):
            for element in range(min(count, self.widths[call.site])):
                self.put_plane(call.site, element, element)
            return 0
        cdef int64_t ploidy = implied_ploidy(2, count) if self.mode == PER_GENOTYPE else 1
        cdef int64_t width = genotype_count(alleles, ploidy)
        if width <= self.max_genotypes:
            self.plan(call, alleles, ploidy)
            if width == skipped:
                self.put_plane(call.site, 0, -1)
            for element in range(skipped, width):
                source = (<int64_t*>self.sources.data)[element] - skipped
                self.put_plane(call.site, element - skipped, source if source < count else -1)

    cdef void put_plane(self, int64_t site, int64_t element, int64_t source) noexcept nogil:
        """Each block's value number `source`, or `.` if that is negative."""
        cdef View read = self.column.blocks, write = self.out
        cdef int64_t sample, block, stride = self.block_of.shape[1]
        cdef int64_t first = source * self.blocks.shape[0]
        cdef const int32_t* block_of = &self.block_of[0, site]
        write.values += (write.offsets[site] + element * self.sample_count) * write.itemsize
        for sample in range(self.block_of.shape[0]):
            block = block_of[sample * stride]
            if block >= 0:
                store(write, sample, load(read, first + block) if source >= 0 else MISSING)

    cdef inline void take_mode(self, int64_t callset) noexcept nogil:
        self.mode = <Mode>self.modes[callset]

    cdef inline int visit(self, const Call* call) except -1 nogil:
        """Widen the site to hold the call's values or, in the second pass, write them."""
        cdef Band band = band_of(&self.column, call)
        cdef int64_t j
        if self.mode == LOCAL_ALLELES:
            for j in range(call.count):
                if call.samples[j] >= 0 and (self.localises or value_count(&band, j)):
                    self.put_local_alleles(call, j)
        elif band.width == 0:
            pass
        elif self.mode == GENOTYPES and self.writes:
            self.put_genotypes(call, &band)
        elif self.mode == COPY or self.mode == GENOTYPES:
            self.copy(call, &band)
        elif not self.localises and band.width <= self.max_genotypes and self.keeps_order(call):
            self.copy(call, &band)
        else:
            for j in range(call.count):
                if call.samples[j] >= 0:
                    self.remap(call, &band, j)

    cdef inline void put(self, const Call* call, int64_t j, int64_t element, int64_t value) noexcept nogil:
        store(self.out, self.out.offsets[call.site] + element * self.sample_count + call.samples[j], value)

    cdef inline bint measures(self, const Call* call, int64_t width) noexcept nogil:
        """True in the first pass, which only notes the width."""
        if not self.writes:
            self.widths[call.site] = max(self.widths[call.site], width)
        return not self.writes

    cdef inline void copy(self, const Call* call, const Band* band) noexcept nogil:
        cdef int64_t j, element, width = min(band.width, self.widths[call.site])
        if not self.writes:
            for j in range(call.count):
                if self.widths[call.site] >= band.width:
                    break
                if call.samples[j] >= 0:
                    self.measures(call, value_count(band, j))
        elif not self.copy_band(call, band, width):
            for element in range(width):
                for j in range(call.count):
                    if call.samples[j] >= 0:
                        self.put(call, j, element, value_at(band, j, element))

    cdef inline bint copy_band(self, const Call* call, const Band* band, int64_t width) noexcept nogil:
        """Copy whole planes, if the band's samples are neighbours in the result too."""
        cdef int64_t element, size = band.view.itemsize, first = call.samples[0]
        if call.count == 1 or band.step == 0 or size != self.out.itemsize or not self.is_in_order(call):
            return False
        for element in range(width):
            memcpy(
                self.out.values
                + (self.out.offsets[call.site] + element * self.sample_count + first) * size,
                band.view.values + (band.first + element * band.stride) * size,
                call.count * size,
            )
        return True

    cdef inline bint is_in_order(self, const Call* call) noexcept nogil:
        cdef int64_t first = call.samples[0]
        if call.samples != self.ordered or call.count > self.ordered_count:
            if not 0 <= first <= self.sample_count - call.count:
                return False
            if memcmp(call.samples, &self.in_order[first], call.count * sizeof(int32_t)):
                return False
            self.ordered, self.ordered_count = call.samples, call.count
        return True

    cdef inline int64_t merged(self, const Call* call, int64_t allele) noexcept nogil:
        """The site's number for one of the record's alleles."""
        if not 0 <= allele < call.allele_count:
            return MISSING
        return site_allele(&self.sites[call.site], call.allele_map[allele])

    cdef inline bint keeps_numbers(self, const Call* call) noexcept nogil:
        cdef int64_t allele
        for allele in range(1, call.allele_count):
            if self.merged(call, allele) != allele:
                return False
        return True

    cdef inline bint keeps_order(self, const Call* call) noexcept nogil:
        cdef bint is_whole = self.is_local or call.allele_count == self.sites[call.site].allele_count
        return is_whole and self.keeps_numbers(call)

    cdef inline void put_genotypes(self, const Call* call, const Band* band) noexcept nogil:
        cdef int64_t j, element, code, width = min(band.width, self.widths[call.site])
        # Only under ALT `.` can a GT call an allele that its record lacks.
        if call.count > 1 and call.allele_count > 1 and self.keeps_numbers(call):
            if self.copy_band(call, band, width):
                return
        for element in range(width):
            for j in range(call.count):
                code = value_at(band, j, element)
                if call.samples[j] >= 0 and code != PADDING:
                    code = code_of(self.merged(call, allele_of(code)), separator_of(code))
                    self.put(call, j, element, code)

    cdef int remap(self, const Call* call, const Band* band, int64_t j) except -1 nogil:
        cdef int64_t count = value_count(band, j), skipped = self.mode == PER_ALT
        cdef int64_t alleles = self.sites[call.site].allele_count, own = call.allele_count
        cdef int64_t element, source, width, ploidy = 1
        cdef Band other
        if count == 0 or (count == 1 and value_at(band, j, 0) == MISSING):
            if count and not self.measures(call, 1):
                self.put(call, j, 0, MISSING)
            return 0
        if self.is_local or self.localises:
            alleles = self.list_local(call, j)
        if self.is_local:
            other = band_of(&self.laa, call)
            own = value_count(&other, j)
            own = call.allele_count if own == 0 else own + (value_at(&other, j, 0) != MISSING)
        if self.mode == PER_GENOTYPE:
            # That which the number of values implies, else GT's.
            other = band_of(&self.gt, call)
            ploidy = implied_ploidy(own, count) or min(value_count(&other, j), MAX_PLOIDY) or 2
        width = genotype_count(alleles, ploidy)
        if width > self.max_genotypes or self.measures(call, max(width - skipped, 1)):
            return 0
        self.plan(call, alleles, ploidy)
        self.put(call, j, 0, MISSING)
        for element in range(skipped, width):
            source = (<int64_t*>self.sources.data)[element] - skipped
            self.put(
                call, j, element - skipped, value_at(band, j, source) if 0 <= source < count else MISSING
            )

    cdef int plan(self, const Call* call, int64_t alleles, int64_t ploidy) except -1 nogil:
        """Set `sources` to the call's index, or -1, for each of the genotypes that are written."""
        cdef const Site* site = &self.sites[call.site]
        cdef const LocalAllele* local = <LocalAllele*>self.local.data
        cdef bint is_listed = self.is_local or self.localises
        cdef int64_t k
        if not is_listed and call.cell < 0 and self.planned_site == call.site:
            if self.planned_alleles == call.allele_count and self.planned_ploidy == ploidy:
                return 0
        self.planned_site = call.site if call.cell < 0 else -1
        self.planned_alleles, self.planned_ploidy, self.inverse.size = call.allele_count, ploidy, 0
        cdef int64_t* inverse = <int64_t*>extend(&self.inverse, alleles * sizeof(int64_t))
        if is_listed:
            for k in range(alleles):
                inverse[k] = local[k].listed if self.is_local else local[k].own
        else:
            for k in range(alleles):
                inverse[k] = call.any_allele if self.borrows or k == site.any_allele else -1
            for k in range(call.allele_count - 1, -1, -1):
                if self.merged(call, k) >= 0 and self.merged(call, k) != site.any_allele:
                    inverse[self.merged(call, k)] = k
            if call.star and site.star >= 0:
                inverse[site.star] = call.star
        plan_sources(inverse, alleles, ploidy, &self.sources)

    cdef int64_t list_local(self, const Call* call, int64_t j) except -1 nogil:
        """Set `local` to REF and those of the call's alleles that the site has. Returns how many.

        They are those of its own LAA, in that order, or else all its record's, in the site's.
        """
        cdef Band own = band_of(&self.laa, call)
        cdef int64_t listed = value_count(&own, j), count = 1, k, at
        cdef int64_t most = listed + 1 if listed else call.allele_count
        cdef LocalAllele allele
        self.local.size = 0
        cdef LocalAllele* local = <LocalAllele*>extend(&self.local, most * sizeof(LocalAllele))
        local[0] = LocalAllele(0, 0, 0)
        for k in range(1, most):
            allele.listed, allele.own = k, value_at(&own, j, k - 1) if listed else k
            allele.merged, at = self.merged(call, allele.own), count
            if allele.merged <= 0 or (call.star and allele.own != call.star and (
                allele.merged == self.sites[call.site].star
            )):
                continue
            while not listed and local[at - 1].merged > allele.merged:
                at -= 1
            if local[at - 1].merged != allele.merged:
                memmove(local + at + 1, local + at, (count - at) * sizeof(LocalAllele))
                local[at], count = allele, count + 1
        return count

    cdef int put_local_alleles(self, const Call* call, int64_t j) except -1 nogil:
        cdef int64_t k, count = self.list_local(call, j)
        if not self.measures(call, max(count - 1, 1)):
            self.put(call, j, 0, MISSING)
            for k in range(1, count):
                self.put(call, j, k - 1, (<LocalAllele*>self.local.data)[k].merged)
