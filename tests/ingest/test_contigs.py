"""Contigs under two names, and contigs of two references."""

import itertools
import json
import warnings
from unittest.mock import Mock

import cyvcf2
import pytest
from support.files import write_bcf, write_loader, write_vcf
from support.repeats import DECLARATIONS, vcf_text
from support.small_cohort import BEGINS, CONTIGS, assert_answers, gvcf, twin_of

import genarray
from genarray.cli.main import main
from genarray.ingest import conflicts, file_plan, plan

pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def bare(sample):
    return gvcf(sample).replace("chr", "")


def snvs(sample, lengths, *places):
    lines = [f"{place} . A C . . . GT 0/1" for place in places]
    return write_vcf(f"{sample}.vcf", vcf_text(lengths, [sample], lines))


def placed(region=None):
    calls = genarray.open("store").calls(region).to_pylist()
    return [(call["contig"], call["pos"], call["sample"]) for call in calls]


@pytest.mark.parametrize("form", ["plain", "tbi", "bcf"])
@pytest.mark.parametrize("way", ["at once", "in turn", "init", "vid"])
def test_files_that_spell_a_contig_differently_share_it(tmp_path, form, way):
    second = write_bcf("B.bcf", bare("B")) if form == "bcf" else write_vcf("B.vcf", bare("B"), form)
    files = [write_vcf("A.vcf", gvcf("A")), second]
    if way == "init":
        assert main(["init", "store", *map(str, files), "--partitions", "3"]) == 0
        genarray.load_files("store/loader.json")
    elif way == "vid":
        loader = write_loader(".", files[:1], CONTIGS, BEGINS, workspace=tmp_path / "store")
        callsets = {n: {"row_idx": r, "filename": str(files[r])} for r, n in enumerate("AB")}
        (tmp_path / "callsets.json").write_text(json.dumps({"callsets": callsets}))
        genarray.load_files(loader)
    else:
        for some in [files] if way == "at once" else files:
            genarray.add_files("store", some, partitions=3)
    assert_answers("store", twin_of(["A", "B"]))
    assert [each["name"] for each in genarray.open("store").info()["contigs"]] == [*CONTIGS]


def test_every_kind_of_region_takes_either_name(tmp_path, capfd):
    genarray.add_files("store", [snvs("A", {"chr1": 300, "chrM": 50}, "chr1 100", "chrM 7")])
    store = genarray.open("store")
    assert placed("1:100") == placed("{1}:50-") == placed("Chr1") == [("chr1", 100, "A")]
    assert placed("MT") == [("chrM", 7, "A")]
    assert store.genotypes(positions=[("1", 100)]).gt.tolist() == [[[0, 1]]]
    (tmp_path / "r.bed").write_text("1\t99\t100\n")
    for option in ["-r", "1:100"], ["-R", "r.bed"]:
        assert main(["view", "store", "-H", *option]) == 0
        assert capfd.readouterr().out.startswith("chr1\t100\t")
    keys = {"workspace": "store", "array": "variants", "query_column_ranges": [[{"1": [1, 200]}]]}
    (tmp_path / "q.json").write_text(json.dumps(keys))
    assert main(["query", "-j", "q.json", "--print-csv"]) == 0
    assert capfd.readouterr().out.startswith("0,99,99,A,C")


def test_an_exported_sample_declares_the_contigs_that_its_records_name():
    genarray.add_files("store", [snvs("A", {"chr1": 300}, "chr1 5"), snvs("B", {"1": 300}, "1 9")])
    genarray.open("store").export("samples", "out")
    vcf = cyvcf2.VCF("out/B.vcf.gz")
    assert [line for line in vcf.raw_header.splitlines() if "##contig" in line] == [
        "##contig=<ID=chr1,length=300>"
    ]
    assert [(each.CHROM, each.POS) for each in vcf] == [("chr1", 9)]


