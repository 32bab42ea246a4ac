"""Brings each segment's columns to the types that the store as a whole has for them."""

from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa

from genarray.core.arrow import as_arrow_strings, numbers_in
from genarray.core.batch import Records
from genarray.core.fields import GT, Field, FieldType, is_per_call
from genarray.core.ragged import MISSING, PADDING, Array, Ragged, as_floats, decode, encode
from genarray.scan import _tokens

_MOST = 2**31 - 128  # which a 32-bit float holds exactly


def conformed(
    records: Records, fields: Mapping[str, Field], are_lists: Callable[[Field, Array], Array]
) -> Records:
    """Text becomes tokens, a flag a 1, and numbers floats or tokens if other loads had those."""
    columns = dict(records.columns)
    for key in columns.keys() & fields.keys() - {GT}:
        field, column = fields[key], columns[key]
        if field.type is FieldType.FLAG:
            is_set = column.lengths > 0
            columns[key] = Ragged.from_lengths(is_set, np.ones(is_set.sum(), np.int8))
        elif column.is_text:
            sizes = records.cells["size"] if is_per_call(key) else np.ones(len(records))
            splits = are_lists(field, records.cells).view(np.uint8)
            columns[key] = _tokens.tokenise(column, sizes.astype(np.int64), splits)
        else:
            columns[key] = as_field(column, field)
    return Records(records.cells, columns)


def as_field(numbers: Ragged, field: Field) -> Ragged:
    """Coded numbers, in the field's type."""
    if field.type.has_tokens and numbers.tokens is None:
        return _as_tokens(numbers)
    if field.type is FieldType.FLOAT:
        return Ragged(numbers.offsets, as_floats(numbers.values))
    return numbers


def as_numbers(column: Ragged) -> Ragged:
    """Tokens become integers if all are whole, else floats; `.` if they are no numbers."""
    if column.tokens is None:
        return column
    found = numbers_in(as_arrow_strings(column.tokens))
    numbers = found.fill_null(0).to_numpy()
    if are_whole := bool(((numbers == np.floor(numbers)) & (np.abs(numbers) < 2**53)).all()):
        codes = encode(numbers.astype(np.int64))
    else:
        codes = found.fill_null(0).cast(pa.float32(), safe=False).to_numpy().view(np.int32)
    codes = np.append(np.where(found.is_valid(), codes, MISSING), [PADDING, MISSING])[column.values]
    return Ragged(column.offsets, codes if are_whole else codes.astype(np.int32).view(np.float32))


def as_integers(column: Ragged) -> Ragged:
    """Of 32 bits at most. Floats are rounded, and what is no number is `.`."""
    column = as_numbers(column)
    if column.values.dtype.kind == "i":
        is_narrow = column.values.itemsize <= 4
        return column if is_narrow else Ragged(column.offsets, column.values.clip(-_MOST, _MOST))
    numbers, absent = decode(column.values)
    whole = np.nan_to_num(np.rint(numbers), nan=0).clip(-_MOST, _MOST).astype(np.int32)
    whole = np.where(np.isnan(numbers), MISSING, encode(whole))
    return Ragged(column.offsets, np.where(absent, column.values.view(np.int32), whole))


def blank_column(field: Field) -> Ragged:
    """No cells, of the type that `conformed` gives."""
    blank = Ragged.empty(0, np.float32 if field.type is FieldType.FLOAT else np.int8)
    if field.type.has_tokens and field.key != GT:
        return Ragged(blank.offsets, blank.values, Ragged.empty(0, np.uint8))
    return blank


def _as_tokens(column: Ragged) -> Ragged:
    numbers, absent = decode(column.values)
    distinct, tokens = np.unique(np.where(absent, 0, numbers), return_inverse=True)
    codes = column.values.view(np.int32) if column.values.dtype.kind == "f" else column.values
    texts = Ragged.from_texts(pa.array(distinct).cast(pa.string()).to_pylist())
    return Ragged(column.offsets, np.where(absent, codes, tokens).astype(np.int32), texts)
