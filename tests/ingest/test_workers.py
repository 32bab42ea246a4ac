"""`status`, `load --claim`, and several commands at once."""

import json
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.files import run_genarray, write_loader, write_vcf
from support.small_cohort import (
    BEGINS,
    CONTIGS,
    assert_answers,
    gvcf,
    header,
    spoiled,
    tree,
    twin_of,
    variant,
    write_gvcfs,
)
from support.stores import GENARRAY, launcher_command, segments_in_use, segments_on_disk, states

import genarray

pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")

# It stops itself, heartbeat and all, between writing its second segment and committing that.
PAUSING_WORKER = """
import itertools, os, signal, sys
import genarray
from genarray.ingest import staging
from genarray.runtime.tuning import Tuning

write_segment, calls = staging.write_segment, itertools.count()

def pause(*arguments):
    segment = write_segment(*arguments)
    if next(calls) == 1:
        print(flush=True)
        os.kill(os.getpid(), signal.SIGSTOP)
    return segment

staging.write_segment = pause
sizes = Tuning(chunk_bytes=200, segment_bytes=600)
report = genarray.load_files(sys.argv[1], claim=True, threads=1, _tuning=sizes)
print(report.loaded, report.records)
"""


@pytest.fixture
def loader(tmp_path):
    return write_loader(tmp_path, write_gvcfs(tmp_path, "ABC"), CONTIGS, BEGINS)


@pytest.fixture
def workspace(tmp_path):
    return tmp_path / "workspace"


@contextmanager
def paused_worker(loader):
    command = [sys.executable, "-c", PAUSING_WORKER, loader]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as worker:
        try:
            worker.stdout.readline()
            yield worker
        finally:
            worker.kill()


def at_once(*commands):
    jobs = [
        subprocess.Popen([GENARRAY, *each], stderr=subprocess.PIPE, text=True) for each in commands
    ]
    return [(job.communicate(timeout=120)[1], job.returncode)[::-1] for job in jobs]


def published_ranks(workspace):
    return sorted(
        each["rank"] for each in genarray.history(workspace) if each["action"] == "publish"
    )


def test_status_follows_a_load(loader, workspace):
    assert states(loader) == [(0, "pending"), (1, "pending"), (2, "pending")]
    genarray.load_files(loader, rank=2)
    with paused_worker(loader) as worker:
        assert states(workspace) == [(0, "running"), (1, "pending"), (2, "done")]
        running = json.loads(run_genarray("status", workspace, "--json").stdout)[0]
        assert (running["host"], running["samples_left"]) == (socket.gethostname(), [*"ABC"])
        assert running["heartbeat"] and running["progress"] is not None
        assert "no heartbeat" in genarray.status(workspace, patience=0)[0].reason
    *lines, command = run_genarray("status", workspace, cwd="/").stdout.splitlines()
    assert lines[0].startswith(f"partition 0: crashed on {socket.gethostname()} at ")
    assert f"its process, {worker.pid}, was killed" in lines[0]
    subprocess.run(command, shell=True, check=True)
    assert run_genarray("status", loader).stdout == "".join(
        f"partition {n}: done\n" for n in range(3)
    )
    assert list(workspace.glob("log/workers/*")) == []


def test_status_of_an_init_and_of_bad_data(tmp_path):
    store = tmp_path / "my store; echo"
    files = write_gvcfs(tmp_path, "AB")
    for arguments in [files[0], "--partitions", 2], [files[1], "--append"]:
        run_genarray("init", store, *arguments)
        assert states(store) == [(0, "pending"), (1, "pending")]
        subprocess.run(genarray.status(store)[0].command, shell=True, check=True)
        assert states(store) == [(0, "done"), (1, "done")]
    run_genarray("add", store, write_vcf(tmp_path / "C.vcf", spoiled(gvcf("C"))))
    assert {(e.state, "C.vcf" in e.reason) for e in genarray.status(store)} == {("crashed", True)}


