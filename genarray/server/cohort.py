"""The read-only routes of a store."""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from genarray.catalog.lookup import find_variants
from genarray.catalog.reader import Found
from genarray.core.arrow import lengths_of, whole_lists
from genarray.core.errors import QueryError
from genarray.core.fields import AC, AN, GT
from genarray.core.intervals import Int64s
from genarray.export.json_text import json_object
from genarray.export.tables import row_texts
from genarray.formats.bgzf import bgzipped
from genarray.reader import Reader
from genarray.scan.calls import arrow_column, genotype_columns
from genarray.scan.request import REGION_OVERLAPS, Matching, Request, Selection, chosen_samples
from genarray.scan.snapshot import Snapshot
from genarray.server.params import Asked
from genarray.server.streaming import Answer
from genarray.sites.matrix import SliceBuilder
from genarray.sites.remap import with_local_fields
from genarray.sites.table import SiteTable

_JSON, _ARROW = "application/json", "application/vnd.apache.arrow.stream"


def info(asked: Asked) -> Answer:
    asked.allow()
    if asked.settings.store is None:
        return _whole({"store": None})
    snapshot = asked.settings.open_store()
    return _whole(
        {
            "store": snapshot.path.name,
            "samples": int(snapshot.loaded[0].sum()),
            "contigs": [{"name": c.name, "length": c.known_length} for c in snapshot.contigs],
            "fields": list(snapshot.fields),
            "has_catalog": any(log.state.catalog.reference for log in snapshot.logs.values()),
            "first_position": first_position(snapshot),
        }
    )


def first_position(snapshot: Snapshot) -> tuple[str, int] | None:
    """That has any data."""
    starts = [segment.start for c in snapshot.committed if c.part for segment in c.part.segments]
    contig, pos = snapshot.contigs.locate(np.sort(np.array(starts, np.int64))[:1])
    return (snapshot.contigs.names[contig[0]], int(pos[0])) if starts else None


def samples(asked: Asked) -> Answer:
    asked.allow("samples_where")
    snapshot = asked.settings.open_store()
    names = snapshot.loaded_names
    if (where := asked.text("samples_where")) is not None:
        names = chosen_samples(snapshot, Matching(where, names))
    return _whole([{"sample_id": snapshot.rows[name], "name": name} for name in names])


def variants(asked: Asked) -> Answer:
    asked.allow(
        "region", "variant", "sample", "samples_where", "where", "min_gq", "min_dp", "by", "format"
    )
    reader = Reader(asked.settings.open_store())
    rows = reader.variants(
        _selection(asked), None, _chosen_variants(asked, reader), by=asked.text("by")
    )
    return _rows(asked, rows.schema, rows)


def carriers(asked: Asked) -> Answer:
    asked.allow(
        "region", "variant", "sample", "samples_where", "zygosity", "min_gq", "min_dp", "format"
    )
    reader, kinds = Reader(asked.settings.open_store()), asked.many("zygosity") or "carrier"
    rows = reader.carriers(_selection(asked), kinds, _chosen_variants(asked, reader))
    # The files' paths are the operator's business.
    names = [name for name in rows.schema.names if name != "file"]
    schema = pa.schema([rows.schema.field(name) for name in names])
    return _rows(asked, schema, (batch.select(names) for batch in rows))


def genotypes(asked: Asked) -> Answer:
    asked.allow(
        "region",
        "sample",
        "samples_where",
        "field",
        "min_gq",
        "min_dp",
        "regions_overlap",
        "limit",
        "format",
    )
    reader, selection = Reader(asked.settings.open_store()), _selection(asked)
    form = asked.choice("format", "json", "vcf", "vcf.gz", "arrow")
    if form != "json" and asked.number("limit") is not None:
        raise QueryError("limit goes only with JSON")
    if "vcf" not in form:
        request = reader.site_request(replace(selection, fields=selection.fields or ()), "field")
        if form == "json":
            return Answer(_JSON, _sites_as_json(asked, reader, request))
        schema = SliceBuilder(request, reader.snapshot.contigs).build().to_arrow().schema
        slices = reader.genotype_slices(selection)
        return Answer(_ARROW, _arrow_texts(schema, (each.to_arrow() for each in slices)))
    texts = reader.vcf(selection, "field")
    if form == "vcf":
        return Answer("text/x-vcf", texts)
    return Answer("application/gzip", bgzipped(texts))


