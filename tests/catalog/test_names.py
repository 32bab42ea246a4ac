"""rsIDs and variant ids, which an index leads from."""

import random
import shutil
from datetime import timedelta

import pyarrow as pa
import pytest
from support import genes as made
from support.files import write_vcf
from support.repeats import DECLARATIONS, vcf_text

import genarray
from genarray.catalog import index, names
from genarray.cli.main import main
from genarray.runtime.tuning import Tuning
from genarray.storage import pages
from genarray.storage.log.catalog_entries import Indexed
from genarray.storage.log.commits import Log

SMALL = Tuning(page_rows=16)
pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")


def base(pos, count=1):
    return made.BASES["chr1"][pos - 1 : pos - 1 + count]


def other(pos, n=0):
    return "ACGT".replace(base(pos), "")[n]


def snv(pos, name, alts=1):
    return f"chr1 {pos} {name} {base(pos)} {','.join(other(pos, n) for n in range(alts))} . . ."


REPEAT = next(
    pos for pos in range(200, 400) if len({*base(pos, 3)}) == 1 and base(pos - 1) != base(pos)
)
RECORDS = [
    snv(10, "rs1"),
    snv(20, "rs2;COSV123456"),
    snv(30, "rs3", alts=2),
    snv(40, "rs4,rs44"),
    snv(50, "4"),
    snv(60, "."),
    snv(70, "rs1"),
    f"chr1 80 MantaDEL:1:0:0 {base(80)} <DEL> . . END=120",
    f"chr1 80 rs8 {base(80)} <DEL> . . END=130",
    f"chr1 90 rs9 {base(90)} {base(90)}[chrX:5[ . . .",
    f"chr1 95 rs95 {base(95)} {other(95)},*,<NON_REF> . . .",
    f"chr1 {REPEAT + 1} rs10 {base(REPEAT + 1, 2)} {base(REPEAT + 1)} . . .",
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return made.make_store(tmp_path_factory.mktemp("names"), RECORDS)


@pytest.fixture
def store(built, tmp_path):
    return shutil.copytree(built, tmp_path / "store")


def places(store, asked, **options):
    rows = genarray.open(store, **options).carriers(
        asked, zygosity=["carrier", "non_carrier", "no_call"]
    )
    return [
        pos
        for _, pos in sorted(
            {(r["variant_id"], r["pos"]) for r in rows.to_pylist()}, key=lambda p: p[1]
        )
    ]


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ("rs1", [10, 70]),
        ("RS2", [20]),
        ("COSV123456", [20]),
        ("rs3", [30, 30]),
        ("rs44", [40]),
        ("ID=4", [50]),
        ("4", [30]),
        ("MantaDEL:1:0:0", [80]),
        ("rs95", [95]),
        ("rs10", [REPEAT - 1]),
        ("rs404", []),
        (["rs2", "COSV123456", "rs404", 1, f"1:60:{base(60)}:{other(60)}"], [10, 20, 60]),
    ],
)
def test_the_records_ids(built, asked, expected):
    assert places(built, asked) == expected


@pytest.mark.parametrize(
    ("asked", "message"), [("rs9", "rs9: the catalog cannot have"), ("COSV1", "cannot read")]
)
def test_refusals(built, asked, message):
    with pytest.raises(genarray.QueryError, match=message):
        places(built, asked)


def test_a_store_without_ids_does_not_say_no(tmp_path):
    with pytest.raises(genarray.QueryError, match="no record has an ID"):
        places(made.make_store(tmp_path, [snv(10, ".")]), "rs1")


def test_keys_that_collide_change_nothing(store, monkeypatch):
    for module in index, names:
        monkeypatch.setattr(module, "hashes_of", lambda n, f=index.hashes_of: f(n) % 2)
    genarray.build_catalog(store, prune=True)
    assert places(store, ["rs1", "rs404"]) == [10, 70]


@pytest.mark.parametrize(
    "text",
    [
        "rs2\nrs404\nrs44\n",
        "rs2, rs44,rs404\r\n",
        "COSV123456\nrs4;rs44\n",
        "CHR\tSNP\tP\n1\trs2\t0.1\n1\t.\t1\n1\trs44\t0.2\n",
        "# rsid\tchromosome\tposition\tgenotype\nrs2\t1\t20\tAC\nrs44\t1\t40\tAC\n",
        '"","rsID"\n"1","rs2"\n"2","rs4"\n',
    ],
)
def test_lists(built, tmp_path, capfd, text):
    (path := tmp_path / "list.txt").write_text(text)
    assert main(["lookup", str(built), str(path), "--tsv"]) == 0
    out, err = capfd.readouterr()
    assert [line.split("\t")[2] for line in out.splitlines()[1:]] == ["20", "40"]
    assert ("rs404 has not been seen" in err) == ("rs404" in text)


def dbsnp(folder, records):
    declarations = DECLARATIONS + "".join(
        f'##INFO=<ID={key},Number={number},Type={kind},Description="">\n'
        for key, number, kind in [("RS", ".", "Integer"), ("LEAD", "1", "String")]
    )
    return write_vcf(folder / "db.vcf", vcf_text(made.LENGTHS, [], records, declarations), "tbi")


