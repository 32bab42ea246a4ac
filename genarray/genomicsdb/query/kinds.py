"""The distinct allele lists of a stretch's calls, and how those of one record merge."""

import warnings
from dataclasses import dataclass

import numpy as np

from genarray.core.batch import ANY_ALLELES
from genarray.core.errors import GenarrayWarning
from genarray.core.intervals import Int64s
from genarray.genomicsdb.query.allele_specific import AlleleOrder
from genarray.sites.alleles import SPANNING_DELETION, Alleles, merge_alleles, parse_alleles

NON_REF = ANY_ALLELES[0]

# As in _sweep.pxd.
_ANY_BLOCK, _BARE_BLOCK, _COMPLEX, _NARROW = 1, 2, 4, 8


def cutting_alleles(alleles: Alleles) -> list[int]:
    """The deletions and MNVs, which make a call reach past its first position."""
    return [number for number, alt in enumerate(alleles.alts, 1) if _cuts(alleles.ref, alt)]


def _cuts(ref: str, alt: str) -> bool:
    if len(ref) < 2 or not (alt.isalpha() or alt == SPANNING_DELETION):
        return False
    if len(alt) == len(ref):
        return sum(base != other for base, other in zip(ref, alt, strict=True)) > 1
    return len(alt) < len(ref)


@dataclass(frozen=True)
class Merged:
    text: bytes  # REF and ALT
    allele_count: int
    is_block: bool
    maps: bytes  # where each entry begins, and then the entries, as _site.pxd has them
    orders: list[AlleleOrder]


class Merger:
    """`is_faithful` keeps to `genotypes`' rule for `*`, where GenomicsDB's would change a GT."""

    def __init__(self, is_faithful: bool) -> None:
        self.is_faithful = is_faithful
        self._numbers: dict[tuple[str, bool], int] = {}
        self._kinds: list[Alleles] = []
        self._are_blocks: list[bool] = []

    def number(self, text: str, is_block: bool) -> int:
        if (text, is_block) not in self._numbers:
            self._numbers[text, is_block] = len(self._kinds)
            self._kinds.append(parse_alleles(text))
            self._are_blocks.append(is_block)
        return self._numbers[text, is_block]

    def tables(self) -> tuple[Int64s, Int64s]:
        """The Kind structures of _sweep.pxd, and the cutting alleles that they point to."""
        rows, cuts = [], list[int]()
        for kind, is_block in zip(self._kinds, self._are_blocks, strict=True):
            first = len(cuts)
            cuts += [] if is_block else cutting_alleles(kind)
            flags = _COMPLEX | (_NARROW if len(cuts) > first else 0)
            if len(kind.ref) == 1 and len(kind.alts) == (kind.any_index > 0):
                flags = _ANY_BLOCK if kind.alts else _BARE_BLOCK
            base = ord(kind.ref[0]) if kind.ref[0].isascii() else 0
            rows.append((flags, base, len(kind.alts) + 1, kind.any_index, first, len(cuts)))
        return np.array(rows, np.int64), np.array(cuts, np.int64)

    def merge(self, keys: bytes, base: str) -> Merged:
        """`keys` are the Key structures of _site.pyx, in the order of their first rows."""
        entries = np.frombuffer(keys, np.int64).reshape(-1, 3).tolist()
        parts = [self._part(kind, distance, star, base) for kind, distance, star in entries]
        site = merge_alleles([*(part for part in parts if part.alts), Alleles(base, ())])
        if any(
            part.alts and part.ref != "N" and not site.ref.startswith(part.ref) for part in parts
        ):
            warnings.warn(
                "records at one position have REFs that contradict each other, and are merged "
                "under the longest; were the samples called against one reference?",
                GenarrayWarning,
                stacklevel=1,
            )
        if site.ref == "N":
            site = Alleles(base, site.alts)
        has_any = any(self._kinds[kind].any_index > 0 for kind, _, _ in entries)
        alts = (*site.alts, NON_REF) if has_any else site.alts
        places = {alt: number for number, alt in enumerate(alts, 1)}
        starts, maps, orders = [], list[int](), []
        for (number, distance, star), part in zip(entries, parts, strict=True):
            kind = self._kinds[number]
            any_place = len(alts) if kind.any_index > 0 else -1
            if star:
                forward = self._spanning(kind, distance, star, places[SPANNING_DELETION], any_place)
            else:
                known = dict(zip(part.alts, part.extended(site.ref), strict=True))
                forward = [0, *(places.get(known.get(alt, ""), -1) for alt in kind.alts)]
            for allele, alt in enumerate(kind.alts, 1):
                forward[allele] = any_place if alt in ANY_ALLELES else forward[allele]
            inverse = [-1] * (len(alts) + 1)
            for allele in (*range(len(forward) - 1, -1, -1), star, max(kind.any_index, 0)):
                if forward[allele] >= 0:
                    inverse[forward[allele]] = allele
            if star:
                inverse[places[SPANNING_DELETION]] = star
            keeps_order = forward == inverse == list(range(len(inverse)))
            starts.append(len(entries) + len(maps))
            maps += [len(forward), kind.any_index, keeps_order, *forward, *inverse]
            orders.append(AlleleOrder(inverse, kind.any_index))
        return Merged(
            f"{site.ref}\t{','.join(alts) or '.'}".encode(),
            len(alts) + 1,
            len(site.ref) == 1 and not site.alts,
            np.array([*starts, *maps], np.int64).tobytes(),
            orders,
        )

    def _part(self, number: int, distance: int, star: int, base: str) -> Alleles:
        """What a call adds to the record's alleles."""
        kind = self._kinds[number]
        if star:
            return Alleles(base, (SPANNING_DELETION,))
        alts = () if self._are_blocks[number] else kind.variant.alts
        if distance:  # only a symbolic allele still means something further on
            return Alleles(base, tuple(alt for alt in alts if alt.startswith("<")))
        return Alleles(kind.ref, alts)

    def _spanning(
        self, kind: Alleles, distance: int, star: int, star_place: int, any_place: int
    ) -> list[int]:
        if self.is_faithful:
            deleted = (start <= distance < stop for start, stop in kind.deleted[1:])
            return [0, *(star_place if is_deleted else -1 for is_deleted in deleted)]
        alleles = range(1, len(kind.alts) + 1)
        return [0, *(star_place if allele == star else any_place for allele in alleles)]
