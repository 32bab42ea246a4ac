"""The routes of a store's variants and genotypes."""

import json
from collections.abc import Iterator, Sequence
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
from genarray.formats.bgzf import bgzipped
from genarray.quality.stats import stats as sample_stats
from genarray.reader import Reader
from genarray.scan.calls import arrow_column, genotype_columns
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.server.answers import ARROW_FORMS, JSON, arrow_answer, json_answer, rows_answer
from genarray.server.params import SELECTING, Asked
from genarray.server.streaming import Answer
from genarray.sites.matrix import SliceBuilder
from genarray.sites.remap import with_local_fields
from genarray.sites.table import SiteTable


def info(asked: Asked) -> Answer:
    asked.allow()
    if asked.settings.store is None:
        return json_answer({"store": None})
    snapshot = asked.settings.open_store()
    return json_answer(
        {
            "store": snapshot.path.name,
            "samples": int(snapshot.loaded[0].sum()),
            "contigs": [{"name": c.name, "length": c.known_length} for c in snapshot.contigs],
            "fields": list(snapshot.fields),
            "has_catalog": has_catalog(snapshot),
            "first_position": first_position(snapshot),
        }
    )


def has_catalog(snapshot: Snapshot) -> bool:
    return any(log.state.catalog.reference for log in snapshot.logs.values())


def first_position(snapshot: Snapshot) -> tuple[str, int] | None:
    """That has any data."""
    starts = [segment.start for c in snapshot.committed if c.part for segment in c.part.segments]
    contig, pos = snapshot.contigs.locate(np.sort(np.array(starts, np.int64))[:1])
    return (snapshot.contigs.names[contig[0]], int(pos[0])) if starts else None


def variants(asked: Asked) -> Answer:
    asked.allow(*SELECTING, "variant", "where", "carrier", "by", "format", "limit")
    reader = Reader(asked.settings.open_store())
    zygosity = dict.fromkeys(asked.many("carrier") or (), "carrier")
    found = _chosen_variants(asked, reader)
    rows = reader.variants(asked.selection(), zygosity, found, by=asked.text("by"))
    return rows_answer(asked, rows.schema, rows)


def carriers(asked: Asked) -> Answer:
    asked.allow(*SELECTING, "variant", "zygosity", "format", "limit")
    reader, kinds = Reader(asked.settings.open_store()), asked.many("zygosity") or "carrier"
    rows = reader.carriers(asked.selection(), kinds, _chosen_variants(asked, reader))
    # The files' paths are the operator's business.
    names = [name for name in rows.schema.names if name != "file"]
    schema = pa.schema([rows.schema.field(name) for name in names])
    return rows_answer(asked, schema, (batch.select(names) for batch in rows))


def stats(asked: Asked) -> Answer:
    asked.allow(*SELECTING, "format")
    reader = Reader(asked.settings.open_store())
    table = sample_stats(reader.catalog, _chosen_variants(asked, reader), asked.selection())
    return rows_answer(asked, table.schema, table.to_batches())


def genotypes(asked: Asked) -> Answer:
    asked.allow(*SELECTING, "field", "regions_overlap", "format", "limit")
    reader, selection = Reader(asked.settings.open_store()), asked.selection()
    form = asked.choice("format", "json", "vcf", "vcf.gz", *ARROW_FORMS)
    limit = asked.limit(form)
    if "vcf" not in form:
        request = reader.site_request(replace(selection, fields=selection.fields or ()), "field")
        if form == "json":
            return Answer(JSON, _sites_as_json(reader, request, limit))
        schema = SliceBuilder(request, reader.snapshot.contigs).build().to_arrow().schema
        slices = reader.genotype_slices(selection)
        return arrow_answer(form, schema, (each.to_arrow() for each in slices))
    texts = reader.vcf(selection, "field")
    if form == "vcf":
        return Answer("text/x-vcf", texts)
    return Answer("application/gzip", bgzipped(texts))


def _chosen_variants(asked: Asked, reader: Reader) -> Found:
    if spellings := asked.many("variant"):
        if asked.many("region"):
            raise QueryError("give regions or variants, not both")
        return find_variants(reader.catalog, spellings)
    found = reader.catalog.find(asked.many("region"))
    return found._replace(steps=asked.checked(found.steps))


def _sites_as_json(reader: Reader, request: Request, left: int | None) -> Iterator[bytes]:
    separator, is_cut = "\n", False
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
