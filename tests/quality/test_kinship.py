"""KING-robust kinship, against plink2 and a simulated family."""

import math
from itertools import combinations

import numpy as np
import pytest
from support.files import write_vcf
from support.relatives import NAMES, plink2
from support.repeats import Repeats, vcf_text

import genarray
from genarray.cli.main import main
from genarray.quality._kinship import count_pairs
from genarray.quality.relations import relations
from genarray.runtime.tuning import Tuning

ALL = -math.inf


def by_pair(table):
    return {frozenset((row["sample1"], row["sample2"])): row for row in table.to_pylist()}


def assert_equals_plink2(table, program, vcf, *words):
    theirs = plink2(program, vcf, "kin0", "--make-king-table", "counts", *words)
    ours = by_pair(table)
    assert len(ours) == len(theirs) > 0
    for row in theirs:
        own = ours[frozenset((row["IID1"], row["IID2"]))]
        counts = [int(row[key]) for key in ("NSNP", "HETHET", "IBS0")]
        assert [own["sites"], own["hethet"], own["ibs0"]] == counts
        assert own["kinship"] == pytest.approx(float(row["KINSHIP"]), rel=1e-5)


def test_every_pair_equals_plink2(relatives, program):
    store, vcf = genarray.open(relatives), relatives.with_name("cohort.vcf")
    assert_equals_plink2(store.kinship(min=ALL), program, vcf)
    passing = store.kinship("1:70-900", min=ALL, where='FILTER="PASS"', min_dp=20)
    words = "--chr 1 --from-bp 70 --to-bp 900 --var-filter --vcf-min-dp 20"
    assert_equals_plink2(passing, program, vcf, *words.split())


def test_gvcfs_with_half_calls_equal_plink2_on_their_view(tmp_path, program):
    repeats = Repeats(3, length=1500)
    paths = [repeats.write(tmp_path, name, [name], is_gvcf=True)[0] for name in "ABCD"]
    genarray.add_files(store := tmp_path / "store", paths)
    assert main(["view", str(store), "--min-gq", "5", "-o", str(tmp_path / "all.vcf")]) == 0
    found = genarray.open(store).kinship(min=ALL, min_gq=5)
    assert_equals_plink2(found, program, tmp_path / "all.vcf")


def test_the_family_is_named(relatives):
    found = by_pair(genarray.open(relatives).kinship())
    named = {pair: (row["relation"], row["kind"]) for pair, row in found.items()}
    expected = {
        ("duplicate", None): "s5 copy",
        ("first-degree", "siblings"): "son daughter",
        ("first-degree", "parent-child"): "dad son,mum son,dad daughter,mum daughter,son grandson,"
        "s1 grandson,grandson great,s3 great",
        ("second-degree", None): "dad grandson,mum grandson,daughter grandson,son great,s1 great",
        ("third-degree", None): "dad great,mum great,daughter great",
    }
    pairs = ((pair, name) for name, listed in expected.items() for pair in listed.split(","))
    assert named == {frozenset(pair.split()): name for pair, name in pairs}


def test_a_handful_of_sites_names_nothing(relatives):
    found = genarray.open(relatives).kinship("1:1-40")
    assert max(found["kinship"].to_pylist()) == 0.5
    assert {*found["relation"].to_pylist()} == {"uncertain"}
    assert found["kind"].null_count == len(found)


def test_siblings_are_not_taken_for_parent_and_child_among_rare_variants():
    pair = np.array([0.25]), np.array([5000]), np.array([8])
    assert relations(*pair, usual_ibs0=0.16)[1].to_pylist() == ["parent-child"]
    assert relations(*pair, usual_ibs0=0.006)[1].to_pylist() == [None]


