"""Ranks, partitions, shards and hosts change no byte of a joint callset."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import pytest
from support.files import run_genarray
from support.hosts import BEGINS, CHAIN, CHR1, make_hosts, on_hosts
from support.joint_cohorts import LENGTHS, deepvariant_cohort, gatk_cohort
from support.joint_runs import (
    CONFIGS,
    FINE,
    dying,
    flags_of,
    genotyped,
    hets,
    loaded,
    names_in,
    rows_of,
    run,
    text_of,
)
from support.stores import launcher_command

import genarray
from genarray.genotyping.job import Job
from genarray.genotyping.pieces import cut_job, shares_of
from genarray.scan.request import Selection, make_request
from genarray.scan.snapshot import Snapshot

WITHOUT_MPI4PY = (
    "import sys; sys.modules['mpi4py'] = None; from genarray.cli.main import main; sys.exit(main())"
)


@pytest.fixture(scope="module")
def mpirun(program):
    return launcher_command(program("mpirun"))


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    """Only the last partition has the field XX."""
    folder = tmp_path_factory.mktemp("chain")
    return [hets(folder, name, variants, {180: "x"}) for name, variants in CHAIN.items()]


@pytest.fixture(scope="module")
def whole(tmp_path_factory, chain):
    return loaded(tmp_path_factory.mktemp("whole"), chain, CHR1)


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture(scope="module", params=CONFIGS)
def cohort(request, tmp_path_factory):
    """The method, its files, their store of one partition, and its callset."""
    folder = tmp_path_factory.mktemp(request.param)
    files = (gatk_cohort if request.param == "gatk" else deepvariant_cohort)(folder, 5)
    store = loaded(folder, files, LENGTHS)
    text = genotyped(store, folder / "joint.vcf", config=CONFIGS[request.param])
    assert len(rows_of(text)) > 30
    return request.param, files, store, text


@pytest.mark.parametrize(
    ("axis", "begins"), [("column", [0, 33, 34, 200, 290]), ("row", [0, 1, 2])]
)
def test_pieces_and_shards(cohort, tmp_path, program, monkeypatch, axis, begins):
    method, files, store, expected = cohort
    loader, config = loaded(tmp_path, files, LENGTHS, begins, axis=axis), CONFIGS[method]
    pieces, batches = [], Job.batches
    monkeypatch.setattr(Job, "batches", lambda *given: pieces.append(0) or batches(*given))
    assert genotyped(loader, tmp_path / "a.vcf", config=config, _tuning=FINE) == expected
    assert len(pieces) > len(begins)
    for region in None, ["chr1:20-33", "chr1:36-150", "chr1:205-220", "chr2:30-90"]:
        shards = [tmp_path / f"{rank}.vcf.gz" for rank in range(len(begins))]
        texts = [
            genotyped(loader, path, region, config=config, rank=rank)
            for rank, path in enumerate(shards)
        ]
        text = genotyped(store, tmp_path / "b.vcf", region, config=config)
        assert [row for each in texts for row in rows_of(each)] == rows_of(text)
        assert sum(bool(rows_of(each)) for each in texts) > 1
        assert {each[: each.index("#CHROM")] for each in texts} == {text[: text.index("#CHROM")]}
    assert rows_of(run(program("bcftools"), "concat", *shards).stdout) == rows_of(text)


def test_mpirun_shares_one_partition(cohort, mpirun, out):
    method, _, store, expected = cohort
    script = (
        "import sys; from genarray.cli.main import main; from genarray.genotyping.job import Job\n"
        "batches = Job.batches; Job.batches = lambda *a: print('piece') or batches(*a); main()"
    )
    command = "genotype", store, "-o", out / "a.vcf.gz", "-W", *flags_of(method)
    done = run(*mpirun, "-n", 3, sys.executable, "-c", script, *command)
    assert (done.stdout.count("piece") % 3, done.stderr.count(" genotyped ")) == (0, 1)
    assert text_of(out / "a.vcf.gz") == expected
    assert names_in(out) == ["a.vcf.gz", "a.vcf.gz.tbi"]


def test_mpirun_to_standard_output_and_into_a_store(whole, mpirun, out):
    expected = genotyped(whole, out / "a.vcf")
    done = run(*mpirun, "-n", 2, "genarray", "genotype", whole, "-o", "-", "--into", out / "joint")
    assert (done.returncode, done.stdout) == (0, expected)
    assert names_in(out) == ["a.vcf", "joint"]
    found = genarray.open(out / "joint").genotypes().pos.tolist()
    assert found == [int(row[1]) for row in rows_of(expected)]


def test_without_mpi4py_the_last_rank_joins(chain, whole, tmp_path, out):
    loader = loaded(tmp_path, chain, CHR1, BEGINS)
    expected = genotyped(whole, tmp_path / "a.bcf")

    def start(rank):
        return subprocess.Popen(
            [sys.executable, "-c", WITHOUT_MPI4PY, "genotype", loader, "-o", out / "a.bcf", "-W"],
            env=os.environ | {"SLURM_PROCID": str(rank), "SLURM_STEP_NUM_TASKS": "3"},
            stderr=subprocess.PIPE,
            text=True,
        )

    assert "the last to finish writes" in start(0).communicate()[1]
    assert not (out / "a.bcf").exists()
    said = "".join(each.communicate()[1] for each in [start(1), start(2)])
    assert said.count(" genotyped ") == 1
    assert (text_of(out / "a.bcf"), names_in(out)) == (expected, ["a.bcf", "a.bcf.csi"])


def test_without_mpi4py_ranks_that_disagree_do_not_all_succeed(whole, out, monkeypatch):
    """Neither would ever find all of its pieces, and so no file would be written."""
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    monkeypatch.setenv("SLURM_PROCID", "0")
    other = sys.executable, "-c", WITHOUT_MPI4PY, "genotype", whole, "-o", out / "a.vcf", "-s", "A"
    batches = Job.batches

    def meanwhile(*given):
        assert run(*other, env=os.environ | {"SLURM_PROCID": "1"}).returncode == 0
        return batches(*given)

    monkeypatch.setattr(Job, "batches", meanwhile)
    with pytest.raises(genarray.GenarrayError, match="from another snapshot, or with other"):
        genarray.open(whole).joint_genotype(out / "a.vcf")


@pytest.fixture(scope="module")
def hosts(tmp_path_factory, chain):
    return make_hosts(tmp_path_factory.mktemp("hosts"), chain, "one name")


@pytest.mark.parametrize("command", ["genotype", "view"])
def test_hosts_under_a_launcher_that_states_no_size(hosts, whole, mpirun, command):
    """With `-pmi-port`, MPICH's launcher states only each process's rank."""
    done = on_hosts([*mpirun, "-pmi-port"], hosts, "genarray", command, "loader.json")
    assert (done.returncode, done.stdout) == (0, run_genarray(command, whole).stdout), done.stderr


@pytest.mark.parametrize(
    ("how", "method"),
    [("one name", "glnexus"), ("split", "gatk"), ("own workspaces", "gatk"), ("rows", "gatk")],
)
def test_one_disk_for_each_host(chain, whole, mpirun, tmp_path, how, method):
    expected = genotyped(whole, tmp_path / "a.bcf", config=CONFIGS[method])
    assert method == "glnexus" or ("A,*" in expected and ":XX" in expected)
    hosts = make_hosts(tmp_path, chain, how)
    (hosts[2] / "out").rmdir()
    command = "genarray", "genotype", "loader.json", "-o", "out/a.bcf", "-W", *flags_of(method)
    done = on_hosts(mpirun, hosts, *command)
    assert done.returncode == 0, done.stderr
    assert text_of(hosts[0] / "out/a.bcf") == expected
    assert [names_in(host / "out") for host in hosts[:2]] == [["a.bcf", "a.bcf.csi"], []]


def test_workspaces_as_the_hosts_have_them(hosts, whole, mpirun, tmp_path):
    """Two ranks on one host, the ranks in another order, and no loader."""
    done = on_hosts(mpirun, [hosts[2], *hosts], "genarray", "genotype", "workspace")
    assert done.stdout == genotyped(whole, tmp_path / "a.vcf")


def test_a_host_that_is_left_out_is_an_incomplete_load(hosts, mpirun):
    done = on_hosts(mpirun, hosts[:2], "genarray", "genotype", "workspace", "-o", "out/a.vcf")
    assert (done.returncode != 0, "rank 2 must still be loaded" in done.stderr) == (True, True)
    assert names_in(hosts[0] / "out") == []
    # Its own range too depends on the deletions that start before it.
    done = run_genarray("genotype", hosts[1] / "workspace", "-r", "chr1:101-120")
    assert (done.returncode, rows_of(done.stdout)) == (1, [])


def test_a_shard_needs_other_hosts_only_for_what_crosses_its_bounds(hosts, whole, tmp_path):
    rows = rows_of(genotyped(whole, tmp_path / "a.vcf"))
    done = run_genarray("genotype", hosts[0] / "workspace", "--rank", 0)
    assert rows_of(done.stdout) == [row for row in rows if int(row[1]) <= BEGINS[1]] != []
    done = run_genarray("genotype", hosts[1] / "workspace", "--rank", 1, "-o", tmp_path / "b.vcf")
    assert (done.returncode, "use mpirun" in done.stderr) == (1, True)
    assert names_in(tmp_path) == ["a.vcf"]


def test_a_removal_must_have_reached_every_host(hosts, mpirun, tmp_path):
    copies = [shutil.copytree(host, tmp_path / host.name) for host in hosts]
    genarray.remove_samples(copies[1] / "workspace", "B")
    done = on_hosts(mpirun, copies, "genarray", "genotype", "workspace")
    assert (done.returncode != 0, done.stdout) == (True, "")
    assert "B was removed or renamed" in done.stderr


@pytest.mark.filterwarnings("ignore:no header declares")
def test_a_rank_that_opened_the_store_earlier_catches_up(chain, whole, mpirun, tmp_path):
    genarray.add_files(tmp_path / "early/store", chain[:2])
    shutil.copytree(tmp_path / "early", tmp_path / "late")
    genarray.add_files(tmp_path / "late/store", chain[2])
    done = on_hosts(
        mpirun, [tmp_path / "early", tmp_path / "late"], "genarray", "genotype", "store"
    )
    assert rows_of(done.stdout) == rows_of(genotyped(whole, tmp_path / "a.vcf"))


def test_ranks_with_different_options_are_refused(whole, mpirun, out):
    command = "-n", 1, "genarray", "genotype", whole, "-o", out / "a.vcf"
    done = run(*mpirun, *command, ":", *command, "--hard-filters")
    assert (done.returncode != 0, names_in(out)) == (True, [])
    assert "different stores, options or lists" in done.stderr


def test_one_rank_s_refusal_ends_all_and_leaves_nothing(hosts, mpirun):
    script = (
        "import os, sys, genarray; from genarray.cli.main import main\n"
        "from genarray.genotyping.job import Job\n"
        "def refuse(*_): raise genarray.InputError('a bad record')\n"
        "if os.getcwd().endswith('1'): Job.batches = refuse\n"
        "sys.exit(main())"
    )
    command = sys.executable, "-c", script, "genotype", "workspace", "-o", "out/a.vcf"
    done = on_hosts(mpirun, hosts, *command)
    assert (done.returncode != 0, "rank 1: error: a bad record" in done.stderr) == (True, True)
    assert [names_in(host / "out") for host in hosts] == [[], [], []]


def test_mpirun_keeps_the_pieces_of_a_killed_rank(chain, whole, mpirun, tmp_path, out):
    loader = loaded(tmp_path, chain, CHR1, range(0, 200, 10))
    command = "genotype", loader, "-o", out / "a.vcf.gz"
    assert run(*mpirun, "-n", 2, *dying(*command)).returncode != 0
    assert not (out / "a.vcf.gz").exists()
    done = run(*mpirun, "-n", 2, "genarray", *command)
    assert done.stderr.count("resuming: keeping") == 1
    assert text_of(out / "a.vcf.gz") == genotyped(whole, tmp_path / "a.vcf")
    assert names_in(out) == ["a.vcf.gz"]


def test_a_fast_rank_takes_pieces_from_a_slow_one(cohort, mpirun, out):
    method, files, _, expected = cohort
    loader = loaded(out, files, LENGTHS, range(0, 400, 40))
    script = """
