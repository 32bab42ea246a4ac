"""`status`: how far each partition's load has got, and what finishes it."""

import os
import shlex
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from itertools import compress
from typing import TYPE_CHECKING, Literal

import numpy as np

from genarray.core.callsets import Callsets, Mask
from genarray.core.errors import ConfigError
from genarray.core.intervals import Intervals
from genarray.fs.locations import Location, LocationLike, store_location
from genarray.genomicsdb.config.loader import read_layout, read_loader
from genarray.genomicsdb.config.own_files import LOADER, has_own_loader
from genarray.genomicsdb.config.settings import Loader, Partition
from genarray.runtime.launcher import is_same_on_every_rank
from genarray.runtime.tuning import DEFAULT_PATIENCE, DEFAULT_TUNING
from genarray.storage.log import workers
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import WORKSPACE, Load
from genarray.storage.log.extents import (
    Holdings,
    all_extents,
    committed_extents,
    last_abandoned,
    live_callsets,
    loads_of,
    pending_extents,
    visible_extents,
)
from genarray.storage.log.workers import Heartbeat
from genarray.storage.targets import Target, Unit, find_targets

if TYPE_CHECKING:
    from genarray.scan.snapshot import Snapshot


@dataclass
class PartitionStatus:
    """How far one partition's load has got, as `status` gives it.

    Attributes:
        workspace, array, rank: Which partition it is.
        state: "pending", "running", "crashed" or "done".
        samples_left: The samples that are still to be loaded.
        host, progress, heartbeat: The worker's host, its progress from 0 to 1, and the time of its
            last heartbeat.
        reason: Why the load crashed or was refused, if that is known.
        command: The command that finishes the load.
        intervals: A line for each group of samples that was loaded only for some intervals.

    Example:
        >>> [partition] = genarray.status("cohort")
        >>> partition.rank, partition.state, partition.samples_left
        (0, 'done', [])
    """

    workspace: str
    array: str
    rank: int
    state: Literal["pending", "running", "crashed", "done"]
    samples_left: list[str] = field(default_factory=list)
    host: str | None = None
    progress: float | None = None
    heartbeat: str | None = None
    reason: str | None = None
    command: str | None = None
    intervals: list[str] = field(default_factory=list)


def status(
    store: LocationLike, *, rank: int | None = None, patience: float = DEFAULT_PATIENCE
) -> list[PartitionStatus]:
    """How far loading has got, as a list of `PartitionStatus`.

    A partition has an entry for each unfinished load, or else one that says it is done.

    Args:
        store: The store's folder or URL, or its loader JSON.
        rank: Work only on this partition. By default, on all.
        patience: A worker counts as crashed after this many seconds without a heartbeat.

    Example:
        >>> [each.state for each in genarray.status("cohort")]
        ['done']
    """
    location, found = store_location(store), []
    unit: Unit = "workspace" if is_same_on_every_rank() else "partition"
    for target in find_targets(store, rank, may_be_empty=True, unit=unit):
        log = target.log
        loader = _loader(location, target)
        beats = workers.heartbeats(log.workspace)
        state = log.look(lambda state: state)  # after them, since a worker that is done has none
        entries = [
            *_pending(log, beats, patience),
            *_abandoned(log),
            *_streaming(log, beats, patience),
        ]
        snapshot = _snapshot_of(log) if state.intervals else None
        if loader:
            entries += _not_begun(loader, log, entries, snapshot)
        busy = {(entry.array, entry.rank) for entry in entries}
        layout = [p for p in loader.partitions if p.workspace == log.workspace] if loader else []
        known = [(p.array, p.rank) for p in layout] or [
            (e.array, e.rank) for e in all_extents(state) if e.part
        ]
        known += [
            (u.partitions[n].array, n)
            for u in loads_of(pending_extents(state))
            for n in u.own_ranks
        ]
        home = str(log.workspace)
        behind = _uncatalogued(log)
        for key in (key for key in dict.fromkeys([*known, *behind]) if key not in busy):
            entries.append(entry := PartitionStatus(home, *key, "done"))
            if key in behind:
                entry.state, entry.reason = "pending", "loaded, but the catalog is behind"
                entry.command = shlex.join(["genarray", "catalog", str(location)])
        lines = _interval_lines(snapshot) if snapshot else []
        for entry in entries:
            entry.intervals = [*lines]
        found += [entry for entry in entries if target.takes(entry.rank)]
    return sorted(found, key=lambda entry: entry.rank)


def _snapshot_of(log: Log) -> "Snapshot":
    from genarray.scan.snapshot import Snapshot  # slow to import

    return Snapshot(log.workspace, None, log.state.commit)


def _interval_lines(snapshot: "Snapshot") -> list[str]:
    from genarray.scan.loaded_for import summary_text

    return [*map(summary_text, snapshot.loaded_for.summaries(snapshot.names, snapshot.contigs))]


def _uncatalogued(log: Log) -> set[tuple[str, int]]:
    if not log.state.catalog.reference:
        return set()
    from genarray.catalog.first_edition import parts_behind  # slow to import

    parts = parts_behind(log, DEFAULT_TUNING)
    return {(e.array, e.rank) for e in all_extents(log.state) if e.part and e.part.commit in parts}


def _loader(store: Location, target: Target) -> Loader | None:
    given, workspace = store if store.is_file() else None, target.log.workspace
    rank = min(filter(target.takes, target.named), default=0)
    if not given and not has_own_loader(workspace):
        return None
    with warnings.catch_warnings(action="ignore"):
        try:
            return read_loader(given or workspace / LOADER, rank)
        except ConfigError as error:
            if given and len({each.workspace for each in read_layout(given)}) > 1:
                raise ConfigError(f"{error}; on one host of several, give --rank") from None
            if given:
                raise
            return None  # the log still tells


