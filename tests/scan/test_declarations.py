"""One file's header never changes another's values."""

import json
import warnings

import msgspec
import numpy as np
import pyarrow.parquet as pq
import pytest
from support.files import text_of_bcf, write_vcf

import genarray
from genarray.cli.main import main
from genarray.runtime.tuning import Tuning
from genarray.storage.log.files import LogFiles
from genarray.workflows.init import init_workspace

pytestmark = pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")


def vcf_text(sample, declared, *records):
    """A declaration is `KIND/ID Number Type`, and a record `POS ALT INFO FORMAT CALL`."""
    lines = ["##fileformat=VCFv4.2", "##contig=<ID=1,length=100>"]
    for each in ["FORMAT/GT 1 String", "INFO/END 1 Integer", *declared]:
        kind, name, number, kind_of_value = each.replace("/", " ").split()
        lines.append(f'##{kind}=<ID={name},Number={number},Type={kind_of_value},Description="x">')
    lines.append(f"#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {sample}".replace(" ", "\t"))
    for pos, alt, *rest in map(str.split, records):
        lines.append("\t".join(["1", pos, ".", "A", alt, ".", ".", *rest]))
    return "\n".join(lines) + "\n"


@pytest.fixture
def reference(tmp_path):
    (tmp_path / "ref.fa").write_text(">1\n" + "A" * 100 + "\n")
    return tmp_path / "ref.fa"


def without_optional_keys(monkeypatch):
    """Have the log written without sources' Numbers and segments' large integers."""
    create = LogFiles.create

    def stripped(each):
        if isinstance(each, list):
            return list(map(stripped, each))
        if not isinstance(each, msgspec.Struct):
            return each
        values = msgspec.structs.asdict(each)
        return type(each)(
            **{k: stripped(v) for k, v in values.items() if k not in ("numbers", "large_integers")}
        )

    monkeypatch.setattr(LogFiles, "create", lambda *args: create(*args[:-1], stripped(args[-1])))


@pytest.fixture(params=["together", "init", "appended", "reversed", "compacted"])
def way(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["stated", "unstated"])
def load(request, way, tmp_path, monkeypatch):
    if request.param:
        if way in ("together", "init") and "beside_floats" in request.node.name:
            pytest.skip("a load that states neither stored these integers as floats")
        without_optional_keys(monkeypatch)

    def run(**files):
        store = tmp_path / "store"
        paths = [write_vcf(tmp_path / f"{n}.vcf", vcf_text(n, *each)) for n, each in files.items()]
        if way == "init":
            init_workspace(store, paths)
            genarray.load_files(store / "loader.json")
        elif way == "together":
            genarray.add_files(store, paths)
        else:
            for path in paths[:: -1 if way == "reversed" else 1]:
                genarray.add_files(store, [path])
        if way == "compacted":
            genarray.compact(store)
        return store

    return run


@pytest.fixture
def run(capfd):
    def run(*words):
        capfd.readouterr()
        assert not main(list(map(str, words)))
        return capfd.readouterr().out

    return run


def rows_of(text):
    return [line.split("\t") for line in text.splitlines() if not line.startswith("#")]


def calls_of(text):
    return [" ".join(row[9:]) for row in rows_of(text)]


def test_each_source_keeps_its_number(load, run):
    store = load(
        A=(["FORMAT/X R Integer"], "30 C . GT:X 0/1:5,6"),
        B=(["FORMAT/X 1 Integer"], "30 G . GT:X 0/1:7"),
        C=(["FORMAT/X A Integer"], "30 T . GT:X 0/1:8"),
        D=(["FORMAT/X . Integer"], "30 T . GT:X 0/1:3,4"),
        E=(["FORMAT/X R Integer"], "20 <NON_REF> END=40 GT:X 0/0:9,1"),
        F=(["FORMAT/X 2 Integer"], "20 <NON_REF> END=40 GT:X 0/0:8,2"),
    )
    text = run("view", store, "-s", "A,B,C,D,E,F")
    alts = rows_of(text)[0][4].split(",")
    assert sorted(alts) == ["C", "G", "T"]
    found = [call.partition(":")[2] for call in rows_of(text)[0][9:]]
    of_a, of_c = (",".join(n if a == own else "." for a in alts) for n, own in ("6C", "8T"))
    assert found == [f"5,{of_a}", "7", of_c, "3,4", "9,1,1,1", "8,2"]
    assert "##FORMAT=<ID=X,Number=.," in text


