"""Workspaces that the real GenomicsDB and GATK made come back as the files that went in."""

import gzip
import json
import random
import re
import shutil
import subprocess
import tarfile
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from support import gvcf_cohort
from support.failures import files_of
from support.files import run_genarray, write_loader, write_vcf
from support.gvcf_cohort import CONTIGS, FIELDS
from support.joint_runs import genotyped, rows_of
from support.stores import contents, launcher_command, segments_in_use
from support.workspaces import GenomicsDb, added, fragments_of

import genarray
from genarray.core.callsets import Callset, Callsets, Source
from genarray.core.intervals import Intervals
from genarray.fs.locations import location_of
from genarray.genomicsdb.config.callsets import callsets_text
from genarray.genomicsdb.workspace.folder import Workspace, open_workspace
from genarray.genomicsdb.workspace.fragment import FragmentReader
from genarray.ingest.partition import PartitionLoader
from genarray.runtime.tuning import Tuning
from genarray.workflows import agreement

# The second begins inside records, and the third inside the second contig.
RANGES = [(0, 99), (100, 329), (330, 449)]
TINY = Tuning(window=16, batch_sources=2, batch_bytes=3000, segment_bytes=9000)
_RAW_MQ = re.compile(r"(?<=AS_RAW_MQ=)[^;\t]*")


@pytest.fixture(scope="module")
def genomicsdb(program):
    return GenomicsDb(program)


def write_gvcfs(folder, seed):
    """As GATK writes them: with two decimals in AS_RAW_MQ, and <NON_REF> in every record."""
    gvcf_cohort.write_cohort(folder, seed)
    for path in sorted(folder.glob("S?.vcf.gz")):
        text = gzip.decompress(path.read_bytes()).decode()
        text = _RAW_MQ.sub(lambda found: re.sub("[0-9]+", r"\g<0>.00", found[0]), text)
        lines = (line for line in text.splitlines(True) if line[0] == "#" or "<NON_REF>" in line)
        yield write_vcf(path.with_suffix(""), "".join(lines), "tbi")


@pytest.fixture(scope="module")
def cohort(tmp_path_factory, genomicsdb):
    """Five gVCFs, their store, and a workspace of three arrays and two imports."""
    folder = tmp_path_factory.mktemp("cohort")
    files = list(write_gvcfs(folder, 3))
    workspace = genomicsdb.imported(folder / "in", files, CONTIGS, FIELDS, RANGES, [(0, 2), (3, 4)])
    assert len(fragments_of(workspace)) == 6
    store = added(folder / "direct", *files)
    found = {"workspace": workspace, "store": store, "calls": contents(store)}
    return SimpleNamespace(files=files, reference=folder / "ref.fa", **found)


@pytest.fixture
def copy(tmp_path, cohort):
    return shutil.copytree(cohort.workspace, tmp_path / "copy")


