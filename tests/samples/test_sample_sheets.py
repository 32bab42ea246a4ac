"""The files that `samples --set` takes, and what it says of those that are wrong."""

import gzip
import re
import shutil

import pyarrow as pa
import pytest
from support.examples import output_of
from support.files import write_vcf
from support.sexed_cohort import vcf_text

import genarray

NAMES = ["kid", "father", "mother", "007", "Zoë", "f2_1"]
PED = "f1 kid father mother 1 2\nf1 father 0 0 1 1\nf1 mother 0 0 2 0\n"
TRIO = [
    ["kid", "f1", "father", "mother", "male", 2],
    ["father", "f1", None, None, "male", 1],
    ["mother", "f1", None, None, "female", None],
]
PEDIGREES = {
    "spaces": PED,
    "tabs": PED.replace(" ", "\t"),
    "both, and genotypes": PED.replace("f1 ", "f1\t").replace("\n", "\tA A\tC T\n"),
    "commas": PED.replace(" ", ","),
    "remarks": "# the sample sheet\n#FID IID PAT MAT SEX PHENO1\n" + PED + "# end\n",
    "a title": "Our trio\n\n" + PED,
    "Windows": "\ufeff" + PED.replace("\n", "\r\n"),
    "1000 Genomes": "Family ID,Individual ID,Paternal ID,Maternal ID,Gender,Phenotype\n"
    + PED.replace(" ", ","),
    "pandas": ",sample,father,mother,family,sex,phenotype\n0,kid,father,mother,f1,1.0,2.0\n"
    "1,father,,,f1,1.0,1.0\n2,mother,,,f1,2.0,\n",
    "R": '"id" "family" "father" "mother" "sex" "phenotype"\n'
    '"1" "kid" "f1" "father" "mother" "M" 2\n'
    '"2" "father" "f1" NA NA "M" 1\n"3" "mother" "f1" NA NA "F" NA\n',
    "a spreadsheet": "sep=;\nSamples;;;;;\n;;;;;\nSex;Sample ID;Family;Father;Mother;Affected\n"
    "Male ;kid;f1;father;mother;2\nMALE;father;f1;;;1\nf;mother;f1\n;;;;;\n",
    "a line twice": PED + "f1 kid father mother 1 2\n",
}
FAULTS = {
    "f1 kid 0 0 1 2\nf1 kod 0 0 1 2\n": "2: the store has no sample 'kod'; did you mean 'kid'",
    "sample,age\nkid,1\n7,2\n": "3: the store has no sample '7'; did a spreadsheet drop the zeros",
    PED.replace("father mother", "mother father"): "1: the father of kid is mother, who is female",
    "f kid gone 0 1 2\nf gone 0 0 2 1\n": "1: the father of kid is gone, who is female",
    "f kid 007 0 1 2\nf Zoë 0 007 2 1\n": "2: 007 is the mother of Zoë, and the father of kid",
    "f Zoë 0 0 2 1\nf kid kid 0 1 2\n": "2: kid would be their own ancestor",
    "f kid gone 0 1 2\nf gone 007 0 1 1\nf 007 kid 0 1 1\n": "would be their own ancestor",
    "f kid 0 0 1 2\nf Zoë 0 0 W 2\n": "2: the sex 'W' is not",
    "f kid 0 0 1 2\nf Zoë 0 0 2\n": "2: expected a PED line",
    "sample,sex\nkid,1\nZoë,0\n": "3: sex is coded 0 and 1",
    "sample,phenotype\nkid,1\nZoë,0\n": "3: phenotype is coded 0 and 1",
    "sample,age\nkid,1\nkid,2\n": "3: kid has other values on line 2",
    "sample,age\nkid,1\n,2\n": "3: the sample's name is missing",
    "sample,site\nkid,Leeds,UK\n": "2: expected 2 cells",
    "sample site age\nkid 5\n": "2: expected 3 cells",
    "sample,Age,age\nkid,1,2\n": "1: two columns would be named age",
    "sample,,age\nkid,1,2\n": "1: column 2 has values, but no name",
    'sample,note\nkid,"open\nZoë,x\n': "2: not a row of a table",
    "sample;height;pay\nkid;1,5;1.200\n": "2: the point in 1.200 may part thousands",
    "kid\tcase\nZoë\tcontrol\n": "1: expected a heading",
    "sample,site\nkid,Z\udcfcrich\n": "2: not UTF-8",
    "sample,age\n": " expected a table of samples, but it has no rows",
    vcf_text(NAMES, []): " expected a table of samples, but this is a VCF",
}


