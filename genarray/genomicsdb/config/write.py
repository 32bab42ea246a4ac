"""Writes the JSON files of a workspace or of a split, in forms that GenomicsDB reads too."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from genarray.core.callsets import Source, Sources
from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.fields import Field
from genarray.fs.locations import Location, backend, location_of
from genarray.genomicsdb.config.callsets import callsets_text
from genarray.genomicsdb.config.document import read_document
from genarray.genomicsdb.config.inferred_vid import field_entries
from genarray.genomicsdb.config.intervals import INTERVAL_KEYS, interval_settings
from genarray.genomicsdb.config.keys import CALLSET_SOURCES, LOADER_KEYS
from genarray.genomicsdb.config.own_files import AUTHOR, CALLSETS, LOADER, VID
from genarray.genomicsdb.config.partitions import partitions_key
from genarray.genomicsdb.config.settings import Loader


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
    _write(workspace / CALLSETS, callsets_text(loader.callsets))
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
        **interval_settings(loader.intervals, loader.vid.contigs),
        **({"skipped_files": list(loader.skipped_files)} if loader.skipped_files else {}),
    }
    _write_json(workspace / LOADER, settings)


def write_rank_config(folder: Path, loader: Loader, rank: int, names: Mapping[str, str]) -> None:
    """`names` gives each input's name in the folder. Paths are relative, so that it can move."""
    section = read_document(loader.origin, quiet=True).as_section(LOADER_KEYS)
    left_out = (*CALLSET_SOURCES, "sorted_csv_files", "unsorted_csv_files", "written_by")
    settings = {key: section[key].value for key in section.given if key not in left_out}
    settings = {k: v for k, v in settings.items() if k not in (*INTERVAL_KEYS, "skipped_files")}
    settings |= interval_settings(loader.intervals, loader.vid.contigs)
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

    listed, sources = loader.callsets, list(loader.callsets.sources)
    is_here = np.array([each.kind != "stream" and each.path in names for each in sources], bool)
    listed = listed.where(~listed.among(listed.where(~is_here[listed.source_of]), "row", "index"))
    moved = [Source(names.get(each.path, each.path), kind=each.kind) for each in sources]
    listed = replace(listed, sources=Sources.of(moved))
    _write(folder / mappings[rank], callsets_text(listed))


def _write_json(path: Location, content: dict[str, object]) -> None:
    """With a line for each entry of a list."""
    members = []
    for key, value in {"written_by": AUTHOR, **content}.items():
        text = json.dumps(value)
        if isinstance(value, list):
            text = "[\n" + ",\n".join(f"    {json.dumps(item)}" for item in value) + "\n  ]"
        members.append(f'  "{key}": {text}')
    _write(path, ("{\n" + ",\n".join(members) + "\n}\n").encode())


def _write(path: Location, data: bytes) -> None:
    """A file that already says so is left alone."""
    if not (path.is_file() and path.read_bytes() == data):
        backend(path).overwrite(data)
