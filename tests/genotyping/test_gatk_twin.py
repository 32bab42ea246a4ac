"""Holds GATK's method to its slow twin, however the store is laid out and the work is cut."""

import os
import random
from itertools import pairwise
from types import SimpleNamespace

import pytest
from oracles import naive_gatk
from support import routes
from support.joint_cohorts import LENGTHS, gatk_cohort, reference_bases
from support.joint_records import differences

from genarray.genotyping.gatk import sites
from genarray.genotyping.gatk.method import Gatk
from genarray.genotyping.options import GatkOptions
from genarray.runtime.tuning import DEFAULT_TUNING, Tuning
from genarray.scan.request import Selection, make_request
from genarray.scan.shards import piece_of
from genarray.scan.snapshot import Snapshot

SEEDS = range(int(os.environ.get("GENARRAY_TEST_SEEDS", "12")))
TINY = Tuning(window=8, band=2, short_span=4, mark_bytes=400, step_bytes=16000, slice_calls=200)
ROUTES = [routes.load_files, routes.load_rows, routes.load_split, routes.load_appends]
PLACES = [(name, pos) for name, length in LENGTHS.items() for pos in range(1, length + 1)]
CHOICES = {
    "standard_min_confidence_threshold_for_calling": [0, 10, 30, 90],
    "max_alternate_alleles": [1, 2, 6, 60],
    "max_genotype_count": [40, 1024, 1024],
    "heterozygosity": [0.001, 0.05],
    "indel_heterozygosity": [0.000125, 0.01],
    "heterozygosity_stdev": [0.01, 0.2],
    "annotate_with_num_discovered_alleles": [False, True],
    "annotation_group": [[], ["AS_StandardAnnotation"]],
}

pytestmark = pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")


def called(cohort, options, tuning=DEFAULT_TUNING, cuts=(), **selection):
    """The lines of the pieces between the cuts."""
    snapshot = Snapshot(cohort.store, None, None)
    request = make_request(snapshot, Selection(**selection))
    method, text = Gatk(snapshot, GatkOptions(**options), tuning, cohort.reference), b""
    for begin, stop in pairwise([0, *cuts, snapshot.contigs.stop]):
        for records in method.records(piece_of(request, begin, stop), lambda each: each):
            text += b"".join(records.lines(snapshot.contigs, len(request.samples)))
    return text.decode().splitlines()


def assert_agree(lines, expected):
    found = differences(lines, expected)
    assert not found, "\n".join(found[:8])


def some_intervals(rng, count):
    """For the twin, and as regions."""
    found = [(name, pos, pos + rng.choice([0, 1, 9])) for name, pos in rng.sample(PLACES, count)]
    return found, [f"{name}:{first}-{last}" for name, first, last in found]


@pytest.fixture(params=SEEDS, scope="module")
def cohort(request, tmp_path_factory):
    seed, folder = request.param, tmp_path_factory.mktemp("cohort")
    paths = gatk_cohort(folder / "gvcfs", seed)
    files = {path.name: path.read_text() for path in paths}
    names = naive_gatk.read_cohort(paths, None).samples
    case = SimpleNamespace(folder=folder, contigs=LENGTHS, landmarks=PLACES[:], tuning=TINY)
    store = ROUTES[seed % len(ROUTES)](random.Random(seed), case, files, [*range(len(names))])
    reference = str(folder / "gvcfs/reference.fa")
    return SimpleNamespace(seed=seed, paths=paths, names=names, store=store, reference=reference)


def test_the_defaults(cohort, monkeypatch):
    lines = called(cohort, {})
    assert_agree(lines, naive_gatk.genotype(cohort.paths)[1])
    assert len(lines) > 10
    cuts = sorted(random.Random(cohort.seed).sample(range(1, len(PLACES)), 12))
    if cohort.seed % 3 == 0:
        monkeypatch.setattr("genarray.scan.reader._WIDE", 1)
    assert called(cohort, {}, TINY, cuts) == lines


def test_options_samples_and_intervals(cohort):
    rng = random.Random(cohort.seed)
    options = {name: rng.choice(values) for name, values in CHOICES.items()}
    samples = [name for name in cohort.names if rng.random() < 0.85] or cohort.names
    (intervals, region), cuts = some_intervals(rng, 40), sorted(rng.sample(range(1, 400), 4))
    for starts_inside in False, True:
        own = options | {"only_output_calls_starting_in_intervals": starts_inside}
        expected = naive_gatk.genotype(cohort.paths, samples, None, intervals, **own)[1]
        query = {"region": region, "regions_overlap": "pos" if starts_inside else "record"}
        assert_agree(called(cohort, options, cuts=cuts, samples=samples, **query), expected)


def test_non_variant_sites(cohort, monkeypatch):
    rng, bases = random.Random(cohort.seed), reference_bases(cohort.seed)
    options = {"include_non_variant_sites": True, "annotation_group": ["AS_StandardAnnotation"]}
    lines = called(cohort, options)
    assert_agree(lines, naive_gatk.genotype(cohort.paths, None, bases, **options)[1])
    monkeypatch.setattr(sites, "_FORCED_IN_STEP", 70)
    assert called(cohort, options, cuts=sorted(rng.sample(range(1, 400), 3))) == lines

    (forced, texts), (intervals, region) = some_intervals(rng, 40), some_intervals(rng, 60)
    expected = naive_gatk.genotype(
        cohort.paths, None, bases, intervals, force_output_intervals=forced
    )
    assert_agree(called(cohort, {"force_output_intervals": texts}, region=region), expected[1])
