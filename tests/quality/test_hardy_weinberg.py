"""The exact test, against plink2 and against whole numbers."""

import random
import shutil

import numpy as np
import pytest
from oracles.naive_catalog import naive_p_value
from support.relatives import NAMES, SEXES, catalogued, plink2
from support.repeats import vcf_text

import genarray
from genarray.catalog.hardy_weinberg import log_factorials, p_values


def found(tables):
    tables = np.array(tables, np.int64)
    return p_values(tables, log_factorials(2 * int(tables.sum(axis=1).max())))


def test_small_tables_equal_the_whole_sum():
    rng = random.Random(0)
    tables = [[rng.randint(0, rng.choice([1, 4, 25])) for _ in range(5)] for _ in range(150)]
    tables += [[rng.randint(0, rng.choice([2, 9, 90])) for _ in "abc"] + [0, 0] for _ in range(300)]
    tables = [*filter(any, tables)]
    assert found(tables) == pytest.approx([*map(naive_p_value, tables)], rel=1e-9, abs=0)


def test_200_000_samples_equal_the_sum_of_every_term():
    tables = [(49_900, 100_300, 49_800), (30, 3_000, 196_970), (0, 2_000, 198_000), (1, 0, 199_999)]
    tables += [(9_000, 60_000, 131_000), (0, 200_000, 0)]
    for table, p in zip(tables, found([(*each, 0, 0) for each in tables]), strict=True):
        copies = min(table[0], table[2]) * 2 + table[1]
        homs = np.arange(copies // 2, dtype=np.longdouble)
        hets = copies - 2 * homs
        steps = hets * (hets - 1) / (4 * (homs + 1) * (200_000 - homs - hets + 1))
        logs = np.append(0, np.log(steps).cumsum())
        terms = np.exp(logs - logs.max())
        expected = terms[logs <= logs[min(table[0], table[2])]].sum() / terms.sum()
        assert p == pytest.approx(float(expected), rel=1e-7, abs=0)


def test_x_of_thousands_equals_the_sum_of_every_term():
    logs, (females, males) = log_factorials(9000), (3000, 2500)
    for table in (
        (260, 1250, 1490, 760, 1740),
        (270, 1260, 1470, 900, 1600),
        (9, 50, 2941, 20, 2480),
    ):
        homs, in_males = np.mgrid[:600, :1300].reshape(2, -1)
        hets = 2 * table[0] + table[1] + table[3] - in_males - 2 * homs
        homs, in_males, hets = (each[hets >= 0] for each in (homs, in_males, hets))
        counts = homs, hets, females - homs - hets, in_males, males - in_males
        terms = hets * np.log(2) - sum(logs[each] for each in counts)
        observed = table[1] * np.log(2) - logs[[*table]].sum()
        chances = np.exp(terms - terms.max())
        expected = chances[terms <= observed + 1e-7].sum() / chances.sum()
        assert found([table]) == pytest.approx([expected], rel=1e-8, abs=0)


def assert_equals_plink2(rows, program, relatives, sexes, *words):
    theirs = {}
    for suffix in "hardy", "hardy.x":
        options = "--hardy", "redundant", "cols=+pos", *words
        for row in plink2(
            program, relatives.with_name("cohort.vcf"), suffix, *options, sexes=sexes
        ):
            theirs[row["CHROM"], int(row["POS"]), row["A1"]] = float(row["P"])
    ours = {(row["contig"], row["pos"], row["alt"]): row["hwe"] for row in rows}
    tested = {key: p for key, p in ours.items() if p is not None}
    assert {contig for contig, *_ in ours.keys() - tested.keys()} == {"Y", "MT"}
    assert tested == pytest.approx({key: theirs[key] for key in tested}, rel=2e-5)


def test_variants_equal_plink2_also_with_several_alts_and_on_x(relatives, program):
    rows = genarray.open(relatives).variants().to_pylist()
    assert_equals_plink2(rows, program, relatives, dict(zip(NAMES, SEXES, strict=True)))


def test_groups_and_unknown_or_wrong_sexes_equal_plink2(relatives, program, tmp_path):
    sexes = dict(zip(NAMES, SEXES, strict=True)) | {"s7": None, "s8": None, "s9": "male"}
    batches = [n % 2 * (n < 20) for n in range(len(NAMES))]
    path = shutil.copytree(relatives, tmp_path / "store")
    genarray.set_samples(path, {"sample": NAMES, "sex": [*sexes.values()], "batch": batches})
    rows = genarray.open(path).variants(by="batch", where="batch=0").to_pylist()
    kept = [name for name, batch in zip(NAMES, batches, strict=True) if not batch]
    (tmp_path / "kept").write_text("\n".join(["#IID", *kept]))
    assert_equals_plink2(rows, program, relatives, sexes, "--keep", tmp_path / "kept")


def test_x_of_females_alone_and_of_unknown_sexes(relatives, tmp_path):
    store = genarray.open(relatives)
    rows = store.variants("X:1-20", samples_where='sex="female"').to_pylist()
    tables = [(r["hom_alt"], r["het"], r["hom_ref"] + r["other_alt"], 0, 0) for r in rows]
    assert [row["hwe"] for row in rows] == pytest.approx([*map(naive_p_value, tables)])
    path = shutil.copytree(relatives, tmp_path / "store")
    genarray.set_samples(path, {"sample": ["s7"], "sex": [None]})
    females = [name for name, sex in zip(NAMES, SEXES, strict=True) if sex == "female"]
    found = genarray.open(path).variants("X:1-20", females)
    assert found["hwe"] == store.variants("X:1-20", [n for n in females if n != "s7"])["hwe"]
    assert {*genarray.open(path).variants("X:1-20", "s7")["hwe"].to_pylist()} == {None}


def test_an_expression_takes_it_in_double_precision(tmp_path):
    calls = [["0/1"] * 400, ["0/1"] * 200 + ["0/0"] * 200, ["0/1", "0/0", "0/1", "1/1"] * 100]
    lines = [f"1 {pos} . A C . . . GT {' '.join(each)}" for pos, each in enumerate(calls, 1)]
    text = vcf_text({"1": 9}, [f"s{n}" for n in range(400)], lines)
    store = genarray.open(catalogued(tmp_path, text, {"1": 9}))
    for where, kept in ("hwe<1e-100 && hwe>0", [1]), ("hwe<1e-6", [1, 2]), ("hwe>=1", [3]):
        assert store.variants(where=where)["pos"].to_pylist() == kept


@pytest.mark.parametrize(
    ("lengths", "untested"),
    [
        ({"1": 9, "J01415.2": 16_569}, "J01415.2"),
        ({"scaffold": 16_569, "chrM": 9}, "chrM"),
    ],
)
def test_the_mitochondrion_is_known_by_its_name_or_else_its_length(tmp_path, lengths, untested):
    lines = [f"{contig} 1 . A C . . . GT 0/1 0/0" for contig in lengths]
    store = genarray.open(catalogued(tmp_path, vcf_text(lengths, ["a", "b"], lines), lengths))
    rows = store.variants().to_pylist()
    assert [row["contig"] for row in rows if row["hwe"] is None] == [untested]
