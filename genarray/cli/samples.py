"""The command that shows and sets the sample table."""

import argparse

import genarray
from genarray.cli import arguments, selection, table_output
from genarray.cli.arguments import command, flag, list_option, option, section, whole_number
from genarray.cli.messages import counted, say
from genarray.core.errors import abridged

_OF_SHOWING = "samples", "samples_file", "samples_where", "snapshot", "array", "output", "format"


def _is_change(options: argparse.Namespace) -> bool:
    return (options.set, options.drop, options.par) != (None, None, None)


@command(
    "genarray samples cohort --set cohort.ped",
    *arguments.STORE,
    section("samples", selection.SAMPLES),
    table_output.arguments("table"),
    section(
        "changing the table",
        list_option(
            "--set FILE",
            "add or update columns from a PED or FAM file, or from a CSV or TSV with column names",
        ),
        flag("--ignore-unknown", "with --set: skip lines for samples that are not in the store"),
        option("--drop LIST", "delete these columns"),
        option(
            "--par X",
            "set the pseudo-autosomal regions: GRCh37, GRCh38, none, a list of regions or a BED "
            "file (a new store has auto, which goes by the lengths of X and Y)",
        ),
        option("--rank R", "change only the workspace of partition R", type=whole_number),
    ),
    lambda parser: parser.set_defaults(shares_work=_is_change),
)
def samples(options: argparse.Namespace) -> None:
    """Show or set samples' sex, parents, phenotype and groups.

    Without --set, --drop or --par, it prints the sample table. Other commands can choose samples by
    any column of the table, with --samples-where.
    """
    if _is_change(options):
        return _change(options)
    if options.ignore_unknown or options.rank is not None:
        options.parser.error("--ignore-unknown and --rank go with --set")
    form = table_output.format_of(options)
    reader, chosen = selection.opened(options)
    return table_output.write_rows(options, form, reader.sample_table(chosen).to_reader())


def _change(options: argparse.Namespace) -> None:
    if any(vars(options).get(name) is not None for name in _OF_SHOWING):
        options.parser.error("--set, --drop and --par take no option for showing the table")
    drop = [name.strip() for name in (options.drop or "").split(",") if name.strip()]
    given = arguments.named(options, "par", "ignore_unknown", "rank")
    report = genarray.set_samples(options.store, options.set, drop=drop, **given)
    done = [f"dropped {abridged(drop)}"] * bool(drop)
    if report.columns:
        done.append(f"set {abridged(report.columns)} for {counted(len(report.samples), 'sample')}")
    done += ["set the pseudo-autosomal regions"] * (options.par is not None)
    say(options, "; ".join(done) if report.has_changed else "nothing to do: the table has all that")
