"""The one writer of VCF lines."""

cimport cython
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

from genarray.core._buffer cimport Buffer, append, drain, extend, release
from genarray.core._genotypes cimport PIPE, SLASH, allele_of, separator_of
from genarray.core._layout cimport (
    MISSING, PADDING, View, as_float, float_code, item, length_of, load, view_of
)
from genarray.formats.vcf._digits cimport ROOM, put_float, put_integer, put_rounded

import numpy as np

from genarray.core.ragged import Ragged

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void* address) nogil

cdef enum Kind:
    GENOTYPE, INTEGER, FLOAT, ROUNDED, TEXT

cdef enum:
    TILE = 128  # samples whose short numbers are looked up at once, and stay in the cache
    MAX_PLANES = 64
    CODES = 10_002  # that have a spelling
    THOUSAND = 1000
    SHORT_TEXT = 32  # a block's text of up to this size is copied without a call

cdef struct Column:
    Kind kind
    View values
    View tokens
    const char* name
    int64_t name_length
    int64_t first, width  # at the current site
    bint has_phase_marks

# A value with the separator before it, in the low bytes, and their number in the top byte.
ctypedef uint64_t Spelling


cdef bint needs_mark(const Column* column, int64_t sample, int64_t samples) noexcept nogil:
    """Whether the first allele's phase mark is not the one that VCF 4.4 takes for granted."""
    cdef int64_t element, value, implied = PIPE
    for element in range(1, column.width):
        value = load(column.values, column.first + element * samples + sample)
        if value != PADDING and separator_of(value) != PIPE:
            implied = SLASH
    return separator_of(load(column.values, column.first + sample)) != implied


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
            if separator_of(value):
                p += element > 0 or (column.has_phase_marks and needs_mark(column, sample, samples))
            p = put_integer(p, allele_of(value))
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
            put_text(out, column.tokens, value)
            p = extend(out, (column.width - element) * 2 + ROOM)
    if count == 0:
        p = put_integer(p, MISSING)
        for element in range(1, absent_ploidy if column.kind == GENOTYPE else 0):
            p[0] = c'/'
            p = put_integer(p + 1, MISSING)
    out.size = p - out.data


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


# By code + 2: for a field's first integer and its later ones, for GT's first and later alleles, and
# for a field's first and later floats, whose codes are thousandths.
cdef Spelling SPELLINGS[6][CODES]


cdef Spelling spelling(char separator, int64_t code, bint is_float=False) noexcept:
    cdef char text[ROOM + 1]
    cdef Spelling spelled = 0
    text[0] = separator
    cdef char* end = put_integer(text + 1, max(code, MISSING))
    if is_float and code >= 0:
        end = put_float(text + 1, float_code(<float>code / THOUSAND))
    cdef size_t length = end - text
    memcpy(&spelled, text, length)
    return spelled | <Spelling>length << 56


cdef void fill_spellings() noexcept:
    cdef int64_t code
    SPELLINGS[0][0] = SPELLINGS[4][0] = spelling(c':', MISSING)
    for code in range(MISSING, CODES + PADDING):
        SPELLINGS[0][code - PADDING] = spelling(c':', code)
        SPELLINGS[1][code - PADDING] = spelling(c',', code)
        SPELLINGS[2][code - PADDING] = spelling(c'\t', allele_of(code))
        SPELLINGS[3][code - PADDING] = spelling(c'|' if separator_of(code) == PIPE else c'/', allele_of(code))
        SPELLINGS[4][code - PADDING] = spelling(c':', code, True)
        SPELLINGS[5][code - PADDING] = SPELLINGS[4][code - PADDING] ^ (c':' ^ c',')


fill_spellings()


cdef inline void place_codes(
    const item* codes, int64_t count, uint16_t table, uint16_t* places, uint8_t* is_long
) noexcept nogil:
    """Find each code's place in SPELLINGS. The first loop is one that compilers vectorise."""
    cdef int64_t sample
    cdef item lowest = 0, highest = 0
    for sample in range(count):
        lowest, highest = min(lowest, codes[sample]), max(highest, codes[sample])
        places[sample] = codes[sample] + <uint16_t>(table * CODES - PADDING)
    if lowest < PADDING or highest >= CODES + PADDING:
        for sample in range(count):
            is_long[sample] |= not PADDING <= codes[sample] < CODES + PADDING


