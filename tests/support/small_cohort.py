"""A small fixed cohort of gVCFs, and the checks that a store or a command did the right thing.

BEGINS cuts it in three. A's deletion at chr1:495-506 crosses the first cut, and spans B's variant
at chr1:503. A block of every sample crosses the second, at chr2:201.
"""

import random
from itertools import zip_longest
from pathlib import Path

from oracles import naive, naive_matrix

import genarray
from support.files import write_vcf

CONTIGS = {"chr1": 1000, "chr2": 1000}
BEGINS = (0, 500, 1200)
RANGES = [[("chr1", 1, 500)], [("chr1", 501, 1000), ("chr2", 1, 200)], [("chr2", 201, 1000)]]

DECLARATIONS = """\
##fileformat=VCFv4.2
##ALT=<ID=NON_REF,Description="Any other allele">
##INFO=<ID=END,Number=1,Type=Integer,Description="Last position">
##INFO=<ID=MQ,Number=1,Type=Float,Description="Mapping quality">
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=AD,Number=R,Type=Integer,Description="Allele depths">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="Depth">
##FORMAT=<ID=GQ,Number=1,Type=Integer,Description="Genotype quality">
"""


def header(sample, contigs=CONTIGS):
    lines = "".join(f"##contig=<ID={name},length={size}>\n" for name, size in contigs.items())
    return f"{DECLARATIONS}{lines}#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{sample}\n"


def bases(pos, length=1):
    return "".join("ACGT"[at % 4] for at in range(pos, pos + length))


def block(contig, pos, end, depth=20):
    return (
        f"{contig}\t{pos}\t.\t{bases(pos)}\t<NON_REF>\t.\t.\tEND={end}\tGT:DP:GQ\t0/0:{depth}:60\n"
    )


def variant(contig, pos, gt="0/1", depth=20, length=1):
    alt = bases(pos if length > 1 else pos + 1)
    site = f"{contig}\t{pos}\t.\t{bases(pos, length)}\t{alt},<NON_REF>\t50\tPASS\tMQ=59.5"
    return f"{site}\tGT:AD:DP:GQ\t{gt}:{depth - 7},7,0:{depth}:99\n"


def gvcf(sample, contigs=tuple(CONTIGS), first=1, last=1000):
    """The same text for the same arguments, covering `first` to `last` of each contig."""
    lines = [header(sample)]
    for contig in contigs:
        rng, pos = random.Random(f"{sample} {contig}"), first
        lengths = dict.fromkeys(rng.sample(range(15, 1000, 30), 8), 1)
        lengths |= {("A", "chr1"): {495: 12}, ("B", "chr1"): {503: 1}}.get((sample, contig), {})
        for start, length in sorted(lengths.items()):
            if first < start < last:
                lines.append(block(contig, pos, start - 1, rng.randint(20, 60)))
                gt = rng.choice(["0/1", "1/1", "1|0"])
                lines.append(variant(contig, start, gt, rng.randint(20, 60), length))
                pos = start + length
        lines.append(block(contig, pos, last, rng.randint(20, 60)))
    return "".join(lines)


def spoiled(text):
    """With a depth that is no number in the last line, which only the last partition reads."""
    before, _, quality = text.rsplit(":", 2)
    return f"{before}:xx:{quality}"


def write_gvcfs(folder, samples, form="tbi"):
    folder.mkdir(parents=True, exist_ok=True)
    return [write_vcf(folder / f"{sample}.g.vcf", gvcf(sample), form) for sample in samples]


def twin_of(samples, texts=None, contigs=CONTIGS):
    """The naive reading of `texts`; by default, of each sample's `gvcf`."""
    return naive.Store(dict(enumerate(texts or map(gvcf, samples))), contigs, samples)


def assert_answers(store, twin, region=None, samples=None, regions_overlap="record"):
    """`store` is a Store or a path. `region` is in the twin's form."""
    if not isinstance(store, genarray.Store):
        store = genarray.open(store)
    asked = region and [f"{contig}:{first}-{last}" for contig, first, last in region]
    expected = twin.calls(region, samples)
    assert expected
    assert_same(store.calls(asked, samples).to_pylist(), expected)

    matrix = store.genotypes(asked, samples, ["DP"], regions_overlap=regions_overlap)
    assert_same(matrix.samples, samples or twin.samples)
    columns = (matrix.pos.tolist(), map(tuple, matrix.alleles), matrix.gt.tolist())
    assert_same(
        zip(matrix.contig, *columns, matrix.fields["DP"].tolist(), strict=True),
        [
            (
                site.contig,
                site.pos,
                site.alleles,
                [cell.gt or [-1, -1] for cell in site.cells],
                [cell.fields["DP"] or -1 for cell in site.cells],
            )
            for site in naive_matrix.genotypes(
                twin, region, samples, ["DP"], regions_overlap=regions_overlap
            )
        ],
    )


def assert_same(found, expected):
    """Shows the first difference, which pytest does only inside a test module."""
    for one, other in zip_longest(found, expected):
        assert one == other, f"found {one}, expected {other}"


def tree(folder):
    """Differs once anything below the folder is made, removed or written."""
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in (Path(folder), *Path(folder).rglob("*"))
    }


def predictable_gvcf(sample):
    """With every attribute that can be recoded."""
    declared = "".join(
        f'##FORMAT=<ID={name},Number={number},Type=Integer,Description="">\n'
        for name, number in (("MIN_DP", 1), ("PL", "G"))
    )
    lines = [header(sample).replace("##contig", declared + "##contig", 1)]
    rng, depth = random.Random(1), 20
    for pos in range(101, 400, 2):
        depth = depth + rng.choice([-1, 1] if 2 < depth < 32 else [1] if depth <= 2 else [-1])
        fixed = f"{bases(pos)}\t<NON_REF>\t.\t.\tEND={pos}"
        last = 30 * depth if pos % 7 else rng.choice([45 * depth, pos])
        values = f"0/0:{depth},0:{depth}:{3 * depth}:{depth - pos % 3}:0,{3 * depth},{last}"
        lines.append(f"chr1\t{pos}\t.\t{fixed}\tGT:AD:DP:GQ:MIN_DP:PL\t{values}\n")
        fixed = f"{bases(pos + 1)}\t{bases(pos)}\t.\t.\t."
        quality = 3 * depth + 3 if pos % 7 else depth
        call = rng.choice(["0/0", "0/1", "1/1"])
        values = f"{call}:{depth},1:{depth + 1}:{quality}:0,{quality},{last + 30}"
        values = values if pos % 5 else "./.:.:.:.:."
        lines.append(f"chr1\t{pos + 1}\t.\t{fixed}\tGT:AD:DP:GQ:PL\t{values}\n")
    return "".join(lines)
