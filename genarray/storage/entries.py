"""What the log records, and the state that its entries add up to."""

import msgspec

from genarray.model.contigs import Contig
from genarray.model.fields import Field, merge_fields

FORMAT_VERSION = 1

Ranges = list[tuple[int, int]]


class Vocabulary(msgspec.Struct, frozen=True):
    """Kept apart from the loads, because most of them share one."""

    contigs: list[Contig]
    fields: list[Field]
    labels: dict[str, str]  # descriptions, by `FILTER/<id>` and `ALT/<id>`


class Source(msgspec.Struct, frozen=True, array_like=True):
    path: str
    fingerprint: str
    samples: int = 1  # in its header, loaded or not


class LoadCallset(msgspec.Struct, frozen=True, array_like=True):
    """One sample of one source."""

    name: str
    row: int
    source: int
    index_in_file: int


class LoadPartition(msgspec.Struct, frozen=True, array_like=True):
    array: str
    begin: int
    stop: int
    here: bool  # false if it goes to another workspace
    own: bool  # false if another rank's own load fills it
    rows: tuple[int, int] | None = None  # half-open, for a row partition


class Load(msgspec.Struct, frozen=True):
    id: str
    vocabulary: str
    sources: list[Source]
    callsets: list[LoadCallset]  # by source, then row
    partitions: list[LoadPartition]  # by rank
    erases: bool  # delete_and_create_tiledb_array
    query_rules: dict[str, bool]  # GenomicsDB's lossy options, which storing ignores

    @property
    def is_per_rank(self) -> bool:
        return not all(partition.own for partition in self.partitions)

    def key(self, callset: int) -> tuple[str, int, str]:
        """Equal, in any two loads, for the same data under the same name."""
        entry = self.callsets[callset]
        return self.sources[entry.source].fingerprint, entry.index_in_file, entry.name


class SegmentRef(msgspec.Struct, frozen=True, array_like=True):
    path: str  # within the workspace
    start: int
    stop: int
    first_callset: int
    stop_callset: int
    bytes: int


class Define(msgspec.Struct, frozen=True, tag=True):
    id: str
    vocabulary: Vocabulary


class Begin(msgspec.Struct, frozen=True, tag=True):
    """Reserves the load's rows and contigs, and announces its partitions."""

    load: Load


class Stage(msgspec.Struct, frozen=True, tag=True):
    """Notes work that a rerun need not repeat. Readers do not see it."""

    load: str
    rank: int
    step: int  # earlier stages of this draft; 0 starts the draft afresh
    callsets: Ranges
    segment: SegmentRef | None
    taken: dict[int, int]  # by source: its records in the partition so far
    finished: list[int]
    fields: list[Field]
    dropped: list[str]


class Publish(msgspec.Struct, frozen=True, tag=True):
    """Makes a draft visible, and if the load erases, hides what other loads had in its range."""

    load: str
    rank: int


class Abort(msgspec.Struct, frozen=True, tag=True):
    """Hides the load in every partition, and undoes its erasing."""

    load: str
    reason: str
    clashed: bool  # with another load's data, and so only until some data is hidden


Entry = Define | Begin | Stage | Publish | Abort


class Commit(msgspec.Struct, frozen=True):
    format: int
    time: str
    user: str
    version: str
    entries: list[Entry]


class Part(msgspec.Struct):
    """One load's data in one partition: a draft until it is published."""

    load: str
    rank: int
    callsets: Ranges
    commit: int = 0
    steps: int = 0
    records: int = 0
    segments: list[SegmentRef] = []
    fields: list[Field] = []
    dropped: list[str] = []
    taken: dict[int, int] = {}
    finished: list[int] = []

    def add(self, stage: Stage) -> None:
        self.steps += 1
        self.records += sum(n - self.taken.get(source, 0) for source, n in stage.taken.items())
        self.segments += [stage.segment] if stage.segment else []
        self.fields = list(merge_fields([*self.fields, *stage.fields]).values())
        self.dropped = sorted({*self.dropped, *stage.dropped})
        self.taken |= stage.taken
        self.finished += stage.finished


class State(msgspec.Struct):
    format: int = FORMAT_VERSION
    commit: int = 0
    vocabularies: dict[str, Vocabulary] = {}
    loads: dict[str, Load] = {}
    began: dict[str, int] = {}
    aborted: dict[str, Abort] = {}
    drafts: dict[str, dict[int, Part]] = {}
    parts: list[Part] = []

    def draft(self, load: str, rank: int) -> Part | None:
        return self.drafts.get(load, {}).get(rank)

    def apply(self, commit: Commit) -> None:
        self.commit += 1
        for entry in commit.entries:
            match entry:
                case Define():
                    self.vocabularies[entry.id] = entry.vocabulary
                case Begin(load):
                    self.loads[load.id], self.began[load.id] = load, self.commit
                case Stage():
                    self._stage(entry)
                case Publish(load, rank):
                    part = self.drafts[load].pop(rank)
                    part.commit, part.taken, part.finished = self.commit, {}, []
                    self.parts.append(part)
                    if self.loads[load].erases:
                        self._forget_clashes()
                case Abort(load):
                    if not entry.clashed:
                        self._forget_clashes()
                    self.aborted[load] = entry
                    self.drafts.pop(load, None)

    def _forget_clashes(self) -> None:
        """What those loads clashed with may be gone now, so they may try again."""
        for load in [abort.load for abort in self.aborted.values() if abort.clashed]:
            del self.aborted[load], self.loads[load], self.began[load]
            self.parts = [part for part in self.parts if part.load != load]

    def _stage(self, stage: Stage) -> None:
        drafts = self.drafts.setdefault(stage.load, {})
        if stage.step == 0:
            drafts[stage.rank] = Part(stage.load, stage.rank, stage.callsets)
        drafts[stage.rank].add(stage)
