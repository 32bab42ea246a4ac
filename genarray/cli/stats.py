"""Show what each sample carries: kinds of variant, zygosities, Ti/Tv, X, and coverage."""

import argparse

from genarray.cli import arguments, selection, table_output

EXAMPLE = "genarray stats cohort -s A,B --by clinvar.CLNSIG"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_store(parser)
    selection.add_regions(parser)
    selection.add_samples(parser)
    selection.add_thresholds(parser)
    parser.add_argument(
        "--by",
        metavar="COLUMN",
        help="instead, count the variants by their values of this annotation column",
    )
    table_output.add_output(parser, "table")


def run(options: argparse.Namespace) -> None:
    from genarray.quality.stats import stats

    form = table_output.format_of(options)
    reader = selection.open_reader(options)
    catalog, chosen = reader.catalog, selection.chosen(options, reader, in_catalog=True)
    table = stats(catalog, chosen, options.by)
    table_output.write_rows(options, form, table.to_reader())
