"""A sample with only another ALT is `other_alt`, and which of its records says so."""

import json

import pytest
from support import small_cohort
from support.examples import Example
from support.files import write_loader, write_vcf
from support.repeats import vcf_text, write_fasta

import genarray
from genarray.runtime.tuning import Tuning

VARIANT = "c:8:A:C"
# A sample's records, its zygosity for the variant, and its number of called alleles there.
SAMPLES = {
    "A": (["8 A C,G . GT 1/2"], "het", 2),
    "B": (["8 A C,G . GT 0/2"], "other_alt", 2),
    "C": (["8 A G . GT 1/1"], "other_alt", 2),
    "D": (["8 A C,G . GT ./2"], "other_alt", 1),
    "E": (["8 A C,G . GT 0/."], "hom_ref", 1),
    "F": (["6 GCAT G . GT 0/1"], "other_alt", 2),
    "G": (["1 C <NON_REF> END=9 GT 0/1"], "other_alt", 2),
    # Under a deletion, another ALT is missing.
    "H": (["6 GCAT G,TCAT . GT 1/2"], "other_alt", 1),
    # A record that calls an ALT goes before one that does not.
    "I": (["8 A G . GT 0/0", "8 A T . GT 1"], "other_alt", 1),
    # A symbolic 0/0 gives way to a record of bases, to a block, or to nothing.
    "J": (["8 A <DUP> END=20 GT 0/0", "8 A G . GT 0"], "hom_ref", 1),
    "K": (["1 C <*> END=9 GT 0/0/0", "8 A <DUP> END=20 GT 0/0"], "hom_ref", 3),
    "L": (["8 A <DUP> END=20 GT 0/0"], "no_call", 0),
    # Trimming moves this one to the variant's position.
    "M": (["7 CA CT . GT 1/1"], "other_alt", 2),
    "N": (["8 A * END=20 GT:GQ 0|0:0"], "no_call", 0),
}
KINDS = {name: kind for name, (_, kind, _) in SAMPLES.items()}
OTHERS = [name for name, kind in KINDS.items() if kind == "other_alt"]


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    files = {name: records for name, (records, _, _) in SAMPLES.items()}
    return Example(tmp_path_factory.mktemp("other"), **files).with_catalog()


def row_of(rows):
    [row] = (row for row in rows if (int(row["pos"]), row["alt"]) == (8, "C"))
    return row


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_s_zygosity_and_called_alleles(example, name):
    _, kind, called = SAMPLES[name]
    row = row_of(example.store.variants(samples=[name]).to_pylist())
    assert (row[kind], row["an"]) == (1, called)


def test_a_snp_and_a_duplication_at_one_position_are_counted_as_view_counts_them(tmp_path):
    files = {"A": ["8 A <DUP> END=20 GT 0/1"], "B": ["8 A C . GT 1/1"]}
    both = Example(tmp_path, **files, C=[*files["A"], "8 A C . GT 0/0"]).with_catalog()
    assert both.lines() == ["8 A <DUP> 20 0/1 ./. 0/1", "8 A C . ./. 1/1 0/0"]
    rows = both.store.variants().select(["alt", "ac", "an", "other_alt", "no_call"]).to_pylist()
    assert [[*row.values()] for row in rows] == [["<DUP>", 2, 4, 0, 1], ["C", 2, 4, 0, 1]]


@pytest.mark.parametrize("alt", ["*", "*,<NON_REF>"])
def test_a_called_star_with_an_end_does_not_stretch_a_snp(tmp_path, alt):
    files = {"AB": [f"8 A {alt} END=20 GT 0/1 0/0"], "C": ["8 A C . GT 1/1"]}
    both = Example(tmp_path, **files, D=["8 A * . GT 0/1"]).with_catalog()
    assert both.lines() == ["8 A * 20 0/1 0/0 ./. ./.", "8 A C,* . ./. ./. 1/1 0/2"]
    assert [line.split()[2] for line in both.lines("-r", "c:15")] == ["*"]
    assert both.store.variants().select(["ac", "an"]).to_pylist() == [{"ac": 2, "an": 4}]


