"""Finds what a store has already of a load's samples, so that further intervals repeat nothing.

A sample's records come in instalments, each from one source and for one set of intervals. A new
one leaves out the records that overlap the earlier instalments of the same records.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import msgspec
import numpy as np

from genarray.core.callsets import Callsets, Sources
from genarray.core.contigs import EVERYWHERE
from genarray.core.errors import ConflictError, abridged
from genarray.core.intervals import Int64s, Intervals
from genarray.ingest.neighbours import EMPTY_SERIES, Neighbours
from genarray.ingest.plan import Plan, digest
from genarray.storage.log.entries import Load
from genarray.storage.log.extents import PartitionExtent, unsettled_loads, visible_extents
from genarray.storage.log.interval_sets import IntervalSets
from genarray.storage.log.state import State
from genarray.storage.log.tables import CallsetTable

Ranges = tuple[tuple[int, int], ...]


class Instalment(NamedTuple):
    """One callset of a load."""

    name: str
    file: tuple[str, int]  # a fingerprint, and the place among that file's samples
    intervals: str  # as its `Source` has them
    held: str
    load: str  # empty for the load that is being planned
    callset: int
    ranges: Ranges = (*EVERYWHERE,)  # those of the load's partitions that have it, or will
    stored: Ranges = ()  # and those that this workspace has committed


Pair = tuple[Instalment, Instalment]
Agree = Callable[[Plan, IntervalSets, Sequence[Pair]], Sequence[bool]]
"""For each new instalment and earlier one: whether they have the same records where both reach."""


def with_held(plan: Plan, state: State, agree: Agree) -> Plan:
    """With each source's `held` set, and without the callsets that would add nothing.

    Every rank gets the same plan, whether or not the load has begun.
    """
    if not (plan.intervals or state.intervals):
        return plan
    load, sets = plan.load, IntervalSets(plan.intervals, state.intervals)
    given = plan.as_of(state).load.callsets
    extents = [] if load.erases or load.replaces else visible_extents(state)
    earlier = stored_instalments(extents, given)
    is_known = given.named(earlier) | ~given.is_first("name")
    is_known = given.among(given.where(is_known), "name") & ~given.gone
    is_known &= np.isin(given.source_of, [*plan.sources])

    held: dict[int, str] = {}  # by callset
    arrivals: dict[Instalment, _Arrival] = {}
    unsettled, own = unsettled_loads(state), _own_columns(plan)
    lineups, neighbours = dict[str, _Lineup](), Neighbours(sets)
    # From left to right, since a workspace may lack a record that reaches in from its neighbour's.
    instalments = _instalments(given, np.flatnonzero(is_known), "")
    for instalment in sorted(instalments, key=lambda each: _first_column(sets, each)):
        if instalment.name not in lineups:
            lineups[instalment.name] = _Lineup(
                earlier.get(instalment.name, []), unsettled, neighbours
            )
        lineup = lineups[instalment.name]
        if same := [e for e in lineup.of_file(instalment) if e.intervals == instalment.intervals]:
            held[instalment.callset] = same[0].held  # so that it is known as the same data
        else:
            arrivals[instalment] = lineup.arrival(instalment)
        lineup.add(instalment)

    verdicts: dict[Pair, bool] = {}
    whole = cache(lambda instalments: _union(sets, instalments))

    def agreeing(
        candidates: Mapping[Instalment, Iterable[Instalment]],
    ) -> dict[Instalment, list[Instalment]]:
        found = {
            new: [*_forerunners(new, olds, arrivals[new].beside, unsettled, own)]
            for new, olds in candidates.items()
        }
        pairs = [(new, old) for new, olds in found.items() for old in olds if new.file != old.file]
        pairs = [pair for pair in pairs if pair not in verdicts]
        verdicts.update(zip(pairs, agree(plan, sets, pairs), strict=True))
        return {
            new: [old for old in olds if verdicts.get((new, old), True)]
            for new, olds in found.items()
        }

    # There may be thousands of shards, and those beyond an instalment's neighbours add nothing.
    forerunners = agreeing({new: each.near for new, each in arrivals.items()})
    covers = cache(
        lambda instalments, gates: whole(instalments).contain(np.array(gates, np.int64)).all()
    )
    doubted = [n for n, olds in forerunners.items() if not covers(_scopes(olds), arrivals[n].gates)]
    forerunners |= agreeing(
        {new: lineups[new.name].first(arrivals[new].earlier) for new in doubted}
    )
    differing = [pair for pair, agrees in verdicts.items() if not agrees]

    contigs, spent = plan.loader.vid.contigs, []
    # No record reaches from one contig into the next.
    reach = cache(lambda name: contigs.whole(sets[name]) if name else EVERYWHERE)
    union = cache(lambda name, instalments: whole(instalments) & reach(name))
    name_of = cache(lambda columns: sets.add(columns) if columns else "")
    for new, olds in forerunners.items():
        for old in (old for old in olds if old.load in unsettled):
            if union(new.intervals, _scopes([old])):
                raise ConflictError(
                    f"a load of {new.name} for other intervals is unfinished; let it end, or "
                    "finish it as genarray status says"
                )
        held[new.callset] = name_of(union(new.intervals, _scopes(olds)))
        spent += [] if sets.own(new.intervals, held[new.callset]) else [new.callset]
    plan = replace(plan, notes=[*plan.notes, *_notes(differing)])
    return _replanned(plan, sets, held, spent) if spent or any(held.values()) else plan


class _Arrival(NamedTuple):
    """What a new instalment finds of its sample."""

    earlier: int  # how many instalments it has
    near: list[Instalment]
    gates: tuple[int, ...]  # as `Neighbours.of` gives them
    beside: set[str]  # the intervals for which its file is loaded


class _Lineup:
    """A sample's instalments, in the order in which they come."""

    def __init__(
        self, stored: list[Instalment], unsettled: set[str], neighbours: Neighbours
    ) -> None:
        self._instalments, self._neighbours, self._series = (
            list[Instalment](),
            neighbours,
            EMPTY_SERIES,
        )
        self._by_file = defaultdict[tuple[str, int], list[Instalment]](list)
        self._unsettled = [n for n, instalment in enumerate(stored) if instalment.load in unsettled]
        for instalment in stored:
            self.add(instalment)

    def add(self, instalment: Instalment) -> None:
        self._instalments.append(instalment)
        self._by_file[instalment.file].append(instalment)
        self._series = self._neighbours.extended(self._series, instalment.intervals)

    def of_file(self, instalment: Instalment) -> list[Instalment]:
        return self._by_file[instalment.file]

    def first(self, count: int) -> list[Instalment]:
        return self._instalments[:count]

    def arrival(self, instalment: Instalment) -> _Arrival:
        places, gates = self._neighbours.of(self._series, instalment.intervals)
        beside = {instalment.intervals, *(each.intervals for each in self.of_file(instalment))}
        near = [self._instalments[n] for n in sorted({*places, *self._unsettled})]
        return _Arrival(len(self._instalments), near, gates, beside)


