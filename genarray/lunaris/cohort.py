"""`StoreVariantsReader` and `StoreCallsReader`: a store's catalog as records."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.listing import Variants
from genarray.catalog.reader import Found
from genarray.catalog.variants import EVERY_KIND, zygosity_mask
from genarray.core.arrow import compute, concatenated
from genarray.core.errors import GenarrayError, QueryError
from genarray.core.fields import Field
from genarray.core.intervals import Intervals
from genarray.core.validation import NUMBER, STRING, STRINGS, Fail
from genarray.lunaris.columns import Plain
from genarray.lunaris.step import Step
from genarray.lunaris.stream import Batch, Core, Stream
from genarray.reader import Reader
from genarray.scan.request import Selection, find_field
from genarray.scan.snapshot import Snapshot
from genarray.scan.thresholds import Thresholds

_CORE = Core("id", "chrom", "pos")
_SHARED = ["store", "samples", "samplesWhere", "fields", "minGq", "minDp"]
_Scan = Callable[[Found], pa.RecordBatchReader]
_NOTHING = Found(Intervals.of([]), ())


def store_variants_reader(step: Step) -> Stream:
    step.check_arguments(*_SHARED, "where")
    source, where = _Source(step), step.optional("where", STRING)

    def scan(found: Found) -> pa.RecordBatchReader:
        return source.reader.variants(replace(source.selection, where=where), None, found)

    with step.blaming("where"):
        names = [n for n in scan(_NOTHING).schema.names if n not in ("contig", "pos")]
    return source.stream(scan, {name: name for name in step.chosen_fields(names)})


def store_calls_reader(step: Step) -> Stream:
    step.check_arguments(*_SHARED, "zygosities")
    source = _Source(step)
    kinds = step.texts("zygosities") if step.has("zygosities") else EVERY_KIND
    with step.blaming("zygosities"):
        zygosity_mask(kinds)

    def scan(found: Found) -> pa.RecordBatchReader:
        return source.reader.carriers(source.selection, kinds, found, extra.values())

    extra: dict[str, Field] = {}
    own = {*scan(_NOTHING).schema.names} - {"contig", "pos", "end"}
    asked = step.texts("fields") if step.has("fields") else ["zygosity", "gt"]
    with step.blaming("fields"):
        for name in (name for name in asked if name not in own):
            extra[name] = find_field(source.catalog.snapshot, name)
    chosen = {name: extra[name].key if name in extra else name for name in ["sample", *asked]}
    return source.stream(scan, chosen, sub_id="sample")


def regions_in_store(step: Step, texts: list[str], fail: Fail) -> dict[str, Intervals]:
    """By contig, half-open and from 1."""
    with step.blaming("store"):
        catalog = _reader_of(step).catalog
    try:
        columns = catalog.columns(texts)
    except QueryError as error:
        raise fail(str(error)) from None
    found = {}
    for contig in catalog.genome:
        if own := columns.clip(contig.offset, contig.stop):
            shift = contig.offset - 1
            found[contig.name] = Intervals(own.starts - shift, own.stops - shift)
    return found


def _reader_of(step: Step) -> Reader:
    snapshot = (step.access.open_store or _open_store)(step.optional("store", STRING))
    return Reader(snapshot, step.access.tuning)


class _Source:
    def __init__(self, step: Step) -> None:
        self._step = step
        with step.blaming("store"):
            self.reader = _reader_of(step)
            self.catalog = self.reader.catalog
            for name in step.regions:
                self.catalog.check_not_skipped(name)
        genome, self._columns = self.catalog.genome, {}
        for name, ranges in step.regions.items():
            if contig := genome.get(name):
                inside = ranges.clip(1, contig.length + 1)
                shift = contig.offset - 1
                self._columns[name] = Intervals(inside.starts + shift, inside.stops + shift)
        everything = Intervals.of(pair for each in self._columns.values() for pair in each)
        named, where = step.optional("samples", STRINGS), step.optional("samplesWhere", STRING)
        with step.blaming(next(filter(step.has, ["samplesWhere", "samples"]), "store")):
            asked = Selection(samples=named, samples_where=where).samples
            samples = self.catalog.samples(everything, asked)
        min_gq, min_dp = step.optional("minGq", NUMBER), step.optional("minDp", NUMBER)
        for argument, each in ("minGq", Thresholds(min_gq)), ("minDp", Thresholds(None, min_dp)):
            with step.blaming(argument):
                each.fields(self.reader.snapshot.fields)
        self.selection = Selection(samples=samples, min_gq=min_gq, min_dp=min_dp)

    def stream(self, scan: _Scan, chosen: dict[str, str], sub_id: str | None = None) -> Stream:
        """`chosen` has each field's column in the scan."""

        def starting_in(columns: Intervals) -> Iterator[Variants]:
            for variants in self.catalog.listing.steps(columns):
                self._step.access.on_read()
                yield variants.where(columns.overlap(variants.columns, variants.columns + 1))

        def batches(chromosome: str) -> Iterator[Batch]:
            columns = self._columns[chromosome]
            with self._step.blaming("store"):
                for rows in scan(Found(columns, starting_in(columns))):
                    self._step.access.on_read()
                    pos = rows["pos"].to_numpy()
                    batch = Batch(pos, pos + 1, _ids(chromosome, rows), {})
                    present = np.ones(len(pos), bool)
                    fields = {name: Plain(rows[key], present) for name, key in chosen.items()}
                    batch.columns.update(_CORE.columns(chromosome, batch) | fields)
                    if len(batch):
                        yield batch

        names = sorted(self._columns, key=lambda name: self.catalog.genome.numbers_of([name])[0])
        return Stream(_CORE, [*_CORE.names, *chosen], names, batches, sub_id)


def _open_store(name: str | None) -> Snapshot:
    if name is None:
        raise GenarrayError("it is required")
    return Snapshot(name, None, None)


def _ids(chromosome: str, rows: pa.RecordBatch) -> pa.Array:
    """With the request's name for the chromosome. A symbolic allele has its end and SVLEN."""
    pos, end = (rows[name].cast(pa.string()) for name in ("pos", "end"))
    end = compute("if_else", pc.starts_with(rows["alt"], "<"), concatenated("-", end), "")
    ids = concatenated(f"{chromosome}:", pos, end, ":", rows["ref"], ":", rows["alt"])
    if "svlen" not in rows.schema.names:
        return ids
    return concatenated(ids, concatenated(":", rows["svlen"].cast(pa.string())).fill_null(""))
