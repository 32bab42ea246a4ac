"""Loads record streams into one partition.

A stream cannot be read twice, so there is nothing to resume: its segments are written first, and
one commit then announces, stages and publishes them all.
"""

import time
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from genarray.core.errors import StoreError
from genarray.formats.reader import Chunk
from genarray.formats.source import Scope
from genarray.genomicsdb.config.settings import Loader
from genarray.ingest import conflicts
from genarray.ingest.diagnostics import absence_notes, surprise_notes, warn_of
from genarray.ingest.overlaps import check_no_overlap
from genarray.ingest.plan import Plan
from genarray.ingest.run import AfterLoad, LoadReport
from genarray.ingest.staging import Stager, as_ranges
from genarray.runtime.tuning import Tuning
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Entry, Publish, Stage
from genarray.storage.log.extents import visible_extents
from genarray.storage.log.parts import Part
from genarray.storage.log.state import State
from genarray.storage.log.workers import STREAM, Worker, forget_dead
from genarray.storage.segment.folders import discard


def load_streams(
    make_plan: Callable[[], Plan], rank: int, tuning: Tuning, threads: int, after: AfterLoad
) -> LoadReport:
    """`make_plan` is asked again at the end, when the streams' fingerprints are known."""
    started, plan = time.monotonic(), make_plan()
    partition, callsets = plan.loader.partitions[rank], plan.callsets_in(rank)
    log = Log(partition.workspace)
    # What the store would refuse in the end is refused before any record is pulled.
    log.look(partial(conflicts.begin, plan, log.workspace, [rank]))
    warn_of(plan.notes)
    if plan.loader.intervals:  # which an earlier `add` may have left there
        warn_of([f"{plan.loader.origin} has intervals, so the records outside them are left out"])
    stages: list[Stage] = []
    miscounted: set[str] = set()
    parts: list[Part] = []  # the one that was last proposed, if any

    def note_miscounted(source: int, chunk: Chunk) -> None:
        miscounted.update(chunk.miscounted)

    def propose(state: State) -> list[Entry]:
        current, found = plan.as_of(state), visible_extents(state)
        parts.clear()
        entries = conflicts.begin(plan, log.workspace, [rank], state)
        if not conflicts.has_work(current, rank, found):
            return []
        if worker.id in log.given_up:
            raise StoreError(
                "this import was silent so long that a vacuum deleted its segments; run it again"
            )
        # Samples that the store has from the very same records are left out of the extent.
        draft = Part(
            plan.load.id, rank, as_ranges(conflicts.missing_callsets(current, rank, found))
        )
        for stage in stages:
            entries.append(replace(stage, load=plan.load.id, callsets=draft.callsets))
            draft.add(stage)
        check_no_overlap(current, log.workspace, draft, found, state)
        parts.append(draft)
        return [*entries, Publish(plan.load.id, rank)]

    with Worker(log.workspace, STREAM, rank, partition.array) as worker:
        worker.tells_why = False  # the caller is told, and nothing is left to resume
        stager, is_committing = Stager(plan, worker, callsets, tuning, threads), False
        try:
            scopes = dict.fromkeys(stager.targets, _scope(plan.loader, rank))
            for stage in stager.stages(scopes, 0, note_miscounted, are_streams=True):
                stages.append(stage)
            plan = make_plan()
            log.look(propose)
            # Warnings may be set to raise, and must then leave nothing committed.
            warn_of(surprise_notes(plan, parts, miscounted))
            warn_of(absence_notes(plan, log.state))
            is_committing = True
            log.commit(propose)
        finally:
            if not (is_committing and parts):  # or else the commit may stand, whatever was raised
                for segment in filter(None, (stage.segment for stage in stages)):
                    discard(log.workspace, segment)
    seconds = time.monotonic() - started
    forget_dead(log.workspace, (STREAM, rank))
    after(log, [rank], tuning)
    counts = {source: n for stage in stages for source, n in stage.started.items()}
    return LoadReport(
        partitions=len(plan.loader.partitions),
        samples=len(callsets),
        loaded=[rank] if parts else [],
        skipped=[] if parts else [rank],
        records=sum(counts.values()),
        stored_bytes=sum(segment.bytes for part in parts for segment in part.segments),
        seconds=seconds,
    )


def _scope(loader: Loader, rank: int) -> Scope:
    partition, describe = loader.partitions[rank], loader.vid.contigs.describe
    refusal = (
        f"the record is outside rank {rank}'s partition, which is the contigs of "
        f"{loader.vid.origin} from {describe(partition.begin)} to "
        f"{describe(partition.stop - 1)}; iterate over the importer's partition only, "
        "or set ignore_cells_not_in_partition"
    )
    return Scope(
        partition.begin,
        partition.stop,
        in_column_order=True,
        refusal=None if loader.ignore_cells_not_in_partition else refusal,
        wanted=loader.intervals,
    )