def stored_instalments(
    extents: Iterable[PartitionExtent], given: Callsets
) -> dict[str, list[Instalment]]:
    """Of the given samples, by name."""
    alike = defaultdict(list)
    for extent in extents:
        alike[id(extent.callsets)].append(extent)
    found = defaultdict(list)
    for group in alike.values():
        load, numbers = group[0].load, group[0].callsets
        numbers = numbers[group[0].members().among(given, "name")]
        ranges = tuple(Intervals.of((each.begin, each.stop) for each in group))
        stored = tuple(Intervals.of((each.begin, each.stop) for each in group if each.part))
        for instalment in _instalments(load.callsets, numbers, load.id):
            found[instalment.name].append(instalment._replace(ranges=ranges, stored=stored))
    return dict(found)


def loaded_columns(sets: IntervalSets) -> Callable[[Iterable[Instalment]], Intervals]:
    """A function that gives the columns for which some instalments were loaded."""
    union = cache(lambda scopes: _union(sets, scopes))
    return lambda instalments: union(_scopes(instalments))


def _instalments(callsets: Callsets, numbers: Int64s, load: str) -> Iterator[Instalment]:
    chosen = callsets.take(numbers)
    *_, form_of, forms = callsets.sources.columns
    columns = chosen.data_keys(), form_of[chosen.source_of].tolist(), numbers.tolist()
    for (fingerprint, index, name), form, number in zip(*columns, strict=True):
        scope = forms[form].intervals, forms[form].held
        yield Instalment(name, (fingerprint, index), *scope, load, number)


