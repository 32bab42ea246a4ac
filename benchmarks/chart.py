"""Draws the speed-ups of a run."""

from collections.abc import Iterable
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.report import Row, three_digits

_WIN, _LOSS = "#2b6cb0", "#c05621"


def draw(rows: Iterable[Row], path: Path) -> None:
    """As an SVG."""
    timed = [(row, row.ratio) for row in rows if row.unit == "seconds" and row.ratio]
    figure = Figure(figsize=(9, 1 + 0.3 * len(timed)), layout="constrained")
    axes = figure.subplots()
    for place, (row, ratio) in enumerate(timed):
        axes.barh(place, ratio - 1, 0.6, left=1, color=_WIN if ratio >= 1 else _LOSS)
        furthest = max(ratio, row.target or 1, 1)
        axes.text(furthest * 1.08, place, f"{three_digits(ratio)}x", va="center")
        if row.target:
            axes.vlines(row.target, place - 0.42, place + 0.42, color="black")
    labels = [f"{row.workload}: {row.measurement}, against {row.against}" for row, _ in timed]
    axes.set_yticks(range(len(timed)), [label.replace("`", "") for label in labels])
    axes.set(xscale="log", xlabel="Times as fast; a black line is a target")
    axes.set_xlim(right=1.8 * axes.get_xlim()[1])
    axes.set_ylim(len(timed), -1)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.axvline(1, color="grey", linewidth=0.5)
    axes.spines[["top", "right"]].set_visible(False)
    # Text stays text in an SVG, and the same figures give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(path, format="svg", metadata={"Creator": None, "Date": None})
