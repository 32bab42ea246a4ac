"""`view` and the expressions, judged by bcftools."""

import random
import re
import subprocess

import pysam
import pytest
from support.files import run_genarray, write_vcf
from support.gvcf_cohort import records_of, write_cohort

import genarray

HEADER = """\
##fileformat=VCFv4.2
##contig=<ID=1,length=9000>
##FILTER=<ID=q10,Description="">
##FILTER=<ID=s50,Description="">
##INFO=<ID=AC,Number=A,Type=Integer,Description="">
##INFO=<ID=AN,Number=1,Type=Integer,Description="">
##INFO=<ID=DP,Number=1,Type=Integer,Description="">
##INFO=<ID=SCORE,Number=A,Type=Float,Description="">
##INFO=<ID=DB,Number=0,Type=Flag,Description="">
##INFO=<ID=GENE,Number=1,Type=String,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=AD,Number=R,Type=Integer,Description="">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">
##FORMAT=<ID=GQ,Number=1,Type=Integer,Description="">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tA\tB\tC\tD
"""
ALLELES = [("A", "C"), ("A", "C,G"), ("AT", "A"), ("AT", "A,CT"), ("AT", "GC"), ("G", "GTT")]


def joint_line(rng, pos):
    ref, alt = rng.choice(ALLELES)
    count = alt.count(",") + 1
    genotypes = [
        [rng.choice([0, 0, 0, 1, count]) for _ in range(rng.choice([1, 2, 2, 2, 2]))]
        if rng.random() < 0.9
        else [".", "."]
        for _ in "ABCD"
    ]
    called = [allele for each in genotypes for allele in each if allele != "."]
    info = ["AC=" + ",".join(str(called.count(n + 1)) for n in range(count)), f"AN={len(called)}"]
    scores = ",".join(str(rng.randint(1, 9) / 10) for _ in range(count))
    others = [
        f"DP={rng.randint(1, 99)}",
        f"SCORE={scores}",
        "DB",
        f"GENE={rng.choice(['TP53', 'BRCA1'])}",
    ]
    info += [item for item in others if rng.random() < 0.7]
    calls = [
        f"{rng.choice('/|').join(map(str, each))}:"
        f"{','.join(str(rng.randint(0, 30)) for _ in range(count + 1))}:"
        f"{rng.choice([rng.randint(1, 40)] * 5 + ['.', 123456, -3])}:{rng.randint(1, 99)}"
        for each in genotypes
    ]
    site = [1, pos, rng.choice([".", f"rs{pos}"]), ref, alt, rng.choice([".", 7, 30.5, 900])]
    site += [rng.choice([".", "PASS", "q10", "q10;s50"]), ";".join(info), "GT:AD:DP:GQ"]
    return "\t".join(map(str, [*site, *calls])) + "\n"


@pytest.fixture(scope="module")
def joint(tmp_path_factory):
    """The file; its store is beside it."""
    rng, folder = random.Random(4), tmp_path_factory.mktemp("joint")
    lines = [
        joint_line(rng, pos) for pos in range(10, 3000, 10) for _ in range(1 + (pos % 70 == 0))
    ]
    path = write_vcf(folder / "joint.vcf", HEADER + "".join(lines), "tbi")
    genarray.add_files(folder / "store", [path], partitions=2)
    return path


def without_af(text):
    """The file has AC and AN, so AF is the one count that is added."""
    return re.sub(r";AF=[^\t]*", "", text)


