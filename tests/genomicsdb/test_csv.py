"""GenomicsDB's CSV."""

import contextlib
import json
import random
import shutil
import subprocess

import pytest
from support.files import write_loader

import genarray
from genarray.runtime.tuning import Tuning

CONTIGS = {"1": 1000, "2": 1000}
FIELDS = {
    "PASS": {"type": "int"},
    "DP": {"vcf_field_class": ["INFO", "FORMAT"], "type": "int"},
    "LowQual": {"vcf_field_class": ["FILTER"], "type": "int"},
    "END": {"vcf_field_class": ["INFO"], "type": "int"},
    "ID": {"type": "char", "length": "VAR"},
    "GT": {"vcf_field_class": ["FORMAT"], "type": "int", "length": "PP"},
    "DB": {"vcf_field_class": ["INFO"], "type": "flag"},
    "NOTE": {"vcf_field_class": ["INFO"], "type": "char", "length": "VAR"},
    "AF": {"vcf_field_class": ["INFO"], "type": "float", "length": "A"},
    "SB": {"vcf_field_class": ["FORMAT"], "type": "int", "length": 2},
}
# row, begin, end, REF, ALT, ID, QUAL, FILTER | DP, DB, NOTE, AF | DP, GT, SB
CSV = '''\
1,4,9,A,&,,,0,,,,0,7,3,0,0,0,,
0,1004,1005,CT,C|G|&,rs1,9.5,2,0,3,30,1,"a, ""b""",3,0.5,,1e-3,,3,2,1,-1,4,-5
'''
CALLS = [
    {"sample": "s1", "contig": "1", "pos": 5, "end": 10, "alt": ["<NON_REF>"], "gt": [0, 0]}
    | {"FORMAT/DP": 7, "INFO/END": 10},
    {"sample": "s0", "contig": "2", "pos": 5, "end": 6, "alt": ["C", "G", "<NON_REF>"]}
    | {"id": "rs1", "qual": 9.5, "filter": ["PASS", "LowQual"], "gt": [2, -1], "phased": True}
    | {"INFO/DP": 30, "INFO/DB": True, "INFO/NOTE": 'a, "b"', "FORMAT/SB": [4, -5]}
    | {"INFO/AF": [0.5, None, pytest.approx(1e-3)]},
]


def csv_loader(folder, text, kind="sorted", rows=2, begins=(0,)):
    loader = write_loader(folder, [], CONTIGS, begins, fields=FIELDS)
    path = folder / "calls.csv"
    path.write_bytes(text.encode())
    callsets = {
        f"s{row}": {"row_idx": row, "idx_in_file": row, "filename": str(path)}
        for row in range(rows)
    }
    mapping = {"callsets": callsets, f"{kind}_csv_files": [str(path)]}
    (folder / "callsets.json").write_text(json.dumps(mapping))
    return loader


def stated_values(store):
    return [
        {
            key: value
            for key, value in call.items()
            if value not in (None, False, []) and key != "ref"
        }
        for call in genarray.open(store).calls().to_pylist()
    ]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace("\n", ",,,\n,,,,\n\n"),
        lambda text: text.replace("1,4,9,A", ' "1", 4 ,"9",A').rstrip(),
    ],
)
def test_every_kind_of_cell(tmp_path, resave):
    genarray.load_files(csv_loader(tmp_path, resave(CSV)))
    assert stated_values(tmp_path / "workspace") == CALLS


