"""The commands for quality control."""

import argparse

from genarray.cli import arguments, selection, table_output
from genarray.cli.arguments import command, flag, list_option, one_of, option


@command(
    "genarray stats cohort -s A,B --by clinvar.CLNSIG",
    *arguments.STORE,
    *selection.OF_VARIANTS,
    option("--by COLUMN", "instead, count the variants by their values of this annotation column"),
    *table_output.arguments("table"),
    selection.RANK,
)
def stats(options: argparse.Namespace) -> None:
    """Show each sample's quality: variants, Ti/Tv, call rate, depth, sex and Mendel errors."""
    form = table_output.format_of(options)
    reader, chosen = selection.opened(options, in_catalog=True)
    table = reader.stats(chosen, options.by, options.rank)
    table_output.write_rows(options, form, table.to_reader())


@command(
    "genarray report cohort -o report.html",
    *arguments.STORE,
    *selection.OF_VARIANTS,
    option("-o --output FILE", "the HTML file, or - for standard output", required=True),
)
def report(options: argparse.Namespace) -> None:
    """Write one HTML page on the cohort's quality, frequencies, skipped records and loading."""
    from genarray.quality.report.page import write_report

    reader, chosen = selection.opened(options, in_catalog=True)
    write_report(reader.catalog, options.output, chosen)


@command(
    "genarray kinship cohort --new-file batch7.txt --min-gq 20",
    *arguments.STORE,
    *selection.OF_VARIANTS,
    one_of(*selection.filters("sites")),
    option(
        "--min K",
        "list the pairs with this kinship or more; --min=-inf is all (default: 0.0442)",
        type=float,
    ),
    one_of(
        option("--new LIST", "compare only these samples, with each other and with the rest"),
        list_option("--new-file FILE", "the same, from a file with a sample on each line"),
    ),
    flag("--missing-to-ref", "count a sample as 0/0 where it has no record and no block"),
    *table_output.arguments("table"),
)
def kinship(options: argparse.Namespace) -> None:
    """List duplicates and relatives, by KING-robust kinship on the autosomes."""
    from genarray.quality.kinship import Pairs

    form = table_output.format_of(options)
    reader, chosen = selection.opened(options)
    new = options.new_file if options.new is None else options.new
    if new is not None:
        new = selection.names_in(new, options.new is None, reader.snapshot.numbers)
    given = {} if options.min is None else {"least": options.min}
    pairs = Pairs(new=new, missing_to_ref=options.missing_to_ref, **given)
    table_output.write_rows(options, form, reader.kinship(chosen, pairs))
