"""Runs this process's ranks of a load."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from genarray.core.callsets import Callsets
from genarray.fs.locations import Location
from genarray.ingest import conflicts
from genarray.ingest.diagnostics import absence_notes, surprise_notes, warn_of
from genarray.ingest.partition import PartitionLoader, run_loaders
from genarray.ingest.plan import Plan
from genarray.runtime.budget import budget_for
from genarray.runtime.launcher import ranks_on_node, stated_world
from genarray.runtime.progress import Progress
from genarray.runtime.tuning import Tuning
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Entry
from genarray.storage.log.extents import pending_extents, visible_extents
from genarray.storage.log.state import State
from genarray.storage.targets import check_rows

AfterLoad = Callable[[Log, Collection[int], Tuning], None]
"""Is called for each workspace and its ranks, once they are committed."""
Settle = Callable[[Plan, Location, State], Plan]
"""Gives the plan as it is to begin in a workspace, whose state that is."""


@dataclass(frozen=True)
class LoadReport:
    """What a load did in this process. A rank is a partition's number.

    Attributes:
        partitions: The number of partitions in the whole load.
        samples: The number of samples that the loaded ranks gained.
        loaded: The ranks that this process loaded.
        skipped: The ranks that the store already held.
        unfinished: The ranks that are still pending in this process's workspaces.
        records: The number of records that this run read for the loaded ranks.
        stored_bytes, seconds: The size of what it stored, and the time that it took.
        created: Whether an add made a new store.

    Example:
        >>> report = genarray.add_files("late", "data/new/late1.g.vcf.gz")
        >>> report.created, report.samples, report.loaded
        (True, 1, [0])
    """

    partitions: int
    samples: int = 0
    loaded: list[int] = field(default_factory=list)
    skipped: list[int] = field(default_factory=list)
    unfinished: list[int] = field(default_factory=list)
    records: int = 0
    stored_bytes: int = 0
    seconds: float = 0.0
    created: bool = False


def run_plans(
    plans: dict[int, Plan],
    threads: int | None,
    memory: int | None,
    tuning: Tuning,
    progress: Progress | None,
    after: AfterLoad,
    patience: float | None = None,
    opened: Iterable[Log] = (),
    settle: Settle = lambda plan, workspace, state: plan,
    before: Callable[[Plan, Log], None] = lambda plan, log: None,
) -> LoadReport:
    """Load the given ranks. They share one plan, unless each has mapping files of its own.

    `before` is called once a load has begun in a workspace, and `after` once those ranks are done.
    """
    started, world = time.monotonic(), stated_world()
    resources = budget_for(len(plans), ranks_on_node(), threads, memory)
    homes = {rank: plan.loader.partitions[rank].workspace for rank, plan in plans.items()}
    logs = {log.workspace: log for log in opened}
    logs = {home: logs.get(home) or Log(home) for home in dict.fromkeys(homes.values())}
    first = next(iter(plans.values()))
    if not first.load.erases:
        check_rows(first.loader.origin, logs.values())
    groups: dict[tuple[Plan, Log], list[int]] = defaultdict(list)
    for rank, plan in plans.items():
        groups[plan, logs[homes[rank]]].append(rank)
    plans = dict(plans)

    def begin(plan: Plan, log: Log, ranks: list[int], state: State) -> list[Entry]:
        plans.update(dict.fromkeys(ranks, settle(plan, log.workspace, state)))
        return conflicts.begin(plans[ranks[0]], log.workspace, ranks, state)

    for (plan, log), ranks in groups.items():
        speaks = world is None or world.rank == 0 or plan.loader.only_rank is not None
        warn_of(plan.notes if speaks else ())
        log.commit(partial(begin, plan, log, ranks))
        warn_of(plans[ranks[0]].notes[len(plan.notes) :] if speaks else ())
        before(plans[ranks[0]], log)
    groups = {(plans[ranks[0]], log): ranks for (_, log), ranks in groups.items()}

    cancelled, progress = threading.Event(), progress or Progress()
    settings = (resources.fitted(tuning), resources.threads, progress, cancelled, patience)
    loaders = [PartitionLoader(plan, n, logs[homes[n]], *settings) for n, plan in plans.items()]
    progress.start(list(plans))
    try:
        parts = run_loaders(loaders, resources.workers, cancelled)
    finally:
        progress.close()
    for (_, log), ranks in groups.items():
        after(log, ranks, tuning)

    warn_of(surprise_notes(first, parts, {key for each in loaders for key in each.miscounted}))
    for plan, log in groups if world is None or world.rank == 0 or parts else ():
        warn_of(absence_notes(plan, log.state))
    loaded = sorted(part.rank for part in parts)
    samples, taken = [], {each.rank: each.callsets for each in loaders if each.rank in loaded}
    for (plan, _), ranks in groups.items():
        is_taken = np.zeros(len(plan.load.callsets), bool)
        for rank in taken.keys() & ranks:
            is_taken[taken[rank]] = True
        samples.append(plan.load.callsets.where(is_taken))
    return LoadReport(
        samples=int(Callsets.concatenate(samples).is_first("name").sum()),
        partitions=len(first.loader.partitions),
        loaded=loaded,
        skipped=sorted(plans.keys() - loaded),
        unfinished=sorted(n for plan, log in groups for n in _unfinished_ranks(plan, log)),
        # Not those of a partition that another worker took over.
        records=sum(progress.records[rank] for rank in loaded),
        stored_bytes=sum(segment.bytes for part in parts for segment in part.segments),
        seconds=time.monotonic() - started,
    )


def _unfinished_ranks(plan: Plan, log: Log) -> list[int]:
    state = log.state
    plan, found = plan.as_of(state), visible_extents(state, plan.load.id)
    pending = {e.rank for e in found if e.load.id == plan.load.id and e.part is None and e.own}
    if plan.load.id not in state.loads:  # this process had nothing to announce
        pending = {*plan.load_in(log.workspace).own_ranks}
    # A rank with mapping files of its own does not know the others' work; the log does.
    others = {e.rank for e in pending_extents(state) if e.load.id == plan.load.id and not e.own}
    return [*(rank for rank in pending if conflicts.has_work(plan, rank, found)), *others]