def test_a_single_text_is_not_split_for_another_file_s_list(load):
    store = load(
        A=(["INFO/X 1 String"], "30 C X=a,b GT 0/1"), B=(["INFO/X . String"], "31 C X=a,b GT 0/1")
    )
    assert genarray.open(store).calls()["INFO/X"].to_pylist() == [["a,b"], ["a", "b"]]


DEPTHS = {
    "gatk": (["FORMAT/AD R Integer"], "30 C . GT:AD 0/1:5,15"),
    "varscan": (
        ["FORMAT/AD 1 Integer", "FORMAT/RD 1 Integer"],
        "30 C . GT:RD:AD 0/1:30:10",
        "50 . END=60 GT:RD:AD 0/0:22:1",
    ),
    "pepper": (
        ["FORMAT/AD A Integer", "FORMAT/DP 1 Integer"],
        "30 T,C . GT:DP:AD 1/2:20:8,10",
        "55 G . GT:DP:AD 0/1:9:4",
    ),
}


def test_depths_of_alts_line_up_with_those_of_all_alleles(load, run, reference):
    store = load(**DEPTHS)
    text = run("view", store, "-s", "gatk,varscan,pepper", "--fields", "AD")
    is_c_first = rows_of(text)[0][4] == "C,T"
    assert calls_of(text) == [
        "0/1:5,15,. 0/1:30,10,. 2/1:.,10,8" if is_c_first else "0/2:5,.,15 0/2:30,.,10 1/2:.,8,10",
        "./.:. 0/0:22,. 0/1:.,4",
    ]
    assert "##FORMAT=<ID=AD,Number=R," in text
    gvcf = run(
        "view", store, "-s", "varscan", "-r", "1:58", "--fields", "AD", "--gvcf", "-f", reference
    )
    assert calls_of(gvcf)[0].startswith("0/0:22")
    as_written = genarray.open(store).calls("1:30", ["varscan"])
    assert as_written["FORMAT/AD"].to_pylist() == [[10]]


@pytest.mark.parametrize("names", [["varscan"], ["pepper"], [*DEPTHS, "text"]])
def test_the_catalog_reads_each_caller_s_depths(load, run, reference, names):
    files = DEPTHS | {"text": (["FORMAT/AD R String"], "30 C . GT:AD 0/1:1,1")}
    store = load(**{name: files[name] for name in names})
    run("catalog", store, "-f", reference)
    heading, *rows = rows_of(run("lookup", store, "--tsv", "1:30:A:C"))
    rows = [dict(zip(heading, row, strict=True)) for row in rows]
    found = {r["sample"]: (r["ref_depth"], r["alt_depth"], r["allele_fraction"]) for r in rows}
    expected = {
        "gatk": ("5", "15", "0.75"),
        "varscan": ("30", "10", "0.25"),
        "pepper": ("", "10", "0.5"),
        "text": ("1", "1", "0.5"),
    }
    assert found == {name: expected[name] for name in names}


