"""Each export is read back by its real consumer, and compared with what went in."""

import gzip
import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pysam
import pytest
from oracles import naive, naive_catalog, naive_matrix, naive_plink
from support.files import write_loader, write_vcf
from support.outside import absent
from support.repeats import DECLARATIONS, Repeats, vcf_text, write_fasta
from support.servers import HOST, postgres_server
from support.stores import GENARRAY, launcher_command

import genarray
from genarray.cli.main import main
from genarray.export.formats import FORMATS
from genarray.runtime.tuning import Tuning

pytestmark = [
    pytest.mark.filterwarnings("ignore:only the first record|in the .fam"),
    pytest.mark.xdist_group("exports"),
]

SMALL = Tuning(
    step_bytes=4000, mark_bytes=1000, slice_calls=40, band=2, packed_band=1, page_rows=50
)
NAMES = ["../a b", "'); DROP TABLE samples; --", '"q",\\.é', "0"]
NOTE = '\\"x"\x01\'<b>'
RICH = DECLARATIONS + "".join(
    f'##{kind}=<ID={key},Number={number},Type={type_},Description="The {key}">\n'
    for kind, key, number, type_ in map(
        str.split,
        [
            "INFO AC A Integer",
            "INFO DB 0 Flag",
            "INFO 5UTR 1 String",
            "INFO FILTER . String",
            "INFO X.Y . Float",
            "INFO x_y 1 Float",
            "FORMAT PS 1 Integer",
            "FORMAT name 1 String",
        ],
    )
)
RICH_LINES = [
    "3 501 rs7;rs8 GT G,GTT 30 PASS AC=1,.;DB GT:AD 1|.:4,.,2 0/0:.,.,.",
    f"3 600 . A C 0 LowQual 5UTR={NOTE};FILTER=a,.;X.Y=0.1,inf,nan;x_y=-inf "
    "GT:PS:name 0|1:7:n 1:.:.",
    "3 700 . A <DEL> . . END=900 DP 70000 -5",
    "3 800 . A C,G,T,AA,AC . . . GT:AD 0/1/5:1,2,3,4,5,6 ./.:.",
]


class Cohort:
    """Three gVCFs and a plain VCF, with hostile names, in partitions that cut through records."""

    def __init__(self, folder):
        self.folder, repeats = folder, Repeats(5, 200)
        files = [repeats.write(folder, f"f{n}", [name], n < 3) for n, name in enumerate(NAMES)]
        self.paths = [path for path, _ in files]
        self.twin = naive.Store(dict(enumerate(text for _, text in files)), repeats.lengths, NAMES)
        self.sites = naive_matrix.genotypes(self.twin, None, None, ["GQ"])
        self.variants = naive_catalog.Catalog(self.twin, repeats.bases)
        begins = 0, repeats.events["chr1"][4][0] + 2, repeats.lengths["chr1"] + 50
        self.loader = write_loader(folder, self.paths, repeats.lengths, begins)
        genarray.load_files(self.loader, _tuning=SMALL)
        genarray.build_catalog(
            self.loader, write_fasta(folder / "ref.fa", repeats.bases), _tuning=SMALL
        )
        self.store = genarray.open(self.loader, _tuning=SMALL)

    def genotypes(self):
        return [
            (site.contig, site.pos, site.alleles, [cell.gt or [-1, -1] for cell in site.cells])
            for site in self.sites
        ]


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return Cohort(tmp_path_factory.mktemp("cohort"))


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rich")
    path = write_vcf(folder / "in.vcf", vcf_text({"3": 1000}, ["kim", NAMES[2]], RICH_LINES, RICH))
    genarray.add_files(folder / "store", [path])
    return genarray.open(folder / "store", _tuning=Tuning(slice_calls=1)), path


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def sql(query, *parameters):
    found = duckdb.execute(query, [str(each) for each in parameters])
    names = [column[0] for column in found.description]
    return [dict(zip(names, row, strict=True)) for row in found.fetchall()]


def json_rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each is not None}
    return [*map(without_nulls, value)] if isinstance(value, list) else value


def sql_type(field):
    members = ", ".join(f'"{each["name"]}" {sql_type(each)}' for each in field.get("fields", ()))
    kinds = {"INTEGER": "BIGINT", "FLOAT": "DOUBLE", "RECORD": f"STRUCT({members})"}
    return kinds.get(field["type"], field["type"]) + "[]" * (field["mode"] == "REPEATED")


