"""The block cursor: the only code outside `storage` that knows how reference blocks are stored."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from genarray.core import batch as names
from genarray.core.batch import Batch, BlockShape, Records, block_column, default_cells
from genarray.core.contigs import ContigMap
from genarray.core.fields import DP, END, GT, MIN_DP, Field, FieldType
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import MISSING_FLOAT, PADDING, Array, Ragged, narrowed
from genarray.scan._blocks import RUN, Walker, gather
from genarray.scan._unband import call_values
from genarray.scan.conform import as_field, blank_column

_ALWAYS = (names.BLOCK_LENGTH, names.BLOCK_GAP, names.BLOCK_SHAPE)
_FLAG_IS_SET = 1
_BLOCKS_IN_PIECE = 2**15


def read_runs(
    read: Callable[[Callable[[str], bool]], Batch | None],
    keys: Set[str],
    asked: Set[str],
    shapes: Sequence[BlockShape],
) -> Batch | None:
    """With those fields. A MIN_DP that is not `asked` for is read only if some block has no DP."""
    if MIN_DP in keys - asked and all(_width(each, DP) for each in shapes):
        batch = read(partial(_is_needed, keys - {MIN_DP}))
        depths = batch.columns.get(block_column(DP, 0)) if batch else None
        if depths is None or depths.values.min() >= 0:
            return batch
    return read(partial(_is_needed, keys))


def _is_needed(keys: Set[str], attribute: str) -> bool:
    return attribute in _ALWAYS or attribute in keys or attribute.rpartition("[")[0] in keys


class StoredRuns(NamedTuple):
    """Of the cells, what overlaps the columns and starts at `floor` or later is wanted."""

    batch: Batch
    shapes: list[BlockShape]
    columns: Intervals
    floor: int

    def thinned(self, near: Intervals) -> "StoredRuns":
        """With only the blocks that overlap those columns."""
        columns, runs = self.batch.columns, np.empty(len(self.batch), RUN)
        lengths, gaps = columns[names.BLOCK_LENGTH], columns.get(names.BLOCK_GAP)
        _describe(runs, self, 0, 0)
        walker = Walker(
            runs, np.zeros(1, np.int32), lengths.values, gaps.values if gaps else None, None, None
        )
        rows, spans = walker.blocks(near.starts, near.stops)
        offsets = rows["place"].searchsorted(lengths.offsets)
        chosen, kept = np.flatnonzero(np.diff(offsets)), {}
        cells, offsets = self.batch.cells.take(chosen), np.append(offsets[chosen], len(rows))
        for name, column in columns.items():
            kept[name] = Ragged(offsets, np.empty(len(rows), column.values.dtype))
            gather(column.values, spans, kept[name].values)
        before = np.roll(rows["stop"], 1)
        before[offsets[:-1]] = cells["column"]
        kept[names.BLOCK_GAP] = Ragged(offsets, narrowed(rows["column"] - before))
        return self._replace(batch=Batch(cells, kept))


@dataclass(frozen=True)
class BlockCalls:
    """Some blocks, as one band: a column's only cell has their first values, then their second."""

    rows: Array  # of BLOCK
    shapes: list[BlockShape]
    bases: Array  # REF, in ASCII
    columns: dict[str, Ragged]

    def __len__(self) -> int:
        return len(self.rows)

    def band(self) -> Array:
        """The one cell of its columns."""
        cell = default_cells(1)
        cell["size"], cell["is_block"] = len(self), True
        return cell

    def planes(self, key: str) -> Array:
        """A column's values by blocks."""
        return self.columns[key].values.reshape(-1, max(len(self), 1))

    def quals(self) -> Ragged:
        quals = [MISSING_FLOAT if each.qual is None else each.qual for each in self.shapes]
        has_qual = any(each.qual is not None for each in self.shapes)
        return _band(np.array(quals, np.float32)[self.rows["shape"] if has_qual else []])

    def records(self, chosen: Int64s | None = None) -> Records:
        """Those blocks, or all, with a cell for each."""
        chosen = np.arange(len(self)) if chosen is None else chosen.astype(np.int64)
        rows, cells = self.rows.take(chosen), default_cells(len(chosen))
        cells["column"], cells["span"] = rows["column"], rows["stop"] - rows["column"]
        cells["callset"], cells["is_block"] = rows["callset"], True
        if len(quals := self.quals().values):
            cells["qual"] = quals[chosen]
        shapes, shape = self.shapes, rows["shape"]
        alleles = Ragged.from_texts(f"N,{each.alt}" if each.alt else "N" for each in shapes).take(
            shape
        )
        alleles.values[alleles.offsets[:-1]] = self.bases[chosen]
        filters = Ragged.from_texts(each.filter for each in shapes).take(shape)
        calls = np.zeros_like(chosen), chosen, np.full_like(chosen, len(self))
        columns = {key: call_values(c, *calls) for key, c in self.columns.items() if len(c.values)}
        return Records(cells, {names.ALLELES: alleles, names.FILTER: filters} | columns)


