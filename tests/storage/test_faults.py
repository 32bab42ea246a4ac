"""Whatever fails, and whenever, the store is as before or as after, and a rerun finishes."""

import errno
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
import warnings
from contextlib import contextmanager, suppress
from itertools import count, product
from pathlib import Path

import pytest
from support.failures import assert_survives_each_failure, assert_survives_kills, prepared
from support.files import run_genarray, write_loader
from support.small_cohort import CONTIGS, assert_answers, twin_of, write_gvcfs
from support.stores import (
    GENARRAY,
    contents,
    launcher_command,
    segments_in_use,
    segments_on_disk,
    states,
    wait_until,
)

import genarray
from genarray.storage.log.commits import Log
from genarray.storage.segment.arrays import ArrayWriter

CHANGES = {"os.link", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "tiledb.write"}
READS = {"open", "os.listdir", "os.scandir"}


class Faults:
    """Python announces every file operation to an audit hook, which may refuse it."""

    folder = None

    def __init__(self):
        sys.addaudithook(self.hear)

    def hear(self, event, arguments):
        if self.folder is None or event not in CHANGES | READS:
            return
        path = str(arguments[0])
        # shutil.rmtree names files by their folder's descriptor.
        if not (path.startswith(self.folder) or (event in CHANGES and not path.startswith("/"))):
            return
        # A file that is opened with no mode is opened to be synced.
        is_change = event in CHANGES or (event == "open" and arguments[1] != "r")
        if self.is_fatal and self.has_struck:
            raise OSError(errno.EIO, "the process is dead", path)
        # A read that fails within a segment is like the next write failing.
        if (is_change or not (self.is_fatal or "/segment-" in path)) and next(
            self.numbers
        ) == self.nth:
            self.has_struck = True
            raise OSError(errno.ENOSPC, "injected", path)

    @contextmanager
    def failing(self, folder, nth, is_fatal):
        """After a fatal fault no clean-up works either, as after a kill."""
        self.nth, self.is_fatal, self.numbers, self.has_struck = nth, is_fatal, count(), False
        self.folder = str(folder)
        try:
            with suppress(OSError, genarray.GenarrayError):
                yield
        finally:
            self.folder = None


@pytest.fixture(scope="module")
def faults():
    append = ArrayWriter.append

    def announced(writer, *arguments):
        append(writer, *arguments)
        sys.audit("tiledb.write", str(writer._folder))

    found = Faults()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ArrayWriter, "append", announced)
        # Only the order of the operations matters here, and syncing would take most of the time.
        patch.setattr(os, "fsync", lambda _: None)
        yield found


@pytest.mark.parametrize(
    ("job", "is_fatal", "is_mixed"),
    [
        *product(["add", "remove", "compact", "vacuum"], [False, True], [False]),
        *product(["replace", "rename"], [True], [False]),
        *product(["add", "compact", "vacuum"], [True], [True]),
    ],
)
def test_the_nth_storage_operation_fails(faults, tmp_path, monkeypatch, job, is_fatal, is_mixed):
    workspace, original = tmp_path / "store", tmp_path / "original"
    run = prepared(job, tmp_path, workspace, is_mixed)
    shutil.copytree(workspace, original)

    @contextmanager
    def failing(nth):
        shutil.rmtree(workspace)
        shutil.copytree(original, workspace, copy_function=os.link)
        with faults.failing(workspace, nth, is_fatal):
            yield lambda: faults.has_struck

    assert_survives_each_failure(job, run, workspace, failing, monkeypatch)


@pytest.mark.parametrize("job", ["add", "compact"])
def test_kill_9_in_a_mixed_store(tmp_path, job):
    assert_survives_kills(job, tmp_path, tmp_path / "store")


def test_a_disk_that_fills_up(tmp_path):
    workspace, (first, second) = tmp_path / "store", write_gvcfs(tmp_path, "AB")
    genarray.add_files(workspace, [first])
    failures = []
    for limit in 0, 600, 1500, 3000:
        done = subprocess.run(
            [GENARRAY, "add", workspace, second],
            preexec_fn=lambda limit=limit: resource.setrlimit(
                resource.RLIMIT_FSIZE, (limit, limit)
            ),
            capture_output=True,
            text=True,
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        )
        assert (done.returncode, "File too large" in done.stderr) == (1, True), done.stderr
        said = rf"genarray: error: {re.escape(str(workspace))}\S+: File too large; .*make room.*\n"
        assert re.fullmatch(said, done.stderr)
        assert contents(workspace) == twin_of("A").calls()
        failures += genarray.status(workspace)
    assert (failures[-1].state, "File too large" in failures[-1].reason) == ("crashed", True)
    subprocess.run(failures[-1].command, shell=True, check=True)
    assert_answers(workspace, twin_of("AB"))


LOAD_IN_SMALL_SEGMENTS = """
import sys, genarray
from genarray.runtime.tuning import Tuning
genarray.load_files(sys.argv[1], _tuning=Tuning(chunk_bytes=200, segment_bytes=600))
"""


@pytest.mark.parametrize("seed", range(int(os.environ.get("GENARRAY_TEST_SEEDS", "12")) // 12))
def test_kill_9_at_random_moments_under_mpirun(tmp_path, program, seed):
    rng, samples = random.Random(seed), "ABCDEFGHIJKLMNOP"
    files, workspace = write_gvcfs(tmp_path, samples), tmp_path / "workspace"
    loader = write_loader(tmp_path, files, CONTIGS, (0, 700, 1400))
    genarray.load_files(loader, ub_row_idx=1)
    before, after = contents(workspace), twin_of(samples).calls()
    mpirun = [*launcher_command(program("mpirun")), "-n", "3"]
    log, kills = Log(workspace), 0
    while kills < 4 and states(loader) != [(rank, "done") for rank in range(3)]:
        goal = log.look(lambda state: state.commit) + rng.randint(3, 20)
        command = [*mpirun, sys.executable, "-c", LOAD_IN_SMALL_SEGMENTS, loader]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
            wait_until(
                lambda job=job, goal=goal: (
                    log.look(lambda s: s.commit) >= goal or job.poll() is not None
                )
            )
            time.sleep(rng.uniform(0, 0.02))
            for process in descendants(job.pid):
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)
            job.kill()
        wait_until(lambda: all(state != "running" for _, state in states(loader)))
        kills += any("was killed" in (each.reason or "") for each in genarray.status(loader))
        assert contents(workspace) in (before, after)
    assert kills >= 2
    drafts = log.look(
        lambda state: [part for ranks in state.drafts.values() for part in ranks.values()]
    )
    staged = {workspace / segment.path for draft in drafts for segment in draft.segments}
    subprocess.run([*mpirun, GENARRAY, "load", loader], check=True, timeout=120)
    with warnings.catch_warnings(action="error"):
        assert_answers(workspace, twin_of(samples))
    assert staged <= segments_in_use(workspace)
    assert run_genarray("verify", workspace).returncode == 0
    genarray.vacuum(workspace)
    assert segments_on_disk(workspace) == segments_in_use(workspace)


def descendants(process):
    parents = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parents[int(path.parent.name)] = int(path.read_text().rpartition(")")[2].split()[1])
    found = [process]
    for member in found:
        found += [child for child, parent in parents.items() if parent == member]
    return found[:0:-1]
