"""Compares values with a string or a regular expression."""

import re
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import compute
from genarray.core.errors import GenarrayWarning, QueryError
from genarray.core.ragged import Array
from genarray.expression.names import genotype_classes
from genarray.expression.values import Values

_GT_WORDS = {word: word for word in ("ref", "alt", "het", "hom", "hap", "mis")}
_GT_WORDS |= {word.lower(): word for word in ("RR", "AA", "RA", "R", "A")}
_GT_SPELLINGS = {"Aa": "Aa", "aA": "Aa", "AR": "RA", "ar": "RA"}
_TYPES = ("snp", "mnp", "indel", "ref", "bnd", "other", "overlap")
# A comma before a space is punctuation, and ClinVar writes its spaces as underscores.
_OR = re.compile(r"(?<!\\),(?![ _])")
_NO_LITERAL = re.compile(r"\{[0-9,]*+\}|\[\^[^]]*+\]?")


def match_string(symbol: str, values: Values, text: str) -> Array:
    """For each list, whether any of its values meets the comparison."""
    symbol = "=" if (symbol, values.style) == ("&=", "GT") else symbol
    is_equality, is_negated = symbol in ("=", "!="), symbol.startswith("!")
    if symbol == "&=" or (values.style == "BASES" and is_equality and re.search("[/|]", text)):
        return np.asarray(_match_bases(values, text) != is_negated)
    if symbol[0] in "<>" or not (values.is_text or (text == "." and is_equality)):
        raise QueryError(f'{symbol} cannot compare this with the string "{text}"')
    if values.style in ("FILTER", "TYPE"):
        return np.asarray(_match_set(values, text, is_equality) != is_negated)
    together: Array | bool = False  # several values of the list match, with their commas
    if not is_equality:
        marks, together = _match_pattern(values, text)
    elif not values.is_text:
        marks = np.asarray(values.items.is_null())
    elif values.style == "GT" and text.replace(",", "").isalpha():
        words = {*map(_genotype_word, text.split(","))}
        marks = values.marks(lambda genotype: not words.isdisjoint(genotype_classes(genotype)))
    else:
        marks, together = _match_any(values, text)
    if is_negated:
        return np.asarray((values.how_many(~marks) > 0) & np.logical_not(together))
    return np.asarray((values.how_many(marks) > 0) | together)


def _genotype_word(text: str) -> str:
    if not (word := _GT_SPELLINGS.get(text) or _GT_WORDS.get(text.lower())):
        raise QueryError(f'"{text}" is no kind of genotype; one is {", ".join(_GT_WORDS)}')
    return word


def _match_pattern(values: Values, text: str) -> tuple[Array, Array | bool]:
    pattern = text.removesuffix("/i")

    def search(texts: pa.Array, flags: str = "") -> Array:
        found = pc.match_substring_regex(texts, flags + pattern, ignore_case=pattern != text)
        return np.asarray(found.fill_null(False))

    try:
        search(pa.array([""]))
    except pa.ArrowInvalid as error:
        raise QueryError(f'"{text}" is not a regular expression: {error}') from None
    # A genotype's dots are its text, which GT~"\." looks for.
    marks = search(values.items.fill_null(".") if values.style == "GT" else values.items)
    if "," not in _NO_LITERAL.sub("", pattern) or len(values.items) == len(values):
        return marks, False
    joined = values.joined()
    phrases = pc.replace_substring_regex(joined, ",([^ _])", "\n\\1")
    return marks, (values.counts > 1) & (search(joined) | search(phrases, "(?m)"))


def _match_any(values: Values, text: str) -> tuple[Array, Array | bool]:
    """As in bcftools, commas part the alternatives."""
    wanted = {each.replace("\\,", ",") for each in _OR.split(text)}
    if spelling := values.spelling:
        meant = {*map(spelling, wanted)}
        if values.style == "CODED":  # one column may have several words for the same thing
            return values.marks(lambda each: spelling(each) in meant), False
        return values.marks(meant.__contains__), False
    marks = values.marks({text, *wanted}.__contains__)
    if "," not in text:
        return marks, False
    joined = values.joined()
    if len(wanted) > 1 and pc.any(compute("equal", joined, text)).as_py():
        note = (
            f'a comma in "{text[:60]}" means "or"; to match only that very text, write \\, for it'
        )
        warnings.warn(note, GenarrayWarning, stacklevel=1)
    if not (phrases := "|".join(re.escape(each) for each in wanted if "," in each)):
        return marks, False
    found = pc.match_substring_regex(joined, f"(?:^|,)(?:{phrases})(?:$|,[^ _])")
    return marks, (values.counts > 1) & np.asarray(found)


def _match_set(values: Values, text: str, is_exact: bool) -> Array:
    wanted = {*map(values.spelling or str, text.split(";"))}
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
    for place, allele in enumerate(wanted if matches.any() else ()):
        marks = values.marks(allele.__eq__)
        if "|" in text:
            matches &= np.append(marks, False)[np.minimum(values.offsets[:-1] + place, len(marks))]
        else:
            matches &= values.how_many(marks) == wanted.count(allele)
    return matches
