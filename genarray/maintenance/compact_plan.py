"""Chooses what `compact` rewrites."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from genarray.core.intervals import Intervals
from genarray.maintenance.liveness import dead_callsets, live_callsets_by_part
from genarray.runtime.tuning import Tuning
from genarray.storage.log.entries import SegmentRef
from genarray.storage.log.extents import unsettled_loads
from genarray.storage.log.parts import Part
from genarray.storage.log.state import State
from genarray.storage.segment.manifest import SEGMENT_FORMAT

# A load with a batch's worth of samples, and this share of a segment, is not worth copying.
_LARGE_SHARE = 8
T = TypeVar("T")


class Member(NamedTuple):
    """A part, as it was when the work was planned."""

    commit: int
    load: str
    rank: int
    segments: list[SegmentRef]
    live: Intervals

    @classmethod
    def of(cls, part: Part, live: Intervals) -> "Member":
        return cls(part.commit, part.load, part.rank, list(part.segments), live)


class Tidying(NamedTuple):
    """Each group of the part's segments is rewritten as one."""

    member: Member
    groups: list[list[SegmentRef]]
    is_needed: bool  # even if it leaves no fewer segments


def plan_merges(state: State, takes: Callable[[int], bool], tuning: Tuning) -> list[list[Member]]:
    """Parts of few samples or few bytes, in groups as large as a bulk load's segments."""
    unsettled = unsettled_loads(state)
    erasers = [
        load for load in state.loads.values() if load.erases and load.id not in state.aborted
    ]
    if any(load.id in unsettled for load in erasers):
        return []
    # Merging makes data newer, which would bring back what such a load has erased.
    erased_in = max((n for e in erasers for n in state.published.get(e.id, {}).values()), default=0)
    live = live_callsets_by_part(state)
    alike = defaultdict(list)
    for part in state.parts:
        load = state.loads[part.load]
        is_free = load.id not in unsettled and not load.erases and state.began[load.id] > erased_in
        if is_free and part.commit in live and takes(part.rank):
            kind = part.rank, *load.partitions, *sorted(load.query_rules.items()), *part.dropped
            member = Member.of(part, live[part.commit])
            size = sum(segment.raw_bytes for segment in part.segments)
            is_large = size > tuning.segment_bytes // _LARGE_SHARE
            if member.live.size < tuning.batch_sources or not is_large:
                alike[kind].append((member, member.live.size, size))
    limits = tuning.open_sources, tuning.segment_bytes
    return [group for members in alike.values() for group in _groups(members, *limits)]


def plan_tidying(state: State, takes: Callable[[int], bool], tuning: Tuning) -> Iterator[Tidying]:
    live = live_callsets_by_part(state)
    for part in state.parts:
        if not (part.segments and takes(part.rank)) or part.load in state.aborted:
            continue
        member = Member.of(part, live.get(part.commit, Intervals.of([])))
        dead = dead_callsets(part, state.loads[part.load], member.live)
        # Side by side as in a load, which those of format 1 were not.
        segments = sorted(
            part.segments, key=lambda each: (each.first_callset // tuning.open_sources, each.start)
        )
        small = (each for each in segments if each.raw_bytes <= tuning.segment_bytes // 2)
        groups = _groups(((each, 1, each.raw_bytes) for each in small), 0, tuning.segment_bytes)
        grouped = {each.path for group in groups for each in group}
        outdated = [
            each
            for each in segments
            if each.format < SEGMENT_FORMAT or dead.clip(each.first_callset, each.stop_callset)
        ]
        groups += [[each] for each in outdated if each.path not in grouped]
        if groups:
            yield Tidying(member, groups, bool(outdated))


def spent_loads(state: State) -> list[str]:
    """Those that hold nothing, have nothing pending and erase nothing."""
    live = live_callsets_by_part(state)
    kept = {part.load for part in state.parts if part.segments or part.commit in live}
    kept |= unsettled_loads(state)
    kept |= {load for load, drafts in state.drafts.items() if drafts} | state.aborted.keys()
    return [
        load.id
        for load in state.loads.values()
        if load.id not in kept and not load.erases and load.own_ranks
    ]


def _groups(
    items: Iterable[tuple[T, int, int]], most_samples: int, most_bytes: int
) -> list[list[T]]:
    """Runs of two or more that keep within either limit. Each item has its samples and bytes."""
    groups: list[list[T]] = [[]]
    samples = size = 0
    for item, more_samples, more_size in items:
        samples, size = samples + more_samples, size + more_size
        if samples > most_samples and size > most_bytes:
            groups.append([])
            samples, size = more_samples, more_size
        groups[-1].append(item)
    return [group for group in groups if len(group) > 1]
