"""What the parts of an expression evaluate to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from genarray.core.arrow import arrow_values, compute, lengths_of
from genarray.core.fields import Field, FieldType, PartlyNumeric
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array, Ragged, expand, offsets_of


def style_of(field: Field) -> str:
    if field.type is FieldType.FLAG:
        return "FLAG"
    return "NUMERIC" if isinstance(field, PartlyNumeric) else ""


@dataclass(frozen=True)
class Values:
    """A list for each row, or for each sample of each row. One that is absent is a single null."""

    offsets: Int64s
    items: pa.Array
    per_sample: bool = False
    style: str = ""  # GT, FLAG, FILTER, TYPE, BASES, NUMERIC or CODED: each compares its own way
    chosen: Intervals | None = None  # the samples that a subscript left in
    name: str = ""  # equal for the same quantity, whichever samples are chosen
    is_scalar: bool = False  # known to be so in every row
    spelling: Callable[[str], str] | None = None  # as stored, of a string that has to be known

    @classmethod
    def single(cls, items: pa.Array, per_sample: bool = False) -> "Values":
        return cls(np.arange(len(items) + 1), items, per_sample)

    @classmethod
    def of_counts(cls, counts: Int64s, items: pa.Array, per_sample: bool = False) -> "Values":
        if counts.all():
            return cls(offsets_of(counts), items, per_sample)
        owner, element = expand(np.maximum(counts, 1))
        places = pa.array(offsets_of(counts)[owner] + element, mask=counts[owner] == 0)
        return cls(offsets_of(np.maximum(counts, 1)), items.take(places), per_sample)

    @classmethod
    def of_lists(cls, lists: pa.Array) -> "Values":
        return cls.of_counts(lengths_of(lists), lists.flatten())

    @classmethod
    def of_flags(cls, are_set: Array) -> "Values":
        return replace(cls.single(pa.array(are_set.astype(np.int64))), style="FLAG")

    @classmethod
    def of_column(cls, column: Ragged, field: Field, per_sample: bool = False) -> "Values":
        if field.type is FieldType.FLAG:
            return cls.of_flags(column.lengths > 0)
        items = arrow_values(column)
        if field.type is FieldType.DOUBLE:
            items = items.cast(pa.float64())
        return replace(cls.of_counts(column.lengths, items, per_sample), style=style_of(field))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def is_text(self) -> bool:
        return bool(pa.types.is_string(self.items.type))

    @cached_property
    def counts(self) -> Int64s:
        return np.diff(self.offsets)

    def with_items(self, items: pa.Array) -> "Values":
        return replace(self, items=items, style="", spelling=None)

    def marks(self, test: Callable[[str], bool]) -> Array:
        """Which items pass. Each different text is tested once, and a null as `.`."""
        encoded = self.items.fill_null(".").dictionary_encode()
        fits = np.array([test(text) for text in encoded.dictionary.to_pylist()], bool)
        return np.asarray(fits[encoded.indices.to_numpy()])

    def how_many(self, marks: Array) -> Int64s:
        """Of each list's items are marked."""
        return np.diff(offsets_of(marks)[self.offsets])

    def are_absent(self) -> Array:
        if self.style == "FLAG":
            return np.asarray(np.asarray(self.items) == 0)
        absent: Array = self.how_many(np.asarray(self.items.is_valid())) == 0
        return absent

    def picked(self, marks: Array) -> "Values":
        kept = Values.of_counts(self.how_many(marks), self.items.filter(marks))
        return replace(self, offsets=kept.offsets, items=kept.items)

    def joined(self) -> pa.Array:
        """Each list of text, as a VCF has it."""
        lists = pa.LargeListArray.from_arrays(self.offsets, self.items.fill_null("."))
        return compute("binary_join", lists, ",")

    def taken(self, lists: Int64s, per_sample: bool) -> "Values":
        owner, element = expand(self.counts[lists])
        items = self.items.take(self.offsets[lists[owner]] + element)
        return Values(offsets_of(self.counts[lists]), items, per_sample, self.style)

    def stretched(self, counts: Int64s) -> pa.Array:
        """Its items, as lists of these lengths: a single one is repeated, and others padded."""
        if np.array_equal(counts, self.counts):
            return self.items
        owner, element = expand(counts)
        element[self.counts[owner] == 1] = 0
        is_past = element >= self.counts[owner]
        return self.items.take(pa.array(self.offsets[owner] + element, mask=is_past))


@dataclass(frozen=True)
class Truth:
    """Whether each row matches and, for a test of samples, which of them do."""

    rows: Array
    calls: Array | None = None
    is_void: Array | np.bool_ = np.False_  # in a Lunaris filter, it reached a field that is absent
    chosen: Intervals | None = None  # the only samples that it tests

    @classmethod
    def of_calls(cls, calls: Array, chosen: Intervals | None = None) -> "Truth":
        calls = calls if chosen is None else calls & are_chosen(chosen, calls.shape[1])
        return cls(np.asarray(calls.any(axis=1)), calls, chosen=chosen)

    def negated(self) -> "Truth":
        calls = None if self.calls is None else Truth.of_calls(~self.calls, self.chosen).calls
        return Truth(~self.rows, calls, chosen=self.chosen)

    def by_call(self) -> Array:
        return self.rows[:, None] if self.calls is None else self.calls


def are_chosen(chosen: Intervals | None, count: int) -> Array:
    return np.ones(count, bool) if chosen is None else chosen.contain(np.arange(count))


Operand = Values | Truth | int | float | str
