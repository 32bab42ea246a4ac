"""`init`: the configuration files that genarray keeps in a workspace."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from genarray.config.loader import read_loader
from genarray.config.settings import Callset, Loader
from genarray.config.write import LOADER, foreign_files, write_config
from genarray.load.infer import Cohort, infer_loader, survey_cohort
from genarray.model.errors import ConfigError, abridged
from genarray.model.fields import merge_fields
from genarray.storage.entries import State
from genarray.storage.holdings import claims
from genarray.storage.log import Log, local_workspace

StrPath = str | os.PathLike[str]


def init_workspace(
    store: StrPath, files: Iterable[StrPath], *, partitions: int | None = None, append: bool = False
) -> Loader:
    """Write the configuration that loads the files, as `genarray init` does."""
    workspace = workspace_folder(store)
    if foreign := foreign_files(workspace):
        raise ConfigError(
            f"genarray did not write {abridged(foreign)}, and will not replace it; "
            "use genarray add, or another folder"
        )
    log = Log(workspace)
    if claims(log.state) and not append:
        raise ConfigError(f"{workspace} already holds a store; use --append to add samples to it")
    cohort = survey_cohort(files)
    earlier = earlier_loader(workspace) if append else None
    loader = infer_loader(workspace, cohort, log.state, earlier, partitions)
    return write_merged(workspace, loader, earlier, cohort, log.state)


def workspace_folder(store: StrPath) -> Path:
    workspace = local_workspace(store)
    if workspace.exists() and not workspace.is_dir():
        raise ConfigError(f"{store} is a file; the store's folder comes first, then the VCFs")
    return workspace


def earlier_loader(workspace: Path) -> Loader | None:
    if (workspace / LOADER).exists() and not foreign_files(workspace):
        return read_loader(workspace / LOADER)
    return None


def write_merged(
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
    labels = (label.partition("/") for label in cohort.headers.labels)
    filters += [name for kind, _, name in labels if kind == "FILTER"]
    write_config(workspace, merged, (fields | cohort.headers.fields).values(), filters)
    return merged
