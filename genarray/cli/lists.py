"""Lists of files, samples and regions, from an argument or a text file."""

import re
from collections.abc import Callable, Container

from genarray.core.errors import GenarrayError
from genarray.core.lines import read_lines

_MOST_COMMAS = 12  # in one item
_NUMBER = r"(?:[0-9]+|[0-9]{1,3}(?:,[0-9]{3})+)"
_BOUNDS = re.compile(rf"{_NUMBER}(?:-{_NUMBER}?)?")


def split_samples(text: str, known: Container[str]) -> list[str]:
    return _split_at_commas(text, known.__contains__)


def read_samples(path: str, known: Container[str]) -> list[str]:
    return [line if line in known else line.strip() for line in read_lines(path)]


def split_regions(text: str, is_contig: Callable[[str], object]) -> list[str]:
    def is_region(part: str) -> bool:
        name, _, bounds = part.strip().rpartition(":")
        if is_contig(part.strip()):
            return True
        return bool(_BOUNDS.fullmatch(bounds) and (is_contig(name) or "," not in name))

    return _split_at_commas(text, is_region)


def read_regions(path: str, is_contig: Callable[[str], object]) -> list[str]:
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


def _split_at_commas(text: str, is_item: Callable[[str], bool]) -> list[str]:
    """A comma may also be part of a name or group digits, so each item is as long as it can be."""
    parts, items, first = text.split(","), [], 0
    while first < len(parts):
        stops = range(min(first + _MOST_COMMAS + 1, len(parts)), first + 1, -1)
        stop = next((stop for stop in stops if is_item(",".join(parts[first:stop]))), first + 1)
        items.append(",".join(parts[first:stop]))
        first = stop
    return [item for item in items if item] or [text]
