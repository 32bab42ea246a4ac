"""Callsets and their sources as columns, since a store may have hundreds of thousands."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from genarray.core.intervals import Int64s, distinct
from genarray.core.ragged import Ragged

SourceKind = Literal["vcf", "sorted_csv", "unsorted_csv", "stream"]
Key = Literal["name", "row", "index", "path", "fingerprint", "scope"]
Mask = NDArray[np.bool_]

SAME_FILE: tuple[Key, ...] = "name", "index", "fingerprint"
"""Equal, in any two loads, for the same sample of the same file under the same name."""
SAME_DATA: tuple[Key, ...] = *SAME_FILE, "scope"
"""And for the same records of it."""
DataKey = tuple[str, int, str]
"""A callset's fingerprint, its index in that file, and its name."""
_FEW = 1000


class Source(msgspec.Struct, frozen=True, array_like=True):
    """The log stores it, so its fields keep their order. A callset file gives path and kind."""

    path: str  # absolute, or a stream's name
    fingerprint: str = ""
    samples: int = 1  # in its header, loaded or not
    kind: SourceKind = "vcf"
    caller: str = ""  # its header's `##source`
    naming: str = ""  # of a VCF or BCF: a digest of its header's samples, or `-` without records
    # Its own, of the fields whose Number in the schema is not that of all the load's sources.
    numbers: dict[str, str] | None = None
    version: str = ""  # of VCF, as `Header.version`
    reference: str = ""  # its header's `##reference`
    # The load has those of its records that overlap the first set of intervals, and not the second.
    intervals: str = ""  # the set's id; empty for every column
    held: str = ""  # empty for none

    @property
    def records_key(self) -> str:
        """Equal for two that give a load the same records."""
        scope = f"/{self.intervals}/{self.held}" if self.intervals or self.held else ""
        return self.fingerprint + scope


class Callset(msgspec.Struct, frozen=True, array_like=True):
    """One sample of one source. Logs of format 1 store it."""

    name: str
    row: int
    source: int
    index_in_file: int
    gone: bool = False  # removed or replaced


class SourceColumns(NamedTuple):
    paths: Ragged
    fingerprints: Ragged
    namings: Ragged
    form_of: Int64s
    forms: list[Source]  # all else that is known of a source, which most of them share


class Sources:
    """`read` is called when more than their number is wanted."""

    def __init__(self, count: int, read: Callable[[], SourceColumns]) -> None:
        self._count, self._read = count, read

    @classmethod
    def of(cls, sources: Sequence[Source]) -> "Sources":
        def read() -> SourceColumns:
            places: dict[bytes, int] = {}
            blank = (
                msgspec.structs.replace(s, path="", fingerprint="", naming="") for s in sources
            )
            form_of = [places.setdefault(msgspec.json.encode(s), len(places)) for s in blank]
            return SourceColumns(
                Ragged.from_texts(each.path for each in sources),
                Ragged.from_texts(each.fingerprint for each in sources),
                Ragged.from_texts(each.naming for each in sources),
                np.array(form_of, np.int64),
                [msgspec.json.decode(form, type=Source) for form in places],
            )

        return cls(len(sources), read)

    @classmethod
    def at(cls, paths: Ragged) -> "Sources":
        """VCFs of which only the paths are known."""
        blank, form_of = Ragged.empty(len(paths), np.uint8), np.zeros(len(paths), np.int64)
        return cls(len(paths), lambda: SourceColumns(paths, blank, blank, form_of, [Source("")]))

    @classmethod
    def concatenate(cls, parts: Sequence["Sources"]) -> "Sources":
        def read() -> SourceColumns:
            paths, fingerprints, namings, form_of, forms = zip(
                *(part.columns for part in parts), strict=True
            )
            return SourceColumns(
                Ragged.concatenate(paths),
                Ragged.concatenate(fingerprints),
                Ragged.concatenate(namings),
                _renumbered(form_of, map(len, forms)),
                [form for each in forms for form in each],
            )

        return cls(sum(map(len, parts)), read)

    @cached_property
    def columns(self) -> SourceColumns:
        return self._read()

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> Source:
        paths, fingerprints, namings, form_of, forms = self.columns
        return msgspec.structs.replace(
            forms[int(form_of[number])],
            path=paths.text(number),
            fingerprint=fingerprints.text(number),
            naming=namings.text(number),
        )

    def __iter__(self) -> Iterator[Source]:
        paths, fingerprints, namings, form_of, forms = self.columns
        columns = form_of.tolist(), paths.texts(), fingerprints.texts(), namings.texts()
        for form, path, fingerprint, naming in zip(*columns, strict=True):
            yield msgspec.structs.replace(
                forms[form], path=path, fingerprint=fingerprint, naming=naming
            )

    def texts(self, key: Key) -> Ragged:
        return self.columns.paths if key == "path" else self.columns.fingerprints

    def are(self, kind: SourceKind) -> Mask:
        is_of_kind = np.array([form.kind == kind for form in self.columns.forms], bool)
        return is_of_kind[self.columns.form_of]


