"""Which partitions fall to this process."""

from genarray.core.errors import ConfigError
from genarray.runtime.launcher import launched_world


def own_ranks(partitions: int, rank: int | None, origin: str) -> list[int]:
    """That of `rank`, else a launcher's share of them, else all."""
    if rank is None:
        world = launched_world()
        return list(range(world.rank, partitions, world.size) if world else range(partitions))
    if not 0 <= rank < partitions:
        raise ConfigError(
            f"{origin}: there is no rank {rank}; it has {partitions} partitions, "
            f"so the ranks are 0 to {partitions - 1}"
        )
    return [rank]
