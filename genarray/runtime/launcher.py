"""Which rank this process is, and which partitions fall to it."""

import importlib.util
import os
import re
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field

from genarray.core.errors import ConfigError, GenarrayError, GenarrayWarning, abridged

# Each launcher's variables for the rank, the number of ranks, and the number on this node.
# Slurm is last, since mpirun inside a job inherits the variables of the step that started it.
_LAUNCHERS = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"),
    ("PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", ""),
]
_RANK_WITHOUT_SIZE = ("PMIX_RANK", "PALS_RANKID", "PMI_ID", "PMI_RANK")
_IS_ALONE = ContextVar("is_alone", default=False)
_IS_SAME = ContextVar("is_same", default=False)


class NoShareError(Exception):
    """All of a command that every rank runs falls to the others, and this one has said so."""


@dataclass(frozen=True)
class World:
    rank: int
    size: int
    on_node: int
    variable: str = field(default="", compare=False)  # that gave the rank

    def share(self, partitions: int) -> list[int]:
        return list(range(self.rank, partitions, self.size))

    def tell_share(self, verb: str, own: Collection[int], wanted: Iterable[int]) -> None:
        """Says which of the `wanted` partitions are left, since a stray variable may be the cause.

        A program that runs under a launcher on purpose has done nothing wrong, so it is no warning.
        """
        if self.size == 1:
            return
        left = sorted({*wanted}.difference(own))
        rest = f"left to the other ranks: {listed_partitions(left)}" if left else "none is left"
        sys.stderr.write(
            f"genarray: rank {self.rank}: as one of {self.size} ranks (by {self.variable}), "
            f"this process {verb} {listed_partitions(own)}; {rest}\n"
        )
        sys.stderr.flush()


def listed_partitions(ranks: Collection[int]) -> str:
    return f"partition{'s' * (len(ranks) > 1)} {abridged(ranks)}" if ranks else "no partition"


def stated_world() -> World | None:
    """What the launcher's environment says, or None.

    Ranks never exchange messages while loading. Asking the launcher and not an MPI library means
    that the two cannot mismatch, and that no rank can wait for one that has died.
    """
    if _runs_alone():
        return None
    environment = os.environ
    for rank, size, on_node in _LAUNCHERS:
        if rank in environment and size in environment:
            if rank == "SLURM_PROCID" and _is_under_mpirun():
                break  # that step is of mpirun's own helpers, one on each node
            if rank == "PMI_RANK" and _is_pmi_of_srun():
                continue
            count = int(environment[size])
            here = int(environment.get(on_node) or _slurm_tasks_on_node(count) or count)
            return World(int(environment[rank]), count, here, rank)
    return None


def launched_rank() -> int | None:
    """Unless this process is the only one. No MPI library is asked."""
    if world := stated_world():
        return world.rank if world.size > 1 else None
    rank = os.environ.get(_variable_without_size() or "", "")
    return int(rank) if rank.isdecimal() else None


def all_ranks_run(arguments: Sequence[str]) -> bool:
    """Whether a launcher has given these arguments of this process to each of its ranks."""
    if launched_rank() is None:
        return False
    from genarray.runtime.task import is_launched_with

    names = [name for each in (*_LAUNCHERS, _RANK_WITHOUT_SIZE) for name in each]
    return is_launched_with(arguments, names)


def alone() -> AbstractContextManager[None]:
    """Within the block, this thread shares no work with the launcher's other ranks."""
    return _holding(_IS_ALONE)


def same_on_every_rank() -> AbstractContextManager[None]:
    """Within the block, work that is needed only once may be left to another rank."""
    return _holding(_IS_SAME)


def is_same_on_every_rank() -> bool:
    return _IS_SAME.get() and not _IS_ALONE.get()


@contextmanager
def _holding(condition: ContextVar[bool]) -> Iterator[None]:
    token = condition.set(True)
    try:
        yield
    finally:
        condition.reset(token)


def ranks_on_node() -> int:
    world = stated_world()
    return world.on_node if world else 1


def launched_world(keeps_mpi: bool = False) -> World | None:
    """As `stated_world`, but asking MPI if the launcher states only the rank.

    Unless it `keeps_mpi`, an MPI that was started to ask is then ended, and cannot start again.
    """
    if (variable := _variable_without_size()) is None:
        return stated_world()
    return stated_world() or _world_from_mpi(variable, keeps_mpi)


def is_size_unstated() -> bool:
    """Whether only MPI can tell the number of ranks, and has not been asked yet."""
    return _variable_without_size() is not None and stated_world() is None


def own_ranks(partitions: int, rank: int | None, origin: str) -> list[int]:
    """That of `rank`, else those that fall to it under a launcher, else all."""
    if rank is None:
        world = launched_world()
        return world.share(partitions) if world else list(range(partitions))
    if not 0 <= rank < partitions:
        raise ConfigError(
            f"{origin}: there is no rank {rank}; it has {partitions} partitions, "
            f"so the ranks are 0 to {partitions - 1}"
        )
    return [rank]


def _variable_without_size() -> str | None:
    variable = next((name for name in _RANK_WITHOUT_SIZE if name in os.environ), None)
    return None if variable is None or _runs_alone() else variable


