"""Reads a segment: a folder of TileDB arrays that was written once."""

import copy
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import pairwise

import deflate
import msgspec
import numpy as np
import zstandard

from genarray.core.batch import SPAN, Batch
from genarray.core.contigs import EVERYWHERE
from genarray.core.errors import StoreError, abridged
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import Array
from genarray.fs.locations import Location, backend
from genarray.storage.log.entries import SegmentRef
from genarray.storage.segment.cells import read_cells
from genarray.storage.segment.checksums import read_pages
from genarray.storage.segment.manifest import (
    INDEX,
    MANIFEST,
    SPANS,
    ArrayIndex,
    ArrayInfo,
    DamageError,
    Manifest,
    Section,
)
from genarray.storage.segment.recoding import attributes_for, decode

_PORTION_BYTES = 2**24
_PAGES_AT_ONCE = 64
_KEPT_INDEX_BYTES = 2048  # so small that its segment keeps it, as it does its manifest


class Segment:
    """Any number of threads may read it at once."""

    def __init__(self, workspace: Location, reference: SegmentRef) -> None:
        self.folder, self._reference = workspace / reference.path, reference
        self.raw_bytes, self._callsets = reference.raw_bytes, EVERYWHERE
        self.callset_range = reference.first_callset, reference.stop_callset
        self._described = _Description(self.folder, reference)

    def only(self, callsets: Intervals) -> "Segment":
        """The same segment, as if it had only the cells that have one of those callsets."""
        part = copy.copy(self)
        part._callsets = callsets
        return part

    @property
    def has_all_callsets(self) -> bool:
        first, stop = self.callset_range
        return self._callsets.clip(first, stop).size == stop - first

    @property
    def manifest(self) -> Manifest:
        return self._described.manifest

    def spans(self) -> Array:
        """Rows of SPAN; a source may have several on one contig."""
        return self._described.spans()

    def exists(self) -> bool:
        """A vacuum deletes the manifest first."""
        return (self.folder / MANIFEST).is_file()

    def marks(self, of_blocks: bool = True) -> Int64s:
        arrays = (info for info in self.manifest.arrays if of_blocks or not info.holds_blocks)
        marks = (self._described.index(info).marks_of(self._callsets) for info in arrays)
        return np.concatenate([np.empty(0, np.int64), *marks])

    def portions(self, info: ArrayInfo, columns: Intervals) -> list[Int64s]:
        """The tiles under the columns, in groups that take little memory to read."""
        if not len(tiles := self._tiles(info, columns)):
            return []
        size = len(tiles) * info.raw_bytes // self._described.index(info).tile_count
        count = min(size // _PORTION_BYTES + 1, len(tiles))
        return np.array_split(tiles, count) if count > 1 else [tiles]

    def read(
        self,
        info: ArrayInfo,
        columns: Intervals,
        wanted: Callable[[str], bool],
        portion: Int64s | None = None,
    ) -> Batch | None:
        """The cells that overlap the columns, in no order."""
        tiles = self._tiles(info, columns) if portion is None else portion
        return self._cells(
            info, tiles, wanted, lambda c: columns.overlap(c["column"], c["column"] + c["span"])
        )

    def starting_in(self, info: ArrayInfo, columns: Intervals) -> Batch | None:
        """The cells whose first column is there, with all their attributes."""
        tiles = self._tiles(info, columns)
        return self._cells(info, tiles, bool, lambda cells: columns.contain(cells["column"]))

    def large_integers(self, keys: Set[str]) -> Iterator[tuple[str, int]]:
        """Of those fields, for a segment whose reference does not say."""
        for info in self.manifest.arrays:
            wide = {
                name
                for name, attribute in info.attributes.items()
                if name.partition("[")[0] in keys and attribute.type in ("<i4", "<i8")
            }
            if wide and (cells := self.read(info, EVERYWHERE, wide.__contains__)):
                yield from cells.large_integers().items()

    def verify(self) -> None:
        """Check every byte, and that every cell can be read."""
        _read_index.cache_clear()  # its file may have changed since
        indexes = {info.name: self._described.index(info) for info in self.manifest.arrays}
        expected = self._described.own_files() | {
            f"{name}/{path}": index.size_of(path)
            for name, index in indexes.items()
            for path in index.pages
        }
        self.spans()
        with _naming_damage(self.folder):
            found = backend(self.folder).sizes()
            if missing := expected.keys() - found.keys():
                raise DamageError(f"it lacks {abridged(sorted(missing), 3)}")
            if extra := found.keys() - expected.keys():
                raise DamageError(f"genarray did not write {abridged(sorted(extra), 3)}")
            if resized := [
                name for name, size in found.items() if expected[name] not in (None, size)
            ]:
                raise DamageError(f"the size has changed of {abridged(resized, 3)}")
            for info in self.manifest.arrays:
                _check_pages(self.folder / info.name, indexes[info.name])
                batches = (
                    self.read(info, EVERYWHERE, bool, each)
                    for each in self.portions(info, EVERYWHERE)
                )
                if sum(len(batch or ()) for batch in batches) != info.cells:
                    raise DamageError(f"{info.name} does not have its {info.cells} cells")

    def _tiles(self, info: ArrayInfo, columns: Intervals) -> Int64s:
        if not columns.clip(info.start, info.stop):
            return np.empty(0, np.int64)
        return self._described.index(info).tiles_in(columns, self._callsets)

    def _cells(
        self,
        info: ArrayInfo,
        tiles: Int64s,
        wanted: Callable[[str], bool],
        placed: Callable[[Array], Array],
    ) -> Batch | None:
        if not len(tiles):
            return None
        ragged = [name for name, each in info.attributes.items() if each.is_ragged]
        names = attributes_for(ragged, info.recoded, wanted)

        def choose(cells: Array) -> Array:
            first = cells["callset"].astype(np.int64)
            return np.asarray(placed(cells) & self._callsets.overlap(first, first + cells["size"]))

        array, index = self.folder / info.name, self._described.index(info)
        with _naming_damage(self.folder):
            batch = read_cells(array, info, index, tiles, names, choose)
            return decode(batch, info.recoded, wanted, self._callsets) if batch else None


class _Description:
    """The files beside a segment's arrays, each read when it is first needed."""

    def __init__(self, folder: Location, reference: SegmentRef) -> None:
        self._folder, self._reference = folder, reference
        self._indexes: dict[str, ArrayIndex] = {}  # format 1 has them in its manifest

    @cached_property
    def manifest(self) -> Manifest:
        with _naming_damage(self._folder):
            content = self._content(MANIFEST, self._reference.manifest_sum)
            if self._reference.format > 1:
                return msgspec.json.decode(content, type=Manifest)
            from genarray.storage.segment.first_format import described  # imports TileDB

            manifest, self._indexes = described(self._folder, self._reference, content)
            return manifest

    def index(self, info: ArrayInfo) -> ArrayIndex:
        index = self._indexes.get(info.name) or _read_index(self._folder, info.index)
        if info.index.stop - info.index.start <= _KEPT_INDEX_BYTES:
            self._indexes[info.name] = index
        return index

    def spans(self) -> Array:
        with _naming_damage(self._folder):
            if self.manifest.format > 1:
                content = self._content(SPANS, self.manifest.spans_sum)
                inflater = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True)
                return np.frombuffer(inflater.decompress(content), SPAN)
            from genarray.storage.segment import first_format

            return first_format.spans_in(self._content(first_format.SPANS, self.manifest.spans_sum))

    def own_files(self) -> dict[str, int | None]:
        """With the size of one that is not read whole."""
        if self.manifest.format == 1:
            from genarray.storage.segment import first_format

            return {MANIFEST: None, first_format.SPANS: None}
        size = max(info.index.stop for info in self.manifest.arrays)
        return {MANIFEST: None, SPANS: None, INDEX: size}

    def _content(self, name: str, checksum: int) -> bytes:
        return _checked(name, (self._folder / name).read_bytes(), checksum)


