"""A command's rows as an aligned table, as TSV or as JSON."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa


def add_output(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="where to write (default: standard output)"
    )
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument(
        "--format",
        type=str.lower,
        choices=["table", "tsv", "json"],
        help=f"of the output (default: by FILE's suffix, else {default})",
    )
    for form in "tsv", "json":
        forms.add_argument(
            f"--{form}",
            dest="format",
            action="store_const",
            const=form,
            help=f"the same as --format {form}",
        )
    parser.set_defaults(default_format=default)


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
