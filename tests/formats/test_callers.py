"""Files as callers write them, loaded with inferred configuration."""

import gzip
import warnings

import pytest
from support.files import run_genarray, write_loader, write_vcf

import genarray
from genarray import GenarrayWarning
from genarray.formats.vcf import header as headers

pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")

FIELDS = """\
##INFO=<ID=AC,Number=A,Type=Integer,Description="">
##INFO=<ID=CI,Number=2,Type=Integer,Description="">
##INFO=<ID=EFF,Number=A,Type=String,Description="">
##INFO=<ID=END,Number=1,Type=Integer,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=AD,Number=R,Type=Integer,Description="">
##FORMAT=<ID=PL,Number=G,Type=Integer,Description="">
"""


def text_of(samples, *rows, meta=FIELDS):
    """Each row is CHROM, POS, REF, ALT, INFO, FORMAT and the calls, with spaces between."""
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    lines = ["\t".join([*columns, *samples] if samples else columns[:8])]
    for contig, pos, ref, alt, *rest in map(str.split, rows):
        lines.append("\t".join([contig, pos, ".", ref, alt, ".", ".", *rest]))
    return f"##fileformat=VCFv4.2\n{meta}" + "".join(f"{line}\n" for line in lines)


@pytest.fixture
def add(tmp_path):
    def add(*texts, form="plain", **options):
        first = len(list(tmp_path.iterdir()))
        paths = [
            write_vcf(tmp_path / f"{n}.vcf", text, form) for n, text in enumerate(texts, first)
        ]
        genarray.add_files(tmp_path / "store", paths, **options)
        return genarray.open(tmp_path / "store")

    return add


def places(store, region=None):
    return [(c["contig"], c["pos"]) for c in store.calls(region).to_pylist()]


@pytest.mark.parametrize(
    ("row", "key"),
    [
        ("A C,G AC=1 GT 0/1 0/1", "INFO/AC"),
        ("A C CI=1,2,3 GT 0/1 0/1", "INFO/CI"),
        ("A C EFF=x,y GT 0/1 0/1", "INFO/EFF"),
        ("A C . GT:AD 0/1:1,2 0/1:3", "FORMAT/AD"),
        ("A C . GT:AD 0/1:1,2,3 0/1:1,2,3", "FORMAT/AD"),
        ("A C . GT:PL 0/1:1,2,3 0/1:1,2", "FORMAT/PL"),
        ("A C AC=.;CI=.,1;EFF=. GT:AD:PL 0:.:1,2 0/0/1:1,.:1,2,3,4", None),
        ("A C . GT:AD:PL ./.:.:. ./.", None),
    ],
)
def test_more_or_fewer_values_than_declared_get_one_warning(add, row, key):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        add(text_of("AB", f"1 5 {row}", f"1 6 {row}", f"2 5 {row}"), partitions=2)
    expected = [f"fewer or more values than declared in {key}; kept as they are"] if key else []
    assert [str(each.message) for each in caught] == expected


def test_a_block_with_more_values_than_declared(add):
    with pytest.warns(GenarrayWarning, match="more values than declared in FORMAT/PL"):
        store = add(text_of("A", "1 5 A <*> END=9 GT:PL 0/0:0,1,2,3"))
    assert store.calls()["FORMAT/PL"].to_pylist() == [[0, 1, 2, 3]]


@pytest.mark.parametrize("form", ["plain", "tbi"])
def test_tens_of_thousands_of_contigs(add, form):
    names = [f"scaffold{number}" for number in range(20_000)]
    meta = FIELDS + "".join(f"##contig=<ID={name},length=900>\n" for name in names)
    rows = [f"{name} 7 A C . GT 0/1" for name in reversed(names)]
    store = add(*(text_of(s, *rows, meta=meta) for s in "AB"), form=form, partitions=2)
    assert store.genotypes().contig.tolist() == names
    assert all(19_000 < each["records"] < 21_000 for each in store.info()["partitions"])


ODD_CONTIGS = ["HLA-A*01:01:01:01", "chr1", "chr1:5", "a,b", "x|y=z;{1}", "1-2", "Üb"]


def test_odd_contig_names_are_found(add, tmp_path):
    store = add(
        text_of("A", *(f"{name} {pos} A C . GT 1" for name in ODD_CONTIGS for pos in (5, 9)))
    )
    for name in ODD_CONTIGS:
        assert places(store, name) == [(name, 5), (name, 9)]
        assert places(store, f"{name}:6-9") == places(store, f"{{{name}}}:9") == [(name, 9)]
    assert places(store, "{chr1}:5") == [("chr1", 5)]
    regions = ",".join(f"{name}:9-1,000" for name in ODD_CONTIGS)
    lines = run_genarray("view", tmp_path / "store", "-H", "-r", regions).stdout.splitlines()
    assert [line.split("\t")[:2] for line in lines] == [[name, "9"] for name in ODD_CONTIGS]


def test_contigs_revisited_and_new_in_a_later_load(add):
    add(text_of("A", "2 5 A C . GT 1", "1 0 N . . GT 0", "2 9 A C . GT 1"), partitions=3)
    meta = FIELDS + "##contig=<ID=3,length=50>\n##contig=<ID=1,length=6000000000>\n"
    store = add(text_of("B", "3 5 A C . GT 1", "1 5000000000 A C . GT 1", meta=meta))
    assert places(store) == [("2", 5), ("2", 9), ("1", 0), ("1", 5_000_000_000), ("3", 5)]


