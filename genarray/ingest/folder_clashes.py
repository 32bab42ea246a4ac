"""Refuses at once a folder whose samples have the names of others, as two sites' easily may."""

import os
from dataclasses import replace

import numpy as np

from genarray.core.callsets import SAME_FILE, Callsets
from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.errors import ConfigError, ConflictError, abridged
from genarray.formats.folders import FolderSource
from genarray.formats.reader import read_chunks
from genarray.formats.vcf.block_templates import ShapeTable
from genarray.fs.locations import Location
from genarray.ingest.overlaps import clash, file_footprint, stored_footprints
from genarray.ingest.plan import Plan
from genarray.runtime.tuning import MIB, Tuning
from genarray.storage.log.extents import PartitionExtent, committed_extents, live_callsets
from genarray.storage.log.state import State

# Only the beginnings of a few samples are tried. The load itself checks everything.
_SAMPLES, _COLUMNS = 3, 2**20


def check_folders(plan: Plan, workspace: Location, state: State) -> None:
    folders = {n: s.folder.path for n, s in plan.sources.items() if isinstance(s, FolderSource)}
    if not folders or plan.load.id in state.loads:
        return
    if os.path.realpath(str(workspace)) in map(os.path.realpath, {*folders.values()}):
        raise ConfigError(f"{workspace} cannot be added to itself; the store to fill comes first")
    stored = [] if plan.load.replaces else committed_extents(state)
    held, given = live_callsets(stored), plan.as_of(state).load.callsets.live
    given = given.where(~given.among(held, *SAME_FILE))
    # One that goes on from other intervals is known to be of the same records.
    goes_on = given.where(np.array([bool(each.held) for each in given.sources])[given.source_of])
    given = given.where(np.isin(given.source_of, [*folders]) & ~given.among(goes_on, "name"))
    homes = np.array([folders[number] for number in given.source_of.tolist()])
    is_twice = homes != homes[given.find_in(given, "name")]
    namesakes = given.where(is_twice | given.among(held, "name"))
    for name in (names := namesakes.distinct_names())[:_SAMPLES]:
        if places := _clashing(plan, given.where(given.named([name])), workspace, stored):
            advice = "" if plan.load.replaces else "; or to keep the new calls, add --replace"
            sources = (each for each in plan.sources.values() if isinstance(each, FolderSource))
            advice += next(e.folder.on_clash for e in sources if e.folder.path == places[1])
            raise ConflictError(
                f"{' and '.join(places)} both have {abridged(names)}, from different files, and "
                f"those of {name} overlap. If they are different people, use genarray rename on "
                f"one side; otherwise leave them out, as with -s ^{name}"
                f"{advice * (places[0] == str(workspace))}"
            )


def _clashing(
    plan: Plan, callsets: Callsets, workspace: Location, stored: list[PartitionExtent]
) -> tuple[str, str] | None:
    """Two places whose records of one sample cannot stand side by side."""
    last, contigs = callsets[len(callsets) - 1], plan.loader.vid.contigs
    scope = replace(plan.scope_of(last.source, 0), begin=0, stop=COLUMN_LIMIT)
    reading = np.array([[last.index_in_file, 0, 0]]), plan.learner_for(last.source), ShapeTable()
    chunks = read_chunks(plan.sources[last.source], *reading, scope, Tuning(batch_bytes=MIB))
    if not (first := next((min(each.spans) for each in chunks if each.spans), None)):
        return None
    begin, stop = first[0], first[0] + _COLUMNS
    near = [
        replace(each, begin=max(each.begin, begin), stop=min(each.stop, stop))
        for each in stored
        if each.begin < stop and begin < each.stop
    ]
    footprints = stored_footprints(workspace, near, {last.name}, contigs).values()
    found = [(str(workspace), each) for each in footprints]
    for number in callsets.source_of.tolist():
        source, footprint = plan.sources[number], file_footprint(plan, number, (begin, stop))
        assert isinstance(source, FolderSource)
        for place, other in found:
            if place != source.folder.path and clash(other, footprint):
                return place, source.folder.path
        found.append((source.folder.path, footprint))
    return None
