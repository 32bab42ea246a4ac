"""The slow twins against small cases worked out from docs/genotypes.md."""

import subprocess
from collections import Counter

import pytest
from support.cohorts import make_cohort
from support.examples import UPSTREAM

from oracles import naive
from oracles.naive_matrix import (
    DELETION,
    NONE,
    RECORD,
    REFERENCE,
    Cell,
    Reading,
    deleting_slots,
    genotype_order,
    genotypes,
    is_symbolic,
)

HEADER = """\
##INFO=<ID=END,Number=1,Type=Integer>
##INFO=<ID=DP,Number=1,Type=Integer>
##INFO=<ID=AF,Number=.,Type=Float>
##INFO=<ID=NOTE,Number=1,Type=String>
##FORMAT=<ID=GT,Number=1,Type=String>
##FORMAT=<ID=DP,Number=1,Type=Integer>
##FORMAT=<ID=GQ,Number=1,Type=Integer>
##FORMAT=<ID=MIN_DP,Number=1,Type=Integer>
##FORMAT=<ID=AD,Number=R,Type=Integer>
##FORMAT=<ID=PL,Number=G,Type=Integer>
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"""


def store_of(**files):
    """A file's name has a letter for each sample; a record is `POS REF ALT INFO FORMAT ...`."""
    texts = {}
    for name, records in files.items():
        lines = [HEADER + "\t".join(name)]
        for record in records:
            pos, ref, alt, *rest = record.split()
            lines.append("\t".join(["c", pos, ".", ref, alt, ".", ".", *rest]))
        texts[name] = "\n".join(lines)
    return naive.Store(texts, ["c"], "".join(files))


def summary(sites):
    return [(site.pos, site.alleles, [cell.gt for cell in site.cells]) for site in sites]


def values(site, name):
    return [cell.fields[name] for cell in site.cells]


def test_a_row_of_calls():
    store = store_of(A=["5 ac A,* AF=0.1,.;NOTE=a,b;NEW;WORD=7 GT:AD:DP 0|.:3,.,4"])
    assert store.calls() == [
        {
            "sample": "A",
            "contig": "c",
            "pos": 5,
            "end": 6,
            "id": None,
            "ref": "ac",
            "alt": ["A", "*"],
            "qual": None,
            "filter": [],
            "gt": [0, -1],
            "phased": True,
            "INFO/END": None,
            "INFO/DP": None,
            "INFO/AF": [0.10000000149011612, None],
            "INFO/NOTE": "a,b",
            "INFO/NEW": True,
            "INFO/WORD": "7",
            "FORMAT/DP": None,
            "FORMAT/GQ": None,
            "FORMAT/MIN_DP": None,
            "FORMAT/AD": [3, None, 4],
            "FORMAT/PL": None,
        }
    ]


def test_calls_overlap_once_and_follow_the_samples_given():
    store = store_of(
        A=["1 A <*> END=9 GT 0/0", "4 TT T END=2 GT 0/1", "4 T C . GT 0/1"],
        B=["4 T <DEL> END=20 GT 1", "21 G C . GT 1"],
    )
    rows = store.calls([("c", 9, 20), ("c", 5, 9)], ["B", "A"])
    assert [(row["sample"], row["pos"], row["end"]) for row in rows] == [
        ("A", 1, 9),
        ("B", 4, 20),
        ("A", 4, 5),
    ]


def test_one_record_with_several_values_makes_a_list_throughout():
    store = store_of(A=["1 A C DP=9 DP 3"], B=["1 A C . DP 4,5"])
    assert [row["FORMAT/DP"] for row in store.calls(fields=["DP"])] == [[3], [4, 5]]


def test_the_widest_type_wins():
    first = HEADER + "A\nc\t1\t.\tA\tC\t.\t.\tDP=9\tGT\t0"
    second = HEADER.replace("DP,Number=1,Type=Integer", "DP,Number=1,Type=String") + "B"
    store = naive.Store({"A": first, "B": second}, ["c"], "AB")
    assert store.calls(fields=["INFO/DP"])[0]["INFO/DP"] == "9"


def test_merging_extends_alts_and_remaps_fields():
    store = store_of(
        A=["5 a g,<NON_REF> AF=0.5,0 GT:AD:PL 0/1:10,11,1:0,1,2,3,4,5"],
        B=["5 ACT A AF=1 GT:AD:PL 1:2,20:90,0"],
        C=["1 T <*> END=9 GT:AD:PL 0/0:.:0,30,300"],
        D=["6 C <*> END=9 GT 0/0"],
    )
    (site,) = genotypes(store, fields=["AD", "PL", "AF"])
    assert summary([site]) == [(5, ("ACT", "GCT", "A"), [[0, 1], [2], [0, 0], None])]
    assert [cell.evidence for cell in site.cells] == [RECORD, RECORD, REFERENCE, NONE]
    assert values(site, "AF") == [[0.5, 0], [None, 1], None, None]
    assert values(site, "AD") == [[10, 11, 1], [2, None, 20], None, None]
    assert values(site, "PL") == [
        [0, 1, 2, 3, 4, 5],
        [90, None, 0],
        [0, 30, 300, 30, 300, 300],
        None,
    ]


