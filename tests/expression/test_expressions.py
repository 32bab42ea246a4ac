"""Known names, missing values, commas, comparisons across samples, and the size limit."""

import random
import subprocess
import time

import pytest
from support.examples import vcf
from support.files import write_vcf
from support.repeats import write_fasta

import genarray
from genarray.expression.lunaris import Filter

HEADER = """\
##fileformat=VCFv4.2
##contig=<ID=chr1,length=900>
##contig=<ID=chr2,length=900>
##FILTER=<ID=LowQual,Description="">
##FILTER=<ID=Unused,Description="">
##INFO=<ID=GENE,Number=1,Type=String,Description="">
##INFO=<ID=REVIEW,Number=.,Type=String,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=AD,Number=R,Type=Integer,Description="">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tA\tB\tC
"""
SITES = [
    "10 rs1 A C . PASS GENE=BRCA1;REVIEW=provided,_single",
    "20 . A C . LowQual GENE=TP53;REVIEW=provided,_multiple,_agreed",
    "30 . A C . Undeclared REVIEW=provided,_multiple",
    "40 . A C . . GENE=.;REVIEW=a,b",
    "50 . A C . . GENE=TP53,_antisense;REVIEW=a,.",
    *(f"{pos} . A C . . ." for pos in range(100, 500, 10)),
]
FILLERS = list(range(100, 500, 10))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng, folder = random.Random(1), tmp_path_factory.mktemp("expressions")

    def call():
        depths = f"{rng.randint(0, 9)},{rng.randint(1, 9)}:{rng.choice(['.', *range(9)])}"
        return f"{rng.choice(['0/0', '0/1', '1/1', './.'])}:{depths}"

    lines = (f"chr1 {site} GT:AD:DP {call()} {call()} {call()}\n" for site in SITES)
    path = write_vcf(folder / "in.vcf", HEADER + "".join(lines).replace(" ", "\t"), "tbi")
    genarray.add_files(folder / "store", [path])
    fasta = write_fasta(folder / "ref.fa", dict.fromkeys(["chr1", "chr2"], "A" * 900))
    genarray.build_catalog(folder / "store", fasta)
    genarray.annotate(folder / "store", path, name="notes", columns=["GENE", "REVIEW"])
    return path


@pytest.fixture
def store(path):
    return genarray.open(path.with_name("store"))


def query_filter(path, text):
    query = {"query_column_ranges": [[[0, 1799]]], "query_filter": text}
    return list(genarray.Query(query, path.with_name("store") / "loader.json").calls())


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ('FILTER="lowqual"', "no FILTER 'lowqual'; did you mean 'LowQual'"),
        ('"x"!=FILTER', "no FILTER 'x'; it has LowQual, PASS, Undeclared, Unused"),
        ('FILTER!~"LowQual;q10"', "no FILTER 'q10'"),
        ('CHROM!="chrY"', "no contig 'chrY'"),
        ('chrom=="chr1,chrY"', "no contig 'chrY'"),
        ('"chrY"=CHROM', "no contig 'chrY'"),
    ],
)
def test_an_unknown_filter_or_contig_is_refused_before_reading(path, store, where, message):
    asks = [
        lambda: store.iter_genotypes(where=where),
        lambda: store.scan_calls(where=where),
        lambda: store.export("plink", path.with_name("out"), where=where),
        lambda: query_filter(path, where),
        *[lambda: store.scan_variants(where=where)] * ("contig" in message),
    ]
    for ask in asks:
        with pytest.raises(genarray.GenarrayError, match=message):
            ask()


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ('FILTER="Undeclared"', [30]),
        ('FILTER="Unused"', []),
        ('CHROM="chr2,chr1" && POS<20', [10]),
        ('CHROM="1" && POS<20', [10]),
        ('ID~"."', [10]),
    ],
)
def test_known_names_are_taken(store, where, expected):
    assert store.genotypes(where=where).pos.tolist() == expected


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ('GENE~"^[^T]"', [10]),
        ('GENE~".*"', [10, 20, 50]),
        (r'GENE~"\."', []),
        ('GENE!~"^T"', [10, 30, 40, *FILLERS]),
        ('REVIEW~"^[^ap_]"', [40]),
        ('REVIEW="provided,_single"', [10]),
        ('REVIEW="provided,_multiple"', [30]),
        ('REVIEW!="provided,_single" && POS<99', [20, 30, 40, 50]),
        ('REVIEW="provided,_single,provided,_multiple,_agreed"', [10, 20]),
        ('REVIEW="provided"', [10, 20, 30]),
        ('REVIEW~"ded,_mul"', [20, 30]),
        ('REVIEW!~"^provided,_multiple$" && POS<99', [10, 20, 40, 50]),
        ('REVIEW~"^a.{1,2}$"', []),
        (r'REVIEW="a\,b"', [40]),
        ('REVIEW="b,_single"', []),
        ('GENE="TP53,_antisense"', [50]),
        ('GENE="TP53,BRCA1"', [10, 20]),
    ],
)
def test_missing_values_and_commas(store, where, expected):
    assert store.genotypes(where=where).pos.tolist() == expected
    assert store.calls(samples="A", where=where)["pos"].to_pylist() == expected
    assert store.variants(where=f"notes.{where}")["pos"].to_pylist() == expected