def test_workers_share_out_the_partitions(tmp_path, workspace):
    loader = write_loader(tmp_path, write_gvcfs(tmp_path, "ABC"), CONTIGS, range(0, 2000, 100))
    results = at_once(*[["load", loader, "--claim"]] * 3)
    assert [status for status, _ in results] == [0] * 3, results
    assert published_ranks(workspace) == list(range(20))
    assert_answers(workspace, twin_of("ABC"))


def test_a_killed_worker_s_partition_is_resumed_at_once(loader, workspace):
    with paused_worker(loader):
        pass
    report = genarray.load_files(loader, claim=True, patience=3600)
    assert (report.loaded, report.records < len(twin_of("ABC").records)) == ([0, 1, 2], True)
    assert_answers(workspace, twin_of("ABC"))


def test_a_worker_that_was_only_slow_commits_nothing_more(loader, workspace):
    with paused_worker(loader) as worker:
        assert genarray.load_files(loader, claim=True, patience=2, threads=1).loaded == [0, 1, 2]
        worker.send_signal(signal.SIGCONT)
        assert (worker.stdout.read(), worker.wait()) == ("[] 0\n", 0)
    claims = [each["rank"] for each in genarray.history(workspace) if each["action"] == "claim"]
    assert (claims, published_ranks(workspace)) == ([0, 1, 2, 0], [0, 1, 2])
    assert segments_on_disk(workspace) == segments_in_use(workspace)
    assert_answers(workspace, twin_of("ABC"))


def test_adds_of_different_samples_all_succeed(tmp_path, workspace):
    results = at_once(*(["add", workspace, path] for path in write_gvcfs(tmp_path, "ABCD")))
    assert [status for status, _ in results] == [0] * 4, results
    store = genarray.open(workspace)
    assert sorted(store.sample_rows.values()) == [0, 1, 2, 3]
    assert_answers(store, twin_of(store.samples))
    listed = json.loads((workspace / "callsets.json").read_text())["callsets"]
    assert {each["sample_name"]: each["row_idx"] for each in listed} == store.sample_rows


@pytest.mark.parametrize("first", [0, 1])
def test_of_two_versions_that_each_have_a_partition_one_wins(tmp_path, workspace, first):
    texts = [gvcf("A"), gvcf("B").replace("FORMAT\tB", "FORMAT\tA")]
    loaders = [
        write_loader(
            tmp_path / str(n),
            [write_vcf(tmp_path / f"{n}.vcf", text)],
            CONTIGS,
            (0, 1000),
            workspace=workspace,
        )
        for n, text in enumerate(texts)
    ]
    for rank, loader in enumerate(loaders):
        genarray.load_files(loader, rank=rank)
    with pytest.raises(genarray.ConflictError, match="sample A is in"):
        genarray.load_files(loaders[first])
    genarray.load_files(loaders[1 - first])
    assert_answers(workspace, twin_of("A", [texts[1 - first]]))


def test_of_two_adds_of_one_sample_one_is_told(tmp_path, workspace):
    texts = [gvcf(name).replace(f"FORMAT\t{name}", "FORMAT\tA") for name in "XY"]
    paths = [write_vcf(tmp_path / f"{n}.vcf", text, "tbi") for n, text in enumerate(texts)]
    results = at_once(*(["add", workspace, path, "--partitions", "4"] for path in paths))
    statuses = [status for status, _ in results]
    assert sorted(statuses) == [0, 1], results
    assert "the sample A is in" in results[statuses.index(1)][1]
    assert_answers(workspace, twin_of("A", [texts[statuses.index(0)]]))


