"""Files on the disk of another rank's host, which that rank reads on request."""

import errno
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from genarray.fs.local import LocalPath
from genarray.fs.urls import Url
from genarray.runtime.team import Team

T = TypeVar("T")


@dataclass(frozen=True)
class PeerPath(Url):
    """It is read as a bucket is, and never written."""

    team: Team
    rank: int

    @classmethod
    def of(cls, path: Path, team: Team, rank: int) -> "PeerPath":
        return cls(f"rank {rank}:", str(path).removeprefix("/"), team, rank)

    def is_file(self) -> bool:
        return self._ask(Path.is_file)

    def read_bytes(self) -> bytes:
        return self._ask(Path.read_bytes)

    def read_ranges(self, name: str, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
        return self._ask(_read_ranges, name, ranges)

    def _below(self) -> list[list[str]]:
        return self._ask(_below)

    def _client(self, upload_bytes: int = 0) -> NoReturn:
        raise OSError(errno.EROFS, "another rank's files can only be read", str(self))

    def _ask(self, function: Callable[..., T], *arguments: Any) -> T:
        return self.team.ask(self.rank, function, Path("/", self.key), *arguments)


def _read_ranges(folder: Path, name: str, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
    return list(LocalPath(folder).read_ranges(name, ranges))


def _below(folder: Path) -> list[list[str]]:
    folders = LocalPath(folder).folders()
    return [folders, [*{*LocalPath(folder).names()}.difference(folders)]]
