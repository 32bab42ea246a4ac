"""A catalog that the first release wrote, and references that are not the catalog's."""

import json
import os
import random
import tarfile
from pathlib import Path

import pytest
from support.files import write_vcf
from support.repeats import vcf_text, write_fasta

import genarray
from genarray.cli.main import main
from genarray.storage.log.commits import Log

pytestmark = pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")

COLUMNS = ["variant_id", "pos", "ref", "alt", "end"]
RIGHT, WRONG = ("".join(random.Random(seed).choices("ACGT", k=3000)) for seed in (1, 2))


@pytest.fixture
def released(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("first_edition.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return {name: json.loads(Path(f"{name}.json").read_text()) for name in ("complete", "lacking")}


def listed(store, **options):
    return genarray.open(store).variants(**options).select(COLUMNS).to_pylist()


def zygosities(store, variant, kinds="carrier"):
    rows = genarray.open(store).carriers(variant, zygosity=kinds).to_pylist()
    return {row["sample"]: row["zygosity"] for row in rows}


def states(store):
    is_current = genarray.open(store).info()["catalog"]["is_current"]
    return is_current, {each.state for each in genarray.status(store)}


def test_one_that_lacks_nothing_is_not_behind(released):
    for _ in range(2):
        assert states("complete") == (True, {"done"})
        assert listed("complete") == released["complete"]
        assert zygosities("complete", "c1:20:T:C", "no_call") == {"B": "no_call"}
        assert genarray.build_catalog("complete").parts == 0


def test_one_that_lacks_something_is_behind_for_those_samples_until_it_is_renewed(released):
    assert states("lacking") == (False, {"pending"})
    with pytest.raises(genarray.CatalogError, match="lacks the variants of C, D;"):
        listed("lacking")
    assert listed("lacking", samples=["A", "B"]) == released["lacking"]
    os.rename("ref.fa", "moved.fa")
    genarray.build_catalog("lacking", "moved.fa")
    genarray.compact("lacking")
    genarray.vacuum("lacking")
    assert states("lacking") == (True, {"done"})
    assert all(row in listed("lacking") for row in released["lacking"])
    rows = genarray.open("lacking").variants("c1:25-26").to_pylist()
    assert [(row["svlen"], row["ac"]) for row in rows] == [(None, 1), (300, 1), (6000, 2), (50, 2)]
    assert zygosities("lacking", "c1:12-18:A:<INV>") == {"C": "het"}
    assert zygosities("lacking", "c1:30-40:G:<DEL>") == {"A": "het", "D": "het"}
    assert zygosities("lacking", "c1:20:T:C", "hom_ref") == {}


def test_an_insertion_does_not_keep_the_annotation_of_another_length(released):
    sizes = [(25, "A", 6000), (25, "A", 300), (26, "T", 900), (26, "T", 50)]
    lines = [f"c1 {pos} n{size} {ref} <INS> . . SVLEN={size}" for pos, ref, size in sizes]
    text = vcf_text({"c1": 56}, "", ["c1 20 snp T C . . .", *lines])
    genarray.annotate("lacking", write_vcf(Path("n.vcf"), text, "tbi"), columns="ID")

    def notes(**options):
        rows = genarray.open("lacking").variants("c1:20-26", where='ALT!="T"', **options)
        return rows["n.ID"].to_pylist()

    assert notes(samples="A") == ["snp", "n6000", "n900"]
    genarray.build_catalog("lacking")
    with pytest.warns(genarray.GenarrayWarning, match="yet to be looked up"):
        assert notes() == ["snp", None, None, None, None]
    genarray.annotate("lacking")
    genarray.compact("lacking")
    genarray.vacuum("lacking")
    assert notes() == ["snp", "n6000", "n300", "n6000", "n50"]


@pytest.mark.parametrize("store", ["complete", "lacking"])
def test_a_later_insertion_does_not_take_an_earlier_one_s_id(released, store):
    text = vcf_text({"c1": 56}, "E", ["c1 25 . A <INS> . . SVLEN=77 GT 0/1"])
    genarray.add_files(store, [write_vcf(Path("E.vcf"), text)])
    [new] = genarray.open(store).variants(where="svlen == 77")["variant_id"].to_pylist()
    assert new > max(row["variant_id"] for row in released[store])
    assert zygosities(store, "c1:25:A:<INS>:77") == {"B": "het", "E": "het"}


@pytest.mark.parametrize(("changed", "first_is_gone"), [(50, False), (3, True)])
def test_it_refuses_other_bases_though_it_has_no_checksums(released, changed, first_is_gone):
    bases = Path("ref.fa").read_text().split()[1]
    write_fasta(Path("other.fa"), {"c1": f"{bases[:changed]}A{bases[changed + 1 :]}"})
    if first_is_gone:
        os.remove("ref.fa")
    with pytest.raises(genarray.ConflictError, match="other bases"):
        genarray.build_catalog("complete", "other.fa")


def gvcf_store(folder, wrong_refs=0, samples="A"):
    lines = []
    for number, pos in enumerate(range(10, 2900, 100)):
        ref = "ACGT".replace(RIGHT[pos - 1], "")[0] if number < wrong_refs else RIGHT[pos - 1]
        lines.append(f"c1 {pos} . {ref} {ref}T,<NON_REF> . . . GT 0/1")
        lines.append(f"c1 {pos + 1} . {RIGHT[pos]} <NON_REF> . . END={pos + 99} GT 0/0")
    texts = {name: vcf_text({"c1": 3000}, name, lines) for name in samples}
    genarray.add_files(
        folder / "store", [write_vcf(folder / f"{n}.vcf", t) for n, t in texts.items()]
    )
    for name, bases in ("right", RIGHT), ("wrong", WRONG):
        write_fasta(folder / f"{name}.fa", {"c1": bases})
    return folder / "store"


def test_a_later_reference_must_have_the_first_one_s_bases(tmp_path):
    store, other = gvcf_store(tmp_path), {"c1": RIGHT[:-1] + "N"}
    genarray.build_catalog(store, tmp_path / "right.fa")
    with pytest.raises(genarray.ConflictError, match="other bases in c1"):
        genarray.build_catalog(store, write_fasta(tmp_path / "other.fa", other))
    # Case, the width of the lines and further contigs are no difference.
    rewrapped = "\n".join(RIGHT[n : n + 60].lower() for n in range(0, 3000, 60))
    genarray.build_catalog(store, write_fasta(tmp_path / "same.fa", {"c1": rewrapped, "c2": "AC"}))
    assert len(listed(store)) == 29


def test_a_reference_that_is_overwritten_is_noticed(tmp_path):
    store, unseen = gvcf_store(tmp_path), f"c1:1:{RIGHT[0]}:{RIGHT[0]}A"
    genarray.build_catalog(store, tmp_path / "right.fa")
    (tmp_path / "right.fa").touch()
    assert zygosities(store, unseen) == {}
    write_fasta(tmp_path / "right.fa", {"c1": RIGHT[:-1] + "N"})
    with pytest.raises(genarray.QueryError, match="no longer the catalog's"):
        zygosities(store, unseen)
    with pytest.raises(genarray.ConflictError, match="other bases in c1"):
        genarray.build_catalog(store)


@pytest.mark.parametrize(("reference", "wrong_refs"), [("wrong", 0), ("right", 5)])
def test_a_reference_is_refused_only_if_it_differs_throughout(
    tmp_path, capfd, reference, wrong_refs
):
    store, fasta = str(gvcf_store(tmp_path, wrong_refs, "ABC")), str(tmp_path / f"{reference}.fa")
    output, query = tmp_path / "out.vcf", tmp_path / "query.json"
    keys = {"reference_genome": fasta, "vcf_output_filename": str(output), "scan_full": True}
    query.write_text(json.dumps(keys))
    for words in (
        ["view", store, "--gvcf", "-f", fasta, "-r", "c1:20-30", "-o", str(output)],
        ["query", "-l", f"{store}/loader.json", "-j", str(query), "--produce-Broad-GVCF"],
        ["catalog", store, "-f", fasta],
    ):
        status, said = main(words), capfd.readouterr().err
        assert ("give the reference that the samples" in said) == (reference == "wrong"), said
        assert bool(status) != output.exists() == (reference == "right")
    assert bool(genarray.open(store).info()["catalog"]) == (reference == "right")
    assert ("REF differs from the catalog's reference for 15" in said) == (reference == "right")


def test_the_first_edition_takes_genes_and_gains_an_index(released):
    Path("genes.bed").write_text("c1\t15\t22\tG\n")
    genarray.annotate("complete", "genes.bed")
    ids = [row["variant_id"] for row in released["complete"]]
    for _ in "before", "after":
        store = genarray.open("complete")
        assert {*store.variants("G")["pos"].to_pylist()} == {20}
        found = store.carriers(ids, zygosity=["carrier", "non_carrier", "no_call"])
        assert {*found["variant_id"].to_pylist()} == {*ids}
        genarray.build_catalog("complete")
    assert all(part.is_indexed for part in Log(Path("complete")).state.parts)
