"""Turns a merged column, which is stored value by value, into sites by samples by values."""

from libc.stdint cimport int8_t, int64_t, uint8_t, uint16_t
from libc.string cimport memset

from genarray.core._genotypes cimport PIPE, SLASH, allele_of
from genarray.core._layout cimport MISSING, PADDING, View, item, length_of, load, view_of
from genarray.core._packed cimport MAX_CALLS, PackedBand, look_up, packed_band


cdef inline void spread_plane(
    View view, int64_t start, item* out, Py_ssize_t samples, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t sample
    for sample in range(samples):
        out[sample * width] = <item>load(view, start + sample)


def spread_values(column, item[:, :, ::1] out, Py_ssize_t first=0):
    cdef View view = view_of(column)
    cdef Py_ssize_t site, sample, element, width, start
    cdef Py_ssize_t samples = out.shape[1], most = out.shape[2]
    cdef item* target
    with nogil:
        for site in range(out.shape[0] if samples else 0):
            width = length_of(view, site) // samples - first
            for element in range(most):
                start = view.offsets[site] + (first + element) * samples
                target = &out[site, 0, element]
                if element >= width:
                    for sample in range(samples):
                        target[sample * most] = PADDING
                elif most == 1:  # a constant, so that the loop is vectorised
                    spread_plane(view, start, target, samples, 1)
                else:
                    spread_plane(view, start, target, samples, most)


cdef inline void spread_diploids(
    const int8_t* codes, int8_t* calls, uint8_t* phased, Py_ssize_t samples
) noexcept nogil:
    """What `spread_genotypes` does, without a branch."""
    cdef Py_ssize_t sample
    cdef int8_t first, second, has_first, has_second
    for sample in range(samples):
        first, second = codes[sample], codes[samples + sample]
        has_first, has_second = -<int8_t>(first != PADDING), -<int8_t>(second != PADDING)
        calls[2 * sample] = <int8_t>allele_of(first) | ~has_first
        calls[2 * sample + 1] = (<int8_t>allele_of(second) & has_second) | (~has_second & (has_first - 1))
        phased[sample] = ((first & has_first) | (second & has_second)) & (SLASH | PIPE) == PIPE


def spread_genotypes(column, item[:, :, ::1] out, uint8_t[:, ::1] phased):
    cdef View view = view_of(column)
    cdef Py_ssize_t site, sample, element, width, samples = out.shape[1], ploidy = out.shape[2]
    cdef int64_t code, first, filler, separators
    cdef item* call
    with nogil:
        for site in range(out.shape[0] if samples else 0):
            width, first = length_of(view, site) // samples, view.offsets[site]
            if item is int8_t and view.itemsize == 1 and width == ploidy == 2:
                spread_diploids(
                    <int8_t*>view.values + first, <int8_t*>&out[site, 0, 0], &phased[site, 0], samples
                )
                continue
            for sample in range(samples):
                call, filler, separators = &out[site, sample, 0], MISSING, 0
                for element in range(ploidy):
                    code = PADDING
                    if element < width:
                        code = load(view, first + element * samples + sample)
                    if code == PADDING:
                        call[element] = <item>filler
                    else:
                        call[element] = <item>allele_of(code)
                        filler, separators = PADDING, separators | code
                phased[site, sample] = separators & (SLASH | PIPE) == PIPE


def spread_packed(column, int8_t[:, :, ::1] out, uint8_t[:, ::1] phased):
    cdef View bands = view_of(column.bands)
    cdef const int64_t[:, ::1] sizes = column.sizes
    cdef int8_t codes[2 * MAX_CALLS]
    cdef uint16_t calls[MAX_CALLS]
    cdef uint8_t phases[MAX_CALLS]
    cdef PackedBand band
    cdef int64_t site, number, call, first, size
    cdef bint has_phase
    memset(calls, 0, sizeof(calls))
    memset(phases, 0, sizeof(phases))
    with nogil:
        for site in range(sizes.shape[0]):
            first = 0
            for number in range(sizes.shape[1]):
                band, size = packed_band(bands, site * sizes.shape[1] + number), sizes[site, number]
                for call in range(band.call_count):
                    codes[call] = band.calls[call * band.ploidy]
                    codes[band.call_count + call] = band.calls[2 * call + 1] if band.ploidy == 2 else PADDING
                spread_diploids(codes, <int8_t*>calls, phases, band.call_count)
                look_up(&band, calls, <uint16_t*>&out[site, first, 0], size)
                has_phase = False
                for call in range(band.call_count):
                    has_phase |= phases[call]
                if has_phase:
                    look_up(&band, phases, &phased[site, first], size)
                first += size


cdef inline void mark_plane(const int8_t* codes, uint8_t* marks, Py_ssize_t samples) noexcept nogil:
    """All in bytes, so that the loop is vectorised."""
    cdef Py_ssize_t sample
    cdef int8_t allele, is_missing, is_ref, is_first, is_second
    for sample in range(samples):
        allele = <int8_t>allele_of(codes[sample])
        is_missing, is_ref = -<int8_t>(allele == -1), -<int8_t>(allele == 0)
        is_first, is_second = -<int8_t>(allele == 1), -<int8_t>(allele == 2)
        marks[sample] |= (is_missing & 1) | (is_ref & 2) | (is_first & 4) | (is_second & 8)


def mark_alleles(column, uint8_t[:, ::1] marks):
    cdef View view = view_of(column)
    cdef Py_ssize_t site, at, samples = marks.shape[1]
    if view.itemsize != 1:
        raise TypeError("the genotypes must be of three alleles at most")
    with nogil:
        for site in range(marks.shape[0] if samples else 0):
            for at in range(length_of(view, site) // samples):
                mark_plane(<int8_t*>view.values + view.offsets[site] + at * samples, &marks[site, 0], samples)