def loaded_under_its_schema(path):
    schema = json.loads(path.with_name("out.schema.json").read_text())
    columns = {field["name"]: sql_type(field) for field in schema}
    return without_nulls(sql(f"SELECT * FROM read_json(?, columns={columns})", path))


def test_bigquery_rows_of_a_joint_vcf(rich, tmp_path):
    rich[0].export("bigquery", path := tmp_path / "out.json")
    first, second, third, _ = rows = json_rows(path)
    assert first == {
        "reference_name": "3",
        "start_position": 500,
        "end_position": 502,
        "reference_bases": "GT",
        "alternate_bases": [{"alt": "G", "AC": 1, "AF": 0.333333}, {"alt": "GTT", "AF": 0}],
        "AN": 3,
        "names": ["rs7", "rs8"],
        "quality": 30,
        "filter": ["PASS"],
        "DB": True,
        "FILTER_1": [],
        "X_Y": [],
        "call": [
            {"name": "kim", "genotype": [1, -1], "phaseset": "*", "AD": [4, -(2**31), 2], "PL": []},
            {"name": NAMES[2], "genotype": [0, 0], "AD": [], "PL": []},
        ],
    }
    largest = 1.7976931348623158e307
    assert [second[key] for key in ("quality", "field_5UTR", "FILTER_1", "X_Y", "x_y_1")] == [
        0,
        NOTE,
        ["a", "."],
        [0.1, largest, -(2**31)],
        -largest,
    ]
    assert [(c.get("phaseset"), c.get("name_1")) for c in second["call"]] == [
        ("7", "n"),
        (None, None),
    ]
    assert (third["end_position"], third["filter"], "quality" in third) == (900, [], False)
    assert [(call["genotype"], call["DP"]) for call in third["call"]] == [([], 70000), ([], -5)]

    schema = json.loads((tmp_path / "out.schema.json").read_text())
    assert [field["name"] for field in schema][7:11] == ["filter", "call", "DB", "field_5UTR"]
    assert schema[9] == {
        "name": "DB",
        "type": "BOOLEAN",
        "mode": "NULLABLE",
        "description": "The DB",
    }
    assert loaded_under_its_schema(path) == rows
    rich[0].export("bigquery", tmp_path / "out.parquet")
    assert without_nulls(sql("SELECT * FROM read_parquet(?)", tmp_path / "out.parquet")) == rows


def test_bigquery_s_options(rich, tmp_path):
    words = "--no-split-alt-info", "--null-numeric-value-replacement", "0", "--fields", "AC,AD"
    store, path = str(rich[1].with_name("store")), tmp_path / "out.json.gz"
    assert main(["export", store, "--format", "bigquery", "-o", str(path), *words]) == 0
    row = json.loads(gzip.decompress(path.read_bytes()).splitlines()[0])
    assert (row["alternate_bases"], row["AC"]) == ([{"alt": "G"}, {"alt": "GTT"}], [1, 0])
    assert row["call"][0] == {"name": "kim", "genotype": [1, -1], "phaseset": "*", "AD": [4, 0, 2]}


@pytest.mark.filterwarnings("ignore:fewer or more values")
def test_bigquery_refuses_values_that_do_not_pair_with_alts(tmp_path):
    path = write_vcf(
        tmp_path / "in.vcf", vcf_text({"3": 9}, "A", ["3 5 . A C,G . . AC=4 GT 0/1"], RICH)
    )
    genarray.add_files(tmp_path / "store", [path])
    store, out = genarray.open(tmp_path / "store"), tmp_path / "out.json"
    with pytest.raises(
        genarray.QueryError, match="INFO/AC does not have one value for each ALT at 3:5"
    ):
        store.export("bigquery", out)
    assert sorted(os.listdir(tmp_path)) == ["in.vcf", "store"]
    with pytest.warns(genarray.GenarrayWarning, match="as far as they go"):
        store.export("bigquery", out, allow_malformed_records=True)
    assert json_rows(out)[0]["alternate_bases"] == [
        {"alt": "C", "AC": 4, "AF": 0.5},
        {"alt": "G", "AF": 0},
    ]


