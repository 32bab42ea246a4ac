"""Finds an array's fragments, and the rows and columns that it was loaded for."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.intervals import Int64s
from genarray.fs.locations import Location, backend
from genarray.genomicsdb.config.document import Keys, read_document
from genarray.genomicsdb.config.settings import Vid
from genarray.genomicsdb.workspace.attributes import Dictionary, Meanings, meanings_of
from genarray.genomicsdb.workspace.fragment import (
    FIRST_COLUMN,
    FIRST_ROW,
    LAST_COLUMN,
    LAST_ROW,
    MARKER,
    Fragment,
    FragmentReader,
    new_spool,
)
from genarray.genomicsdb.workspace.layout import META_FOLDER, folders_in
from genarray.genomicsdb.workspace.schema import SCHEMA_FILE, Schema, parse_schema

_BOUNDS = "genomicsdb_column_bounds.json"
_META_KEYS = Keys("min_column", "max_column", "lb_row_idx", "max_valid_row_idx_in_array")
_TIME = re.compile(r"[0-9]{0,18}\Z")
_MARKS = 512


class Area(NamedTuple):
    """Inclusive, as GenomicsDB's ranges are."""

    first_row: int
    last_row: int
    first_column: int
    last_column: int


@dataclass(frozen=True, eq=False)
class Surveyed:
    """A fragment that has cells."""

    fragment: Fragment
    array: "Array"
    area: Area
    marks: Int64s  # columns that cut it into parts of about equal size

    @property
    def size(self) -> int:
        return sum(self.fragment.sizes.values())


class SchemaReader:
    """A workspace may have thousands of arrays, nearly always of one schema."""

    def __init__(self, vid: Vid, dictionary: Dictionary) -> None:
        self._vid, self._dictionary = vid, dictionary
        self._known: dict[Schema, tuple[Schema, Meanings]] = {}

    def of(self, array: Location) -> tuple[Schema, Meanings]:
        path = array / SCHEMA_FILE
        if (schema := parse_schema(str(path), path.read_bytes())) not in self._known:
            self._known[schema] = (
                schema,
                meanings_of(str(path), schema, self._vid, self._dictionary),
            )
        return self._known[schema]


class Array:
    def __init__(self, folder: Location, schema: Schema, meanings: Meanings) -> None:
        self.folder, self.schema, self.meanings = folder, schema, meanings
        self._meta_files = backend(folder / META_FOLDER).names()
        self.bounds = self._read_bounds()
        begun = [name for name in folders_in(folder) if name.startswith(("__", ".__"))]
        whole = [name for name in begun if name[0] == "_" and (folder / name / MARKER).is_file()]
        self.unfinished = [str(folder / name) for name in sorted({*begun} - {*whole})]
        whole.sort(key=lambda name: (_time_of(name), name), reverse=True)
        self.fragments = [each for name in whole for each in self._survey(folder / name)]
        """The newest first."""
        self.is_loaded = bool(whole)

    def _read_bounds(self) -> tuple[int, int] | None:
        if _BOUNDS not in self._meta_files:  # before GenomicsDB 1.3
            return None
        bounds = read_document(self.folder / META_FOLDER / _BOUNDS, quiet=True).as_section(
            _META_KEYS
        )
        first, last = bounds.integer("min_column"), bounds.integer("max_column")
        return min(first, COLUMN_LIMIT - 1), min(last, COLUMN_LIMIT - 1)

    def _survey(self, folder: Location) -> Iterator[Surveyed]:
        sizes = {sys.intern(name): size for name, size in backend(folder).sizes().items()}
        fragment, areas, marks = Fragment(folder, self.schema, sizes), [], []
        for boxes in fragment.boxes():
            rows = boxes[:, FIRST_ROW].min(), boxes[:, LAST_ROW].max()
            areas.append((*rows, boxes[0, FIRST_COLUMN], boxes[-1, LAST_COLUMN]))
            marks.append(_thinned(boxes[:, FIRST_COLUMN:].sum(axis=1) // 2, len(boxes) // 16 + 16))
        if areas:
            lowest, highest = np.min(areas, axis=0).tolist(), np.max(areas, axis=0).tolist()
            area = Area(lowest[0], highest[1], lowest[2], highest[3])
            yield Surveyed(fragment, self, area, _thinned(np.concatenate(marks), _MARKS))

    def loaded(self, last_row: int, trusts_bounds: bool) -> Iterator[Area]:
        """What it was loaded for, of the rows up to that one.

        Only the first import writes the bounds, and a later one may have had others.
        """
        if self.bounds and self.is_loaded:
            highest = max((each.area.last_row for each in self.fragments), default=-1)
            if highest < last_row and not self.unfinished:  # the others may have no records here
                highest = max(highest, max(self._announced_rows(), default=last_row))
            yield Area(0, highest, *self.bounds)
        for each in self.fragments:
            if not self.bounds or not (trusts_bounds or self._keeps_to(each, *self.bounds)):
                yield each.area

    def _announced_rows(self) -> Iterator[int]:
        for name in self._meta_files:
            if name.startswith("genomicsdb_meta_"):
                meta = read_document(self.folder / META_FOLDER / name, quiet=True).as_section(
                    _META_KEYS
                )
                yield meta["max_valid_row_idx_in_array"].as_int(minimum=-1)

    def _keeps_to(self, surveyed: Surveyed, first: int, last: int) -> bool:
        """Whether all its records overlap those columns."""
        if first <= surveyed.area.first_column and surveyed.area.last_column <= last:
            return True
        with new_spool() as spool:
            reader = FragmentReader(surveyed.fragment, spool, 0)
            bounds = reader.columns(0, reader.tile_count)
            for tile in np.flatnonzero((bounds[:, 0] < first) | (bounds[:, 1] > last)).tolist():
                columns = reader.numbers(self.schema.coordinates, tile, tile + 1)[1::2]
                ends = reader.numbers(self.meanings.end, tile, tile + 1)
                if ((ends >= columns) & ((ends < first) | (columns > last))).any():
                    return False
        return True


def _time_of(fragment: str) -> int:
    found = _TIME.search(fragment)
    return int(found[0] or 0) if found else 0


def _thinned(marks: Int64s, most: int) -> Int64s:
    count = min(len(marks), most)
    return marks[(2 * np.arange(count) + 1) * len(marks) // (2 * count)]
