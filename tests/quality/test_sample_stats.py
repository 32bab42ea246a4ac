"""Call rate, depth, Mendel errors and sex, against plink2, bcftools and cases made by hand."""

import subprocess

import numpy as np
import pytest
from support.files import write_vcf
from support.relatives import NAMES, PARENTS, SEXES, catalogued, plink2, table_of
from support.repeats import DECLARATIONS, vcf_text, write_fasta

import genarray
from genarray.runtime.tuning import Tuning

RELEASED = (
    "sample calls variants snps insertions deletions other het hom_alt hom_ref no_call het_hom "
    "transitions transversions ti_tv x_het x_hom sex loci_1 loci_2 loci_3 repeated bases_gq20"
)
RULES = "X:1-999 M/M + F > M\nX:1-999 M/M + F > M/F\nY:1-999 . + F > F\nMT:1-999 M + F > M\n"


def column(table, name, scope="all"):
    return {row["sample"]: row[name] for row in table.to_pylist() if row["calls"] == scope}


@pytest.fixture(scope="module")
def stats(relatives):
    return genarray.open(relatives).stats()


def test_the_released_columns_keep_their_places(stats):
    assert stats.column_names[: len(RELEASED.split())] == RELEASED.split()


@pytest.mark.parametrize(("scope", "words"), [("all", []), ("pass", ["--var-filter"])])
def test_missingness_equals_plink2(relatives, stats, program, tmp_path, scope, words):
    split, sexes = tmp_path / "split.vcf", dict(zip(NAMES, SEXES, strict=True))
    norm = program("bcftools"), "norm", "-m-", "-o", split, relatives.with_name("cohort.vcf")
    subprocess.run(norm, check=True, capture_output=True)
    rows = plink2(program, split, "smiss", "--missing", *words, sexes=sexes)
    theirs = {row["IID"]: 1 - int(row["MISSING_CT"]) / int(row["OBS_CT"]) for row in rows}
    assert column(stats, "call_rate", scope) == pytest.approx(theirs, rel=1e-12)
    rows = plink2(program, split, "vmiss", "--missing", "--not-chr", "Y", sexes=sexes)
    ours = genarray.open(relatives).variants(["1", "X", "MT"])["no_call"].to_pylist()
    assert ours == [int(row["MISSING_CT"]) for row in rows]


@pytest.mark.parametrize(("scope", "filters"), [("all", "PASS,LowQual"), ("pass", "PASS")])
def test_mendel_errors_equal_bcftools(relatives, stats, program, tmp_path, scope, filters):
    bcftools, vcf = program("bcftools"), tmp_path / "kept.vcf"
    (tmp_path / "rules").write_text(RULES)
    trios = (f"{mother},{father},{child}\n" for child, (father, mother) in PARENTS.items())
    (tmp_path / "trios").write_text("".join(trios))
    view = bcftools, "view", "-f", filters, "-o", vcf, relatives.with_name("cohort.vcf")
    subprocess.run(view, check=True)
    words = bcftools, "+mendelian", vcf, "-mc", "-T", tmp_path / "trios", "-R", tmp_path / "rules"
    lines = subprocess.run(words, check=True, capture_output=True, text=True).stdout.splitlines()
    theirs = {line.split(",")[-1]: int(line.split()[1]) for line in lines if line[0] != "#"}
    assert min(theirs.values()) > 5
    assert column(stats, "mendel_errors", scope) == dict.fromkeys(NAMES) | theirs


def test_a_sample_s_row_does_not_depend_on_who_else_is_asked_for(relatives, stats):
    small = genarray.open(relatives, _tuning=Tuning(slice_calls=2000))
    rows = [row for row in stats.to_pylist() if row["sample"] == "son"]
    assert small.stats(samples="son").to_pylist() == rows


def test_the_ranks_mendel_errors_add_up(relatives, stats, tmp_path):
    vcf, path = relatives.with_name("cohort.vcf"), tmp_path / "store"
    genarray.add_files(path, [write_vcf(tmp_path / "c.vcf", vcf.read_text(), "tbi")], partitions=2)
    genarray.build_catalog(path, relatives.with_name("ref.fa"))
    genarray.set_samples(path, table_of(), par="none")
    shards = [genarray.open(path).stats(samples="son", rank=rank) for rank in (0, 1)]
    for name in "mendel_errors", "mendel_sites":
        first, second = (column(each, name)["son"] for each in shards)
        assert first and second and first + second == column(stats, name)["son"]


