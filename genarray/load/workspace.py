"""`init` and `add`: a workspace whose configuration genarray keeps."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from genarray.config.loader import read_loader
from genarray.config.settings import Callset, Loader
from genarray.config.write import LOADER, foreign_files, write_config
from genarray.load import rules
from genarray.load.infer import Cohort, infer_loader, survey_cohort
from genarray.load.plan import Plan, make_plan
from genarray.load.progress import Progress
from genarray.load.ranks import launched_world, share_resources
from genarray.load.run import LoadReport, own_ranks, run_plan
from genarray.model.errors import ConfigError, abridged
from genarray.model.fields import merge_fields
from genarray.model.sizes import DEFAULT_SIZES, Sizes
from genarray.storage.entries import Entry, State
from genarray.storage.holdings import claims
from genarray.storage.log import Log, local_workspace

StrPath = str | os.PathLike[str]


def init_workspace(
    store: StrPath, files: Iterable[StrPath], *, partitions: int | None = None, append: bool = False
) -> Loader:
    """Write the configuration that loads the files, as `genarray init` does."""
    workspace = _workspace(store)
    if foreign := foreign_files(workspace):
        raise ConfigError(
            f"genarray did not write {abridged(foreign)}, and will not replace it; "
            "use genarray add, or another folder"
        )
    log = Log(workspace)
    if claims(log.state) and not append:
        raise ConfigError(f"{workspace} already holds a store; use --append to add samples to it")
    cohort = survey_cohort(files)
    earlier = _earlier_loader(workspace) if append else None
    loader = infer_loader(workspace, cohort, log.state, earlier, partitions)
    return _write_merged(workspace, loader, earlier, cohort, log.state)


def add_files(
    store: StrPath,
    files: Iterable[StrPath],
    *,
    partitions: int | None = None,
    threads: int | None = None,
    memory: int | None = None,
    sizes: Sizes = DEFAULT_SIZES,
    progress: Progress | None = None,
) -> LoadReport:
    """Infer the configuration and load the files, as `genarray add` does."""
    workspace, world = _workspace(store), launched_world()
    share_resources(1, 1, threads, memory)  # to refuse bad limits before anything is reserved
    cohort, log, earlier = survey_cohort(files), Log(workspace), _earlier_loader(workspace)
    if partitions is None and world and world.size > len(earlier.partitions if earlier else ()):
        partitions = world.size
    plans: list[Plan] = []

    # Rows and columns are chosen inside the commit, so that two adds cannot choose the same.
    def reserve(state: State) -> list[Entry]:
        plans[:] = [make_plan(infer_loader(workspace, cohort, state, earlier, partitions))]
        return rules.begin(plans[0], workspace, own_ranks(plans[0], None), state)

    log.commit(reserve)
    report = run_plan(plans[0], None, threads, memory, sizes, progress or Progress())
    # Last, so that the configuration never names a file that was refused.
    if report.loaded and not foreign_files(workspace):
        state, earlier = Log(workspace).state, _earlier_loader(workspace)
        loader = infer_loader(workspace, cohort, state, earlier, None)
        loader = replace(loader, partitions=plans[0].loader.partitions)
        _write_merged(workspace, loader, earlier, cohort, state)
    return report


def _workspace(store: StrPath) -> Path:
    workspace = local_workspace(store)
    if workspace.exists() and not workspace.is_dir():
        raise ConfigError(f"{store} is a file; the store's folder comes first, then the VCFs")
    return workspace


def _earlier_loader(workspace: Path) -> Loader | None:
    if (workspace / LOADER).exists() and not foreign_files(workspace):
        return read_loader(workspace / LOADER)
    return None


def _write_merged(
    workspace: Path, loader: Loader, earlier: Loader | None, cohort: Cohort, state: State
) -> Loader:
    """The files list every callset, but load only from the first row that has work left."""
    loaded = {
        (callset.name, claim.load.sources[callset.source].path)
        for claim in {claim.load.id: claim for claim in claims(state) if claim.part}.values()
        for callset in claim.load.callsets
    }
    owed = {c.name for claim in claims(state) if not claim.part for c in claim.load.callsets}
    callsets: dict[tuple[int, int], Callset] = {}
    first_row = loader.callsets[0].row
    for callset in earlier.callsets if earlier else ():
        callsets[callset.row, callset.index_in_file] = callset
        if callset.name in owed or any(
            (callset.name, path) not in loaded for path in callset.sources
        ):
            first_row = min(first_row, callset.row)
    for callset in loader.callsets:
        known = callsets.get((callset.row, callset.index_in_file), callset)
        sources = tuple(dict.fromkeys(known.sources + callset.sources))
        callsets[callset.row, callset.index_in_file] = replace(callset, sources=sources)
    merged = replace(
        loader, callsets=tuple(callsets[key] for key in sorted(callsets)), lb_row=first_row
    )

    entries = earlier.vid.fields if earlier else ()
    fields = merge_fields(field for entry in entries for field in entry.declarations)
    filters = [entry.vcf_name for entry in entries if "FILTER" in entry.classes]
    write_config(workspace, merged, (fields | cohort.fields).values(), [*filters, *cohort.filters])
    return merged
