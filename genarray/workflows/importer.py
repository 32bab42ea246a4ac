"""`Importer`: one rank's loading from Python, of iterators or of files."""

import operator
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple, Self

from msgspec import structs

from genarray.core.callsets import Callset, Callsets
from genarray.core.contigs import COLUMN_LIMIT, Contig, ContigMap
from genarray.core.errors import (
    ConfigError,
    DuplicateError,
    GenarrayWarning,
    ImporterStateError,
    abridged,
    nearest_hint,
)
from genarray.formats.vcf.header import Header
from genarray.formats.vcf.objects import header_of
from genarray.fs.locations import LocationLike
from genarray.genomicsdb.config.loader import read_layout
from genarray.genomicsdb.config.settings import Loader, Partition
from genarray.ingest.file_plan import plan_files
from genarray.ingest.headers import HeaderUnion
from genarray.ingest.plan import Member, Plan, assemble_plan
from genarray.ingest.rows import NO_ROW, reserve_rows
from genarray.ingest.run import LoadReport
from genarray.ingest.sources.stream import StreamSource
from genarray.ingest.streams import load_streams
from genarray.runtime.budget import budget_for
from genarray.runtime.launcher import launched_world, own_ranks, ranks_on_node
from genarray.runtime.tuning import DEFAULT_TUNING, Tuning
from genarray.workflows.load import (
    combining,
    keep_catalog_current,
    load_command,
    read_settings,
    run_files,
)

# Text taken from one stream in a turn. Less would spend the time on changing streams.
_TURN_BYTES = 2**18
_LEAST_TURN_BYTES = 2**13


@dataclass(frozen=True)
class PartitionInfo:
    """Iterating over it gives its `regions`."""

    rank: int
    regions: list[str]
    """In column order, as bcftools, cyvcf2 and pysam take them: `chr1`, `chr1:9-` or `chr1:1-8`."""
    intervals: list[tuple[str, int, int]]
    """The same as contig, first and last position: 1-based and inclusive."""
    rows: range | None
    """For a row partition, the rows that it stores."""

    def __iter__(self) -> Iterator[str]:
        return iter(self.regions)


def _describe_partition(partition: Partition, contigs: Iterable[Contig]) -> PartitionInfo:
    regions, intervals = [], []
    for contig in contigs:
        first = max(partition.begin - contig.offset, 0) + 1
        last = min(partition.stop - contig.offset, contig.length)
        if first <= last:
            is_whole = (first, last) == (1, contig.length)
            stated = last if last < contig.length else ""  # and so the telomere too
            regions.append(contig.name if is_whole else f"{contig.name}:{first}-{stated}")
            intervals.append((contig.name, first, last))
    rows = range(*partition.rows) if partition.rows else None
    return PartitionInfo(partition.rank, regions, intervals, rows)


class SampleInfo(NamedTuple):
    """The name and the row under which a stream's sample is stored.

    Without a row, it gets the one that the store has for that name, or else a new one.
    """

    name: str
    row_idx: int | None = None


def fill_sample_map(
    sample_index_to_info: MutableMapping[int, SampleInfo], header: object, row_idx: int = 0
) -> int:
    """Give the header's samples the rows from `row_idx` on. Returns the next free row."""
    samples = header_of("the header", "", header).samples
    for index, name in enumerate(samples):
        sample_index_to_info[index] = SampleInfo(name, row_idx + index)
    return row_idx + len(samples)


def _default_rank(partitions: int) -> int:
    rank, size = (world.rank, world.size) if (world := launched_world()) else (0, 1)
    if rank == 0 and size < partitions:
        warnings.warn(
            f"an Importer loads one partition, so this job loads {size} of {partitions}; "
            f"start {partitions} ranks, or give rank= each in turn",
            GenarrayWarning,
            stacklevel=3,
        )
    return rank