def notes_of(store, *inputs, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        genarray.add_files(store, inputs, threads=1, **options)
    return "\n".join(str(each.message) for each in caught)


def answers(store):
    """What also depends on where each record is cut off, and on which are blocks."""
    with warnings.catch_warnings(action="ignore"):
        found = genarray.open(store).genotypes()
    return found.samples, found.pos.tolist(), found.gt.tolist(), found.evidence.tolist()


def cells_of(store, kind):
    manifests = (
        json.loads((each / "manifest.json").read_text()) for each in segments_in_use(store)
    )
    return sum(a["cells"] for each in manifests for a in each["arrays"] if kind in a["name"])


@pytest.mark.parametrize(("partitions", "tuning"), [(1, Tuning()), (7, TINY)])
def test_each_record_comes_back_once(tmp_path, cohort, partitions, tuning):
    store = added(tmp_path, cohort.workspace, partitions=partitions, _tuning=tuning)
    assert contents(store) == cohort.calls
    assert answers(store) == answers(cohort.store)
    assert not genarray.verify(store).problems


def test_blocks_are_stored_in_runs_and_joint_calling_agrees(tmp_path, cohort):
    store = added(tmp_path / "store", cohort.workspace)
    assert cells_of(store, "blocks") == 10  # a run for each sample and contig
    assert cells_of(store, "calls") == cells_of(cohort.store, "calls")
    ours, theirs = (genotyped(each, tmp_path / "joint.vcf") for each in (store, cohort.store))
    assert rows_of(ours) == rows_of(theirs) != []


_GT_SHUFFLED = {
    "GENOMICSDB_GT_ENABLE_BIT_SHUFFLE": "1",
    "GENOMICSDB_GT_ENABLE_LZ4_COMPRESSION": "1",
}


@pytest.mark.parametrize(
    ("keys", "env", "code"),
    [
        ({"compress_tiledb_array": False}, {}, 0),
        ({"compress_tiledb_array": False}, _GT_SHUFFLED, 0),
        ({"tiledb_compression_type": 2}, {}, 2),
        ({"tiledb_compression_type": 3}, {}, 3),
        ({"tiledb_compression_type": 10}, {}, 10),
        ({"num_cells_per_tile": 1000}, _GT_SHUFFLED, 35),
        ({"num_cells_per_tile": 1, "treat_deletions_as_intervals": False}, {}, 1),
        ({"disable_delta_encode_offsets": True, "disable_delta_encode_coords": True}, {}, 1),
    ],
)
def test_each_codec(tmp_path, cohort, genomicsdb, keys, env, code):
    workspace = genomicsdb.imported(tmp_path, cohort.files, CONTIGS, FIELDS, env=env, **keys)
    [array] = open_workspace(workspace)._arrays
    assert code in {sum(each.codec) for each in array.schema.attributes}
    assert contents(added(tmp_path / "store", workspace, partitions=2)) == cohort.calls


def test_consolidated_and_half_consolidated(tmp_path, cohort, genomicsdb, copy):
    for array in "array0", "array1":
        genomicsdb.run("consolidate_genomicsdb_array", "-w", copy, "-a", array)
    assert len(fragments_of(copy)) == 4
    # As if that had been interrupted before it deleted the old fragments.
    shutil.copytree(cohort.workspace / "array1", copy / "array1", dirs_exist_ok=True)
    assert contents(added(tmp_path / "store", copy, _tuning=TINY)) == cohort.calls
    with pytest.raises(genarray.ConflictError, match=r"consolidated since.*with -s or -S"):
        added(tmp_path / "store", cohort.workspace)


def test_a_workspace_as_gatk_names_it(tmp_path, cohort, monkeypatch):
    monkeypatch.chdir(cohort.workspace.parent)
    assert contents(added(tmp_path / "store", f"gendb://{cohort.workspace.name}")) == cohort.calls
    assert location_of(f"gendb://{cohort.workspace}") == cohort.workspace
    assert location_of("gendb.gs://lab/ws") == location_of("gs://lab/ws")


def test_intervals_outside_a_workspace_are_told_of(tmp_path, cohort, genomicsdb):
    workspace = genomicsdb.imported(tmp_path, cohort.files[:1], CONTIGS, FIELDS, RANGES[:1])
    for name, region in ("outside", "2"), ("across", "1:90-120"):
        with pytest.warns(genarray.GenarrayWarning) as caught:
            genarray.add_files(tmp_path / name, workspace, intervals=region)
        note = f"nothing is loaded: the intervals lie outside all those of {workspace}"
        assert (note in [str(each.message) for each in caught]) == (name == "outside")


def test_arrays_that_overlap(tmp_path, cohort, genomicsdb, copy):
    inner = genomicsdb.imported(tmp_path, cohort.files, CONTIGS, FIELDS, [(50, 140)])
    shutil.move(inner / "array0", copy / "inner")
    assert contents(added(tmp_path / "store", copy, partitions=2)) == cohort.calls


def test_a_second_import_with_other_bounds_into_one_array(tmp_path, cohort, genomicsdb):
    """The array goes on stating the first import's."""
    for bounds in (0, 299), (300, 449):
        workspace = genomicsdb.imported(tmp_path, cohort.files, CONTIGS, FIELDS, [bounds])
    assert contents(added(tmp_path / "store", workspace)) == cohort.calls


HEADER = """\
##fileformat=VCFv4.2
##contig=<ID=1,length=1000>
##FILTER=<ID=q,Description="">
##FILTER=<ID=other,Description="">
##INFO=<ID=END,Number=1,Type=Integer,Description="">
##INFO=<ID=DP,Number=1,Type=Integer,Description="">
##INFO=<ID=DB,Number=0,Type=Flag,Description="">
##INFO=<ID=S,Number=1,Type=String,Description="">
##INFO=<ID=L,Number=.,Type=Integer,Description="">
##INFO=<ID=F,Number=2,Type=Float,Description="">
##INFO=<ID=RAW_MQ,Number=1,Type=Float,Description="">
##INFO=<ID=AS_SB_TABLE,Number=1,Type=String,Description="">
##INFO=<ID=AS_RAW_MQ,Number=1,Type=String,Description="">
##INFO=<ID=AS_RAW_MQRankSum,Number=1,Type=String,Description="">
##INFO=<ID=X,Number=1,Type=Integer,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">
##FORMAT=<ID=AD,Number=R,Type=Integer,Description="">
##FORMAT=<ID=V,Number=1,Type=Float,Description="">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"""
_INFO = {"vcf_field_class": ["INFO"]}
ODD_FIELDS = {
    **{name: FIELDS[name] for name in ("DP", "PASS", "ID", "END", "RAW_MQ", "AS_RAW_MQ")},
    **{name: FIELDS[name] for name in ("AS_RAW_MQRankSum", "GT", "AD")},
    "q": {"vcf_field_class": ["FILTER"], "type": "int"},
    "DB": _INFO | {"type": "flag"},
    "S": _INFO | {"type": "char", "length": "VAR"},
    "L": _INFO | {"type": "int", "length": "VAR"},
    "F": _INFO | {"type": "float", "length": 2},
    "AS_SB_TABLE": FIELDS["AS_RAW_MQ"] | {"type": "int"},
    "V": {"vcf_field_class": ["FORMAT"], "type": "float"},
}


def vcf(path, samples, body):
    lines = ("\t".join(["1", *line.split()]) + "\n" for line in body.strip().splitlines())
    return write_vcf(path, HEADER + samples.replace(" ", "\t") + "\n" + "".join(lines), "tbi")


def odd_workspace(genomicsdb, folder, files, fields=ODD_FIELDS, **keys):
    workspace = genomicsdb.imported(folder, files, {"1": 1000}, fields, **keys)
    (workspace / "vcfheader.vcf").write_text(HEADER.removesuffix("\tFORMAT\t") + "\n")
    return workspace


def filled(calls):
    return [
        {key: value for key, value in call.items() if value is not None and value is not False}
        for call in calls
    ]


def test_odd_values(tmp_path, genomicsdb):
    body = """
        10 x;y A C 0.1234567 q;PASS DB;S=é,b;L=1,.,-3,70000;F=.,1e-30 GT:AD:V 0/1:1,.:16777216
        11 . A G,* 3.4e38 . L=2147483647;F=-0,inf;AS_RAW_MQ=|0.125|20000000.00 GT:DP 1|2:-200
        20 . ACGT A . PASS AS_SB_TABLE=1,-2|;AS_RAW_MQRankSum=|-0.0,1,2.5,3 GT ./.
        22 . G <*> 0 . END=30 GT:DP 0|0:300
        40 . ACGTACGT A 1 . END=42 GT .|1
        50 . G . . . . GT 0/0
        51 . G . . . END=55 GT 0/0
        60 . GAT TCC 1 . . GT 1/1
        61 . A <NON_REF> . . END=61 GT 0/0
        70 . G <DEL> 1 . END=400 GT 0/1
        80 . G <INS> 1 . END=80 GT 0/1
        90 . G G]1:500] 1 . . GT 0/1
        990 . G <NON_REF> . . END=1000 GT 0/0
    """
    file = vcf(tmp_path / "A.vcf", "A", body)
    workspace = odd_workspace(genomicsdb, tmp_path, [file], num_cells_per_tile=2)
    for name, intervals in ("all", None), ("far", ["1:62", "1:300"]):
        ours, theirs = (
            added(tmp_path / f"{name}{n}", each, intervals=intervals)
            for n, each in enumerate([workspace, file])
        )
        assert repr(sorted_keys(ours)) == repr(sorted_keys(theirs))
        assert answers(ours) == answers(theirs)
    assert [call["pos"] for call in contents(ours)] == [60, 70]


def sorted_keys(store):
    return [sorted(call.items()) for call in filled(contents(store))]


def test_what_genomicsdb_lost_is_told(tmp_path, genomicsdb):
    file = vcf(tmp_path / "A.vcf", "A", "10 x A C 1 other;q X=1;AS_RAW_MQ=NaN|. GT 1|0")
    fields = {k: v for k, v in ODD_FIELDS.items() if k != "ID"} | {
        "GT": FIELDS["GT"] | {"length": "P"}
    }
    workspace = odd_workspace(genomicsdb, tmp_path, [file], fields)
    notes = notes_of(tmp_path / "store", workspace)
    assert "so they are lost: INFO/X" in notes
    assert "lost the ID column and the phase of genotypes" in notes
    [call] = filled(contents(tmp_path / "store"))
    assert (call["filter"], call["gt"]) == (["Unlisted", "q"], [1, 0])
    assert call["INFO/AS_RAW_MQ"] == "|0.00"
    assert not {"id", "phased", "INFO/X"} & {*call}


def test_the_newest_import_wins_where_two_have_a_cell(tmp_path, genomicsdb):
    """So says GenomicsDB, for which the second copy of a block is a cell too."""
    old = "10 . A C 1 . . GT 0/1\n20 . A C 1 . . GT 0/1\n30 . A C 1 . . GT 0/1"
    new = "10 . A G 2 . . GT 1/1\n25 . A <NON_REF> . . END=30 GT 0/0"
    for body in old, new:
        workspace = odd_workspace(genomicsdb, tmp_path, [vcf(tmp_path / "A.vcf", "A", body)])
    calls = contents(added(tmp_path / "store", workspace))
    found = [(call["pos"], call["alt"]) for call in calls]
    assert found == [(10, ["G"]), (20, ["C"]), (25, ["<NON_REF>"])]


JOINT = """
    10 . A C,G 5 . DP=10;RAW_MQ=10.5;AS_SB_TABLE=4,5||1,2;L=7 GT:AD 0/1:1,3,0 ./.:. 1|2:0,1,2
    12 . ACG A 5 . DP=1;AS_RAW_MQ=|12.00;AS_RAW_MQRankSum=|0.5,4,1.0,1 GT 0/0 0/1 1/1
    13 . C . 5 . . GT 0/0 0/0 0/0
    20 . C T 5 . DP=.;RAW_MQ=. GT 0/0 0/1 0/0
"""


def test_a_joint_file_gets_its_sums_back(tmp_path, genomicsdb):
    single = vcf(tmp_path / "D.vcf", "D", "10 . A C 1 . DP=7 GT 0/1")
    files = vcf(tmp_path / "ABC.vcf", "A B C", JOINT), single
    workspace = odd_workspace(genomicsdb, tmp_path, files, num_cells_per_tile=2)
    direct = added(tmp_path / "direct", *files)
    store = added(tmp_path / "store", workspace, partitions=2, _tuning=Tuning(batch_bytes=1))
    assert sorted_keys(store) == sorted_keys(direct)
    viewed = (run_genarray("view", "-H", "-s", "A,B,C", each).stdout for each in (store, direct))
    assert next(viewed) == next(viewed).replace("DP=.;RAW_MQ=.;", "") != ""
    for name, chosen in ("one", ["B"]), ("mixed", ["A", "C", "D"]), ("whole", ["A", "B", "C"]):
        subset = added(tmp_path / name, workspace, samples=chosen)
        assert sorted_keys(subset) == sorted_keys(
            added(tmp_path / f"{name}2", direct, samples=chosen)
        )
        with_info = {call["sample"] for call in contents(subset) if call.get("INFO/DP")}
        assert with_info == {"one": set(), "mixed": {"D"}, "whole": {*chosen}}[name]
        assert b"#row" not in b"".join(files_of(subset).values())
    rest = added(tmp_path / "one", workspace, samples=["A", "C"], partitions=2)
    shown = (run_genarray("view", "-H", "-s", "A,B,C", e).stdout for e in (rest, direct))
    assert re.findall(r"\tGT.*", next(shown)) == re.findall(r"\tGT.*", next(shown)) != []


def test_a_joint_file_whose_rows_lie_apart_in_genarrays_callset_file(tmp_path, genomicsdb):
    joint = vcf(tmp_path / "ABC.vcf", "A B C", JOINT)
    single = vcf(tmp_path / "D.vcf", "D", "10 . A C 1 . DP=7 GT 0/1")
    loader = write_loader(
        tmp_path,
        [joint, single],
        {"1": 1000},
        fields=ODD_FIELDS,
        size_per_column_partition=2**16,
        segment_size=2**16,
    )
    places = ("A", 0, 0, 0), ("D", 1, 1, 0), ("B", 2, 0, 1), ("C", 3, 0, 2)
    callsets = Callsets.of([Callset(*e) for e in places], [Source(str(joint)), Source(str(single))])
    (tmp_path / "callsets.json").write_bytes(callsets_text(callsets))
    (tmp_path / "workspace").mkdir()
    (tmp_path / "workspace" / "__tiledb_workspace.tdb").touch()
    genomicsdb.run("vcf2genomicsdb", loader)
    stores = added(tmp_path / "imported", loader), added(tmp_path / "direct", joint, single)
    ours, theirs = ({(c["sample"], c["pos"]): c["INFO/DP"] for c in contents(e)} for e in stores)
    assert ours == theirs


def test_a_sum_is_left_out_if_some_of_its_shares_are_elsewhere(tmp_path, genomicsdb):
    file = vcf(tmp_path / "ABC.vcf", "A B C", JOINT)
    workspace = odd_workspace(genomicsdb, tmp_path, [file], rows=[(0, 1), (2, 2)])
    assert "left out where the samples were not all imported" in notes_of(tmp_path / "s", workspace)
    calls = filled(contents(tmp_path / "s"))
    assert len(calls) == 12
    assert {key for call in calls for key in call if key.startswith("INFO")} == {"INFO/L"}


def test_real_allele_specific_gvcfs(tmp_path, shared, genomicsdb, monkeypatch):
    """By way of the loader, since the vid and the callsets are not in the workspace."""
    monkeypatch.chdir(
        shutil.copytree(shared / "genomicsdb/workspaces/allele_specific", tmp_path / "in")
    )
    genomicsdb.run("create_genomicsdb_workspace", "ws")
    for rank in 0, 1:
        genomicsdb.run("vcf2genomicsdb", "-r", rank, "loader.json")
    with pytest.raises(genarray.InputError, match=r"no vidmap.json or callset.json.*loader JSON"):
        added(tmp_path / "refused", "ws")
    files = sorted((tmp_path / "in").glob("*.vcf.gz"))
    store, direct = added(tmp_path / "store", "loader.json"), added(tmp_path / "direct", *files)
    expected = [
        {k: v.replace("NaN", "") if k.startswith("INFO/AS_RAW") else v for k, v in call.items()}
        for call in filled(contents(direct))
    ]
    assert filled(contents(store)) == expected
    assert len(expected) == 378
    options = {"annotation_group": ["AS_StandardAnnotation"]}
    ours, theirs = (rows_of(genotyped(e, tmp_path / "j.vcf", **options)) for e in (store, direct))
    assert ours == theirs
    assert any("AS_MQRankSum=" in row[7] for row in ours)


def test_gatks_workspace(tmp_path, shared):
    fixtures = shared / "genomicsdb/workspaces"
    with tarfile.open(fixtures / "bigint_genomicsdb_ws.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    workspace = tmp_path / "bigint_genomicsdb_ws"
    header, files = (workspace / "vcfheader.vcf").read_text().rstrip("\n"), []
    for line in (fixtures / "bigint_genomicsdb_ws.records.tsv").read_text().splitlines()[1:]:
        sample, _, record = line.partition("\t")
        files.append(
            write_vcf(tmp_path / f"{sample}.vcf", f"{header}\tFORMAT\t{sample}\n{record}\n")
        )
    calls = contents(added(tmp_path / "store", workspace))
    assert calls == contents(added(tmp_path / "direct", *files))
    assert [call["INFO/DP"] for call in calls] == [1_800_000_000, 1_900_000_000]


def test_a_workspace_of_vcf2genomicsdb_init(tmp_path, cohort, genomicsdb):
    (tmp_path / "list").write_text("".join(f"{path}\n" for path in cohort.files))
    genomicsdb.run("vcf2genomicsdb_init", "-w", tmp_path / "ws", "-s", tmp_path / "list")
    genomicsdb.run("vcf2genomicsdb", "-r", 1, tmp_path / "ws/loader.json")
    store = added(tmp_path / "store", tmp_path / "ws")
    expected = [call | {"id": None} for call in cohort.calls if call["contig"] == "2"]
    assert filled(contents(store)) == filled(expected)
    with pytest.warns(genarray.GenarrayWarning, match="loaded"):
        genarray.open(store).calls("1:5-10")


@pytest.mark.parametrize("seed", range(3))
def test_samples_and_intervals(tmp_path, cohort, seed):
    rng = random.Random(seed)
    starts = [(rng.choice("12"), rng.randint(1, 140)) for _ in range(6)]
    intervals = [f"{contig}:{start}-{start + rng.choice([0, 0, 9])}" for contig, start in starts]
    numbers = sorted(rng.sample(range(5), 3))
    options = {"intervals": intervals, "partitions": 1 + seed, "_tuning": TINY}
    store = added(tmp_path / "s", cohort.workspace, samples=[f"S{n}" for n in numbers], **options)
    direct = added(tmp_path / "direct", *(cohort.files[n] for n in numbers), **options)
    assert contents(store) == contents(direct) != []
    assert answers(store) == answers(direct)


def test_a_subset_has_no_trace_of_the_other_samples(tmp_path, cohort, copy):
    listed = (copy / "callset.json").read_text()
    (copy / "callset.json").write_text(listed.replace('"S1"', '"patient77"'))
    header = gvcf_cohort.header("").replace("\tFORMAT\t\n", "\n")
    command = (
        '##GATKCommandLine=<ID=GenomicsDBImport,CommandLine="-V patient77.g.vcf">\n'
        '##GATKCommandLine=<ID=HaplotypeCaller,CommandLine="-I Smith_John.bam">\n#CHROM'
    )
    (copy / "vcfheader.vcf").write_text(header.replace("#CHROM", command))
    for name, samples in ("some", ["S0"]), ("all", None):
        store = added(tmp_path / name, copy, samples=samples)
        shown = run_genarray("log", "--headers", store).stdout.encode()
        assert b"##contig" in shown
        for trace in b"patient77", b"Smith_John":
            assert (trace in shown + b"".join(files_of(store).values())) == (not samples)


@pytest.mark.parametrize("order", [[[0, 1, 2]], [[0], [1], [2]], [[2, 1], [0]]])
def test_workspaces_of_other_intervals_make_one_store(tmp_path, cohort, order):
    shards = [shutil.copytree(cohort.workspace, tmp_path / f"shard{n}") for n in range(3)]
    for number, shard in enumerate(shards):
        for other in {0, 1, 2} - {number}:
            shutil.rmtree(shard / f"array{other}")
    for numbers in order:
        added(tmp_path / "store", *(shards[n] for n in numbers))
    assert contents(tmp_path / "store") == cohort.calls
    assert answers(tmp_path / "store") == answers(cohort.store)


def test_a_neighbour_lacks_a_deletion_that_only_reaches_in(tmp_path, genomicsdb, monkeypatch):
    """GenomicsDB gives the right one just the block, which is the last record to reach it."""
    body = "95 . ACGTACGTACG A 1 . . GT 0/1\n96 . C <NON_REF> . . END=110 GT 0/0"
    files = [vcf(tmp_path / f"{name}.vcf", name, body) for name in "ABCDEFGH"]
    left, right = (
        odd_workspace(genomicsdb, tmp_path / name, files, ranges=[bounds])
        for name, bounds in (("left", (0, 99)), ("right", (100, 999)))
    )
    expected = sorted_keys(added(tmp_path / "direct", *files))
    steps, readings = Workspace.steps, []
    monkeypatch.setattr(Workspace, "steps", lambda *a: readings.append(1) or steps(*a))
    assert sorted_keys(added(tmp_path / "together", right, left)) == expected
    assert len(readings) < len(files)  # which are compared in one reading
    assert sorted_keys(added(added(tmp_path / "in turn", left), right)) == expected
    # The deletion cannot be had without a second copy of the block.
    store = added(tmp_path / "backwards", right)
    with pytest.raises(genarray.ConflictError):
        added(store, left)


def test_a_shard_is_compared_only_with_its_neighbours(tmp_path, genomicsdb, monkeypatch):
    """One block lies over all the shards, and is stored once whichever come first."""
    body = "5 . C <NON_REF> . . END=75 GT 0/0\n76 . A C 1 . . GT 0/1"
    files, ranges = [vcf(tmp_path / "A.vcf", "A", body)], [(n, n + 9) for n in range(0, 80, 10)]
    whole = odd_workspace(genomicsdb, tmp_path / "whole", files, ranges=ranges)
    shards = [shutil.copytree(whole, tmp_path / f"shard{n}") for n in range(len(ranges))]
    for number, shard in enumerate(shards):
        for other in {*range(len(shards))} - {number}:
            shutil.rmtree(shard / f"array{other}")
    expected, compared, equal = (
        sorted_keys(added(tmp_path / "direct", *files)),
        [],
        agreement._are_equal,
    )
    monkeypatch.setattr(agreement, "_are_equal", lambda *a: compared.append(1) or equal(*a))
    assert sorted_keys(added(tmp_path / "together", *shards)) == expected
    assert len(compared) == len(shards) - 1
    store = added(tmp_path / "mixed", shards[6], shards[1], shards[7])
    assert sorted_keys(added(store, *(shards[n] for n in (5, 0, 3, 2, 4)))) == expected


def test_only_new_samples_are_added_from_a_workspace_that_has_grown(tmp_path, cohort, copy):
    hidden = tmp_path / "hidden"
    later = [fragments[-1] for n in range(3) if (fragments := by_time(copy / f"array{n}"))]
    listed = (copy / "callset.json").read_text()
    first = dict(list(json.loads(listed)["callsets"].items())[:3])
    (copy / "callset.json").write_text(json.dumps({"callsets": first}))
    assert "no callset names them" in notes_of(tmp_path / "failed", copy)
    hidden.mkdir()
    for fragment in later:
        shutil.move(fragment, hidden)
    store = added(tmp_path / "store", copy)
    assert contents(store) == contents(tmp_path / "failed")
    for fragment in later:
        shutil.move(hidden / fragment.name, fragment)
    (copy / "callset.json").write_text(listed)
    with pytest.warns(genarray.GenarrayWarning):
        report = genarray.add_files(store, copy)
    assert report.records == sum(call["sample"] in ("S3", "S4") for call in cohort.calls)
    assert report.samples == 2
    assert contents(store) == cohort.calls


def by_time(array):
    return sorted(array.glob("__*_*[0-9]"), key=lambda path: path.name.rpartition("_")[2])


def test_an_import_that_did_not_finish(tmp_path, cohort, copy):
    """The second died in the second array, and never began the third."""
    (by_time(copy / "array1")[-1] / "__tiledb_fragment.tdb").unlink()
    shutil.rmtree(by_time(copy / "array2")[-1])
    for meta in (copy / "array2").glob("*/genomicsdb_meta_*"):
        meta.write_text('{"lb_row_idx": 0, "max_valid_row_idx_in_array": 2}')
    assert re.search("did not finish.*array1/__", notes_of(tmp_path / "store", copy))
    store = genarray.open(tmp_path / "store")
    assert store.calls("2:100-110", ["S0"]).num_rows
    with pytest.warns(genarray.GenarrayWarning, match="S4"):
        assert not store.calls("2:100-110", ["S4"]).num_rows


def test_ranks_share_the_import_and_nothing_is_written_to_the_workspace(
    tmp_path, cohort, copy, program
):
    def state():
        return {path: path.stat().st_ctime_ns for path in [copy, *copy.rglob("*")]}

    before, store = state(), tmp_path / "store"
    command = [*launcher_command(program("mpirun")), "-n", "2", "genarray", "add", store, copy]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr.count("GenomicsDB did not keep") == 1
    assert len(genarray.status(store)) == 2
    assert (contents(store), state()) == (cohort.calls, before)


def test_an_interrupted_import_shows_nothing_and_resumes(tmp_path, cohort, monkeypatch):
    commit, stages = PartitionLoader._commit, []

    def dying(self, stage):
        if len(stages) == 3:
            raise KeyboardInterrupt
        stages.append(commit(self, stage) or stage)

    with monkeypatch.context() as patch:
        patch.setattr(PartitionLoader, "_commit", dying)
        with pytest.raises(KeyboardInterrupt):
            added(tmp_path, cohort.workspace, _tuning=TINY)
    with pytest.raises(genarray.IncompleteError):
        genarray.open(tmp_path).calls()
    with pytest.warns(genarray.GenarrayWarning):
        genarray.resume_adds(tmp_path)
    assert contents(tmp_path) == cohort.calls
    assert segments_in_use(tmp_path) > {tmp_path / stage.segment.path for stage in stages}


def test_each_tile_is_read_once_however_many_samples_share_it(tmp_path, cohort, monkeypatch):
    read, tiles = FragmentReader.read, []

    def counting(self, attribute, first, stop):
        if attribute.name == "ALT":
            tiles.extend((self.fragment.folder, tile) for tile in range(first, stop))
        return read(self, attribute, first, stop)

    monkeypatch.setattr(FragmentReader, "read", counting)
    added(tmp_path / "all", cohort.workspace, _tuning=TINY)
    assert len(tiles) == len({*tiles}) > 50
    everything = len(tiles)
    added(tmp_path / "few", cohort.workspace, samples=["S4"], intervals=["2:100"])
    assert 0 < len(tiles) - everything < 8


@pytest.mark.parametrize(
    "keys", [{}, {"compress_tiledb_array": False}, {"tiledb_compression_type": 3}]
)
def test_any_file_that_is_cut_off_or_missing_is_named(tmp_path, cohort, genomicsdb, keys):
    workspace = genomicsdb.imported(tmp_path, cohort.files[:1], CONTIGS, FIELDS, **keys)
    [fragment] = fragments_of(workspace)
    paths = [workspace / "vidmap.json", fragment.parent / "__array_schema.tdb", *fragment.iterdir()]
    for path in paths:
        whole = path.read_bytes()
        # Nothing says where plain values end, so a cut within the very last cell need not show.
        is_plain = "_var" in path.name and not keys.get("compress_tiledb_array", True)
        for size in {0, len(whole) // 2, len(whole) - 2 * (not is_plain), -1} - {len(whole)}:
            path.unlink()
            if size >= 0:
                path.write_bytes(whole[:size])
            if whole:
                with pytest.raises(genarray.GenarrayError, match=re.escape(path.name)):
                    read_whole(workspace)
            path.write_bytes(whole)


def read_whole(path):
    workspace = open_workspace(path)
    targets = {source: np.zeros((1, 3), np.int64) for source, _ in workspace.members(None)}
    return list(workspace.steps(targets, Intervals.of([(0, 450)]), lambda shape: 0, Tuning()))


def test_a_damaged_workspace_adds_nothing_until_it_is_copied_again(tmp_path, cohort, copy):
    path = fragments_of(copy)[-1] / "PL_var.tdb"
    whole = path.read_bytes()
    path.write_bytes(whole[:20] + bytes([whole[20] ^ 1]) + whole[21:])
    result = run_genarray("add", tmp_path / "new", copy)
    assert (result.returncode, f"{path}: tile 0 is damaged" in result.stderr) == (1, True)
    assert genarray.open(tmp_path / "new").samples == []
    path.write_bytes(whole)
    assert contents(added(tmp_path / "new", copy)) == cohort.calls


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"\xfc" + data[1:], "has version 3; genarray reads versions 0 to 2"),
        (lambda data: data[4:], "has no version"),
        (lambda data: data.replace(b"\x01" * 8, b"\x05" * 8), r"with Blosc \(codec 5\)"),
        (lambda data: data.replace(b"\x01" * 8, b"\x0c" * 8), "the unknown codec 12"),
        (lambda data: data.replace(b"\x01" * 8, b"\x31" * 8), "the unknown codec 49"),
        (lambda data: data.replace(b"\x03\0\0\0REF", b"\x03\0\0\0XYZ"), "has no REF"),
        (lambda data: data.replace(b"MEAN", b"MODE"), "does not list MODE"),
    ],
)
def test_an_unknown_schema_is_refused_before_a_store_is_made(tmp_path, copy, change, message):
    path = copy / "array1/__array_schema.tdb"
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(genarray.InputError, match=f"{path}: .*{message}"):
        added(tmp_path / "store", copy)
    assert not list(tmp_path.glob("store/*"))


def test_a_workspace_is_no_store(copy, cohort):
    with pytest.raises(genarray.StoreError, match=f"genarray add NEW_STORE {copy}"):
        genarray.open(copy)
    with pytest.raises(genarray.StoreError, match="is a GenomicsDB workspace"):
        added(copy, cohort.files[0])
