"""A process that the environment makes a rank says so, and a batch script is never one."""

import json
import subprocess
import sys

import pytest
from support.files import write_loader
from support.small_cohort import BEGINS, CONTIGS, assert_answers, twin_of, write_gvcfs

import genarray
from genarray.cli.main import main
from genarray.runtime.launcher import World, launched_world

# As Slurm 22.05 gives them to a script that sbatch was given in the shell of `srun -n 4 --pty`.
SCRIPT = {
    "ENVIRONMENT": "BATCH",
    "SLURM_GTIDS": 0,
    "SLURM_JOB_NUM_NODES": 1,
    "SLURM_NODEID": 0,
    "SLURM_NTASKS": 4,
    "SLURM_PROCID": 0,
    "SLURM_PTY_PORT": 44683,
    "SLURM_STEP_NUM_NODES": 1,
    "SLURM_STEP_NUM_TASKS": 4,
    "SLURM_STEP_TASKS_PER_NODE": 4,
}
PMI = {"PMI_JOBID": "14.0", "PMI_RANK": 3, "PMI_SIZE": 4}
SRUN = {"SLURM_GTIDS": "0,1", "SLURM_STEP_NUM_TASKS": 2, "SLURM_STEP_TASKS_PER_NODE": 2}
FOUR_NODES = {"SLURM_STEP_NUM_NODES": 4, "SLURM_STEP_TASKS_PER_NODE": "1(x4)"}


@pytest.fixture
def loader(tmp_path):
    return write_loader(tmp_path, write_gvcfs(tmp_path, "AB"), CONTIGS, BEGINS)


@pytest.fixture
def set_variables(monkeypatch):
    def set_(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
            if value is None:
                monkeypatch.delenv(name)

    return set_


@pytest.mark.parametrize(
    "more",
    [{}, PMI, {"PMIX_RANK": 0}, {"SLURM_PTY_PORT": None}, {"SLURM_GTIDS": None}, FOUR_NODES],
    ids=["plain", "pmi2", "pmix", "no terminal", "no list of tasks", "four nodes"],
)
def test_a_batch_script_that_inherited_a_step_does_the_whole_job(loader, set_variables, more):
    set_variables(SCRIPT | more)
    assert genarray.load_files(loader).loaded == [0, 1, 2]
    assert_answers(loader, twin_of("AB"))
    output = loader.with_name("out.parquet")
    assert genarray.open(loader).export("parquet", output) == [output]


@pytest.mark.parametrize(
    ("more", "world"),
    [
        (SRUN, World(0, 2, 2)),
        (SRUN | PMI | {"SLURM_PROCID": 1}, World(1, 2, 2)),
        (FOUR_NODES | {"SLURM_JOB_NUM_NODES": 4}, World(0, 4, 1)),
        (PMI | {"PMI_RANK": 0, "PMI_SIZE": 3, "MPI_LOCALNRANKS": 3}, World(0, 3, 3)),
        ({"OMPI_COMM_WORLD_RANK": 0, "OMPI_COMM_WORLD_SIZE": 2}, World(0, 2, 2)),
    ],
    ids=["srun", "srun without PMI", "srun on four nodes", "MPICH", "Open MPI"],
)
def test_a_launcher_in_that_script_starts_ranks(set_variables, more, world):
    set_variables(SCRIPT | more)
    assert launched_world() == world


def test_a_script_whose_job_has_the_shape_of_the_step(tmp_path, set_variables):
    set_variables(SCRIPT | FOUR_NODES | {"SLURM_JOB_NUM_NODES": 4})
    (script := tmp_path / "slurm_script").write_text('SLURM_TASK_PID=$$ timeout 60 "$@"; true')
    ask = "from genarray.runtime.launcher import launched_world; print(launched_world())"
    assert subprocess.check_output(["sh", script, sys.executable, "-c", ask]) == b"None\n"


def test_a_rank_says_what_it_loaded_and_what_is_left(loader, set_variables, capfd):
    said = []
    for rank in 0, 0, 1:
        set_variables({"SLURM_PROCID": rank, "SLURM_STEP_NUM_TASKS": 2})
        assert main(["load", str(loader), "-q"]) == 0
        said.append(capfd.readouterr().err)
    start = "as one of 2 ranks (by SLURM_PROCID), this process did"
    first = f"genarray: rank 0: {start} partitions 0, 2; left to the other ranks: partition 1\n"
    assert said == [first, first, f"genarray: rank 1: {start} partition 1; none is left\n"]


def test_whatever_shares_work_by_rank_says_so(loader, tmp_path, set_variables, monkeypatch, capfd):
    genarray.load_files(loader)
    assert capfd.readouterr().err == ""
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    set_variables({"PMI_RANK": 1, "PMI_SIZE": 3})
    for act in (
        lambda: genarray.add_files(tmp_path / "other", tmp_path.glob("*.vcf.gz")),
        lambda: genarray.Importer(loader).write(),
        lambda: genarray.split_files(loader, tmp_path / "parts"),
        lambda: genarray.open(loader).export("parquet", tmp_path / "out.parquet"),
        lambda: genarray.compact(tmp_path / "workspace"),
        lambda: genarray.verify(loader),
        lambda: genarray.status(loader),
    ):
        act()
        said = capfd.readouterr().err
        assert said.endswith(" partition 1; left to the other ranks: partitions 0, 2\n"), said
    assert [*genarray.Query({"scan_full": True}, loader).calls()] == []
    assert "no partition; left to the other ranks: partitions 0, 1, 2" in capfd.readouterr().err
    genarray.vacuum(loader)
    assert "takes partitions 0, 1, 2; none is left" in capfd.readouterr().err


def test_ranks_do_not_overwrite_each_other_s_combined_vcf(loader, set_variables):
    settings = {"produce_combined_vcf": True, "vcf_output_filename": "combined.vcf"}
    settings |= {"reference_genome": "ref.fa"}
    loader.write_text(json.dumps(json.loads(loader.read_text()) | settings))
    set_variables({"PMI_RANK": 1, "PMI_SIZE": 3})
    with pytest.raises(genarray.ConfigError, match=r"replace the others' .*combined\.vcf"):
        genarray.Importer(loader).write()
    with pytest.raises(genarray.ConfigError, match=r"replace the others' .*combined\.vcf"):
        genarray.load_files(loader, rank=0)
