"""Packs and unpacks a band's floats as scaled integers, as docs/format.md describes them."""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from genarray.core._buffer cimport Buffer, drain, extend, release
from genarray.core._layout cimport MISSING, PADDING, View, as_float, float_code, length_of, view_of

import numpy as np

cdef extern from *:
    int count_bits "__builtin_popcount"(unsigned int word) noexcept nogil
    int trailing_zeros "__builtin_ctz"(unsigned int word) noexcept nogil

cdef enum:
    HEADER = 4
    MAX_WIDTH = 65_535
    VOTERS = 32  # samples that choose the usual values
    # A float holds such a number and such a power of ten exactly, so it rounds their quotient well.
    MAX_DIGITS = 10
    LIMIT = 1 << 24

cdef float[MAX_DIGITS + 1] TENS = [1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10]

cdef struct Band:
    int64_t digits, itemsize, width
    const uint8_t* usual
    const uint8_t* marks
    const uint8_t* others


cdef inline int32_t float_of(uint32_t item, float scale) noexcept nogil:
    """Its bits. The sign is apart from the number, because callers write -0.00."""
    if item < 2:
        return PADDING + <int32_t>item
    return float_code(<float><int32_t>((item >> 1) - 1) / scale) | item << 31


cdef inline int64_t item_of(int32_t bits, float scale) noexcept nogil:
    """-1 if no item gives back those bits."""
    cdef double scaled = fabs(as_float(bits)) * <double>scale + 0.5
    if bits == MISSING or bits == PADDING:
        return bits - PADDING
    if not scaled < LIMIT:
        return -1
    cdef uint32_t item = (<uint32_t>scaled + 1) << 1 | (bits < 0)
    return <int64_t>item if float_of(item, scale) == bits else -1


@cython.final
cdef class Packer:
    cdef Buffer out, differs, items

    def __dealloc__(self):
        release(&self.out)
        release(&self.differs)
        release(&self.items)

    cdef int add(self, const int32_t* values, int64_t size, int64_t width) except -1 nogil:
        cdef int64_t sample, element, count = 1, usual = usual_sample(values, size, width)
        cdef const int32_t* plane
        cdef int32_t expected
        self.differs.size = self.items.size = 0
        cdef uint8_t* differs = <uint8_t*>memset(extend(&self.differs, size + 8), 0, size + 8)
        for element in range(width):
            plane, expected = values + element * size, values[element * size + usual]
            for sample in range(size):
                differs[sample] |= plane[sample] != expected
        cdef int32_t* kept = <int32_t*>extend(&self.items, (2 * width + 1) * (size + 1) * 4)
        kept[0] = usual
        for sample in range(size):
            kept[count] = sample
            count += differs[sample]
        cdef int32_t* floats = kept + count
        cdef uint32_t* items = <uint32_t*>floats + count * width
        for sample in range(count):
            for element in range(width):
                floats[sample * width + element] = values[element * size + kept[sample]]
        cdef int64_t digits = scale_all(floats, items, count * width)
        if digits >= 0:
            self.write(items, count * width, size, width, digits)

    cdef int write(
        self, const uint32_t* items, int64_t count, int64_t size, int64_t width, int64_t digits
    ) except -1 nogil:
        cdef int64_t at, mark_bytes = (size + 7) >> 3
        cdef uint32_t used = 0
        cdef uint64_t eight
        for at in range(count):
            used |= items[at]
        cdef int64_t itemsize = 4 if used >> 16 else 2 if used >> 8 else 1
        cdef char* p = extend(&self.out, HEADER + count * itemsize + mark_bytes + 4)
        p[0], p[1], p[2], p[3] = digits, itemsize, width & 255, width >> 8
        p = put_items(p + HEADER, items, width, itemsize)
        for at in range(mark_bytes):
            memcpy(&eight, self.differs.data + 8 * at, 8)
            p[at] = eight * 0x0102040810204080ULL >> 56  # gathers each byte's lowest bit
        self.out.size = put_items(p + mark_bytes, items + width, count - width, itemsize) - self.out.data


cdef inline char* put_items(char* p, const uint32_t* items, int64_t count, int64_t itemsize) noexcept nogil:
    """It needs three bytes to spare."""
    cdef int64_t at
    for at in range(count):
        memcpy(p + at * itemsize, items + at, 4)
    return p + count * itemsize


