"""What each sample carries, for quality control."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.reader import Catalog, Found
from genarray.catalog.zygosity import Calls, Genotyper, Zygosity, passes_filters
from genarray.core.arrow import concatenated
from genarray.core.errors import QueryError, abridged, nearest_hint
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array
from genarray.core.sex_chromosomes import sex_chromosome
from genarray.expression.values import Values
from genarray.quality.coverage import LEAST_GQ, covered_bases
from genarray.scan.request import Request, Selection

SCOPES = "all", "pass"
COVERED = f"bases_gq{LEAST_GQ}"

# The homozygous share of the variants on X: about 0.4 with two copies, and nearly 1 with one.
_FEMALE_BELOW, _MALE_ABOVE = 0.6, 0.8
_FEWEST_ON_X = 10
_KINDS = "snps", "insertions", "deletions", "other"
_LEAST_LOCUS_COLUMNS = 3


def stats(catalog: Catalog, found: Found, selection: Selection, by: str | None = None) -> pa.Table:
    if by is None:
        return _by_sample(catalog, found, selection)
    return _by_annotation(catalog, found, selection, by)


def _by_sample(catalog: Catalog, found: Found, selection: Selection) -> pa.Table:
    columns = found.columns
    names = catalog.samples(columns, selection.samples, found.is_share)
    genotyper = Genotyper(catalog, names, (), selection.thresholds, infers=False)
    totals: defaultdict[str | int, Int64s] = defaultdict(
        lambda: np.zeros((len(SCOPES), len(names)), np.int64)
    )
    for calls in genotyper.calls(found.steps):
        totals["repeated"] += calls.batch.repeats
        for scope, counted in enumerate(_by_scope(calls)):
            for name, counts in _counts(catalog, calls, counted):
                totals[name][scope] += counts
    covered = covered_bases(
        catalog.snapshot,
        Request(catalog.store_columns(columns), names, {}, selection.thresholds),
        catalog.tuning,
    )

    def column(name: str | int) -> Int64s:
        return totals[name].T.ravel()

    def ratio(above: str, below: str) -> pa.Array:
        return pa.array(column(above) / column(below).clip(1), mask=column(below) == 0)

    x_het, x_hom = column("x_het"), column("x_hom")
    hom_share = x_hom / (x_het + x_hom).clip(1)
    sex = np.where(hom_share > _MALE_ABOVE, "male", "female")
    is_unclear = (hom_share >= _FEMALE_BELOW) & (hom_share <= _MALE_ABOVE)
    is_unclear |= x_het + x_hom < _FEWEST_ON_X
    most = max([_LEAST_LOCUS_COLUMNS, *(name for name in totals if isinstance(name, int))])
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
            "x_het": x_het,
            "x_hom": x_hom,
            "sex": pa.array(sex, pa.string(), mask=is_unclear),
            **{f"loci_{alleles}": column(alleles) for alleles in range(1, most + 1)},
            "repeated": column("repeated"),
            COVERED: pa.nulls(len(x_het), pa.int64()) if covered is None else covered.T.ravel(),
            "other_alt": column("other_alt"),
        }
    )


def _by_annotation(catalog: Catalog, found: Found, selection: Selection, key: str) -> pa.Table:
    """A variant counts once under each value that it has of the annotation, or under null."""
    known = catalog.listing.fields
    if key not in known:
        hint = nearest_hint(key, known) or f"; it has {abridged(known) or 'none'}"
        raise QueryError(f"the catalog has no annotation column {key!r}{hint}")
    names, keys = (
        catalog.samples(found.columns, selection.samples, found.is_share),
        ["sample", "calls", key],
    )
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
        for scope, counted in enumerate(_by_scope(calls)):
            zygosities = (calls.zygosities * counted)[pairs["variant"].to_numpy()]
            pair, sample = np.nonzero(_are_carriers(zygosities))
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


def _by_scope(calls: Calls) -> tuple[Array, Array]:
    """Variants by samples: which have a record of their own, and which one that passes."""
    batch = calls.batch
    has_record, passes = batch.record_evidence > 0, passes_filters(batch.records)
    if passes.all():
        return has_record, has_record
    return has_record, np.append(passes[batch.refs["cell"]], False)[batch.ref_numbers()]


def _are_carriers(zygosities: Array) -> Array:
    is_called = (zygosities == Zygosity.HET.value) | (zygosities == Zygosity.HOM_ALT.value)
    return np.asarray(is_called | (zygosities == Zygosity.NO_GT.value))


def _counts(catalog: Catalog, calls: Calls, counted: Array) -> Iterator[tuple[str | int, Int64s]]:
    """By sample. A number stands for the loci with so many alleles."""
    rows, zygosities = calls.variants.rows, calls.zygosities
    for each in Zygosity:
        yield each.name.lower(), np.count_nonzero((zygosities == each.value) & counted, axis=0)
    carried = _are_carriers(zygosities) & counted
    ref, alt = rows["ref"].combine_chunks(), rows["alt"].combine_chunks()
    ref_length, alt_length = (np.asarray(pc.binary_length(each)) for each in (ref, alt))
    is_plain, is_snp = ~np.asarray(pc.starts_with(alt, "<")), ref_length + alt_length == 2
    is_transition = np.asarray(pc.is_in(concatenated(ref, alt), pa.array(["AG", "GA", "CT", "TC"])))
    kinds = {
        "snps": is_snp,
        "insertions": is_plain & (alt_length > ref_length),
        "deletions": is_plain & (alt_length < ref_length),
        "other": ~is_plain | ((alt_length == ref_length) & ~is_snp),
        "transitions": is_transition,
        "transversions": is_snp & ~is_transition,
    }
    for name, is_of_kind in kinds.items():
        yield name, np.count_nonzero(carried[is_of_kind], axis=0)
    contigs, contig = np.unique(
        catalog.genome.locate(calls.variants.columns)[0], return_inverse=True
    )
    on_x = np.array([sex_chromosome(catalog.genome.names[each]) == "X" for each in contigs])[contig]
    for name, each in ("x_het", Zygosity.HET), ("x_hom", Zygosity.HOM_ALT):
        yield name, np.count_nonzero((zygosities[on_x] == each.value) & counted[on_x], axis=0)

    is_same = (np.diff(calls.variants.columns) == 0) & np.asarray(pc.equal(ref[1:], ref[:-1]))
    loci = np.flatnonzero(np.append(True, ~is_same))
    alleles = np.add.reduceat(carried, loci, dtype=np.int16)
    alleles += np.logical_or.reduceat(calls.has_ref & counted, loci)
    for count in range(1, int(alleles.max(initial=0)) + 1):
        yield count, np.count_nonzero(alleles == count, axis=0)
