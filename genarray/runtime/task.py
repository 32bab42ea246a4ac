"""Whether the launcher chose this process's arguments, or a script that runs on each rank did.

A launcher gives every rank the same command. A script may give each rank its own, or run a
command on one rank only, so no other rank can be relied on to do that work.
"""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

_PROCESSES = Path("/proc")


class _Process(NamedTuple):
    id: int
    parent: int
    command: list[str]
    environment: dict[str, str]  # as it was started with


def is_launched_with(arguments: Sequence[str], variables: Collection[str]) -> bool:
    """`variables` tell the ranks apart. A wrapper such as `time` hands the arguments on."""
    if (task := _process(os.getpid())) is None:
        return os.getpgrp() == os.getpid()  # mpirun gives each rank a group of its own
    own = [task.environment.get(name) for name in variables]
    while (parent := _process(task.parent)) and own == [*map(parent.environment.get, variables)]:
        task = parent
    return task.command[-len(arguments) :] == [*arguments] and not _has_replaced_bash(task, parent)


def status_fields(process: int) -> list[str]:
    """Those of /proc/N/stat after the name, which may be any bytes: the state, the parent, ..."""
    return (_PROCESSES / str(process) / "stat").read_bytes().rpartition(b")")[2].decode().split()


def _has_replaced_bash(task: _Process, launcher: _Process | None) -> bool:
    """`bash -c` becomes its last command, after naming that in the variable `_`."""
    named = task.environment.get("_", "")
    if launcher and launcher.environment.get("_") == named:
        return False
    # The second word is the script, if the first is its interpreter.
    return os.path.basename(named) in map(os.path.basename, task.command[:2])


def _process(number: int) -> _Process | None:
    """None if it cannot be seen, as Slurm's daemon cannot."""
    folder = _PROCESSES / str(number)
    try:
        parent = int(status_fields(number)[1])
        command, settings = (
            os.fsdecode((folder / name).read_bytes()).split("\0")[:-1]
            for name in ("cmdline", "environ")
        )
    except OSError:
        return None
    return _Process(number, parent, command, dict(each.partition("=")[::2] for each in settings))
