"""What each sample carries, for quality control."""

import numpy as np
import pyarrow as pa

from genarray.catalog.genotyper import Genotyper
from genarray.catalog.reader import Catalog, Found
from genarray.catalog.zygosity import Zygosity
from genarray.core.errors import QueryError, abridged, nearest_hint
from genarray.core.intervals import Int64s
from genarray.expression.values import Values
from genarray.quality.call_quality import filtered
from genarray.quality.coverage import LEAST_GQ, covered_bases
from genarray.quality.mendel import mendel_errors
from genarray.quality.sex_check import inferred_sexes, sex_words, verdicts
from genarray.quality.totals import SCOPES, SampleTotals, are_carriers, own_by_scope
from genarray.scan.request import Request, Selection

COVERED = f"bases_gq{LEAST_GQ}"

_KINDS = "snps", "insertions", "deletions", "other"
_LEAST_LOCUS_COLUMNS = 3


def stats(catalog: Catalog, found: Found, selection: Selection, by: str | None = None) -> pa.Table:
    if by is None:
        return _by_sample(catalog, found, selection)
    return _by_annotation(catalog, found, selection, by)


def _by_sample(catalog: Catalog, found: Found, selection: Selection) -> pa.Table:
    snapshot, names = catalog.snapshot, catalog.samples_for(found, selection.samples)
    declared = snapshot.sample_table.sexes(names)
    totals = SampleTotals(catalog, declared)
    for calls in Genotyper(catalog, names, totals.fields, selection.thresholds).calls(found.steps):
        totals.add(calls)
    totals.finish()
    request = Request(catalog.store_columns(found.columns), names, {}, selection.thresholds)
    covered = covered_bases(snapshot, request, catalog.tuning)
    mendel = mendel_errors(snapshot, request, catalog.tuning)
    column = totals.column

    def ratio(above: str, below: str) -> pa.Array:
        return pa.array(column(above) / column(below).clip(1), mask=column(below) == 0)

    def of_children(counts: Int64s) -> pa.Array:
        return pa.array(counts.T.ravel(), mask=~mendel.has_parent.repeat(len(SCOPES)))

    declared, inferred = declared.repeat(len(SCOPES)), inferred_sexes(column)
    most = max(_LEAST_LOCUS_COLUMNS, totals.most_alleles)
    return pa.table(
        {
            "sample": pa.array([name for name in names for _ in SCOPES], pa.string()),
            "calls": pa.array(SCOPES * len(names), pa.string()),
            "variants": column("het") + column("hom_alt") + column("no_gt"),
            **{name: column(name) for name in (*_KINDS, "het", "hom_alt", "hom_ref")},
            "no_call": column("no_call") + column("no_gt"),
            "het_hom": ratio("het", "hom_alt"),
            "transitions": column("transitions"),
            "transversions": column("transversions"),
            "ti_tv": ratio("transitions", "transversions"),
            "x_het": column("x_het"),
            "x_hom": column("x_hom"),
            "sex": sex_words(inferred),
            **{f"loci_{alleles}": column(alleles) for alleles in range(1, most + 1)},
            "repeated": column("repeated"),
            COVERED: pa.nulls(len(declared), pa.int64()) if covered is None else covered.T.ravel(),
            "other_alt": column("other_alt"),
            "call_rate": ratio("called", "callable"),
            "mean_depth": ratio("depth", "with_depth"),
            "mendel_errors": of_children(mendel.errors),
            "mendel_sites": of_children(mendel.sites),
            "y_het": column("y_het"),
            "y_hom": column("y_hom"),
            "y_call_rate": ratio("y_called", "y_callable"),
            "declared_sex": sex_words(declared),
            "sex_check": verdicts(declared, inferred),
        }
    )


def _by_annotation(catalog: Catalog, found: Found, selection: Selection, key: str) -> pa.Table:
    """A variant counts once under each value that it has of the annotation, or under null."""
    known = catalog.listing.fields
    if key not in known:
        hint = nearest_hint(key, known) or f"; it has {abridged(known) or 'none'}"
        raise QueryError(f"the catalog has no annotation column {key!r}{hint}")
    names, keys = catalog.samples_for(found, selection.samples), ["sample", "calls", key]
    steps = catalog.warning_of_gaps(found.steps)
    counts = {name: pa.array([], pa.int64()) for name in ("het", "hom_alt", "no_gt")}
    total = pa.table({"sample": counts["het"], "calls": counts["het"], **counts})
    total = total.add_column(2, key, pa.array([], pa.string()))
    for calls in Genotyper(catalog, names, (), selection.thresholds, infers=False).calls(steps):
        values = calls.variants.rows[key].combine_chunks()
        values = Values.of_lists(values) if known[key].is_list else Values.single(values)
        owners = np.repeat(np.arange(len(values)), values.counts)
        pairs = pa.table({"variant": owners, key: values.items.cast(pa.string())})
        pairs, parts = pairs.group_by(pairs.column_names, use_threads=False).aggregate([]), [total]
        for scope, counted in enumerate(own_by_scope(calls, filtered(calls.batch))):
            zygosities = (calls.zygosities * counted)[pairs["variant"].to_numpy()]
            pair, sample = np.nonzero(are_carriers(zygosities))
            kinds = zygosities[pair, sample]
            ones = ((kinds == Zygosity[name.upper()]).astype(np.int64) for name in counts)
            columns = sample, np.full(len(pair), scope), pairs[key].take(pair), *ones
            parts.append(pa.table(list(columns), schema=total.schema))
        sums = [(name, "sum") for name in counts]
        total = pa.concat_tables(parts).group_by(keys, use_threads=False).aggregate(sums)
        total = total.select([*keys, *(f"{name}_sum" for name in counts)])
        total = total.rename_columns([*keys, *counts])
    total = total.sort_by([(name, "ascending") for name in keys])
    total = total.set_column(0, "sample", pa.array(names, pa.string()).take(total["sample"]))
    return total.set_column(1, "calls", pa.array(SCOPES).take(total["calls"]))
