"""Merging or cutting stores gives the answers of loading the same files.

GENARRAY_TEST_SEEDS sets the number of cohorts.
"""

import os
import random
import re
from types import SimpleNamespace

import pytest
from oracles import naive
from support import joint_cohorts, routes
from support.cohorts import make_cohort
from support.examples import output_of
from support.files import samples_of, write_vcf
from support.joint_runs import CONFIGS, genotyped, rows_of
from support.repeats import write_fasta
from support.small_cohort import assert_same

import genarray

SEEDS = int(os.environ.get("GENARRAY_TEST_SEEDS", "6"))
ROUTES = ["files", "appends", "rows", "split", "streams"]

pytestmark = pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")


def load_site(rng, folder, cohort, files, route):
    """With contigs in an order of its own."""
    folder.mkdir()
    contigs = dict(rng.sample(list(cohort.contigs.items()), len(cohort.contigs)))
    twin = naive.Store(cohort.files, cohort.contigs, cohort.samples)
    case = SimpleNamespace(folder=folder, contigs=contigs, tuning=routes.choose_sizes(rng, files))
    case.landmarks = routes.find_landmarks(twin, contigs)
    names = {name for each in files for name in cohort.samples if name.startswith(each[:2])}
    return getattr(routes, f"load_{route}")(rng, case, files, [*range(len(names))])


def answers(folder, store, contigs, samples, reference, with_info=True):
    """A contig at a time, since their order depends on the files that came first."""
    opened, words = genarray.open(store), ["-H", "-s", ",".join(samples)]
    genarray.build_catalog(store, reference)
    known = {each["name"] for each in opened.info()["contigs"]}
    for contig in (each for each in contigs if each in known):
        for call in opened.calls(contig, samples).to_pylist():
            if not with_info:
                call = {key: value for key, value in call.items() if not key.startswith("INFO/")}
            yield call
        fields = ",".join(sorted(f["key"] for f in opened.info()["fields"] if f["key"][0] == "F"))
        for more in [], ["--gvcf", "-f", reference]:
            more += ["--fields", fields] * bool(fields)
            text = output_of(folder, "view", store, "-r", contig, *words, *more)
            for cells in (line.split("\t") for line in text.splitlines()):
                items = [e for e in cells[7].split(";") if with_info or re.match("END=|A[CN]=", e)]
                yield [*cells[:7], sorted({*items} - {"."}), *cells[8:]]
        for row in genarray.open(store).variants(contig, samples).to_pylist():
            yield {key: value for key, value in row.items() if key not in ("variant_id", "seen")}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_merging_or_cutting_equals_loading_the_files(tmp_path, seed):
    rng, cohort = random.Random(f"merge {seed}"), make_cohort(7000 + seed)
    # A sample's files, and a file's samples, share their first two letters.
    owners = list(dict.fromkeys(name[:2] for name in cohort.files))
    cut = rng.randint(1, len(owners))
    sites = [
        load_site(
            rng,
            tmp_path / f"site{number}",
            cohort,
            {name: text for name, text in cohort.files.items() if name[:2] in own},
            ROUTES[(seed + 2 * number) % len(ROUTES)],
        )
        for number, own in enumerate(filter(None, [owners[:cut], owners[cut:]]))
    ]
    paths = [write_vcf(tmp_path / f"{name}.vcf", text) for name, text in cohort.files.items()]
    reference = write_fasta(tmp_path / "ref.fa", cohort.genome.sequences())
    contigs = cohort.genome.lengths

    def assert_equal(samples, intervals, options):
        name = "all" if samples is None else "cut"
        merged, loaded = tmp_path / f"merged-{name}", tmp_path / f"loaded-{name}"
        options = {"partitions": rng.randint(1, 4), "intervals": intervals} | options
        for some in [sites] if samples or rng.random() < 0.5 else sites:
            genarray.add_files(merged, some, samples=samples, **options)
        assert not genarray.add_files(merged, sites, samples=samples, **options).loaded
        samples = [each for each in cohort.samples if each in (samples or cohort.samples)]
        own = [path for path in paths if {*samples_of(path)} & {*samples}]
        genarray.add_files(loaded, own, intervals=intervals)
        assert genarray.open(merged).samples == samples
        is_whole = all({*samples_of(path)} <= {*samples} for path in own)
        asked = rng.sample(samples, rng.randint(1, len(samples))) if seed % 2 else samples
        found, expected = (
            answers(tmp_path, each, contigs, asked, reference, is_whole)
            for each in (merged, loaded)
        )
        assert_same(found, expected)
        assert genarray.verify(merged).problems == []

    assert_equal(None, None, {"_tuning": routes.choose_sizes(rng, cohort.files)})
    samples = rng.sample(cohort.samples, rng.randint(1, len(cohort.samples)))
    twin = naive.Store(cohort.files, cohort.contigs, cohort.samples)
    calls = [call for call in twin.records if call.sample in samples]
    near = [f"{c.contig}:{c.end}-{c.end + rng.choice([0, 9])}" for c in calls if c.end >= c.pos]
    intervals = rng.choices(near, k=4) if near and rng.random() < 0.6 else None
    assert_equal(samples, intervals, {"_tuning": routes.choose_sizes(rng, cohort.files)})


@pytest.mark.parametrize("method", CONFIGS)
def test_joint_genotyping_gives_the_same_records(tmp_path, method):
    make = joint_cohorts.gatk_cohort if method == "gatk" else joint_cohorts.deepvariant_cohort
    paths, rng = make(tmp_path, 3), random.Random(method)
    reference = write_fasta(tmp_path / "ref.fa", joint_cohorts.reference_bases(3))
    half = len(paths) // 2
    genarray.add_files(tmp_path / "a", paths[:half], partitions=2)
    genarray.add_files(tmp_path / "b", paths[half:], partitions=3)
    genarray.add_files(tmp_path / "a", tmp_path / "b")
    kept = sorted(rng.sample(range(len(paths)), half + 1))
    samples = [samples_of(paths[each])[0] for each in kept]
    genarray.add_files(tmp_path / "cut", tmp_path / "a", samples=samples, partitions=2)

    def records(store):
        options = {"reference": reference, "config": CONFIGS[method]}
        return rows_of(genotyped(store, store.with_suffix(".vcf"), **options))

    for store, files in ("a", paths), ("cut", [paths[each] for each in kept]):
        genarray.add_files(tmp_path / f"{store}-loaded", files)
        assert records(tmp_path / store) == records(tmp_path / f"{store}-loaded") != []
    if method != "gatk":
        with pytest.raises(genarray.QueryError, match="is DeepVariant's"):
            genotyped(tmp_path / "cut", tmp_path / "refused.vcf", reference=reference)
