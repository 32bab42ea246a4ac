"""Joint records as BCF are what htslib makes of their text."""

import gzip
import random

import numpy as np
import pyarrow as pa
import pysam
import pytest
from support.files import write_bcf
from support.joint_cohorts import gatk_cohort
from support.joint_runs import FINE, genotyped, text_of

import genarray
from genarray.core.contigs import Contig, ContigMap
from genarray.core.fields import END_FIELD, GT_FIELD, Field, FieldType
from genarray.core.genotypes import parse_genotype
from genarray.core.ragged import MISSING, PADDING, Ragged, as_floats
from genarray.formats.vcf.output_header import Preamble, header_text
from genarray.genotyping.bcf import BcfWriter
from genarray.genotyping.records import JointRecords

pytestmark = pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")

CONTIGS = ContigMap([Contig("1", 0, 2**32), Contig("a,b", 2**32, 100)])
EDGES = [sign * 2**bits + step for bits in (7, 15) for sign in (1, -1) for step in (-1, 0, 7, 8)]
EDGES += [0, 1, -1, 14, 15, 2**31 - 1, -(2**31) + 8]
FIELDS = [
    END_FIELD,
    GT_FIELD,
    *(Field(f"INFO/SPARE{n}", FieldType.INTEGER, "1") for n in range(130)),  # for keys of 16 bits
    Field("INFO/DB", FieldType.FLAG, "0"),
    *(Field(f"{kind}/I", FieldType.INTEGER, ".") for kind in ("INFO", "FORMAT")),
    *(Field(f"{kind}/F", FieldType.FLOAT, ".") for kind in ("INFO", "FORMAT")),
    Field("FORMAT/S", FieldType.STRING, "."),
]
TOKENS = Ragged.from_texts(["", "a", "0|1", "é" * 200])
SAMPLES = [f"S{n}" for n in range(5)]


def bands(rng, count, value):
    """Of lists of any length, in bands that may be wider than they need be."""
    lengths, codes = [], []
    for _ in range(count):
        width = rng.choice([0, 1, 2, 3, 16])
        lists = [value(rng.randint(0, width)) for _ in SAMPLES]
        codes += [each[at] if at < len(each) else PADDING for at in range(width) for each in lists]
        lengths.append(width * len(SAMPLES))
    return Ragged.from_lengths(np.array(lengths), np.array(codes, np.int64))


def some_records(rng, count=150, **changes):
    def numbers(length):
        edge = rng.choice(EDGES)
        return [rng.choice([None, 3, edge]) for _ in range(length)]

    def codes(length):
        return [MISSING if n is None else n + PADDING * (n < 0) for n in numbers(length)]

    def genotype(ploidy):
        alleles = [
            rng.choice("/|") + rng.choice([".", "0", "1", "62", "63"]) for _ in range(ploidy)
        ]
        return parse_genotype("".join(alleles)[1:]) if ploidy else ()

    def column(choices, kind):
        return pa.array([rng.choice(choices) for _ in range(count)], kind)

    pos, floats = np.arange(count) + 1, [None, 0.0, -0.1, 30.07, 1e50, float("nan"), float("-inf")]
    decimals = bands(rng, count, codes)
    tokens = bands(rng, count, lambda length: [rng.randrange(-1, 4) for _ in range(length)])
    parts = {
        "contig": np.zeros(count, np.int64),
        "pos": pos,
        "ids": column([None, "rs1", "rs2;" + "x" * 300], pa.string()),
        "alleles": [("A" * rng.choice([1, 15]), *("C" * n for n in range(1, 65))) for _ in pos],
        "qual": column(floats, pa.float64()),
        "filters": column([None, "PASS", "low", "odd;low"], pa.string()),
        "info": {
            "DB": column([None, False, True], pa.bool_()),
            "END": column([None, 500], pa.int64()),
            "F": column([None, *([each] * 2 for each in floats)], pa.list_(pa.float64())),
            "I": pa.array([numbers(rng.choice([0, 1, 20])) or None for _ in pos]),
        },
        "calls": {
            "GT": bands(rng, count, genotype),
            "F": Ragged(decimals.offsets, as_floats(decimals.values)),
            "I": bands(rng, count, codes),
            "S": Ragged(tokens.offsets, tokens.values, TOKENS),
        },
    }
    return JointRecords(**parts | changes, stop=count)


def written(records, contigs):
    header = header_text(Preamble(), contigs, FIELDS, {"FILTER/low": "", "FILTER/odd": ""}, SAMPLES)
    writer = BcfWriter(header, FIELDS, contigs, len(SAMPLES))
    text = header + b"".join(records.lines(contigs, len(SAMPLES)))
    return b"".join([writer.header, *writer.encode(records)]), text.decode()


def assert_same(ours, theirs):
    assert text_of(ours) == text_of(theirs)
    with pysam.VariantFile(ours) as first, pysam.VariantFile(theirs) as second:
        assert [each.rlen for each in first] == [each.rlen for each in second]


@pytest.mark.parametrize("seed", range(5))
def test_values_of_every_kind_and_width(tmp_path, seed):
    data, text = written(some_records(random.Random(seed)), ContigMap([Contig("1", 0, 1000)]))
    (tmp_path / "ours.bcf").write_bytes(data)
    assert_same(tmp_path / "ours.bcf", write_bcf(tmp_path / "theirs.bcf", text, "raw"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"info": {"I": pa.array([2**31])}}, "2147483648 needs more than 32 bits"),
        ({"info": {"I": pa.array([7 - 2**31])}}, "-2147483641 needs more than 32 bits"),
        ({"pos": np.array([2**31])}, "position 21474836.. needs more than 32 bits"),
        ({"contig": np.array([1])}, "a header cannot declare the contig a,b"),
    ],
)
def test_what_bcf_cannot_hold_is_refused(changes, message):
    with pytest.raises(genarray.GenarrayError, match=f"write VCF instead: {message}"):
        written(some_records(random.Random(0), 1, **changes), CONTIGS)


@pytest.mark.parametrize("seed", range(3))
def test_a_cohort_with_every_annotation(tmp_path, seed):
    store, paths = tmp_path / "store", gatk_cohort(tmp_path / "gvcfs", seed)
    genarray.add_files(store, paths, _tuning=FINE)
    options = {"annotation_group": ["AS_StandardAnnotation"], "hard_filters": True}
    options |= {"include_non_variant_sites": True, "reference": tmp_path / "gvcfs/reference.fa"}
    text = genotyped(store, tmp_path / "a.vcf", **options)
    genotyped(store, tmp_path / "a.bcf", **options)
    assert_same(tmp_path / "a.bcf", write_bcf(tmp_path / "theirs.bcf", text))
    genotyped(store, tmp_path / "b.bcf", _tuning=FINE, **options)
    whole, cut = (gzip.decompress((tmp_path / name).read_bytes()) for name in ("a.bcf", "b.bcf"))
    assert whole == cut
