"""Real files, awkward files and GenomicsDB's test cases, from beside the repository."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import cyvcf2
import pytest
from oracles import naive

import genarray

# Read at collection, to name the tests; the `shared` fixture deals with its absence.
SHARED = Path(__file__).resolve().parents[2] / "shared"
NAMED_FILES = ["NA12878.prod.chr20snippet.g.vcf.gz", "chr22.vcf.gz"]
SUFFIXES = (".vcf", ".gz", ".bgz", ".bcf")


def run_checker(shared, name, paths):
    done = subprocess.run(
        [sys.executable, shared / "tools" / name, *paths],
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert done.stdout == f"{len(paths)} passed, 0 failed\n", done.stdout + done.stderr
    assert done.returncode == 0


@pytest.mark.parametrize("name", NAMED_FILES)
def test_round_trip(shared, name):
    run_checker(shared, "check_roundtrip.py", [shared / "public/real" / name])


@pytest.mark.parametrize("folder", ["real", "hts-specs"])
def test_round_trip_of_the_other_public_files(shared, folder):
    paths = sorted((shared / "public" / folder).iterdir())
    paths = [p for p in paths if p.suffix in SUFFIXES and p.name not in NAMED_FILES]
    run_checker(shared, "check_roundtrip.py", paths)


def test_awkward_inputs(shared):
    cases = sorted(path.parent for path in shared.glob("inputs/*/case.json"))
    run_checker(shared, "check_inputs.py", cases)


def read_json(name):
    return json.loads((SHARED / "genomicsdb" / name).read_text())


def by_name(entries):
    if isinstance(entries, dict):
        return entries
    keys = ("name", "sample_name", "callset_name", "contig_name", "field_name")
    return {next(entry[key] for key in keys if key in entry): entry for entry in entries}


def callsets_of(case):
    return by_name(read_json(read_json(case["loader"])["callset_mapping_file"])["callsets"])


def cases(from_vcf):
    if not SHARED.is_dir():
        return [None]
    return [
        pytest.param(case, id=case["name"])
        for case in read_json("cases.json")
        if from_vcf
        == all(each.get("filename", "").endswith(".vcf.gz") for each in callsets_of(case).values())
    ]


@pytest.fixture
def corpus_folder(shared, tmp_path, monkeypatch):
    for name in ("inputs", "cases"):
        (tmp_path / name).symlink_to(shared / "genomicsdb" / name)
    monkeypatch.chdir(tmp_path)


def text_of(name, callset):
    """The callset's own column of its file, under the callset's name."""
    lines = []
    for line in gzip.decompress(Path(callset["filename"]).read_bytes()).decode().splitlines():
        if not line.startswith("##"):
            columns = line.split("\t")
            own = name if line.startswith("#") else columns[9 + callset.get("idx_in_file", 0)]
            line = "\t".join([*columns[:9], own])
        lines.append(line)
    return "\n".join(lines)


def loaded_region(partitions, rank, contigs):
    def column(bound):
        if isinstance(bound, int):
            return bound
        name, pos = (
            bound["contig_position"].values() if "contig_position" in bound else bound.popitem()
        )
        return int(contigs[name]["tiledb_column_offset"]) + pos - 1

    begins = [*(column(partition["begin"]) for partition in partitions), 2**60]
    first, stop = (begins[0], begins[-1]) if rank is None else begins[rank : rank + 2]
    if "end" in partitions[-1]:
        stop = min(stop, column(partitions[-1]["end"]) + 1)
    region = []
    for name, contig in contigs.items():
        offset, length = int(contig["tiledb_column_offset"]), int(contig["length"])
        if offset < stop and first < offset + length:
            region.append((name, max(first - offset, 0) + 1, min(stop - offset, length)))
    return region


@pytest.mark.filterwarnings("ignore:.*(dropped, because|produce_combined_vcf)")
@pytest.mark.parametrize("case", cases(from_vcf=True))
def test_genomicsdb_loader_works_unchanged(corpus_folder, case):
    loader, callsets = read_json(case["loader"]), callsets_of(case)
    vid = read_json(loader["vid_mapping_file"])
    contigs = by_name(vid["contigs"])
    twin = naive.Store(
        {name: text_of(name, callset) for name, callset in callsets.items()},
        sorted(contigs, key=lambda name: int(contigs[name]["tiledb_column_offset"])),
        sorted(callsets, key=lambda name: callsets[name]["row_idx"]),
    )
    listed = {
        f"{kind}/{field.get('vcf_name', name)}"
        for name, field in by_name(vid["fields"]).items()
        for kind in field.get("vcf_field_class", ())
        if kind != "FILTER"
    }
    fields = sorted(listed & twin.fields.keys())
    region = loaded_region(loader["column_partitions"], case.get("rank"), contigs)

    genarray.load_files(case["loader"], rank=case.get("rank"))

    store = genarray.open("ws")
    assert store.samples == twin.samples
    assert {field["key"] for field in store.info()["fields"]} == listed | {"INFO/END"}
    asked = [f"{contig}:{first}-{last}" for contig, first, last in region]
    expected = twin.calls(region, fields=fields)
    assert expected
    assert store.calls(asked, fields=fields).to_pylist() == expected


@pytest.mark.filterwarnings("ignore:.*(dropped, because|produce_combined_vcf)")
@pytest.mark.parametrize("case", cases(from_vcf=False))
def test_csv_and_streams_give_what_their_vcfs_do(corpus_folder, case):
    genarray.load_files("cases/t0_1_2/loader.json")
    theirs = genarray.open(Path("ws").rename("from_vcf")).calls()
    with genarray.Importer(case["loader"]) as importer:
        for name, path in case.get("streams", {}).items():
            vcf = cyvcf2.VCF(path)
            importer.add_sorted_iterator(name, vcf.raw_header, vcf)
        importer.import_batch() if "streams" in case else importer.write()

    ours = genarray.open("ws").calls()
    assert sorted(ours.column_names) == sorted(theirs.column_names)
    assert len(ours) == 5
    # GenomicsDB's CSV has no ID under this vid.
    columns = [name for name in theirs.column_names if name != "id" or "streams" in case]
    assert ours.select(columns).to_pylist() == theirs.select(columns).to_pylist()


@pytest.mark.parametrize("half", [0, 1])
def test_genomicsdb_s_answers(shared, half):
    names = [case["name"] for case in read_json("cases.json")][half::2]
    command = [sys.executable, shared / "tools/check_genomicsdb.py", *names]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, check=False)
    assert done.stdout == f"{(78, 47)[half]} passed, 0 failed\n", done.stdout + done.stderr


@pytest.mark.parametrize("third", range(3))
def test_joint_genotyping_cases(shared, third):
    cases = json.loads((shared / "joint/cases/cases.json").read_text())
    names = [case["name"] for case in cases][third::3]
    command = [sys.executable, shared / "tools/check_joint.py", *names]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, check=False)
    assert done.stdout == f"{(20, 20, 19)[third]} passed, 0 failed\n", done.stdout + done.stderr


@pytest.mark.parametrize(
    "case", sorted(path.parent.name for path in SHARED.glob("cases/*/check")) or ["none"]
)
def test_fault_case(shared, program, case):
    for name in "bcftools", "curl", "plink2":
        program(name)
    run_checker(shared, "check_cases.py", [shared / "cases" / case])
