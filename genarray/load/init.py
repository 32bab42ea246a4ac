"""`init`: infers a configuration from headers, and loads nothing."""

from collections.abc import Iterable

from genarray.config.own_files import foreign_files
from genarray.config.settings import Loader
from genarray.load.infer import infer_loader, survey_cohort
from genarray.load.workspace import earlier_loader, workspace_folder, write_merged
from genarray.model.errors import ConfigError, abridged
from genarray.model.places import PlaceLike, listed_places
from genarray.storage.holdings import claims
from genarray.storage.log import Log


def init_workspace(
    store: PlaceLike,
    files: Iterable[PlaceLike],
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
    if claims(log.state) and not append:
        raise ConfigError(f"{workspace} already holds a store; use --append to add samples to it")
    cohort = survey_cohort(listed_places(files))
    cohort.samples |= dict.fromkeys(cohort.bare, ())  # they are given for their contigs
    earlier = earlier_loader(workspace, log.state) if append else None
    loader = infer_loader(workspace, cohort, log.state, earlier, partitions)
    return write_merged(workspace, loader, earlier, cohort.headers, log.state)