def _selection(asked: Asked) -> Selection:
    regions = asked.many("region")
    return Selection(
        regions and filter(None, regions),
        asked.many("sample"),
        asked.many("field"),
        asked.text("where"),
        asked.number("min_gq"),
        asked.number("min_dp"),
        asked.choice("regions_overlap", *REGION_OVERLAPS),
        samples_where=asked.text("samples_where"),
    )


def _chosen_variants(asked: Asked, reader: Reader) -> Found:
    if spellings := asked.many("variant"):
        if asked.many("region"):
            raise QueryError("give regions or variants, not both")
        return find_variants(reader.catalog, spellings)
    found = reader.catalog.find(asked.many("region"))
    return found._replace(steps=asked.checked(found.steps))


def _whole(value: object) -> Answer:
    return Answer(_JSON, iter([json.dumps(value).encode()]))


def _rows(asked: Asked, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Answer:
    form = asked.choice("format", "json", "tsv", "arrow")
    if form == "arrow":
        return Answer(_ARROW, _arrow_texts(schema, asked.checked(batches)))
    media_type = _JSON if form == "json" else "text/tab-separated-values"
    return Answer(media_type, row_texts(form, schema, asked.checked(batches)))


def _arrow_texts(schema: pa.Schema, parts: Iterable[pa.RecordBatch | pa.Table]) -> Iterator[bytes]:
    sink = io.BytesIO()
    writer = pa.ipc.new_stream(sink, schema)
    for part in parts:
        writer.write(part)
        yield sink.getvalue()
        sink.truncate(sink.seek(0))
    writer.close()
    yield sink.getvalue()


def _sites_as_json(asked: Asked, reader: Reader, request: Request) -> Iterator[bytes]:
    left, separator, is_cut = asked.number("limit"), "\n", False
    yield f'{{"samples": {json.dumps(request.samples)}, "sites": ['.encode()
    for table, sites in reader.sites(request):
        is_cut = left is not None and len(sites) > left
        if len(sites := sites[:left]):
            lines: Sequence[str] = json_object(_site_columns(table, sites, request)).tolist()
            yield (separator + ",\n".join(lines)).encode()
            separator, left = ",\n", None if left is None else left - len(sites)
        if is_cut:
            break
    yield f'\n], "is_cut": {json.dumps(is_cut)}}}\n'.encode()


def _site_columns(table: SiteTable, sites: Int64s, request: Request) -> dict[str, pa.Array]:
    def by_sample(values: pa.Array) -> pa.Array:
        return whole_lists(values, np.full(len(sites), table.samples))

    fields = list(request.fields.values())
    if table.is_local[sites].any():
        fields = with_local_fields(fields)
    alts, counts = table.lists("ALT").take(sites), table.counts[AC].take(sites)
    gt, phased = genotype_columns(table.by_call(GT, sites))
    return {
        "contig": table.fixed("CHROM").items.take(sites),
        "pos": table.fixed("POS").items.take(sites),
        "ref": table.fixed("REF").items.take(sites),
        "alt": whole_lists(alts.flatten(), lengths_of(alts)),
        "ac": whole_lists(pa.array(counts.values), counts.lengths),
        "an": pa.array(table.counts[AN].values[sites]),
        "gt": by_sample(gt),
        "phased": by_sample(phased),
    } | {f.key: by_sample(arrow_column(table.by_call(f.key, sites), f)) for f in fields}
