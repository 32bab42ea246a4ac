"""Whether the sources of one sample can stand side by side."""

import enum
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from genarray.core.batch import ALLELES, ANY_ALLELES, BLOCK, Batch
from genarray.core.callsets import SAME_FILE, Callsets, DataKey
from genarray.core.contigs import COLUMN_LIMIT, ContigMap
from genarray.core.errors import ConflictError, InputError
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array, Ragged, expand, first_appearances
from genarray.formats.reader import Target, read_chunks
from genarray.formats.vcf.block_templates import ShapeTable
from genarray.fs.locations import Location
from genarray.ingest.plan import Plan
from genarray.runtime.tuning import DEFAULT_TUNING
from genarray.storage.log.extents import PartitionExtent, live_callsets, surviving
from genarray.storage.log.interval_sets import IntervalSets
from genarray.storage.log.parts import Part
from genarray.storage.log.state import State
from genarray.storage.segment.reader import Segment, cut_by_size

_STEP_BYTES = 2**24


class Kind(enum.IntFlag):
    SNV = 1
    MNV = 2
    INDEL = 4
    SYMBOLIC = 8
    ANY = 15  # a reference block denies them all


class _Hull(NamedTuple):
    """What one source of a sample spans on one contig."""

    start: int
    stop: int
    contig: int
    key: DataKey


Footprint = dict[int, tuple[int, int, int]]
"""By contig, where a source's records start and stop, and their kinds."""


def clash(left: Footprint, right: Footprint) -> bool:
    pairs = ((left[contig], right[contig]) for contig in left.keys() & right.keys())
    return any(a[0] < b[1] and b[0] < a[1] and a[2] & b[2] for a, b in pairs)


def stored_footprints(
    workspace: Location, holders: list[PartitionExtent], names: set[str], contigs: ContigMap
) -> defaultdict[DataKey, Footprint]:
    hulls = _hulls(workspace, holders, names, contigs)
    kinds = _kinds(workspace, holders, hulls, contigs)
    found: defaultdict[DataKey, Footprint] = defaultdict(dict)
    for start, stop, contig, key in hulls:
        found[key][contig] = start, stop, kinds[key, contig]
    return found


def file_footprint(plan: Plan, number: int, span: tuple[int, int] = (0, COLUMN_LIMIT)) -> Footprint:
    """Of the records that one of the plan's sources has in those columns."""
    contigs, found = plan.loader.vid.contigs, Footprint()
    scope = replace(plan.scope_of(number, 0), begin=span[0], stop=span[1])
    index = next(n for n, name in enumerate(plan.sources[number].header.callset_names) if name)
    reading = [Target(index, 0, 0)], plan.learner_for(number), ShapeTable(), scope
    for chunk in read_chunks(plan.sources[number], *reading, DEFAULT_TUNING):
        kinds: defaultdict[int, int] = defaultdict(int)
        for batch, are_blocks in (chunk.records, False), (chunk.blocks, True):
            for _, contig, kind in _kinds_in(batch, are_blocks, contigs).tolist() if batch else ():
                kinds[contig] |= kind
        for start, stop in chunk.spans:
            contig = int(contigs.locate(np.array([start]))[0][0])
            first, last, kind = found.get(contig, (start, stop, 0))
            found[contig] = min(first, start), max(last, stop), kind | kinds[contig]
    return found


