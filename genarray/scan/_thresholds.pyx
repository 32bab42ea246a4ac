"""Finds the calls that rest on too little, and makes no-calls of them."""

from libc.math cimport NAN, isnan
from libc.stdint cimport int64_t, uint8_t

from genarray.core._genotypes cimport FIRST, SLASH, code_of
from genarray.core._layout cimport (
    BLOCK, MISSING, PADDING, Cell, View, as_float, as_integer, cells_of, length_of, load, store,
    view_of,
)

cdef struct Numbers:
    View view
    bint are_floats


cdef Numbers numbers_of(column) except *:
    return Numbers(view_of(column), column.values.dtype.kind == "f")


cdef inline double first_value(Numbers* numbers, int64_t cell, int64_t slot) noexcept nogil:
    if length_of(numbers.view, cell) == 0:
        return NAN
    cdef int64_t code = load(numbers.view, numbers.view.offsets[cell] + slot)
    if code == MISSING or code == PADDING:
        return NAN
    return <double>as_float(code) if numbers.are_floats else <double>as_integer(code)


def find_failures(
    cells, gq, dp, min_dp, double least_gq, double least_depth, bint needs_reads, uint8_t[::1] fails
):
    cdef const Cell* all_cells = cells_of(cells)
    cdef Numbers qualities = numbers_of(gq), depths = numbers_of(dp), lowest = numbers_of(min_dp)
    cdef int64_t cell, slot, call = 0, count = len(cells)
    cdef bint tests_gq = not isnan(least_gq), tests_depth = not isnan(least_depth), tests_reads
    cdef double quality, depth
    with nogil:
        for cell in range(count):
            tests_reads = needs_reads and all_cells[cell].is_block == BLOCK
            for slot in range(all_cells[cell].size if tests_reads or tests_gq or tests_depth else 0):
                quality, depth = first_value(&qualities, cell, slot), first_value(&depths, cell, slot)
                if isnan(depth):
                    depth = first_value(&lowest, cell, slot)
                fails[call + slot] = (
                    (tests_reads & ((quality == 0) | (depth == 0)))
                    | (tests_gq & (not quality >= least_gq))
                    | (tests_depth & (not depth >= least_depth))
                )
            call += all_cells[cell].size


def uncall(cells, genotypes, const uint8_t[::1] fails):
    cdef const Cell* all_cells = cells_of(cells)
    cdef View view = view_of(genotypes)
    cdef int64_t cell, slot, at, size, call = 0, count = len(cells)
    with nogil:
        for cell in range(count):
            size = all_cells[cell].size
            for slot in range(size):
                if not fails[call + slot]:
                    continue
                at = view.offsets[cell] + slot
                while at < view.offsets[cell + 1] and load(view, at) != PADDING:
                    store(view, at, code_of(MISSING, SLASH if at >= view.offsets[cell] + size else FIRST))
                    at += size
            call += size
