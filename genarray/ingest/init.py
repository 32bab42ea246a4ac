"""`init`: infers a configuration from headers, and loads nothing."""

from collections.abc import Iterable

from genarray.core.errors import ConfigError, abridged
from genarray.fs.locations import LocationLike, listed_locations
from genarray.genomicsdb.config.own_files import foreign_files
from genarray.genomicsdb.config.settings import Loader
from genarray.ingest.infer import infer_loader, survey_cohort
from genarray.ingest.workspace import earlier_loader, workspace_folder, write_merged
from genarray.storage.log.commits import Log
from genarray.storage.log.extents import all_extents


def init_workspace(
    store: LocationLike,
    files: Iterable[LocationLike],
    *,
    partitions: int | None = None,
    append: bool = False,
) -> Loader:
    """Write the configuration that loads the files, as `genarray init` does."""
    workspace = workspace_folder(store)
    if foreign := foreign_files(workspace):
        raise ConfigError(
            f"genarray did not write {abridged(foreign)}, and will not replace it; "
            "use genarray add, or another folder"
        )
    log = Log(workspace)
    if all_extents(log.state) and not append:
        raise ConfigError(f"{workspace} already holds a store; use --append to add samples to it")
    cohort = survey_cohort(listed_locations(files))
    cohort.samples |= dict.fromkeys(cohort.bare, ())  # they are given for their contigs
    earlier = earlier_loader(workspace, log.state) if append else None
    loader = infer_loader(workspace, cohort, log.state, earlier, partitions)
    return write_merged(workspace, loader, earlier, cohort.headers, log.state)
