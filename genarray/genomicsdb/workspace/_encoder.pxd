# Writes a cell of a tile as a BCF record of one sample, which has the same numbers and marks.
# Its column stands in the place of CHROM and POS, and its fragment's rank in that of its length.

from libc.math cimport fabs, isfinite
from libc.stdint cimport INT32_MAX, INT32_MIN, INT64_MAX, int32_t, int64_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from genarray.core._buffer cimport Buffer, append, extend
from genarray.core._layout cimport as_float, integer_code
from genarray.formats.bcf._bcf cimport (
    ALLELE_COUNT_AT, CHAR, CHROM_AT, FLOAT32, FORMAT_COUNT_AT, ID_AT, INFO_COUNT_AT, INT8, INT16,
    INT32, INT64, LENGTH_AT, QUAL_AT, SAMPLE_COUNT_AT, integer_at,
)
from genarray.formats.bcf._typing cimport (
    MAX_COUNT, MAX_FORMATS, MISSING_FLOAT, RESERVED, put_number, put_type, type_for
)
from genarray.formats.parsing._columns cimport is_any_allele, refuse
from genarray.formats.parsing._numbers cimport find
from genarray.formats.vcf._digits cimport ROOM, put_float, put_integer

cdef enum Kind:
    INTEGERS, FLOATS, TEXT, FLAG, ALLELES, PHASED_ALLELES, SPELLED

cdef enum:
    # The first attributes, in this order. Then come INFO's, and then FORMAT's.
    ID, REF, ALT, QUAL, FILTER, FIELDS

cdef enum:
    ABSENT_FLOAT = 0x7F7FFFFF
    ABSENT_BYTE = 127
    END_KEY = 0  # in the dictionary

cdef struct Attribute:
    Kind kind
    int key  # in the BCF dictionary
    bint per_call, is_float
    int item_bytes
    int64_t cell_bytes  # 0 if they vary
    # Of a field that is spelled: its attributes, its two delimiters, and its least decimals.
    int parts, decimals
    bint is_nested
    char outer, inner
    # In the current tile.
    const char* offsets
    const char* values
    int64_t size

cdef struct Bytes:
    const char* start
    int64_t size

cdef struct Encoder:
    Attribute* attributes
    Attribute** present  # the fields that have a value somewhere in the current tile
    int64_t present_count, cell_count
    const int64_t* filter_keys  # by GenomicsDB's number, from -1; -1 for what is no filter
    int64_t filter_count
    bint late_lengths
    Buffer scratch
    bint is_plain  # whether the latest record looks like a reference block


cdef inline Bytes cell_of(
    const Encoder* encoder, const Attribute* each, int64_t cell
) noexcept nogil:
    cdef int64_t start, stop = each.size
    if each.size == 0:
        return Bytes(each.values, 0)
    if each.cell_bytes:
        return Bytes(each.values + cell * each.cell_bytes, each.cell_bytes)
    cdef int64_t origin = integer_at(each.offsets, 8)
    start = integer_at(each.offsets + 8 * cell, 8) - origin
    if cell + 1 < encoder.cell_count:
        stop = integer_at(each.offsets + 8 * cell + 8, 8) - origin
    return Bytes(each.values + start, stop - start)


cdef inline bint has_sound_offsets(const Attribute* each, int64_t count) noexcept nogil:
    """The lengths' bits are gathered with no comparison, so that the loop is vectorised."""
    cdef const char* offsets = each.offsets
    cdef int64_t cell, last = integer_at(offsets + 8 * count - 8, 8) - integer_at(offsets, 8)
    cdef uint64_t bits = each.size - last
    for cell in range(count - 1):
        bits |= integer_at(offsets + 8 * cell + 8, 8) - integer_at(offsets + 8 * cell, 8)
    # A negative length has its top bits set, and a tile's cells cannot add up past 2**63.
    return not (bits >> 38 or bits & (each.item_bytes - 1))


