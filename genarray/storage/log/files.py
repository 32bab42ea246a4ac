"""The log's files: their names, and the envelope that states their format and checksum."""

import re
from collections.abc import Iterator
from functools import partial
from typing import TypeVar

import deflate
import msgspec

from genarray.core.errors import StoreError
from genarray.fs.locations import Location, backend
from genarray.storage.log.entries import (
    FORMAT_VERSION,
    Begin,
    Commit,
    DefineIntervals,
    Listing,
    SegmentRef,
)
from genarray.storage.log.state import State
from genarray.storage.log.tables import from_json, to_json

COMMIT, CHECKPOINT = ".json", ".checkpoint.json"

# So that finding the latest commit lists few names, however many there are.
_COMMITS_IN_FOLDER = 100
_NAME = re.compile(r"([0-9]{10})((?:\.checkpoint)?\.json)")
_Body = TypeVar("_Body", Commit, State)


class DamagedLogError(StoreError):
    """A commit or a checkpoint that is missing, or is not as it was written."""


class _Envelope(msgspec.Struct):
    format: int
    checksum: int | None = None
    body: msgspec.Raw = msgspec.Raw()


class LogFiles:
    def __init__(self, workspace: Location) -> None:
        self._workspace, self.folder = workspace, workspace / "log"
        self.format = 0
        """The highest of the files that have been read or written."""

    def folder_of(self, number: int) -> Location:
        return self.folder / f"{number // _COMMITS_IN_FOLDER:08}"

    def path(self, number: int, kind: str = COMMIT) -> Location:
        return self.folder_of(number) / f"{number:010}{kind}"

    def newest_first(self) -> Iterator[tuple[int, str]]:
        """Each file's number and kind. A folder is listed only when it is reached."""
        folders = (name for name in backend(self.folder).names() if name.isdecimal())
        for folder in sorted(folders, reverse=True):
            for name in sorted(backend(self.folder / folder).names(), reverse=True):
                if match := _NAME.fullmatch(name):
                    yield int(match[1]), match[2]

    def checkpoints(self) -> Iterator[int]:
        """Newest first."""
        return (number for number, kind in self.newest_first() if kind == CHECKPOINT)

    def create(self, number: int, kind: str, body: Commit | State) -> int:
        """Returns the file's size, or 0 if its name is taken."""
        text = encoded(body)
        if isinstance(body, Commit):  # one that cannot be read back would shut every reader out
            msgspec.json.decode(text, type=Commit, dec_hook=from_json)
        envelope = _Envelope(FORMAT_VERSION, deflate.crc32(text), msgspec.Raw(text))
        content = msgspec.json.encode(envelope)
        if kind == COMMIT and number % _COMMITS_IN_FOLDER == 0:
            # The commit before may be visible and not yet synced, and must not be outlived.
            backend(self.folder_of(number - 1)).sync_folder()
        if not backend(self.path(number, kind)).create(content):
            return 0
        self.format = FORMAT_VERSION
        return len(content)

    def commit(self, number: int) -> Commit:
        return self.read(number, Commit)[0]

    def begins(self, number: int) -> list[Begin]:
        return [each for each in self.commit(number).entries if isinstance(each, Begin)]

    def read(self, number: int, body: type[_Body]) -> tuple[_Body, int]:
        """A commit or a checkpoint, and its size."""
        kind, noun = (COMMIT, "commit") if body is Commit else (CHECKPOINT, "checkpoint")
        path = self.path(number, kind)
        try:
            content = path.read_bytes()
            envelope = msgspec.json.decode(content, type=_Envelope)
            if envelope.format > FORMAT_VERSION:
                raise StoreError(
                    f"{self._workspace} has format {envelope.format}, but this genarray reads "
                    f"only up to {FORMAT_VERSION}; upgrade genarray"
                )
            if envelope.format < 1 or deflate.crc32(envelope.body) != envelope.checksum:
                raise ValueError("it is not as it was written")
            self.format = max(self.format, envelope.format)
            found = msgspec.json.decode(envelope.body, type=body, dec_hook=from_json)
        except (FileNotFoundError, msgspec.DecodeError, ValueError) as error:
            reason = "there is no such file" if isinstance(error, OSError) else error
            raise DamagedLogError(f"the {noun} {path} is damaged or missing: {reason}") from None
        for part in found.parts if isinstance(found, State) else ():
            if part.listing:
                part.listing.read_by(self._listed_segments)
        for name, intervals in found.intervals.items() if isinstance(found, State) else ():
            intervals.read_by(partial(self._defined_intervals, name))
        return found, len(content)

    def _defined_intervals(self, name: str, number: int) -> DefineIntervals:
        for entry in self.commit(number).entries:
            if isinstance(entry, DefineIntervals) and entry.id == name:
                return entry
        raise self._exchanged(number)

    def _listed_segments(self, number: int) -> list[SegmentRef]:
        for entry in self.commit(number).entries:
            if isinstance(entry, Listing):
                return entry.segments
        raise self._exchanged(number)

    def _exchanged(self, number: int) -> DamagedLogError:
        return DamagedLogError(f"the commit {self.path(number)} is not the one that was made")


def encoded(body: Commit | State) -> bytes:
    return msgspec.json.encode(body, enc_hook=to_json)
