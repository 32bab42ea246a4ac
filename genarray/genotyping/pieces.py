"""Cuts a job into pieces, and shares them out among the ranks."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from genarray.core.intervals import Intervals, weighted_cuts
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
_FINER = 12  # times, for the last pieces of a job that has few for each rank


class Piece(NamedTuple):
    begin: int
    stop: int
    weight: int  # about the bytes that are stored under it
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
    tapers = team.size > 1 and total < _MANY_PIECES * size * piece_bytes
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
        if tapers:
            weights = _tapering(weight, piece_bytes, len(ranks) / rivals[ranks])
        else:
            count = math.ceil(weight / piece_bytes)
            if count * rivals[ranks] < _MANY_PIECES * len(ranks):
                count += -count % (len(ranks) // math.gcd(len(ranks), rivals[ranks]))
            weights = [1] * count
        bounds = [shard.begin, *weighted_cuts(marks, weights), shard.stop]
        fractions = np.diff(marks.searchsorted(bounds)) / max(len(marks), 1)
        pieces += [
            Piece(*pair, 1 + int(weight * fraction), ranks)
            for pair, fraction in zip(pairwise(bounds), fractions.tolist(), strict=True)
        ]
    return sorted(piece for each in team.allgather(pieces) for piece in each)


def _tapering(weight: int, most: int, takers: float) -> list[int]:
    """Ever smaller, so that no rank waits long for another to finish its last piece."""
    least, weights = math.ceil(min(most / _FINER, weight / takers)), []
    while weight > 0:
        size = min(max(math.ceil(weight / (2 * takers)), least), most)
        weights.append(size if weight - size >= least // 2 else weight)
        weight -= weights[-1]
    return weights


def shares_of(pieces: Iterable[Piece], size: int) -> list[list[Piece]]:
    """By rank. The heaviest first, each goes to the holder that has the least so far.

    A share begins with what fewest others can take over, and ends with its lightest pieces.
    """
    work, shares = Counter[int](), [list[Piece]() for _ in range(size)]
    for piece in sorted(pieces, key=lambda piece: (len(piece.ranks), -piece.weight)):
        taker = min(piece.ranks, key=work.__getitem__)
        work[taker] += piece.weight
        shares[taker].append(piece)
    return shares if size > 1 else [sorted(shares[0])]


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
