"""A file that the store has under one name is not loaded under another."""

import gzip
import json
import os
from pathlib import Path
from unittest.mock import Mock

import pytest
from support.files import text_of_bcf, write_bcf, write_loader, write_vcf
from support.repeats import DECLARATIONS, vcf_text

import genarray
from genarray.cli.main import main
from genarray.ingest import file_plan

SHORT, LONG = 3, 6000


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text(count, samples=("A",), last="0/1"):
    calls = ["0/1"] * (count - 1) + [last] * bool(count)
    lines = [f"chr1 {n} . A C . . . GT {f'{gt} ' * len(samples)}" for n, gt in enumerate(calls, 1)]
    return vcf_text({"chr1": 9000}, samples, lines)


def load_as(name, path):
    assert main(["init", "--append", "store", str(write_vcf("bare.vcf", text(0, ["none"])))]) == 0
    file = Path("store/callsets.json")
    callsets = json.loads(file.read_text())
    rows = genarray.open("store").sample_rows
    callsets["callsets"] = {
        name: {"row_idx": rows.get(name, len(rows)), "filename": str(Path(path).absolute())}
    }
    file.write_text(json.dumps(callsets))
    genarray.load_files("store/loader.json", lb_row_idx=0)


def written(name, content, how):
    if how == "bcf":
        return write_bcf(f"{name}.bcf", content)
    return write_vcf(f"{name}.vcf", content, how)


def again(count, how):
    if how == "same":
        return "a.vcf"
    path = written("b", text(count), how)
    os.utime(path, (1, 1))
    return path


@pytest.mark.filterwarnings("ignore:known under another name")
@pytest.mark.parametrize("count", [SHORT, LONG])
@pytest.mark.parametrize("how", ["same", "plain", "gzip", "tbi", "bcf"])
@pytest.mark.parametrize("replace", [False, True])
def test_add_does_not_count_a_file_twice(count, how, replace):
    load_as("LIMS_1", write_vcf("a.vcf", text(count)))
    path = again(count, how)
    if how == "same" or (how, count) == ("plain", SHORT) or replace:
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


@pytest.mark.parametrize("count", [SHORT, LONG])
@pytest.mark.parametrize("how", ["same", "plain", "gzip", "bcf"])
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


def load_together(paths, **keys):
    loader = write_loader(".", [], {"chr1": 9000}, workspace=Path("store").absolute(), **keys)
    callsets = {f"S{n}": {"row_idx": n, "filename": str(path)} for n, path in enumerate(paths)}
    Path("callsets.json").write_text(json.dumps({"callsets": callsets}))
    genarray.load_files(loader)


@pytest.mark.parametrize("count", [SHORT, LONG])
@pytest.mark.parametrize("how", ["plain", "gzip", "bcf"])
def test_one_loader_cannot_give_a_file_two_names(count, how):
    with pytest.raises(genarray.ConflictError, match=r"as S1, but .*loader.json has .* as S0"):
        load_together([write_vcf("a.vcf", text(count)), again(count, how)])
    assert not Path("store/log").exists()


@pytest.mark.filterwarnings("ignore:known under another name")
def test_one_add_does_not_count_a_file_without_samples_twice():
    sites = vcf_text({"chr1": 9000}, [], [f"chr1 {n} . A C . . ." for n in range(1, LONG)])
    with pytest.raises(genarray.InputError, match="one is a copy of the other"):
        genarray.add_files("store", [write_vcf("a.vcf", sites), write_bcf("b.bcf", sites)])


def gvcf(depth=30, last="0/1:9,8:17:0.333333343:a,b", samples=("A",)):
    """A record for each base, and then some of every other kind."""
    lines = [f"chr1 {n} . N <NON_REF> . . . GT:AD:DP 0/0:0,0:0" for n in range(1, 8000)]
    lines += [
        "chr1 8000 rs1 A C,<NON_REF> 12345.25 LowQual DB;AF=0.123456789,. GT:AD:DP 1|0:1,2,.:.",
        f"chr1 8001 . A <NON_REF> . . END=8100 GT:DP:GQ:PL 0/0:{depth}:99:0,90,1000",
        "chr1 8101 . AT A,<NON_REF> . PASS . GT:DP 1:-5",
        "chr1 8200 . A . . . END=8300 GT:DP ./.:.",
        f"chr1 8400 . A T 1e-3 . . GT:AD:DP:VF:TX {last}",
    ]
    declarations = DECLARATIONS + "".join(
        f'##{kind}=<ID={name},Number={number},Type={type_},Description="">\n'
        for kind, name, number, type_ in [
            ("INFO", "DB", 0, "Flag"),
            ("INFO", "AF", "A", "Float"),
            ("FORMAT", "VF", 1, "Float"),
            ("FORMAT", "TX", ".", "String"),
        ]
    )
    lines = [line + f" {line.split()[-1]}" * (len(samples) - 1) for line in lines]
    return vcf_text({"chr1": 9000}, samples, lines, declarations)


