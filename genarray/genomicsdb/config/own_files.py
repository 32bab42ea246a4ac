"""The files that genarray wrote into a workspace, told from the user's and GenomicsDB's."""

from contextlib import suppress
from typing import Any

from genarray.core.errors import StoreError
from genarray.fs.locations import Location, backend
from genarray.genomicsdb.config.document import read_json

FILE_NAMES = LOADER, VID, CALLSETS = "loader.json", "vid.json", "callsets.json"
AUTHOR = "genarray"
OPENING = f'{{\n  "written_by": "{AUTHOR}",\n'.encode()
"""How each of them begins, unless it has been edited."""


def foreign_files(workspace: Location) -> list[Location]:
    """Those that have the name of one of ours, but that genarray did not write."""
    present = (path for name in FILE_NAMES if (path := workspace / name).is_file())
    return [path for path in present if not _is_ours(path)]


def _is_ours(path: Location) -> bool:
    with suppress(OSError):  # reading the whole says what is wrong
        if path.name == CALLSETS:  # which may be long
            [opening] = backend(path.parent).read_ranges(path.name, [(0, len(OPENING))])
            if opening == OPENING:
                return True
    content = read_json(path)
    return isinstance(content, dict) and content.get("written_by") == AUTHOR


def has_own_loader(workspace: Location) -> bool:
    return (workspace / LOADER).is_file() and not foreign_files(workspace)


def follow_move(path: Location, settings: Any) -> None:
    """Our loader names its store in full. In a copy of the store, make it name the copy."""
    if not (isinstance(settings, dict) and settings.get("written_by") == AUTHOR):
        return
    new, partitions = path.parent, settings.get("column_partitions")
    entries = [p for p in partitions if isinstance(p, dict)] if isinstance(partitions, list) else []
    folders = [
        *{str(entry.get("workspace")) for entry in entries},
        str(settings.get("vid_mapping_file")).removesuffix(f"/{VID}"),
        str(settings.get("callset_mapping_file")).removesuffix(f"/{CALLSETS}"),
    ]
    # The user may have pointed one of the three elsewhere.
    old = max(folders, key=folders.count)
    if folders.count(old) < 2 or str(new) in folders or not _is_in_a_copy(path, old):
        return
    moves = {old: str(new)} | {f"{old}/{each}": str(new / each) for each in FILE_NAMES}
    for section in (settings, *entries):
        for key, value in section.items():
            section[key] = moves.get(value, value) if isinstance(value, str) else value


def _is_in_a_copy(loader: Location, original: str) -> bool:
    """A loader that was copied alone, to be edited, still stands for the original."""
    folder = loader.parent
    if not all((folder / name).is_file() for name in FILE_NAMES):
        return loader.name == LOADER and (folder / "log" / "00000000").is_dir()
    if loader.name == LOADER:
        return True
    sibling = read_json(folder / LOADER)
    return isinstance(sibling, dict) and sibling.get("vid_mapping_file") == f"{original}/{VID}"


def check_not_genomicsdb(workspace: Location, *, may_be_new: bool = False) -> None:
    """For one without commits. With `may_be_new`, one that has no array yet will do."""
    markers = [f"{array}/__array_schema.tdb" for array in backend(workspace).folders()]
    markers += [] if may_be_new else ["__tiledb_workspace.tdb"]
    with suppress(PermissionError):
        if any((workspace / name).is_file() for name in markers):
            raise StoreError(
                f"{workspace} is a GenomicsDB workspace, not a store; import it with "
                f"genarray add NEW_STORE {workspace}"
            )
