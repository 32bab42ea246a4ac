"""Refuses a reference of another build, on the evidence of a sample of the records."""

from collections.abc import Iterator, Sequence

import numpy as np

from genarray.core.arrow import as_arrow_strings
from genarray.core.batch import ALLELES
from genarray.core.contigs import ContigMap
from genarray.core.errors import QueryError
from genarray.core.intervals import Intervals, distinct
from genarray.formats.fasta import Fasta
from genarray.scan.reader import Scan
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot

_HANDFUL = 6
_WRONG_SHARE = 0.4  # another build has about 0.75, and a file with the major allele as REF 0.2
_ENOUGH = 50
_SAMPLE_COUNTS = 1, 32, 1024  # the first settles the usual case, but cannot refuse for the others
_WINDOWS, _RECORDS_IN_WINDOW, _BASES_IN_REF = 8, 100, 20


def check_reference(
    snapshot: Snapshot,
    columns: Intervals,
    samples: Sequence[str],
    fasta: Fasta,
    genome: ContigMap,
) -> None:
    """`genome` has the FASTA's contigs."""
    compared: set[tuple[str, int, str]] = set()
    wrong: set[tuple[str, int, str]] = set()
    for count in _SAMPLE_COUNTS:
        chosen = [samples[number] for number in _spread(len(samples), count)]
        for refs in _refs(Scan(snapshot, Request(columns, chosen, {}))):
            for contig, pos, ref in refs:
                if own := genome.get(contig):
                    stop = min(pos - 1 + len(ref), own.length)
                    bases = fasta.bases(own.name, pos - 1, stop).decode() if pos <= stop else ""
                    if not (ref + bases).strip("ACGT"):
                        compared.add((contig, pos, ref))
                        wrong.update([(contig, pos, ref)] * (ref != bases))
            if len(compared) >= _ENOUGH and len(wrong) < _WRONG_SHARE * len(compared) / 2:
                return
        if count >= len(samples) or (count > 1 and len(compared) >= _ENOUGH):
            break
    if is_another_build(len(wrong), len(compared)):
        contig, pos, ref = min(wrong)
        raise QueryError(
            f"the reference {fasta.path} differs from the REF of {len(wrong):,} of the "
            f"{len(compared):,} records that were compared, such as {ref} at {contig}:{pos}; "
            "give the reference that the samples were called against"
        )


def is_another_build(wrong: int, compared: int) -> bool:
    """By the number of REFs that differ from the reference."""
    return wrong > max(_HANDFUL, _WRONG_SHARE * compared)


def _refs(scan: Scan) -> Iterator[list[tuple[str, int, str]]]:
    """The contig, POS and REF of some records, for each of a few windows."""
    if not scan.columns:
        return
    contigs, bounds = scan.snapshot.contigs, [*distinct(scan.marks()).tolist(), scan.columns.stop]
    for number in _spread(len(bounds) - 1, _WINDOWS):
        window = scan.columns.clip(bounds[number], bounds[number + 1])
        records = scan.all_records(window)
        cells = np.flatnonzero((records.cells["shift"] == 0) & window.contain(records.starts))
        cells = cells[_spread(len(cells), _RECORDS_IN_WINDOW)]
        contig, pos = contigs.locate(records.starts[cells])
        alleles = as_arrow_strings(records.columns[ALLELES].take(cells)).to_pylist()
        refs = (text.partition(",")[0][:_BASES_IN_REF].upper() for text in alleles)
        yield [*zip((contigs.names[each] for each in contig), pos.tolist(), refs, strict=True)]


def _spread(count: int, most: int) -> list[int]:
    """Some of the numbers below `count`, evenly spaced."""
    return [number * count // min(count, most) for number in range(min(count, most))]
