"""A cohort's genotypes at two bits a call, in a temporary file once they outgrow memory."""

from collections.abc import Iterable, Iterator
from threading import Lock
from typing import IO

import numpy as np

from genarray.core.fields import GT
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array
from genarray.export import _bed
from genarray.quality._kinship import to_planes
from genarray.sites._resolve import Evidence
from genarray.sites.table import SiteTable

_WORD = 64  # sites in a word of a plane; a word of PLINK's codes has half as many samples
_MOST_WORDS, _VECTOR = 128, 8  # in a chunk, and in one instruction
_PAIR_OF_WORDS = 16  # bytes
_LOW_BITS = np.uint64(0x5555_5555_5555_5555)  # also a word of missing calls


class BitPlanes:
    """A call counts its copies of REF, so all ALTs are alike. One with a `.` is missing."""

    def __init__(self, file: IO[bytes], order: Int64s, most_bytes: int) -> None:
        """The tables' samples are kept in that `order`. A chunk of sites takes `most_bytes`."""
        self._file, self._order, self._words = file, order, list[int]()
        count = len(order)
        words = np.clip(most_bytes // (_PAIR_OF_WORDS * count), 1, _MOST_WORDS)
        words -= words % _VECTOR if words > _VECTOR else 0
        self._bed = np.zeros((words * _WORD, -(-2 * count // _WORD)), np.uint64)
        self._held, self._seeking = 0, Lock()
        self.hets, self._hom_alts, self._hom_refs, self._absent = np.zeros((4, count), np.int64)
        self._has_blocks = np.zeros(count, bool)
        self._opposites = 0.0

    def fill(self, tables: Iterable[tuple[SiteTable, Int64s]], missing_to_ref: bool) -> None:
        for table, sites in tables:
            batch = table.batch
            evidence = batch.evidence if batch.blocks else batch.claims
            evidence = evidence if len(sites) == len(batch) else evidence[sites]
            is_absent = evidence == Evidence.NONE.value
            self._has_blocks |= (evidence == Evidence.REFERENCE.value).any(axis=0)[self._order]
            bed = np.zeros((len(sites), self._bed.shape[1]), np.uint64)
            codes = bed.view(np.uint8)
            _bed.pack(table.columns[GT], sites, np.zeros_like(sites), table.samples, codes)
            if missing_to_ref:
                for place in range(4):
                    bits = is_absent[:, place::4].astype(np.uint8) << 2 * place
                    codes[:, : bits.shape[1]] &= ~bits
            elif is_absent.any():
                self._absent += np.count_nonzero(is_absent, axis=0)[self._order]
            self._add(bed)
        self._flush()

    def chunks(self, first: int) -> Iterator[Array]:
        """Samples by planes by words, from the `first` sample on."""
        start, count = 0, len(self._order)
        for words in self._words:
            with self._seeking:
                self._file.seek(start + _PAIR_OF_WORDS * words * first)
                data = self._file.read(_PAIR_OF_WORDS * words * (count - first))
            yield np.frombuffer(data, np.uint64).reshape(count - first, 2, words)
            start += _PAIR_OF_WORDS * words * count

    @property
    def has_only_variants(self) -> Array:
        """By sample: its files say little of the sites at which it has no ALT."""
        is_silent = self._hom_refs < np.minimum(self._absent, self.hets + self._hom_alts)
        return np.asarray(is_silent & ~self._has_blocks)

    @property
    def usual_ibs0(self) -> float:
        """The opposite homozygotes of the average pair, for each het call of the average sample."""
        return self._opposites / (len(self._order) - 1) * 2 / max(int(self.hets.sum()), 1)

    def _add(self, bed: Array) -> None:
        low, high = bed & _LOW_BITS, bed >> 1 & _LOW_BITS
        hom_refs = len(self._order) - _bits_by_row(low | high)
        self._opposites += float((hom_refs * _bits_by_row(low & high)).sum())
        while len(bed):
            taken, bed = np.split(bed, [len(self._bed) - self._held])
            self._bed[self._held : self._held + len(taken)] = taken
            self._held += len(taken)
            if self._held == len(self._bed):
                self._flush()

    def _flush(self) -> None:
        if not (words := -(-self._held // _WORD)):
            return
        self._bed[self._held :], self._held = _LOW_BITS, 0
        to_planes(self._bed, planes := np.empty((len(self._order), 2, words), np.uint64))
        planes = planes[self._order]
        is_hom, has_alt = planes[:, 0], planes[:, 1]
        self.hets += _bits_by_row(has_alt & ~is_hom)
        self._hom_alts += _bits_by_row(has_alt & is_hom)
        self._hom_refs += _bits_by_row(is_hom & ~has_alt)
        self._file.write(planes.tobytes())
        self._words.append(words)


def _bits_by_row(words: Array) -> Int64s:
    return np.asarray(np.bitwise_count(words).sum(axis=1, dtype=np.int64))
