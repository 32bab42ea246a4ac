"""`remove` and `rename`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from genarray.core.errors import ConflictError, QueryError, StoreError, nearest_hint
from genarray.core.ragged import Ragged
from genarray.formats.name_maps import is_sample_name, read_renames
from genarray.fs.locations import LocationLike
from genarray.ingest.workspace import refresh_config
from genarray.storage.log.entries import Entry, Remove, Rename
from genarray.storage.log.extents import all_extents, with_other_callsets
from genarray.storage.log.state import State
from genarray.storage.targets import Target, find_targets


def remove_samples(
    store: LocationLike, samples: str | Iterable[str], *, rank: int | None = None
) -> list[str]:
    """Remove samples in one commit. Returns the names that had not been removed before.

    Their rows are never used again. Their calls stay on the disk until `compact` and `vacuum` have
    run.

    Args:
        store: The store's folder or URL, or its loader JSON.
        samples: A name, or a list of names.
        rank: Work only on this partition's workspace. By default, on all.

    Example:
        >>> genarray.remove_samples("cohort", ["east1", "east2"])
        ['east1', 'east2']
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

    removed = [name for name in names if name in present]
    with _telling_of_table(targets, dict.fromkeys(removed, "")):
        _commit_in_each(targets, propose)
    return removed


def rename_sample(store: LocationLike, old: str, new: str, *, rank: int | None = None) -> bool:
    """Rename a sample, which keeps its row. Returns False if this rename was done before.

    Args:
        store: The store's folder or URL, or its loader JSON.
        old: The sample's current name.
        new: The new name, which no other sample may have.
        rank: Work only on this partition's workspace. By default, on all.

    Example:
        >>> genarray.rename_sample("cohort", "child", "proband")
        True
    """
    return bool(rename_samples(store, {old: new}, rank=rank))


def rename_samples(
    store: LocationLike,
    sample_name_map: LocationLike | Mapping[str, str],
    *,
    rank: int | None = None,
) -> dict[str, str]:
    """Rename many samples in one commit, in which they may also swap names.

    It returns the new names by the old, leaving out the renames that were done before.

    Args:
        store: The store's folder or URL, or its loader JSON.
        sample_name_map: The new names by the old, or a file with an old and a new name on each
            line.
        rank: Work only on this partition's workspace. By default, on all.

    Example:
        >>> genarray.rename_samples("cohort", {"east1": "east3", "east3": "east1"})
        {'east1': 'east3', 'east3': 'east1'}
    """
    given = sample_name_map
    names = dict(given) if isinstance(given, Mapping) else read_renames(given)
    owners: dict[str, str] = {}
    for old, new in names.items():
        if not is_sample_name(new):
            raise QueryError(f"{new!r} cannot be a sample's name")
        if owners.setdefault(new, old) != old:
            raise QueryError(f"both {owners[new]!r} and {old!r} would be called {new!r}")
    targets = find_targets(store, rank, unit="workspace", is_renaming=True)
    states = [target.log.state for target in targets]
    known = {
        old
        for state in states
        for rows in [_rows(state, [*names, *owners])]
        for old in (*rows, *_done_renames(state, names, rows))
    }
    for old in names if targets else ():
        if old not in known:
            raise _no_sample(old, targets)
    made: dict[str, str] = {}

    def propose(state: State) -> list[Entry]:
        rows = _rows(state, [*names, *owners])
        done = _done_renames(state, names, rows)
        left = {a: b for a, b in names.items() if a in rows and a != b and a not in done}
        for new in left.values():
            if new in rows and new not in left:
                raise ConflictError(f"the store already has a sample {new!r}")
        made.update(left)
        return [Rename(old, new, rows[old]) for old, new in left.items()]

    for state in states:  # none is changed if another would refuse
        propose(state)
    if made and any(state.sample_table.page for state in states):
        _check_pedigree(targets, made)
    with _telling_of_table(targets, dict(made)):
        made.clear()
        _commit_in_each(targets, propose)
    return made


@contextmanager
def _telling_of_table(targets: list[Target], moves: Mapping[str, str]) -> Iterator[None]:
    """Warns of the texts that the sample table loses with those names."""
    logs, before = [target.log for target in targets], None
    if moves and any(log.state.sample_table.page for log in logs):
        from genarray.samples import stored, subsets  # slow to import

        with suppress(StoreError):  # a damaged table must not keep a sample in the store
            before = stored.read_table(logs)
    yield
    if before is not None:
        left = [name for name in before.samples if moves.get(name, name)]
        after = stored.read_table(logs).of([moves.get(name, name) for name in left])
        subsets.tell_of_cleared(before.of(left), after)
        subsets.tell_of_labels(after, moves, before)


def _check_pedigree(targets: list[Target], names: Mapping[str, str]) -> None:
    """A sample that takes the name of a parent who was not sequenced becomes that parent."""
    from genarray.samples.checks import pedigree_faults
    from genarray.samples.stored import read_table
    from genarray.samples.values import PARENTS

    table = read_table([target.log for target in targets])
    parents = {name for role in PARENTS for name in table.text(role).to_pylist()}
    givers = {new: old for old, new in names.items() if new in parents and new not in names}

    def place_of(*people: str) -> str | None:
        return next((f"{givers[n]!r} cannot be called {n!r}" for n in people if n in givers), None)

    if givers and (fault := next(pedigree_faults(table.moved(names), place_of), None)):
        raise ConflictError(f"{fault}; genarray samples --set changes the pedigree")


def _done_renames(state: State, names: Mapping[str, str], rows: Mapping[str, int]) -> set[str]:
    """The old names whose renaming has been done. Done again, a swap would be undone."""
    done = set()
    for old, new in names.items():
        history = state.histories.get(rows.get(new, -1))
        former = history.former_names if history else []
        if old in (former[-1:] if old in rows else former):
            done.add(old)
    # An old name that is in use must have been passed on by one of these very renames.
    givers = {names[old]: old for old in done}
    for old in [old for old in done if old in rows and old not in givers]:
        while old in done:
            done.remove(old)
            old = names[old]
    return done


def _no_sample(name: str, targets: list[Target]) -> QueryError:
    extents = (extent for target in targets for extent in all_extents(target.log.state))
    present = {
        name for extent in with_other_callsets(extents) for name in extent.members().names.texts()
    }
    return QueryError(f"the store has no sample {name!r}{nearest_hint(name, present)}")


def _commit_in_each(targets: list[Target], propose: Callable[[State], list[Entry]]) -> None:
    for target in targets:
        target.log.commit(propose)
    for target in targets:
        refresh_config(target.log)


def _rows(state: State, names: list[str]) -> dict[str, int]:
    """Of those that are loaded or announced, here or in another workspace."""
    wanted, found = Ragged.from_texts(names), dict[str, int]()
    for extent in with_other_callsets(all_extents(state)):
        members = extent.members()
        if (is_named := members.names.find_in(wanted) >= 0).any():
            found |= {each.name: each.row for each in members.where(is_named)}
    return found
