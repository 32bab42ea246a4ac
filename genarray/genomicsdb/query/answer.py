"""Puts the parts of a query together, in one process or across ranks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from genarray.core.errors import QueryError
from genarray.export.output import write_text, write_vcf
from genarray.genomicsdb.query.communicator import Communicator
from genarray.genomicsdb.query.fragments import Fragment, join_calls, join_gvcf, join_variants
from genarray.genomicsdb.query.gvcf import GvcfWriter
from genarray.genomicsdb.query.parts import Outline, OutputKind, QueryPart
from genarray.runtime.tuning import Tuning


class Answer:
    """Everything that can be refused beforehand is refused when this is made."""

    def __init__(
        self,
        parts: Sequence[QueryPart],
        kind: OutputKind,
        tuning: Tuning,
        communicator: Communicator | None = None,
    ) -> None:
        self._parts = {part.rank: part for part in parts}
        self._kind, self._communicator = kind, communicator
        own = [part.outline() for part in parts]
        by_process = communicator.allgather(own) if communicator else [own]
        self._homes = {each.rank: n for n, outlines in enumerate(by_process) for each in outlines}
        self._outlines = sorted((o for each in by_process for o in each), key=lambda o: o[:2])
        if kind == "gvcf" and (samples := _common_samples(self._outlines)) is not None:
            for part in parts:
                part.samples = samples if part.ranges or not self._is_helper else []
        self._writers = {part.rank: part.writer(kind, tuning) for part in parts}

    @property
    def _is_helper(self) -> bool:
        return self._communicator is not None and self._communicator.rank > 0

    def fragments(self) -> Iterator[Fragment]:
        """On rank 0, those of every rank in column order. On the others, none."""
        if self._communicator and self._is_helper:
            self._communicator.serve(
                self._own(o.rank) for o in self._outlines if o.rank in self._parts
            )
            return
        for outline in self._outlines:
            if outline.rank in self._parts:
                yield from self._own(outline.rank)
            elif self._communicator:
                yield from self._communicator.fetch(self._homes[outline.rank])

    def texts(self) -> Iterator[bytes]:
        fragments = self.fragments()
        if self._is_helper or self._kind == "csv":
            yield from (fragment.text for fragment in fragments)
        elif self._kind == "gvcf":
            writer = next(iter(self._writers.values()))
            assert isinstance(writer, GvcfWriter)
            yield writer.header()
            yield from join_gvcf(fragments)
        else:
            yield from (join_calls if self._kind == "calls" else join_variants)(fragments)

    def write(
        self, path: str | None = None, output_format: str | None = None, index: bool = False
    ) -> None:
        """The arguments win over the first part's options."""
        if self._is_helper:
            next(self.fragments(), None)
        elif self._kind == "gvcf":
            options = next(iter(self._parts.values())).options
            options = replace(options, output=path or options.output)
            output_format = output_format or options.output_format
            write_vcf(self.texts(), options.output, output_format, index or options.writes_index)
        else:
            write_text(self.texts(), path)

    def _own(self, rank: int) -> Iterator[Fragment]:
        return self._parts[rank].fragments(self._writers[rank], self._outlines)


def _common_samples(outlines: Sequence[Outline]) -> list[str] | None:
    """One file has one set of columns. A part has warned of any sample that it lacks."""
    if any(each.rows != outlines[0].rows for each in outlines):
        raise QueryError(
            "the ranks have different query_row_ranges, which one gVCF cannot hold; "
            "give each rank its own vcf_output_filename"
        )
    lists = [each.samples for each in outlines if each.samples is not None]
    common = set.intersection(*map(set, lists)) if lists else set()
    return [name for name in lists[0] if name in common] if lists else None
