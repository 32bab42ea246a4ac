"""The example holds what the manual says of it."""

import subprocess
from contextlib import chdir
from pathlib import Path

import pytest

import genarray
from genarray.example.people import PLANTED


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    genarray.write_example(folder)
    return folder


@pytest.fixture(scope="module")
def store(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "cohort"
    genarray.add_files(path, [*data.glob("gvcfs/*.gz"), data / "new/repeat.g.vcf.gz"])
    genarray.build_catalog(path, data / "ref.fa")
    genarray.set_samples(path, data / "samples.tsv", par="none")
    genarray.set_samples(path, data / "trio.ped")
    genarray.annotate(path, data / "genes.gtf", name="genes")
    genarray.annotate(path, data / "clinical.vcf.gz", name="clinical", columns=["CLNSIG"])
    return genarray.open(path)


@pytest.mark.parametrize("name", ["gvcfs/child.g.vcf.gz", "clinical.vcf.gz"])
def test_bcftools_finds_the_files_true_to_the_reference_and_left_aligned(data, program, name):
    text = subprocess.check_output([program("bcftools"), "view", data / name], text=True)
    command = [program("bcftools"), "norm", "-c", "e", "-f", data / "ref.fa", "-o", "/dev/null"]
    plain = text.replace(",<NON_REF>", "")
    done = subprocess.run(command, input=plain, text=True, capture_output=True, check=True)
    assert done.stderr.split()[-1].split("/")[1:] == ["0"] * done.stderr.split()[-1].count("/")


def test_each_model_finds_its_planted_variants(store):
    found = [
        (row["contig"], row["pos"])
        for model in ("de-novo", "recessive", "compound-het", "x-linked")
        for row in store.family(model, where='clinical.CLNSIG == "Pathogenic"').to_pylist()
    ]
    assert found == [*PLANTED]


def test_sexes_and_relatives_are_as_declared(store):
    declared = {row["sample"]: row["sex"] for row in store.sample_table().to_pylist()}
    inferred = {row["sample"]: row["sex"] for row in store.stats().to_pylist()}
    assert inferred == declared | {"repeat": "female"}
    close = [row for row in store.kinship().to_pylist() if row["kinship"] > 0.177]
    assert sorted(sorted([row["sample1"], row["sample2"]]) for row in close) == [
        ["child", "father"],
        ["child", "mother"],
        ["east1", "repeat"],
    ]


def test_a_second_run_changes_nothing_and_overwrites_nothing(tmp_path):
    with chdir(tmp_path):
        genarray.write_example("data")
        Path("data/trio.ped").unlink()
        genarray.write_example("data")
        assert all(Path(line).is_file() for line in Path("data/gvcfs.txt").read_text().split())
        Path("data/trio.ped").unlink()
        Path("data/ref.fa").write_text("mine")
        with pytest.raises(genarray.ConfigError, match=r"data/ref\.fa exists"):
            genarray.write_example("data")
        assert Path("data/ref.fa").read_text() == "mine"
        assert not Path("data/trio.ped").exists()