@pytest.mark.parametrize("limit", [1, 380, 10**7])
def test_bigquery_rows_of_gvcfs_keep_to_the_limit(cohort, tmp_path, limit):
    cohort.store.export("bigquery", path := tmp_path / "out.json", max_row_bytes=limit)
    rows, sites = loaded_under_its_schema(path), []
    for line, row, following in zip(
        path.read_bytes().splitlines(), rows, [*rows[1:], None], strict=True
    ):
        assert len(line) <= limit or len(row["call"]) == 1
        if row["call"][-1]["name"] != NAMES[-1]:
            more = json.dumps(following["call"][0], separators=(",", ":"), ensure_ascii=False)
            assert len(line) + 1 + len(more.encode()) > limit
        if row["call"][0]["name"] == NAMES[0]:
            alleles = row["reference_bases"], *(each["alt"] for each in row["alternate_bases"])
            sites.append((row["reference_name"], row["start_position"] + 1, alleles, []))
        sites[-1][3].extend(call["genotype"] for call in row["call"])
    assert sites == cohort.genotypes()
    assert (len(rows) > len(sites)) == (limit < 1000)


def test_parquet_through_duckdb(cohort, tmp_path):
    cohort.store.export("parquet", path := tmp_path / "calls.parquet")
    assert sql("SELECT * FROM read_parquet(?)", path) == cohort.twin.calls()
    file = pq.ParquetFile(path).metadata
    groups = [
        [file.row_group(n).column(c).statistics for c in (1, 2)] for n in range(file.num_row_groups)
    ]
    assert {(contig.min, contig.max) for contig, _ in groups} == {("chr1",) * 2, ("chrX",) * 2}
    assert groups[-1][1].max == max(c.pos for c in cohort.twin.records if c.contig == "chrX")

    cohort.store.export("parquet", path, "chrX", NAMES[:2], where="ac > 1", table="variants")
    expected = cohort.variants.variants([("chrX", 1, 999)], NAMES[:2])
    found = sql("SELECT * EXCLUDE variant_id FROM read_parquet(?)", path)
    assert found == [row for row in expected if row["ac"] > 1] != []


def test_plink_through_plink2(cohort, program, tmp_path):
    with pytest.warns(genarray.GenarrayWarning, match="'../a b' is ../a%20b"):
        cohort.store.export("plink", tmp_path / "out", "chr1")
    output_of(
        program("plink2"), "--bfile", tmp_path / "out", "--export", "Av", "--out", tmp_path / "x"
    )
    heading, *rows = (line.split("\t") for line in (tmp_path / "x.traw").read_text().splitlines())
    ids = "../a%20b", NAMES[1].replace(" ", "%20"), NAMES[2], "%30"
    assert heading[6:] == [f"0_{each}" for each in ids]
    variants = naive_plink.variants(cohort.sites, [("chr1", 1, 9999)], "record")
    assert [row[1:] for row in rows] == [
        [f"{contig}:{pos}:{ref}:{alt}", "0", str(pos), ref, alt]
        + ["NA" if each is None else str(2 - each) for each in copies]
        for contig, pos, ref, alt, copies in sorted(variants, key=lambda each: each[1])
    ]


def test_plink_s_other_ploidies(rich, tmp_path):
    rich[0].export("plink", tmp_path / "out", "3:600-800")
    # Two bits a sample, from the lowest: 0 has both A1, 1 is missing, 2 is het and 3 has none.
    assert list((tmp_path / "out.bed").read_bytes()[3:]) == [0b0010, 0b0101, 6, 7, 7, 7, 6]


def records_of(text_or_path):
    """As htslib understands them, whatever the order of their keys."""

    def present(values):
        kept = ((key, value) for key, value in values.items() if value not in (None, "."))
        return {k: repr(v) for k, v in kept if not (isinstance(v, tuple) and {*v} == {None})}

    with pysam.VariantFile(text_or_path) as file:
        return list(file.header.samples), [
            (
                (r.contig, r.pos, r.stop, r.id, r.alleles, r.qual, list(r.filter), present(r.info)),
                [
                    (present(call), call.phased and len(call.get("GT", ())) > 1)
                    for call in r.samples.values()
                ],
            )
            for r in file
        ]


def through_vcztools(folder, *options):
    path = folder.with_suffix(".vcf")
    output_of(Path(sys.executable).with_name("vcztools"), "view", folder, "-o", path, *options)
    return path


