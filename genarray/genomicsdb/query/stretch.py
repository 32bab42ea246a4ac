"""Lays out a stretch of columns for the sweep. Blocks stay in their runs, where they are small."""

from functools import lru_cache, partial

import numpy as np

from genarray.core import batch as names
from genarray.core.arrow import distinct_texts
from genarray.core.batch import ALLELES, FILTER, BlockShape, Records, block_column
from genarray.core.fields import GT, FieldType
from genarray.core.intervals import Int64s
from genarray.core.ragged import Ragged, decode, offsets_of
from genarray.genomicsdb.query.attributes import QUAL
from genarray.genomicsdb.query.combine_ops import Role, Roles
from genarray.genomicsdb.query.fetch import Fetch
from genarray.genomicsdb.query.kinds import Merger
from genarray.scan.reader import Runs


class Stretch:
    """Its attributes are the tables that _sweep.pyx reads."""

    def __init__(self, fetch: Fetch, roles: Roles, merger: Merger, sample_count: int) -> None:
        scan, self._roles, self._merger = fetch.scan, roles, merger
        self.low, self.high = scan.columns.start, scan.columns.stop
        self.sample_count, self.sample_of, self.shares = sample_count, scan.sample_of, scan.shares()
        self._texts: dict[str, int] = {}

        parts, runs = scan.records(scan.columns), list(scan.runs(scan.columns))
        shapes = {shape for each in runs for shape in each.shapes}
        if fetch.drops_calls or not all(_fits(shape, role) for shape in shapes for role in roles):
            parts, runs = parts + [scan.expanded(each) for each in runs], []
        records = fetch.records(parts)
        # A telomere has no column of its own.
        records = records.take(np.flatnonzero(records.cells["shift"] == 0))
        self.cells, self.kept = records.cells, fetch.passing(records)
        self.first_calls = offsets_of(records.cells["size"])
        self.columns = [self._column(records, role) for role in roles]
        texts, kinds = distinct_texts(records.columns[ALLELES])
        pairs, places = np.unique(kinds * 2 + records.cells["is_block"], return_inverse=True)
        numbers = [merger.number(texts[pair // 2], bool(pair % 2)) for pair in pairs.tolist()]
        self.cell_kinds = np.array(numbers, np.int64)[places]

        self.planes: list[Ragged] = []
        self._shapes: list[list[int]] = []
        self._sources: list[int] = []
        table = np.concatenate([np.empty((0, 12), np.int64), *map(self._run_table, runs)])
        self.runs = table[np.lexsort((np.maximum(table[:, 1], table[:, 6]), table[:, 0]))]
        self.first_runs = self.runs[:, 0].searchsorted(np.arange(sample_count + 1))
        self.shapes, self.sources = (np.array(x, np.int64) for x in (self._shapes, self._sources))
        self.kinds, self.cuts = merger.tables()
        # Not a method: that cycle would keep every stretch's data until the collector next ran.
        self.union = lru_cache(maxsize=1024)(partial(_union, list(self._texts)))

    def _text_number(self, text: str) -> int:
        return self._texts.setdefault(text, len(self._texts))

    def _column(self, records: Records, role: Role) -> Ragged:
        if role.key == QUAL:
            quals = np.ascontiguousarray(records.cells["qual"])
            is_there = ~decode(quals)[1]
            return Ragged.from_lengths(is_there, quals[is_there])
        column = records.columns[role.key]
        if role.field:
            return column
        texts, kinds = distinct_texts(column)
        numbers = np.array([self._text_number(text) for text in texts], np.int64)[kinds]
        return Ragged.from_lengths(column.lengths > 0, numbers[column.lengths > 0])

    def _run_table(self, runs: Runs) -> Int64s:
        """The Run structures."""
        planes = {name: place for place, name in enumerate(runs.batch.columns, len(self.planes))}
        self.planes += runs.batch.columns.values()
        first_shape = len(self._shapes)
        self._shapes += [self._shape_row(shape, planes) for shape in runs.shapes]
        cells, offsets = runs.batch.cells, runs.batch.columns[names.BLOCK_LENGTH].offsets
        fixed = (names.BLOCK_LENGTH, names.BLOCK_GAP, names.BLOCK_REF, names.BLOCK_SHAPE)
        columns = np.broadcast_arrays(
            self.sample_of[cells["callset"][runs.chosen]],
            cells["column"][runs.chosen],
            offsets[runs.chosen],
            offsets[runs.chosen + 1],
            runs.columns.start,
            runs.columns.stop,
            runs.floor,
            first_shape,
            *(planes.get(name, -1) for name in fixed),
        )
        return np.column_stack(columns)

    def _shape_row(self, shape: BlockShape, planes: dict[str, int]) -> list[int]:
        """A value's source is a plane, or the complement of a constant."""
        sources: list[int] = []
        extents = []
        for role in self._roles:
            constants: list[int] = []
            if role.key == GT:
                constants = list(shape.gt)
            elif role.key == FILTER and shape.filter:
                constants = [self._text_number(shape.filter)]
            elif role.key == QUAL and shape.qual is not None:
                constants = [int(np.float32(shape.qual).view(np.int32))]
            elif role.key in shape.flags:
                constants = [1]
            elements = range(dict(shape.integers).get(role.key, 0))
            own = [planes.get(block_column(role.key, element), ~0) for element in elements]
            extents += [len(sources), len(own) + len(constants)]
            sources += own + [~constant for constant in constants]
        kind = self._merger.number(f"N,{shape.alt}" if shape.alt else "N", True)
        self._sources += sources
        return [kind, len(self._sources) - len(sources), len(sources), 0, *extents]


def _union(texts: list[str], numbers: bytes) -> bytes:
    chosen = (texts[number] for number in np.frombuffer(numbers, np.int64).tolist())
    return ";".join(sorted({item for text in chosen for item in text.split(";")})).encode()


def _fits(shape: BlockShape, role: Role) -> bool:
    """Whether the block's values are of the type that the store as a whole has for the field."""
    if role.field and role.key in shape.flags:
        return role.field.type is FieldType.FLAG
    return not role.field or role.field.type.is_integer or role.key not in dict(shape.integers)
