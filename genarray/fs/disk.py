"""Durable files in a workspace, on a file system or in a bucket."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from genarray.core.errors import StoreError
from genarray.fs.locations import Location, LocationLike, location_of
from genarray.fs.urls import Url

_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_NO_LINKS = errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS

_synced_folders: set[Path] = set()
_exclusive_buckets: set[str] = set()


def store_location(store: LocationLike) -> Location:
    place = location_of(store)
    if isinstance(place, Url) and place.is_web and not place.name.endswith(".json"):
        raise StoreError(f"{store}: a store is a folder, or is on s3://, gs:// or az://")
    return place


def create_exclusively(path: Location, content: bytes) -> bool:
    """Make the whole file appear at once, and durably, unless the name is taken."""
    if isinstance(path, Url):
        _check_exclusive(path.parent)
        return path.create(content)
    draft = path.with_name(f".{uuid.uuid4().hex}")
    with naming_failures(path):
        _make_folder(path.parent)
        try:
            draft.write_bytes(content)
            _sync(draft)
            is_ours = _link(draft, path, content)
        finally:
            draft.unlink(missing_ok=True)
        if is_ours:
            sync_folder(path.parent)
    return is_ours


@contextmanager
def new_folder(folder: Location) -> Iterator[Path]:
    """Gives a local folder to fill. When the block ends, its files are durable in `folder`."""
    try:
        if isinstance(folder, Url):
            with TemporaryDirectory(prefix="genarray-") as scratch:
                with naming_failures(Path(scratch)):
                    yield for_tiledb(Path(scratch))
                for name in sizes_in(Path(scratch)):
                    (folder / name).write_bytes(Path(scratch, name).read_bytes())
        else:
            with naming_failures(folder):
                _make_folder(folder.parent)
                folder.mkdir()
                sync_folder(folder.parent)
                yield for_tiledb(folder)
                # TileDB syncs its files, but not the folders that name them.
                for entry in list(os.scandir(folder)):
                    if entry.is_file():
                        _sync(entry.path)
                for parent, _, _ in os.walk(folder):
                    sync_folder(Path(parent))
    except BaseException:
        with suppress(OSError):
            remove_tree(folder)
        raise


def for_tiledb(folder: Path) -> Path:
    """TileDB folds `link/..` away, and so would go to another folder."""
    return folder.resolve() if ".." in folder.parts else folder


@contextmanager
def naming_failures(place: Location) -> Iterator[None]:
    """A failed write or sync names no file, and TileDB gives its cause only within its text."""
    try:
        yield
    except OSError as error:
        number = error.errno or next((n for n in _NO_ROOM if os.strerror(n) in str(error)), None)
        if number is None:
            raise
        reason = error.strerror or os.strerror(number)
        if number in _NO_ROOM:
            reason += "; what was committed is safe, so make room and run the command again"
        raise OSError(number, reason, str(place)) from error


def sync_folder(folder: Location) -> None:
    try:
        if isinstance(folder, Path):
            _sync(folder)
    except OSError as error:
        if error.errno != errno.EINVAL:  # the file system has no such operation for folders
            raise


def names_in(folder: Location) -> list[str]:
    try:
        return folder.names() if isinstance(folder, Url) else os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def sizes_in(folder: Location) -> dict[str, int]:
    """Of every file below, by its path from the folder."""
    if isinstance(folder, Url):
        return folder.sizes()
    paths = (f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names)
    return {path[len(str(folder)) + 1 :]: os.path.getsize(path) for path in paths}


def read_ranges(folder: Location, name: str, ranges: Sequence[tuple[int, int]]) -> Iterator[bytes]:
    if isinstance(folder, Url):
        yield from (folder / name).read_ranges(ranges)
        return
    # A query reads many small files, and joining paths would take as long as reading them.
    with open(f"{folder}/{name}", "rb", buffering=0) as file:
        for start, stop in ranges:
            yield os.pread(file.fileno(), stop - start, start)


def remove_file(folder: Location, name: str) -> None:
    with suppress(FileNotFoundError):
        folder.delete([name]) if isinstance(folder, Url) else os.unlink(folder / name)


def remove_tree(folder: Location) -> None:
    """Another process may be removing it too."""
    if isinstance(folder, Url):
        while names := list(folder.sizes()):
            with suppress(FileNotFoundError):  # S3 deletes what is gone; the others refuse
                return folder.delete(names)
        return
    while os.path.lexists(folder):
        with suppress(FileNotFoundError):
            shutil.rmtree(folder)


def _check_exclusive(folder: Url) -> None:
    """A server that ignores the condition would let one commit overwrite another."""
    if folder.root in _exclusive_buckets:
        return
    probe = folder / f".{uuid.uuid4().hex}"
    overwrites = probe.create(b"1") and probe.create(b"2")
    with suppress(OSError):
        remove_file(folder, probe.name)
    if overwrites:
        raise StoreError(
            f"{folder.root} cannot hold a store: its server ignores conditional writes "
            "(If-None-Match), so two writers could lose a commit"
        )
    _exclusive_buckets.add(folder.root)


def _link(draft: Path, path: Path, content: bytes) -> bool:
    try:
        os.link(draft, path)
    except FileExistsError:
        # NFS can report this for a link that it made and then was asked for again. The content
        # tells, where inode numbers need not: some file systems give each name its own.
        return path.read_bytes() == content
    except OSError as error:
        if error.errno in _NO_LINKS:
            reason = f"{error.strerror}; a store needs a file system with hard links"
            raise OSError(error.errno, reason) from error
        raise
    return True


def _make_folder(path: Path) -> None:
    """One that is there is synced too, once: a heartbeat or another rank may have just made it."""
    exists = path.is_dir()
    if exists and (path in _synced_folders or os.path.ismount(path)):
        return
    _make_folder(path.parent)
    if not exists:
        path.mkdir(exist_ok=True)
    with suppress(PermissionError):  # a folder above the store need not be readable
        sync_folder(path.parent)
    _synced_folders.add(path)


def _sync(path: Path | str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
