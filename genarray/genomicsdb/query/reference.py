"""The reference genome, for the records at which no call begins."""

import warnings
from itertools import pairwise

import numpy as np

from genarray.core.contigs import Contig, ContigMap
from genarray.core.errors import GenarrayWarning, QueryError, abridged, contig_hint
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import Array
from genarray.formats.fasta import Fasta
from genarray.scan.reference_check import check_reference
from genarray.scan.snapshot import Snapshot

_WINDOW = 2**16
_BASES = bytes(
    ord(letter) if (letter := chr(code).upper()) in ("A", "C", "G", "T") else ord("N")
    for code in range(256)
)


class Reference:
    def __init__(self, path: str, contigs: ContigMap) -> None:
        self._path, self._contigs, self._fasta = path, contigs, Fasta(path)
        self._genome = ContigMap(Contig(name, 0, n) for name, n in self._fasta.lengths.items())
        self._checked: set[int] = set()

    def check_bases(self, snapshot: Snapshot, columns: Intervals, samples: list[str]) -> None:
        """On the columns' whole contigs, since a region may have few records."""
        check_reference(snapshot, self._contigs.whole(columns), samples, self._fasta, self._genome)

    def check_lengths(self, contigs: Int64s) -> None:
        """Those are places in the store's contigs, of records that are about to be written."""
        for number in sorted({*distinct(contigs).tolist()} - self._checked):
            self._checked.add(number)
            contig = self._contigs.get(self._contigs.names[number])
            own = contig and self._genome.get(contig.name)
            if contig and own and contig.known_length not in (None, own.length):
                warnings.warn(
                    f"contig {contig.name} has length {contig.length} in the store, but "
                    f"{own.length} in the reference {self._path}",
                    GenarrayWarning,
                    stacklevel=2,
                )

    def bases_at(self, columns: Int64s) -> Array:
        """In ASCII. The columns rise."""
        number, pos = self._contigs.locate(columns)
        firsts = np.flatnonzero(np.diff(number, prepend=-1) | np.diff(pos // _WINDOW, prepend=-1))
        bases = np.empty(len(columns), np.uint8)
        for first, stop in pairwise([*firsts.tolist(), len(columns)]):
            wanted = pos[first:stop]
            window = self._bases(self._contigs.names[number[first]], wanted)
            bases[first:stop] = np.frombuffer(window, np.uint8)[wanted - wanted[0]]
        return bases

    def _bases(self, name: str, pos: Int64s) -> bytes:
        """From the first position to the last."""
        if not (own := self._genome.get(name)):
            names = self._fasta.lengths
            hint = contig_hint(name, names) or f"; it has {abridged(names)}"
            raise QueryError(f"the reference {self._path} has no contig {name!r}{hint}")
        if pos[-1] > (length := own.length):
            raise QueryError(
                f"the reference {self._path} has no base {name}:{pos[pos > length][0]}; "
                f"its contig has length {length}"
            )
        return self._fasta.bases(own.name, int(pos[0]) - 1, int(pos[-1])).translate(_BASES)