class Importer:
    """Loads one partition of a loader JSON. The rank defaults to the launcher's, else 0."""

    def __init__(
        self,
        loader: LocationLike,
        rank: int | None = None,
        lb_row_idx: int | None = None,
        ub_row_idx: int | None = None,
        *,
        threads: int | None = None,
        memory: int | None = None,
        _tuning: Tuning = DEFAULT_TUNING,
    ) -> None:
        count = len(read_layout(loader))
        [self.rank] = own_ranks(count, _default_rank(count) if rank is None else rank, str(loader))
        self._world = launched_world() if rank is None else None
        self._loader = read_settings(loader, self.rank, lb_row_idx, ub_row_idx)
        self._command = load_command(loader, lb_row_idx, ub_row_idx)
        self._threads, self._memory, self._tuning = threads, memory, _tuning
        self._listed: defaultdict[str, list[Callset]] = defaultdict(list)
        listed = self._loader.callsets
        for callset, source in listed.where(listed.are("stream")).with_sources():
            self._listed[source.path].append(callset)
        self._streams: dict[str, tuple[StreamSource, list[Callset]]] = {}
        self._owners: dict[str | int, str] = {}  # the stream of each sample name and each row
        self._turn_bytes = _TURN_BYTES
        self._is_done = self._uses_callset_file = self._gave_vid_names = False
        self._ended: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind:
            self._streams.clear()
        self.close()

    @property
    def partition(self) -> PartitionInfo:
        """The regions to iterate over."""
        self._check_open()
        self._gave_vid_names = True
        return _describe_partition(self._loader.partitions[self.rank], self._loader.vid.contigs)

    def partition_for(self, header: object) -> PartitionInfo:
        """The same, with the contigs as that header names them: `1`, say, for the vid's `chr1`."""
        self._check_open()
        contigs, named = self._loader.vid.contigs, header_of("the header", "", header).contigs
        self._gave_vid_names = False
        found = {name: contigs.get(name, length) for name, length in named.items()}
        own = [Contig(name, each.offset, each.length) for name, each in found.items() if each]
        return _describe_partition(self._loader.partitions[self.rank], ContigMap(own) or contigs)

    def add_sorted_iterator(
        self,
        stream_name: str,
        header: object,
        iterator: Iterable[object],
        buffer_capacity: int = 0,
        stream_format: str = "vcf",
        sample_index_to_info: Mapping[int, SampleInfo | str] | None = None,
    ) -> None:
        """Add records that are in column order. None is pulled before `import_batch`.

        Records are cyvcf2 Variants, pysam VariantRecords, VCF lines or `Record`s, and the header is
        text or either library's. Samples that `sample_index_to_info` leaves out are not loaded;
        without it, the callset file's entries with this `stream_name` apply, or if that lists no
        streams, the header's samples get their rows by name. `buffer_capacity` is a hint, in bytes.
        `stream_format` changes nothing.
        """
        self._check_open()
        origin = f"stream {stream_name}"
        if stream_name in self._streams:
            raise DuplicateError(f"the stream name {stream_name} is given twice")
        if str(stream_format).lower().removesuffix("_stream") not in ("vcf", "bcf"):
            raise ConfigError(f"{origin}: stream_format is 'vcf' or 'bcf', not {stream_format!r}")
        if isinstance(iterator, str | bytes):
            raise TypeError(f"{origin}: expected an iterable of records, not one string")
        capacity = operator.index(buffer_capacity)
        parsed = header_of(origin, stream_name, header)
        callsets = self._callsets_of(stream_name, parsed, sample_index_to_info)
        owners = self._claim_names_and_rows(stream_name, callsets)
        self._streams[stream_name] = StreamSource(origin, parsed, iterator), callsets
        self._owners |= owners
        self._turn_bytes = max(self._turn_bytes, capacity)
        self._uses_callset_file |= sample_index_to_info is None
        self._is_done = False

    def write(self) -> LoadReport:
        """Load the partition from the files of the callset mapping, as `genarray load` does."""
        self._check_open()
        with self._combining() as loaders:
            plan = plan_files(loaders[self.rank], self.rank).finished_by(self._command)
            limits = self._threads, self._memory, self._tuning
            report = run_files({self.rank: plan}, *limits, None)
        # Streams that follow belong with these files, and must neither erase them nor mind them.
        self._loader = replace(self._loader, delete_and_create=False, fail_if_updating=False)
        self._is_done = not self._streams
        return self._told(report)

    def import_batch(self) -> LoadReport:
        """Pull every iterator to its end and commit all the records, or on an error none."""
        self._check_open()
        if not self._streams:
            raise ImporterStateError("no iterator has been added; write() loads a loader's files")
        streams, self._streams = self._streams, {}
        self._ended = "its import_batch() failed"
        listed = (name for name, callsets in self._listed.items() if self._in_bounds(callsets))
        if self._uses_callset_file and (absent := [n for n in listed if n not in streams]):
            note = f"no iterator was added for the callset file's streams {abridged(absent)}"
            warnings.warn(note, GenarrayWarning, stacklevel=2)
        headers, members, taken = HeaderUnion(), list[Member](), list[Callset]()
        for source, callsets in streams.values():
            if kept := self._in_bounds(callsets):
                headers.add(source.origin, source.header)
                taken += [structs.replace(each, source=len(members)) for each in kept]
                members.append((source, "stream"))
        vid = self._loader.vid
        if vid.keep_unlisted_fields and (
            new := [n for n, (size, _) in headers.lengths.items() if not vid.contigs.get(n, size)]
        ):
            note = f"no partition has the contigs {abridged(new)}, which {vid.origin} lacks"
            warnings.warn(note, GenarrayWarning, stacklevel=2)
        if not members:
            raise ConfigError(f"{self._loader.origin}: no stream has a sample in the rows to load")
        taken = self._on_rows(taken)
        resources = budget_for(1, ranks_on_node(), self._threads, self._memory)
        tuning = resources.fitted(self._tuning)
        # Each stream holds on to some of its latest turn.
        stream_bytes = max(tuning.held_bytes // len(members), _LEAST_TURN_BYTES)
        turn_bytes = min(tuning.chunk_bytes, self._turn_bytes, stream_bytes)
        tuning = replace(tuning, chunk_bytes=turn_bytes)
        with self._combining() as loaders:
            loader = replace(loaders[self.rank], only_rank=self.rank)

            def make_plan() -> Plan:
                for source, _ in streams.values():
                    self._check_was_asked_rightly(source)
                return assemble_plan(loader, headers, members, Callsets.of(taken))

            threads = resources.threads
            report = load_streams(make_plan, self.rank, tuning, threads, keep_catalog_current)
        self._ended, self._is_done = "import_batch() has been called", True
        return self._told(report)

    def _check_was_asked_rightly(self, source: StreamSource) -> None:
        """cyvcf2 answers a region on a contig that its file lacks with no records."""
        if not (source.gave_nothing and self._gave_vid_names):
            return
        partition = self._loader.partitions[self.rank]
        for name, length in source.header.contigs.items():
            contig = self._loader.vid.contigs.get(name, length)
            if not contig or contig.name in source.header.contigs:
                continue
            if contig.offset < partition.stop and partition.begin < contig.stop:
                raise ConfigError(
                    f"{source.origin} gave no records, and has {name} for the vid's {contig.name}; "
                    "take its regions from partition_for(header), not from partition"
                )

    def is_done(self) -> bool:
        """Whether all that it was given is in the store."""
        return self._is_done

    def close(self) -> None:
        names, self._streams = list(self._streams), {}
        self._ended = self._ended or "it is closed"
        if names:
            note = f"{abridged(names)} not loaded: the importer was closed before import_batch()"
            warnings.warn(note, GenarrayWarning, stacklevel=2)

    def _told(self, report: LoadReport) -> LoadReport:
        if self._world:
            self._world.tell_share("did", [self.rank], range(report.partitions))
        return report

    def _combining(self) -> AbstractContextManager[dict[int, Loader]]:
        return combining(self._loader, {self.rank: self._loader}, False, self._tuning)

    def _check_open(self) -> None:
        if self._ended:
            raise ImporterStateError(
                f"this importer cannot be used, as {self._ended}; make another"
            )

    def _in_bounds(self, callsets: list[Callset]) -> list[Callset]:
        table = Callsets.of(callsets)
        return list(compress(callsets, self._loader.takes(table) | (table.rows == NO_ROW)))

    def _on_rows(self, callsets: list[Callset]) -> list[Callset]:
        """With a row for those that were given none, by source and then by row."""
        if not (names := [each.name for each in callsets if each.row == NO_ROW]):
            return callsets
        stated = {each.name: each.row for each in callsets if each.row != NO_ROW}
        rows = reserve_rows(self._loader, self.rank, names, stated)
        for name, row in rows.items():
            if owner := self._owners.get(row):
                raise DuplicateError(f"the row {row} is given to {owner}, but {name} has it")
        placed = (structs.replace(each, row=rows.get(each.name, each.row)) for each in callsets)
        return sorted(placed, key=lambda callset: (callset.source, callset.row))

    def _callsets_of(
        self, stream: str, header: Header, infos: Mapping[int, SampleInfo | str] | None
    ) -> list[Callset]:
        if infos is not None:
            callsets = [
                _callset(stream, index, info)
                if isinstance(info, str)
                else _callset(stream, index, *info)
                for index, info in infos.items()
            ]
        elif not self._listed:
            names = enumerate(header.callset_names)
            callsets = [_callset(stream, index, name) for index, name in names]
        elif not (callsets := self._listed.get(stream, [])):
            raise ConfigError(
                f"{self._loader.origin}: no callset has the stream_name {stream!r}, and no "
                f"sample_index_to_info was given{nearest_hint(stream, self._listed)}"
            )
        for callset in callsets:
            if not 0 <= callset.index_in_file < len(header.callset_names):
                raise ConfigError(
                    f"stream {stream}: {callset.name} has the sample index "
                    f"{callset.index_in_file}, but the header's last is "
                    f"{len(header.callset_names) - 1}"
                )
        return sorted(callsets, key=lambda callset: callset.row)

    def _claim_names_and_rows(self, stream: str, callsets: list[Callset]) -> dict[str | int, str]:
        owners: dict[str | int, str] = {}
        for callset in callsets:
            keys: dict[str, str | int] = {"sample name": callset.name}
            place = f"{callset.name} in stream {stream}"
            if callset.row != NO_ROW:
                keys["row"] = callset.row
                place = f"{callset.name} on row {callset.row} in stream {stream}"
            for what, key in keys.items():
                if earlier := owners.get(key) or self._owners.get(key):
                    raise DuplicateError(f"the {what} {key} is given twice: {earlier}, and {place}")
                owners[key] = place
        return owners


def _callset(stream: str, index: int, name: str, row: int | None = None) -> Callset:
    if not isinstance(name, str) or not name or {*name} & {*"\t\r\n"}:
        raise ConfigError(f"stream {stream}: {name!r} cannot be a sample's name")
    if row is not None and not 0 <= operator.index(row) < COLUMN_LIMIT:
        raise ConfigError(f"stream {stream}: the row_idx of {name} cannot be {row}")
    return Callset(str(name), NO_ROW if row is None else int(row), 0, operator.index(index))