cdef inline void place_floats(
    const int32_t* floats, int64_t count, uint16_t table, uint16_t* places, uint8_t* is_long
) noexcept nogil:
    """The same for floats, as dosages and probabilities are written. It has no branch."""
    cdef int64_t sample
    cdef int32_t bits, code, is_absent, is_small, back, limit = float_code(9.9995)
    cdef float value
    for sample in range(count):
        bits = floats[sample]
        is_absent, is_small = -<int32_t>(bits | 1 == MISSING), -<int32_t>(0 <= bits) & -<int32_t>(bits < limit)
        code = <int32_t>(as_float(bits & is_small) * <float>THOUSAND + <float>0.5)
        value = <float>code / <float>THOUSAND
        memcpy(&back, &value, sizeof(back))
        places[sample] = (code | bits & is_absent) + <uint16_t>(table * CODES - PADDING)
        is_long[sample] |= (back != bits) & ~is_absent


cdef inline char* put_spelling(char* p, uint16_t place) noexcept nogil:
    cdef Spelling spelled = (<const Spelling*>SPELLINGS)[place]
    memcpy(p, &spelled, 8)
    return p + (spelled >> 56)


cdef int put_samples(
    Buffer* out, const Column* columns, int64_t count, int64_t samples, int64_t absent_ploidy,
    int64_t* ends,
) except -1 nogil:
    """Short numbers are looked up in a table, so that no branch depends on their length.

    `ends` gets where each sample's text ends.
    """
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
        is_short &= columns[index].kind <= FLOAT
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
                if column.kind == FLOAT:
                    place_floats(<int32_t*>codes, size, table + 4, places[plane], is_long)
                elif column.values.itemsize == 1:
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
                ends[first + sample], sample = out.size, sample + 1
                continue
            p = extend(out, 8 * (planes + 3) * (size - sample))
            while sample < size and not is_long[sample]:
                for plane in range(0, planes, 4):
                    p = put_spelling(p, places[plane][sample])
                    p = put_spelling(p, places[plane + 1][sample])
                    p = put_spelling(p, places[plane + 2][sample])
                    p = put_spelling(p, places[plane + 3][sample])
                ends[first + sample], sample = p - out.data, sample + 1
            out.size = p - out.data


cdef Column column_of(bytes name, ragged, bint rounds) except *:
    cdef Column column = Column(INTEGER, view_of(ragged), view_of(ragged), name, len(name), 0, 0, False)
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


def line_prefixes(fixed, dict info):
    cdef Buffer out = Buffer(NULL, 0, 0), tables = Buffer(NULL, 0, 0)
    cdef int64_t[::1] offsets = np.zeros(len(fixed[0]) + 1, np.int64)
    cdef int64_t site, index
    cdef size_t start
    parts = [(b"", each) for each in fixed]
    parts += [(name.encode(), each) for name, each in info.items() if len(each.values)]
    cdef int64_t fixed_count = len(fixed), count = len(parts)
    cdef Column* columns = <Column*>extend(&tables, count * sizeof(Column))
    try:
        for index, (name, texts) in enumerate(parts):
            columns[index] = column_of(name, texts, False)
        with nogil:
            for site in range(offsets.shape[0] - 1):
                for index in range(fixed_count):
                    put_text(&out, columns[index].values, site)
                    if not length_of(columns[index].values, site):
                        extend(&out, 1)[0] = c'.'
                    extend(&out, 1)[0] = c'\t'
                start = out.size
                for index in range(fixed_count, count):
                    if length_of(columns[index].values, site):
                        put_item(&out, columns + index, site, out.size == start)
                if out.size == start:
                    extend(&out, 1)[0] = c'.'
                offsets[site + 1] = out.size
        return Ragged(np.asarray(offsets), drain(&out, np.uint8))
    finally:
        release(&out)
        release(&tables)


cdef inline int put_item(Buffer* out, const Column* info, int64_t site, bint is_first) except -1 nogil:
    append(out, <const char*>";", not is_first)
    append(out, info.name, info.name_length)
    if length_of(info.values, site) > 1 or info.values.values[info.values.offsets[site]] != c';':
        extend(out, 1)[0] = c'='
        put_text(out, info.values, site)


