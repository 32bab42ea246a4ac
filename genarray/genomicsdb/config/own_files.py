"""The configuration files that genarray wrote into a workspace, told from those of the user."""

from typing import Any

from genarray.fs.locations import Location, location_of
from genarray.genomicsdb.config.document import read_json

FILE_NAMES = LOADER, VID, CALLSETS = "loader.json", "vid.json", "callsets.json"
AUTHOR = "genarray"


def foreign_files(workspace: Location) -> list[Location]:
    """Those that have the name of one of ours, but that genarray did not write."""
    present = {path: read_json(path) for name in FILE_NAMES if (path := workspace / name).is_file()}
    return [
        path
        for path, content in present.items()
        if not isinstance(content, dict) or content.get("written_by") != AUTHOR
    ]


def has_own_loader(workspace: Location) -> bool:
    return (workspace / LOADER).is_file() and not foreign_files(workspace)


def follow_move(path: Location, settings: Any) -> None:
    """Our loader names its store in full. In a copy of the store, make it name the copy."""
    if not (isinstance(settings, dict) and settings.get("written_by") == AUTHOR):
        return
    old, _, name = str(settings.get("vid_mapping_file")).rpartition("/")
    new, partitions = path.parent, settings.get("column_partitions")
    if (name, path.name) != (VID, LOADER) or old in ("", str(new)):
        return
    # The files alone may have been copied, to be edited.
    if (new / "log").exists() or (
        (new / VID).is_file() and not location_of(f"{old}/{VID}").is_file()
    ):
        moves = {old: str(new)} | {f"{old}/{each}": str(new / each) for each in FILE_NAMES}
        for section in (settings, *(partitions if isinstance(partitions, list) else ())):
            for key, value in section.items() if isinstance(section, dict) else ():
                section[key] = moves.get(value, value) if isinstance(value, str) else value
