"""The regions, samples, filter and minimums that a command is asked for, with bcftools' flags."""

import argparse
import warnings
from collections.abc import Callable, Container, Iterable, Sized
from typing import TYPE_CHECKING, TypeVar

from genarray.cli.arguments import (
    Argument,
    argument,
    list_option,
    one_of,
    option,
    together,
    whole_number,
)
from genarray.core.errors import GenarrayWarning
from genarray.core.lines import read_lines
from genarray.core.lists import split_at_commas, split_regions

if TYPE_CHECKING:
    from genarray.reader import Reader
    from genarray.scan.request import Selection
    from genarray.scan.snapshot import Snapshot

T = TypeVar("T", bound=Sized)

_MINIMUM = "count a call or a reference block below this {} as not called"

REGIONS = together(
    one_of(
        option(
            "-r --regions LIST",
            "such as chr1,chr2:100-200,BRCA1; 1-based and inclusive (default: everything)",
        ),
        list_option(
            "-R --regions-file FILE",
            "a BED, VCF, BCF or interval_list, or lines of regions, of genes or of CHROM POS [END]",
        ),
    ),
    argument(
        "--regions-base",
        "whether -R's table counts from 0, as BED does, or from 1 (default: 0 if it is named "
        ".bed, else 1; a pipe needs this)",
        type=int,
        choices=[0, 1],
    ),
)
INTERVALS = together(
    option(
        "-L --intervals X",
        "a list of regions, or a file in any form that -R takes; may be repeated",
        action="append",
    ),
    option(
        "-ip --interval-padding N",
        "widen each region by N bases on both sides",
        type=whole_number,
        default=0,
    ),
)
OVERLAP = argument(
    "--regions-overlap",
    "a site is in a region if its REF or END reaches it, or only if its POS is there "
    "(default: record)",
    type=str.lower,
    choices=["record", "pos"],
    default="record",
)
SAMPLES_FILE = list_option("-S --samples-file FILE", "a file with a sample on each line")
SAMPLES_WHERE = option(
    "--samples-where EXPR",
    "keep to the samples that match in the sample table, as in 'sex=\"female\" && age>50'",
)
SAMPLES = together(
    one_of(
        option(
            "-s --samples LIST",
            "such as A,B,C, in that order; ^A,B is all but those (default: all)",
        ),
        SAMPLES_FILE,
    ),
    SAMPLES_WHERE,
)
FOLDER_SAMPLES = together(
    one_of(
        option(
            "-s --samples LIST", "of a store or a workspace, take only A,B,C; ^A,B is all but those"
        ),
        SAMPLES_FILE,
    ),
    SAMPLES_WHERE,
)
THRESHOLDS = (
    option("--min-gq N", _MINIMUM.format("GQ"), type=float),
    option("--min-dp N", _MINIMUM.format("depth (DP, else MIN_DP)"), type=float),
)
RANK = option(
    "--rank R",
    "keep to partition R's sites (default: all, in one answer also under mpirun)",
    type=whole_number,
)
OF_VARIANTS = REGIONS, SAMPLES, *THRESHOLDS
OF_SITES = REGIONS, OVERLAP, SAMPLES, *THRESHOLDS


def filters(noun: str) -> tuple[Argument, Argument]:
    return (
        option("-i --include EXPR", f"keep the {noun} that match, in bcftools' syntax"),
        option("-e --exclude EXPR", f"leave out the {noun} that match"),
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
    return reader, chosen(options, reader, in_catalog, rank=rank)


def chosen(
    options: argparse.Namespace,
    reader: "Reader",
    in_catalog: bool = False,
    is_strict: bool = False,
    rank: int | None = None,
) -> "Selection":
    """With `is_strict`, all the other samples include those whose load is incomplete."""
    from genarray.scan.request import Selection, make_request
    from genarray.scan.shards import shard_of

    given, snapshot = vars(options), reader.snapshot
    contigs = reader.catalog.genome if in_catalog else snapshot.contigs
    genes = snapshot.genes
    regions: Iterable[str] | None = None
    if given.get("regions_base") is not None and options.regions_file is None:
        options.parser.error("--regions-base goes with -R; -r always counts from 1")
    if (listed := given.get("regions")) is not None:
        regions = split_regions(listed, lambda name: contigs.get(name) or genes.has(name))
    elif (path := given.get("regions_file")) is not None:
        from genarray.formats.region_files import read_regions

        def knows(name: str) -> object:
            """One that only the store has is kept, for the catalog to refuse."""
            return contigs.get(name) or snapshot.contigs.get(name)

        found = read_regions(path, knows, options.regions_base, genes=genes.has if genes else None)
        regions = _noting_none(found, f"{path} selects no region")

    def everyone() -> list[str]:
        if in_catalog:
            return reader.catalog.ready(reader.catalog.columns(regions), None)
        if is_strict:
            return snapshot.names
        needed = shard_of(snapshot, rank)[:2]
        return make_request(snapshot, Selection(regions), needed, is_read=False).samples

    fields, excluded = given.get("fields"), given.get("exclude")
    return Selection(
        regions,
        _samples(options, snapshot, everyone),
        None if fields is None else filter(None, fields.split(",")),
        given.get("include") if excluded is None else excluded,
        given.get("min_gq"),
        given.get("min_dp"),
        given.get("regions_overlap", "record"),
        excludes=excluded is not None,
        samples_where=given.get("samples_where"),
    )


def _samples(
    options: argparse.Namespace, snapshot: "Snapshot", everyone: Callable[[], list[str]]
) -> list[str] | None:
    from genarray.scan.request import Selection, make_request

    listed = options.samples_file if options.samples is None else options.samples
    if listed is None:
        return None
    names, is_inverted = _listed_names(options, listed, snapshot.numbers)
    if is_inverted:
        left_out = {*make_request(snapshot, Selection([], names)).samples}
        names = [name for name in everyone() if name not in left_out]
    return _noting_none(names, f"{listed} selects no sample")


def chooser(options: argparse.Namespace) -> Callable[[list[str]], list[str]] | None:
    """What -s or -S picks of some samples, for a command that has yet to find them."""
    listed = options.samples_file if options.samples is None else options.samples

    def choose(samples: list[str]) -> list[str]:
        names, is_inverted = _listed_names(options, listed, known := {*samples})
        if not is_inverted:
            return names
        # One that is misspelt would otherwise be taken, so it is passed on to be refused.
        left_out = {*names}
        return [*(name for name in samples if name not in left_out), *left_out - known]

    return None if listed is None else choose


def _listed_names(
    options: argparse.Namespace, listed: str, known: Container[str]
) -> tuple[list[str], bool]:
    """As in bcftools, a ^ before the list or the file's name asks for all the other samples."""
    is_inverted = listed.startswith("^") and listed not in known
    return names_in(listed[is_inverted:], options.samples is None, known), is_inverted


def names_in(text: str, is_file: bool, known: Container[str]) -> list[str]:
    if is_file:
        return [line if line in known else line.strip() for line in read_lines(text)]
    return split_at_commas(text, known.__contains__)


def _noting_none(items: T, note: str) -> T:
    if not items:
        warnings.warn(note, GenarrayWarning, stacklevel=2)
    return items