cdef inline bint is_absent(const Attribute* each, Bytes cell) noexcept nogil:
    """A fixed field that a record lacks is filled with its type's largest value."""
    cdef int64_t filler = INT64_MAX if each.item_bytes == 8 else INT32_MAX
    if cell.size == 0 or not each.cell_bytes:
        return cell.size == 0
    filler = ABSENT_FLOAT if each.is_float else ABSENT_BYTE if each.item_bytes == 1 else filler
    if integer_at(cell.start, each.item_bytes) != filler:
        return False
    cell.size -= each.item_bytes
    return cell.size == 0 or memcmp(cell.start, cell.start + each.item_bytes, cell.size) == 0


cdef inline int64_t missing_of(const Attribute* each) noexcept nogil:
    """The end of a shorter list is marked by the next number."""
    return MISSING_FLOAT if each.is_float else <int64_t>(<uint64_t>-1 << (8 * each.item_bytes - 1))


cdef inline int put_text(Buffer* out, const char* start, int64_t size) except -1 nogil:
    put_type(out, CHAR, size)
    return append(out, start, size)


cdef inline int put_integers(Buffer* out, const char* values, int64_t count) except -1 nogil:
    """Of 32 bits, in the narrowest type. False if all are missing."""
    cdef int32_t value, lowest = INT32_MAX, highest = INT32_MIN
    cdef int64_t index
    for index in range(count):
        value = <int32_t>integer_at(values + 4 * index, 4)
        if value > INT32_MIN + 1:
            lowest, highest = min(lowest, value), max(highest, value)
    if lowest > highest:
        return False
    cdef int type = type_for(max(lowest, INT32_MIN + RESERVED), highest), size = 1 << (type - INT8)
    put_type(out, type, count)
    cdef char* target = extend(out, size * count + 3)
    for index in range(count):
        value = <int32_t>integer_at(values + 4 * index, 4)
        if value <= INT32_MIN + 1:
            value = (value & 1) + (INT32_MIN >> (32 - 8 * size))
        memcpy(target + size * index, &value, 4)
    out.size -= 3
    return True


