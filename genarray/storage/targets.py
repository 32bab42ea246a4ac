"""Which workspaces, and which of their partitions, this process looks after."""

from collections.abc import Collection
from dataclasses import dataclass

from genarray.core.errors import StoreError
from genarray.fs.locations import Location, LocationLike, store_location
from genarray.genomicsdb.config.loader import read_layout
from genarray.genomicsdb.config.own_files import LOADER
from genarray.runtime.launcher import World, launched_world, own_ranks
from genarray.storage.log.commits import Log


@dataclass(frozen=True)
class Target:
    log: Log
    named: Collection[int]  # the ranks that a loader puts in this workspace
    rank: int | None
    world: World | None

    @property
    def leads(self) -> bool:
        """Whether work that the workspace has only once falls to this process."""
        return self.rank is not None or self.takes(min(self.named, default=0))

    def takes(self, rank: int) -> bool:
        """Whether data that was loaded by that rank falls to this process."""
        if self.named and rank not in self.named:  # from a load with other partitions
            rank = min(self.named)
        if self.rank is not None:
            return rank == self.rank
        return self.world is None or rank % self.world.size == self.world.rank


def find_targets(
    store: LocationLike, rank: int | None, *, may_be_empty: bool = False
) -> list[Target]:
    """A loader stands for its partitions' workspaces, which a launcher's ranks share out."""
    location, world = store_location(store), launched_world() if rank is None else None
    if not location.is_file():
        log = _open(location, may_be_empty and (location / LOADER).is_file())
        if partitions := [len(load.partitions) for load in log.state.loads.values()]:
            own_ranks(max(partitions), rank or 0, str(store))  # refuses one that no load has
        return [Target(log, (), rank, world)]
    layout = read_layout(location)
    homes = dict.fromkeys(layout[n].workspace for n in own_ranks(len(layout), rank, str(store)))
    advice = "; if it is on another host, run this there with --rank, or under mpirun"
    return [
        Target(
            _open(home, may_be_empty, advice),
            {each.rank for each in layout if each.workspace == home},
            rank,
            world,
        )
        for home in homes
    ]


def _open(workspace: Location, may_be_empty: bool, advice: str = "") -> Log:
    log = Log(workspace)
    if not (log.state.commit or may_be_empty):
        problem = "is not a genarray store" if workspace.exists() else "does not exist"
        problem = "has nothing loaded" if (workspace / LOADER).is_file() else problem
        raise StoreError(f"{workspace} {problem}{advice}")
    return log
