"""Files and tables of regions, wherever a `Store` takes a region."""

import inspect
import random
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import genarray

LIBRARIES = [pd.DataFrame, pl.DataFrame, pa.table, lambda data: duckdb.from_arrow(pa.table(data))]
pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")


def positions(store, region):
    return store.genotypes(region).pos.tolist()


def test_contigs_and_fields(example):
    store = example.store
    assert store.contigs == {"c": 40}
    assert store.fields["FORMAT/AD"] == {"number": "R", "type": "Integer", "description": ""}
    assert [*store.genotypes(store.contigs, fields=store.fields).fields] == [*store.fields]


@pytest.mark.parametrize("make", LIBRARIES)
def test_a_table_selects_the_bases_that_it_names(example, make):
    store, rng = example.store, random.Random(0)
    for _ in range(6):
        starts = [rng.choice([2, 3, 7, 8, 11, 12]) for _ in range(2)]
        ends = [start + rng.choice([1, 4, 5]) for start in starts]
        pairs = [*zip(starts, ends, strict=True)]
        from_0 = [pos for pos in (3, 8, 12) if any(a < pos <= b for a, b in pairs)]
        from_1 = [pos for pos in (3, 8, 12) if any(a <= pos <= b for a, b in pairs)]

        def table(start, starts=starts, ends=ends):
            return make({"note": [[1], []], "End": ends, "Chromosome": ["c"] * 2, start: starts})

        assert positions(store, table("chromStart")) == from_0
        assert positions(store, table("pos")) == from_1
        assert positions(store, store.regions(table("Start"), base=0)) == from_0
        assert positions(store, store.regions(table("Start"), base=1)) == from_1
        with pytest.raises(genarray.QueryError, match=r"could count from 0.*base=0"):
            store.genotypes(table("Start"))


def test_tables_as_users_have_them(example):
    store = example.store
    assert positions(store, store.variants(where="ALT='G'")) == [8]
    assert positions(store, store.genotypes()[1:].to_pandas("GT")) == [8, 12]
    assert positions(store, pd.DataFrame({"#CHROM": ["c"], "POS": [8.0], "DP": [30]})) == [8]
    assert store.regions(pd.DataFrame([["c", 2, 8, "x"]]), base=0) == ["c:3-8"]
    for column in pd.Series(["c:8"]), pl.Series(["c:8"]), pa.chunked_array([["c:8"]]):
        assert positions(store, column) == [8]
    with pytest.warns(genarray.GenarrayWarning, match="the table: the store has no contig 22"):
        assert positions(store, pd.DataFrame({"chr": [22, "c"], "pos": [3, 12]})) == [12]
    with pytest.warns(genarray.GenarrayWarning, match="the table selects no region"):
        assert positions(store, pd.DataFrame({"chr": [], "pos": []})) == []


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": ["c"], "b": [1], "c": [2]}, "needs the columns chrom, start and end.*has a, b, c"),
        ({"chr": ["c", "c"], "pos": [1, 2], "end": [5, None]}, "row 2 of the table has no end"),
        ({"chr": ["c", None], "pos": [1, 2]}, "row 2 of the table has no chr"),
        ({"chr": ["c"], "pos": [1.5]}, "row 1 of the table: expected a contig and a position"),
        ({"chr": ["c"], "pos": [-1]}, "row 1 of the table: expected a contig and a position"),
        ({"chr": ["c"], "pos": [9], "end": [2]}, "an end that is not before the start"),
        ({"chr": ["c"], "chromStart": [1], "until": [9]}, "rename 'until' to 'end'"),
    ],
)
def test_a_bad_table_is_explained(example, columns, message):
    for make in LIBRARIES[:2]:
        with pytest.raises(genarray.GenarrayError, match=message):
            example.store.calls(make(columns))


@pytest.mark.parametrize("region", [1, ("1", 1, 1), [("1", 1, 9)], {"1": [3]}], ids=repr)
def test_a_region_in_another_librarys_form_is_explained(example, region):
    with pytest.raises(genarray.QueryError, match=r"'chr1:100-200'|pyarrow\.table"):
        example.store.genotypes(region)


def test_files(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = example.store
    for name in "a.bed", "a.tsv", "plain", "c":
        Path(name).write_text("c\t3\t8\r\n")
    assert positions(store, "a.bed") == positions(store, store.regions("plain", base=0)) == [8]
    assert positions(store, "a.tsv") == positions(store, Path("plain")) == [3, 8]
    assert positions(store, iter(["c:12", "a.bed"])) == [8, 12]
    assert positions(store, "c") == [3, 8, 12]
    with pytest.raises(genarray.QueryError, match="no contig 'plain'"):
        store.calls("plain")
    with pytest.raises((OSError, genarray.InputError), match=r"absent\.bed"):
        store.calls("absent.bed")
    with pytest.raises(genarray.QueryError, match="cannot be 2"):
        store.regions("a.bed", base=2)


METHODS = [
    name
    for name, method in inspect.getmembers(genarray.Store, inspect.isfunction)
    if {"region", "regions"} & {*inspect.signature(method).parameters} and name[0] != "_"
]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_with_a_region_reads_a_table(example, method, tmp_path):
    """The warning shows that the reader has seen the rows."""
    parameters = inspect.signature(getattr(example.store, method)).parameters
    given = {"format": "parquet", "output": tmp_path / "out", "model": "de-novo"}
    given |= dict.fromkeys(["region", "regions"], pa.table({"chr": ["z"], "pos": [1]}))
    with pytest.raises(genarray.GenarrayWarning, match="the table: the store has no contig z"):
        getattr(example.store, method)(**{k: v for k, v in given.items() if k in parameters})


def test_a_load_takes_a_table_of_intervals(example, tmp_path):
    table = pd.DataFrame({"chrom": ["c"], "chromStart": [3], "chromEnd": [8]})
    genarray.add_files(tmp_path / "part", example.folder / "ABC.vcf", intervals=table)
    assert genarray.open(tmp_path / "part").intervals("A") == ["c:4-8"]
