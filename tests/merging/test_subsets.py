"""A subset holds no trace of the other samples: every byte is decoded and searched."""

import base64
import gzip
import re

import numpy as np
import pytest
from support.examples import output_of
from support.files import write_vcf
from support.repeats import write_fasta
from support.small_cohort import bases, block, header, variant

import genarray
from genarray.core.contigs import EVERYWHERE
from genarray.core.ragged import decode
from genarray.runtime.tuning import Tuning
from genarray.scan.snapshot import Snapshot

pytestmark = pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")

JOINT = ["Stranger1", "Kept1", "Stranger2", "Kept2", "Withdrawn"]
LINES = """\
##source=CallerOfAll
##DeepVariant_version=1.6
##reference=/refs/Stranger3/ref.fa
##GATKCommandLine=<ID=Merge,CommandLine="merge /secret/ward7/x.vcf">
##bcftools_viewCommand=view -S /secret/everyone.txt
##SAMPLE=<ID=Stranger1,Disease=secret>
##PEDIGREE=<ID=Kept1,Father=SecretFather>
##FILTER=<ID=odd,Description="Unlike Stranger2">
##INFO=<ID=AC,Number=A,Type=Integer,Description="Count">
##INFO=<ID=AN,Number=1,Type=Integer,Description="Among all, Stranger3 too">
##INFO=<ID=AF,Number=A,Type=Float,Description="Frequency">
##INFO=<ID=SVTYPE,Number=1,Type=String,Description="Kind">
##INFO=<ID=DP_Stranger1,Number=1,Type=Integer,Description="Depth">
##FORMAT=<ID=NOTE,Number=1,Type=String,Description="Remark">
"""
# What only the others have.
NUMBERS = {70001, 70002, 70003, 70004, 70005, 70006}
TEXTS = [b"stranger", b"withdrawn", b"secret", b"formerly", b"gattacagattaca", b"onlytheirs"]


def with_lines(samples):
    return header("\t".join(samples)).replace("##contig", f"{LINES}##contig", 1)


def joint_text():
    calls = ["0/1:70001:secret1", "0/0:11:ours", "./.:70002:.", "1|1:12:.", "0/1/1:70003:secret2"]
    info = "AC=70004,0;AN=70005;AF=0.123,0;DP_Stranger1=70006;MQ=3.5;CARRIERS=Stranger1"
    records = [
        ["chr1", "100", "rs1", "A", "C,G", "50", "odd", info],
        ["chr1", "200", "Stranger2_sv1", "A", "<DEL>", "9", "PASS", "END=260;SVTYPE=DEL;AN=70005"],
    ]
    return with_lines(JOINT) + "".join(
        "\t".join([*e, "GT:DP:NOTE", *calls]) + "\n" for e in records
    )


def decoded(store):
    """All the text, and all the integers, that its files hold."""
    texts, numbers = [], set()
    for path in (each for each in store.rglob("*") if each.is_file()):
        texts += [str(path.relative_to(store)).encode(), content := path.read_bytes()]
        for packed in re.findall(rb'"(H4sI[\w+/=]+)"', content):
            texts.append(gzip.decompress(base64.b64decode(packed)))
    snapshot = Snapshot(store, None, None)
    for extent in snapshot.committed:
        for segment in (snapshot.segment(extent, each) for each in extent.part.segments):
            for info in segment.manifest.arrays:
                for column in segment.read(info, EVERYWHERE, bool).columns.values():
                    texts.append(column.values.tobytes())
                    numbers.update(decode(column.values)[0].astype(np.float64).tolist())
    return b"\n".join(texts).lower(), numbers


@pytest.fixture(params=[Tuning(), Tuning(band=2, packed_band=1)], ids=["plain", "packed"])
def cohort(request, tmp_path):
    (tmp_path / "secret").mkdir()
    theirs = header("Stranger3", {"chr1": 1000, "onlytheirs": 50}) + block("chr1", 1, 49, 70001)
    theirs += variant("chr1", 50).replace("<NON_REF>", "GATTACAGATTACA").replace("PASS", "secret")
    texts = {
        "secret/trio-Stranger1": joint_text(),
        "Stranger3": theirs + variant("onlytheirs", 5),
        "secret/Kept3": with_lines(["Kept3"]) + block("chr1", 1, 149) + variant("chr1", 150),
        "Formerly": with_lines(["Formerly"]) + block("chr1", 1, 900),
    }
    paths = [write_vcf(tmp_path / f"{name}.vcf", text) for name, text in texts.items()]
    genarray.add_files(store := tmp_path / "cohort", paths, _tuning=request.param)
    genarray.remove_samples(store, "Withdrawn")
    genarray.rename_sample(store, "Formerly", "Kept4")
    return store


KEPT = ["Kept1", "Kept2", "Kept3", "Kept4"]


def test_no_byte_tells_of_the_others(cohort, tmp_path):
    text, numbers = decoded(cohort)
    assert [each for each in TEXTS if each not in text] == []
    assert numbers >= NUMBERS

    with pytest.warns(genarray.GenarrayWarning, match="has every site and ALT"):
        genarray.add_files(subset := tmp_path / "subset", cohort, samples=KEPT, partitions=2)
    text, numbers = decoded(subset)
    assert [each for each in TEXTS if each in text] == []
    assert numbers & (NUMBERS | {np.float32(0.123).item(), 3.5}) == set()
    assert b"callerofall" in text
    assert b"deepvariant_version" in text
    # Nor how many they were, or where they stood.
    [load] = {each.load.id: each.load for each in Snapshot(subset, None, None).committed}.values()
    assert [each.samples for each in load.sources] == [3, 1, 1]
    assert (load.callsets.indexes.tolist(), load.callsets.rows.tolist()) == (
        [0, 1, 0, 0],
        [0, 1, 2, 3],
    )


