"""Copies segments into new ones, without the callsets that are dead, a bounded step at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genarray.core.batch import BLOCK_LENGTH, BLOCK_SHAPE, Batch, Blocks, BlockShape, Records
from genarray.core.contigs import COLUMN_LIMIT, ContigMap
from genarray.core.fields import is_per_call
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import MISSING, MISSING_FLOAT, Ragged, expand, narrowed, offsets_of
from genarray.storage.segment.manifest import Spans
from genarray.storage.segment.reader import Segment, cut_by_size

_TAB = ord("\t")


class Input(NamedTuple):
    segment: Segment
    is_live: NDArray[np.bool_]  # by callset
    renumbered: Int64s  # each callset's number in the new segments


@dataclass
class Output:
    """What one new segment is to hold."""

    records: list[Records] = field(default_factory=list)
    blocks: list[Blocks] = field(default_factory=list)
    shapes: dict[BlockShape, int] = field(default_factory=dict)

    def spans(self, source_of: Int64s, contigs: ContigMap) -> Spans:
        batches = (*self.records, *self.blocks)
        starts = np.concatenate([batch.starts for batch in batches])
        stops = np.concatenate([batch.stops for batch in batches])
        sources = source_of[np.concatenate([batch.cells["callset"] for batch in batches])]
        pairs, groups = np.unique(
            sources * len(contigs) + contigs.locate(starts)[0], return_inverse=True
        )
        firsts, lasts = np.full(len(pairs), COLUMN_LIMIT), np.zeros(len(pairs), np.int64)
        np.minimum.at(firsts, groups, starts)
        np.maximum.at(lasts, groups, stops)
        spans: Spans = {}
        for pair, first, last in zip(pairs.tolist(), firsts.tolist(), lasts.tolist(), strict=True):
            spans.setdefault(pair // len(contigs), []).append((first, last))
        return spans


def rewritten(
    inputs: Sequence[Input], step_bytes: int, on_step: Callable[[float], None]
) -> Iterator[Output]:
    steps = [(0, COLUMN_LIMIT)]
    if sum(each.segment.raw_bytes for each in inputs) > step_bytes:
        steps = list(cut_by_size((each.segment for each in inputs), *steps[0], step_bytes))
    for number, step in enumerate(steps):
        output, columns = Output(), Intervals.of([step])
        for each in inputs:
            for info in each.segment.manifest.arrays:
                batch = each.segment.starting_in(info, columns)
                if not (batch and (batch := _live_part(batch, each))):
                    continue
                if info.holds_blocks:
                    _add_blocks(output, batch, each.segment.manifest.shapes)
                else:
                    filled = {name: c for name, c in batch.columns.items() if len(c.values)}
                    output.records.append(Records(batch.cells, filled))
        if output.records or output.blocks:
            yield output
        on_step((number + 1) / len(steps))


def _live_part(batch: Batch, origin: Input) -> Batch:
    before = offsets_of(origin.is_live)
    live_counts = (
        before[batch.cells["callset"] + batch.cells["size"]] - before[batch.cells["callset"]]
    )
    batch = batch.take(np.flatnonzero(live_counts))
    if (live_counts[live_counts > 0] < batch.cells["size"]).any():
        for name in filter(is_per_call, batch.columns):
            batch.columns[name] = _blanked(batch.columns[name], batch, origin.is_live)
    batch.cells["callset"] = origin.renumbered[batch.cells["callset"]]
    return batch


def _blanked(column: Ragged, batch: Batch, is_live: NDArray[np.bool_]) -> Ragged:
    """A band keeps its size, so that removals do not break it up; the dead have no values."""
    firsts, sizes = batch.cells["callset"], batch.cells["size"]
    if column.is_text:
        return _blanked_text(column, firsts, is_live)
    dead = np.flatnonzero(~is_live)
    low = dead.searchsorted(firsts)
    cells, nth = expand(dead.searchsorted(firsts + sizes) - low)
    starts = column.offsets[cells] + dead[low[cells] + nth] - firsts[cells]
    counts, values = column.lengths[cells] // sizes[cells], column.values.copy()
    for element in range(counts.max(initial=0)):
        places = (starts + element * sizes[cells])[counts > element]
        values[places] = MISSING_FLOAT if values.dtype.kind == "f" else MISSING
    return Ragged(column.offsets, values)


def _blanked_text(column: Ragged, firsts: Int64s, is_live: NDArray[np.bool_]) -> Ragged:
    filled = np.flatnonzero(column.lengths)
    tabs = np.flatnonzero(column.values == _TAB)
    # Each sample's text ends at a tab or with its cell, and the next starts there.
    starts = np.sort(np.concatenate([column.offsets[filled], tabs + 1]))
    stops = np.sort(np.concatenate([column.offsets[filled + 1], tabs]))
    cells, slots = expand(np.diff(tabs.searchsorted(column.offsets))[filled] + 1)
    dead = ~is_live[firsts[filled][cells] + slots]
    texts, places = expand((stops - starts)[dead])
    dropped = starts[dead][texts] + places
    return Ragged(
        column.offsets - dropped.searchsorted(column.offsets), np.delete(column.values, dropped)
    )


def _add_blocks(output: Output, batch: Batch, shapes: list[BlockShape]) -> None:
    lengths = batch.columns[BLOCK_LENGTH]
    stored = batch.columns.get(BLOCK_SHAPE)
    codes = np.zeros(len(lengths.values), np.int8) if stored is None else stored.values
    renumbered = np.zeros(len(shapes), np.int64)
    for code in np.flatnonzero(np.bincount(codes)).tolist():
        renumbered[code] = output.shapes.setdefault(shapes[code], len(output.shapes))
    columns = {BLOCK_LENGTH: lengths} | batch.columns
    columns[BLOCK_SHAPE] = Ragged(lengths.offsets, narrowed(renumbered)[codes])
    # All the columns have the same offsets, which need be held only once.
    shared = {
        name: Ragged(lengths.offsets, c.values) for name, c in columns.items() if c.values.any()
    }
    output.blocks.append(Blocks(batch.cells, shared))
