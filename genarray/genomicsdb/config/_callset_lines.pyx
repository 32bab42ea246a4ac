"""The lines of a callsets.json as genarray writes them, without an object for each sample."""

from cpython.ref cimport Py_DECREF, PyObject
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcmp, memcpy, strlen

from genarray.core._layout cimport View, length_of, view_of

import numpy as np

cdef extern from *:
    """
    #define LINE_NAME "    {\\"sample_name\\": \\""
    #define LINE_ROW "\\", \\"row_idx\\": "
    #define LINE_INDEX ", \\"idx_in_file\\": "
    #define LINE_FILE ", \\"filename\\": \\""
    #define LINE_FILES ", \\"filenames\\": [\\""
    #define LINE_NEXT_FILE "\\", \\""
    """
    const char* LINE_NAME
    const char* LINE_ROW
    const char* LINE_INDEX
    const char* LINE_FILE
    const char* LINE_FILES
    const char* LINE_NEXT_FILE

cdef extern from "Python.h":
    PyObject* new_bytes "PyBytes_FromStringAndSize"(const char*, Py_ssize_t) except NULL
    char* text_of "PyBytes_AS_STRING"(PyObject*)
    int _PyBytes_Resize(PyObject**, Py_ssize_t) except -1

cdef enum:
    MOST_DIGITS = 18
    MOST_FIXED_BYTES = 128  # of a line, besides its name and its paths


cdef struct Cursor:
    const char* at
    const char* end


cdef inline bint _skip(Cursor* text, const char* expected) noexcept nogil:
    cdef Py_ssize_t size = strlen(expected)
    if text.end - text.at < size or memcmp(text.at, expected, size) != 0:
        return False
    text.at += size
    return True


cdef inline int64_t _number(Cursor* text) noexcept nogil:
    """-1 unless JSON has a whole number there."""
    cdef const char* first = text.at
    cdef int64_t value = 0
    while text.at < text.end and c'0' <= text.at[0] <= c'9' and text.at - first < MOST_DIGITS:
        value = 10 * value + (text.at[0] - c'0')
        text.at += 1
    return -1 if text.at == first or (first[0] == c'0' and text.at - first > 1) else value


cdef inline Py_ssize_t _string(Cursor* text) noexcept nogil:
    """Goes to its closing quote, and returns its size, or 0 if it has none."""
    cdef const char* first = text.at
    cdef const char* quote = first
    cdef Py_ssize_t slashes
    while True:
        quote = <const char*>memchr(quote, c'"', text.end - quote)
        if quote == NULL:
            return 0
        slashes = 0
        while quote - slashes > first and quote[-1 - slashes] == c'\\':
            slashes += 1
        if slashes % 2 == 0:
            text.at = quote
            return quote - first
        quote += 1


def split_lines(bytes content, Py_ssize_t start, Py_ssize_t stop):
    cdef Cursor text = Cursor(<const char*>content + start, <const char*>content + stop)
    # Pages that are not written to take no memory.
    cdef int64_t most = (stop - start) // 16 + 16
    cdef int64_t[:, ::1] columns = np.empty((5, most + 1), np.int64)
    cdef int64_t[::1] name_ends = columns[0], path_ends = columns[1]
    name_bytes, path_bytes = np.empty((2, stop - start + 1), np.uint8)
    cdef uint8_t[::1] names = name_bytes, paths = path_bytes
    cdef int64_t count = 0, sources = 0, row, index
    cdef Py_ssize_t name_size, size
    cdef const char* name
    cdef bint has_several
    name_ends[0] = path_ends[0] = 0
    while True:
        if not _skip(&text, LINE_NAME):
            return None
        name = text.at
        name_size = _string(&text)
        row = _number(&text) if name_size and _skip(&text, LINE_ROW) else -1
        index = _number(&text) if row >= 0 and _skip(&text, LINE_INDEX) else -1
        has_several = _skip(&text, LINE_FILES)
        if index < 0 or not (has_several or _skip(&text, LINE_FILE)):
            return None
        while True:
            size = _string(&text)
            if not size or count == most or name_ends[count] + name_size > stop - start:
                return None
            # The samples of a joint file follow each other.
            if not (
                sources
                and size == path_ends[sources] - path_ends[sources - 1]
                and memcmp(&paths[path_ends[sources - 1]], text.at - size, size) == 0
            ):
                memcpy(&paths[path_ends[sources]], text.at - size, size)
                path_ends[sources + 1] = path_ends[sources] + size
                sources += 1
            memcpy(&names[name_ends[count]], name, name_size)
            name_ends[count + 1] = name_ends[count] + name_size
            columns[2, count], columns[3, count], columns[4, count] = row, sources - 1, index
            count += 1
            if not (has_several and _skip(&text, LINE_NEXT_FILE)):
                break
        if not (_skip(&text, b'"]}') if has_several else _skip(&text, b'"}')):
            return None
        if text.at == text.end:
            break
        if not _skip(&text, b",\n"):
            return None
    found = np.asarray(columns)
    return (
        (found[0, : count + 1].copy(), name_bytes[: name_ends[count]]),
        found[2:, :count].copy(),
        (found[1, : sources + 1].copy(), path_bytes[: path_ends[sources]]),
    )


