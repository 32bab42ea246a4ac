"""The reference's contigs, on which the catalog lies, and the other names that they go by."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import TypeVar

import numpy as np

from genarray.core.contigs import Contig, ContigMap
from genarray.core.errors import ConfigError, QueryError
from genarray.core.intervals import Int64s
from genarray.formats.fasta import Fasta
from genarray.storage.log.catalog_state import CatalogState

T = TypeVar("T")

AFRESH = "to start afresh, with new ids, run genarray catalog --drop"

_NCBI_HEADING = "# Sequence-Name"
_NCBI_NAMES = 0, 4, 6, 9  # its other columns name the chromosome that a scaffold belongs to


class Genome(ContigMap):
    """`get` knows a contig by any of its names."""

    def __init__(self, lengths: Mapping[str, int], aliases: Mapping[str, str]) -> None:
        # A spare column between contigs keeps the intervals of two from joining.
        offsets = accumulate((length + 1 for length in lengths.values()), initial=0)
        super().__init__(map(Contig, lengths, offsets, lengths.values()))
        own = self._by_name
        self._by_name = own | {name: own[meant] for name, meant in aliases.items() if meant in own}
        self._numbers = {name: number for number, name in enumerate(self.names)}

    def numbers_of(self, names: Sequence[str]) -> Int64s:
        """Places in `names`; -1 for a contig that the reference lacks."""
        found = map(self.get, names)
        return np.array([self._numbers[each.name] if each else -1 for each in found], np.int64)

    def namesakes(self, names: Sequence[str], items: Iterable[T]) -> dict[int, list[T]]:
        """An item for each name, gathered under `numbers_of` them."""
        found: dict[int, list[T]] = {}
        for number, item in zip(self.numbers_of(names).tolist(), items, strict=True):
            found.setdefault(number, []).append(item)
        return found


class Reference(Genome):
    """A catalog's genome, with its FASTA open."""

    def __init__(self, catalog: CatalogState, path: str | None = None) -> None:
        super().__init__(catalog.lengths, catalog.aliases)
        advice = "if it has moved, run genarray catalog with --reference"
        try:
            self.fasta = fasta = Fasta(path or catalog.reference)
        except QueryError as error:
            raise QueryError(f"{error}; {advice}") from None
        self._changed = f"the reference {fasta.path} is no longer the catalog's; {advice}"
        if not begins_alike(fasta, catalog):
            raise QueryError(self._changed)
        # A file that has been written to since is checked a contig at a time, as each is needed.
        self._checksums = {} if fasta.stamp == catalog.stamp else catalog.checksums

    def bases(self, contig: int, pos: int, length: int) -> bytes:
        name = self.names[contig]
        if self._checksums and self.fasta.checksum(name) != self._checksums[name]:
            raise QueryError(self._changed)
        return self.fasta.bases(name, pos - 1, pos - 1 + length)


def begins_alike(fasta: Fasta, catalog: CatalogState) -> bool:
    """Whether it has the catalog's contigs first, of the same lengths."""
    return list(fasta.lengths.items())[: len(catalog.lengths)] == list(catalog.lengths.items())


def parse_aliases(origin: str, lines: Sequence[str], lengths: Mapping[str, int]) -> dict[str, str]:
    """Each line lists the names of one contig. Returns the reference's name for each other one."""
    genome, aliases = Genome(lengths, {}), dict[str, str]()
    is_report = any(line.startswith(_NCBI_HEADING) for line in lines)
    for line in (line for line in lines if not line.lstrip().startswith("#")):
        names = re.findall(r'[^\s,;"]+', line)
        if is_report:
            cells = enumerate(line.strip().split("\t"))
            names = [name for n, name in cells if n in _NCBI_NAMES and name != "na"]
        exact = {name for name in names if name in lengths}
        meant = exact or {contig.name for contig in map(genome.get, names) if contig}
        meant |= {aliases[name] for name in names if name in aliases}
        if len(meant) > 1:
            raise ConfigError(
                f"{origin}: the line {line[:80]!r} would make one contig of the reference's "
                f"{' and '.join(sorted(meant))}"
            )
        aliases |= {name: each for each in meant for name in names if name != each}
    if not aliases:
        raise ConfigError(
            f"{origin}: no line has both a contig of the reference and another name for it"
        )
    return aliases
