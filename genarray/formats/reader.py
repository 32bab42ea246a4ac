"""Reads the records of one source that overlap a range of columns, a chunk at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from genarray.core.batch import Blocks, Records
from genarray.core.errors import InputError, OutsidePartitionError
from genarray.core.fields import LEN, Field
from genarray.core.ragged import Ragged
from genarray.formats.bcf._bcf_records import BcfRecords
from genarray.formats.bcf._bcf_walker import BcfBlocks, BcfWalker
from genarray.formats.bcf.block_templates import learn_bcf_template
from genarray.formats.feeder import Feeder
from genarray.formats.parsing._blocks import BlockBuilder
from genarray.formats.parsing._columns import RecordColumns
from genarray.formats.parsing._walker import Walker
from genarray.formats.region_reader import FileSource
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.source import RecordSource, Scope
from genarray.formats.vcf._lines import LineWalker, TextBlocks
from genarray.formats.vcf._records import TextRecords
from genarray.formats.vcf.block_templates import ShapeTable, Template, learn_template
from genarray.formats.vcf.lengths import settle_lengths
from genarray.runtime.tuning import Tuning


class Target(NamedTuple):
    """Where one sample of a source goes."""

    index_in_file: int
    row: int
    callset: int


@dataclass(frozen=True)
class Chunk:
    records: Records
    blocks: Blocks | None
    taken: int  # the source's records in the range so far: where to resume
    crossing: int  # those of them that start left of the range
    column: int  # where the latest of them starts
    fraction: float  # of the source's work that is done
    fields: list[Field]  # learnt so far
    dropped: list[str]
    miscounted: set[str]
    spans: list[tuple[int, int]]


class Reader:
    """`targets` are in row order."""

    def __init__(
        self,
        source: RecordSource,
        targets: Sequence[Target],
        learner: SchemaLearner,
        shapes: ShapeTable,
        scope: Scope,
        tuning: Tuning,
    ) -> None:
        self._origin, self._header = source.origin, source.header
        self._learner, self._shapes = learner, shapes
        self._scope = replace(scope, late_lengths=bool(source.header.length_keys))
        self._bands = _bands(targets, 1 if LEN in source.header.length_keys else tuning.band)
        self._records, self._blocks, self._walker = self._make_decoder(targets, tuning.window)
        self._feeder = Feeder(source, learner, scope, tuning, self._walker)

    def chunks(self) -> Iterator[Chunk]:
        """At least one; the last has everything that was learnt."""
        return map(self._take, self._feeder.fractions())

    def _make_decoder(
        self, targets: Sequence[Target], window: int
    ) -> tuple[RecordColumns, BlockBuilder | None, Walker]:
        header, learner, shapes = self._header, self._learner, self._shapes
        slots = np.full(len(header.samples), -1, np.int64)
        if header.samples:
            slots[[target.index_in_file for target in targets]] = np.arange(len(targets))
        layout = learner.field_for, header.samples, slots, self._bands["size"]
        place = targets[0].row, targets[0].callset, window
        has_blocks = len(header.samples) == 1

        def learn(text: bytes) -> Template | None:
            return learn_template(text, learner.field_for, shapes, LEN in header.length_keys)

        if header.bcf is None:
            records = TextRecords(*layout)
            blocks = TextBlocks(learn, *place) if has_blocks else None
            return records, blocks, LineWalker(records, blocks, learner.contig_for, self._scope)
        names = header.bcf.names
        decoded = BcfRecords(*layout)
        decoded.use_names(Ragged.from_texts(names.get(n, "") for n in range(max(names) + 1)))
        matched = None
        if has_blocks:
            matched = BcfBlocks(lambda data: learn_bcf_template(data, names, learn), *place)
        walker = BcfWalker(decoded, matched, learner.contig_for, self._scope, header.bcf)
        return decoded, matched, walker

    def _take(self, fraction: float) -> Chunk:
        records = self._records.take()
        for name, values in self._bands.items():
            records.cells.reshape(-1, len(values))[name] = values
        if self._scope.late_lengths:
            records = self._with_true_lengths(records)
        learner = self._learner
        learner.observe(records, self._shapes.shapes())
        return Chunk(
            records,
            self._blocks.take() if self._blocks else None,
            # While a resumed source passes over its stored records, its count is still behind.
            max(self._walker.taken, self._scope.skip),
            self._walker.crossing,
            self._walker.column,
            fraction,
            list(learner.learnt.values()),
            sorted(learner.dropped),
            learner.miscounted | self._records.miscounted(),
            self._walker.take_spans(),
        )

    def _with_true_lengths(self, records: Records) -> Records:
        header, contigs = self._header, self._learner.contigs
        try:
            settle_lengths(records, header.length_keys, len(header.samples) > 1, contigs)
        except InputError as error:
            raise InputError(f"{self._origin}: {error}") from None
        inside, bands = records.stops > self._scope.begin, len(self._bands["size"])
        outside = records.starts[::bands][~inside.reshape(-1, bands).any(axis=1)]
        if self._scope.refusal and len(outside):
            place = contigs.describe(int(outside[0]))
            raise OutsidePartitionError(f"{self._origin}: at {place}: {self._scope.refusal}")
        return records.take(np.flatnonzero(inside))


def vcf_excerpt(
    source: FileSource, learner: SchemaLearner, begin: int, stop: int, tuning: Tuning
) -> Iterator[bytes | bytearray]:
    """Of a VCF or a BCF: the header, the records that overlap, and the one after each of those."""
    header, left = source.header, source.header.byte_count
    for piece in source.file.pieces():
        yield piece.text[:left]
        if (left := left - len(piece.text)) <= 0:
            break
    scope = Scope(begin, stop, late_lengths=bool(header.length_keys))
    walker: Walker = LineWalker(None, None, learner.contig_for, scope)
    if header.bcf:
        walker = BcfWalker(None, None, learner.contig_for, scope, header.bcf)
    for _ in Feeder(source, learner, scope, tuning, walker).fractions():
        yield walker.take_copies()


def _bands(targets: Sequence[Target], most: int) -> dict[str, np.ndarray]:
    """Cut the targets into runs of consecutive rows and callsets."""
    rows: list[int] = []
    callsets: list[int] = []
    sizes: list[int] = []
    for _, row, callset in targets:
        if sizes and sizes[-1] < most and row - rows[-1] == callset - callsets[-1] == sizes[-1]:
            sizes[-1] += 1
        else:
            rows.append(row)
            callsets.append(callset)
            sizes.append(1)
    bands = {"row": rows, "callset": callsets, "size": sizes}
    return {name: np.array(values, np.int64) for name, values in bands.items()}
