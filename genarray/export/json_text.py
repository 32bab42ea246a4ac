"""Arrow values as JSON, a column at a time."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import compute, concatenated, in_one_piece, lengths_of, mapped, whole_lists


def json_of(values: pa.Array) -> pa.Array:
    """Null for a null, and for a number that JSON cannot hold. An object leaves those out."""
    values, kind = in_one_piece(values), values.type
    if pa.types.is_struct(kind):
        members = dict(zip(kind.names, values.flatten(), strict=True))
        return _null_where_null(values, json_object(members))
    if pa.types.is_list(kind):
        return _null_where_null(values, json_list(json_of(values.flatten()), lengths_of(values)))
    if pa.types.is_string(kind):
        if pc.any(pc.match_substring_regex(values, r'["\\\x00-\x1f]')).as_py():
            return mapped(values, lambda text: json.dumps(text, ensure_ascii=False))
        return concatenated('"', values, '"')
    texts = values.cast(pa.string())
    if pa.types.is_floating(kind):
        return compute("if_else", pc.is_finite(values), texts, None)
    return texts


def json_members(columns: dict[str, pa.Array]) -> pa.Array:
    """The inside of an object."""
    members = (
        concatenated(f",{json.dumps(name, ensure_ascii=False)}:", json_of(column)).fill_null("")
        for name, column in columns.items()
        if column.null_count < len(column) or name == next(iter(columns))
    )
    return pc.utf8_slice_codeunits(concatenated(*members), 1)


def json_object(columns: dict[str, pa.Array]) -> pa.Array:
    return concatenated("{", json_members(columns), "}")


def json_list(items: pa.Array, counts: np.ndarray) -> pa.Array:
    """From the items' JSON."""
    lists = whole_lists(items.fill_null("null"), counts)
    return concatenated("[", compute("binary_join", lists, ","), "]")


def _null_where_null(values: pa.Array, texts: pa.Array) -> pa.Array:
    return compute("if_else", values.is_valid(), texts, None) if values.null_count else texts
