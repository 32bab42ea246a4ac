"""Writes tabix and CSI indexes as lists of numbers, so that a mutation can hit a whole one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from random import Random
from typing import NamedTuple

from fuzz.case import CONTIGS
from fuzz.mutations import how_many, near, packed

Words = list[tuple[int, int]]
"""Each number and its size in bytes."""

_MIN_SHIFT, _DEPTH = 14, 5
_END = re.compile(rb"\tEND=([0-9]+)")


class Entry(NamedTuple):
    contig: str
    first: int  # 0-based positions
    last: int
    start: int  # virtual offsets
    stop: int


def entries_of(
    lines: Sequence[bytes], sizes: Sequence[int], blocks: Sequence[bytes], block_size: int
) -> list[Entry]:
    """`sizes` are those of the header and of each line's record, before compression."""
    places = [0, *accumulate(map(len, blocks))]
    offsets = [places[at // block_size] << 16 | at % block_size for at in accumulate(sizes)]
    entries = []
    for line, start, stop in zip(lines, offsets, offsets[1:], strict=False):
        contig, pos, _, ref, _ = line.split(b"\t", 4)
        first, end = max(int(pos) - 1, 0), _END.search(line)
        last = max(int(end[1]) - 1 if end else 0, first + len(ref) - 1)
        entries.append(Entry(contig.decode(), first, last, start, stop))
    return entries


def index_words(entries: Sequence[Entry], is_csi: bool, is_bcf: bool) -> Words:
    names = CONTIGS.names if is_bcf else list(dict.fromkeys(entry.contig for entry in entries))
    text = "".join(f"{name}\0" for name in names).encode()
    tabix = [(n, 4) for n in (2, 1, 2, 0, ord("#"), 0, len(text))] + [(byte, 1) for byte in text]
    words = [(int.from_bytes(b"CSI\1" if is_csi else b"TBI\1", "little"), 4)]
    if is_csi:
        extra = [] if is_bcf else tabix
        words += [(_MIN_SHIFT, 4), (_DEPTH, 4), (len(joined(extra)), 4), *extra, (len(names), 4)]
    else:
        words += [(len(names), 4), *tabix]
    for name in names:
        words += _contig_words([entry for entry in entries if entry.contig == name], is_csi)
    return words


def mutate_words(rng: Random, words: Words) -> Words:
    words = list(words)
    for _ in range(how_many(rng)):
        at = rng.choices(range(len(words)), [size for _, size in words])[0]
        number, size = words[at]
        other = rng.choice([each for each in words if each[1] == size])[0]
        words[at] = rng.choice([near(rng, number), near(rng, number), other]), size
    return words


def joined(words: Words) -> bytes:
    return b"".join(packed(number, size) for number, size in words)


def _contig_words(entries: Sequence[Entry], is_csi: bool) -> Words:
    bins = defaultdict(list)
    for entry in entries:
        bins[_bin_of(entry)].append(entry)

    def first_reaching(position: int) -> int:
        return next(entry.start for entry in entries if entry.last >= position)

    words = [(len(bins), 4)]
    for (number, position), members in bins.items():
        words += [(number, 4), *[(first_reaching(position), 8)] * is_csi]
        words += [(1, 4), (members[0].start, 8), (members[-1].stop, 8)]
    if not is_csi:
        windows = range(0, max(entry.last for entry in entries) + 1, 1 << _MIN_SHIFT)
        words += [(len(windows), 4), *((first_reaching(position), 8) for position in windows)]
    return words


def _bin_of(entry: Entry) -> tuple[int, int]:
    """The number and the first position of the smallest bin that holds it."""
    level, shift = _DEPTH, _MIN_SHIFT
    while entry.first >> shift != entry.last >> shift:
        level, shift = level - 1, shift + 3
    return (8**level - 1) // 7 + (entry.first >> shift), entry.first >> shift << shift
