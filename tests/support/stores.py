"""What tests ask of a workspace as a whole."""

import re
import subprocess
import sys
import time
import warnings
from datetime import timedelta
from pathlib import Path

import genarray

GENARRAY = Path(sys.executable).with_name("genarray")
NOW = timedelta(0)


def latest(workspace):
    return genarray.open(workspace).info()["snapshots"][str(workspace)]


def segments_in_use(workspace):
    return {Path(uri).parent for uri in genarray.open(workspace).info()["arrays"]}


def segments_on_disk(workspace):
    return set(workspace.glob("*/segment-*"))


def contents(workspace):
    """Every call of every complete sample."""
    with warnings.catch_warnings(action="ignore", category=genarray.GenarrayWarning):
        return genarray.open(workspace).calls().to_pylist()


def states(workspace, **options):
    return [(entry.rank, entry.state) for entry in genarray.status(workspace, **options)]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def launcher_command(path):
    version = subprocess.run([path, "--version"], capture_output=True, text=True, check=True)
    is_open_mpi = re.search("Open MPI|OpenRTE", version.stdout)
    return [path, *(["--allow-run-as-root", "--oversubscribe"] if is_open_mpi else [])]
