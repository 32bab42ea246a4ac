"""Holds GLnexus's method to its slow twin, and to records that were worked out by hand."""

import json
import os
import random
from collections import Counter
from itertools import pairwise
from types import SimpleNamespace

import pytest
from oracles import naive_glnexus
from support import routes
from support.files import write_loader
from support.joint_cohorts import LENGTHS, deepvariant_cohort, gatk_cohort
from support.joint_records import differences

import genarray
from genarray.core.errors import IncompleteError, QueryError
from genarray.genotyping.glnexus.method import Glnexus
from genarray.genotyping.options import PRESETS, options_of
from genarray.runtime.tuning import DEFAULT_TUNING, Tuning
from genarray.scan.request import Selection, make_request
from genarray.scan.shards import piece_of
from genarray.scan.snapshot import Snapshot

SEEDS = range(int(os.environ.get("GENARRAY_TEST_SEEDS", "8")))
TINY = Tuning(window=8, band=2, short_span=4, mark_bytes=400, step_bytes=2000, slice_calls=20)
ROUTES = [routes.load_files, routes.load_rows, routes.load_split, routes.load_appends]
CONTIGS = {"chr1": 300_000, "chr2": 100}
HET, HOM_ALT = "0/1:40:20:10,10,0:40,0,50,990,990,990", "1/1:50:20:0,20,0:60,50,0,990,990,990"

pytestmark = pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")


def called(store, config="DeepVariant", tuning=DEFAULT_TUNING, cuts=(), options=None, **selection):
    """The lines of the pieces between the cuts, and what was left out."""
    snapshot = Snapshot(store, None, None)
    request = make_request(snapshot, Selection(**selection))
    method = Glnexus(snapshot, options_of(config, options or {}), tuning)
    text, lost, reached = b"", Counter(), 0
    for begin, stop in pairwise([0, *cuts, snapshot.contigs.stop]):
        for records in method.records(piece_of(request, begin, stop), lambda each: each):
            assert all(snapshot.contigs.offsets[records.contig] + records.pos > reached)
            text += b"".join(records.lines(snapshot.contigs, len(request.samples)))
            lost, reached = lost + records.lost, records.stop if not selection else 0
    return text.decode().splitlines(), lost


def assert_agree(lines, expected):
    found = differences(lines, expected, tool="GLnexus")
    assert not found, "\n".join(found[:8])


@pytest.mark.parametrize("seed", SEEDS)
def test_it_agrees_with_the_twin_however_the_work_is_cut(seed, tmp_path, monkeypatch):
    if seed % 3 == 0:
        monkeypatch.setattr("genarray.scan.reader._WIDE", 1)
    rng = random.Random(seed)
    paths = deepvariant_cohort(tmp_path / "gvcfs", seed)
    places = [(name, pos) for name, length in LENGTHS.items() for pos in range(1, length + 1)]
    case = SimpleNamespace(folder=tmp_path, contigs=LENGTHS, landmarks=places[:], tuning=TINY)
    files = {path.name: path.read_text() for path in paths}
    store = ROUTES[seed % len(ROUTES)](rng, case, files, [*range(len(paths))])

    for config in PRESETS:
        names, expected = naive_glnexus.genotype(paths, config)
        lines, lost = called(store, config)
        assert_agree(lines, expected)
        assert lines and not lost
    cuts = sorted(rng.sample(range(1, len(places)), 6))
    assert called(store, config, TINY, cuts)[0] == lines

    config, samples = rng.choice([*PRESETS]), rng.sample(names, rng.randint(1, len(names)))
    options = {"min_AQ1": rng.choice([0, 5, 30]), "min_AQ2": rng.choice([0, 3, 20])}
    options |= {"min_GQ": rng.choice([0, 15]), "no_trim_uncalled_alleles": rng.random() < 0.5}
    samples.sort()
    intervals = [(name, pos, pos + rng.choice([0, 1, 9])) for name, pos in rng.sample(places, 25)]
    region = [f"{name}:{first}-{last}" for name, first, last in intervals]
    expected = naive_glnexus.genotype(paths, config, samples, intervals, **options)[1]
    query = {"options": options, "samples": samples, "region": region}
    lines = called(store, config, TINY, cuts, **query)[0]
    assert_agree(lines, expected)

    def starts_inside(line):
        contig, pos = line.split("\t")[:2]
        return any(name == contig and first <= int(pos) <= last for name, first, last in intervals)

    inside = called(store, config, cuts=cuts[:1], regions_overlap="pos", **query)[0]
    assert inside == [*filter(starts_inside, lines)]


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_bands_of_a_multi_sample_file_agree_with_the_twin(seed, tmp_path):
    rng = random.Random(seed)
    for number in range(100 * seed, 100 * seed + 100):
        paths = gatk_cohort(tmp_path / str(number), number)
        rows = [x.split("\t") for p in paths for x in p.read_text().splitlines() if x[0] != "#"]
        calls = {(len(row) > 10, call.split(":")[0]) for row in rows for call in row[9:]}
        is_diploid = all(gt.count("/") < 2 for _, gt in calls)
        # A lone `.` in a multi-sample file has a test of its own.
        if (True, "0/0") in calls and (True, ".") not in calls and is_diploid:
            break
    genarray.add_files(tmp_path / "store", paths, _tuning=TINY)
    options = {"min_AQ1": 40, "min_AQ2": 0}
    names, expected = naive_glnexus.genotype(paths, "DeepVariant", **options)
    assert_agree(called(tmp_path / "store", tuning=TINY, options=options)[0], expected)
    samples = sorted(rng.sample(names, len(names) - 2))
    expected = naive_glnexus.genotype(paths, "DeepVariantWES", samples)[1]
    assert_agree(called(tmp_path / "store", "DeepVariantWES", samples=samples)[0], expected)


