"""What a sample's upstream records say of a position, and which records share a site."""

import pytest
from support.examples import UPSTREAM, Example, flags, plink_rows

NAMES = {case: f"S{number}" for number, case in enumerate(UPSTREAM)}


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """A sample for each case, and Z, whose SNP makes position 8 a site."""
    files = {NAMES[case]: records for case, (records, _, _) in UPSTREAM.items()}
    folder, snp = tmp_path_factory.mktemp("upstream"), ["8 A C . GT:DP:GQ 0/1:30:99"]
    return Example(folder, begins=(0, 6), **files, Z=snp).with_catalog()


def first_genotype_at_8(lines):
    [(_, ref, alt, _, gt, _)] = (line.split() for line in lines if line.startswith("8 "))
    alleles = [ref, *alt.split(",")]
    spelled = "".join(alleles[int(each)] if each.isdigit() else each for each in gt)
    assert ("*" in alleles) == ("*" in spelled)
    return spelled


@pytest.mark.parametrize("case", UPSTREAM)
def test_every_reader_gives_the_genotype(cohort, case):
    _, minimums, expected = UPSTREAM[case]
    samples, alleles = [NAMES[case], "Z"], expected.replace("|", "/").split("/")
    words = "-s", ",".join(samples), *flags(minimums)
    assert first_genotype_at_8(cohort.lines(*words)) == expected
    assert first_genotype_at_8(cohort.gvcf_lines(*words)) == expected

    matrix = cohort.store.genotypes(samples=samples, positions=[("c", 8)], **minimums)
    spellings = dict(enumerate(matrix.alleles[0])) | {-1: "."}
    assert [spellings[index] for index in matrix.gt[0, 0] if index != -2] == alleles
    assert matrix.phased[0, 0] == ("|" in expected)

    kind = "other_alt" if "*" in alleles else "hom_ref" if "A" in alleles else "no_call"
    [row] = cohort.store.carriers("c:8:A:C", samples, zygosity=kind, **minimums).to_pylist()
    assert row["sample"] == NAMES[case]
    rows = cohort.store.variants("c:8", samples, **minimums).to_pylist()
    [row] = (row for row in rows if row["pos"] == 8)
    assert (row[kind], row["an"]) == (1, 2 + len(alleles) - alleles.count("."))


def test_the_latest_deletion_gives_the_fields(tmp_path):
    deletions = ["4 CTGCAT C . GT:DP:AD 1|0:11:5,6", "6 GCATG G . GT:DP:AD 0|1:15:7,8"]
    example = Example(tmp_path, A=deletions, B=["8 A C . GT 0/1"])
    call = example.view()[-1]["calls"][0]
    assert call == {"GT": [2, 2], "phased": [True], "DP": [15], "AD": [7, None, 8]}


def test_star_blocks_are_no_sites(tmp_path):
    example = Example(
        tmp_path,
        A=["1 C * END=40 GT:AD 0|0:20,1"],
        B=["1 C * END=5 GT 0|0", "6 GCAT G . GT 0|1", "10 G * . GT 0|0"],
        C=["8 A C . GT 1/1"],
    )
    assert example.lines() == ["6 GCAT G . 0|0 0|1 ./.", "8 A C,* . 0|0 0|2 1/1"]
    assert example.view()[1]["calls"][0]["AD"] == [20, None, None]
    assert [row[1] for row in plink_rows(example.export("plink"))] == [6, 8]
    assert len(example.store.calls()) == 5


def test_a_joint_star_record_needs_an_end_and_no_chosen_caller_to_be_a_block(tmp_path):
    example = Example(tmp_path, AB=["2 G * END=9 GT 0/0 0/1", "12 T * . GT 0/0 0/0"])
    assert example.store.genotypes().pos.tolist() == [2, 12]
    assert example.store.genotypes(samples=["A"]).pos.tolist() == [12]


def test_symbolic_records_share_a_site_only_with_those_that_end_alike(tmp_path):
    example = Example(
        tmp_path,
        A=["8 A <DEL> END=20 GT 0/1"],
        B=["8 A C . GT 0/1"],
        C=["8 A <DUP> END=20 GT 1/1"],
        D=["8 A A[c:30[ . GT 0/1"],
    )
    assert example.lines() == [
        "8 A <DEL>,<DUP> 20 0/1 ./. 2/2 ./.",
        "8 A C . ./. 0/1 ./. ./.",
        "8 A A[c:30[ . ./. ./. ./. 0/1",
    ]


def test_symbolic_records_and_masked_calls_cover_no_bases(tmp_path):
    records = [
        "1 C <*> END=5 GT:DP:GQ 0/0:30:50",
        "6 G <*> END=7 GT:DP:GQ 0/0:0:50",
        "8 A C . GT:DP:GQ 0/1:4:50",
        "10 G <INV> END=20 GT:DP:GQ 0/0:30:99",
        "21 G G[c:40[ END=40 GT:DP:GQ 0/1:30:99",
    ]
    store = Example(tmp_path, A=records).with_catalog().store
    assert store.stats()["bases_gq20"].to_pylist() == [6, 6]
    assert store.stats(min_dp=5)["bases_gq20"].to_pylist() == [5, 5]
