"""VCF Zarr, as sgkit and vcztools read it."""

import re
import shutil
from collections.abc import Iterator, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import as_ragged, compute, lengths_of
from genarray.core.fields import END, GT, Field, FieldType, is_per_call
from genarray.core.genotypes import allele_of
from genarray.core.intervals import Int64s
from genarray.core.names import distinct_names
from genarray.core.ragged import (
    MISSING,
    PADDING,
    Array,
    Ragged,
    decode,
    expand,
    narrowed,
    offsets_of,
)
from genarray.core.version import VERSION
from genarray.export.headers import preamble_of
from genarray.export.job import Job
from genarray.export.zarr_arrays import Group, ValuesAt
from genarray.scan.conform import blank_column
from genarray.sites import _dense
from genarray.sites.matrix_forms import dimension_of
from genarray.sites.remap import with_local_fields
from genarray.sites.table import SiteTable

_MOST_SITES_IN_CHUNK, _SLICES_IN_CHUNK = 10_000, 4
_MISSING_FLOAT, _FILL_FLOAT = np.array([0x7F800001, 0x7F800002], np.int32).view(np.float32)
_FILL_DOUBLE, _MISSING_DOUBLE = np.array([0x7FF0000000000002, 0x7FF0000000000001]).view(np.float64)
_OF_SITES = "contig", "position", "length", "id", "id_mask", "allele", "quality", "filter"
_FIXED = [f"variant_{name}" for name in _OF_SITES]
_FIXED += ["call_genotype", "call_genotype_mask", "call_genotype_phased"]
_TEXT = Field("INFO/text", FieldType.STRING, ".")

Columns = dict[str, Ragged]


def write(job: Job, folder: Path) -> None:
    """Integers -1 and -2 mean "missing" here, so a field that turns out to have them is redone."""
    job = job.also_with(END)
    if clashing := _write(job, folder, set()):
        shutil.rmtree(folder)
        _write(job, folder, clashing)


def _write(job: Job, folder: Path, recoded: Set[str]) -> set[str]:
    # A signal must not cut a call of zarr short: its threads would make the deleted draft anew.
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(_Writer, job, folder, recoded).result()
        for number, columns in enumerate(writer.chunks()):
            pool.submit(writer.write, number, columns).result()
        pool.submit(writer.close).result()
    return writer.clashing


