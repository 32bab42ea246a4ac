"""The catalog's variants as a sites VCF, for an outside annotator."""

from collections.abc import Iterator

from genarray.catalog.annotation_files import ID_RANGE
from genarray.catalog.listing import watermark_of
from genarray.catalog.reader import Catalog
from genarray.core.intervals import Intervals
from genarray.export.headers import preamble_of
from genarray.export.variant_vcf import extent_fields, variant_lines
from genarray.formats.vcf.header import OLDEST_VERSION
from genarray.formats.vcf.output_header import header_text


def sites_texts(catalog: Catalog, source: str | None, version: str | None) -> Iterator[bytes]:
    """Those past the source's watermark, with their ids as ID."""
    catalog.samples(catalog.columns(None), None)
    states = catalog.listing.catalogs.values()
    ranges = [(watermark_of(each, source, version), each.next_id) for each in states]
    marks = [f"{ID_RANGE}{first},{stop}" for first, stop in ranges]
    preamble = preamble_of(catalog.snapshot, catalog.snapshot.names)
    fields = extent_fields(catalog)
    yield header_text(
        preamble._replace(version=OLDEST_VERSION), catalog.genome, fields, {}, (), marks
    )
    wanted = Intervals.of(ranges)
    for variants in catalog.listing.steps(catalog.columns(None), min(ranges)[0]):
        ids = variants.rows["variant_id"].to_numpy()
        columns = catalog.identity(variants.where(wanted.contain(ids)))
        yield from variant_lines(columns, {})
