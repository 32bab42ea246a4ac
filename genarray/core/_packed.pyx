"""Packs, checks and unpacks the genotypes of bands."""

cimport cython
from libc.stdint cimport int32_t
from libc.string cimport memcmp, memset

from genarray.core._buffer cimport Buffer, drain, extend, release
from genarray.core._layout cimport length_of, load, view_of

import numpy as np

cdef enum:
    VOTERS = 32  # samples that choose the usual call
    MAX_SKIP = 255


@cython.final
cdef class Packer:
    """A call's key is its first code, and then its second in the byte above."""

    cdef Buffer out
    cdef uint16_t[::1] keys
    cdef int32_t[::1] others  # the samples that do not have the usual call
    cdef int64_t other_count, call_count
    cdef uint16_t calls[MAX_CALLS]
    cdef uint8_t numbers[1 << 16]  # by key: its place in `calls`, or 0

    def __init__(self, int64_t largest_band):
        self.keys, self.others = np.empty(largest_band, np.uint16), np.empty(largest_band, np.int32)

    def __dealloc__(self):
        release(&self.out)

    cdef int add(self, View column, int64_t cell, int64_t size) except -1 nogil:
        cdef int64_t number, length = length_of(column, cell)
        if length != size and length != 2 * size:
            return 0
        if self.read_keys(column, column.offsets[cell], size, length > size):
            if self.find_calls(size):
                self.write(size, length // size)
            for number in range(self.call_count):
                self.numbers[self.calls[number]] = 0

    cdef bint read_keys(self, View column, int64_t first, int64_t size, bint is_diploid) noexcept nogil:
        cdef uint16_t* keys = &self.keys[0]
        cdef const uint8_t* codes = <uint8_t*>column.values + first
        cdef int64_t sample, low, high
        if column.itemsize == 1 and is_diploid:
            for sample in range(size):
                keys[sample] = codes[sample] | codes[size + sample] << 8
            return True
        for sample in range(size):
            low = load(column, first + sample)
            high = load(column, first + size + sample) if is_diploid else 0
            if low != <int8_t>low or high != <int8_t>high:
                return False
            keys[sample] = <uint8_t>low | <uint8_t>high << 8
        return True

    cdef bint find_calls(self, int64_t size) noexcept nogil:
        """The usual one comes first. The rest are sorted, so that linked sites have like bytes."""
        cdef const uint16_t* keys = &self.keys[0]
        cdef int32_t* others = &self.others[0]
        cdef uint16_t key, usual = 0
        cdef uint16_t run[4]
        cdef int64_t at, sample = 0, votes = 0, count = 0
        while sample < size:
            usual = usual if votes else keys[sample]
            votes += 1 if keys[sample] == usual else -1
            sample += size // VOTERS + 1
        run[0] = run[1] = run[2] = run[3] = usual
        for at in range(0, size, 4):
            if at + 4 > size or memcmp(keys + at, run, sizeof(run)):
                for sample in range(at, min(at + 4, size)):
                    others[count] = sample
                    count += keys[sample] != usual
        self.calls[0], self.call_count, self.other_count = usual, 1, count
        for sample in range(count):
            key = keys[others[sample]]
            if not self.numbers[key]:
                if self.call_count == MAX_CALLS:
                    return False
                at, self.call_count, self.numbers[key] = self.call_count, self.call_count + 1, 1
                while at > 1 and self.calls[at - 1] > key:
                    self.calls[at], at = self.calls[at - 1], at - 1
                self.calls[at] = key
        for at in range(self.call_count):
            self.numbers[self.calls[at]] = at
        return True

    cdef int write(self, int64_t size, int64_t ploidy) except -1 nogil:
        cdef const uint16_t* keys = &self.keys[0]
        cdef const int32_t* others = &self.others[0]
        cdef int64_t at, place, following = 0, count = self.other_count
        cdef int64_t bits = 2 if self.call_count <= 4 else 4 if self.call_count <= 16 else 8
        cdef int64_t body_size = (size * bits + 7) >> 3
        cdef bint is_listed = 2 * count < body_size
        cdef uint8_t* p = <uint8_t*>extend(&self.out, HEADER + self.call_count * ploidy)
        p[0], p[1], p[2] = ploidy, self.call_count - 1, LISTED if is_listed else bits
        for at in range(self.call_count):
            memcpy(p + HEADER + at * ploidy, &self.calls[at], ploidy)
        if not is_listed:
            p = <uint8_t*>memset(extend(&self.out, body_size), 0, body_size)
            for at in range(count):
                place = others[at] * bits
                p[place >> 3] |= self.numbers[keys[others[at]]] << (place & 7)
            return 0
        at = 0
        while at < count:
            place = min(<int64_t>others[at], following + MAX_SKIP)
            p = <uint8_t*>extend(&self.out, 2)
            p[0], p[1] = place - following, self.numbers[keys[place]]
            following, at = place + 1, at + (place == others[at])


def pack(column, const int64_t[::1] sizes):
    cdef View view = view_of(column)
    cdef Packer packer = Packer(np.max(sizes, initial=1))
    cdef int64_t[::1] offsets = np.zeros(sizes.shape[0] + 1, np.int64)
    cdef int64_t cell
    with nogil:
        for cell in range(sizes.shape[0]):
            packer.add(view, cell, sizes[cell])
            offsets[cell + 1] = packer.out.size
    return np.asarray(offsets), drain(&packer.out, np.uint8)


cdef bint is_sound(const PackedBand* band, int64_t size) noexcept nogil:
    cdef const uint8_t* body = band.body
    cdef int64_t at, shift, reach = 0, bits = band.bits, body_size = band.body_size
    cdef uint8_t highest = 0, of_place, mask
    if not 1 <= band.ploidy <= 2 or body_size < 0 or size < 1:
        return False
    if bits == LISTED:
        for at in range(body_size >> 1):
            reach += body[2 * at] + 1
            highest = max(highest, body[2 * at + 1])
        return body_size % 2 == 0 and reach <= size and highest < band.call_count
    if bits not in (2, 4, 8) or body_size != (size * bits + 7) >> 3:
        return False
    for shift in range(8 // bits if band.call_count < 1 << bits else 0):
        of_place, mask = 0, (1 << bits) - 1 << shift * bits
        for at in range(body_size):
            of_place = max(of_place, <uint8_t>(body[at] & mask))
        highest = max(highest, <uint8_t>(of_place >> shift * bits))
    return highest < band.call_count


def checked_lengths(bands, const int64_t[::1] sizes):
    cdef View view = view_of(bands)
    cdef int64_t[::1] lengths = np.zeros(sizes.shape[0], np.int64)
    cdef PackedBand band
    cdef int64_t cell
    with nogil:
        for cell in range(sizes.shape[0]):
            if length_of(view, cell) >= HEADER:
                band = packed_band(view, cell)
                lengths[cell] = band.ploidy * sizes[cell] if is_sound(&band, sizes[cell]) else -1
            elif length_of(view, cell):
                lengths[cell] = -1
    return np.asarray(lengths)


def unpack(column, int8_t[::1] codes):
    cdef View bands = view_of(column.bands)
    cdef const int64_t[::1] offsets = column.offsets
    cdef const int64_t[:, ::1] sizes = column.sizes
    cdef uint8_t table[MAX_CALLS]
    cdef PackedBand band
    cdef int64_t cell, number, element, call, first, samples
    memset(table, 0, sizeof(table))
    with nogil:
        for cell in range(sizes.shape[0]):
            first = offsets[cell]
            for number in range(sizes.shape[1] if offsets[cell + 1] > first else 0):
                band = packed_band(bands, cell * sizes.shape[1] + number)
                samples = (offsets[cell + 1] - offsets[cell]) // band.ploidy
                for element in range(band.ploidy):
                    for call in range(band.call_count):
                        table[call] = band.calls[call * band.ploidy + element]
                    look_up(
                        &band, table, <uint8_t*>&codes[first + element * samples], sizes[cell, number]
                    )
                first += sizes[cell, number]
