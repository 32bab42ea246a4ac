"""The store format: as docs/format.md has it, and as each release wrote it."""

import gzip
import json
import random

import numpy as np
import pytest
from oracles import naive, plain_reader
from support.files import write_vcf
from support.small_cohort import header, predictable_gvcf, tree, twin_of, write_gvcfs
from support.stores import contents, fixture_store, segment_formats

import genarray
from benchmarks.simulate import SHAPES
from genarray.core.batch import Batch, default_cells
from genarray.core.errors import StoreError
from genarray.core.ragged import Ragged
from genarray.runtime.tuning import Tuning
from genarray.storage.log import files
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import FORMAT_VERSION
from genarray.storage.segment import open_array, recoding

RECODED_IN_1 = {f"FORMAT/{name}" for name in ("GT", "AD", "PL", "AD[0]", "MIN_DP[0]", "PL[1]")}
RECODED = RECODED_IN_1 | {
    f"FORMAT/{name}" for name in ("GQ", "PL#2", "PL[2]", "GQ[0]", "DP[0]", "DP[0]#LENGTH")
}
ODD_LINES = """\
chr1\t0\t.\tN\t<DEL>\t.\tq10;s50\tEND=2000;SOMATIC\tGT:AD:DP:XX\t0|1:-7,300:2:a,b\t1:.:.:.
chr1\t5\trs1\tAC\tA,C,G,T\t0.5\t.\tMQ=-1.5\tGT:AD:DP\t4/3/.:1,2,3,4,5:70000\t./.
chr1\t5\t.\tA\t.\t.\tPASS\tMQ=.\tGT:AD:DP\t0/0:9:9,9\t0/0:8:-3
chr2\t9\t.\tA\tT\t.\t.\t.\tGT:AD:DP\t0/0:30,0:30\t0/1:20,10:30
chr2\t10\t.\tA\tT\t.\t.\t.\tGT:AD:DP\t1/1:0,40:40\t0/1:25,10:35
"""


def recoded_in(store):
    manifests = (json.loads(path.read_text()) for path in store.rglob("manifest.json"))
    return {name for each in manifests for info in each["arrays"] for name in info["recoded"]}


def as_written(text, types):
    """The calls of a VCF, in the plain reader's form."""

    def value(key, item):
        return None if item == "." else naive.float32(item) if types[key] == "Float" else int(item)

    *_, names = (line for line in text.splitlines() if line.startswith("#"))
    for line in (line for line in text.splitlines() if not line.startswith("#")):
        for call in naive.read_record(line, names.split("\t")[9:]):
            fields = {
                key: [written or ";"]
                if types[key] in ("String", "Flag")
                else [value(key, item) for item in written.split(",")]
                for key, written in call.texts.items()
            }
            yield {
                **{
                    name: getattr(call, name) for name in ("sample", "contig", "pos", "end", "qual")
                },
                "ID": call.id or "",
                "ALLELES": ",".join([call.ref, *call.alt]),
                "FILTER": ";".join(call.filter),
                **fields,
            }


@pytest.mark.filterwarnings("ignore:no header declares", "ignore:fewer or more values")
def test_plain_tiledb_reads_every_value_by_the_documented_format(tmp_path):
    cohorts = [
        SHAPES["gvcf"].write(tmp_path / "gvcf", 2, 6000, 1),
        SHAPES["dragen"].write(tmp_path / "dragen", 1, 6000, 1),
        SHAPES["joint"].write(tmp_path / "joint", 260, 12, 1),
        SHAPES["joint"].write(tmp_path / "few", 12, 40, 1),
        SHAPES["vep"].write(tmp_path / "vep", 5, 40, 1),
        [write_vcf(tmp_path / "R.vcf", predictable_gvcf("R"), "tbi")],
        [write_vcf(tmp_path / "odd.vcf", header("A\tB") + ODD_LINES, "tbi")],
    ]
    recoded = set()
    for number, paths in enumerate(cohorts):
        store = tmp_path / f"store{number}"
        genarray.add_files(store, paths)
        types = {each["key"]: each["type"] for each in genarray.open(store).info()["fields"]}
        texts = (gzip.decompress(path.read_bytes()).decode() for path in paths)
        expected = [call for text in texts for call in as_written(text, types)]

        def place(call):
            return call["sample"], call["contig"], call["pos"], call["ALLELES"]

        assert sorted(plain_reader.read_store(store), key=place) == sorted(expected, key=place)
        recoded |= recoded_in(store)
    assert recoded == RECODED


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("least_gain", [-9, 2])
def test_recoding_loses_nothing_whatever_the_values(seed, least_gain, monkeypatch):
    """A gain of -9 is always reached, and one of 2 never."""
    monkeypatch.setattr(recoding, "_LEAST_GAIN", least_gain)
    rng, choice = np.random.default_rng(seed), random.Random(seed).choice
    cells = default_cells(30)
    cells["size"] = rng.choice([1, 2, 37], 30)

    def column(widths):
        limits = np.iinfo(choice([np.int8, np.int16, np.int32, np.int64]))
        pool = np.array([limits.min, limits.max, -3, -2, -1, 0, 0, 1, 99], limits.dtype)
        lengths = cells["size"] * rng.choice(widths, 30)
        return Ragged.from_lengths(lengths, rng.choice(pool, lengths.sum()))

    widths = {"GT": [0, 1, 2, 3], "AD": [0, 1, 2, 4], "PL": [0, 1, 3], "DP": [0, 1, 1, 2]}
    widths |= {"GQ": [0, 1, 1, 2]}
    columns = {f"FORMAT/{name}": column(each) for name, each in widths.items()}
    for name in "DP[0]", "GQ[0]", "AD[0]", "MIN_DP[0]", "PL[1]", "PL[2]":
        columns[f"FORMAT/{name}"] = column([1])
    columns["LENGTH"] = column([1])
    before, batch = {name: c.values.tolist() for name, c in columns.items()}, Batch(cells, columns)
    recoding.recode(batch, recoded := recoding.rules_for(batch))
    changed = {name for name, c in columns.items() if c.values.tolist() != before[name]}
    assert set(recoded) == (RECODED if least_gain < 0 else set())
    assert changed == {rule.removeprefix("FORMAT/DP[0]#").partition("#")[0] for rule in recoded}
    recoding.restore(batch, recoded)
    assert {name: c.values.tolist() for name, c in columns.items()} == before


