"""Joins columns into the lines of a TSV."""

from libc.stdint cimport int64_t

from genarray.core._buffer cimport Buffer, append, extend, release
from genarray.core._layout cimport View, address, length_of, load, view_of
from genarray.formats.vcf._digits cimport ROOM, put_integer

cdef struct Column:
    View numbers
    View texts  # without offsets if the numbers stand for themselves


def tsv_lines(columns, int64_t rows):
    cdef Buffer listed = Buffer(NULL, 0, 0), out = Buffer(NULL, 0, 0)
    cdef int64_t row, at, number, count = len(columns)
    cdef Column* column
    cdef char* end
    try:
        for numbers, texts in columns:
            column = <Column*>extend(&listed, sizeof(Column))
            column.numbers = View(NULL, address(numbers), numbers.itemsize)
            column.texts = View(NULL, NULL, 0) if texts is None else view_of(texts)
        with nogil:
            for row in range(rows):
                for at in range(count):
                    column = <Column*>listed.data + at
                    number = load(column.numbers, row)
                    if column.texts.offsets:
                        end = column.texts.values + column.texts.offsets[number]
                        append(&out, end, length_of(column.texts, number))
                    else:
                        end = put_integer(extend(&out, ROOM), number)
                        out.size = end - out.data
                    extend(&out, 1)[0] = c'\t' if at + 1 < count else c'\n'
        return out.data[: out.size] if out.size else b""
    finally:
        release(&listed)
        release(&out)
