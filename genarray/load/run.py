"""Runs this process's share of a load."""

import threading
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from genarray.config.document import read_document
from genarray.config.keys import LOADER_KEYS
from genarray.config.loader import read_layout, read_loader
from genarray.config.settings import Loader
from genarray.load import rules
from genarray.load.cataloguing import keep_catalog_current
from genarray.load.file_plan import plan_files, streams_note
from genarray.load.partition import PartitionLoader
from genarray.load.plan import Plan
from genarray.load.pool import run_loaders
from genarray.load.ranks import share_resources
from genarray.load.surprises import absence_notes, surprise_notes
from genarray.model.errors import ConfigError, GenarrayWarning
from genarray.model.launcher import launched_world, stated_world
from genarray.model.places import Named, place_of
from genarray.model.progress import Progress
from genarray.model.sizes import DEFAULT_PATIENCE, DEFAULT_SIZES, Sizes
from genarray.storage.holdings import Claim, visible_claims
from genarray.storage.log import Log
from genarray.storage.state import State


@dataclass(frozen=True)
class LoadReport:
    """What one process did."""

    partitions: int  # in the whole load
    samples: int = 0
    loaded: list[int] = field(default_factory=list)  # ranks
    skipped: list[int] = field(default_factory=list)  # ranks that the store already held
    unfinished: list[int] = field(default_factory=list)  # ranks still owed to its workspaces
    records: int = 0  # read by this run
    stored_bytes: int = 0
    seconds: float = 0.0


def load_files(
    loader: Named,
    *,
    rank: int | None = None,
    lb_row_idx: int | None = None,
    ub_row_idx: int | None = None,
    claim: bool = False,
    patience: float = DEFAULT_PATIENCE,
    threads: int | None = None,
    memory: int | None = None,
    _sizes: Sizes = DEFAULT_SIZES,
    _progress: Progress | None = None,
) -> LoadReport:
    """Load the files that a loader JSON names, as `genarray load` does. `memory` is in bytes.

    With `claim`, it takes whichever partitions no live worker has, until all are loaded. A worker
    is live until it has been silent for `patience` seconds.
    """
    partitions = len(read_layout(loader))
    ranks = own_ranks(partitions, rank, str(loader))
    if claim and rank is None:
        ranks = list(range(partitions))

    if not ranks:
        # A spare rank has nothing to load, but the others may be waiting for it to join them.
        if read_document(loader, quiet=True).as_section(LOADER_KEYS).flag("produce_combined_vcf"):
            with combining(read_settings(loader, 0, None, None), {}, True, _sizes):
                pass
        return LoadReport(partitions)
    first = read_settings(loader, ranks[0], lb_row_idx, ub_row_idx)
    if claim and first.produce_combined_vcf:
        raise ConfigError(f"{loader}: produce_combined_vcf needs fixed ranks, not claimed ones")
    loaders = {
        n: first
        if first.only_rank in (None, n)
        else read_settings(loader, n, lb_row_idx, ub_row_idx)
        for n in ranks
    }
    with combining(first, loaders, rank is None, _sizes) as loaders:
        words = load_command(loader, lb_row_idx, ub_row_idx)
        plan = plan_files(loaders[ranks[0]], ranks[0]).finished_by(words)
        if note := streams_note(first):
            warnings.warn(f"{note}, which are left out", GenarrayWarning, stacklevel=2)
        plans = {
            n: plan
            if plan.loader.only_rank in (None, n)
            else plan_files(loaders[n], n).finished_by(words)
            for n in ranks
        }
        return run_plans(
            plans, threads, memory, _sizes, _progress or Progress(), patience if claim else None
        )


def load_command(loader: Named, lb_row_idx: int | None, ub_row_idx: int | None) -> list[object]:
    bounds = {"--lb-row-idx": lb_row_idx, "--ub-row-idx": ub_row_idx}
    return [
        "load",
        place_of(loader),
        *(f"{k}={row}" for k, row in bounds.items() if row is not None),
    ]