def _is_under_mpirun() -> bool:
    """srun sets none of these, even where it sets PMI_RANK."""
    names = *_LAUNCHERS[0], *_LAUNCHERS[1], "MPI_LOCALNRANKS"
    return any(name in os.environ for name in names)


def _is_pmi_of_srun() -> bool:
    """Slurm's own variables then say the same, or are of a later step."""
    return {"PMI_JOBID", "SLURM_STEP_NUM_TASKS"} <= os.environ.keys() and not _is_under_mpirun()


def _runs_alone() -> bool:
    """Whether it has been told to, or has only inherited the variables of a Slurm step."""
    if _IS_ALONE.get():
        return True
    return not _is_under_mpirun() and (_is_batch_script() or _is_typed_in_a_step())


def _is_batch_script() -> bool:
    """sbatch passes on the variables of the step in which it was run, and makes the script task 0.

    The tasks of an srun in that script have them set anew, so that they agree with each other.
    """
    environment = os.environ
    if environment.get("SLURM_PROCID") != "0" or "SLURM_STEP_NUM_TASKS" not in environment:
        return False
    is_in_batch = environment.get("ENVIRONMENT") == "BATCH"
    if "SLURM_GTIDS" not in environment:  # the tasks on this node, which srun always gives
        return is_in_batch and "SLURM_PTY_PORT" in environment
    if environment["SLURM_GTIDS"] != "0":
        return False
    nodes = int(environment.get("SLURM_STEP_NUM_NODES") or 1)
    size = int(environment["SLURM_STEP_NUM_TASKS"])
    if (_slurm_tasks_on_node(size) or (size if nodes == 1 else 1)) > 1:
        return True
    if nodes > int(environment.get("SLURM_JOB_NUM_NODES") or nodes):
        return True
    # With a task on each node they agree by chance, and only the processes tell.
    for process in environment.get("SLURM_TASK_PID"), os.getppid():
        with suppress(OSError), open(f"/proc/{process}/cmdline", "rb") as command:
            if re.search(rb"/slurm_script\0|^slurmstepd: \[[0-9]+\.batch", command.read()):
                return True
    return False


def _is_typed_in_a_step() -> bool:
    """The shell of `srun -n 8 --pty bash` is task 0 of 8, but a command typed there runs alone."""
    if "SLURM_PTY_PORT" not in os.environ or os.getsid(0) == os.getpid():
        return False
    try:  # the tasks of a further srun inherit the variable, but not the terminal
        os.close(os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True


def _slurm_tasks_on_node(size: int) -> int | None:
    """From a list by node, such as `2(x3),1`, if that is of a step with so many tasks."""
    runs = re.findall(r"([0-9]+)(?:\(x([0-9]+)\))?", os.getenv("SLURM_STEP_TASKS_PER_NODE", ""))
    counts = [int(count) for count, nodes in runs for _ in range(int(nodes or 1))]
    node = int(os.getenv("SLURM_NODEID") or 0)
    return counts[node] if sum(counts) == size and node < len(counts) else None


def _world_from_mpi(variable: str, keeps_mpi: bool) -> World:
    advice = "give each process its own --rank"
    is_started = "mpi4py.MPI" in sys.modules  # by the program, which will go on using it
    if not is_started and importlib.util.find_spec("mpi4py"):
        # Said beforehand, because a library that does not know the launcher kills the process.
        warnings.warn(
            f"the launcher sets {variable} but not the number of ranks, so mpi4py is asked; if its "
            f"library now aborts, use that library's own mpirun, or {advice}",
            GenarrayWarning,
            stacklevel=2,
        )
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise GenarrayError(
            f"the launcher sets {variable} but not the number of ranks, and mpi4py, which could "
            f"tell, does not load ({error}); install mpi4py, or {advice}"
        ) from None
    if MPI.Is_finalized() or not MPI.Is_initialized():
        raise GenarrayError(
            f"the launcher sets {variable} but not the number of ranks, and MPI, which could "
            f"tell, is not running in this program; {advice}"
        )
    world = MPI.COMM_WORLD
    if world.rank != int(os.environ[variable]):
        raise GenarrayError(
            f"the launcher calls this process rank {os.environ[variable]}, but mpi4py's library "
            f"calls it rank {world.rank} of {world.size}: they do not match; use the library's "
            f"own mpirun, or {advice}"
        )
    if is_started:  # the other ranks may be elsewhere, so no collective call can be made
        here = os.getenv("MPI_LOCALNRANKS") or os.getenv("PALS_LOCAL_SIZE") or world.size
        found = World(world.rank, world.size, int(here), variable)
    else:
        found = World(world.rank, world.size, world.Split_type(MPI.COMM_TYPE_SHARED).size, variable)
    if not (is_started or keeps_mpi):
        # Now, while every rank is here: at exit, a failed rank would wait in it for all the others.
        MPI.Finalize()
    os.environ.update(PMI_RANK=str(found.rank), PMI_SIZE=str(found.size))
    os.environ.update(MPI_LOCALNRANKS=str(found.on_node))
    return found
