"""The one writer of VCF lines."""

cimport cython
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

from genarray.core._buffer cimport Buffer, append, drain, extend, pad_with_zeros, release
from genarray.core._genotypes cimport PIPE, allele_of, separator_of
from genarray.core._layout cimport MISSING, PADDING, View, length_of, load, view_of
from genarray.formats.vcf._digits cimport ROOM, put_float, put_integer, put_rounded

import numpy as np

from genarray.core.ragged import Ragged

cdef enum Kind:
    GENOTYPE, INTEGER, FLOAT, ROUNDED, TEXT

cdef enum:
    TILE = 128  # samples whose short numbers are looked up at once, and stay in the cache
    MAX_PLANES = 64
    CODES = 10_002  # that have a spelling
    SHORT_TEXT = 32
    KEPT_TEXT = 112

cdef struct Column:
    Kind kind
    View values
    View tokens
    const char* name
    int64_t name_length
    int64_t first, width  # at the current site

# A sample's present block, whose text is kept while the block lasts.
cdef struct Kept:
    int32_t block
    int32_t length  # 0 if the text is yet to be made
    int64_t format  # the number of the FORMAT for which it was made
    char text[KEPT_TEXT]

# A value with the separator before it, in the low bytes, and their number in the top byte.
ctypedef uint64_t Spelling

ctypedef fused Code:
    int8_t
    int16_t
    int32_t
    int64_t


cdef inline int put_values(
    Buffer* out, const Column* column, int64_t sample, int64_t samples, int64_t absent_ploidy
) except -1 nogil:
    """A sample without any is `.`, and for GT `./.` at that ploidy."""
    cdef int64_t element, value, count = 0
    cdef char* p = extend(out, (column.width + absent_ploidy + 1) * (ROOM + 1))
    for element in range(column.width):
        value = load(column.values, column.first + element * samples + sample)
        if value == PADDING:
            break
        count += 1
        if column.kind == GENOTYPE:
            p[0] = c'|' if separator_of(value) == PIPE else c'/'
            p = put_integer(p + (separator_of(value) != 0), allele_of(value))
            continue
        p[0] = c','
        p += element > 0
        if column.kind == INTEGER or value == MISSING:
            p = put_integer(p, value)
        elif column.kind != TEXT:
            p = put_float(p, value) if column.kind == FLOAT else put_rounded(p, value)
        elif length_of(column.tokens, value) == 0:
            p = put_integer(p, MISSING)
        else:
            out.size = p - out.data
            append(out, column.tokens.values + column.tokens.offsets[value], length_of(column.tokens, value))
            p = extend(out, (column.width - element) * 2 + ROOM)
    if count == 0:
        p = put_integer(p, MISSING)
        for element in range(1, absent_ploidy if column.kind == GENOTYPE else 0):
            p[0] = c'/'
            p = put_integer(p + 1, MISSING)
    out.size = p - out.data
    return 0


cdef inline int put_call(
    Buffer* out, const Column* columns, int64_t count, int64_t sample, int64_t samples, int64_t ploidy
) except -1 nogil:
    cdef int64_t index
    for index in range(count):
        extend(out, 1)[0] = c':' if index else c'\t'
        put_values(out, columns + index, sample, samples, ploidy)
    return 0 if count else append(out, <const char*>"\t.", 2)


cdef int put_format(Buffer* out, const Column* columns, int64_t count) except -1 nogil:
    cdef int64_t index
    for index in range(count):
        extend(out, 1)[0] = c':' if index else c'\t'
        append(out, columns[index].name, columns[index].name_length)
    return 0 if count else append(out, <const char*>"\t.", 2)


# By code + 2: for a field's first value, for its later ones, and for GT's first and later alleles.
cdef Spelling SPELLINGS[4][CODES]


