"""`add STORE OTHER_STORE` is an ordinary load, whatever state the other store is in."""

import json
import shutil
import warnings
from contextlib import suppress
from itertools import count

import pytest
from support.examples import output_of
from support.files import write_loader, write_vcf
from support.joint_runs import with_own_workspaces
from support.repeats import write_fasta
from support.small_cohort import (
    BEGINS,
    CONTIGS,
    assert_answers,
    bases,
    block,
    gvcf,
    header,
    tree,
    twin_of,
    variant,
    write_gvcfs,
)
from support.stores import NOW, contents, fixture_store, segment_formats, segments_in_use

import genarray
from genarray import ConfigError, ConflictError, GenarrayWarning, IncompleteError, InputError
from genarray.cli.main import main
from genarray.ingest.partition import PartitionLoader
from genarray.runtime.tuning import Tuning

pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")

SMALL = Tuning(window=64, mark_bytes=100, batch_sources=2, batch_bytes=1500, segment_bytes=2500)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_gvcfs(tmp_path, "ABCD")
    return tmp_path


def files(samples):
    return [f"{sample}.g.vcf.gz" for sample in samples]


def store_of(name, samples, **options):
    genarray.add_files(name, files(samples), **options)
    return name


def other_file(sample, like, **options):
    text = gvcf(like, **options).replace(f"FORMAT\t{like}", f"FORMAT\t{sample}")
    return write_vcf(f"{sample}-like-{like}.vcf", text), text


def test_the_other_store_is_only_read_and_its_files_are_known(folder):
    store_of("here", "AB"), store_of("there", "CD", partitions=3)
    before = tree("there")
    report = genarray.add_files("here", "there")
    assert (report.samples, report.records) == (2, len(twin_of("CD").records))
    assert tree("there") == before
    assert_answers("here", twin_of("ABCD"))
    assert not genarray.load_files("here/loader.json").loaded
    for again in "there", files("C"):
        assert not genarray.add_files("here", again).loaded
    old, new = (
        [event for event in genarray.history(each, headers=True) if "files" in event][-1]
        for each in ("there", "here")
    )
    for key in "fingerprint", "header", "records":
        assert [each[key] for each in new["files"]] == [each[key] for each in old["files"]]

    shutil.copy("D.g.vcf.gz", "copy.vcf.gz")
    write_vcf("recompressed.vcf", gvcf("D"))
    genarray.rename_sample("here", "D", "Z")
    assert not genarray.add_files("here", ["copy.vcf.gz", "there"]).loaded
    with pytest.raises(ConflictError, match="one is a copy of the other"):
        genarray.add_files("here", "recompressed.vcf")


def test_only_what_the_other_store_has_gained_is_copied_again():
    genarray.add_files("here", [store_of("there", "AB"), *files("C")])
    report = genarray.add_files("here", store_of("there", "D"))
    assert report.records == len(twin_of("D").records)
    assert_answers("here", twin_of("ABCD"))


def test_ranks_read_the_snapshot_that_init_saw(folder):
    store_of("there", "ABC", _tuning=SMALL)
    assert main(["init", "here", "there", "-s", "^B", "--partitions", "3"]) == 0
    genarray.load_files("here/loader.json", rank=2)
    genarray.add_files("there", other_file("A", "D")[0], replace=True)
    genarray.rename_sample("there", "C", "X")
    genarray.load_files("here/loader.json", rank=0)
    with pytest.raises(IncompleteError):
        genarray.open("here").calls()
    genarray.load_files("here/loader.json", rank=1)
    assert_answers("here", twin_of("AC"))
    assert all(each["records"] for each in genarray.open("here").info()["partitions"])
    with pytest.raises(ConfigError, match="only files can be split"):
        genarray.split_files("here/loader.json", "parts")

    assert main(["init", "late", "there"]) == 0
    genarray.remove_samples("there", "B")
    genarray.compact("there")
    genarray.vacuum("there", keep=NOW)
    with pytest.raises(ConfigError, match="there has changed"):
        genarray.load_files("late/loader.json")


@pytest.mark.parametrize("stages", [1, 2, 4])
def test_an_interrupted_merge_resumes_though_the_other_is_compacted(monkeypatch, stages):
    for sample in "ABCD":
        store_of("there", sample, _tuning=SMALL)
    commit, calls = PartitionLoader._commit, count(1)

    def dying(loader, stage):
        commit(loader, stage)
        if next(calls) == stages:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(PartitionLoader, "_commit", dying)
        genarray.add_files("here", "there", samples=["A", "B", "D"], _tuning=SMALL)
    with pytest.raises(IncompleteError):
        genarray.open("here").calls()
    staged = {*(folder for folder in tree("here/variants") if folder.parent.name == "variants")}
    genarray.compact("there")
    genarray.vacuum("there", keep=NOW)
    [report] = genarray.resume_adds("here")
    assert 0 < report.records < len(twin_of("ABD").records)
    assert_answers("here", twin_of("ABD"))
    assert len(staged) == stages
    assert {each.name for each in staged} < {each.name for each in segments_in_use("here")}


