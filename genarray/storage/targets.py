"""Which workspaces, and which of their partitions, this process looks after."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from genarray.core.callsets import Callsets
from genarray.core.errors import StoreError
from genarray.fs.locations import Location, LocationLike, store_location
from genarray.genomicsdb.config.own_files import LOADER, check_not_genomicsdb
from genarray.runtime.launcher import (
    NoShareError,
    World,
    is_same_on_every_rank,
    launched_world,
    own_ranks,
)
from genarray.storage.log.commits import Log
from genarray.storage.log.extents import all_extents, live_callsets

Unit = Literal["partition", "workspace", "once"]


@dataclass(frozen=True)
class Target:
    log: Log
    named: Collection[int]  # the ranks that a loader puts in this workspace
    rank: int | None
    world: World | None

    @property
    def leads(self) -> bool:
        """Whether work that the workspace has only once falls to this process."""
        if self.rank is not None or self.world is None:
            return True
        # A host that shares no disk has only some partitions, and need not have the first.
        return self.takes(min(self.stored or self.named, default=0))

    @property
    def stored(self) -> set[int]:
        """The ranks that have published something here."""
        ranks = {extent.rank for extent in all_extents(self.log.state) if extent.part}
        return ranks.intersection(self.named) if self.named else ranks

    def takes(self, rank: int) -> bool:
        """Whether data that was loaded by that rank falls to this process."""
        if self.named and rank not in self.named:  # from a load with other partitions
            rank = min(self.named)
        if self.rank is not None:
            return rank == self.rank
        return self.world is None or rank % self.world.size == self.world.rank


def find_targets(
    store: LocationLike,
    rank: int | None,
    *,
    may_be_empty: bool = False,
    unit: Unit = "partition",
    is_renaming: bool = False,
) -> list[Target]:
    """A loader stands for its partitions' workspaces, which a launcher's ranks share out.

    The `unit` of work is a partition, a workspace wherever it is reached, or a workspace once.
    """
    from genarray.genomicsdb.config.loader import read_layout  # of no use to most queries

    location, world = store_location(store), launched_world() if rank is None else None
    homes: dict[int, Location]  # by rank
    if location.is_file():
        layout = read_layout(location)
        homes = {each.rank: each.workspace for each in layout}
        own = dict.fromkeys(homes[n] for n in own_ranks(len(layout), rank, str(store)))
        advice = "; if it is on another host, run this there with --rank, or under mpirun"
        logs = [_open(home, may_be_empty, advice) for home in own]
        check_rows(store, logs, is_renaming)
        targets = [
            Target(log, {n for n in homes if homes[n] == log.workspace}, rank, world)
            for log in logs
        ]
    else:
        log = _open(location, may_be_empty and (location / LOADER).is_file())
        count = max((len(load.partitions) for load in log.state.loads.values()), default=0)
        if count:
            own_ranks(count, rank or 0, str(store))  # refuses one that no load has
        elif (location / LOADER).is_file() and world:
            count = len(read_layout(location / LOADER))
        homes, targets = dict.fromkeys(range(count or 1), location), [Target(log, (), rank, world)]
    is_same = world is not None and is_same_on_every_rank()
    if unit == "once":
        targets = [target for target in targets if target.leads]
    elif is_same and unit == "workspace":
        targets = [each for target in targets for each in _without_repeats(target, homes)]
    elif is_same and world and not world.share(len(homes)):
        targets = []
    if world and unit == "partition":
        world.tell_share("takes", world.share(len(homes)), homes)
    elif world:
        reached = {target.log.workspace for target in targets}
        world.tell_share("takes", [n for n in homes if homes[n] in reached], homes)
    if is_same and not targets:
        raise NoShareError
    return targets


def _without_repeats(target: Target, ranks: Collection[int]) -> list[Target]:
    """One rank does all for a workspace that has all its partitions.

    Any other may be one host's of several, and a removal must miss none, however the ranks lie.
    """
    if not target.stored.issuperset(target.named or ranks):
        return [target]
    return [replace(target, world=None)] * target.leads


def check_is_store(
    workspace: Location, may_be_empty: bool, shown: object, advice: str = ""
) -> None:
    """For one without commits."""
    check_not_genomicsdb(workspace, may_be_new=may_be_empty)
    if not may_be_empty:
        problem = "is not a genarray store" if workspace.exists() else "does not exist"
        problem = "has nothing loaded" if (workspace / LOADER).is_file() else problem
        raise StoreError(f"{shown} {problem}{advice}")


def check_rows(origin: object, logs: Collection[Log], is_renaming: bool = False) -> None:
    """The workspaces of one store must agree on which sample has each row.

    While a name is passed to another sample, only the `rename` that finishes that may go on.
    """
    if len(logs) < 2:
        return
    extents = {log: all_extents(log.state) for log in logs}
    if any(e.load.erases and e.here and not e.part for found in extents.values() for e in found):
        return  # the old rows go as the new ones come
    # A rename reaches one workspace after another.
    renames = {
        (row, frozenset((former, history.name)))
        for log in logs
        for row, history in log.state.histories.items()
        for former in history.former_names
    }
    former_names = {(row, name) for row, names in renames if is_renaming for name in names}
    tables = [live_callsets(found) for found in extents.values()]
    callsets, homes = Callsets.concatenate(tables), [log.workspace for log in extents]
    home_of = np.arange(len(tables)).repeat([len(each) for each in tables])
    by_row, by_name = callsets.find_in(callsets, "row"), callsets.find_in(callsets, "name")
    differs = (by_name[by_row] != by_name) | (by_row[by_name] != by_row)
    for number in np.flatnonzero(differs).tolist():
        callset = callsets[number]
        for key, first in (callset.row, by_row[number]), (callset.name, by_name[number]):
            other = callsets[first]
            if home_of[first] == home_of[number]:
                continue
            if (other.row, other.name) == (callset.row, callset.name):
                continue
            is_passed_on = {(other.row, key), (callset.row, key)} & former_names
            if not is_passed_on and (key, frozenset((other.name, callset.name))) not in renames:
                raise StoreError(
                    f"the workspaces of {origin} are not one cohort: {homes[home_of[first]]} has "
                    f"{other.name} on row {other.row}, and {homes[home_of[number]]} has "
                    f"{callset.name} on row {callset.row}; open each by itself, or load them again "
                    "with one callset file"
                )


def _open(workspace: Location, may_be_empty: bool, advice: str = "") -> Log:
    log = Log(workspace)
    if not log.state.commit:
        check_is_store(workspace, may_be_empty, workspace, advice)
    return log
