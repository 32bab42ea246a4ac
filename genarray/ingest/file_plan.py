"""Plans the load of the files that a loader's callsets name."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from genarray.core.callsets import SAME_DATA, Callsets, Source, SourceKind, Sources
from genarray.core.errors import ConfigError, abridged
from genarray.core.intervals import Int64s
from genarray.core.ragged import Ragged
from genarray.formats.files import InputFile
from genarray.formats.folders import FolderSource
from genarray.formats.region_reader import FileSource
from genarray.formats.source import RecordSource
from genarray.formats.tabix import current_index, find_index
from genarray.formats.vcf.header import Header, read_header
from genarray.fs.locations import location_of
from genarray.genomicsdb.config.settings import Loader
from genarray.genomicsdb.csv.reader import CsvLayout, CsvSource, CsvTable
from genarray.ingest.duplicates import naming_of
from genarray.ingest.folders import Members
from genarray.ingest.headers import HeaderUnion
from genarray.ingest.plan import Member, Plan, assemble_plan, digest
from genarray.ingest.staged_inputs import staged_input


class Listed(NamedTuple):
    """A file that a loader names, with the callsets that it is to give."""

    path: str
    kind: SourceKind
    first_name: str
    rows: Int64s
    last_index: int


def plan_files(loader: Loader, rank: int = 0, replaces: int = 0) -> Plan:
    """Every rank gets the same plan, unless it says `only_rank`."""
    callsets, listed = callsets_by_file(loader)
    rows = loader.partitions[rank].rows
    away = {each.path for each in listed if rows and not has_rows(each, rows)}
    # With row partitions, a host needs only the files of its own rows.
    folders = Members((each.path for each in listed), loader.known_inputs, loader.open_folder)
    if not all(location_of(folders.folder_of.get(path, path)).exists() for path in away):
        loader = replace(loader, only_rank=rank)
    headers, opened = HeaderUnion(), list[RecordSource | InputFile | Source]()
    of_folders: dict[str, FolderSource] = {}
    csv_layout = cache(lambda: CsvLayout.of(loader.vid))
    for number, each in enumerate(listed):
        if each.path in away and loader.only_rank is not None:
            opened.append(Source(each.path))
            continue
        if folder := folders.folder_of.get(each.path):
            if each.path not in of_folders:
                of_folders |= _members_of(loader, folders, folder, headers)
            if each.path not in of_folders or each.last_index >= len(
                of_folders[each.path].header.callset_names
            ):
                raise ConfigError(
                    f"{loader.origin}: {folder} has no such callset as {each.first_name}; "
                    "give the folder to genarray init or genarray add"
                )
            opened.append(of_folders[each.path])
            continue
        file = open_input(loader, each)
        if each.kind == "vcf":
            header = read_header(file)
            if each.last_index >= len(header.callset_names):
                raise _no_column(loader, file, header, callsets.where(callsets.source_of == number))
            headers.add(each.path, header)
            source = FileSource(file, current_index(file), header.slim())
            # A staged file goes into the log by the loader's path, by which `init` knows it.
            source.origin, source.naming = each.path, naming_of(file, header)
            opened.append(source)
        else:
            headers.add(each.path, Header((), (), csv_layout().declarations, {}, {}))
            opened.append(file)
    # A copy of a file that the sample already has would only repeat its records.
    marks = [
        Source(e.path, s.fingerprint or e.path, intervals=e.path * _is_piece(s))
        for e, s in zip(listed, opened, strict=True)
    ]
    callsets = replace(callsets, sources=Sources.of(marks))
    callsets = callsets.where(callsets.is_first(*SAME_DATA))

    members: list[Member] = []
    source_of, indexes = np.full(len(callsets), -1, np.int64), callsets.indexes.copy()
    bounds = callsets.source_of.searchsorted(np.arange(len(listed) + 1)).tolist()
    for each, source_or_file, first, stop in zip(listed, opened, bounds, bounds[1:], strict=False):
        if isinstance(source_or_file, InputFile):
            own = callsets.take(np.arange(first, stop))
            for number, row_source in _csv_sources(loader, source_or_file, csv_layout(), each, own):
                source_of[first + number], indexes[first + number] = len(members), 0
                members.append((row_source, each.kind))
        else:
            source_of[first:stop] = len(members)
            members.append((source_or_file, "vcf"))
    callsets = replace(callsets, source_of=source_of, indexes=indexes).where(source_of >= 0)
    plan = assemble_plan(loader, headers, members, callsets, replaces)
    plan.notes.extend(folders.notes)
    files = {n: source for n, (source, _) in enumerate(members) if isinstance(source, FileSource)}
    if swapped := _swapped(files, callsets):
        plan.notes.append(
            f"{loader.origin}: the callsets seem swapped, but are loaded as it says: "
            f"{abridged(swapped, 4)}"
        )
    if stale := [
        each.origin for each in files.values() if not each.index and find_index(each.file)
    ]:
        plan.notes.append(
            f"the index is older than the file, which is read whole, for {abridged(stale)}; "
            "bcftools index -f makes it anew"
        )
    return plan


def _is_piece(source: object) -> bool:
    """Several folders may each have other intervals of one file."""
    return isinstance(source, FolderSource) and source.loaded_for is not None


def _members_of(
    loader: Loader, folders: Members, folder: str, headers: HeaderUnion
) -> dict[str, FolderSource]:
    if not loader.vid.keep_unlisted_fields:
        raise ConfigError(f"{loader.vid.origin} must set keep_unlisted_fields to load {folder}")
    found = {}
    for source, header in folders.of(folder):
        headers.add(source.origin, header)
        found[source.origin] = source
    return found


def _swapped(files: dict[int, FileSource], callsets: Callsets) -> list[str]:
    """A callset may rename its sample, but hardly to the name that another column has."""
    columns = callsets.names.texts(), callsets.source_of.tolist(), callsets.indexes.tolist()
    renamed = [
        (name, found, files[source].origin)
        for name, source, index in zip(*columns, strict=True)
        if source in files and (found := files[source].header.callset_names[index]) != name
    ]
    in_headers = {name for each in files.values() if renamed for name in each.header.samples}
    return [
        f"{name} is the sample {found} of {origin}"
        for name, found, origin in renamed
        if name in in_headers
    ]


def callsets_by_file(loader: Loader) -> tuple[Callsets, list[Listed]]:
    """Those within the loader's bounds on rows. Their `source_of` numbers the files."""
    wanted = loader.wanted
    callsets = wanted.where(~wanted.are("stream"))
    if wanted and not callsets:
        raise ConfigError(f"{streams_note(loader)}; it has no files to load")
    if not callsets:
        upper = "the last" if loader.ub_row is None else loader.ub_row
        raise ConfigError(
            f"{loader.origin}: there is no callset from row {loader.lb_row} to {upper}"
        )
    firsts = callsets.find_in(callsets, "path")
    callsets, firsts = callsets.take(np.argsort(firsts, kind="stable")), np.sort(firsts)
    is_start = np.diff(firsts, prepend=-1) != 0
    starts = np.flatnonzero(is_start)
    leaders, sources = callsets.take(starts), callsets.sources.columns
    paths = sources.paths.take(leaders.source_of)
    columns = (
        paths.texts(),
        [sources.forms[form].kind for form in sources.form_of[leaders.source_of].tolist()],
        leaders.names.texts(),
        np.split(callsets.rows, starts[1:]),
        np.maximum.reduceat(callsets.indexes, starts).tolist(),
    )
    callsets = replace(callsets, source_of=is_start.cumsum() - 1, sources=Sources.at(paths))
    return callsets, list(map(Listed, *columns))


