"""The examples in loader_configs/ work as their README gives them."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support.small_cohort import assert_answers, twin_of

import genarray
from genarray.cli.main import main

EXAMPLES = Path(__file__).resolve().parents[2] / "loader_configs"
README = (EXAMPLES / "README.md").read_text()
COMMANDS = dict(re.findall(r"^## ([^\n]+)\n.*?```sh\n(.*?)```", README, re.DOTALL | re.MULTILINE))
STORES = {
    "One partition": ("stores/one_partition", 1),
    "Eight partitions": ("stores/eight_partitions", 8),
    "A workspace for each host": ("per_host.json", 3),
    "Incremental": ("stores/incremental", 2),
}


@pytest.fixture(autouse=True)
def scratch_copy(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples", ignore=shutil.ignore_patterns("stores"))
    monkeypatch.chdir(tmp_path / "examples")


def twin(samples):
    texts = [(EXAMPLES / f"gvcfs/{sample}.g.vcf").read_text() for sample in samples]
    return twin_of(samples, texts, ["chr1", "chr2"])


def test_the_readme_runs_every_loader():
    loaders = {path.name for path in EXAMPLES.glob("*.json")} - {"vid.json", "callsets.json"}
    assert set(re.findall(r"genarray load (\S+)", README)) == loaders
    assert COMMANDS.keys() == STORES.keys()


@pytest.mark.parametrize("example", STORES)
def test_example(example, program, capfd):
    before = set(Path().iterdir())
    for line in COMMANDS[example].splitlines():
        name, *arguments = shlex.split(line)
        if name == "genarray":
            assert main(arguments) == 0
        else:
            subprocess.run([program(name), *arguments], check=True, timeout=120)
    out, err = capfd.readouterr()
    assert "warning" not in err
    assert "chr1\t2001\t.\tC\tT,*\t" in out

    store, partitions = STORES[example]
    assert_answers(store, twin("ABCD"))
    assert len(genarray.open(store).info()["partitions"]) == partitions
    assert set(Path().iterdir()) - before == {Path("stores")}


def test_one_host_answers_for_its_own_range():
    genarray.load_files("per_host.json", rank=1)
    assert [path.name for path in Path("stores").iterdir()] == ["host1"]
    assert_answers("stores/host1", twin("ABCD"), [("chr1", 2001, 5000)], regions_overlap="pos")
    # The deletion at 1998 is stored here too, but the other samples' calls there are not.
    store = genarray.open("stores/host1")
    with pytest.warns(genarray.GenarrayWarning, match="left out the site at chr1:1998"):
        assert store.genotypes("chr1:2001-5000").pos.min() >= 2001


def test_the_second_increment_needs_only_its_own_files():
    genarray.load_files("incremental_first.json")
    assert_answers("stores/incremental", twin("AB"))
    for sample in "AB":
        Path(f"gvcfs/{sample}.g.vcf").unlink()
    genarray.load_files("incremental_second.json")
    assert_answers("stores/incremental", twin("ABCD"))
