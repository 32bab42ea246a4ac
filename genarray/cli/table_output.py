"""A command's rows as an aligned table, as TSV or as JSON."""

import argparse
from collections.abc import Iterable
from pathlib import PurePath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

_PACKED = (".gz", ".bgz")
_OTHER_FORMATS = (
    *("csv", "parquet", "pq", "arrow", "feather", "vcf", "bcf", "bed", "xls", "xlsx"),
    *("jsonl", "ndjson", "html", "zip", "bz2", "xz", "zst"),
)


def add_output(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="where to write; a .gz is bgzipped (default: standard output)",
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
    """A command asks before it does its work, since a misleading suffix is a usage error."""
    path = PurePath((options.output or "").lower())
    suffix = PurePath(path.stem if path.suffix in _PACKED else path).suffix[1:]
    if suffix in _OTHER_FORMATS and not options.format:
        options.parser.error(
            f"this command writes a table, TSV or JSON, and not {suffix}; "
            "name the file .tsv or .json, or give --format"
        )
    return str(options.format or (suffix if suffix in ("tsv", "json") else options.default_format))


def write_rows(options: argparse.Namespace, form: str, rows: "pa.RecordBatchReader") -> None:
    from genarray.export.tables import aligned_text, json_texts, tsv_texts

    match form:
        case "table":
            write(options, [aligned_text(rows.read_all())])
        case "tsv":
            write(options, tsv_texts(rows.schema.names, rows))
        case _:
            write(options, json_texts(r for batch in rows for r in batch.to_pylist()))


def write(options: argparse.Namespace, texts: Iterable[bytes]) -> None:
    from genarray.export.output import write_by_suffix

    write_by_suffix(texts, options.output)
