"""The models, against their twin and against planted variants."""

import random
from collections import Counter

import pytest
from oracles.naive_family import Family
from support.pedigrees import (
    LENGTHS,
    Person,
    clean_call,
    random_families,
    set_people,
    store_of_calls,
)

import genarray
from genarray.families.defaults import MODELS
from genarray.runtime.tuning import DEFAULT_TUNING, Tuning

pytestmark = pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")

SMALL = Tuning(page_rows=300, slice_calls=500)
OPTIONS = [
    {},
    {"parents_only": True, "any_filter": True, "max_parent_alt": 1},
    {"min_gq": 0, "min_dp": 0, "min_ab": 0},
]


def by_proband(table):
    found = {}
    for row in table.to_pylist():
        own, key = found.setdefault(row["proband"], {}), (row["contig"], row["pos"], row["alt"])
        assert key not in own
        own[key] = {*row["gene"]} if "gene" in row else None
    return found


@pytest.fixture(scope="module", params=range(2))
def simulated(request, tmp_path_factory):
    people, calls = random_families(request.param)
    return store_of_calls(tmp_path_factory.mktemp("families"), people, calls), people, calls


@pytest.mark.parametrize("model", MODELS)
def test_a_model_agrees_with_its_twin(simulated, model):
    (path, people, calls), loci = simulated, Counter()
    draw = random.Random(f"{model} {people}")
    for options, tuning in zip(OPTIONS, [SMALL, DEFAULT_TUNING, DEFAULT_TUNING], strict=True):
        kinds = ["affected", "unaffected", "unaffected", None, None]
        people = [each._replace(phenotype=draw.choice(kinds)) for each in people]
        set_people(path, people)
        store = genarray.open(path, _tuning=tuning)
        table = store.family(model, store.samples, **options)
        expected = {n: Family(people, n, model, **options).found(calls) for n in store.samples}
        assert by_proband(table) == {name: own for name, own in expected.items() if own}
        places = [(list(LENGTHS).index(r["contig"]), r["pos"]) for r in table.to_pylist()]
        assert places == sorted(places)
        loci.update(table["contig"].to_pylist())
    assert loci["chrX"] and loci.total() > 20


def test_a_relative_s_snp_counts_alike_within_an_mnp(tmp_path):
    (people, calls), draw = random_families(0), random.Random("MNPs")
    probands = ["son", "only", "duo"]
    for own in calls.values():
        for name, call in own.items():
            if name not in probands and call and 1 in call.gt:
                own[name] = call._replace(mnp_at=draw.choice([None, 0, 1]))
    ill = {*probands, "father"}
    people = [p._replace(phenotype="affected" if p.name in ill else "unaffected") for p in people]
    store = genarray.open(store_of_calls(tmp_path, people, calls), _tuning=SMALL)
    for model in "de-novo", "recessive", "x-linked", "dominant":
        found = by_proband(store.family(model, probands, where='alt="C"'))
        twins = {name: Family(people, name, model).found(calls) for name in probands}
        expected = {(name, key) for name, own in twins.items() for key in own if key[2] == "C"}
        assert expected
        assert {(name, key) for name, own in found.items() for key in own} == expected


def test_the_filter_comes_before_pairing(simulated):
    path, people, calls = simulated
    set_people(path, people)
    store, options = genarray.open(path), {"parents_only": True}
    families = {n: Family(people, n, "compound-het", **options) for n in store.samples}
    expected = {n: each.found(calls, lambda pos: pos > 220) for n, each in families.items()}
    for asked in {"where": "pos > 220"}, {"region": ["chr1:221-900", "chrX:221-700"]}:
        found = by_proband(store.family("compound-het", store.samples, **asked, **options))
        assert found == {name: own for name, own in expected.items() if own}
    whole = by_proband(store.family("compound-het", store.samples, **options))
    assert found != {n: {k: g for k, g in own.items() if k[1] > 220} for n, own in whole.items()}


