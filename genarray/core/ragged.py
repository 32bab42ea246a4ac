"""Arrays with any number of values in each cell, and the coding of those values.

The type of `values` says what they are:

- Signed integers: -1 is `.`, -2 is padding, and a negative number is stored as itself less 2. So
  they change width by a plain cast.
- float32: the NaNs whose bits are those of -1 and -2 are `.` and padding.
- uint8: UTF-8 text.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genarray.core import _layout, _ragged
from genarray.core.intervals import Int64s

MISSING, PADDING = _layout.MISSING, _layout.PADDING
MISSING_FLOAT = np.int32(MISSING).view(np.float32)

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Ragged:
    """Cell `i` holds `values[offsets[i]:offsets[i + 1]]`.

    With `tokens`, the values are integers that number its cells: text that moves as numbers do.
    """

    offsets: Int64s
    values: Array
    tokens: "Ragged | None" = None

    @classmethod
    def from_lengths(cls, lengths: Array, values: Array) -> "Ragged":
        return cls(offsets_of(lengths), values)

    @classmethod
    def from_texts(cls, texts: Iterable[str]) -> "Ragged":
        whole = "".join(listed := list(texts))
        sized = listed if whole.isascii() else map(str.encode, listed)
        lengths = np.fromiter(map(len, sized), np.int64, len(listed))
        return cls.from_lengths(lengths, np.frombuffer(whole.encode(), np.uint8))

    @classmethod
    def empty(cls, cells: int, dtype: np.dtype[Any] | type) -> "Ragged":
        return cls(np.zeros(cells + 1, np.int64), np.empty(0, dtype))

    @classmethod
    def concatenate(cls, parts: Sequence["Ragged"]) -> "Ragged":
        if len(parts) == 1:
            return parts[0]
        return max(parts, key=len)._joined(parts)

    @classmethod
    def _joined(cls, parts: Sequence["Ragged"]) -> "Ragged":
        bounds = np.concatenate([part.offsets for part in parts])
        seams = np.cumsum([len(part.offsets) for part in parts[:-1]]) - 1
        offsets = offsets_of(np.delete(np.diff(bounds), seams))
        tokens = [part.tokens for part in parts if part.tokens is not None]
        if not tokens:
            values = [part.values for part in parts]
            if any(each.dtype.kind == "f" for each in values):
                values = [as_floats(each) for each in values]
            return cls(offsets, np.concatenate(values))
        values, first_token = [], np.int32(0)
        for part in parts:
            values.append(np.where(part.values >= 0, part.values + first_token, part.values))
            first_token += np.int32(len(part.tokens or ()))
        return cls(offsets, np.concatenate(values), cls.concatenate(tokens))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Int64s:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype

    @property
    def is_text(self) -> bool:
        return self.dtype == np.uint8

    def take(self, cells: Int64s) -> "Ragged":
        starts, offsets = _ragged.locate(self.offsets, np.ascontiguousarray(cells, np.int64))
        taken = Ragged(offsets, np.empty(offsets[-1], self.values.dtype), self.tokens)
        _ragged.gather(self, starts, taken)
        return taken

    def between(self, first: int, stop: int) -> "Ragged":
        offsets = self.offsets[first : stop + 1]
        return Ragged(offsets - offsets[0], self.values[offsets[0] : offsets[-1]], self.tokens)

    def take_unless_all(self, cells: Int64s) -> "Ragged":
        """`cells` are in order, and none comes twice."""
        return self if len(cells) == len(self) else self.take(cells)

    def grouped(self, firsts: Int64s) -> "Ragged":
        """Neighbouring cells joined; `firsts` has each group's first cell, and then the end."""
        return Ragged(np.ascontiguousarray(self.offsets[firsts]), self.values, self.tokens)

    def where(self, marks: Array, other: "Ragged | None" = None) -> "Ragged":
        """The marked cells; the rest are `other`'s, or empty."""
        if marks.all():
            return self
        if other is None:
            kept = self.take(np.flatnonzero(marks))
            return Ragged(offsets_of(self.lengths * marks), kept.values, self.tokens)
        return Ragged.concatenate([other, self]).take(np.arange(len(self)) + len(self) * marks)

    @property
    def has_value(self) -> Array:
        """For each cell, whether it holds more than `.` and padding."""
        return np.diff(offsets_of(~decode(self.values)[1])[self.offsets]) > 0

    def texts(self) -> list[str]:
        return _ragged.texts(self)

    def text(self, cell: int) -> str:
        return self.values[self.offsets[cell] : self.offsets[cell + 1]].tobytes().decode()

    def with_texts(self, texts: Mapping[int, str]) -> "Ragged":
        """Those cells replaced."""
        if not texts:
            return self
        cells, lengths = sorted(texts), np.diff(self.offsets)
        new = [np.frombuffer(texts[cell].encode(), np.uint8) for cell in cells]
        lengths[cells] = [*map(len, new)]
        starts = self.offsets[[0, *(cell + 1 for cell in cells)]].tolist()
        kept = map(slice, starts, self.offsets[[*cells, len(self)]].tolist())
        pieces = zip(map(self.values.__getitem__, kept), [*new, self.values[:0]], strict=True)
        return Ragged.from_lengths(lengths, np.concatenate([*chain.from_iterable(pieces)]))

    def find_in(self, other: "Ragged") -> Int64s:
        """For each cell, the first of the other's that has the same bytes, or -1."""
        return self.numbered_with(other)[0]

    def numbered_with(self, other: "Ragged") -> tuple[Int64s, Int64s]:
        """The same, for the cells of both."""
        return _ragged.find(self, other)

    def text_set(self) -> set[str]:
        return _ragged.text_set(self)