import sys, time
from pathlib import Path
from genarray.cli.main import main
from genarray.genotyping.job import Job
from genarray.runtime.launcher import launched_world
batches, rank, folder = Job.batches, launched_world().rank, Path(sys.argv[-1]).parent
def held_up(job, piece, encode):
    (folder / f"{rank}-{piece.columns.start}.begun").touch()
    while rank and len([*folder.glob("*.begun")]) < 10:
        time.sleep(0.02)
    return batches(job, piece, encode)
Job.batches = held_up
main()
"""
    command = "genotype", loader, *flags_of(method), "-o", out / "a.vcf"
    run(*mpirun, "-n", 2, sys.executable, "-c", script, *command)
    assert text_of(out / "a.vcf") == expected
    assert [len([*out.glob(f"{rank}-*.begun")]) for rank in (0, 1)] == [9, 1]


@pytest.mark.parametrize("size", [2, 3, 8])
def test_a_small_job_ends_with_small_pieces(cohort, size):
    _, _, store, _ = cohort
    snapshot = Snapshot(store, None, None)
    segments = [each for extent in snapshot.committed for each in extent.part.segments]
    piece_bytes = sum(each.raw_bytes for each in segments) // (3 * size)
    job = SimpleNamespace(snapshot=snapshot, request=make_request(snapshot, Selection()))
    job.tuning = replace(FINE, piece_bytes=piece_bytes)
    team = SimpleNamespace(size=size, rank=0, allgather=lambda value: [value])
    pieces = cut_job(job, team, dict.fromkeys(snapshot.logs, range(size)), size)
    assert all(piece.stop == after.begin for piece, after in pairwise(pieces))
    shares = [[piece.weight for piece in share] for share in shares_of(pieces, size)]
    assert all(share[-1] < share[0] / 2 for share in shares)
    assert max(map(sum, shares)) < 1.1 * min(map(sum, shares))
