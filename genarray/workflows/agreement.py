"""Whether two sources of a sample, loaded for different intervals, have the same records."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from genarray.core.batch import ALLELES, Records
from genarray.core.contigs import EVERYWHERE, ContigMap
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array
from genarray.formats.folders import Folder, FolderSource
from genarray.formats.source import Scope
from genarray.fs.locations import Location
from genarray.ingest.held import Instalment, Pair
from genarray.ingest.plan import Plan
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.storage.log.interval_sets import IntervalSets
from genarray.workflows.call_sums import CallSums, Keeps, chosen_sums, source_sums

_Sums = dict[Instalment, tuple[CallSums, int]]  # and the instalment's place in them


def agreements(
    workspace: Location, commit: int, plan: Plan, sets: IntervalSets, pairs: Sequence[Pair]
) -> list[bool]:
    """Only the records that both would have are compared: those that overlap both's intervals."""
    snapshot = cache(lambda: Snapshot(workspace, None, commit))
    alike = defaultdict(list)
    for new, old in pairs:
        alike[new.intervals, old.intervals, old.held, old.stored, bool(old.load)].append((new, old))
    found = dict.fromkeys(pairs, True)
    for (*scopes, held, stored, is_stored), group in alike.items():
        first, second = (sets[name] if name else EVERYWHERE for name in scopes)
        columns = _meetings(first, second, plan.loader.vid.contigs)
        if is_stored:
            columns &= Intervals.of(stored)
        if (rank := plan.loader.only_rank) is not None:
            columns = columns.clip(
                plan.load.partitions[rank].begin, plan.load.partitions[rank].stop
            )
        if not columns:
            continue
        scope = Scope(
            columns.start, columns.stop, wanted=columns, held=sets[held] if held else None
        )
        chooses = _chooser(scope, first, second)
        news, olds = ([*dict.fromkeys(side)] for side in zip(*group, strict=True))
        reaching = _Reaching(first, {each.name for each in news if _may_lack(plan, each)})
        sums = _of_sources(plan, news, scope, chooses, reaching.noting)
        if is_stored:
            sums |= _of_store(snapshot(), olds, columns, chooses, reaching.keeping)
        else:
            sums |= _of_sources(plan, olds, scope, chooses, reaching.keeping)
        found |= {(new, old): _are_equal(*sums[new], *sums[old]) for new, old in group}
    return [found[pair] for pair in pairs]


def _meetings(first: Intervals, second: Intervals, contigs: ContigMap) -> Intervals:
    """A record that overlaps both sets overlaps these columns."""
    sides = first - second, second - first
    starts = np.concatenate([side.starts for side in sides])
    order = starts.argsort()
    lasts = np.concatenate([side.stops for side in sides])[order][:-1] - 1
    turns = np.diff(order < len(sides[0])) & (
        contigs.locate(lasts)[0] == contigs.locate(starts[order][1:])[0]
    )
    return ((first & second) | Intervals.points(lasts[turns])).clip(0, contigs.stop)


def _chooser(scope: Scope, first: Intervals, second: Intervals) -> Callable[[Records], Array]:
    def chooses(records: Records) -> Array:
        bounds = records.starts, records.stops
        return np.asarray(scope.takes(*bounds) & first.overlap(*bounds) & second.overlap(*bounds))

    return chooses


class _Reaching:
    """GenomicsDB has only a sample's last record of those that reach into an interval.

    The others are then left out of the comparison: the new source would lose none by agreeing.
    """

    def __init__(self, columns: Intervals, names: set[str]) -> None:
        """The new sources' intervals, and the samples for which that may be so."""
        self._columns, self._names, self._noted = columns, names, set[tuple[str, int]]()

    def noting(self, instalments: list[Instalment]) -> Keeps | None:
        def keeps(owners: Int64s, starts: Int64s) -> Array:
            self._noted.update(self._from_outside(instalments, owners, starts).values())
            return np.ones(len(owners), bool)

        return keeps if self._names else None

    def keeping(self, instalments: list[Instalment]) -> Keeps | None:
        def keeps(owners: Int64s, starts: Int64s) -> Array:
            is_kept = np.ones(len(owners), bool)
            for call, place in self._from_outside(instalments, owners, starts).items():
                is_kept[call] = place in self._noted or place[0] not in self._names
            return is_kept

        return keeps if self._names else None

    def _from_outside(
        self, instalments: list[Instalment], owners: Int64s, starts: Int64s
    ) -> dict[int, tuple[str, int]]:
        calls = np.flatnonzero(~self._columns.contain(starts)).tolist()
        return {call: (instalments[owners[call]].name, int(starts[call])) for call in calls}


def _source_of(plan: Plan, instalment: Instalment) -> int:
    return int(plan.load.callsets.source_of[instalment.callset])


def _may_lack(plan: Plan, instalment: Instalment) -> bool:
    return plan.sources[_source_of(plan, instalment)].may_lack_reaching


def _of_sources(
    plan: Plan,
    instalments: list[Instalment],
    scope: Scope,
    chooses: Callable[[Records], Array],
    keeper: Callable[[list[Instalment]], Keeps | None],
) -> _Sums:
    together: defaultdict[Folder | int, list[Instalment]] = defaultdict(list)
    for instalment in sorted(instalments, key=lambda instalment: instalment.callset):
        source = plan.sources[number := _source_of(plan, instalment)]
        together[source.folder if isinstance(source, FolderSource) else number].append(instalment)
    found = _Sums()
    for home, own in together.items():
        indexes = defaultdict(list)
        for instalment in own:
            indexes[plan.sources[_source_of(plan, instalment)]].append(instalment.file[1])
        learner = plan.learner_for(None if isinstance(home, Folder) else home)
        sums = source_sums(indexes, learner, scope, chooses, keeper(own))
        found |= {instalment: (sums, place) for place, instalment in enumerate(own)}
    return found


def _of_store(
    snapshot: Snapshot,
    instalments: list[Instalment],
    columns: Intervals,
    chooses: Callable[[Records], Array],
    keeper: Callable[[list[Instalment]], Keeps | None],
) -> _Sums:
    places = {
        (instalment.load, instalment.callset): place for place, instalment in enumerate(instalments)
    }
    request = Request(columns, [*{instalment.name for instalment in instalments}], {})
    sums = chosen_sums(
        snapshot,
        request,
        len(instalments),
        lambda load: [places.get((load.id, number), -1) for number in range(len(load.table))],
        lambda records, _: chooses(records),
        keeps=keeper(instalments),
    )
    return {instalment: (sums, place) for place, instalment in enumerate(instalments)}


def _are_equal(new: CallSums, new_place: int, old: CallSums, old_place: int) -> bool:
    """A field that one of them lacks altogether may have been dropped on the way."""
    keys = sorted(new.comparable(old) & new.sums.keys() & old.sums.keys() | {ALLELES})
    pairs = zip(keys, new.of(new_place, keys), old.of(old_place, keys), strict=True)
    return all(a == b or (key != ALLELES and not (a and b)) for key, a, b in pairs)
