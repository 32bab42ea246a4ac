"""Combines allele-specific annotations, which are text with a list for each allele."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from genarray.core.errors import QueryError
from genarray.genomicsdb.config.settings import VidField

Number = int | float


class AlleleOrder(NamedTuple):
    sources: list[int]  # the call's allele, or -1, for each of the record's
    any_allele: int


Call = tuple[str, AlleleOrder, int, int]
"""Its text, how its alleles renumber, its place among its file's samples, and their number."""


class NestedField:
    def __init__(self, entry: VidField, is_histogram: bool) -> None:
        self._entry, self._is_histogram = entry, is_histogram
        self._outer, self._inner = (*entry.delimiters, *("|", ",")[len(entry.delimiters) :])[:2]
        self._are_floats = [kind == "float" for kind in entry.types]

    def combine(self, calls: Sequence[Call]) -> str:
        totals: list[dict[Number, Number]] = []
        for text, order, share, shares in calls:
            lists = self._in_order(text.split(self._outer), order)
            totals += [defaultdict(int) for _ in range(len(lists) - len(totals))]
            for total, items in zip(totals, lists, strict=False):
                for key, value in self._pairs(items):
                    if isinstance(value, float):
                        total[key] = _float32(total[key] + _float32(value / shares))
                    else:
                        total[key] += value // shares + (share < value % shares)
        if not any(totals):
            return ""
        return self._outer.join(map(self._spell, totals))

    def _in_order(self, lists: list[str], order: AlleleOrder) -> list[str]:
        length = self._entry.lengths[0]
        if length not in ("A", "R") or len(self._entry.lengths) == 1:
            return lists
        skipped = int(length == "A")
        lacking = order.any_allele if self._entry.remap_missing_with_non_ref else -1
        places = [(own if own >= 0 else lacking) - skipped for own in order.sources[skipped:]]
        return [lists[place] if 0 <= place < len(lists) else "" for place in places]

    def _pairs(self, items: str) -> list[tuple[Number, Number]]:
        """Each bin and its count, or each place in the list and its value."""
        texts = items.split(self._inner)
        numbers = [self._number(text, place) for place, text in enumerate(texts)]
        pairs = zip(numbers[::2], numbers[1::2], strict=False)
        return [
            (key, value)
            for key, value in (pairs if self._is_histogram else enumerate(numbers))
            if key is not None and value is not None
        ]

    def _number(self, text: str, place: int) -> Number | None:
        if text in ("", ".") or text.lower() == "nan":
            return None
        try:
            if self._are_floats[place % len(self._are_floats)]:
                return _float32(float(text))
            return int(text) if text.lstrip("-+").isdecimal() else int(float(text))
        except (ValueError, OverflowError):
            raise QueryError(f"{self._entry.vcf_name} must hold numbers, not {text!r}") from None

    def _spell(self, total: dict[Number, Number]) -> str:
        numbers: list[Number | None]
        if self._is_histogram:
            numbers = [number for pair in sorted(total.items()) for number in pair]
        else:
            numbers = [total.get(place) for place in range(int(max(total, default=-1)) + 1)]
        return self._inner.join(map(_text, numbers))


def _float32(number: float) -> float:
    return float(np.float32(number)) if abs(number) < 3.4e38 else math.copysign(math.inf, number)


def _text(number: Number | None) -> str:
    return "" if number is None else f"{number:.3f}" if isinstance(number, float) else str(number)