def test_a_file_without_lengths_joins_and_so_does_one_with_both_names():
    both = snvs("B", {"1": 300, "chr1": 300}, "1 100", "1 200", "chr1 50", "chr1 100")
    genarray.add_files("store", [snvs("A", {}, "chr1 100"), both])
    positions = [(50, "B"), (100, "A"), (100, "B"), (100, "B"), (200, "B")]
    assert placed("1") == [("chr1", *each) for each in positions]
    assert genarray.open("store").genotypes("1:100").gt.tolist() == [
        [[0, 1], [0, 1]],
        [[-1, -1], [0, 1]],
    ]


def test_other_lengths_and_other_cases_in_one_header_are_other_contigs():
    genarray.add_files("store", snvs("A", {"chrM": 71, "a": 9, "A": 9}, "chrM 5", "a 1", "A 2"))
    with pytest.warns(genarray.GenarrayWarning, match=r"chrM \(71\) and MT \(69\)"):
        genarray.add_files("store", [snvs("B", {"MT": 69}, "MT 5"), snvs("C", {"M": 69}, "M 6")])
    assert placed("MT") == [("MT", 5, "B"), ("MT", 6, "C")]
    assert placed(["chrM", "A"]) == [("chrM", 5, "A"), ("A", 2, "A")]
    with pytest.raises(genarray.QueryError, match="no contig 'M'"):
        placed("M")


def test_a_vid_does_not_take_a_contig_of_another_length(tmp_path):
    files = [snvs("A", {"chr1": 300}, "chr1 5"), snvs("B", {"1": 400}, "1 5")]
    loader = write_loader(".", files, {"chr1": 300}, fields={}, workspace=tmp_path / "store")
    warnings.filterwarnings("ignore", "dropped")
    with pytest.raises(genarray.ConfigError, match=r"1 has length 400 in .*, but chr1 has 300"):
        genarray.load_files(loader)


@pytest.mark.parametrize("pos", [5, 301])
def test_a_vid_must_have_room_for_a_whole_contig(tmp_path, pos):
    loader = write_loader(".", [snvs("A", {"chr1": 400}, f"chr1 {pos}")], {"chr1": 300})
    warnings.filterwarnings("ignore", ".*disagree on the length")
    with pytest.raises(genarray.ConfigError, match=r"end of chr1 \(400 in .*A.vcf, not 300"):
        genarray.load_files(loader)


@pytest.mark.parametrize(("first", "second"), [(300, 400), (400, 300), (300, 350)])
def test_a_vid_with_room_to_spare_takes_only_one_reference(tmp_path, first, second):
    def load(sample, row, length):
        path = snvs(sample, {"chr1": length, "chr2": 9}, f"chr1 {length}", "chr2 1")
        keys = {"rows": [row], "workspace": tmp_path / "store"}
        genarray.load_files(write_loader(".", [path], {"chr1": 400, "chr2": 9}, **keys))

    warnings.filterwarnings("ignore", ".*disagree on the length")
    load("A", 0, first)
    with pytest.raises(genarray.InputError, match=f"length {first} in .* but {second} in"):
        load("B", 1, second)
    load("C", 1, first)
    assert placed() == [(*at, name) for at in [("chr1", first), ("chr2", 1)] for name in "AC"]


def test_a_store_that_has_both_names_keeps_them(tmp_path):
    files = [snvs("A", {"chr1": 300}, "chr1 5"), snvs("B", {"1": 300}, "1 6")]
    contigs = {"chr1": 300, "1": 300}
    genarray.load_files(write_loader(".", files, contigs, workspace=tmp_path / "store"))
    genarray.add_files("store", snvs("C", {"1": 300}, "1 7"))
    assert placed() == [("chr1", 5, "A"), ("1", 6, "B"), ("1", 7, "C")]
    assert placed("chr1") == [("chr1", 5, "A")]


