"""The sample table through a store's life, the choice of samples by it, and its exports."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet
import pytest
import zarr
from support import small_cohort
from support.examples import Example, output_of
from support.files import write_loader
from support.servers import postgres_server
from support.stores import NOW, latest

import genarray
from genarray.cli.main import main
from genarray.scan.snapshot import Snapshot

NAMES = ["kid", "dad", "mum", "sib"]
TABLE = {
    "sample": NAMES,
    "family": ["kid"] * 4,
    "father": ["dad", None, None, "dad"],
    "mother": ["mum", None, None, "mum"],
    "sex": ["male", "male", "female", None],
    "phenotype": [2, 1, 1, None],
    "age": [7, 41, 39, None],
    "code": ["007", "12", "SECRET-OF-MUM", "=7"],
}


def table_of(store, **options):
    return genarray.open(store, **options).sample_table().to_pydict()


def stored_text(workspace):
    """Every byte, and the values of every compressed page."""
    files = [path for path in workspace.rglob("*") if path.is_file()]
    pages = (pyarrow.parquet.read_table(each) for each in files if each.suffix == ".parquet")
    return b"".join([*map(Path.read_bytes, files), *(str(p.to_pydict()).encode() for p in pages)])


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("family")
    genarray.add_files(folder / "store", small_cohort.write_gvcfs(folder, NAMES))
    genarray.set_samples(folder / "store", TABLE)
    return folder / "store"


@pytest.fixture
def store(source, tmp_path):
    return shutil.copytree(source, tmp_path / "store")


def test_columns_are_updated_cleared_and_dropped(store):
    before = latest(store)
    assert not genarray.set_samples(store, TABLE).has_changed
    assert latest(store) == before
    genarray.set_samples(store, {"sample": ["sib", "kid"], "AGE": [5, None], "site": ["x", "y"]})
    assert main(["samples", str(store), "--drop", "Code,family"]) == 0
    expected = {key: each for key, each in TABLE.items() if key not in ("code", "family")}
    assert table_of(store) == expected | {"age": [None, 41, 39, 5], "site": ["y", None, None, "x"]}
    assert table_of(store, snapshot=before) == TABLE
    assert table_of(store, snapshot=before - 1) == {"sample": NAMES}
    assert genarray.history(store)[-1]["dropped"] == ["code", "family"]
    with pytest.raises(genarray.QueryError, match="no column 'code'"):
        genarray.set_samples(store, drop="code")
    genarray.vacuum(store)
    assert table_of(store, snapshot=before) == TABLE
    genarray.set_samples(store, drop=list(table_of(store))[1:])
    genarray.vacuum(store, keep=NOW)
    assert not list(store.glob("sample-table/*"))


def test_changes_at_the_same_time_all_count(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: genarray.set_samples(store, {"sample": ["kid"], n: [1]}), "abcd"))
    assert table_of(store) == TABLE | {name: [1, None, None, None] for name in "abcd"}


def test_only_those_who_need_it_read_its_page(store, tmp_path):
    [page] = store.glob("sample-table/*/*")
    page.write_bytes(page.read_bytes()[:-1] + b"?")
    genarray.add_files(store, small_cohort.write_gvcfs(tmp_path, ["new"]))
    genarray.remove_samples(store, "new")
    assert genarray.status(store)
    assert output_of(tmp_path, "view", store, "-H")
    with pytest.raises(genarray.StoreError, match=r"sample table's page .* is damaged"):
        table_of(store)
    assert len(genarray.verify(store).problems) == 1


@pytest.mark.parametrize("is_compacted", [False, True])
def test_it_follows_renaming(store, tmp_path, is_compacted):
    with pytest.warns(genarray.GenarrayWarning, match="has lost: code of dad$"):
        genarray.rename_samples(store, {"dad": "mum", "mum": "dad", "kid": "x"})
    if is_compacted:
        genarray.compact(store)
    genarray.rename_samples(store, {"x": "P1", "dad": "P2"})
    with pytest.warns(genarray.GenarrayWarning, match="added as a new sample"):
        genarray.add_files(store, small_cohort.write_gvcfs(tmp_path, ["x"]))
    renamed = {"family": ["P1"] * 4, "father": ["mum", None, None, "mum"]}
    expected = (
        TABLE | renamed | {"mother": ["P2", None, None, "P2"], "code": ["007", "12", None, "=7"]}
    )
    expected = {key: [*values, None] for key, values in expected.items()}
    assert table_of(store) == expected | {"sample": ["P1", "mum", "P2", "sib", "x"]}
    with pytest.raises(genarray.InputError, match="the parent 'dad' was renamed"):
        genarray.set_samples(store, {"sample": ["sib"], "father": ["dad"]})


def test_a_parent_who_comes_later_is_linked(store, tmp_path):
    with pytest.warns(genarray.GenarrayWarning, match="kept only by name: gran"):
        genarray.set_samples(store, {"sample": ["mum"], "mother": ["gran"]})
    genarray.add_files(store, small_cohort.write_gvcfs(tmp_path, ["gran"]))
    pedigree = Snapshot(store, None, None).sample_table.pedigree(["gran", *NAMES[::-1]])
    assert pedigree.mother.tolist() == [-1, 2, 0, -1, 2]
    assert pedigree.father.tolist() == [-1, 3, -1, -1, 3]
    assert pedigree.is_affected.tolist() == [False] * 4 + [True]


def test_withdrawn_consent_erases_the_row(store):
    genarray.set_samples(store, {"sample": ["mum"], "note": ["ANOTHER-SECRET"]})
    genarray.remove_samples(store, "mum")
    expected = {key: values[:2] + values[3:] for key, values in TABLE.items()}
    expected |= {"mother": [None] * 3, "note": [None] * 3}
    assert table_of(store) == expected
    assert genarray.vacuum(store, keep=NOW).uncompacted == ["mum"]
    assert b"SECRET-OF-MUM" in stored_text(store)
    genarray.compact(store)
    assert genarray.vacuum(store, keep=NOW).uncompacted == []
    assert b"SECRET" not in stored_text(store)
    assert b"mum" not in stored_text(store / "sample-table")
    # The lab's pedigree still has her.
    genarray.set_samples(store, {"sample": ["kid", "mum"], "mother": ["mum", None]})
    assert table_of(store) == expected
    assert genarray.verify(store).problems == []


@pytest.mark.parametrize("new", [None, "P1"])
def test_no_text_keeps_a_lost_name(store, tmp_path, new):
    notes = {"sample": NAMES, "family": ["dad_fam"] * 4}
    notes["note"] = ["son of Dad", "tall", "dad", "son of Dad"]
    genarray.set_samples(store, notes)
    with pytest.warns(genarray.GenarrayWarning, match="has lost: note of kid, mum, sib$"):
        genarray.rename_sample(store, "dad", new) if new else genarray.remove_samples(store, "dad")
    after = table_of(store)
    assert "dad" not in str(after).lower()
    assert ({*after["family"]}, "tall" in after["note"]) == ({"kid"}, bool(new))
    [folder] = genarray.open(store).export("zarr", tmp_path / "out.vcz")
    assert {*zarr.open(folder, mode="r")["sample_note"][:].tolist()} <= {".", "tall"}
    genarray.compact(store)
    genarray.vacuum(store, keep=NOW)
    assert b"dad" not in stored_text(store / "sample-table").lower()
    with pytest.warns(genarray.GenarrayWarning, match="has lost: note of kid$"):
        genarray.set_samples(store, {"sample": ["kid"], "note": ["son of dad"]})
    assert table_of(store) == after


def test_a_group_s_label_outlasts_a_namesake(store):
    genarray.rename_sample(store, "sib", "EUR")
    labels = {
        "population": ["EUR", "EUR", "AFR", "AFR"],
        "origin": ["AFR", "EUR", "AFR", "AFR"],
        "site": ["EUR north", "EUR north", "AFR north", None],
        "cohort": ["EUR-1"] * 4,
        "text": ["EUROPE", None, None, None],
    }
    genarray.set_samples(store, {"sample": [*NAMES[:3], "EUR"], **labels})
    with pytest.warns(genarray.GenarrayWarning, match="label.*'EUR' in population"):
        genarray.remove_samples(store, "EUR")
    genarray.compact(store)
    assert {key: each[:3] for key, each in labels.items()}.items() <= table_of(store).items()


def test_a_group_is_compared_as_samples_are(tmp_path):
    example = Example(tmp_path, ABC=["8 A T . GT 0/1 1/1 0/0"]).with_catalog()
    table = {"sample": [*"ABC"], "sex": [1, 2, None], "phenotype": [2, 1, None]}
    genarray.set_samples(example.path, table | {"code": ["5", "20", "x"], "age": [1.5, 30, None]})
    for by, tests in {
        "sex": ["sex=2", 'SEX="M"', "sex!=1", 'sex="unknown"'],
        "phenotype": ['phenotype="case"', "phenotype=1", "affected", "unaffected"],
        "code": ["code>9", 'code="x"'],
        "age": ["age>2", "age/3=10", 'age="."'],
    }.items():
        for where in tests:
            expected = example.store.variants(by=by, samples_where=where)
            assert len(expected)
            assert example.store.variants(by=by, where=where) == expected


def test_a_namesake_does_not_get_a_removed_sample_s_row(store, tmp_path):
    genarray.remove_samples(store, "dad")
    genarray.add_files(store, small_cohort.write_gvcfs(tmp_path, ["new"]))
    genarray.rename_sample(store, "new", "dad")
    assert table_of(store)["age"] == [7, 39, None, None]
    assert table_of(store)["father"] == [None] * 4


def test_a_rename_makes_no_impossible_parent(store):
    with pytest.warns(genarray.GenarrayWarning, match="kept only by name"):
        genarray.set_samples(store, {"sample": ["sib", "mum"], "father": ["late", "elder"]})
    before = table_of(store)
    for old, new, fault in ("mum", "late", "who is female"), ("kid", "elder", "own ancestor"):
        with pytest.raises(genarray.ConflictError, match=f"'{old}' cannot be called.*{fault}"):
            genarray.rename_sample(store, old, new)
    assert table_of(store) == before
    assert genarray.rename_sample(store, "dad", "late")
    assert table_of(store)["father"] == ["late", None, "elder", "late"]


def test_plink_warns_of_no_column_that_it_lacks(store, tmp_path, recwarn):
    genarray.set_samples(store, {"sample": ["sib"], "twin": ["of kid"]})
    genarray.open(store).export("plink", tmp_path / "out", samples=["sib"])
    assert (tmp_path / "out.fam").read_text().split() == ["sib", "sib", "0", "0", "0", "-9"]
    assert not [each for each in recwarn if "twin" in str(each.message)]


def test_a_subset_has_no_trace_of_the_others(source, store, tmp_path):
    genarray.set_samples(store, {"sample": ["sib"], "twin": ["of kid"]})
    with pytest.warns(genarray.GenarrayWarning, match="left out of twin"):
        genarray.add_files(subset := tmp_path / "subset", store, samples=["sib", "dad"])
    expected = {key: values[1::2] for key, values in TABLE.items()}
    expected |= {"family": ["dad", "dad"], "mother": [None, None], "twin": [None, None]}
    assert table_of(subset) == expected
    assert b"SECRET" not in stored_text(subset)
    assert not any(name in stored_text(subset / "sample-table") for name in (b"mum", b"kid"))


def test_a_merge_keeps_what_the_store_knows(source, tmp_path):
    merged = tmp_path / "merged"
    assert main(["init", str(merged), str(source), "--samples-where", "age>30"]) == 0
    genarray.load_files(merged / "loader.json")
    assert table_of(merged)["age"] == [41, 39]
    genarray.set_samples(merged, {"sample": ["dad"], "age": [42]})
    with pytest.warns(
        genarray.GenarrayWarning, match=r"its (family of dad, mum|age of dad) differs"
    ):
        genarray.add_files(merged, source)
    table = table_of(merged)
    assert (table["sample"], table["age"]) == (["dad", "mum", "kid", "sib"], [42, 39, 7, None])
    assert table["father"] == [None, None, "dad", "dad"]


def test_each_workspace_has_the_table(tmp_path):
    files = small_cohort.write_gvcfs(tmp_path, NAMES)
    loader = write_loader(tmp_path, files, small_cohort.CONTIGS, (0, 1000))
    settings, homes = json.loads(loader.read_text()), [tmp_path / "one", tmp_path / "two"]
    for partition, home in zip(settings["column_partitions"], homes, strict=True):
        partition["workspace"] = str(home)
    loader.write_text(json.dumps(settings))
    genarray.load_files(loader)
    # As if it had been killed between the two.
    genarray.set_samples(loader, TABLE, rank=1)
    assert (table_of(loader), table_of(homes[0])) == (TABLE, {"sample": NAMES})
    assert genarray.set_samples(loader, TABLE).has_changed
    assert table_of(homes[0]) == table_of(homes[1]) == TABLE
    genarray.remove_samples(loader, "mum")
    genarray.compact(loader)
    genarray.vacuum(loader, keep=NOW)
    assert not any(b"SECRET" in stored_text(home) for home in homes)
    assert table_of(loader)["age"] == [7, 41, None]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ('sex="male"', "kid dad"),
        ("SEX==2", "mum"),
        ('sex="unknown"', "sib"),
        ('sex!="M"', "mum sib"),
        ("affected", "kid"),
        ("unaffected && age/10>4", "dad"),
        ('phenotype="affected" || phenotype="."', "kid sib"),
        ("phenotype=1", "dad mum"),
        ('code="007,=7"', "kid sib"),
        ("code>10", "dad"),
        ('father="dad" && sample!~"^k"', "sib"),
    ],
)
def test_expressions(source, where, expected):
    table = genarray.open(source).sample_table(samples_where=where)
    assert table["sample"].to_pylist() == expected.split()


def test_a_phenotype_equals_every_word_for_it_in_one_table(store):
    genarray.set_samples(store, {"sample": ["mum", "sib"], "phenotype": ["Control", "case"]})
    for where, expected in [
        ('phenotype="affected"', "kid sib"),
        ('phenotype="case"', "kid sib"),
        ("phenotype=1", "dad mum"),
        ("phenotype!=2", "dad mum"),
        ('phenotype~"^ca"', "sib"),
    ]:
        table = genarray.open(store).sample_table(samples_where=where)
        assert table["sample"].to_pylist() == expected.split()


@pytest.mark.parametrize("small", ["1E-03", "+0.001", ".001", "1e-300", "0.001"])
def test_a_number_may_be_written_in_any_usual_way(store, small):
    genarray.set_samples(store, {"sample": NAMES, "risk": [small, "0.5", "unknown", "1E+999"]})
    for where, expected in ("risk<0.01", ["kid"]), ("risk>0.01", ["dad", "sib"]):
        table = genarray.open(store).sample_table(samples_where=where)
        assert table["sample"].to_pylist() == expected


def test_wrong_expressions(source):
    store = genarray.open(source)
    for where, message in [
        ("ages>5", "no column 'ages'; did you mean 'age'"),
        ('sex="mael"', "is no sex"),
        ("father>3", "text needs a string"),
        ("QUAL>3", "no column 'QUAL'"),
        ("age", "expected a comparison"),
    ]:
        with pytest.raises(genarray.QueryError, match=message):
            store.calls(samples_where=where)
    with pytest.raises(genarray.QueryError, match="no sample 'kod'"):
        store.calls(samples="kod", samples_where="age>5")
    with pytest.warns(genarray.GenarrayWarning, match="selects no sample"):
        assert not store.calls(samples_where="age>99")


def test_it_chooses_wherever_samples_are_named(tmp_path):
    record = "8 A T,<NON_REF> . GT:DP:GQ:PL {}:9:50:{},90,90,90"
    calls = {"A": ("0/1", "90,0,90"), "B": ("1/1", "90,90,0"), "C": ("0/1", "80,0,90")}
    files = {name: [record.format(*each)] for name, each in calls.items()}
    example = Example(tmp_path, **files).with_catalog()
    genarray.set_samples(example.path, {"sample": [*"ABC"], "age": [50, 60, 5]})
    where = "--samples-where", "age>9"
    for words in ["view"], ["genotype", "-q"], ["variants"], ["stats"], ["lookup", "c:8:A:T"]:
        both = example.run(*words, "-s", "A,B")
        assert example.run(*words, *where) == both != example.run(*words)
        assert example.run(*words, "-s", "^A", *where) == example.run(*words, "-s", "B") != both
    store = example.store
    store.joint_genotype(into=tmp_path / "joint", samples_where="age>9")
    assert table_of(tmp_path / "joint") == {"sample": ["A", "B"], "age": [50, 60]}
    for method in store.calls, store.variants, store.tallies, store.stats:
        assert method(samples_where="age>9") == method(samples=["A", "B"]) != method()
    assert store.genotypes(samples=[*"CBA"], samples_where="age>9").samples == ["B", "A"]
    assert example.zarr(samples_where="age<9")["sample_id"][:].tolist() == ["C"]
    assert [row["name"] for row in example.postgres("samples", samples_where="age<9")] == ["C"]
    assert example.recipe("StoreVariantsReader", samplesWhere="age>9")[0]["an"] == "4"
    with example.serving() as get:
        for route in "variants", "carriers", "genotypes":
            route = f"/api/{route}"
            assert get(route, samples_where="age>9") == get(route, sample=[*"AB"]) != get(route)
        assert [row["name"] for row in json.loads(get("/api/samples", samples_where="age<9"))] == [
            "C"
        ]
        assert [row["age"] for row in json.loads(get("/api/variants", by="age"))] == [5, 50, 60]


def test_the_fam_file(store, tmp_path):
    def lines(**options):
        genarray.open(store).export("plink", tmp_path / "out", **options)
        return (tmp_path / "out.fam").read_text().replace("\t", " ").splitlines()

    whole = ["kid kid dad mum 1 2", "kid dad 0 0 1 1", "kid mum 0 0 2 1", "kid sib dad mum 0 -9"]
    assert lines() == whole
    assert lines(samples=["sib", "mum"]) == ["sib sib 0 mum 0 -9", "sib mum 0 0 2 1"]
    genarray.rename_sample(store, "dad", "the dad")
    genarray.set_samples(store, {"sample": ["kid"], "family": ["a b"], "phenotype": [0.5]})
    with pytest.warns(genarray.GenarrayWarning, match="cannot hold some names"):
        assert lines()[:2] == ["a%20b kid the%20dad mum 1 0.5", "kid the%20dad 0 0 1 1"]


def test_zarr_has_the_table(source, tmp_path):
    [folder] = genarray.open(source).export("zarr", tmp_path / "out.vcz", samples=NAMES[:2])
    group = zarr.open(folder, mode="r")
    assert group["parent_id"][:].tolist() == [["dad", "."], [".", "."]]
    assert group["sample_family_id"][:].tolist() == ["kid", "kid"]
    assert group["sample_sex"][:].tolist() == [1, 1]
    assert group["sample_phenotype"][:].tolist() == [2, 1]
    assert group["sample_code"][:].tolist() == ["007", "12"]


def test_postgres_has_the_table(program, tmp_path):
    initdb = program(max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default="initdb"))
    example = Example(tmp_path, AB=["8 A T . GT 0/1 1/1"]).with_catalog()
    table = {"sample": ["A", "B"], "father": [None, "A"], "sex": ["male", None]}
    genarray.set_samples(example.path, table | {"Name": ["007", 'a,"b'], "order": [1.5, None]})
    [folder] = example.export("postgres")
    with postgres_server(initdb.parent) as psql:
        subprocess.run([*psql, "-f", "load.sql"], cwd=folder, check=True)
        query = "SELECT json_agg(t ORDER BY place) FROM samples t"
        rows = json.loads(subprocess.check_output([*psql, "-Atc", query]))
    assert [list(row.values())[1:] for row in rows] == [
        ["A", 1, None, "male", "007", 1.5],
        ["B", 2, "A", None, 'a,"b', None],
    ]
