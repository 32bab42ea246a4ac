"""What a store needs of a file system or a bucket."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Protocol

from genarray.fs.local import LocalPath
from genarray.fs.locations import Location


class Backend(Protocol):
    """The operations on one location. A write is durable when it returns."""

    def names(self) -> list[str]:
        """Of the files and folders directly below; none if there is no such folder."""

    def sizes(self) -> dict[str, int]:
        """Of every file below, by its path from here."""

    def read_ranges(self, name: str, ranges: Sequence[tuple[int, int]]) -> Iterable[bytes]:
        """Rising ranges of a file below. Those past its end come short, or fail."""

    def create(self, content: bytes) -> bool:
        """Make the whole file appear, unless the name is taken. True if it has this content."""

    def overwrite(self, content: bytes) -> None:
        """A reader sees the old content or the new, and never a mix."""

    def new_folder(self) -> AbstractContextManager[Path]:
        """Gives a local folder to fill, whose files are here when the block ends."""

    def sync_folder(self) -> None:
        """Make durable the names that another process wrote here."""

    def remove_file(self) -> None:
        """It need not exist."""

    def remove_tree(self) -> None:
        """Another process may be removing it too."""


def backend(location: Location) -> Backend:
    return LocalPath(location) if isinstance(location, Path) else location


@contextmanager
def whole_folder(location: Location) -> Iterator[Path]:
    """A new folder, of which nothing is left if the block fails."""
    try:
        with backend(location).new_folder() as folder:
            yield folder
    except BaseException:
        with suppress(OSError):
            backend(location).remove_tree()
        raise
