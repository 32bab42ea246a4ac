"""A streamed answer lets go of each step, so that its memory does not grow with the region."""

import gc

import pytest
from support.small_cohort import CONTIGS, bases, write_gvcfs

import genarray
from genarray.cli.main import main
from genarray.core.ragged import Ragged


@pytest.fixture
def store(tmp_path):
    genarray.add_files(tmp_path / "store", write_gvcfs(tmp_path, "AB"))
    fasta = "".join(f">{name}\n{bases(1, length)}\n" for name, length in CONTIGS.items())
    (tmp_path / "ref.fa").write_text(fasta)
    return tmp_path / "store"


def columns_left_to_the_collector(answer):
    """It runs by the count of objects, whatever their size, and so may come very late."""

    def columns():
        return sum(isinstance(each, Ragged) for each in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        answer()
        held = columns()
        gc.collect()
        return held - columns()
    finally:
        gc.enable()


@pytest.mark.parametrize("output", ["gvcf", "calls", "variants", "csv"])
def test_a_query(store, tmp_path, output):
    settings = {"scan_full": True, "reference_genome": tmp_path / "ref.fa"}
    query, path = genarray.Query(settings, store / "loader.json"), tmp_path / "answer"
    assert columns_left_to_the_collector(lambda: query.write(output, path)) == 0
    assert path.stat().st_size > 1000


@pytest.mark.parametrize("options", [[], ["-i", "FMT/DP>0"], ["--gvcf", "-f", "ref.fa"]])
def test_view(store, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    arguments = ["view", str(store), "-o", "answer", *options]
    assert columns_left_to_the_collector(lambda: main(arguments)) == 0
    assert (tmp_path / "answer").stat().st_size > 1000


@pytest.mark.parametrize("method", ["scan_calls", "iter_genotypes"])
def test_python(store, method):
    stream = getattr(genarray.open(store), method)
    assert columns_left_to_the_collector(lambda: list(stream())) == 0
