"""A call's depths, qualities and original form, whichever caller wrote it."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.reader import Catalog
from genarray.catalog.zygosity import Calls
from genarray.core.arrow import as_arrow_strings, distinct_texts, genotype_texts
from genarray.core.batch import ALLELES, FILTER, Records
from genarray.core.field_numbers import ALT_DEPTH
from genarray.core.fields import AD, DP, GQ, LAA, Field, FieldType
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, decode, expand, first_appearances
from genarray.scan.call_table import CallTable
from genarray.scan.calls import arrow_column
from genarray.scan.conform import as_numbers
from genarray.sites.alleles import Alleles, parse_alleles
from genarray.storage.log.tables import joined

_LAD, _RD, _AF = "FORMAT/LAD", "FORMAT/RD", "FORMAT/AF"
ALLELE_DEPTHS = AD, _LAD, _RD, "FORMAT/CLCAD2", "FORMAT/RO", "FORMAT/AO"
_NUMERIC = *ALLELE_DEPTHS, LAA, _AF, DP, GQ, "FORMAT/PL", "FORMAT/GL"
_FT = "FORMAT/FT"
ORIGIN = [("old_multiallelic", pa.string()), ("old_variant", pa.string()), ("file", pa.string())]
DETAILS = pa.schema(
    [
        ("gt", pa.string()),
        ("ref_depth", pa.int64()),
        ("alt_depth", pa.int64()),
        ("dp", pa.int64()),
        ("allele_fraction", pa.float32()),
        ("gq", pa.float32()),
        ("pl", pa.int64()),
        ("filter", pa.list_(pa.string())),
        ("ft", pa.string()),
        *ORIGIN,
    ]
)


def detail_fields(known: dict[str, Field], numeric: Sequence[str] = _NUMERIC) -> dict[str, Field]:
    """Those of the store's fields from which the details come."""
    fields = {key: known[key] for key in numeric if key in known}
    if _FT in known and known[_FT].type is FieldType.STRING:
        fields[_FT] = known[_FT]
    return fields


def call_details(
    catalog: Catalog,
    calls: Calls,
    variant: Int64s,
    sample: Int64s,
    fields: dict[str, Field],
    extra: dict[str, Field],
) -> dict[str, pa.Array]:
    numbers = CallNumbers(calls, variant, sample, fields)
    records, cell, allele, table = numbers.records, numbers.cell, numbers.allele, numbers.table
    ref_depth, alt_depth, total = numbers.depths()
    stated = numbers.at(_AF, np.where(allele > 0, allele - (numbers.declared(_AF) != "R"), -1))
    with np.errstate(invalid="ignore", divide="ignore"):
        fraction = np.where(np.isnan(stated), alt_depth / total, stated)
    genotypes, first = table.genotypes(), np.zeros_like(allele)
    called = _likelihood_places(calls.zygosities[variant, sample], genotypes.lengths, allele)
    pl = numbers.at("FORMAT/PL", called)
    # In single precision, as the value is stored: -0.7 must not become 6.
    scaled = np.trunc(np.float32(-10) * numbers.at("FORMAT/GL", called).astype(np.float32))
    whole = {
        "ref_depth": ref_depth,
        "alt_depth": alt_depth,
        "dp": numbers.at(DP, first),
        "pl": np.where(np.isnan(pl), scaled, pl),
    }
    columns = {name: whole_numbers(each) for name, each in whole.items()}
    for name, each in ("allele_fraction", fraction), ("gq", numbers.at(GQ, first)):
        columns[name] = pa.array(each.astype(np.float32), mask=np.isnan(each))
    columns |= {"gt": genotype_texts(genotypes), "filter": table.lists(FILTER), "ft": numbers.ft()}
    columns |= {key: arrow_column(table.values(key), field) for key, field in extra.items()}
    return columns | original_forms(catalog, calls, records, cell, variant, allele)


def passes_filters(records: Records) -> Array:
    """By cell. `.` passes too."""
    filters = as_arrow_strings(records.columns[FILTER])
    return np.asarray(pc.is_in(filters, pa.array(["", "PASS"], filters.type)))


def whole_numbers(values: Array) -> pa.Array:
    """Null for NaN."""
    is_there = np.abs(values) < 2**62
    return pa.array(np.where(is_there, values, 0).astype(np.int64), mask=~is_there)


def _likelihood_places(zygosity: Array, ploidy: Int64s, allele: Int64s) -> Int64s:
    """Of the decomposed genotype, among the record's; -1 if it has none, or is polyploid."""
    before = allele * (allele + 1) // 2
    diploid = np.choose(zygosity, [-1, 0, before, before + allele, -1, -1])
    haploid = np.choose(zygosity, [-1, 0, -1, allele, -1, -1])
    return np.select([ploidy == 2, ploidy == 1], [diploid, haploid], -1)


