"""Puts the report together."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain, pairwise
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.carriers import scan_modified
from genarray.catalog.normalise import Outcome
from genarray.catalog.outcomes import CHANGES, SPLIT, skipped_unit
from genarray.catalog.reader import Catalog
from genarray.catalog.tallies import tallies
from genarray.catalog.variants import scan_variants
from genarray.core.errors import abridged
from genarray.core.intervals import Int64s
from genarray.core.markup import tag
from genarray.core.version import VERSION
from genarray.export.output import opened
from genarray.quality.report.charts import stacked_bars
from genarray.quality.report.markup import table
from genarray.quality.report.relatives import Relatives
from genarray.quality.report.samples import quality_section
from genarray.quality.report.tasks import tasks_section
from genarray.quality.stats import stats
from genarray.scan.request import Names, Request, Selection

_PERCENTAGES = 0.1, 1, 5, 10, 25, 50, 75, 100
_KINDS = "SNPs", "indels and others"
_P_VALUES = {"Tested": np.inf, "p < 0.001": 1e-3, "p < 1e-6": 1e-6, "p < 1e-10": 1e-10}
_EXAMPLES = 10
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def write_report(catalog: Catalog, output: str, selection: Selection) -> None:
    with opened(output) as file:
        file.write(_html(catalog, selection))


def _html(catalog: Catalog, selection: Selection) -> bytes:
    region = selection.region
    columns = catalog.columns(region)
    names = catalog.samples(columns, selection.samples)
    selection = replace(selection, samples=names)
    spectrum, departures = _tallied(scan_variants(catalog, catalog.find(region), selection))
    request = Request(catalog.store_columns(columns), names, {}, selection.thresholds)
    relatives = Relatives(catalog.snapshot, request, catalog.tuning)
    title = f"Cohort report: {catalog.snapshot.path.name}"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Path(__file__).with_name("style.css").read_text()),
    )
    body = tag(
        "body",
        tag("h1", title),
        _facts(catalog, region, len(names), int(spectrum.sum())),
        *quality_section(stats(catalog, catalog.find(region), selection), relatives.duplicates),
        *relatives.section(),
        *_spectrum_section(spectrum),
        *_equilibrium_section(departures),
        *_changes_section(catalog, region, names),
        *tasks_section(catalog.snapshot.logs.values()),
    )
    html = tostring(tag("html", head, body, lang="en"), "unicode", method="html")
    return f"<!DOCTYPE html>\n{html}\n".encode(errors="replace")


def _facts(catalog: Catalog, region: Names, samples: int, variants: int) -> Element:
    snapshot, states = catalog.snapshot, catalog.listing.catalogs.values()
    sources = [f"{name} {a.version}" for each in states for name, a in each.annotations.items()]
    commits = abridged(log.state.commit for log in snapshot.logs.values())
    facts = {
        "Samples": f"{samples:,}",
        "Variants carried": f"{variants:,}",
        "Region": abridged(region) if region else "everything",
        "Store": f"{snapshot.path}, snapshot {commits}",
        "Reference": next(iter(states)).reference,
        "Annotations": abridged(dict.fromkeys(sources)) or "none",
        "Made": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC, by genarray {VERSION}",
    }
    return tag("dl", *chain.from_iterable((tag("dt", k), tag("dd", v)) for k, v in facts.items()))


def _tallied(variants: pa.RecordBatchReader) -> tuple[Int64s, Int64s]:
    """By kind: the singletons, then the others by frequency; and those below each p-value."""
    counts = np.zeros((len(_KINDS), 1 + len(_PERCENTAGES)), np.int64)
    departures = np.zeros((len(_KINDS), len(_P_VALUES)), np.int64)
    for batch in variants:
        ac, an = (batch[name].to_numpy() for name in ("ac", "an"))
        lengths = np.add(*(np.asarray(pc.binary_length(batch[name])) for name in ("ref", "alt")))
        bins = np.where(ac == 1, 0, 1 + np.searchsorted(_PERCENTAGES, 100 * ac / an.clip(1)))
        kinds = (lengths > 2)[ac > 0].astype(int)
        np.add.at(counts, (kinds, bins[ac > 0]), 1)
        are_below = np.asarray(batch["hwe"].fill_null(np.nan))[ac > 0, None] < [*_P_VALUES.values()]
        for kind, row in enumerate(departures):
            row += are_below[kinds == kind].sum(axis=0)
    return counts, departures


def _spectrum_section(counts: Int64s) -> Iterator[Element]:
    names = ["seen once", *(f"{a:g} to {b:g}%" for a, b in pairwise((0, *_PERCENTAGES)))]
    # A small cohort cannot have the lowest frequencies.
    first = min(1 + int(counts[:, 1:].any(axis=0).argmax()), len(names) - 4)
    shown = [0, *range(first, len(names))]
    yield tag("h2", "Allele frequencies")
    yield tag(
        "p", "Among the called alleles, those of reference blocks included, whatever the filters."
    )
    series = {kind: row[shown].tolist() for kind, row in zip(_KINDS, counts, strict=True)}
    yield stacked_bars("Variants by ALT frequency", [names[n] for n in shown], series)


def _equilibrium_section(departures: Int64s) -> Iterator[Element]:
    yield tag("h2", "Hardy-Weinberg equilibrium")
    yield tag(
        "p",
        "Variants by the exact test's p-value. A very low one suggests wrong calls, "
        "or a cohort of several ancestries or of families.",
    )
    rows = ((kind, *row) for kind, row in zip(_KINDS, departures.tolist(), strict=True))
    yield table(("", *_P_VALUES), rows)


def _changes_section(catalog: Catalog, region: Names, samples: list[str]) -> Iterator[Element]:
    found = tallies(catalog, samples)
    sums = [("count", "sum"), ("contig", "distinct"), ("file", "count_distinct")]
    rows = found.group_by(["is_skipped", "outcome"], use_threads=False).aggregate(sums).to_pylist()
    yield tag("h2", "What was changed or skipped")
    yield tag("p", "Counted over these samples' whole files. The stored calls stay as they came.")
    lines = []
    for row in sorted(rows, key=lambda row: (row["is_skipped"], -row["count_sum"])):
        fate = f"{skipped_unit(row['outcome'])}s skipped" if row["is_skipped"] else "catalogued"
        contigs = abridged(row["contig_distinct"], 6)
        lines.append((fate, row["outcome"], row["count_sum"], row["file_count_distinct"], contigs))
    yield table(("", "What", "Count", "Files", "Contigs"), lines)
    if {SPLIT, CHANGES[Outcome.NORMALISED]} & {row["outcome"] for row in rows}:
        batches, examples = scan_modified(catalog, catalog.find(region), samples), []
        for row in (row for batch in batches for row in batch.to_pylist()):
            variant = "{contig}:{pos}:{ref}:{alt}".format(**row)
            if (example := (variant, row["old_multiallelic"], row["old_variant"])) not in examples:
                examples.append(example)
            if len(examples) == _EXAMPLES:
                break
        yield tag("h3", "The first changes")
        yield table(("Variant", "Split from", "Normalised from"), examples)