cdef inline int put_wide(Buffer* out, const Attribute* each, Bytes cell) except -1 nogil:
    """Floats, or integers of 64 bits. False if all are missing."""
    cdef int64_t index, size = each.item_bytes
    for index in range(cell.size // size):
        if <uint64_t>(integer_at(cell.start + index * size, size) - missing_of(each)) > 1:
            put_type(out, FLOAT32 if each.is_float else INT64, cell.size // size)
            append(out, cell.start, cell.size)
            return True
    return False


cdef inline int put_genotype(
    Encoder* encoder, Buffer* out, bint has_phase, Bytes cell
) except -1 nogil:
    """With phase, a 0 for `/` or a 1 for `|` stands between every two alleles."""
    cdef int64_t index, count, ploidy = 0, allele, is_phased
    encoder.scratch.size = 0
    cdef int32_t* codes = <int32_t*>extend(&encoder.scratch, cell.size)
    for count in range((cell.size // 4 + has_phase) >> has_phase):
        index = count << has_phase
        allele = integer_at(cell.start + 4 * index, 4)
        if allele == INT32_MIN + 1:
            break
        allele = -1 if allele == INT32_MIN else allele
        is_phased = integer_at(cell.start + 4 * index - 4, 4) if has_phase and index else 0
        if not (-1 <= allele < MAX_COUNT and 0 <= is_phased <= 1):
            refuse("GT is damaged, or its length in the vid is not the one that it was loaded with")
        codes[count], ploidy = (allele + 1) << 1 | is_phased, count + 1
    if has_phase and cell.size % 8 == 0:
        refuse("GT is cut off, or its length in the vid is not the one that it was loaded with")
    return put_integers(out, <char*>codes, ploidy)


cdef inline int spell_number(Buffer* text, const Attribute* each, const char* at) except -1 nogil:
    """One that is missing has no text."""
    cdef char digits[2 * ROOM]
    cdef char* end = digits
    cdef int64_t value = integer_at(at, each.item_bytes)
    cdef float number = as_float(value)
    if <uint64_t>(value - missing_of(each)) < 2 or (each.is_float and number != number):
        return 0
    if not each.is_float:
        end = put_integer(digits, integer_code(value))
    elif 1e6 <= fabs(number) < 1e18 and number == <int64_t>number:  # without an exponent
        end = put_integer(digits, integer_code(<int64_t>number))
    else:
        end = put_float(digits, value)
    if each.is_float and each.decimals and isfinite(number) and find(digits, end, c'e') == end:
        value = end - find(digits, end, c'.')
        if value == 0:
            end[0], value, end = c'.', 1, end + 1
        while value <= each.decimals:
            end[0], value, end = c'0', value + 1, end + 1
    return append(text, digits, end - digits)


cdef inline int64_t group_of(
    const Attribute* each, Bytes cell, int64_t group, Bytes* found
) except -1 nogil:
    """Returns how many there are.

    A nested cell has the size of its values, those, the number of groups, and their bounds.
    """
    found[0] = cell
    if not each.is_nested:
        return 1
    cdef int64_t size = integer_at(cell.start, 8) if cell.size >= 24 else -1
    cdef int64_t count = integer_at(cell.start + 8 + size, 8) if 0 <= size <= cell.size - 24 else -1
    if not 0 <= count < cell.size or cell.size != 24 + size + 8 * count:
        refuse("an allele-specific field is damaged")
    if group < count:
        found.start = cell.start + 16 + size + 8 * group
        found.size = integer_at(found.start + 8, 8)
        if not 0 <= integer_at(found.start, 8) <= found.size <= size:
            refuse("an allele-specific field is damaged")
        found.size -= integer_at(found.start, 8)
        found.start = cell.start + 8 + integer_at(found.start, 8)
    return count


cdef inline int put_spelled(
    Encoder* encoder, Buffer* out, const Attribute* first, int64_t cell
) except -1 nogil:
    """Groups of values, or of tuples whose parts are attributes of their own, as text."""
    cdef Buffer* text = &encoder.scratch
    cdef Bytes values, others
    cdef const Attribute* part
    cdef int64_t group, index, count, number
    cdef int64_t groups = group_of(first, cell_of(encoder, first, cell), 0, &values)
    cdef size_t start, filled
    text.size = 0
    for group in range(groups):
        append(text, &first.outer, group > 0)
        group_of(first, cell_of(encoder, first, cell), group, &values)
        count, start, filled = values.size // first.item_bytes, text.size, 0
        for index in range(count):
            for number in range(first.parts):
                part = first + number
                if (
                    group_of(part, cell_of(encoder, part, cell), group, &others) != groups
                    or others.size != count * part.item_bytes
                ):
                    refuse("an allele-specific field is damaged")
                append(text, &first.inner, index > 0 or number > 0)
                filled -= text.size
                spell_number(text, part, others.start + index * part.item_bytes)
                filled += text.size
        if count == 1 and not filled:  # which is how an empty group is stored
            text.size = start
    if text.size:
        put_text(out, text.data, text.size)
    return text.size > 0


cdef inline int put_field(
    Encoder* encoder, Buffer* out, const Attribute* each, int64_t cell
) except -1 nogil:
    """False if the record lacks it."""
    cdef Bytes values = cell_of(encoder, each, cell)
    if is_absent(each, values):
        return False
    cdef size_t before = out.size
    cdef bint is_there = True
    put_number(out, each.key)
    if each.kind == INTEGERS and each.item_bytes == 4:
        is_there = put_integers(out, values.start, values.size >> 2)
    elif each.kind == ALLELES or each.kind == PHASED_ALLELES:
        is_there = put_genotype(encoder, out, each.kind == PHASED_ALLELES, values)
    elif each.kind == FLAG:
        put_type(out, 0, 0)
    else:
        encoder.is_plain = False
        if each.kind == SPELLED:
            is_there = put_spelled(encoder, out, each, cell)
        elif each.kind == TEXT:
            put_text(out, values.start, values.size)
        else:
            is_there = put_wide(out, each, values)
    if not is_there:
        out.size = before
    return is_there


cdef inline int64_t put_alts(
    Buffer* out, Bytes alts, bint* is_block, bint* is_symbolic
) except -1 nogil:
    """They are joined by `|`, and `&` stands for `<NON_REF>`. Returns how many there are."""
    cdef const char* p = alts.start
    cdef const char* end = p + alts.size
    cdef const char* stop
    cdef int64_t count = 0
    is_block[0], is_symbolic[0] = alts.size > 0, False
    while alts.size and p <= end:
        stop = p
        while stop < end and stop[0] != c'|':
            stop += 1
        if stop == p + 1 and p[0] == c'&':
            put_text(out, "<NON_REF>", 9)
        else:
            put_text(out, p, stop - p)
            if not is_any_allele(p, stop):
                is_block[0] = False
                is_symbolic[0] |= stop > p and p[0] == c'<'
        p, count = stop + 1, count + 1
    if count >= MAX_COUNT:
        refuse("the record has too many ALT alleles")
    return count


cdef inline int put_filters(Encoder* encoder, Buffer* out, Bytes numbers) except -1 nogil:
    cdef int64_t index, number
    if numbers.size == 0:
        return put_type(out, 0, 0)
    encoder.scratch.size = 0
    cdef int32_t* keys = <int32_t*>extend(&encoder.scratch, numbers.size)
    for index in range(numbers.size // 4):
        number = integer_at(numbers.start + 4 * index, 4) + 1
        if not 0 <= number < encoder.filter_count or encoder.filter_keys[number] < 0:
            refuse("its FILTER is not one of the vid's; is that the vid that it was loaded with?")
        keys[index] = encoder.filter_keys[number]
    put_integers(out, <char*>keys, numbers.size // 4)
    return 0


cdef inline int put_head(Buffer* out, int64_t column, int32_t rank) except -1 nogil:
    """A record without alleles, which so far only marks its column."""
    cdef char* head = extend(out, ID_AT)
    memset(head, 0, ID_AT)
    head[0] = ID_AT - CHROM_AT
    memcpy(head + CHROM_AT, &column, 8)
    memcpy(head + LENGTH_AT, &rank, 4)
    return 0


cdef inline void fill_head(
    char* head, int64_t size, int64_t shared, int32_t qual, int64_t infos, int64_t alleles,
    int64_t formats,
) noexcept nogil:
    cdef int64_t own = size - CHROM_AT - shared
    memcpy(head, &shared, 4)
    memcpy(head + 4, &own, 4)
    memcpy(head + QUAL_AT, &qual, 4)
    memcpy(head + INFO_COUNT_AT, &infos, 2)
    memcpy(head + ALLELE_COUNT_AT, &alleles, 2)
    head[<int>SAMPLE_COUNT_AT], head[<int>FORMAT_COUNT_AT] = 1, formats


cdef inline int put_record(
    Encoder* encoder, Buffer* out, int64_t cell, int64_t pos, int64_t last
) except -1 nogil:
    """Fill in the head that was just put. `last` is the position at which GenomicsDB ends it."""
    cdef size_t start = out.size - ID_AT
    cdef const Attribute* fixed = encoder.attributes
    cdef Bytes values = cell_of(encoder, fixed + <int>ID, cell)
    cdef Bytes ref = cell_of(encoder, fixed + <int>REF, cell)
    cdef bint is_block, is_symbolic, has_end
    cdef int64_t index = 0, infos = 0, formats = 0, alleles, shared
    cdef int32_t qual = MISSING_FLOAT
    put_text(out, values.start, values.size)
    encoder.is_plain = values.size == 0 and ref.size == 1
    put_text(out, ref.start, ref.size)
    alleles = 1 + put_alts(out, cell_of(encoder, fixed + <int>ALT, cell), &is_block, &is_symbolic)
    put_filters(encoder, out, cell_of(encoder, fixed + <int>FILTER, cell))
    values = cell_of(encoder, fixed + <int>QUAL, cell)
    if not is_absent(fixed + <int>QUAL, values):
        memcpy(&qual, values.start, 4)
    encoder.is_plain &= (is_block or alleles == 1) and (qual == MISSING_FLOAT or qual == 0)

    # Whether there was an END is not stored: a deletion ends with its REF, and an MNV at its start.
    if last == pos:
        has_end = (is_block or is_symbolic) and ref.size == 1 and not encoder.late_lengths
    else:
        has_end = is_block or is_symbolic or last != pos + ref.size - 1
    if has_end:
        put_number(out, END_KEY)
        put_type(out, INT32 if last <= INT32_MAX else INT64, 1)
        append(out, &last, 8)
        out.size -= 4 * (last <= INT32_MAX)
        infos = 1
    while index < encoder.present_count and not encoder.present[index].per_call:
        infos += put_field(encoder, out, encoder.present[index], cell)
        index += 1
    shared = out.size - start - CHROM_AT
    while index < encoder.present_count:
        formats += put_field(encoder, out, encoder.present[index], cell)
        index += 1
    if infos > MAX_COUNT or formats > MAX_FORMATS or out.size - start > INT32_MAX:
        refuse("the record has too many fields, or over 2 GiB")

    fill_head(out.data + start, out.size - start, shared, qual, infos, alleles, formats)
    return 0


cdef inline int put_block(
    Encoder* encoder, Buffer* out, int64_t cell, int64_t last
) except -1 nogil:
    """As `put_record`, but quicker, for the usual reference block. False for any other record."""
    cdef const Attribute* fixed = encoder.attributes
    cdef const Attribute* each
    cdef Bytes values = cell_of(encoder, fixed + <int>ALT, cell)
    cdef Bytes ref = cell_of(encoder, fixed + <int>REF, cell)
    cdef bint is_star = values.size == 3 and memcmp(values.start, <const char*>"<*>", 3) == 0
    if not (is_star or (values.size == 1 and values.start[0] == c'&')) or ref.size != 1:
        return False
    values = cell_of(encoder, fixed + <int>ID, cell)
    if values.size or cell_of(encoder, fixed + <int>FILTER, cell).size:
        return False
    values = cell_of(encoder, fixed + <int>QUAL, cell)
    cdef int32_t qual = <int32_t>integer_at(values.start, 4), value, bits = 0
    if (qual and qual != ABSENT_FLOAT) or last > INT32_MAX or encoder.late_lengths:
        return False

    cdef size_t start = out.size - ID_AT
    cdef char* p = extend(out, 32 + 32 * encoder.present_count)
    cdef char* head = p - ID_AT
    cdef int64_t index, element, count, formats = 0
    out.size = start + ID_AT
    p[0], p[1], p[2] = CHAR, 0x10 + CHAR, ref.start[0]
    if is_star:
        p[3] = 0x30 + CHAR
        p = <char*>memcpy(p + 4, <const char*>"<*>", 3) + 3
    else:
        p[3] = <char>(0x90 + CHAR)
        p = <char*>memcpy(p + 4, <const char*>"<NON_REF>", 9) + 9
    p[0], p[1], p[2], p[3] = 0, 0x10 + INT8, END_KEY, 0x10 + INT32
    p = <char*>memcpy(p + 4, &last, 4) + 4
    cdef int64_t shared = p - head - CHROM_AT
    for index in range(encoder.present_count):
        each = encoder.present[index]
        if each.cell_bytes == 4 and each.item_bytes == 4:  # most fields, with constant sizes
            values = Bytes(each.values + 4 * cell, 4)
            if integer_at(values.start, 4) == (ABSENT_FLOAT if each.is_float else INT32_MAX):
                continue
        else:
            values = cell_of(encoder, each, cell)
            if is_absent(each, values):
                continue
        count = values.size >> 2
        if not each.per_call or each.key > 127 or each.item_bytes != 4 or count > 14:
            return False
        p[0], p[1] = 0x10 + INT8, each.key
        if each.kind == INTEGERS:
            p[2] = count << 4 | INT16
            for element in range(count):
                value = <int32_t>integer_at(values.start + 4 * element, 4)
                memcpy(p + 3 + 2 * element, &value, 2)
                bits |= value
            p += 3 + 2 * count
        elif each.kind == PHASED_ALLELES and count == 3:
            if integer_at(values.start, 8) or integer_at(values.start + 8, 4):
                return False
            p[2], p[3], p[4] = 0x20 + INT8, 2, 2  # 0/0
            p += 5
        else:
            return False
        formats += 1
    if bits >> 15 or formats > MAX_FORMATS:
        return False
    out.size, encoder.is_plain = start + (p - head), True
    fill_head(head, p - head, shared, <int32_t>MISSING_FLOAT if qual else 0, 1, 2, formats)
    return True
