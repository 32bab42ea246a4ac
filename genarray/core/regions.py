"""Regions as users write them, turned into columns."""

import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from numbers import Integral

import numpy as np

from genarray.core.contigs import COLUMN_LIMIT, Contig, ContigMap
from genarray.core.errors import GenarrayWarning, QueryError, abridged, contig_hint
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import expand

THE_STORE, THE_FILES = "the store has", "the files have"
"""How a message about their contigs begins."""

_GROUPED = re.compile(r"[0-9]{1,31}(?:,[0-9]{2,3}){0,9}(?<!,..)")
# As pandas and R write one: 200.0, 2e+02, or with a decimal comma, 1,5e+07.
_FLOAT = re.compile(r"[0-9]{1,18}(?:\.[0-9]{0,30}|,0|,[0-9]+(?=[eE]))?(?:[eE]\+?[0-9]{1,2})?")
# Six digits are all that awk and spreadsheets keep of a longer position.
_ROUNDED = re.compile(r"[1-9][.,][0-9]{4}[1-9][eE]\+0[6-9]")
# htslib's way to mark where a name ends.
_BRACED = re.compile(r"\{(.+)\}")


@dataclass(frozen=True, eq=False)
class Regions:
    """1-based and inclusive, on contigs that are known only by name. It iterates as their texts."""

    contigs: list[str]
    rows: Int64s  # a place in `contigs`, the first position and the last

    @classmethod
    def of(cls, regions: Iterable[tuple[str, int, int]]) -> "Regions":
        places: dict[str, int] = {}
        rows = ((places.setdefault(name, len(places)), a, b) for name, a, b in regions)
        numbers = np.fromiter(chain.from_iterable(rows), np.int64)
        return cls(list(places), numbers.reshape(-1, 3))

    @classmethod
    def joined(cls, parts: Sequence["Regions"]) -> "Regions":
        places: dict[str, int] = {}
        rows = [np.empty((0, 3), np.int64)]
        for part in parts:
            own = np.array(
                [places.setdefault(name, len(places)) for name in part.contigs], np.int64
            )
            rows.append(np.column_stack([own[part.rows[:, 0]], part.rows[:, 1:]]))
        return cls(list(places), np.concatenate(rows))

    @classmethod
    def at(cls, columns: Intervals, contigs: ContigMap) -> "Regions":
        """Those of the columns that are on a contig."""
        firsts = contigs.stops.searchsorted(columns.starts, "right")
        owner, step = expand((contigs.offsets.searchsorted(columns.stops) - firsts).clip(0))
        contig = firsts[owner] + step
        offsets, (used, places) = contigs.offsets[contig], np.unique(contig, return_inverse=True)
        starts = np.maximum(columns.starts[owner], offsets) - offsets
        stops = np.minimum(columns.stops[owner], contigs.stops[contig]) - offsets
        rows = np.column_stack([places, starts + 1, stops])
        rows[stops - starts == contigs.stops[contig] - offsets, 1:] = 0, COLUMN_LIMIT
        return cls([contigs.names[number] for number in used.tolist()], rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[str]:
        for place, first, last in map(np.ndarray.tolist, self.rows):
            bounds = (
                f":{first}" if first == last else f":{first}-{last if last < COLUMN_LIMIT else ''}"
            )
            yield self.contigs[place] + bounds * (bounds != ":0-")

    def padded(self, bases: int) -> "Regions":
        if not isinstance(bases, Integral) or bases < 0:
            raise QueryError(f"the interval padding must be a whole number, not {bases!r}")
        rows, bases = self.rows.copy(), min(bases, COLUMN_LIMIT)
        rows[:, 1:] = (rows[:, 1:] + [-bases, bases]).clip(0, COLUMN_LIMIT)
        return Regions(self.contigs, rows)

    def without(self, contigs: Collection[str]) -> "Regions":
        kept = np.array([name not in contigs for name in self.contigs], bool)
        rows = self.rows[kept[self.rows[:, 0]]]
        rows[:, 0] = kept.cumsum()[rows[:, 0]] - 1
        return Regions(
            [name for name, is_kept in zip(self.contigs, kept, strict=True) if is_kept], rows
        )


def as_regions(regions: str | Iterable[str], is_contig: Callable[[str], object]) -> Regions:
    if isinstance(regions, Regions):
        return regions
    texts = [regions] if isinstance(regions, str) else regions
    return Regions.of(split_region(str(text).strip(), is_contig) for text in texts)


def parse_regions(
    regions: str | Iterable[str], contigs: ContigMap, holder: str = THE_STORE
) -> Intervals:
    """Read `chr1`, `chr1:100`, `chr1:100-` and `chr1:100-200`: 1-based and inclusive."""
    regions = as_regions(regions, contigs.get)
    found = [find_contig(name, contigs, holder) for name in regions.contigs]
    places, firsts, lasts = regions.rows.T
    offsets, lengths = (
        np.array([(c.offset, c.length) for c in found], np.int64).reshape(-1, 2)[places].T
    )
    # The telomeres, at POS 0 and one past the end, share the contig's outermost columns.
    if (is_beyond := firsts > lengths + 1).any():
        beyond = abridged(dict.fromkeys(Regions(regions.contigs, regions.rows[is_beyond])), 3)
        note = f"nothing can be in {beyond}, which is past the end of its contig"
        warnings.warn(note, GenarrayWarning, stacklevel=2)
    starts, stops = offsets + firsts.clip(1, lengths) - 1, offsets + lasts.clip(1, lengths)
    return Intervals.covering(starts[~is_beyond], stops[~is_beyond])


def parse_positions(positions: Iterable[tuple[str, int]], contigs: ContigMap) -> Intervals:
    pairs: list[tuple[int, int]] = []
    for position in positions:
        try:
            name, pos = position
        except (TypeError, ValueError):
            raise QueryError(f"positions are pairs like ('chr1', 100), not {position!r}") from None
        contig = find_contig(name, contigs)
        if not isinstance(pos, Integral):
            raise QueryError(f"a position must be an integer, not {pos!r}")
        if not 1 <= pos <= contig.length:
            raise QueryError(f"position {pos} is outside {name}, which is 1-{contig.length}")
        pairs.append((contig.offset + pos - 1, contig.offset + pos))
    return Intervals.of(pairs)


def find_contig(name: str, contigs: ContigMap, holder: str = THE_STORE) -> Contig:
    if contig := contigs.get(name):
        return contig
    raise QueryError(f"{holder} no contig {name!r}{contig_hint(name, contigs.names)}")


def split_region(region: str, is_contig: Callable[[str], object]) -> tuple[str, int, int]:
    """Its contig, which may be unknown, and its first and last positions."""
    # A contig's own name may hold a colon, as HLA contigs' names do.
    if ":" not in region or is_contig(region) or region.endswith("}"):
        braced = None if is_contig(region) else _BRACED.fullmatch(region)
        return braced[1] if braced else region, 0, COLUMN_LIMIT
    name, _, bounds = region.rpartition(":")
    start, dash, end = bounds.partition("-")
    if not dash and start.endswith("+"):  # GATK's way to say "and all after"
        start, dash = start[:-1], "+"
    first = as_position(start)
    last = as_position(end) if end else COLUMN_LIMIT if dash else first
    if first is None or last is None:
        raise QueryError(f"cannot read the region {region[:200]!r}; write it as chr1:100-200")
    if last < first:
        raise QueryError(f"the region {region!r} ends before it begins")
    return braced[1] if (braced := _BRACED.fullmatch(name)) else name, first, last


def as_position(text: str) -> int | None:
    """None unless it is a whole number."""
    if len(text) < 18 and text.isdecimal():
        return int(text)
    if _GROUPED.fullmatch(text):
        return min(int(text.replace(",", "")), COLUMN_LIMIT - 1)
    if not _FLOAT.fullmatch(text) or _ROUNDED.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    return min(int(number), COLUMN_LIMIT - 1) if number.is_integer() else None
