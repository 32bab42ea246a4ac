"""A sample's SNVs and indels in separate files read as they do in one."""

import json
import random
import warnings
from pathlib import Path

import pytest
from support.files import write_vcf
from support.repeats import vcf_text, write_fasta
from support.small_cohort import assert_answers, bases, twin_of

import genarray
from genarray.cli.main import main
from genarray.runtime.tuning import Tuning

CONTIGS = {"chr1": 90, "chr2": 90}
TINY = Tuning(chunk_bytes=200, segment_bytes=2000)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def records(rng, is_snv, count):
    """So dense that they often share a position, or lie under a deletion."""
    for contig in CONTIGS:
        for pos in sorted(rng.sample(range(1, 80), 25)):
            ref, alt = bases(pos), bases(pos + rng.randint(1, 3))
            if not is_snv:
                ref, alt = rng.choice([(bases(pos, rng.randint(2, 5)), ref), (ref, ref + "TT")])
            calls = [
                f"{rng.choice(['0/0', '0/1', '1/1', './.'])}:{rng.randint(5, 60)}"
                for _ in range(count)
            ]
            yield contig, pos, not is_snv, f"{contig} {pos} . {ref} {alt} 9 . . GT:DP", calls


def text(samples, found, step=1):
    lines = [" ".join([fixed, *calls[::step]]) for *_, fixed, calls in found]
    return vcf_text(CONTIGS, samples[::step], lines)


def answers(store, capfd):
    genarray.build_catalog(store, "ref.fa")
    opened, found = genarray.open(store), {}
    for options in [], ["--gvcf", "-f", "ref.fa"], ["-s", "T"], ["-r", "chr1:30-50"]:
        assert main(["view", store, "-H", *options]) == 0
        found[" ".join(options)] = capfd.readouterr().out
    variants = opened.variants()
    spellings = [(v["contig"], v["pos"], v["ref"], v["alt"]) for v in variants.to_pylist()]
    tables = {"variants": variants, "carriers": opened.carriers(spellings), "stats": opened.stats()}
    for name, table in tables.items():
        kept = [
            each for each in table.column_names if each not in ("variant_id", "first_seen", "file")
        ]
        found[name] = table.select(kept).to_pylist()
    opened.export("plink", f"{store}-plink")
    found |= {end: Path(f"{store}-plink.{end}").read_bytes() for end in ("bed", "bim")}
    opened.export("samples", f"{store}-samples")
    genarray.add_files(f"{store}-again", sorted(Path(f"{store}-samples").glob("*.vcf.gz")))
    found["samples"] = genarray.open(f"{store}-again").calls().to_pylist()
    return found


@pytest.mark.parametrize("way", ["at once", "in turn", "replace", "compacted"])
@pytest.mark.parametrize("samples", [["T"], ["N", "T"]])
def test_every_reader_answers_as_for_one_file(tmp_path, capfd, way, samples):
    warnings.simplefilter("ignore", genarray.GenarrayWarning)
    rng = random.Random(f"{way} {samples}")
    write_fasta(tmp_path / "ref.fa", {name: bases(1, size) for name, size in CONTIGS.items()})
    snvs, indels = (list(records(rng, is_snv, len(samples))) for is_snv in (True, False))
    other = write_vcf("other.vcf", text(["O"], sorted(records(rng, True, 1))))
    whole = write_vcf("whole.vcf", text(samples, sorted(snvs + indels)))
    files = [
        write_vcf("snvs.vcf", text(samples, snvs), "tbi"),
        write_vcf("indels.vcf", text(samples, indels, -1 if way == "at once" else 1)),
    ]
    genarray.add_files("one", [whole, other])
    if way == "replace":
        genarray.add_files("two", write_vcf("old.vcf", text(samples, snvs[:9])))
    for some in [files] if way in ("at once", "replace") else files[::-1]:
        genarray.add_files("two", some, replace=way == "replace", partitions=3, _tuning=TINY)
    genarray.add_files("two", other)
    if way == "compacted":
        genarray.compact("two")
    assert not genarray.add_files("two", files).loaded
    assert_answers("two", twin_of([*samples, "O"], [whole.read_text(), other.read_text()], CONTIGS))
    found, expected = answers("two", capfd), answers("one", capfd)
    for name, answer in expected.items():
        assert answer and found[name] == answer, name


def small(name, *sites):
    lines = [f"chr1 {pos} . {alleles} . . {info} GT 0/1" for pos, alleles, info in sites]
    return write_vcf(name, vcf_text(CONTIGS, ["A"], lines))


def test_a_combined_gvcf_has_both_records_of_a_position(tmp_path, capfd):
    write_fasta(tmp_path / "ref.fa", {name: bases(1, size) for name, size in CONTIGS.items()})
    snvs = small("snvs.vcf", (4, "A C", "."), (21, "C T", "."))
    genarray.add_files("store", [small("indels.vcf", (4, "A AT", "."), (20, "ACG A", ".")), snvs])
    keys = {"workspace": "store", "array": "variants", "scan_full": True}
    keys |= {"reference_genome": "ref.fa", "produce_GT_field": True}
    (tmp_path / "q.json").write_text(json.dumps(keys))
    assert main(["query", "-j", "q.json", "--produce-Broad-GVCF"]) == 0
    rows = [line.split("\t") for line in capfd.readouterr().out.splitlines() if line[0] != "#"]
    assert [(row[1], row[4], row[9]) for row in rows] == [
        ("4", "C", "0/1"),
        ("4", "AT", "0/1"),
        ("20", "A", "0/1"),
        ("21", "T", "0/1"),
        ("22", "*", "0/1"),
    ]


@pytest.mark.parametrize(
    "sites",
    [
        [(20, "A G", ".")],
        [(20, "AC A", "."), (40, "A G", ".")],
        [(20, "AC A,GC", ".")],
        [(20, "A <NON_REF>", "END=22")],
    ],
)
@pytest.mark.parametrize("at_once", [True, False])
def test_the_same_kind_over_one_range_is_refused(sites, at_once):
    files = [small("snvs.vcf", (10, "A C", "."), (30, "A C", "."))]
    files += [small("svs.vcf", (15, "A <DEL>", "END=50"))]
    genarray.add_files("store", files)
    files = [*files * at_once, small("other.vcf", *sites)]
    with pytest.raises(genarray.GenarrayError, match=r"snvs\.vcf and .*other\.vcf") as caught:
        genarray.add_files("store", files, replace=at_once)
    assert ("--replace" in str(caught.value)) != at_once
    assert genarray.open("store").calls()["pos"].to_pylist() == [10, 15, 30]


def test_varscans_own_way_to_write_two_alts_is_not_symbolic():
    snvs = small("snvs.vcf", (10, "A C/T", "."), (30, "A C", "."))
    genarray.add_files("store", [snvs, small("indels.vcf", (20, "A +T/+TT", "."))])
    assert genarray.open("store").calls()["pos"].to_pylist() == [10, 20, 30]


def test_a_file_that_was_written_anew_is_no_second_file():
    genarray.add_files("store", small("a.vcf", (10, "A C", "."), (30, "A C", ".")))
    with pytest.raises(genarray.ConflictError, match="two versions"):
        genarray.add_files("store", small("a.vcf", (20, "AC A", ".")))
