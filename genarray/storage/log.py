"""The log: numbered, immutable commits that are the only truth about a workspace."""

import os
import re
import socket
import threading
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import msgspec

from genarray.model.errors import StoreError
from genarray.model.version import VERSION
from genarray.storage import disk
from genarray.storage.entries import FORMAT_VERSION, Commit, Entry, State

CHECKPOINT_INTERVAL = 200

_NAME = re.compile(r"(\d{10})(\.checkpoint)?\.json")
_Decoded = TypeVar("_Decoded", Commit, State)
_Result = TypeVar("_Result")


class _Versioned(msgspec.Struct):
    format: int


class Log:
    """A workspace's state as of `snapshot`, or of its latest commit. Threads may share one."""

    def __init__(self, workspace: Path, snapshot: int | None = None) -> None:
        self.workspace = workspace
        self._folder = workspace / "log"
        self._lock = threading.Lock()
        names = os.listdir(self._folder) if self._folder.is_dir() else []
        found = [(int(m[1]), bool(m[2])) for name in names if (m := _NAME.fullmatch(name))]
        latest = max((number for number, _ in found), default=0)
        if snapshot is not None and not 1 <= snapshot <= latest:
            raise StoreError(f"{workspace} has no snapshot {snapshot}; its latest is {latest}")
        target = snapshot or latest
        checkpoint = max(
            (n for n, is_checkpoint in found if is_checkpoint and n <= target), default=0
        )
        self.state = State()
        if checkpoint:
            self.state = self._read(self._path(checkpoint, ".checkpoint"), State)
        while self.state.commit < target:
            self._apply_next()

    def look(self, inspect: Callable[[State], _Result]) -> _Result:
        """Call `inspect` on the latest state."""
        with self._lock:
            self._catch_up()
            return inspect(self.state)

    def commit(self, propose: Callable[[State], Sequence[Entry]]) -> None:
        """Append what `propose` returns for the latest state, asking again after a lost race."""
        with self._lock:
            while True:
                self._catch_up()
                entries = list(propose(self.state))
                if not entries:
                    return
                user = f"{os.environ.get('USER', os.getuid())}@{socket.gethostname()}"
                time = datetime.now(UTC).isoformat(timespec="seconds")
                commit = Commit(FORMAT_VERSION, time, user, VERSION, entries)
                disk.make_folder(self._folder)
                path = self._path(self.state.commit + 1)
                if disk.create_exclusively(path, msgspec.json.encode(commit)):
                    break
                self._apply_next()
            self.state.apply(commit)
            if self.state.commit % CHECKPOINT_INTERVAL == 0:
                path = self._path(self.state.commit, ".checkpoint")
                disk.create_exclusively(path, msgspec.json.encode(self.state))

    def _path(self, number: int, kind: str = "") -> Path:
        return self._folder / f"{number:010}{kind}.json"

    def _catch_up(self) -> None:
        while self._path(self.state.commit + 1).exists():
            self._apply_next()

    def _apply_next(self) -> None:
        self.state.apply(self._read(self._path(self.state.commit + 1), Commit))

    def _read(self, path: Path, kind: type[_Decoded]) -> _Decoded:
        try:
            content = path.read_bytes()
            found = msgspec.json.decode(content, type=_Versioned).format
            if found > FORMAT_VERSION:
                raise StoreError(
                    f"{self.workspace} has format {found}, but this genarray reads only up to "
                    f"{FORMAT_VERSION}; upgrade genarray"
                )
            return msgspec.json.decode(content, type=kind)
        except (FileNotFoundError, msgspec.DecodeError) as error:
            raise StoreError(f"the commit {path} is damaged or missing: {error}") from None


def local_workspace(store: str | os.PathLike[str]) -> Path:
    if re.match(r"\w+://", os.fspath(store)):
        raise StoreError(f"{store}: a store must be a folder on a mounted file system, not a URL")
    return Path(os.path.abspath(store))
