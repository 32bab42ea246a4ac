"""Writes the JSON files of a workspace or of a split, in forms that GenomicsDB reads too."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.fields import Field
from genarray.fs.locations import Location, backend, location_of
from genarray.genomicsdb.config.document import read_document
from genarray.genomicsdb.config.inferred_vid import field_entries
from genarray.genomicsdb.config.keys import CALLSET_SOURCES, LOADER_KEYS
from genarray.genomicsdb.config.own_files import AUTHOR, CALLSETS, LOADER, VID
from genarray.genomicsdb.config.partitions import partitions_key
from genarray.genomicsdb.config.settings import Callset, Loader


def write_config(
    workspace: Location, loader: Loader, fields: Iterable[Field], filters: Iterable[str]
) -> None:
    contigs = [
        {"name": contig.name, "length": contig.length, "tiledb_column_offset": contig.offset}
        for contig in loader.vid.contigs
    ]
    vid = {
        "keep_unlisted_fields": True,
        "fields": field_entries(fields, filters),
        "contigs": contigs,
    }
    _write_json(workspace / VID, vid)
    _write_json(
        workspace / CALLSETS, {"callsets": [_callset_entry(callset) for callset in loader.callsets]}
    )
    partitions = [
        {"begin": each.begin}
        | ({"end": each.stop - 1} if each.stop < COLUMN_LIMIT else {})
        | {"workspace": str(each.workspace), "array_name": each.array}
        for each in loader.partitions
    ]
    settings = {
        "vid_mapping_file": str(workspace / VID),
        "callset_mapping_file": str(workspace / CALLSETS),
        "lb_callset_row_idx": loader.lb_row,
        "column_partitions": partitions,
    }
    _write_json(workspace / LOADER, settings)


def write_rank_config(folder: Path, loader: Loader, rank: int, names: Mapping[str, str]) -> None:
    """`names` gives each input's name in the folder. Paths are relative, so that it can move."""
    section = read_document(loader.origin, quiet=True).as_section(LOADER_KEYS)
    left_out = (*CALLSET_SOURCES, "sorted_csv_files", "unsorted_csv_files", "written_by")
    settings = {key: section[key].value for key in section.given if key not in left_out}
    key = partitions_key(section)
    settings[key] = [
        entry | {"workspace": str(partition.workspace)}
        for entry, partition in zip(settings[key], loader.partitions, strict=True)
    ]
    if "vid_mapping_file" in settings:
        (folder / VID).write_bytes(location_of(loader.vid.origin).read_bytes())
        settings["vid_mapping_file"] = VID
    # A file for each rank says that the ranks have different inputs.
    mappings = [f"callsets_{each.rank}.json" for each in loader.partitions]
    _write_json(folder / LOADER, settings | {"callset_mapping_file": mappings})

    callsets = [
        replace(callset, sources=tuple(names[path] for path in callset.sources))
        for callset in loader.callsets
        if callset.kind != "stream" and names.keys() >= {*callset.sources}
    ]
    content: dict[str, object] = {"callsets": [_callset_entry(callset) for callset in callsets]}
    for kind in ("sorted_csv", "unsorted_csv"):
        if files := {name for each in callsets if each.kind == kind for name in each.sources}:
            content[f"{kind}_files"] = sorted(files)
    _write_json(folder / mappings[rank], content)


def _callset_entry(callset: Callset) -> dict[str, object]:
    first, *others = callset.sources
    files = {"filenames": callset.sources} if others else {"filename": first}
    numbers = {"row_idx": callset.row, "idx_in_file": callset.index_in_file}
    return {"sample_name": callset.name, **numbers, **files}


def _write_json(path: Location, content: dict[str, object]) -> None:
    """With a line for each entry of a list. A file that already says so is left alone."""
    members = []
    for key, value in {"written_by": AUTHOR, **content}.items():
        text = json.dumps(value)
        if isinstance(value, list):
            text = "[\n" + ",\n".join(f"    {json.dumps(item)}" for item in value) + "\n  ]"
        members.append(f'  "{key}": {text}')
    data = ("{\n" + ",\n".join(members) + "\n}\n").encode()
    if not (path.is_file() and path.read_bytes() == data):
        backend(path).overwrite(data)