def test_no_integer_is_rounded_beside_floats(load, run, tmp_path, reference):
    zarr = pytest.importorskip("zarr")
    store = load(
        A=(
            ["FORMAT/PS 1 Integer", "FORMAT/GQ 1 Integer"],
            "30 C . GT:PS:GQ 0|1:123456789:9",
            "31 C . GT:PS 0|1:123456790",
            "35 <NON_REF> END=45 GT:PS 0|0:123456791",
        ),
        B=(["FORMAT/PS 1 Float", "FORMAT/GQ 1 Float"], "40 C . GT:PS:GQ 0|1:0.1:2.5"),
    )
    whole = [123456789, 123456790, 123456791]
    written = ["0|1:123456789 ./.:.", "0|1:123456790 ./.:.", "0|0:123456791 0|1:0.1"]
    view = "view", store, "-s", "A,B", "--fields", "PS"
    assert calls_of(run(*view)) == written
    assert written[2] in calls_of(run(*view, "--gvcf", "-f", reference))
    run(*view, "-O", "b", "-o", tmp_path / "out.bcf")
    assert calls_of(text_of_bcf(tmp_path / "out.bcf")) == written
    assert calls_of(run(*view, "-i", "PS=123456790")) == written[1:2]
    assert calls_of(run(*view, "-i", "PS=0.1")) == written[2:]

    opened = genarray.open(store)
    assert opened.calls()["FORMAT/PS"].to_pylist() == [*whole, 0.1]
    matrix = opened.genotypes(samples=["A", "B"], fields=["PS", "GQ"])
    np.testing.assert_array_equal(matrix.fields["PS"].T, [whole, [np.nan, np.nan, 0.1]])
    assert matrix.fields["GQ"].dtype == np.float32
    assert matrix.to_arrow()["FORMAT/PS"].to_pylist()[::2] == whole

    for form in "parquet", "zarr", "bigquery", "samples":
        run("export", store, "-s", "A,B", "--format", form, "-o", tmp_path / form)
    assert pq.read_table(tmp_path / "parquet")["FORMAT/PS"].to_pylist() == [*whole, 0.1]
    rows = map(json.loads, (tmp_path / "bigquery").read_text().splitlines())
    assert [row["call"][0]["phaseset"] for row in rows] == list(map(str, whole))
    assert zarr.open(tmp_path / "zarr")["call_PS"][:, 0].tolist() == whole
    own = text_of_bcf(tmp_path / "samples/A.vcf.gz")
    assert all(str(number) in own for number in whole)


def test_numbers_are_compared_as_numbers_beside_another_file_s_text(load, run):
    store = load(
        A=(["FORMAT/PS 1 Integer"], "30 C . GT:PS 0|1:123456789", "31 C . GT:PS 0|1:123456790"),
        B=(["FORMAT/PS 1 String"], "40 C . GT:PS 0|1:PATMAT"),
    )
    found = {
        test: [row[1] for row in rows_of(run("view", store, "-i", test))]
        for test in ("PS=123456789", "PS>9", "MAX(PS)-1=123456789", 'PS="PATMAT"')
    }
    assert list(found.values()) == [["30"], ["30", "31"], ["31"], ["40"]]


def test_numbers_are_combined_beside_another_file_s_text(load, run, reference):
    store = load(
        A=(["INFO/RAW_MQ 1 Integer", "INFO/DP 1 Integer"], "30 C RAW_MQ=123456789;DP=9 GT 0/1"),
        B=(["INFO/RAW_MQ 1 String", "INFO/DP 1 String"], "30 G RAW_MQ=2;DP=4 GT 0/1"),
    )
    info = rows_of(run("view", store, "--gvcf", "-f", reference))[0][7].split(";")
    assert {"RAW_MQ=123456791", "DP=13"} <= {*info}


def test_integers_past_53_bits_beside_floats_are_text(load):
    store = load(
        A=(["INFO/N 1 Integer"], f"30 C N={2**60 + 1} GT 0/1"),
        B=(["INFO/N 1 Float"], "31 C N=0.5 GT 0/1"),
    )
    assert genarray.open(store).calls()["INFO/N"].to_pylist() == [str(2**60 + 1), "0.5"]


@pytest.mark.parametrize("chunk_bytes", [50, 10**6])
@pytest.mark.parametrize("step", [1, -1])
def test_fractions_do_not_round_their_own_file_s_integers(tmp_path, chunk_bytes, step):
    values = [3, 123456789, 0.5, 7, -123456791, 4][::step]
    records = [
        line
        for n, value in enumerate(values, 1)
        for line in (f"{10 * n} C . GT:PS 0|1:{value}", f"{10 * n + 1} . . GT:PS 0|0:{n}")
    ]
    path = write_vcf(tmp_path / "A.vcf", vcf_text("A", ["FORMAT/PS 1 Integer"], *records))
    genarray.add_files(tmp_path / "store", [path], _tuning=Tuning(chunk_bytes=chunk_bytes))
    found = genarray.open(tmp_path / "store").calls()["FORMAT/PS"].to_pylist()
    assert found == [each for n, value in enumerate(values, 1) for each in (value, n)]


