"""The report's tables and numbers."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from genarray.core.markup import tag
from genarray.export.tables import shown


class Marked(NamedTuple):
    """A cell that may stand out."""

    value: object
    is_marked: bool


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> Element:
    def as_marked(cells: Sequence[object]) -> list[Marked]:
        return [each if isinstance(each, Marked) else Marked(each, False) for each in cells]

    lines = [*map(as_marked, rows)]
    kinds = [
        "number" if any(isinstance(row[n].value, int | float) for row in lines) else "text"
        for n in range(len(heading))
    ]

    def line(name: str, cells: list[Marked]) -> Element:
        texts = (tag("mark", figure(v)) if is_marked else figure(v) for v, is_marked in cells)
        pairs = zip(texts, kinds, strict=True)
        return tag("tr", *(tag(name, text, class_=kind) for text, kind in pairs))

    head = tag("thead", line("th", as_marked(heading)))
    body = tag("tbody", *(line("td", row) for row in lines))
    return tag("div", tag("table", head, body), class_="scrolls")


def figure(value: object) -> str:
    if value == math.inf:
        return "∞"
    if isinstance(value, int) or (isinstance(value, float) and abs(value) >= 1000):
        return f"{value:,.0f}"
    return f"{value:.3g}" if isinstance(value, float) else shown(value)
