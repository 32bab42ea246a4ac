"""Where a file or a workspace is, a path or a URL, and what a store needs of either."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Protocol

from genarray.core.errors import ConfigError, StoreError
from genarray.fs.local import LocalPath
from genarray.fs.urls import SCHEMES, Url

Location = Path | Url
LocationLike = str | os.PathLike[str] | Url

# GATK names a workspace as gendb://folder, or as gendb.gs://bucket/folder.
_PREFIX = re.compile(r"^(file://(?=/)|gendb://(?=.)|gendb\.(?=\w+://))")
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://([^/]*)(.*)", re.S)


def location_of(named: LocationLike) -> Location:
    """A relative path starts at the working directory."""
    if isinstance(named, Url):
        return named
    text = _PREFIX.sub("", os.fspath(named))
    if re.match(rf"({'|'.join(SCHEMES)}):/(?!/)", text, re.I):
        raise ConfigError(f"{text}: a URL has two slashes after its scheme")
    if not (match := _URL.fullmatch(text)):
        # Folding `link/..` away would name another file.
        return Path(text).absolute() if ".." in text else Path(os.path.abspath(text))
    scheme, host, key = match[1].lower(), match[2], match[3].strip("/")
    if scheme not in SCHEMES or not host:
        raise ConfigError(f"{text}: a URL must start with {'://, '.join(SCHEMES)}:// and a host")
    if scheme.startswith("http") and ("@" in host or "?" in key):
        raise ConfigError(
            f"the URL of {key.partition('?')[0]} has a password or a query, which the store's log "
            "would keep; use the bucket's own URL, with its keys in the environment"
        )
    return Url(f"{scheme}://{host}", key)


def listed_locations(named: LocationLike | Iterable[LocationLike]) -> list[Location]:
    """Of one, or of any number."""
    if isinstance(named, str | os.PathLike | Url):
        return [location_of(named)]
    return [location_of(each) for each in named]


def store_location(store: LocationLike) -> Location:
    location = location_of(store)
    if isinstance(location, Url) and location.is_web and not location.name.endswith(".json"):
        raise StoreError(f"{store}: a store is a folder, or is on s3://, gs:// or az://")
    return location


class Backend(Protocol):
    """The operations on one location. A write is durable when it returns."""

    def names(self) -> list[str]:
        """Of the files and folders directly below; none if there is no such folder."""

    def folders(self) -> list[str]:
        """The same, of the folders alone."""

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
