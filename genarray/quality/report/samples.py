"""The report's section on the samples."""

from collections.abc import Callable, Iterator
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import pyarrow as pa

from genarray.core.ragged import Array
from genarray.quality.report.charts import Point, scatter
from genarray.quality.report.markup import table, tag
from genarray.quality.stats import COVERED

_Row = dict[str, Any]

_LIMIT, _FEWEST_SAMPLES, _MOST_ROWS = 4, 5, 5000
_LEAST_SHARE = 0.01  # of the median, below which a spread is not taken seriously
# They turn the median and the mean absolute deviation of a normal sample into its standard one.
_FROM_MEDIAN, _FROM_MEAN = 1.4826, 1.2533


def _loci(row: _Row) -> dict[int, int]:
    return {int(key[5:]): count for key, count in row.items() if key.startswith("loci_")}


def _crowded_share(row: _Row) -> float | None:
    loci = _loci(row)
    crowded = sum(count for alleles, count in loci.items() if alleles > 2)
    return 100 * crowded / total if (total := sum(loci.values())) else None


_MEASURES: dict[str, Callable[[_Row], float | None]] = {
    "Variants carried": lambda row: row["variants"],
    "Ti/Tv": lambda row: row["ti_tv"],
    "Het / hom-alt": lambda row: row["het_hom"],
    "Insertions / deletions": lambda row: (
        row["insertions"] / row["deletions"] if row["deletions"] else None
    ),
    "% of loci with 3 or more alleles": _crowded_share,
    "Bases at GQ 20": lambda row: row[COVERED],
}
_COLUMNS = {
    "variants": "Passing",
    "snps": "SNPs",
    "insertions": "Insertions",
    "deletions": "Deletions",
    "het": "Het",
    "hom_alt": "Hom-alt",
    "ti_tv": "Ti/Tv",
    "sex": "X suggests",
    COVERED: "Bases at GQ 20",
}


def outliers(values: Array, least_spread: float = 0) -> Array:
    """Those more than four robust standard deviations from the median."""
    distances = np.abs(values - np.median(values))
    spread = _FROM_MEDIAN * np.median(distances) or _FROM_MEAN * distances.mean()
    spread = max(spread, least_spread, _LEAST_SHARE * abs(np.median(values)))
    return np.asarray((distances > _LIMIT * spread) & (len(values) >= _FEWEST_SAMPLES))


def quality_section(stats: pa.Table) -> Iterator[Element]:
    rows = stats.to_pylist()
    everything, passing = rows[::2], rows[1::2]
    charts, flagged = [], []
    # A locus or two with a third allele is no sign of contamination.
    one_locus = 100 / float(np.median([max(sum(_loci(r).values()), 1) for r in passing] or [1]))
    for title, measure in _MEASURES.items():
        found = [(n, value) for n, value in enumerate(map(measure, passing)) if value is not None]
        if not found:
            continue
        values = np.array([value for _, value in found], float)
        least = one_locus if measure is _crowded_share else 0
        points = [
            Point(n, value, passing[n]["sample"], bool(is_outlier))
            for (n, value), is_outlier in zip(found, outliers(values, least), strict=True)
        ]
        charts.append(scatter(title, points, "samples, in the store's order"))
        median = float(np.median(values))
        flagged += [(p.x, p.name, title, p.y, median) for p in points if p.is_outlier]
    if any(row["x_het"] or row["x_hom"] for row in passing):
        points = [Point(row["x_het"], row["x_hom"], row["sample"]) for row in passing]
        charts.append(scatter("Hom-alt calls on X", points, "het calls on X", shows_x=True))

    yield tag("h2", "Samples")
    rule = (
        f"The plots are of calls that pass their filters. An outlier, in red, lies more than "
        f"{_LIMIT} robust standard deviations from the median. "
    )
    count = len({name for _, name, *_ in flagged})
    verdict = tag("strong", f"Samples that stand out: {count:,} of {len(passing):,}.")
    too_few = f"None is marked among fewer than {_FEWEST_SAMPLES} samples."
    yield tag("p", rule, too_few if len(passing) < _FEWEST_SAMPLES else verdict)
    if flagged:
        heading = "Outlier", "Measure", "Value", "Median"
        yield table(heading, (row[1:] for row in sorted(flagged)[:_MOST_ROWS]))
    yield tag("div", *charts, class_="charts")
    pairs = zip(everything[:_MOST_ROWS], passing, strict=False)
    lines = ((row["sample"], whole["variants"], *map(row.get, _COLUMNS)) for whole, row in pairs)
    listed = table(["Sample", "All variants", *_COLUMNS.values()], lines)
    summary = "Every sample" if len(passing) <= _MOST_ROWS else f"The first {_MOST_ROWS:,} samples"
    is_open = {"open": ""} if len(passing) <= 40 else {}
    yield tag("details", tag("summary", summary), listed, **is_open)
