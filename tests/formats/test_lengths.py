"""SVLEN of VCF 4.4, and LEN and local alleles of VCF 4.5."""

import pytest
from support.files import write_bcf, write_loader, write_vcf

import genarray

CONTIGS = {"1": 100_000}
HEADER = """\
##fileformat=VCFv{version}
##contig=<ID=1,length=100000>
##INFO=<ID=END,Number=1,Type=Integer,Description="">
##INFO=<ID=SVLEN,Number=A,Type=Integer,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">
##FORMAT=<ID=LEN,Number=1,Type=Integer,Description="">
##FORMAT=<ID=LAA,Number=.,Type=Integer,Description="">
##FORMAT=<ID=LAD,Number=LR,Type=Integer,Description="">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{samples}
"""

pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")


def text_of(samples, rows, version="4.5"):
    """Each row is POS, REF, ALT, INFO, FORMAT and the calls, with spaces between."""
    lines = []
    for row in rows:
        pos, ref, alt, *rest = row.split()
        lines.append("\t".join(["1", pos, ".", ref, alt, ".", ".", *rest]) + "\n")
    return HEADER.format(version=version, samples="\t".join(samples)) + "".join(lines)


@pytest.fixture(params=["plain", "tbi", "bcf"])
def load(request, tmp_path):
    """Only the ranks given: a record must reach a partition from far to its left."""

    def load(*texts, ranks=(0, 1), **keys):
        paths = [
            write_bcf(tmp_path / f"{number}.bcf", text)
            if request.param == "bcf"
            else write_vcf(tmp_path / f"{number}.vcf", text, request.param, 60)
            for number, text in enumerate(texts)
        ]
        loader = write_loader(tmp_path, paths, CONTIGS, (0, 50_000), **keys)
        for rank in ranks:
            genarray.load_files(loader, rank=rank)
        return genarray.open(tmp_path / "workspace")

    return load


def extents(store, region=None):
    return [(c["sample"], c["pos"], c["end"]) for c in store.calls(region).to_pylist()]


BLOCKS = [
    "1 A <*> . GT:DP:LEN 0/0:5:9",
    "10 A <*> END=19 GT:DP:LEN 0/0:6:10",
    "20 A <*> END=25 GT:DP:LEN 0/0:7:.",
    "26 A <*> . GT:DP:LEN 0/0:8:60000",
    "60026 A C,<*> . GT:DP:LEN 0/1:9:.",
    "99999 A <*> . GT:DP:LEN 0/0:1:7",
]


def test_len_gives_a_block_its_end(load):
    store = load(text_of("A", BLOCKS))
    ends = [(1, 9), (10, 19), (20, 25), (26, 60025), (60026, 60026), (99999, 100005)]
    assert extents(store) == [("A", *each) for each in ends]
    assert store.calls()["INFO/END"].to_pylist() == [None, 19, 25, None, None, None]
    assert store.calls()["FORMAT/LEN"].to_pylist() == [9, 10, None, 60000, None, 7]
    matrix = store.genotypes(positions=[("1", 9), ("1", 60025), ("1", 60027)], fields=["DP"])
    assert matrix.fields["DP"].tolist() == [[5], [8], [-1]]


def test_a_partition_alone_has_the_block_that_reaches_it(load):
    fields = {"GT": {"vcf_field_class": ["FORMAT"], "type": "int"}}
    with pytest.warns(genarray.GenarrayWarning, match="dropped.*: FORMAT/DP, FORMAT/LAA"):
        store = load(text_of("A", BLOCKS), ranks=[1], fields=fields)
    assert extents(store, "1:50001-60025") == [("A", 26, 60025)]


def test_each_sample_of_a_joint_file_has_its_own_blocks(load):
    rows = [
        "100 A <*> END=70099 GT:DP:LEN 0/0:1:70000 0/0:2:50 ./.:.:.",
        "150 C T,<*> END=159 GT:DP:LEN . 0/1:3:. 0/0:4:10",
        "155 G A . GT:DP . 1/1:5 .",
        "60000 G A . GT:DP . 0/1:6 ./.:0",
    ]
    store = load(text_of("ABC", rows))
    assert len(store.calls()) == 12
    assert extents(store, "1:156") == [("A", 100, 70099), ("C", 150, 159)]
    matrix = store.genotypes(fields=["DP"])
    assert matrix.pos.tolist() == [150, 155, 60000]
    assert matrix.gt.tolist() == [
        [[0, 0], [0, 1], [0, 0]],
        [[0, 0], [1, 1], [0, 0]],
        [[0, 0], [0, 1], [-1, -1]],
    ]
    assert matrix.fields["DP"].tolist() == [[1, 3, 4], [1, 5, 4], [1, 6, 0]]


@pytest.mark.parametrize(
    ("version", "ends"), [("4.4", [60010, 20, 35, 44]), ("4.2", [10, 20, 30, 44])]
)
def test_svlen_gives_a_structural_variant_its_end(load, version, ends):
    rows = [
        "10 A <DEL> SVLEN=60000 GT 0/1",
        "20 A <INS> SVLEN=300 GT 0/1",
        "30 A <INS>,<DUP:TANDEM> SVLEN=900,-5 GT 0/1",
        "40 A <INV> END=44;SVLEN=900 GT 0/1",
    ]
    store = load(text_of("A", rows, version))
    assert store.calls()["end"].to_pylist() == ends
    assert len(store.calls("1:60010")) == (version == "4.4")


def test_local_alleles_follow_the_site_s(load):
    first = text_of("A", ["5 A C,G . GT:LAA:LAD 0/2:2:7,8"])
    second = text_of("BC", ["5 A T,G,C . GT:LAA:LAD 1/2:1,2:1,2,3 0/0:.:9"])
    store = load(first, second)
    assert store.calls()["FORMAT/LAA"].to_pylist() == [[2], [1, 2], None]
    matrix = store.genotypes(fields=["LAA", "LAD"])
    assert matrix.alleles.tolist() == [("A", "C", "G", "T")]
    assert matrix.gt.tolist() == [[[0, 2], [3, 2], [0, 0]]]
    assert matrix.fields["LAA"].tolist() == [[[2, -1], [3, 2], [-1, -1]]]
    assert matrix.fields["LAD"].tolist() == [[[7, 8, -1], [1, 2, 3], [9, -1, -1]]]