def test_the_new_columns_move_no_old_one(example):
    row = row_of(example.table("variants"))
    assert list(row)[-3:] == ["end", "other_alt", "hwe"]
    kinds = "het", "hom_alt", "hom_ref", "other_alt", "no_call"
    assert [int(row[kind]) for kind in kinds] == [1, 0, 3, 8, 2]
    stats = example.table("stats", "-s", "B")[0]
    assert list(stats).index("other_alt") == list(stats).index("bases_gq20") + 1
    assert [int(stats[kind]) for kind in kinds] == [1, 0, 0, 1, 0]


@pytest.mark.parametrize(
    ("kind", "kept"),
    [("other_alt", "B"), ("non_carrier", "BE"), ("hom_ref", "E"), ("no_call", "L")],
)
def test_variants_are_chosen_by_it(example, kind, kept):
    where, flag = 'pos=8 && alt="C"', "--" + kind.replace("_", "-")
    for name in "ABEL":
        assert len(example.store.variants(where=where, zygosity={name: kind})) == (name in kept)
        assert len(example.table("variants", "-i", where, flag, name)) == (name in kept)


def test_carriers_lookup_and_recipes_list_it(example):
    assert example.store.carriers(VARIANT)["sample"].to_pylist() == ["A"]
    assert example.store.carriers(VARIANT, zygosity="other_alt")["sample"].to_pylist() == OTHERS
    read = [row for row in example.recipe("StoreCallsReader") if VARIANT in row.values()]
    for rows in example.table("lookup", VARIANT, "--all"), read:
        assert {row["sample"]: row["zygosity"] for row in rows} == KINDS


def test_postgres_has_the_letter_a(example):
    variant = row_of(example.postgres("variants"))
    letters = {row["variant_id"]: row["zygosities"] for row in example.postgres("zygosities")}
    assert (letters[variant["variant_id"]], variant["other_alt"]) == ("EAAARAAAARRUAU", 8)


def test_routes(example):
    with example.serving() as get:
        [variant] = json.loads(get("/api/variants", variant=VARIANT))
        rows = json.loads(get("/api/carriers", variant=VARIANT, zygosity="other_alt"))
    assert (variant["other_alt"], [row["sample"] for row in rows]) == (8, OTHERS)


def test_a_position_with_many_variants_is_read_in_pieces(tmp_path):
    lengths, names = {"c": 8}, [f"S{n}" for n in range(1, 41)]
    lines = [f"c 2 . A A{'C' * n} . . . GT 0/1" for n in range(1, 41)]
    files = [
        write_vcf(tmp_path / f"{name}.vcf", vcf_text(lengths, [name], [line]))
        for name, line in zip(names, lines, strict=True)
    ]
    genarray.add_files(path := tmp_path / "store", files)
    genarray.build_catalog(path, write_fasta(tmp_path / "ref.fa", {"c": "GATTGATT"}))
    whole, cut = genarray.open(path), genarray.open(path, _tuning=Tuning(slice_calls=1))
    assert [len(batch) for batch in cut.scan_variants(samples=names[:9])] == [16, 16, 8]
    assert cut.variants()["other_alt"].to_pylist() == [39] * 40
    for method in "variants", "modified", "stats":
        assert getattr(cut, method)() == getattr(whole, method)()


def test_a_record_that_aligns_into_the_partition_before_counts_after_compact(tmp_path):
    """Each partition then has the sample under a load of its own."""
    (tmp_path / "ref.fa").write_text(">chr1\nGTGTGTGTCACAGCTTTTTT\n")
    records = {"B": ["10 . ACAGC A . . . GT 0/0", "11 . C CC . . . GT 0/1"]}
    records["Z"] = ["10 . A T . . . GT 1/1"]
    store, contigs = tmp_path / "store", {"chr1": 20}
    for row, (name, lines) in enumerate(records.items()):
        body = "".join(f"chr1 {line}\n" for line in lines).replace(" ", "\t")
        path = write_vcf(tmp_path / f"{name}.vcf", small_cohort.header(name, contigs) + body)
        genarray.load_files(
            write_loader(tmp_path / name, [path], contigs, (0, 10), rows=[row], workspace=store)
        )
    genarray.build_catalog(store, tmp_path / "ref.fa")
    genarray.compact(store)
    [snp] = [row for row in genarray.open(store).variants().to_pylist() if row["alt"] == "T"]
    assert (snp["hom_ref"], snp["other_alt"]) == (0, 1)