@pytest.mark.parametrize("is_respelled", [True, False])
def test_iterators_take_their_regions_under_their_own_names(tmp_path, is_respelled):
    path = write_vcf("A.vcf", bare("A"), "tbi")
    loader = write_loader(".", [], CONTIGS, BEGINS, workspace=tmp_path / "store")

    def run(rank):
        with genarray.Importer(loader, rank) as importer, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "no intervals found")
            vcf, samples = cyvcf2.VCF(str(path)), {0: genarray.SampleInfo("A", 0)}
            regions = importer.partition_for(vcf) if is_respelled else importer.partition
            records = itertools.chain.from_iterable(map(vcf, regions))
            importer.add_sorted_iterator("A", vcf, records, sample_index_to_info=samples)
            importer.import_batch()

    if is_respelled:
        for rank in range(len(BEGINS)):
            run(rank)
        assert_answers("store", twin_of(["A"]))
    else:
        with pytest.raises(genarray.ConfigError, match="has 1 for the vid's chr1; take its"):
            run(0)


def summed(sample, name, md5):
    return snvs(sample, {name: f"300,{md5}"}, f"{name} 5")


@pytest.mark.parametrize("name", ["chr1", "1"])
@pytest.mark.parametrize("way", ["at once", "init", "in turn", "compacted", "only in headers"])
def test_contigs_with_different_sums_are_refused(name, way, monkeypatch, capfd):
    first, other = summed("A", "chr1", "md5=" + "a" * 32), summed("B", name, "M5=" + "b" * 32)
    if way in ("at once", "init"):
        assert main([way.replace("at once", "add"), "store", str(first), str(other)]) == 1
        assert f"md5 {'a' * 32} in " in capfd.readouterr().err
        return
    with monkeypatch.context() as patch:
        if way == "only in headers":
            patch.setattr(plan, "stated_sums", lambda *_: {})
            patch.setattr(file_plan, "naming_of", lambda *_: "")
        genarray.add_files("store", first)
    genarray.add_files("store", summed("C", name, "md5=."))
    if way == "compacted":
        genarray.compact("store")
    with pytest.raises(genarray.InputError, match=r"store but b{32} in .*B\.vcf"):
        genarray.add_files("store", other)
    assert main(["init", "--append", "store", str(other)]) == 1
    genarray.add_files("store", summed("D", name, f'md5="{"A" * 32}"'))
    assert genarray.open("store").samples == ["A", "C", "D"]


@pytest.mark.parametrize("way", ["add", "load", "erase"])
def test_a_load_that_an_earlier_version_began_is_finished(tmp_path, monkeypatch, way):
    files = [summed(name, "chr1", "md5=" + name * 32) for name in "AB"]
    keys = {"workspace": tmp_path / "store", "delete_and_create_tiledb_array": way == "erase"}
    loader = write_loader(".", files, {"chr1": 300}, (0, 100), **keys)
    with monkeypatch.context() as patch:
        patch.setattr(plan, "PARSER_VERSION", 1)
        patch.setattr(conflicts, "check_sums", lambda *_: None)
        if way == "add":
            patch.setattr("genarray.ingest.run.run_loaders", Mock(side_effect=KeyboardInterrupt))
            with pytest.raises(KeyboardInterrupt):
                genarray.add_files("store", files)
        else:
            genarray.load_files(loader, rank=0)
    assert main(["add", "store", "--resume"] if way == "add" else ["load", str(loader)]) == 0
    assert placed() == [("chr1", 5, "A"), ("chr1", 5, "B")]


@pytest.mark.parametrize("ending", [">;", "> ;", ">;\r", ">;; ", ">,"])
def test_a_header_line_may_end_in_a_semicolon(ending):
    declarations = DECLARATIONS + '##FORMAT=<ID=CN,Number=1,Type=Integer,Description="a>;b">\n'
    text = vcf_text({"chr1": 300}, ["A"], ["chr1 9 . A C . LowQual . GT:CN 0/1:1"], declarations)
    genarray.add_files("store", write_vcf("A.vcf", text.replace(">\n", ending + "\n")))
    store = genarray.open("store")
    assert store.calls(where="FMT/CN<2")["pos"].to_pylist() == [9]
    assert store.info()["contigs"][0]["length"] == 300
    store.export("samples", "out")
    assert next(cyvcf2.VCF("out/A.vcf.gz")).format("CN").tolist() == [[1]]
