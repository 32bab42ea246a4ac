"""GenomicsDB's queries, judged by GenomicsDB, and the same however they are shared out."""

import json
import os
import random
import subprocess
import sys

import pysam
import pytest
from support.files import run_genarray, write_vcf
from support.gvcf_cohort import CONTIGS, records_of, write_cohort, write_query
from support.small_cohort import block, header, variant

import genarray
from genarray.runtime.tuning import Tuning

SEEDS = range(int(os.environ.get("GENARRAY_TEST_SEEDS", "12")) // 6)
TINY = Tuning(window=8, mark_bytes=200, step_bytes=2000, slice_calls=100)
BEGINS = (0, 77, 140, 330)
OUTPUTS = {
    "gvcf": ["--produce-Broad-GVCF"],
    "calls": ["--print-calls"],
    "csv": ["--print-csv"],
    "variants": [],
}

pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")


def answer(query, loader, kind="gvcf", **options):
    return b"".join(genarray.Query(query, loader, **options).texts(kind)).decode()


@pytest.mark.parametrize("seed", SEEDS)
def test_the_combined_gvcf_is_gt_mpi_gather_s(tmp_path, program, seed):
    rng = random.Random(seed)
    theirs = write_cohort(tmp_path / "theirs", seed, size_per_column_partition=10**6)
    ours = write_cohort(tmp_path, seed, sorted({0, *rng.sample(range(450), 3)}))
    genarray.load_files(ours, _tuning=TINY)
    pysam.faidx(str(tmp_path / "ref.fa"))
    workspace = tmp_path / "theirs/workspace"
    subprocess.run([program("create_genomicsdb_workspace"), workspace], check=True)
    subprocess.run([program("vcf2genomicsdb"), theirs], check=True)
    first = rng.randrange(200)
    for keys in [
        {},
        {"produce_GT_field": True, "produce_FILTER_field": True},
        {"produce_GT_field": True, "produce_GT_with_min_PL_value_for_spanning_deletions": True},
        {"max_diploid_alt_alleles_that_can_be_genotyped": 4, "max_genotype_count": 12},
        {"query_column_ranges": [[[first, first + 40], first + 47]]},
        # Single positions, since GenomicsDB also cuts records where other rows' calls begin.
        {"query_column_ranges": [[*range(first, 260, 9)]], "query_row_ranges": [[[1, 3]]]},
        {"attributes": ["PL", "MIN_DP", "RAW_MQ"], "sites_only_query": bool(seed % 2)},
    ]:
        query = write_query(tmp_path, **keys)
        command = [program("gt_mpi_gather"), "-l", theirs, "-j", query, "--produce-Broad-GVCF"]
        expected = records_of(subprocess.check_output(command, text=True))
        found = records_of(answer(query, ours, _tuning=rng.choice([TINY, Tuning()])))
        assert expected
        for one, other in zip(found, expected, strict=True):
            assert one == other, keys


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The folder of a cohort in one partition."""
    folder = tmp_path_factory.mktemp("whole")
    genarray.load_files(write_cohort(folder, 1))
    return folder


@pytest.fixture(scope="module")
def per_host(tmp_path_factory):
    """The loader of the same cohort, with a workspace for each partition."""
    folder = tmp_path_factory.mktemp("hosts")
    loader = write_cohort(folder, 1, BEGINS)
    settings = json.loads(loader.read_text())
    for rank, partition in enumerate(settings["column_partitions"]):
        partition["workspace"] += str(rank)
    loader.write_text(json.dumps(settings))
    genarray.load_files(loader)
    return loader


@pytest.mark.parametrize("output", OUTPUTS)
def test_partitions_steps_and_ranks_change_no_byte(whole, per_host, program, output):
    ranges = [[[5, 200], [201, 340], [190, 195]]]
    query = write_query(whole, f"{output}.json", query_column_ranges=ranges, produce_GT_field=True)
    expected = answer(query, whole / "loader.json", output)
    assert expected.count("\n") > 100
    assert answer(query, per_host, output, _tuning=TINY) == expected
    ranks = {"gvcf": 3, "calls": 5, "csv": 4, "variants": 2}[output]
    command = [program("genarray"), "query", "-j", query, "-l", per_host, *OUTPUTS[output]]
    command = [program("mpirun"), "-n", str(ranks), *command]
    assert subprocess.check_output(command, text=True, timeout=200) == expected


def test_a_failing_rank_ends_the_job(whole, per_host, program, tmp_path):
    (tmp_path / "ref.fa").write_text((whole / "ref.fa").read_text()[: CONTIGS["1"] + 4])
    query = write_query(tmp_path, vcf_output_filename=str(tmp_path / "out.vcf"))
    command = [program("genarray"), "query", "-j", query, "-l", per_host, *OUTPUTS["gvcf"]]
    done = subprocess.run(
        [program("mpirun"), "-n", "4", *command], capture_output=True, timeout=200
    )
    assert done.returncode != 0
    assert b"has no contig '2'" in done.stderr
    assert not (tmp_path / "out.vcf").exists()


# Rank 1's own message is under way while the query is answered.
OWN_MESSAGE = """
import sys
from mpi4py import MPI
import genarray

world = MPI.COMM_WORLD
sending = world.isend("mine", 0, tag=7) if world.rank else None
genarray.Query(*sys.argv[1:]).write("csv")
assert sending.wait() is None if world.rank else world.recv(source=1, tag=7) == "mine"
"""


def test_a_query_takes_no_message_of_the_program_s(whole, per_host, program):
    query = write_query(whole)
    command = [program("mpirun"), "-n", "2", sys.executable, "-c", OWN_MESSAGE, query, per_host]
    assert subprocess.check_output(command, text=True, timeout=60) == answer(query, per_host, "csv")


def without_size(program, *arguments):
    """With `-pmi-port`, MPICH's launcher states only each process's rank, as Cray's PALS does."""
    command = [program("mpirun"), "-pmi-port", "-n", "2", program("genarray"), *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=100)


def test_ranks_share_a_query_under_a_launcher_that_states_no_size(whole, per_host, program):
    query = write_query(whole)
    done = without_size(program, "query", "-j", query, "-l", per_host, "--print-csv")
    assert (done.returncode, done.stdout) == (0, answer(query, per_host, "csv")), done.stderr
    assert "rank 1: as one of 2 ranks (by PMI" in done.stderr
    assert "answers alone" not in done.stderr


def test_one_combined_gvcf_under_a_launcher_that_states_no_size(whole, program, tmp_path):
    keys = {"produce_combined_vcf": True, "reference_genome": str(whole / "ref.fa")}
    loader = write_cohort(tmp_path, 1, BEGINS, **keys)
    done = without_size(program, "load", loader)
    assert done.stdout == answer(write_query(whole), whole / "loader.json"), done.stderr

    # Rank 1 fails before it has joined rank 0, which must not wait for it.
    settings = json.loads(loader.read_text())
    callsets = settings["callset_mapping_file"]
    settings["callset_mapping_file"] = [callsets, "absent.json"] * 2
    loader.write_text(json.dumps(settings))
    done = without_size(program, "load", loader)
    assert (done.returncode != 0, "absent.json" in done.stderr) == (True, True), done.stderr


def test_each_rank_s_own_file(whole, per_host, tmp_path):
    paths = [str(tmp_path / f"{rank}.bcf") for rank in range(len(BEGINS))]
    keys = {"vcf_output_filename": paths, "vcf_output_format": "b", "index_output_VCF": True}
    query = write_query(whole, "own.json", **keys)
    genarray.Query(query, per_host).write("gvcf")
    with pysam.VariantFile(paths[1]) as file:
        found = [(record.start, record.alleles) for record in file.fetch("1")]
    own = records_of(answer(query, per_host, rank=1))
    assert found == [(int(each[1]) - 1, (each[3], *each[4].split(","))) for each in own]
    assert (found[0][0], found[-1][0] < BEGINS[2]) == (BEGINS[1], True)


@pytest.mark.parametrize("keeps_store", [True, False])
def test_a_loader_that_writes_the_combined_gvcf(whole, tmp_path, keeps_store):
    keys = {"produce_combined_vcf": True, "produce_tiledb_array": keeps_store}
    loader = write_cohort(tmp_path, 1, BEGINS, reference_genome=str(whole / "ref.fa"), **keys)
    done = run_genarray("load", loader)
    assert done.stdout == answer(write_query(whole), whole / "loader.json")
    assert (tmp_path / "workspace").exists() == keeps_store


@pytest.mark.parametrize(
    ("expression", "keeps"),
    [
        ("DP > 50", lambda call, fields: fields.get("DP", 99) > 50),
        ("!(GQ < 900) && ROW != 1", lambda call, fields: fields["GQ"] >= 900 and call["row"] != 1),
        (
            "POS >= 100 || ISHET",
            lambda call, f: call["interval"][0] >= 100 or len({*f["GT"][::2]}) > 1,
        ),
        ('ALT |= "T"', lambda call, fields: "T" in fields["ALT"]),
        (
            'resolve(GT, REF, ALT) &= "A/A"',
            lambda call, f: [[f["REF"], *f["ALT"]][n] for n in f["GT"][::2]] == ["A", "A"],
        ),
    ],
)
def test_query_filter(whole, expression, keeps):
    query = {"scan_full": True}
    everything = list(genarray.Query(query, whole / "loader.json").calls())
    found = list(
        genarray.Query(query | {"query_filter": expression}, whole / "loader.json").calls()
    )
    assert 0 < len(found) < len(everything)
    assert found == [call for call in everything if keeps(call, call["fields"])]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"query_column_ranges": None}, "expected scan_full, or one of"),
        ({"query_column_ranges": [["chr9"]]}, "no contig 'chr9'"),
        ({"query_column_ranges": [[{"2": 151}]]}, "position 151 is past the end of 2"),
        ({"query_column_ranges": [5]}, "expected a list of ranges for each rank"),
        ({"query_contig_intervals": [{"contig": "1"}]}, "cannot also have query_column_ranges"),
        ({"query_sample_names": ["s1"]}, "no sample 's1'; did you mean 'S1'"),
        ({"attributes": ["DP_FORMA"]}, "no field 'DP_FORMA'; did you mean 'DP_FORMAT'"),
        ({"query_filter": "DP >"}, "expected a field, a number or a string"),
        ({"query_filter": "DQP > 1"}, "there is no field 'DQP'"),
        ({"reference_genome": None}, "needs the key reference_genome"),
        ({"reference_genome": "absent.fa"}, "absent.fa does not exist"),
    ],
)
def test_mistakes(whole, keys, message):
    with pytest.raises(genarray.GenarrayError, match=message):
        answer(write_query(whole, "bad.json", **keys), whole / "loader.json")