def gvcf(folder, samples, *lines, name=None, types=()):
    """Each line is `CHROM POS REF ALT INFO FORMAT` and the calls."""
    numbers = {"GQ": 1, "DP": 1, "MIN_DP": 1, "AD": "R", "PL": "G"}
    types = dict.fromkeys(numbers, "Integer") | dict(types)
    header = [
        "##fileformat=VCFv4.2",
        *(f"##contig=<ID={name},length={length}>" for name, length in CONTIGS.items()),
        '##INFO=<ID=END,Number=1,Type=Integer,Description="">',
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="">',
        *(
            f'##FORMAT=<ID={key},Number={numbers[key]},Type={type_},Description="">'
            for key, type_ in types.items()
            if type_
        ),
        "\t".join(f"#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {samples}".split()),
    ]
    rows = ([c, p, ".", r, a, ".", ".", *rest] for c, p, r, a, *rest in map(str.split, lines))
    path = folder / f"{name or samples.replace(' ', '')}.vcf"
    path.write_text("\n".join([*header, *map("\t".join, rows), ""]))
    return path


def variant(place, ref, alt, calls=HET, info="."):
    return f"{place.replace(':', ' ')} {ref} {alt},<*> {info} GT:GQ:DP:AD:PL {calls}"


def block(place, end, calls="0/0:30:12:0,30,300"):
    return f"{place.replace(':', ' ')} A <*> END={end} GT:GQ:MIN_DP:PL {calls}"


def store_of(folder, *paths):
    genarray.add_files(folder / "store", paths)
    return folder / "store"


def summary(lines):
    """POS, REF, ALT and the GTs."""
    rows = (line.split("\t") for line in lines)
    return [" ".join([row[1], *row[3:5], *(call[:3] for call in row[9:])]) for row in rows]


def test_a_samples_records_may_be_in_several_files(tmp_path):
    snvs = gvcf(tmp_path, "a", variant("chr1:11", "C", "T"), name="snvs")
    indels = gvcf(tmp_path, "a", variant("chr1:10", "ACG", "A"), name="indels")
    paths = [snvs, indels, gvcf(tmp_path, "b", block("chr1:1", 10), block("chr1:11", 30))]
    loader = write_loader(tmp_path, paths, CONTIGS, [0, 10])
    genarray.load_files(loader)
    lines = called(loader)[0]
    assert summary(lines) == ["10 ACG ATG,A 1/2 0/0"]
    assert_agree(lines, naive_glnexus.genotype(paths, "DeepVariant")[1])


@pytest.mark.parametrize("type_", ["Float", "String", None])
def test_fields_of_another_type_are_read_as_numbers(type_, tmp_path):
    lines = [block("chr1:1", 9), variant("chr1:10", "A", "T", HOM_ALT), block("chr1:11", 30)]
    types = dict.fromkeys(["GQ", "DP", "MIN_DP", "AD", "PL"], type_)
    odd = gvcf(tmp_path, "a", *lines, types=types)
    usual = gvcf(tmp_path, "b", block("chr1:1", 19), variant("chr1:20", "C", "G"))
    assert [line.split("\t", 9)[9] for line in called(store_of(tmp_path, odd, usual))[0]] == [
        "1/1:20:0,20:48:60,50,0:..\t0/0:12:12,0:30:0,30,300:..",
        "0/0:12:12,0:30:0,30,300:..\t0/1:20:10,10:40:40,0,50:..",
    ]


def test_alleles_do_not_touch_across_the_end_of_a_contig(tmp_path):
    first = gvcf(tmp_path, "a", variant("chr1:300000", "A", "AA"))
    second = gvcf(tmp_path, "b", variant("chr2:1", "A", "AA"))
    lines = called(store_of(tmp_path, first, second))[0]
    assert summary(lines) == ["300000 A AA 0/1 ./.", "1 A AA ./. 0/1"]