def test_removed_renamed_and_replaced_samples_come_as_they_now_are():
    store_of("there", "ABCD")
    path, text = other_file("A", "B")
    genarray.add_files("there", path, replace=True)
    genarray.remove_samples("there", "B")
    genarray.rename_sample("there", "C", "Z")
    genarray.add_files("here", "there")
    assert_answers("here", twin_of("AZD", [text, other_file("Z", "C")[1], gvcf("D")]))


def test_an_unfinished_load_is_left_out():
    store_of("there", "A")
    assert main(["init", "there", *files("BC"), "--append", "--partitions", "2"]) == 0
    genarray.load_files("there/loader.json", rank=0)
    with pytest.raises(IncompleteError, match="there: the load of B is unfinished"):
        genarray.add_files("here", "there", samples=["A", "B"])
    with pytest.warns(GenarrayWarning, match="left out, since their load is unfinished: B, C"):
        genarray.add_files("here", "there")
    assert_answers("here", twin_of("A"))


@pytest.mark.parametrize("name", ["1", "2"])
def test_a_store_of_each_format(folder, name):
    there = fixture_store(folder, name)
    with pytest.warns(GenarrayWarning, match=r"annotations \(scores\) are not copied"):
        genarray.add_files("here", there)
    assert contents("here") == contents(there) != []
    assert output_of(folder, "view", "here", "-H") == output_of(folder, "view", there, "-H")
    assert segment_formats(folder / "here") == {2}
    assert genarray.open("here").info()["catalog"] is None


def test_a_catalog_takes_in_the_new_samples(folder):
    reference = write_fasta(folder / "ref.fa", {n: bases(1, size) for n, size in CONTIGS.items()})
    genarray.build_catalog(store_of("here", "AB"), reference)
    genarray.build_catalog(store_of("all", "ABCD"), reference)
    genarray.add_files("here", store_of("there", "CD"))
    found, expected = (
        genarray.open(each).variants().select(["contig", "pos", "alt", "het", "hom_ref"])
        for each in ("here", "all")
    )
    assert found.to_pylist() == expected.to_pylist()


def test_a_clash_of_names_is_refused_before_anything_is_written():
    path, text = other_file("B", "D")
    genarray.add_files(store_of("there", "C"), path)
    before = tree(store_of("here", "AB"))
    for words in ["here", "there"], ["new", "here", "there"]:
        with pytest.raises(ConflictError, match=r"here and \S*there both have B, from different"):
            genarray.add_files(words[0], words[1:])
    assert main(["init", "--append", "here", "there"]) == 1
    assert tree("here") == before
    genarray.add_files("here", "there", replace=True)
    assert not genarray.add_files("here", "there", replace=True).loaded
    assert_answers("here", twin_of("ABC", [gvcf("A"), text, gvcf("C")]))


def test_stores_of_the_same_samples_on_other_contigs_become_one():
    for contig in CONTIGS:
        paths = [write_vcf(f"{each}-{contig}.vcf", gvcf(each, [contig])) for each in "AB"]
        genarray.add_files(contig, paths)
    genarray.add_files("here", list(CONTIGS))
    assert_answers("here", twin_of("AB"))


def test_what_samples_were_loaded_for_comes_along():
    def loaded_for(store):
        return sorted(genarray.open(store).info()["intervals"], key=str), contents(store)

    for store in "there", "direct":
        store_of(store, "AB", intervals="chr1:300-500")
        store_of(store, "A", intervals="chr1:501-700")
        store_of(store, "C")
    genarray.add_files("here", "there")
    assert loaded_for("here") == loaded_for("direct")
    # A's deletion at 495-506 is in the first of its two pieces.
    genarray.add_files("cut", "there", samples="A", intervals="chr1:503-900")
    assert loaded_for("cut") == loaded_for(store_of("part", "A", intervals="chr1:503-700"))
    for store in "here", "direct":
        store_of(store, "AB")
    assert_answers("here", twin_of("ABC"))
    assert loaded_for("here") == loaded_for("direct")


def test_the_workspaces_of_several_hosts(folder):
    loader = with_own_workspaces(write_loader("load", files("AB"), CONTIGS, BEGINS))
    genarray.load_files(loader)
    genarray.add_files("whole", loader)
    assert_answers("whole", twin_of("AB"))
    with pytest.warns(GenarrayWarning, match="went to another workspace"):
        genarray.add_files("gathered", [f"load/workspace{rank}" for rank in (2, 0, 1)])
    assert_answers("gathered", twin_of("AB"))


