"""The ranks of one MPI job, which pool values, answer each other's requests and fail together."""

import itertools
import os
import queue
import signal
import sys
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, TypeVar

from genarray.core.errors import GenarrayError, GenarrayWarning
from genarray.runtime.launcher import World, is_size_unstated, launched_world

T = TypeVar("T")

_JOIN_SECONDS = 300
# MPI would wait by spinning, on a core that has work to do. These are the longest pauses while a
# message is under way, while this rank waits for the others, and while it works.
_SHORTEST_PAUSE, _WAITING_PAUSE, _WORKING_PAUSE = 0.0002, 0.003, 0.03


class RankFailedError(GenarrayError):
    """Another rank has failed, and reports why."""


def world_with_mpi() -> World | None:
    """As `launched_world`, for ranks that will exchange messages: MPI is left running."""
    with _join_deadline() if is_size_unstated() else nullcontext():
        return launched_world(keeps_mpi=True)


def joined_mpi(size: int) -> Any:
    """The launcher's communicator; None without an mpi4py whose library is the launcher's."""
    is_open_mpi = "OMPI_COMM_WORLD_RANK" in os.environ
    if is_open_mpi:  # another library would abort under this launcher
        os.environ.setdefault("MPI4PY_MPIABI", "openmpi")
    try:
        with _join_deadline():
            from mpi4py import MPI
    except (ImportError, RuntimeError):
        return None
    if MPI.Is_finalized():
        warnings.warn(
            "MPI has ended in this program, and mpi4py cannot start it again; to keep it running, "
            "import mpi4py.MPI before the first call of genarray",
            GenarrayWarning,
            stacklevel=2,
        )
        return None
    return MPI.COMM_WORLD if MPI.Is_initialized() and MPI.COMM_WORLD.size == size else None


@contextmanager
def _join_deadline() -> Iterator[None]:
    """MPI waits for ever for a rank that never starts it, and only a signal can end that."""
    earlier = signal.alarm(_JOIN_SECONDS)
    try:
        yield
    finally:
        signal.alarm(earlier)


@contextmanager
def aborting_on_failure() -> Iterator[None]:
    """After a failure this process ends the MPI job as it exits, so that no rank waits for it."""
    try:
        yield
    except BaseException:
        if "mpi4py.MPI" in sys.modules:
            from mpi4py.run import set_abort_status

            set_abort_status(1)
        raise


