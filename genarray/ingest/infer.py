"""Infers a workspace's configuration from headers: `init` and `add`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from genarray.core.callsets import Callsets, Source, Sources
from genarray.core.contigs import COLUMN_LIMIT, ContigMap
from genarray.core.errors import ConfigError, GenarrayError, InputError
from genarray.core.intervals import are_same
from genarray.core.ragged import Ragged, expand
from genarray.core.regions import Regions, parse_regions
from genarray.formats.files import input_file
from genarray.formats.folders import FolderOpener, FolderSource
from genarray.formats.name_maps import MappedFile, SampleMapLike, names_by_column, read_sample_map
from genarray.formats.region_files import IntervalsLike
from genarray.formats.vcf.header import Header, read_header
from genarray.fs.locations import Location
from genarray.genomicsdb.config.intervals import asked_columns
from genarray.genomicsdb.config.known_inputs import KnownInput
from genarray.genomicsdb.config.settings import Loader, Partition, Vid, merge_callsets
from genarray.ingest.balance import Balance
from genarray.ingest.contigs import extended
from genarray.ingest.duplicates import Copies, Namings, naming_of
from genarray.ingest.folders import Members, SamplesLike, choose_folders, folder_survey
from genarray.ingest.headers import HeaderUnion
from genarray.ingest.rows import known_rows, rows_in, with_new_rows
from genarray.ingest.sources.survey import survey
from genarray.ingest.workspace import text_entries
from genarray.storage.genes import Genes
from genarray.storage.log.entries import Load
from genarray.storage.log.extents import (
    all_extents,
    contig_clash,
    live_callsets,
    loads_of,
    pending_extents,
)
from genarray.storage.log.interval_sets import IntervalSets
from genarray.storage.log.state import State
from genarray.storage.log.tables import joined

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
    inputs: dict[str, KnownInput] = field(default_factory=dict)  # by path
    sample_map: dict[str, list[MappedFile]] = field(default_factory=dict)  # likewise
    open_folder: FolderOpener | None = None
    regions: Regions | None = None  # that it is to be loaded for
    folder_samples: list[tuple[int, int, list[str]]] = field(default_factory=list)
    """The range of sources that are of one folder, and the order that its samples keep."""

    @cached_property
    def callsets(self) -> Callsets:
        """Under the names that the headers or the sample map give, and on no row yet."""
        source_of, indexes = expand(np.array([*map(len, self.samples.values())], np.int64))
        names = Ragged.from_texts(chain.from_iterable(self.samples.values()))
        rows, gone = np.full(len(names), -1, np.int64), np.zeros(len(names), bool)
        sources = Sources.of([*self.sources.values()])
        order = np.arange(len(names))
        for first, stop, samples in self.folder_samples:
            low, high = source_of.searchsorted([first, stop])
            places = names.between(low, high).find_in(Ragged.from_texts(samples))
            order[low:high] = low + places.argsort(kind="stable")
        callsets = Callsets(names, rows, source_of, indexes, gone, sources)
        return callsets.take(order[names.lengths[order] > 0])


def survey_cohort(
    files: Iterable[Location],
    sample_map: SampleMapLike | None,
    open_folder: FolderOpener,
    samples: SamplesLike = None,
    where: str | None = None,
    chosen: Mapping[str, KnownInput] | None = None,
) -> Cohort:
    """`samples` are chosen from the folders, unless an earlier command has `chosen` them."""
    cohort = Cohort(open_folder=open_folder)
    for line in () if sample_map is None else read_sample_map(sample_map):
        cohort.sample_map.setdefault(line.path, []).append(line)
    paths = list(dict.fromkeys([*map(str, files), *cohort.sample_map]))
    if chosen is None:
        chosen = choose_folders(paths, samples, where, open_folder)
    cohort.inputs |= chosen
    folders, surveyed = Members(paths, cohort.inputs, open_folder), set[str]()
    for path in paths:
        if folder := folders.folder_of.get(path):
            if path in cohort.sample_map:
                origin = cohort.sample_map[path][0].origin
                raise InputError(f"{origin}: {path} is a folder; a sample map names only files")
            if folder not in surveyed:
                _add_members(cohort, folders.of(folder))
            surveyed.add(folder)
            continue
        file, lines = input_file(path), cohort.sample_map.get(path, [])
        file.index_path = max((line.index_path for line in lines), default="")
        header = read_header(file)
        densities = survey(file, header)
        names = header.callset_names
        cohort.samples[path] = names_by_column(lines, names) if lines else names
        index_outline = file.index_path and input_file(file.index_path).outline
        cohort.inputs[path] = KnownInput(file.outline, file.index_path, index_outline)
        cohort.sources[path] = Source(path, file.fingerprint, naming=naming_of(file, header))
        cohort.bare += [] if header.samples or densities or lines else [path]
        cohort.headers.add(path, header)
        undeclared = (name for name in densities if name not in header.contigs)
        cohort.headers.add_contigs(path, ((name, None) for name in undeclared))
        cohort.balance.add(densities)
    if not cohort.samples:
        raise GenarrayError("no input files were given")
    return cohort


def _add_members(cohort: Cohort, members: Iterable[tuple[FolderSource, Header]]) -> None:
    sources = []
    for source, header in members:
        path = source.origin
        cohort.samples[path] = header.callset_names
        cohort.sources[path] = Source(path, source.fingerprint, naming=source.naming)
        cohort.headers.add(path, header)
        sources.append(source)
    if sources:
        cohort.balance.add(folder_survey(sources))
        stop = len(cohort.sources)
        cohort.folder_samples.append((stop - len(sources), stop, sources[0].folder.samples))


def restrict_cohort(
    cohort: Cohort,
    intervals: IntervalsLike | None,
    padding: int,
    workspace: Location,
    state: State,
    earlier: Loader | None,
) -> None:
    """To what -L names. The regions are kept by name, since another add may yet place contigs."""
    if intervals is not None:
        contigs = _place_contigs(workspace, cohort, state, earlier)
        if genes := Genes({workspace: state.catalog}, contigs):
            intervals = genes.intervals(intervals, is_for_load=True)
        cohort.regions = Regions.at(asked_columns(intervals, padding, contigs), contigs)
    elif padding:
        raise ConfigError("--interval-padding needs --intervals to widen")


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
    columns = None if cohort.regions is None else parse_regions(cohort.regions, contigs)
    if earlier and partitions is None and not are_same(columns, earlier.intervals):
        partitions = len(earlier.partitions)  # which were balanced over other columns
    if unfinished := _unfinished_load(cohort, state, IntervalSets().add(columns)):
        begins = [partition.begin for partition in unfinished.partitions]
    elif earlier and partitions is None:
        begins = [0, *sorted(partition.begin for partition in earlier.partitions)[1:]]
    else:
        begins = cohort.balance.begins(contigs, partitions or 1, columns)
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
        inputs=cohort.inputs,
        open_folder=cohort.open_folder,
        intervals=columns,
    )


def _unfinished_load(cohort: Cohort, state: State, intervals: str) -> Load | None:
    fingerprints = {source.fingerprint for source in cohort.sources.values()}
    for load in (each for each in loads_of(pending_extents(state)) if each.intervals == intervals):
        begins = [partition.begin for partition in load.partitions]
        is_by_column = (
            begins[0] == 0 and begins == sorted({*begins}) and not load.partitions[0].rows
        )
        needed = {*load.callsets.live.source_texts("fingerprint")}
        if is_by_column and needed <= fingerprints <= load.sources.texts("fingerprint").text_set():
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


def _assign_rows(cohort: Cohort, state: State, earlier: Loader | None) -> Callsets:
    held = live_callsets(all_extents(state))
    given = _under_present_names(cohort, held, state)
    listed = earlier.callsets if earlier else Callsets.of()
    rows = known_rows(given, held, listed, state)

    # Finishing a load must not bring back a sample that was removed while it was unfinished.
    unfinished = joined(load.table for load in loads_of(pending_extents(state)))
    if withdrawn := unfinished.where(unfinished.on_rows(state.removed)):
        places = given.find_in(withdrawn, "path", "index")
        # Unless the name has a row, or gets one from an earlier file.
        has_no_row = (rows < 0) & (places[given.find_in(given, "name")] >= 0)
        numbers = np.flatnonzero((places >= 0) & has_no_row)
        gone = withdrawn.take(places[numbers])
        given = given.renamed(dict(zip(numbers.tolist(), gone.names.texts(), strict=True)))
        rows = np.where((retired := rows_in(gone, given)) >= 0, retired, rows)
    return merge_callsets(replace(given, rows=with_new_rows(given, rows, listed, state)))


def _under_present_names(cohort: Cohort, held: Callsets, state: State) -> Callsets:
    """A file that is added again is the same sample, whatever that is called by now."""
    given, names = cohort.callsets, {}
    namings = Namings(held, given, cohort.copies)
    if not len(namings.doubtful):
        return given
    renamed = held.where(held.on_rows(state.histories))
    former = {each.name: state.histories[each.row].former_names for each in renamed}
    doubtful = given.take(namings.doubtful).with_sources()
    for number, (callset, source) in zip(namings.doubtful.tolist(), doubtful, strict=True):
        written, index = callset.name, callset.index_in_file
        present = namings.of(source, index, written)
        # Of several names that the same records have, the one that was given in their header.
        own = (name for name in present if written in (name, *former.get(name, ())))
        # A map's name was chosen, so it is refused rather than passed over.
        others = () if source.path in cohort.sample_map else present
        names[number] = next(chain(own, others), written)
        namings.add(source, index, names[number])
    return given.renamed(names)
