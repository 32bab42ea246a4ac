"""Infers a workspace's configuration from headers: `init` and `add`."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise

from genarray.core.contigs import COLUMN_LIMIT, UNKNOWN_LENGTH, Contig, ContigMap
from genarray.core.errors import ConfigError, GenarrayError, InputError, abridged
from genarray.formats.files import input_file
from genarray.formats.vcf.header import read_header
from genarray.fs.locations import Location, LocationLike, listed_locations
from genarray.genomicsdb.config.own_files import foreign_files
from genarray.genomicsdb.config.settings import Callset, Loader, Partition, Vid
from genarray.ingest.balance import Balance
from genarray.ingest.headers import HeaderUnion, two_lengths
from genarray.ingest.sources.survey import survey
from genarray.ingest.workspace import earlier_loader, workspace_folder, write_merged
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Load
from genarray.storage.log.extents import (
    all_extents,
    contig_clash,
    live_callsets,
    loads_of,
    pending_extents,
)
from genarray.storage.log.state import State

ARRAY_NAME = "variants"


@dataclass
class Cohort:
    """What a list of files says of itself."""

    samples: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by path
    fingerprints: dict[str, str] = field(default_factory=dict)
    bare: list[str] = field(default_factory=list)  # paths with neither samples nor records
    headers: HeaderUnion = field(default_factory=HeaderUnion)
    balance: Balance = field(default_factory=Balance)


def survey_cohort(files: Iterable[Location]) -> Cohort:
    cohort = Cohort()
    for path in dict.fromkeys(map(str, files)):
        file = input_file(path)
        header = read_header(file)
        densities = survey(file, header)
        cohort.samples[path], cohort.fingerprints[path] = header.callset_names, file.fingerprint
        cohort.bare += [] if header.samples or densities else [path]
        cohort.headers.add(path, header)
        undeclared = (name for name in densities if name not in header.contigs)
        cohort.headers.add_contigs(path, ((name, None) for name in undeclared))
        cohort.balance.add(densities)
    if not cohort.samples:
        raise GenarrayError("no input files were given")
    return cohort


def infer_loader(
    workspace: Location,
    cohort: Cohort,
    state: State,
    earlier: Loader | None,
    partitions: int | None,
) -> Loader:
    """A loader for the cohort's files alone, that agrees with the log and an earlier `init`.

    Without a number of partitions, the earlier ones are kept. An unfinished load of the same files
    always keeps its own, so that it can resume.
    """
    contigs = _place_contigs(workspace, cohort, state, earlier)
    if unfinished := _unfinished_load(cohort, state):
        begins = [partition.begin for partition in unfinished.partitions]
    elif earlier and partitions is None:
        begins = [0, *sorted(partition.begin for partition in earlier.partitions)[1:]]
    else:
        begins = cohort.balance.begins(contigs, partitions or 1)
    arrays = {extent.array for extent in all_extents(state)}
    array = arrays.pop() if len(arrays) == 1 else ARRAY_NAME
    bounds = pairwise([*begins, COLUMN_LIMIT])
    return Loader(
        origin=str(workspace / "loader.json"),
        partitions=tuple(Partition(n, *each, workspace, array) for n, each in enumerate(bounds)),
        vid=Vid(str(workspace / "vid.json"), contigs, (), keep_unlisted_fields=True),
        callsets=_assign_rows(cohort, state, earlier),
    )


def _unfinished_load(cohort: Cohort, state: State) -> Load | None:
    fingerprints = {*cohort.fingerprints.values()}
    for load in loads_of(pending_extents(state)):
        begins = [partition.begin for partition in load.partitions]
        is_by_column = (
            begins[0] == 0 and begins == sorted({*begins}) and not load.partitions[0].rows
        )
        needed = {source.fingerprint for _, source in load.live_callsets()}
        if is_by_column and needed <= fingerprints <= {each.fingerprint for each in load.sources}:
            return load
    return None


def _place_contigs(
    workspace: Location, cohort: Cohort, state: State, earlier: Loader | None
) -> ContigMap:
    schemas = {load.schema for load in loads_of(all_extents(state))}
    placed = {c.name: c for name in schemas for c in state.schemas[name].contigs}
    if earlier and not contig_clash(placed.values(), earlier.vid.contigs):
        placed |= {contig.name: contig for contig in earlier.vid.contigs}
    offset = ContigMap(placed.values()).stop
    for name, (length, path) in cohort.headers.lengths.items():
        if name not in placed:
            placed[name] = Contig(name, offset, length or UNKNOWN_LENGTH)
            offset = placed[name].stop
        elif length and placed[name].known_length not in (None, length):
            raise two_lengths(name, placed[name].length, str(workspace), length, path)
    if offset >= COLUMN_LIMIT:
        raise InputError("the contigs need more than 2^60 columns; state their lengths")
    return ContigMap(placed.values())


def _assign_rows(cohort: Cohort, state: State, earlier: Loader | None) -> tuple[Callset, ...]:
    # A row stays with its name even if that load was aborted or erased; the log outranks the JSON.
    names: dict[int, str] = {}
    for load in state.loads.values():
        names |= {callset.row: callset.name for callset in load.callsets if not callset.gone}
    names |= {callset.row: callset.name for callset in (earlier.callsets if earlier else ())}
    held = list(live_callsets(all_extents(state)))
    live = {callset.name: callset.row for callset, _ in held}
    names |= {row: name for name, row in live.items()}
    retired = state.removed
    rows = {name: row for row, name in names.items() if row not in retired} | live
    free_row = max(max(names, default=-1) + 1, state.free_row)
    # A file that is added again is the same sample, whatever that is called by now.
    present_names = {
        (source.fingerprint, callset.index_in_file, former): callset.name
        for callset, source in held
        if callset.row in state.histories
        for former in state.histories[callset.row].former_names
    }
    # Finishing a load must not bring back a sample that was removed while it was unfinished.
    withdrawn = {
        (load.sources[callset.source].path, callset.index_in_file): callset
        for load in loads_of(pending_extents(state))
        for callset in load.callsets
        if callset.row in retired
    }

    callsets: dict[tuple[str, int], Callset] = {}
    for path, samples in cohort.samples.items():
        for index, written in enumerate(samples):
            name = present_names.get((cohort.fingerprints[path], index, written), written)
            if (gone := withdrawn.get((path, index))) and name not in rows:
                name, rows[gone.name] = gone.name, gone.row
            if name not in rows:
                rows[name], free_row = free_row, free_row + 1
            known = callsets.get((name, index), Callset(name, rows[name], index, ()))
            callsets[name, index] = replace(known, sources=(*known.sources, path))
    return tuple(sorted(callsets.values(), key=lambda callset: callset.row))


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
