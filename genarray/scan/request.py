"""Checks a query's arguments against the store, and leaves out samples that are not ready."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import InitVar, dataclass, replace
from itertools import pairwise

import numpy as np

from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.errors import (
    GenarrayWarning,
    IncompleteError,
    QueryError,
    abridged,
    nearest_hint,
)
from genarray.core.fields import Field, is_per_call
from genarray.core.intervals import Intervals
from genarray.core.regions import Regions, parse_positions, parse_regions
from genarray.scan.snapshot import Snapshot
from genarray.scan.thresholds import NO_MINIMUMS, Thresholds
from genarray.storage.log.extents import PartitionExtent

REGION_OVERLAPS = "record", "pos"

Names = str | Iterable[str] | None
Positions = Iterable[tuple[str, int]] | None


@dataclass(frozen=True)
class Matching:
    """The samples whose rows of the sample table meet an expression."""

    where: str
    among: list[str] | None = None


Samples = Names | Matching


@dataclass(frozen=True)
class Selection:
    """What the user asked for, before it is checked against a store. None is everything."""

    region: Names = None
    samples: Samples = None
    fields: Names = None
    where: str | None = None
    min_gq: float | None = None
    min_dp: float | None = None
    regions_overlap: str = "record"
    positions: Positions = None
    excludes: bool = False  # what matches `where` is left out
    samples_where: InitVar[str | None] = None  # becomes part of `samples`

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(self.min_gq, self.min_dp)

    def __post_init__(self, samples_where: str | None) -> None:
        if self.regions_overlap not in REGION_OVERLAPS:
            raise QueryError(f"regions_overlap is record or pos, not {self.regions_overlap!r}")
        for name in "region", "samples", "fields":  # an iterator could be read only once
            if not isinstance(names := getattr(self, name), Regions | Matching | None):
                object.__setattr__(self, name, listed(names))
        if samples_where is not None:
            assert isinstance(self.samples, list | None)
            object.__setattr__(self, "samples", Matching(samples_where, self.samples))


@dataclass(frozen=True)
class Request:
    columns: Intervals
    samples: list[str]
    fields: dict[str, Field]  # by the name asked for
    thresholds: Thresholds = NO_MINIMUMS
    starts_inside: bool = False  # a record or a site that only reaches into the columns is left out
    floor: int = 0  # records that start before this column belong to an earlier piece

    def floor_at(self, column: int) -> int:
        """The floor of a piece that begins there."""
        passed = self.columns.clip(0, column)
        return max(self.floor, passed.stop if passed else 0)

    def check_per_call(self, option: str) -> None:
        for name, field in self.fields.items():
            if not is_per_call(field.key):
                raise QueryError(f"{option} takes FORMAT fields, and {name} is not one")


def make_request(
    snapshot: Snapshot,
    selection: Selection,
    needed: tuple[int, int] = (0, COLUMN_LIMIT),
    is_read: bool = True,
) -> Request:
    """Only the `needed` columns must be loaded, for a caller that will read no others."""
    region, samples, positions = selection.region, selection.samples, selection.positions
    if not snapshot.homes and (snapshot.layout or (region, samples, positions) != (None,) * 3):
        ranks = f" (ranks {abridged(range(len(snapshot.layout)))})" if snapshot.layout else ""
        raise IncompleteError(f"nothing is loaded in {snapshot.path}{ranks}; run genarray load")
    if not snapshot.homes:
        _warn(f"nothing is loaded in {snapshot.path}; run genarray load")
    if positions is not None:
        if region is not None:
            raise QueryError("give a region or positions, not both")
        columns = parse_positions(positions, snapshot.contigs)
    elif region is not None:
        columns = parse_regions(snapshot.genes.resolved(region, snapshot.contigs), snapshot.contigs)
    else:
        columns = Intervals.of([(0, snapshot.contigs.stop)])
    if note := elsewhere_note(snapshot, columns.clip(*needed)):
        _warn(note)
    covered = Intervals.of((extent.begin, extent.stop) for extent in snapshot.homes)
    if (region is not None or positions is not None) and (uncovered := columns - covered):
        places = (map(snapshot.contigs.describe, (a, b - 1)) for a, b in uncovered)
        _warn(f"no partition covers {abridged(map(' to '.join, places), 3)}")
    selection.thresholds.fields(snapshot.fields)
    names = ready_samples(snapshot, columns.clip(*needed), samples)
    if is_read:
        warn_of_unloaded(
            snapshot, columns.clip(*needed), names, (region, positions) != (None, None)
        )
    return Request(
        columns & covered,
        names,
        {name: find_field(snapshot, name) for name in selection.fields or ()},
        selection.thresholds,
        selection.regions_overlap == "pos" or positions is not None,
    )


def ready_request(
    snapshot: Snapshot, request: Request, samples: Samples, rows: tuple[int, int] | None
) -> Request:
    """With the samples that are ready in its columns, and are on those half-open rows."""
    first, stop = rows or (0, COLUMN_LIMIT)
    if isinstance(samples, Matching) and samples.among is not None:
        samples = chosen_samples(snapshot, samples)
    if not isinstance(samples, Matching | None):
        samples = [
            name for name in listed(samples) if first <= snapshot.rows.get(name, first) < stop
        ]
    names = ready_samples(snapshot, request.columns, samples, lambda row: first <= row < stop)
    return replace(request, samples=names)


def warn_of_unloaded(
    snapshot: Snapshot, columns: Intervals, samples: list[str], is_asked: bool = True
) -> None:
    """Of the samples that were loaded for other intervals. `is_asked` if a region was named."""
    if snapshot.loaded_for:
        loaded_for = snapshot.loaded_for.among(np.array([*map(snapshot.numbers.get, samples)], int))
        if note := loaded_for.note(samples, columns, snapshot.contigs, is_asked):
            _warn(note)


def elsewhere_note(snapshot: Snapshot, columns: Intervals) -> str | None:
    away = {extent.rank for extent in snapshot.elsewhere if columns.clip(extent.begin, extent.stop)}
    if not away:
        return None
    return f"{_ranks(away)} went to another workspace; open the loader JSON to see them all"


def listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def find_field(snapshot: Snapshot, name: str) -> Field:
    for key in (name, f"FORMAT/{name}", f"INFO/{name}"):
        if field := snapshot.fields.get(key):
            return field
    known = [key if "/" in name else field.name for key, field in snapshot.fields.items()]
    hint = (
        nearest_hint(name, known) or f"; it has {abridged(sorted(snapshot.fields), 20) or 'none'}"
    )
    raise QueryError(f"the store has no field {name!r}{hint}")


def chosen_samples(snapshot: Snapshot, asked: Samples) -> list[str]:
    """Whether or not they are loaded."""
    if isinstance(asked, Matching):
        from genarray.samples.where import matching  # slow to import

        return matching(snapshot.sample_table, chosen_samples(snapshot, asked.among), asked.where)
    if asked is None:
        return snapshot.names
    names = listed(asked)
    for name, count in Counter(names).items():
        if name not in snapshot.numbers:
            raise QueryError(f"the store has no sample {name!r}{_fate_of(name, snapshot)}")
        if count > 1:
            raise QueryError(f"the sample {name!r} is asked for twice")
    return names


def ready_samples(
    snapshot: Snapshot,
    columns: Intervals,
    asked: Samples,
    takes_row: Callable[[int], bool] | None = None,
) -> list[str]:
    """Those asked for by name, or else all that match, are complete and are on the rows taken."""
    waits: list[tuple[int, np.ndarray]] = []  # a rank, and the samples that it lacks
    unready = np.zeros(len(snapshot.names), bool)
    for extent in snapshot.pending:
        if needed := columns.clip(extent.begin, extent.stop):
            waits.append((extent.rank, lacking_samples(snapshot, extent, needed)))
            unready[waits[-1][1]] = True

    def explain(numbers: np.ndarray) -> str:
        ranks = {rank for rank, lacking in waits if np.isin(lacking, numbers).any()}
        names = abridged(snapshot.names[number] for number in numbers)
        return f"{names} in this range: {_ranks(ranks)} must still be loaded"

    if asked is None or (isinstance(asked, Matching) and asked.among is None):
        taken = np.ones(len(snapshot.names), bool)
        if takes_row:
            taken[:] = [takes_row(snapshot.rows[name]) for name in snapshot.names]
        if asked:
            matches = [snapshot.numbers[name] for name in chosen_samples(snapshot, asked)]
            taken &= np.isin(np.arange(len(taken)), matches)
        ready, unready = np.flatnonzero(snapshot.loaded[0] & ~unready & taken), unready & taken
        if unready.any():
            if not len(ready):
                raise IncompleteError(f"no sample is complete; {explain(np.flatnonzero(unready))}")
            _warn(f"left out, as incomplete, {explain(np.flatnonzero(unready))}")
        return [snapshot.names[number] for number in ready]

    names = chosen_samples(snapshot, asked)
    numbers = np.array([snapshot.numbers[name] for name in names], np.int64)
    if unready[numbers].any():
        raise IncompleteError(f"the load is incomplete for {explain(numbers[unready[numbers]])}")
    return names


def lacking_samples(snapshot: Snapshot, pending: PartitionExtent, needed: Intervals) -> np.ndarray:
    """Its samples that are still to come there. Another load may have stored some already."""
    roster = snapshot.roster(pending.load)
    its_samples, its_keys = roster.samples[pending.callsets], roster.keys[pending.callsets]
    near = [extent for extent in snapshot.committed if needed.clip(extent.begin, extent.stop)]
    bounds = {needed.start, needed.stop, *(b for each in near for b in (each.begin, each.stop))}
    lacks = np.zeros(len(its_keys), bool)
    for start, stop in pairwise(sorted(bounds)):
        if needed.clip(start, stop):
            samples, keys = snapshot.held([e for e in near if e.begin <= start < e.stop])
            # Another rank may have been given another source for the same sample.
            lacks |= ~(keys[its_keys] if pending.own else samples[its_samples])
    # Until a further source of a sample has published something, the sample reads as it did.
    samples, keys = snapshot.loaded
    return np.unique(its_samples[lacks & (keys[its_keys] | ~samples[its_samples])])


def unloaded(
    snapshot: Snapshot, columns: Intervals, samples: list[str]
) -> Iterator[tuple[PartitionExtent, Intervals, list[str]]]:
    """Each extent that is not here for some of the samples, with its columns and their names."""
    for extent in (*snapshot.pending, *snapshot.elsewhere):
        if needed := columns.clip(extent.begin, extent.stop):
            lacking = {snapshot.names[each] for each in lacking_samples(snapshot, extent, needed)}
            if names := [name for name in samples if name in lacking]:
                yield extent, needed, names


def _fate_of(name: str, snapshot: Snapshot) -> str:
    for history in (
        each for log in snapshot.logs.values() for each in log.state.histories.values()
    ):
        if history.is_removed and name in (history.name, *history.former_names):
            return "; it was removed"
        if name in history.former_names:
            return "; it was renamed, as genarray log shows"  # a server must not link the names
    return nearest_hint(name, snapshot.names)


def _ranks(ranks: set[int]) -> str:
    return f"rank{'s' if len(ranks) > 1 else ''} {abridged(sorted(ranks), 32)}"


def _warn(message: str) -> None:
    warnings.warn(message, GenarrayWarning, stacklevel=5)
