"""What a load may add to a workspace, given what the log says is there."""

from collections.abc import Iterable, Iterator

import numpy as np

from genarray.core.callsets import SAME_DATA
from genarray.core.errors import ConflictError, InputError, abridged
from genarray.core.intervals import Int64s
from genarray.fs.locations import Location
from genarray.ingest.contigs import check_lengths, check_sums
from genarray.ingest.duplicates import Namings
from genarray.ingest.plan import Plan
from genarray.storage.log.entries import Begin, Entry, Load
from genarray.storage.log.extents import (
    Holdings,
    PartitionExtent,
    all_extents,
    contig_clash,
    live_callsets,
    loads_of,
    pending_extents,
    surviving,
    visible_extents,
)
from genarray.storage.log.parts import Part
from genarray.storage.log.state import State

_START_AFRESH = "set delete_and_create_tiledb_array to start afresh"


def check_not_aborted(plan: Plan, state: State) -> None:
    if abort := state.aborted.get(plan.load.id):
        raise (ConflictError if abort.clashed else InputError)(
            f"this load was abandoned, and its files have not changed since: {abort.reason}"
        )


def begin(plan: Plan, workspace: Location, ranks: Iterable[int], state: State) -> list[Entry]:
    """The entries that must precede loading these ranks; none if that is announced or needless."""
    check_not_aborted(plan, state)
    plan = plan.as_of(state)
    load, found = plan.load_in(workspace), visible_extents(state, plan.load.id)
    busy = [rank for rank in ranks if has_work(plan, rank, found)]
    if not busy and load.id in state.loads:
        return []
    for rank in busy:
        check_may_update(plan, rank, found)
    lasting = surviving(all_extents(state), load)
    others = loads_of(lasting)
    _check_rows(plan, workspace, lasting, state)
    for schema in {other.schema for other in others} - {load.schema}:
        if clash := contig_clash(state.schemas[schema].contigs, plan.schema.contigs):
            places = " and ".join(f"{c.name} (offset {c.offset}, length {c.length})" for c in clash)
            raise ConflictError(
                f"the contigs of {plan.loader.vid.origin} contradict those in {workspace}: "
                f"{places} cannot both hold; use the store's offsets, or {_START_AFRESH}"
            )
    if load.id in state.loads or not busy:
        return []
    if not _finishes_older_load(load, state):
        check_sums(plan.sums, others, workspace, state)
        check_lengths(plan.loader.vid, plan.stated, others, workspace, state)
        _check_files_are_new(plan, workspace, lasting)
    defined = *state.define(load.schema, plan.schema), *plan.intervals.entries(state.intervals)
    return [*defined, Begin(load, plan.headers.packed(load))]


def _finishes_older_load(load: Load, state: State) -> bool:
    """What an earlier version accepted and began must not be left unfinished for good."""
    if all(each.parser == load.parser for each in state.loads.values()):
        return False
    return any(
        older.parser < load.parser and load.callsets.live.among(older.callsets, *SAME_DATA).all()
        for older in loads_of(pending_extents(state))
    )


def _check_rows(
    plan: Plan, workspace: Location, lasting: list[PartitionExtent], state: State
) -> None:
    given, stored = plan.load.callsets.live, live_callsets(lasting)
    if not plan.load.erases and (retired := given.where(given.on_rows(state.removed))):
        first = retired[int(retired.rows.argmin())]
        raise ConflictError(
            f"{plan.loader.origin} puts {first.name} on row {first.row}, which a sample had that "
            f"was removed from {workspace}; rows are never reused, and {state.free_row} is free"
        )
    by_row, by_name = stored.find_in(given, "row"), stored.find_in(given, "name")
    for number in np.flatnonzero(by_row != by_name).tolist():
        held = stored[number]
        for asked in (given[each] for each in (by_row[number], by_name[number]) if each >= 0):
            if (asked.name, asked.row) != (held.name, held.row):
                raise ConflictError(
                    f"{plan.loader.origin} puts {asked.name} on row {asked.row}, but {workspace} "
                    f"has {held.name} on row {held.row}; correct row_idx, use another workspace, "
                    f"or {_START_AFRESH}"
                )


