"""The regions, samples, filter and minimums that a command is asked for, with bcftools' flags."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING

from genarray.cli.arguments import (
    Argument,
    argument,
    list_option,
    one_of,
    option,
    section,
    together,
    whole_number,
)
from genarray.flags import SelectionFlags, listed_names, names_in

if TYPE_CHECKING:
    from genarray.reader import Reader
    from genarray.scan.request import Selection

_MINIMUM = "treat a call or reference block as missing (./.) if its {} is below N"

REGIONS = together(
    one_of(
        option(
            "-r --regions LIST",
            "regions or genes, such as chr1,chr2:100-200,BRCA1; positions are 1-based and "
            "inclusive (default: the whole genome)",
        ),
        list_option(
            "-R --regions-file FILE",
            "read the regions from a BED, VCF, BCF or interval_list, or from a file with a region, "
            "a gene or CHROM POS [END] on each line",
        ),
    ),
    argument(
        "--regions-base",
        "whether positions in the -R file count from 0, as in BED, or from 1 (default: 0 for a BED "
        "file, else 1; required when starts and ends come from a pipe)",
        type=int,
        choices=[0, 1],
    ),
)
INTERVALS = together(
    option(
        "-L --intervals X",
        "use only these intervals: a list such as chr1,chr2:100-200, or a BED, interval_list, VCF "
        "or text file of regions; may be repeated",
        action="append",
    ),
    option(
        "-ip --interval-padding N",
        "widen each interval by N bases on both sides",
        type=whole_number,
        default=0,
    ),
)
OVERLAP = argument(
    "--regions-overlap",
    "record selects the sites that overlap a region, and pos only those whose POS is in it "
    "(default: record)",
    type=str.lower,
    choices=["record", "pos"],
    default="record",
)
SAMPLES_FILE = list_option(
    "-S --samples-file FILE", "read the sample names from a file, one on each line"
)
SAMPLES_WHERE = option(
    "--samples-where EXPR",
    "use only the samples whose row in the sample table matches, as in 'sex=\"female\" && age>50'",
)
SAMPLES = together(
    one_of(
        option(
            "-s --samples LIST",
            "sample names, such as A,B,C, in output order; ^A,B means all except A and B "
            "(default: all)",
        ),
        SAMPLES_FILE,
    ),
    SAMPLES_WHERE,
)
FOLDER_SAMPLES = section(
    "samples, when FILE is another store or a GenomicsDB workspace",
    one_of(
        option(
            "-s --samples LIST",
            "copy only these samples, such as A,B,C; ^A,B means all except A and B (default: all)",
        ),
        SAMPLES_FILE,
    ),
    SAMPLES_WHERE,
)
THRESHOLDS = section(
    "weak calls",
    option("--min-gq N", _MINIMUM.format("GQ"), type=float),
    option("--min-dp N", _MINIMUM.format("depth (DP, else MIN_DP)"), type=float),
)
RANK = option(
    "--rank R",
    "use only partition R's sites (default: all sites in one output, even under mpirun)",
    type=whole_number,
)
OF_VARIANTS = section("regions", REGIONS), section("samples", SAMPLES), THRESHOLDS
OF_SITES = section("regions", REGIONS, OVERLAP), section("samples", SAMPLES), THRESHOLDS


def filters(noun: str) -> tuple[Argument, Argument]:
    return (
        option("-i --include EXPR", f"keep only the {noun} that match a bcftools-style expression"),
        option("-e --exclude EXPR", f"leave out the {noun} that match the expression"),
    )


def reader_of(options: argparse.Namespace) -> "Reader":
    """Of the snapshot that the ranks have put together, if they have."""
    from genarray.reader import Reader
    from genarray.scan.snapshot import Snapshot

    given = vars(options)
    joined = given.get("joined")
    return Reader(joined or Snapshot(options.store, given.get("array"), given.get("snapshot")))


def opened(
    options: argparse.Namespace, in_catalog: bool = False, rank: int | None = None
) -> "tuple[Reader, Selection]":
    """The store, and what those options that the command has select. A catalog knows aliases."""
    reader = reader_of(options)
    return reader, flags_of(options).selection(reader, in_catalog, rank=rank)


def flags_of(options: argparse.Namespace) -> SelectionFlags:
    """Of those that the command has."""
    given = vars(options)
    return SelectionFlags(
        **{f.name: given[f.name] for f in fields(SelectionFlags) if f.name in given}
    )


def samples_in(lists: list[str], reader: "Reader") -> list[str]:
    """The names in the lists of a repeated option."""
    return [name for each in lists for name in names_in(each, False, reader.snapshot.numbers)]


def chooser(options: argparse.Namespace) -> Callable[[list[str]], list[str]] | None:
    """What -s or -S picks of some samples, for a command that has yet to find them."""
    listed = options.samples_file if options.samples is None else options.samples

    def choose(samples: list[str]) -> list[str]:
        names, is_inverted = listed_names(listed, options.samples is None, known := {*samples})
        if not is_inverted:
            return names
        # One that is misspelt would otherwise be taken, so it is passed on to be refused.
        left_out = {*names}
        return [*(name for name in samples if name not in left_out), *left_out - known]

    return None if listed is None else choose