def test_it_answers_as_the_store_does_for_those_samples(cohort, tmp_path):
    genarray.add_files(subset := tmp_path / "subset", cohort, samples=KEPT)
    words = "-H", "--fields", "DP,NOTE", "-s", ",".join(KEPT)
    found, expected = (output_of(tmp_path, "view", each, *words) for each in (subset, cohort))
    assert found == expected.replace("Stranger2_sv1", ".") != expected
    lines = output_of(tmp_path, "view", subset, "-H", "-s", "Kept1,Kept2").splitlines()
    assert [sorted(each.split("\t")[7].split(";")) for each in lines] == [
        ["AC=2,0", "AF=0.5,0", "AN=4"],
        ["AC=2", "AF=0.5", "AN=4", "END=260", "SVTYPE=DEL"],
    ]
    assert not genarray.add_files(subset, cohort, samples=KEPT[::-1]).loaded
    assert not genarray.load_files(subset / "loader.json").loaded


def test_a_joint_file_may_be_cut_twice_but_no_sample_comes_twice(cohort, tmp_path):
    subset = tmp_path / "subset"
    for name in "Kept2", "Kept1":
        genarray.add_files(subset, cohort, samples=name)
    assert not genarray.load_files(subset / "loader.json", lb_row_idx=0).loaded
    with pytest.raises(genarray.ConflictError, match="both have Kept2, Kept1"):
        genarray.add_files(subset, cohort, samples=KEPT)
    genarray.add_files(subset, cohort, samples=KEPT, replace=True)
    assert sorted(genarray.open(subset).samples) == KEPT


def test_a_whole_store_goes_without_the_names_that_it_has_lost(cohort, tmp_path):
    genarray.add_files(merged := tmp_path / "merged", cohort)
    text, numbers = decoded(merged)
    assert [each for each in (b"withdrawn", b"formerly", b"secret2") if each in text] == []
    assert numbers & NUMBERS == NUMBERS - {70003}
    assert genarray.open(merged).calls().equals(genarray.open(cohort).calls())
    [event] = (each for each in genarray.history(merged, headers=True) if "files" in each)
    assert event["files"][2]["header"] == with_lines(["Kept3"])


def test_a_file_with_lengths_keeps_no_site_that_only_others_have(tmp_path):
    numbers = {"LEN": 1, "PL": "G", "LAA": ".", "LAD": "LR"}
    lines = (
        f'##FORMAT=<ID={k},Number={n},Type=Integer,Description="">' for k, n in numbers.items()
    )
    declared = "\n".join([*lines, "##contig"])
    text = header("Kept\tStranger").replace("##contig", declared, 1).replace("4.2", "4.5")
    text += "chr1\t1\t.\tC\t<*>\t.\t.\t.\tGT:LEN:DP\t0/0:100:9\t0/0:49:9\n"
    text += "chr1\t50\t.\tG\tGATTACAGATTACA,<*>\t.\t.\t.\tGT:LEN:DP\t./.:.:.\t0/1:.:9\n"
    text += "chr1\t101\t.\tC\tT,<*>\t.\t.\t.\tGT:LEN:DP\t0/1:.:9\t./.:.:.\n"
    text += "chr1\t102\trs7\tGT\tGATTACAGATTACA,<*>,G\t77\t.\t.\tGT:LEN:AD:PL:LAA:LAD"
    text += "\t0/0:9:8,1,2,3:0,1,2,30,4,50,6,7,8,9:2:8,2\t1/3:.:1,5,0,5\n"
    genarray.add_files(cohort := tmp_path / "cohort", write_vcf(tmp_path / "joint.vcf", text))
    genarray.add_files(subset := tmp_path / "subset", cohort, samples="Kept")
    assert [b"gattacagattaca" in decoded(each)[0] for each in (cohort, subset)] == [True, False]
    reference = write_fasta(tmp_path / "ref.fa", {"chr1": bases(1, 1000), "chr2": bases(1, 1000)})
    found, expected = (output_of(tmp_path, "view", e, "-H", "-s", "Kept") for e in (subset, cohort))
    assert found == expected != ""
    lines = output_of(tmp_path, "view", subset, "-H", "--gvcf", "-f", reference).splitlines()
    assert [each.split("\t")[1] for each in lines] == ["1", "101", "102"]
    [call] = genarray.open(subset).calls("chr1:105").to_pylist()
    assert [call[key] for key in ("end", "id", "ref", "alt", "qual")] == [
        110,
        None,
        "G",
        ["<*>"],
        None,
    ]
    values = [call[f"FORMAT/{key}"] for key in ("AD", "PL", "LAA", "LAD")]
    assert values == [[8, 2], [0, 30, 50], [1], [8, 2]]
    found, expected = (
        genarray.open(each).genotypes(
            positions=[("chr1", 105)], samples="Kept", fields=["AD", "PL"]
        )
        for each in (subset, cohort)
    )
    assert found.gt.tolist() == expected.gt.tolist() == [[[0, 0]]]
    assert [each.tolist() for each in found.fields.values()] == [
        each.tolist() for each in expected.fields.values()
    ]
