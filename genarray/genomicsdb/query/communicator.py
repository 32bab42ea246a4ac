"""Passes the ranks' answers to rank 0."""

import pickle
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar

import pyarrow as pa

from genarray.genomicsdb.query.fragments import Fragment
from genarray.runtime.team import joined_mpi

T = TypeVar("T")

_PAUSE_SECONDS = 0.002


class Communicator:
    def __init__(self, communicator: Any) -> None:
        self._mpi, self.rank = communicator, int(communicator.rank)

    @classmethod
    def join(cls, size: int) -> "Communicator | None":
        """None without an mpi4py whose library is the launcher's."""
        mpi = joined_mpi(size)
        return cls(mpi) if mpi else None

    @contextmanager
    def all_or_none(self) -> Iterator[None]:
        """After a failure this process ends the job as it exits, so that no rank waits for it."""
        from mpi4py.run import set_abort_status

        try:
            yield
        except BaseException:
            set_abort_status(1)
            raise

    def exchange(self, value: T) -> list[T]:
        """Every rank's value."""
        request = self._mpi.Ibarrier()
        while not request.Test():
            time.sleep(_PAUSE_SECONDS)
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

    def _receive(self, rank: int) -> Any:
        # MPI would wait by spinning, on a core that another rank may need.
        while not self._mpi.iprobe(rank):
            time.sleep(_PAUSE_SECONDS / 10)
        return self._mpi.recv(source=rank)


def _save(spool: IO[bytes], fragment: Fragment) -> int:
    packed = fragment._replace(text=pa.compress(fragment.text, "zstd", asbytes=True))
    pickle.dump((len(fragment.text), packed), spool)
    return 1