@pytest.fixture(params=["kept", "deleted", "compacted", "only in headers"])
def renamed(request, monkeypatch):
    """Stores a file, whose sample A becomes LIMS_1."""

    def store(content, how="plain"):
        with monkeypatch.context() as patch:
            if request.param == "only in headers":
                patch.setattr(file_plan, "naming_of", lambda *_: "")
            genarray.add_files("store", path := written("a", content, how), partitions=3)
        genarray.rename_sample("store", "A", "LIMS_1")
        if request.param == "compacted":
            other = vcf_text({"chr1": 9000}, ["Z"], ["chr1 8000 . A C . . . GT 1/1"])
            genarray.add_files("store", write_vcf("z.vcf", other))
            genarray.compact("store")
            genarray.remove_samples("store", ["Z"])
        if request.param != "kept":
            path.unlink()

    return store


@pytest.mark.filterwarnings("ignore:known under another name")
@pytest.mark.parametrize("samples", [["A"], ["B", "A"]])
@pytest.mark.parametrize("how", ["bcf", "bgzf", "back from bcf"])
def test_a_renamed_sample_is_known_in_any_container(renamed, how, samples):
    renamed(content := gvcf(samples=samples))
    if how == "back from bcf":
        content, how = text_of_bcf(write_bcf("c.bcf", content)), "plain"
    with pytest.raises(genarray.ConflictError, match="one is a copy of the other"):
        genarray.add_files("store", written("b", content, how))
    assert genarray.open("store").samples == [*samples[:-1], "LIMS_1"]


OTHERS = [
    {"depth": 31},
    {"last": "1/1:9,8:17:0.333333343:a,b"},
    {"last": "0/1:8,9:17:0.333333343:a,b"},
    {"last": "0/1:9,8:17:0.333343343:a,b"},
    {"last": "0/1:9,8:17:0.333333343:b,a"},
]


@pytest.mark.filterwarnings("ignore:A is added as a new sample")
def test_per_base_files_of_other_people_all_load(renamed):
    renamed(gvcf())
    for number, change in enumerate(OTHERS):
        genarray.add_files("store", path := write_vcf(f"{number}.vcf", gvcf(**change)))
        genarray.rename_sample("store", "A", f"P{number}")
        path.unlink()
    assert genarray.open("store").samples == ["LIMS_1", "P0", "P1", "P2", "P3", "P4"]


def test_other_people_load_together_even_with_one_fingerprint():
    contents = [gvcf(), *(gvcf(**change) for change in OTHERS)]
    middle = "4000\t.\tN\t<NON_REF>\t.\t.\t.\tGT:AD:DP\t0/0:0,0:"
    contents.append(gvcf().replace(f"{middle}0", f"{middle}1"))
    paths = [write_vcf(f"{number}.vcf", each) for number, each in enumerate(contents)]
    for path in paths:
        os.utime(path, (1, 1))
    load_together(paths)
    assert len(genarray.open("store").samples) == len(paths)


@pytest.mark.filterwarnings("ignore:dropped|.*not loaded|known under|A is added")
@pytest.mark.parametrize("keys", [{"fields": {}}, {"begins": [8050]}])
def test_a_copy_is_known_by_the_part_that_the_store_kept(keys):
    load_together([path := write_vcf("a.vcf", gvcf())], **keys)
    path.unlink()
    with pytest.raises(genarray.ConflictError, match="S0"):
        genarray.add_files("store", write_bcf("b.bcf", gvcf()))


def test_a_copy_of_a_file_that_is_still_loading_is_known(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("genarray.ingest.run.run_loaders", Mock(side_effect=KeyboardInterrupt))
        load_as("LIMS_1", write_vcf("a.vcf", gvcf()))
    with pytest.raises(genarray.ConflictError, match="same records as LIMS_1"):
        loader = write_loader("other", [], {"chr1": 9000}, workspace=Path("store").absolute())
        callsets = {"B": {"row_idx": 1, "filename": str(write_bcf("b.bcf", gvcf()))}}
        Path("other/callsets.json").write_text(json.dumps({"callsets": callsets}))
        genarray.load_files(loader)


def test_a_removed_sample_may_come_back_under_another_name():
    load_as("LIMS_1", write_vcf("a.vcf", text(SHORT)))
    genarray.remove_samples("store", ["LIMS_1"])
    Path("a.vcf.gz").write_bytes(gzip.compress(Path("a.vcf").read_bytes()))
    genarray.add_files("store", "a.vcf.gz")
    assert genarray.open("store").samples == ["A"]