def check_no_overlap(
    plan: Plan, workspace: Location, draft: Part, found: list[PartitionExtent], state: State
) -> None:
    """On each contig, a sample's sources must keep to separate ranges, or kinds of record."""
    load, contigs = plan.load, plan.loader.vid.contigs
    own = PartitionExtent.whole(load, draft.rank, draft)
    # What a load replaces is hidden in the commit that shows the load.
    rivals = (e for e in surviving(found, load) if e.load.id == load.id or not load.replaces)
    holders = [own, *(extent for extent in rivals if extent.part)]
    held = live_callsets(holders)
    held = held.where(held.among(load.callsets, "name"))
    contested = held.where(held.is_first(*SAME_FILE) & ~held.is_first("name")).names.text_set()
    if not contested:
        return
    pairs_held = held.where(held.named(contested)).with_sources()
    sources = {(s.fingerprint, c.index_in_file, c.name): s for c, s in pairs_held}
    meets = (contigs.offsets < own.stop) & (own.begin < contigs.stops)
    hulls = [each for each in _hulls(workspace, holders, contested, contigs) if meets[each.contig]]
    sets = IntervalSets(plan.intervals, state.intervals)
    are_pieces = _piece_test(held.where(held.named(contested)), sets, contigs)
    pairs = list(_overlapping(hulls, are_pieces))
    kinds = _kinds(workspace, holders, [hull for pair in pairs for hull in pair], contigs)
    own_keys = {*load.callsets.where(load.callsets.named(contested)).data_keys()}
    for left, right in pairs:
        first, second = sources[left.key].path, sources[right.key].path
        if first != second and not kinds[left.key, left.contig] & kinds[right.key, right.contig]:
            continue
        files = f"{first} and {second}" if first != second else f"two versions of {first}"
        is_copy = left.key[0] in plan.copies.get(right.key[0], ())
        problem = (
            f"the sample {left.key[2]} is in {files} over the same range, from "
            f"{contigs.describe(right.start)}, with the same kind of record; "
            + (
                "one is a copy of the other, so leave it out"
                if is_copy
                else "leave one out, or rename one with --sample-name-map or in the callset file"
            )
        )
        # Two of this load's own files will overlap whatever becomes of the store.
        if {left.key, right.key} <= own_keys:
            raise InputError(problem)
        raise ConflictError(
            f"{problem}, or give genarray add --replace every file that the sample is to keep"
        )


def _hulls(
    workspace: Location, holders: list[PartitionExtent], names: set[str], contigs: ContigMap
) -> list[_Hull]:
    spans: defaultdict[DataKey, list[tuple[int, int]]] = defaultdict(list)
    wanted = Ragged.from_texts(names)
    for extent in holders:
        assert extent.part
        by_source, members = defaultdict(list), extent.members()
        members = members.where(members.names.find_in(wanted) >= 0)
        for source, key in zip(members.source_of.tolist(), members.data_keys(), strict=True):
            by_source[source].append(key)
        for reference in extent.part.segments if by_source else ():
            found = Segment(workspace, reference).spans()
            for source, start, stop in found[np.isin(found["source"], [*by_source])].tolist():
                start, stop = max(start, extent.begin), min(stop, extent.stop)
                for key in by_source[source] if start < stop else ():
                    spans[key].append((start, stop))
    hulls: dict[tuple[int, DataKey], tuple[int, int]] = {}
    for key, pairs in spans.items():
        starts = np.array([start for start, _ in pairs], np.int64)
        for contig, (start, stop) in zip(contigs.locate(starts)[0].tolist(), pairs, strict=True):
            first, last = hulls.get((contig, key), (start, stop))
            hulls[contig, key] = min(first, start), max(last, stop)
    return sorted(_Hull(*bounds, *place) for place, bounds in hulls.items())


def _piece_test(
    callsets: Callsets, sets: IntervalSets, contigs: ContigMap
) -> Callable[[_Hull, _Hull], bool] | None:
    """Tells whether, on their contig, one source has left out all that the other was loaded for."""
    if not any(form.held for form in callsets.sources.columns.forms):
        return None
    scopes = defaultdict(set)
    for callset, source in callsets.with_sources():
        key = source.fingerprint, callset.index_in_file, callset.name
        scopes[key].add((source.intervals, source.held))

    @cache
    def spares(held: str, other: tuple[str, str]) -> Array:
        """By contig."""
        left = sets.own(*other)
        return ~(left - sets[held] if held else left).overlap(contigs.offsets, contigs.stops)

    return lambda left, right: all(
        spares(a[1], b)[left.contig] or spares(b[1], a)[left.contig]
        for a, b in product(scopes[left.key], scopes[right.key])
    )


