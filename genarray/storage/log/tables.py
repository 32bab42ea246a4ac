"""A load's callsets and sources as the log stores them: packed, and unpacked when asked for."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import groupby

import deflate
import msgspec
import numpy as np

from genarray.core.callsets import Callsets, Source, SourceColumns, Sources
from genarray.core.intervals import Int64s
from genarray.core.ragged import Ragged, offsets_of

_INTEGER = np.dtype("<i8")
_LEVEL = 4
_SMALL = 1000  # callsets


class Columns(msgspec.Struct, frozen=True, array_like=True):
    """Gzipped: each column's integers, less the one before, and then the text of its texts.

    The integers of a column of texts are where each ends.
    """

    count: int
    packed: bytes

    @classmethod
    def of(cls, texts: Sequence[Ragged], integers: Sequence[Int64s]) -> "Columns":
        steps = np.array([*(each.offsets[1:] for each in texts), *integers], _INTEGER)
        steps[:, 1:] -= steps[:, :-1].copy()
        content = b"".join([steps.tobytes(), *(each.values.tobytes() for each in texts)])
        return cls(steps.shape[1], bytes(deflate.gzip_compress(content, _LEVEL)))


def unpacked(parts: Sequence[Columns], texts: int, integers: int) -> tuple[list[Ragged], Int64s]:
    """The columns of all the parts, end to end."""
    width, counts = texts + integers, np.array([each.count for each in parts])
    contents = [deflate.gzip_decompress(each.packed) for each in parts]
    steps = [
        np.ndarray((width, each.count), _INTEGER, content)
        for each, content in zip(parts, contents, strict=True)
    ]
    bounds = offsets_of(counts)
    sums = np.zeros((width, bounds[-1] + 1), np.int64)
    np.concatenate(steps, 1, out=sums[:, 1:]).cumsum(1, out=sums[:, 1:])
    if len(parts) > 1:
        sums[texts:, 1:] -= sums[texts:, bounds[:-1]].repeat(counts, 1)
    tails = (
        memoryview(content)[own.nbytes :] for content, own in zip(contents, steps, strict=True)
    )
    sizes = np.diff(sums[:texts, bounds]).T.ravel()
    blocks = Ragged.from_lengths(sizes, np.frombuffer(b"".join(tails), np.uint8))
    values = (blocks.take_unless_all(np.arange(n, len(blocks), texts)).values for n in range(texts))
    return list(map(Ragged, sums, values)), sums[texts:, 1:]


class PackedTable(msgspec.Struct, frozen=True, omit_defaults=True):
    callsets: Columns  # name; row, source, index_in_file, gone
    sources: Columns  # path, fingerprint, naming; form
    forms: list[Source]
    stop_row: int  # past the highest
    gone: int = 0  # how many of the callsets are


class CallsetTable:
    """Has either form, and makes the other when that is first wanted."""

    def __init__(self, given: Callsets | PackedTable) -> None:
        self._given, self.is_packed = given, isinstance(given, PackedTable)
        self._earlier: PackedTable | None = None  # that has the same sources
        # Nothing is unpacked for these, since a store may have thousands of loads.
        if isinstance(given, Callsets):
            self.count, self.live_count = len(given), given.live_count
        else:
            self.count, self.live_count = given.callsets.count, given.callsets.count - given.gone
            vars(self)["packed"] = given

    def __len__(self) -> int:
        return self.count

    def __hash__(self) -> int:
        return self.count

    def __eq__(self, other: object) -> bool:
        """Packing may differ from one library's version to the next."""
        if not isinstance(other, CallsetTable):
            return False
        both = self.callsets, other.callsets
        return self.packed == other.packed or all(
            list(left) == list(right) for left, right in (both, [each.sources for each in both])
        )

    def edited(self, callsets: Callsets) -> "CallsetTable":
        """With the same sources."""
        table = CallsetTable(callsets)
        table._earlier = self._given if isinstance(self._given, PackedTable) else self._earlier
        return table

    @cached_property
    def callsets(self) -> Callsets:
        given = self._given
        return given if isinstance(given, Callsets) else _callsets_of([given])

    @cached_property
    def live_numbers(self) -> Int64s:
        """A load's many partitions share it."""
        if self.live_count < len(self):
            return np.flatnonzero(~self.callsets.gone)
        return np.arange(len(self))

    @property
    def stop_row(self) -> int:
        given = self._given
        return (
            int(given.rows.max(initial=-1)) + 1 if isinstance(given, Callsets) else given.stop_row
        )

    @property
    def source_count(self) -> int:
        given = self._given
        return len(given.sources) if isinstance(given, Callsets) else given.sources.count

    @property
    def forms(self) -> list[Source]:
        """The sources', without unpacking those."""
        given = self._given
        return given.sources.columns.forms if isinstance(given, Callsets) else given.forms

    @cached_property
    def packed(self) -> PackedTable:
        given = self.callsets
        integers = given.rows, given.source_of, given.indexes, given.gone.astype(np.int64)
        callsets, gone = Columns.of([given.names], integers), len(given) - given.live_count
        if self._earlier:
            return msgspec.structs.replace(
                self._earlier, callsets=callsets, stop_row=self.stop_row, gone=gone
            )
        paths, fingerprints, namings, form_of, forms = given.sources.columns
        sources = Columns.of([paths, fingerprints, namings], [form_of])
        return PackedTable(callsets, sources, forms, self.stop_row, gone)


def joined(tables: Iterable[CallsetTable]) -> Callsets:
    """Their callsets, end to end."""
    listed = tuple(tables)
    return _joined(tuple(map(id, listed)), listed)  # equal ones would be slow to compare


@lru_cache(maxsize=2)  # a command asks for the same again and again
def _joined(_: tuple[int, ...], tables: tuple[CallsetTable, ...]) -> Callsets:
    parts = []
    # Many small ones are unpacked together, and a large one only once.
    for are_small, group in groupby(tables, lambda each: each.is_packed and each.count < _SMALL):
        if are_small:
            parts.append(_callsets_of([each.packed for each in group]))
        else:
            parts += [each.callsets for each in group]
    return Callsets.concatenate(parts)


def _callsets_of(tables: Sequence[PackedTable]) -> Callsets:
    def read_sources() -> SourceColumns:
        (paths, fingerprints, namings), [form_of] = unpacked([t.sources for t in tables], 3, 1)
        form_of += offsets_of(np.array([len(t.forms) for t in tables]))[:-1].repeat(source_counts)
        forms = [form for each in tables for form in each.forms]
        return SourceColumns(paths, fingerprints, namings, form_of, forms)

    source_counts = np.array([each.sources.count for each in tables])
    [names], (rows, source_of, indexes, gone) = unpacked([t.callsets for t in tables], 1, 4)
    source_of += offsets_of(source_counts)[:-1].repeat([t.callsets.count for t in tables])
    sources = Sources(int(source_counts.sum()), read_sources)
    return Callsets(names, rows, source_of, indexes, gone.astype(bool), sources)


def to_json(table: CallsetTable) -> PackedTable:
    return table.packed


def from_json(_: type, stored: object) -> CallsetTable:
    return CallsetTable(msgspec.convert(stored, PackedTable))