@pytest.mark.parametrize("tuning", [DEFAULT_TUNING, TINY])
def test_an_indel_is_followed_along_a_chain_of_touching_alleles(tuning, tmp_path):
    chain = gvcf(tmp_path, "a", *(variant(f"chr1:{pos}", "A", "C") for pos in range(11, 300)))
    left = gvcf(tmp_path, "b", variant("chr1:10", "A", "AA"))
    right = gvcf(tmp_path, "c", variant("chr1:300", "A", "AA"))
    store = store_of(tmp_path, chain, left, right)
    assert summary(called(store, tuning=tuning, region="chr1:10")[0]) == ["10 A AA ./. 0/1 0/1"]
    assert called(store, tuning=tuning, region="chr1:300")[0] == []


def test_records_of_100000_bases_are_skipped_and_their_sites_counted(tmp_path):
    store = store_of(
        tmp_path,
        gvcf(tmp_path, "a", variant("chr1:50", "A", "T")),
        gvcf(tmp_path, "b", block("chr1:1", 99_999)),
        gvcf(tmp_path, "c", block("chr1:1", 100_000)),
        gvcf(tmp_path, "d", variant("chr1:10", "A" * 100_000, "A")),
    )
    for cuts in (), (5, 30, 5000):
        lines, lost = called(store, cuts=cuts)
        assert summary(lines) == ["50 A T 0/1 0/0 ./. ./."]
        assert lost == {"GLnexus skips a record of 100,000 bases or more": 1}


def test_a_sample_without_data_in_a_multi_sample_block_is_not_called(tmp_path):
    joint = gvcf(tmp_path, "b c d", block("chr1:1", 30, ". 0:30:12:0,30 0/0:30:12:0,30,300"))
    store = store_of(tmp_path, gvcf(tmp_path, "a", variant("chr1:10", "A", "T")), joint)
    assert summary(called(store)[0]) == ["10 A T 0/1 ./. 0/0 0/0"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (variant("chr1:20", "A", "T", "0/0/1:9:9:5,4,0:."), "b has a ploidy above 2 at chr1:20"),
        (block("chr1:5", 30, "0/0/0:9:9:0,3,6,9"), "b has a ploidy above 2 at chr1:5"),
        (variant("chr1:20", "A", "T", info="END=25"), "of b at chr1:20 has a REF that does not"),
        (variant("chr1:9", "CG", "C"), "disagree on the reference at chr1:10"),
    ],
)
def test_records_that_glnexus_cannot_take_are_refused(line, message, tmp_path):
    good = gvcf(tmp_path, "a", variant("chr1:10", "A", "T"))
    store = store_of(tmp_path, good, gvcf(tmp_path, "b", line))
    with pytest.raises(QueryError, match=message):
        called(store)
    assert summary(called(store, samples=["a"])[0]) == ["10 A T 0/1"]


@pytest.mark.parametrize("is_elsewhere", [False, True])
@pytest.mark.parametrize(
    ("place", "ref", "alt", "suffices"),
    [
        ("chr1:99", "A", "AA", True),
        ("chr1:100", "A", "T", True),
        ("chr1:100", "A", "AA", False),
        ("chr1:100", "AC", "GT", False),
    ],
)
def test_the_next_partition_is_needed_only_if_it_has_a_say(
    place, ref, alt, suffices, is_elsewhere, tmp_path
):
    paths = [
        gvcf(tmp_path, "a", variant(place, ref, alt)),
        gvcf(tmp_path, "b", block("chr1:1", 200)),
    ]
    loader = write_loader(tmp_path, paths, CONTIGS, [0, 100])
    if is_elsewhere:
        content = json.loads(loader.read_text())
        content["column_partitions"][1]["workspace"] += "2"
        loader.write_text(json.dumps(content))
    genarray.load_files(loader, rank=0)
    expected = [f"{place[5:]} {ref} {alt} 0/1 0/0"]
    if suffices:
        assert summary(called(tmp_path / "workspace", region="chr1:1-100")[0]) == expected
    else:
        with pytest.raises(IncompleteError, match=r"chr1:101 depend on .* a, b there, but rank 1"):
            called(tmp_path / "workspace", region="chr1:1-100")
    genarray.load_files(loader, rank=1)
    assert summary(called(loader, region="chr1:1-100")[0]) == expected


def test_a_variant_that_only_a_haploid_has_is_kept(tmp_path):
    male = gvcf(tmp_path, "A", variant("chr1:5", "A", "C", "1:40:9:0,9,0:40,0,990"))
    [line] = called(store_of(tmp_path, male, gvcf(tmp_path, "B", block("chr1:1", 9))))[0]
    qual, *_, own, other = line.split("\t")[5:]
    assert (qual, own[:3], other[:3]) == ("40", "./1", "0/0")
