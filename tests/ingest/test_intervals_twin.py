"""Generated cohorts, loaded for some intervals after others, are what the twin makes of them.

GENARRAY_TEST_SEEDS sets the number of cohorts.
"""

import os
import random
from itertools import zip_longest

import pytest
from oracles import naive, naive_catalog, naive_matrix, vcf_text
from support.cohorts import make_cohort
from support.examples import output_of
from support.files import FORMS, samples_of, write_vcf
from support.repeats import write_fasta
from support.stores import NOW

import genarray
from genarray.runtime.tuning import DEFAULT_TUNING, Tuning
from genarray.workflows.init import init_workspace

SEEDS = range(int(os.environ.get("GENARRAY_TEST_SEEDS", "6")))
SMALL = Tuning(window=4, band=2, packed_band=1, short_span=4, chunk_bytes=300, gap_bytes=0)

pytestmark = pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")


def choose_region(rng, twin, lengths):
    """Its ends lie in and beside the records."""
    region = []
    for call in rng.choices(twin.records, k=rng.randint(1, 5)):
        first = rng.choice([call.pos, call.pos + 1, call.end, call.end + 1, call.pos - 3])
        first = min(max(first, 1), lengths[call.contig])
        last = min(first + rng.choice([0, 1, 4, 30, 10**5]), lengths[call.contig])
        region.append((call.contig, first, last))
    return region


def texts_of(region):
    return region and [f"{contig}:{first}-{last}" for contig, first, last in region]


def write_files(rng, folder, cohort, edition):
    """By samples. A later edition has the same records in another file."""
    found = {}
    (folder := folder / f"edition{edition}").mkdir()
    for name, text in cohort.files.items():
        text = text.replace("\n", f"\n##edition={edition}\n", 1)
        path = write_vcf(folder / f"{name}.vcf", text, rng.choice(FORMS), rng.choice([90, 5000]))
        found.setdefault(tuple(samples_of(path)), []).append(path)
    return found


def load_in_turns(rng, folder, cohort, twin, reference):
    """Returns each sample's region, with None for everything."""
    store = folder / "store"
    editions = [write_files(rng, folder, cohort, number) for number in range(3)]
    regions = {name: [] for samples in editions[0] for name in samples}
    for turn in range(rng.randint(1, 3)):
        region = None if turn and rng.random() < 0.25 else choose_region(rng, twin, cohort.contigs)
        files = editions[rng.choice([0, turn])]
        chosen = [each for each in files if not turn or rng.random() < 0.7]
        if chosen := [each for each in chosen if region or regions[each[0]] is not None]:
            genarray.add_files(
                store,
                [path for samples in chosen for path in files[samples]],
                intervals=texts_of(region),
                partitions=rng.choice([1, 1, 3]),
                _tuning=rng.choice([SMALL, DEFAULT_TUNING]),
            )
        for name in (name for samples in chosen for name in samples):
            regions[name] = None if None in (region, regions[name]) else regions[name] + region
        if not turn:
            genarray.build_catalog(store, reference)
        if rng.random() < 0.3:
            genarray.compact(store)
            genarray.vacuum(store, keep=NOW)
    return regions


def assert_same(found, expected):
    for one, other in zip_longest(found, expected):
        assert one == other


def sites_of(matrix):
    calls = zip(matrix.gt.tolist(), matrix.evidence.tolist(), strict=True)
    return [
        (
            contig,
            pos,
            tuple(alleles),
            [[n for n in gt if n != -2] * (max(gt) >= 0) for gt in gts],
            e,
        )
        for contig, pos, alleles, (gts, e) in zip(
            matrix.contig, matrix.pos.tolist(), matrix.alleles, calls, strict=True
        )
    ]


def twin_sites(sites):
    return [
        (
            site.contig,
            site.pos,
            site.alleles,
            [
                [-1 if n is None else n for n in gt] * any(n not in (None, -1) for n in gt)
                for gt in (cell.gt or [] for cell in site.cells)
            ],
            [cell.evidence for cell in site.cells],
        )
        for site in sites
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_loads_of_intervals_are_the_twin_s(tmp_path, seed):
    rng, cohort = random.Random(f"intervals {seed}"), make_cohort(seed)
    whole = naive.Store(cohort.files, cohort.contigs, cohort.samples)
    if not whole.records:
        pytest.skip("it has no record to choose intervals by")
    bases = cohort.genome.sequences()
    reference = write_fasta(tmp_path / "ref.fa", bases)
    regions = load_in_turns(rng, tmp_path, cohort, whole, reference)

    store = genarray.open(tmp_path / "store")
    contigs = [each["name"] for each in store.info()["contigs"]]
    whole = naive.Store(cohort.files, contigs, store.samples)
    twin = naive.Store(cohort.files, contigs, store.samples).load_only(regions)
    assert_same(store.calls(fields=[]).to_pylist(), twin.calls(fields=[]))
    assert_same(sites_of(store.genotypes()), twin_sites(naive_matrix.genotypes(twin)))

    expected = naive_catalog.Catalog(twin, bases).variants()
    assert_same(store.variants().drop_columns("variant_id").to_pylist(), expected)

    # Where every sample is loaded, the answer is that of the whole files.
    points = {
        (contig, pos)
        for region in filter(None, regions.values())
        for contig, *ends in region
        for end in ends
        for pos in range(max(end - 2, 1), min(end + 2, cohort.contigs[contig]) + 1)
    }
    found = sites_of(store.genotypes(positions=points))
    assert_same(found, twin_sites(naive_matrix.genotypes(twin, positions=points)))
    inside = {point for point in points if all(twin.is_loaded(s, *point) for s in store.samples)}
    assert_same(
        [site for site in found if site[:2] in inside],
        twin_sites(naive_matrix.genotypes(whole, positions=inside)),
    )

    # One load of each sample's union gives the same records. Fields may be in another order.
    once = tmp_path / "once"
    files = write_files(rng, tmp_path, cohort, 3)
    headers = [write_vcf(tmp_path / "contigs.vcf", contig_header(contigs, cohort.contigs))]
    init_workspace(once, headers)
    for samples, paths in files.items():
        genarray.add_files(once, paths, intervals=texts_of(regions[samples[0]]))
    assert [*map(genarray.open(once).intervals, store.samples)] == [
        *map(store.intervals, store.samples)
    ]
    words = "--gvcf", "-f", reference, "-H"
    texts = (output_of(tmp_path, "view", each, *words) for each in (tmp_path / "store", once))
    for one, other in zip_longest(*map(vcf_text.records, texts)):
        assert not vcf_text.differences(one, other)


def contig_header(names, lengths):
    lines = "".join(f"##contig=<ID={name},length={lengths[name]}>\n" for name in names)
    return f"##fileformat=VCFv4.3\n{lines}#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
