"""Cuts batches down to a scope, for a source that cannot choose its records as it reads them."""

import numpy as np

from genarray.core.batch import BLOCK_GAP, BLOCK_LENGTH, Blocks, Records
from genarray.core.intervals import Int64s, distinct
from genarray.core.ragged import Array, Ragged, narrowed
from genarray.formats.source import Scope


def scoped_records(records: Records, scope: Scope) -> Records:
    return records.take(np.flatnonzero(scope.takes(records.starts, records.stops)))


def scoped_blocks(blocks: Blocks, scope: Scope) -> Blocks:
    """Each run keeps those of its blocks that are in the scope."""
    if not blocks:
        return blocks
    return chosen_blocks(blocks, scope.takes(*block_bounds(blocks)))


def chosen_blocks(blocks: Blocks, is_kept: Array, breaks: Array | None = None) -> Blocks:
    """With only the blocks that are kept. Each of those that `breaks` marks begins a run."""
    kept, bounds = np.flatnonzero(is_kept), blocks.columns[BLOCK_LENGTH].offsets
    if len(kept) == len(is_kept) and breaks is None:
        return blocks
    starts, stops = (each[kept] for each in block_bounds(blocks))
    offsets = kept.searchsorted(bounds)
    offsets = distinct(offsets if breaks is None else np.append(offsets, breaks[kept].nonzero()))
    cells = blocks.cells.take(bounds.searchsorted(kept[offsets[:-1]], "right") - 1)
    cells["column"] = starts[offsets[:-1]]
    cells["span"] = stops[offsets[1:] - 1] - cells["column"]
    gaps = starts - np.roll(stops, 1)
    gaps[offsets[:-1]] = 0
    columns = {name: Ragged(offsets, each.values[kept]) for name, each in blocks.columns.items()}
    return Blocks(cells, columns | {BLOCK_GAP: Ragged(offsets, narrowed(gaps))})


def block_bounds(blocks: Blocks) -> tuple[Int64s, Int64s]:
    """The column at which each block of each run starts, and the one after its last."""
    lengths = blocks.columns[BLOCK_LENGTH]
    steps = lengths.values.astype(np.int64)
    if BLOCK_GAP in blocks.columns:
        steps += blocks.columns[BLOCK_GAP].values
    reached = steps.cumsum()
    origins = blocks.starts - np.append(0, reached)[lengths.offsets[:-1]]
    stops = reached + origins.repeat(lengths.lengths)
    return stops - lengths.values, stops
