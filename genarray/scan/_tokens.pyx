"""Cuts stored text into tokens, so that it can be moved about as integers are."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from genarray.core._buffer cimport Buffer, append, append_int64, drain, extend, release
from genarray.core._layout cimport MISSING, PADDING, View, view_of

import numpy as np

from genarray.core.ragged import Ragged


def tokenise(column, const int64_t[::1] sizes, const uint8_t[::1] are_lists):
    cdef View view = view_of(column)
    cdef Buffer text = Buffer(NULL, 0, 0), text_lengths = text, codes = text
    cdef int64_t[::1] lengths = np.zeros(sizes.shape[0], np.int64)
    cdef int64_t cell, size, slot, element, first, i
    cdef int32_t count = 0, code
    cdef int32_t* plane
    cdef const char* p
    cdef const char* start
    cdef const char* end
    try:
        with nogil:
            for cell in range(sizes.shape[0]):
                p, end = view.values + view.offsets[cell], view.values + view.offsets[cell + 1]
                size, slot, element, first = sizes[cell], 0, 0, codes.size // sizeof(int32_t)
                if p == end:
                    continue
                while p <= end and slot < size:
                    start = p
                    while p < end and p[0] != c'\t' and not (are_lists[cell] and p[0] == c','):
                        p += 1
                    if p == start or (p == start + 1 and start[0] == c'.'):
                        code = MISSING
                    else:
                        code, count = count, count + 1
                        if p == start + 1 and start[0] == c';':  # a key that had no value
                            start = p
                        append(&text, start, p - start)
                        append_int64(&text_lengths, p - start)
                    if element * size == lengths[cell]:
                        plane = <int32_t*>extend(&codes, size * sizeof(int32_t))
                        for i in range(size):
                            plane[i] = PADDING
                        lengths[cell] += size
                    (<int32_t*>codes.data)[first + element * size + slot] = code
                    if p < end and p[0] == c',':
                        element += 1
                    else:
                        slot, element = slot + 1, 0
                    p += 1
        tokens = Ragged.from_lengths(drain(&text_lengths, np.int64), drain(&text, np.uint8))
        coded = Ragged.from_lengths(np.asarray(lengths), drain(&codes, np.int32))
        return Ragged(coded.offsets, coded.values, tokens)
    finally:
        release(&text)
        release(&text_lengths)
        release(&codes)