@lru_cache(maxsize=256)
def _read_index(folder: Location, section: Section) -> ArrayIndex:
    """Kept here and not by its segment, so that a scan of thousands holds only the latest."""
    with _naming_damage(folder):
        (data,) = backend(folder).read_ranges(INDEX, [(section.start, section.stop)])
        packed = zstandard.decompress(_checked(INDEX, data, section.sum))
    return msgspec.msgpack.decode(packed, type=ArrayIndex)


def _checked(name: str, content: bytes, checksum: int) -> bytes:
    if deflate.crc32(content) != checksum:
        raise DamageError(f"{name} is not as it was written")
    return content


def _check_pages(array: Location, index: ArrayIndex) -> None:
    """Also those that only plain TileDB reads."""
    for path in index.pages:
        numbers = range(len(pages := index.pages_of(path)))
        for first in numbers[::_PAGES_AT_ONCE]:
            read_pages(array, path, pages, list(numbers[first : first + _PAGES_AT_ONCE]))


@contextmanager
def _naming_damage(folder: Location) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        name = str(error.filename).removeprefix(f"{folder}/")
        raise StoreError(
            f"the segment {folder} is damaged or missing: it lacks {name}; "
            "if a vacuum has run since the store was opened, open it again"
        ) from None
    except DamageError as error:
        raise StoreError(f"the segment {folder} is damaged or missing: {error}") from None
    except OSError as error:
        raise StoreError(f"the segment {folder} cannot be read: {error}") from error


def cut_by_size(
    segments: Iterable[Segment], start: int, stop: int, size: int
) -> Iterator[tuple[int, int]]:
    """Cut the columns so that about `size` bytes of the segments' cells start in each piece."""
    marks, weights = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for segment in segments:
        found = segment.marks()
        marks.append(found[(start < found) & (found < stop)])
        weights.append(np.full(len(marks[-1]), segment.manifest.mark_bytes))
    columns = np.concatenate(marks)
    order = columns.argsort()
    numbers = np.concatenate(weights)[order].cumsum() // size
    cuts = distinct(columns[order][np.flatnonzero(np.diff(numbers, prepend=0))])
    return pairwise([start, *cuts.tolist(), stop])
