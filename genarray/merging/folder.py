"""A store at one snapshot, as an input of another."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property

import numpy as np

from genarray.core.batch import BlockShape
from genarray.core.errors import IncompleteError, StoreError, abridged
from genarray.core.intervals import Int64s, Intervals
from genarray.formats.folders import Folder, FolderSource, Step
from genarray.formats.vcf.header import Header
from genarray.merging.cells import Copier
from genarray.merging.joint_records import CUT_NOTE
from genarray.merging.members import Selection
from genarray.runtime.tuning import DEFAULT_TUNING, Tuning
from genarray.scan.reader import Scan
from genarray.scan.request import Matching, Request, chosen_samples, elsewhere_note, lacking_samples
from genarray.scan.snapshot import Snapshot

_COMPRESSION = 3
_DEFAULT_RULES = {"treat_deletions_as_intervals"}


class StoreFolder(Folder):
    def __init__(self, path: str, edition: str) -> None:
        self.path, self.snapshot = path, _snapshot_of(path, edition)
        commits = {str(home): log.state.commit for home, log in self.snapshot.logs.items()}
        self.edition = json.dumps(commits if self.snapshot.layout else max(commits.values()))
        self.contigs, self.samples = self.snapshot.contigs, self.snapshot.names
        self.fields = self.snapshot.declared.fields
        self._columns = self.contigs.columns
        self._selection = cache(self._select)

    def members(self, chosen: Sequence[str] | None) -> Iterator[tuple[FolderSource, Header]]:
        return self._selection(chosen and tuple(chosen)).members()

    def weights(self, sources: Sequence[FolderSource]) -> tuple[Int64s, Int64s]:
        names = {name: None for each in sources for name in each.header.callset_names if name}
        marks = Scan(self.snapshot, Request(self._columns, [*names], {})).marks()
        return marks, np.full(len(marks), DEFAULT_TUNING.mark_bytes // _COMPRESSION)

    def steps(
        self,
        targets: Mapping[FolderSource, Int64s],
        columns: Intervals,
        number: Callable[[BlockShape], int],
        tuning: Tuning,
    ) -> Iterator[Step]:
        """As in a load of files, several groups go side by side, so that a segment stays narrow."""
        sources, size = list(targets), tuning.batch_sources
        groups = [sources[first : first + size] for first in range(0, len(sources), size)]
        width = max(tuning.open_sources // size, 1)
        for first in range(0, len(groups), width):
            planned = []
            for group in groups[first : first + width]:
                copier = Copier(self.snapshot, {each: targets[each] for each in group}, columns)
                steps = copier.steps(tuning)
                if not steps:
                    yield Step(group, [], [], 1.0)
                planned += [(s, n / len(steps), group, copier) for n, s in enumerate(steps, 1)]
            for step, fraction, group, copier in sorted(planned, key=lambda each: each[0].start):
                yield Step(group, copier.records(step), copier.blocks(step, number), fraction)

    def matching(self, samples: Sequence[str], where: str) -> list[str]:
        return chosen_samples(self.snapshot, Matching(where, [*samples]))

    def notes(self, chosen: Sequence[str] | None) -> list[str]:
        snapshot, selection = self.snapshot, self._selection(chosen and tuple(chosen))
        notes = [*filter(None, [elsewhere_note(snapshot, self._columns)])]
        if chosen is None and self._incomplete:
            notes.append(f"left out, since their load is unfinished: {abridged(self._incomplete)}")
        if cut := [file.source.path for file in selection.files if selection.is_cut(file)]:
            notes.append(f"of {abridged(dict.fromkeys(cut), 3)}, {CUT_NOTE}")
        callsets = [each for file in selection.files for each in file.callsets.values()]
        if dropped := {key for each in {each.dropped for each in callsets} for key in each}:
            notes.append(f"its vid left out {abridged(sorted(dropped))}, which cannot be restored")
        loads = {load.id: load for each in callsets for load, _ in each.places}.values()
        rules = (pair for load in loads for pair in load.query_rules.items())
        if keys := sorted({key for key, is_on in rules if is_on != (key in _DEFAULT_RULES)}):
            notes.append(f"its loader's {abridged(keys)} will not apply to the new store's queries")
        catalogs = [log.state.catalog for log in snapshot.logs.values()]
        if any(each.reference for each in catalogs):
            names = sorted({name for each in catalogs for name in each.annotations})
            notes.append(
                f"its catalog and annotations ({abridged(names)}) are not copied; genarray catalog "
                "and genarray annotate make them for the new samples"
                if names
                else "its catalog is not copied; genarray catalog makes one"
            )
        return [f"{self.path}: {note}" for note in notes]

    @cached_property
    def _incomplete(self) -> dict[str, None]:
        snapshot = self.snapshot
        is_ready = snapshot.loaded[0].copy()
        for extent in snapshot.pending:
            if needed := self._columns.clip(extent.begin, extent.stop):
                is_ready[lacking_samples(snapshot, extent, needed)] = False
        return {snapshot.names[number]: None for number in np.flatnonzero(~is_ready).tolist()}

    def _select(self, chosen: tuple[str, ...] | None) -> Selection:
        wanted = {*(self.samples if chosen is None else chosen)}
        samples = [n for n in self.samples if n in wanted and n not in self._incomplete]
        unready = [name for name in self._incomplete if name in wanted]
        if unready and not (chosen is None and samples):
            raise IncompleteError(
                f"{self.path}: the load of {abridged(unready)} is unfinished; "
                "genarray status says what finishes it"
            )
        if chosen is None and not samples:
            raise IncompleteError(f"{self.path} has no samples")
        return Selection(self, self.snapshot, samples, chosen is not None)


def _snapshot_of(path: str, edition: str) -> Snapshot:
    try:
        return Snapshot(path, None, json.loads(edition) if edition else None)
    except StoreError:
        if not edition:
            raise
    # It has been vacuumed. The members' keys tell whether the store still has the same files.
    return Snapshot(path, None, None)
