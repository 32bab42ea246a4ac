"""AC, AN and AF describe the samples that are written, unless they are exactly one file's."""

import numpy as np
import pytest
from support.examples import DECLARED, Example, flags

import genarray

# Its own counts are not those of its genotypes, so the two can be told apart.
JOINT = ["8 A C AC=50;AN=80;AF=0.625;DP=90 GT:GQ 0/0:99 0/1:99 1/1:99 1/1:5"]
VARDICT = ["8 A C AF=0.03125 GT 0/1"]
NO_GT = ["8 A C AC=7;AN=9;AF=0.25 DP 10 20"]
# The files, a query's options, and the site's AC, AN and AF.
CASES = {
    "a whole file": ({"ABCD": JOINT}, {}, (50, 80, 0.625)),
    "in another order": ({"ABCD": JOINT}, {"samples": [*"DCBA"]}, (50, 80, 0.625)),
    "a subset": ({"ABCD": JOINT}, {"samples": [*"AB"]}, (1, 4, 0.25)),
    "a minimum that masks": ({"ABCD": JOINT}, {"min_gq": 20}, (3, 6, 0.5)),
    "one that does not": ({"ABCD": JOINT}, {"min_gq": 5}, (50, 80, 0.625)),
    "a further sample": ({"ABCD": JOINT, "E": ["1 C <*> END=9 GT 0/0"]}, {}, (5, 10, 0.5)),
    "one sample's file": ({"A": VARDICT}, {}, (1, 2, 0.03125)),
    "that file among others": ({"A": VARDICT, "B": VARDICT}, {"samples": ["B"]}, (1, 2, 0.03125)),
    "two files": ({"A": VARDICT, "B": VARDICT}, {}, (2, 4, 0.5)),
    "no samples": ({"sites": ["8 A C AC=7;AF=0.25"]}, {}, (7, None, 0.25)),
    "no GT": ({"AB": NO_GT}, {}, (7, 9, 0.25)),
    "no GT in a subset": ({"AB": NO_GT}, {"samples": ["A"]}, (None, None, 0.25)),
    "no GT in two files": ({"AB": NO_GT, "sites": ["8 A C AF=0.75"]}, {}, (None, None, 0.75)),
}


def counts(info):
    return tuple(info.get(key, [None])[0] for key in ("AC", "AN", "AF"))


def zarr_count(group, key):
    value = group[f"variant_{key}"][:].flat[0] if f"variant_{key}" in group else -1
    return None if value == -1 or np.isnan(value) else value


@pytest.mark.parametrize(("files", "options", "expected"), CASES.values(), ids=CASES)
def test_every_reader_of_sites_has_the_counts(tmp_path, files, options, expected):
    example = Example(tmp_path, **files)
    words = flags({k: ",".join(v) if k == "samples" else v for k, v in options.items()})
    for [record] in example.view(*words), example.gvcf("-r", "c:8", *words):
        assert counts(record["info"]) == expected

    stated = zip(("AC", "AN", "AF"), expected, strict=True)
    where = " && ".join(f"INFO/{key}={value}" for key, value in stated if value is not None)
    assert len(example.view("-i", where, *words)) == 1
    assert len(example.store.genotypes(where=where, **options)) == 1

    [row] = example.bigquery(**options)
    [alt] = row["alternate_bases"]
    assert (alt.get("AC"), row.get("AN"), alt.get("AF")) == expected
    group = example.zarr(**options)
    assert tuple(zarr_count(group, key) for key in ("AC", "AN", "AF")) == expected


@pytest.fixture
def joint(tmp_path):
    return Example(tmp_path, ABCD=[*JOINT, "9 T G AC=50 GT:GQ 0/1:99 0/1:99 0/1:99 0/1:99"])


def parquet_counts(example, **options):
    rows = example.parquet(**options)
    return {(r["pos"], *r["INFO/AC"], r["INFO/AN"], *(r["INFO/AF"] or [None])) for r in rows}


def test_a_subset_keeps_the_rest_of_the_record_s_info(joint):
    assert joint.view("-s", "A,B")[0]["info"]["DP"] == [90]
    assert joint.bigquery(samples=["A", "B"])[0]["DP"] == 90


def test_exported_calls_have_the_counts_that_they_state_counted_anew(joint):
    assert parquet_counts(joint) == {(8, 50, 80, 0.625), (9, 50, None, None)}
    assert parquet_counts(joint, samples=["A", "B"]) == {(8, 1, 4, 0.25), (9, 2, None, None)}
    assert parquet_counts(joint, min_gq=20) == {(8, 3, 6, 0.5), (9, 50, None, None)}
    assert joint.store.calls(samples=["A"])["INFO/AC"].to_pylist() == [[50], [50]]


def test_a_sample_s_file_counts_that_sample(joint):
    assert [counts(r["info"]) for r in joint.sample_file("C")] == [(2, 2, 1), (1, None, None)]


def test_a_single_sample_file_is_exported_with_its_own_info(tmp_path):
    example = Example(tmp_path, A=VARDICT, B=VARDICT)
    assert example.sample_file("A")[0]["info"] == {"AF": [0.03125]}
    assert [row["INFO/AF"] for row in example.parquet(samples=["A"])] == [[0.03125]]


@pytest.mark.parametrize("compacts", [False, True])
def test_no_export_reveals_a_removed_sample(joint, compacts):
    genarray.remove_samples(joint.path, ["C", "D"])
    if compacts:
        genarray.compact(joint.path)
    assert counts(joint.view()[0]["info"]) == (1, 4, 0.25)
    assert joint.bigquery()[0]["AN"] == zarr_count(joint.zarr(), "AN") == 4
    assert parquet_counts(joint) == {(8, 1, 4, 0.25), (9, 2, None, None)}
    assert counts(joint.sample_file("B")[0]["info"]) == (1, 2, 0.5)
    fields = joint.store.genotypes("c:8", fields=["INFO/AC", "INFO/AN"]).fields
    assert fields["INFO/AC"].tolist() == [[[1], [1]]] and fields["INFO/AN"].tolist() == [[4, 4]]
    rows = joint.with_catalog().recipe("StoreCallsReader", fields=["INFO/AN"])
    assert [row["INFO/AN"] for row in rows[:2]] == ["4", "4"]


def test_gatk_s_estimated_counts_stand_only_beside_all_the_calls(tmp_path):
    declared = DECLARED | {"INFO": f"{DECLARED['INFO']} MLEAC:A:Integer"}
    example = Example(tmp_path, declared, ABC=["8 A C AC=2;MLEAC=2 GT 0/0 0/0 1/1"])
    assert example.view()[0]["info"]["MLEAC"] == [2]
    genarray.remove_samples(example.path, ["C"])
    for [record] in example.view(), example.gvcf("-r", "c:8"), example.sample_file("A"):
        assert "MLEAC" not in record["info"]
    assert (example.store.genotypes(fields=["MLEAC"]).fields["MLEAC"] == -1).all()


def test_the_last_sample_left_of_a_joint_file_is_not_a_whole_file(joint):
    genarray.remove_samples(joint.path, ["A", "C", "D"])
    genarray.compact(joint.path)
    assert counts(joint.view()[0]["info"]) == (1, 2, 0.5)
    assert counts(joint.sample_file("B")[0]["info"]) == (1, 2, 0.5)