def bcftools(program, *arguments):
    done = subprocess.run([program("bcftools"), *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def view(store, *arguments):
    done = run_genarray("view", store, *arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("output_type", "vzbu")
def test_a_joint_vcf_comes_back_as_its_records(joint, program, tmp_path, output_type):
    index = ["-W"] if output_type in "zb" else []
    view(joint.with_name("store"), "-O", output_type, "-o", tmp_path / "out", *index)
    region = ["-r", "1:500-2000"] if index else []
    found, expected = (
        bcftools(program, "view", "-H", *region, f) for f in (tmp_path / "out", joint)
    )
    assert without_af(found) == expected


@pytest.mark.parametrize("samples", ["D,B", "^A"])
def test_counts_are_those_of_the_chosen_samples(joint, program, samples):
    found = records_of(view(joint.with_name("store"), "-s", samples))
    for record in found:
        counts, [total] = record[7]["AC"][::2], record[7]["AN"]
        shares = record[7].pop("AF", [])[::2]
        assert shares == pytest.approx([count / total for count in counts if total], rel=1e-5)
    assert found == records_of(bcftools(program, "view", "-s", samples, joint))


@pytest.mark.parametrize(
    "expression",
    [
        "QUAL>20",
        'QUAL="." || POS<=100',
        "INFO/DP*2+1>=51 && INFO/DP!=40",
        'INFO/DP!="."',
        "SCORE=0.1",
        "N_ALT=2 && SCORE[1]>0.4",
        "MAX(SCORE)<0.5",
        "DB=1",
        'DB=0 & GENE="TP53"',
        'GENE~"^brca/i"',
        'ID!="."',
        'FILTER="PASS"',
        'FILTER="q10"',
        'FILTER~"q10"',
        'FILTER!="."',
        'TYPE="snp"',
        'TYPE~"indel"',
        'TYPE="mnp"',
        'N_ALT>1 && ALT="G"',
        "STRLEN(REF)>1",
        "ILEN<0",
        "AC>2",
        "N_ALT=1 && AF<0.2",
        "N_ALT=1 && MAF>0.3",
        "N_ALT=1 && MAC=1",
        "F_MISSING>0",
        'GT="het"',
        'GT="AA"',
        'GT="Aa"',
        'GT="hap"',
        'GT="mis"',
        'GT="0|1"',
        'GT[1]="alt"',
        'GT~"2"',
        "FMT/DP>30 & GQ>70",
        "FMT/DP>30 && GQ>70",
        "FMT/DP<0 | GQ>97",
        'FMT/DP="."',
        "FMT/AD[0:1]>20",
        "FMT/AD[:1]/FMT/DP>4",
        'N_PASS(GT="alt" & GQ>20)>1',
        "F_PASS(GQ>50)>=0.75",
        "MIN(GQ)>30",
        "AVG(GQ)>60",
        "SUM(FMT/AD)>150",
        "SMPL_SUM(FMT/AD)>65",
    ],
)
def test_expressions_choose_what_bcftools_does(joint, program, expression):
    store = genarray.open(joint.with_name("store"))
    found = store.genotypes(where=expression)
    expected = records_of(bcftools(program, "view", "-i", expression, joint))
    assert 0 < len(expected) < len(store.genotypes())
    assert found.pos.tolist() == [int(record[1]) for record in expected]


def test_exclude(joint, program):
    found = view(joint.with_name("store"), "-H", "-e", 'QUAL<20 || GT="mis"')
    assert without_af(found) == bcftools(program, "view", "-H", "-e", 'QUAL<20 || GT="mis"', joint)


def test_where_keeps_calls(joint):
    store = genarray.open(joint.with_name("store"))
    found = store.calls(fields=["GQ"], where='GT="het" && AD[1]>9 && INFO/DP>20').to_pylist()
    assert found == [
        {key: call[key] for key in found[0]}
        for call in store.calls().to_pylist()
        if len({*call["gt"]}) > 1 and call["FORMAT/AD"][1] > 9 and (call["INFO/DP"] or 0) > 20
    ]


@pytest.mark.parametrize(
    "name", ["AC", "AN", "af", "AF[0]", "INFO/AF", "MAC", "MAF", "N_SAMPLES", "F_MISSING"]
)
def test_a_filter_on_calls_refuses_a_site_s_counts(joint, tmp_path, name):
    store, where = genarray.open(joint.with_name("store")), f"{name}>0"
    for ask in (
        lambda: store.calls(where=where),
        lambda: store.export("parquet", tmp_path / "calls.parquet", where=where),
        lambda: store.export("samples", tmp_path / "samples", where=where),
    ):
        with pytest.raises(genarray.QueryError, match="counted over a site"):
            ask()
    assert len(store.genotypes(where=where))


def test_a_filter_on_calls_reads_a_record_s_own_counts(joint):
    store = genarray.open(joint.with_name("store"))
    expected = [call for call in store.calls().to_pylist() if max(call["INFO/AC"]) > 2]
    assert store.calls(where="INFO/AC>2").to_pylist() == expected != []
    with pytest.raises(genarray.QueryError, match="own value, write INFO/AC"):
        store.calls(where="AC>2")


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("", "expected a field"),
        ("QUAL>", "expected a field"),
        ("(QUAL>1", r"expected '\)'"),
        ("QUAL 1", "expected an operator"),
        ("POS%2=0", "cannot read '%2=0'"),
        ("%POS%QUAL=0", "cannot read '%QUAL=0'"),
        ("QUAL", "expected a comparison"),
        ("1<QUAL<2", "cannot be used as a value"),
        ("QAUL>1", "did you mean 'QUAL'"),
        ('GENE="x', "cannot read"),
        ("GENE>1", "cannot compare"),
        ('QUAL="high"', "cannot compare"),
        ("GENE+1>2", "text cannot be used as a number"),
        ('GT="hetero"', "no kind of genotype"),
        ('GENE~"("', "not a regular expression"),
        ("AD[x]>1", "cannot read the subscript"),
        ('__import__("os")', "there is no function"),
        ("(" * 5000, "nested more than 100 deep"),
    ],
)
def test_a_malformed_expression(joint, expression, message):
    with pytest.raises(genarray.QueryError, match=message):
        genarray.open(joint.with_name("store")).iter_genotypes(where=expression)


def carries_a_deletion_over(calls, block):
    return any(
        len(call["alt"][index - 1]) < len(call["ref"])
        for call in calls
        if (call["sample"], call["contig"]) == (block["sample"], block["contig"])
        and call["pos"] < block["pos"] <= call["end"]
        for index in call["gt"]
        if index > 0
    )


def test_gvcf_has_view_s_genotypes_and_the_blocks(tmp_path, program):
    genarray.load_files(write_cohort(tmp_path, 2, (0, 100)))
    store = tmp_path / "workspace"
    view(store, "--gvcf", "-f", tmp_path / "ref.fa", "-o", tmp_path / "out.vcf")
    bcftools(program, "view", tmp_path / "out.vcf")
    calls = genarray.open(store).calls().to_pylist()
    own = {(c["contig"], c["pos"], c["sample"]): c for c in calls}
    records = list(pysam.VariantFile(tmp_path / "out.vcf"))
    assert any(record.alts == ("<NON_REF>",) and record.rlen > 1 for record in records)
    for record in records:
        for name, sample in record.samples.items():
            if call := own.pop((record.chrom, record.pos, name), None):
                suffix = record.ref[len(call["ref"]) :]
                alleles = [each + suffix * each.isalpha() for each in (call["ref"], *call["alt"])]
                is_block, depth = call["alt"] == ["<NON_REF>"], call["FORMAT/DP"]
                if is_block and "*" in sample.alleles:  # it begins inside the sample's deletion
                    assert carries_a_deletion_over(calls, call)
                    continue
                has_reads = not is_block or 0 not in (call["FORMAT/GQ"], depth)
                assert sample.alleles == tuple(
                    alleles[n] if has_reads else None for n in call["gt"]
                )
    assert not own