class _Writer:
    def __init__(self, job: Job, folder: Path, recoded: Set[str]) -> None:
        self._recoded, self.clashing = recoded, set[str]()  # both are keys of fields
        self._job, self._samples = job, len(job.request.samples)
        calls = _SLICES_IN_CHUNK * job.tuning.slice_calls
        chunk_sites = min(max(calls // max(self._samples, 1), 1), _MOST_SITES_IN_CHUNK)
        preamble = preamble_of(job.snapshot, job.request.samples)
        lines = {
            "fileformat": f"VCFv{max(preamble.version, '4.3')}",
            "reference": preamble.reference,
        }
        attributes = {
            "vcf_zarr_version": "0.5",
            "source": f"genarray-{VERSION}",
            "vcf_meta_information": [[key, text] for key, text in lines.items() if text],
        }
        self._group = Group(folder, chunk_sites, dict(attributes))
        of_sites = job.in_use(job.site_fields)
        per_call = job.in_use(f for f in job.request.fields.values() if is_per_call(f.key))
        self._stored = [*of_sites, *per_call]
        fields = of_sites + (per_call if job.is_joint else with_local_fields(per_call))
        wished = (("call_" if is_per_call(f.key) else "variant_") + f.name for f in fields)
        wished = (re.sub(r"[^A-Za-z0-9_.+-]", "_", name) for name in wished)
        self._fields = dict(zip(distinct_names(wished, _FIXED, fold=str), fields, strict=True))
        labels = job.snapshot.labels.items()
        self._filters = {"PASS": "All filters passed"} | {
            key.removeprefix("FILTER/"): text for key, text in labels if key.startswith("FILTER/")
        }
        self._index: list[tuple[int, ...]] = []

    def write(self, number: int, columns: Columns) -> None:
        group = self._group
        if number == 0:  # a first chunk that is not full is the only one
            group.chunk_sites = max(len(columns[GT]), 1)
        self._write_sites(number, columns)
        self._write_genotypes(columns[GT])
        for name, field in self._fields.items():
            column = columns[field.key]
            if not (field in self._stored or name in group):  # one for local alleles
                if not len(column.values):
                    continue
                blank = Ragged.empty(group.chunk_sites, column.values.dtype)
                for _ in range(number):
                    self._write_field(name, field, replace(blank, tokens=column.tokens))
            self._write_field(name, field, column)

    def close(self) -> None:
        group, contigs = self._group, self._job.snapshot.contigs
        lengths = np.array([contig.known_length or MISSING for contig in contigs], np.int64)
        group.put("contig_length", ["contigs"], lengths)
        for name, dimension, texts in [
            ("sample_id", "samples", self._job.request.samples),
            ("contig_id", "contigs", contigs.names),
            ("filter_id", "filters", list(self._filters)),
            ("filter_description", "filters", list(self._filters.values())),
        ]:
            group.put(name, [dimension], np.array(texts, object))
        if self._job.snapshot.has_sample_table:
            from genarray.export.zarr_samples import write_samples

            write_samples(group, self._job.sample_table(), self._job.request.samples)
        index = np.array(self._index, group.dtype_of("variant_position")).reshape(-1, 6)
        group.put("region_index", ["region_index_values", "region_index_fields"], index)
        group.close()

    def chunks(self) -> Iterator[Columns]:
        """Of the same number of sites, but for the last. Without any site, an empty one."""
        held, size, is_first = list[Columns](), self._group.chunk_sites, True
        for table, kept in self._job.sites(self._stored):
            columns = self._columns(table)
            while len(kept):
                room = size - sum(len(each[GT]) for each in held)
                held.append({key: c.take_unless_all(kept[:room]) for key, c in columns.items()})
                if len(kept) >= room:
                    yield _joined(held)
                    held, is_first = [], False
                kept = kept[room:]
        if held:
            yield _joined(held)
        elif is_first:
            keys = GT, "contig", "pos", "length", "ID", "alleles", "FILTER", "QUAL"
            blank = {field.key: blank_column(field) for field in self._fields.values()}
            yield dict.fromkeys(keys, Ragged.empty(0, np.int8)) | blank

    def _columns(self, table: SiteTable) -> Columns:
        each = np.arange(table.count + 1)
        layouts = pa.array(table.batch.layouts, pa.list_(pa.string()))
        alleles = layouts.take(table.batch.sites["layout"].copy())
        filters, quals = table.lists("FILTER"), table.fixed("QUAL").items.to_numpy(False)
        places = pc.index_in(filters.flatten(), pa.array(self._filters.keys(), pa.string()))
        ids = compute("binary_join", table.lists("ID"), ";").fill_null(".")
        return {
            GT: table.columns[GT],
            "contig": Ragged(each, table.contig),
            "pos": Ragged(each, table.pos),
            "length": Ragged(each, table.fixed("END").items.to_numpy() - table.pos + 1),
            "ID": _as_tokens(ids, np.diff(each)),
            "alleles": _as_tokens(alleles.flatten(), lengths_of(alleles)),
            "FILTER": Ragged.from_lengths(lengths_of(filters), places.to_numpy()),
            "QUAL": Ragged(each, np.where(np.isnan(quals), _MISSING_FLOAT, quals)),
        } | {
            f.key: table.columns[f.key] if is_per_call(f.key) else table.info(f)
            for f in self._fields.values()
        }

    def _write_sites(self, chunk: int, columns: Columns) -> None:
        contig, pos, length = (columns[key].values for key in ("contig", "pos", "length"))
        ids = _dense_values(columns["ID"], _TEXT, 1, 0, 1)[:, 0, 0]
        wide = np.int32 if (pos + length).max(initial=0) < 2**31 else np.int64
        for name, values, description in [
            ("contig", contig.astype(np.int32), "CHROM, as a place in contig_id"),
            ("position", pos.astype(wide), "POS"),
            ("length", length.astype(wide), "The bases of the reference that it covers"),
            ("id", ids, "ID"),
            ("id_mask", ids == ".", "Whether ID is missing"),
            ("quality", columns["QUAL"].values.astype(np.float32, copy=False), "QUAL"),
        ]:
            self._group.append(f"variant_{name}", ["variants"], values, description)
        filters = np.zeros((len(pos), len(self._filters)), bool)
        filters[expand(columns["FILTER"].lengths)[0], columns["FILTER"].values] = True
        self._group.append("variant_filter", ["variants", "filters"], filters, "FILTER")
        alleles = Field("INFO/allele", FieldType.STRING, "R", "REF and ALT")
        self._write_field("variant_allele", alleles, columns["alleles"])
        for number in np.unique(contig).tolist():
            starts, ends = pos[contig == number], (pos + length - 1)[contig == number]
            self._index.append((chunk, number, starts[0], starts[-1], ends.max(), len(starts)))

    def _write_genotypes(self, column: Ragged) -> None:
        ploidy = int(column.lengths.max(initial=0)) // max(self._samples, 1) or 2
        dtype = np.int8 if allele_of(column.values).max(initial=0) < 127 else np.int32
        gt = np.empty((len(column), self._samples, ploidy), dtype)
        phased, dimensions = np.empty(gt.shape[:2], bool), ["variants", "samples", "ploidy"]
        _dense.spread_genotypes(column, gt, phased.view(np.uint8))

        def alleles_at(first: int, stop: int) -> Array:
            widths = (0, 0), (0, 0), (0, max(stop - ploidy, 0))
            return np.pad(gt, widths, constant_values=PADDING)[:, :, first:stop]

        def masks_at(first: int, stop: int) -> Array:
            return alleles_at(first, stop) < 0

        append, widths = self._group.append_lists, np.full(len(gt), ploidy)
        append("call_genotype", dimensions, widths, lambda _: alleles_at, PADDING, "GT")
        append("call_genotype_mask", dimensions, widths, lambda _: masks_at, True, "")
        self._group.append("call_genotype_phased", dimensions[:2], phased, "")

    def _write_field(self, name: str, field: Field, column: Ragged) -> None:
        per_call = is_per_call(field.key)
        samples = self._samples if per_call else 1
        dimensions = ["variants", "samples"] if per_call else ["variants"]
        if field.key in self._recoded:
            wide = FieldType.STRING if field.type is FieldType.INTEGER64 else FieldType.DOUBLE
            field = Field(field.key, wide, field.number, field.description)
            column = _spelled(column)
        elif field.type.is_integer:
            values, absent = decode(column.values)
            if values is not column.values and np.isin(values[~absent], (MISSING, PADDING)).any():
                self.clashing.add(field.key)
            values = narrowed(values)
            column = Ragged(column.offsets, values.astype(np.promote_types(values.dtype, np.int16)))

        def values_of(sites: Int64s) -> ValuesAt:
            values_at = partial(_dense_values, column.take_unless_all(sites), field, samples)
            return values_at if per_call else lambda *at: values_at(*at)[:, 0]

        if field.type is FieldType.FLAG:
            return self._group.append(name, dimensions, column.lengths > 0, field.description)
        if not field.is_list:
            values = values_of(np.arange(len(column)))(0, 1)[..., 0]
            return self._group.append(name, dimensions, values, field.description)
        least = int(field.number) if field.number.isdecimal() else 1
        widths = (column.lengths // max(samples, 1)).clip(least)
        dimensions.append(dimension_of(field.key, field.number, name.partition("_")[2]))
        fills = {FieldType.FLOAT: _FILL_FLOAT, FieldType.DOUBLE: _FILL_DOUBLE, FieldType.STRING: ""}
        padding = fills.get(field.type, PADDING)
        self._group.append_lists(name, dimensions, widths, values_of, padding, field.description)


def _joined(parts: list[Columns]) -> Columns:
    return {key: Ragged.concatenate([each[key] for each in parts]) for key in parts[0]}


def _as_tokens(texts: pa.Array, counts: Array) -> Ragged:
    return Ragged(offsets_of(counts), np.arange(len(texts)), as_ragged(texts))


def _spelled(integers: Ragged) -> Ragged:
    """As tokens."""
    values, absent = decode(integers.values)
    distinct, places = np.unique(values, return_inverse=True)
    tokens = as_ragged(pa.array(distinct).cast(pa.string()))
    return Ragged(integers.offsets, np.where(absent, integers.values, places), tokens)


def _dense_values(column: Ragged, field: Field, samples: int, first: int, stop: int) -> Array:
    """Sites by samples by that range of their values."""
    codes = np.empty((len(column), samples, stop - first), f"i{column.values.itemsize}")
    _dense.spread_values(column, codes, first)
    if first == 0:
        codes[:, :, :1][codes[:, :, :1] == PADDING] = MISSING
    texts = column.tokens.texts() if column.tokens else []
    if field.type is FieldType.STRING:
        return np.asarray(np.array([*texts, "", "."], "T")[codes])
    if field.type is FieldType.DOUBLE:
        return np.asarray(np.array([*map(float, texts), _FILL_DOUBLE, _MISSING_DOUBLE])[codes])
    if field.type is not FieldType.FLOAT:
        return codes
    for code, special in (MISSING, _MISSING_FLOAT), (PADDING, _FILL_FLOAT):
        codes[codes == code] = special.view(np.int32)
    return codes.view(np.float32)
