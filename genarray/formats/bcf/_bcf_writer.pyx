"""Encodes columns as BCF records. A record's bytes depend only on its own values."""

from libc.stdint cimport INT32_MAX, INT32_MIN, int8_t, int16_t, int32_t, int64_t, uint32_t
from libc.string cimport memcpy, memset

from genarray.core._buffer cimport Buffer, append, extend, release
from genarray.core._genotypes cimport PIPE, allele_of
from genarray.core._layout cimport MISSING, PADDING, View, item, length_of, load, view_of
from genarray.formats.bcf._bcf cimport (
    ALLELE_COUNT_AT, CHAR, CHROM_AT, FLOAT32, FORMAT_COUNT_AT, ID_AT, INFO_COUNT_AT, INT8, INT16,
    INT32, SAMPLE_COUNT_AT,
)
from genarray.formats.bcf._typing cimport (
    MAX_COUNT, MAX_FORMATS, MISSING_FLOAT, put_number, put_type, type_for
)

cdef enum Kind:
    FLAG, GENOTYPE, INTEGER, FLOAT, TEXT, TOKENS

cdef enum:
    MAX_SAMPLES = 0xFFFFFF

cdef struct Column:
    Kind kind
    int32_t key
    View values
    View tokens

# A band's numbers as BCF has them in 32 bits, with the samples side by side as in the band.
cdef struct Planes:
    int32_t* values
    int64_t width  # but for those at the end that are all padding
    int64_t samples
    int64_t lowest, highest  # of the codes


cdef int refuse(str problem) except -1:
    raise OverflowError(problem)


cdef int put_text(Buffer* out, View texts, int64_t cell) except -1 nogil:
    put_type(out, CHAR, length_of(texts, cell))
    return append(out, texts.values + texts.offsets[cell], length_of(texts, cell))


cdef inline void fill_planes(
    Planes* planes, const item* codes, int64_t width, Kind kind
) noexcept nogil:
    """No branch in a loop depends on a value, so that compilers vectorise them."""
    cdef int64_t element, sample, samples = planes.samples
    cdef int32_t* values = planes.values
    cdef int32_t code, missing = MISSING_FLOAT if kind == FLOAT else INT32_MIN
    cdef item lowest = 0, highest = 0, differing
    planes.width = 1
    for element in range(width):
        differing = 0
        for sample in range(samples):
            lowest, highest = min(lowest, codes[sample]), max(highest, codes[sample])
            differing |= codes[sample] ^ <item>PADDING
        if differing:
            planes.width = element + 1
        if kind == GENOTYPE:
            for sample in range(samples):
                code = <int32_t>codes[sample]
                values[sample] = missing + 1 if code < 0 else (code >> 2) << 1 | (code & 3 == PIPE)
        else:
            for sample in range(samples):
                code = <int32_t>codes[sample]
                values[sample] = (
                    missing + (MISSING - code) if <uint32_t>(code - PADDING) < 2
                    else code - PADDING if code < 0 and kind == INTEGER
                    else code
                )
        codes, values = codes + samples, values + samples
    planes.lowest, planes.highest = lowest, highest


cdef void mend_firsts(Planes* planes, int64_t width, Kind kind) noexcept nogil:
    """A sample without values has one `.`, or in GT as many as any. No first allele is phased."""
    cdef int32_t* values = planes.values
    cdef int32_t padding = (MISSING_FLOAT if kind == FLOAT else INT32_MIN) + 1
    cdef int64_t sample, element
    for sample in range(planes.samples):
        if kind != GENOTYPE:
            values[sample] -= values[sample] == padding
        elif values[sample] != padding:
            values[sample] &= ~1
        else:
            planes.width = width
            for element in range(width):
                values[element * planes.samples + sample] = 0


cdef inline void put_by_sample(item* target, const Planes* planes) noexcept nogil:
    cdef int64_t element, sample, width = planes.width, samples = planes.samples
    cdef const int32_t* values = planes.values
    cdef item narrow
    for element in range(width):
        for sample in range(samples):
            # The sign goes along, which keeps `.` and padding at the bottom of any type.
            narrow = <item>(values[sample] | values[sample] >> 31 << (8 * sizeof(item) - 1))
            memcpy(target + sample * width + element, &narrow, sizeof(item))
        values += samples


cdef int put_numbers(
    Buffer* out, Buffer* scratch, const Column* column, int64_t cell, int64_t samples
) except -1 nogil:
    cdef View view = column.values
    cdef const char* codes = view.values + view.offsets[cell] * view.itemsize
    cdef int64_t width = length_of(view, cell) // samples
    cdef int type = FLOAT32, size = 4
    cdef Planes planes
    if width == 0:  # a GT that no sample has
        put_type(out, INT8, 2)
        memset(extend(out, 2 * samples), 0, 2 * samples)
        return 0
    scratch.size, planes.samples = 0, samples
    planes.values = <int32_t*>extend(scratch, width * samples * sizeof(int32_t))
    if view.itemsize == 1:
        fill_planes(&planes, <const int8_t*>codes, width, column.kind)
    elif view.itemsize == 2:
        fill_planes(&planes, <const int16_t*>codes, width, column.kind)
    elif view.itemsize == 4:
        fill_planes(&planes, <const int32_t*>codes, width, column.kind)
    else:
        fill_planes(&planes, <const int64_t*>codes, width, column.kind)
    mend_firsts(&planes, width, column.kind)
    if column.kind == GENOTYPE:
        type = type_for(0, 2 * allele_of(planes.highest) + 3)
    elif column.kind == INTEGER:
        type = type_for(min(planes.lowest - PADDING, 0), planes.highest)
    if type != FLOAT32:
        size = 1 << (type - INT8)
    put_type(out, type, planes.width)
    cdef char* target = extend(out, planes.width * samples * size)
    if size == 1:
        put_by_sample(<int8_t*>target, &planes)
    elif size == 2:
        put_by_sample(<int16_t*>target, &planes)
    else:
        put_by_sample(<int32_t*>target, &planes)


