"""`load`, of the files that a loader JSON names."""

import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial

from genarray.core.errors import ConfigError, GenarrayWarning
from genarray.fs.locations import Location, LocationLike, location_of
from genarray.genomicsdb.config.document import read_document
from genarray.genomicsdb.config.keys import LOADER_KEYS
from genarray.genomicsdb.config.loader import read_layout, read_loader
from genarray.genomicsdb.config.settings import Loader, Partition
from genarray.ingest.file_plan import plan_files, streams_note
from genarray.ingest.plan import Plan
from genarray.ingest.run import LoadReport, run_plans
from genarray.ingest.staged_inputs import as_staged
from genarray.runtime.launcher import is_size_unstated, launched_world, own_ranks
from genarray.runtime.progress import Progress
from genarray.runtime.tuning import DEFAULT_PATIENCE, DEFAULT_TUNING, Tuning
from genarray.storage.log.commits import Log
from genarray.storage.log.extents import all_extents, surviving
from genarray.storage.log.state import State
from genarray.workflows.copies import find_copies
from genarray.workflows.folders import folder_opener
from genarray.workflows.further_intervals import without_repeats
from genarray.workflows.hooks import copy_sample_rows, keep_catalog_current, told
from genarray.workflows.joining import Joiner


def load_files(
    loader: LocationLike,
    *,
    rank: int | None = None,
    lb_row_idx: int | None = None,
    ub_row_idx: int | None = None,
    claim: bool = False,
    patience: float = DEFAULT_PATIENCE,
    threads: int | None = None,
    memory: int | None = None,
    _tuning: Tuning = DEFAULT_TUNING,
    _progress: Progress | None = None,
) -> LoadReport:
    """Load the files that a loader JSON names, as `genarray load` does. Returns a `LoadReport`.

    Args:
        loader: The loader JSON that `genarray init` wrote, or one written for GenomicsDB.
        rank: Load only this partition. By default it loads all, and under mpirun the ranks divide
            them.
        lb_row_idx: The first row to load.
        ub_row_idx: The last row to load.
        claim: Keep taking partitions that no running worker has, until all are loaded.
        patience: A worker counts as crashed after this many seconds without a heartbeat.
        threads: Threads for this process. By default, its share of the cores.
        memory: Bytes of memory for this process. By default, 512 MiB for each partition that it
            works on.

    Example:
        >>> genarray.load_files("planned/loader.json").samples
        1
    """
    layout = read_layout(loader)
    partitions = len(layout)
    with _keeping_mpi(loader, layout) if rank is None and not claim else nullcontext():
        ranks = own_ranks(partitions, rank, str(loader))
        if claim and rank is None:
            ranks = list(range(partitions))
        world = None if claim or rank is not None else launched_world()

        if not ranks:
            # A spare rank has nothing to load, but the others may be waiting for it to join them.
            if _is_combined(loader):
                with combining(read_settings(loader, 0, None, None), {}, True, _tuning):
                    pass
            return told(LoadReport(partitions), world)
        settings_of = partial(read_settings, loader, lb_row_idx=lb_row_idx, ub_row_idx=ub_row_idx)
        first = settings_of(ranks[0])
        if claim and first.produce_combined_vcf:
            raise ConfigError(f"{loader}: produce_combined_vcf needs fixed ranks, not claimed ones")
        loaders = {n: first if first.only_rank in (None, n) else settings_of(n) for n in ranks}
        with combining(first, loaders, rank is None, _tuning) as loaders:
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
            claiming = patience if claim else None
            limits = threads, memory, _tuning
            report = run_files(plans, *limits, _progress, claiming)
    homes = {layout[n].workspace for n in ranks}
    return told(report, world, [each.rank for each in layout if each.workspace not in homes])


def _is_combined(loader: LocationLike) -> bool:
    return read_document(loader, quiet=True).as_section(LOADER_KEYS).flag("produce_combined_vcf")


def _keeping_mpi(loader: LocationLike, layout: Sequence[Partition]) -> AbstractContextManager[None]:
    """An MPI that must tell the number of ranks is kept, if they are to write one combined VCF."""
    is_one_file = len({each.vcf_output_filename for each in layout}) == 1
    if not (is_size_unstated() and is_one_file and _is_combined(loader)):
        return nullcontext()
    from genarray.runtime.team import aborting_on_failure, world_with_mpi

    world_with_mpi()
    return aborting_on_failure()


def run_files(
    plans: dict[int, Plan],
    threads: int | None,
    memory: int | None,
    tuning: Tuning,
    progress: Progress | None,
    patience: float | None = None,
) -> LoadReport:
    """Load those ranks of a loader's files, unless one is a copy under another name."""
    homes = {rank: plan.loader.partitions[rank].workspace for rank, plan in plans.items()}
    logs, joiner = {home: Log(home) for home in {*homes.values()}}, Joiner(homes)
    joined = {
        (plan, home): joiner.joined(plan, home, logs[home].state)
        for plan, home in {(plan, homes[rank]) for rank, plan in plans.items()}
    }
    for (_, home), plan in joined.items():
        log = logs[home]
        if plan.load.id not in log.state.loads:
            load, extents = plan.as_of(log.state).load, all_extents(log.state)
            given = as_staged(load.callsets, plan.sources).live
            copies = find_copies(log, surviving(extents, load), given)
            for fingerprint, others in copies.items():
                plan.copies.setdefault(fingerprint, set()).update(others)

    def settle(plan: Plan, workspace: Location, state: State) -> Plan:
        """Another rank may have begun meanwhile."""
        return without_repeats(joiner.joined(plan, workspace, state), workspace, state)

    plans = {rank: joined[plan, homes[rank]] for rank, plan in plans.items()}
    limits = threads, memory, tuning, progress
    return run_plans(
        plans, *limits, keep_catalog_current, patience, logs.values(), settle, copy_sample_rows
    )


def load_command(
    loader: LocationLike, lb_row_idx: int | None, ub_row_idx: int | None
) -> list[object]:
    bounds = {"--lb-row-idx": lb_row_idx, "--ub-row-idx": ub_row_idx}
    return [
        "load",
        location_of(loader),
        *(f"{k}={row}" for k, row in bounds.items() if row is not None),
    ]


def combining(
    settings: Loader, loaders: dict[int, Loader], joins_launcher: bool, tuning: Tuning
) -> AbstractContextManager[dict[int, Loader]]:
    """Writes the combined gVCF after the block, if the loader asks for one."""
    if not settings.produce_combined_vcf:
        return nullcontext(loaders)
    from genarray.workflows.combined import combined_vcf  # needs all that a query does

    return combined_vcf(settings, loaders, launched_world() if joins_launcher else None, tuning)


def read_settings(
    loader: LocationLike, rank: int, lb_row_idx: int | None, ub_row_idx: int | None
) -> Loader:
    settings = replace(read_loader(loader, rank), open_folder=folder_opener())
    if lb_row_idx is not None:
        settings = replace(settings, lb_row=lb_row_idx)
    if ub_row_idx is not None:
        settings = replace(settings, ub_row=ub_row_idx)
    if not (settings.produce_tiledb_array or settings.produce_combined_vcf):
        raise ConfigError(f"{loader}: produce_tiledb_array is false, so there is nothing to do")
    return settings
