"""Tells which kind of folder an input is, and opens it."""

import re
from pathlib import Path

from genarray.core.errors import InputError
from genarray.formats.folders import Folder, FolderOpener
from genarray.fs.locations import Location, location_of
from genarray.storage.log.files import LogFiles

_FILE_SUFFIX = re.compile(r"\.(g?vcf|bcf|b?gz)\Z", re.I)


def folder_opener() -> FolderOpener:
    """One for each command, which then opens each edition of a folder once."""
    opened: dict[tuple[str, str], Folder] = {}

    def open_folder(path: str, edition: str) -> Folder | None:
        if not (folder := opened.get((path, edition))) and (folder := _open(path, edition)):
            opened[path, edition] = opened[path, folder.edition] = folder
        return folder

    return open_folder


def _open(path: str, edition: str) -> Folder | None:
    location = location_of(path)
    if path.endswith(".json"):  # a loader, which stands for its workspaces
        return _open_workspace(location) or _open_store(path, edition)
    if isinstance(location, Path):
        if not location.is_dir():
            return None
    elif location.is_web or _FILE_SUFFIX.search(path) or location.is_file():
        return None
    if LogFiles(location).path(1).is_file():
        return _open_store(path, edition)
    if not (workspace := _open_workspace(location)) and isinstance(location, Path):
        raise InputError(
            f"{path} is a folder, but neither a genarray store nor a workspace; to load VCFs "
            "that are in it, give the files themselves"
        )
    return workspace


def _open_workspace(location: Location) -> Folder | None:
    from genarray.genomicsdb.workspace.folder import open_workspace  # few loads need it

    return open_workspace(location)


def _open_store(path: str, edition: str) -> Folder:
    from genarray.merging.folder import StoreFolder  # needs all that a query does

    return StoreFolder(path, edition)
