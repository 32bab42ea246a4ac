"""How much of its node a rank may use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from genarray.core.errors import GenarrayError
from genarray.runtime.threads import usable_cores
from genarray.runtime.tuning import MIB, Tuning

DEFAULT_MEMORY = 512 * MIB
MIN_MEMORY = 256 * MIB

# What the interpreter, its libraries and the open files take before any data is held.
_OVERHEAD = 160 * MIB
# Writing holds the batches, their sorted copy, and TileDB's tiles before and after compression.
_COPIES = 5
_OPEN_SHARE = 4
# Past this, threads reading the files of one partition only wait for the segment to be written.
_MAX_THREADS_PER_PARTITION = 8

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, which is nameless in version 2 of control groups: its folder and its file.
_LIMIT_FILES = {"": ("", "memory.max"), "memory": ("memory", "memory.limit_in_bytes")}


@dataclass(frozen=True)
class Resources:
    workers: int  # partitions loaded at once
    threads: int  # for each of them
    memory: int  # likewise

    def fitted(self, tuning: Tuning) -> Tuning:
        spare = self.memory - _OVERHEAD
        return replace(
            tuning,
            batch_bytes=min(tuning.batch_bytes, spare // _COPIES),
            open_bytes=min(tuning.open_bytes, spare // _OPEN_SHARE),
        )


def budget_for(partitions: int, on_node: int, threads: int | None, memory: int | None) -> Resources:
    """`threads` and `memory` are the user's limits for this process."""
    threads = threads or usable_cores(on_node)
    if memory is None:
        half_of_node = node_memory() // 2
        wanted = DEFAULT_MEMORY * (1 if on_node > 1 else min(threads, partitions))
        memory = max(min(wanted, half_of_node // on_node), MIN_MEMORY)
    elif memory < MIN_MEMORY:
        raise GenarrayError(f"a load needs at least {MIN_MEMORY // MIB} MiB of memory")
    workers = max(min(threads, partitions, memory // MIN_MEMORY), 1)
    return Resources(
        workers, min(threads // workers, _MAX_THREADS_PER_PARTITION), memory // workers
    )


@cache
def keep_freed_memory() -> None:
    """Or else each step of a query faults its arrays in anew, which takes a fifth of its time.

    glibc keeps twice as much as the largest block that it has seen freed, up to this size.
    """
    bytes(31 * MIB)


def node_memory() -> int:
    """What is installed, or less if a job or a container has a limit."""
    return min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *_memory_limits()])


def _memory_limits() -> Iterator[int]:
    """Those of a batch job or a container, which is killed long before its node is full."""
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controller, name = line.split(":", 2)
            if controller in _LIMIT_FILES:
                (folder, file), own = _LIMIT_FILES[controller], Path(name.lstrip("/"))
                for group in own, *own.parents:
                    with suppress(OSError, ValueError):  # "max" is no limit
                        yield int((_GROUPS / folder / group / file).read_text())
