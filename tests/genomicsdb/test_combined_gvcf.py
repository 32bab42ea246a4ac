"""On generated cohorts, the GenomicsDB-style combined gVCF equals its slow twin's."""

import json
import os
import random
from itertools import zip_longest

import pytest
from oracles import naive, naive_genomicsdb, vcf_text
from support.cohorts import make_cohort
from support.files import vid_mapping, write_loader, write_vcf
from support.repeats import write_fasta
from support.routes import offsets_of

import genarray
from genarray.runtime.tuning import Tuning

SEEDS = range(int(os.environ.get("GENARRAY_TEST_SEEDS", "12")))
TUNINGS = [
    Tuning(),
    Tuning(
        window=4, band=2, packed_band=1, short_span=4, mark_bytes=1, step_bytes=1, slice_calls=1
    ),
    Tuning(window=64, band=1, mark_bytes=200, step_bytes=2000, slice_calls=20),
]
NUMERIC = [f"FORMAT/{key}" for key in ("DP", "GQ", "MIN_DP", "AD", "PL", "GP", "VAF", "SB")]

pytestmark = pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")


def choose_ranges(rng, twin, lengths):
    """Sorted, with a gap between each two, and with their ends near those of records."""
    region = []
    for contig, length in lengths.items():
        near = {pos for c in twin.records if c.contig == contig for pos in (c.pos + 1, c.end)}
        near = sorted(pos for pos in near | {1, length} if pos <= length)
        ends = sorted(rng.sample(near, min(len(near), rng.choice([2, 4, 6]))))
        pairs = zip(ends[::2], ends[1::2], strict=False)
        region += [(contig, first, max(first, last - 1)) for first, last in pairs]
    return region


@pytest.mark.parametrize("seed", SEEDS)
def test_the_combined_gvcf_is_the_twin_s(tmp_path, seed):
    rng, cohort = random.Random(f"genomicsdb {seed}"), make_cohort(seed)
    twin = naive.Store(cohort.files, cohort.contigs, cohort.samples)
    bases, offsets = cohort.genome.sequences(), offsets_of(cohort.contigs)
    cuts = [offsets[c.contig] + c.pos for c in rng.sample(twin.records, min(len(twin.records), 2))]
    paths = [write_vcf(tmp_path / f"{name}.vcf", text) for name, text in cohort.files.items()]
    loader = write_loader(tmp_path, paths, cohort.contigs, sorted({0, *cuts}))
    genarray.load_files(loader, _tuning=TUNINGS[seed % 3])

    # MQ has the median by default.
    operations = {"INFO/MQ": "median", "INFO/MinDP": rng.choice(["sum", "median"])}
    vid_fields = {
        "ID": {"type": "char", "length": "VAR"},
        "MinDP": {"vcf_field_class": ["INFO"], "type": "int"}
        | {"VCF_field_combine_operation": operations["INFO/MinDP"]},
    }
    vid = vid_mapping(cohort.contigs) | {"fields": vid_fields}
    (tmp_path / "query_vid.json").write_text(json.dumps(vid))
    fields = [name for name in NUMERIC if name in twin.fields]
    keys = {"GT", *(name.removeprefix("FORMAT/") for name in fields)}
    query = {
        "reference_genome": str(write_fasta(tmp_path / "ref.fa", bases)),
        "vid_mapping_file": str(tmp_path / "query_vid.json"),
        "produce_FILTER_field": True,
    }
    region = [(contig, 1, length) for contig, length in cohort.genome.lengths.items()]
    samples = twin.samples
    for turn, (gt, least_pl) in enumerate([(True, False), (True, True), (False, False)] * 2):
        if turn > 1:
            region = choose_ranges(rng, twin, cohort.genome.lengths)
            samples = [name for name in twin.samples if rng.random() < 0.6] or twin.samples[:1]
        query |= {
            "query_contig_intervals": [{"contig": c, "begin": a, "end": b} for c, a, b in region],
            "query_sample_names": samples,
            "produce_GT_field": gt,
            "produce_GT_with_min_PL_value_for_spanning_deletions": least_pl,
        }
        texts = genarray.Query(query, loader, _tuning=rng.choice(TUNINGS)).texts("gvcf")
        found = list(vcf_text.records(b"".join(texts).decode()))
        for record in found:
            record["calls"] = [{key: c[key] for key in c.keys() & keys} for c in record["calls"]]
        expected = naive_genomicsdb.combined(
            twin, bases, region, samples, fields, operations, gt, least_pl
        )
        for one, other in zip_longest(found, expected):
            assert not vcf_text.differences(one, other), (turn, (one or other)["pos"], samples)
