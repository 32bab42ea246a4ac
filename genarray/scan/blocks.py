"""Turns stored runs of reference blocks back into records."""

from collections.abc import Collection, Sequence

import numpy as np

from genarray.core import batch as names
from genarray.core.batch import Batch, BlockShape, Records, block_column
from genarray.core.contigs import ContigMap
from genarray.core.fields import END, GT
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import MISSING_FLOAT, Array, Ragged
from genarray.scan import _blocks as _runs

_ALWAYS = (names.BLOCK_LENGTH, names.BLOCK_GAP, names.BLOCK_SHAPE)


def is_needed(attribute: str, keys: Collection[str]) -> bool:
    return attribute in _ALWAYS or attribute in keys or attribute.rpartition("[")[0] in keys


def find_blocks(runs: Batch, chosen: Int64s, columns: Intervals) -> Int64s:
    """Three rows: for each block that overlaps the columns, its run, its place and its column."""
    lengths, gaps = runs.columns[names.BLOCK_LENGTH], runs.columns.get(names.BLOCK_GAP)
    return _runs.find_blocks(
        chosen,
        runs.starts,
        lengths.offsets,
        lengths.values,
        np.zeros(len(lengths.values), np.int8) if gaps is None else gaps.values,
        columns.starts,
        columns.stops,
    )


def block_records(
    runs: Batch,
    chosen: Int64s,
    columns: Intervals,
    shapes: Sequence[BlockShape],
    keys: Collection[str],
    contigs: ContigMap,
) -> Records:
    """The blocks of the chosen runs that overlap the columns, with the given fields.

    Their REF is N, unless the keys have BLOCK_REF.
    """
    run, block, start = np.ascontiguousarray(find_blocks(runs, chosen, columns))

    def values(name: str) -> Array:
        stored = runs.columns.get(name)
        return np.zeros(len(block), np.int8) if stored is None else stored.values.take(block)

    shape = values(names.BLOCK_SHAPE).astype(np.int64)
    cells = runs.cells.take(run)
    cells["column"], cells["span"], cells["is_block"] = start, values(names.BLOCK_LENGTH), True
    quals = [MISSING_FLOAT if each.qual is None else each.qual for each in shapes]
    cells["qual"] = np.array(quals, np.float32)[shape]

    alleles = Ragged.from_texts(f"N,{each.alt}" if each.alt else "N" for each in shapes).take(shape)
    if names.BLOCK_REF in keys:
        alleles.values[alleles.offsets[:-1]] = values(names.BLOCK_REF)
    result = {names.ALLELES: alleles}
    if names.FILTER in keys:
        result[names.FILTER] = Ragged.from_texts(each.filter for each in shapes).take(shape)
    if GT in keys:
        codes = np.array([code for each in shapes for code in each.gt], np.int8)
        result[GT] = Ragged.from_lengths(np.array([len(each.gt) for each in shapes]), codes).take(
            shape
        )
    if END in keys:
        has_end = np.array([each.has_end for each in shapes])[shape]
        ends = contigs.locate(start + cells["span"] - 1)[1]
        result[END] = Ragged.from_lengths(has_end, ends[has_end])
    for key in {key for each in shapes for key in each.flags if key in keys}:
        result[key] = Ragged.from_texts(";" if key in each.flags else "" for each in shapes).take(
            shape
        )
    for key in {key for each in shapes for key, _ in each.integers if key in keys}:
        counts = np.array([dict(each.integers).get(key, 0) for each in shapes])
        table = np.stack([values(block_column(key, n)) for n in range(counts.max())], axis=1)
        if counts.min() < counts.max():
            table = table[np.arange(counts.max()) < counts[shape, None]]
        result[key] = Ragged.from_lengths(counts[shape], table.ravel())
    return Records(cells, result)
