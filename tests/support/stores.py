"""What tests ask of a workspace as a whole."""

import json
import re
import subprocess
import sys
import tarfile
import time
import warnings
from datetime import timedelta
from pathlib import Path

import genarray
from genarray.fs.locations import location_of

GENARRAY = Path(sys.executable).with_name("genarray")
NOW = timedelta(0)


def latest(workspace):
    return genarray.open(workspace).info()["snapshots"][str(workspace)]


def segments_in_use(workspace):
    return {location_of(uri).parent for uri in genarray.open(workspace).info()["arrays"]}


def segments_on_disk(workspace):
    if isinstance(workspace, Path):
        return set(workspace.glob("*/segment-*"))
    found = (re.match("[^/]+/segment-[^/]+", name) for name in workspace.sizes())
    return {workspace / match[0] for match in found if match}


def fixture_store(folder, name):
    """A store that tests/formats/make.py made."""
    with tarfile.open(Path(__file__).parents[1] / f"formats/{name}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "store"


def segment_formats(workspace):
    manifests = (each / "manifest.json" for each in segments_in_use(workspace))
    return {json.loads(each.read_bytes()).get("format", 1) for each in manifests}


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
