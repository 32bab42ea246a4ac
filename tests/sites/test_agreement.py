"""On generated cohorts, every way to read genotypes agrees with the others and with one twin.

GENARRAY_TEST_SEEDS sets the number of cohorts.
"""

import os
import random
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest
from pathlib import Path

import pytest
from oracles import naive, naive_catalog, naive_matrix, naive_plink, naive_view, vcf_text
from oracles.naive_catalog import ZYGOSITIES, normalised, zygosity
from oracles.naive_matrix import DELETION, Reading, deleting_slots
from support.cohorts import choose_minimums, make_cohort
from support.examples import flags, output_of, plink_rows
from support.files import write_loader, write_vcf
from support.repeats import write_fasta
from support.routes import offsets_of

import genarray
from genarray.runtime.tuning import DEFAULT_TUNING, Tuning

SEEDS = range(100, 100 + int(os.environ.get("GENARRAY_TEST_SEEDS", "12")))
TINY = Tuning(
    window=4,
    band=2,
    packed_band=1,
    short_span=4,
    mark_bytes=1,
    step_bytes=1,
    slice_calls=1,
    page_rows=5,
)
COUNTS = ("AC", "AN", "AF")

pytestmark = pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")


@dataclass
class Query:
    """`region` is in the twin's form."""

    region: list | None
    samples: list
    minimums: dict
    rule: str = "record"

    @property
    def texts(self):
        return self.region and [f"{contig}:{first}-{last}" for contig, first, last in self.region]

    @property
    def keywords(self):
        return {"samples": self.samples, "regions_overlap": self.rule, **self.minimums}

    @property
    def words(self):
        region = ["-r", ",".join(self.texts)] if self.region else []
        return [*region, *flags(self.keywords | {"samples": ",".join(self.samples)})]


@dataclass
class Case:
    folder: Path
    twin: naive.Store
    bases: dict
    partitions: int
    queries: list

    @property
    def fields(self):
        return [key for key in ("DP", "GQ") if f"FORMAT/{key}" in self.twin.fields]

    @property
    def store(self):
        return genarray.open(self.folder / "cut/workspace")

    def reading(self, query):
        return Reading(self.twin, query.samples, **query.minimums)

    def sites(self, query):
        return naive_matrix.genotypes(self.twin, query.region, fields=self.fields, **query.keywords)

    def text(self, query, *words, layout="cut"):
        store = self.folder / layout / "workspace"
        return output_of(self.folder, "view", store, "-H", *query.words, *words)

    def gvcf_text(self, query, layout="cut"):
        return self.text(query, "--gvcf", "-f", self.folder / "ref.fa", layout=layout)

    def records(self, text):
        """With only the FORMAT fields that the twin is asked for."""
        records, keys = list(vcf_text.records(text)), {"GT", "phased", *self.fields}
        for record in records:
            record["calls"] = [{key: c[key] for key in c.keys() & keys} for c in record["calls"]]
        return records


