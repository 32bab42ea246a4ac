"""Reads a segment: a folder of TileDB arrays that was written once."""

from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise

import deflate
import msgspec
import numpy as np

from genarray.core.batch import Batch
from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.errors import StoreError, abridged
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.fs.locations import Location, backend
from genarray.storage.log.entries import SegmentRef
from genarray.storage.segment.arrays import CELL_FIELDS
from genarray.storage.segment.checked import checked_array
from genarray.storage.segment.manifest import MANIFEST, ArrayInfo, DamageError, Manifest, Spans
from genarray.storage.segment.recoding import attributes_for, decode

_MAX_RANGES = 256
_ALL = 0, COLUMN_LIMIT


class Segment:
    def __init__(self, workspace: Location, reference: SegmentRef) -> None:
        self.folder, self._reference = workspace / reference.path, reference
        self.raw_bytes = reference.raw_bytes

    @cached_property
    def manifest(self) -> Manifest:
        content = self._content(MANIFEST, self._reference.manifest_sum)
        return msgspec.json.decode(content, type=Manifest)

    @cached_property
    def spans(self) -> Spans:
        return msgspec.json.decode(self._content("spans.json", self.manifest.spans_sum), type=Spans)

    def exists(self) -> bool:
        """A vacuum deletes the manifest first."""
        return (self.folder / MANIFEST).is_file()

    def marks(self, of_blocks: bool = True) -> Int64s:
        arrays = (info for info in self.manifest.arrays if of_blocks or not info.holds_blocks)
        return np.array([mark for info in arrays for mark in info.marks], np.int64)

    def read(
        self,
        info: ArrayInfo,
        columns: Intervals,
        rows: tuple[int, int],
        wanted: Callable[[str], bool],
    ) -> Batch | None:
        """The cells that can overlap the columns and rows, and some near them."""
        columns = columns.clip(info.start, info.stop)
        if not columns:
            return None
        ranges = _coarsened(info.starts_reaching(columns))
        rows = max(rows[0] - (info.largest_band - 1), 0), rows[1]
        return self._cells(info, ranges, rows, lambda name: name in CELL_FIELDS or wanted(name))

    def starting_in(self, info: ArrayInfo, columns: Intervals) -> Batch | None:
        """The cells whose first column is there, with all their attributes."""
        return self._cells(info, columns, _ALL, lambda _: True)

    def large_integers(self, keys: Set[str]) -> Iterator[tuple[str, int]]:
        """Of those fields, for a segment whose reference does not say."""
        for info in self.manifest.arrays:
            names = [name for name in info.attributes if name.partition("[")[0] in keys]
            if not names:
                continue
            # An attribute has the narrowest type that holds it, which one tile is enough to show.
            start = Intervals.of([(info.start, info.start + 1)])
            first = self._cells(info, start, _ALL, names.__contains__)
            wide = [n for n in names if first and first.columns[n].values.dtype in ("i4", "i8")]
            if wide and (cells := self._cells(info, Intervals.of([_ALL]), _ALL, wide.__contains__)):
                yield from cells.large_integers().items()

    def verify(self) -> None:
        """Check every byte, and that TileDB finds every cell."""
        expected = {MANIFEST: None, "spans.json": None} | {
            f"{info.name}/{file.path}": file.size
            for info in self.manifest.arrays
            for file in info.files
        }
        self._content("spans.json", self.manifest.spans_sum)
        with self._naming_damage():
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
                cells = self.starting_in(info, Intervals.of([_ALL]))
                if len(cells or ()) != info.cells:
                    raise DamageError(f"{info.name} does not have its {info.cells} cells")

    def _cells(
        self,
        info: ArrayInfo,
        starts: Intervals,
        rows: tuple[int, int],
        wanted: Callable[[str], bool],
    ) -> Batch | None:
        tiles = info.tiles_in(starts)
        if not len(tiles):
            return None
        attributes = attributes_for(info.attributes, info.recoded, wanted)
        with self._naming_damage():
            array = checked_array(self.folder / info.name)
            with array.checked(info.files_for(attributes), tiles):
                batch = array.read(info, starts, rows, tiles, attributes)
        if batch:
            decode(batch, info.recoded, wanted)
        return batch

    def _content(self, name: str, checksum: int) -> bytes:
        with self._naming_damage():
            content = (self.folder / name).read_bytes()
            if deflate.crc32(content) != checksum:
                raise DamageError(f"{name} is not as it was written")
        return content

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            name = str(error.filename).removeprefix(f"{self.folder}/")
            raise StoreError(
                f"the segment {self.folder} is damaged or missing: it lacks {name}; "
                "if a vacuum has run since the store was opened, open it again"
            ) from None
        except DamageError as error:
            raise StoreError(f"the segment {self.folder} is damaged or missing: {error}") from None
        except OSError as error:
            raise StoreError(f"the segment {self.folder} cannot be read: {error}") from error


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


def _coarsened(ranges: Intervals) -> Intervals:
    """Close all but the widest gaps: TileDB's cost grows with ranges times tiles."""
    if len(ranges) <= _MAX_RANGES:
        return ranges
    gaps = np.sort(np.argsort(ranges.starts[1:] - ranges.stops[:-1])[1 - _MAX_RANGES :])
    return Intervals(ranges.starts[np.r_[0, gaps + 1]], ranges.stops[np.r_[gaps, -1]])
