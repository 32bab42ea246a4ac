"""Keeps a replacement of one of a sample's files from hiding its others."""

from collections import defaultdict
from functools import cache

from genarray.core.callsets import Callsets, DataKey, Source
from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.errors import ConflictError, abridged
from genarray.fs.locations import Location
from genarray.ingest.held import loaded_columns, stored_instalments
from genarray.ingest.overlaps import Footprint, clash, file_footprint, stored_footprints
from genarray.ingest.plan import Plan
from genarray.storage.log.extents import PartitionExtent, committed_extents, live_callsets
from genarray.storage.log.interval_sets import IntervalSets
from genarray.storage.log.state import State


def check_all_are_replaced(plan: Plan, workspace: Location, state: State) -> None:
    """A file's new version has its path, or the same kind of record over some of its range."""
    committed = committed_extents(state)
    new, old = plan.as_of(state).load.callsets.live, live_callsets(committed)
    if plan.intervals:
        _check_intervals(plan, new, committed, state)
    old = old.where(old.among(new, "name"))
    several = old.where(~old.is_first("name"))
    given: defaultdict[str, dict[int, Source]] = defaultdict(dict)
    for callset, source in new.where(new.among(several, "name")).with_sources():
        given[callset.name][callset.source] = source
    held: defaultdict[str, dict[DataKey, Source]] = defaultdict(dict)
    for callset, source in old.where(old.among(several, "name")).with_sources():
        held[callset.name][source.fingerprint, callset.index_in_file, callset.name] = source
    doubted = {
        name
        for name, sources in held.items()
        if len(sources) > 1
        if not all(any(_is_named(s, new) for new in given[name].values()) for s in sources.values())
    }
    if not doubted:
        return
    stored = stored_footprints(workspace, committed, doubted, plan.loader.vid.contigs)
    read: dict[int, Footprint] = {}
    for name in sorted(doubted):
        read |= {n: file_footprint(plan, n) for n in given[name] if n not in read}
        pairs = [
            (key, number)
            for key, old in held[name].items()
            for number, new in given[name].items()
            if _is_named(old, new) or clash(stored[key], read[number])
        ]
        left = held[name].keys() - {key for key, _ in pairs}
        lost = sorted(held[name][key].path for key in left if stored[key])
        # A file with few records may be a new version and yet miss the range of the old one.
        if len(lost) > len(given[name].keys() - {number for _, number in pairs}):
            raise ConflictError(
                f"the replacement would also hide what {name} has from {abridged(lost, 4)}; "
                "give every file that the sample is to keep, or add --drop-others"
            )


def _check_intervals(
    plan: Plan, new: Callsets, committed: list[PartitionExtent], state: State
) -> None:
    columns_of = loaded_columns(IntervalSets(plan.intervals, state.intervals))
    given = stored_instalments([PartitionExtent(plan.load, 0, 0, COLUMN_LIMIT, None)], new)
    is_wider = cache(lambda old, new: bool(old - new))
    held = stored_instalments(committed, new).items()
    if names := [name for name, old in held if is_wider(columns_of(old), columns_of(given[name]))]:
        raise ConflictError(
            f"the replacement would also hide what the store has of {abridged(names)} outside "
            "these intervals; give every interval that is to be kept, or add --drop-others"
        )


def _is_named(old: Source, new: Source) -> bool:
    return old.path == new.path or old.fingerprint == new.fingerprint
