"""Copies segments into new ones, without the callsets that are dead, a bounded step at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genarray.core.batch import (
    BLOCK_LENGTH,
    BLOCK_SHAPE,
    Batch,
    Blocks,
    BlockShape,
    Records,
    spans_of,
)
from genarray.core.contigs import COLUMN_LIMIT, ContigMap
from genarray.core.fields import is_per_call
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import (
    MISSING,
    MISSING_FLOAT,
    Ragged,
    expand,
    narrowed,
    offsets_of,
)
from genarray.runtime.tuning import Tuning
from genarray.storage.segment.reader import Segment, cut_by_size
from genarray.storage.segment.writer import Content

_TAB = ord("\t")


class Input(NamedTuple):
    segment: Segment
    is_live: NDArray[np.bool_]  # by callset
    renumbered: Int64s  # each callset's number in the new segments


class _Step(NamedTuple):
    layer: int  # of groups that go side by side, as in a load
    start: int
    group: int
    stop: int


class Rewriting:
    """`source_of` has the source of each callset of the new segments."""

    def __init__(
        self, inputs: Sequence[Input], source_of: Int64s, contigs: ContigMap, tuning: Tuning
    ) -> None:
        self._source_of, self._contigs = source_of, contigs
        self._shapes: dict[BlockShape, int] = {}
        self._groups = _by_group(inputs, source_of, tuning.batch_sources)
        width = max(tuning.open_sources // tuning.batch_sources, 1)
        self._steps = sorted(
            _Step(group // width, start, group, stop)
            for group, members in self._groups.items()
            for start, stop in _cuts([each.segment for each in members], tuning.held_bytes)
        )

    def shapes(self) -> list[BlockShape]:
        """Of the blocks so far."""
        return list(self._shapes)

    def contents(self, on_step: Callable[[float], None]) -> Iterator[Content]:
        for done, step in enumerate(self._steps, 1):
            content, columns = Content(), Intervals.of([(step.start, step.stop)])
            for each in self._groups[step.group]:
                self._copy(each, columns, content)
            if content:
                batches = [*content.records, *content.blocks]
                content.spans.append(spans_of(batches, self._source_of, self._contigs))
                yield content
            on_step(done / len(self._steps))

    def _number(self, shape: BlockShape) -> int:
        return self._shapes.setdefault(shape, len(self._shapes))

    def _copy(self, origin: Input, columns: Intervals, content: Content) -> None:
        manifest = origin.segment.manifest
        for info in manifest.arrays:
            if not (batch := origin.segment.starting_in(info, columns)):
                continue
            batch = _live_part(batch, origin)
            if info.holds_blocks:
                content.blocks.append(as_blocks(batch, manifest.shapes, self._number))
            else:
                content.records.append(as_records(batch))


def _by_group(inputs: Sequence[Input], source_of: Int64s, size: int) -> dict[int, list[Input]]:
    """The inputs' live callsets, by the group of sources that they will share tiles with."""
    groups: dict[int, list[Input]] = {}
    for each in inputs:
        first, stop = each.segment.callset_range
        live = first + np.flatnonzero(each.is_live[first:stop])
        numbers = source_of[each.renumbered[live]] // size
        for number in np.unique(numbers).tolist():
            own = each.segment.only(Intervals.points(live[numbers == number]))
            groups.setdefault(number, []).append(each._replace(segment=own))
    return groups


def _cuts(segments: list[Segment], size: int) -> list[tuple[int, int]]:
    if sum(each.raw_bytes for each in segments) <= size:
        return [(0, COLUMN_LIMIT)]
    return list(cut_by_size(segments, 0, COLUMN_LIMIT, size))


def _live_part(batch: Batch, origin: Input) -> Batch:
    """Of cells that each have some live callset."""
    before, firsts = offsets_of(origin.is_live), batch.cells["callset"]
    if (before[firsts + batch.cells["size"]] - before[firsts] < batch.cells["size"]).any():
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


def as_records(batch: Batch) -> Records:
    """Stored cells, for another segment."""
    return Records(batch.cells, {name: c for name, c in batch.columns.items() if len(c.values)})


def as_blocks(
    batch: Batch, shapes: list[BlockShape], number: Callable[[BlockShape], int]
) -> Blocks:
    """Stored runs, for a segment that gives their shapes other numbers."""
    lengths = batch.columns[BLOCK_LENGTH]
    stored = batch.columns.get(BLOCK_SHAPE)
    codes = np.zeros(len(lengths.values), np.int8) if stored is None else stored.values
    renumbered = np.zeros(len(shapes), np.int64)
    for code in np.flatnonzero(np.bincount(codes)).tolist():
        renumbered[code] = number(shapes[code])
    columns = {BLOCK_LENGTH: lengths} | batch.columns
    columns[BLOCK_SHAPE] = Ragged(lengths.offsets, narrowed(renumbered)[codes])
    # All the columns have the same offsets, which need be held only once.
    shared = {
        name: Ragged(lengths.offsets, c.values) for name, c in columns.items() if c.values.any()
    }
    return Blocks(batch.cells, shared)
