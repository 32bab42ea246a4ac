"""The regions, samples, filter and minimums that a command is asked for, with bcftools' flags."""

import argparse
import re
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

from genarray.cli.arguments import Argument, argument, one_of, option
from genarray.core.errors import GenarrayError, GenarrayWarning
from genarray.core.lines import read_lines

if TYPE_CHECKING:
    from genarray.reader import Reader
    from genarray.scan.request import Selection
    from genarray.scan.snapshot import Snapshot

_MOST_COMMAS = 12  # in one item
_NUMBER = r"(?:[0-9]+|[0-9]{1,3}(?:,[0-9]{3})+)"
_BOUNDS = re.compile(rf"{_NUMBER}(?:-{_NUMBER}?)?")
_MINIMUM = "count a call or a reference block below this {} as not called"

REGIONS = one_of(
    option(
        "-r --regions LIST",
        "such as chr1,chr2:100-200; 1-based and inclusive (default: everything)",
    ),
    option(
        "-R --regions-file FILE", "a .bed, or a file whose lines are regions or CHROM POS [END]"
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
SAMPLES_FILE = option("-S --samples-file FILE", "a file with a sample on each line")
SAMPLES = one_of(
    option(
        "-s --samples LIST", "such as A,B,C, in that order; ^A,B is all but those (default: all)"
    ),
    SAMPLES_FILE,
)
THRESHOLDS = (
    option("--min-gq N", _MINIMUM.format("GQ"), type=float),
    option("--min-dp N", _MINIMUM.format("depth (DP, else MIN_DP)"), type=float),
)
OF_VARIANTS = REGIONS, SAMPLES, *THRESHOLDS
OF_SITES = REGIONS, OVERLAP, SAMPLES, *THRESHOLDS


def filters(noun: str) -> tuple[Argument, Argument]:
    return (
        option("-i --include EXPR", f"keep the {noun} that match, in bcftools' syntax"),
        option("-e --exclude EXPR", f"leave out the {noun} that match"),
    )


def opened(options: argparse.Namespace, in_catalog: bool = False) -> "tuple[Reader, Selection]":
    """The store, and what those options that the command has select. A catalog knows aliases."""
    from genarray.reader import Reader
    from genarray.scan.request import Selection, make_request
    from genarray.scan.snapshot import Snapshot

    snapshot = Snapshot(options.store, options.array, options.snapshot)
    given, reader = vars(options), Reader(snapshot)
    contigs = reader.catalog.genome if in_catalog else snapshot.contigs
    regions = None
    if (listed := given.get("regions")) is not None:
        regions = _split_regions(listed, contigs.get)
    elif (path := given.get("regions_file")) is not None:
        regions = _noting_none(_read_regions(path, contigs.get), f"{path} selects no region")

    def everyone() -> list[str]:
        if in_catalog:
            return reader.catalog.ready(reader.catalog.columns(regions), None)
        return make_request(snapshot, Selection(regions)).samples

    fields, excluded = given.get("fields"), given.get("exclude")
    return reader, Selection(
        regions,
        _samples(options, snapshot, everyone),
        None if fields is None else filter(None, fields.split(",")),
        given.get("include") if excluded is None else excluded,
        options.min_gq,
        options.min_dp,
        given.get("regions_overlap", "record"),
        excludes=excluded is not None,
    )


def _samples(
    options: argparse.Namespace, snapshot: "Snapshot", everyone: Callable[[], list[str]]
) -> list[str] | None:
    """As in bcftools, a ^ before the list or the file's name asks for all the other samples."""
    from genarray.scan.request import Selection, make_request

    listed = options.samples_file if options.samples is None else options.samples
    if listed is None:
        return None
    is_inverted = listed.startswith("^") and listed not in snapshot.numbers
    text, known = listed[is_inverted:], snapshot.numbers
    if options.samples is None:
        names = [line if line in known else line.strip() for line in read_lines(text)]
    else:
        names = split_at_commas(text, known.__contains__)
    if is_inverted:
        left_out = {*make_request(snapshot, Selection([], names)).samples}
        names = [name for name in everyone() if name not in left_out]
    return _noting_none(names, f"{listed} selects no sample")


def _noting_none(chosen: list[str], note: str) -> list[str]:
    if not chosen:
        warnings.warn(note, GenarrayWarning, stacklevel=2)
    return chosen


def _split_regions(text: str, is_contig: Callable[[str], object]) -> list[str]:
    def is_region(part: str) -> bool:
        name, _, bounds = part.strip().rpartition(":")
        if is_contig(part.strip()):
            return True
        return bool(_BOUNDS.fullmatch(bounds) and (is_contig(name) or "," not in name))

    return split_at_commas(text, is_region)


def _read_regions(path: str, is_contig: Callable[[str], object]) -> list[str]:
    """Lines of a region, or of a contig, a position and perhaps a last one. BED counts from 0."""
    is_bed, regions = path.lower().endswith(".bed"), []
    for line in map(str.strip, read_lines(path)):
        contig, *bounds = line.split("\t") if "\t" in line else line.split()
        if is_contig(line) or not (bounds or line.startswith("#")):
            regions.append(line)
        elif not is_contig(contig) and contig.startswith(("#", "track", "browser")):
            continue
        elif not (bounds[0].isdecimal() and len(bounds[0]) < 20):
            raise GenarrayError(f"{path}: expected a contig and a position, found {line[:60]!r}")
        elif is_bed and (len(bounds) < 2 or not bounds[1].isdecimal()):
            raise GenarrayError(f"{path}: expected a contig, a start and an end, not {line[:60]!r}")
        elif not (is_bed and bounds[0] == bounds[1]):
            last = bounds[1] if len(bounds) > 1 and bounds[1].isdecimal() else bounds[0]
            regions.append(f"{contig}:{int(bounds[0]) + is_bed}-{last}")
    return regions


def split_at_commas(text: str, is_item: Callable[[str], bool]) -> list[str]:
    """A comma may also be part of a name or group digits, so each item is as long as it can be."""
    parts, items, first = text.split(","), [], 0
    while first < len(parts):
        stops = range(min(first + _MOST_COMMAS + 1, len(parts)), first + 1, -1)
        stop = next((stop for stop in stops if is_item(",".join(parts[first:stop]))), first + 1)
        items.append(",".join(parts[first:stop]))
        first = stop
    return [item for item in items if item] or [text]
