"""Iterators written straight into a store."""

import itertools
import json
import random
import subprocess
import sys

import cyvcf2
import numpy as np
import pysam
import pytest
from support.files import run_genarray, write_loader, write_vcf
from support.small_cohort import (
    BEGINS,
    CONTIGS,
    RANGES,
    assert_answers,
    block,
    gvcf,
    header,
    twin_of,
    variant,
    write_gvcfs,
)

import genarray
from genarray import Importer, Record, SampleInfo
from genarray.runtime.tuning import Tuning

pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")

TINY = Tuning(chunk_bytes=200, segment_bytes=1000)
DELETE = {"delete_and_create_tiledb_array": True}


def lines_of(sample):
    return [line for line in gvcf(sample).splitlines() if not line.startswith("#")]


def add(importer, sample, row, records=None):
    records = lines_of(sample) if records is None else records
    infos = {0: SampleInfo(sample, row)}
    importer.add_sorted_iterator(f"{sample}s", header(sample), records, sample_index_to_info=infos)


def import_samples(loader, samples, first_row=0, **options):
    with Importer(loader, **options) as importer:
        for row, sample in enumerate(samples, first_row):
            add(importer, sample, row)
        return importer.import_batch()


@pytest.fixture
def workspace(tmp_path):
    return tmp_path / "workspace"


@pytest.fixture
def loader(tmp_path):
    """Without any callset mapping."""
    path = write_loader(tmp_path, [], CONTIGS)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"callset_mapping_file": None}))
    return path


def assert_nothing_is_stored(workspace):
    assert [path for path in workspace.rglob("*") if path.is_file()] == []


OPENERS = {
    "cyvcf2": lambda path: (cyvcf2.VCF(path).raw_header, cyvcf2.VCF(path)),
    "cyvcf2 header": lambda path: (cyvcf2.VCF(path), cyvcf2.VCF(path)),
    "pysam": lambda path: (pysam.VariantFile(path).header, pysam.VariantFile(path)),
    "pysam file": lambda path: (pysam.VariantFile(path), pysam.VariantFile(path)),
    "open file": lambda path: (path.read_text(), path.read_text().splitlines(keepends=True)),
    "bytes": lambda path: (
        path.read_bytes(),
        path.read_bytes().replace(b"\n", b"\r\n").split(b"\n"),
    ),
}


@pytest.mark.parametrize("kind", OPENERS)
def test_each_kind_of_record(tmp_path, loader, workspace, kind):
    with Importer(loader, _tuning=TINY) as importer:
        row = 0
        for path in write_gvcfs(tmp_path, "ABC", "plain"):
            head, records = OPENERS[kind](path)
            infos = {}
            row = genarray.fill_sample_map(infos, head, row)
            importer.add_sorted_iterator(path.name, head, records, 0, "bcf", infos)
        assert not importer.is_done()
        report = importer.import_batch()
        assert importer.is_done()
    assert (row, report.samples) == (3, 3)
    assert report.records == sum(len(lines_of(sample)) for sample in "ABC")
    assert_answers(workspace, twin_of(["A", "B", "C"]))


FLOAT_HEADER = """\
##fileformat=VCFv4.2
##contig=<ID=chr1,length=1000>
##INFO=<ID=X,Number=1,Type=Float,Description="">
##INFO=<ID=XS,Number=.,Type=Float,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=F,Number=.,Type=Float,Description="">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tA\tB
"""


@pytest.mark.parametrize("kind", ["cyvcf2", "pysam", "record"])
def test_floats_keep_all_their_bits(tmp_path, loader, workspace, kind):
    bits = np.random.default_rng(1).integers(1, 0x7F800000, (300, 7), np.int32)
    table = bits.view(np.float32).tolist()
    records, expected = [], []
    for pos, (qual, x, x1, x2, f1, f2, f3) in enumerate(table, 1):
        # Each place alone too, since a record is passed over if it seems to have no floats.
        qual = qual if pos % 4 in (0, 1) else None
        info = {"X": -x, "XS": [x1, None, x2]} if pos % 4 in (0, 2) else {}
        values = [[f1, f2], [f3]] if pos % 4 in (0, 3) else [None, None]
        samples = [{"GT": "0/1"} | ({"F": each} if each else {}) for each in values]
        records.append(Record("chr1", pos, "A", "C", samples, qual=qual, info=info))
        expected += [(qual, info.get("X"), info.get("XS"), each) for each in values]
    path = write_vcf(tmp_path / "in.vcf", FLOAT_HEADER + "".join(f"{r}\n" for r in records))
    head, records = (FLOAT_HEADER, records) if kind == "record" else OPENERS[kind](path)

    importer = Importer(loader)
    infos = {0: SampleInfo("A", 0), 1: SampleInfo("B", 1)}
    importer.add_sorted_iterator("s", head, records, sample_index_to_info=infos)
    importer.import_batch()

    calls = genarray.open(workspace).calls().select(["qual", "INFO/X", "INFO/XS", "FORMAT/F"])
    assert [tuple(call.values()) for call in calls.to_pylist()] == expected


