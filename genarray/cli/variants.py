"""List the catalog's variants, with their counts and annotations."""

import argparse

from genarray.cli import arguments, lists, selection, table_output

EXAMPLE = "genarray variants cohort --het child --hom-ref mother,father --min-gq 20 -i 'af<0.01'"

_ZYGOSITIES = {
    "het": "het",
    "hom-alt": "hom-alt",
    "hom-ref": "hom-ref",
    "other-alt": "called with another ALT, and without this one",
    "no-call": "not called",
    "carrier": "het or hom-alt",
    "non-carrier": "hom-ref or other-alt",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_store(parser)
    selection.add_regions(parser)
    selection.add_samples(parser)
    others = selection.add_filter(parser, "variants")
    kinds = parser.add_argument_group("zygosities", "A sample in several lists may be any of them.")
    for flag, meaning in _ZYGOSITIES.items():
        kinds.add_argument(
            f"--{flag}",
            metavar="LIST",
            action="append",
            default=[],
            help=f"keep the variants for which these samples are {meaning}",
        )
    selection.add_thresholds(parser)
    others.add_argument(
        "--modified",
        action="store_true",
        help="instead, list the records that were split, left-aligned or trimmed",
    )
    others.add_argument(
        "--tallies",
        action="store_true",
        help="instead, count what was skipped or changed in each file",
    )
    table_output.add_output(parser, "tsv")


def run(options: argparse.Namespace) -> None:
    from genarray.catalog.carriers import scan_modified
    from genarray.catalog.tallies import tallies

    form = table_output.format_of(options)
    reader = selection.open_reader(options)
    catalog, chosen = reader.catalog, selection.chosen(options, reader, in_catalog=True)
    zygosity: dict[str, list[str]] = {}
    for flag in _ZYGOSITIES:
        for listed in getattr(options, flag.replace("-", "_")):
            for name in lists.split_samples(listed, catalog.snapshot.numbers):
                zygosity.setdefault(name, []).append(flag)
    if (options.modified or options.tallies) and (zygosity or chosen.thresholds):
        options.parser.error("--modified and --tallies take no zygosities, --min-gq or --min-dp")
    if options.tallies and chosen.region:
        options.parser.error("--tallies are of whole files, and take no regions")
    if options.tallies:
        rows = tallies(catalog, chosen.samples).to_reader()
    elif options.modified:
        rows = scan_modified(catalog, catalog.columns(chosen.region), chosen.samples)
    else:
        rows = reader.variants(chosen, zygosity)
    table_output.write_rows(options, form, rows)
