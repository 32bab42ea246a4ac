"""The commands for quality control."""

import argparse

from genarray.cli import arguments, selection, table_output
from genarray.cli.arguments import command, flag, list_option, one_of, option
from genarray.flags import names_in


@command(
    "genarray stats cohort -s A,B --by clinvar.CLNSIG",
    *arguments.STORE,
    *selection.OF_VARIANTS,
    option("--by COLUMN", "count each sample's variants by the values of this annotation column"),
    table_output.arguments("table"),
    selection.RANK,
)
def stats(options: argparse.Namespace) -> None:
    """Show each sample's Ti/Tv, call rate, depth, sex and more.

    Each sample has one row for all its calls, and one for those that pass FILTER. The sex check and
    the Mendel errors use the sample table. Run genarray catalog first.
    """
    form = table_output.format_of(options)
    reader, chosen = selection.opened(options, in_catalog=True)
    table = reader.stats(chosen, options.by, options.rank)
    table_output.write_rows(options, form, table.to_reader())


@command(
    "genarray report cohort -o report.html",
    *arguments.STORE,
    *selection.OF_VARIANTS,
    option("-o --output FILE", "the HTML file to write, or - for standard output", required=True),
)
def report(options: argparse.Namespace) -> None:
    """Write a quality report as one HTML page.

    The page shows outlying samples, duplicates and relatives, allele frequencies, skipped records
    and the history of loading. Run genarray catalog first.
    """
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
        "list pairs with at least this kinship; --min=-inf lists all (default: 0.0442, which is "
        "third-degree relatives)",
        type=float,
    ),
    one_of(
        option("--new LIST", "check only the pairs that include one of these samples"),
        list_option("--new-file FILE", "read the samples for --new from a file, one on each line"),
    ),
    flag("--missing-to-ref", "count a sample as 0/0 where it has no record and no reference block"),
    table_output.arguments("table"),
)
def kinship(options: argparse.Namespace) -> None:
    """Find duplicate samples and relatives.

    Estimates KING-robust kinship on the autosomes. It is about 0.5 for a duplicate, 0.25 for a
    parent or sibling, and 0 or less for unrelated people.
    """
    from genarray.quality.kinship import Pairs

    form = table_output.format_of(options)
    reader, chosen = selection.opened(options)
    new = options.new_file if options.new is None else options.new
    if new is not None:
        new = names_in(new, options.new is None, reader.snapshot.numbers)
    given = {} if options.min is None else {"least": options.min}
    pairs = Pairs(new=new, missing_to_ref=options.missing_to_ref, **given)
    table_output.write_rows(options, form, reader.kinship(chosen, pairs))
