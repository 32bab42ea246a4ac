"""Write one HTML page on the cohort's quality, frequencies, skipped records and loading."""

import argparse

from genarray.cli import arguments, catalog_options, selection

EXAMPLE = "genarray report cohort -o report.html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_store(parser)
    selection.add_regions(parser)
    selection.add_samples(parser)
    parser.add_argument(
        "-o", "--output", metavar="FILE", required=True, help="- is standard output"
    )


def run(options: argparse.Namespace) -> None:
    from genarray.export.output import opened
    from genarray.export.report.page import report_html

    catalog = catalog_options.open_catalog(options)
    chosen = catalog_options.chosen(options, catalog)
    with opened(options.output) as file:
        file.write(report_html(catalog, *chosen))
