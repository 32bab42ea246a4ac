"""Rows of the catalog's variants as a VCF: their columns in INFO, and some samples' own calls."""

import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.own_calls import OwnCalls, calls_beside
from genarray.catalog.reader import IDENTITY, Catalog
from genarray.catalog.zygosity import OTHER_ALLELE
from genarray.core.arrow import as_lists, as_ragged, first_seen, lengths_of, mapped, number_keys
from genarray.core.errors import QueryError, abridged
from genarray.core.fields import DP, END_FIELD, GQ, GT_FIELD, SVLEN_FIELD, Field, FieldType
from genarray.core.genotypes import allele_of, separator_of
from genarray.core.intervals import Intervals
from genarray.core.ragged import MISSING, PADDING, Array, Ragged, expand
from genarray.export.headers import preamble_of
from genarray.formats.vcf._writer import LineWriter, line_prefixes
from genarray.formats.vcf.output_header import header_text
from genarray.formats.vcf.writer import info_texts, joined_lists, pieces_of
from genarray.scan.request import Names
from genarray.scan.thresholds import NO_MINIMUMS, Thresholds

_VERSION = "4.3"  # the first with percent encoding
_RESERVED = re.compile(r"[%;=,\x00-\x1f\x7f]|^\.\Z")
_FORMAT = (
    GT_FIELD,
    Field("FORMAT/AD", FieldType.INTEGER, "R", "Reads of REF and of this ALT"),
    Field(DP, FieldType.INTEGER, "1", "Depth; of a reference block, its least"),
    Field(GQ, FieldType.INTEGER, "1", "Genotype quality"),
)
_COUNTS = {
    "ac": ("A", "Copies of this ALT in the cohort, which may have more samples than this file"),
    "an": ("1", "Called alleles in the cohort"),
    "af": ("A", "Frequency of this ALT in the cohort"),
    "hwe": ("A", "Exact p-value of Hardy-Weinberg equilibrium in the cohort"),
    "het": ("1", "Samples of the cohort with this ALT and another allele"),
    "hom_alt": ("1", "Samples of the cohort with this ALT alone"),
    "hom_ref": ("1", "Samples of the cohort with REF alone"),
    "other_alt": ("1", "Samples of the cohort with another ALT, and without this one"),
    "no_call": ("1", "Samples of the cohort that are not called"),
}
# A variant has a row for each proband, and its line has the values of them all.
_BY_PROBAND = {
    "proband": "The probands in whose families it fits the model",
    "inherited_from": "For each proband: father, mother or both",
    "gene": "The genes in which it is one of a compound het",
}


def variant_vcf_texts(
    catalog: Catalog,
    rows: pa.RecordBatchReader,
    samples: list[str],
    thresholds: Thresholds = NO_MINIMUMS,
) -> Iterator[bytes]:
    """The rows are those of `variants` or of `family`, in the catalog's order."""
    known = {*_COUNTS, *_BY_PROBAND, *catalog.listing.fields}
    info = {name: _declared(catalog, name) for name in rows.schema.names if name in known}
    fields = [*extent_fields(catalog), *info.values(), *(_FORMAT if samples else ())]
    preamble = preamble_of(catalog.snapshot, samples or catalog.snapshot.names)
    yield header_text(preamble._replace(version=_VERSION), catalog.genome, fields, {}, samples)
    schema = pa.schema(
        (f.name, pa.list_(pa.string())) if f.name in _BY_PROBAND else f for f in rows.schema
    )
    lines = pa.RecordBatchReader.from_batches(schema, _one_for_each_variant(rows, schema))
    if not samples:
        for batch in lines:
            yield from variant_lines(dict(zip(schema.names, batch.columns, strict=True)), info)
        return
    for batch, calls in calls_beside(catalog, lines, samples, thresholds):
        yield from variant_lines(dict(zip(schema.names, batch.columns, strict=True)), info, calls)


def table_vcf_texts(catalog: Catalog, rows: pa.Table, samples: Names) -> Iterator[bytes]:
    """Of such rows in any order. By default it has the samples whose calls they have."""
    names = rows.column_names
    if lacking := [name for name in (*IDENTITY.names, "end") if name not in names]:
        raise QueryError(
            f"rows of variants or of family are needed; these lack {abridged(lacking)}"
        )
    if "proband" not in names and len(rows["variant_id"].unique()) < len(rows):
        raise QueryError("a VCF has one line for a variant, so it cannot have counts by group")
    if samples is None and "proband" in names:
        members = (
            rows[key] for key in ("proband", "father", "mother", "relatives") if key in names
        )
        flat = (pc.list_flatten(each) if each.type.num_fields else each for each in members)
        samples = dict.fromkeys(name for each in flat for name in each.drop_null().to_pylist())
    elif samples is None:
        ends = (name for name in names if name.endswith("_gt"))
        samples = [n for name in ends if (n := name[:-3]) in catalog.snapshot.numbers]
    columns = catalog.places(rows)[1]
    rows = rows.take(np.lexsort((rows["variant_id"].to_numpy(), columns))).combine_chunks()
    samples = catalog.samples(Intervals.points(columns), samples)
    return variant_vcf_texts(catalog, rows.to_reader(), samples)