def test_a_field_that_only_an_outgrown_array_had_is_kept_once_it_is_recoded(tmp_path, monkeypatch):
    """Its zeros take some bits of the lengths."""
    choices = iter([[], ["FORMAT/DP[0]#LENGTH"]])
    monkeypatch.setattr(open_array, "rules_for", lambda _: next(choices))
    ends = {"A": 20, "B": 700}
    texts = [
        f"{header(name)}chr1\t1\t.\tA\t<NON_REF>\t.\t.\tEND={end}\tGT:DP\t0/0:{9 * (name == 'A')}\n"
        for name, end in ends.items()
    ]
    paths = [write_vcf(tmp_path / f"{n}.vcf", text) for n, text in zip(ends, texts, strict=True)]
    genarray.add_files(tmp_path / "store", paths, partitions=1, _tuning=Tuning(batch_sources=1))
    assert recoded_in(tmp_path / "store") == {"FORMAT/DP[0]#LENGTH"}
    calls = genarray.open(tmp_path / "store").calls(fields=["DP"])
    assert (calls["end"].to_pylist(), calls["FORMAT/DP"].to_pylist()) == ([20, 700], [9, 0])


@pytest.mark.parametrize("field", ["AD", "DP", "GQ", "MIN_DP", "PL"])
def test_a_recoded_field_is_read_without_asking_for_its_base(tmp_path, field):
    genarray.add_files(tmp_path / "store", [write_vcf(tmp_path / "R.vcf", predictable_gvcf("R"))])
    assert recoded_in(tmp_path / "store") == RECODED
    store, key = genarray.open(tmp_path / "store"), f"FORMAT/{field}"
    assert store.calls(fields=[field])[key] == store.calls()[key]


@pytest.mark.parametrize("version", [1, 2])
def test_a_store_of_every_format_version(tmp_path, version):
    """tests/formats/make.py made it, and wrote what the naive reader finds in its inputs."""
    store = fixture_store(tmp_path, version)
    expected = json.loads((tmp_path / "calls.json").read_text())
    assert segment_formats(store) == {version}
    assert recoded_in(store) == (RECODED if version > 1 else RECODED_IN_1)
    assert genarray.open(store).info()["format_version"] == version
    for snapshot, calls in expected.items():
        assert genarray.open(store, snapshot=int(snapshot)).calls().to_pylist() == calls
    assert genarray.verify(store).problems == []
    assert genarray.history(store, headers=True)[0]["files"][0]["header"] == header("A")
    [variant] = genarray.open(store).variants("chr1:7").to_pylist()
    assert (variant["ref"], variant["alt"], variant["ac"], variant["scores.AF"]) == (
        "T",
        "A",
        3,
        0.25,
    )
    genarray.drop_catalog(store)  # its reference is gone
    genarray.add_files(store, write_gvcfs(tmp_path, "N"))
    assert segment_formats(store) == {version, FORMAT_VERSION}
    genarray.compact(store)
    assert segment_formats(store) == {FORMAT_VERSION}
    assert [call for call in contents(store) if call["sample"] != "N"] == calls
    added = genarray.open(store).calls(samples=["N"], fields=["DP"]).to_pylist()
    assert added == twin_of("N").calls(fields=["DP"])


@pytest.mark.filterwarnings("ignore:some of these variants have yet")
@pytest.mark.parametrize("version", [1, 2])
def test_reading_changes_no_file(tmp_path, version):
    before = tree(store := fixture_store(tmp_path, version))
    opened = genarray.open(store)
    assert len(opened.calls()) and len(opened.genotypes().pos) and len(opened.variants())
    assert genarray.verify(store).problems == []
    assert {each.state for each in genarray.status(store)} == {"done"}
    assert tree(store) == before


@pytest.mark.parametrize("write", ["add", "rename", "remove", "compact"])
def test_a_reader_of_format_1_refuses_a_store_that_has_been_written_to(
    tmp_path, monkeypatch, write
):
    store = fixture_store(tmp_path, 1)
    before = {path: path.read_bytes() for path in store.glob("log/*/*.json")}
    with monkeypatch.context() as release:
        release.setattr(files, "FORMAT_VERSION", 1)
        opened = Log(store)
    if write == "add":
        genarray.drop_catalog(store)
        genarray.add_files(store, write_gvcfs(tmp_path, "N"))
    elif write == "rename":
        genarray.rename_sample(store, "A", "Z")
    else:
        genarray.remove_samples(store, "A")
        if write == "compact":
            genarray.compact(store)
    added = {*store.glob("log/*/*.json")} - before.keys()
    assert {json.loads(path.read_text())["format"] for path in added} == {FORMAT_VERSION}
    assert {path: path.read_bytes() for path in before} == before
    assert genarray.open(store).info()["format_version"] == FORMAT_VERSION

    monkeypatch.setattr(files, "FORMAT_VERSION", 1)
    for read in (
        lambda: genarray.open(store),
        lambda: genarray.open(store, snapshot=opened.state.commit),
        lambda: opened.look(lambda state: state),
    ):
        with pytest.raises(StoreError, match="has format 2, but this genarray reads only up to 1"):
            read()
