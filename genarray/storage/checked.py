"""Reads an array through its checksums.

TileDB opens only local folders. For an array in a bucket that is a mirror, whose files are holes
except for the pages that the present read has fetched.
"""

import shutil
import threading
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path
from tempfile import mkdtemp

from genarray.model.batch import Batch
from genarray.model.intervals import Int64s, Intervals
from genarray.model.places import Place
from genarray.model.urls import Url
from genarray.storage import disk
from genarray.storage.arrays import ArrayReader
from genarray.storage.checksums import DIMENSION, METADATA, FileSums
from genarray.storage.manifest import ArrayInfo

_REQUESTS = 16  # at once


class _CheckedArray:
    def __init__(self, place: Place) -> None:
        self._place, self._lock = place, threading.Lock()
        self._reader: ArrayReader | None = None
        folder = Path(mkdtemp(prefix="genarray-")) if isinstance(place, Url) else place
        self._folder = disk.for_tiledb(folder)
        if isinstance(place, Url):
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    def read(
        self,
        info: ArrayInfo,
        columns: Intervals,
        rows: tuple[int, int],
        attributes: Sequence[str],
        threads: int,
    ) -> Batch | None:
        tiles = info.tiles_in(columns)
        if not len(tiles):
            return None
        numbers = {DIMENSION, *map(info.attributes.index, attributes)}
        data = [file for file in info.files if file.attribute in numbers]
        with self._lock:
            # TileDB reads a folder's metadata as it needs it, long after it has opened it.
            is_mirrored = self._reader is not None and isinstance(self._place, Url)
            metadata = [f for f in info.files if f.attribute == METADATA and not is_mirrored]
            try:
                self._check([*metadata, *data], tiles)
                self._reader = self._reader or ArrayReader(str(self._folder), info)
                return self._reader.read(columns, rows, tiles, attributes, threads)
            finally:
                for file in data if isinstance(self._place, Url) else ():
                    (self._folder / file.path).unlink(missing_ok=True)

    def _check(self, files: list[FileSums], tiles: Int64s) -> None:
        if isinstance(self._place, Url):
            with ThreadPoolExecutor(_REQUESTS) as pool:
                list(pool.map(partial(self._fetch, tiles), files))
            return
        for file in files:
            for _ in file.read(self._place, file.pages_of(tiles)):
                pass

    def _fetch(self, tiles: Int64s, file: FileSums) -> None:
        copy = self._folder / file.path
        pages = list(file.read(self._place, file.pages_of(tiles)))
        with disk.naming_failures(self._folder):
            copy.parent.mkdir(parents=True, exist_ok=True)
            with copy.open("wb") as output:
                output.truncate(file.size)
                for start, page in pages:
                    output.seek(start)
                    output.write(page)


# A segment never changes and its name is never used again, so an open array cannot go stale.
checked_array = lru_cache(maxsize=64)(_CheckedArray)