cdef inline int64_t spell_tokens(
    char* target, const Column* column, int64_t first, int64_t stop, int64_t samples
) noexcept nogil:
    """One sample's, with commas between them. Without a target, it only counts the bytes."""
    cdef int64_t at = first, size = 0, token, length
    while at < stop:
        token = load(column.values, at)
        if token == PADDING and at > first:
            break
        length = length_of(column.tokens, token) if token >= 0 else 0
        size += at > first
        if target != NULL:
            if at > first:
                target[size - 1] = c','
            target[size] = c'.'
            if length:
                memcpy(target + size, column.tokens.values + column.tokens.offsets[token], length)
        size, at = size + max(length, 1), at + samples
    return size


cdef int put_tokens(Buffer* out, const Column* column, int64_t cell, int64_t samples) except -1 nogil:
    cdef int64_t first = column.values.offsets[cell], stop = column.values.offsets[cell + 1]
    cdef int64_t sample, longest = 0
    for sample in range(samples):
        longest = max(longest, spell_tokens(NULL, column, first + sample, stop, samples))
    put_type(out, CHAR, longest)
    cdef char* target = extend(out, longest * samples)
    memset(target, 0, longest * samples)
    for sample in range(samples):
        spell_tokens(target + sample * longest, column, first + sample, stop, samples)


cdef int64_t put_fields(
    Buffer* out, Buffer* scratch, const Buffer* columns, int64_t cell, int64_t samples
) except -1 nogil:
    """Returns how many the record has."""
    cdef const Column* column
    cdef int64_t count = 0
    cdef size_t index
    for index in range(columns.size // sizeof(Column)):
        column = <const Column*>columns.data + index
        if length_of(column.values, cell) == 0 and column.kind != GENOTYPE:
            continue
        count += 1
        put_number(out, column.key)
        if column.kind == FLAG:
            put_type(out, 0, 0)
        elif column.kind == TEXT:
            put_text(out, column.values, cell)
        elif column.kind == TOKENS:
            put_tokens(out, column, cell, samples)
        else:
            put_numbers(out, scratch, column, cell, samples)
    return count


cdef Column column_of(int32_t key, ragged, bint is_genotype) except *:
    cdef Column column = Column(INTEGER, key, view_of(ragged), view_of(ragged))
    if is_genotype:
        column.kind = GENOTYPE
    elif ragged.tokens is not None:
        column.kind, column.tokens = TOKENS, view_of(ragged.tokens)
    else:
        column.kind = {"b": FLAG, "i": INTEGER, "f": FLOAT, "u": TEXT}[ragged.values.dtype.kind]
    return column


cdef inline void set_count(Buffer* out, size_t at, int64_t count, size_t size) noexcept nogil:
    memcpy(out.data + at, &count, size)


def encode_records(const int32_t[:, ::1] fixed, ids, alleles, filters, dict info, dict calls, int64_t samples):
    cdef Buffer out = Buffer(NULL, 0, 0), scratch = out, info_columns = out, call_columns = out
    cdef View id_view = view_of(ids), counts = view_of(alleles), texts = view_of(alleles.tokens)
    cdef Column column, filter_column = column_of(0, filters, False)
    cdef int64_t record, allele, info_count, format_count
    cdef size_t start, calls_start
    if samples > MAX_SAMPLES or len(info) > MAX_COUNT:
        refuse("there are too many samples or INFO fields")
    try:
        for key, ragged in info.items():
            column = column_of(key, ragged, False)
            append(&info_columns, &column, sizeof(Column))
        for key, ragged in calls.items():
            column = column_of(key, ragged, call_columns.size == 0)
            append(&call_columns, &column, sizeof(Column))
        with nogil:
            for record in range(fixed.shape[0]):
                start = out.size
                memcpy(extend(&out, ID_AT) + CHROM_AT, &fixed[record, 0], 4 * sizeof(int32_t))
                put_text(&out, id_view, record)
                for allele in range(counts.offsets[record], counts.offsets[record + 1]):
                    put_text(&out, texts, load(counts, allele))
                if length_of(filter_column.values, record):
                    put_numbers(&out, &scratch, &filter_column, record, 1)
                else:
                    put_type(&out, 0, 0)
                info_count = put_fields(&out, &scratch, &info_columns, record, 1)
                calls_start = out.size
                format_count = put_fields(&out, &scratch, &call_columns, record, samples)
                if format_count > MAX_FORMATS or length_of(counts, record) > MAX_COUNT:
                    with gil:
                        refuse("a record has too many alleles or FORMAT fields")
                if out.size - start > INT32_MAX:
                    with gil:
                        refuse("a record has over 2 GiB")
                set_count(&out, start, calls_start - start - CHROM_AT, 4)
                set_count(&out, start + 4, out.size - calls_start, 4)
                set_count(&out, start + INFO_COUNT_AT, info_count, 2)
                set_count(&out, start + ALLELE_COUNT_AT, length_of(counts, record), 2)
                set_count(&out, start + SAMPLE_COUNT_AT, samples, 3)
                set_count(&out, start + FORMAT_COUNT_AT, format_count, 1)
        return out.data[: out.size] if out.size else b""
    finally:
        release(&out)
        release(&scratch)
        release(&info_columns)
        release(&call_columns)