def test_headers_that_differ_draw_no_warning(tmp_path):
    files = {"gatk": (["FORMAT/AD R Integer"], "20 <NON_REF> END=40 GT:AD 0/0:9,1")}
    files["varscan"] = DEPTHS["varscan"]
    paths = [write_vcf(tmp_path / f"{n}.vcf", vcf_text(n, *each)) for n, each in files.items()]
    with warnings.catch_warnings(action="error"):
        assert genarray.add_files(tmp_path / "store", paths).records == 3


@pytest.mark.parametrize("name", ["AS_RAW_MQ", "AS_RAW_MateMQRankSum", "AS_UNIQ_ALT_READ_COUNT"])
def test_raw_allele_specific_fields_are_text(tmp_path, run, name):
    text = vcf_text("A", [f"INFO/{name} A Float"], f"30 C,<NON_REF> {name}=1,2|3.00| GT 0/1")
    genarray.add_files(tmp_path / "store", [write_vcf(tmp_path / "A.vcf", text)])
    assert f"{name}=1,2|3.00|" in rows_of(run("view", tmp_path / "store"))[0][7].split(";")


def test_the_vid_makes_a_field_text_as_the_error_says(tmp_path, run):
    store = tmp_path / "store"
    texts = {n: vcf_text(n, ["INFO/X A Float"], "30 C,<NON_REF> X=1,2|3|4 GT 0/1") for n in "ABC"}
    first, *later = (write_vcf(tmp_path / f"{name}.vcf", text) for name, text in texts.items())
    init_workspace(store, [first])
    with pytest.raises(genarray.InputError, match=r'INFO/X must hold numbers.*"type": "char"'):
        genarray.load_files(store / "loader.json")
    vid = json.loads((store / "vid.json").read_text())
    next(each for each in vid["fields"] if each["name"] == "X").update(type="char", length="VAR")
    (store / "vid.json").write_text(json.dumps(vid))
    genarray.load_files(store / "loader.json")
    for path in later:
        genarray.add_files(store, [path])
    for name in texts:
        assert "X=1,2|3|4" in rows_of(run("view", store, "-s", name))[0][7].split(";")


@pytest.mark.parametrize("is_stated", [True, False])
def test_the_inferred_vid_combines_as_genomicsdbimport_does(tmp_path, run, reference, is_stated):
    sums = ["MQ_DP", "TREE_SCORE", "ASSEMBLED_HAPS", "FILTERED_HAPS"]
    declared = [f"INFO/{name} 1 Integer" for name in sums]
    declared += ["INFO/HAPCOMP A Integer", "INFO/HAPDOM A Float", "INFO/AS_SB_TABLE 1 String"]
    info = ";".join(f"{name}=2" for name in sums) + ";HAPCOMP=3,0;HAPDOM=0.5,0;AS_SB_TABLE="
    for name, alt, strands in ("A", "C", "5,5|4,4|1,1"), ("B", "G", "5,5|10,0|0,0"):
        text = vcf_text(name, declared, f"9 {alt},<NON_REF> {info}{strands} GT 0/1")
        genarray.add_files(tmp_path / "store", [write_vcf(tmp_path / f"{name}.vcf", text)])
    if not is_stated:
        vid = json.loads((tmp_path / "store/vid.json").read_text())
        for entry in vid["fields"]:
            entry.pop("disable_remap_missing_with_non_ref", None)
            if entry["name"] != "AS_SB_TABLE":
                entry.pop("VCF_field_combine_operation", None)
        (tmp_path / "store/vid.json").write_text(json.dumps(vid))
    query = {"query_contig_intervals": [{"contig": "1"}], "reference_genome": str(reference)}
    (tmp_path / "query.json").write_text(json.dumps(query))
    files = "-j", tmp_path / "query.json", "-l", tmp_path / "store/loader.json"
    found = rows_of(run("query", *files, "--produce-Broad-GVCF"))[0][7].split(";")
    expected = ["HAPCOMP=3,3,0", "HAPDOM=0.5,0.5,0", "AS_SB_TABLE=10,10|4,4|10,0|1,1"]
    assert {*found} == {*expected, *(f"{name}=4" for name in sums)}