def test_an_annotation_s_names(store, tmp_path):
    records = [snv(30, "rs300")[:-1] + "RS=7,77;LEAD=rs5", snv(60, "rs600"), snv(61, "rs601")]
    genarray.annotate(store, dbsnp(tmp_path, records), columns=["ID", "RS", "LEAD"])
    found = [places(store, name) for name in ("rs300", "rs77", "rs600", "rs5", "rs601", "rs2")]
    assert found == [[30], [30], [60], [], [], [20]]
    genarray.add_files(store, [made.write_sample(tmp_path, "B", [snv(61, ".")])])
    with pytest.warns(genarray.GenarrayWarning, match="run genarray annotate"):
        assert places(store, "rs601") == []
    genarray.annotate(store)
    genarray.compact(store)
    assert places(store, ["rs600", "rs601"]) == [60, 61]
    genarray.annotate(store, dbsnp(tmp_path, [snv(10, "rs600")]), version="2", columns="ID")
    assert places(store, ["rs600", "rs601"]) == [10]
    genarray.drop_annotation(store, "db")
    assert places(store, "rs600") == []


def test_the_index_follows_the_store(tmp_path):
    """Each sample gives the names to positions of its own choice."""
    draw, samples, past = random.Random(1), dict[str, dict[int, str]](), []

    def records(sample):
        samples[sample] = {pos: f"rs{draw.randrange(40)}" for pos in draw.sample(range(1, 500), 25)}
        return [snv(*each) for each in sorted(samples[sample].items())]

    def expected(asked):
        return sorted({p for each in samples.values() for p, name in each.items() if name in asked})

    def check():
        asked = [f"rs{n}" for n in draw.sample(range(45), 6)]
        assert places(store, asked) == expected(asked) != []
        rows = draw.sample(genarray.open(store).variants().to_pylist(), 6)
        assert places(store, [row["variant_id"] for row in rows]) == sorted(r["pos"] for r in rows)
        catalog = (state := Log(store).state).catalog
        assert not index.unindexed_pages(catalog, None)
        assert len(catalog.index) < 9
        past.append((state.commit, asked, expected(asked)))

    store = made.make_store(tmp_path, records("A"), _tuning=SMALL)
    for sample in "BCDEFGHIJ":
        genarray.add_files(
            store, [made.write_sample(tmp_path, sample, records(sample))], _tuning=SMALL
        )
    check()
    genarray.remove_samples(store, gone := ["B", "C", "D", "E"])
    samples = {name: each for name, each in samples.items() if name not in gone}
    genarray.add_files(store, [made.write_sample(tmp_path, "A", records("A"))], replace=True)
    check()
    genarray.compact(store, _tuning=SMALL)
    check()
    assert len(Log(store).state.catalog.index) == 1
    genarray.build_catalog(store, prune=True, _tuning=SMALL)
    check()
    for snapshot, asked, answer in past:
        assert places(store, asked, snapshot=snapshot) == answer
    genarray.vacuum(store, keep=timedelta(0))
    check()
    assert not genarray.verify(store).problems
    # Nothing is left that would tell where a removed sample had a variant.
    kept = [page for run in Log(store).state.catalog.index for page in run]
    columns = {at for page in kept for at in pages.read_page(store, page)["at"].to_pylist()}
    assert columns == {pos - 1 for each in samples.values() for pos in each}


def test_a_lookup_reads_few_pages(tmp_path):
    store = made.make_store(tmp_path, [snv(n, f"rs{n}") for n in range(1, 600)], _tuning=SMALL)
    for _ in range(2):
        runs = len(Log(store).state.catalog.index)
        for asked in "rs555", 555:
            pages.read_page.cache_clear()
            assert places(store, asked) == [555]
            assert pages.read_page.cache_info().misses <= runs + 1 < 5
        genarray.build_catalog(store, prune=True, _tuning=SMALL)


def test_a_catalog_without_the_index_answers_and_gains_one(store):
    Log(store).commit(lambda state: [Indexed([], restarts=True)])
    with pytest.warns(genarray.GenarrayWarning, match="run genarray catalog"):
        assert places(store, ["rs1", 2]) == [10, 20, 70]
    assert genarray.build_catalog(store).indexed_parts == 1
    assert places(store, ["rs1", 2]) == [10, 20, 70]


def test_verify_finds_damage_and_catalog_mends_it(store):
    [[page]] = Log(store).state.catalog.index
    (store / page.path / "rows.parquet").write_bytes(b"PAR1")
    assert page.path in genarray.verify(store).problems[0]
    with pytest.raises(genarray.StoreError, match="damaged"):
        places(store, "rs1")
    genarray.build_catalog(store)
    assert places(store, "rs1") == [10, 70]


def test_the_log_has_no_hash_of_an_id(tmp_path):
    store = made.make_store(tmp_path, [snv(10, "rs1")])
    key = index.IN_RECORDS + int(index.hashes_of(pa.array(["rs1"]))[0])
    assert places(store, "rs1") == [10]
    assert not any(str(key) in path.read_text() for path in (store / "log").rglob("*.json"))
