"""Runs this process's share of a load."""

import os
import threading
import time
import warnings
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import partial

from genarray.config.loader import read_loader
from genarray.load import rules
from genarray.load.partition import CancelledError, PartitionLoader
from genarray.load.plan import Plan, dropped_note, make_plan
from genarray.load.progress import Progress
from genarray.load.ranks import launched_world, share_resources
from genarray.model.errors import ConfigError, ConflictError, GenarrayWarning, InputError, abridged
from genarray.model.sizes import DEFAULT_SIZES, Sizes
from genarray.storage.entries import Abort, Part, State
from genarray.storage.holdings import claims
from genarray.storage.log import Log


@dataclass(frozen=True)
class LoadReport:
    """What one process did."""

    samples: int
    partitions: int  # in the whole load
    loaded: list[int]  # ranks
    skipped: list[int]  # ranks that the store already held
    unfinished: list[int]  # ranks that the workspaces of this process still wait for
    records: int  # read by this run
    stored_bytes: int
    seconds: float


def load_files(
    loader: str | os.PathLike[str],
    *,
    rank: int | None = None,
    lb_row_idx: int | None = None,
    ub_row_idx: int | None = None,
    threads: int | None = None,
    memory: int | None = None,
    sizes: Sizes = DEFAULT_SIZES,
    progress: Progress | None = None,
) -> LoadReport:
    """Load the files that a loader JSON names, as `genarray load` does. `memory` is in bytes."""
    settings = read_loader(loader, rank)
    if lb_row_idx is not None:
        settings = replace(settings, lb_row=lb_row_idx)
    if ub_row_idx is not None:
        settings = replace(settings, ub_row=ub_row_idx)
    if not settings.produce_tiledb_array:
        raise ConfigError(f"{loader}: produce_tiledb_array is false, so there is nothing to do")
    return run_plan(make_plan(settings), rank, threads, memory, sizes, progress or Progress())


def own_ranks(plan: Plan, rank: int | None) -> list[int]:
    count = len(plan.loader.partitions)
    if rank is None:
        world = launched_world()
        return list(range(world.rank, count, world.size) if world else range(count))
    if not 0 <= rank < count:
        raise ConfigError(
            f"{plan.loader.origin}: there is no rank {rank}; column_partitions has {count}, "
            f"so the ranks are 0 to {count - 1}"
        )
    return [rank]


def run_plan(
    plan: Plan,
    rank: int | None,
    threads: int | None,
    memory: int | None,
    sizes: Sizes,
    progress: Progress,
) -> LoadReport:
    started, world, ranks = time.monotonic(), launched_world(), own_ranks(plan, rank)
    resources = share_resources(len(ranks), world.on_node if world else 1, threads, memory)
    for note in plan.notes if world is None or world.rank == 0 else ():
        warnings.warn(note, GenarrayWarning, stacklevel=3)
    homes = {rank: plan.loader.partitions[rank].workspace for rank in ranks}
    logs = {workspace: Log(workspace) for workspace in homes.values()}
    for workspace, log in logs.items():
        here = [rank for rank in ranks if homes[rank] == workspace]
        log.commit(partial(rules.begin, plan, workspace, here))

    cancelled = threading.Event()
    settings = (resources.fitted(sizes), resources.threads, progress, cancelled)
    loaders = [PartitionLoader(plan, rank, logs[homes[rank]], *settings) for rank in ranks]
    progress.start(ranks)
    try:
        parts = _run_loaders(loaders, resources.workers, cancelled)
    except (InputError, ConflictError) as error:
        abort = Abort(plan.load.id, str(error))
        for log in logs.values():
            log.commit(lambda s: [abort] if abort.load in s.loads.keys() - s.aborted else [])
        raise
    finally:
        progress.close()

    _warn_of_surprises(plan, parts)
    loaded = [part.rank for part in parts]
    return LoadReport(
        samples=len({callset.name for callset in plan.load.callsets}),
        partitions=len(plan.loader.partitions),
        loaded=loaded,
        skipped=[rank for rank in ranks if rank not in loaded],
        unfinished=sorted(rank for log in logs.values() for rank in _unfinished(plan, log.state)),
        records=progress.records,
        stored_bytes=sum(segment.bytes for part in parts for segment in part.segments),
        seconds=time.monotonic() - started,
    )


def _run_loaders(
    loaders: list[PartitionLoader], workers: int, cancelled: threading.Event
) -> list[Part]:
    with ThreadPoolExecutor(workers) as pool:
        futures = [pool.submit(loader.run) for loader in loaders]
        try:
            wait(futures, return_when=FIRST_EXCEPTION)
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
    for future in futures:
        error = None if future.cancelled() else future.exception()
        if error and not isinstance(error, CancelledError):
            raise error
    return [part for future in futures if (part := future.result())]


def _unfinished(plan: Plan, state: State) -> list[int]:
    found = claims(state)
    owed = {c.rank for c in found if c.load.id == plan.load.id and c.part is None and c.here}
    return [rank for rank in owed if rules.has_work(plan, rank, found)]


def _warn_of_surprises(plan: Plan, parts: list[Part]) -> None:
    notes = []
    if dropped := {key for part in parts for key in part.dropped} - {*plan.dropped_fields}:
        notes.append(dropped_note(plan.loader.vid, sorted(dropped)))
    declared = {field.key: field for field in plan.vocabulary.fields}
    learnt = {field.key: field for part in parts for field in part.fields}
    if undeclared := learnt.keys() - declared.keys():
        notes.append(f"no header declares {abridged(sorted(undeclared))}; kept as text or flags")
    if wider := [k for k, f in learnt.items() if k in declared and f.number != declared[k].number]:
        notes.append(f"more values than declared in {abridged(wider)}; all are kept")
    for note in notes:
        warnings.warn(note, GenarrayWarning, stacklevel=4)
