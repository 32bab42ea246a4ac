"""Cuts a request into pieces that together answer as it does, each record once."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from genarray.core.contigs import COLUMN_LIMIT
from genarray.scan.reader import Scan
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot


class Shard(NamedTuple):
    """One partition's columns, and for a row partition its rows."""

    begin: int = 0
    stop: int = COLUMN_LIMIT
    rows: tuple[int, int] | None = None


def shards_of(snapshot: Snapshot) -> list[Shard]:
    """By rank: the loader's partitions, or those of the load that has the most.

    They are stretched to leave no gap, since another load may have stored something there.
    """
    loads = (extent.load.partitions for extent in snapshot.homes)
    partitions = snapshot.layout or max(loads, key=len, default=[])
    if not partitions:
        return [Shard()]
    by_rows = partitions[0].rows is not None
    firsts = [each.rows[0] if each.rows else each.begin for each in partitions]
    ordered = sorted(firsts)
    bounds = dict(zip(ordered, pairwise([0, *ordered[1:], COLUMN_LIMIT]), strict=True))
    return [Shard(rows=bounds[first]) if by_rows else Shard(*bounds[first]) for first in firsts]


def piece_of(request: Request, begin: int, stop: int) -> Request:
    passed = request.columns.clip(0, begin)
    floor = max(request.floor, passed.stop if passed else 0)
    return replace(request, columns=request.columns.clip(begin, stop), floor=floor)


def pieces_of(snapshot: Snapshot, request: Request, stored_bytes: int) -> Iterator[Request]:
    for step in Scan(snapshot, request).steps(stored_bytes):
        yield piece_of(request, step.start, step.stop)