def has_rows(file: Listed, rows: tuple[int, int]) -> bool:
    return bool(((rows[0] <= file.rows) & (file.rows < rows[1])).any())


def streams_note(loader: Loader) -> str | None:
    wanted = loader.wanted
    if not (names := wanted.where(wanted.are("stream")).names.texts()):
        return None
    return f"{loader.origin}: only genarray.Importer can load the streams of {abridged(names)}"


def open_input(loader: Loader, file: Listed) -> InputFile:
    try:
        return staged_input(file.path, loader.known_inputs.get(file.path))
    except FileNotFoundError:
        raise ConfigError(
            f"{loader.origin}: the filename of callset {file.first_name}, {file.path}, does not "
            "exist (a relative path starts from the working directory)"
        ) from None


def _no_column(loader: Loader, file: InputFile, header: Header, callsets: Callsets) -> ConfigError:
    callset = callsets.where(callsets.indexes >= len(header.callset_names))[0]
    return ConfigError(
        f"{loader.origin}: the callset {callset.name} has idx_in_file {callset.index_in_file}, "
        f"but the last of {file.path} is {len(header.callset_names) - 1}"
    )


def _csv_sources(
    loader: Loader, file: InputFile, layout: CsvLayout, listed: Listed, callsets: Callsets
) -> Iterator[tuple[int, CsvSource]]:
    """One for each row, with the number of its callset."""
    if loader.no_mandatory_vcf_fields:
        raise ConfigError(
            f"{loader.origin}: under no_mandatory_VCF_fields, {file.path} would have no alleles; "
            "a CSV needs its REF, ALT, QUAL and FILTER"
        )
    is_file = loader.callsets.sources.texts("path").find_in(Ragged.from_texts([file.path])) >= 0
    known = {*loader.callsets.rows[is_file[loader.callsets.source_of]].tolist()}
    is_sorted = listed.kind == "sorted_csv"
    table = CsvTable(file, layout, is_sorted, known, {*callsets.rows.tolist()})
    reading = digest((loader.vid.fields, is_sorted, sorted(known)))
    for row, number in {row: n for n, row in enumerate(callsets.rows.tolist())}.items():
        yield number, CsvSource(table, row, callsets.names.text(number), reading)