def test_rows_have_the_members_calls_and_the_columns_of_variants(simulated):
    path, _, calls = simulated
    store, cohort = genarray.open(path), ["dad", "only", "sib1"]
    counted = {row["variant_id"]: row for row in store.variants(samples=cohort).to_pylist()}
    rows = store.family("compound-het", "girl", parents_only=True, samples=cohort).to_pylist()
    assert rows
    for row in rows:
        assert counted[row["variant_id"]].items() <= row.items()
        assert [row["father"], row["mother"], *row["relatives"]] == [
            *("dad", "mum", "grandpa", "son", "half")
        ]
        own, allele = calls[row["contig"], row["pos"]], "ACG".index(row["alt"])
        for role in "proband", "father", "mother":
            call = own[row[role]]
            depths = (None, None) if call.is_block else (call.ad[0], call.ad[allele])
            assert (row[f"{role}_ref_depth"], row[f"{role}_alt_depth"]) == depths
            dp = sum(call.ad) if call.dp is None else call.dp
            assert (row[f"{role}_dp"], row[f"{role}_gq"]) == (dp, call.gq)
            assert row[f"{role}_gt"].count("1") == call.gt.count(allele)
        assert "1" in row[row["inherited_from"] + "_gt"]
        assert row["relatives_gq"] == [own[name] and own[name].gq for name in row["relatives"]]


# The alleles of dad, mum, their affected son and their unaffected daughter.
PLANTED = {
    ("chr1", 4): ("00 00 01 00", "de-novo"),
    ("chr1", 8): ("00 00 01 01", None),
    ("chr1", 12): ("00 00 11 00", None),
    ("chr1", 16): ("01 01 11 01", "recessive"),
    ("chr1", 20): ("01 01 11 11", None),
    ("chr1", 24): ("11 01 11 01", None),
    ("chr1", 28): ("01 00 11 00", None),
    ("chr1", 100): ("01 00 01 01", "compound-het"),
    ("chr1", 104): ("00 01 01 00", "compound-het"),
    ("chr1", 108): ("00 01 01 01", None),  # the sister has this and the father's
    ("chr1", 112): ("01 01 01 00", None),
    ("chr1", 180): ("01 00 01 00", None),  # in cis
    ("chr1", 184): ("01 00 01 00", None),
    ("chr1", 220): ("00 01 01 00", None),  # in the next gene
    ("chr1", 864): ("01 00 01 00", "compound-het"),  # a gene in two pieces
    ("chr1", 896): ("00 01 01 00", "compound-het"),
    ("chrX", 50): ("01 01 11 01", "recessive"),  # pseudo-autosomal
    ("chrX", 54): ("00 01 11 00", None),
    ("chrX", 200): ("0 01 1 01", "x-linked"),
    ("chrX", 204): ("00 01 11 00", "x-linked"),
    ("chrX", 208): ("1 01 1 01", None),
    ("chrX", 212): ("0 00 1 00", "de-novo"),
    ("chrX", 216): ("00 00 11 00", "de-novo"),
    ("chrX", 220): ("0 01 01 00", None),
    ("chrY", 50): ("0 0 1 0", "de-novo"),
    ("chrY", 54): ("1 0 1 0", None),
    ("chrM", 50): ("0 0 1 0", "de-novo"),
    ("chrM", 54): ("0 1 1 1", None),
}


def test_each_planted_variant_is_found_by_its_model_alone(tmp_path):
    people = [
        Person("dad", None, None, "male"),
        Person("mum", None, None, "female"),
        Person("son", "dad", "mum", "male", "affected"),
        Person("girl", "dad", "mum", "female"),
    ]
    calls = {
        place: {
            each.name: clean_call([*map(int, own)])
            for each, own in zip(people, alleles.split(), strict=True)
        }
        for place, (alleles, _) in PLANTED.items()
    }
    path = store_of_calls(tmp_path, people, calls)

    def places(model):
        rows = genarray.open(path).family(model).to_pylist()
        return [(row["contig"], row["pos"]) for row in rows]

    for model in MODELS:
        assert places(model) == [place for place, (_, own) in PLANTED.items() if own == model]
    set_people(path, [people[0]._replace(phenotype="affected")])
    assert places("dominant") == [*(("chr1", pos) for pos in (180, 184, 864)), ("chrY", 54)]
