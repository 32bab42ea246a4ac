"""Durable files on a file system."""

import errno
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from genarray.fs.drafts import drafted, keep_access, sync, sync_folder

NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_NO_LINKS = errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS

_synced_folders: set[Path] = set()


@dataclass(slots=True)
class LocalPath:
    """The `Backend` of a file or a folder."""

    path: Path

    def names(self) -> list[str]:
        try:
            return os.listdir(self.path)
        except (FileNotFoundError, NotADirectoryError):
            return []

    def folders(self) -> list[str]:
        return next((names for _, names, _ in os.walk(self.path)), [])

    def sizes(self) -> dict[str, int]:
        paths = (f"{parent}/{name}" for parent, _, names in os.walk(self.path) for name in names)
        found = {}
        for path in paths:
            try:
                found[path[len(str(self.path)) + 1 :]] = os.path.getsize(path)
            except FileNotFoundError:  # another process may be removing the folder
                if os.path.islink(path):
                    raise
        return found

    def read_ranges(self, name: str, ranges: Sequence[tuple[int, int]]) -> Iterator[bytes]:
        # A query reads many small files, and joining paths would take as long as reading them.
        with open(f"{self.path}/{name}", "rb", buffering=0) as file:
            for start, stop in ranges:
                yield os.pread(file.fileno(), stop - start, start)

    def create(self, content: bytes) -> bool:
        with naming_failures(self.path):
            _make_folder(self.path.parent)
            with drafted(self.path) as draft:
                _write_synced(draft, content)
                is_ours = _link(draft, self.path, content)
            if is_ours:
                sync_folder(self.path.parent)
        return is_ours

    def overwrite(self, content: bytes) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with drafted(self.path) as draft:
            _write_synced(draft, content)
            keep_access(self.path, draft)
            draft.replace(self.path)

    @contextmanager
    def new_folder(self) -> Iterator[Path]:
        with naming_failures(self.path):
            _make_folder(self.path.parent)
            self.path.mkdir()
            sync_folder(self.path.parent)
            yield for_tiledb(self.path)
            # TileDB syncs its files, but not the folders that name them.
            for entry in list(os.scandir(self.path)):
                if entry.is_file():
                    sync(entry.path)
            for parent, _, _ in os.walk(self.path):
                sync_folder(parent)

    def sync_folder(self) -> None:
        sync_folder(self.path)

    def remove_file(self) -> None:
        self.path.unlink(missing_ok=True)

    def remove_tree(self) -> None:
        while os.path.lexists(self.path):
            with suppress(FileNotFoundError):
                shutil.rmtree(self.path)


def for_tiledb(folder: Path) -> Path:
    """TileDB folds `link/..` away, and so would go to another folder."""
    return folder.resolve() if ".." in folder.parts else folder


@contextmanager
def naming_failures(target: object) -> Iterator[None]:
    """A failed write or sync names no file, and TileDB gives its cause only within its text."""
    try:
        yield
    except OSError as error:
        number = error.errno or next((n for n in NO_ROOM if os.strerror(n) in str(error)), None)
        if number is None:
            raise
        reason = error.strerror or os.strerror(number)
        if number in NO_ROOM:
            reason += "; what was committed is safe, so make room and run the command again"
        raise OSError(number, reason, str(target)) from error


def _write_synced(path: Path, content: bytes) -> None:
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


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
