"""Write one HTML page on the cohort's quality, frequencies, skipped records and loading."""

import argparse

from genarray.cli import arguments, catalog_options, selection

EXAMPLE = "genarray report cohort -o report.html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_store(parser)
    selection.add_regions(parser)
    selection.add_samples(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        required=True,
        help="the HTML file, or - for standard output",
    )


def run(options: argparse.Namespace) -> None:
    from genarray.quality.report.page import write_report

    catalog = catalog_options.open_catalog(options)
    write_report(catalog, options.output, *catalog_options.chosen(options, catalog))
