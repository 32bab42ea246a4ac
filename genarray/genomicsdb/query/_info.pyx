"""Combines the values that the calls of a record have for its site columns."""

cimport cython
from libc.stdint cimport int64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport qsort

from genarray.genomicsdb.query._site cimport Site
from genarray.genomicsdb.query._sweep cimport (
    CONCATENATE, ELEMENTS, FLOAT, MEAN, MEDIAN, NESTED, TEXT, UNION,
    Field, Slot, count_of, values_of,
)
from genarray.genomicsdb.query._text cimport put, put_code, put_values
from genarray.formats.vcf._digits cimport ROOM, as_float, float_code
from genarray.core._buffer cimport append, append_int64, extend, pad_with_zeros, release
from genarray.core._layout cimport MAX_PLOIDY, MISSING, PADDING, length_of


cdef inline int64_t decoded(int64_t code) noexcept nogil:
    return code if code >= 0 else code - PADDING


cdef inline int64_t coded(int64_t number) noexcept nogil:
    return number if number >= 0 else number + PADDING


cdef inline int64_t added(const Field* field, int64_t total, int64_t code) noexcept nogil:
    if total == MISSING or code == MISSING:
        return code if total == MISSING else total
    if field.type == FLOAT:
        return float_code(as_float(total) + as_float(code))
    return coded(decoded(total) + decoded(code))


cdef int compare_integers(const void* left, const void* right) noexcept nogil:
    cdef int64_t one = (<int64_t*>left)[0], other = (<int64_t*>right)[0]
    return (one > other) - (one < other)


cdef int compare_floats(const void* left, const void* right) noexcept nogil:
    cdef float one = as_float((<int64_t*>left)[0]), other = as_float((<int64_t*>right)[0])
    return (one > other) - (one < other) + (one != one) - (other != other)


