"""Finding, running and timing the programs under test."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

from benchmarks.report import Absent
from benchmarks.workloads import WORKLOADS, Cohort, prepare

T = TypeVar("T")
Argument = str | Path

# The program by which each tool is found.
PROGRAMS = {
    "genarray": "genarray",
    "bcftools": "bcftools",
    "tabix": "tabix",
    "genomicsdb": "vcf2genomicsdb",
    "glnexus": "glnexus_cli",
    "plink2": "plink2",
    "bio2zarr": "vcf2zarr",
}
PEERS = [tool for tool in PROGRAMS if tool != "genarray"]


class ToolError(Exception):
    """A program failed, or gave a wrong answer."""


class Usage(NamedTuple):
    seconds: float
    peak_bytes: int

    def then(self, later: "Usage") -> "Usage":
        return Usage(self.seconds + later.seconds, max(self.peak_bytes, later.peak_bytes))


@dataclass(frozen=True)
class Bench:
    """What a job may use: a folder that is deleted after it, the chosen peers, and any cohort."""

    work: Path
    scale: float
    scratch: Path
    peers: Collection[str]
    cores: list[int] = field(default_factory=lambda: sorted(os.sched_getaffinity(0)))

    def cohort(self, workload: str) -> Cohort:
        return prepare(WORKLOADS[workload].scaled(self.scale), self.work)

    def attempt(self, tool: str, measure: Callable[[], T]) -> T | Absent:
        if tool in PEERS and tool not in self.peers:
            return Absent.skipped(f"{tool} was not chosen")
        if tool in PEERS and not find(PROGRAMS[tool]):
            return Absent.skipped(f"{PROGRAMS[tool]} is not installed")
        try:
            return measure()
        except ToolError as error:
            return Absent.failed(f"{tool}: {error}")


def find(program: Argument) -> str | None:
    """This Python's own scripts come first, whether or not its environment is activated."""
    folders = [str(Path(sys.executable).parent), *os.get_exec_path()]
    return shutil.which(program, path=os.pathsep.join(folders))


def locate(program: Argument) -> str:
    if path := find(program):
        return path
    raise ToolError(f"{program} is not installed")


def output_of(program: Argument, *arguments: Argument) -> str:
    done = subprocess.run([locate(program), *arguments], capture_output=True, text=True)
    if done.returncode:
        sys.stderr.write(done.stderr)
        last_words = done.stderr.strip().rpartition("\n")[2]
        raise ToolError(f"exit status {done.returncode}: {last_words}")
    return done.stdout


def timed(program: Argument, *arguments: Argument) -> Usage:
    """Measure a whole process, discarding its output."""
    stopwatch = Path(__file__).with_name("stopwatch.py")
    seconds, peak = output_of(sys.executable, "-IS", stopwatch, locate(program), *arguments).split()
    return Usage(float(seconds), int(peak))


def python_output(*arguments: Argument) -> str:
    """Run a Python that imports the installed genarray, wherever the working directory is."""
    return output_of(sys.executable, "-P", *arguments)


def version(tool: str) -> str:
    if not find(PROGRAMS[tool]):
        return "not installed"
    try:
        found = re.search(r"\d+(\.\d+)+", output_of(PROGRAMS[tool], "--version"))
    except ToolError:
        found = None
    return found[0] if found else "of unknown version"
