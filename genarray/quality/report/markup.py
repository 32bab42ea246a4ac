"""Builds HTML and SVG as a tree, so that no text can become markup."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

from genarray.export.tables import shown


def tag(name: str, /, *children: Element | str, **attributes: object) -> Element:
    """An attribute's `_` is a hyphen, or at its end nothing."""
    element = Element(name)
    for key, value in attributes.items():
        text = f"{value:.1f}" if isinstance(value, float) else str(value)
        element.set(key.rstrip("_").replace("_", "-"), text)
    for child in children:
        if not isinstance(child, str):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + child
        else:
            element.text = (element.text or "") + child
    return element


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> Element:
    rows = list(rows)
    kinds = [
        "number" if any(isinstance(row[n], int | float) for row in rows) else "text"
        for n in range(len(heading))
    ]

    def line(name: str, cells: Sequence[object]) -> Element:
        pairs = zip(cells, kinds, strict=True)
        return tag("tr", *(tag(name, figure(cell), class_=kind) for cell, kind in pairs))

    body = tag("tbody", *(line("td", row) for row in rows))
    return tag("div", tag("table", tag("thead", line("th", heading)), body), class_="scrolls")


def figure(value: object) -> str:
    if isinstance(value, int) or (isinstance(value, float) and abs(value) >= 1000):
        return f"{value:,.0f}"
    return f"{value:.3g}" if isinstance(value, float) else shown(value)