def test_a_file_that_lost_fields_is_not_taken_for_the_whole_file():
    fields = {"GT": {"vcf_field_class": ["FORMAT"], "type": "int", "length": "PP"}}
    with warnings.catch_warnings(action="ignore"):
        genarray.load_files(write_loader("load", files("A"), CONTIGS, fields=fields))
    with pytest.warns(GenarrayWarning, match="its vid left out FORMAT/AD"):
        genarray.add_files("here", "load/workspace")
        assert not genarray.add_files("here", "load/workspace").loaded
    with pytest.raises(ConflictError, match="over the same range"):
        genarray.add_files("here", files("A"))


def test_contigs_of_other_spellings_and_lengths():
    def text(sample, contigs, *records):
        lines = "".join(f"##contig=<ID={each}>\n" for each in contigs)
        return header(sample, {}).replace("#CHROM", f"{lines}#CHROM") + "".join(records)

    # One past the end is a telomere, and the deletion overhangs the contig.
    records = variant("1", 998, length=5), variant("1", 1001), block("2", 1, 9), variant("odd", 4)
    late = write_vcf("late.vcf", text("L", ["2", "1"], *records))
    genarray.add_files("there", late)
    genarray.add_files(store_of("here", "A", partitions=2), "there")
    genarray.add_files(store_of("direct", "A"), late)
    assert contents("here") == contents("direct")
    genarray.add_files("back", [late.with_name("there"), "direct"], samples="A")
    assert contents("back") == contents(store_of("alone", "A"))

    genarray.add_files("long", write_vcf("long.vcf", text("M", ["1"], variant("1", 2000))))
    with pytest.raises(InputError, match="1:2000 is past the end"):
        genarray.add_files("here", "long")
    assert contents("here") == contents("direct")
    genarray.add_files("other", write_vcf("other.vcf", header("N", {"chr1": 999})))
    with pytest.raises(InputError, match="contig chr1 has length 1000"):
        genarray.add_files("here", "other")


def test_fields_keep_the_types_that_they_were_read_as(folder):
    declared = '##FORMAT=<ID=XX,Number=A,Type=Integer,Description="">\n##contig'
    lines = {name: variant("chr1", 9).replace(":GQ", ":GQ:XX").rstrip() for name in "PQ"}
    texts = {
        "P": header("P").replace("##contig", declared, 1) + f"{lines['P']}:0.5,16777217\n",
        "Q": header("Q") + f"{lines['Q']}:7,8\n",
    }
    with warnings.catch_warnings(action="ignore"):
        genarray.add_files("there", [write_vcf(f"{n}.vcf", each) for n, each in texts.items()])
        for name in "PQ":
            genarray.add_files(name, "there", samples=name)
            found, expected = (genarray.open(e).calls(samples=name) for e in (name, "there"))
            assert found["FORMAT/XX"].to_pylist() == expected["FORMAT/XX"].to_pylist()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("here there -s A,Bb", "there is no sample 'Bb' in"),
        ("here there -s ^A,Q", "there is no sample 'Q' in"),
        ("here there -s ^A,B", "no sample of"),
        ("here there C.g.vcf.gz -s A", "C.g.vcf.gz is a file; add it by itself"),
        ("there there", "cannot be added to itself"),
        ("here empty", "empty is a folder, but neither"),
    ],
)
def test_what_is_refused(folder, capsys, words, message):
    (folder / "empty").mkdir()
    before = tree(store_of("there", "AB"))
    assert main(["add", *words.split()]) == 1
    assert message in capsys.readouterr().err
    assert tree("there") == before
    assert not (folder / "here").exists()


def test_samples_are_chosen_across_stores_from_a_file(folder):
    (folder / "names").write_text("D\r\nA\r\n")
    stores = store_of("one", "AB"), store_of("two", "C"), store_of("three", "D")
    assert main(["add", "-q", "here", *stores, "-S", "names"]) == 0
    assert_answers("here", twin_of("AD"))
    assert len(json.loads((folder / "here/callsets.json").read_text())["callsets"]) == 2


def test_a_joint_file_that_was_loaded_a_sample_at_a_time_is_one_file(folder):
    record = "chr1\t7\t.\tT\t<DEL>\t9\t.\tEND=20;MQ=3.5\tGT\t0/1\t1/1\n"
    for row, name in enumerate(["first", "second"]):
        (folder / name).mkdir()
        path = write_vcf(folder / name / "joint.vcf", header("P\tQ") + record)
        loader = write_loader(name, [path], CONTIGS, workspace=folder / "there")
        genarray.load_files(loader, lb_row_idx=row, ub_row_idx=row)
    genarray.add_files("here", "there")
    [event] = (each for each in genarray.history("here") if "files" in each)
    assert [each["samples"] for each in event["files"]] == [["P", "Q"]]
    for store in "there", "here":
        assert "END=20;MQ=3.5" in output_of(folder, "view", store, "-H")