def test_an_unknown_output_format_is_refused(whole, tmp_path):
    query = genarray.Query(write_query(whole, "all.json"), whole / "loader.json")
    with pytest.raises(genarray.QueryError, match="v, z, b or u"):
        query.write("gvcf", tmp_path / "out", output_format="bcf")
    assert not (tmp_path / "out").exists()


def test_what_genomicsdb_cannot_load_or_combines_wrongly(tmp_path):
    first = block("chr1", 1, 9).replace("<NON_REF>", "<*>") + variant("chr1", 10).replace(
        "<NON_REF>", "<*>"
    )
    second = variant("chr1", 5) + variant("chr1", 5, "1/1", length=2) + block("chr1", 7, 10)
    texts = {"A": header("A") + first, "B": header("B") + second}
    genarray.add_files(tmp_path / "store", [write_vcf(tmp_path / n, t) for n, t in texts.items()])
    (tmp_path / "ref.fa").write_text(">chr1\n" + "cgta" * 200 + "\n")
    query = {"workspace": str(tmp_path / "store"), "scan_full": True, "produce_GT_field": True}
    with pytest.warns(genarray.GenarrayWarning, match="length 1000 in the store, but 800"):
        text = answer(query | {"reference_genome": str(tmp_path / "ref.fa")}, None)
    lines = [line.split("\t") for line in text.splitlines() if not line.startswith("#")]
    assert [(*each[1:5:2], each[4], *(call[:3] for call in each[9:])) for each in lines] == [
        ("1", "C", "<NON_REF>", "0/0", ".:."),
        ("5", "C", "G,<NON_REF>", "0/0", "0/1"),
        ("5", "CG", "C,<NON_REF>", ".:.", "1/1"),
        ("6", "G", "*,<NON_REF>", "0/0", "1/1"),
        ("7", "T", "<NON_REF>", "0/0", "0/0"),
        ("10", "G", "T,<NON_REF>", "0/1", "0/0"),
    ]