def test_an_annotator_that_reuses_one_record(loader, workspace):
    def records():
        record = Record("chr1", 1, "A", ["C", "T"], [{"DP": np.int16(7), "GT": (None, 2)}])
        for pos in (5, 6):
            record.pos, record.info = pos, {"MQ": np.float32(pos / 4)}
            yield record
        yield Record(
            "chr1", 7, "G", "<NON_REF>", [{"GT": "0|0"}], id="rs1", qual=3, filter=["a", "b"], end=9
        )

    importer = Importer(loader)
    add(importer, "A", 0, records())
    with pytest.warns(genarray.GenarrayWarning, match="no header declares FILTER/a, FILTER/b"):
        importer.import_batch()
    calls = genarray.open(workspace).calls().to_pydict()
    assert (calls["pos"], calls["end"]) == ([5, 6, 7], [5, 6, 9])
    assert calls["gt"] == [[-1, 2], [-1, 2], [0, 0]]
    assert (calls["INFO/MQ"], calls["FORMAT/DP"]) == ([1.25, 1.5, None], [7, 7, None])
    assert (calls["id"][2], calls["qual"][2], calls["filter"][2]) == ("rs1", 3, ["a", "b"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"info": {"NOTE": "a;END=900"}}, "cannot hold ';'"),
        ({"samples": [{"GT": "0/1:7"}]}, "cannot hold ':'"),
        ({"samples": [{"GT": [0, 1, True]}]}, "GT must be text or allele indexes"),
        ({"id": "a\nchr1\t9"}, r"cannot hold '\\n'"),
        ({"alt": "C,T"}, "cannot hold ','"),
        ({"samples": []}, "no sample columns"),
    ],
)
def test_a_record_s_text_stays_text(loader, change, message):
    importer = Importer(loader)
    add(importer, "A", 0, [Record("chr1", 5, "A", **{"samples": [{"GT": "0"}]} | change)])
    with pytest.raises(genarray.InputError, match=f"stream As.* at chr1:5: .*{message}"):
        importer.import_batch()


def test_samples_left_out_renamed_or_beyond_the_bounds(loader, workspace):
    head = header("A\tB\tC\tD")
    line = "chr1\t5\t.\tA\tC\t.\t.\t.\tGT:DP\t0/0:1\t0/1:2\t1/1:3\t1/0:4"
    importer = Importer(loader, lb_row_idx=2, ub_row_idx=8)
    infos = {0: SampleInfo("w", 9), 1: SampleInfo("x", 8), 3: SampleInfo("y", 2)}
    importer.add_sorted_iterator("joint", head, [line], sample_index_to_info=infos)
    add(importer, "never pulled", 1, (pytest.fail(each) for each in "x"))
    importer.import_batch()
    calls = genarray.open(workspace).calls().to_pydict()
    assert (calls["sample"], calls["FORMAT/DP"]) == (["y", "x"], [4, 2])


def test_files_and_streams_of_one_callset_file(tmp_path, workspace):
    loader = write_loader(tmp_path, write_gvcfs(tmp_path, "A"), CONTIGS, **DELETE)
    mapping = json.loads((tmp_path / "callsets.json").read_text())
    mapping["callsets"]["B"] = {"row_idx": 1, "stream_name": "second"}
    (tmp_path / "callsets.json").write_text(json.dumps(mapping))
    with pytest.warns(genarray.GenarrayWarning, match="only genarray.Importer can load .* B"):
        genarray.load_files(loader)
    for _ in range(2):
        with Importer(loader) as importer:
            importer.write()
            assert importer.is_done()
            with pytest.raises(genarray.ConfigError, match="did you mean 'second'"):
                importer.add_sorted_iterator("secnod", header("x"), [])
            importer.add_sorted_iterator("second", header("x"), lines_of("B"))
            importer.import_batch()
        assert_answers(workspace, twin_of(["A", "B"]))


RANK_SCRIPT = """
import itertools, sys, cyvcf2, genarray
with genarray.Importer(sys.argv[1]) as importer:
    for row, path in enumerate(sys.argv[2:]):
        vcf = cyvcf2.VCF(path)
        infos = {0: genarray.SampleInfo(vcf.samples[0], row)}
        records = itertools.chain.from_iterable(map(vcf, importer.partition))
        importer.add_sorted_iterator(path, vcf, records, sample_index_to_info=infos)
    importer.import_batch()
"""


