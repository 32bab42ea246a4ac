"""Writes merged sites as VCF lines."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport strtof
from libc.string cimport memcpy

from genarray.model._buffer cimport Buffer, append, extend, release
from genarray.model._layout cimport (
    MISSING, PADDING, PIPE, View, allele_of, length_of, load, view_of
)

cdef enum Kind:
    GENOTYPE, INTEGER, FLOAT, TEXT

cdef enum:
    ROOM = 32  # for any number and the separator before it

cdef struct Column:
    Kind kind
    View values
    View tokens
    const char* name
    int64_t name_length
    int64_t first, width  # at the current site


cdef inline char* put_integer(char* p, int64_t value) noexcept nogil:
    cdef char digits[20]
    cdef int count = 0
    cdef uint64_t rest = value
    if value < 0:
        p[0], rest = c'-', -rest
        p += 1
    while True:
        digits[count] = c'0' + rest % 10
        count, rest = count + 1, rest // 10
        if rest == 0:
            break
    while count:
        count -= 1
        p[0] = digits[count]
        p += 1
    return p


cdef char* put_float(char* p, int32_t bits) noexcept nogil:
    """With the fewest digits, from six on, that read back as the same 32 bits."""
    cdef float value
    cdef int precision, length = 0
    memcpy(&value, &bits, sizeof(value))
    for precision in range(6, 10):
        length = snprintf(p, ROOM - 1, "%.*g", precision, <double>value)
        if strtof(p, NULL) == value:
            break
    return p + length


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
        p = extend(out, ROOM)
        if column.kind == GENOTYPE:
            if value & 3:
                p[0] = c'|' if value & 3 == PIPE else c'/'
                p += 1
            value = allele_of(value)
        elif element:
            p[0] = c','
            p += 1
        if value == MISSING:
            p[0] = c'.'
            p += 1
        elif column.kind == FLOAT:
            p = put_float(p, value)
        elif column.kind != TEXT:
            p = put_integer(p, value if value >= 0 else value - PADDING)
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


def format_lines(prefixes, dict columns, int64_t samples, int64_t first_site, size_t most_bytes):
    cdef View starts = view_of(prefixes)
    cdef Buffer out = Buffer(NULL, 0, 0), table = out
    cdef Column* all_columns
    cdef Column* column
    cdef int64_t site = first_site, sites = len(prefixes), count = len(columns), sample, index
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
                for sample in range(samples):
                    for index in range(count):
                        if index == 0 or all_columns[index].width:
                            extend(&out, 1)[0] = c':' if index else c'\t'
                            put_values(&out, all_columns + index, sample, samples)
                extend(&out, 1)[0] = c'\n'
                site += 1
        return out.data[: out.size], site
    finally:
        release(&out)
        release(&table)
