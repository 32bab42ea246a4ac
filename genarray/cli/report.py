"""Write one HTML page on the cohort's quality, frequencies, skipped records and loading."""

import argparse

from genarray.cli import arguments, selection

EXAMPLE = "genarray report cohort -o report.html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_store(parser)
    selection.add_regions(parser)
    selection.add_samples(parser)
    selection.add_thresholds(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        required=True,
        help="the HTML file, or - for standard output",
    )


def run(options: argparse.Namespace) -> None:
    from genarray.quality.report.page import write_report

    reader = selection.open_reader(options)
    catalog, chosen = reader.catalog, selection.chosen(options, reader, in_catalog=True)
    write_report(catalog, options.output, chosen)
