"""However the ranks of a load are started, the store gives the same answers."""

import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.files import callset_mapping, run_genarray, write_loader, write_vcf
from support.small_cohort import (
    BEGINS,
    CONTIGS,
    RANGES,
    assert_answers,
    gvcf,
    spoiled,
    twin_of,
    write_gvcfs,
)
from support.stores import GENARRAY, launcher_command

import genarray
from genarray.cli.main import main
from genarray.runtime import budget as ranks
from genarray.runtime import launcher
from genarray.runtime.budget import Resources
from genarray.runtime.launcher import World
from genarray.runtime.tuning import MIB, Tuning

TWIN = twin_of("ABC")

pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")


@pytest.fixture
def files(tmp_path):
    return write_gvcfs(tmp_path, "ABC")


@pytest.fixture
def loader(tmp_path, files):
    return write_loader(tmp_path, files, CONTIGS, BEGINS)


@pytest.fixture
def workspace(tmp_path):
    return tmp_path / "workspace"


@pytest.fixture
def mpirun(program):
    def run(count, *arguments, launcher="mpirun"):
        return subprocess.run(
            [*launcher_command(program(launcher)), "-n", str(count), GENARRAY, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )

    return run


def shares(stderr):
    """By rank, the partitions that it says it loaded."""
    found = re.findall(r"rank (\d+): loaded .* into partitions? ([\d, ]+) in ", stderr)
    return {int(rank): [int(each) for each in listed.split(",")] for rank, listed in found}


def load_at_once(loader, chosen):
    commands = ([GENARRAY, "load", loader, "--rank", str(rank)] for rank in chosen)
    children = [subprocess.Popen(each, stderr=subprocess.PIPE, text=True) for each in commands]
    try:
        messages = "".join(child.communicate(timeout=120)[1] for child in children)
    finally:
        for child in children:
            child.kill()
    assert [child.returncode for child in children] == [0] * len(children), messages
    return messages


def set_variables(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))


@pytest.mark.parametrize(
    ("launcher", "count", "expected"),
    [
        ("mpirun", 2, {0: [0, 2], 1: [1]}),
        ("mpirun", 3, {0: [0], 1: [1], 2: [2]}),
        ("mpirun", 4, {0: [0], 1: [1], 2: [2]}),
        # Whatever library mpi4py has, the rank is the launcher's.
        ("mpirun.openmpi", 2, {0: [0, 2], 1: [1]}),
    ],
    ids=["fewer", "as many", "more", "Open MPI"],
)
def test_launched_ranks_share_out_the_partitions(mpirun, loader, launcher, count, expected):
    done = mpirun(count, "load", loader, launcher=launcher)
    assert done.returncode == 0, done.stderr
    assert shares(done.stderr) == expected
    assert ("rank 3: nothing to do: the load has only 3 partitions" in done.stderr) == (count == 4)
    assert done.stdout == ""
    assert_answers(loader, TWIN)


def test_add_under_mpirun_creates_and_appends(mpirun, files, workspace):
    for added in (files[:2], files[2:]):
        done = mpirun(2, "add", workspace, *added)
        assert done.returncode == 0, done.stderr
        assert shares(done.stderr) == {0: [0], 1: [1]}
    assert_answers(workspace, TWIN)
    callsets = json.loads((workspace / "callsets.json").read_text())["callsets"]
    assert [(each["sample_name"], each["row_idx"]) for each in callsets] == [
        ("A", 0),
        ("B", 1),
        ("C", 2),
    ]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0)])
def test_ranks_of_an_add_may_start_after_others_have_finished(files, workspace, monkeypatch, order):
    for rank in order:
        set_variables(monkeypatch, {"PMI_RANK": rank, "PMI_SIZE": 3})
        assert genarray.add_files(workspace, files).loaded == [rank]
    assert_answers(workspace, TWIN)


@pytest.mark.parametrize("threads", [1, 3])
def test_without_a_launcher_every_partition_loads(loader, threads):
    report = genarray.load_files(loader, threads=threads)
    assert (report.partitions, report.loaded, report.unfinished) == (3, [0, 1, 2], [])
    assert_answers(loader, TWIN)


@pytest.mark.parametrize("shared_array", [True, False])
@pytest.mark.parametrize("order", [(2, 1, 0), (1, 2, 0)])
def test_ranks_in_any_order_without_mpi(tmp_path, files, monkeypatch, order, shared_array):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    loader = write_loader(tmp_path, files, CONTIGS, BEGINS, shared_array=shared_array)
    for done, rank in enumerate(order, 1):
        report = genarray.load_files(loader, rank=rank)
        assert (report.loaded, report.unfinished) == ([rank], sorted(order[done:]))
    assert_answers(loader, TWIN)


