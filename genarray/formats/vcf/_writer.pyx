"""Writes merged sites as VCF lines."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

from genarray.formats.vcf._digits cimport ROOM, put_float, put_integer
from genarray.core._buffer cimport Buffer, append, extend, release
from genarray.core._layout cimport (
    MISSING, PADDING, PIPE, View, allele_of, length_of, load, view_of
)

cdef enum Kind:
    GENOTYPE, INTEGER, FLOAT, TEXT

cdef enum:
    TILE = 128  # samples whose short numbers are looked up at once, and stay in the cache
    MAX_PLANES = 64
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
    Buffer* out, const Column* columns, int64_t count, int64_t samples
) except -1 nogil:
    """Integers are looked up in a table, so that no branch depends on their length."""
    cdef uint16_t places[MAX_PLANES + 3][TILE]
    cdef uint8_t is_long[TILE]
    cdef const Column* column
    cdef const char* codes
    cdef char* p
    cdef uint16_t table
    cdef int64_t tile, first, size, index, element, sample, plane, planes = 0
    cdef bint is_short = columns[0].width > 0
    for index in range(count):
        planes += columns[index].width
        is_short &= columns[index].kind <= INTEGER or columns[index].width == 0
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
            is_long[sample] |= <uint16_t>(places[0][sample] - (2 * CODES - PADDING)) & 3 != 0
        sample = 0
        while sample < size:
            if is_long[sample]:
                for index in range(count):
                    if index == 0 or columns[index].width:
                        extend(out, 1)[0] = c':' if index else c'\t'
                        put_values(out, columns + index, first + sample, samples)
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