def test_hosts_that_share_nothing(tmp_path, program):
    """Each rank's folder has its split inputs, and a workspace of the same relative name."""
    files = write_gvcfs(tmp_path / "inputs", "ABC")
    loader = write_loader(tmp_path / "inputs", files, CONTIGS, BEGINS)
    genarray.load_files(loader, ub_row_idx=1)
    query = tmp_path / "query.json"
    query.write_text(json.dumps({"scan_full": True}))
    asked = ["query", "-j", query, "--print-csv", "-l"]
    without_c = run_genarray(*asked, loader).stdout
    genarray.load_files(loader)
    expected = run_genarray(*asked, loader).stdout
    hosts = genarray.split_files(loader, tmp_path / "hosts")
    (tmp_path / "inputs").rename(tmp_path / "gone")
    for host in hosts:
        settings = (host / "loader.json").read_text()
        (host / "loader.json").write_text(
            settings.replace(f"{tmp_path}/inputs/workspace", "workspace")
        )

    def on_every_host(*arguments):
        ranks = [
            word for host in hosts for word in (":", "-n", "1", "-wdir", host, GENARRAY, *arguments)
        ]
        command = [*launcher_command(program("mpirun")), *ranks[1:]]
        return subprocess.check_output(command, text=True, timeout=120)

    on_every_host("load", "loader.json")
    assert [len(segments_on_disk(host / "workspace")) for host in hosts] == [1, 1, 1]
    assert on_every_host(*asked, "loader.json") == expected != without_c
    assert sorted(on_every_host("status", "loader.json").splitlines()) == [
        f"partition {n}: done" for n in range(3)
    ]
    on_every_host("remove", "loader.json", "C")
    on_every_host("compact", "loader.json")
    on_every_host("vacuum", "loader.json", "--now")
    on_every_host("verify", "loader.json")
    assert on_every_host(*asked, "loader.json") == without_c


@pytest.fixture
def interrupted(tmp_path, monkeypatch):
    """A is in. The add of B, and of J and K from one file, did only its first partition."""
    joint = header("J\tK") + variant("chr1", 7).rstrip() + "\t1|1:0,9,0:9:30\n"
    first, *others = *write_gvcfs(tmp_path, "AB"), write_vcf(tmp_path / "joint.vcf", joint)
    genarray.add_files(tmp_path / "store", [first])
    with monkeypatch.context() as patch:
        patch.setenv("PMI_RANK", "0")
        patch.setenv("PMI_SIZE", "3")
        genarray.add_files(tmp_path / "store", others)
    return tmp_path / "store"


@pytest.mark.parametrize("removed", ["B", "K"])
def test_resuming_brings_back_no_removed_sample(interrupted, removed):
    assert states(interrupted) == [(0, "done"), (1, "pending"), (2, "pending")]
    genarray.remove_samples(interrupted, removed)
    (interrupted.parent / f"{removed}.g.vcf.gz").unlink(missing_ok=True)
    subprocess.run(genarray.status(interrupted)[1].command, shell=True, check=True)
    assert genarray.open(interrupted).samples == [name for name in "ABJK" if name != removed]
    assert {state for _, state in states(interrupted)} == {"done"}
    assert genarray.resume_adds(interrupted) == []
    with pytest.raises(genarray.QueryError, match="it was removed"):
        genarray.open(interrupted).calls(samples=removed)


def test_a_copy_of_a_store_never_acts_on_the_original(interrupted):
    copy, before = shutil.copytree(interrupted, interrupted.with_name("copy")), tree(interrupted)
    subprocess.run(genarray.status(copy)[1].command, shell=True, check=True)
    shutil.copy(interrupted / "loader.json", copy)
    genarray.remove_samples(copy / "loader.json", "A")
    assert genarray.open(copy / "loader.json").samples == ["B", "J", "K"]
    assert tree(interrupted) == before


def test_a_mistyped_url_or_rank_is_refused(interrupted):
    with pytest.raises(genarray.ConfigError, match="two slashes"):
        genarray.add_files("s3:/lab/cohort", [])
    with pytest.raises(genarray.ConfigError, match="no rank 9"):
        genarray.compact(interrupted, rank=9)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_program_whose_name_the_kernel_cuts_within_a_letter_loads(tmp_path, workspace):
    name, own = Path("/proc/self/comm"), Path("/proc/self/comm").read_bytes().rstrip()
    name.write_bytes("загрузка.py".encode())
    try:
        genarray.add_files(workspace, write_gvcfs(tmp_path, "A"))
    finally:
        name.write_bytes(own)
    assert_answers(workspace, twin_of("A"))