@cython.final
cdef class LineWriter:
    cdef object owners
    cdef View prefixes
    cdef Buffer out, tables
    cdef View* block_texts
    cdef Column* columns
    cdef Column* present  # those in the current line's FORMAT
    cdef int64_t column_count, samples
    cdef bint has_gt_always
    cdef int64_t[::1] ends
    cdef const int64_t[::1] formats
    cdef const int32_t[:, ::1] block_of

    def __init__(
        self, prefixes, dict columns, samples, has_gt_always, rounds, has_phase_marks, blocks=None
    ):
        names = [name.encode() for name in columns]
        self.owners, self.prefixes = (prefixes, names, columns, blocks), view_of(prefixes)
        self.column_count, self.samples, self.has_gt_always = len(names), samples, has_gt_always
        texts = blocks.texts if blocks else ()
        self.columns = <Column*>extend(
            &self.tables, 2 * len(names) * sizeof(Column) + len(texts) * sizeof(View)
        )
        self.present, self.ends = self.columns + self.column_count, np.zeros(samples + 4, np.int64)
        self.block_texts = <View*>(self.present + self.column_count)
        for index, (name, ragged) in enumerate(zip(names, columns.values())):
            self.columns[index] = column_of(name, ragged, rounds)
            self.columns[index].has_phase_marks = has_phase_marks
        for index, each in enumerate(texts):
            self.block_texts[index] = view_of(each)
        self.formats = blocks.formats if blocks else np.empty(0, np.int64)
        self.block_of = blocks.block_of if blocks else None

    def __dealloc__(self):
        release(&self.out)
        release(&self.tables)

    def write(self, const int64_t[::1] sites, size_t most_bytes):
        cdef int64_t site, done = 0
        self.out.size = 0
        with nogil:
            while done < sites.shape[0] and self.out.size < most_bytes:
                site, done = sites[done], done + 1
                put_text(&self.out, self.prefixes, site)
                if self.formats.shape[0] and self.formats[site] >= 0:
                    self.put_blocks(site)
                elif self.samples:
                    self.put_filled(site)
                extend(&self.out, 1)[0] = c'\n'
        return self.out.data[: self.out.size] if self.out.size else b"", done

    def call_texts(self, int64_t ploidy):
        cdef int64_t index, count = self.list_fields(0)
        self.ends[1] = self.out.size
        append(&self.out, <const char*>"\t.", 2)
        for index in range(1, ploidy):
            append(&self.out, <const char*>"/.", 2)
        for index in range(1, count):
            append(&self.out, <const char*>":.", 2)
        self.ends[2] = self.out.size
        with nogil:
            put_samples(&self.out, self.present, count, self.samples, ploidy, &self.ends[3])
            memset(extend(&self.out, SHORT_TEXT), 0, SHORT_TEXT)
        self.ends[self.samples + 3] = self.out.size
        return Ragged(np.asarray(self.ends), drain(&self.out, np.uint8))

    cdef int64_t list_fields(self, int64_t site) except -1 nogil:
        """Set `present`, write FORMAT, and return how many fields it has."""
        cdef int64_t index, count = 0
        cdef Column* column
        for index in range(self.column_count):
            column = self.columns + index
            column.first = column.values.offsets[site]
            column.width = length_of(column.values, site) // self.samples
            if column.width or (self.has_gt_always and index == 0):
                self.present[count], count = column[0], count + 1
        put_format(&self.out, self.present, count)
        return count

    cdef int put_filled(self, int64_t site) except -1 nogil:
        cdef int64_t count = self.list_fields(site)
        cdef int64_t ploidy = (self.present[0].width or 2) if self.has_gt_always else 1
        return put_samples(&self.out, self.present, count, self.samples, ploidy, &self.ends[0])

    cdef int put_blocks(self, int64_t site) except -1 nogil:
        """A block's text is made once, and copied for as long as the block lasts."""
        cdef View view = self.block_texts[self.formats[site]]
        cdef const int64_t* starts = view.offsets + 2
        cdef const int32_t* blocks = &self.block_of[0, site]
        cdef const char* texts = view.values
        cdef int64_t sample, block, length, stride = self.block_of.shape[1], samples = self.samples
        put_text(&self.out, view, 0)
        cdef char* p = extend(&self.out, samples * SHORT_TEXT)
        for sample in range(samples):
            block = blocks[sample * stride]
            # Each sample goes its own way through memory: more than the processor follows.
            prefetch(blocks + sample * stride + 16)
            prefetch(starts + block + 8)
            prefetch(texts + starts[block] + 96)
            length = starts[block + 1] - starts[block]
            if length <= SHORT_TEXT:
                memcpy(p, texts + starts[block], SHORT_TEXT)
            else:
                self.out.size = p - self.out.data
                p = extend(&self.out, length + (samples - sample) * SHORT_TEXT)
                memcpy(p, texts + starts[block], length)
            p += length
        self.out.size = p - self.out.data


cdef inline int put_text(Buffer* out, View texts, int64_t cell) except -1 nogil:
    return append(out, texts.values + texts.offsets[cell], length_of(texts, cell))
