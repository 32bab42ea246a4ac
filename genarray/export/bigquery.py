"""BigQuery's variants table: a row for each site, as newline-delimited JSON or as Parquet."""

import json
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import compute, concatenated, lengths_of, lines_of, names_at, whole_lists
from genarray.core.errors import GenarrayWarning, QueryError
from genarray.core.fields import END, GT, Field, FieldType
from genarray.core.intervals import Int64s
from genarray.core.names import distinct_names
from genarray.core.ragged import Ragged, expand, offsets_of
from genarray.export.job import Job
from genarray.export.json_text import json_list, json_members, json_of
from genarray.export.parquet import write_parquet
from genarray.scan.calls import arrow_column, arrow_items, genotype_columns
from genarray.sites.table import SiteTable

DEFAULT_REPLACEMENT, DEFAULT_ROW_BYTES = -(2**31), 10_000_000

_PS = "FORMAT/PS"
_LARGEST = sys.float_info.max / 10
_CALLS_AT_ONCE = 2**16
_MOST_DESCRIPTION = 1024  # BigQuery's limit
_TEXT, _INTEGER, _FLOAT = pa.string(), pa.int64(), pa.float64()
_TYPES = {
    FieldType.FLAG: pa.bool_(),
    FieldType.FLOAT: _FLOAT,
    FieldType.DOUBLE: _FLOAT,
    FieldType.STRING: _TEXT,
}
_TYPE_NAMES = {pa.bool_(): "BOOLEAN", _FLOAT: "FLOAT", _TEXT: "STRING", _INTEGER: "INTEGER"}


def write(
    job: Job,
    path: Path,
    *,
    split_alternate_allele_info_fields: bool = True,
    null_numeric_value_replacement: int = DEFAULT_REPLACEMENT,
    allow_malformed_records: bool = False,
    max_row_bytes: int = DEFAULT_ROW_BYTES,
) -> None:
    splits, replacement = split_alternate_allele_info_fields, null_numeric_value_replacement
    if not -(2**63) <= replacement < 2**63:
        raise QueryError("the replacement for a missing number must fit 64 bits")
    layout = _Layout(job, splits, replacement, allow_malformed_records)
    stem = re.sub(r"(\.(parquet|pq|json|jsonl|ndjson|gz))+$", "", path.name, flags=re.I)
    schema = json.dumps([_described(field) for field in layout.schema], indent=2)
    path.with_name(f"{stem}.schema.json").write_text(f"{schema}\n")
    pieces = (_Rows(site, calls, max_row_bytes) for site, calls in layout.pieces())
    if path.suffix.lower() in (".parquet", ".pq"):
        batches = (rows.batch(layout.schema) for rows in pieces)
        return write_parquet(path, layout.schema, batches, "reference_name", job.tuning.step_bytes)
    with pa.output_stream(path, "gzip" if path.suffix.lower() == ".gz" else None) as file:
        file.writelines(rows.lines() for rows in pieces)


class _Rows:
    """Some sites, each cut into as many rows as the limit on their JSON calls for."""

    def __init__(self, columns: dict[str, pa.Array], calls: pa.Array, most_bytes: int) -> None:
        self._columns, self._calls = columns, calls
        self._starts = concatenated("{", json_members(columns), ',"call":')
        self._texts, sites = json_of(calls), len(self._starts)
        samples = len(calls) // sites
        # With a comma for each call, the brackets and the closing brace.
        ends = offsets_of(np.asarray(pc.binary_length(self._texts)) + 1)
        rooms = most_bytes - 2 - np.asarray(pc.binary_length(self._starts), np.int64)
        firsts = np.arange(sites) * samples
        cuts = []
        for site in np.flatnonzero(ends[firsts + samples] - ends[firsts] > rooms).tolist():
            at, stop, room = firsts[site], firsts[site] + samples, rooms[site]
            while (at := max(ends.searchsorted(ends[at] + room, "right") - 1, at + 1)) < stop:
                cuts.append(at)
        bounds = np.sort(np.append(firsts, np.array(cuts, np.int64)))
        self._sites = bounds // samples if samples else np.arange(sites)
        self._counts = np.diff(bounds, append=len(calls))

    def lines(self) -> bytes:
        calls = json_list(self._texts, self._counts)
        return lines_of(concatenated(self._starts.take(self._sites), calls, "}"))

    def batch(self, schema: pa.Schema) -> pa.RecordBatch:
        columns = {name: column.take(self._sites) for name, column in self._columns.items()}
        columns["call"] = whole_lists(self._calls, self._counts)
        return pa.record_batch(columns, schema=schema)


