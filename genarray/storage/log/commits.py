"""The log: numbered, immutable commits that are the only truth about a workspace."""

import getpass
import os
import socket
import threading
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from typing import TypeVar

from genarray.core.errors import StoreError
from genarray.core.version import VERSION
from genarray.fs.locations import Location, backend
from genarray.storage.log.entries import (
    Commit,
    Entry,
    Forget,
    Lease,
    Merge,
    Publish,
    Remove,
    Rename,
    Stage,
    Vacuum,
)
from genarray.storage.log.files import CHECKPOINT, COMMIT, DamagedLogError, LogFiles, encoded
from genarray.storage.log.losses import LAST_COMMIT, loss, note_commit, noted_commit
from genarray.storage.log.state import State

EMPTY = -1
"""The snapshot of a workspace that had no commit yet."""
CHECKPOINT_INTERVAL = 16
"""The fewest commits between two checkpoints."""
# Reading a commit costs as much as this many bytes of a checkpoint, besides its own.
_COMMIT_BYTES = 4096
# A checkpoint is written at once if it saves an opening this many bytes, and half its own size.
_SAVED_BYTES = 2**20

_Result = TypeVar("_Result")


class Log:
    """A workspace's state as of `snapshot`, or of its latest commit. Threads may share one."""

    def __init__(self, workspace: Location, snapshot: int | None = None) -> None:
        self.workspace, self.files = workspace, LogFiles(workspace)
        self.given_up: set[str] = set()
        """The workers that a vacuum has taken for dead, since this was opened."""
        self._lock = threading.Lock()
        if snapshot == EMPTY:
            self.state = State()
            return
        self._open()
        if snapshot is None or snapshot == self.state.commit > 0:
            return
        if not 1 <= snapshot <= self.state.commit:
            raise StoreError(
                f"{workspace} has no snapshot {snapshot}; its latest is {self.state.commit}"
            )
        if snapshot < self.state.oldest:
            raise StoreError(
                f"snapshot {snapshot} of {workspace} has been vacuumed; "
                f"the oldest that is kept is {self.state.oldest}"
            )
        self._replay(snapshot)

    def look(self, inspect: Callable[[State], _Result]) -> _Result:
        """Call `inspect` on the latest state."""
        with self._lock:
            self._catch_up()
            return inspect(self.state)

    def commit(self, propose: Callable[[State], Sequence[Entry]]) -> int | None:
        """Append what `propose` returns for the latest state, asking again after a lost race.

        Returns the commit's number, or None if nothing was proposed.
        """
        with self._lock:
            while True:
                self._catch_up()
                entries = list(propose(self.state))
                if not entries:
                    return None
                entries += self.state.listing_for(entries)
                self._check_still_there()
                time = datetime.now(UTC).isoformat(timespec="seconds")
                commit = Commit(uuid.uuid4().hex[:16], time, _user(), VERSION, entries)
                if size := self.files.create(self.state.commit + 1, COMMIT, commit):
                    break
                self._apply_next()
            self._apply(commit, size)
            if not all(isinstance(each, Stage | Lease) for each in entries):  # no reader sees those
                note_commit(self.workspace, self.state.commit)
            if self._has_shrunk(entries) or self._is_checkpoint_due():
                # The commit stands, and a checkpoint only saves time.
                with suppress(OSError):
                    self._note_checkpoint(
                        self.files.create(self.state.commit, CHECKPOINT, self.state)
                    )
            return self.state.commit

    def _open(self) -> None:
        noted = noted_commit(self.workspace)  # first, since it is written last
        self._replay(None)
        if damage := loss(self.workspace, self.state.commit, noted):
            seen = self.state.commit
            self._catch_up()
            if (seen, noted) == (self.state.commit, noted_commit(self.workspace)):
                raise damage
            self._open()  # another process was making the store's first commit

    def _check_still_there(self) -> None:
        if not self.state.commit:  # the folder may have been emptied, to start afresh
            if noted_commit(self.workspace):
                backend(self.workspace / LAST_COMMIT).remove_file()
        elif not (path := self.files.path(self.state.commit)).is_file():
            raise DamagedLogError(
                f"{self.workspace} is a damaged store: the commit {path} has gone since it was "
                "read; put the log back"
            )

    def _replay(self, target: int | None) -> None:
        found = self.files.newest_first()
        newest = next(found, (0, COMMIT))
        target = target or newest[0]
        self.state, size = State(), 0
        for number, kind in chain([newest], found):
            if kind == CHECKPOINT and number <= target:
                with suppress(DamagedLogError):  # the commits say the same
                    self.state, size = self.files.read(number, State)
                    break
        self._note_checkpoint(size)
        while self.state.commit < target:
            self._apply_next()

    def _note_checkpoint(self, size: int) -> None:
        self._checkpoint, self._checkpoint_bytes, self._bytes_since = self.state.commit, size, 0

    def _has_shrunk(self, entries: Sequence[Entry]) -> bool:
        """Whether an opening would mostly read what those entries have made needless."""
        if self._checkpoint and any(isinstance(each, Forget) for each in entries):
            return True
        cost = self._checkpoint_bytes + self._bytes_since
        if cost < _SAVED_BYTES or not any(isinstance(each, Publish | Merge) for each in entries):
            return False
        return cost - 1.5 * len(encoded(self.state)) > _SAVED_BYTES

    def _is_checkpoint_due(self) -> bool:
        """Once the commits since cost as much to read, so that the log grows linearly."""
        if self.state.commit - self._checkpoint < CHECKPOINT_INTERVAL:
            return False
        if self._bytes_since < self._checkpoint_bytes:
            return False
        # Another writer may have made one meanwhile.
        if next(self.files.checkpoints(), 0) > self._checkpoint:
            self._note_checkpoint(self._checkpoint_bytes)
        return self._bytes_since > 0

    def _catch_up(self) -> None:
        while self.files.path(self.state.commit + 1).is_file():
            self._apply_next()

    def _apply_next(self) -> None:
        self._apply(*self.files.read(self.state.commit + 1, Commit))

    def _apply(self, commit: Commit, size: int) -> None:
        self.state.apply(commit)
        self._bytes_since += size + _COMMIT_BYTES
        if any(isinstance(each, Remove | Rename) for each in commit.entries):  # reads all the names
            self._bytes_since += sum(len(load.table) for load in self.state.loads.values())
        for entry in commit.entries:
            self.given_up.update(entry.workers if isinstance(entry, Vacuum) else ())


def _user() -> str:
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # as in a container that has no name for its user
        name = str(os.getuid())
    return f"{name}@{socket.gethostname()}"