def test_triploid_likelihoods_follow_swapped_alleles():
    assert genotype_order(3, 2) == [(0, 0), (0, 1), (1, 1), (0, 2), (1, 2), (2, 2)]
    store = store_of(A=["5 A C . GT 0/1"], B=["5 A G,C . GT:PL .:0,1,2,3,4,5,6,7,8,9"])
    (site,) = genotypes(store, fields=["PL"])
    assert values(site, "PL") == [None, [0, 4, 7, 9, 1, 5, 8, 2, 6, 3]]


def test_a_group_prefers_the_site_with_its_alt():
    store = store_of(
        A=["5 A C . GT 0/1", "5 A G . GT 0/1"], B=["5 A G . GT 1/1"], C=["5 A T . GT 1"]
    )
    assert summary(genotypes(store)) == [
        (5, ("A", "C", "T"), [[0, 1], None, [2]]),
        (5, ("A", "G"), [[0, 1], [1, 1], None]),
    ]
    store = store_of(AB=["5 A C . GT 0 1", "5 A G . GT 1 0"], C=["5 A T . GT 1", "5 AT GT . GT 1"])
    assert summary(genotypes(store)) == [
        (5, ("A", "C", "T"), [[0], [1], [2]]),
        (5, ("AT", "GT"), [[1], [0], [1]]),
    ]
    store = store_of(A=["5 A <DEL> END=7 GT 1"], B=["5 A G,<DEL> END=9 GT 1"], C=["5 AT GT . GT 1"])
    assert summary(genotypes(store)) == [
        (5, ("A", "<DEL>"), [[1], None, None]),
        (5, ("A", "G", "<DEL>"), [None, [1], None]),
        (5, ("AT", "GT"), [None, None, [1]]),
    ]


def test_a_joint_file_comes_back_as_its_records():
    store = store_of(AB=["5 A C . GT 0/1 ./.", "5 A C . GT 0/0 1/1", "7 G . . GT 0/0 0/0"])
    assert summary(genotypes(store)) == [
        (5, ("A", "C"), [[0, 1], [-1, -1]]),
        (5, ("A", "C"), [[0, 0], [1, 1]]),
        (7, ("G",), [[0, 0], [0, 0]]),
    ]


def test_records_with_unrelated_refs_stay_apart():
    store = store_of(A=["5 N <DUP> END=9 GT 1"], B=["5 A C . GT 1"])
    assert [site.alleles for site in genotypes(store)] == [("N", "<DUP>"), ("A", "C")]


def test_a_deletion_beats_a_later_block():
    store = store_of(
        A=["3 GCAT G,TCAT,<NON_REF> . GT:AD 2|1:1,2,3,4", "4 C <NON_REF> END=9 GT 0/0"],
        B=["5 A T . GT 0/1"],
    )
    (site,) = genotypes(store, [("c", 4, 9)], fields=["AD"], regions_overlap="pos")
    assert summary([site]) == [(5, ("A", "T", "*"), [[-1, 2], [0, 1]])]
    assert (site.cells[0].evidence, site.cells[0].phased) == (DELETION, True)
    assert values(site, "AD") == [[1, 4, 2], None]


@pytest.mark.parametrize(
    ("record", "removed"),
    [
        ("1 GCAT G .", [2, 3, 4]),
        ("1 GCAT GAT .", [2]),
        ("1 GCAT GC .", [3, 4]),
        ("1 GAAA GAA .", [2]),
        ("1 GCAT T .", [2, 3, 4]),
        ("1 GCAT TTTT .", []),
        ("1 GCA * .", [2, 3]),
        ("1 G <DEL:ME> END=3", [2, 3]),
        ("1 G <DUP> END=3", []),
    ],
)
def test_what_a_deletion_removes(record, removed):
    sites = genotypes(store_of(A=[f"{record} GT 0/1"]), positions=[("c", p) for p in range(1, 7)])
    assert [site.pos for site in sites if site.cells[0].evidence == DELETION] == removed


