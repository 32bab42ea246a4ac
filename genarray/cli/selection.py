"""The regions, samples, filter and minimums that a command is asked for, with bcftools' flags."""

import argparse
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

from genarray.cli import lists
from genarray.core.errors import GenarrayWarning

if TYPE_CHECKING:
    from genarray.reader import Reader
    from genarray.scan.request import Selection
    from genarray.scan.snapshot import Snapshot


def add_regions(parser: argparse.ArgumentParser) -> None:
    regions = parser.add_mutually_exclusive_group()
    regions.add_argument(
        "-r",
        "--regions",
        metavar="LIST",
        help="such as chr1,chr2:100-200; 1-based and inclusive (default: everything)",
    )
    regions.add_argument(
        "-R",
        "--regions-file",
        metavar="FILE",
        help="a .bed, or a file whose lines are regions or CHROM POS [END]",
    )


def add_samples(parser: argparse.ArgumentParser) -> None:
    samples = parser.add_mutually_exclusive_group()
    samples.add_argument(
        "-s",
        "--samples",
        metavar="LIST",
        help="such as A,B,C, in that order; ^A,B is all but those (default: all)",
    )
    samples.add_argument(
        "-S", "--samples-file", metavar="FILE", help="a file with a sample on each line"
    )


def add_filter(parser: argparse.ArgumentParser, noun: str) -> "argparse._MutuallyExclusiveGroup":
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "-i", "--include", metavar="EXPR", help=f"keep the {noun} that match, in bcftools' syntax"
    )
    group.add_argument("-e", "--exclude", metavar="EXPR", help=f"leave out the {noun} that match")
    return group


def add_overlap(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--regions-overlap",
        type=str.lower,
        choices=["record", "pos"],
        default="record",
        help="a site is in a region if its REF or END reaches it, or only if its POS is there "
        "(default: record)",
    )


def add_thresholds(parser: argparse.ArgumentParser) -> None:
    for flag, what in ("--min-gq", "GQ"), ("--min-dp", "depth (DP, else MIN_DP)"):
        parser.add_argument(
            flag,
            metavar="N",
            type=float,
            help=f"count a call or a reference block below this {what} as not called",
        )


def open_reader(options: argparse.Namespace) -> "Reader":
    from genarray.reader import Reader
    from genarray.scan.snapshot import Snapshot

    return Reader(Snapshot(options.store, options.array, options.snapshot))


def chosen(options: argparse.Namespace, reader: "Reader", in_catalog: bool = False) -> "Selection":
    """From those of these options that the command has. Only the catalog knows aliases."""
    from genarray.scan.request import Selection, make_request
    from genarray.scan.thresholds import Thresholds

    given, snapshot = vars(options), reader.snapshot
    contigs = reader.catalog.genome if in_catalog else snapshot.contigs
    regions = _regions(options, contigs.get) if "regions" in given else None

    def everyone() -> list[str]:
        if in_catalog:
            return reader.catalog.ready(reader.catalog.columns(regions), None)
        return make_request(snapshot, Selection(regions)).samples

    fields, excluded = given.get("fields"), given.get("exclude")
    return Selection(
        regions,
        _samples(options, snapshot, everyone),
        None if fields is None else filter(None, fields.split(",")),
        given.get("include") if excluded is None else excluded,
        excluded is not None,
        Thresholds(options.min_gq, options.min_dp),
        given.get("regions_overlap", "record"),
    )


def _regions(options: argparse.Namespace, is_contig: Callable[[str], object]) -> list[str] | None:
    if options.regions is not None:
        return lists.split_regions(options.regions, is_contig)
    if options.regions_file is not None:
        found = lists.read_regions(options.regions_file, is_contig)
        return _noting_none(found, f"{options.regions_file} selects no region")
    return None


def _samples(
    options: argparse.Namespace, snapshot: "Snapshot", everyone: Callable[[], list[str]]
) -> list[str] | None:
    """As in bcftools, a ^ before the list or the file's name asks for all the other samples."""
    from genarray.scan.request import Selection, make_request

    listed = options.samples_file if options.samples is None else options.samples
    if listed is None:
        return None
    is_inverted = listed.startswith("^") and listed not in snapshot.numbers
    read = lists.read_samples if options.samples is None else lists.split_samples
    names = read(listed[is_inverted:], snapshot.numbers)
    if is_inverted:
        left_out = {*make_request(snapshot, Selection([], names)).samples}
        names = [name for name in everyone() if name not in left_out]
    return _noting_none(names, f"{listed} selects no sample")


def _noting_none(chosen: list[str], note: str) -> list[str]:
    if not chosen:
        warnings.warn(note, GenarrayWarning, stacklevel=2)
    return chosen
