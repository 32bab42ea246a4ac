"""Writes a workspace's loader, vid and callset JSON, in forms that GenomicsDB reads too."""

import json
from collections.abc import Iterable

from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.fields import Field
from genarray.fs.backend import backend
from genarray.fs.locations import Location
from genarray.genomicsdb.config.inferred_vid import field_entries
from genarray.genomicsdb.config.own_files import AUTHOR, CALLSETS, LOADER, VID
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
    write_json(workspace / VID, vid)
    write_json(
        workspace / CALLSETS, {"callsets": [callset_entry(callset) for callset in loader.callsets]}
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
    write_json(workspace / LOADER, settings)


def callset_entry(callset: Callset) -> dict[str, object]:
    first, *others = callset.sources
    files = {"filenames": callset.sources} if others else {"filename": first}
    place = {"row_idx": callset.row, "idx_in_file": callset.index_in_file}
    return {"sample_name": callset.name, **place, **files}


def write_json(path: Location, content: dict[str, object]) -> None:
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