@contextmanager
def combining(
    settings: Loader, loaders: dict[int, Loader], joins_launcher: bool, sizes: Sizes
) -> Iterator[dict[int, Loader]]:
    """Writes the combined gVCF after the block, if the loader asks for one."""
    if not settings.produce_combined_vcf:
        yield loaders
        return
    from genarray.load.combined import CombinedVcf  # needs all that a query does

    combined = CombinedVcf(settings, launched_world() if joins_launcher else None, sizes)
    with combined.after(loaders) as chosen:
        yield chosen


def read_settings(
    loader: Named, rank: int, lb_row_idx: int | None, ub_row_idx: int | None
) -> Loader:
    settings = read_loader(loader, rank)
    if lb_row_idx is not None:
        settings = replace(settings, lb_row=lb_row_idx)
    if ub_row_idx is not None:
        settings = replace(settings, ub_row=ub_row_idx)
    if not (settings.produce_tiledb_array or settings.produce_combined_vcf):
        raise ConfigError(f"{loader}: produce_tiledb_array is false, so there is nothing to do")
    return settings


def own_ranks(partitions: int, rank: int | None, origin: str) -> list[int]:
    if rank is None:
        world = launched_world()
        return list(range(world.rank, partitions, world.size) if world else range(partitions))
    if not 0 <= rank < partitions:
        raise ConfigError(
            f"{origin}: there is no rank {rank}; it has {partitions} partitions, "
            f"so the ranks are 0 to {partitions - 1}"
        )
    return [rank]


def run_plans(
    plans: dict[int, Plan],
    threads: int | None,
    memory: int | None,
    sizes: Sizes,
    progress: Progress,
    patience: float | None = None,
) -> LoadReport:
    """Load the given ranks. They share one plan, unless each has mapping files of its own."""
    started, world = time.monotonic(), stated_world()
    resources = share_resources(len(plans), world.on_node if world else 1, threads, memory)
    homes = {rank: plan.loader.partitions[rank].workspace for rank, plan in plans.items()}
    logs = {workspace: Log(workspace) for workspace in dict.fromkeys(homes.values())}
    shares: defaultdict[tuple[Plan, Log], list[int]] = defaultdict(list)
    for rank, plan in plans.items():
        shares[plan, logs[homes[rank]]].append(rank)
    for (plan, log), ranks in shares.items():
        if world is None or world.rank == 0 or plan.loader.only_rank is not None:
            for note in plan.notes:
                warnings.warn(note, GenarrayWarning, stacklevel=3)
        log.commit(partial(rules.begin, plan, log.workspace, ranks))

    cancelled = threading.Event()
    settings = (resources.fitted(sizes), resources.threads, progress, cancelled, patience)
    loaders = [PartitionLoader(plan, n, logs[homes[n]], *settings) for n, plan in plans.items()]
    progress.start(list(plans))
    try:
        parts = run_loaders(loaders, resources.workers, cancelled)
    finally:
        progress.close()
    for (_, log), ranks in shares.items():
        keep_catalog_current(log, ranks, sizes)

    first = next(iter(plans.values()))
    for note in surprise_notes(first, parts, {key for each in loaders for key in each.miscounted}):
        warnings.warn(note, GenarrayWarning, stacklevel=3)
    for plan, log in shares if world is None or world.rank == 0 or parts else ():
        for note in absence_notes(plan, log.state):
            warnings.warn(note, GenarrayWarning, stacklevel=3)
    loaded = sorted(part.rank for part in parts)
    return LoadReport(
        samples=len(
            {
                plan.load.callsets[number].name
                for rank, plan in plans.items()
                for number in Claim.whole(
                    plan.as_of(logs[homes[rank]].state).load, rank, None
                ).callsets.tolist()
            }
        ),
        partitions=len(first.loader.partitions),
        loaded=loaded,
        skipped=sorted(plans.keys() - loaded),
        unfinished=sorted(n for plan, log in shares for n in unfinished_ranks(plan, log.state)),
        records=progress.records,
        stored_bytes=sum(segment.bytes for part in parts for segment in part.segments),
        seconds=time.monotonic() - started,
    )


def unfinished_ranks(plan: Plan, state: State) -> list[int]:
    plan, found = plan.as_of(state), visible_claims(state, plan.load.id)
    owed = {c.rank for c in found if c.load.id == plan.load.id and c.part is None and c.own}
    return [rank for rank in owed if rules.has_work(plan, rank, found)]
