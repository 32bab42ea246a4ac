"""The callset mapping: which sample is on which row, and where its records come from."""

from dataclasses import replace

from genarray.genomicsdb.config.document import Keys, Node, Section
from genarray.genomicsdb.config.settings import Callset, SourceKind

_SOURCE_KEYS = ("filename", "filenames", "stream_name")
_CALLSET_KEYS = Keys("idx_in_file", "row_idx", *_SOURCE_KEYS, name=("callset_name", "sample_name"))
_KIND_LISTS: dict[str, SourceKind] = {
    "sorted_csv_files": "sorted_csv",
    "unsorted_csv_files": "unsorted_csv",
    "vcf_buffer_streams": "stream",
    "bcf_buffer_streams": "stream",
}


def parse_callsets(mapping: Section) -> tuple[Callset, ...]:
    """Return the callsets in row order; a sample has one for each `idx_in_file`."""
    kinds = {
        node.as_path(or_url=True): kind
        for key, kind in _KIND_LISTS.items()
        for node in mapping.many(key)
    }
    roster = _Roster()
    for name, entry in mapping["callsets"].as_named_sections(_CALLSET_KEYS):
        row = entry.integer("row_idx")
        index_in_file = entry.integer("idx_in_file", default=0)
        for source, kind in _parse_sources(entry, kinds):
            roster.add(Callset(name, row, index_in_file, (source,), kind), entry.node)
    return roster.in_row_order()


def _parse_sources(entry: Section, kinds: dict[str, SourceKind]) -> list[tuple[str, SourceKind]]:
    given = entry.given.keys() & _SOURCE_KEYS
    if len(given) != 1:
        found = " and ".join(sorted(given)) or "none"
        raise entry.node.error(f"expected one of {', '.join(_SOURCE_KEYS)}, found {found}")
    [key] = given
    if key == "stream_name":
        return [(entry[key].as_text(), "stream")]
    nodes = entry[key].as_list() if key == "filenames" else [entry[key]]
    if not nodes:
        raise entry[key].mismatch("at least one file")
    sources: list[tuple[str, SourceKind]] = []
    for node in nodes:
        path = node.as_path(or_url=True)
        kind = kinds.get(path, "vcf")
        sources.append((node.as_text() if kind == "stream" else path, kind))
    return sources


class _Roster:
    """Collects callsets, one source at a time, keeping names, rows and file columns one to one."""

    def __init__(self) -> None:
        self._by_row: dict[int, Callset] = {}
        self._by_row_and_index: dict[tuple[int, int], Callset] = {}
        self._row_by_name: dict[str, int] = {}
        self._row_by_file_column: dict[tuple[str, int], int] = {}

    def add(self, callset: Callset, entry: Node) -> None:
        name, row = callset.name, callset.row
        if (first_row := self._row_by_name.setdefault(name, row)) != row:
            raise entry.error(f"sample {name!r} is on two rows, {first_row} and {row}")
        first = self._by_row.setdefault(row, callset)
        if first.name != name:
            raise entry.error(f"row {row} has two samples, {first.name!r} and {name!r}")
        self._claim_file_column(callset, entry)
        if first.kind != callset.kind:
            raise entry.error(f"the files of sample {name!r} differ in kind")
        known = self._by_row_and_index.setdefault((row, callset.index_in_file), callset)
        if known is not callset:
            merged = replace(known, sources=known.sources + callset.sources)
            self._by_row_and_index[row, callset.index_in_file] = merged

    def _claim_file_column(self, callset: Callset, entry: Node) -> None:
        source, index = file_column = callset.sources[0], callset.index_in_file
        if (row := self._row_by_file_column.get(file_column)) is not None:
            raise entry.error(
                f"idx_in_file {index} of {source} is already given to sample "
                f"{self._by_row[row].name!r} on row {row}"
            )
        self._row_by_file_column[file_column] = callset.row

    def in_row_order(self) -> tuple[Callset, ...]:
        return tuple(self._by_row_and_index[key] for key in sorted(self._by_row_and_index))