def _check_files_are_new(plan: Plan, workspace: Location, lasting: list[PartitionExtent]) -> None:
    held, given = live_callsets(lasting), plan.load.callsets.live
    namings = Namings(held, given, plan.copies)
    for callset, source in given.take(namings.doubtful).with_sources():
        names = namings.of(source, callset.index_in_file, callset.name)
        if names and callset.name not in names:
            name, path = next(iter(names.items()))
            is_stored = bool(held.named([name]).any())
            holder = workspace if is_stored else plan.loader.origin
            raise ConflictError(
                f"{source.path} would be loaded as {callset.name}, but {holder} has the same "
                f"records as {name}, from {path}; leave the file out"
                f"{', or use genarray rename' * is_stored}. If it is of another sample, "
                "name that in its header, as with bcftools reheader -s"
            )
        namings.add(source, callset.index_in_file, callset.name)


def _in_partition(
    plan: Plan, rank: int, found: Iterable[PartitionExtent]
) -> Iterator[PartitionExtent]:
    partition = plan.load.partitions[rank]
    for extent in found:
        overlaps = extent.begin < partition.stop and partition.begin < extent.stop
        if overlaps and extent.array == partition.array:
            shared = extent.on_rows(partition.rows)
            if not shared.is_void:
                yield shared


def _of_other_loads(
    plan: Plan, rank: int, found: Iterable[PartitionExtent]
) -> list[PartitionExtent]:
    return [e for e in _in_partition(plan, rank, found) if e.own and e.load.id != plan.load.id]


def has_work(plan: Plan, rank: int, found: list[PartitionExtent]) -> bool:
    if len(missing_callsets(plan, rank, found)):
        return True
    if rank in plan.published or not plan.has_samples:
        return False
    return bool(plan.load.replaces or (plan.load.erases and _of_other_loads(plan, rank, found)))


def check_may_update(plan: Plan, rank: int, found: list[PartitionExtent]) -> None:
    guarded = plan.loader.fail_if_updating and not plan.load.erases
    if guarded and any(extent.part for extent in _of_other_loads(plan, rank, found)):
        partition = plan.loader.partitions[rank]
        raise ConflictError(
            f"{plan.loader.origin} sets fail_if_updating, and "
            f"{partition.workspace / partition.array} already has data in rank {rank}'s range"
        )


def missing_callsets(plan: Plan, rank: int, found: list[PartitionExtent]) -> Int64s:
    """The load's callsets that the partition does not hold yet, from this load or any other."""
    load, partition = plan.load, plan.load.partitions[rank]
    committed = [
        extent
        for extent in _in_partition(plan, rank, found)
        if extent.part and (extent.load.id == load.id or not (load.erases or load.replaces))
    ]
    numbers = plan.callsets_in(rank)
    if not committed:
        return numbers
    wanted = load.callsets.take(numbers)
    held = Holdings(wanted, committed, *SAME_DATA)
    for extent, shared in held.shares:
        assert extent.part
        _check_nothing_was_dropped(plan, extent.part, wanted.names.text(shared[0]))
    lacks = held.lack(partition.array, partition.begin, partition.stop)
    return numbers[lacks & wanted.is_first(*SAME_DATA)]


def _check_nothing_was_dropped(plan: Plan, part: Part, sample: str) -> None:
    vid, kept = plan.loader.vid, {field.key for field in plan.schema.fields}
    regained = [
        key
        for key in part.dropped
        if vid.keep_unlisted_fields
        or key in kept
        or vid.contigs.get(name := key.removeprefix("contig/"), plan.lengths.get(name))
    ]
    if regained:
        raise ConflictError(
            f"{sample} is already loaded from the same file, under a vid that left out "
            f"{abridged(regained)}; to load those too, {_START_AFRESH}"
        )
