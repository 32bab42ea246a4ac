"""Durable files in a workspace."""

import os
import uuid
from pathlib import Path


def create_exclusively(path: Path, content: bytes) -> bool:
    """Make the whole file appear at once, and durably, unless the name is taken."""
    draft = path.with_name(f".{uuid.uuid4().hex}")
    try:
        write_synced(draft, content)
        try:
            os.link(draft, path)
        except FileExistsError:
            # NFS can report this for a link that it made and then was asked for again.
            if not draft.samefile(path):
                return False
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)
    return True


def write_synced(path: Path, content: bytes) -> None:
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def make_folder(path: Path) -> None:
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(exist_ok=True)
        sync_folder(path.parent)


def sync_folder(path: Path | str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
