"""The callset mapping: which sample is on which row, and where its records come from."""

from collections.abc import Iterator

from genarray.genomicsdb.config.document import Keys, Section
from genarray.genomicsdb.config.settings import Callset, SourceKind, merge_callsets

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
    return merge_callsets(_listed_callsets(mapping, kinds))


def _listed_callsets(mapping: Section, kinds: dict[str, SourceKind]) -> Iterator[Callset]:
    """One for each source. Names, rows and the columns of files must be one to one."""
    row_by_name: dict[str, int] = {}
    by_row: dict[int, Callset] = {}
    by_file_column: dict[tuple[str, int], Callset] = {}
    for name, entry in mapping["callsets"].as_named_sections(_CALLSET_KEYS):
        row, index = entry.integer("row_idx"), entry.integer("idx_in_file", default=0)
        for source, kind in _parse_sources(entry, kinds):
            callset = Callset(name, row, index, (source,), kind)
            if (first_row := row_by_name.setdefault(name, row)) != row:
                raise entry.node.error(f"sample {name!r} is on two rows, {first_row} and {row}")
            if (first := by_row.setdefault(row, callset)).name != name:
                raise entry.node.error(f"row {row} has two samples, {first.name!r} and {name!r}")
            if (owner := by_file_column.setdefault((source, index), callset)) is not callset:
                raise entry.node.error(
                    f"idx_in_file {index} of {source} is already given to sample "
                    f"{owner.name!r} on row {owner.row}"
                )
            if first.kind != kind:
                raise entry.node.error(f"the files of sample {name!r} differ in kind")
            yield callset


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