def test_a_store_of_a_csv_is_added_to_another(tmp_path):
    genarray.load_files(csv_loader(tmp_path, CSV))
    genarray.add_files(tmp_path / "merged", tmp_path / "workspace")
    assert stated_values(tmp_path / "merged") == CALLS


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",", ";", ":1: expected the row as a whole number in a comma-separated cell"),
        ("0,1004", "7,1004", ":2: no callset with row_idx 7"),
        ("1004,1005", "2,2", r":2: column 2 \(1:3\) follows 4 \(1:5\); .*unsorted_csv_files"),
        ("1004,1005", "2000,2000", ":2: column 2000 is in none of the vid's contigs"),
        ("1,4,9", "1,4,3", ":1: the end, column 3, is before the begin"),
        (",4,-5", ",4", ":2: the line has fewer cells"),
        (",4,-5", ",4,-5,6", ":2: the line has more cells"),
        (",2,0,3,30", ",2,0,2,30", ":2: the vid has no filter at place 2"),
        (",2,1,-1", ",4,1,-1", ":2: GT calls allele 4, but ALT has only 3"),
        ("0.5", "half", ":2: AF must hold numbers, not 'half'"),
        ('"a, ""b"""', "a;END=900", ":2: the cell 'a;END=900' holds ';'"),
        ('"a, ""b"""', '"a', ":2: a quoted cell does not end"),
    ],
)
def test_bad_lines_are_located(tmp_path, old, new, message):
    with pytest.raises(genarray.InputError, match=f"calls.csv{message}"):
        genarray.load_files(csv_loader(tmp_path, CSV.replace(old, new)))
    assert genarray.open(tmp_path / "workspace").samples == []


@pytest.mark.parametrize("splits", [False, True])
def test_an_unsorted_file_larger_than_memory(tmp_path, splits):
    rng = random.Random(3)
    calls = [(rng.randrange(990), rng.randrange(3), depth) for depth in range(12_000)]
    lines = (f"{row},{at},{at + dp % 9},A,&,,,0,,,,0,{dp},3,0,0,0,,\n" for at, row, dp in calls)
    loader = csv_loader(tmp_path, "".join(lines), "unsorted", 3, (0, 500))
    tuning = Tuning(segment_bytes=400_000)
    if splits:
        for rank, folder in enumerate(genarray.split_files(loader, tmp_path / "parts")):
            with contextlib.chdir(folder):
                genarray.load_files("loader.json", rank=rank, _tuning=tuning)
    else:
        genarray.load_files(loader, _tuning=tuning)
    found = genarray.open(tmp_path / "workspace").calls().to_pylist()
    assert [(c["pos"] - 1, int(c["sample"][1]), c["FORMAT/DP"]) for c in found] == sorted(calls)


@pytest.mark.filterwarnings("ignore:.*(dropped, because|produce_combined_vcf)")
@pytest.mark.parametrize("case", ["t0_1_2_DS_ID_phased_GT", "t6_7_8_phased_GT", "flag_field"])
def test_what_genomicsdb_prints_loads_as_its_vcfs_do(shared, program, tmp_path, monkeypatch, case):
    (tmp_path / "inputs").symlink_to(shared / "genomicsdb/inputs")
    monkeypatch.chdir(tmp_path)
    settings = json.loads((shared / "genomicsdb/cases" / case / "loader.json").read_text())
    settings["produce_combined_vcf"] = False
    with open("loader.json", "w") as file:
        json.dump(settings, file)
    subprocess.run([program("create_genomicsdb_workspace"), "ws"], check=True, capture_output=True)
    subprocess.run([program("vcf2genomicsdb"), "loader.json"], check=True, capture_output=True)
    with open("query.json", "w") as file:
        json.dump({"query_column_ranges": [[[0, 10**9]]], "attributes": []}, file)
    command = [program("gt_mpi_gather"), "-l", "loader.json", "-j", "query.json", "--print-csv"]
    # Unless its output is flushed by the line, GenomicsDB 1.4.4 cuts it short.
    (tmp_path / "calls.csv").write_bytes(subprocess.check_output(["stdbuf", "-oL", *command]))
    shutil.rmtree("ws")
    genarray.load_files("loader.json")
    expected = genarray.open("ws").calls().to_pylist()

    with open(settings["callset_mapping_file"]) as file:
        callsets = json.load(file)["callsets"]
    for callset in callsets.values():
        callset |= {"filename": "calls.csv", "idx_in_file": callset["row_idx"]}
    with open("callsets.json", "w") as file:
        json.dump({"callsets": callsets, "sorted_csv_files": ["calls.csv"]}, file)
    with open("loader.json", "w") as file:
        json.dump(settings | {"callset_mapping_file": "callsets.json"}, file)
    genarray.load_files("loader.json")
    found = genarray.open("ws").calls().to_pylist()
    assert expected
    assert [{key: call[key] for key in expected[0]} for call in found] == expected
