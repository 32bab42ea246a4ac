"""A block without reads is no call, nor is anything below a minimum, wherever it is read."""

import json

import pyarrow as pa
import pytest
from oracles import vcf_text
from support.examples import Example, flags, plink_rows

import genarray
from genarray.cli.main import main

HET, REF, HOM, NONE = [0, 1], [0, 0], [1, 1], [-1, -1]
KINDS = {"het": HET, "hom_ref": REF, "hom_alt": HOM, "no_call": NONE}
# The minimums, and the genotypes of A to E under them.
MASKS = {
    "default": ({}, [HET, NONE, REF, REF, HOM]),
    "min_gq": ({"min_gq": 20}, [HET, NONE, NONE, REF, NONE]),
    "min_dp": ({"min_dp": 10}, [HET, NONE, REF, NONE, NONE]),
}
each_mask = pytest.mark.parametrize(("minimums", "expected"), MASKS.values(), ids=MASKS)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return Example(
        tmp_path_factory.mktemp("masks"),
        A=["8 A C,<NON_REF> . GT:DP:GQ 0/1:30:99"],
        BC=["1 C <NON_REF> END=40 GT:DP:GQ 0/0:0:0 0/0:30:10"],
        D=["1 C <NON_REF> END=40 GT:DP:GQ 0/0:4:50"],
        E=["8 A C . GT:DP:GQ 1/1:3:0"],
    ).with_catalog()


@pytest.fixture(scope="module")
def get(example):
    with example.serving() as get:
        yield get


def genotypes(record):
    return [call.get("GT", NONE) for call in record["calls"]]


def called(expected):
    return 2 * (len(expected) - expected.count(NONE))


@each_mask
def test_genotypes(example, minimums, expected):
    store = example.store
    [streamed] = store.iter_genotypes(fields=["DP"], **minimums)
    for matrix in streamed, store.genotypes(fields=["DP"], **minimums):
        assert matrix.gt.tolist() == [expected]
        assert matrix.fields["DP"].tolist() == [[30, 0, 30, 4, 3]]
        assert matrix.evidence.tolist() == [[3, 1, 1, 1, 3]]
    assert len(store.genotypes(where=f"AN={called(expected)}", **minimums)) == 1


@each_mask
def test_view(example, minimums, expected):
    words = flags(minimums)
    for [record] in example.view(*words), example.gvcf("-r", "c:8", *words):
        assert (genotypes(record), record["info"]["AN"]) == (expected, [called(expected)])
    assert genotypes(example.gvcf(*words)[0]) == [NONE, *expected[1:4], NONE]
    assert len(example.view("-i", f'N_PASS(GT="mis")={expected.count(NONE)}', *words)) == 1


@each_mask
def test_exports_of_sites(example, minimums, expected):
    [row] = example.bigquery(**minimums)
    assert ([call["genotype"] for call in row["call"]], row["AN"]) == (expected, called(expected))
    assert example.zarr(**minimums)["call_genotype"][:].tolist() == [expected]
    prefix = example.folder / "-".join(["plink", *minimums])
    words = ["export", str(example.path), "--format=plink", "-o", str(prefix), *flags(minimums)]
    assert main(words) == 0
    [(*_, copies)] = plink_rows(f"{prefix}.{suffix}" for suffix in ("bed", "bim", "fam"))
    assert copies == [None if gt == NONE else sum(gt) for gt in expected]


@each_mask
def test_the_catalog(example, minimums, expected):
    store, words = example.store, flags(minimums)
    for [row] in [
        store.variants(**minimums).to_pylist(),
        store.scan_variants(**minimums).read_all().to_pylist(),
        pa.table(store.lazy_variants(**minimums)).to_pylist(),
        example.table("variants", *words),
        example.parquet(table="variants", **minimums),
        example.postgres("variants", **minimums),
    ]:
        assert (int(row["an"]), int(row["no_call"])) == (called(expected), expected.count(NONE))
    for rows in [
        store.carriers("c:8:A:C", zygosity=[*KINDS], **minimums).to_pylist(),
        example.table("lookup", "c:8:A:C", "--all", *words),
    ]:
        assert [KINDS[row["zygosity"]] for row in rows] == expected


