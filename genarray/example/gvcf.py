"""One person's gVCF, shaped as HaplotypeCaller writes it. Every call is diploid, as by default."""

from collections.abc import Iterator
from random import Random

from genarray.example.genome import LENGTHS, Site
from genarray.example.people import Person, copies_of

_DEPTH_PER_COPY = 16
_LONGEST_BLOCK = 150
# What a read costs a genotype, in Phred units, by how many of its two alleles match the read.
_READ_COSTS = 32, 3, 0
_FIELDS = [
    ("FORMAT", "GT", "1", "String", "Genotype"),
    ("FORMAT", "AD", "R", "Integer", "Reads of each allele"),
    ("FORMAT", "DP", "1", "Integer", "Read depth"),
    ("FORMAT", "GQ", "1", "Integer", "Genotype quality"),
    ("FORMAT", "MIN_DP", "1", "Integer", "Lowest depth in the block"),
    ("FORMAT", "PL", "G", "Integer", "Phred-scaled likelihood of each genotype"),
    ("FORMAT", "SB", "4", "Integer", "REF and ALT reads on each strand"),
    ("INFO", "BaseQRankSum", "1", "Float", "Base qualities of ALT against REF reads"),
    ("INFO", "DP", "1", "Integer", "Read depth"),
    ("INFO", "END", "1", "Integer", "Last position of the block"),
    ("INFO", "MQRankSum", "1", "Float", "Mapping qualities of ALT against REF reads"),
    ("INFO", "RAW_MQandDP", "2", "Integer", "Sum of squared mapping qualities, and their number"),
    ("INFO", "ReadPosRankSum", "1", "Float", "Positions in ALT against REF reads"),
]


def header(fields: list[tuple[str, str, str, str, str]], *meta: str) -> list[str]:
    """The lines before #CHROM."""
    return [
        "##fileformat=VCFv4.2",
        *meta,
        *('##{}=<ID={},Number={},Type={},Description="{}">'.format(*field) for field in fields),
        *(f"##contig=<ID={name},length={length}>" for name, length in LENGTHS.items()),
    ]


def gvcf_lines(
    rng: Random,
    reference: dict[str, str],
    sites: list[Site],
    name: str,
    person: Person,
    poor_share: float,
) -> Iterator[str]:
    """`poor_share` of the records have few reads, or none."""
    yield from header(_FIELDS, '##ALT=<ID=NON_REF,Description="Any other allele">')
    yield f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{name}"

    def depth(contig: str) -> int:
        mean = _DEPTH_PER_COPY * copies_of(contig, person.sex)
        usual = round(mean * rng.triangular(0.6, 1.4))
        return min(usual, rng.randrange(5)) if rng.random() < poor_share else usual

    def blocks(contig: str, pos: int, last: int) -> Iterator[str]:
        while pos <= last:
            end = min(last, pos + rng.randrange(_LONGEST_BLOCK))
            yield _block(contig, pos, end, reference[contig][pos - 1], depth(contig))
            pos = end + 1

    for contig, length in LENGTHS.items():
        pos = 1
        for site, genotype in zip(sites, person.genotypes, strict=True):
            if site.contig == contig and any(genotype):
                yield from blocks(contig, pos, site.pos - 1)
                yield _variant(rng, site, sorted((genotype * 2)[:2]), max(depth(contig), 3))
                pos = site.pos + len(site.alleles[0])
        yield from blocks(contig, pos, length)


def _block(contig: str, pos: int, end: int, ref: str, depth: int) -> str:
    least = depth - depth // 8
    hom_alt, het, _ = (least * cost for cost in _READ_COSTS)
    return (
        f"{contig}\t{pos}\t.\t{ref}\t<NON_REF>\t.\t.\tEND={end}\tGT:DP:GQ:MIN_DP:PL"
        f"\t0/0:{depth}:{min(het, 99)}:{least}:0,{het},{hom_alt}"
    )


def _variant(rng: Random, site: Site, genotype: list[int], depth: int) -> str:
    listed = sorted({0, *genotype})
    first, second = map(listed.index, genotype)
    reads = [0] * (len(listed) + 1)
    reads[first] = round(depth * rng.triangular(0.3, 0.7))
    reads[second] += depth - reads[first]
    costs = [
        sum(count * _READ_COSTS[(read == a) + (read == b)] for read, count in enumerate(reads))
        for b in range(len(reads))
        for a in range(b + 1)
    ]
    best, runner_up, *_ = sorted(costs)
    ref, *alts = (site.alleles[index] for index in listed)
    # Reads map badly at one position in fifty, so that hard filters have something to find.
    mapping_quality = 30 if site.pos % 50 == 7 else 60
    info = f"DP={depth};RAW_MQandDP={depth * mapping_quality**2},{depth}"
    if reads[0]:
        for test in "BaseQ", "MQ", "ReadPos":
            info += f";{test}RankSum={rng.triangular(-2, 2):.3f}"
    forward = [round(count * rng.triangular(0.3, 0.7)) for count in (reads[0], depth - reads[0])]
    strands = [forward[0], reads[0] - forward[0], forward[1], depth - reads[0] - forward[1]]
    values = reads, [depth], [min(runner_up - best, 99)], [each - best for each in costs], strands
    return (
        f"{site.contig}\t{site.pos}\t.\t{ref}\t{','.join(alts)},<NON_REF>\t{costs[0] - best}\t."
        f"\t{info}\tGT:AD:DP:GQ:PL:SB\t{first}/{second}:"
    ) + ":".join(",".join(map(str, each)) for each in values)
