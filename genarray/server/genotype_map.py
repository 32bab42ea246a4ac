"""The page's map: a row for each variant, with each sample's zygosity."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.listing import Variants
from genarray.catalog.variants import LETTERS, scan_variants, zygosity_mask
from genarray.core.arrow import as_ragged
from genarray.core.contigs import COLUMN_LIMIT, ContigMap
from genarray.core.intervals import Intervals
from genarray.core.regions import Regions, find_contig
from genarray.export._tsv import tsv_lines
from genarray.export.tables import tsv_cells, tsv_heading
from genarray.reader import Reader
from genarray.server.answers import TSV, first_rows, json_answer
from genarray.server.cohort import has_catalog
from genarray.server.params import SELECTING, Asked
from genarray.server.site_rows import SCHEMA, named, site_request, site_rows
from genarray.server.streaming import Answer

_CARRYING = "|".join(np.array([*LETTERS])[zygosity_mask("carrier")])
_MOST_ROWS = 10_000  # as JSON, which is built in memory
_CELLS_AT_ONCE = 2**20


def rows(asked: Asked) -> Answer:
    asked.allow(*SELECTING, "source", "carried", "format", "limit")
    reader, selection = Reader(asked.settings.open_store()), asked.selection()
    form = asked.choice("format", "json", "tsv")
    limit = min(asked.limit(form) or _MOST_ROWS, _MOST_ROWS)
    sources = ("catalog", "sites") if has_catalog(reader.snapshot) else ("sites", "catalog")
    contigs: ContigMap
    if asked.choice("source", *sources) == "catalog":
        catalog, found = reader.catalog, reader.catalog.find(selection.region)
        samples = catalog.samples(found.columns, selection.samples)
        found = found._replace(steps=_first_apart(found.steps, limit + 1))
        batches = scan_variants(catalog, found, selection, with_zygosities=True)
        schema, columns, contigs = batches.schema, found.columns, catalog.genome
    else:
        request = site_request(reader, selection)
        samples, batches = request.samples, site_rows(reader, request)
        schema, columns, contigs = SCHEMA, request.columns, reader.snapshot.contigs
    batches = asked.checked(batches if samples else ())
    if asked.choice("carried", "no", "yes") == "yes":
        batches = (b.filter(pc.match_substring_regex(b["zygosities"], _CARRYING)) for b in batches)
    if form == "tsv":
        return Answer(TSV, _tsv_texts(schema.names[:-1], samples, batches))
    table = pa.Table.from_batches(first_rows(batches, limit + 1), schema)
    table = table.select([name for name in schema.names if name in (*SCHEMA.names, "variant_id")])
    rest = [*_from(table[limit:], columns, contigs)] if len(table) > limit else []
    return json_answer({"samples": samples, "rows": [*named(table[:limit])], "rest": rest})


def _first_apart(steps: Iterable[Variants], count: int) -> Iterator[Variants]:
    """So that a drawing reads the calls of no more variants than it shows."""
    for variants in steps:
        if 0 < count < len(variants):
            yield variants.between(0, count)
            yield variants.between(count, len(variants))
        else:
            yield variants
        count -= len(variants)


def _from(rows: pa.Table, columns: Intervals, contigs: ContigMap) -> Regions:
    """What is left of the columns, from the first of the rows on."""
    contig, pos = find_contig(rows["contig"][0].as_py(), contigs), rows["pos"][0].as_py()
    return Regions.at(columns.clip(contig.offset + pos - 1, COLUMN_LIMIT), contigs)


def _tsv_texts(
    names: list[str], samples: list[str], batches: Iterable[pa.RecordBatch]
) -> Iterator[bytes]:
    """Zygosities are words, since a spreadsheet reads 1/1 as a date."""
    yield tsv_heading(names, samples)
    step = max(_CELLS_AT_ONCE // max(len(samples), 1), 1)
    for part in (batch.slice(at, step) for batch in batches for at in range(0, len(batch), step)):
        words = part["zygosities"]
        for letter, word in LETTERS.items():
            words = pc.replace_substring(words, letter, f"{word}\t")
        last = np.arange(len(part)), as_ragged(pc.ascii_rtrim(words, "\t"))
        yield tsv_lines([*map(tsv_cells, names, part.columns), last], len(part))
