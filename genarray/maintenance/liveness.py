"""Which stored data can still be read, and which only takes up room."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from genarray.core.errors import GenarrayWarning, abridged
from genarray.core.intervals import Intervals
from genarray.storage.log.catalog_entries import PageRef, pages_in
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import (
    Load,
    Merge,
    Publish,
    Rewrite,
    SegmentRef,
    SetSamples,
    Stage,
    Vacuum,
)
from genarray.storage.log.extents import all_extents, unsettled_loads
from genarray.storage.log.files import DamagedLogError
from genarray.storage.log.parts import Part
from genarray.storage.log.state import State
from genarray.storage.segment.folders import CATALOG, SAMPLE_TABLE


class Stored(NamedTuple):
    segment: SegmentRef
    load: Load
    rank: int


def live_callsets_by_part(state: State) -> dict[int, Intervals]:
    """For each part, by its commit, the callsets that are read, or that an abort may bring back."""
    found = defaultdict(list)
    for extent in all_extents(state, doubted=unsettled_loads(state)):
        if extent.part and len(extent.callsets):
            found[extent.part.commit].append(extent.callsets)
    return {commit: Intervals.points(np.concatenate(arrays)) for commit, arrays in found.items()}


def dead_callsets(part: Part, load: Load, live: Intervals | None) -> Intervals:
    """Those that the part may still store, and that nobody can read."""
    stored = Intervals.of([(0, len(load.callsets))]) - Intervals.of(part.purged)
    return stored - live if live else stored


def segments_of(state: State, parts: Iterable[Part]) -> dict[str, Stored]:
    """By path."""
    return {
        segment.path: Stored(segment, state.loads[part.load], part.rank)
        for part in parts
        for segment in part.segments
    }


def live_segments(state: State) -> dict[str, Stored]:
    live = live_callsets_by_part(state)
    return segments_of(state, (part for part in state.parts if part.commit in live))


def trace(
    log: Log, segments: Mapping[str, str], unfinished: Collection[str]
) -> tuple[set[str], set[str]]:
    """Of segments with their workers: those that were never committed, and those unaccounted for.

    The first are of a worker that is known not to have finished. The others may be all that is
    left of commits that were lost.
    """
    unnamed, unfinished = dict(segments), {*unfinished}
    for number in range(log.state.commit, 0, -1):
        if not unnamed:
            break
        with suppress(DamagedLogError):
            for entry in log.files.commit(number).entries:
                unfinished.update(entry.workers if isinstance(entry, Vacuum) else ())
                for written in _written_by(entry):
                    unnamed.pop(written.path, None)
    uncommitted = {path for path, worker in unnamed.items() if worker in unfinished}
    return uncommitted, unnamed.keys() - uncommitted


def warn_of_unaccounted(log: Log, paths: Iterable[str]) -> None:
    ours = {CATALOG, SAMPLE_TABLE, *log.state.arrays}
    if found := sorted(path for path in paths if path.partition("/")[0] in ours):
        warnings.warn(
            f"the log of {log.workspace} does not account for {abridged(found, 3)}, which vacuum "
            "therefore keeps; put a later log back if there is one, or else delete them by hand",
            GenarrayWarning,
            stacklevel=4,
        )


def _written_by(entry: object) -> Sequence[SegmentRef | PageRef]:
    match entry:
        case Stage(segment=SegmentRef() as segment):
            return [segment]
        case Rewrite(new=segments) | Merge(segments=segments):
            return segments
    return _pages_in(entry)


def _pages_in(entry: object) -> Sequence[PageRef]:
    return [entry.page] if isinstance(entry, SetSamples) and entry.page else pages_in(entry)


class Retention:
    """The segments and pages that some snapshot from `oldest` on reads."""

    def __init__(self, log: Log, oldest: int) -> None:
        self._files, self._state = log.files, Log(log.workspace, oldest).state
        self._segments, self._pages = live_segments(self._state), self._state.all_pages()

    def sizes(self, latest: State) -> dict[str, int]:
        """Of both, by path."""
        segments, pages = self.kept(latest)
        sizes = {path: each.segment.bytes for path, each in segments.items()}
        return sizes | {path: page.bytes for path, page in pages.items()}

    def kept(self, latest: State) -> tuple[dict[str, Stored], dict[str, PageRef]]:
        state = self._state
        while state.commit < latest.commit:
            commit = self._files.commit(state.commit + 1)
            state.apply(commit)
            for entry in commit.entries:
                if isinstance(entry, Publish | Merge | Rewrite):
                    part = state.part(entry.part if isinstance(entry, Rewrite) else state.commit)
                    self._segments |= segments_of(state, [part] if part else [])
                self._pages |= {page.path: page for page in _pages_in(entry)}
        return self._segments | live_segments(latest), self._pages
