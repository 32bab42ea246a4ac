"""Reads an array through its checksums.

TileDB opens only local folders. For an array in a bucket that is a mirror, whose files are holes
except for the pages that the present read has fetched.
"""

import shutil
import threading
import weakref
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from tempfile import mkdtemp

from genarray.core.intervals import Int64s
from genarray.fs.local import for_tiledb, naming_failures
from genarray.fs.locations import Location
from genarray.fs.urls import Url
from genarray.storage.segment.arrays import ArrayReader
from genarray.storage.segment.manifest import METADATA, FileSums

_REQUESTS = 16  # at once


class _LocalArray(ArrayReader):
    """Any number of threads may read it at once."""

    def __init__(self, location: Location, folder: Path) -> None:
        self._location, self._folder = location, for_tiledb(folder)
        super().__init__(str(self._folder))

    @contextmanager
    def checked(self, files: list[FileSums], tiles: Int64s) -> Iterator[None]:
        """Within the block, those tiles of the files may be read."""
        for file in files:
            for _ in file.read(self._location, file.pages_of(tiles)):
                pass
        yield


class _MirroredArray(_LocalArray):
    def __init__(self, location: Url) -> None:
        super().__init__(location, Path(mkdtemp(prefix="genarray-")))
        self._lock, self._has_metadata = threading.Lock(), False
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    @contextmanager
    def checked(self, files: list[FileSums], tiles: Int64s) -> Iterator[None]:
        data = [file for file in files if file.attribute != METADATA]
        with self._lock:
            needed = data if self._has_metadata else files
            try:
                with ThreadPoolExecutor(_REQUESTS) as pool:
                    list(pool.map(partial(self._fetch, tiles), needed))
                self._has_metadata = True
                yield
            finally:
                for file in data:
                    (self._folder / file.path).unlink(missing_ok=True)

    def _fetch(self, tiles: Int64s, file: FileSums) -> None:
        copy = self._folder / file.path
        pages = list(file.read(self._location, file.pages_of(tiles)))
        with naming_failures(self._folder):
            copy.parent.mkdir(parents=True, exist_ok=True)
            with copy.open("wb") as output:
                output.truncate(file.size)
                for start, page in pages:
                    output.seek(start)
                    output.write(page)


@lru_cache(maxsize=512)
def checked_array(location: Location) -> _LocalArray:
    """An open array cannot go stale: a segment never changes, and its name is not used again."""
    return (
        _MirroredArray(location) if isinstance(location, Url) else _LocalArray(location, location)
    )
