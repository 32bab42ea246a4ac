"""`Query`: a GenomicsDB query file, answered from a store."""

import json
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, get_args

from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.errors import ConfigError, GenarrayWarning, IncompleteError, QueryError
from genarray.core.intervals import Intervals
from genarray.fs.locations import LocationLike, location_of
from genarray.genomicsdb.config.loader import read_layout, read_loader_vid
from genarray.genomicsdb.config.query import QueryFile
from genarray.genomicsdb.config.settings import Partition
from genarray.genomicsdb.query.answer import Answer
from genarray.genomicsdb.query.communicator import Communicator
from genarray.genomicsdb.query.parts import OutputKind, QueryPart
from genarray.runtime.team import aborting_on_failure, world_with_mpi
from genarray.runtime.tuning import DEFAULT_TUNING, Tuning
from genarray.scan.request import elsewhere_note
from genarray.scan.snapshot import Snapshot


class Query:
    """A GenomicsDB query, as `genarray query` runs it.

    Args:
        query: A query file, or its content as a dict.
        loader: The loader JSON, which gives the partitions and the vid.
        rank: Answer for this partition alone. By default it answers for all. Under a launcher the
            ranks then divide them: every rank must make the same calls, and only rank 0 gets the
            results.
        snapshot: Read the store as it was at this commit, which `history` lists. By default, the
            latest.

    Example:
        >>> asked = {"query_contig_intervals": [{"contig": "chr20", "begin": 1200, "end": 1200}]}
        >>> len(list(genarray.Query(asked, "cohort/loader.json").calls()))
        27
    """

    def __init__(
        self,
        query: LocationLike | Mapping[str, Any],
        loader: LocationLike | None = None,
        *,
        rank: int | None = None,
        snapshot: int | None = None,
        _tuning: Tuning = DEFAULT_TUNING,
    ) -> None:
        if rank is not None and rank < 0:
            raise ConfigError(f"there is no rank {rank}")
        self._loader, self._rank, self._tuning = loader, rank, _tuning
        self._launched = world_with_mpi() if rank is None else None
        self._communicator = None
        if self._launched and self._launched.size > 1:
            self._communicator = Communicator.join(self._launched.size)
        with self._all_or_none():
            self._file = QueryFile(query)
            self._listed = self._layout = read_layout(loader) if loader else ()
        self._open = cache(lambda location, array: Snapshot(location, array, snapshot))
        self._read_vid = cache(read_loader_vid)

    def calls(self) -> Iterator[dict[str, Any]]:
        """Yield a dict for each call, as `genarray query --print-calls` prints it.

        Example:
            >>> asked = {"query_contig_intervals": [{"contig": "chr21"}], "attributes": ["GQ"]}
            >>> call = next(genarray.Query(asked, "cohort/loader.json").calls())
            >>> call["row"], call["fields"]["GQ"]
            (0, 84)
        """
        return self._objects("calls")

    def variants(self) -> Iterator[dict[str, Any]]:
        """Yield a dict for each variant with its calls, as `genarray query` prints it.

        Example:
            >>> asked = {"query_contig_intervals": [{"contig": "chrY"}], "attributes": ["GT"]}
            >>> list(next(genarray.Query(asked, "cohort/loader.json").variants()))
            ['interval', 'genomic_interval', 'common_fields', 'variant_calls']
        """
        return self._objects("variants")

    def texts(self, kind: OutputKind) -> Iterator[bytes]:
        """Yield the output as pieces of bytes, so that it is never held whole.

        Args:
            kind: "calls", "variants", "csv" or "gvcf".

        Example:
            >>> asked = {"query_contig_intervals": [{"contig": "chrY"}], "attributes": ["GT"]}
            >>> pieces = genarray.Query(asked, "cohort/loader.json").texts("csv")
            >>> b"".join(pieces).splitlines()[0]
            b'0,29000,29079,3,0,0,0'
        """
        with self._all_or_none():
            if answer := self._answer(kind):
                yield from answer.texts()

    def write(
        self,
        kind: OutputKind,
        output: str | os.PathLike[str] | None = None,
        *,
        output_format: str | None = None,
        write_index: bool = False,
    ) -> None:
        """Write the query's output.

        Args:
            kind: "calls", "variants", "csv" or "gvcf".
            output: The file to write. By default a gVCF goes to the query's `vcf_output_filename`
                if it has one, and anything else to standard output.
            output_format: For a gVCF, "v", "z", "b" or "u", as in bcftools.
            write_index: Also index a gVCF, as the query's `index_output_VCF` does.

        Example:
            >>> asked = {"query_contig_intervals": [{"contig": "chrY"}]}
            >>> asked["reference_genome"] = "data/ref.fa"
            >>> genarray.Query(asked, "cohort/loader.json").write("gvcf", "combined.g.vcf")
        """
        if output_format not in (None, *"vzbu"):
            raise QueryError(f"an output_format is v, z, b or u, not {output_format!r}")
        if write_index and kind != "gvcf":
            raise QueryError("only the combined gVCF can be indexed; add --produce-Broad-GVCF")
        with self._all_or_none():
            if kind == "gvcf" and output is None and self._file.has_own_outputs:
                for part in [*map(self._part, self._ranks(shared_out=True))]:
                    Answer([part], kind, self._tuning).write(None, output_format, write_index)
            elif answer := self._answer(kind):
                path = None if output is None else os.fspath(output)
                answer.write(path, output_format, write_index)

    def _all_or_none(self) -> AbstractContextManager[None]:
        return aborting_on_failure() if self._communicator else nullcontext()

    def _objects(self, kind: OutputKind) -> Iterator[dict[str, Any]]:
        with self._all_or_none():
            for fragment in answer.fragments() if (answer := self._answer(kind)) else ():
                yield from map(json.loads, fragment.text.splitlines())

    def _answer(self, kind: OutputKind) -> Answer | None:
        if kind not in get_args(OutputKind):
            raise QueryError(
                f"a kind of output is one of {', '.join(get_args(OutputKind))}, not {kind!r}"
            )
        if self._launched and self._launched.size > 1 and not self._communicator:
            if self._launched.rank:
                self._launched.tell_share("answers for", [], self._ranks(shared_out=False))
                return None
            warnings.warn(
                "rank 0 answers alone, for want of an mpi4py that works with this launcher",
                GenarrayWarning,
                stacklevel=4,
            )
        ranks = self._ranks(shared_out=self._communicator is not None)
        return Answer([*map(self._part, ranks)], kind, self._tuning, self._communicator)

    def _ranks(self, shared_out: bool) -> list[int]:
        ranks = [partition.rank for partition in self._layout if self._is_asked_for(partition)]
        if not ranks:
            self._layout, ranks = (), list(range(self._file.rank_count))
        if self._rank is not None:
            if self._layout and not 0 <= self._rank < len(self._layout):
                last = len(self._layout) - 1
                raise ConfigError(
                    f"{self._loader}: there is no rank {self._rank}, only 0 to {last}"
                )
            return [self._rank]
        if self._layout and self._layout[0].rows:  # a record needs every row
            ranks = ranks[:1]
        if shared_out and self._launched:
            own = ranks[self._launched.rank :: self._launched.size]
            self._launched.tell_share("answers for", own, ranks)
            return own
        return ranks

    def _is_asked_for(self, partition: Partition) -> bool:
        """A query may name a workspace or an array of its own, which then wins."""
        if self._file.rank_count not in (1, len(self._layout)) and not self._file.workspace(0):
            raise ConfigError(
                f"{self._file.origin} has entries for {self._file.rank_count} ranks, "
                f"but {self._loader} has {len(self._layout)} partitions"
            )
        workspace, array = self._file.workspace(partition.rank), self._file.array(partition.rank)
        return workspace in (None, partition.workspace) and array in (None, partition.array)

    def _part(self, rank: int) -> QueryPart:
        file, partition = self._file, self._layout[rank] if self._layout else None
        if partition and self._loader and self._is_asked_for(partition):
            snapshot = self._open(location_of(self._loader), None)
            begin, stop = partition.begin, partition.stop
        else:
            listed = self._listed[min(rank, len(self._listed) - 1)] if self._listed else None
            workspace = file.workspace(rank) or (listed and listed.workspace)
            if not workspace:
                raise ConfigError(
                    f"{file.origin}: the key 'workspace' is missing; or give a loader"
                )
            snapshot, partition = self._open(workspace, file.array(rank)), None
            here = [extent for extent in snapshot.homes if extent.here]
            ranges = file.columns(rank, snapshot.contigs)
            asked = Intervals.of((first, min(last, COLUMN_LIMIT) + 1) for first, last in ranges)
            is_all = file.rank_count == 1 and self._rank is None
            if is_all and (note := elsewhere_note(snapshot, asked)):
                warnings.warn(note, GenarrayWarning, stacklevel=5)
            begin = min((extent.begin for extent in here), default=0)
            stop = max((extent.stop for extent in here), default=0)
        if not snapshot.homes:
            raise IncompleteError(f"nothing is loaded in {snapshot.path}; run genarray load")
        rows = file.rows(rank)
        if partition and partition.rows and (self._rank is not None or file.has_own_outputs):
            low, high = partition.rows
            clipped = ((max(a, low), min(b, high - 1)) for a, b in rows or [(low, high)])
            rows = [(first, last) for first, last in clipped if first <= last]
        return QueryPart(
            rank,
            snapshot,
            file.vid(rank)
            or (self._read_vid(location_of(self._loader), rank) if self._loader else None),
            file.columns(rank, snapshot.contigs),
            file.gvcf(rank),
            begin,
            stop,
            rows,
            file.sample_names(),
            file.attributes,
            file.filter,
            file.skips_earlier_calls,
        )
