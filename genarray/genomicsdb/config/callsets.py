"""The callset mapping: which sample is on which row, and where its records come from."""

import json
from collections.abc import Callable, Iterator

import deflate
import numpy as np

from genarray.core.callsets import Callset, Callsets, Source, SourceKind, Sources
from genarray.core.errors import ConfigError
from genarray.core.ragged import Ragged
from genarray.genomicsdb.config import _callset_lines
from genarray.genomicsdb.config.document import Document, Keys, Node, Section
from genarray.genomicsdb.config.own_files import OPENING
from genarray.genomicsdb.config.settings import merge_callsets

_BEFORE, _AFTER = OPENING + b'  "callsets": [\n', b"\n  ]\n}\n"
_SOURCE_KEYS = ("filename", "filenames", "stream_name")
_CALLSET_KEYS = Keys("idx_in_file", "row_idx", *_SOURCE_KEYS, name=("callset_name", "sample_name"))
_LIST_KEYS: dict[SourceKind, str] = {
    "sorted_csv": "sorted_csv_files",
    "unsorted_csv": "unsorted_csv_files",
    "stream": "vcf_buffer_streams",
}
_KIND_LISTS: dict[str, SourceKind] = {
    **{key: kind for kind, key in _LIST_KEYS.items()},
    "bcf_buffer_streams": "stream",
}
_latest: dict[tuple[str, str, int, int], Callsets] = {}


def parse_callsets(mapping: Section) -> Callsets:
    """Return the callsets in row order; a sample has one for each file and `idx_in_file`."""
    kinds = {
        node.as_path(or_url=True): kind
        for key, kind in _KIND_LISTS.items()
        for node in mapping.many(key)
    }
    numbers: dict[tuple[str, SourceKind], int] = {}
    callsets = list(_listed_callsets(mapping, kinds, numbers))
    return merge_callsets(Callsets.of(callsets, [Source(path, kind=k) for path, k in numbers]))


def parse_own_callsets(content: bytes, document: Document) -> Callsets | None:
    """The same, many times faster; or None unless it is sound, and as `callsets_text` writes it."""
    if not (content.startswith(_BEFORE) and content.endswith(_AFTER)):
        return None
    # An add reads the file before and after it loads, in case another process has changed it.
    key = document.origin, document.working_directory, len(content), deflate.crc32(content)
    if (found := _latest.get(key)) is None and (found := _parse_lines(content, document)):
        _latest.clear()
        _latest[key] = found
    return found


def _parse_lines(content: bytes, document: Document) -> Callsets | None:
    if not (
        columns := _callset_lines.split_lines(content, len(_BEFORE), len(content) - len(_AFTER))
    ):
        return None

    def read(text: str) -> Node:
        return Node(json.loads(f'"{text}"'), document)

    try:
        names = _changed(Ragged(*columns[0]), lambda text: read(text).as_text())
        paths = _changed(
            Ragged(*columns[2]), lambda t: read(t).as_path(or_url=True), are_paths=True
        )
    except (ConfigError, ValueError):
        return None
    rows, source_of, indexes = columns[1]
    found = Callsets(names, rows, source_of, indexes, np.zeros(len(rows), bool), Sources.at(paths))
    is_one_to_one = np.array_equal(found.find_in(found, "name"), found.find_in(found, "row"))
    is_sound = is_one_to_one and found.is_first("path", "index").all()
    return merge_callsets(found) if is_sound else None


def callsets_text(callsets: Callsets) -> bytes:
    """A callset file with a line for each row and index, and lists of what is not a VCF file."""

    def escaped(text: str) -> str:
        return json.dumps(text)[1:-1]

    names, paths = (_changed(e, escaped) for e in (callsets.names, callsets.sources.texts("path")))
    more = ""
    for kind, key in _LIST_KEYS.items():
        if (is_listed := callsets.are(kind)).any():
            listed = sorted(callsets.where(is_listed).source_texts("path"))
            more += f',\n  "{key}": {json.dumps(listed)}'
    after = _AFTER.replace(b"]", b"]" + more.encode())
    numbers = callsets.rows, callsets.source_of, callsets.indexes
    return _callset_lines.joined_lines(_BEFORE, names, *numbers, paths, after)


def _changed(texts: Ragged, change: Callable[[str], str], are_paths: bool = False) -> Ragged:
    """`change` would leave all but the unusual ones as they are."""
    cells = _callset_lines.unusual(texts, are_paths)
    changed = map(change, texts.take(cells).texts())
    return texts.with_texts(dict(zip(cells.tolist(), changed, strict=True)))


def _listed_callsets(
    mapping: Section, kinds: dict[str, SourceKind], numbers: dict[tuple[str, SourceKind], int]
) -> Iterator[Callset]:
    """Names, rows and the columns of files must be one to one. It numbers the sources."""
    row_by_name: dict[str, int] = {}
    by_row: dict[int, tuple[str, SourceKind]] = {}
    by_file_column: dict[tuple[str, int], Callset] = {}
    for name, entry in mapping["callsets"].as_named_sections(_CALLSET_KEYS):
        row, index = entry.integer("row_idx"), entry.integer("idx_in_file", default=0)
        for source, kind in _parse_sources(entry, kinds):
            callset = Callset(name, row, numbers.setdefault((source, kind), len(numbers)), index)
            if (first_row := row_by_name.setdefault(name, row)) != row:
                raise entry.node.error(f"sample {name!r} is on two rows, {first_row} and {row}")
            first_name, first_kind = by_row.setdefault(row, (name, kind))
            if first_name != name:
                raise entry.node.error(f"row {row} has two samples, {first_name!r} and {name!r}")
            if (owner := by_file_column.setdefault((source, index), callset)) is not callset:
                raise entry.node.error(
                    f"idx_in_file {index} of {source} is already given to sample "
                    f"{owner.name!r} on row {owner.row}"
                )
            if first_kind != kind:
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