def extent_fields(catalog: Catalog) -> list[Field]:
    return [END_FIELD, *[SVLEN_FIELD] * len(catalog.svlen)]


def variant_lines(
    columns: Mapping[str, pa.Array], info: Mapping[str, Field], calls: OwnCalls | None = None
) -> Iterator[bytes]:
    """ID is the variant's id. `info` declares those of the columns that go into INFO."""
    count = len(pos := columns["pos"])
    blank = Ragged.empty(count, np.uint8)
    fixed = [_texts(columns[key]) for key in ("contig", "pos", "variant_id", "ref", "alt")]
    has_end = pc.and_(pc.starts_with(columns["alt"], "<"), pc.greater(columns["end"], pos))
    items = {"END": _texts(columns["end"]).where(np.asarray(has_end))}
    items["SVLEN"] = _texts(columns["svlen"]) if "svlen" in columns else blank
    items |= {field.name: _info_texts(field, columns[key]) for key, field in info.items()}
    prefixes = line_prefixes([*fixed, blank, blank], items)
    bands, samples = (_bands(calls), calls.dp.shape[1]) if calls else ({}, 0)
    yield from pieces_of(LineWriter(prefixes, bands, samples, True, False, False), np.arange(count))


def _declared(catalog: Catalog, column: str) -> Field:
    key = f"INFO/{column.upper()}"
    if own := catalog.listing.fields.get(column):
        number = "0" if own.type is FieldType.FLAG else "." if own.is_list else "1"
        return Field(f"INFO/{own.key}", own.type, number, own.description)
    if column in _BY_PROBAND:
        return Field(key, FieldType.STRING, ".", _BY_PROBAND[column])
    kind = FieldType.FLOAT if column in ("af", "hwe") else FieldType.INTEGER
    return Field(key, kind, *_COUNTS[column])


def _one_for_each_variant(
    batches: Iterable[pa.RecordBatch], schema: pa.Schema
) -> Iterator[pa.RecordBatch]:
    """A variant's rows must be in one batch."""
    for batch in filter(len, batches):
        line, firsts = number_keys(batch["variant_id"])
        columns = {name: batch[name].take(firsts) for name in schema.names}
        for name in columns.keys() & _BY_PROBAND:
            items, owner = batch[name], line
            if pa.types.is_list(items.type):
                items, owner = items.flatten(), line[expand(lengths_of(items))[0]]
                distinct = first_seen(owner, items)[1]
                items, owner = items.take(distinct), owner[distinct]
            has_any = np.bincount(owner, np.asarray(items.is_valid()), len(firsts)) > 0
            lengths = np.bincount(owner, minlength=len(firsts)) * has_any
            columns[name] = as_lists(items.filter(has_any[owner]), lengths)
        yield pa.record_batch(columns, schema=schema)


def _texts(column: pa.Array) -> Ragged:
    return as_ragged(column.cast(pa.string()).fill_null(""))


def _info_texts(field: Field, column: pa.Array) -> Ragged:
    if field.type is FieldType.FLAG:
        is_set = np.asarray(column.fill_null(False))
        return info_texts(field, Ragged.from_lengths(is_set, np.zeros(is_set.sum(), np.int8)))
    is_list = pa.types.is_list(column.type)
    items = column.flatten() if is_list else column
    if pa.types.is_string(items.type):
        items = mapped(items, lambda text: _RESERVED.sub(_percent_code, text) or None)
    elif field.type.is_integer and pa.types.is_floating(items.type):
        items = pc.ceil(items).cast(pa.int64())  # htslib refuses an AC with a male's half in it
    if not is_list:
        return _texts(items)
    return joined_lists(as_lists(items.cast(pa.string()).fill_null("."), lengths_of(column)), ",")


def _percent_code(match: re.Match[str]) -> str:
    return f"%{ord(match[0]):02X}"


def _bands(calls: OwnCalls) -> dict[str, Ragged]:
    """The line has one ALT, so any other is a missing allele."""

    def coded(*numbers: Array) -> Array:
        stacked = np.stack(numbers, axis=-1)
        return np.where((stacked >= 0) & (stacked < 2**31), stacked, MISSING).astype(np.int32)

    gt = np.where(allele_of(calls.gt) == OTHER_ALLELE, separator_of(calls.gt), calls.gt)
    ad = coded(calls.ref_depth, calls.alt_depth)
    ad[(ad == MISSING).all(axis=-1), 1] = PADDING
    planes = gt, ad, coded(calls.dp), coded(calls.gq)
    return {
        field.name: Ragged(np.arange(len(each) + 1) * each[0].size, each.transpose(0, 2, 1).ravel())
        for field, each in zip(_FORMAT, planes, strict=True)
    }