class CallNumbers:
    """Values of calls that exist, as floats, with NaN for those that are absent."""

    def __init__(
        self, calls: Calls, variant: Int64s, sample: Int64s, fields: dict[str, Field]
    ) -> None:
        self._scan, self._ft = calls.batch.step.scan, fields.get(_FT)
        self.records, self.cell, slot, self.allele = calls.records_of(variant, sample)
        self.table = table = CallTable(self.records, self.cell, slot, self._scan.snapshot.contigs)
        self._count, self._columns = table.count, {}
        self._callsets = self.records.cells["callset"][self.cell]
        for key in fields.keys() - {_FT}:
            column = as_numbers(table.values(key))  # another file may have it as text
            numbers, absent = decode(column.values)
            values = np.full(len(numbers) + 1, np.nan)
            values[:-1][~absent] = numbers[~absent]
            self._columns[key] = column.offsets[:-1], column.lengths, values

    def declared(self, key: str) -> Array:
        """The Number that each call's source gives it."""
        if key not in self._columns:
            return np.full(self._count, ".")
        return np.asarray(self._scan.numbers(key)[self._callsets])

    def at(self, key: str, places: Int64s) -> Array:
        if key not in self._columns:
            return np.full(self._count, np.nan)
        firsts, lengths, values = self._columns[key]
        found: Array = values[np.where((places >= 0) & (places < lengths), firsts + places, -1)]
        return found

    def total(self, key: str) -> Array:
        if key not in self._columns:
            return np.zeros(self._count)
        _, lengths, values = self._columns[key]
        return np.bincount(expand(lengths)[0], np.nan_to_num(values[:-1]), self._count)

    def has_any(self, *keys: str) -> Array:
        """Whether each call's record has one of these in its FORMAT, be it only as `.`."""
        lengths = (self.records.columns[key].lengths for key in keys if key in self._columns)
        return np.asarray(sum(lengths, np.zeros(len(self.records)))[self.cell] > 0)

    def ft(self) -> pa.Array:
        ft = self.table.field(self._ft) if self._ft else None
        return ft.items.take(ft.offsets[:-1]) if ft else pa.nulls(self._count, pa.string())

    def depths(self) -> Array:
        """Of REF, of the ALT and of all alleles, from the first fields that the call has."""
        allele = self.allele
        callsets = joined(load.table for load in self._scan.loads)
        *_, form_of, forms = callsets.sources.columns
        is_freebayes = np.array(["freebayes" in each.caller.lower() for each in forms], bool)
        is_freebayes = is_freebayes[form_of[callsets.source_of[self._callsets]]]
        first, alt = np.zeros_like(allele), np.where(allele > 0, allele, -1)
        total = self.total("FORMAT/RO") + self.total("FORMAT/AO")
        observed = np.array([self.at("FORMAT/RO", first), self.at("FORMAT/AO", allele - 1), total])
        clc, ad = (
            np.array([self.at(key, first), self.at(key, alt), self.total(key)])
            for key in ("FORMAT/CLCAD2", AD)
        )
        if AD in self._columns:
            number, is_single = self.declared(AD), self._columns[AD][1] == 1
            ref = np.where(number == ALT_DEPTH, self.at(_RD, first), np.nan)
            total = np.where(np.isnan(ref), self.at(DP, first), ref + self.total(AD))
            lacks_ref = np.isin(number, ("A", ALT_DEPTH)) | ((number == "1") & is_single)
            ad = np.where(lacks_ref, [ref, self.at(AD, allele - 1), total], ad)
        local = [self.at(_LAD, first), self.at(_LAD, self._local_places()), self.total(_LAD)]
        depths = np.where(is_freebayes, observed, np.nan)
        for other in (clc, ad, np.array(local), observed):
            depths = np.where(np.isnan(depths[:2]).all(axis=0), other, depths)
        return depths

    def _local_places(self) -> Int64s:
        """Of the ALT among REF and each call's local alleles, or -1."""
        places = np.full(self._count, -1)
        if LAA in self._columns:
            _, lengths, values = self._columns[LAA]
            call, place = expand(lengths)
            is_alt = (values[:-1] == self.allele[call]) & (self.allele[call] > 0)
            places[call[is_alt]] = place[is_alt] + 1
        return places


def original_forms(
    catalog: Catalog, calls: Calls, records: Records, cell: Int64s, variant: Int64s, allele: Int64s
) -> dict[str, pa.Array]:
    """As vt writes them. A call whose `allele` is 0 is from a record of something else."""
    contigs = catalog.snapshot.contigs
    texts, kind = distinct_texts(records.columns[ALLELES].take(cell))
    lists = [parse_alleles(text) for text in texts]
    contig, pos = contigs.locate(records.starts[cell])
    pos += records.cells["shift"][cell]
    # Whatever normalising changes, it moves POS or changes REF.
    refs = pa.array([each.ref for each in lists], pa.string()).take(kind)
    is_moved = pos != catalog.genome.locate(calls.variants.columns)[1][variant]
    is_moved |= np.asarray(pc.not_equal(refs, calls.variants.rows["ref"].take(variant)))
    is_split = np.array([len(each.variant.alts) > 1 for each in lists], bool)[kind]

    def forms(is_set: Array, alts_of: Callable[[Alleles, int], Sequence[str]]) -> pa.Array:
        if not len(rows := np.flatnonzero(is_set & (allele > 0))):
            return pa.nulls(len(cell), pa.string())
        group, firsts, _ = first_appearances([each[rows] for each in (contig, pos, kind, allele)])
        spelled = [
            f"{contigs.names[contig[n]]}:{pos[n]}:{lists[kind[n]].ref}/"
            + "/".join(alts_of(lists[kind[n]], allele[n]))
            for n in rows[firsts].tolist()
        ]
        places = np.full(len(cell), len(spelled))
        places[rows] = group
        return pa.array([*spelled, None], pa.string()).take(places)

    callsets = joined(load.table for load in calls.batch.step.scan.loads)
    paths = callsets.sources.texts("path").take(callsets.source_of[records.cells["callset"][cell]])
    return {
        "old_multiallelic": forms(is_split, lambda record, _: record.alts),
        "old_variant": forms(is_moved, lambda record, number: [record.alts[number - 1]]),
        "file": as_arrow_strings(paths).cast(pa.string()),
    }
