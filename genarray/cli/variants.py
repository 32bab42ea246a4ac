"""List the catalog's variants, with their counts and annotations."""

import argparse

from genarray.cli import arguments, catalog_options, lists, selection, table_output

EXAMPLE = "genarray variants cohort --het child --hom-ref mother,father --min-gq 20 -i 'af<0.01'"

_ZYGOSITIES = {
    "het": "het",
    "hom-alt": "hom-alt",
    "hom-ref": "hom-ref",
    "no-call": "not called",
    "carrier": "het or hom-alt",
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
    catalog_options.add_min_gq(parser)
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
    from genarray.catalog.variants import scan_variants

    form = table_output.format_of(options)
    catalog = catalog_options.open_catalog(options)
    regions, samples = catalog_options.chosen(options, catalog)
    zygosity: dict[str, list[str]] = {}
    for flag in _ZYGOSITIES:
        for listed in getattr(options, flag.replace("-", "_")):
            for name in lists.split_samples(listed, catalog.snapshot.numbers):
                zygosity.setdefault(name, []).append(flag)
    if (options.modified or options.tallies) and (zygosity or options.min_gq is not None):
        options.parser.error("--modified and --tallies take no zygosities and no --min-gq")
    if options.tallies and regions:
        options.parser.error("--tallies are of whole files, and take no regions")
    columns, (where, excludes) = catalog.columns(regions), selection.expression(options)
    if options.tallies:
        rows = tallies(catalog, samples).to_reader()
    elif options.modified:
        rows = scan_modified(catalog, columns, samples)
    else:
        rows = scan_variants(
            catalog, columns, samples, where, zygosity, options.min_gq, excludes=excludes
        )
    table_output.write_rows(options, form, rows)