def test_positions_without_variants():
    store = store_of(
        A=["1 G . END=9 GT ./.", "2 CA C . GT 0/0"],
        B=["4 T <*> END=5 GT 0/1"],
    )
    assert summary(genotypes(store, positions=[("c", pos) for pos in (10, 5, 3, 1, 3)])) == [
        (1, ("G",), [[-1, -1], None]),
        (3, ("A",), [[0, 0], None]),
        (5, ("N", "<*>"), [[-1, -1], [0, 1]]),
        (10, ("N",), [None, None]),
    ]


def test_a_star_record_is_a_block_unless_a_chosen_sample_calls_it():
    store = store_of(
        AB=["1 G * END=9 GT:AD 0|0:8,1 0|1:4,4"], C=["2 CAT C . GT 1"], D=["3 A T . GT 1"]
    )
    assert [site.pos for site in genotypes(store)] == [1, 2, 3]
    sites = genotypes(store, samples=["A", "C", "D"], fields=["AD"])
    assert summary(sites) == [
        (2, ("CAT", "C"), [[0, 0], [1], None]),
        (3, ("A", "T", "*"), [[0, 0], [2], [1]]),
    ]
    assert values(sites[1], "AD")[0] == [8, None, None]


def test_a_masked_call_keeps_its_ploidy_its_fields_and_its_evidence():
    store = store_of(A=["1 G <*> END=9 GT:DP:GQ 0|0|0:4:0"], B=["5 A T . GT:DP:GQ 0|1:0:0"])
    (site,) = genotypes(store, fields=["DP"])
    assert site.cells == [
        Cell(REFERENCE, [-1, -1, -1], False, {"DP": 4}),
        Cell(RECORD, [0, 1], True, {"DP": 0}),
    ]
    assert genotypes(store, min_dp=1)[0].cells[1].gt == [-1, -1]


@pytest.mark.parametrize(("records", "minimums", "expected"), UPSTREAM.values(), ids=UPSTREAM)
def test_what_upstream_records_say(records, minimums, expected):
    store = store_of(A=records, B=["8 A C . GT:DP:GQ 0/1:30:99"])
    site = genotypes(store, **minimums)[-1]
    cell = site.cells[0]
    alleles = [site.alleles[index] if index >= 0 else "." for index in cell.gt or [-1, -1]]
    assert ("|" if cell.phased else "/").join(alleles) == expected
    assert ("*" in site.alleles) == ("*" in expected)


def test_a_region_has_the_sites_that_reach_it():
    store = store_of(A=["2 CATG C . GT 1", "2 C T . GT 1", "5 G A . GT 1"], B=["2 C G . GT 1"])
    assert summary(genotypes(store, [("c", 4, 4), ("c", 5, 6)])) == [
        (2, ("CATG", "C", "GATG"), [[1], [2]]),
        (5, ("G", "A"), [[1], None]),
    ]
    assert [site.pos for site in genotypes(store, [("c", 4, 6)], regions_overlap="pos")] == [5]


def test_generated_cohorts_often_have_each_hard_case():
    cohorts = Counter()
    for seed in range(12):
        cohort = make_cohort(seed)
        store = naive.Store(cohort.files, cohort.contigs, cohort.samples)
        cohorts.update({kind for site in genotypes(store) for kind in hard_cases(store, site)})
    assert len(cohorts) == 7 and min(cohorts.values()) >= 3, cohorts


def hard_cases(store, site):
    for sample, source in zip(store.samples, site.sources, strict=True):
        own = [c for c in store.records if (c.sample, c.contig) == (sample, site.contig)]
        upstream = [call for call in own if call.pos < site.pos <= call.end]
        if source and source.evidence == RECORD:
            continue
        if source and source.is_masked:
            yield "GQ 0" if Reading(store).gq(source.call) == 0 else "depth 0"
        if source and source.evidence == REFERENCE and source.call.alt == ["*"]:
            yield "a block with `*`"
        if len(deletions := {c.pos: c for c in upstream if deleting_slots(c, site.pos)}) > 1:
            yield "two deletions", all(call.phased for call in deletions.values())
        for call in upstream:
            if is_symbolic(call) and set(call.gt or []) == {0}:
                yield "0/0 at a breakend" if "]" in "".join(call.alt) else "0/0 at a symbol"


@pytest.mark.parametrize("seed", range(10))
def test_bcftools_reads_generated_files_as_the_twin_does(seed, program):
    cohort = make_cohort(seed)
    for name, text in cohort.files.items():
        query = [program("bcftools"), "query", "-f", "%CHROM %POS %END %REF %ALT\n", "-"]
        found = subprocess.run(query, input=text, capture_output=True, encoding="utf-8", check=True)
        records = naive.Store({name: text}, cohort.contigs, []).records
        assert found.stdout.splitlines() == [
            f"{call.contig} {call.pos} {call.end} {call.ref} {','.join(call.alt) or '.'}"
            for call in records
            if call.sample == records[0].sample
        ]
