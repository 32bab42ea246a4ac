"""Attach columns of an indexed VCF or TSV, such as ClinVar, to the catalog's variants."""

import argparse

import genarray
from genarray.cli import arguments
from genarray.cli.messages import counted, inform, say

EXAMPLE = "genarray annotate cohort clinvar.vcf.gz --version 2026-12 --columns CLNSIG,CLNDN"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_upkeep_store(parser)
    parser.add_argument(
        "files",
        metavar="FILE",
        nargs="*",
        help="with a tabix index; without any, new variants are looked up in the earlier files",
    )
    parser.add_argument(
        "--name", help="the source's name, as in NAME.COLUMN (default: FILE's, up to its first dot)"
    )
    parser.add_argument(
        "--version", help="the source's version; under a new one, every variant is looked up again"
    )
    parser.add_argument(
        "-c",
        "--columns",
        metavar="LIST",
        help="the columns to attach, such as AF,CSQ.IMPACT; COLUMN:String states a type",
    )
    others = parser.add_mutually_exclusive_group()
    others.add_argument(
        "--write-sites",
        metavar="VCF",
        help="instead, write the variants that the source lacks, for an outside annotator",
    )
    others.add_argument(
        "--drop", action="store_true", help="instead, delete the source that --name gives"
    )
    arguments.add_quiet(parser)


def run(options: argparse.Namespace) -> None:
    if (options.write_sites or options.drop) and (options.files or options.columns):
        options.parser.error("--write-sites and --drop take no FILE and no columns")
    if options.drop and not options.name:
        options.parser.error("--drop needs --name")
    if options.drop:
        return genarray.drop_annotation(options.store, options.name, rank=options.rank)
    if options.write_sites:
        return _write_sites(options)
    columns = options.columns and [n.strip() for n in options.columns.split(",") if n.strip()]
    reports = genarray.annotate(
        options.store,
        options.files,
        name=options.name,
        version=options.version,
        columns=columns,
        rank=options.rank,
    )
    for each in reports:
        source = f"{each.name} {each.version}"
        inform(
            options, f"{source}: found {each.found:,} of {counted(each.looked_up, 'new variant')}"
        )
        if each.is_behind:
            say(options, f"warning: {source} lacks newer variants; --write-sites lists them")
    if not reports:
        inform(options, "nothing to do")


def _write_sites(options: argparse.Namespace) -> None:
    store = genarray.open(options.store)
    store.write_sites(options.write_sites, name=options.name, version=options.version)