def test_two_lengths_under_a_hand_written_vid(tmp_path):
    paths = [
        write_vcf(tmp_path / f"{s}.vcf", text_of(s, meta=f"##contig=<ID=1,length={length}>\n"))
        for s, length in (("A", 70), ("B", 80))
    ]
    with pytest.raises(genarray.InputError, match=r"1 has length 70 in .*A.vcf but 80 in .*B.vcf"):
        genarray.load_files(write_loader(tmp_path, paths, {"1": 80}))


def test_hundreds_of_alleles_and_a_high_ploidy(add):
    alts = ",".join("A" + "C" * length for length in range(1, 400))
    pool = "/".join(["0", "399"] * 50)
    store = add(text_of("AB", f"1 5 A {alts} . GT {pool} 17|3/."))
    assert store.calls()["gt"].to_pylist() == [[0, 399] * 50, [17, 3, -1]]
    assert store.genotypes().gt[0].tolist() == [[0, 399] * 50, [17, 3, -1] + [-2] * 97]


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ("A C . GT:PL 0/1:1,2,3", None),
        ("A C . GT:PL 1:1,2", None),
        ("A C . GT:PL ./.", None),
        ("A C . GT:PL 0/1:.", None),
        ("A C . GT:PL 0/1:1,2", "fewer values than FORMAT/PL declares"),
        ("A C . GT:PL 0/1", "fewer fields than FORMAT names"),
        ("A C . GT:PL 0/1:1,2,", "its last value is empty"),
    ],
)
def test_a_last_line_without_its_end(add, last, cause):
    text = text_of("A", "1 1 A C . GT 1", f"1 5 {last}").rstrip("\n")
    if cause is None:
        assert places(add(text)) == [("1", 1), ("1", 5)]
    else:
        with pytest.raises(genarray.InputError, match=f"0.vcf:11: at 1:5: .*{cause}.*sample A"):
            add(text)


def test_the_line_before_tells_whether_the_last_is_whole(add):
    with pytest.raises(genarray.InputError, match="fewer alleles than on the line before"):
        add(text_of("A", "1 1 A C . GT 0|1", "1 5 A C . GT 0|1")[:-3])
    store = add(text_of("A", "1 1 A C . GT:AD 0/0", "1 5 A C . GT:AD 0/1")[:-1])
    assert store.calls()["gt"].to_pylist() == [[0, 0], [0, 1]]


def test_a_header_past_the_limit(add, monkeypatch):
    monkeypatch.setattr(headers, "MAX_HEADER_BYTES", 2**20)
    with pytest.raises(genarray.InputError, match="header is longer than 1 MiB"):
        add(text_of("A", meta="##x\n" * 2**19))


def test_callsets_that_seem_swapped(tmp_path):
    path = write_vcf(tmp_path / "in.vcf", text_of("PQ"))
    loader = write_loader(tmp_path, [path], {"1": 80})
    write_vcf(path, text_of("QP"))
    with pytest.warns(GenarrayWarning, match="seem swapped.* P is the sample Q of"):
        genarray.load_files(loader)


def test_a_region_that_no_partition_covers(tmp_path):
    path = write_vcf(tmp_path / "in.vcf", text_of("A", "1 5 A C . GT 1", "1 50 A C . GT 1"))
    with pytest.warns(GenarrayWarning, match="being in no partition: 1:1 to 1:20$"):
        genarray.load_files(write_loader(tmp_path, [path], {"1": 80}, (20,)))
    with pytest.warns(GenarrayWarning, match="no partition covers 1:1 to 1:20"):
        assert places(genarray.open(tmp_path / "workspace"), "1") == [("1", 50)]


@pytest.mark.parametrize(
    ("name", "regions"),
    [
        ("list.txt", "1:6-7\n2"),
        ("list.tsv", "#CHROM\tPOS\n1\t6\t7\n2\t5"),
        ("list.txt", "1 6\n1  7 \n2 1 5"),
        ("list.bed", "track name=x\n1\t5\t7\tgene\n1\t7\t7\n2\t4\t5"),
    ],
)
def test_lists_of_samples_and_regions_as_editors_save_them(add, tmp_path, name, regions):
    rows = [f"{place} A C . GT 1 0 1" for place in ("1 5", "1 6", "1 7", "1 8", "2 5")]
    add(text_of(["A", "B, junior ", "C"], *rows))
    for path, text in ((name, regions), ("samples.txt", "C \nB, junior ")):
        (tmp_path / path).write_bytes(("\ufeff" + text.replace("\n", "\r\n\r\n")).encode())
    done = run_genarray(
        "view", "store", "-R", name, "-S", "samples.txt", "-o", "out.vcf.gz", cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    lines = gzip.decompress((tmp_path / "out.vcf.gz").read_bytes()).decode().splitlines()
    table = [line.split("\t") for line in lines if not line.startswith("##")]
    assert [(*each[:2], *each[9:]) for each in table] == [
        ("#CHROM", "POS", "C", "B, junior "),
        *((*place, "1", "0") for place in ("16", "17", "25")),
    ]
