"""Which rank this process is, and which partitions fall to it."""

import importlib.util
import os
import re
import warnings
from dataclasses import dataclass

from genarray.core.errors import ConfigError, GenarrayError, GenarrayWarning

# Each launcher's variables for the rank, the number of ranks, and the number on this node.
# Slurm is last, since mpirun inside a job inherits the variables of the step that started it.
_LAUNCHERS = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"),
    ("PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", ""),
]
_RANK_WITHOUT_SIZE = ("PMIX_RANK", "PALS_RANKID", "PMI_ID", "PMI_RANK")


@dataclass(frozen=True)
class World:
    rank: int
    size: int
    on_node: int


def stated_world() -> World | None:
    """What the launcher's environment says, or None.

    Ranks never exchange messages while loading. Asking the launcher and not an MPI library means
    that the two cannot mismatch, and that no rank can wait for one that has died.
    """
    if _is_typed_in_a_step():
        return None
    environment = os.environ
    for rank, size, on_node in _LAUNCHERS:
        if rank in environment and size in environment:
            if rank == "SLURM_PROCID" and _is_under_mpirun():
                break  # that step is of mpirun's own helpers, one on each node
            count = int(environment[size])
            here = int(environment.get(on_node) or _slurm_tasks_on_node(count) or count)
            return World(int(environment[rank]), count, here)
    return None


def ranks_on_node() -> int:
    world = stated_world()
    return world.on_node if world else 1


def launched_world() -> World | None:
    """The same, but asking MPI if the launcher states only the rank."""
    variable = next((name for name in _RANK_WITHOUT_SIZE if name in os.environ), None)
    if variable is None or _is_typed_in_a_step():
        return stated_world()
    return stated_world() or _world_from_mpi(variable)


def own_ranks(partitions: int, rank: int | None, origin: str) -> list[int]:
    """That of `rank`, else those that fall to it under a launcher, else all."""
    if rank is None:
        world = launched_world()
        return list(range(world.rank, partitions, world.size) if world else range(partitions))
    if not 0 <= rank < partitions:
        raise ConfigError(
            f"{origin}: there is no rank {rank}; it has {partitions} partitions, "
            f"so the ranks are 0 to {partitions - 1}"
        )
    return [rank]


def _is_under_mpirun() -> bool:
    """srun sets none of these, even where it sets PMI_RANK."""
    return any(on_node in os.environ for *_, on_node in _LAUNCHERS if on_node)


def _is_typed_in_a_step() -> bool:
    """The shell of `srun -n 8 --pty bash` is task 0 of 8, but a command typed there runs alone."""
    if "SLURM_PTY_PORT" not in os.environ or _is_under_mpirun() or os.getsid(0) == os.getpid():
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


def _world_from_mpi(variable: str) -> World:
    advice = "give each process its own --rank"
    if importlib.util.find_spec("mpi4py"):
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
    world = MPI.COMM_WORLD
    if world.rank != int(os.environ[variable]):
        raise GenarrayError(
            f"the launcher calls this process rank {os.environ[variable]}, but mpi4py's library "
            f"calls it rank {world.rank} of {world.size}: they do not match; use the library's "
            f"own mpirun, or {advice}"
        )
    found = World(world.rank, world.size, world.Split_type(MPI.COMM_TYPE_SHARED).size)
    # Now, while every rank is here: at exit, a failed rank would wait in it for all the others.
    MPI.Finalize()
    os.environ.update(PMI_RANK=str(found.rank), PMI_SIZE=str(found.size))
    os.environ.update(MPI_LOCALNRANKS=str(found.on_node))
    return found
