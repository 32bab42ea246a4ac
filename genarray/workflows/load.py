"""`load`: the files that a loader JSON names."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from genarray.core.errors import ConfigError, GenarrayWarning
from genarray.fs.locations import LocationLike, location_of
from genarray.genomicsdb.config.document import read_document
from genarray.genomicsdb.config.keys import LOADER_KEYS
from genarray.genomicsdb.config.loader import read_layout, read_loader
from genarray.genomicsdb.config.settings import Loader
from genarray.ingest.file_plan import plan_files, streams_note
from genarray.ingest.run import LoadReport, run_plans
from genarray.runtime.launcher import launched_world, own_ranks
from genarray.runtime.progress import Progress
from genarray.runtime.tuning import DEFAULT_PATIENCE, DEFAULT_TUNING, Tuning
from genarray.workflows.cataloguing import keep_catalog_current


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
            with combining(read_settings(loader, 0, None, None), {}, True, _tuning):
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
        return run_plans(
            plans,
            threads,
            memory,
            _tuning,
            _progress or Progress(),
            keep_catalog_current,
            patience if claim else None,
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


@contextmanager
def combining(
    settings: Loader, loaders: dict[int, Loader], joins_launcher: bool, tuning: Tuning
) -> Iterator[dict[int, Loader]]:
    """Writes the combined gVCF after the block, if the loader asks for one."""
    if not settings.produce_combined_vcf:
        yield loaders
        return
    from genarray.workflows.combined import CombinedVcf  # needs all that a query does

    combined = CombinedVcf(settings, launched_world() if joins_launcher else None, tuning)
    with combined.after(loaders) as chosen:
        yield chosen


def read_settings(
    loader: LocationLike, rank: int, lb_row_idx: int | None, ub_row_idx: int | None
) -> Loader:
    settings = read_loader(loader, rank)
    if lb_row_idx is not None:
        settings = replace(settings, lb_row=lb_row_idx)
    if ub_row_idx is not None:
        settings = replace(settings, ub_row=ub_row_idx)
    if not (settings.produce_tiledb_array or settings.produce_combined_vcf):
        raise ConfigError(f"{loader}: produce_tiledb_array is false, so there is nothing to do")
    return settings
