"""What the commands that read the catalog share."""

import argparse
from typing import TYPE_CHECKING

from genarray.cli import selection

if TYPE_CHECKING:
    import pyarrow as pa

    from genarray.catalog.reader import Catalog


def add_output(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument(
        "--format",
        type=str.lower,
        choices=["table", "tsv", "json"],
        help=f"default: by FILE's suffix, else {default}",
    )
    for form in "tsv", "json":
        forms.add_argument(
            f"--{form}", dest="format", action="store_const", const=form, help=f"--format {form}"
        )
    parser.set_defaults(default_format=default)


def add_min_gq(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--min-gq", metavar="N", type=float, help="a call or a block below this GQ is no call"
    )


def open_catalog(options: argparse.Namespace) -> "Catalog":
    from genarray.catalog.reader import Catalog
    from genarray.model.sizes import DEFAULT_SIZES
    from genarray.query.snapshot import Snapshot

    return Catalog(Snapshot(options.store, options.array, options.snapshot), DEFAULT_SIZES)


def chosen(
    options: argparse.Namespace, catalog: "Catalog"
) -> tuple[list[str] | None, list[str] | None]:
    """The regions and the samples."""
    regions = selection.regions(options, catalog.genome.get) if "regions" in options else None
    return regions, selection.samples(
        options, catalog.snapshot, lambda: catalog.ready(catalog.columns(regions), None)
    )


def format_of(options: argparse.Namespace) -> str:
    suffix = (options.output or "").rpartition(".")[2].lower()
    return str(options.format or (suffix if suffix in ("tsv", "json") else options.default_format))


def write_rows(options: argparse.Namespace, rows: "pa.RecordBatchReader") -> None:
    from genarray.export.output import write_text
    from genarray.export.tables import aligned_text, json_texts, tsv_texts

    match format_of(options):
        case "table":
            write_text([aligned_text(rows.read_all())], options.output)
        case "tsv":
            write_text(tsv_texts(rows.schema.names, rows), options.output)
        case _:
            write_text(json_texts(r for batch in rows for r in batch.to_pylist()), options.output)