def choose_queries(rng, twin, lengths):
    yield Query(None, twin.samples, {})
    # One file's samples, for which its own counts may stand.
    one_file = rng.choice([call.file_samples for call in twin.records] or [twin.samples])
    yield Query(None, rng.sample(one_file, len(one_file)), choose_minimums(rng, twin.fields))
    variants = [call for call in twin.records if not call.is_block]
    for rule in ("record", "pos") if variants else ():
        region = []
        for call in rng.choices(variants, k=3):
            first = min(call.pos + rng.choice([0, 1, 3]), lengths[call.contig])
            last = min(first + rng.choice([0, 2, 30]), lengths[call.contig])
            region.append((call.contig, first, last))
        samples = rng.sample(
            twin.samples, rng.randint(len(twin.samples) // 2 + 1, len(twin.samples))
        )
        yield Query(region, samples, choose_minimums(rng, twin.fields), rule)


@pytest.fixture(
    scope="module",
    params=[pytest.param(s, marks=pytest.mark.xdist_group(f"agreement{s}")) for s in SEEDS],
)
def case(request, tmp_path_factory):
    """The cohort is stored twice: plainly, and in small pieces with cuts inside its records."""
    rng, cohort = random.Random(f"agreement {request.param}"), make_cohort(request.param)
    folder, bases = tmp_path_factory.mktemp("agreement"), cohort.genome.sequences()
    twin, offsets = (
        naive.Store(cohort.files, cohort.contigs, cohort.samples),
        offsets_of(cohort.contigs),
    )
    paths = [write_vcf(folder / f"{name}.vcf", text) for name, text in cohort.files.items()]
    inside = [offsets[call.contig] + call.pos for call in twin.records if call.end > call.pos]
    begins = sorted({0, *rng.sample(inside, min(len(inside), 2))})
    genarray.load_files(write_loader(folder / "plain", paths, cohort.contigs))
    genarray.load_files(write_loader(folder / "cut", paths, cohort.contigs, begins), _tuning=TINY)
    reference = write_fasta(folder / "ref.fa", bases)
    genarray.build_catalog(folder / "cut/workspace", reference, _tuning=TINY)
    return Case(folder, twin, bases, len(begins), [*choose_queries(rng, twin, cohort.contigs)])


def assert_same(found, expected, query):
    for one, other in zip_longest(found, expected):
        assert not vcf_text.differences(one, other), ((one or other)["pos"], query)


def with_info(record, keys):
    return record | {"info": {key: record["info"][key] for key in record["info"].keys() & keys}}


def genotypes_of(matrix):
    """For each site, each sample's alleles, with None for a missing one; [] if all are."""
    return [
        [
            [index if index >= 0 else None for index in gt if index != -2] * (max(gt) >= 0)
            for gt in row
        ]
        for row in matrix.gt.tolist()
    ]


def test_view_and_genotypes_are_the_twin_s(case):
    for query in case.queries:
        viewed = [with_info(record, COUNTS) for record in case.records(case.text(query))]
        expected = [naive_view.record(case.reading(query), site) for site in case.sites(query)]
        assert_same(viewed, expected, query)

        matrix = case.store.genotypes(query.texts, **query.keywords)
        places = zip(matrix.contig, matrix.pos.tolist(), matrix.alleles, strict=True)
        assert list(places) == [(r["contig"], r["pos"], (r["ref"], *r["alt"])) for r in viewed]
        assert genotypes_of(matrix) == [[c.get("GT", []) for c in r["calls"]] for r in viewed]


def split_gvcf(case, query):
    """The records of sites, those between them, and the positions of all sites in the store."""
    reading = case.reading(query)
    calls = [call for call in case.twin.records if call.sample in query.samples]
    starts = {(call.contig, call.pos) for call in calls if not reading.is_block(call)}
    records = case.records(case.gvcf_text(query))
    places = [(case.twin.contigs.index(record["contig"]), record["pos"]) for record in records]
    assert places == sorted(places)
    return (
        [record for record in records if (record["contig"], record["pos"]) in starts],
        [record for record in records if (record["contig"], record["pos"]) not in starts],
        starts,
    )


def test_the_gvcf_has_view_s_sites(case):
    for query in case.queries:
        viewed = [with_info(r, {"END", *COUNTS}) for r in case.records(case.text(query))]
        found = [with_info(r, {"END", *COUNTS}) for r in split_gvcf(case, query)[0]]
        assert len(found) == len(viewed), query
        for record, plain, site in zip(found, viewed, case.sites(query), strict=True):
            # Only an uncalled <NON_REF>, and its place in the counts, may be added.
            counts = {key: record["info"].get(key, [])[: len(plain["alt"])] for key in ("AC", "AF")}
            record["info"] = vcf_text.present(record["info"] | counts)
            record["alt"] = [alt.replace("<*>", "<NON_REF>") for alt in record["alt"]]
            plain["alt"] = naive_view.gvcf_alts(site)
        assert_same(found, viewed, query)


def end_of(record):
    return record["info"].get("END", [record["pos"]])[0]


def turning_points(case, query, between):
    """Every position at which the twin's answer or the gVCF's can change, and those beside them."""
    points = {(contig, pos) for contig, *ends in query.region or () for pos in ends}
    points |= {(r["contig"], pos) for r in between for pos in (r["pos"], end_of(r))}
    for call in case.twin.records:
        points |= {(call.contig, p) for p in (*range(call.pos, call.pos + len(call.ref)), call.end)}
    near = {(contig, pos + step) for contig, pos in points for step in (-1, 0, 1)}
    return {(contig, pos) for contig, pos in near if 1 <= pos <= len(case.bases[contig])}


def test_the_gvcf_has_the_twin_s_calls_at_every_other_position(case):
    for query in case.queries:
        reading, (_, between, starts) = case.reading(query), split_gvcf(case, query)
        positions = turning_points(case, query, between)
        arguments = {"samples": query.samples, "fields": case.fields, **query.minimums}
        sites = naive_matrix.genotypes(case.twin, positions=positions, **arguments)
        for site in sites:
            contig, pos = site.contig, site.pos
            found = [r for r in between if r["contig"] == contig and r["pos"] <= pos <= end_of(r)]
            expected = None
            if (contig, pos) not in starts and naive.overlaps(query.region, contig, pos, pos):
                base = case.bases[contig][(found[0]["pos"] if found else pos) - 1]
                expected = naive_view.between_sites(reading, site, base)
            assert len(found) == bool(expected), (pos, query)
            if expected:
                assert not vcf_text.differences(found[0], expected), (pos, query)
                if is_under_deleted_bases(site):
                    assert found[0]["pos"] == end_of(found[0]), (pos, query)

        by_position = {(site.contig, site.pos): site for site in sites}
        for one, other in pairwise(between):
            if (one["contig"], end_of(one) + 1) == (other["contig"], other["pos"]):
                pair = [by_position[other["contig"], other["pos"] - step] for step in (1, 0)]
                assert may_part(case, query, *pair), (other["pos"], query)


def is_under_deleted_bases(site):
    sources = [s for s in site.sources if s and s.evidence == DELETION and not s.is_masked]
    return any(a.isalpha() for s in sources for a in deleting_slots(s.call, site.pos).values())


def may_part(case, query, one, other):
    """Whether neighbouring positions have a reason to be in two records."""
    if any(cell.evidence == DELETION for cell in one.cells + other.cells):
        return True
    return any(
        other.pos in (call.pos, call.pos + 1, call.pos + len(call.ref), call.end + 1)
        for call in case.twin.records
        if call.sample in query.samples and call.contig == other.contig
    )


def test_steps_bands_and_partitions_change_no_byte(case, monkeypatch):
    queries = case.queries[::2]
    expected = [(case.text(q, layout="plain"), case.gvcf_text(q, "plain")) for q in queries]
    # A command takes no tuning.
    for key in ("step_bytes", "slice_calls"):
        monkeypatch.setitem(vars(DEFAULT_TUNING), key, getattr(TINY, key))
    assert [(case.text(query), case.gvcf_text(query)) for query in queries] == expected


def test_plink_is_the_twin_s_and_its_shards_have_each_variant_once(case, tmp_path):
    for number, query in enumerate(case.queries):
        sites = case.sites(replace(query, rule="record"))
        expected = naive_plink.variants(sites, query.region, query.rule)
        for name, ranks in [("whole", [None]), ("shard", range(case.partitions))]:
            output, rows = tmp_path / f"{name}{number}", []
            for rank in ranks:
                paths = case.store.export("plink", output, query.texts, rank=rank, **query.keywords)
                rows += plink_rows(paths)
            assert sorted(rows, key=str) == sorted(expected, key=str), (name, query)


def catalog_zygosities(case, query):
    """By variant and sample, from `carriers`; and the rows of `variants`."""
    rows = case.store.variants(query.texts, query.samples, **query.minimums).to_pylist()
    by_id = {r["variant_id"]: (r["contig"], r["pos"], r["ref"], r["alt"], r["end"]) for r in rows}
    found = {variant: {} for variant in by_id.values()}
    if rows:
        table = case.store.carriers([*by_id], query.samples, zygosity=ZYGOSITIES, **query.minimums)
        assert len(table) == len(rows) * len(query.samples)
        for row in table.to_pylist():
            assert row["zygosity"] != "no_gt" or row["gt"] is None
            kind = row["zygosity"].replace("no_gt", "no_call")
            found[by_id[row["variant_id"]]][row["sample"]] = kind
    return found, rows


def test_variants_and_carriers_are_the_twin_s_and_agree_with_the_matrix(case):
    twin = naive_catalog.Catalog(case.twin, case.bases)
    for query in case.queries:
        reading, (found, rows) = case.reading(query), catalog_zygosities(case, query)
        expected = twin.variants(query.region, query.samples, **query.minimums)
        assert [{key: row[key] for key in row.keys() - {"variant_id"}} for row in rows] == expected
        for (variant, kinds), row in zip(found.items(), rows, strict=True):
            assert Counter(kinds.values()) == Counter({kind: row[kind] for kind in ZYGOSITIES})
            assert kinds == {
                sample: zygosity(*twin.genotype_of(reading, (*variant, 0), sample))
                for sample in query.samples
            }, (variant, query)
        for variant, kinds in matrix_zygosities(case, query, twin):
            assert found.get(variant, kinds) == kinds, (variant, query)


def matrix_zygosities(case, query, twin):
    """Of the variants whose position has one site, and no record that normalising moved there."""
    matrix = case.store.genotypes(samples=query.samples, **query.minimums)
    places = list(zip(matrix.contig, matrix.pos.tolist(), strict=True))
    moved = {
        variant[:2]
        for variant, by_sample in twin.spellings.items()
        if any(call.pos != variant[1] for each in by_sample.values() for call, _ in each)
    }
    for place, (ref, *alts), calls in zip(places, matrix.alleles, matrix.gt.tolist(), strict=True):
        if places.count(place) > 1 or place in moved:
            continue
        variants = [normalised(case.bases, *place, None, ref, alt) for alt in alts]
        for allele, variant in enumerate(variants, 1):
            if variant and variant[:2] == place and variants.count(variant) == 1:
                kinds = [zygosity([n for n in gt if n != -2], allele) for gt in calls]
                yield variant, dict(zip(query.samples, kinds, strict=True))
