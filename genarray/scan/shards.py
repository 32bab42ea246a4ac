"""Cuts a request into pieces that together answer as it does, each record once."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.errors import QueryError
from genarray.core.intervals import quantiles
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


def shard_of(snapshot: Snapshot, rank: int | None) -> Shard:
    """Without a rank, the whole store."""
    if rank is None:
        return Shard()
    if not 0 <= rank < len(shards := shards_of(snapshot)):
        raise QueryError(f"there is no rank {rank}; the store's are 0 to {len(shards) - 1}")
    return shards[rank]


def site_range(snapshot: Snapshot, request: Request, rank: int) -> tuple[int, int]:
    """The columns of a rank's sites. Row partitions get ranges too, as a site needs all samples."""
    if (shard := shard_of(snapshot, rank)).rows is None:
        return shard.begin, shard.stop
    count = len(shards_of(snapshot))
    marks = Scan(snapshot, request).marks() if request.columns else request.columns.starts
    bounds = [0, *quantiles(marks, count), *[COLUMN_LIMIT] * count]
    return bounds[rank], bounds[rank + 1]


def piece_of(request: Request, begin: int, stop: int) -> Request:
    return replace(
        request, columns=request.columns.clip(begin, stop), floor=request.floor_at(begin)
    )


def pieces_of(snapshot: Snapshot, request: Request, stored_bytes: int) -> Iterator[Request]:
    for step in Scan(snapshot, request).steps(stored_bytes):
        yield piece_of(request, step.start, step.stop)
