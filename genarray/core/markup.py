"""Builds HTML and SVG as a tree, so that no text can become markup."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, tostring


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


def grid(rows: Iterable[Sequence[str]], heading: Sequence[str] = ()) -> Element:
    """A plain table, which a notebook styles itself. The first cell of a row names it."""

    def line(cells: Sequence[str], names: int) -> Element:
        kinds = ("th" if place < names else "td" for place in range(len(cells)))
        pairs = zip(kinds, cells, strict=True)
        return tag("tr", *(tag(kind, cell, style="text-align: left") for kind, cell in pairs))

    head = [tag("thead", line(heading, len(heading)))] if heading else []
    return tag("table", *head, tag("tbody", *(line(row, 1) for row in rows)))


def notebook_html(title: str, *parts: Element) -> str:
    # Jupyter would typeset what stands between two $ as a formula.
    whole = tag("div", tag("strong", title), *parts, class_="tex2jax_ignore mathjax_ignore")
    return tostring(whole, "unicode", method="html")
