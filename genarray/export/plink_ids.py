"""Gives an ID that several variants have to one of them: that of the store's earliest sample."""

import hashlib
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import compute, lines_of, mapped
from genarray.core.errors import GenarrayWarning
from genarray.export.job import Job
from genarray.export.plink_variants import PlinkVariants, plink_variants
from genarray.runtime.progress import Progress
from genarray.scan.request import ready_samples

_LONGEST_ID, _KEPT_OF_LONGER = 255, 40
_CLAIM = np.dtype([("id", np.int64), ("row", np.int64), ("name", np.int64)])


class Claims:
    """Each variant's wish for an id. They are kept in a file, since there may be 10^8 of them."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._has_ids = file, False

    def add(self, found: PlinkVariants, is_written: bool) -> pa.Array:
        """Returns the ids that they wish for."""
        stated, names = found.ids, as_words(found.names)
        ids = pc.coalesce(as_words(stated), names)
        if np.asarray(pc.binary_length(ids)).max(initial=0) > _LONGEST_ID:
            ids = mapped(ids, _shortened)
        in_bim = found["matches"] & is_written
        self._has_ids |= bool((np.asarray(stated.is_valid()) & in_bim).any())
        numbers = (pa.array(each).cast(pa.string()) for each in (found["row"], in_bim * 1))
        self._file.write(lines_of(compute("binary_join_element_wise", ids, names, *numbers, "\t")))
        return ids

    def settle(self, job: Job, bim: Path) -> None:
        """A variant whose id is another's gets its name added."""
        if not self._has_ids:
            return
        for found in _of_earlier_samples(job):
            self.add(found, is_written=False)
        hashed = ((hash(wish), int(row), hash(name)) for wish, name, row, _ in self._read())
        claims = np.fromiter(hashed, _CLAIM)
        claims = claims[np.lexsort((claims["row"], claims["id"]))]
        wishes, owners = claims["id"].copy(), claims["name"]
        is_disputed = (wishes[1:] == wishes[:-1]) & (owners[1:] != owners[:-1])
        if not (disputed := {*wishes[1:][is_disputed].tolist()}):
            return

        def is_another_s(wish: bytes, name: bytes) -> bool:
            place = wishes[:-1].searchsorted(hash(wish))
            return bool(wishes[place] == hash(wish) and owners[place] != hash(name))

        written = ((wish, name) for wish, name, _, in_bim in self._read() if in_bim == b"1")
        with bim.open("rb") as lines:
            bim.unlink()
            with bim.open("wb") as file:
                for line, (wish, name) in zip(lines, written, strict=True):
                    (contig, _, rest), own = line.split(b"\t", 2), wish
                    while hash(wish) in disputed and is_another_s(own, name):
                        own = _shortened(f"{own.decode()}:{name.decode()}").encode()
                    file.write(b"\t".join([contig, own, rest]))

    def _read(self) -> Iterator[list[bytes]]:
        self._file.seek(0)
        return (line[:-1].split(b"\t") for line in self._file)


def as_words(texts: pa.Array) -> pa.Array:
    return pc.replace_substring(texts, " ", "%20")


def _of_earlier_samples(job: Job) -> Iterator[PlinkVariants]:
    """Of those that are not exported, so that the choice of samples decides no dispute."""
    snapshot, chosen = job.snapshot, {*job.request.samples}
    last = max(snapshot.rows[name] for name in chosen)
    with warnings.catch_warnings(action="ignore", category=GenarrayWarning):
        ready = ready_samples(snapshot, job.request.columns, None, lambda row: row <= last)
    if others := [name for name in ready if name not in chosen]:
        selection = replace(job.selection, samples=others, where=None)
        shard = job.shard._replace(rows=None)
        yield from plink_variants(Job(snapshot, job.tuning, selection, shard, Progress()))


def _shortened(name: str) -> str:
    if len(name) <= _LONGEST_ID:
        return name
    return f"{name[:_KEPT_OF_LONGER]}~{hashlib.sha256(name.encode()).hexdigest()[:24]}"