class _Layout:
    def __init__(self, job: Job, splits: bool, replacement: int, allows_malformed: bool) -> None:
        self._job, self._replacement, self._allows_malformed = job, replacement, allows_malformed
        info = [field for field in job.site_fields if field.key != END]
        by_alt = [field for field in info if splits and field.number == "A"]
        self._by_alt = _named(by_alt, ["alt"])
        self._by_call = _named([f for f in job.call_fields if f.key != _PS], _CALL)
        self._by_site = _named([f for f in info if f not in by_alt], [*_SITE, "call"])
        alt = [_column("alt", _TEXT, "The ALT allele")]
        alt += [_column(name, _item_type(f), f.description) for name, f in self._by_alt.items()]
        call = [_column(name, *each) for name, each in _CALL.items()]
        self._alt_type, self._call_type = pa.struct(alt), pa.struct(call + _columns(self._by_call))
        site = [_column(n, kind or pa.list_(self._alt_type), t) for n, (kind, t) in _SITE.items()]
        calls = _column("call", pa.list_(self._call_type), "One for each sample")
        self.schema = pa.schema([*site, calls, *_columns(self._by_site)])

    def pieces(self) -> Iterator[tuple[dict[str, pa.Array], pa.Array]]:
        """The columns of some sites, and all their calls."""
        job = self._job
        most = max(_CALLS_AT_ONCE // max(len(job.request.samples), 1), 1)
        for table, kept in job.sites([*job.call_fields, *job.site_fields]):
            columns = self._site_columns(table, kept)
            for first in range(0, len(kept), most):
                part = slice(first, first + most)
                yield {name: c[part] for name, c in columns.items()}, self._calls(table, kept[part])

    def _site_columns(self, table: SiteTable, kept: Int64s) -> dict[str, pa.Array]:
        def fixed(name: str) -> pa.Array:
            return table.fixed(name).items.take(kept)

        def listed(name: str) -> pa.Array:
            lists = table.lists(name).take(kept)
            return whole_lists(lists.flatten(), lengths_of(lists))

        alts = listed("ALT")
        counts = lengths_of(alts)
        members = (self._of_alts(table, kept, field, counts) for field in self._by_alt.values())
        structs = pa.StructArray.from_arrays([alts.flatten(), *members], fields=self._alt_type)
        return {
            "reference_name": fixed("CHROM"),
            "start_position": pa.array(table.pos[kept] - 1),
            "end_position": fixed("END"),
            "reference_bases": fixed("REF"),
            "alternate_bases": whole_lists(structs, counts),
            "names": listed("ID"),
            "quality": _finite(fixed("QUAL")),
            "filter": listed("FILTER"),
        } | {name: self._values(table.info(f).take(kept), f) for name, f in self._by_site.items()}

    def _of_alts(self, table: SiteTable, kept: Int64s, field: Field, alts: Int64s) -> pa.Array:
        column = table.info(field).take(kept)
        items, counts = _widened(arrow_items(column, field), field), column.lengths
        if len(wrong := np.flatnonzero(column.has_value & (counts != alts))):
            site = kept[wrong[0]]
            where = f"{table.fixed('CHROM').items[site]}:{table.pos[site]}"
            problem = f"{field.key} does not have one value for each ALT at {where}"
            if not self._allows_malformed:
                raise QueryError(
                    f"{problem}; see --allow-malformed-records and --no-split-alt-info"
                )
            warnings.warn(f"{problem}; they are paired as far as they go", GenarrayWarning, 2)
        site, place = expand(alts)
        return items.take(pa.array(column.offsets[site] + place, mask=place >= counts[site]))

    def _calls(self, table: SiteTable, sites: Int64s) -> pa.Array:
        gt, phased = genotype_columns(table.by_call(GT, sites))
        phaseset = compute("if_else", phased, "*", None)
        if field := self._job.request.fields.get(_PS):
            stated = arrow_column(table.by_call(_PS, sites), Field(_PS, field.type, "1"))
            phaseset = pc.coalesce(stated.cast(_TEXT), phaseset)
        names = self._job.request.samples
        columns = [
            names_at(names, np.tile(np.arange(len(names)), len(sites))),
            self._genotypes(table, sites, gt),
            phaseset,
            *(self._call_values(table, sites, field) for field in self._by_call.values()),
        ]
        return pa.StructArray.from_arrays(columns, fields=self._call_type)

    def _call_values(self, table: SiteTable, sites: Int64s, field: Field) -> pa.Array:
        """The fields for local alleles are null where no site needs them, which JSON leaves out."""
        if field.key in self._job.request.fields:
            return self._values(table.by_call(field.key, sites), field)
        is_local = table.is_local[sites].repeat(table.samples)
        values = self._values(table.by_call(field.key, sites[table.is_local[sites]]), field)
        return values.take(pa.array(is_local.cumsum() - 1, mask=~is_local))

    @staticmethod
    def _genotypes(table: SiteTable, sites: Int64s, gt: pa.Array) -> pa.Array:
        """A sample without any record there is `./.`, as in a VCF."""
        counts, is_absent = lengths_of(gt), table.batch.evidence[sites].ravel() == 0
        gaps = np.repeat(offsets_of(counts)[:-1][is_absent], 2)
        alleles = np.insert(gt.flatten().to_numpy(), gaps, -1)
        return whole_lists(pa.array(alleles.astype(np.int64)), counts + 2 * is_absent)

    def _values(self, column: Ragged, field: Field) -> pa.Array:
        if field.type is FieldType.FLAG:
            return pa.array(column.lengths > 0, mask=column.lengths == 0)
        if not field.is_list:
            return _widened(arrow_column(column, field), field)
        items, has_value = arrow_items(column, field), column.has_value
        items = _widened(items.filter(np.repeat(has_value, column.lengths)), field)
        filler = {_TEXT: ".", _FLOAT: float(self._replacement)}.get(items.type, self._replacement)
        return whole_lists(items.fill_null(filler), column.lengths * has_value)


_SITE = {
    "reference_name": (_TEXT, "CHROM"),
    "start_position": (_INTEGER, "POS, counted from 0"),
    "end_position": (_INTEGER, "The first position after the record, counted from 0"),
    "reference_bases": (_TEXT, "REF"),
    "alternate_bases": (None, "One for each ALT"),
    "names": (pa.list_(_TEXT), "ID"),
    "quality": (_FLOAT, "QUAL"),
    "filter": (pa.list_(_TEXT), "FILTER"),
}
_CALL = {
    "name": (_TEXT, "The sample"),
    "genotype": (pa.list_(_INTEGER), "Allele indexes; -1 is a missing allele"),
    "phaseset": (_TEXT, "PS, or * for another phased genotype"),
}


def _named(fields: Sequence[Field], fixed: Iterable[str]) -> dict[str, Field]:
    plain = (re.sub(r"^(?=[^A-Za-z])", "field_", field.name) for field in fields)
    wished = (re.sub(r"[^A-Za-z0-9_]", "_", name) for name in plain)
    return dict(zip(distinct_names(wished, fixed), fields, strict=True))


def _item_type(field: Field) -> pa.DataType:
    return _TYPES.get(field.type, _INTEGER)


def _column(name: str, kind: pa.DataType, description: str) -> pa.Field:
    return pa.field(name, kind, metadata={"description": description[:_MOST_DESCRIPTION]})


def _columns(fields: dict[str, Field]) -> list[pa.Field]:
    return [
        _column(name, pa.list_(_item_type(f)) if f.is_list else _item_type(f), f.description)
        for name, f in fields.items()
    ]


def _described(column: pa.Field) -> dict[str, object]:
    is_list = pa.types.is_list(column.type)
    kind = column.type.value_type if is_list else column.type
    return {
        "name": column.name,
        "type": _TYPE_NAMES.get(kind, "RECORD"),
        "mode": "REPEATED" if is_list else "NULLABLE",
        "description": column.metadata[b"description"].decode(),
    } | ({"fields": [_described(each) for each in kind]} if pa.types.is_struct(kind) else {})


def _widened(items: pa.Array, field: Field) -> pa.Array:
    return _finite(items) if _item_type(field) == _FLOAT else items.cast(_item_type(field))


def _finite(floats: pa.Array) -> pa.Array:
    """By way of their digits, so that 0.1 stays 0.1."""
    numbers = floats.cast(_TEXT).cast(_FLOAT).to_numpy(zero_copy_only=False)
    return pa.array(numbers.clip(-_LARGEST, _LARGEST), mask=np.isnan(numbers))
