"""Arithmetic, comparisons and logic, with bcftools' rules for lists and samples."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.errors import QueryError
from genarray.core.ragged import Array, offsets_of
from genarray.expression.names import genotype_classes
from genarray.expression.values import Operand, Truth, Values

Shape = tuple[int, int]  # rows and samples

ARITHMETIC = {"+": pc.add, "-": pc.subtract, "*": pc.multiply, "/": pc.divide}
LOGIC = ("&", "&&", "AND", "|", "||", "OR")
_ORDER = {"<": pc.less, "<=": pc.less_equal, ">": pc.greater, ">=": pc.greater_equal}
_EQUALITY = {"=": pc.equal, "!=": pc.not_equal}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_GT_WORDS = {word: word for word in ("ref", "alt", "het", "hom", "hap", "mis")}
_GT_WORDS |= {word.lower(): word for word in ("RR", "AA", "RA", "R", "A")}
_GT_SPELLINGS = {"Aa": "Aa", "aA": "Aa", "AR": "RA", "ar": "RA"}
_TYPES = ("snp", "mnp", "indel", "ref", "bnd", "other", "overlap")


def as_values(operand: Operand, shape: Shape) -> Values:
    if isinstance(operand, Truth):
        raise QueryError("a comparison cannot be used as a value; join comparisons with && or ||")
    if isinstance(operand, Values):
        return operand
    return Values.single(pa.repeat(operand, shape[0]))


def as_numbers(values: Values) -> pa.Array:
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
    return one.with_items(ARITHMETIC[symbol](as_numbers(one), as_numbers(other)))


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
        return Truth.of_calls(left.by_call() & right.by_call())
    if symbol == "|":
        return Truth(rows, left.by_call() | right.by_call())
    return Truth(rows, (np.logical_or.reduce(sides) | (symbol == "||")) & rows[:, None])


def compare(symbol: str, left: Operand, right: Operand, shape: Shape) -> Truth:
    """A list matches if any of its values does."""
    symbol = "=" if symbol in ("==", "|=") else symbol
    if isinstance(right, Values) and not isinstance(left, Values) and "~" not in symbol:
        symbol, left, right = _MIRRORED.get(symbol, symbol), right, left
    values = as_values(left, shape)
    if isinstance(right, str):
        matches = _match_text(symbol, values, right)
    else:
        values, other = _aligned(values, as_values(right, shape), shape)
        matches = values.how_many(_compare_items(symbol, values, other)) > 0
    if values.chosen is not None:
        matches &= values.chosen
    return Truth.of_calls(matches.reshape(shape)) if values.per_sample else Truth(matches)


def _aligned(one: Values, other: Values, shape: Shape) -> tuple[Values, Values]:
    if one.per_sample != other.per_sample:
        one, other = (v if v.per_sample else v.for_each_sample(shape[1]) for v in (one, other))
    counts = np.maximum(one.counts, other.counts)
    masks = [each.chosen for each in (one, other) if each.chosen is not None]
    chosen = np.logical_and.reduce(masks) if masks else None
    first, second = (
        replace(each, offsets=offsets_of(counts), items=each.stretched(counts), chosen=chosen)
        for each in (one, other)
    )
    return first, second


def _compare_items(symbol: str, one: Values, other: Values) -> Array:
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


def _match_text(symbol: str, values: Values, text: str) -> Array:
    symbol = "=" if (symbol, values.style) == ("&=", "GT") else symbol
    is_genotype = values.style == "BASES" and symbol in _EQUALITY and re.search("[/|]", text)
    if symbol == "&=" or is_genotype:
        return np.asarray(_match_bases(values, text) != (symbol == "!="))
    if symbol in _ORDER or not (values.is_text or (text == "." and symbol in _EQUALITY)):
        raise QueryError(f'{symbol} cannot compare this with the string "{text}"')
    is_negated = symbol.startswith("!")
    if values.style in ("FILTER", "TYPE"):
        return np.asarray(_match_set(values, text, is_exact="~" not in symbol) != is_negated)
    if "~" in symbol:
        pattern = text.removesuffix("/i")
        try:
            pc.match_substring_regex(pa.array([""]), pattern)
        except pa.ArrowInvalid as error:
            raise QueryError(f'"{text}" is not a regular expression: {error}') from None
        items = values.items.fill_null(".")
        marks = np.asarray(pc.match_substring_regex(items, pattern, ignore_case=pattern != text))
    elif not values.is_text:
        marks = np.asarray(values.items.is_null())
    elif values.style == "GT" and text.isalpha():
        if not (word := _GT_SPELLINGS.get(text) or _GT_WORDS.get(text.lower())):
            raise QueryError(f'"{text}" is no kind of genotype; one is {", ".join(_GT_WORDS)}')
        marks = values.marks(lambda genotype: word in genotype_classes(genotype))
    else:
        marks = values.marks({text, *text.split(",")}.__contains__)
    matches: Array = values.how_many(marks != is_negated) > 0
    return matches


def _match_set(values: Values, text: str, is_exact: bool) -> Array:
    wanted = {*text.split(";")}
    if values.style == "TYPE":
        wanted = {text.lower().removesuffix("s")}
        if not wanted <= {*_TYPES}:
            raise QueryError(f'"{text}" is no TYPE; one is {", ".join(_TYPES)}')
    matches = np.ones(len(values), bool)
    for name in wanted:
        matches &= values.how_many(values.marks(name.__eq__)) > 0
    if is_exact:
        matches &= values.how_many(~values.marks(wanted.__contains__)) == 0
    return matches


def _match_bases(values: Values, text: str) -> Array:
    """`T/C` in either order, `T|C` in this one, and `T` for every allele."""
    if not values.is_text:
        raise QueryError('&= compares alleles, as in resolve(GT, REF, ALT) &= "T/C"')
    wanted = re.split("[/|]", text)
    if len(wanted) == 1:
        return np.asarray(values.how_many(values.marks(text.__eq__)) == values.counts)
    matches: Array = values.counts == len(wanted)
    for place, allele in enumerate(wanted):
        marks = values.marks(allele.__eq__)
        if "|" in text:
            matches &= np.append(marks, False)[np.minimum(values.offsets[:-1] + place, len(marks))]
        else:
            matches &= values.how_many(marks) == wanted.count(allele)
    return matches
