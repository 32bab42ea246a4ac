"""`remove` and `rename`."""

from collections.abc import Callable, Iterable

from genarray.core.errors import ConflictError, QueryError, nearest_hint
from genarray.core.ragged import Ragged
from genarray.fs.locations import LocationLike
from genarray.ingest.workspace import refresh_config
from genarray.storage.log.entries import Entry, Remove, Rename
from genarray.storage.log.extents import all_extents, with_other_callsets
from genarray.storage.log.state import State
from genarray.storage.targets import Target, find_targets


def remove_samples(
    store: LocationLike, samples: str | Iterable[str], *, rank: int | None = None
) -> list[str]:
    """Hide the samples in one commit, and retire their rows. Returns those not removed before.

    Their calls stay on the disk until `compact` and `vacuum` have run.
    """
    names = list(dict.fromkeys([samples] if isinstance(samples, str) else samples))
    targets = find_targets(store, rank, unit="workspace")
    present = {name for target in targets for name in _rows(target.log.state, names)}
    known = present.union(*(target.log.state.removed.values() for target in targets))
    for name in names if targets else ():
        if name not in known:
            raise _no_sample(name, targets)

    def propose(state: State) -> list[Entry]:
        rows = _rows(state, names)
        found = {name: rows[name] for name in names if name in rows}
        return [Remove(found)] if found else []

    _commit_in_each(targets, propose)
    return [name for name in names if name in present]


def rename_sample(store: LocationLike, old: str, new: str, *, rank: int | None = None) -> bool:
    """Rename a sample, which keeps its row. Returns False if it had been so renamed already."""
    if not new or new != new.strip() or not new.isprintable():
        raise QueryError(f"{new!r} cannot be a sample's name")
    targets = find_targets(store, rank, unit="workspace")
    states = [target.log.state for target in targets]
    present = {name for state in states for name in _rows(state, [old])}
    was_done = any(
        history.name == new and old in history.former_names and not history.is_removed
        for state in states
        for history in state.histories.values()
    )
    if targets and old not in present and not was_done:
        raise _no_sample(old, targets)

    def propose(state: State) -> list[Entry]:
        rows = _rows(state, [old, new])
        if old not in rows or old == new:
            return []
        if new in rows:
            raise ConflictError(f"the store already has a sample {new!r}")
        return [Rename(old, new, rows[old])]

    for state in states:  # so that no workspace is changed if another would refuse
        propose(state)
    return _commit_in_each(targets, propose)


def _no_sample(name: str, targets: list[Target]) -> QueryError:
    extents = (extent for target in targets for extent in all_extents(target.log.state))
    present = {
        name for extent in with_other_callsets(extents) for name in extent.members().names.texts()
    }
    return QueryError(f"the store has no sample {name!r}{nearest_hint(name, present)}")


def _commit_in_each(targets: list[Target], propose: Callable[[State], list[Entry]]) -> bool:
    commits = [target.log.commit(propose) for target in targets]
    for target in targets:
        refresh_config(target.log)
    return any(commits)


def _rows(state: State, names: list[str]) -> dict[str, int]:
    """Of those that are loaded or announced, here or in another workspace."""
    wanted, found = Ragged.from_texts(names), dict[str, int]()
    for extent in with_other_callsets(all_extents(state)):
        members = extent.members()
        if (is_named := members.names.find_in(wanted) >= 0).any():
            found |= {each.name: each.row for each in members.where(is_named)}
    return found
