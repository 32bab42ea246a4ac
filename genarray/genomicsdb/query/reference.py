"""The reference genome, for the records at which no call begins."""

import warnings

import numpy as np

from genarray.core.contigs import Contig, ContigMap
from genarray.core.errors import GenarrayWarning, QueryError, abridged, contig_hint
from genarray.formats.fasta import Fasta

_WINDOW = 2**16
_BASES = bytes(
    ord(letter) if (letter := chr(code).upper()) in ("A", "C", "G", "T") else ord("N")
    for code in range(256)
)


class Reference:
    def __init__(self, path: str, contigs: ContigMap) -> None:
        self._path, self._contigs, self._fasta = path, contigs, Fasta(path)
        self._lengths = self._fasta.lengths
        self._checked: set[str] = set()

    def contig_at(self, column: int) -> Contig:
        """That of a record which is about to be written."""
        name = self._contigs.names[self._contigs.locate(np.array([column]))[0][0]]
        contig = self._contigs.get(name)
        assert contig
        length = self._lengths.get(name)
        if length and name not in self._checked and contig.known_length not in (None, length):
            warnings.warn(
                f"contig {name} has length {contig.length} in the store, but "
                f"{length} in the reference {self._path}",
                GenarrayWarning,
                stacklevel=2,
            )
        self._checked.add(name)
        return contig

    def bases_from(self, column: int) -> bytes:
        contig = self.contig_at(column)
        if contig.name not in self._lengths:
            hint = contig_hint(contig.name, self._lengths) or f"; it has {abridged(self._lengths)}"
            raise QueryError(f"the reference {self._path} has no contig {contig.name!r}{hint}")
        start, length = column - contig.offset, self._lengths[contig.name]
        if start >= length:
            raise QueryError(
                f"the reference {self._path} has no base {contig.name}:{start + 1}; "
                f"its contig has length {length}"
            )
        stop = min(start + _WINDOW, contig.length, length)
        return self._fasta.bases(contig.name, start, stop).translate(_BASES)
