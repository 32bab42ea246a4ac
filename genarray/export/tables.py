"""Arrow tables as text: aligned for reading, as TSV, or as JSON."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import as_ragged, compute, text_of
from genarray.core.ragged import Array, Ragged
from genarray.export._tsv import tsv_lines

# A spreadsheet takes such a cell for a formula, or for the start of a quoted one.
_UNSAFE = r"""^(\s*[=+@"'-])"""
_TELLING = b"=+@\"'-\t\r\n"  # a text without any of these is written as it is
# And it would rewrite such a name as a number, a date or a truth value.
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_NUMBER = r"0\d+|\d{12,}|[\d.]+e[+-]?\d+|\d+([-/:.,%]\d*)+"
_ALTERED = rf"(?i)^({_NUMBER}|{_MONTH}-?\d+|\d+-?{_MONTH}|true|false)$"
_GUARDED_NUMBER = r"^'([-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)$"
_SAMPLE_COLUMNS = "sample", "proband"


def row_texts(form: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    """As `tsv`, as `json` or as an aligned `table`."""
    if form == "tsv":
        return tsv_texts(schema.names, batches)
    if form == "json":
        return json_texts(row for batch in batches for row in batch.to_pylist())
    return iter([aligned_text(pa.Table.from_batches(batches, schema))])


def tsv_texts(names: list[str], batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    """Null is an empty cell, and a list is joined by commas."""
    yield tsv_heading(names)
    for batch in batches:
        yield tsv_lines([*map(tsv_cells, names, batch.columns)], len(batch))


def tsv_heading(names: Sequence[str], samples: Sequence[str] = ()) -> bytes:
    """The `samples` head further columns."""
    texts = _as_text(pa.array(names, pa.string())), _unaltered(pa.array(samples, pa.string()))
    return "\t".join(pa.concat_arrays(texts).tolist()).encode() + b"\n"


def json_texts(rows: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    """An array, with an object on each line."""
    separator = "[\n"
    for row in rows:
        yield (separator + json.dumps(_finite(row), ensure_ascii=False)).encode()
        separator = ",\n"
    yield b"[]\n" if separator == "[\n" else b"\n]\n"


def aligned_text(table: pa.Table) -> bytes:
    columns = []
    for field, column in zip(table.schema, table.columns, strict=True):
        cells = [field.name, *map(shown, column.to_pylist())]
        is_number = pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if is_number else cell.ljust(width) for cell in cells])
    return "".join("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True)).encode()


def shown(value: object) -> str:
    """For a person, and harmless to a terminal."""
    if isinstance(value, list):
        return ",".join(map(shown, value)) or "."
    if isinstance(value, float):
        is_count = abs(value) < 1e9 and (2 * value).is_integer()  # of alleles, which may be halves
        return f"{value:.11g}" if is_count else f"{value:.4g}"
    text = "." if value is None else str(value)
    return text if text.isprintable() else repr(text)[1:-1]


def tsv_cells(name: str, column: pa.Array, is_untyped: bool = False) -> tuple[Array, Ragged | None]:
    """As `tsv_lines` takes them. Each different value is spelled once.

    In a column that `is_untyped`, text such as `-0.3` is a number, and so needs no `'`.
    """
    is_whole = pa.types.is_signed_integer(column.type) and not column.null_count
    if is_whole and (numbers := column.to_numpy()).min(initial=0) >= 0:
        return numbers, None
    places = np.arange(len(column))
    is_text = pa.types.is_string(column.type)
    if is_text and name not in _SAMPLE_COLUMNS and not column.null_count:
        text = text_of(column)
        if len(text.translate(None, _TELLING)) == len(text):
            return places, as_ragged(column)
    if is_text or pa.types.is_floating(column.type):
        encoded = pc.dictionary_encode(column, null_encoding="encode")
        places, column = encoded.indices.to_numpy(), encoded.dictionary
    texts = _unaltered(column) if name in _SAMPLE_COLUMNS else _as_text(column)
    if is_untyped and name not in _SAMPLE_COLUMNS:
        texts = pc.replace_substring_regex(texts, _GUARDED_NUMBER, r"\1")
    return places, as_ragged(texts.fill_null(""))


def _unaltered(samples: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(_as_text(samples), _ALTERED, r"'\0")


def _as_text(column: pa.Array) -> pa.Array:
    is_list = pa.types.is_list(column.type)
    is_text = pa.types.is_string(column.type.value_type if is_list else column.type)
    if is_list:
        items = column.values.cast(pa.string()).fill_null(".")
        lists = pa.ListArray.from_arrays(column.offsets, items)
        column = compute("if_else", column.is_valid(), compute("binary_join", lists, ","), None)
    if not is_text:
        return column.cast(pa.string())
    column = pc.replace_substring_regex(column, r"[\t\r\n]", " ")
    return pc.replace_substring_regex(column, _UNSAFE, r"'\1", max_replacements=1)


def _finite(value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