class BlockCursor:
    """Keeps a step's blocks in their runs, where they are small, until some are asked for.

    The segments' runs are joined once, so that no later work grows with their number.
    """

    def __init__(
        self, stored: Iterable[StoredRuns], fields: Mapping[str, Field], contigs: ContigMap
    ) -> None:
        self._fields, self._contigs = fields, contigs
        parts = [each for each in stored if each.batch]
        sizes = [len(each.batch.columns[names.BLOCK_LENGTH].values) for each in parts]
        self._size = sum(sizes)
        numbers: dict[BlockShape, int] = {}
        renumbered = [numbers.setdefault(shape, len(numbers)) for p in parts for shape in p.shapes]
        self._shapes, self._shape_numbers = list(numbers), np.array(renumbered, np.int32)
        self._runs = np.empty(sum(len(each.batch) for each in parts), RUN)
        first_run = first_block = first_shape = 0
        for part, size in zip(parts, sizes, strict=True):
            _describe(self._runs[first_run:][: len(part.batch)], part, first_block, first_shape)
            first_run, first_block = first_run + len(part.batch), first_block + size
            first_shape += len(part.shapes)
        attributes = {name for each in parts for name in each.batch.columns}
        self._planes = {name: _joined(parts, name, sizes) for name in attributes}
        self._dropped: Array | None = None

    def __bool__(self) -> bool:
        return bool(self._size)

    def drop(self, blocks: Array) -> None:
        """Leave these rows of BLOCK out of all later answers."""
        self._dropped = np.zeros(self._size, np.int8)
        self._dropped[blocks["place"]] = True

    def edges(self, columns: Intervals) -> Int64s:
        """The columns at which the blocks that overlap these start or stop."""
        return distinct(self._walker(self._runs).edges(columns.starts, columns.stops))

    def over(self, columns: Intervals) -> BlockCalls:
        """The blocks that overlap the columns. Their REF is N, unless the scan reads bases."""
        return self._calls(self._runs, columns)

    def in_pieces(self, columns: Intervals) -> Iterator[BlockCalls]:
        """The same, a few runs at a time, so that they stay in the processor's cache."""
        for runs in np.array_split(self._runs, self._size // _BLOCKS_IN_PIECE + 1):
            yield self._calls(runs, columns)

    def _walker(self, runs: Array) -> Walker:
        lengths = self._planes.get(names.BLOCK_LENGTH, np.empty(0, np.int8))
        gaps, shapes = self._planes.get(names.BLOCK_GAP), self._planes.get(names.BLOCK_SHAPE)
        return Walker(runs, self._shape_numbers, lengths, gaps, shapes, self._dropped)

    def _calls(self, runs: Array, columns: Intervals) -> BlockCalls:
        rows, spans = self._walker(runs).blocks(columns.starts, columns.stops)
        bases = np.full(len(rows), ord("N"), np.uint8)
        if names.BLOCK_REF in self._planes:
            bases = self._gathered([names.BLOCK_REF], spans, len(rows))[0].astype(np.uint8)
        shape = rows["shape"].astype(np.intp)
        values = {key: self._column(f, rows, spans, shape) for key, f in self._fields.items()}
        return BlockCalls(rows, self._shapes, bases, values)

    def _gathered(self, attributes: list[str], spans: Array, count: int) -> Array:
        """Attributes by blocks. One that is not stored is all zeros."""
        stored = {
            n: self._planes[each] for n, each in enumerate(attributes) if each in self._planes
        }
        planes = np.zeros((len(attributes), count), np.result_type(np.int8, *stored.values()))
        for number, plane in stored.items():
            gather(plane, spans, planes[number])
        return planes

    def _column(self, field: Field, rows: Array, spans: Array, shape: Int64s) -> Ragged:
        key = field.key
        widths = np.array([_width(each, key) for each in self._shapes], np.int64)
        if not (len(rows) and widths.any()):
            return _band(blank_column(field).values, blank_column(field).tokens)
        if key == GT:
            padded = [
                (*each.gt, *[PADDING] * (widths.max() - len(each.gt))) for each in self._shapes
            ]
            return _band(np.stack([plane.take(shape) for plane in np.array(padded, np.int8).T]))
        if key == END:
            planes = self._contigs.locate(rows["stop"] - 1)[1][None]
        else:
            attributes = [block_column(key, element) for element in range(widths.max())]
            planes = self._gathered(attributes, spans, len(rows))
        for element in range(widths.min(), len(planes)):
            planes[element, (widths <= element)[shape]] = PADDING
        is_flag = np.array([key in each.flags for each in self._shapes])
        if not is_flag.any():
            return as_field(_band(planes), field)
        flagged = np.flatnonzero(is_flag[shape])
        planes[0, flagged] = _FLAG_IS_SET
        if field.type is FieldType.FLAG:
            return _band(planes)
        # Other files give the key a value, so here it is a key with an empty one.
        column = as_field(_band(planes), field)
        assert column.tokens is not None
        column.values[flagged] = len(column.tokens)
        return replace(column, tokens=Ragged.concatenate([column.tokens, Ragged.from_texts([""])]))


def _band(planes: Array, tokens: Ragged | None = None) -> Ragged:
    return Ragged(np.array([0, planes.size]), planes.ravel(), tokens)


def _width(shape: BlockShape, key: str) -> int:
    if key == GT:
        return len(shape.gt)
    return shape.has_end if key == END else key in shape.flags or dict(shape.integers).get(key, 0)


def _describe(runs: Array, part: StoredRuns, first_block: int, first_shape: int) -> None:
    cells = part.batch.cells
    offsets = part.batch.columns[names.BLOCK_LENGTH].offsets + first_block
    runs["column"], runs["stop"] = cells["column"], cells["column"] + cells["span"]
    runs["first"], runs["last"] = offsets[:-1], offsets[1:]
    runs["low"], runs["high"], runs["floor"] = part.columns.start, part.columns.stop, part.floor
    runs["callset"], runs["first_shape"] = cells["callset"], first_shape


def _joined(parts: Sequence[StoredRuns], name: str, sizes: list[int]) -> Array:
    """An attribute that is all zeros is not stored."""
    columns = (each.batch.columns.pop(name, None) for each in parts)
    planes = [
        np.zeros(size, np.int8) if column is None else column.values
        for column, size in zip(columns, sizes, strict=True)
    ]
    return planes[0] if len(planes) == 1 else np.concatenate(planes)