def _first_column(sets: IntervalSets, instalment: Instalment) -> int:
    return (
        sets[instalment.intervals].start
        if instalment.intervals and sets[instalment.intervals]
        else 0
    )


def _own_columns(plan: Plan) -> tuple[int, int] | None:
    """Where a rank has sources of its own, the other ranks' loads are nothing to it."""
    if (rank := plan.loader.only_rank) is None:
        return None
    return plan.load.partitions[rank].begin, plan.load.partitions[rank].stop


def _forerunners(
    new: Instalment,
    others: Iterable[Instalment],
    beside: set[str],
    unsettled: set[str],
    own: tuple[int, int] | None,
) -> Iterator[Instalment]:
    """Those that may be of the same records.

    Files that are loaded for the same intervals, as by chromosome, are meant to stand side by side.
    """
    for old in others:
        if own and old.load and not Intervals.of(old.stored).clip(*own):
            continue
        if old.file == new.file or not (old.intervals in beside or old.load in unsettled):
            yield old


def _scopes(instalments: Iterable[Instalment]) -> frozenset[tuple[str, str, Ranges]]:
    return frozenset((each.intervals, each.held, each.ranges) for each in instalments)


def _union(sets: IntervalSets, scopes: Iterable[tuple[str, str, Ranges]]) -> Intervals:
    found = Intervals.of([])
    for intervals, held, ranges in scopes:
        found |= sets.own(intervals, held) & Intervals.of(ranges)
    return found


def _notes(differing: Iterable[Pair]) -> list[str]:
    if not (names := sorted({new.name for new, _ in differing})):
        return []
    return [
        f"the files of {abridged(names)} have different records, and are loaded for different "
        "intervals; queries take a sample as loaded wherever one of its files is"
    ]


def _replanned(plan: Plan, sets: IntervalSets, held: Mapping[int, str], spent: list[int]) -> Plan:
    """A source whose samples differ in what is held becomes several."""
    old: Load = plan.load
    callsets, names = old.callsets.without(spent), sorted({"", *held.values()})
    codes = np.zeros(len(callsets), np.int64)
    codes[[*held]] = [names.index(name) for name in held.values()]
    codes[spent] = 0
    kinds, source_of = np.unique(callsets.source_of * len(names) + codes, return_inverse=True)
    origins, codes = (each.tolist() for each in np.divmod(kinds, len(names)))
    before = list(callsets.sources)
    sources = [
        msgspec.structs.replace(before[origin], held=names[code])
        for origin, code in zip(origins, codes, strict=True)
    ]
    callsets = replace(callsets, source_of=source_of, sources=Sources.of(sources))
    table = CallsetTable(callsets.take(source_of.argsort(kind="stable")))
    identity = old.id, [(each, held[each]) for each in sorted(held.keys() - spent)], spent
    read = {number: origin for number, origin in enumerate(origins) if origin in plan.sources}
    used = {*plan.intervals, *(each.held for each in sources)} - {""}
    return replace(
        plan,
        load=msgspec.structs.replace(old, id=digest(identity), table=table),
        sources={number: plan.sources[origin] for number, origin in read.items()},
        fields={number: plan.fields[origin] for number, origin in read.items()},
        intervals=IntervalSets({name: sets[name] for name in sorted(used)}),
    )
