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
from genarray.workflows.hooks import keep_catalog_current
from genarray.workflows.load import combining, load_command, read_settings, run_files

# Text taken from one stream in a turn. Less would spend the time on changing streams.
_TURN_BYTES = 2**18
_LEAST_TURN_BYTES = 2**13


@dataclass(frozen=True)
class PartitionInfo:
    """The part of the store that an `Importer` loads. Iterating over it gives its `regions`.

    Attributes:
        rank: The partition's number.
        regions: Its regions in column order, as bcftools, cyvcf2 and pysam take them: "chr1",
            "chr1:9-" or "chr1:1-8".
        intervals: The same as contig, first and last position, which are 1-based and inclusive.
        rows: For a row partition, the rows that it stores.

    Example:
        >>> genarray.Importer("planned/loader.json").partition.intervals[0]
        ('chr20', 1, 20000)
    """

    rank: int
    regions: list[str]
    intervals: list[tuple[str, int, int]]
    rows: range | None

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
    """The name and the row under which an `Importer` stores a stream's sample.

    Args:
        name: The sample's name in the store.
        row_idx: Its row. By default it is the row that the store has for that name, or else a new
            one.

    Example:
        >>> genarray.SampleInfo("proband", 40)
        SampleInfo(name='proband', row_idx=40)
    """

    name: str
    row_idx: int | None = None


def fill_sample_map(
    sample_index_to_info: MutableMapping[int, SampleInfo], header: object, row_idx: int = 0
) -> int:
    """Give a header's samples consecutive rows. Returns the next free row.

    Args:
        sample_index_to_info: The dict to fill, for `Importer.add_sorted_iterator`.
        header: A VCF's header, as text or from cyvcf2 or pysam.
        row_idx: The first sample's row.

    Example:
        >>> import pysam
        >>> rows = {}
        >>> genarray.fill_sample_map(rows, pysam.VariantFile("data/new/late1.g.vcf.gz"), 40)
        41
        >>> rows
        {0: SampleInfo(name='late1', row_idx=40)}
    """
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
    """Loads one partition of a store, from your program's records or from a loader's files.

    Args:
        loader: The loader JSON that `genarray init` wrote, or one written for GenomicsDB.
        rank: The partition to load. By default it is the launcher's rank, or else 0.
        lb_row_idx: The first row to load.
        ub_row_idx: The last row to load.
        threads: Threads for this process. By default, its share of the cores.
        memory: Bytes of memory for this process. By default, 512 MiB for each partition that it
            works on.

    Example:
        >>> import pysam
        >>> vcf = pysam.VariantFile("data/new/late1.g.vcf.gz")
        >>> with genarray.Importer("planned/loader.json") as importer:
        ...     importer.add_sorted_iterator("late1", vcf.header, vcf)
        ...     report = importer.import_batch()
        >>> genarray.open("planned").samples
        ['late1']
    """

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
        """A `PartitionInfo`, with the regions whose records the importer should be given.

        Example:
            >>> list(genarray.Importer("planned/loader.json").partition)
            ['chr20', 'chr21', 'chrX', 'chrY']
        """
        self._check_open()
        self._gave_vid_names = True
        return _describe_partition(self._loader.partitions[self.rank], self._loader.vid.contigs)

    def partition_for(self, header: object) -> PartitionInfo:
        """`partition`, with the contigs named as a header names them, such as `1` for `chr1`.

        Args:
            header: A VCF's header, as text or from cyvcf2 or pysam.

        Example:
            >>> import pysam
            >>> vcf = pysam.VariantFile("data/new/late1.g.vcf.gz")
            >>> list(genarray.Importer("planned/loader.json").partition_for(vcf))
            ['chr20', 'chr21', 'chrX', 'chrY']
        """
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
        """Add a stream of records. None of them is pulled before `import_batch`.

        Args:
            stream_name: A name that no other stream of this importer has.
            header: The records' header, as text or from cyvcf2 or pysam.
            iterator: cyvcf2 Variants, pysam VariantRecords, VCF lines or `Record`s. They must be
                sorted by position, with the contigs in the vid's order.
            buffer_capacity: A hint of how many bytes to take from the stream in one turn.
            stream_format: "vcf" or "bcf", for code that was ported from Java. It changes nothing.
            sample_index_to_info: A name or a `SampleInfo` for each sample to load, by its index in
                the header. By default the callset file's entries with this `stream_name` apply. If
                that file lists no streams, all the header's samples are loaded, and get their rows
                by name.

        Example:
            >>> import pysam
            >>> vcf = pysam.VariantFile("data/new/late2.g.vcf.gz")
            >>> importer = genarray.Importer("planned/loader.json")
            >>> importer.add_sorted_iterator("one", vcf.header, vcf, sample_index_to_info={0: "Z"})
            >>> importer.import_batch().samples
            1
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
        """Load the partition from the callset file's inputs. Returns a `LoadReport`.

        Example:
            >>> genarray.Importer("planned/loader.json").write().samples
            1
        """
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
        """Pull every stream to its end, and commit all the records. Returns a `LoadReport`.

        After an error, none of the records is in the store.

        Example:
            >>> import pysam
            >>> vcf = pysam.VariantFile("data/new/late1.g.vcf.gz")
            >>> importer = genarray.Importer("planned/loader.json")
            >>> importer.add_sorted_iterator("late1", vcf.header, vcf.fetch("chr21"))
            >>> importer.import_batch().records
            190
        """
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
        """Whether all that the importer was given is in the store.

        Example:
            >>> importer = genarray.Importer("planned/loader.json")
            >>> _ = importer.write()
            >>> importer.is_done()
            True
        """
        return self._is_done

    def close(self) -> None:
        """End the importer, as leaving its `with` block does. It warns of streams left unloaded.

        Example:
            >>> genarray.Importer("planned/loader.json").close()
        """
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