@pytest.mark.parametrize(
    ("sex", "cases"),
    [
        ("male", ["1 0/0 0/0 0/1 x", "1 0/1 0/0 1/1 x", "1 0/1 0/2 1/2 ok", "1 0/1 0/1 1/2 x"]),
        ("male", ["1 ./. 0/0 1/1 x", "1 ./. 0/0 0/1 ok", "1 0/. 0/0 0/1 ok", "1 1/1 1/1 0/. -"]),
        ("male", ["1 0/0 0/0 0/0 -", "1 0/0 0/0 1 -", "1 0/0 0/0 1/1/1 -", "1 0 0/0 0/1 ok"]),
        ("male", ["X 0/0 0/1 1/1 ok", "X 1/1 0/0 1/1 x", "X 1/1 0/0 0/1 -", "X 1 0/0 0 ok"]),
        ("male", ["Y 1/1 ./. 0/0 x", "Y 1 ./. 1 ok", "Y 0/0 ./. 0/1 -", "MT 0/0 1/1 1/1 ok"]),
        ("female", ["X 0/0 0/1 1/1 x", "X 1 0/0 0/1 ok", "Y 0/0 ./. 1/1 -", "MT 1 0 1 x"]),
        (None, ["X 0/0 0/1 1/1 ok", "X 1/1 0/0 0/1 ok", "X 1/1 0/0 1/1 x", "Y 0 . 1 x"]),
    ],
)
def test_who_gives_which_allele(tmp_path, sex, cases):
    """A case has the contig, the calls of father, mother and child, and the verdict."""
    lengths, cases = dict.fromkeys(["1", "X", "Y", "MT"], 9), [each.split() for each in cases]
    lines = [f"{c[0]} {n} . A C,G . . . GT {' '.join(c[1:4])}" for n, c in enumerate(cases, 1)]
    table = {"sample": ["child"], "father": ["dad"], "mother": ["mum"], "sex": [sex]}
    text = vcf_text(lengths, ["dad", "mum", "child"], lines)
    store = genarray.open(catalogued(tmp_path, text, lengths, table))
    for pos, (contig, *_, verdict) in enumerate(cases, 1):
        row = store.stats(f"{contig}:{pos}", "child").to_pylist()[0]
        assert (row["mendel_errors"], row["mendel_sites"]) == (verdict == "x", verdict != "-")


def test_blocks_give_calls_and_depths_and_one_parent_is_enough(tmp_path):
    declarations = DECLARATIONS + '##FORMAT=<ID=MIN_DP,Number=1,Type=Integer,Description="">\n'
    files = {
        "child": [
            "1 2 . A C . . . GT:DP 1/1:30",
            "1 5 . A G . . . GT:DP 1/1:20",
            "1 8 . A T . LowQual . GT:DP 0/1:4",
            "1 11 . A T . . . GT 0/1",
        ],
        "mum": [
            "1 1 . A <NON_REF> . . END=3 GT:MIN_DP 0/0:12",
            "1 4 . A <NON_REF> . . END=6 GT:MIN_DP 0/0:0",
            "1 7 . A <NON_REF> . LowQual END=9 GT:DP:MIN_DP 0/0:18:2",
        ],
    }
    texts = {name: vcf_text({"1": 12}, [name], each, declarations) for name, each in files.items()}
    paths = [write_vcf(tmp_path / f"{name}.vcf", text) for name, text in texts.items()]
    genarray.add_files(store := tmp_path / "store", paths)
    genarray.build_catalog(store, write_fasta(tmp_path / "ref.fa", {"1": "A" * 12}))
    genarray.set_samples(store, {"sample": ["child"], "mother": ["mum"]})
    found = genarray.open(store).stats().select(["call_rate", "mean_depth", "mendel_errors"])
    assert [[*row.values()] for row in found.to_pylist()] == [
        [1, 18, 1],
        [1, 25, 1],
        [2 / 4, 15, None],
        [1 / 3, 12, None],
    ]


def test_mean_depth_of_a_joint_file(relatives, stats):
    matrix = genarray.open(relatives).genotypes(fields="DP")
    weights = (matrix.gt[..., 0] >= 0) * np.array([[len(each) - 1] for each in matrix.alleles])
    means = np.average(matrix.fields["DP"], axis=0, weights=weights)
    assert [*column(stats, "mean_depth").values()] == pytest.approx(means)


def test_the_simulated_sexes_are_found(stats):
    assert [*column(stats, "sex").values()] == [*column(stats, "declared_sex").values()] == SEXES
    assert {*column(stats, "sex_check").values()} == {"ok"}


def test_sex_leaves_out_the_pars_and_heeds_y(tmp_path):
    two, one, between = ["0/1"] * 14 + ["1/1"] * 6, ["1/1"] * 20, ["0/1"] * 6 + ["1/1"] * 14
    y, no_y, stray = ["1/1"] * 8 + ["0/0"] * 12, ["./."] * 20, ["0/1"] * 9 + ["0/0"] * 11
    cases = {  # X, Y, declared, inferred, verdict
        "male": (one, y, "male", "male", "ok"),
        "swapped": (two, no_y, "male", "female", "mismatch"),
        "mismapped": (two, stray, "female", "female", "ok"),
        "inbred": (between, no_y, None, "female", None),
        "noisy": (between, y, "female", "male", "mismatch"),
        "xxy": (two, y, "male", None, None),
        "x0": (one, no_y, "female", None, None),
    }
    lines, lengths = [], {"X": 60, "Y": 20}
    for contig, first, rows in [
        ("X", 1, [["0/1"] * len(cases)] * 30),
        ("X", 31, zip(*(case[0] for case in cases.values()), strict=True)),
        ("Y", 1, zip(*(case[1] for case in cases.values()), strict=True)),
    ]:
        lines += [f"{contig} {n} . A C . . . GT {' '.join(r)}" for n, r in enumerate(rows, first)]
    store = catalogued(tmp_path, vcf_text(lengths, cases, lines), lengths)
    declared = {"sample": [*cases], "sex": [case[2] for case in cases.values()]}
    genarray.set_samples(store, declared, par="X:1-30")
    found = genarray.open(store).stats().select(["declared_sex", "sex", "sex_check"])
    assert [(*row.values(),) for row in found.to_pylist()[::2]] == [c[2:] for c in cases.values()]
