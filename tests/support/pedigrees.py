"""Seeded families, whose variants are inherited, planted or noise, and their stores."""

import random
from typing import NamedTuple

import genarray
from support.files import write_vcf
from support.repeats import DECLARATIONS, vcf_text, write_fasta

LENGTHS = {"chr1": 900, "chrX": 700, "chrY": 200, "chrM": 200}
PAR_END = 100
GENES = [("chr1", n + 1, n + 50, f"G{n}") for n in range(0, 800, 40)]
GENES += [("chrX", n + 1, n + 90, f"X{n}") for n in range(0, 700, 100)]
GENES += [("chr1", 861, 870, "TWO"), ("chr1", 891, 900, "TWO")]
HEADER = DECLARATIONS + '##FORMAT=<ID=MIN_DP,Number=1,Type=Integer,Description="Least depth">\n'


class Person(NamedTuple):
    name: str
    father: str | None
    mother: str | None
    sex: str | None
    phenotype: str | None = "unaffected"


class Call(NamedTuple):
    """REF is A, and the ALTs are C and G."""

    gt: tuple
    ad: tuple
    dp: int | None = 30
    gq: int | None = 99
    passes: bool = True
    is_block: bool = False
    mnp_at: int | None = None  # written as this base of an MNP of two


def locus_of(contig, pos):
    return {"chrX": "X" if pos > PAR_END else "A", "chrY": "Y", "chrM": "M"}.get(contig, "A")


def clean_call(alleles):
    return Call(tuple(alleles), tuple(30 * alleles.count(n) // len(alleles) for n in range(3)))


def inherited(draw, people, locus, frequency):
    """Each one's alleles. Parents come before their children."""
    found = {}

    def passed(parent):
        if parent not in found:
            return draw.choices([0, 1, 2], [1 - frequency, frequency, frequency / 8])[0]
        return draw.choice(found[parent])

    for name, father, mother, sex, _ in people:
        parents = {"A": [father, mother], "M": [mother], "Y": [father]}.get(locus)
        parents = parents or [father, mother][sex == "male" :]
        found[name] = [0] if (locus, sex) == ("Y", "female") else [*map(passed, parents)]
    return found


def noisy_call(draw, alleles, noise):
    if draw.random() < noise:
        alleles = [draw.choice([0, 1]) for _ in alleles]
    if len(alleles) == 1 and draw.random() < 0.5:
        alleles = [alleles[0], 0 if draw.random() < noise else alleles[0]]
    call = clean_call(alleles)._replace(is_block=not any(alleles) and draw.random() < 0.5)
    if draw.random() > 2 * noise:
        return call
    if call.is_block:
        return draw.choice([call._replace(dp=draw.choice([0, 4, 5, 9, 10])), call._replace(gq=19)])
    changes = [
        {"gq": draw.choice([0, 19, 20, None])},
        {"dp": draw.choice([0, 4, 5, 9, 10, None])},
        {
            "ad": draw.choice(
                [(24, 6, 0), (25, 5, 0), (6, 24, 0), (5, 25, 0), (29, 1, 0), (0, 0, 0)]
            )
        },
        {"ad": (300, 2, 0), "dp": 302},
        {"gt": (None, *call.gt[1:])},
        {"passes": False},
    ]
    return draw.choice([None, *(call._replace(**each) for each in changes)])


def random_families(seed):
    """The people who were sequenced, and each place's calls."""
    draw = random.Random(f"families {seed}")
    people = [
        Person("grandpa", None, None, "male"),
        Person("dad", None, None, "male"),
        Person("mum", "grandpa", "granny", "female"),
        Person("son", "dad", "mum", "male"),
        Person("girl", "dad", "mum", "female"),
        Person("half", "other", "mum", "male"),
        Person("father", None, None, "male"),
        Person("mother", None, None, "female"),
        Person("only", "father", "mother", draw.choice(["male", "female"])),
        Person("single", None, None, "female"),
        Person("duo", None, "single", draw.choice(["male", "female"])),
        Person("sib1", "pa", "ma", "male"),
        Person("sib2", "pa", "ma", "female"),
    ]
    calls = {}
    for contig, pos in ((c, pos) for c, n in LENGTHS.items() for pos in range(2, n, 4)):
        alleles = inherited(draw, people, locus_of(contig, pos), draw.choice([0.05, 0.3, 0.5]))
        calls[contig, pos] = {name: noisy_call(draw, own, 0.08) for name, own in alleles.items()}
    kinds = ["affected", "unaffected", "unaffected", None]
    people = [each._replace(phenotype=draw.choice(kinds)) for each in people]
    return [p._replace(sex=None) if p.name == "only" and seed % 2 else p for p in people], calls


def _text(value):
    return "." if value is None else str(value)


def _line(contig, pos, call):
    gt, values = "/".join(map(_text, call.gt)), f"{_text(call.dp)}:{_text(call.gq)}"
    if call.is_block:
        return (
            f"{contig} {pos - 1} . A <NON_REF> . . END={pos + 1} GT:DP:MIN_DP:GQ {gt}:40:{values}"
        )
    alleles = {None: "A C,G", 0: "AA CT,GT", 1: "AA TC,TG"}[call.mnp_at]
    pos -= call.mnp_at or 0
    fixed = f"{contig} {pos} . {alleles} . {'PASS' if call.passes else 'LowQual'} ."
    return f"{fixed} GT:AD:DP:GQ {gt}:{','.join(map(str, call.ad))}:{values}"


def set_people(store, people):
    columns = ["sample", *Person._fields[1:]]
    table = dict(zip(columns, map(list, zip(*people, strict=True)), strict=True))
    genarray.set_samples(store, table, par=f"chrX:1-{PAR_END}")


def store_of(folder, people, lines, header=HEADER):
    """`lines` are by a file's samples, parted by spaces."""
    store, reference = folder / "store", {name: "A" * n for name, n in LENGTHS.items()}
    files = [
        write_vcf(folder / f"{number}.vcf", vcf_text(LENGTHS, names.split(), own, header))
        for number, (names, own) in enumerate(lines.items())
    ]
    genarray.add_files(store, files)
    genarray.build_catalog(store, write_fasta(folder / "ref.fa", reference))
    set_people(store, people)
    bed = folder / "genes.bed"
    bed.write_text("".join(f"{c}\t{start - 1}\t{end}\t{name}\n" for c, start, end, name in GENES))
    genarray.annotate(store, bed, name="genes")
    return store


def store_of_calls(folder, people, calls):
    lines = {
        name: [_line(*place, own[name]) for place, own in calls.items() if own[name]]
        for name, *_ in people
    }
    return store_of(folder, people, lines)
