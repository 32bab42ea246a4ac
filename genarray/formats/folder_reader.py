"""Reads many sources of one folder together, into the columns and the scopes of a load."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from genarray.core.batch import BLOCK_LENGTH, Batch, Blocks, BlockShape, Records, spans_of
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array, first_appearances
from genarray.formats.folders import FolderSource, Step
from genarray.formats.relocation import Relocation
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.scoping import block_bounds, chosen_blocks, scoped_blocks, scoped_records
from genarray.formats.source import Scope
from genarray.formats.vcf.block_templates import ShapeTable
from genarray.runtime.tuning import Tuning

B = TypeVar("B", Records, Blocks)


class Reading(NamedTuple):
    source: FolderSource
    targets: Int64s
    scope: Scope


class JointChunk(NamedTuple):
    """What a `Chunk` is for one source. Sources are numbered by their place among the readings."""

    sources: list[int]
    records: list[Records]
    blocks: list[Blocks]
    spans: Array  # of SPAN
    taken: list[int]  # for each of the sources
    crossing: list[int]
    fraction: float


class FolderReader:
    def __init__(self, readings: Sequence[Reading], learner: SchemaLearner) -> None:
        """The readings are of one folder and one partition."""
        self._readings, self._learner = readings, learner
        self._folder = readings[0].source.folder
        self._relocation = Relocation(self._folder.path, self._folder.contigs, learner.contigs)
        self._begin = readings[0].scope.begin
        callsets = [each.targets[:, 2] for each in readings]
        self._source_of = np.full(max(int(each.max()) for each in callsets) + 1, -1, np.int64)
        owners = np.arange(len(readings)).repeat([len(each) for each in callsets])
        self._source_of[np.concatenate(callsets)] = owners
        self._is_joint = len(owners) > len(readings)
        numbers: dict[Scope, int] = {}
        scopes = (replace(each.scope, skip=0) for each in readings)
        self._scope_of = np.array([numbers.setdefault(each, len(numbers)) for each in scopes])
        self._scopes = list(numbers)
        self._skip = np.array([each.scope.skip for each in readings], np.int64)
        self._taken, self._crossing = np.zeros_like(self._skip), np.zeros_like(self._skip)

    def chunks(self, shapes: ShapeTable, tuning: Tuning) -> Iterator[JointChunk]:
        seen: dict[BlockShape, int] = {}

        def number(shape: BlockShape) -> int:
            if shape not in seen:
                seen[shape] = shapes.number(shape)
                self._learner.observe_columns([], [shape], self._folder.fields)
            return seen[shape]

        sought = Intervals.of([])
        for scope in self._scopes:
            sought |= scope.sought
        targets: dict[FolderSource, Int64s] = {}
        for source, own, _ in self._readings:  # a joint file may be read under several scopes
            targets[copy(source) if source in targets else source] = own
        places = {source: place for place, source in enumerate(targets)}
        for step in self._folder.steps(targets, self._relocation.origins(sought), number, tuning):
            yield self._chunk(step, [places[each] for each in step.sources])

    def _chunk(self, step: Step, sources: list[int]) -> JointChunk:
        move = self._relocation
        records = [r for e in step.records for r in self._scoped(move.records(e), scoped_records)]
        blocks = [b for e in step.blocks for b in self._scoped(move.blocks(e), scoped_blocks)]
        step.records.clear()
        step.blocks.clear()
        left = self._skip - self._taken
        owners, starts = self._distinct_records(records)
        self._count(owners, starts)
        for each in blocks:
            self._count_blocks(each)
        if (left[sources] > 0).any():
            floors = self._floors(left, owners, starts, blocks)

            def is_new(cells: Array, columns: Int64s) -> Array:
                return np.asarray(move.back(columns) >= floors[self._source_of[cells]])

            records = [
                r.take(np.flatnonzero(is_new(r.cells["callset"], r.starts))) for r in records
            ]
            blocks = [chosen_blocks(b, is_new(_callsets(b), block_bounds(b)[0])) for b in blocks]
        records, blocks = [*filter(None, records)], [*filter(None, blocks)]
        self._learner.observe_columns(records, [], self._folder.fields)
        batches: list[Batch] = [*records, *blocks]
        return JointChunk(
            sources,
            records,
            blocks,
            spans_of(batches, self._source_of, self._learner.contigs),
            np.maximum(self._taken, self._skip)[sources].tolist(),
            self._crossing[sources].tolist(),
            step.fraction,
        )

    def _scoped(self, batch: B, cut: Callable[[B, Scope], B]) -> Iterator[B]:
        numbers = self._scope_of[self._source_of[batch.cells["callset"]]]
        for number in np.flatnonzero(np.bincount(numbers)).tolist():
            own, scope = batch.take(np.flatnonzero(numbers == number)), self._scopes[number]
            is_inside = scope.begin <= own.starts.min() and own.stops.max() <= scope.stop
            if not is_inside or scope.wanted is not None or scope.held is not None:
                own = cut(own, scope)
            if own:
                yield own

    def _distinct_records(self, records: list[Records]) -> tuple[Int64s, Int64s]:
        """The source and the column of each. A record's bands count once."""
        callsets, starts, shifts, ordinals = (
            np.concatenate([np.empty(0, np.int64), *(each.cells[name] for each in records)])
            for name in ("callset", "column", "shift", "ordinal")
        )
        owners = self._source_of[callsets]
        if not self._is_joint:
            return owners, starts
        firsts = first_appearances([owners, starts, shifts, ordinals])[1]
        return owners[firsts], starts[firsts]

    def _count(self, owners: Int64s, starts: Int64s) -> None:
        self._taken += np.bincount(owners, minlength=len(self._taken))
        self._crossing += np.bincount(owners[starts < self._begin], minlength=len(self._taken))

    def _count_blocks(self, blocks: Blocks) -> None:
        """A run's blocks do not overlap, so only its first can have crossed in."""
        owners = self._source_of[blocks.cells["callset"]]
        self._count(owners, blocks.starts)
        np.add.at(self._taken, owners, blocks.columns[BLOCK_LENGTH].lengths - 1)

    def _floors(self, left: Int64s, owners: Int64s, starts: Int64s, blocks: list[Blocks]) -> Int64s:
        """By source: the folder's column of its first record after the `left` that are stored.

        They are counted in the order of the columns, so the steps need not be the earlier run's.
        """
        owners = np.concatenate([owners, *(self._source_of[_callsets(each)] for each in blocks)])
        starts = self._relocation.back(
            np.concatenate([starts, *(block_bounds(each)[0] for each in blocks)])
        )
        order = np.lexsort([starts, owners])
        bounds = owners[order].searchsorted(np.arange(len(left) + 1))
        places, floors = bounds[:-1] + left.clip(0), np.full(len(left), np.iinfo(np.int64).max)
        has_more = places < bounds[1:]
        floors[has_more] = starts[order[places[has_more]]]
        return floors


def _callsets(blocks: Blocks) -> Array:
    """For each block."""
    return np.asarray(blocks.cells["callset"].repeat(blocks.columns[BLOCK_LENGTH].lengths))
