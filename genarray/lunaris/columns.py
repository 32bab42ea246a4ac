"""One field of many records. It may be absent from some, and may be an object with any keys."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import compute, concatenated, first_seen, mapped, numbers_in, whole_lists
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, expand, offsets_of
from genarray.export.json_text import json_of


@dataclass(frozen=True)
class Plain:
    """Values of one type. Where `is_present` is None, a null is an absent field."""

    values: pa.Array
    is_present: Array | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def present(self) -> Array:
        return np.asarray(self.values.is_valid()) if self.is_present is None else self.is_present

    def take(self, rows: Int64s) -> "Plain":
        """The field is absent where the row is -1."""
        present = None if self.is_present is None else np.append(self.is_present, False)[rows]
        return Plain(self.values.take(_indices(rows)), present)

    def between(self, first: int, stop: int) -> "Plain":
        part = slice(first, stop)
        return Plain(self.values[part], None if self.is_present is None else self.is_present[part])

    def json(self) -> pa.Array:
        """Null where it is absent."""
        return compute("if_else", self.present, json_of(self.values).fill_null("null"), None)

    def strings(self) -> pa.Array:
        """Null for what is no string."""
        is_text = pa.types.is_string(self.values.type)
        return self.values if is_text else pa.nulls(len(self), pa.string())

    def cells(self) -> pa.Array:
        """As a TSV has them; null for a null."""
        is_list = pa.types.is_list(self.values.type)
        return json_of(self.values) if is_list else self.values.cast(pa.string())


@dataclass(frozen=True)
class Nested:
    """Each row is absent, an object, or any other value, which `texts` then has as JSON."""

    texts: pa.Array
    is_object: Array
    counts: Int64s  # of each object's members
    keys: pa.Array
    members: "Nested | None"

    @classmethod
    def of(cls, column: "Column") -> "Nested":
        return column if isinstance(column, Nested) else cls.of_json(column.json())

    @classmethod
    def of_json(cls, texts: pa.Array) -> "Nested":
        count = len(texts)
        return cls(texts, np.zeros(count, bool), np.zeros(count, np.int64), _no_texts(0), None)

    @classmethod
    def of_members(cls, counts: Int64s, keys: pa.Array, members: "Nested") -> "Nested":
        return cls(_no_texts(len(counts)), np.ones(len(counts), bool), counts, keys, members)

    @classmethod
    def of_fields(cls, fields: Mapping[str, "Column"], count: int) -> "Nested":
        """An object for each row, with those of the fields that it has."""
        present = np.array([each.present for each in fields.values()], bool)
        present = present.reshape(len(fields), count)
        row, place = np.nonzero(present.T)
        members = cls.end_to_end([cls.of(each) for each in fields.values()])
        keys = pa.array(list(fields), pa.string()).take(place)
        return cls.of_members(present.sum(axis=0), keys, members.take(place * count + row))

    @classmethod
    def end_to_end(cls, parts: Sequence["Nested"]) -> "Nested":
        parts = [cls.of_json(_no_texts(0)), *parts]
        members = [each.members for each in parts if each.members is not None]
        return cls(
            pa.concat_arrays([each.texts for each in parts]),
            np.concatenate([each.is_object for each in parts]),
            np.concatenate([each.counts for each in parts]),
            pa.concat_arrays([each.keys for each in parts]),
            cls.end_to_end(members) if members else None,
        )

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def present(self) -> Array:
        present: Array = self.is_object | np.asarray(self.texts.is_valid())
        return present

    def take(self, rows: Int64s) -> "Nested":
        counts = np.append(self.counts, 0)[rows]
        owner, place = expand(counts)
        places = offsets_of(self.counts)[rows[owner]] + place
        return Nested(
            self.texts.take(_indices(rows)),
            np.append(self.is_object, False)[rows],
            counts,
            self.keys.take(places),
            None if self.members is None else self.members.take(places),
        )

    def between(self, first: int, stop: int) -> "Nested":
        return self.take(np.arange(first, stop))

    def member(self, key: str) -> "Nested":
        if self.members is None:
            return Nested.of_json(_no_texts(len(self)))
        found, places = np.flatnonzero(compute("equal", self.keys, key)), np.full(len(self), -1)
        places[expand(self.counts)[0][found]] = found
        return self.members.take(places)

    def json(self) -> pa.Array:
        members = _no_texts(0) if self.members is None else self.members.json()
        pairs = whole_lists(concatenated(json_of(self.keys), ":", members), self.counts)
        objects = concatenated("{", compute("binary_join", pairs, ","), "}")
        return compute("if_else", self.is_object, objects, self.texts)

    def strings(self) -> pa.Array:
        is_string = pc.starts_with(self.texts, '"').fill_null(False)
        return mapped(compute("if_else", is_string, self.texts, None), json.loads)

    def cells(self) -> pa.Array:
        texts = self.json()
        texts = compute("if_else", compute("equal", texts, "null"), None, texts)
        return pc.coalesce(self.strings(), texts)


Column = Plain | Nested


def merged(first: Column, second: Column) -> Column:
    """Objects merge, key by key. Otherwise the first wins wherever it is present."""
    match first, second:
        case Plain(one), Plain(other) if one.type == other.type:
            return Plain(pc.if_else(first.present, one, other), first.present | second.present)
    return _merged_trees(Nested.of(first), Nested.of(second))


def _merged_trees(first: Nested, second: Nested) -> Nested:
    is_used = ~first.present | (first.is_object & second.is_object)
    second = second.take(np.where(is_used, np.arange(len(first)), -1))
    texts, is_object = pc.coalesce(first.texts, second.texts), first.is_object | second.is_object
    if first.members is None or second.members is None:
        rich = second if first.members is None else first
        return Nested(texts, is_object, rich.counts, rich.keys, rich.members)
    owners = np.concatenate([expand(each.counts)[0] for each in (first, second)])
    order = owners.argsort(kind="stable")
    keys = pa.concat_arrays([first.keys, second.keys]).take(order)
    numbers, firsts = first_seen(owners[order], keys)
    places, is_second = np.full((2, len(firsts)), -1), order >= len(first.keys)
    places[is_second.astype(int), numbers] = order - is_second * len(first.keys)
    members = _merged_trees(first.members.take(places[0]), second.members.take(places[1]))
    counts = np.bincount(owners[order][firsts], minlength=len(first))
    return Nested(texts, is_object, counts, keys.take(firsts), members)


def under(path: Sequence[str], column: Column) -> Column:
    """Inside objects with those keys, wherever it is present."""
    rows = np.where(column.present, np.arange(len(column)), -1)
    for key in reversed(path):
        column = Nested.of_fields({key: column}, len(rows)).take(rows)
    return column


def numbers_of(column: Column) -> pa.Array:
    """Text is converted. Null for what is no number."""
    if isinstance(column, Plain) and not pa.types.is_string(kind := column.values.type):
        is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind)
        return column.values if is_number else pa.nulls(len(column), pa.float64())
    return numbers_in(column.cells())


def _indices(rows: Int64s) -> pa.Array:
    """Null for -1. Arrow is slow to convert a mask itself."""
    valid, rows = np.packbits(rows >= 0, bitorder="little"), np.ascontiguousarray(rows, np.int64)
    return pa.Array.from_buffers(pa.int64(), len(rows), [pa.py_buffer(valid), pa.py_buffer(rows)])


def _no_texts(count: int) -> pa.Array:
    return pa.nulls(count, pa.string())
