"""`compact`: merges small segments, and drops the calls that nobody can read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from genarray.core.contigs import ContigMap
from genarray.core.errors import StoreError
from genarray.core.intervals import Int64s, Intervals
from genarray.fs.locations import LocationLike
from genarray.maintenance.compact_plan import Member, plan_merges, plan_tidying, spent_loads
from genarray.maintenance.merged_load import MergedLoad, live_mask
from genarray.runtime.budget import budget_for
from genarray.runtime.launcher import ranks_on_node
from genarray.runtime.tuning import DEFAULT_TUNING, Tuning
from genarray.storage.log.catalog_entries import PageRef
from genarray.storage.log.entries import Entry, Forget, Rewrite, Schema, SegmentRef
from genarray.storage.log.state import State
from genarray.storage.log.workers import Worker
from genarray.storage.segment.folders import discard
from genarray.storage.segment.reader import Segment
from genarray.storage.segment.rewriting import Input, Rewriting
from genarray.storage.segment.writer import write_segment
from genarray.storage.targets import Target, find_targets


@dataclass
class CompactReport:
    """What `compact` did in this process.

    Attributes:
        old_segments, old_bytes: The number and size of the segments that were rewritten.
        new_segments, new_bytes: The number and size of the segments that replace them.

    Example:
        >>> genarray.compact("cohort").old_segments  # one load leaves nothing to merge
        0
    """

    old_segments: int = 0
    old_bytes: int = 0
    new_segments: int = 0
    new_bytes: int = 0


def compact(
    store: LocationLike,
    *,
    rank: int | None = None,
    threads: int | None = None,
    memory: int | None = None,
    _tuning: Tuning = DEFAULT_TUNING,
    _on_commit: Callable[[CompactReport], None] | None = None,
) -> CompactReport:
    """Merge small segments, and drop removed samples' calls. Returns a `CompactReport`.

    No answer changes, and nothing is deleted until `vacuum`.

    Args:
        store: The store's folder or URL, or its loader JSON.
        rank: Work only on this partition. By default, on all.
        threads: Threads for this process. By default, its share of the cores.
        memory: Bytes of memory for this process. By default, 512 MiB for each partition that it
            works on.

    Example:
        >>> _ = genarray.remove_samples("cohort", "east1")
        >>> genarray.compact("cohort").new_segments > 0
        True
    """
    report = CompactReport()
    resources = budget_for(1, ranks_on_node(), threads, memory)
    for target in find_targets(store, rank):
        _Compactor(target, resources.fitted(_tuning), resources.threads, report, _on_commit).run()
    return report


class _OutdatedError(Exception):
    """Another process changed a part while it was being rewritten."""


@dataclass
class _Compactor:
    target: Target
    tuning: Tuning
    threads: int
    report: CompactReport
    on_commit: Callable[[CompactReport], None] | None

    def run(self) -> None:
        log, settings = self.target.log, (self.target.takes, self.tuning)
        while True:
            try:
                merges = log.look(lambda state: plan_merges(state, *settings))
                erasers = _erasers(log.state)
                for members in merges:
                    self._merge(members, erasers)
                if merges:
                    continue
                for tidying in log.look(lambda state: list(plan_tidying(state, *settings))):
                    self._tidy(*tidying)
                break
            except _OutdatedError:
                continue
        log.commit(lambda state: [Forget(loads)] if (loads := spent_loads(state)) else [])
        if log.state.sample_table.page and self.target.leads:
            from genarray.samples.stored import purge_table  # slow to import

            self._count(*purge_table(log))
        if log.state.catalog.reference:
            # Slow to import.
            from genarray.catalog.compaction import merge_pages
            from genarray.catalog.counting import count_parts
            from genarray.catalog.index import merge_runs, renew_index

            for old, new in merge_pages(log, self.tuning) if self.target.leads else ():
                self._count(old, new)
            renew_index(log, self.target.takes, self.target.leads, self.tuning)
            if self.target.leads:
                merge_runs(log, self.tuning, into_one=True)
            count_parts(log, *settings)

    def _merge(self, members: list[Member], erasers: object) -> None:
        log = self.target.log
        _check_current(members, log.state)
        merged = MergedLoad(members, log)
        inputs = [
            Input(Segment(log.workspace, segment), is_live, renumbered)
            for member, is_live, renumbered in zip(
                members, merged.is_live, merged.renumbered, strict=True
            )
            for segment in member.segments
        ]

        def entries(state: State, new: list[SegmentRef]) -> list[Entry]:
            if _erasers(state) != erasers:
                raise _OutdatedError
            return merged.entries(state, new)

        old = [segment for member in members for segment in member.segments]
        self._rewrite(members, old, [inputs], merged.source_of, merged.schema, entries)

    def _tidy(self, member: Member, groups: list[list[SegmentRef]], is_needed: bool) -> None:
        log = self.target.log
        _check_current([member], log.state)
        load, is_live = log.state.loads[member.load], live_mask(member, log.state)
        source_of = load.callsets.source_of
        old = [segment for group in groups for segment in group]
        inputs = (
            [
                Input(Segment(log.workspace, each), is_live, np.arange(len(is_live)))
                for each in group
                if member.live.clip(each.first_callset, each.stop_callset)
            ]
            for group in groups
        )

        def entries(state: State, new: list[SegmentRef]) -> list[Entry]:
            purged = list(Intervals.of([(0, len(is_live))]) - member.live)
            entry = Rewrite(member.commit, [each.path for each in old], new, purged)
            return [entry] if is_needed or len(new) < len(old) else []

        self._rewrite([member], old, inputs, source_of, log.state.schemas[load.schema], entries)

    def _rewrite(
        self,
        members: list[Member],
        old: list[SegmentRef],
        groups: Iterable[list[Input]],
        source_of: Int64s,
        schema: Schema,
        entries: Callable[[State, list[SegmentRef]], list[Entry]],
    ) -> None:
        """Writes each group anew, and deletes that again unless it comes to be committed."""
        log, rank, contigs = self.target.log, members[0].rank, ContigMap(schema.contigs)
        array = log.state.loads[members[0].load].partitions[rank].array
        new: list[SegmentRef] = []
        proposed: list[Entry] = []  # which may stand, whatever the commit then raises

        def propose(state: State) -> list[Entry]:
            proposed.clear()
            _check_current(members, state)
            if worker.id in log.given_up:
                raise _OutdatedError
            proposed.extend(entries(state, new))
            return proposed

        with Worker(log.workspace, "compact", rank, array) as worker:
            try:
                for inputs in groups:
                    rewriting = Rewriting(inputs, source_of, contigs, self.tuning)
                    content = rewriting.contents(worker.advance), rewriting.shapes
                    while segment := write_segment(worker, *content, self.tuning, self.threads):
                        new.append(segment)
                if log.commit(propose):
                    self._count(old, new)
            except (StoreError, OSError):
                if not proposed:  # a vacuum may have deleted what was being read
                    log.look(lambda state: _check_current(members, state))
                raise
            finally:
                for segment in () if proposed else new:
                    discard(log.workspace, segment)

    def _count(
        self, old: Sequence[SegmentRef | PageRef], new: Sequence[SegmentRef | PageRef]
    ) -> None:
        self.report.old_segments += len(old)
        self.report.old_bytes += sum(segment.bytes for segment in old)
        self.report.new_segments += len(new)
        self.report.new_bytes += sum(segment.bytes for segment in new)
        if self.on_commit:
            self.on_commit(self.report)


def _check_current(members: Sequence[Member], state: State) -> None:
    parts = {part.commit: part for part in state.parts if part.load not in state.aborted}
    for member in members:
        if member.commit not in parts or parts[member.commit].segments != member.segments:
            raise _OutdatedError


def _erasers(state: State) -> list[tuple[str, list[int]]]:
    erasing = (load.id for load in state.loads.values() if load.erases)
    return [(load, list(state.published.get(load, {}).values())) for load in erasing]
