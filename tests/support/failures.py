"""Interrupts a job in many places, in a folder or a bucket, and checks the store after each."""

import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import genarray
from genarray.fs.locations import backend
from genarray.storage.log.commits import Log
from support.files import write_vcf
from support.small_cohort import gvcf, write_gvcfs
from support.stores import (
    NOW,
    contents,
    fixture_store,
    segment_formats,
    segments_in_use,
    segments_on_disk,
    wait_until,
)

IN_SMALL_SEGMENTS = """
import sys, genarray
from genarray.runtime.tuning import Tuning
job, store, *files = sys.argv[1:]
sizes = Tuning(chunk_bytes=200, batch_sources=2, batch_bytes=1000, segment_bytes=6000)
if job == "add":
    genarray.add_files(store, files, threads=1, _tuning=sizes)
else:
    genarray.compact(store, threads=1, _tuning=sizes)
"""


def short_gvcf(folder, name, text_of):
    text = gvcf(text_of, ["chr1"], last=200).replace(f"FORMAT\t{text_of}", f"FORMAT\t{name}")
    return write_vcf(folder / f"{name}{text_of}.vcf", text)


def files_of(workspace):
    return {name: (workspace / name).read_bytes() for name in backend(workspace).sizes()}


def put_files(workspace, files):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: backend(workspace / name).overwrite(files[name]), files))


def make_mixed(folder, workspace):
    """The release's store, and then the sample N in today's format."""
    put_files(workspace, files_of(fixture_store(folder / "released", "1-small")))
    genarray.add_files(workspace, [short_gvcf(folder, "N", "N")])
    assert segment_formats(workspace) == {1, 2}


def prepared(job, folder, workspace, is_mixed):
    """Sets the store up, and returns the job."""
    a, b, new, other_b = (short_gvcf(folder, *pair) for pair in ("AA", "BB", "OO", "BX"))
    if is_mixed:
        make_mixed(folder, workspace)
    else:
        genarray.add_files(workspace, [a, b], partitions=2 if job in ("add", "replace") else 1)
    if job in ("compact", "vacuum"):
        genarray.add_files(workspace, [new])
        genarray.remove_samples(workspace, "A")
    if job == "vacuum":
        genarray.compact(workspace)
    return {
        "add": lambda: genarray.add_files(workspace, [new], threads=1),
        "replace": lambda: genarray.add_files(workspace, [other_b], replace=True, threads=1),
        "remove": lambda: genarray.remove_samples(workspace, "A"),
        "rename": lambda: genarray.rename_sample(workspace, "A", "Z"),
        "compact": lambda: genarray.compact(workspace, threads=1),
        "vacuum": lambda: genarray.vacuum(workspace, keep=NOW),
    }[job]


def staged_segments(workspace):
    drafts = Log(workspace).state.all_drafts()
    return {workspace / segment.path for draft in drafts for segment in draft.segments}


def assert_survives_each_failure(job, run, workspace, failing, monkeypatch):
    """`failing(nth)` puts the store back, and gives a test of whether the fault has struck."""
    before = contents(workspace)
    run()
    after, segments = contents(workspace), len(segments_in_use(workspace))
    listed = (workspace / "callsets.json").read_bytes()
    assert (before == after) == (job in ("compact", "vacuum"))
    # The worker that "died" is in truth this process.
    monkeypatch.setattr("genarray.storage.log.workers._start_of", lambda _: str(next(lives)))
    lives = count()

    for nth in count():
        with failing(nth) as has_struck:
            run()
        assert contents(workspace) in (before, after), nth
        staged = staged_segments(workspace)
        run()
        genarray.vacuum(workspace, keep=NOW)
        assert contents(workspace) == after, nth
        in_use = segments_in_use(workspace)
        assert in_use == segments_on_disk(workspace) >= staged, nth
        assert (len(in_use), (workspace / "callsets.json").read_bytes()) == (segments, listed), nth
        if not has_struck():
            break
    assert nth > 5


def assert_survives_kills(job, folder, workspace):
    """Of a mixed store, each soon after the job has begun a further segment."""
    rng, files, whole = random.Random(job), write_gvcfs(folder / "new", "OPQS"), folder / "whole"
    make_mixed(folder, workspace)
    put_files(whole, files_of(workspace))
    before = contents(workspace)
    if job == "add":
        genarray.add_files(whole, files)
    after = contents(whole)
    command = [sys.executable, "-c", IN_SMALL_SEGMENTS, job, str(workspace), *files]
    for _ in range(3):
        goal = len(segments_on_disk(workspace)) + rng.randint(1, 2)
        with subprocess.Popen(command) as child:
            wait_until(
                lambda child=child, goal=goal: (
                    len(segments_on_disk(workspace)) >= goal or child.poll() is not None
                )
            )
            time.sleep(rng.uniform(0, 0.02))
            child.kill()
        assert contents(workspace) in (before, after)
    staged = staged_segments(workspace)
    assert segments_on_disk(workspace) > segments_in_use(workspace)
    subprocess.run(command, check=True)
    genarray.vacuum(workspace, keep=NOW)
    assert contents(workspace) == after
    assert segments_on_disk(workspace) == segments_in_use(workspace) >= staged
    assert segment_formats(workspace) == ({1, 2} if job == "add" else {2})
    assert genarray.verify(workspace).problems == []