def test_a_rank_is_a_place_in_the_list(tmp_path, files):
    loader = write_loader(tmp_path, files, CONTIGS, BEGINS[::-1])
    genarray.load_files(loader, rank=0)
    assert_answers(loader, TWIN, RANGES[2])


def test_ranks_at_once(loader):
    assert shares(load_at_once(loader, [2, 0, 1])) == {0: [0], 1: [1], 2: [2]}
    assert_answers(loader, TWIN)


def test_the_same_rank_twice_at_once(loader):
    messages = load_at_once(loader, [1, 1])
    assert messages.count("into partition 1") == messages.count("already loaded") == 1
    assert genarray.load_files(loader).loaded == [0, 2]
    assert_answers(loader, TWIN)


def test_a_rank_that_does_not_exist(loader, workspace):
    with pytest.raises(genarray.ConfigError, match=r"no rank 3.*0 to 2"):
        genarray.load_files(loader, rank=3)
    assert not workspace.exists()


@pytest.mark.parametrize(
    ("variables", "loaded"),
    [
        ({"OMPI_COMM_WORLD_RANK": 1, "OMPI_COMM_WORLD_SIZE": 2, "PMIX_RANK": 1}, [1]),
        ({"MV2_COMM_WORLD_RANK": 0, "MV2_COMM_WORLD_SIZE": 2}, [0, 2]),
        ({"PMI_RANK": 2, "PMI_SIZE": 3}, [2]),
        ({"PMI_RANK": 0, "PMI_SIZE": 1}, [0, 1, 2]),
        ({"PMI_RANK": 5, "PMI_SIZE": 8}, []),
        ({"SLURM_PROCID": 1, "SLURM_NTASKS": 8, "SLURM_STEP_NUM_TASKS": 2}, [1]),
        ({"SLURM_PROCID": 0, "SLURM_NTASKS": 8, "SLURM_JOB_ID": 7}, [0, 1, 2]),
        ({"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 1, "PMI_RANK": 1, "PMI_SIZE": 3}, [1]),
    ],
    ids=[
        "Open MPI",
        "MVAPICH",
        "MPICH",
        "one rank",
        "spare rank",
        "srun",
        "batch script without srun",
        "mpirun inside a Slurm step",
    ],
)
def test_launcher_variables_need_no_mpi_library(loader, monkeypatch, variables, loaded):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    set_variables(monkeypatch, variables)
    assert genarray.load_files(loader).loaded == loaded
    for rank in loaded:
        assert_answers(loader, TWIN, RANGES[rank], regions_overlap="pos")


@pytest.mark.parametrize("variables", [{"PMI_RANK": 0, "PMI_SIZE": 3}, {"PMIX_RANK": 0}])
def test_the_rank_option_outranks_the_launcher(loader, monkeypatch, variables):
    """It is the advice given when the launcher cannot be understood, so it must not ask it."""
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    set_variables(monkeypatch, variables)
    assert main(["load", str(loader), "--rank", "2"]) == 0
    assert_answers(loader, TWIN, RANGES[2])


def test_a_launcher_that_the_mpi_library_does_not_know(loader, workspace):
    done = run_genarray("load", loader, env={"PMIX_RANK": "1"})
    assert done.returncode != 0, done.stderr
    assert re.match(r"genarray: warning: .*launcher.*aborts.*--rank\n", done.stderr)
    assert not workspace.exists()


def test_an_mpi_library_that_calls_every_process_rank_0(loader, workspace, monkeypatch):
    library = SimpleNamespace(COMM_WORLD=SimpleNamespace(rank=0, size=1))
    library.Is_initialized, library.Is_finalized = lambda: True, lambda: False
    monkeypatch.delitem(sys.modules, "mpi4py.MPI", raising=False)
    monkeypatch.setitem(sys.modules, "mpi4py", SimpleNamespace(MPI=library, __spec__=object()))
    monkeypatch.setenv("PMIX_RANK", "1")
    with (
        pytest.warns(genarray.GenarrayWarning, match="mpi4py is asked"),
        pytest.raises(genarray.GenarrayError, match=r"rank 1.*rank 0 of 1.*do not match"),
    ):
        genarray.load_files(loader)
    assert not workspace.exists()


# As under Cray's PALS, only MPI knows the number of ranks. Rank 1 never calls genarray.
OWN_MPI = """
import os, sys
from mpi4py import MPI
import genarray

del os.environ["PMI_SIZE"]
loaded = [] if MPI.COMM_WORLD.rank else genarray.load_files(sys.argv[1]).loaded
assert MPI.COMM_WORLD.allgather(loaded) == [[0, 2], []]
"""


def test_a_program_s_own_mpi_is_left_running(program, loader):
    command = [*launcher_command(program("mpirun")), "-n", "2", sys.executable, "-c", OWN_MPI]
    subprocess.run([*command, loader], stdin=subprocess.DEVNULL, timeout=60, check=True)


def test_a_launcher_that_needs_the_missing_mpi_library(loader, workspace, monkeypatch, capfd):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    monkeypatch.setenv("PMIX_RANK", "1")
    assert main(["load", str(loader)]) == 1
    assert re.fullmatch(r"genarray: error: .*PMIX_RANK.*install mpi4py.*\n", capfd.readouterr().err)
    assert not workspace.exists()


@pytest.mark.parametrize("launcher", ["mpirun", "mpirun.openmpi"])
def test_a_failing_rank_fails_the_job(mpirun, tmp_path, files, loader, workspace, launcher):
    genarray.load_files(loader, ub_row_idx=0)
    write_vcf(files[2], spoiled(gvcf("C")), "tbi")
    done = mpirun(3, "load", loader, "--lb-row-idx", "1", launcher=launcher)
    assert done.returncode != 0
    assert re.search(r"rank 2: error: .*C\.g\.vcf\.gz.*chr2:\d+.*xx", done.stderr), done.stderr
    assert "Traceback" not in done.stderr
    assert genarray.open(workspace).samples == ["A"]
    assert_answers(workspace, twin_of("A"))


@pytest.fixture
def per_rank_loader(tmp_path):
    """Each of two ranks has a callset file of its own, which names the files of its contig."""
    names = []
    for contig in CONTIGS:
        files = [write_vcf(tmp_path / f"{s}.{contig}.vcf", gvcf(s, [contig])) for s in "ABC"]
        names.append(str(tmp_path / f"{contig}.json"))
        Path(names[-1]).write_text(json.dumps(callset_mapping(files)))
    return write_loader(tmp_path, files, CONTIGS, (0, 1000), callset_mapping_file=names)


def test_per_rank_callset_files(per_rank_loader, workspace):
    assert genarray.load_files(per_rank_loader).loaded == [0, 1]
    assert_answers(workspace, TWIN)
    assert_answers(per_rank_loader, TWIN)
    assert genarray.load_files(per_rank_loader).skipped == [0, 1]


def test_a_rank_reads_only_its_own_callset_file(per_rank_loader, tmp_path, workspace):
    (tmp_path / "chr1.json").rename(tmp_path / "away.json")
    genarray.load_files(per_rank_loader, rank=1)
    assert_answers(workspace, TWIN, [("chr2", 1, 1000)])
    with pytest.raises(genarray.IncompleteError, match="rank 0"):
        genarray.open(workspace).calls("chr1")

    (tmp_path / "away.json").rename(tmp_path / "chr1.json")
    (tmp_path / "chr2.json").unlink()
    genarray.load_files(per_rank_loader, rank=0)
    assert_answers(workspace, TWIN)


def test_bad_data_under_one_callset_file_spares_the_other(per_rank_loader, tmp_path, workspace):
    genarray.load_files(per_rank_loader, rank=0)
    write_vcf(tmp_path / "B.chr2.vcf", spoiled(gvcf("B", ["chr2"])))
    with pytest.raises(genarray.InputError, match=r"B\.chr2\.vcf"):
        genarray.load_files(per_rank_loader, rank=1)
    assert_answers(workspace, TWIN, [("chr1", 1, 1000)])

    write_vcf(tmp_path / "B.chr2.vcf", gvcf("B", ["chr2"]))
    assert genarray.load_files(per_rank_loader).loaded == [1]
    assert_answers(workspace, TWIN)


@pytest.fixture
def node(monkeypatch, tmp_path):
    """Pretends to be a machine of this size, whose launcher may bind a rank to some cores."""
    monkeypatch.setattr(ranks, "_OWN_GROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(ranks, "_GROUPS", tmp_path)

    def pretend(cores, mebibytes, bound_to=None):
        sysconf, sizes = os.sysconf, {"SC_PAGE_SIZE": 4096, "SC_PHYS_PAGES": mebibytes * 256}
        monkeypatch.setattr(os, "sysconf", lambda name: sizes.get(name) or sysconf(name))

        def affinity(pid):
            return set(range(bound_to if bound_to and pid == 0 else cores))

        monkeypatch.setattr(os, "sched_getaffinity", affinity, raising=False)

    return pretend


@pytest.mark.parametrize(
    ("machine", "partitions", "on_node", "workers", "threads", "mebibytes"),
    [
        ((16, 65536), 1, 4, 1, 4, 512),
        ((16, 65536), 1, 32, 1, 1, 512),
        ((16, 65536, 4), 1, 4, 1, 4, 512),
        ((16, 65536, 1), 1, 2, 1, 1, 512),
        ((8, 6144), 1, 8, 1, 1, 384),
        ((8, 1024), 1, 8, 1, 1, 256),
        ((8, 65536), 4, 1, 4, 2, 512),
        ((8, 65536), 100, 1, 8, 1, 512),
        ((8, 1024), 8, 1, 2, 4, 256),
    ],
    ids=[
        "ranks divide the cores",
        "more ranks than cores",
        "bound cores are not divided again",
        "bound to one core",
        "ranks divide half the memory",
        "never below the least memory",
        "no launcher",
        "more partitions than cores",
        "memory limits the partitions at once",
    ],
)
def test_share_of_a_node(node, machine, partitions, on_node, workers, threads, mebibytes):
    node(*machine)
    found = ranks.budget_for(partitions, on_node, None, None)
    assert found == Resources(workers, threads, mebibytes * MIB)


@pytest.mark.parametrize(
    ("line", "file", "unlimited"),
    [("0::", "{}/memory.max", "max"), ("4:memory:", "memory/{}/memory.limit_in_bytes", 2**62)],
    ids=["cgroup v2", "cgroup v1"],
)
def test_a_job_s_memory_limit_counts_as_its_node(node, tmp_path, line, file, unlimited):
    node(8, 65536)
    (tmp_path / "cgroup").write_text(f"3:cpuset:/\n{line}/job/step\n")
    for group, limit in ("job/step", unlimited), ("job", 1024 * MIB):
        (tmp_path / file.format(group)).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file.format(group)).write_text(f"{limit}\n")
    assert ranks.budget_for(8, 1, None, None) == Resources(2, 4, 256 * MIB)


def test_limits_given_by_hand_hold_for_the_whole_process(node):
    node(2, 1024)
    assert ranks.budget_for(3, 4, 6, 3072 * MIB) == Resources(3, 2, 1024 * MIB)
    assert ranks.budget_for(3, 1, 6, 300 * MIB) == Resources(1, 6, 300 * MIB)
    with pytest.raises(genarray.GenarrayError, match="at least 256 MiB"):
        ranks.budget_for(1, 1, None, 255 * MIB)


def test_less_memory_means_smaller_segments():
    least, ample = (Resources(1, 1, size * MIB).fitted(Tuning()) for size in (256, 8192))
    assert 0 < least.batch_bytes < ample.batch_bytes
    assert ample == Tuning()


@pytest.mark.parametrize(
    "names",
    [
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"),
        ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"),
        ("PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"),
    ],
    ids=lambda names: names[0],
)
def test_only_the_ranks_on_this_node_share_it(monkeypatch, names):
    set_variables(monkeypatch, dict(zip(names, (5, 64, 4), strict=True)))
    assert launcher.launched_world() == World(rank=5, size=64, on_node=4)


@pytest.mark.parametrize("pmi", [{}, {"PMI_RANK": 9, "PMI_SIZE": 11}], ids=["plain", "pmi2"])
def test_srun_lists_its_tasks_by_node(monkeypatch, pmi):
    step = {"SLURM_STEP_NUM_TASKS": 11, "SLURM_STEP_TASKS_PER_NODE": "4(x2),3"}
    set_variables(monkeypatch, step | pmi | {"SLURM_PROCID": 9, "SLURM_NODEID": 2})
    assert launcher.launched_world() == World(rank=9, size=11, on_node=3)


def test_the_step_of_mpirun_s_helpers_is_not_the_ranks(monkeypatch):
    step = {"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 1}
    set_variables(monkeypatch, step | {"PMI_ID": 1, "MPI_LOCALNRANKS": 2})
    assert launcher.stated_world() is None


@pytest.mark.parametrize(
    ("script", "is_alone"),
    [
        ('"$@"; true', True),
        ('PMI_RANK=0 PMI_SIZE=3 PMIX_RANK=0 "$@"; true', True),
        ('exec "$@"', False),
        ('PMI_RANK=0 PMI_SIZE=3 MPI_LOCALNRANKS=3 "$@"; true', False),
        ("""setsid -w sh -c '"$@"; true' sh "$@" """, False),
    ],
    ids=["typed", "typed, with PMI", "the task itself", "mpirun there", "a further srun"],
)
def test_a_command_typed_into_srun_s_shell_runs_alone(monkeypatch, program, script, is_alone):
    set_variables(monkeypatch, {"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 3, "SLURM_PTY_PORT": 1})
    ask = "from genarray.runtime.launcher import launched_world; print(launched_world() is None)"
    command = [program("setsid"), "-cw", "sh", "-c", script, "sh", sys.executable, "-c", ask]
    keyboard, terminal = pty.openpty()
    with open(keyboard), open(terminal):
        assert subprocess.check_output(command, stdin=terminal, text=True) == f"{is_alone}\n"
