"""`RecordsFilter` and `FilterByValues`."""

import json
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import compute
from genarray.core.ragged import Array
from genarray.core.validation import LIST
from genarray.export.json_text import json_of
from genarray.expression.evaluate import evaluate
from genarray.expression.lunaris import Filter
from genarray.expression.names import BlankTable
from genarray.expression.values import Values
from genarray.lunaris.columns import Column, Plain, numbers_of
from genarray.lunaris.step import Step
from genarray.lunaris.stream import Batch, Stream

MAX_TESTS = 200


def records_filter(step: Step) -> Stream:
    source = step.source()
    if step.has("filter"):
        step.check_arguments("from", "filter")
        return _kept(source, _expression(step, source))
    step.check_arguments("from", "field", "stringValue", "filter")
    field, wanted = step.text("field"), step.text("stringValue")
    step.doubt_field("field", field, source.fields)

    def matches(batch: Batch) -> pa.Array:
        return compute("equal", _strings(step, "field", batch.at([field])), wanted).fill_null(False)

    return _kept(source, matches)


def filter_by_values(step: Step) -> Stream:
    step.check_arguments("from", "path", "values")
    source, path = step.source(), step.path()
    step.doubt_field("path", path[0], source.fields)
    values = step.value("values", LIST)
    wanted = pa.array([text for value in values for text in _json_forms(value)], pa.string())
    kinds = {isinstance(value, str) for value in values if value is not None}

    def matches(batch: Batch) -> pa.Array:
        column = batch.at(path)
        if isinstance(column, Plain) and kinds == {not pa.types.is_string(column.values.type)}:
            step.warn("values", "none has the field's type: a String equals no number")
        return pc.is_in(column.json(), wanted, skip_nulls=True)

    return _kept(source, matches)


def _strings(step: Step, argument: str, column: Column) -> pa.Array:
    if isinstance(column, Plain) and not pa.types.is_string(column.values.type):
        step.warn(argument, "a field that is no String fails every test against a string")
    return column.strings()


def _json_forms(value: object) -> list[str]:
    """Of JSON. A number is equal to itself as an Int and as a Float."""
    if isinstance(value, bool) or not isinstance(value, int | float) or abs(value) > 1e308:
        return [json.dumps(value, ensure_ascii=False, separators=(",", ":"))]
    exact = pa.array([float(value)] if float(value) == value else [], pa.float64())
    return [*json_of(exact).tolist(), *([str(int(value))] if value % 1 == 0 else [])]


def _expression(step: Step, source: Stream) -> Callable[[Batch], Array]:
    with step.blaming("filter"):
        parsed = Filter(step.text("filter"))
    if len(parsed.operands) > MAX_TESTS:
        raise step.error("filter", f"it may have at most {MAX_TESTS} tests")
    for field in dict.fromkeys(field for field, _ in parsed.operands):
        step.doubt_field("filter", field, source.fields)

    def matches(batch: Batch) -> Array:
        def look_up(place: str) -> Values:
            field, is_number = parsed.operands[int(place)]
            column = batch.at([field])
            items = numbers_of(column) if is_number else _strings(step, "filter", column)
            return Values.single(items)

        if not parsed.steps:
            return np.ones(len(batch), bool)
        return evaluate(parsed.steps, look_up, BlankTable(len(batch))).rows

    with step.blaming("filter"):  # so that a bad regular expression is refused now
        matches(Batch(np.empty(0, np.int64), np.empty(0, np.int64), pa.array([], pa.string()), {}))
    return matches


def _kept(source: Stream, test: Callable[[Batch], Array | pa.Array]) -> Stream:
    return source.mapped(lambda batch: batch.take(np.flatnonzero(test(batch))))
