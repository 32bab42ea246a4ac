"""Copies records' values into a sites-by-samples matrix, renumbering alleles on the way."""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from genarray.core._buffer cimport Buffer, extend, release
from genarray.core._layout cimport (
    MAX_PLOIDY, MISSING, PADDING, Cell, View, address, allele_of, length_of, load, store, view_of
)
from genarray.sites._remap cimport (
    COPY, MAX_VALUES, PER_ALT, PER_GENOTYPE,
    Mode, genotype_count, implied_ploidy, mode_of, plan_sources,
)
from genarray.sites._shares cimport Share, are_neighbours

import numpy as np

from genarray.core.errors import QueryError
from genarray.core.ragged import Ragged, narrowest_type, offsets_of

cdef enum:
    ANY_ALLELE = -2  # in a forward map

# One share's values in one column: value `e` of its sample `j` is at `first + e * stride + j`.
cdef struct Band:
    int64_t first, stride, step, width
    const int32_t* samples


cdef inline int64_t value_count(View view, Band* band, int64_t j) noexcept nogil:
    cdef int64_t count = band.width
    while count and load(view, band.first + (count - 1) * band.stride + j * band.step) == PADDING:
        count -= 1
    return count


@cython.final
cdef class Filler:
    cdef object cells_array, shares_array
    cdef const Cell* cells
    cdef const Share* shares
    cdef const int64_t[::1] forward
    cdef const int32_t[::1] sample_of, in_order
    cdef int64_t share_count, site_count, sample_count
    cdef Buffer inverse, sources

    def __init__(self, cells, shares, forward, sample_of, site_count, sample_count):
        self.cells_array, self.shares_array = cells, shares
        self.cells, self.shares = <Cell*>address(cells), <Share*>address(shares)
        self.forward, self.sample_of, self.share_count = forward, sample_of, len(shares)
        self.site_count, self.sample_count = site_count, sample_count
        self.in_order = np.arange(sample_count, dtype=np.int32)

    def __dealloc__(self):
        release(&self.inverse)
        release(&self.sources)

    cdef inline Band band_of(self, const Share* share, View view, bint per_call) noexcept nogil:
        cdef const Cell* cell = self.cells + share.cell
        cdef int64_t stride = cell.size if per_call else 1
        cdef int64_t length = length_of(view, share.cell)
        return Band(
            view.offsets[share.cell] + share.slot * per_call,
            stride,
            per_call,
            length if stride == 1 else length // stride,
            &self.sample_of[cell.callset + share.slot],
        )

    cdef inline bint copy_band(
        self, View read, Band* band, int64_t count, View write, int64_t target, int64_t width
    ) noexcept nogil:
        """Copy whole planes, if the band's samples are neighbours in the result too."""
        cdef int64_t element, size = read.itemsize
        if band.step == 0 or size != write.itemsize:
            return False
        if not are_neighbours(band.samples, count, &self.in_order[0], self.sample_count):
            return False
        for element in range(width):
            memcpy(
                write.values + (target + element * self.sample_count + band.samples[0]) * size,
                read.values + (band.first + element * band.stride) * size,
                count * size,
            )
        return True

    cdef int64_t widest(self, const Share* share, View view, Band* band) noexcept nogil:
        cdef int64_t most = 0, j
        for j in range(share.count):
            if band.samples[j] >= 0:
                most = max(most, value_count(view, band, j))
                if most == band.width:
                    break
        return most

    cdef object padded(self, widths, dtype, tokens):
        if widths.max(initial=0) * self.sample_count > MAX_VALUES:
            raise QueryError(
                f"a field has more than {<int>MAX_VALUES:,} values at one site; "
                "ask for fewer samples, or leave out the Number=G fields"
            )
        offsets = offsets_of(widths * self.sample_count)
        codes = np.full(offsets[len(widths)], PADDING, f"i{dtype.itemsize}")
        return Ragged(offsets, codes.view(dtype), tokens)

    def genotypes(self, column, const int64_t[::1] any_index):
        cdef View read = view_of(column), write
        cdef int64_t[::1] widths = np.zeros(self.site_count, np.int64)
        cdef int64_t[::1] callers = np.full(self.site_count, -1, np.int64)
        cdef const Share* share
        cdef const int64_t* forward
        cdef Band band
        cdef int64_t i, j, element, code, allele, source, target, any_here, width
        with nogil:
            for i in range(self.share_count):
                share = self.shares + i
                band = self.band_of(share, read, True)
                if band.width > widths[share.site]:
                    widths[share.site] = max(widths[share.site], self.widest(share, read, &band))
        largest_code = (int(np.max(any_index, initial=0)) + 1) * 4 + 3
        result = self.padded(np.asarray(widths), narrowest_type(PADDING, largest_code), None)
        write = view_of(result)
        with nogil:
            for i in range(self.share_count):
                share = self.shares + i
                band = self.band_of(share, read, True)
                forward, any_here = &self.forward[share.forward], any_index[share.site]
                width, target = min(band.width, widths[share.site]), write.offsets[share.site]
                # Only under ALT `.` can a GT call an allele that its record lacks.
                if share.allele_count > 1 and self.keeps_order(share, share.allele_count):
                    if self.copy_band(read, &band, share.count, write, target, width):
                        continue
                for element in range(width):
                    source = band.first + element * band.stride
                    target = write.offsets[share.site] + element * self.sample_count
                    for j in range(share.count):
                        code = load(read, source + j)
                        if band.samples[j] < 0 or code == PADDING:
                            continue
                        allele = allele_of(code)
                        allele = forward[allele] if 0 <= allele < share.allele_count else MISSING
                        if allele == ANY_ALLELE:
                            allele = any_here
                            if callers[share.site] < 0:
                                callers[share.site] = share.cell
                        store(write, target + band.samples[j], (allele + 1) * 4 + (code & 3))
        return result, np.asarray(callers)

    def field(self, column, bint per_call, str number, const int64_t[::1] allele_counts, genotypes):
        cdef Mode mode = mode_of(number)
        cdef View read = view_of(column), gt = view_of(genotypes), write
        cdef int64_t[::1] widths = np.zeros(self.site_count, np.int64)
        cdef const Share* share
        cdef Band band
        cdef int64_t i, j, element, alleles, count, ploidy, planned, width = 0, source, target
        cdef int64_t value
        cdef const int64_t* sources
        with nogil:
            for i in range(self.share_count):
                share, alleles = self.shares + i, allele_counts[self.shares[i].site]
                band = self.band_of(share, read, per_call)
                if mode == COPY or self.keeps_order(share, alleles):
                    if band.width > widths[share.site]:
                        count = self.widest(share, read, &band)
                        widths[share.site] = max(widths[share.site], count)
                    continue
                for j in range(share.count):
                    if band.samples[j] >= 0:
                        count = value_count(read, &band, j)
                        if not self.is_blank(read, &band, j, count):
                            ploidy = self.ploidy(share, mode, count, gt, j)
                            count = genotype_count(alleles, ploidy) - (mode == PER_ALT)
                        widths[share.site] = max(widths[share.site], count)
        result = self.padded(np.asarray(widths), column.values.dtype, column.tokens)
        write = view_of(result)
        with nogil:
            for i in range(self.share_count):
                share, alleles = self.shares + i, allele_counts[self.shares[i].site]
                band = self.band_of(share, read, per_call)
                if mode == COPY or self.keeps_order(share, alleles):
                    count, target = min(band.width, widths[share.site]), write.offsets[share.site]
                    if self.copy_band(read, &band, share.count, write, target, count):
                        continue
                    for element in range(count):
                        source = band.first + element * band.stride
                        target = write.offsets[share.site] + element * self.sample_count
                        for j in range(share.count):
                            if band.samples[j] >= 0:
                                value = load(read, source + j * band.step)
                                store(write, target + band.samples[j], value)
                    continue
                planned = 0
                for j in range(share.count):
                    count = value_count(read, &band, j) if band.samples[j] >= 0 else 0
                    target = write.offsets[share.site] + band.samples[j]
                    if self.is_blank(read, &band, j, count):
                        if count:
                            store(write, target, MISSING)
                        continue
                    ploidy = self.ploidy(share, mode, count, gt, j)
                    if ploidy != planned:
                        planned, width = ploidy, self.plan(share, alleles, ploidy)
                    sources = <int64_t*>self.sources.data
                    for element in range(mode == PER_ALT, width):
                        source = sources[element] - (mode == PER_ALT)
                        store(
                            write,
                            target + (element - (mode == PER_ALT)) * self.sample_count,
                            load(read, band.first + source * band.stride + j * band.step)
                            if 0 <= source < count
                            else MISSING,
                        )
        return result

    def renumber(self, merged, const int64_t[::1] any_index):
        cdef const Share* share
        cdef const int32_t* samples
        cdef int64_t i, j, at, allele
        result = Ragged(merged.offsets, merged.values.astype(np.int32))
        cdef View view = view_of(result)
        with nogil:
            for i in range(self.share_count):
                share = self.shares + i
                samples = &self.sample_of[self.cells[share.cell].callset + share.slot]
                for j in range(share.count):
                    at = view.offsets[share.site] + samples[j]
                    while samples[j] >= 0 and at < view.offsets[share.site + 1]:
                        allele = load(view, at)
                        if 0 <= allele < share.allele_count:
                            allele = self.forward[share.forward + allele]
                            store(view, at, any_index[share.site] if allele < MISSING else allele)
                        elif allele != PADDING:
                            store(view, at, MISSING)
                        at += self.sample_count
        return result

    cdef inline bint is_blank(self, View view, Band* band, int64_t j, int64_t count) noexcept nogil:
        return count == 0 or (count == 1 and load(view, band.first + j * band.step) == MISSING)

    cdef bint keeps_order(self, const Share* share, int64_t alleles) noexcept nogil:
        cdef int64_t k
        if share.allele_count != alleles:
            return False
        for k in range(alleles):
            if self.forward[share.forward + k] != k:
                return False
        return True

    cdef int64_t ploidy(
        self, const Share* share, Mode mode, int64_t count, View gt, int64_t j
    ) noexcept nogil:
        """That which the number of values implies, else GT's. Other modes are haploid's equal."""
        cdef Band band
        if mode != PER_GENOTYPE:
            return 1
        cdef int64_t ploidy = implied_ploidy(share.allele_count, count)
        if ploidy:
            return ploidy
        band = self.band_of(share, gt, True)
        return min(value_count(gt, &band, j), MAX_PLOIDY) or 2

    cdef int64_t plan(self, const Share* share, int64_t alleles, int64_t ploidy) except -1 nogil:
        """Set `sources` to the record's index, or -1, for each of the site's genotypes."""
        cdef int64_t k
        self.inverse.size = 0
        cdef int64_t* inverse = <int64_t*>extend(&self.inverse, alleles * sizeof(int64_t))
        for k in range(alleles):
            inverse[k] = share.any_allele
        for k in range(share.allele_count - 1, -1, -1):
            if self.forward[share.forward + k] >= 0:
                inverse[self.forward[share.forward + k]] = k
        inverse[self.forward[share.forward + share.carried]] = share.carried
        return plan_sources(inverse, alleles, ploidy, &self.sources)