def offsets_of(lengths: Array) -> Int64s:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def expand(lengths: Array) -> tuple[Int64s, Int64s]:
    """For each item of lists with these lengths: which list it is in, and where in that list."""
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(len(owners)) - offsets_of(lengths)[owners]


def first_appearances(keys: list[Array]) -> tuple[Int64s, Int64s, Int64s]:
    """Number the distinct keys by first appearance.

    Returns each item's group, each group's first item, and each item's place in its group.
    """
    order = np.lexsort(keys)
    is_first = np.zeros(len(order), bool)
    is_first[:1] = True
    for key in keys:
        is_first[1:] |= np.diff(key[order]) != 0
    sorted_group = is_first.cumsum() - 1
    group, rank = np.empty_like(order), np.empty_like(order)
    group[order] = order[is_first].argsort().argsort()[sorted_group]
    rank[order] = np.arange(len(order)) - np.flatnonzero(is_first)[sorted_group]
    return group, np.sort(order[is_first]), rank


def narrowest_type(low: int, high: int) -> np.dtype[Any]:
    """The smallest signed integer type that holds both."""
    return np.min_scalar_type(min(low, -high - 1))


def narrowed(integers: Array) -> Array:
    """A copy in the smallest signed type that holds every value."""
    return integers.astype(
        narrowest_type(int(integers.min(initial=0)), int(integers.max(initial=0)))
    )


def encode(integers: Array) -> Array:
    """As coded values, in which the negative numbers make room for `.` and padding."""
    return np.asarray(integers + PADDING * (integers < 0))


def decode(values: Array) -> tuple[Array, NDArray[np.bool_]]:
    """The numbers that coded values stand for, and which of them are `.` or padding."""
    codes = values.view(np.int32) if values.dtype.kind == "f" else values
    absent = (codes == MISSING) | (codes == PADDING)
    if values.dtype.kind == "i" and values.min(initial=0) < PADDING:
        values = np.where(values < PADDING, values - PADDING, values)
    return values, absent


def as_floats(values: Array) -> Array:
    """Coded integers or floats, as coded floats."""
    if values.dtype.kind == "f":
        return values
    numbers, absent = decode(values)
    bits = np.where(absent, values, numbers.astype(np.float32).view(np.int32))
    return bits.astype(np.int32).view(np.float32)