@dataclass(frozen=True, eq=False)
class Callsets:
    """A table of them. Narrow it down before iterating, which makes an object for each."""

    names: Ragged
    rows: Int64s
    source_of: Int64s
    indexes: Int64s  # among the source's samples
    gone: Mask
    sources: Sources

    @classmethod
    def of(cls, callsets: Sequence[Callset] = (), sources: Sequence[Source] = ()) -> "Callsets":
        numbers = [(each.row, each.source, each.index_in_file) for each in callsets]
        rows, source_of, indexes = np.array(numbers, np.int64).reshape(-1, 3).T.copy()
        names = Ragged.from_texts(each.name for each in callsets)
        gone = np.array([each.gone for each in callsets], bool)
        return cls(names, rows, source_of, indexes, gone, Sources.of(sources))

    @classmethod
    def concatenate(cls, parts: Sequence["Callsets"]) -> "Callsets":
        if len(parts) < 2:
            return parts[0] if parts else cls.of()
        return cls(
            Ragged.concatenate([part.names for part in parts]),
            np.concatenate([part.rows for part in parts]),
            _renumbered([part.source_of for part in parts], (len(part.sources) for part in parts)),
            np.concatenate([part.indexes for part in parts]),
            np.concatenate([part.gone for part in parts]),
            Sources.concatenate([part.sources for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, number: int) -> Callset:
        row, source, index = (int(each[number]) for each in self._integers)
        return Callset(self.names.text(number), row, source, index, bool(self.gone[number]))

    def __iter__(self) -> Iterator[Callset]:
        columns = (each.tolist() for each in (*self._integers, self.gone))
        return map(Callset, self.names.texts(), *columns)

    def with_sources(self) -> Iterator[tuple[Callset, Source]]:
        seen: dict[int, Source] = {}
        for each in self:
            if each.source not in seen:
                seen[each.source] = self.sources[each.source]
            yield each, seen[each.source]

    def data_keys(self) -> list[DataKey]:
        fingerprints = self.sources.columns.fingerprints.take(self.source_of).texts()
        return list(zip(fingerprints, self.indexes.tolist(), self.names.texts(), strict=True))

    def source_texts(self, key: Literal["path", "fingerprint"]) -> list[str]:
        """The distinct ones of these callsets' sources, in the sources' order."""
        return list(dict.fromkeys(self.sources.texts(key).take(distinct(self.source_of)).texts()))

    def take(self, numbers: Int64s) -> "Callsets":
        """It keeps all the sources."""
        rows, source_of, indexes = (each[numbers] for each in self._integers)
        names, gone = self.names.take(numbers), self.gone[numbers]
        return Callsets(names, rows, source_of, indexes, gone, self.sources)

    def where(self, marks: Mask) -> "Callsets":
        return self if marks.all() else self.take(np.flatnonzero(marks))

    @cached_property
    def live_count(self) -> int:
        return len(self) - int(np.count_nonzero(self.gone))

    @property
    def live(self) -> "Callsets":
        return self if self.live_count == len(self) else self.where(~self.gone)

    def renamed(self, names: Mapping[int, str]) -> "Callsets":
        """`names` are by number."""
        return replace(self, names=self.names.with_texts(names))

    def without(self, numbers: Int64s | Sequence[int]) -> "Callsets":
        """With those marked as gone."""
        gone = self.gone.copy()
        gone[np.asarray(numbers, np.int64)] = True
        return replace(self, gone=gone)

    def distinct_names(self) -> list[str]:
        """In the order in which they come."""
        return self.names.take_unless_all(np.flatnonzero(self.is_first("name"))).texts()

    def named(self, names: Iterable[str]) -> Mask:
        return self.names.find_in(Ragged.from_texts(names)) >= 0

    def on_rows(self, rows: Iterable[int]) -> Mask:
        return np.isin(self.rows, np.fromiter(rows, np.int64))

    def are(self, kind: SourceKind) -> Mask:
        return self.sources.are(kind)[self.source_of]

    def among(self, other: "Callsets", *keys: Key) -> Mask:
        return self.find_in(other, *keys) >= 0

    def is_first(self, *keys: Key) -> Mask:
        """Whether no earlier one agrees with it in all the keys."""
        is_first: Mask = self.find_in(self, *keys) == np.arange(len(self))
        return is_first

    def find_in(self, other: "Callsets", *keys: Key) -> Int64s:
        """For each, the first of the others that agrees in all the keys, or -1.

        The first key should be the one that tells most of them apart.
        """
        if not (len(self) and len(other)):
            return np.full(len(self), -1, np.int64)
        if len(other) > 4 * len(self) + _FEW:  # a hash table of few is quicker to fill
            near = np.flatnonzero(other._find_in(self, keys[:1]) >= 0)
            return np.append(near, -1)[self._find_in(other.take(near), keys)]
        return self._find_in(other, keys)

    def _find_in(self, other: "Callsets", keys: Sequence[Key]) -> Int64s:
        found, firsts = self._numbered_with(other, keys[0])
        if len(keys) == 1 or found.max() < 0:
            return found
        codes = (self._codes(other, key) for key in keys[1:])
        if not np.array_equal(firsts, np.arange(len(other))):
            return _numbered(*zip((found, firsts), *codes, strict=True))[0]
        for own, theirs in () if other is self else codes:  # each has only one to agree with
            found[own != theirs[found]] = -1
        return found

    def _numbered_with(self, other: "Callsets", key: Key) -> tuple[Int64s, Int64s]:
        """For both tables, the first of the others that agrees in the key, or -1."""
        own, theirs = self._codes(other, key)
        if key == "name":
            return own, theirs
        if other is self or not (len(theirs) and (theirs[1:] > theirs[:-1]).all()):
            return _numbered([own], [theirs])
        found = np.minimum(theirs.searchsorted(own), len(theirs) - 1)
        return np.where(theirs[found] == own, found, -1), np.arange(len(theirs))

    def _codes(self, other: "Callsets", key: Key) -> tuple[Int64s, Int64s]:
        """For both tables, integers in which one agrees with one of the others if the key does."""
        if key == "name":
            return self.names.numbered_with(other.names)
        if key in ("row", "index"):
            return (self.rows, other.rows) if key == "row" else (self.indexes, other.indexes)
        if key == "scope":
            codes: dict[tuple[str, str], int] = {}
            return self._scopes(codes), other._scopes(codes)
        (own, own_places), (theirs, their_places) = self._of_sources(key), other._of_sources(key)
        found, firsts = own.numbered_with(theirs)
        return found[own_places], firsts[their_places]

    def _scopes(self, codes: dict[tuple[str, str], int]) -> Int64s:
        *_, form_of, forms = self.sources.columns
        of_form = [codes.setdefault((form.intervals, form.held), len(codes)) for form in forms]
        return np.array(of_form, np.int64)[form_of[self.source_of]]

    def _of_sources(self, key: Key) -> tuple[Ragged, Int64s]:
        """As few texts as will do, and each callset's place among them."""
        texts = self.sources.texts(key)
        if len(texts) <= 2 * len(self):
            return texts, self.source_of
        return texts.take(self.source_of), np.arange(len(self))

    @property
    def _integers(self) -> tuple[Int64s, Int64s, Int64s]:
        return self.rows, self.source_of, self.indexes


def _numbered(own: Sequence[Int64s], theirs: Sequence[Int64s]) -> tuple[Int64s, Int64s]:
    """As `Ragged.numbered_with`, for the rows of two lists of columns."""
    is_same = all(np.array_equal(*pair) for pair in zip(own, theirs, strict=True))
    if is_same and any((each[1:] > each[:-1]).all() for each in own):
        return np.arange(len(own[0])), np.arange(len(own[0]))
    cells = _cells(*theirs)
    return (cells if is_same else _cells(*own)).numbered_with(cells)


def _cells(*columns: Int64s) -> Ragged:
    """A cell for each row of the columns."""
    offsets = np.arange(len(columns[0]) + 1, dtype=np.int64) * len(columns)
    return Ragged(offsets, np.column_stack(columns).ravel())


def _renumbered(parts: Sequence[Int64s], counts: Iterable[int]) -> Int64s:
    """Numbers into lists of those lengths, for the lists end to end."""
    bases = np.array([0, *accumulate(counts)][:-1], np.int64)
    return np.concatenate(parts) + bases.repeat([len(part) for part in parts])
