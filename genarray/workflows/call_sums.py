"""Checksums of calls, which are the same for a VCF, its BCF, and what a store holds of either."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from genarray.core.arrow import arrow_values, as_arrow_strings, distinct_texts
from genarray.core.batch import ALLELES, ANY_ALLELES, FILTER, ID, QUAL, Blocks, Records
from genarray.core.contigs import (
    COLUMN_LIMIT,
    EVERYWHERE,
    UNKNOWN_LENGTH,
    Contig,
    ContigMap,
    plain_name,
)
from genarray.core.fields import END, GT, GT_FIELD, Field
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array, Ragged, expand
from genarray.formats.files import InputFile
from genarray.formats.folder_reader import FolderReader, Reading
from genarray.formats.folders import FolderSource
from genarray.formats.reader import Target, read_chunks
from genarray.formats.region_reader import FileSource
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.source import RecordSource, Scope
from genarray.formats.vcf.block_templates import ShapeTable
from genarray.formats.vcf.header import Header, read_header
from genarray.runtime.tuning import MIB, Tuning
from genarray.scan.blocks import BlockCursor, StoredRuns
from genarray.scan.call_table import CallTable
from genarray.scan.conform import conformed
from genarray.scan.reader import Scan
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.storage.log.entries import Load

_OPENING_SITES = 64
_TUNING = Tuning(chunk_bytes=MIB // 4, step_bytes=MIB)
_NO_ALTS = {".", *ANY_ALLELES}

Keeps = Callable[[Int64s, Int64s], Array]
"""For the sample and the first column of each call, whether it counts."""


@dataclass
class CallSums:
    """By field, a sum for each of `count` samples. The order of the records does not matter."""

    count: int
    fields: dict[str, Field]
    sums: dict[str, Array] = field(default_factory=dict)
    starts: list[int] = field(default_factory=list)  # of the records, if they are only the first
    keeps: Keeps | None = None

    def add(self, records: Records, owners: Int64s, contigs: ContigMap) -> None:
        """`owners` has each callset's place among the samples, or -1."""
        cell, slot = expand(records.cells["size"])
        owner = owners[records.cells["callset"][cell] + slot]
        cell, slot, owner = (each[owner >= 0] for each in (cell, slot, owner))
        if self.keeps:
            is_kept = self.keeps(owner, records.starts[cell])
            cell, slot, owner = (each[is_kept] for each in (cell, slot, owner))
        if not len(cell):
            return
        table = CallTable(records, cell, slot, contigs)
        used, contig = np.unique(contigs.locate(table.columns)[0], return_inverse=True)
        place = _hashes(pa.array([plain_name(contigs.names[n]) for n in used.tolist()]))[contig]
        for name in "POS", "END":
            place = _mixed(place + _hashes(table.fixed(name).items))
        for key in (QUAL, *records.columns.keys() - {END}):
            if key in (ALLELES, FILTER, ID):
                text = records.columns[key].take(cell)
                counts = np.minimum(text.lengths, 1)
                items = as_arrow_strings(text).filter(counts > 0)
            else:
                values = table.values(key)
                counts, items = values.lengths, arrow_values(values)
            if items.null_count < len(items):
                call, element = (each[np.asarray(items.is_valid())] for each in expand(counts))
                terms = _mixed(place[call] + element.astype(np.uint64)) + _hashes(items.drop_null())
                sums = self.sums.setdefault(key, np.zeros(self.count, np.uint64))
                np.add.at(sums, owner[call], _mixed(terms))

    def of(self, sample: int, keys: Collection[str]) -> list[int]:
        return [int(self.sums[key][sample]) if key in self.sums else 0 for key in keys]

    def whole(self) -> frozenset[tuple[str, bytes]]:
        return frozenset((key, sums.tobytes()) for key, sums in self.sums.items())

    def comparable(self, other: "CallSums") -> set[str]:
        """The keys whose values both have in one form."""
        forms = [{(key, _form(f)) for key, f in each.fields.items()} for each in (self, other)]
        return {ALLELES, FILTER, ID, QUAL, *(key for key, _ in forms[0] & forms[1])}


