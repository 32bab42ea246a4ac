"""A region selects the sites that overlap it, or with `pos` those that start in it."""

import gzip
import json
from urllib.parse import urlsplit

import pytest
from oracles import vcf_text
from support.examples import Example, flags, plink_rows

import genarray

REGION = "c:15-22"
# The options, and the positions of the region's sites under them.
RULES = {
    "default": ({}, [2, 13, 22]),
    "record": ({"regions_overlap": "record"}, [2, 13, 22]),
    "pos": ({"regions_overlap": "pos"}, [22]),
}
each_rule = pytest.mark.parametrize(("options", "expected"), RULES.values(), ids=RULES)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The partitions begin at 1, 11 and 15, so both deletions cross into the last."""
    return Example(
        tmp_path_factory.mktemp("regions"),
        begins=(0, 10, 14),
        A=["2 G <DEL> END=30 GT 0/1"],
        B=["2 G T . GT 1/1", "13 AGTC A . GT 0/1", "22 A C . GT 0/1", "23 T G . GT 0/1"],
        C=["1 C <*> END=5 GT 0/0", "13 A T . GT 1/1"],
    ).with_catalog()


@pytest.fixture(scope="module")
def get(example):
    with example.serving() as get:
        yield get


def test_a_site_that_reaches_the_region_is_whole_and_comes_once(example):
    expected = ["2 G <DEL> 30 0/1 ./. 0/0", "13 AGTC A,TGTC,* . 0/3 0/1 2/2"]
    assert example.lines("-r", "c:16") == expected
    assert example.lines("-r", "c:14,c:16,c:20-21,c:30") == expected
    assert set(expected) < set(example.lines())
    assert example.lines("-r", "c:31-40") == []


def test_only_the_chosen_samples_records_reach(example):
    assert example.lines("-r", "c:16", "-s", "C") == []


def test_positions_give_no_upstream_site(example):
    assert example.store.genotypes(positions=[("c", 16)]).pos.tolist() == [16]


@each_rule
def test_genotypes_and_view(example, options, expected):
    store, words = example.store, ["-r", REGION, *flags(options)]
    assert store.genotypes(REGION, **options).pos.tolist() == expected
    assert [pos for each in store.iter_genotypes(REGION, **options) for pos in each.pos] == expected
    assert [record["pos"] for record in example.view(*words)] == expected
    assert [r["pos"] for r in example.gvcf(*words) if r["alt"] != ["*"]] == expected


@each_rule
def test_exports(example, options, expected):
    chosen = {"region": REGION, **options}
    assert [row["start_position"] + 1 for row in example.bigquery(**chosen)] == expected
    assert example.zarr(**chosen)["variant_position"][:].tolist() == expected
    assert sorted({row[1] for row in plink_rows(example.export("plink", **chosen))}) == expected
    for rows in [
        example.parquet(**chosen),
        example.parquet(table="variants", **chosen),
        example.postgres("variants", **chosen),
        example.sample_file("A", **chosen) + example.sample_file("B", **chosen),
    ]:
        assert [row["pos"] for row in rows] == expected


@each_rule
def test_shards_have_each_site_once(example, options, expected):
    shards = [example.bigquery(region=REGION, rank=rank, **options) for rank in range(3)]
    assert [row["start_position"] + 1 for rows in shards for row in rows] == expected


@each_rule
def test_the_route(get, options, expected):
    sites = json.loads(get("/api/genotypes", region=REGION, **options))["sites"]
    assert [site["pos"] for site in sites] == expected


def test_htsget_sends_what_overlaps(get):
    ticket = json.loads(get("/variants/cohort", referenceName="c", start=14, end=22))
    parts = [urlsplit(part["url"]) for part in ticket["htsget"]["urls"]]
    text = gzip.decompress(b"".join(get(f"{part.path}?{part.query}") for part in parts)).decode()
    assert [record["pos"] for record in vcf_text.records(text)] == [2, 13, 22]


def test_an_unknown_rule_is_refused(example):
    with pytest.raises(genarray.QueryError, match="record"):
        example.store.genotypes(REGION, regions_overlap="variant")
