"""The report's section on the samples."""

from collections.abc import Iterator, Mapping
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import pyarrow as pa

from genarray.core.markup import tag
from genarray.quality.report.charts import Point, scatter
from genarray.quality.report.markup import Marked, table
from genarray.quality.report.measures import (
    FEWEST_MENDEL_ERRORS,
    FEWEST_SAMPLES,
    LIMIT,
    MOST_MENDEL_PERCENT,
    Measure,
    measures,
)
from genarray.quality.totals import SCOPES

_Row = dict[str, Any]
_Finding = tuple[int, str, object, object]  # the sample, the measure, its value and the usual one

_MOST_ROWS, _MOST_OPEN_ROWS = 5000, 40
_COUNTS = {"snps": "SNPs", "insertions": "Ins", "deletions": "Del", "het": "Het", "hom_alt": "Hom"}


def quality_section(stats: pa.Table, duplicates: Mapping[str, str]) -> Iterator[Element]:
    """`duplicates` has a sample's first, if it has any."""
    everything, passing = (stats.take(np.arange(n, len(stats), len(SCOPES))) for n in (0, 1))
    rows, measured = passing.to_pylist(), measures(passing)
    findings = sorted(_findings(rows, measured, duplicates), key=lambda each: each[0])
    flagged = {sample for sample, *_ in findings}
    yield tag("h2", "Samples")
    rule = (
        f"These are of calls that pass their filters. An outlier, in red, lies more than {LIMIT} "
        f"robust standard deviations from the median, or lacks a value that most samples have; "
        f"that takes {FEWEST_SAMPLES} samples or more. A duplicate, a sex other than the declared "
        f"one, and {FEWEST_MENDEL_ERRORS} or more Mendel errors at over {MOST_MENDEL_PERCENT}% of "
        "the sites stand out too. "
    )
    verdict = f"Samples that stand out: {len(flagged):,} of {len(rows):,}."
    yield tag("p", rule, tag("strong", verdict))
    if findings:
        lines = ((rows[sample]["sample"], *rest) for sample, *rest in findings[:_MOST_ROWS])
        yield table(("Outlier", "Measure", "Value", "Expected"), lines)
    yield tag("div", *_charts(rows, measured), class_="charts")
    yield _listing(everything["variants"].to_pylist(), rows, measured, flagged)


def _findings(
    rows: list[_Row], measured: list[Measure], duplicates: Mapping[str, str]
) -> Iterator[_Finding]:
    for each in measured:
        expected = each.expected
        for sample in np.flatnonzero(each.stands_out).tolist():
            value = each.value(sample)
            yield sample, each.title, "none" if value is None else value, expected
    for sample, row in enumerate(rows):
        if row["sex_check"] == "mismatch":
            yield sample, "Sex", row["sex"], row["declared_sex"]
        if row["sample"] in duplicates:
            yield sample, "Duplicate of", duplicates[row["sample"]], ""


def _charts(rows: list[_Row], measured: list[Measure]) -> Iterator[Element]:
    for each in measured:
        points = [
            Point(sample, value, row["sample"], bool(each.stands_out[sample]))
            for sample, row in enumerate(rows)
            if (value := each.value(sample)) is not None
        ]
        yield scatter(each.title, points, "samples, in the store's order")
    for name, title in ("x_hom", "Hom-alt calls on X"), ("y_hom", "Hom-alt calls on Y"):
        if any(row[name] or (name == "x_hom" and row["x_het"]) for row in rows):
            points = [
                Point(row["x_het"], row[name], row["sample"], row["sex_check"] == "mismatch")
                for row in rows
            ]
            yield scatter(title, points, "het calls on X", shows_x=True)


def _listing(
    carried: list[int], rows: list[_Row], measured: list[Measure], flagged: set[int]
) -> Element:
    """Of a large cohort, it has those that stand out before any others."""
    shown = sorted(sorted(range(len(rows)), key=lambda n: n not in flagged)[:_MOST_ROWS])
    sexes = {"declared_sex": "Declared", "sex": "Inferred"}
    sexes = {key: title for key, title in sexes.items() if any(row[key] for row in rows)}

    def line(sample: int) -> list[object]:
        row = rows[sample]
        return [
            Marked(row["sample"], sample in flagged),
            carried[sample],
            *(Marked(each.value(sample), each.stands_out[sample]) for each in measured),
            *(Marked(row[key], row["sex_check"] == "mismatch") for key in sexes),
            *map(row.get, _COUNTS),
        ]

    heading = ["Sample", "All variants", *(each.heading for each in measured), *sexes.values()]
    listed = table([*heading, *_COUNTS.values()], map(line, shown))
    summary = f"{_MOST_ROWS:,} of the samples" if len(shown) < len(rows) else "Every sample"
    is_open = {"open": ""} if len(rows) <= _MOST_OPEN_ROWS else {}
    return tag("details", tag("summary", summary), listed, class_="wide", **is_open)
