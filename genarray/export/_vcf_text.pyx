"""Writes merged sites as VCF lines."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from genarray.export._digits cimport ROOM, put_float, put_integer
from genarray.model._buffer cimport Buffer, append, extend, release
from genarray.model._layout cimport (
    MISSING, PADDING, PIPE, View, allele_of, length_of, load, view_of
)

cdef enum Kind:
    GENOTYPE, INTEGER, FLOAT, TEXT

cdef enum:
    TILE = 64  # samples whose short numbers are spelled at once, and stay in the cache
    MAX_PLANES = 56  # not a power of two, which would crowd a few sets of the cache
    CODES = 10_002  # that have a spelling

cdef struct Column:
    Kind kind
    View values
    View tokens
    const char* name
    int64_t name_length
    int64_t first, width  # at the current site

# A value with the separator before it, in the low bytes, and their number in the top byte.
ctypedef uint64_t Spelling

ctypedef fused Code:
    int8_t
    int16_t
    int32_t
    int64_t


cdef inline int put_values(
    Buffer* out, const Column* column, int64_t sample, int64_t samples
) except -1 nogil:
    cdef int64_t element, value, length
    cdef char* p
    for element in range(column.width):
        value = load(column.values, column.first + element * samples + sample)
        if value == PADDING:
            if element:
                return 0
            break
        p = extend(out, ROOM + 1)
        if column.kind == GENOTYPE:
            if value & 3:
                p[0] = c'|' if value & 3 == PIPE else c'/'
                p += 1
            value = allele_of(value)
        elif element:
            p[0] = c','
            p += 1
        if column.kind == FLOAT:
            p = put_float(p, value)
        elif column.kind != TEXT or value == MISSING:
            p = put_integer(p, value)
        out.size = p - out.data
        if column.kind == TEXT and value != MISSING:
            length = length_of(column.tokens, value)
            append(out, column.tokens.values + column.tokens.offsets[value], length)
    else:
        if column.width:
            return 0
    append(out, <const char*>".", 1)
    if column.kind == GENOTYPE:
        for element in range(1, column.width or 2):
            append(out, <const char*>"/.", 2)
    return 0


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
        SPELLINGS[3][code - PADDING] = spelling(c'|' if code & 3 == PIPE else c'/', allele_of(code))


fill_spellings()


cdef inline void spell(
    const Code* codes, int64_t count, const Spelling* table, Spelling* spelled, uint8_t* is_long
) noexcept nogil:
    cdef int64_t sample
    cdef size_t place
    for sample in range(count):
        place = codes[sample] - PADDING
        if place < CODES:
            spelled[sample * MAX_PLANES] = table[place]
        else:
            is_long[sample] = True


cdef int put_samples(
    Buffer* out, const Column* columns, int64_t count, int64_t samples
) except -1 nogil:
    """Integers are looked up a plane at a time, so that no branch depends on their length."""
    cdef Spelling spelled[TILE * MAX_PLANES]
    cdef uint8_t is_long[TILE]
    cdef const Column* column
    cdef const Spelling* table
    cdef const char* codes
    cdef char* p
    cdef int64_t tile, first, size, index, element, sample, plane, planes = 0, code
    cdef bint is_short = columns[0].width > 0
    for index in range(count):
        planes += columns[index].width
        is_short &= columns[index].kind <= INTEGER or columns[index].width == 0
    is_short &= planes <= MAX_PLANES
    for tile in range((samples + TILE - 1) // TILE):
        first = tile * TILE
        size, plane = min(TILE, samples - first), 0
        for sample in range(size):
            is_long[sample] = not is_short
            if is_short:  # no GT, or a phase mark before its first allele
                code = load(columns[0].values, columns[0].first + first + sample)
                is_long[sample] = code & 3 != 0
        for index in range(count if is_short else 0):
            column = columns + index
            for element in range(column.width):
                table = SPELLINGS[2 * (index == 0) + (element > 0)]
                codes = column.values.values + column.values.itemsize * (
                    column.first + element * samples + first
                )
                if column.values.itemsize == 1:
                    spell(<int8_t*>codes, size, table, spelled + plane, is_long)
                elif column.values.itemsize == 2:
                    spell(<int16_t*>codes, size, table, spelled + plane, is_long)
                elif column.values.itemsize == 4:
                    spell(<int32_t*>codes, size, table, spelled + plane, is_long)
                else:
                    spell(<int64_t*>codes, size, table, spelled + plane, is_long)
                plane += 1
        for sample in range(size):
            if is_long[sample]:
                for index in range(count):
                    if index == 0 or columns[index].width:
                        extend(out, 1)[0] = c':' if index else c'\t'
                        put_values(out, columns + index, first + sample, samples)
                continue
            p, table = extend(out, 8 * planes), spelled + sample * MAX_PLANES
            for plane in range(planes):
                memcpy(p, table + plane, 8)
                p += table[plane] >> 56
            out.size = p - out.data
    return 0


def format_lines(prefixes, dict columns, int64_t samples, int64_t first_site, size_t most_bytes):
    cdef View starts = view_of(prefixes)
    cdef Buffer out = Buffer(NULL, 0, 0), table = out
    cdef Column* all_columns
    cdef Column* column
    cdef int64_t site = first_site, sites = len(prefixes), count = len(columns), index
    names = [name.encode() for name in columns]
    try:
        for name, ragged in zip(names, columns.values()):
            column = <Column*>extend(&table, sizeof(Column))
            column.values, column.name, column.name_length = view_of(ragged), name, len(name)
            column.kind = FLOAT if ragged.values.dtype.kind == "f" else INTEGER
            if name == b"GT":
                column.kind = GENOTYPE
            elif ragged.tokens is not None:
                column.kind, column.tokens = TEXT, view_of(ragged.tokens)
        all_columns = <Column*>table.data
        with nogil:
            while site < sites and out.size < most_bytes:
                append(&out, starts.values + starts.offsets[site], length_of(starts, site))
                for index in range(count):
                    column = all_columns + index
                    column.first = column.values.offsets[site]
                    column.width = length_of(column.values, site) // samples
                    if index == 0 or column.width:
                        extend(&out, 1)[0] = c':' if index else c'\t'
                        append(&out, column.name, column.name_length)
                put_samples(&out, all_columns, count, samples)
                extend(&out, 1)[0] = c'\n'
                site += 1
        return out.data[: out.size], site
    finally:
        release(&out)
        release(&table)
