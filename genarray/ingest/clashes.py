"""Finds, before anything is loaded, the files that `overlaps.py` would refuse at the end."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import combinations

import numpy as np

from genarray.core.callsets import SAME_FILE, Callsets
from genarray.core.errors import ConflictError, InputError
from genarray.core.intervals import Intervals
from genarray.formats.region_reader import FileSource
from genarray.fs.locations import Location
from genarray.ingest.overlaps import Footprint, clash, file_footprint, stored_footprints
from genarray.ingest.plan import Plan
from genarray.ingest.sources.survey import Density, survey
from genarray.storage.log.extents import committed_extents, live_callsets
from genarray.storage.log.state import State

_ADVICE = (
    "over the same range, with the same kind of record; if they are two samples, or two runs to "
    "keep, give each a name of its own with --sample-name-map"
)


def check_no_clash(plan: Plan, workspace: Location, state: State) -> None:
    """A file is read only where its index says that it meets another of the same sample."""
    committed = committed_extents(state)
    held, given = live_callsets(committed), plan.as_of(state).load.callsets.live
    given = given.where(~given.among(held, *SAME_FILE))
    # Those that go on from other intervals of the same records are left to the load.
    given = given.where(np.array([not source.held for _, source in given.with_sources()], bool))
    files = _sources_by_name(given)
    reach_of = cache(partial(_reach, plan))
    footprint_of = cache(partial(file_footprint, plan))

    def paths(*numbers: int) -> str:
        return " and ".join(plan.sources[number].origin for number in numbers)

    for name, numbers in files.items():
        for pair in combinations(numbers, 2):
            for span in _spans(plan, reach_of(pair[0]) & reach_of(pair[1]), *pair):
                if clash(*(footprint_of(number, span) for number in pair)):
                    raise InputError(f"the sample {name} is in {paths(*pair)} {_ADVICE}")

    names = given.where(given.among(held, "name")).distinct_names()
    # Where one sample clashes most do, so the first is tried before all the others' calls are read.
    for some in filter(None, [names[:1], names[1:]]):
        reach = Intervals.of(span for name in some for n in files[name] for span in reach_of(n))
        near = [
            replace(extent, begin=columns.start, stop=columns.stop)
            for extent in committed
            if (columns := reach.clip(extent.begin, extent.stop))
        ]
        stored = stored_footprints(workspace, near, {*some}, plan.loader.vid.contigs)
        for (fingerprint, _, name), footprint in stored.items():
            for number in files[name]:
                spans = _spans(plan, reach_of(number) & _columns(footprint), number)
                if any(clash(footprint_of(number, span), footprint) for span in spans):
                    old = next(each for each in held.sources if each.fingerprint == fingerprint)
                    raise _stored_clash(plan, number, name, old.path, workspace)


def _stored_clash(plan: Plan, number: int, name: str, old: str, home: Location) -> ConflictError:
    source, known = plan.sources[number], plan.loader.known_inputs.get(old)
    problem = f"has it {_ADVICE}"
    if old != source.origin and known and known.outline and known.outline == source.outline:
        problem = "seems to be a copy of that, with another time; leave it out"
    return ConflictError(
        f"{home} has {name} from {old}, and {source.origin} {problem}; to keep only the new one, "
        "use genarray add --replace"
    )


def _sources_by_name(callsets: Callsets) -> dict[str, list[int]]:
    found = defaultdict(list)
    for callset in callsets.where(callsets.are("vcf")):
        found[callset.name].append(callset.source)
    return found


def _columns(footprint: Footprint) -> Intervals:
    return Intervals.of(hull[:2] for hull in footprint.values())


def _reach(plan: Plan, number: int) -> Intervals:
    """On each contig, roughly where the file has records."""
    source, spans = plan.sources[number], []
    if not isinstance(source, FileSource):
        return Intervals.of([(0, plan.loader.vid.contigs.stop)])
    for name, density in survey(source.file, source.header).items():
        if not (contig := plan.loader.vid.contigs.get(name, plan.lengths.get(name))):
            continue
        start, stop = contig.offset, contig.stop
        # Without an index, the survey has only a few of the records.
        if source.index and isinstance(density, Density) and density.weights.any():
            filled = np.flatnonzero(density.weights)
            start += int(density.starts[max(filled[0] - 1, 0)])
            stop = min(stop, contig.offset + int(density.stops[-1]))
        spans.append((min(start, stop - 1), stop))
    return Intervals.of(spans)


def _spans(plan: Plan, columns: Intervals, *numbers: int) -> Iterator[tuple[int, int]]:
    """A file without an index is read whole for each, so it gets only one."""
    sources = [plan.sources[number] for number in numbers]
    if all(isinstance(each, FileSource) and each.index for each in sources):
        yield from columns
    elif columns:
        yield columns.start, columns.stop