def unusual(column, bint are_paths):
    cdef View view = view_of(column)
    cdef int64_t cell, at, size, count = len(column)
    cdef const uint8_t* text
    cdef uint8_t odd
    marks = np.empty(count, np.uint8)
    cdef uint8_t[::1] is_odd = marks
    with nogil:
        for cell in range(count):
            text, size = <const uint8_t*>view.values + view.offsets[cell], length_of(view, cell)
            odd = size == 0
            for at in range(size):
                odd |= (<uint8_t>(text[at] - 32) > 94) | (text[at] == c'"') | (text[at] == c'\\')
            if are_paths and size:
                odd |= (text[0] != c'/') | (text[size - 1] == c'/')
                for at in range(size - 1):
                    odd |= (text[at] == c'/') & ((text[at + 1] == c'/') | (text[at + 1] == c'.'))
            is_odd[cell] = odd
    return np.flatnonzero(marks)


cdef inline char* _put(char* out, const char* text) noexcept nogil:
    memcpy(out, text, strlen(text))
    return out + strlen(text)


cdef inline char* _put_cell(char* out, View* view, int64_t cell) noexcept nogil:
    memcpy(out, view.values + view.offsets[cell], length_of(view[0], cell))
    return out + length_of(view[0], cell)


cdef inline char* _put_number(char* out, int64_t value) noexcept nogil:
    cdef int64_t rest = value // 10
    cdef char* end = out + 1
    while rest:
        rest, end = rest // 10, end + 1
    for rest in range(end - out):
        end[-1 - rest] = c'0' + value % 10
        value //= 10
    return end


def joined_lines(
    bytes before,
    names,
    const int64_t[::1] rows,
    const int64_t[::1] sources,
    const int64_t[::1] indexes,
    paths,
    bytes after,
):
    cdef View name_view = view_of(names), path_view = view_of(paths)
    cdef int64_t first = 0, stop, at, count = len(names)
    size = names.offsets[count] + paths.lengths[sources].sum() + MOST_FIXED_BYTES * count
    cdef const char* opening = before
    cdef const char* ending = after
    cdef PyObject* room = new_bytes(NULL, len(before) + size + len(after))
    cdef char* out = _put(text_of(room), opening)
    while first < count:
        stop = first + 1
        while stop < count and rows[stop] == rows[first] and indexes[stop] == indexes[first]:
            stop += 1
        out = _put_cell(_put(out, LINE_NAME), &name_view, first)
        out = _put_number(_put(out, LINE_ROW), rows[first])
        out = _put_number(_put(out, LINE_INDEX), indexes[first])
        out = _put(out, LINE_FILES if stop > first + 1 else LINE_FILE)
        out = _put_cell(out, &path_view, sources[first])
        for at in range(first + 1, stop):
            out = _put_cell(_put(out, LINE_NEXT_FILE), &path_view, sources[at])
        out = _put(out, b'"]}') if stop > first + 1 else _put(out, b'"}')
        out = _put(out, b",\n") if stop < count else out
        first = stop
    _PyBytes_Resize(&room, _put(out, ending) - text_of(room))  # a copy would double the memory
    content = <object>room
    Py_DECREF(content)
    return content