cdef class InfoWriter(Site):
    def __init__(self, stretch, roles, merger):
        super().__init__(stretch, roles, merger)
        self.roles, self.unions, self.qual = roles, stretch.union, roles.place("QUAL")
        self.depths = [roles.place(key) for key in ("INFO/DP", "FORMAT/MIN_DP", "FORMAT/DP")]

    def __dealloc__(self):
        release(&self.out)
        release(&self.totals)
        release(&self.seen)

    @cython.final
    cdef bint counts(self, const Slot* slot, int64_t field) noexcept nogil:
        """Past its first position, a deletion's INFO no longer counts."""
        return count_of(slot, field) and (field == self.qual or not self.spans(slot))

    @cython.final
    cdef bint put_combined(self, int64_t field) except -1 nogil:
        """Returns whether there was any value to write."""
        cdef const Field* about = self.fields + field
        cdef const int64_t* values
        cdef size_t before = self.out.size
        cdef int64_t index, count, code
        if about.use == UNION:
            self.put_union(field)
        elif about.use == NESTED:
            with gil:
                self.put_nested(field)
        elif about.use == CONCATENATE:
            for index in range(self.member_count):
                if not self.counts(self.member[index], field):
                    continue
                append(&self.out, <const char*>",", self.out.size > before and about.type != TEXT)
                count = self.remap(self.member[index], field, &values)
                put_values(&self.out, about, values, count, self.is_faithful)
        elif about.use == ELEMENTS:
            count = self.add_elements(field)
            if count:
                put_values(&self.out, about, <int64_t*>self.totals.data, count, self.is_faithful)
        else:
            code = self.reduce(field)
            if code != MISSING:
                put_values(&self.out, about, &code, 1, self.is_faithful)
        return self.out.size > before

    @cython.final
    cdef int64_t reduce(self, int64_t field) except? -1 nogil:
        """The sum, mean or median of each call's first value."""
        cdef const Field* about = self.fields + field
        cdef int64_t index, code, count = 0, total = MISSING
        self.totals.size = 0
        for index in range(self.member_count):
            if self.counts(self.member[index], field):
                code = values_of(self.member[index], field)[0]
                if code != MISSING:
                    append_int64(&self.totals, code)
                    count, total = count + 1, added(about, total, code)
        if count and about.use == MEDIAN:
            if about.type == FLOAT:
                qsort(self.totals.data, count, sizeof(int64_t), compare_floats)
            else:
                qsort(self.totals.data, count, sizeof(int64_t), compare_integers)
            return (<int64_t*>self.totals.data)[count // 2]
        if count and about.use == MEAN:
            if about.type == FLOAT:
                return float_code(as_float(total) / count)
            return coded(decoded(total) // count)
        return total

    @cython.final
    cdef int64_t add_elements(self, int64_t field) except -1 nogil:
        """Leaves the sums in `totals`, and returns their number."""
        cdef const int64_t* values
        cdef int64_t* totals
        cdef int64_t index, element, count, width = 0
        cdef bint is_there = False
        self.totals.size = 0
        for index in range(self.member_count):
            if not self.counts(self.member[index], field):
                continue
            count = self.remap(self.member[index], field, &values)
            while width < count:
                append_int64(&self.totals, MISSING)
                width += 1
            totals = <int64_t*>self.totals.data
            for element in range(count):
                totals[element] = added(self.fields + field, totals[element], values[element])
                is_there |= values[element] != MISSING
        return width if is_there else 0

    @cython.final
    cdef int put_union(self, int64_t field) except -1 nogil:
        cdef int64_t index, text, place, count = 0
        self.seen.size = 0
        for index in range(self.member_count):
            if count_of(self.member[index], field):
                text, place = values_of(self.member[index], field)[0], 0
                while place < count and (<int64_t*>self.seen.data)[place] != text:
                    place += 1
                if place == count:
                    append_int64(&self.seen, text)
                    count += 1
        if count:
            with gil:
                united = <bytes>self.unions(self.seen.data[: self.seen.size])
                append(&self.out, <const char*>united, len(united))
        return 0

    @cython.final
    cdef int put_nested(self, int64_t field) except -1:
        cdef const Field* about = self.fields + field
        cdef const Slot* slot
        cdef int64_t index, token
        calls = []
        for index in range(self.member_count):
            slot = self.member[index]
            if self.counts(slot, field):
                token = values_of(slot, field)[0]
                text = (about.tokens.values + about.tokens.offsets[token])[
                    : length_of(about.tokens, token)
                ]
                order = None if self.maps == NULL else self.merged.orders[slot.entry]
                calls.append((text, order, slot.share, slot.shares))
        if calls:
            combined = <bytes>self.roles[field].combine(calls)
            append(&self.out, <const char*>combined, len(combined))
        return 0

    @cython.final
    cdef int put_depth(self) except -1 nogil:
        """Each call gives the first that it has of INFO/DP, MIN_DP and FORMAT/DP; one must have a DP."""
        cdef int64_t index, choice, field, code, total = 0
        cdef const Slot* slot
        cdef bint has_dp = False
        for index in range(self.member_count):
            slot = self.member[index]
            has_dp |= count_of(slot, self.depths[0]) + count_of(slot, self.depths[2]) > 0
            for choice in range(3):
                field = self.depths[choice]
                if count_of(slot, field) and self.fields[field].type != TEXT:
                    code = values_of(slot, field)[0]
                    if code != MISSING:
                        if self.fields[field].type == FLOAT:
                            code = coded(<int64_t>as_float(code))
                        total += decoded(code)
                        break
        if has_dp and total > 0:
            append(&self.out, <const char*>"DP=", 3)
            put_code(&self.out, total)
            put(&self.out, c';')
        return 0

    @cython.final
    cdef int put_allele_counts(self) except -1 nogil:
        cdef int64_t alleles[MAX_PLOIDY]
        cdef int64_t index, k, called = 0
        cdef char* p
        self.totals.size = 0
        pad_with_zeros(&self.totals, self.allele_count * sizeof(int64_t))
        cdef int64_t* counts = <int64_t*>self.totals.data
        for index in range(self.member_count):
            for k in range(self.genotype(self.member[index], False, alleles)):
                if alleles[k] >= 0:
                    counts[alleles[k]] += 1
                    called += 1
        for index in range(1, self.allele_count):
            append(&self.out, <const char*>"AC=", 3 * (index == 1))
            append(&self.out, <const char*>",", index > 1)
            put_code(&self.out, counts[index])
        append(&self.out, <const char*>";", self.allele_count > 1)
        append(&self.out, <const char*>"AN=", 3)
        put_code(&self.out, called)
        for index in range(1, self.allele_count if called else 0):
            append(&self.out, <const char*>";AF=", 4 * (index == 1))
            append(&self.out, <const char*>",", index > 1)
            p = extend(&self.out, ROOM)
            p += snprintf(p, ROOM, "%g", <double>counts[index] / called)
            self.out.size = p - self.out.data
        return put(&self.out, c';')