cdef Spelling spelling(char separator, int64_t code) noexcept:
    cdef char text[ROOM + 1]
    cdef Spelling spelled = 0
    text[0] = separator
    cdef size_t length = put_integer(text + 1, max(code, MISSING)) - text
    memcpy(&spelled, text, length)
    return spelled | <Spelling>length << 56


cdef void fill_spellings() noexcept:
    cdef int64_t code
    SPELLINGS[0][0] = spelling(c':', MISSING)
    for code in range(MISSING, CODES + PADDING):
        SPELLINGS[0][code - PADDING] = spelling(c':', code)
        SPELLINGS[1][code - PADDING] = spelling(c',', code)
        SPELLINGS[2][code - PADDING] = spelling(c'\t', allele_of(code))
        SPELLINGS[3][code - PADDING] = spelling(c'|' if separator_of(code) == PIPE else c'/', allele_of(code))


fill_spellings()


cdef inline void place_codes(
    const Code* codes, int64_t count, uint16_t table, uint16_t* places, uint8_t* is_long
) noexcept nogil:
    """Find each code's place in SPELLINGS. The first loop is one that compilers vectorise."""
    cdef int64_t sample
    cdef Code lowest = 0, highest = 0
    for sample in range(count):
        lowest, highest = min(lowest, codes[sample]), max(highest, codes[sample])
        places[sample] = codes[sample] + <uint16_t>(table * CODES - PADDING)
    if lowest < PADDING or highest >= CODES + PADDING:
        for sample in range(count):
            is_long[sample] |= not PADDING <= codes[sample] < CODES + PADDING


cdef inline char* put_spelling(char* p, uint16_t place) noexcept nogil:
    cdef Spelling spelled = (<const Spelling*>SPELLINGS)[place]
    memcpy(p, &spelled, 8)
    return p + (spelled >> 56)