def test_ranks_under_mpirun_iterate_over_their_partitions(tmp_path, workspace, program):
    loader = write_loader(tmp_path, [], CONTIGS, BEGINS, **DELETE)
    command = [sys.executable, "-c", RANK_SCRIPT, loader, *write_gvcfs(tmp_path, "AB")]
    subprocess.run([program("mpirun"), "-n", "3", *command], check=True, timeout=200)
    for region in (None, *RANGES):
        assert_answers(workspace, twin_of(["A", "B"]), region)


def test_a_rank_that_has_not_run_is_named(tmp_path, workspace):
    loader = write_loader(tmp_path, [], CONTIGS, BEGINS, ignore_cells_not_in_partition=True)
    partition = Importer(loader, 1).partition
    assert (list(partition), partition.intervals) == (["chr1:501-", "chr2:1-200"], RANGES[1])
    import_samples(loader, "AB", rank=1)
    assert_answers(workspace, twin_of(["A", "B"]), RANGES[1], regions_overlap="pos")
    with pytest.raises(genarray.IncompleteError, match="ranks 0, 2 must still be loaded"):
        genarray.open(workspace).calls()


def test_a_crossing_record_of_another_import_is_not_taken_for_a_copy(tmp_path, workspace):
    loader = write_loader(tmp_path, [], CONTIGS, (0, 500))
    for rank, line in enumerate([block("chr1", 1, 10), block("chr1", 400, 600)]):
        with Importer(loader, rank) as importer:
            add(importer, "A", 0, [line])
            importer.import_batch()
    assert genarray.open(workspace).calls()["pos"].to_pylist() == [1, 400]


def test_streams_are_pulled_side_by_side(loader, workspace):
    pulled, leads = dict.fromkeys("ABC", 0), []

    def records(sample):
        for pos in range(1, 1001):
            pulled[sample] = pos
            leads.append(max(pulled.values()) - min(pulled.values()))
            yield block("chr1", pos, pos)

    importer = Importer(loader, _tuning=Tuning(chunk_bytes=1000))
    for row, sample in enumerate(pulled):
        add(importer, sample, row, records(sample))
    assert not leads
    importer.import_batch()
    assert max(leads) < 80
    assert len(genarray.open(workspace).calls()) == 3000


def test_the_same_records_again_change_nothing_and_others_are_refused(loader, workspace):
    import_samples(loader, "AB")
    files = {path for path in workspace.rglob("*") if path.is_file()}
    assert import_samples(loader, "AB").skipped == [0]
    importer = Importer(loader)
    add(importer, "A", 0, lines_of("C"))
    with pytest.raises(genarray.ConflictError, match=r"sample A is in .* over the same range"):
        importer.import_batch()
    assert {path for path in workspace.rglob("*") if path.is_file()} == files
    import_samples(loader, "ABC")
    assert_answers(workspace, twin_of(["A", "B", "C"]))


def test_a_row_of_the_store_is_refused_before_anything_is_pulled(loader):
    import_samples(loader, "A")
    importer = Importer(loader)
    add(importer, "B", 0, (pytest.fail(each) for each in "x"))
    with pytest.raises(genarray.ConflictError, match="has A on row 0"):
        importer.import_batch()


def test_streams_replace_a_store(tmp_path, workspace):
    loader = write_loader(tmp_path, [], CONTIGS, **DELETE)
    import_samples(loader, "AB")
    import_samples(loader, "C")
    assert_answers(workspace, twin_of(["C"]))


@pytest.mark.parametrize(
    ("stream", "infos", "message"),
    [
        ("As", {0: ("B", 1)}, "the stream name As is given twice"),
        ("new", {0: ("A", 1)}, "sample name A is given twice: A on row 0 in stream As, and A on"),
        ("new", {0: ("B", 0)}, "row 0 is given twice: A on row 0 in stream As, and B on row 0"),
        ("new", {0: ("B", 1), 1: ("C", 1)}, "row 1 is given twice"),
    ],
)
def test_repeats_are_refused_and_the_importer_goes_on(loader, workspace, stream, infos, message):
    importer = Importer(loader)
    add(importer, "A", 0)
    infos = {index: SampleInfo(*info) for index, info in infos.items()}
    with pytest.raises(genarray.DuplicateError, match=message):
        importer.add_sorted_iterator(stream, header("B\tC"), [], sample_index_to_info=infos)
    add(importer, "B", 1)
    importer.import_batch()
    assert_answers(workspace, twin_of(["A", "B"]))


def raising(error):
    raise error
    yield