@each_mask
def test_stats(example, minimums, expected):
    for rows in (
        example.store.stats(**minimums).to_pylist(),
        example.table("stats", *flags(minimums)),
    ):
        counts = int(rows[-1]["hom_alt"]), int(rows[-1]["no_call"])
        assert counts == ((1, 0) if expected[-1] == HOM else (0, 1))


@pytest.mark.parametrize("minimums", [{"min_gq": 20}, {"min_dp": 10}], ids=str)
def test_the_report(example, tmp_path, minimums):
    example.store.write_report(tmp_path / "masked.html", **minimums)
    masked = (tmp_path / "masked.html").read_text()
    assert example.run("report", *flags(minimums)) == masked != example.run("report")


@each_mask
def test_recipes(example, minimums, expected):
    arguments = {{"min_gq": "minGq", "min_dp": "minDp"}[key]: n for key, n in minimums.items()}
    [row] = example.recipe("StoreVariantsReader", fields=["an"], **arguments)
    assert int(row["an"]) == called(expected)
    rows = example.recipe("StoreCallsReader", **arguments)
    assert [KINDS[row["zygosity"]] for row in rows] == expected


@each_mask
def test_routes(get, minimums, expected):
    [site] = json.loads(get("/api/genotypes", region="c", **minimums))["sites"]
    assert (site["gt"], site["an"]) == (expected, called(expected))
    [record] = vcf_text.records(
        get("/api/genotypes", region="c", format="vcf", **minimums).decode()
    )
    assert genotypes(record) == expected
    [row] = json.loads(get("/api/variants", region="c", **minimums))
    assert row["an"] == called(expected)
    rows = json.loads(get("/api/carriers", region="c", zygosity=[*KINDS], **minimums))
    assert [KINDS[row["zygosity"]] for row in rows] == expected


def test_calls_stay_as_written(example):
    written = {"A": HET, "B": REF, "C": REF, "D": REF, "E": HOM}
    for rows in example.store.calls().to_pylist(), example.parquet():
        assert {row["sample"]: row["gt"] for row in rows} == written
    assert genotypes(example.sample_file("B")[0]) == [REF]
    query = {
        "workspace": str(example.path),
        "query_contig_intervals": [{"contig": "c", "begin": 8}],
    }
    query |= {"reference_genome": str(example.reference), "produce_GT_field": True}
    [record] = vcf_text.records(b"".join(genarray.Query(query).texts("gvcf")).decode())
    assert genotypes(record) == [*written.values()]


def test_exports_of_calls_apply_only_a_minimum(example):
    found = {row["sample"]: (row["gt"], row["FORMAT/DP"]) for row in example.parquet(min_gq=20)}
    assert found == {"A": (HET, 30), "B": (NONE, 0), "C": (NONE, 30), "D": (REF, 4), "E": (NONE, 3)}
    assert [row["gt"] for row in example.parquet(samples=["B"], min_gq=0)] == [REF]
    assert example.sample_file("D", min_dp=10)[0]["calls"] == [{"DP": [4], "GQ": [50]}]


@pytest.mark.parametrize(("keyword", "field"), [("min_gq", "GQ"), ("min_dp", "DP")])
def test_a_minimum_needs_its_field(tmp_path, keyword, field):
    example = Example(tmp_path, {"FORMAT": "GT:1:String"}, A=["8 A C . GT 0/1"]).with_catalog()
    store, minimum = example.store, {keyword: 1}
    for ask in (
        lambda: store.genotypes(**minimum),
        lambda: store.variants(**minimum),
        lambda: store.carriers("c:8:A:C", **minimum),
        lambda: store.stats(**minimum),
        lambda: example.export("plink", **minimum),
        lambda: example.parquet(**minimum),
    ):
        with pytest.raises(genarray.QueryError, match=field):
            ask()
