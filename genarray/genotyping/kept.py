"""The finished pieces of a run, which wait beside its output until they are joined."""

import fcntl
import hashlib
import os
import shutil
import stat
import uuid
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from genarray.core.errors import GenarrayError
from genarray.fs.drafts import drafted
from genarray.genotyping.summary import JointReport

_LENGTH_BYTES, _LONGEST_TRAILER = 8, 2**16
_PRIVATE = partial(os.open, mode=0o600)


class KeptPiece(NamedTuple):
    """A file that has `size` bytes of the output, then this, and then the length of this."""

    size: int
    report: JointReport


def root_beside(output: Path) -> Path:
    digest = hashlib.sha256(f"{os.geteuid()} ".encode() + os.fsencode(output.name)).hexdigest()
    return output.with_name(f".{output.name[:48]}.{digest[:8]}.pieces")


class Keep:
    """A private folder for each output, and in it one for each job's key."""

    def __init__(self, beside: Path, key: str, shown: str) -> None:
        self._root = root_beside(beside)
        self.folder, self._shown = self._root / key, shown

    def open(self) -> None:
        try:
            self._root.mkdir(0o700, exist_ok=True)
        except OSError as error:
            raise OSError(error.errno, error.strerror, self._shown) from error
        # In a folder such as /tmp, anyone could have put pieces there.
        status, parent = self._root.lstat(), self._root.parent.stat()
        if not stat.S_ISDIR(status.st_mode) or status.st_uid not in (os.geteuid(), parent.st_uid):
            raise GenarrayError(f"{self._root} is in the way, and is not your own folder")
        self.folder.mkdir(0o700, exist_ok=True)

    def finished(self, names: Set[str]) -> dict[str, KeptPiece]:
        """Of those pieces, the ones that are here and whole."""
        with self._unless_removed():
            found = {name: _read(self.folder / name) for name in names & {*os.listdir(self.folder)}}
        return {name: piece for name, piece in found.items() if piece}

    def add(self, name: str, write: Callable[[BinaryIO], JointReport]) -> KeptPiece:
        with self._unless_removed(), drafted(self.folder / name, self._shown) as draft:
            with open(draft, "xb", opener=_PRIVATE) as file:
                report = write(file)
                trailer = msgspec.json.encode(piece := KeptPiece(file.tell(), report))
                file.write(trailer + len(trailer).to_bytes(_LENGTH_BYTES, "little"))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.folder / name)
        return piece

    def check_in(self, rank: int) -> None:
        """For ranks that can exchange no messages. One of a killed run may have checked out."""
        with self._locked() as lock:
            (self.folder / f"rank-{rank}").unlink(missing_ok=True)
            os.utime(lock.fileno())
            self._started = os.fstat(lock.fileno()).st_mtime_ns  # by the file server's clock

    @contextmanager
    def checking_out(self, rank: int, size: int, names: Set[str]) -> Iterator[bool]:
        """Whether this rank is the last, and so is to join the pieces with those names."""
        with self._locked():
            (self.folder / f"rank-{rank}").touch(0o600)
            marks = {f"rank-{each}" for each in range(size)}
            if is_last := marks.union(names) <= {*os.listdir(self.folder)}:
                for mark in marks:
                    (self.folder / mark).unlink()
            elif any(
                each != self.folder and each.stat().st_mtime_ns > self._started
                for each in self._root.iterdir()
            ):
                raise GenarrayError(
                    f"another rank or command is writing {self._shown} from another snapshot, or "
                    "with other options; give all ranks the same --snapshot"
                )
            yield is_last

    def discard(self) -> None:
        """This job's pieces. A rank that is still writing some then fails."""
        with suppress(OSError):
            shutil.rmtree(self.folder.rename(self._root / uuid.uuid4().hex))
        self.tidy()

    def tidy(self) -> None:
        """Leave no folder behind that has nothing to keep."""
        with suppress(OSError):
            self.folder.rmdir()
        with suppress(OSError):
            self._root.rmdir()

    def clear(self) -> None:
        """Also those of other jobs, whose output this one has replaced."""
        shutil.rmtree(self._root, ignore_errors=True)

    def gone(self) -> GenarrayError:
        return GenarrayError(
            f"pieces of {self._shown} have gone: another rank has failed, or another command has "
            "written that file"
        )

    @contextmanager
    def _locked(self) -> Iterator[BinaryIO]:
        with self._unless_removed(), open(self.folder / "lock", "ab", opener=_PRIVATE) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield lock

    @contextmanager
    def _unless_removed(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            if self.folder.exists():
                raise
            raise self.gone() from None


def _read(path: Path) -> KeptPiece | None:
    with suppress(OSError, ValueError, msgspec.DecodeError), path.open("rb") as file:
        end = file.seek(-_LENGTH_BYTES, os.SEEK_END)
        start = file.seek(end - min(int.from_bytes(file.read(), "little"), end, _LONGEST_TRAILER))
        piece = msgspec.json.decode(file.read(end - start), type=KeptPiece)
        return piece if piece.size == start else None
    return None
