"""Parts the text of the search box into what -r takes and what `lookup` takes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from genarray.catalog.lookup import is_variant, spelled_position
from genarray.core.contigs import ContigMap
from genarray.core.errors import QueryError
from genarray.core.lists import split_regions
from genarray.formats.variant_files import row_spellings
from genarray.scan.snapshot import Snapshot
from genarray.server.settings import MAX_VALUE

_RECORD_CELLS = 8  # up to INFO; a pasted line's genotypes are left out of the address
# As `lookup` prints it. A bare 20 may be a contig.
_ID = re.compile(r"(?<![^\s,;])id +([0-9]+)(?![^\s,;])")
_DASHES = str.maketrans("\u2013\u2212", "--")  # as in papers


@dataclass
class Terms:
    regions: list[str] = field(default_factory=list)
    variants: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)  # each a record's ID, or else a mistake
    lines: list[str] = field(default_factory=list)  # the text again, without a record's other cells


class TermParser:
    def __init__(self, snapshot: Snapshot, contigs: ContigMap) -> None:
        """`contigs` are the catalog's, if there is one."""
        self._snapshot, self._contigs = snapshot, contigs

    def parse(self, text: str) -> Terms:
        terms = Terms()
        for line in map(str.strip, text.translate(_DASHES).splitlines()):
            if line and not line.startswith("#"):
                self._add(terms, line)
        return terms

    def _add(self, terms: Terms, line: str) -> None:
        cells = line.split("\t" if "\t" in line else None)[:_RECORD_CELLS]
        if max(map(len, cells)) > MAX_VALUE:
            raise QueryError(f"a word of the search has over {MAX_VALUE:,} characters")
        spellings = [*row_spellings(cells)]
        if not spellings:
            raise QueryError(f"the record at {cells[0][:200]}:{cells[1]} has no ALT to look up")
        if spellings != [" ".join(cells).strip()] and all(map(spelled_position, spellings)):
            terms.variants += spellings
            terms.lines.append(" ".join(spellings))
            return
        if len(line) > MAX_VALUE:
            raise QueryError(f"a line of the search has over {MAX_VALUE:,} characters")
        terms.lines.append(line)
        terms.variants += _ID.findall(line)
        line = _ID.sub("", line).strip()
        words = [*self._words(line)]
        regions = [word for word in words if self._is_region(word)]
        rest = [word for word in words if not self._is_region(word)]
        if len(words) > 1 and self._is_spelling(line):  # such as chr7:100 G>T
            terms.variants.append(line)
        elif regions and any(map(str.isdecimal, rest)):  # or chr7 100 200 would be two ids
            raise QueryError(f"cannot read {line[:200]!r}; write a region as chr1:100-200")
        else:
            terms.regions += regions
            terms.variants += filter(is_variant, rest)
            terms.others += (word for word in rest if not is_variant(word))

    def _words(self, line: str) -> Iterator[str]:
        def is_whole(text: str) -> object:
            return self._is_name(text) or self._is_spelling(text)

        for word in re.split(r"[\s;]+", line):
            if word := word.strip(","):
                yield from split_regions(word, is_whole)

    def _is_contig(self, name: str) -> bool:
        return bool(self._contigs.get(name) or self._snapshot.contigs.get(name))

    def _is_name(self, text: str) -> bool:
        """Of a contig or a gene. RS1 is a gene, and rs1 is not."""
        may_be_gene = not is_variant(text) or text.startswith("RS")
        return self._is_contig(text) or (may_be_gene and self._snapshot.genes.has(text))

    def _is_spelling(self, text: str) -> bool:
        position = spelled_position(text)
        return position is not None and self._is_contig(position[0])

    def _is_region(self, word: str) -> bool:
        if self._is_name(word) or word.startswith("{"):
            return True
        return self._is_name(word.rpartition(":")[0]) and not self._is_spelling(word)
