"""Passes the ranks' answers to rank 0."""

import pickle
import time
from collections.abc import Iterable, Iterator
from functools import cache
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar

import pyarrow as pa

from genarray.genomicsdb.query.fragments import Fragment
from genarray.runtime.team import joined_mpi

T = TypeVar("T")

_PAUSE_SECONDS = 0.002


class Communicator:
    def __init__(self, rank: int) -> None:
        self.rank = rank

    @classmethod
    def join(cls, size: int) -> "Communicator | None":
        """None without an mpi4py whose library is the launcher's."""
        mpi = joined_mpi(size)
        return cls(int(mpi.rank)) if mpi else None

    def allgather(self, value: T) -> list[T]:
        """Every rank's value. All ranks must call this before they serve or fetch."""
        _wait_for(self._mpi.Ibarrier())
        return list(self._mpi.allgather(value))

    def serve(self, answers: Iterable[Iterable[Fragment]]) -> None:
        """Work out each answer ahead, on the disk, and send it when rank 0 is ready for it."""
        with TemporaryFile() as spool:
            counts = [sum(_save(spool, each) for each in answer) for answer in answers]
            spool.seek(0)
            for count in counts:
                self._receive(0)
                for _ in range(count):
                    self._mpi.ssend(pickle.load(spool), 0)
                self._mpi.ssend(None, 0)

    def fetch(self, rank: int) -> Iterator[Fragment]:
        """That rank's next answer."""
        self._mpi.send(None, rank)
        while message := self._receive(rank):
            size, fragment = message
            yield fragment._replace(text=pa.decompress(fragment.text, size, "zstd", asbytes=True))

    @property
    def _mpi(self) -> Any:
        return _private_world()

    def _receive(self, rank: int) -> Any:
        # MPI would wait by spinning, on a core that another rank may need.
        while not self._mpi.iprobe(rank):
            time.sleep(_PAUSE_SECONDS / 10)
        return self._mpi.recv(source=rank)


@cache
def _private_world() -> Any:
    """On COMM_WORLD itself, a message of the calling program could pass for a rank's answer.

    All queries use one copy, since a library allows only a few thousand.
    """
    from mpi4py import MPI

    world, request = MPI.COMM_WORLD.Idup()
    _wait_for(request)
    return world


def _wait_for(request: Any) -> None:
    while not request.Test():
        time.sleep(_PAUSE_SECONDS)


def _save(spool: IO[bytes], fragment: Fragment) -> int:
    packed = fragment._replace(text=pa.compress(fragment.text, "zstd", asbytes=True))
    pickle.dump((len(fragment.text), packed), spool)
    return 1