cdef int put_samples(
    Buffer* out, const Column* columns, int64_t count, int64_t samples, int64_t absent_ploidy
) except -1 nogil:
    """Integers are looked up in a table, so that no branch depends on their length."""
    cdef uint16_t places[MAX_PLANES + 3][TILE]
    cdef uint8_t is_long[TILE]
    cdef const Column* column
    cdef const char* codes
    cdef char* p
    cdef uint16_t table
    cdef int64_t tile, first, size, index, element, sample, plane, planes = 0
    cdef bint is_short = samples > 1 and count and columns[0].kind == GENOTYPE and columns[0].width
    for index in range(count):
        planes += columns[index].width
        is_short &= columns[index].kind <= INTEGER
    is_short &= planes <= MAX_PLANES
    # Planes are written four at a time, and the spare ones have the spelling that is empty.
    for plane in range(planes, planes + 3 * is_short):
        for sample in range(min(TILE, samples)):
            places[plane][sample] = CODES
    for tile in range((samples + TILE - 1) // TILE):
        first = tile * TILE
        size, plane = min(TILE, samples - first), 0
        memset(is_long, not is_short, size)
        for index in range(count if is_short else 0):
            column = columns + index
            for element in range(column.width):
                table = 2 * (index == 0) + (element > 0)
                codes = column.values.values + column.values.itemsize * (
                    column.first + element * samples + first
                )
                if column.values.itemsize == 1:
                    place_codes(<int8_t*>codes, size, table, places[plane], is_long)
                elif column.values.itemsize == 2:
                    place_codes(<int16_t*>codes, size, table, places[plane], is_long)
                elif column.values.itemsize == 4:
                    place_codes(<int32_t*>codes, size, table, places[plane], is_long)
                else:
                    place_codes(<int64_t*>codes, size, table, places[plane], is_long)
                plane += 1
        for sample in range(size if is_short else 0):
            # No GT, or a phase mark before its first allele.
            is_long[sample] |= separator_of(places[0][sample] - (2 * CODES - PADDING)) != 0
        sample = 0
        while sample < size:
            if is_long[sample]:
                put_call(out, columns, count, first + sample, samples, absent_ploidy)
                sample += 1
                continue
            p = extend(out, 8 * (planes + 3) * (size - sample))
            while sample < size and not is_long[sample]:
                for plane in range(0, planes, 4):
                    p = put_spelling(p, places[plane][sample])
                    p = put_spelling(p, places[plane + 1][sample])
                    p = put_spelling(p, places[plane + 2][sample])
                    p = put_spelling(p, places[plane + 3][sample])
                sample += 1
            out.size = p - out.data
    return 0


cdef Column column_of(bytes name, ragged, bint rounds) except *:
    cdef Column column = Column(INTEGER, view_of(ragged), view_of(ragged), name, len(name), 0, 0)
    if name == b"GT":
        column.kind = GENOTYPE
    elif ragged.tokens is not None:
        column.kind, column.tokens = TEXT, view_of(ragged.tokens)
    elif ragged.values.dtype.kind == "f":
        column.kind = ROUNDED if rounds else FLOAT
    return column


def value_texts(ragged, bint rounds):
    cdef Column column = column_of(b"", ragged, rounds)
    cdef Buffer out = Buffer(NULL, 0, 0)
    cdef int64_t[::1] offsets = np.zeros(len(ragged) + 1, np.int64)
    cdef int64_t cell
    try:
        for cell in range(offsets.shape[0] - 1):
            column.first, column.width = column.values.offsets[cell], length_of(column.values, cell)
            if column.width:
                put_values(&out, &column, 0, 1, 0)
            offsets[cell + 1] = out.size
        return Ragged(np.asarray(offsets), drain(&out, np.uint8))
    finally:
        release(&out)


@cython.final
cdef class LineWriter:
    cdef object owners
    cdef View prefixes
    cdef Buffer out, tables, kept_texts
    cdef Column* columns
    cdef Column* block_columns
    cdef Column* present  # those in the current line's FORMAT
    cdef int64_t* live  # for each column, how many of the present blocks have it
    cdef int64_t column_count, samples, block_count, format_number, format_count
    cdef bint has_gt_always, has_block_format
    cdef const int32_t[:, ::1] block_of
    cdef const int64_t[::1] block_ploidies

    def __init__(self, prefixes, dict columns, samples, has_gt_always, rounds, blocks=None):
        names = [name.encode() for name in columns]
        self.owners, self.prefixes = (prefixes, names, columns, blocks), view_of(prefixes)
        self.column_count, self.samples, self.has_gt_always = len(names), samples, has_gt_always
        pad_with_zeros(&self.tables, len(names) * (3 * sizeof(Column) + sizeof(int64_t)) + 1)
        self.columns = <Column*>self.tables.data
        self.block_columns = self.columns + self.column_count
        self.present = self.block_columns + self.column_count
        self.live = <int64_t*>(self.present + self.column_count)
        cdef int64_t index, sample
        for index, (name, ragged) in enumerate(zip(names, columns.values())):
            self.columns[index] = column_of(name, ragged, rounds)
        if blocks is None:
            return
        self.block_of, self.block_ploidies = blocks.block_of, blocks.ploidies
        self.block_count = blocks.count
        for index, (name, ragged) in enumerate(zip(names, blocks.columns)):
            self.block_columns[index] = column_of(name, ragged, rounds)
            self.block_columns[index].width = len(ragged.values) // blocks.count
        pad_with_zeros(&self.kept_texts, samples * sizeof(Kept))
        for sample in range(self.samples):
            (<Kept*>self.kept_texts.data)[sample].block = -1

    def __dealloc__(self):
        release(&self.out)
        release(&self.tables)
        release(&self.kept_texts)

    def write(self, const int64_t[::1] sites, size_t most_bytes):
        cdef int64_t site, done = 0
        self.out.size = 0
        with nogil:
            while done < sites.shape[0] and self.out.size < most_bytes:
                site, done = sites[done], done + 1
                append(
                    &self.out,
                    self.prefixes.values + self.prefixes.offsets[site],
                    length_of(self.prefixes, site),
                )
                if self.block_count and self.samples and self.block_ploidies[site] >= 0:
                    self.put_blocks(site)
                elif self.samples:
                    self.put_filled(site)
                extend(&self.out, 1)[0] = c'\n'
        return self.out.data[: self.out.size] if self.out.size else b"", done

    cdef int put_filled(self, int64_t site) except -1 nogil:
        cdef int64_t index, count = 0
        cdef Column* column
        self.has_block_format = False
        for index in range(self.column_count):
            column = self.columns + index
            column.first = column.values.offsets[site]
            column.width = length_of(column.values, site) // self.samples
            if column.width or (self.has_gt_always and index == 0):
                self.present[count], count = column[0], count + 1
        put_format(&self.out, self.present, count)
        cdef int64_t ploidy = (self.present[0].width or 2) if self.has_gt_always else 1
        return put_samples(&self.out, self.present, count, self.samples, ploidy)

    cdef inline bint count_block(self, int32_t block, int64_t step) noexcept nogil:
        """Returns whether FORMAT may have changed."""
        cdef int64_t index
        cdef bint changes = False
        cdef const Column* column
        for index in range(self.column_count if block >= 0 else 0):
            column = self.block_columns + index
            if column.width and load(column.values, block) != PADDING:
                changes |= self.live[index] == (step < 0)
                self.live[index] += step
        return changes

    cdef int put_blocks(self, int64_t site) except -1 nogil:
        """Most samples' blocks go on from the line before."""
        cdef Kept* texts = <Kept*>self.kept_texts.data
        cdef Kept* kept
        cdef int64_t sample, index, stride = self.block_of.shape[1]
        cdef int64_t ploidy = (self.block_ploidies[site] or 2) if self.has_gt_always else 1
        cdef const int32_t* blocks = &self.block_of[0, site]
        cdef bint changes = False
        cdef size_t start
        for sample in range(self.samples):
            kept = texts + sample
            if kept.block != blocks[sample * stride]:
                changes |= self.count_block(blocks[sample * stride], 1)
                changes |= self.count_block(kept.block, -1)
                kept.block, kept.length = blocks[sample * stride], 0
        self.format_number += changes
        if changes or not self.has_block_format:
            self.has_block_format, self.format_count = True, 0
            for index in range(self.column_count):
                if self.live[index] or (self.has_gt_always and index == 0):
                    self.present[self.format_count] = self.block_columns[index]
                    self.format_count += 1
        put_format(&self.out, self.present, self.format_count)
        for sample in range(self.samples):
            kept = texts + sample
            if kept.length and kept.format == self.format_number:
                if kept.length <= SHORT_TEXT:  # a constant size, which is copied without a call
                    memcpy(extend(&self.out, SHORT_TEXT), kept.text, SHORT_TEXT)
                    self.out.size -= SHORT_TEXT - kept.length
                else:
                    append(&self.out, kept.text, kept.length)
            elif kept.block < 0:
                self.put_absent(ploidy)
            else:
                start = self.out.size
                put_call(&self.out, self.present, self.format_count, kept.block, self.block_count, ploidy)
                # The text of a block without GT depends on the line's ploidy.
                if self.out.size - start <= KEPT_TEXT and (
                    not self.has_gt_always or self.has_gt(kept.block)
                ):
                    kept.length, kept.format = self.out.size - start, self.format_number
                    memcpy(kept.text, self.out.data + start, kept.length)
        return 0

    cdef inline bint has_gt(self, int32_t block) noexcept nogil:
        return self.present[0].width and load(self.present[0].values, block) != PADDING

    cdef int put_absent(self, int64_t ploidy) except -1 nogil:
        cdef int64_t index
        append(&self.out, <const char*>"\t.", 2)
        for index in range(1, ploidy):
            append(&self.out, <const char*>"/.", 2)
        for index in range(1, self.format_count):
            append(&self.out, <const char*>":.", 2)
        return 0
