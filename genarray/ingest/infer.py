"""Infers a workspace's configuration from headers: `init` and `add`."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise

from genarray.core.contigs import COLUMN_LIMIT, ContigMap
from genarray.core.errors import ConfigError, GenarrayError, abridged
from genarray.formats.files import input_file
from genarray.formats.vcf.header import read_header
from genarray.fs.locations import Location, LocationLike, listed_locations
from genarray.genomicsdb.config.own_files import foreign_files
from genarray.genomicsdb.config.settings import Callset, Loader, Partition, Vid
from genarray.ingest.balance import Balance
from genarray.ingest.contigs import check_sums, extended, stated_sums
from genarray.ingest.duplicates import Copies, Namings, naming_of
from genarray.ingest.headers import HeaderUnion
from genarray.ingest.sources.survey import survey
from genarray.ingest.workspace import earlier_loader, text_entries, workspace_folder, write_merged
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Load, Source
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
    sources: dict[str, Source] = field(default_factory=dict)  # likewise
    bare: list[str] = field(default_factory=list)  # paths with neither samples nor records
    headers: HeaderUnion = field(default_factory=HeaderUnion)
    balance: Balance = field(default_factory=Balance)
    copies: Copies = field(default_factory=dict)  # among its files and the store's


def survey_cohort(files: Iterable[Location]) -> Cohort:
    cohort = Cohort()
    for path in dict.fromkeys(map(str, files)):
        file = input_file(path)
        header = read_header(file)
        densities = survey(file, header)
        cohort.samples[path] = header.callset_names
        cohort.sources[path] = Source(path, file.fingerprint, naming=naming_of(file, header))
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
        vid=Vid(
            str(workspace / "vid.json"),
            contigs,
            text_entries(earlier, state),
            keep_unlisted_fields=True,
        ),
        callsets=_assign_rows(cohort, state, earlier),
    )


def _unfinished_load(cohort: Cohort, state: State) -> Load | None:
    fingerprints = {source.fingerprint for source in cohort.sources.values()}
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
    return extended(ContigMap(placed.values()), cohort.headers, workspace)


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
    namings = Namings(held, cohort.copies)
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
            # A file that is added again is the same sample, whatever that is called by now.
            present = namings.of(cohort.sources[path], index, written)
            name = _present_name(written, present, live, state)
            namings.add(cohort.sources[path], index, name)
            if (gone := withdrawn.get((path, index))) and name not in rows:
                name, rows[gone.name] = gone.name, gone.row
            if name not in rows:
                rows[name], free_row = free_row, free_row + 1
            known = callsets.get((name, index), Callset(name, rows[name], index, ()))
            callsets[name, index] = replace(known, sources=(*known.sources, path))
    return tuple(sorted(callsets.values(), key=lambda callset: callset.row))


def _present_name(written: str, names: Collection[str], rows: dict[str, int], state: State) -> str:
    """Of several names that the same records have, the one that was given in their header."""
    for name in names:
        history = state.histories.get(rows.get(name, -1))
        if written in (name, *(history.former_names if history else ())):
            return name
    return next(iter(names), written)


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
    sums = stated_sums(loader.vid.contigs, cohort.headers)
    check_sums(sums, loads_of(all_extents(log.state)), workspace, log.state)
    return write_merged(workspace, loader, earlier, cohort.headers, log.state)