@dataclass(frozen=True)
class Coverage:
    """What a store keeps of a file."""

    gaps: tuple[tuple[int, int], ...] = ()  # the columns that it lacks
    dropped: frozenset[str] = frozenset()  # as `Part.dropped`


def file_sums(
    file: InputFile, contigs: ContigMap, coverage: Coverage, only_opening: bool
) -> CallSums:
    """Of every sample. The opening is the first variants, which tell most people apart."""
    header = read_header(file)
    learner, gaps = _Learner(contigs, header, coverage.dropped), Intervals.of(coverage.gaps)
    owners = np.arange(len(header.callset_names))
    found = CallSums(len(owners), dict(learner.declared))
    indexes: dict[RecordSource, list[int]] = {FileSource(file, None, header): owners.tolist()}
    for records in _source_records(indexes, learner, Scope(0, COLUMN_LIMIT), found, only_opening):
        chosen = ~gaps.contain(records.starts)
        is_past = False
        if only_opening:
            chosen &= _have_alts(records.columns[ALLELES])
            starts = list(dict.fromkeys([*found.starts, *records.starts[chosen].tolist()]))
            found.starts, is_past = starts[:_OPENING_SITES], len(starts) > _OPENING_SITES
            chosen &= np.isin(records.starts, found.starts)
        found.add(records.take(np.flatnonzero(chosen)), owners, learner.contigs)
        if is_past:
            break
    return found


def source_sums(
    indexes: Mapping[RecordSource, Sequence[int]],
    learner: SchemaLearner,
    scope: Scope,
    chooses: Callable[[Records], Array],
    keeps: Keeps | None,
) -> CallSums:
    """Of those samples, of one source or of one folder's, in the records that are chosen."""
    owners = np.arange(sum(map(len, indexes.values())))
    found = CallSums(len(owners), {GT: GT_FIELD, **learner.declared}, keeps=keeps)
    for records in _source_records(indexes, learner, scope, found, False):
        found.add(records.take(np.flatnonzero(chooses(records))), owners, learner.contigs)
    return found


def stored_sums(
    snapshot: Snapshot,
    keys: Sequence[tuple[str, int, str]],
    columns: Intervals,
    only_opening: bool,
) -> CallSums:
    """Of those callsets' records that start in the columns; for an opening, of only their GT."""
    places = {key: number for number, key in enumerate(keys)}

    def chooses(records: Records, step: Intervals) -> Array:
        chosen = step.contain(records.starts)
        return chosen & _have_alts(records.columns[ALLELES]) if only_opening else chosen

    return chosen_sums(
        snapshot,
        Request(columns, list({name for _, _, name in keys}), {}),
        len(keys),
        lambda load: [places.get(key, -1) for key in load.callsets.data_keys()],
        chooses,
        only_opening,
    )


def chosen_sums(
    snapshot: Snapshot,
    request: Request,
    count: int,
    owners_in: Callable[[Load], list[int]],
    chooses: Callable[[Records, Intervals], Array],
    only_opening: bool = False,
    keeps: Keeps | None = None,
) -> CallSums:
    """Of the records that are chosen in each step. A callset's owner is its sum, or -1."""
    fields = {GT: GT_FIELD} | ({} if only_opening else snapshot.fields)
    scan = Scan(snapshot, request, fields.values(), [ID, FILTER])
    owners = np.array([owner for load in scan.loads for owner in owners_in(load)], np.int64)
    owners[scan.sample_of < 0] = -1
    found = CallSums(count, fields, keeps=keeps)
    for step in scan.steps(_TUNING.step_bytes):
        records = scan.records(step) if only_opening else scan.all_records(step)
        found.add(records.take(np.flatnonzero(chooses(records, step))), owners, snapshot.contigs)
    return found


