"""A reference genome's bases."""

import os

import pysam

from genarray.model.errors import QueryError


class Fasta:
    """Plain or bgzipped. htslib makes its index beside it if it has none."""

    def __init__(self, path: str) -> None:
        self.path = path
        if not os.path.isfile(path):
            raise QueryError(f"the reference {path} does not exist")
        try:
            self._file = pysam.FastaFile(path)
        except (OSError, ValueError):
            raise QueryError(
                f"cannot read the reference {path}: it must be FASTA, plain or bgzipped, with "
                "its index (samtools faidx) or in a folder where that can be made"
            ) from None
        self.lengths = dict(zip(self._file.references, self._file.lengths, strict=True))

    def bases(self, contig: str, start: int, stop: int) -> bytes:
        """In upper case. The range counts from 0, and must be within the contig."""
        try:
            bases = self._file.fetch(contig, start, stop).encode()
        except (OSError, ValueError):
            bases = b""
        if len(bases) != stop - start:
            raise QueryError(f"the reference {self.path} is damaged, or does not fit its index")
        return bases.upper()