class Team:
    """Without a communicator, it is this process alone. Only its own thread calls MPI."""

    def __init__(self, mpi: Any = None) -> None:
        self._mpi = mpi
        self.rank, self.size = (int(mpi.rank), int(mpi.size)) if mpi else (0, 1)
        self._outbox: queue.SimpleQueue[tuple[int, tuple[Any, ...]]] = queue.SimpleQueue()
        self._changed = threading.Condition()
        self._rounds, self._requests = itertools.count(), itertools.count()
        self._gathered: defaultdict[int, dict[int, Any]] = defaultdict(dict)  # by round and rank
        self._asked: dict[int, Future[Any]] = {}
        self._failures: list[tuple[int, bool]] = []
        self._gone: set[int] = set()
        self._claimed: set[str] = set()
        self._is_gathering = self._is_leaving = False

    @property
    def was_refused(self) -> bool:
        """Whether some rank has failed in a way that a second attempt would too."""
        return any(is_refusal for _, is_refusal in self._failures)

    def check(self) -> None:
        if self._failures:
            raise RankFailedError(f"stopped, because rank {self._failures[0][0]} failed")

    def allgather(self, value: T) -> list[T]:
        """Every rank's value. All ranks must call this equally often."""
        number = next(self._rounds)
        with self._changed:
            self._gathered[number][self.rank], self._is_gathering = value, True
            self._tell_others("value", number, value)
            self._changed.wait_for(
                lambda: self._failures or len(self._gathered[number]) == self.size
            )
            self._is_gathering = False
            self.check()
            values = self._gathered.pop(number)
        return [values[rank] for rank in range(self.size)]

    def ask(self, rank: int, function: Callable[..., T], *arguments: object) -> T:
        """Have that rank call a module's function. Any thread may ask."""
        answer: T = self._request(rank, "request", function, arguments)
        return answer

    def claim(self, keeper: int, name: str) -> bool:
        """True for the first rank that asks the `keeper` for that name."""
        if keeper != self.rank:
            return bool(self._request(keeper, "claim", name))
        with self._changed:
            is_free = name not in self._claimed
            self._claimed.add(name)
        return is_free

    def _request(self, rank: int, kind: str, *content: object) -> Any:
        answer: Future[Any] = Future()
        with self._changed:
            if self._is_leaving:
                raise RankFailedError("the job has ended")
            self._asked[number := next(self._requests)] = answer
            self._outbox.put((rank, (kind, number, *content)))
        return answer.result()

    def _tell_others(self, *message: object) -> None:
        for rank in range(self.size):
            if rank != self.rank:
                self._outbox.put((rank, message))

    def _leave(self, failure: Exception | None) -> None:
        with self._changed:
            self._is_leaving = True
            if failure and not isinstance(failure, RankFailedError):
                self._failures.append((self.rank, is_refusal(failure)))
                self._tell_others("failure", is_refusal(failure))
            self._changed.wait_for(lambda: not self._asked)
            self._tell_others("farewell")
            self._gone.add(self.rank)

    def _serve(self) -> None:
        """Until every rank has left, since any of them may still need this one's files."""
        from mpi4py import MPI

        status, sending, pause = MPI.Status(), list[Any](), _SHORTEST_PAUSE
        try:
            while len(self._gone) < self.size or sending or not self._outbox.empty():
                with suppress(queue.Empty):
                    rank, message = self._outbox.get(timeout=pause)
                    sending.append(self._mpi.isend(message, rank))
                    pause = 0
                while found := self._mpi.improbe(status=status):
                    self._handle(status.source, *found.recv())
                    pause = 0
                sending = [each for each in sending if not each.Test()]
                is_waiting = self._is_gathering or self._is_leaving
                longest = _WAITING_PAUSE if is_waiting else _WORKING_PAUSE
                longest = _SHORTEST_PAUSE if self._asked or sending else longest
                pause = min(max(pause * 1.25, _SHORTEST_PAUSE), longest)
        except BaseException as error:  # the other ranks would wait for ever
            threading.excepthook(threading.ExceptHookArgs([type(error), error, None, None]))
            self._mpi.Abort(1)

    def _handle(self, sender: int, kind: str, *content: Any) -> None:
        if kind == "claim":
            self._outbox.put((sender, ("answer", content[0], self.claim(self.rank, content[1]))))
            return
        if kind == "request":
            number, function, arguments = content
            try:
                self._outbox.put((sender, ("answer", number, function(*arguments))))
            except Exception as error:
                self._outbox.put((sender, ("error", number, error)))
            return
        with self._changed:
            if kind == "answer":
                self._asked.pop(content[0]).set_result(content[1])
            elif kind == "error":
                self._asked.pop(content[0]).set_exception(content[1])
            elif kind == "value":
                self._gathered[content[0]][sender] = content[1]
            elif kind == "failure":
                self._failures.append((sender, content[0]))
            else:
                self._gone.add(sender)
            self._changed.notify_all()

    @contextmanager
    def together(self) -> Iterator[None]:
        """No rank leaves the block before all have, and each raises if any has failed."""
        server = threading.Thread(target=self._serve, daemon=True)
        if self._mpi:
            server.start()
        failure = None
        # After a signal, which is no Exception, no rank can be waited for.
        with aborting_on_failure() if self._mpi else nullcontext():
            try:
                yield
            except Exception as error:
                failure = error
            self._leave(failure)
            if self._mpi:
                server.join()
                self._mpi.Free()
        if failure:
            raise failure
        self.check()


def team_of(world: World | None) -> Team:
    mpi = joined_mpi(world.size) if world and world.size > 1 else None
    return Team(mpi and mpi.Dup())


def is_refusal(error: BaseException) -> bool:
    """Not a failure of the disk, the network or the machine, which may pass."""
    return isinstance(error, GenarrayError) and not isinstance(error.__cause__, OSError)