def test_zarr_of_gvcfs_through_vcztools_and_xarray(cohort, tmp_path):
    import xarray

    cohort.store.export("zarr", folder := tmp_path / "out.vcz")
    with pysam.VariantFile(through_vcztools(folder, "-r", "chrX")) as file:
        assert list(file.header.samples) == NAMES
        found = [(r.contig, r.pos, r.alleles, [c["GT"] for c in r.samples.values()]) for r in file]
    assert found == [
        (*site, [tuple(None if allele < 0 else allele for allele in gt) for gt in calls])
        for *site, calls in cohort.genotypes()
        if site[0] == "chrX"
    ]
    stored, sliced = xarray.open_zarr(folder), cohort.store.genotypes(fields=["GQ"]).to_xarray()
    assert len(stored.chunks["variants"]) > 1
    assert sliced["call_GQ"].values.tolist() == [
        [-1 if cell.fields["GQ"] is None else cell.fields["GQ"] for cell in site.cells]
        for site in cohort.sites
    ]
    for name, variable in sliced.items():
        assert (variable.dims, variable.values.tolist()) == (
            stored[name].dims,
            stored[name].values.tolist(),
        )


def test_zarr_of_a_joint_vcf_is_that_vcf(rich, tmp_path):
    """Its chunks have two sites, and the second needs wider types and longer dimensions."""
    rich[0].export("zarr", folder := tmp_path / "out.vcz")
    samples, records = records_of(through_vcztools(folder))
    added = [{key: site[7].pop(key, None) for key in ("AN", "AF")} for site, _ in records]
    assert [each["AN"] for each in added] == ["3", "3", None, "3"]
    assert [site[7].pop("AC", None) for site, _ in records[1:]] == ["(2,)", None, "(1, 0, 0, 0, 1)"]
    assert (samples, records) == records_of(rich[1])


def test_postgres_through_a_real_server(cohort, tmp_path):
    if not (found := sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))):
        absent("PostgreSQL")
    store = shutil.copytree(cohort.folder / "workspace", tmp_path / "store")
    first = cohort.variants.listed[0]
    line, declared = (
        "{} {} . {} {} . . T={note},b".format(*first, note=NOTE),
        RICH.replace("=FILTER,", "=T,"),
    )
    notes = write_vcf(tmp_path / "Lab.vcf", vcf_text({"chr1": 0}, [], [line], declared), "tbi")
    with pytest.warns(genarray.GenarrayWarning, match="no row on chrX"):
        genarray.annotate(store, notes, columns="T")
    store = genarray.open(store, _tuning=SMALL)
    with postgres_server(found[-1].parent) as psql:
        for rank in range(3):
            [folder] = store.export("postgres", tmp_path / "dump", rank=rank)
            subprocess.run([*psql, "-f", "load.sql"], cwd=folder, check=True)

        def rows(query):
            return json.loads(output_of(*psql, "-Atc", f"SELECT json_agg(t) FROM ({query}) t"))

        variants = rows('SELECT * FROM variants ORDER BY contig COLLATE "C", pos, ref, alt')
        samples, carriers = rows("SELECT * FROM samples ORDER BY 1"), rows("SELECT * FROM carriers")
    assert [(each["sample_id"], each["name"]) for each in samples] == list(enumerate(NAMES))
    assert [each.pop("lab_t") for each in variants][:2] == [[NOTE, "b"], None]
    ids = [each.pop("variant_id") for each in variants]
    assert (variants, ids) == (
        cohort.variants.variants(),
        store.variants()["variant_id"].to_pylist(),
    )
    assert {(each["variant_id"], each["sample"], each["zygosity"]) for each in carriers} == {
        (number, name, kind)
        for number, variant in zip(ids, cohort.variants.listed, strict=True)
        for name in cohort.variants.spellings[variant]
        for call, allele in [cohort.variants.own_call(variant, name)]
        if (kind := naive_catalog.zygosity(call.gt, allele)) in ("het", "hom_alt")
    }


def test_samples_come_back_as_they_went_in(cohort, program, tmp_path):
    cohort.store.export("samples", tmp_path / "out")
    names = "%2E.%2Fa%20b", "%27%29%3B%20DROP%20TABLE%20samples%3B%20--", "%22q%22,%5C.%C3%A9", "0"
    for name, original in zip(names, cohort.paths, strict=True):
        path = tmp_path / "out" / f"{name}.vcf.gz"
        assert gzip.decompress(path.read_bytes()) == gzip.decompress(original.read_bytes())
        view = program("bcftools"), "view", "--no-version", "-r", "chrX:50-90"
        assert output_of(*view, path) == output_of(*view, original)


