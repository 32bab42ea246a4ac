"""A file that the store has under one name is not loaded under another."""

import gzip
import json
import os
from pathlib import Path

import pytest
from support.files import write_loader, write_vcf
from support.repeats import vcf_text

import genarray
from genarray.cli.main import main

SHORT, LONG = 3, 6000


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text(count, samples=("A",), last="0/1"):
    calls = ["0/1"] * (count - 1) + [last] * bool(count)
    lines = [f"chr1 {n} . A C . . . GT {f'{gt} ' * len(samples)}" for n, gt in enumerate(calls, 1)]
    return vcf_text({"chr1": 9000}, samples, lines)


def load_as(name, path):
    assert main(["init", "--append", "store", str(path)]) == 0
    file = Path("store/callsets.json")
    callsets = json.loads(file.read_text())
    rows = genarray.open("store").sample_rows
    callsets["callsets"] = {
        name: {"row_idx": rows.get(name, len(rows)), "filename": str(Path(path).absolute())}
    }
    file.write_text(json.dumps(callsets))
    genarray.load_files("store/loader.json", lb_row_idx=0)


def again(count, how):
    if how == "same":
        return "a.vcf"
    path = write_vcf("b.vcf", text(count), how)
    os.utime(path, (1, 1))
    return path


@pytest.mark.filterwarnings("ignore:known under another name")
@pytest.mark.parametrize("count", [SHORT, LONG])
@pytest.mark.parametrize("how", ["same", "plain", "gzip", "tbi"])
@pytest.mark.parametrize("replace", [False, True])
def test_add_does_not_count_a_file_twice(count, how, replace):
    load_as("LIMS_1", write_vcf("a.vcf", text(count)))
    path = again(count, how)
    is_whole_known = count == SHORT or how in ("same", "plain")
    if how == "same" or (how, count) == ("plain", SHORT) or (replace and is_whole_known):
        genarray.add_files("store", path, replace=replace)
    else:
        with pytest.raises(genarray.ConflictError, match="LIMS_1"):
            genarray.add_files("store", path, replace=replace)
    store = genarray.open("store")
    assert (store.samples, len(store.calls())) == (["LIMS_1"], count)


def test_the_rest_of_an_add_is_loaded_and_the_name_is_told():
    load_as("LIMS_1", write_vcf("a.vcf", text(SHORT, ["A", "B"])))
    with pytest.warns(genarray.GenarrayWarning, match=r"not added twice: .*a\.vcf as LIMS_1"):
        genarray.add_files("store", ["a.vcf", write_vcf("c.vcf", text(SHORT, ["C"]))])
    assert genarray.open("store").samples == ["LIMS_1", "B", "C"]


@pytest.mark.parametrize(("count", "how"), [(LONG, "same"), (LONG, "plain"), (SHORT, "gzip")])
def test_a_loader_cannot_give_a_stored_file_a_second_name(count, how):
    load_as("LIMS_1", write_vcf("a.vcf", text(count)))
    with pytest.raises(genarray.ConflictError, match=r"loaded as LIMS_2, but .* as LIMS_1"):
        load_as("LIMS_2", again(count, how))
    assert genarray.open("store").samples == ["LIMS_1"]


@pytest.mark.parametrize("count", [0, LONG])
def test_two_people_whose_files_begin_alike_or_are_empty_both_load(count):
    load_as("LIMS_1", write_vcf("a.vcf", text(count)))
    load_as("LIMS_2", write_vcf("b.vcf", text(count, last="1")))
    assert genarray.open("store").samples == ["LIMS_1", "LIMS_2"]


@pytest.mark.filterwarnings("ignore:known under another name")
def test_a_file_without_samples_is_not_counted_again_under_its_copys_name():
    sites = vcf_text({"chr1": 9}, [], ["chr1 1 . A C . . ."])
    genarray.add_files("store", [write_vcf("a.vcf", sites), write_vcf("b.vcf", sites)])
    genarray.add_files("store", write_vcf("c.vcf", sites))
    assert genarray.open("store").samples == ["a"]


def test_one_loader_that_names_two_copies_is_told_so(tmp_path):
    paths = [write_vcf(name, text(SHORT)) for name in ("a.vcf", "b.vcf")]
    loader = write_loader(tmp_path, paths, {"chr1": 9000})
    callsets = {f"S{n}": {"row_idx": n, "filename": str(path)} for n, path in enumerate(paths)}
    Path("callsets.json").write_text(json.dumps({"callsets": callsets}))
    with pytest.warns(genarray.GenarrayWarning, match=r"copies of one file.*S0 and S1"):
        genarray.load_files(loader)


def test_a_removed_sample_may_come_back_under_another_name():
    load_as("LIMS_1", write_vcf("a.vcf", text(SHORT)))
    genarray.remove_samples("store", ["LIMS_1"])
    Path("a.vcf.gz").write_bytes(gzip.compress(Path("a.vcf").read_bytes()))
    genarray.add_files("store", "a.vcf.gz")
    assert genarray.open("store").samples == ["A"]
