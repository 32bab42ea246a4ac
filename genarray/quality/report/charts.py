"""The report's charts, as SVG."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from genarray.core.markup import tag
from genarray.quality.report.markup import figure

_MOST_LABELS, _LONGEST_LABEL = 5, 18
_LANE = 14
_ABOVE = 22  # pixels from the last tick to the infinite values
_DIGIT = 7  # pixels, in the widest of the usual fonts


class Point(NamedTuple):
    x: float
    y: float
    name: str
    is_outlier: bool = False


class Bar(NamedTuple):
    lane: int
    start: float
    stop: float
    style: str
    title: str


class _Axis(NamedTuple):
    """From values to pixels."""

    ticks: list[float]
    first: float
    last: float

    def __call__(self, value: float) -> float:
        if value == math.inf:
            return self.last - _ABOVE
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return self.first + share * (self.last - self.first)

    def across(self, left: float, right: float) -> Iterator[Element]:
        """As a vertical axis."""
        for tick in self.ticks:
            yield tag("line", x1=left, x2=right, y1=self(tick), y2=self(tick), class_="grid")
            yield _text(_short(tick), left - 6, self(tick) + 4, "end")

    def along(self, top: float, bottom: float) -> Iterator[Element]:
        for tick in self.ticks:
            yield tag("line", x1=self(tick), x2=self(tick), y1=top, y2=bottom, class_="grid")
            yield _text(_short(tick), self(tick), bottom + 15)


def _ticks(values: Sequence[float], least_step: float = 0) -> list[float]:
    low, high = min(values), max(values)
    rough = max((high - low) / 4 or abs(high) / 4 or 1, least_step)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * n for n in (1, 2, 5, 10) if power * n >= rough)
    start = math.floor(low / step)
    return [n * step for n in range(start, max(math.ceil(high / step), start + 1) + 1)]


def scatter(title: str, points: Sequence[Point], x_title: str, shows_x: bool = False) -> Element:
    width, height, top, bottom = 340, 210, 14, 172
    is_whole = all(isinstance(point.y, int) for point in points)
    finite = [point.y for point in points if point.y < math.inf]
    has_infinite = len(finite) < len(points)
    y = _Axis(_ticks(finite or [0], is_whole), bottom, top + _ABOVE * has_infinite)
    left = max(52, 10 + _DIGIT * max(len(_short(tick)) for tick in y.ticks))
    xs = [point.x for point in points]
    ticks, margin = (_ticks([0, *xs], 1), 14) if shows_x else ([-1, max(xs) + 1], 8)
    x = _Axis(ticks, left, width - margin)
    marks = [*y.across(left, x.last), *(x.along(top, bottom) if shows_x else ())]
    if has_infinite:
        marks.append(_text(figure(math.inf), left - 6, top + 4, "end"))
    marks.append(_text(x_title, (left + width) / 2, height - 5))
    # Of a large cohort's ordinary points, one for each pixel is enough.
    drawn = {(round(x(p.x)), round(y(p.y)), p.is_outlier): p for p in points}
    for point in sorted(drawn.values(), key=lambda point: point.is_outlier):
        note = tag("title", f"{point.name}: {figure(point.y)}")
        style, radius = ("outlier", 4) if point.is_outlier else ("point", 2.6)
        marks.append(tag("circle", note, cx=x(point.x), cy=y(point.y), r=radius, class_=style))
    labelled: list[Point] = []
    for point in (point for point in points if point.is_outlier):
        is_free = all(abs(y(point.y) - y(other.y)) > 11 for other in labelled)
        if is_free and len(labelled) < _MOST_LABELS:
            labelled.append(point)
            side, anchor = (-7, "end") if x(point.x) > width / 2 else (7, "start")
            text = point.name[: _LONGEST_LABEL - 1] + "…" * (len(point.name) >= _LONGEST_LABEL)
            place = {"x": x(point.x) + side, "y": y(point.y) + 4, "text_anchor": anchor}
            marks.append(tag("text", text, class_="label", **place))
    return _figure(title, width, height, marks)


def stacked_bars(title: str, names: Sequence[str], series: dict[str, Sequence[int]]) -> Element:
    width, height, left, bottom = 1040, 240, 60, 212
    totals = [sum(each) for each in zip(*series.values(), strict=True)]
    y, room = _Axis(_ticks([0, *totals], 1), bottom, 22), (width - left) / len(names)
    marks, keys = [*y.across(left, width)], {kind: f"kind{n}" for n, kind in enumerate(series)}
    for place, (name, total) in enumerate(zip(names, totals, strict=True)):
        middle, below = left + room * (place + 0.5), 0
        for kind, counts in series.items():
            above = below + counts[place]
            box = {"x": middle - 0.36 * room, "width": 0.72 * room, "y": y(above)}
            note = tag("title", f"{kind}: {counts[place]:,}")
            marks.append(tag("rect", note, height=y(below) - y(above), class_=keys[kind], **box))
            below = above
        marks.append(_text(name, middle, bottom + 17))
        marks.append(_text(f"{total:,}", middle, y(total) - 5))
    return _figure(title, width, height, marks, keys)


def timeline(
    title: str, lanes: Sequence[str], bars: Sequence[Bar], keys: dict[str, str]
) -> Element:
    width, left, top = 1040, 70, 6
    bottom = top + _LANE * len(lanes)
    x = _Axis(_ticks([0, *(bar.stop for bar in bars)]), left, width - 20)
    marks = [*x.along(top, bottom), _text("seconds", (left + width) / 2, bottom + 32)]
    for lane, name in enumerate(lanes):
        marks.append(_text(name, left - 8, top + _LANE * lane + 11, "end"))
    for bar in bars:
        box = {"x": x(bar.start), "width": max(x(bar.stop) - x(bar.start), 1.0)}
        note, y = tag("title", bar.title), top + _LANE * bar.lane + 1
        marks.append(tag("rect", note, y=y, class_=bar.style, **box, height=_LANE - 2))
    return _figure(title, width, bottom + 38, marks, keys)


def _figure(
    title: str, width: int, height: int, marks: list[Element], keys: dict[str, str] | None = None
) -> Element:
    legend = (tag("span", tag("i", class_=style), name) for name, style in (keys or {}).items())
    chart = tag("svg", *marks, viewBox=f"0 0 {width} {height}", role="img", aria_label=title)
    return tag("figure", tag("figcaption", title, *legend), chart)


def _text(text: str, x: float, y: float, anchor: str = "middle") -> Element:
    return tag("text", text, x=x, y=y, text_anchor=anchor)


def _short(value: float) -> str:
    for scale, unit in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if abs(value) >= scale:
            return f"{value / scale:.6g}{unit}"
    return f"{value:.6g}"
