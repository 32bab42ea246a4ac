"""A load's callsets and sources as the log stores them: packed, and unpacked when asked for."""

from collections.abc import Sequence
from functools import cached_property

import deflate
import msgspec
import numpy as np

from genarray.core.callsets import Callsets, Source, SourceColumns, Sources
from genarray.core.intervals import Int64s
from genarray.core.ragged import Ragged

_INTEGER = np.dtype("<i8")
_LEVEL = 4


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

    def unpacked(self, texts: int, integers: int) -> tuple[list[Ragged], Int64s]:
        content, count = deflate.gzip_decompress(self.packed), self.count
        steps = np.frombuffer(content, _INTEGER, (texts + integers) * count)
        sums = np.zeros((texts + integers, count + 1), np.int64)
        np.add.accumulate(steps.reshape(len(sums), count), 1, out=sums[:, 1:])
        start, found = steps.nbytes, []
        for column in range(texts):
            size = sums.item(column, count)
            found.append(Ragged(sums[column], np.frombuffer(content, np.uint8, size, start)))
            start += size
        return found, sums[texts:, 1:]


class PackedTable(msgspec.Struct, frozen=True):
    callsets: Columns  # name; row, source, index_in_file, gone
    sources: Columns  # path, fingerprint, naming; form
    forms: list[Source]


class CallsetTable:
    """Has either form, and makes the other when that is first wanted."""

    def __init__(self, given: Callsets | PackedTable) -> None:
        self._given = given
        self._earlier: PackedTable | None = None  # that has the same sources

    def __len__(self) -> int:
        given = self._given
        return len(given) if isinstance(given, Callsets) else given.callsets.count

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
        if isinstance(given := self._given, Callsets):
            return given

        def read_sources() -> SourceColumns:
            (paths, fingerprints, namings), integers = given.sources.unpacked(3, 1)
            return SourceColumns(paths, fingerprints, namings, integers[0], given.forms)

        [names], columns = given.callsets.unpacked(1, 4)
        sources = Sources(given.sources.count, read_sources)
        return Callsets(names, columns[0], columns[1], columns[2], columns[3].astype(bool), sources)

    @property
    def forms(self) -> list[Source]:
        """The sources', without unpacking those."""
        given = self._given
        return given.sources.columns.forms if isinstance(given, Callsets) else given.forms

    @cached_property
    def packed(self) -> PackedTable:
        if isinstance(given := self._given, PackedTable):
            return given
        integers = given.rows, given.source_of, given.indexes, given.gone.astype(np.int64)
        callsets = Columns.of([given.names], integers)
        if self._earlier:
            return msgspec.structs.replace(self._earlier, callsets=callsets)
        paths, fingerprints, namings, form_of, forms = given.sources.columns
        return PackedTable(callsets, Columns.of([paths, fingerprints, namings], [form_of]), forms)


def to_json(table: CallsetTable) -> PackedTable:
    return table.packed


def from_json(_: type, stored: object) -> CallsetTable:
    return CallsetTable(msgspec.convert(stored, PackedTable))
