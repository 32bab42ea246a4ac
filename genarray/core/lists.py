"""Lists with commas between their items, as on a command line."""

import re
from collections.abc import Callable

_MOST_COMMAS = 12  # in one item
_NUMBER = r"(?:[0-9]+|[0-9]{1,3}(?:,[0-9]{3})+)"
_BOUNDS = re.compile(rf"{_NUMBER}(?:-{_NUMBER}?)?")


def split_regions(text: str, is_contig: Callable[[str], object]) -> list[str]:
    def is_region(part: str) -> bool:
        name, _, bounds = part.strip().rpartition(":")
        if is_contig(part.strip()):
            return True
        return bool(_BOUNDS.fullmatch(bounds) and (is_contig(name) or "," not in name))

    return split_at_commas(text, is_region)


def split_at_commas(text: str, is_item: Callable[[str], bool]) -> list[str]:
    """A comma may also be part of a name or group digits, so each item is as long as it can be."""
    parts, items, first = text.split(","), [], 0
    while first < len(parts):
        stops = range(min(first + _MOST_COMMAS + 1, len(parts)), first + 1, -1)
        stop = next((stop for stop in stops if is_item(",".join(parts[first:stop]))), first + 1)
        items.append(",".join(parts[first:stop]))
        first = stop
    return [item for item in items if item] or [text]
