"""Plans the load of the files that a loader's callsets name."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from genarray.core.errors import ConfigError, abridged
from genarray.formats.files import InputFile, input_file
from genarray.formats.region_reader import FileSource
from genarray.formats.tabix import current_index, find_index
from genarray.formats.vcf.header import Header, read_header
from genarray.fs.locations import location_of
from genarray.genomicsdb.config.settings import Callset, Loader
from genarray.genomicsdb.csv.reader import CsvLayout, CsvSource, CsvTable
from genarray.ingest.duplicates import naming_of
from genarray.ingest.headers import HeaderUnion
from genarray.ingest.plan import Member, Plan, assemble_plan, digest
from genarray.storage.log.entries import Source


def plan_files(loader: Loader, rank: int = 0, replaces: int = 0) -> Plan:
    """Every rank gets the same plan, unless it says `only_rank`."""
    by_file = callsets_by_file(loader)
    rows = loader.partitions[rank].rows
    away = {
        path
        for path, callsets in by_file.items()
        if rows and not any(rows[0] <= callset.row < rows[1] for callset in callsets)
    }
    # With row partitions, a host needs only the files of its own rows.
    if not all(location_of(path).exists() for path in away):
        loader = replace(loader, only_rank=rank)
    headers, members = HeaderUnion(), list[Member]()
    csv_layout = cache(lambda: CsvLayout.of(loader.vid))
    seen: set[tuple[str, int, str]] = set()
    for path, callsets in by_file.items():
        if path in away and loader.only_rank is not None:
            members.append((Source(path, ""), callsets))
            continue
        file = open_input(loader, path, callsets[0])
        # A copy of a file that the sample already has would only repeat its records.
        fresh = [c for c in callsets if (file.fingerprint, c.index_in_file, c.name) not in seen]
        seen.update((file.fingerprint, c.index_in_file, c.name) for c in fresh)
        if callsets[0].kind == "vcf":
            header = read_header(file)
            _check_columns(loader, file, header, callsets)
            headers.add(path, header)
            source = FileSource(file, current_index(file), header.slim())
            source.naming = naming_of(file, header)
            members.append((source, fresh))
        else:
            headers.add(path, Header((), (), csv_layout().declarations, {}, {}))
            members += _csv_members(loader, file, csv_layout(), fresh)
    plan = assemble_plan(loader, headers, members, replaces)
    files = [(source, callsets) for source, callsets in members if isinstance(source, FileSource)]
    if swapped := _swapped(files):
        plan.notes.append(
            f"{loader.origin}: the callsets seem swapped, but are loaded as it says: "
            f"{abridged(swapped, 4)}"
        )
    if stale := [each.origin for each, _ in files if not each.index and find_index(each.file)]:
        plan.notes.append(
            f"the index is older than the file, which is read whole, for {abridged(stale)}; "
            "bcftools index -f makes it anew"
        )
    return plan


def _swapped(files: list[tuple[FileSource, list[Callset]]]) -> list[str]:
    """A callset may rename its sample, but hardly to the name that another column has."""
    in_headers = {name for source, _ in files for name in source.header.samples}
    return [
        f"{callset.name} is the sample {found} of {source.origin}"
        for source, callsets in files
        for callset in callsets
        if (found := source.header.callset_names[callset.index_in_file]) != callset.name
        and callset.name in in_headers
    ]


def callsets_by_file(loader: Loader) -> dict[str, list[Callset]]:
    """Those within the loader's bounds on rows."""
    by_file = defaultdict(list)
    wanted = [callset for callset in loader.callsets if loader.takes_row(callset.row)]
    for callset in wanted:
        for path in callset.sources if callset.kind != "stream" else ():
            by_file[path].append(callset)
    if wanted and not by_file:
        raise ConfigError(f"{streams_note(loader)}; it has no files to load")
    if not by_file:
        upper = "the last" if loader.ub_row is None else loader.ub_row
        raise ConfigError(
            f"{loader.origin}: there is no callset from row {loader.lb_row} to {upper}"
        )
    return by_file


def streams_note(loader: Loader) -> str | None:
    names = [c.name for c in loader.callsets if c.kind == "stream" and loader.takes_row(c.row)]
    if not names:
        return None
    return f"{loader.origin}: only genarray.Importer can load the streams of {abridged(names)}"


def open_input(loader: Loader, path: str, callset: Callset) -> InputFile:
    try:
        return input_file(path)
    except FileNotFoundError:
        raise ConfigError(
            f"{loader.origin}: the filename of callset {callset.name}, {path}, does not exist "
            "(a relative path starts from the working directory)"
        ) from None


def _check_columns(loader: Loader, file: InputFile, header: Header, members: list[Callset]) -> None:
    for callset in members:
        if callset.index_in_file >= len(header.callset_names):
            raise ConfigError(
                f"{loader.origin}: the callset {callset.name} has idx_in_file "
                f"{callset.index_in_file}, but the last of {file.path} is "
                f"{len(header.callset_names) - 1}"
            )


def _csv_members(
    loader: Loader, file: InputFile, layout: CsvLayout, callsets: list[Callset]
) -> Iterator[Member]:
    if loader.no_mandatory_vcf_fields:
        raise ConfigError(
            f"{loader.origin}: under no_mandatory_VCF_fields, {file.path} would have no alleles; "
            "a CSV needs its REF, ALT, QUAL and FILTER"
        )
    known = {callset.row for callset in loader.callsets if file.path in callset.sources}
    is_sorted = any(callset.kind == "sorted_csv" for callset in callsets)
    table = CsvTable(file, layout, is_sorted, known, {callset.row for callset in callsets})
    reading = digest((loader.vid.fields, is_sorted, sorted(known)))
    for row, callset in {callset.row: callset for callset in callsets}.items():
        yield CsvSource(table, row, callset.name, reading), [replace(callset, index_in_file=0)]
