"""Write a store as Parquet, PLINK, VCF Zarr or VCFs, or for BigQuery or PostgreSQL."""

import argparse
import signal

from genarray.cli import arguments, selection
from genarray.cli.messages import say, shown_progress
from genarray.core.errors import abridged
from genarray.export.formats import FORMATS

EXAMPLE = "genarray export cohort --format plink -o cohort -i 'AF > 0.01'"

# By the name of the option in Python.
_FORMAT_OF = {
    "table": "parquet",
    "split_alternate_allele_info_fields": "bigquery",
    "null_numeric_value_replacement": "bigquery",
    "allow_malformed_records": "bigquery",
    "max_row_bytes": "bigquery",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_store(parser)
    parser.add_argument(
        "--format",
        required=True,
        type=str.lower,
        choices=FORMATS,
        help="samples is each sample's own VCF",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        required=True,
        help="a file; for plink a prefix; for zarr, postgres and samples a new folder",
    )
    selection.add_regions(parser)
    selection.add_overlap(parser)
    selection.add_samples(parser)
    selection.add_thresholds(parser)
    selection.add_filter(parser, "sites, calls or variants")
    parser.add_argument(
        "--fields", metavar="LIST", help="the fields to write, such as DP,INFO/MQ (default: all)"
    )
    parser.add_argument(
        "--rank",
        metavar="R",
        type=arguments.whole_number,
        help="write only partition R's shard (default: one output, or under mpirun every shard)",
    )
    arguments.add_quiet(parser)
    parquet = parser.add_argument_group("parquet", argument_default=argparse.SUPPRESS)
    parquet.add_argument(
        "--table",
        choices=["calls", "variants"],
        help="the records, or the catalog's variants (default: calls)",
    )
    bigquery = parser.add_argument_group("bigquery", argument_default=argparse.SUPPRESS)
    bigquery.add_argument(
        "--no-split-alt-info",
        dest="split_alternate_allele_info_fields",
        action="store_false",
        help="keep Number=A fields out of alternate_bases",
    )
    bigquery.add_argument(
        "--null-numeric-value-replacement",
        metavar="N",
        type=int,
        help="what stands for . in a list of numbers (default: -2147483648)",
    )
    bigquery.add_argument(
        "--allow-malformed-records",
        action="store_true",
        help="only warn of a Number=A field with too few or too many values",
    )
    bigquery.add_argument(
        "--max-row-bytes",
        metavar="N",
        type=arguments.whole_number,
        help="a site whose row would be longer gets several (default: 10000000)",
    )


def run(options: argparse.Namespace) -> None:
    given = {name: value for name, value in vars(options).items() if name in _FORMAT_OF}
    if others := {_FORMAT_OF[name] for name in given} - {options.format}:
        options.parser.error(f"an option of {min(others)} does not go with {options.format}")
    reader = selection.open_reader(options)
    chosen = selection.chosen(options, reader)
    # A scheduler's time limit, or a closed terminal, then leaves no draft behind.
    earlier = {
        number: signal.signal(number, signal.default_int_handler)
        for number in (signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) is not signal.SIG_IGN  # as under nohup
    }
    try:
        progress = shown_progress(options, "exporting")
        made = reader.export(chosen, options.format, options.output, given, options.rank, progress)
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
    if not options.quiet:
        say(options, f"wrote {abridged(made)}" if made else "nothing to do: no partition is left")
