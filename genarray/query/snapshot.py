"""What a reader sees: the claims of one or more workspaces, as of one moment."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from genarray.config.loader import read_layout
from genarray.config.own_files import LOADER
from genarray.config.settings import Partition
from genarray.model.contigs import Contig, ContigMap
from genarray.model.errors import StoreError, abridged
from genarray.model.fields import merge_fields
from genarray.model.intervals import Int64s
from genarray.model.places import Place, PlaceLike
from genarray.storage.disk import store_place
from genarray.storage.entries import Load, SegmentRef, Vocabulary
from genarray.storage.holdings import Claim, contig_clash, visible_claims
from genarray.storage.log import EMPTY, Log
from genarray.storage.segments import Segment

_VCF_SUFFIX = re.compile(r"\.(g?vcf|bcf)(\.b?gz)?\Z", re.I)


@dataclass(frozen=True)
class Roster:
    """A load's callsets, as arrays."""

    samples: Int64s  # places in `Snapshot.names`; meaningless for a callset that is gone
    keys: Int64s  # equal for the same data in any two loads
    rows: Int64s


class Snapshot:
    def __init__(
        self, store: PlaceLike, array: str | None, commit: int | Mapping[str, int] | None
    ) -> None:
        """`commit` may be given for each workspace."""
        self.path, self._array = store_place(store), array
        is_file = self.path.is_file()
        if is_file and _VCF_SUFFIX.search(str(self.path)):
            raise StoreError(
                f"{store} is not a store; load a VCF first: genarray add STORE {store}"
            )
        self.layout = read_layout(self.path) if is_file else None
        workspaces = [each.workspace for each in self.layout] if self.layout else [self.path]
        self.logs = {
            each: Log(each, commit[str(each)] if isinstance(commit, Mapping) else commit)
            for each in dict.fromkeys(workspaces)
        }
        if not self.layout and not (
            self.logs[self.path].state.commit or (self.path / LOADER).is_file()
        ):
            problem = "is not a genarray store" if self.path.exists() else "does not exist"
            raise StoreError(f"{store} {problem}")

        homes: dict[Claim, Place] = {}
        for workspace, log in self.logs.items():
            homes |= dict.fromkeys(
                _within(visible_claims(log.state), workspace, self.layout), workspace
            )
        arrays = sorted({claim.array for claim in homes})
        if array is not None and array not in arrays:
            raise StoreError(f"{store} has no array {array!r}, only {abridged(arrays) or 'none'}")
        self.homes = {claim: home for claim, home in homes.items() if array in (None, claim.array)}
        vocabularies = self._settle_contigs()

        self.filled = sorted((c for c in self.homes if c.part), key=lambda claim: claim.begin)
        self.owed = [c for c in self.homes if not c.part and (c.here or self.layout)]
        self.elsewhere = [c for c in self.homes if not (c.here or self.layout)]
        in_use = {claim.load.vocabulary for claim in self.filled} or vocabularies.keys()
        used = [vocabulary for name, vocabulary in vocabularies.items() if name in in_use]
        learnt = [field for claim in self.filled if claim.part for field in claim.part.fields]
        self.labels = {field.key: "" for field in learnt if field.key.startswith("FILTER/")}
        learnt = [field for field in learnt if field.key not in self.labels]
        self.fields = merge_fields(
            [*(f for vocabulary in used for f in vocabulary.fields), *learnt]
        )
        self.labels |= {key: text for vocabulary in used for key, text in vocabulary.labels.items()}
        self._number_samples()
        self._segments: dict[tuple[Place, str], Segment] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """Another process reads the same commits, whatever has been added since."""
        commits = tuple((str(workspace), log.state.commit) for workspace, log in self.logs.items())
        return _reopened, (str(self.path), self._array, commits)

    def _settle_contigs(self) -> dict[str, Vocabulary]:
        """Set `contigs`, and return the vocabularies that agree with them, oldest first.

        Loads disagree only while one with delete_and_create_tiledb_array is replacing the others.
        Once it has published anything, what it will erase is left out.
        """
        all_ = {
            claim.load.vocabulary: self.logs[home].state.vocabularies[claim.load.vocabulary]
            for claim, home in self.homes.items()
        }
        newest_first = list(self.homes)[::-1]
        by_precedence = sorted(newest_first, key=lambda claim: claim.part is None)
        contigs: dict[str, Contig] = {}
        agreeing = set()
        for name in dict.fromkeys(claim.load.vocabulary for claim in by_precedence):
            if not (contigs and contig_clash(contigs.values(), all_[name].contigs)):
                contigs |= {contig.name: contig for contig in all_[name].contigs}
                agreeing.add(name)
            elif len(self.logs) > 1 and not any(claim.load.erases for claim in self.homes):
                raise StoreError(f"the workspaces of {self.path} disagree on the contigs' columns")
        self.contigs = ContigMap(contigs.values())
        self.homes = {c: home for c, home in self.homes.items() if c.load.vocabulary in agreeing}
        return {name: vocabulary for name, vocabulary in all_.items() if name in agreeing}

    def _number_samples(self) -> None:
        loads = {claim.load.id: claim.load for claim in (*self.filled, *self.owed)}
        placed = sorted(
            {
                (each.row, each.name)
                for load in loads.values()
                for each in load.callsets
                if not each.gone
            }
        )
        self.names = list(dict.fromkeys(name for _, name in placed))
        """Every sample that is loaded or announced, in row order."""
        self.rows = {name: row for row, name in placed}
        self.numbers = {name: number for number, name in enumerate(self.names)}
        keys: dict[tuple[str, int, str], int] = {}
        self._rosters = {
            load.id: Roster(
                np.array(
                    [self.numbers.get(callset.name, 0) for callset in load.callsets], np.int64
                ),
                np.array(
                    [keys.setdefault(load.key(n), len(keys)) for n in range(len(load.callsets))],
                    np.int64,
                ),
                np.array([callset.row for callset in load.callsets], np.int64),
            )
            for load in loads.values()
        }
        self.key_count = len(keys)

    def roster(self, load: Load) -> Roster:
        return self._rosters[load.id]

    def share_a_source(self, samples: Sequence[str]) -> bool:
        """Whether some one source has all these samples."""
        wanted = {*samples}
        for load in {claim.load.id: claim.load for claim in self.filled}.values():
            counts = Counter(
                each.source for each in load.callsets if each.name in wanted and not each.gone
            )
            if max(counts.values(), default=-1) >= len(wanted):
                return True
        return False

    def held(self, among: Sequence[Claim]) -> tuple[np.ndarray, np.ndarray]:
        """For each sample, and for each key, whether one of the claims holds it."""
        samples, keys = np.zeros(len(self.names), bool), np.zeros(self.key_count, bool)
        for claim in among:
            roster, callsets = self.roster(claim.load), claim.callsets
            samples[roster.samples[callsets]] = keys[roster.keys[callsets]] = True
        return samples, keys

    @cached_property
    def loaded(self) -> tuple[np.ndarray, np.ndarray]:
        return self.held(self.filled)

    @property
    def loaded_names(self) -> list[str]:
        """In row order."""
        return [self.names[number] for number in np.flatnonzero(self.loaded[0])]

    def segment(self, claim: Claim, reference: SegmentRef) -> Segment:
        home = self.homes[claim]
        return self._segments.setdefault((home, reference.path), Segment(home, reference))


def _reopened(path: str, array: str | None, commits: tuple[tuple[str, int], ...]) -> Snapshot:
    return Snapshot(path, array, {workspace: commit or EMPTY for workspace, commit in commits})


def _within(
    found: list[Claim], workspace: Place, layout: Sequence[Partition] | None
) -> Iterator[Claim]:
    """Cut the claims down to the partitions that a loader names."""
    if layout is None:
        yield from found
        return
    layout = sorted(layout, key=lambda partition: partition.begin)
    begins, stops = (np.array([getattr(p, bound) for p in layout]) for bound in ("begin", "stop"))
    for claim in found:
        for each in layout[
            stops.searchsorted(claim.begin, "right") : begins.searchsorted(claim.stop)
        ]:
            if each.array == claim.array and (each.workspace == workspace) == claim.here:
                begin, stop = max(claim.begin, each.begin), min(claim.stop, each.stop)
                inside = replace(claim, begin=begin, stop=stop).on_rows(each.rows)
                if not inside.is_void:
                    yield inside