def _pending(log: Log, beats: list[Heartbeat], patience: float) -> Iterator[PartitionStatus]:
    names_of = cache(Callsets.distinct_names)  # the partitions of a load mostly lack the same
    pending = {extent: names_of(each) for extent, each in pending_extents(log.state).items()}
    awaited = {(extent.array, extent.rank) for extent in pending if not extent.own}
    taken_up = {
        (e.array, e.rank, name)
        for e, names in pending.items()
        if e.own and (e.array, e.rank) in awaited
        for name in names
    }
    by_task = defaultdict(list)
    for beat in beats:
        by_task[beat.load, beat.rank].append(beat)
    for extent, names in pending.items():
        if not extent.own:  # many ranks' loads may be waiting for the same one
            names = [name for name in names if (extent.array, extent.rank, name) not in taken_up]
            taken_up |= {(extent.array, extent.rank, name) for name in names}
        if not names:
            continue
        entry = PartitionStatus(str(log.workspace), extent.array, extent.rank, "pending", [*names])
        entry.command = _command(extent.load, extent.rank, log.workspace)
        if own := by_task[extent.load.id, extent.rank]:
            _tell(entry, max(own, key=lambda b: (b.why_dead(patience) is None, b.time)), patience)
        elif log.state.draft(extent.load.id, extent.rank):
            entry.state = "crashed"
        yield entry


def _abandoned(log: Log) -> Iterator[PartitionStatus]:
    if load := last_abandoned(log.state):
        abort = log.state.aborted[load.id]
        names, held = load.callsets.live.distinct_names(), live_callsets(visible_extents(log.state))
        is_held = load.callsets.live.among(held, "name").all()
        for rank in load.own_ranks:
            entry = PartitionStatus(str(log.workspace), load.partitions[rank].array, rank, "done")
            if abort.clashed and is_held:
                entry.reason = f"the latest load was refused, and changed nothing: {abort.reason}"
            else:
                entry.state, entry.samples_left = "crashed", names
                entry.reason = f"abandoned, and must be corrected: {abort.reason}"
                entry.command = _command(load, rank, log.workspace)
            yield entry


def _streaming(log: Log, beats: list[Heartbeat], patience: float) -> Iterator[PartitionStatus]:
    """An importer commits nothing until it is done, so only its heartbeat tells of it."""
    latest = {beat.rank: beat for beat in beats if beat.load == workers.STREAM}
    for beat in latest.values():
        entry = PartitionStatus(str(log.workspace), beat.array, beat.rank, "running")
        _tell(entry, beat, patience)
        entry.progress = None
        yield entry


def _not_begun(
    loader: Loader, log: Log, entries: list[PartitionStatus], snapshot: "Snapshot | None"
) -> list[PartitionStatus]:
    """The loader's samples of which the log has not heard, or not for its intervals."""
    wanted, found = loader.wanted, []
    wanted = wanted.where(~wanted.on_rows(log.state.removed))
    held = Holdings(wanted, committed_extents(log.state), "row")

    @cache
    def are_named(array: str) -> Mask:
        return wanted.named(
            {n for each in entries if each.array == array for n in each.samples_left}
        )

    for partition in (each for each in loader.partitions if each.workspace == log.workspace):
        lacks = held.lack(partition.array, partition.begin, partition.stop)
        if snapshot and snapshot.loaded_for:
            lacks |= _lack_intervals(loader, wanted, snapshot, partition)
        if partition.rows:
            lacks &= Intervals.of([partition.rows]).contain(wanted.rows)
        if lacks.any() and (left := wanted.where(lacks & ~are_named(partition.array))):
            entry = PartitionStatus(str(log.workspace), partition.array, partition.rank, "pending")
            entry.samples_left = left.distinct_names()
            if not loader.callsets.are("stream").all():
                entry.command = shlex.join(["genarray", "load", loader.origin])
            found.append(entry)
    return found


def _lack_intervals(
    loader: Loader, wanted: Callsets, snapshot: "Snapshot", partition: Partition
) -> Mask:
    """Only of files, since a store or a workspace may itself have no more than was loaded."""
    from genarray.ingest.folders import folder_of  # slow to import

    contigs, loaded_for = loader.vid.contigs, snapshot.loaded_for
    columns = loader.intervals or contigs.columns
    columns = columns.clip(partition.begin, partition.stop)
    lacks = np.array([bool(columns - each) for each in loaded_for.columns])[loaded_for.group_of]
    are_files = [folder_of(each.path, loader.known_inputs) is None for each in wanted.sources]
    is_file = np.array(are_files, bool)[wanted.source_of]
    return np.asarray(wanted.named(compress(snapshot.names, lacks)) & is_file)


def _tell(entry: PartitionStatus, beat: Heartbeat, patience: float) -> None:
    entry.reason = beat.why_dead(patience)
    entry.state = "running" if entry.reason is None else "crashed"
    entry.host, entry.progress = beat.host, min(beat.fraction, 1.0)
    entry.heartbeat = datetime.fromtimestamp(beat.time, UTC).isoformat(timespec="seconds")


def _command(load: Load, rank: int, workspace: Location) -> str | None:
    if not load.command:
        return None
    words = [
        word.replace(WORKSPACE, str(workspace), word.startswith(WORKSPACE)) for word in load.command
    ]
    command = shlex.join(["genarray", *words, *["--rank", str(rank)] * load.is_per_rank])
    # A loader's relative paths start at the working directory.
    if load.folder in ("", os.getcwd()) or words[0] == "add":
        return command
    return f"cd {shlex.quote(load.folder)} && {command}"
