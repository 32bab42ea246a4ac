"""A command's rows as an aligned table, as TSV or as JSON; those of variants also as VCF."""

import argparse
from collections.abc import Iterable
from pathlib import PurePath
from typing import TYPE_CHECKING

from genarray.cli.arguments import (
    VCF_TYPES,
    WRITE_INDEX,
    Argument,
    argument,
    one_of,
    option,
    section,
    shorthand,
)

if TYPE_CHECKING:
    import pyarrow as pa

_PACKED = (".gz", ".bgz")
_OTHER_FORMATS = (
    *("csv", "parquet", "pq", "arrow", "feather", "vcf", "bcf", "bed", "xls", "xlsx"),
    *("jsonl", "ndjson", "html", "zip", "bz2", "xz", "zst"),
)
_VCF_TYPE = argument(
    "-O --output-type",
    f"write VCF or BCF: {VCF_TYPES}",
    choices=["v", "z", "b", "u"],
)


def arguments(default: str, has_vcf: bool = False) -> Argument:
    forms = "tsv", "json", *["vcf"] * has_vcf
    shorthands = (shorthand(f"--{f}", f"the same as --format {f}", "format", f) for f in forms)
    stated = argument(
        "--format",
        f"the output format; table is aligned text (default: from the output file's suffix, else "
        f"{default})",
        type=str.lower,
        choices=["table", *forms],
    )
    return section(
        "output",
        option(
            "-o --output FILE",
            "the file to write, bgzipped if named .gz (default: standard output)",
        ),
        one_of(stated, *shorthands),
        *((_VCF_TYPE, WRITE_INDEX) if has_vcf else ()),
        lambda parser: parser.set_defaults(default_format=default, has_vcf=has_vcf),
    )


def format_of(options: argparse.Namespace) -> str:
    """A command asks before it does its work, since a misleading suffix is a usage error."""
    path = PurePath((options.output or "").lower())
    suffix = PurePath(path.stem if path.suffix in _PACKED else path).suffix[1:]
    if options.has_vcf:
        is_implied = options.output_type or suffix in ("vcf", "bcf")
        if options.format == "vcf" or (is_implied and not options.format):
            return "vcf"
        if options.output_type or options.write_index:
            options.parser.error("-O and -W are only for VCF or BCF")
    if suffix in _OTHER_FORMATS and not options.format:
        options.parser.error(
            f"this command writes a table, TSV{', VCF' * options.has_vcf} or JSON, and not "
            f"{suffix}; name the file .tsv or .json, or give --format"
        )
    return str(options.format or (suffix if suffix in ("tsv", "json") else options.default_format))


def write_vcf_texts(options: argparse.Namespace, texts: Iterable[bytes]) -> None:
    from genarray.export.output import write_vcf

    write_vcf(texts, options.output, options.output_type, options.write_index)


def write_rows(options: argparse.Namespace, form: str, rows: "pa.RecordBatchReader") -> None:
    from genarray.export.output import write_by_suffix
    from genarray.export.tables import row_texts

    write_by_suffix(row_texts(form, rows.schema, rows), options.output)
