"""Lets ranks that each have their own copies of the inputs take part in one load.

A large file's fingerprint has its time, so each rank's copies would make a load of their own, and
none would ever be whole. A rank therefore takes the fingerprints of a load that has the same
outline, which is all that its id covers but the times and the indexes.
"""

from collections.abc import Mapping
from dataclasses import replace

from msgspec import structs

from genarray.core.callsets import Source, Sources
from genarray.core.errors import abridged
from genarray.fs.locations import Location, location_of
from genarray.ingest.duplicates import differ, file_of
from genarray.ingest.plan import Plan
from genarray.ingest.staged_inputs import as_staged
from genarray.storage.log.entries import Load
from genarray.storage.log.state import State
from genarray.storage.log.tables import CallsetTable

_Pair = tuple[Source, Source]  # this process's file, and the one that the load began with


class Joiner:
    """For the ranks that one process loads."""

    def __init__(self, homes: Mapping[int, Location]) -> None:
        self._homes = homes
        self._refused: set[tuple[Location, str]] = set()

    def joined(self, plan: Plan, workspace: Location, state: State) -> Plan:
        """The plan as a part of a load that has begun, or else ready for others to join."""
        plan = replace(plan, load=structs.replace(plan.load, outline=(plan.outline, plan.load.id)))
        alike = [e for e in state.loads.values() if e.outline and e.outline[0] == plan.outline]
        if plan.load.id in state.loads or any(e.outline == plan.load.outline for e in alike):
            return plan
        for load in reversed(alike):
            # An abandoned load's files may have been mended.
            if load.id in state.aborted or (workspace, load.id) in self._refused:
                continue
            if (pairs := _pairs(plan, load)) is None:
                continue
            changed, unseen = self._compare(pairs, load, workspace, state)
            if not changed:
                return _as_part_of(plan, load, pairs, state.commit if unseen else 0)
            self._refused.add((workspace, load.id))
            if not state.is_published(load):
                note = f"not part of the load that other ranks began, which had another {changed}"
                plan = replace(plan, notes=[*plan.notes, note])
        return plan

    def _compare(
        self, pairs: list[_Pair], load: Load, workspace: Location, state: State
    ) -> tuple[str, bool]:
        """Says which files have changed, and whether any could not be compared byte for byte."""
        unseen: list[_Pair] = []
        for own, first in (pair for pair in pairs if pair[0].fingerprint != pair[1].fingerprint):
            if not (original := file_of(first)):
                unseen.append((own, first))
            elif differ(file_of(own), original):
                return own.path, False
        # A partition that is yet to be loaded gets what its task was given. But it takes reading
        # to say that one is loaded already, or that a file which was written again is unchanged.
        published = state.published.get(load.id, {})
        is_rerun = any(home == workspace and n in published for n, home in self._homes.items())
        doubted = [pair for pair in unseen if is_rerun or location_of(pair[1].path).exists()]
        if not (doubted and published):
            return "", bool(unseen)
        from genarray.workflows.comparison import unlike_stored  # needs all that a query does

        sources = {own.path: first for own, first in doubted}
        return abridged(unlike_stored(workspace, state.commit, sources)), True


def _pairs(plan: Plan, other: Load) -> list[_Pair] | None:
    """The other may have split a source, by what the store held of its samples."""
    theirs = {each.path: each for each in other.sources}
    paths = plan.load.sources.texts("path").texts()
    if len({*paths}) != len(theirs):
        return None
    firsts = dict(zip(dict.fromkeys(paths), theirs.values(), strict=True))
    own = zip(paths, as_staged(plan.load.callsets, plan.sources).sources, strict=True)
    return [(each, firsts[path] if each.kind == "vcf" else each) for path, each in own]


def _as_part_of(plan: Plan, load: Load, pairs: list[_Pair], resumes_after: int) -> Plan:
    assert load.outline
    sources = [
        structs.replace(own, fingerprint=first.fingerprint)
        for own, (_, first) in zip(plan.load.sources, pairs, strict=True)
    ]
    table = CallsetTable(replace(plan.load.callsets, sources=Sources.of(sources)))
    joined = structs.replace(plan.load, id=load.outline[1], outline=load.outline, table=table)
    return replace(plan, load=joined, resumes_after=resumes_after)