def test_a_sample_of_a_joint_vcf_keeps_its_header_after_rename_and_compact(rich, tmp_path):
    store = shutil.copytree(rich[1].with_name("store"), tmp_path / "store")
    genarray.add_files(
        store, [write_vcf(tmp_path / "sites.vcf", vcf_text({"3": 1000}, [], ["3 1 . A C . . ."]))]
    )
    genarray.rename_sample(store, "kim", "lee")
    assert genarray.compact(store).old_segments == 2
    genarray.open(store).export("samples", tmp_path / "out")
    samples, records = records_of(tmp_path / "out" / "lee.vcf.gz")
    expected = [(site, calls[:1]) for site, calls in records_of(rich[1])[1]]
    expected[0][0][7]["AC"] = "(1, 0)"  # of this sample alone
    assert (samples, records) == (["lee"], expected)
    assert gzip.decompress((tmp_path / "out" / "lee.vcf.gz").read_bytes()).startswith(RICH.encode())
    sites = gzip.decompress((tmp_path / "out" / "sites.vcf.gz").read_bytes())
    assert sites == (tmp_path / "sites.vcf").read_bytes()


def test_a_real_gvcf_comes_back(shared, program, tmp_path):
    original = shared / "public" / "real" / "NA12878.prod.chr20snippet.g.vcf.gz"
    genarray.add_files(tmp_path / "store", [original])
    [folder] = genarray.open(tmp_path / "store").export("samples", tmp_path / "out")
    [path] = folder.glob("*.gz")
    view = program("bcftools"), "view", "--no-version"
    assert output_of(*view, path).splitlines() == output_of(*view, original).splitlines()


def test_ranks_write_a_shard_for_each_partition(cohort, program, tmp_path):
    regions = [("chr1", 20, 60), ("chr1", 70, 999), ("chrX", 55, 120)]
    listed = ",".join("{}:{}-{}".format(*each) for each in regions)
    command = GENARRAY, "export", cohort.loader, "--format", "parquet", "-r", listed
    output_of(
        *launcher_command(program("mpirun")), "-n", "2", *command, "-o", tmp_path / "c.parquet"
    )
    assert sorted(os.listdir(tmp_path)) == [f"c.000{rank}.parquet" for rank in range(3)]
    found = sql("SELECT * FROM read_parquet(?)", tmp_path / "*.parquet")
    assert found == cohort.twin.calls(regions)
    for rank in None, 0, 1, 2:
        cohort.store.export("plink", tmp_path / "p", where="AC > 1", rank=rank)
    shards = b"".join(path.read_bytes() for path in sorted(tmp_path.glob("p.0*.bim")))
    assert shards == (tmp_path / "p.bim").read_bytes() != b""


@pytest.mark.parametrize("format_", FORMATS)
def test_nothing_is_an_answer_and_a_failure_leaves_nothing(cohort, tmp_path, monkeypatch, format_):
    assert cohort.store.export(format_, tmp_path / "none", where="POS < 0")
    assert cohort.store.export(format_, tmp_path / "nobody", samples=[])
    before, calls = set(tmp_path.rglob("*")), iter([1])

    def fail(*_):
        if next(calls, None) is None:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("genarray.runtime.progress.Progress.advance", fail)
    with pytest.raises(OSError, match=r"No space left.*out"):
        cohort.store.export(format_, tmp_path / "out")
    assert set(tmp_path.rglob("*")) == before


def test_mistakes_are_named(cohort, tmp_path, monkeypatch):
    (tmp_path / "kept").write_text("")
    for arguments, options, message in [
        (("parqet", tmp_path / "x"), {}, "did you mean 'parquet'"),
        (("plink", tmp_path / "x"), {"table": "calls"}, "has no option table"),
        (("plink", tmp_path / "x"), {"job": None}, "has no option job"),
        (("plink", tmp_path / "x"), {"fields": "GQ"}, "has no fields"),
        (("samples", tmp_path), {}, "is not an empty folder"),
        (("parquet", tmp_path), {}, "is a folder or a device"),
        (("parquet", tmp_path / "a" / "x"), {}, "does not exist"),
        (("parquet", tmp_path / "x"), {"rank": 3}, "no rank 3"),
    ]:
        with pytest.raises(genarray.QueryError, match=message):
            cohort.store.export(*arguments, **options)
    for module, ask in [
        ("zarr", lambda: cohort.store.export("zarr", tmp_path / "x")),
        ("xarray", cohort.store.genotypes().to_xarray),
        ("dask.dataframe", cohort.store.to_dask),
    ]:
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(
            ImportError, match=rf'pip install "genarray\[{module.partition(".")[0]}'
        ):
            ask()
    assert os.listdir(tmp_path) == ["kept"]


