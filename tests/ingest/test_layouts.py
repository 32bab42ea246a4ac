"""Partitions over rows, and `split` for hosts that share no disk."""

import gzip
import json
import shutil
import subprocess

import pytest
from support.files import run_genarray, text_of_bcf, write_bcf, write_loader, write_vcf
from support.small_cohort import (
    BEGINS,
    CONTIGS,
    RANGES,
    assert_answers,
    gvcf,
    header,
    spoiled,
    twin_of,
    write_gvcfs,
)

import genarray
from genarray import GenarrayWarning, IncompleteError, load_files

pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")


@pytest.fixture
def workspace(tmp_path):
    return tmp_path / "workspace"


def by_rows(tmp_path, samples, begins=(0, 2), **keys):
    return write_loader(
        tmp_path, write_gvcfs(tmp_path, samples), CONTIGS, begins, axis="row", **keys
    )


def test_under_mpirun(tmp_path, workspace, program):
    loader = by_rows(tmp_path, "ABC", row_based_partitioning=True, fail_if_updating=True)
    command = [program("mpirun"), "-n", "2", program("genarray"), "load", loader]
    subprocess.run(command, check=True, timeout=200)
    assert_answers(workspace, twin_of(["A", "B", "C"]))
    assert [p["rows"] for p in genarray.open(loader).info()["partitions"]] == [[0, 1], [2, None]]


@pytest.mark.parametrize("has_every_file", [True, False])
def test_the_rows_of_a_rank_that_has_not_run(tmp_path, workspace, has_every_file):
    loader = by_rows(tmp_path, "ABC")
    if not has_every_file:
        (tmp_path / "C.g.vcf.gz").unlink()
    assert load_files(loader, rank=0).samples == 2
    assert_answers(workspace, twin_of(["A", "B"]), samples=["A", "B"])
    with pytest.warns(GenarrayWarning, match="left out, as incomplete, C .* rank 1"):
        assert genarray.open(workspace).genotypes().samples == ["A", "B"]
    with pytest.raises(IncompleteError, match="rank 1"):
        genarray.open(workspace).calls(samples=["C"])
    write_gvcfs(tmp_path, "C")
    load_files(loader, rank=1)
    assert load_files(loader).loaded == []
    assert_answers(workspace, twin_of(["A", "B", "C"]))


def test_erasing_keeps_to_the_rank_s_rows(tmp_path, workspace):
    load_files(write_loader(tmp_path, write_gvcfs(tmp_path, "ABC"), CONTIGS, BEGINS))
    texts = [gvcf(sample, last=800) for sample in "ABC"]
    paths = [write_vcf(tmp_path / f"new{n}.vcf", text) for n, text in enumerate(texts)]
    erases = {"delete_and_create_tiledb_array": True}
    loader = write_loader(tmp_path, paths, CONTIGS, (0, 2), axis="row", **erases)
    load_files(loader, rank=1)
    assert_answers(workspace, twin_of(["A", "B", "C"], [gvcf("A"), gvcf("B"), texts[2]]))
    load_files(loader, rank=0)
    assert_answers(workspace, twin_of(["A", "B", "C"], texts))


def test_bad_data_in_one_row_hides_the_load(tmp_path, workspace):
    loader = by_rows(tmp_path, "ABC")
    write_vcf(tmp_path / "C.g.vcf", spoiled(gvcf("C")), "tbi")
    load_files(loader, rank=0)
    with pytest.raises(genarray.InputError):
        load_files(loader, rank=1)
    assert genarray.open(workspace).samples == []
    write_gvcfs(tmp_path, "C")
    load_files(loader)
    assert_answers(workspace, twin_of(["A", "B", "C"]))


def test_rows_in_no_partition_and_a_partition_without_rows(tmp_path, workspace):
    with pytest.warns(GenarrayWarning, match="in no row partition: A$"):
        load_files(by_rows(tmp_path, "ABC", (1, 50)))
    assert_answers(workspace, twin_of(["B", "C"]))


def test_streams_into_row_partitions(tmp_path, workspace):
    loader = write_loader(tmp_path, [], CONTIGS, (0, 1), axis="row")
    for rank in (1, 0):
        with genarray.Importer(loader, rank) as importer:
            assert rank in importer.partition.rows
            assert importer.partition.regions == ["chr1", "chr2"]
            for row, sample in enumerate("AB"):
                infos, lines = {0: genarray.SampleInfo(sample, row)}, gvcf(sample).splitlines()
                importer.add_sorted_iterator(sample, header(sample), lines, 0, "vcf", infos)
            importer.import_batch()
    assert_answers(workspace, twin_of(["A", "B"]))


def test_split_and_load_on_each_host(tmp_path, workspace):
    inputs = tmp_path / "inputs"
    for name in ("one", "two"):
        (inputs / name).mkdir(parents=True)
    paths = [
        write_vcf(inputs / "one/calls.vcf", gvcf("A"), "tbi"),
        write_vcf(inputs / "two/calls.vcf", gvcf("B")),
        write_bcf(inputs / "C.bcf", gvcf("C")),
    ]
    loader = write_loader(inputs, paths, CONTIGS, BEGINS, workspace=workspace)
    assert run_genarray("split", loader, "-o", tmp_path / "parts").returncode == 0
    again = run_genarray("split", loader, "-o", tmp_path / "parts", "--rank", 1)
    assert (again.returncode, "exists already" in again.stderr) == (1, True)
    shutil.rmtree(inputs)

    first = tmp_path / "parts/partition_0"
    texts = gzip.decompress((first / "0_calls.vcf.gz").read_bytes()).decode()
    for text in (texts, text_of_bcf(first / "2_C.bcf")):
        records = [line.split("\t") for line in text.splitlines() if not line.startswith("#")]
        assert [pos <= 500 for pos in (int(each[1]) for each in records)].count(False) == 1
    callsets = json.loads((first / "callsets_0.json").read_text())["callsets"]
    assert [each["sample_name"] for each in callsets] == ["A", "B", "C"]
    for rank in (2, 0, 1):
        folder = tmp_path / f"parts/partition_{rank}"
        done = run_genarray("load", "loader.json", "--rank", rank, cwd=folder)
        assert done.returncode == 0, done.stderr
        assert ("every partition" in done.stderr) == (rank == 1)
        assert_answers(workspace, twin_of(["A", "B", "C"]), RANGES[rank])
    assert_answers(workspace, twin_of(["A", "B", "C"]))


def test_a_sample_map_is_not_taken_for_a_file_list(tmp_path):
    (tmp_path / "map.tsv").write_text("A\tA.vcf\n")
    done = run_genarray("init", "store", "--file-list", "map.tsv", cwd=tmp_path)
    assert done.returncode == 1
    assert "map.tsv: expected a path on each line" in done.stderr
