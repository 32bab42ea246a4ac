"""Rows of measurements, their ratios and verdicts, and the Markdown that shows them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

MEGABYTE = 10**6
COLUMNS = ["Workload", "Measurement", "genarray", "Against", "Theirs", "Ratio", "Target", "Result"]


@dataclass(frozen=True)
class Absent:
    """Why there is no figure."""

    status: Literal["skipped", "failed"]
    reason: str

    @classmethod
    def skipped(cls, reason: str) -> "Absent":
        return cls("skipped", reason)

    @classmethod
    def failed(cls, reason: str) -> "Absent":
        return cls("failed", reason)


Figure = float | Absent


class Unit(NamedTuple):
    """How two figures are shown and compared."""

    symbol: Literal["s", "MB", "MB/s", ""]
    bound: Literal["at least", "at most"]
    is_inverse: bool = False


UNITS = {
    # A speed-up: their time over ours.
    "seconds": Unit("s", "at least", is_inverse=True),
    # Our time over theirs, where theirs is work that we have to do as well.
    "overhead": Unit("s", "at most"),
    "bytes": Unit("MB", "at most"),
    "rate": Unit("MB/s", "at least"),
    "count": Unit("", "at most"),
}


@dataclass(frozen=True)
class Row:
    workload: str
    measurement: str
    unit: Literal["seconds", "overhead", "bytes", "rate", "count"]
    ours: Figure
    against: str
    theirs: Figure
    target: float | None = None

    @property
    def absences(self) -> list[Absent]:
        return [figure for figure in (self.ours, self.theirs) if isinstance(figure, Absent)]

    @property
    def ratio(self) -> float | None:
        if isinstance(self.ours, Absent) or isinstance(self.theirs, Absent):
            return None
        return self.theirs / self.ours if UNITS[self.unit].is_inverse else self.ours / self.theirs

    @property
    def result(self) -> str:
        if self.ratio is None:
            failed = any(absent.status == "failed" for absent in self.absences)
            return "failed" if failed else "skipped"
        if self.target is None:
            return ""
        is_floor = UNITS[self.unit].bound == "at least"
        met = self.ratio >= self.target if is_floor else self.ratio <= self.target
        return "met" if met else "missed"

    def cells(self) -> list[str]:
        symbol, bound, _ = UNITS[self.unit]
        suffix = "x" if symbol == "s" else ""
        return [
            self.workload,
            self.measurement,
            self._show(self.ours),
            self.against,
            self._show(self.theirs),
            "" if self.ratio is None else three_digits(self.ratio) + suffix,
            "" if self.target is None else f"{bound} {self.target:g}{suffix}",
            self.result,
        ]

    def _show(self, figure: Figure) -> str:
        if isinstance(figure, Absent):
            return figure.status
        if not (symbol := UNITS[self.unit].symbol):
            return f"{figure:,.0f}"
        if symbol != "s":
            return f"{three_digits(figure / MEGABYTE)} {symbol}"
        return f"{three_digits(figure)} s" if figure >= 1 else f"{three_digits(figure * 1000)} ms"


def three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def markdown(rows: Iterable[Row]) -> str:
    """An aligned table, then the reason for each figure that it lacks."""
    rows = list(rows)
    table = [COLUMNS, *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])
    lines = [f"| {' | '.join(map(str.ljust, cells, widths))} |" for cells in table]
    absences = dict.fromkeys(absent for row in rows for absent in row.absences)
    notes = [f"- {absent.status.capitalize()}: {absent.reason}" for absent in absences]
    return "\n".join([*lines, "", *notes]).rstrip()
