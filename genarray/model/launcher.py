"""Which rank this process is."""

import importlib.util
import os
import warnings
from dataclasses import dataclass

from genarray.model.errors import GenarrayError, GenarrayWarning

# Each launcher's variables for the rank, the number of ranks, and the number on this node.
# Slurm is last, since mpirun inside a job inherits the variables of the step that started it.
_LAUNCHERS = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"),
    ("PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS_PER_NODE"),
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
    environment = os.environ
    for rank, size, on_node in _LAUNCHERS:
        if rank in environment and size in environment:
            count = int(environment[size])
            return World(int(environment[rank]), count, int(environment.get(on_node, count)))
    return None


def launched_world() -> World | None:
    """The same, but asking MPI if the launcher states only the rank."""
    variable = next((name for name in _RANK_WITHOUT_SIZE if name in os.environ), None)
    return stated_world() or (_world_from_mpi(variable) if variable else None)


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
