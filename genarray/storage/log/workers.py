"""Heartbeats: which processes are writing segments, and how far they have got.

They are advice. Taking a live worker for dead wastes its work, but the log keeps the store right.
A worker that may have left uncommitted segments also leaves its heartbeat or a tombstone, by which
vacuum tells those from the segments of commits that were lost.
"""

import os
import re
import socket
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Self

import msgspec

from genarray.fs.local import naming_failures
from genarray.fs.locations import Location, backend
from genarray.runtime.task import status_fields
from genarray.runtime.tuning import DEFAULT_PATIENCE

STREAM = "stream"

_LONGEST_PAUSE = 5.0
_NAME = re.compile(r"(?P<task>[0-9a-z]+-[0-9]+)-(?P<worker>[0-9a-f]{12})\.json")


class Heartbeat(msgspec.Struct):
    worker: str
    load: str  # or `stream`, or `compact`
    rank: int
    array: str
    host: str
    process: int
    process_space: str  # equal where a process number means the same
    process_start: str
    time: float = 0.0
    fraction: float = 0.0
    error: str | None = None

    @property
    def file_name(self) -> str:
        return f"{self.load}-{self.rank}-{self.worker}.json"

    def why_dead(self, patience: float = DEFAULT_PATIENCE) -> str | None:
        if self.error is not None:
            return self.error
        is_here = self.process_start and self.process_space == _process_space()
        if is_here and _start_of(self.process) != self.process_start:
            return f"its process, {self.process}, was killed"
        silence = time.time() - self.time
        return f"no heartbeat for {silence:.0f} s" if silence > patience else None


def heartbeats(workspace: Location, task: tuple[str, int] | None = None) -> list[Heartbeat]:
    """Oldest first. `task` keeps to one load and rank."""
    folder, found = _folder(workspace), []
    for name in backend(folder).names():
        match = _NAME.fullmatch(name)
        if match and (task is None or match["task"] == f"{task[0]}-{task[1]}"):
            with suppress(FileNotFoundError, msgspec.DecodeError, ValueError):
                found.append(msgspec.json.decode((folder / name).read_bytes(), type=Heartbeat))
    return sorted(found, key=lambda heartbeat: heartbeat.time)


def forget(workspace: Location, heartbeat: Heartbeat) -> None:
    backend(_folder(workspace) / heartbeat.file_name).remove_file()


def leave_tombstone(workspace: Location, worker: str) -> None:
    backend(_tombstones(workspace) / worker).overwrite(b"")


def remove_tombstone(workspace: Location, worker: str) -> None:
    backend(_tombstones(workspace) / worker).remove_file()


def unfinished(workspace: Location, load: str = "") -> set[str]:
    """The workers that have a tombstone or a heartbeat. `load` keeps to its heartbeats."""
    names = backend(_folder(workspace)).names()
    beating = (_NAME.fullmatch(name) for name in names if name.startswith(load))
    ended = backend(_tombstones(workspace)).names()  # second: it comes before the other goes
    return {*ended, *(match["worker"] for match in beating if match)}


def forget_dead(workspace: Location, task: tuple[str, int]) -> None:
    """Once a task is done, how earlier workers failed at it is of no more use."""
    with suppress(OSError):
        for heartbeat in heartbeats(workspace, task):
            if heartbeat.why_dead() is not None:
                _bury(workspace, heartbeat)


def _bury(workspace: Location, heartbeat: Heartbeat) -> None:
    if any(heartbeat.worker in name for name in backend(workspace / heartbeat.array).names()):
        leave_tombstone(workspace, heartbeat.worker)
    forget(workspace, heartbeat)


class Worker:
    """Beats while its block runs. After a failure, its last heartbeat gives the reason."""

    tells_why = True

    def __init__(
        self,
        workspace: Location,
        load: str,
        rank: int,
        array: str,
        patience: float = DEFAULT_PATIENCE,
    ) -> None:
        self.id = uuid.uuid4().hex[:12]
        process = os.getpid(), _process_space(), _start_of(os.getpid())
        self.heartbeat = Heartbeat(self.id, load, rank, array, socket.gethostname(), *process)
        self.workspace, self.rank, self.array = workspace, rank, array
        self._pause = min(patience / 4, _LONGEST_PAUSE)
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)

    def __enter__(self) -> Self:
        self._beat()
        self._thread.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._stopped.set()
        self._thread.join()
        with suppress(OSError):
            if error is None:
                forget(self.workspace, self.heartbeat)
            elif not self.tells_why:
                _bury(self.workspace, self.heartbeat)
            else:
                interrupted = isinstance(error, KeyboardInterrupt)
                self.heartbeat.error = "interrupted" if interrupted else str(error) or repr(error)
                self._beat()

    def advance(self, fraction: float) -> None:
        self.heartbeat.fraction = fraction

    def _keep_beating(self) -> None:
        while not self._stopped.wait(self._pause):
            with suppress(OSError):
                self._beat()

    def _beat(self) -> None:
        self.heartbeat.time = time.time()
        path = _folder(self.workspace) / self.heartbeat.file_name
        with naming_failures(path):
            backend(path).overwrite(msgspec.json.encode(self.heartbeat))


def _folder(workspace: Location) -> Location:
    return workspace / "log" / "workers"


def _tombstones(workspace: Location) -> Location:
    return workspace / "log" / "tombstones"


def _process_space() -> str:
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {os.readlink('/proc/self/ns/pid')} {os.getuid()}"
    except OSError:
        return ""


def _start_of(process: int) -> str:
    """Tells a process from a later one with its number. Empty if it has ended, or off Linux."""
    try:
        state, *fields = status_fields(process)
    except OSError:
        return ""
    return "" if state in "ZX" else fields[18]
