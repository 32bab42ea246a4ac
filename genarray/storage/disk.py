"""Durable files in a workspace, on a file system or in a bucket."""

import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from genarray.model.errors import StoreError
from genarray.model.places import Place, PlaceLike, place_of
from genarray.model.urls import Url


def store_place(store: PlaceLike) -> Place:
    place = place_of(store)
    if isinstance(place, Url) and place.is_web and not place.name.endswith(".json"):
        raise StoreError(f"{store}: a store is a folder, or is on s3://, gs:// or az://")
    return place


def create_exclusively(path: Place, content: bytes) -> bool:
    """Make the whole file appear at once, and durably, unless the name is taken."""
    if isinstance(path, Url):
        # A request that was repeated, its first answer being lost, finds its own object.
        return path.create(content) or path.read_bytes() == content
    _make_folder(path.parent)
    draft = path.with_name(f".{uuid.uuid4().hex}")
    try:
        draft.write_bytes(content)
        _sync(draft)
        try:
            os.link(draft, path)
        except FileExistsError:
            # NFS can report this for a link that it made and then was asked for again.
            if not draft.samefile(path):
                return False
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
    _sync(path.parent)
    return True


@contextmanager
def new_folder(folder: Place) -> Iterator[Path]:
    """Gives a local folder to fill. When the block ends, its files are durable in `folder`."""
    try:
        if isinstance(folder, Url):
            with TemporaryDirectory(prefix="genarray-") as scratch:
                yield Path(scratch)
                for name in sizes_in(Path(scratch)):
                    (folder / name).write_bytes(Path(scratch, name).read_bytes())
        else:
            _make_folder(folder)
            yield folder
            # TileDB syncs its files, but not every folder that names them.
            for name in os.listdir(folder):
                _sync(folder / name)
            for parent, _, _ in os.walk(folder):
                _sync(parent)
    except BaseException:
        with suppress(OSError):
            remove_tree(folder)
        raise


def names_in(folder: Place) -> list[str]:
    try:
        return folder.names() if isinstance(folder, Url) else os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def sizes_in(folder: Place) -> dict[str, int]:
    """Of every file below, by its path from the folder."""
    if isinstance(folder, Url):
        return folder.sizes()
    paths = (f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names)
    return {path[len(str(folder)) + 1 :]: os.path.getsize(path) for path in paths}


def read_ranges(folder: Place, name: str, ranges: Sequence[tuple[int, int]]) -> Iterator[bytes]:
    if isinstance(folder, Url):
        yield from (folder / name).read_ranges(ranges)
        return
    # A query reads many small files, and joining paths would take as long as reading them.
    with open(f"{folder}/{name}", "rb", buffering=0) as file:
        for start, stop in ranges:
            yield os.pread(file.fileno(), stop - start, start)


def remove_file(folder: Place, name: str) -> None:
    with suppress(FileNotFoundError):
        folder.delete([name]) if isinstance(folder, Url) else os.unlink(folder / name)


def remove_tree(folder: Place) -> None:
    """Another process may be removing it too."""
    if isinstance(folder, Url):
        if names := list(folder.sizes()):
            folder.delete(names)
        return
    while os.path.lexists(folder):
        with suppress(FileNotFoundError):
            shutil.rmtree(folder)


def _make_folder(path: Path) -> None:
    if not path.is_dir():
        _make_folder(path.parent)
        path.mkdir(exist_ok=True)
        _sync(path.parent)


def _sync(path: Path | str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
