"""Reads the records of one source that overlap a range of columns, a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from genarray.core.batch import Blocks, BlockShape, Records, default_cells
from genarray.core.errors import InputError, OutsidePartitionError
from genarray.core.fields import LEN, Field
from genarray.core.intervals import Int64s
from genarray.formats.bcf._bcf_records import BcfRecords
from genarray.formats.bcf._bcf_walker import BcfBlocks
from genarray.formats.bcf.block_templates import learn_bcf_template
from genarray.formats.feeder import Feeder
from genarray.formats.folder_reader import FolderReader, JointChunk, Reading
from genarray.formats.folders import FolderSource
from genarray.formats.parsing._blocks import BlockBuilder
from genarray.formats.region_reader import FileSource
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.scoping import scoped_blocks, scoped_records
from genarray.formats.source import RecordSource, Scope
from genarray.formats.vcf._lines import TextBlocks
from genarray.formats.vcf._records import TextRecords
from genarray.formats.vcf.block_templates import ShapeTable, learn_template
from genarray.formats.vcf.header import Header
from genarray.runtime.tuning import Tuning


class Target(NamedTuple):
    """Where one sample of a source goes."""

    index_in_file: int
    row: int
    callset: int


Targets = Sequence[Target] | Int64s
"""An array has a row for each."""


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


def read_chunks(
    source: RecordSource,
    targets: Targets,
    learner: SchemaLearner,
    shapes: ShapeTable,
    scope: Scope,
    tuning: Tuning,
) -> Iterator[Chunk]:
    """At least one; the last has everything that was learnt. `targets` are in row order."""
    if isinstance(source, FolderSource):
        reader = FolderReader([Reading(source, np.asarray(targets, np.int64), scope)], learner)
        for joint in reader.chunks(shapes, tuning):
            yield from _apart(joint, learner)
        return
    while True:
        for chunk in _chunks(source, targets, learner, shapes, scope, tuning):
            if rounded := learner.rounded(chunk.records, source.header.length_keys):
                break
            scope = replace(scope, skip=chunk.taken)
            yield chunk
        else:
            return
        if not source.can_be_reread:
            raise InputError(
                f"{source.origin}: {rounded[0]} is declared as Integer but holds fractions, beside "
                "numbers that a 32-bit float would round; declare it as Float or String"
            )
        learner.keep_digits(rounded)


def progress_of(joint: JointChunk, learner: SchemaLearner) -> Iterator[Chunk]:
    """For each of its sources, a chunk that has all but the cells and their spans."""
    empty, learnt = Records(default_cells(0), {}), list(learner.learnt.values())
    for counts in zip(joint.taken, joint.crossing, strict=True):
        yield Chunk(empty, None, *counts, 0, joint.fraction, learnt, [], learner.miscounted, [])
        learnt = []


def _apart(joint: JointChunk, learner: SchemaLearner) -> Iterator[Chunk]:
    """Batches whose fields are of different kinds cannot be joined."""
    [chunk] = progress_of(joint, learner)
    chunk = replace(chunk, spans=joint.spans[["start", "stop"]].tolist())
    blocks = Blocks.merge(joint.blocks) if joint.blocks else None
    for records in joint.records or [chunk.records]:
        yield replace(chunk, records=records, blocks=blocks)
        blocks = None


def _chunks(
    source: RecordSource,
    targets: Targets,
    learner: SchemaLearner,
    shapes: ShapeTable,
    scope: Scope,
    tuning: Tuning,
) -> Iterator[Chunk]:
    header, table = source.header, np.asarray(targets, np.int64)
    bands = _bands(table, 1 if LEN in header.length_keys else tuning.band)
    slots = np.full(len(header.samples), -1, np.int64)
    if header.samples:
        slots[table[:, 0]] = np.arange(len(targets))
    layout = learner.field_for, header.samples, slots, bands["size"]
    columns = BcfRecords(header.bcf.names, *layout) if header.bcf else TextRecords(*layout)
    own_shapes: list[BlockShape] = []

    def number(shape: BlockShape) -> int:
        own_shapes.append(shape)
        return shapes.number(shape)

    blocks = _block_builder(header, learner, number, Target(*table[0].tolist()), tuning.window)
    feeder = Feeder(source, learner, scope, tuning, columns, blocks)

    def take(fraction: float) -> Chunk:
        records, walker = columns.take(), feeder.walker
        for name, values in bands.items():
            records.cells.reshape(-1, len(values))[name] = values
        runs = blocks.take() if blocks else None
        if header.length_keys:
            runs = scoped_blocks(runs, scope) if runs else runs
            records = _with_true_lengths(records, len(bands["size"]), source, learner, scope)
        learner.observe(records, own_shapes)
        own_shapes.clear()
        return Chunk(
            records,
            runs,
            # While a resumed source passes over its stored records, its count is still behind.
            max(walker.taken, scope.skip),
            walker.crossing,
            walker.column,
            fraction,
            list(learner.learnt.values()),
            sorted(learner.dropped),
            learner.miscounted | columns.miscounted(),
            walker.take_spans(),
        )

    return map(take, feeder.fractions())


def _block_builder(
    header: Header,
    learner: SchemaLearner,
    number: Callable[[BlockShape], int],
    target: Target,
    window: int,
) -> BlockBuilder | None:
    if len(header.samples) != 1:
        return None
    learn = partial(learn_template, learner.field_for, number, LEN in header.length_keys)
    place = target.row, target.callset, window
    if header.bcf:
        return BcfBlocks(partial(learn_bcf_template, header.bcf.names, learn), *place)
    return TextBlocks(learn, *place)


def _with_true_lengths(
    records: Records, bands: int, source: RecordSource, learner: SchemaLearner, scope: Scope
) -> Records:
    from genarray.formats.vcf.lengths import settle_lengths  # few loads need it, or its Arrow

    header = source.header
    settle_lengths(records, header.length_keys, len(header.samples) > 1, learner.contigs)
    inside = records.stops > scope.begin
    outside = records.starts[::bands][~inside.reshape(-1, bands).any(axis=1)]
    if scope.refusal and len(outside):
        place = learner.contigs.describe(int(outside[0]))
        raise OutsidePartitionError(f"{source.origin}: at {place}: {scope.refusal}")
    return scoped_records(records, scope)


def vcf_excerpt(
    source: FileSource, learner: SchemaLearner, begin: int, stop: int, tuning: Tuning
) -> Iterator[bytes]:
    """Of a VCF or a BCF: the header, the records that overlap, and the one after each of those."""
    left = source.header.byte_count
    for piece in source.file.pieces():
        yield piece.text[:left]
        if (left := left - len(piece.text)) <= 0:
            break
    feeder = Feeder(source, learner, Scope(begin, stop), tuning)
    for _ in feeder.fractions():
        yield feeder.walker.take_copies()


def _bands(targets: Int64s, most: int) -> dict[str, np.ndarray]:
    """Cut the targets into runs of consecutive rows and callsets."""
    rows, callsets = targets[:, 1], targets[:, 2]
    breaks = np.flatnonzero((rows[1:] - rows[:-1] != 1) | (callsets[1:] - callsets[:-1] != 1)) + 1
    runs = pairwise([0, *breaks.tolist(), len(targets)])
    bounds = np.array([*(at for run in runs for at in range(*run, most)), len(targets)])
    firsts = bounds[:-1]
    return {"row": rows[firsts], "callset": callsets[firsts], "size": bounds[1:] - firsts}
