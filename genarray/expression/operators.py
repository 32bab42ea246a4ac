"""Arithmetic, comparisons and logic, with bcftools' rules for lists and samples."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import numbers_in
from genarray.core.errors import QueryError
from genarray.core.intervals import Intervals
from genarray.core.ragged import Array, offsets_of
from genarray.expression.strings import match_string
from genarray.expression.values import Operand, Truth, Values

Shape = tuple[int, int]  # rows and samples

ARITHMETIC = {"+": pc.add, "-": pc.subtract, "*": pc.multiply, "/": pc.divide}
LOGIC = ("&", "&&", "AND", "|", "||", "OR")
_ORDER = {"<": pc.less, "<=": pc.less_equal, ">": pc.greater, ">=": pc.greater_equal}
_EQUALITY = {"=": pc.equal, "!=": pc.not_equal}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def as_values(operand: Operand, shape: Shape) -> Values:
    if isinstance(operand, Truth):
        raise QueryError("a comparison cannot be used as a value; join comparisons with && or ||")
    if isinstance(operand, Values):
        return operand
    return Values.single(pa.repeat(operand, shape[0]))


def as_numbers(values: Values) -> pa.Array:
    if values.style == "NUMERIC":
        return numbers_in(values.items)
    if values.is_text:
        raise QueryError("text cannot be used as a number")
    return values.items.cast(pa.float64(), safe=False)


def as_truth(operand: Operand, shape: Shape) -> Truth:
    if isinstance(operand, Values) and operand.style == "FLAG":
        return compare("=", operand, 1, shape)
    if not isinstance(operand, Truth):
        raise QueryError("expected a comparison, such as QUAL>20, where there is only a value")
    return operand


def calculate(symbol: str, left: Operand, right: Operand, shape: Shape) -> Values:
    one, other = _aligned(as_values(left, shape), as_values(right, shape), shape)
    result = one.with_items(ARITHMETIC[symbol](as_numbers(one), as_numbers(other)))
    return replace(result, name=f"{one.name}{other.name}")


def combine(symbol: str, left: Truth, right: Truth) -> Truth:
    """`&` and `|` concern one sample; with `&&` and `||`, each side may be met by another."""
    if symbol in ("AND", "OR"):  # the right side counts only where the left does not settle it
        goes_on = left.rows if symbol == "AND" else ~(left.rows | left.is_void)
        is_void = np.where(goes_on, right.is_void, left.is_void)
        return Truth(np.where(goes_on, right.rows, left.rows), None, is_void)
    rows = left.rows & right.rows if "&" in symbol else left.rows | right.rows
    if not (sides := [side.calls for side in (left, right) if side.calls is not None]):
        return Truth(rows)
    if symbol == "&":
        return Truth.of_calls(left.by_call() & right.by_call(), _shared(left.chosen, right.chosen))
    chosen = left.chosen and right.chosen and left.chosen | right.chosen
    if symbol == "|":
        return Truth(rows, left.by_call() | right.by_call(), chosen=chosen)
    calls = (np.logical_or.reduce(sides) | (symbol == "||")) & rows[:, None]
    return Truth(rows, calls, chosen=None if symbol == "||" else chosen)


def _shared(one: Intervals | None, other: Intervals | None) -> Intervals | None:
    if one and other and not one & other:
        raise QueryError("& tests one sample, but its two sides name different ones; write &&")
    return one & other if one and other else one or other


def compare(symbol: str, left: Operand, right: Operand, shape: Shape) -> Truth:
    """A list matches if any of its values does."""
    symbol = "=" if symbol in ("==", "|=") else symbol
    if isinstance(right, Values) and not isinstance(left, Values) and "~" not in symbol:
        symbol, left, right = _MIRRORED.get(symbol, symbol), right, left
    values = as_values(left, shape)
    if values.style == "CODED" and isinstance(right, int) and symbol in _EQUALITY:
        right = str(right)
    if isinstance(right, str):
        matches = match_string(symbol, values, right)
    else:
        other = as_values(right, shape)
        if values.style == other.style == "GT":
            raise QueryError('GT is compared with a string, as in GT[0]="het" && GT[1]="het"')
        values, other = _aligned(values, other, shape)
        matches = values.how_many(_compare_items(symbol, values, other)) > 0
    if not values.per_sample:
        return Truth(matches)
    return Truth.of_calls(matches.reshape(shape), values.chosen)


def _aligned(one: Values, other: Values, shape: Shape) -> tuple[Values, Values]:
    one, other = _across_samples(one, other, shape)
    if one.per_sample != other.per_sample:
        rows = np.repeat(np.arange(shape[0]), shape[1])
        one, other = (v if v.per_sample else v.taken(rows, True) for v in (one, other))
    counts, chosen = np.maximum(one.counts, other.counts), one.chosen or other.chosen
    first, second = (
        replace(each, offsets=offsets_of(counts), items=each.stretched(counts), chosen=chosen)
        for each in (one, other)
    )
    return first, second


def _across_samples(one: Values, other: Values, shape: Shape) -> tuple[Values, Values]:
    """Where the sides name different samples, a single sample's side is the site's value."""
    if not (one.per_sample and other.per_sample and (one.chosen or other.chosen)):
        return one, other
    if not (one.chosen and other.chosen):
        if one.name == other.name:
            raise QueryError("name the samples on both sides, as in FMT/DP[0]>FMT/DP[1-]")
        return one, other
    if one.chosen.equals(other.chosen):
        return one, other
    if min(one.chosen.size, other.chosen.size) > 1:
        raise QueryError("where two sides name different samples, one must name a single sample")
    firsts = np.arange(shape[0]) * shape[1]
    first, second = (
        each.taken(firsts + chosen.start, False) if chosen.size == 1 else each
        for each, chosen in ((one, one.chosen), (other, other.chosen))
    )
    return first, second


def _compare_items(symbol: str, one: Values, other: Values) -> Array:
    if symbol in _ORDER or one.is_text != other.is_text:
        one, other = (
            each.with_items(as_numbers(each)) if each.style == "NUMERIC" else each
            for each in (one, other)
        )
    tests = _EQUALITY if one.is_text else _ORDER | _EQUALITY
    if one.is_text != other.is_text or symbol not in tests:
        raise QueryError(f"{symbol} cannot compare these: text needs a string in quotes")
    sides = [one.items, other.items]
    if not (one.is_text or all(pa.types.is_integer(side.type) for side in sides)):
        # A stored float has 32 bits, and 0.1 must be equal to it.
        kind = pa.float32() if pa.float32() in (side.type for side in sides) else pa.float64()
        sides = [side.cast(kind, safe=False) for side in sides]
    marks = np.asarray(tests[symbol](*sides).fill_null(False))
    if symbol == "!=":
        marks = marks | (np.asarray(one.items.is_null()) != np.asarray(other.items.is_null()))
    return marks
