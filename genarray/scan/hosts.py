"""Gives every rank the whole store, also when each host has only its own partitions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from genarray.core.errors import IncompleteError, abridged
from genarray.fs.locations import Location
from genarray.fs.peers import PeerPath
from genarray.runtime.team import Team
from genarray.scan.snapshot import Snapshot, View
from genarray.storage.log.commits import Log

if TYPE_CHECKING:
    from genarray.genomicsdb.config.settings import Partition


@dataclass(frozen=True)
class Cohort:
    snapshot: Snapshot
    commits: list[str]  # the id of each workspace's last commit, which no other store has
    holders: dict[Location, list[int]]  # the ranks that reach each workspace without another's help


class _Offer(NamedTuple):
    rank: int
    workspace: Location
    commit: int
    layout: "Sequence[Partition] | None"


def cohort_of(own: Snapshot, team: Team) -> Cohort:
    logs = {_id(log, log.state.commit): log for log in own.logs.values() if log.state.commit}
    mine = {
        name: _Offer(team.rank, log.workspace, log.state.commit, own.layout)
        for name, log in logs.items()
    }
    offers: dict[str, list[_Offer]] = {}
    for offered in team.allgather(mine):
        for name, offer in offered.items():
            offers.setdefault(name, []).append(offer)
    # On a shared disk too, a rank may have opened the store a commit sooner than another.
    passed = [
        name
        for name, (offer, *_) in offers.items()
        if name not in logs
        and any(
            offer.commit < g.state.commit and _id(g, offer.commit) == name for g in logs.values()
        )
    ]
    for name in {name for names in team.allgather(passed) for name in names}:
        del offers[name]
    views = {
        name: View(logs[name], logs[name].workspace, own.layout)
        if name in logs
        else _view(found[team.rank % len(found)], team)
        for name, found in offers.items()
    }
    is_shared = all(len(found) == team.size for found in offers.values())
    snapshot = own if is_shared else own.joined(views.values())
    _check_samples_agree(snapshot)
    holders = {views[name].log.workspace: [o.rank for o in each] for name, each in offers.items()}
    return Cohort(snapshot, sorted(offers), holders)


def _id(log: Log, commit: int) -> str:
    return log.files.commit(commit).id


def _view(offer: _Offer, team: Team) -> View:
    place = offer.workspace
    if isinstance(place, Path):
        place = PeerPath.of(place, team, offer.rank)
    return View(Log(place, offer.commit), offer.workspace, offer.layout)


def _check_samples_agree(snapshot: Snapshot) -> None:
    """A removal or a renaming reaches one workspace after another."""
    if len(snapshot.logs) < 2:
        return
    for log in snapshot.logs.values():
        histories = log.state.histories
        changed = [
            name
            for name, row in snapshot.rows.items()
            if (history := histories.get(row))
            if history.is_removed or (name != history.name and name in history.former_names)
        ]
        if changed:
            raise IncompleteError(
                f"{abridged(changed)} was removed or renamed in {log.workspace}, but not in every "
                "workspace; run that command again for all of them"
            )