def _overlapping(
    hulls: Iterable[_Hull], are_pieces: Callable[[_Hull, _Hull], bool] | None
) -> Iterator[tuple[_Hull, _Hull]]:
    """The pairs of one sample. The hulls come by their start."""
    reaching: defaultdict[str, list[_Hull]] = defaultdict(list)
    for hull in hulls:
        earlier = [each for each in reaching[hull.key[2]] if each.stop > hull.start]
        yield from ((each, hull) for each in earlier if not (are_pieces and are_pieces(each, hull)))
        # Among more sources than there are kinds, two have clashed already.
        reaching[hull.key[2]] = [*(earlier if are_pieces else earlier[-len(Kind) :]), hull]


def _kinds(
    workspace: Location, holders: list[PartitionExtent], hulls: list[_Hull], contigs: ContigMap
) -> defaultdict[tuple[DataKey, int], int]:
    """The kinds of record that the segments have in each hull, by its key and contig."""
    keys, spanned = {hull.key for hull in hulls}, Intervals.of(hull[:2] for hull in hulls)
    names = Ragged.from_texts(name for _, _, name in keys)
    kinds: defaultdict[tuple[DataKey, int], int] = defaultdict(int)
    for extent in holders:
        assert extent.part
        if not (columns := spanned.clip(extent.begin, extent.stop)):
            continue
        callsets = extent.load.callsets
        named = extent.callsets[extent.members().names.find_in(names) >= 0]
        key_of = dict(zip(named.tolist(), callsets.take(named).data_keys(), strict=True))
        chosen = np.array([number for number, key in key_of.items() if key in keys], np.int64)
        for reference in extent.part.segments if len(chosen) else ():
            inside = chosen[(reference.first_callset <= chosen) & (chosen < reference.stop_callset)]
            if len(inside):
                segment = Segment(workspace, reference).only(Intervals.points(inside))
                for callset, contig, kind in _stored_kinds(segment, columns, inside, contigs):
                    kinds[key_of[callset], contig] |= kind
    return kinds


def _stored_kinds(
    segment: Segment, wanted: Intervals, callsets: Int64s, contigs: ContigMap
) -> Iterator[tuple[int, int, int]]:
    """Each distinct callset, contig and kind, a step at a time."""
    for step in cut_by_size([segment], wanted.start, wanted.stop, _STEP_BYTES):
        columns = wanted.clip(*step)
        for info in segment.manifest.arrays:
            if not (batch := segment.read(info, columns, ALLELES.__eq__)):
                continue
            found = _kinds_in(batch, info.holds_blocks, contigs)
            yield from found[np.isin(found[:, 0], callsets)].tolist()


def _kinds_in(batch: Batch, are_blocks: bool, contigs: ContigMap) -> Int64s:
    """A row for each distinct callset, contig and kind."""
    from genarray.core.arrow import distinct_texts  # slow to import, and few loads get here

    cells, kind = batch.cells, np.full(len(batch), Kind.ANY.value)
    if not are_blocks:
        texts, of_cell = distinct_texts(batch.columns[ALLELES])
        of_text = np.array([*map(_kind_of, texts)], np.int64)
        kind = np.where(cells["is_block"] == BLOCK, kind, of_text[of_cell])
    contig = contigs.locate(batch.starts)[0]
    if are_blocks:  # a run can go on into the next contigs
        run, step = expand(contigs.locate(batch.stops - 1)[0] - contig + 1)
        cells, kind, contig = cells[run], kind[run], contig[run] + step
    firsts = first_appearances([cells["callset"], contig, kind])[1]
    cell, slot = expand(cells["size"][firsts])
    cell = firsts[cell]
    return np.column_stack([cells["callset"][cell] + slot, contig[cell], kind[cell]])


def _kind_of(alleles: str) -> int:
    ref, *alts = alleles.upper().replace("/", ",").split(",")  # VarScan writes C/T
    kind = 0
    for alt in {*alts} - {"*", ".", *ANY_ALLELES}:
        if not alt.lstrip("+-").isalpha():
            kind |= Kind.SYMBOLIC
        elif len(alt) != len(ref):
            kind |= Kind.INDEL
        else:
            kind |= Kind.MNV if sum(map(str.__ne__, ref, alt)) > 1 else Kind.SNV
    return int(kind or (Kind.SNV if len(ref) == 1 else Kind.INDEL))
