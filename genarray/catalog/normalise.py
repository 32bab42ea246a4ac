"""Decomposes records, and brings each ALT to the one form that the catalog has for it."""

import enum
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog import _align
from genarray.catalog.genome import Genome, Reference
from genarray.catalog.rows import keys_of
from genarray.core.arrow import as_arrow_strings, as_ragged, concatenated, lengths_of
from genarray.core.batch import ALLELES, ANY_ALLELES, Batch
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array, Ragged, expand, offsets_of
from genarray.sites.svlen import Svlens, svlens_of

_CONTRADICTS, _NEEDS_MORE = 1, 2
_MARGIN = 512  # bases fetched to the left, at the first attempt
_BATCH_BASES = 2**24


class Outcome(enum.IntEnum):
    """What became of an allele. Those up to WRONG_REF are in the catalog."""

    UNCHANGED = 0
    NORMALISED = 1
    FILLED_IN = 2
    WRONG_REF = 3
    UNKNOWN_CONTIG = 4
    OFF_CONTIG = 5
    ODD_REF = 6
    ANY_ALLELE = 7
    STAR = 8
    ODD_ALT = 9
    SAME_AS_REF = 10


REASONS = {
    Outcome.UNKNOWN_CONTIG: "the reference lacks the contig",
    Outcome.OFF_CONTIG: "the position is off the reference's contig",
    Outcome.ODD_REF: "REF is not A, C, G, T and N",
    Outcome.ANY_ALLELE: "ALT is <NON_REF> or <*>",
    Outcome.STAR: "ALT is *",
    Outcome.ODD_ALT: "ALT is not A, C, G and T, or a symbol such as <DEL>",
    Outcome.SAME_AS_REF: "ALT equals REF",
}


@dataclass(frozen=True)
class Split:
    """A row for each ALT of some records, in upper case."""

    record: Int64s
    allele: Int64s  # its number in the record, from 1
    ref: pa.Array
    alt: pa.Array
    svlen: Int64s  # or 0

    @classmethod
    def of_records(cls, records: Batch) -> "Split":
        return cls.of(as_arrow_strings(records.columns[ALLELES]), svlens_of(records))

    @classmethod
    def of(cls, alleles: pa.Array, svlens: Svlens | None = None) -> "Split":
        """From each record's REF and ALTs, joined by commas."""
        lists = pc.split_pattern(pc.ascii_upper(alleles.cast(pa.string())), ",")
        counts = lengths_of(lists)
        record, place = expand(counts - 1)
        items, firsts = lists.flatten(), offsets_of(counts)[record]
        svlen = np.zeros_like(record)
        if svlens and len(rows := np.flatnonzero(svlens[1][record])):
            stated, numbers = svlens
            starts = offsets_of(np.array([*map(len, stated)]))[numbers[record[rows]]]
            svlen[rows] = np.array([n for each in stated for n in each])[starts + place[rows]]
        return cls(record, place + 1, items.take(firsts), items.take(firsts + place + 1), svlen)

    def spans(self, record_lengths: Int64s) -> Int64s:
        """A symbolic allele ends where its record does; any other is as long as its REF."""
        is_symbolic = np.asarray(pc.starts_with(self.alt, "<"))
        lengths = np.where(is_symbolic, record_lengths[self.record], pc.binary_length(self.ref))
        return lengths.clip(1).astype(np.int64)

    def were_split(self) -> Array:
        """By row. A gVCF's `<NON_REF>` alone does not make a record multi-allelic."""
        counts: Array = np.bincount(self.record, ~_is_one_of(self.alt, ANY_ALLELES))
        return counts[self.record] > 1


@dataclass(frozen=True)
class Normalised:
    """Only the outcome means anything for an allele that is skipped."""

    outcome: Array
    column: Int64s
    span: Int64s
    ref: pa.Array
    alt: pa.Array
    svlen: Int64s

    @property
    def kept(self) -> Int64s:
        return np.flatnonzero(self.outcome <= Outcome.WRONG_REF)

    def keys(self, with_svlen: bool = True) -> pa.Array:
        return keys_of([self.column, self.span, self.svlen * with_svlen], self.ref, self.alt)


def screen(genome: Genome, contig: Int64s, pos: Int64s, split: Split) -> Array:
    """Why each allele is skipped, or else UNCHANGED. It needs no bases."""
    contig, pos, ref, alt = contig[split.record], pos[split.record], split.ref, split.alt
    column, stop = genome.offsets[contig] + pos - 1, genome.stops[contig]
    checks = {
        Outcome.ANY_ALLELE: _is_one_of(alt, ANY_ALLELES),
        Outcome.UNKNOWN_CONTIG: contig < 0,
        Outcome.OFF_CONTIG: (pos < 1) | (column + np.asarray(pc.binary_length(ref)) > stop),
        Outcome.ODD_REF: ~_are_made_of(ref, "ACGTN"),
        Outcome.STAR: _is_one_of(alt, ("*",)),
        Outcome.ODD_ALT: ~(_are_made_of(alt, "ACGT") | _are_symbols(alt) | _are_padded(ref, alt)),
        Outcome.SAME_AS_REF: np.asarray(pc.equal(ref, alt)),
    }
    return np.select(list(checks.values()), list(checks), Outcome.UNCHANGED)


