"""Columns as text, and as Arrow sees them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from genarray.core.genotypes import SEPARATORS, allele_of, separator_of
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged, decode, offsets_of

_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"


def as_arrow_strings(text: Ragged) -> pa.Array:
    buffers = pa.py_buffer(text.offsets), pa.py_buffer(text.values)
    return pa.LargeStringArray.from_buffers(len(text), *buffers)


def arrow_booleans(marks: Array) -> pa.Array:
    return pa.Array.from_buffers(pa.bool_(), len(marks), [None, _bits(marks)])


def _bits(marks: Array) -> pa.Buffer:
    """Arrow's own packing takes many times as long."""
    return pa.py_buffer(np.packbits(marks, bitorder="little"))


def distinct_texts(text: Ragged) -> tuple[list[str], Int64s]:
    """Each different text, and which of them each cell has."""
    encoded = as_arrow_strings(text).dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(np.int64)


def number_keys(keys: pa.Array) -> tuple[Int64s, Int64s]:
    """Number the distinct keys as they come. Returns each row's number, and each's first row."""
    if keys.type == pa.binary() and len(keys):  # Arrow's own table is slow to grow
        _, offsets, content = keys.buffers()
        bounds = np.frombuffer(offsets, np.int32, len(keys) + 1, 4 * keys.offset).astype(np.int64)
        cells = Ragged(bounds, np.frombuffer(content or b"", np.uint8))
        firsts = cells.find_in(cells)
        is_first = firsts == np.arange(len(keys))
        return (is_first.cumsum() - 1)[firsts], np.flatnonzero(is_first)
    numbers = keys.dictionary_encode().indices.to_numpy()
    is_first = np.diff(np.maximum.accumulate(numbers), prepend=-1) > 0
    return numbers.astype(np.int64), np.flatnonzero(is_first)


def first_seen(groups: Int64s, texts: pa.Array) -> tuple[Int64s, Int64s]:
    """The same for pairs."""
    codes = texts.dictionary_encode().indices.to_numpy()
    return number_keys(pa.array(groups * len(codes) + codes))


def first_repeat(groups: Int64s, texts: pa.Array) -> int | None:
    """The first row whose pair an earlier row has."""
    repeats = np.flatnonzero(first_seen(groups, texts)[0] != np.arange(len(texts)))
    return int(repeats[0]) if len(repeats) else None


def as_ragged(strings: pa.Array) -> Ragged:
    strings = strings.cast(pa.large_string())
    _, offsets, text = strings.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(strings) + 1, 8 * strings.offset)
    return Ragged(bounds, np.frombuffer(text or b"", np.uint8))


def in_one_piece(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def names_at(names: Sequence[str], places: Array) -> pa.Array:
    """For a list of which few may be used."""
    if len(names) > len(places):
        used, places = np.unique(places, return_inverse=True)
        names = [names[number] for number in used.tolist()]
    return pa.array(names, pa.string()).take(places)


def lines_of(strings: pa.Array) -> bytes:
    return text_of(concatenated(strings, "\n"))


def text_of(strings: pa.Array) -> bytes:
    """End to end."""
    text = as_ragged(strings)
    return text.values[text.offsets[0] : text.offsets[-1]].tobytes()


def as_lists(items: pa.Array, counts: Array) -> pa.Array:
    """A list without items is null."""
    return lists_at(items, offsets_of(counts))


def lists_at(items: pa.Array, offsets: Int64s) -> pa.Array:
    """The same, for lists that start at those offsets."""
    are_empty = offsets[1:] == offsets[:-1]
    mask = arrow_booleans(are_empty) if are_empty.any() else None
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), items, mask=mask)


def whole_lists(items: pa.Array, counts: Array) -> pa.Array:
    """A list without items is empty."""
    return pa.ListArray.from_arrays(pa.array(offsets_of(counts), pa.int32()), items)


def lengths_of(lists: pa.Array) -> Int64s:
    """0 for a null."""
    lengths: Int64s = lists.value_lengths().fill_null(0).to_numpy().astype(np.int64)
    return lengths


def concatenated(*parts: pa.Array | str) -> pa.Array:
    """Row by row; null where any part is."""
    return compute("binary_join_element_wise", *parts, "")


def mapped(items: pa.Array, spell: Callable[[Any], str | None]) -> pa.Array:
    """`spell` is asked once about each different item."""
    encoded = items.dictionary_encode()
    texts = pa.array(map(spell, encoded.dictionary.to_pylist()), pa.string())
    return texts.take(encoded.indices)


def arrow_values(column: Ragged) -> pa.Array:
    """All its coded values, as numbers or as text; null for `.`."""
    numbers, absent = decode(column.values)
    buffers = [
        _bits(~absent) if absent.any() else None,
        pa.py_buffer(np.ascontiguousarray(numbers)),
    ]
    items = pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)
    if column.tokens is None:
        return items
    return as_arrow_strings(column.tokens).take(items).cast(pa.string())


def numbers_in(texts: pa.Array) -> pa.Array:
    """As 64-bit floats; null for a text that is no number."""
    import pyarrow.compute as pc

    texts = pc.ascii_trim_whitespace(texts)
    is_number = pc.match_substring_regex(texts, _NUMBER)
    return pc.if_else(is_number, texts, pa.scalar(None, texts.type)).cast(pa.float64())


def item_texts(
    column: Ragged, spell_float: Callable[[float], str | None] | None = None
) -> pa.Array:
    """The same as text. By default a float has the digits that it needs."""
    items = arrow_values(column)
    if spell_float and pa.types.is_floating(items.type):
        return mapped(items, spell_float)
    return items.cast(pa.string())


def genotype_texts(column: Ragged) -> pa.Array:
    """As they were written; null for a call without GT."""
    encoded = pa.array(column.values).dictionary_encode()
    codes = encoded.dictionary.to_numpy()
    pairs = zip(separator_of(codes).tolist(), allele_of(codes).tolist(), strict=True)
    texts = [SEPARATORS[before] + ("." if allele < 0 else str(allele)) for before, allele in pairs]
    alleles = pa.array(texts, pa.string()).take(encoded.indices)
    return compute("binary_join", as_lists(alleles, column.lengths), "")


def compute(function: str, *arguments: Any) -> pa.Array:
    """Strings and None are given their type, which Arrow is slow to infer."""
    import pyarrow.compute  # slow to import, and of no use to a load

    typed = [pa.scalar(a, pa.string()) if a is None or isinstance(a, str) else a for a in arguments]
    return pyarrow.compute.call_function(function, typed)
