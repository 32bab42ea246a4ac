"""Cuts a job into pieces of about equal work, and shares them out among the ranks."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from genarray.core.intervals import Intervals, quantiles
from genarray.fs.locations import Location
from genarray.genotyping.job import Job
from genarray.runtime.team import Team
from genarray.scan.reader import Scan
from genarray.scan.shards import Shard, piece_of, shards_of
from genarray.scan.snapshot import Snapshot

_MOST_PIECES = 4096  # of a whole job, unless it has more partitions
# With so many for each rank they come out even, and a run on other ranks can keep them all.
_MANY_PIECES = 8
_SAMPLES_IN_PIECE = 2048
_MOST_HELPED = 8  # other ranks, since asking each takes a moment
_FINER = 3  # times, for a job that would have few pieces for each rank


class Piece(NamedTuple):
    begin: int
    stop: int
    weight: int  # for its share of the work
    ranks: Sequence[int]  # those that hold its partition

    @property
    def name(self) -> str:
        return f"{self.begin}-{self.stop}"


def cut_job(
    job: Job, team: Team, holders: Mapping[Location, Collection[int]], size: int
) -> list[Piece]:
    """In order, for `size` ranks. In a team, each partition is cut by a rank that holds it."""
    snapshot, columns = job.snapshot, job.request.columns
    shards = sorted({Shard(each.begin, each.stop) for each in shards_of(snapshot)})
    shards = [each for each in shards if columns.clip(each.begin, each.stop)]
    segments = (s for extent in snapshot.committed if extent.part for s in extent.part.segments)
    total = sum(each.raw_bytes for each in segments if columns.clip(each.start, each.stop))
    # Starting a piece costs a visit to every segment there.
    breadth = max(len(job.request.samples) // _SAMPLES_IN_PIECE, 1)
    piece_bytes = max(job.tuning.piece_bytes * breadth, total // _MOST_PIECES)
    if team.size > 1 and total < _MANY_PIECES * size * piece_bytes:
        piece_bytes = max(piece_bytes // _FINER, 1)
    near = [
        _near_ranks(snapshot, holders, columns.clip(shard.begin, shard.stop), size)
        if team.size > 1
        else tuple(range(size))
        for shard in shards
    ]
    rivals, pieces = Counter(near), list[Piece]()
    for number, (shard, ranks) in enumerate(zip(shards, near, strict=True)):
        if team.size > 1 and ranks[number % len(ranks)] != team.rank:
            continue
        marks = Scan(snapshot, piece_of(job.request, shard.begin, shard.stop)).marks()
        # Each of many short regions counts as a mark, however little is stored there.
        weight = max(min(len(marks) * job.tuning.mark_bytes, total), 1)
        count = math.ceil(weight / piece_bytes)
        if count * rivals[ranks] < _MANY_PIECES * len(ranks):
            count += -count % (len(ranks) // math.gcd(len(ranks), rivals[ranks]))
        bounds = [shard.begin, *quantiles(marks, count), shard.stop]
        pieces += [Piece(*pair, 1 + weight // len(bounds[1:]), ranks) for pair in pairwise(bounds)]
    return sorted(piece for each in team.share(pieces) for piece in each)


def shares_of(pieces: Iterable[Piece], size: int) -> list[list[Piece]]:
    """By rank. The heaviest first, each goes to the holder that has the least so far."""
    work, shares = Counter[int](), [list[Piece]() for _ in range(size)]
    for piece in sorted(pieces, key=lambda piece: (len(piece.ranks), -piece.weight)):
        taker = min(piece.ranks, key=work.__getitem__)
        work[taker] += piece.weight
        shares[taker].append(piece)
    return [*map(sorted, shares)]


def claimed(shares: Sequence[Sequence[Piece]], team: Team) -> Iterator[Piece]:
    """This rank's share, and then from their ends what slower ranks have not begun."""
    yield from (piece for piece in shares[team.rank] if team.claim(team.rank, piece.name))
    for step in range(1, min(team.size, _MOST_HELPED + 1)):
        other = (team.rank + step) % team.size
        near = [piece for piece in shares[other][1:] if team.rank in piece.ranks]
        for piece in reversed(near):
            if not team.claim(other, piece.name):
                break
            yield piece


def _near_ranks(
    snapshot: Snapshot, holders: Mapping[Location, Collection[int]], columns: Intervals, size: int
) -> tuple[int, ...]:
    homes = {snapshot.homes[e] for e in snapshot.committed if columns.clip(e.begin, e.stop)}
    return tuple(sorted({rank for home in homes for rank in holders[home]}) or range(size))
