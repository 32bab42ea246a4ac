"""The map without a catalog: a row for each ALT of each site, as the files spell it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.lookup import spelling_of
from genarray.catalog.variants import LETTERS, zygosity_letters, zygosity_mask
from genarray.catalog.zygosity import Zygosity, zygosities_of
from genarray.core.arrow import arrow_values, genotype_texts, lengths_of, names_at
from genarray.core.batch import ANY_ALLELES
from genarray.core.fields import AC, AF, AN, GT, SVLEN_FIELD
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, expand
from genarray.reader import Reader
from genarray.scan.request import Request, Selection
from genarray.server.answers import rows_answer
from genarray.server.params import LONG_TEXT, SELECTING, Asked
from genarray.server.streaming import Answer
from genarray.sites.matrix import SliceBuilder
from genarray.sites.table import SiteTable

_IDENTITY = {"contig": pa.string(), "pos": pa.int64(), "ref": pa.string(), "alt": pa.string()}
_IDENTITY |= {"end": pa.int64(), "svlen": pa.int64()}
_COUNTED = "het", "hom_alt", "hom_ref", "other_alt", "no_call"
SCHEMA = pa.schema(
    _IDENTITY
    | dict.fromkeys([*_COUNTED, "ac", "an"], pa.int64())
    | {"af": pa.float32(), "zygosities": pa.string()}
)
_CARRIERS = pa.schema(_IDENTITY | dict.fromkeys(["sample", "zygosity", "gt"], pa.string()))


def site_request(reader: Reader, selection: Selection) -> Request:
    return reader.site_request(replace(selection, fields=()), "field")


def site_rows(reader: Reader, request: Request) -> Iterator[pa.RecordBatch]:
    return (_rows(reader, request, table)[0] for table, _ in reader.sites(request))


def named(rows: pa.Table | pa.RecordBatch) -> Iterator[dict[str, Any]]:
    """With a `name` of its own for each. A sample's repeated record makes a second such site."""
    seen = Counter[str]()
    for row in rows.to_pylist():
        seen[name := spelling_of(row)] += 1
        yield row | {"name": name if seen[name] == 1 else f"{name}/{seen[name]}"}


def carriers(asked: Asked) -> Answer:
    """Of the region's row that has the `name`. GT is as `view` writes it."""
    asked.allow(*SELECTING, "name", "zygosity", "format")
    reader, name = Reader(asked.settings.open_store()), asked.text("name", LONG_TEXT)
    request = site_request(reader, asked.selection())
    wanted = zygosity_mask(asked.many("zygosity") or "carrier")

    def batches() -> Iterator[pa.RecordBatch]:
        for table, _ in reader.sites(request):
            rows, sites, zygosities = _rows(reader, request, table)
            identities = rows.select([*_IDENTITY])
            is_named = np.array([row["name"] == name for row in named(identities)], bool)
            row, sample = np.nonzero(wanted[zygosities] & is_named[:, None])
            calls = table.by_call(GT).take(sites[row] * table.samples + sample)
            own = (
                names_at(request.samples, sample),
                names_at([*LETTERS.values()], zygosities[row, sample]),
                genotype_texts(calls),
            )
            yield pa.record_batch([*identities.take(row).columns, *own], schema=_CARRIERS)

    return rows_answer(asked, _CARRIERS, batches())


def _rows(
    reader: Reader, request: Request, table: SiteTable
) -> tuple[pa.RecordBatch, Int64s, Array]:
    """The rows of SCHEMA, each one's site, and their zygosities by sample."""
    matrix = SliceBuilder(request, reader.snapshot.contigs).add(table, np.arange(table.count))
    alts, counts = table.lists("ALT"), table.counts
    site, place = expand(lengths_of(alts))
    kept = ~np.asarray(pc.is_in(alts.flatten(), pa.array(["*", *ANY_ALLELES])))
    an, af = counts[AN].values[site], np.zeros(len(site), np.float32)
    af[an > 0] = counts[AF].values
    zygosities = zygosities_of(matrix.build().gt[site[kept]], place[kept] + 1)
    of_sites = {"contig": "CHROM", "pos": "POS", "ref": "REF", "end": "END"}
    columns = {key: table.fixed(name).items.take(site) for key, name in of_sites.items()} | {
        "alt": alts.flatten(),
        "svlen": _svlens(table, site, place),
        "ac": pa.array(counts[AC].values),
        "an": pa.array(an),
        "af": pa.array(af, mask=an == 0),
    }
    columns = {key: each.filter(kept) for key, each in columns.items()}
    columns |= {key: (zygosities == Zygosity[key.upper()].value).sum(axis=1) for key in _COUNTED}
    columns["zygosities"] = zygosity_letters(zygosities)
    return pa.record_batch(columns, schema=SCHEMA), site[kept], zygosities


def _svlens(table: SiteTable, site: Int64s, place: Int64s) -> pa.Array:
    """Insertions of different lengths are sites of their own, and must not share a name."""
    lengths = table.info(SVLEN_FIELD)
    at = pa.array(lengths.offsets[site] + place, mask=place >= lengths.lengths[site])
    return pc.abs(arrow_values(lengths).cast(pa.int64()).take(at))