def test_a_comma_that_could_mean_either_is_or_as_in_bcftools(store):
    with pytest.warns(genarray.GenarrayWarning, match='means "or"'):
        assert store.genotypes(where='REVIEW="a,b"').pos.tolist() == [40, 50]


@pytest.mark.parametrize(
    ("where", "same"),
    [
        ("DP[0]>DP[1]", "MAX(DP[0])>MAX(DP[1])"),
        ("DP[2]-DP[0]>2", "MAX(DP[2])-MAX(DP[0])>2"),
        ("DP[0]>DP[1-]", "MAX(DP[0])>MIN(DP[1-])"),
        ("AD[1:1]>2*AD[0:1]", "MAX(AD[1:1])>2*MAX(AD[0:1])"),
        ("sSUM(AD[0:*])<sSUM(AD[2:*])", "SUM(AD[0:*])<SUM(AD[2:*])"),
        ('DP[1]<DP[0] & GT[2]="het"', 'MAX(DP[1])<MAX(DP[0]) && GT[2]="het"'),
        ("AD[0:1]/SMPL_SUM(AD)>0.5", "MAX(AD[0:1])/SUM(AD[0:*])>0.5"),
        ("AD[0:1]>DP", "AD[0:1]>DP"),
        ('F_PASS(GT[0-1]="alt")=1', 'GT[0]="alt" && GT[1]="alt"'),
        ('N_PASS(!(GT[0]="het"))=1', 'N_PASS(GT[0]="het")=0'),
        ('GT[0]="het,mis"', r'GT[0]="het" || GT[0]~"\."'),
        (r'GT[0]~"\."', r'GT[0]~"\."'),
    ],
)
def test_samples_are_compared_as_bcftools_does_through_functions(path, store, program, where, same):
    command = [program("bcftools"), "view", "-H", "-i", same, path]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert 0 < len(lines) < len(SITES)
    assert store.genotypes(where=where).pos.tolist() == [int(line.split()[1]) for line in lines]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("DP>2*FMT/DP[0]", "name the samples on both sides"),
        ("AD[:1]>AD[0:1]", "name the samples on both sides"),
        ("DP[0,1]>DP[1-]", "a single sample"),
        ("GT[0]!=GT[1]", "GT is compared with a string"),
        ('GT[0]="het" & DP>1 & GT[1]="ref"', "write &&"),
        ("DP[2]>1", "no sample 2"),
        ("DP[1-0]>1", "cannot read the subscript"),
    ],
)
def test_a_comparison_across_samples_without_one_meaning_is_refused(store, where, message):
    with pytest.raises(genarray.QueryError, match=message):
        store.iter_genotypes(samples=["A", "B"], where=where)


@pytest.mark.parametrize("where", ["DP[0]>DP[1]", "AD[0:1]>AD[1:1]", 'GT[1]="het"'])
def test_a_call_has_no_other_sample(store, where):
    with pytest.raises(genarray.QueryError, match="tests single calls"):
        store.scan_calls(where=where)


def test_samples_compare_as_numbers_where_one_file_has_them_as_text(tmp_path):
    files = [
        write_vcf(tmp_path / f"{name}.vcf", vcf(name, [record], {"FORMAT": f"GT:1:String {kind}"}))
        for name, kind, record in [
            ("A", "X:1:Integer", "8 A T . GT:X 0/1:10"),
            ("B", "X:1:String", "8 A T . GT:X 0/1:9"),
        ]
    ]
    genarray.add_files(tmp_path / "store", files)
    store = genarray.open(tmp_path / "store")
    for where, sites in ("X[0]>X[1]", 1), ("X[0]<X[1]", 0), ("X[0]-X[1]=1", 1):
        assert len(store.genotypes(where=where)) == sites


def test_the_size_limit(path, store):
    largest = "||".join(f"POS={pos}" for pos in range(495, 1495)) + "||QUAL"
    assert len(store.genotypes(where=largest.removesuffix("||QUAL"))) == 0
    started = time.monotonic()
    for where, message in [
        (f"{largest}>1", "at most 2,000"),
        ("POS>1" + "+1" * 5_000_000, "at most 100,000"),
        ("POS>" + "1" * 99_000 + "x", "no field"),
    ]:
        for ask in store.genotypes, store.calls, store.variants:
            with pytest.raises(genarray.QueryError, match=message):
                ask(where=where)
        with pytest.raises(genarray.GenarrayError, match=message):
            query_filter(path, where)
    assert time.monotonic() - started < 20


def test_a_recipe_s_filter_has_the_same_limit():
    with pytest.raises(genarray.QueryError, match="at most 100,000"):
        Filter(f'gene == "{"x" * 100_000}"')