cdef int64_t usual_sample(const int32_t* values, int64_t size, int64_t width) noexcept nogil:
    """Most likely one that has the values of the majority, if there is any."""
    cdef int64_t element, sample = 0, usual = 0, votes = 0
    cdef bint agrees
    while sample < size:
        usual, agrees = usual if votes else sample, True
        for element in range(width):
            agrees &= values[element * size + sample] == values[element * size + usual]
        votes, sample = votes + (1 if agrees else -1), sample + size // VOTERS + 1
    return usual


cdef int64_t scale_all(const int32_t* floats, uint32_t* items, int64_t count) noexcept nogil:
    """Returns the fewest decimals that do for all, or -1."""
    cdef int64_t digits, at, item
    for digits in range(MAX_DIGITS + 1):
        for at in range(count):
            item = item_of(floats[at], TENS[digits])
            if item < 0:
                break
            items[at] = item
        else:
            return digits
    return -1


def pack(column, const int64_t[::1] sizes):
    cdef View view = view_of(column)
    cdef Packer packer = Packer()
    cdef int64_t[::1] offsets = np.zeros(sizes.shape[0] + 1, np.int64)
    cdef int64_t cell, width
    with nogil:
        for cell in range(sizes.shape[0]):
            width = length_of(view, cell) // sizes[cell]
            if 0 < width <= MAX_WIDTH and width * sizes[cell] == length_of(view, cell):
                packer.add(<int32_t*>view.values + view.offsets[cell], sizes[cell], width)
            offsets[cell + 1] = packer.out.size
    return np.asarray(offsets), drain(&packer.out, np.uint8)


cdef inline Band band_at(const uint8_t* p, int64_t size) noexcept nogil:
    cdef int64_t width = p[2] | p[3] << 8
    cdef const uint8_t* marks = p + HEADER + width * p[1]
    return Band(p[0], p[1], width, p + HEADER, marks, marks + ((size + 7) >> 3))


cdef int64_t checked_length(const uint8_t* p, int64_t length, int64_t size) noexcept nogil:
    if length < HEADER or size < 1:
        return -1
    cdef Band band = band_at(p, size)
    cdef int64_t at, others = 0, left = length - (band.others - p)
    if band.digits > MAX_DIGITS or band.itemsize not in (1, 2, 4) or not band.width or left < 0:
        return -1
    if size & 7 and band.marks[size >> 3] >> (size & 7):
        return -1
    for at in range((size + 7) >> 3):
        others += count_bits(band.marks[at]) if band.marks[at] else 0
    return band.width * size if left == others * band.width * band.itemsize else -1


def checked_lengths(bands, const int64_t[::1] sizes):
    cdef View view = view_of(bands)
    cdef int64_t[::1] lengths = np.zeros(sizes.shape[0], np.int64)
    cdef int64_t cell
    with nogil:
        for cell in range(sizes.shape[0]):
            if length_of(view, cell):
                lengths[cell] = checked_length(
                    <uint8_t*>view.values + view.offsets[cell], length_of(view, cell), sizes[cell]
                )
    return np.asarray(lengths)


cdef inline int32_t float_at(const Band* band, const uint8_t* p) noexcept nogil:
    cdef uint32_t item = p[0]
    if band.itemsize == 2:
        item |= p[1] << 8
    elif band.itemsize == 4:
        memcpy(&item, p, 4)
    return float_of(item, TENS[band.digits])


cdef void unpack_band(Band band, int32_t* out, int64_t size) noexcept nogil:
    cdef const uint8_t* p = band.others
    cdef int64_t element, at, sample
    cdef unsigned int marks
    cdef int32_t usual
    for element in range(band.width):
        usual = float_at(&band, band.usual + element * band.itemsize)
        for sample in range(size):
            out[element * size + sample] = usual
    for at in range((size + 7) >> 3):
        marks = band.marks[at]
        while marks:
            sample, marks = 8 * at + trailing_zeros(marks), marks & marks - 1
            for element in range(band.width):
                out[element * size + sample] = float_at(&band, p)
                p += band.itemsize


def unpack(bands, const int64_t[::1] sizes, column):
    cdef View view = view_of(bands), out = view_of(column)
    cdef int64_t cell
    with nogil:
        for cell in range(sizes.shape[0]):
            if length_of(view, cell):
                unpack_band(
                    band_at(<uint8_t*>view.values + view.offsets[cell], sizes[cell]),
                    <int32_t*>out.values + out.offsets[cell],
                    sizes[cell],
                )
