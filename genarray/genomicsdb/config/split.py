"""The configuration of one rank's folder, as `genarray split` makes it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from genarray.fs.locations import location_of
from genarray.genomicsdb.config.document import read_document
from genarray.genomicsdb.config.keys import CALLSET_SOURCES, LOADER_KEYS
from genarray.genomicsdb.config.own_files import LOADER, VID
from genarray.genomicsdb.config.partitions import partitions_key
from genarray.genomicsdb.config.settings import Loader
from genarray.genomicsdb.config.write import callset_entry, write_json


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
    write_json(folder / LOADER, settings | {"callset_mapping_file": mappings})

    callsets = [
        replace(callset, sources=tuple(names[path] for path in callset.sources))
        for callset in loader.callsets
        if callset.kind != "stream" and names.keys() >= {*callset.sources}
    ]
    content: dict[str, object] = {"callsets": [callset_entry(callset) for callset in callsets]}
    for kind in ("sorted_csv", "unsorted_csv"):
        if files := {name for each in callsets if each.kind == kind for name in each.sources}:
            content[f"{kind}_files"] = sorted(files)
    write_json(folder / mappings[rank], content)