def normalise(
    genome: Reference, contig: Int64s, pos: Int64s, split: Split, lengths: Int64s
) -> Normalised:
    """`contig` has places in the genome, or -1. It, `pos` and `lengths` are by record."""
    outcome = screen(genome, contig, pos, split)
    contig, pos, ref, alt = contig[split.record], pos[split.record], split.ref, split.alt
    column, is_symbolic = genome.offsets[contig] + pos - 1, _are_symbols(alt)
    has_n = (outcome == Outcome.UNCHANGED) & np.asarray(pc.match_substring(ref, "N"))
    if has_n.any():
        ref, alt = _filled_in(genome, contig, pos, ref, alt, has_n)
        outcome[has_n & np.asarray(pc.equal(ref, alt))] = Outcome.SAME_AS_REF
    # A symbolic allele ends in `>`, so it is only checked against the reference.
    pending, margin = np.flatnonzero(outcome == Outcome.UNCHANGED), _MARGIN
    places, refs, alts, span = np.arange(len(outcome)), [ref], [alt], split.spans(lengths)
    while len(pending):
        left = []
        for rows in np.array_split(pending, -(-len(pending) // max(_BATCH_BASES // margin, 1))):
            old = as_ragged(ref.take(rows)), as_ragged(alt.take(rows))
            results, *texts = _aligned(genome, column[rows], pos[rows], *old, margin)
            status, shift, length = results[:, 0], results[:, 1], results[:, 2]
            changed = (status != _NEEDS_MORE) & ((shift != 0) | (length != old[0].lengths))
            changed = np.flatnonzero(changed & ~is_symbolic[rows])
            outcome[rows[status == _CONTRADICTS]] = Outcome.WRONG_REF
            left.append(rows[status == _NEEDS_MORE])
            if not len(changed):
                continue
            outcome[rows[changed]] = Outcome.NORMALISED
            column[rows[changed]] += shift[changed]
            span[rows[changed]] = length[changed]
            places[rows[changed]] = sum(map(len, refs)) + np.arange(len(changed))
            for found, text in zip((refs, alts), texts, strict=True):
                found.append(as_arrow_strings(text.take(changed)).cast(pa.string()))
        pending, margin = np.concatenate(left), 8 * margin
    ref, alt = (pa.concat_arrays(each).take(places) for each in (refs, alts))
    outcome[has_n & (outcome < Outcome.FILLED_IN)] = Outcome.FILLED_IN
    return Normalised(outcome, column, span, ref, alt, split.svlen)


def _filled_in(
    genome: Reference, contig: Int64s, pos: Int64s, refs: pa.Array, alts: pa.Array, has_n: Array
) -> tuple[pa.Array, pa.Array]:
    """Each N of REF becomes the reference's base, and so does one that pads ALT."""
    ref, alt, texts = refs.filter(has_n), alts.filter(has_n), []
    for number, start, text in zip(
        contig[has_n], pos[has_n].tolist(), ref.to_pylist(), strict=True
    ):
        bases = genome.bases(number, start, len(text)).decode()
        texts.append("".join(b if own == "N" else own for own, b in zip(text, bases, strict=True)))
    filled = pa.array(texts, pa.string())
    padded = concatenated(pc.utf8_slice_codeunits(filled, 0, 1), pc.utf8_slice_codeunits(alt, 1))
    alt = pc.if_else(_are_padded(ref, alt), padded, alt)
    return pc.replace_with_mask(refs, has_n, filled), pc.replace_with_mask(alts, has_n, alt)


def _aligned(
    genome: Reference, column: Int64s, pos: Int64s, refs: Ragged, alts: Ragged, margin: int
) -> tuple[Int64s, Ragged, Ragged]:
    windows = Intervals.covering(column - np.minimum(pos - 1, margin), column + refs.lengths)
    contigs, firsts = genome.locate(windows.starts)
    sizes = windows.stops - windows.starts
    bases = b"".join(map(genome.bases, contigs.tolist(), firsts.tolist(), sizes.tolist()))
    window = windows.starts.searchsorted(column, "right") - 1
    room, results = column - windows.starts[window], np.empty((len(pos), 4), np.int64)
    origins = offsets_of(sizes)[window] + room
    ref, alt = _align.align(refs, alts, np.frombuffer(bases, np.uint8), origins, room, pos, results)
    return results, Ragged.from_lengths(results[:, 2], ref), Ragged.from_lengths(results[:, 3], alt)


def _is_one_of(alleles: pa.Array, known: tuple[str, ...]) -> Array:
    return np.asarray(pc.is_in(alleles, pa.array(known, pa.string())))


def _are_symbols(alleles: pa.Array) -> Array:
    """A breakend on an assembled contig may begin or end so, but not both."""
    return np.asarray(pc.and_(pc.starts_with(alleles, "<"), pc.ends_with(alleles, ">")))


def _are_padded(refs: pa.Array, alts: pa.Array) -> Array:
    """Both begin with N, which is the base before an insertion or a deletion."""
    are_padded = np.array(pc.and_(pc.starts_with(refs, "N"), pc.starts_with(alts, "N")))
    if are_padded.any():
        are_padded &= np.asarray(pc.match_substring_regex(alts, "^N[ACGT]*$"))
    return are_padded


def _are_made_of(alleles: pa.Array, letters: str) -> Array:
    lengths, others = (
        np.asarray(pc.binary_length(a)) for a in (alleles, pc.ascii_trim(alleles, letters))
    )
    are_bases: Array = (lengths > 0) & (others == 0)
    return are_bases