def test_new_samples_are_compared_with_each_other_and_the_rest(relatives):
    store, new = genarray.open(relatives), {"copy", "son"}
    whole, found = by_pair(store.kinship(min=ALL)), store.kinship(min=ALL, new=new)
    assert {*found["sample1"].to_pylist()} == new
    kinships = {pair: row["kinship"] for pair, row in by_pair(found).items()}
    assert kinships == {pair: row["kinship"] for pair, row in whole.items() if pair & new}
    [row] = store.kinship(samples_where='sex="male"', new="mum", min=0.2).to_pylist()
    assert (row["sample1"], row["sample2"]) == ("mum", "son")


def test_no_size_changes_the_answer(relatives):
    tiny = genarray.open(relatives, _tuning=Tuning(pair_bytes=3000, slice_calls=3000))
    asked = {"region": "1:1-1500", "samples": NAMES[::-1], "min": ALL}
    assert tiny.kinship(**asked) == genarray.open(relatives).kinship(**asked)


@pytest.mark.parametrize("level", range(3))
def test_each_instruction_set_counts_alike(level):
    planes = np.random.default_rng(level).integers(2**64, size=(19, 2, 11), dtype=np.uint64)
    count_pairs(planes, counts := np.zeros((18, 19, 5), np.int64), level)
    hom, alt = np.unpackbits(planes.view(np.uint8), axis=2).astype(bool).transpose(1, 0, 2)
    called, het, expected = hom | alt, alt & ~hom, np.zeros_like(counts)
    for i, j in combinations(range(19), 2):
        both, opposite = called[i] & called[j], hom[i] & hom[j] & (alt[i] != alt[j])
        expected[i, j] = np.sum([both, het[i] & het[j], opposite, het[i] & both, het[j] & both], 1)
    assert (counts == expected).all()


def test_files_of_variants_alone_make_no_false_relatives(relatives, tmp_path):
    names = ["dad", "mum", "son", "s5", "copy"]
    matrix = genarray.open(relatives).genotypes("1:1-2000", names)
    for name, copies in zip(names, matrix.dosage().T, strict=True):
        calls = zip(matrix.pos[copies > 0], copies[copies > 0], strict=True)
        lines = [f"1 {pos} . A C . . . GT {int(n) - 1}/1" for pos, n in calls]
        write_vcf(tmp_path / f"{name}.vcf", vcf_text({"1": 2000}, [name], lines))
    genarray.add_files(tmp_path / "store", [tmp_path / f"{name}.vcf" for name in names])
    store = genarray.open(tmp_path / "store")
    with pytest.warns(genarray.GenarrayWarning, match="left out.*--missing-to-ref"):
        assert store.kinship()["relation"].to_pylist() == ["duplicate"]
    found = store.kinship(missing_to_ref=True).select(["sample1", "sample2", "relation"])
    assert [" ".join(row.values()) for row in found.to_pylist()] == [
        "dad son first-degree",
        "mum son first-degree",
        "s5 copy duplicate",
    ]


def test_the_command(relatives, tmp_path, capfd):
    (tmp_path / "new.txt").write_text("copy\n")
    for words in ["--min", "0.4"], ["--new-file", str(tmp_path / "new.txt")], ["-s", "copy,s5"]:
        assert main(["kinship", str(relatives), "--tsv", *words]) == 0
        heading, row = (line.split("\t") for line in capfd.readouterr().out.splitlines())
        assert heading[:4] == ["sample1", "sample2", "kinship", "relation"]
        assert ({*row[:2]}, row[3]) == ({"s5", "copy"}, "duplicate")


def test_what_cannot_be_compared_is_said(relatives):
    store = genarray.open(relatives)
    for options, message in [
        ({"region": ["X", "MT"]}, "of the autosomes"),
        ({"new": "nobody"}, "no sample 'nobody'"),
        ({"min": math.nan}, "must be a number"),
    ]:
        with pytest.raises(genarray.QueryError, match=message):
            store.kinship(**options)
    for options, message in [
        ({"samples": "dad"}, "not two samples"),
        ({"new": []}, "no sample is given as new"),
        ({"region": "1:6001"}, "no sample has a het call"),
    ]:
        with pytest.warns(genarray.GenarrayWarning, match=message):
            assert not len(store.kinship(**options))
