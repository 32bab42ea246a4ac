"""Trims and left-aligns pairs of alleles."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcmp

from genarray.core._buffer cimport Buffer, append, drain, release
from genarray.core._layout cimport View, length_of, view_of

cdef enum:  # as in normalise.py
    ALIGNED = 0
    CONTRADICTS = 1
    NEEDS_MORE = 2


cdef inline char base_at(const char* allele, const char* origin, int64_t at) noexcept nogil:
    """An allele goes on to its left as the reference does."""
    return allele[at] if at >= 0 else origin[at]


cdef int emit(
    Buffer* text, const char* allele, const char* origin, int64_t start, int64_t stop
) except -1 nogil:
    if start < 0:
        append(text, origin + start, min(stop, 0) - start)
    if stop > 0:
        append(text, allele + max(start, 0), stop - max(start, 0))
    return 0


def align(
    refs,
    alts,
    const uint8_t[::1] bases,
    const int64_t[::1] origins,
    const int64_t[::1] room,
    const int64_t[::1] positions,
    int64_t[:, ::1] results,
):
    cdef View ref_view = view_of(refs), alt_view = view_of(alts)
    cdef Buffer ref_text = Buffer(NULL, 0, 0), alt_text = Buffer(NULL, 0, 0)
    cdef const char *ref
    cdef const char *alt
    cdef const char *origin
    cdef int64_t i, start, ref_stop, alt_stop, outcome
    try:
        with nogil:
            for i in range(origins.shape[0]):
                ref = ref_view.values + ref_view.offsets[i]
                alt = alt_view.values + alt_view.offsets[i]
                origin = <const char*>&bases[origins[i]]
                start, ref_stop, alt_stop = 0, length_of(ref_view, i), length_of(alt_view, i)
                outcome = CONTRADICTS if memcmp(ref, origin, ref_stop) else ALIGNED
                while outcome == ALIGNED and (
                    base_at(ref, origin, ref_stop - 1) == base_at(alt, origin, alt_stop - 1)
                ):
                    if min(ref_stop, alt_stop) - start == 1:
                        if positions[i] + start == 1:
                            break
                        if -start == room[i]:
                            outcome = NEEDS_MORE
                            break
                        start -= 1
                    ref_stop -= 1
                    alt_stop -= 1
                while outcome == ALIGNED and min(ref_stop, alt_stop) - start > 1 and (
                    base_at(ref, origin, start) == base_at(alt, origin, start)
                ):
                    start += 1
                emit(&ref_text, ref, origin, start, ref_stop)
                emit(&alt_text, alt, origin, start, alt_stop)
                results[i, 0], results[i, 1] = outcome, start
                results[i, 2], results[i, 3] = ref_stop - start, alt_stop - start
        return drain(&ref_text, "u1"), drain(&alt_text, "u1")
    finally:
        release(&ref_text)
        release(&alt_text)
