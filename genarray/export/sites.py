"""The catalog's variants as a sites VCF, for an outside annotator."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.annotation_files import ID_RANGE
from genarray.catalog.listing import watermark_of
from genarray.catalog.reader import Catalog
from genarray.core.arrow import compute, concatenated, lines_of
from genarray.core.fields import END_FIELD, SVLEN_FIELD
from genarray.core.intervals import Intervals
from genarray.export.headers import preamble_of
from genarray.formats.vcf.header import OLDEST_VERSION
from genarray.formats.vcf.output_header import header_text


def sites_texts(catalog: Catalog, source: str | None, version: str | None) -> Iterator[bytes]:
    """Those past the source's watermark, with their ids as ID."""
    catalog.samples(catalog.columns(None), None)
    states = catalog.listing.catalogs.values()
    ranges = [(watermark_of(each, source, version), each.next_id) for each in states]
    marks = [f"{ID_RANGE}{first},{stop}" for first, stop in ranges]
    preamble = preamble_of(catalog.snapshot, catalog.snapshot.names)
    fields = [END_FIELD, *[SVLEN_FIELD] * len(catalog.svlen)]
    yield header_text(
        preamble._replace(version=OLDEST_VERSION), catalog.genome, fields, {}, (), marks
    )
    wanted = Intervals.of(ranges)
    for variants in catalog.listing.steps(catalog.columns(None), min(ranges)[0]):
        ids = variants.rows["variant_id"].to_numpy()
        columns = catalog.identity(variants.where(wanted.contain(ids)))
        texts = {name: column.cast(pa.string()) for name, column in columns.items()}
        has_end = pc.and_(
            pc.starts_with(texts["alt"], "<"), pc.greater(columns["end"], columns["pos"])
        )
        end = concatenated("END=", compute("if_else", has_end, texts["end"], None))
        svlen = concatenated("SVLEN=", texts["svlen"])
        info = compute("coalesce", concatenated(end, ";", svlen), end, svlen, ".")
        fixed = (texts[name] for name in ("contig", "pos", "variant_id", "ref", "alt"))
        yield lines_of(compute("binary_join_element_wise", *fixed, ".", ".", info, "\t"))