@pytest.fixture(scope="module")
def blank(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sheets")
    text = vcf_text(NAMES, ["chr1 5 A C ." + " 0/1" * len(NAMES)], {"chr1": 9})
    genarray.add_files(folder / "store", write_vcf(folder / "all.vcf", text))
    return folder / "store"


@pytest.fixture
def store(blank, tmp_path):
    return shutil.copytree(blank, tmp_path / "store")


def set_text(store, text, **options):
    (path := store.with_name("table.txt")).write_bytes(text.encode(errors="surrogateescape"))
    genarray.set_samples(store, path, **options)
    return genarray.open(store).sample_table()


def cells(table):
    return [list(row.values()) for row in table.to_pylist()]


@pytest.mark.parametrize("form", PEDIGREES)
def test_a_pedigree_in_any_form(store, form):
    table = set_text(store, PEDIGREES[form])
    assert table.column_names == ["sample", "family", "father", "mother", "sex", "phenotype"]
    assert cells(table) == TRIO + [[name, *[None] * 5] for name in NAMES[3:]]


@pytest.mark.parametrize("text", FAULTS, ids=range(len(FAULTS)))
@pytest.mark.filterwarnings("ignore:.*kept only by name")
def test_a_fault_is_told_with_its_line(store, text):
    with pytest.raises(genarray.InputError, match=rf"table\.txt:.*{re.escape(FAULTS[text])}"):
        set_text(store, text)
    assert genarray.open(store).sample_table().column_names == ["sample"]


def test_a_change_is_checked_against_what_is_stored(store):
    set_text(store, PED)
    with pytest.raises(genarray.InputError, match=":3: the mother of kid is mother, who is male"):
        set_text(store, "sample,sex\n007,f\nmother,m\n")
    with pytest.raises(genarray.InputError, match=r":2: .* their own ancestor"):
        set_text(store, "sample,father\nfather,kid\n")


def test_types_follow_the_values(store):
    table = set_text(
        store,
        "Age (years);person;height;code;barcode;note\n"
        '7;007;1,25;001;12345678901234567890;"a;b\nc"\nNA;Zoe\u0308;2;12;5;East\xa0Asian\n',
    )
    assert table.to_pylist()[3:5] == [
        {"sample": "007", "Age_years": 7, "height": 1.25, "code": "001"}
        | {"barcode": "12345678901234567890", "note": "a;b\nc"},
        {"sample": "Zoë", "Age_years": None, "height": 2, "code": "12"}
        | {"barcode": "5", "note": "East Asian"},
    ]
    assert genarray.open(store).sample_table("Zoë")["code"].type == pa.string()
    for odd in "1,200", "about 5":
        with pytest.warns(genarray.GenarrayWarning, match=f":3: pay is kept as text, since '{odd}"):
            table = set_text(store, f"sample\tpay\nkid\t3\n007\t{odd}\nZoë\t4\n")
        assert table["pay"][3].as_py() == odd


def test_a_quantity_keeps_its_zero(store):
    table = set_text(store, "f kid 0 0 1 0\nf father 0 0 1 -9\nf mother 0 0 2 1.5\n")
    assert table["phenotype"].to_pylist()[:3] == [0, None, 1.5]


def test_parents_need_not_be_sequenced(store):
    text = "f kid dad mothr 1 2\nf dad grandpa 0 1 1\nf grandpa 0 0 1 1\nf2 1 dad 0 2 1\n"
    with pytest.warns(genarray.GenarrayWarning, match=":1: .*: mothr, dad, grandpa; did you mean"):
        table = set_text(store, text)
    assert table["father"].to_pylist() == ["dad", None, None, None, None, "dad"]


def test_unknown_samples_can_be_left_out(store):
    with pytest.warns(genarray.GenarrayWarning, match="not in the store: uncle"):
        table = set_text(store, PED + "f1 uncle 0 0 1 1\n", ignore_unknown=True)
    assert cells(table)[:3] == TRIO
    with pytest.raises(genarray.InputError, match="none of the store's samples"):
        set_text(store, "f uncle 0 0 1 1\n", ignore_unknown=True)


def test_its_own_tsv_is_harmless_and_is_read_back(store, blank, tmp_path):
    values = ["=1+1", "-x", '"q"', "'t", "007", "#1"]
    genarray.set_samples(store, {"sample": NAMES, "note": values, "z": [-1.5, *range(5)]})
    text = output_of(tmp_path, "samples", store, "--tsv")
    assert text.splitlines()[1:5:3] == ["kid\t'=1+1\t-1.5", "'007\t''t\t2"]
    (tmp_path / "table.gz").write_bytes(gzip.compress(text.encode()))
    genarray.set_samples(other := shutil.copytree(blank, tmp_path / "other"), tmp_path / "table.gz")
    assert genarray.open(other).sample_table() == genarray.open(store).sample_table()
    assert genarray.open(other).sample_table()["note"].to_pylist() == values