def test_a_slice_as_dosages_and_as_arrow(cohort, rich):
    matrix, genotypes = cohort.store.genotypes(), [calls for *_, calls in cohort.genotypes()]
    for allele, counts in (None, lambda gt: 2 - gt.count(0)), (1, lambda gt: gt.count(1)):
        expected = [[np.nan if -1 in gt else counts(gt) for gt in calls] for calls in genotypes]
        np.testing.assert_array_equal(matrix.dosage(allele), expected)
    np.testing.assert_array_equal(matrix.dosage(np.int8(0)), 2 - matrix.dosage())
    for allele in "T", -1, 1.5, True:
        with pytest.raises(genarray.QueryError, match="an allele's index"):
            matrix.dosage(allele)
    table = rich[0].genotypes(fields=["AD", "DP"]).to_arrow()
    assert table["gt"].to_pylist()[:5] == [[1, -1], [0, 0], [0, 1], [1], [-1] * 3]
    assert table["FORMAT/AD"].to_pylist()[:3] == [[4, None, 2], [None] * 3, None]
    assert table["FORMAT/DP"].to_pylist()[3:6] == [None, 70000, -5]
    assert (
        rich[0].genotypes("3:1", fields=["AD"]).to_arrow().schema
        == table.drop_columns("FORMAT/DP").schema
    )


def test_duckdb_and_polars_query_a_store_again_and_again(cohort):
    import polars

    store, calls, expected = (
        cohort.store,
        cohort.store.lazy_calls("chrX", fields="GQ"),
        cohort.twin.calls([("chrX", 1, 999)], fields=["GQ"]),
    )
    variants = store.lazy_variants(where="het > 0")
    for _ in range(2):
        assert polars.DataFrame(calls).to_dicts() == expected
        assert duckdb.sql("SELECT count(*) FROM calls").fetchall() == [(len(expected),)]
        assert duckdb.sql("SELECT count(*) FROM store").fetchall() == [(len(cohort.twin.records),)]
        assert pa.table(variants) == store.variants(where="het > 0")


def test_dask_workers_keep_to_the_snapshot(cohort, tmp_path):
    from distributed import Client, LocalCluster

    path = shutil.copytree(cohort.folder / "workspace", tmp_path / "store")
    store = genarray.open(path, _tuning=SMALL)
    frame = store.to_dask(where="GQ >= 10", partition_bytes=4000)
    genarray.remove_samples(path, NAMES[0])
    assert pickle.loads(pickle.dumps(store)).samples == NAMES
    settings = {"host": HOST, "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster):
        found, total = frame.compute(), frame["FORMAT/GQ"].sum().compute()
    expected = [row for row in cohort.twin.calls() if row["FORMAT/GQ"] >= 10]
    assert frame.npartitions > 2
    assert pa.Table.from_pandas(found, preserve_index=False).to_pylist() == expected
    assert total == sum(row["FORMAT/GQ"] for row in expected)


def test_what_an_export_cannot_keep_is_told(tmp_path):
    lines = {"A": "3 5 . A <DEL> . . END=90;DB GT:DP 0/1:-1", "B": "3 7 . A C . . . GT 0/1"}
    texts = {name: vcf_text({"3": 99}, name, [line], RICH) for name, line in lines.items()}
    genarray.add_files(tmp_path / "s", [write_vcf(tmp_path / n, t) for n, t in texts.items()])
    store = genarray.open(tmp_path / "s")
    with pytest.warns(genarray.GenarrayWarning) as warned:
        store.export("zarr", tmp_path / "o.vcz", fields=["DB", "DP"])
    assert [str(each.message)[:22] for each in warned] == ["a site has no INFO/DB,"]
    with pysam.VariantFile(through_vcztools(tmp_path / "o.vcz")) as file:
        depths = [(each.stop, *(call["DP"] for call in each.samples.values())) for each in file]
    assert depths == [(90, -1, None), (7, -1, None)]
    (tmp_path / "o.0001.bed").write_text("")
    with pytest.raises(genarray.QueryError, match="delete the earlier shards"):
        store.export("plink", tmp_path / "o", rank=0)