class _Learner(SchemaLearner):
    """Lays out the contigs that it does not know as it meets them."""

    _all: ContigMap

    def __init__(self, contigs: ContigMap, header: Header, dropped: Collection[str]) -> None:
        super().__init__(contigs, {GT: GT_FIELD} | {f.key: f for f in header.fields}, True)
        self._known, self._stated, self._new = contigs, header.contigs, dict[str, Contig]()
        self._left_out = {key for key in dropped if key.startswith("contig/")}

    def contig_for(self, name: str) -> Contig | None:
        if f"contig/{name}" in self._left_out:
            return None
        offset = self._known.stop + len(self._new) * UNKNOWN_LENGTH
        known = self._known.get(name, self._stated.get(name))
        return known or self._new.setdefault(name, Contig(name, offset, UNKNOWN_LENGTH))

    @property
    def contigs(self) -> ContigMap:
        if len(self._all) < len(self._known) + len(self._new):
            self._all = ContigMap([*self._known, *self._new.values()])
        return self._all

    @contigs.setter
    def contigs(self, contigs: ContigMap) -> None:
        self._all = contigs


def _source_records(
    indexes: Mapping[RecordSource, Sequence[int]],
    learner: SchemaLearner,
    scope: Scope,
    found: CallSums,
    skips_blocks: bool,
) -> Iterator[Records]:
    shapes, fields = ShapeTable(), found.fields
    for batch in _batches(indexes, learner, shapes, scope):
        fields.update((k, f) for k, f in learner.learnt.items() if not k.startswith("FILTER/"))
        if isinstance(batch, Records):
            yield conformed(batch, fields, lambda f, cells: np.full(len(cells), f.is_list))
        elif not skips_blocks:
            runs = StoredRuns(batch, shapes.shapes(), EVERYWHERE, 0)
            yield BlockCursor([runs], fields, learner.contigs).over(EVERYWHERE).records()


def _batches(
    indexes: Mapping[RecordSource, Sequence[int]],
    learner: SchemaLearner,
    shapes: ShapeTable,
    scope: Scope,
) -> Iterator[Records | Blocks]:
    """A folder's sources share its tiles, and so are read together. Callsets count the samples."""
    numbers, readings = itertools.count(), []
    for source, own in indexes.items():
        targets = np.array([Target(i, n, n) for i, n in zip(own, numbers, strict=False)], np.int64)
        if isinstance(source, FolderSource):
            readings.append(Reading(source, targets, scope))
            continue
        for chunk in read_chunks(source, targets, learner, shapes, scope, _TUNING):
            yield from filter(None, [chunk.records, chunk.blocks])
    for joint in FolderReader(readings, learner).chunks(shapes, _TUNING) if readings else ():
        yield from joint.records
        yield from (each.take(each.starts.argsort(kind="stable")) for each in joint.blocks)


def _have_alts(alleles: Ragged) -> Array:
    texts, kinds = distinct_texts(alleles)
    return np.array([not _NO_ALTS.issuperset(t.split(",")[1:]) for t in texts], bool).take(kinds)


def _form(field: Field) -> tuple[object, bool]:
    return field.type.is_integer or field.type, field.type.has_tokens and field.is_list


def _hashes(items: pa.Array) -> Array:
    """Those of text hold only within one process."""
    if pa.types.is_integer(items.type):
        return np.asarray(items).astype(np.uint64)
    if pa.types.is_floating(items.type):
        return _six_digits(np.asarray(items).astype(np.float64)).view(np.uint64)
    encoded = items.dictionary_encode()
    hashes = np.array([*map(hash, encoded.dictionary.to_pylist())], np.int64)
    return np.asarray(hashes.view(np.uint64)[np.asarray(encoded.indices)])


def _six_digits(numbers: Array) -> Array:
    """All that is left of a float once htslib has written it as text."""
    numbers = np.nan_to_num(numbers, posinf=1e40, neginf=-1e40)
    scale = 10.0 ** (5 - np.floor(np.log10(np.abs(numbers) + (numbers == 0))))
    return np.asarray(np.rint(numbers * scale) / scale + 0.0)


def _mixed(numbers: Array) -> Array:
    """SplitMix64's finaliser."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        numbers = (numbers ^ (numbers >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(numbers ^ (numbers >> np.uint64(31)))
