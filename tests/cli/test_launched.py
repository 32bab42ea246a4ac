"""Under a launcher, every command shares its work or answers once."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from collections import Counter
from contextlib import chdir
from pathlib import Path

import pytest
from support.files import write_vcf
from support.hosts import BEGINS, CHAIN, CHR1, make_hosts, on_hosts
from support.joint_runs import BASES, hets, loaded, rows_of, run
from support.repeats import vcf_text, write_fasta
from support.stores import GENARRAY, contents, launcher_command
from support.surface import parsers

import genarray
from genarray.cli import main as cli

RANKS = 4  # one more than the partitions
LEFT = "left to rank 0"
# Each runs in a copy of `folder`. With it is what must be said once, if it says anything.
COMMANDS = {
    "example data": None,
    "init new A.g.vcf.gz B.g.vcf.gz": "load them with",
    "load more/loader.json": "every partition|partitions 0, 1, 2 in",
    "add workspace D.g.vcf.gz --partitions 3": "every partition|partitions 0, 1, 2 in",
    "split loader.json -o parts": None,
    "info workspace": None,
    "view workspace": None,
    "view loader.json -o out.vcf": None,
    "query -j query.json --print-csv": None,
    "export workspace --format plink -o out": None,
    "genotype workspace": "genotyped",
    "catalog workspace": None,
    "catalog workspace --prune": "pruned",
    "catalog workspace --drop": "no catalog",
    "variants workspace": None,
    "lookup workspace chr1:20:T:A chr1:1:A:C": "has not been seen",
    "annotate workspace notes.vcf.gz --version 2 -c END": "found 1 of",
    "annotate workspace --write-sites -": None,
    "samples workspace": None,
    "samples workspace --set people.csv": "set sex",
    "family workspace --model dominant --proband A": None,
    "stats workspace": None,
    "kinship workspace --min=-inf": None,
    "report workspace -o out.html": None,
    "batch -r request.json": None,
    "server workspace --port 0": "serving",
    "status workspace --json": None,
    "log loader.json --json": None,
    "remove workspace B": "removed",
    "rename workspace B E": "renamed|nothing to do",
    "compact workspace": None,
    "vacuum workspace --now": "deleted",
    "verify workspace": None,
}


def write_cohort(folder):
    write_fasta(folder / "ref.fa", {"chr1": BASES})
    write_vcf(folder / "notes.vcf", vcf_text(CHR1, "", ["chr1 20 . T A . . END=20"]), "tbi")
    return [hets(folder, name, variants) for name, variants in CHAIN.items()]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("launched")
    files = write_cohort(folder)
    genarray.build_catalog(loaded(folder, files, CHR1, BEGINS), folder / "ref.fa")
    hets(folder, "D", [(30, 1, "A"), (120, 1, "C"), (170, 1, "A")])
    assert cli.main(["init", str(folder / "more"), *map(str, files), "--partitions", "3"]) == 0
    (folder / "people.csv").write_text("sample,sex\nA,male\n")
    (folder / "query.json").write_text(json.dumps({"workspace": "workspace", "scan_full": True}))
    recipe = {
        "read": {"tool": "StoreVariantsReader", "store": "workspace"},
        "write": {"tool": "TSVWriter", "from": "read"},
    }
    request = {"id": "all", "regions": {"chr1": [{"begin": 1, "end": 200}]}, "recipe": recipe}
    (folder / "request.json").write_text(json.dumps(request))
    return folder


@pytest.fixture(scope="module")
def mpirun(program):
    return launcher_command(program("mpirun"))


@pytest.fixture
def launch(monkeypatch, capfd):
    """Runs a command here for each rank in turn, or without a launcher. Gives what they wrote."""
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    monkeypatch.setattr("genarray.runtime.task.is_launched_with", lambda *_: True)
    monkeypatch.setattr("genarray.server.app.serve", lambda settings, port, tell: tell("URL"))

    def launch(command, ranks=0, status=0):
        capfd.readouterr()
        with monkeypatch.context() as patch:
            for rank in range(ranks or 1):
                if ranks:
                    patch.setenv("SLURM_PROCID", str(rank))
                    patch.setenv("SLURM_STEP_NUM_TASKS", str(ranks))
                assert cli.main(command.split()) == (0 if rank else status)
        return capfd.readouterr()

    return launch


def outcome():
    """What is in the working directory. A shard counts as the whole of its export."""
    names = {re.sub(r"\.000\d", "", name) for name in os.listdir()}
    stores = [each for each in ("workspace", "more") if Path(each, "log").exists()]
    actions = Counter(event["action"] for each in stores for event in genarray.history(each))
    return names, actions, [*map(contents, stores)]


def test_every_command_is_tried():
    assert {f"genarray {each.split()[0]}" for each in COMMANDS} == parsers().keys() - {"genarray"}


@pytest.mark.parametrize("command", COMMANDS)
def test_ranks_together_do_what_one_process_does(folder, tmp_path, launch, command):
    results = []
    for ranks in 0, RANKS:
        with chdir(shutil.copytree(folder, tmp_path / "copy")):
            out, err = launch(command, ranks)
            results.append((sorted(out.splitlines()), outcome()))
        shutil.rmtree(tmp_path / "copy")
        assert not COMMANDS[command] or len(re.findall(COMMANDS[command], err)) == 1, err
    assert results[0] == results[1]
    if not command.startswith("genotype"):
        # No rank goes without a word, and the spare one has nothing else to say.
        assert all(f"rank {rank}: " in err for rank in range(1, RANKS)), err
        assert re.search(rf"rank 3: .*(no partition|{LEFT})", err), err


def test_a_compacted_store_still_answers_once(folder, tmp_path, launch):
    with chdir(shutil.copytree(folder, tmp_path / "copy")):
        for command in "add workspace D.g.vcf.gz", "remove workspace A", "compact workspace":
            launch(command)
        assert launch("vacuum workspace --now", RANKS).err.count("deleted") == 1
        assert launch("status workspace --json", RANKS).out == launch("status workspace --json").out


def test_the_status_of_an_unfinished_load_has_each_partition_once(folder, launch):
    said = launch(f"status {folder}/more", RANKS).out
    assert re.findall(r"partition (\d): pending", said) == ["0", "1", "2"]


def test_rank_and_alone_outrank_the_launcher(folder, launch):
    with chdir(folder):
        for command in "view workspace --rank 1", "info workspace --alone", "log workspace --alone":
            assert launch(command, 2) == (2 * launch(command).out, "")


def test_a_launcher_that_states_no_size(folder, launch, monkeypatch):
    for rank, answers in ("0", True), ("1", False), ("", True):
        monkeypatch.setenv("PMIX_RANK", rank)
        out, err = launch(f"info {folder}/workspace")
        assert (bool(out), LEFT not in err) == (answers, answers)


@pytest.mark.parametrize("launcher", ["mpirun", "mpirun.openmpi"])
def test_a_real_launcher(folder, program, launch, launcher):
    start = [*launcher_command(program(launcher)), "-n", 2]
    with chdir(folder):
        done = run(*start, "timeout", 100, GENARRAY, "view", "workspace", "-S", "-", input="B\n")
        assert (done.returncode, done.stdout) == (0, launch("view workspace -s B").out)
    assert run(*start, GENARRAY, "--version").stdout.count("genarray") == 1
    done = run(*start, GENARRAY, "info", folder / "none")
    assert (done.returncode, done.stderr.count("does not exist")) == (1, 1)


@pytest.mark.parametrize("script", ["{}", "{}; true"], ids=["replaces the shell", "below it"])
def test_a_script_may_give_each_rank_its_own_command(folder, mpirun, tmp_path, script):
    rank = "${PMI_RANK:-$OMPI_COMM_WORLD_RANK}"
    view = f"genarray view {folder}/workspace -r chr1:$((20 + 50 * {rank})) -o {rank}.vcf"
    assert run(*mpirun, "-n", 2, "bash", "-c", script.format(view), cwd=tmp_path).returncode == 0
    found = [rows_of((tmp_path / f"{rank}.vcf").read_text()) for rank in (0, 1)]
    assert [[row[1] for row in rows] for rows in found] == [["20"], ["70"]]


def test_one_server_takes_the_port(folder, mpirun):
    command = [*mpirun, "-n", "2", GENARRAY, "server", folder / "workspace", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as job:
        try:
            said = "".join(next(job.stderr) for _ in range(2))
            socket.create_connection(("127.0.0.1", int(re.search(r":(\d+)/", said)[1]))).close()
        finally:
            job.terminate()
    assert (said.count("serving"), said.count(LEFT)) == (1, 1)


@pytest.mark.parametrize("how", ["one name", "own workspaces"])
def test_hosts_that_share_no_disk(folder, mpirun, tmp_path, launch, monkeypatch, how):
    hosts = make_hosts(tmp_path, write_cohort(tmp_path), how)

    def on_each(command, order=hosts):
        """As `launch`, with a rank on each host."""
        said = ""
        with monkeypatch.context() as patch:
            patch.setenv("SLURM_STEP_NUM_TASKS", str(len(order)))
            for rank, host in enumerate(order):
                patch.setenv("SLURM_PROCID", str(rank))
                with chdir(host):
                    said += "".join(launch(command))
        return said

    on_each(f"catalog loader.json -f {tmp_path}/ref.fa")
    notes = f"{tmp_path}/notes.vcf.gz --version 1 -c END"
    assert on_each(f"annotate loader.json {notes}").count("found") == len(hosts)
    assert on_each("log loader.json").count("Workspace:") == len(hosts)
    with chdir(shutil.copytree(folder, tmp_path / "whole")):
        launch(f"annotate workspace {notes}")
        view, variants = (launch(f"{each} workspace").out for each in ("view", "variants"))

    done = on_hosts(mpirun, hosts, "genarray", "view", "loader.json")
    assert (done.returncode, done.stdout) == (0, view), done.stderr
    done = on_hosts(mpirun, hosts, "genarray", "variants", "loader.json")
    if how == "one name":
        assert (done.returncode, done.stderr.count("ids clash")) == (1, 1), done.stderr
    else:
        found, expected = ([row[1:] for row in rows_of(each)] for each in (done.stdout, variants))
        assert (done.returncode, found) == (0, expected), done.stderr
    shards = []
    for rank, host in enumerate(hosts):
        with chdir(host):
            shards += rows_of(launch(f"view loader.json --rank {rank}").out)
    assert shards == rows_of(view)

    if how == "one name":
        with chdir(hosts[0]):
            out, err = launch("view workspace", len(hosts), status=1)
        assert (out, "for want of a working mpi4py" in err) == ("", True)
        # However the ranks lie, no host keeps the sample.
        assert on_each("remove workspace B", hosts[::-1]).count("removed B") == len(hosts)
        on_each("compact workspace")
        assert on_each("log workspace").count("Workspace:") == len(hosts)