@pytest.mark.parametrize(
    ("more", "error", "message"),
    [
        ([variant("chr2", 7)], genarray.UnsortedError, r"stream Bs.*chr2:7 follows chr2:\d+"),
        ([variant("chr1", 999)], genarray.UnsortedError, r"stream Bs.*chr1:999 follows chr2:\d+"),
        ([variant("chr9", 7)], genarray.OutsidePartitionError, "stream Bs.* at chr9:7"),
        ([variant("chr2", 1000, "0/3")], genarray.InputError, "sample B: GT calls allele '3'"),
        ([{"pos": 3}], genarray.InputError, "not a dict"),
        ([header("other").splitlines()[-1]], genarray.InputError, "names other samples"),
        (raising(ZeroDivisionError("mine")), ZeroDivisionError, "^mine$"),
        (raising(KeyboardInterrupt("mine")), KeyboardInterrupt, "^mine$"),
    ],
)
def test_a_failure_commits_nothing(loader, workspace, more, error, message):
    importer = Importer(loader, _tuning=TINY)
    add(importer, "A", 0)
    add(importer, "B", 1, itertools.chain(lines_of("B"), more))
    with pytest.raises(error, match=message):
        importer.import_batch()
    assert not importer.is_done()
    assert workspace.exists()
    assert_nothing_is_stored(workspace)
    import_samples(loader, "AB")
    assert_answers(workspace, twin_of(["A", "B"]))


@pytest.mark.parametrize("line", [block("chr1", 1, 500), variant("chr2", 201)])
def test_a_record_outside_the_partition(tmp_path, workspace, line):
    importer = Importer(write_loader(tmp_path, [], CONTIGS, BEGINS), rank=1)
    add(importer, "A", 0, [line])
    with pytest.raises(genarray.OutsidePartitionError, match="from chr1:501 to chr2:200"):
        importer.import_batch()
    assert_nothing_is_stored(workspace)


@pytest.mark.parametrize(
    "use",
    [Importer.import_batch, Importer.write, lambda i: i.partition, lambda i: add(i, "B", 1)],
)
def test_any_use_after_import_batch(loader, use):
    with Importer(loader) as importer:
        add(importer, "A", 0, [])
        importer.import_batch()
        with pytest.raises(genarray.ImporterStateError):
            use(importer)
        assert importer.is_done()


def test_forgetting_import_batch_is_remarked_on(loader, workspace):
    with (
        pytest.warns(genarray.GenarrayWarning, match="As not loaded"),
        Importer(loader) as importer,
    ):
        add(importer, "A", 0)
    assert_nothing_is_stored(workspace)


@pytest.mark.parametrize("capacity", [0, 1, 10**12])
def test_a_record_longer_than_any_buffer(loader, workspace, capacity):
    alt = "".join(random.Random(0).choices("ACGT", k=400_000))
    importer = Importer(loader)
    records = [Record("chr1", pos, "A", alt, [{"GT": "1"}]) for pos in (1, 2)]
    importer.add_sorted_iterator("s", header("A"), records, capacity, "VCF", {0: ("A", 0)})
    importer.import_batch()
    assert genarray.open(workspace).calls()["alt"].to_pylist() == [[alt], [alt]]


def test_a_header_with_the_records_samples_in_another_order(tmp_path, loader):
    path = write_vcf(tmp_path / "in.vcf", header("A\tB") + "chr1\t5\t.\tA\tC\t.\t.\t.\tGT\t0\t1\n")
    importer, infos = Importer(loader), {0: SampleInfo("B", 0)}
    importer.add_sorted_iterator("s", header("B\tA"), pysam.VariantFile(path), 0, "vcf", infos)
    with pytest.raises(genarray.InputError, match="A is sample 0 of the records, but sample 1"):
        importer.import_batch()


def test_a_bare_header_gives_a_loader_for_streams(tmp_path):
    bare = write_vcf(tmp_path / "bare.vcf", header("").replace("\tFORMAT\t\n", "\n"))
    done = run_genarray("init", tmp_path / "store", bare)
    assert "0 samples" in done.stderr
    import_samples(tmp_path / "store/loader.json", "AB")
    assert genarray.open(tmp_path / "store").sample_rows == {"A": 0, "B": 1}
    assert [entry.state for entry in genarray.status(tmp_path / "store")] == ["done"]


def test_too_few_ranks_get_a_warning(tmp_path):
    with pytest.warns(genarray.GenarrayWarning, match="loads 1 of 3; start 3 ranks"):
        Importer(write_loader(tmp_path, [], CONTIGS, BEGINS)).close()


def test_a_record_s_samples_are_a_list():
    with pytest.raises(genarray.InputError, match="at chr1:5: samples must be a list"):
        str(Record("chr1", 5, "A", ["C"], {"GT": "0/1"}))
