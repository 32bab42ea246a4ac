"""What a workspace holds outside its log, by which a lost or an outdated log is known."""

import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec

from genarray.fs.locations import Location, backend
from genarray.storage.log import workers
from genarray.storage.log.files import DamagedLogError

SEGMENT_NAME = re.compile(r"segment-(?P<worker>[0-9a-f]{12})[0-9a-f]{8}")
LAST_COMMIT = "last-commit"


class _LastCommit(msgspec.Struct):
    workspace: str  # a backup's log is copied first, and so may be behind the rest
    commit: int


def stored_segments(workspace: Location) -> dict[str, str]:
    """The worker that wrote each segment and each page of the catalog, by its path."""
    found: dict[str, str] = {}
    for array in backend(workspace).folders():
        with suppress(PermissionError):  # such as lost+found
            matches = map(SEGMENT_NAME.fullmatch, backend(workspace / array).names())
            found |= {f"{array}/{match[0]}": match["worker"] for match in matches if match}
    return found


def note_commit(workspace: Location, commit: int) -> None:
    """Writers may overtake each other here, so the log has at least as many."""
    noted = _LastCommit(_identity(workspace), commit)
    with suppress(OSError):
        backend(workspace / LAST_COMMIT).overwrite(msgspec.json.encode(noted))


def noted_commit(workspace: Location) -> int:
    with suppress(OSError, msgspec.DecodeError, ValueError):
        noted = msgspec.json.decode((workspace / LAST_COMMIT).read_bytes(), type=_LastCommit)
        return noted.commit if noted.workspace == _identity(workspace) else 0
    return 0


def loss(workspace: Location, latest: int, noted: int) -> DamagedLogError | None:
    """What is wrong with a log that ends at `latest`, if anything."""
    if not latest and (segment := _committed_segment(workspace, noted)):
        return DamagedLogError(
            f"{workspace} is a damaged store: it has segments, such as {segment}, but its log is "
            f"missing or empty; put {workspace / 'log'} back, or load into another folder"
        )
    if 0 < latest < noted:
        return DamagedLogError(
            f"{workspace} is a damaged store: its log ends at commit {latest}, but it has had "
            f"{noted}; put the later ones back into {workspace / 'log'}, or give them up by "
            f"deleting {workspace / LAST_COMMIT}"
        )
    return None


def _committed_segment(workspace: Location, noted: int) -> str | None:
    """Only an import of streams writes segments before a store's first commit."""
    if not (segments := stored_segments(workspace)):
        return None
    importers = set() if noted else workers.unfinished(workspace, workers.STREAM)
    others = (path for path, worker in segments.items() if worker not in importers)
    # One that failed meanwhile has deleted its own.
    return next((path for path in others if (workspace / path).is_dir()), None)


def _identity(workspace: Location) -> str:
    return os.path.realpath(workspace) if isinstance(workspace, Path) else str(workspace)
