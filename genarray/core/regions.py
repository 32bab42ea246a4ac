"""Regions as users write them, turned into columns."""

import re
import warnings
from collections.abc import Iterable
from numbers import Integral

from genarray.core.contigs import Contig, ContigMap
from genarray.core.errors import GenarrayWarning, QueryError, abridged, contig_hint
from genarray.core.intervals import Intervals

_RANGE = re.compile(r"(\d[\d,]{0,30})(?:(-)(\d[\d,]{0,30})?)?")
# htslib's way to mark where a name ends.
_BRACED = re.compile(r"\{(.+)\}(:[^:]*)?")


def parse_regions(regions: Iterable[str], contigs: ContigMap) -> Intervals:
    """Read `chr1`, `chr1:100`, `chr1:100-` and `chr1:100-200`: 1-based and inclusive."""
    pairs = {region: _parse_region(region, contigs) for region in map(str.strip, regions)}
    if beyond := [region for region, (start, stop) in pairs.items() if start == stop]:
        note = f"nothing can be in {abridged(beyond, 3)}, which is past the end of its contig"
        warnings.warn(note, GenarrayWarning, stacklevel=2)
    return Intervals.of(pairs.values())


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
        pairs.append(_columns(contig, pos, pos))
    return Intervals.of(pairs)


def find_contig(name: str, contigs: ContigMap) -> Contig:
    if contig := contigs.get(name):
        return contig
    raise QueryError(f"the store has no contig {name!r}{contig_hint(name, contigs.names)}")


def _parse_region(region: str, contigs: ContigMap) -> tuple[int, int]:
    # A contig's own name may hold a colon, as HLA contigs' names do.
    if not contigs.get(region) and (braced := _BRACED.fullmatch(region)):
        region = braced[1] + (braced[2] or ":0-")
    elif contigs.get(region) or ":" not in region:
        contig = find_contig(region, contigs)
        return contig.offset, contig.stop
    name, _, bounds = region.rpartition(":")
    match = _RANGE.fullmatch(bounds)
    if not match:
        raise QueryError(f"cannot read the region {region!r}; write it as chr1:100-200")
    contig = find_contig(name, contigs)
    first = last = int(match[1].replace(",", ""))
    if match[2]:
        last = int(match[3].replace(",", "")) if match[3] else max(first, contig.length)
    if last < first:
        raise QueryError(f"the region {region!r} ends before it begins")
    return _columns(contig, first, last)


def _columns(contig: Contig, first: int, last: int) -> tuple[int, int]:
    # The telomeres, at POS 0 and one past the end, share the contig's outermost columns.
    if first > contig.length + 1:
        return contig.stop, contig.stop
    first, last = (min(max(pos, 1), contig.length) for pos in (first, last))
    return contig.offset + first - 1, contig.offset + last
