"""Seeded cohorts: small, valid, and full of what breaks a variant store.

`python tests/support/cohorts.py SEED` prints one.
"""

import random
import sys
from dataclasses import dataclass, field
from math import comb

FIELDS = {
    "INFO/END": ("1", "Integer"),
    "INFO/DP": ("1", "Integer"),
    "INFO/MinDP": ("1", "Integer"),
    "INFO/MQ": ("1", "Float"),
    "INFO/AC": ("A", "Integer"),
    "INFO/AN": ("1", "Integer"),
    "INFO/AF": ("A", "Float"),
    "INFO/DB": ("0", "Flag"),
    "INFO/NOTE": ("1", "String"),
    "INFO/EFFECT": ("A", "String"),
    "INFO/CIPOS": ("2", "Integer"),
    "INFO/TAGS": (".", "String"),
    "FORMAT/GT": ("1", "String"),
    "FORMAT/DP": ("1", "Integer"),
    "FORMAT/GQ": ("1", "Integer"),
    "FORMAT/MIN_DP": ("1", "Integer"),
    "FORMAT/AD": ("R", "Integer"),
    "FORMAT/PL": ("G", "Integer"),
    "FORMAT/GP": ("G", "Float"),
    "FORMAT/VAF": ("A", "Float"),
    "FORMAT/SB": ("4", "Integer"),
    "FORMAT/SPL": (".", "Integer"),
    "FORMAT/ICNT": ("2", "Integer"),
    "FORMAT/PS": ("1", "Integer"),
    "FORMAT/PID": ("1", "String"),
    "FORMAT/KIND": ("A", "String"),
    "FORMAT/HITS": ("1", "Integer"),
}
UNDECLARED = {"INFO/XT": ("1", "String"), "INFO/XF": ("0", "Flag"), "FORMAT/XS": ("1", "String")}
# How another caller's header may declare the same field.
DISAGREEMENTS = {
    "FORMAT/AD": (".", "Integer"),
    "FORMAT/PL": (".", "Integer"),
    "INFO/AF": (".", "Float"),
    "FORMAT/GQ": ("1", "Float"),
    "FORMAT/PS": ("1", "String"),
    "INFO/MQ": ("1", "Integer"),
}
# Each side of every integer type's limits, where a sentinel or a narrow type would show.
EDGES = [
    sign * 2**bits + step
    for bits in (7, 8, 15, 16, 31, 32)
    for sign in (1, -1)
    for step in (-1, 0, 1)
]
ODD_INTEGERS = [*EDGES, -1, -1, -2, -2, -7, 2**53 + 1, -(2**62)]
ODD_FLOATS = ["0", "-1", "-0.25", "1e-30", "2.5E+10", "16777217", ".5", "0.1234567891", "inf"]
WORDS = ["a", "high", "0|1", "12_A_T", "x/y", "1.50", "naïve", "..", "long" * 20]
SYMBOLS = ["<DEL>", "<DEL>", "<DEL>", "<DEL:ME:ALU>", "<DUP>", "<INV>"]
# The ways in which a call says that it has no reads, and one that only looks so.
NO_READS = [
    {"FORMAT/GQ": "0"},
    {"FORMAT/DP": "0"},
    {"FORMAT/DP": ".", "FORMAT/MIN_DP": "0"},
    {"FORMAT/DP": "7", "FORMAT/MIN_DP": "0"},
]


@dataclass(frozen=True)
class Style:
    """How a caller writes. A key with `?` is in some records only."""

    info: str
    format: str
    # Without a block format there are variants only.
    block_format: str = ""
    block_info: str = ""
    block_qual: str = "."
    block_filters: tuple = (".",)
    unspecified: str | None = None
    ploidies: tuple = (2,)
    # A block's ALT, if that is not the unspecified allele.
    block_alt: str | None = None


STYLES = {
    "gatk": Style(
        "DP MQ AC? AF? DB?",
        "GT AD DP GQ PID? PL PS? SB",
        block_format="GT DP GQ MIN_DP PL",
        unspecified="<NON_REF>",
    ),
    "deepvariant": Style(
        "", "GT GQ DP AD VAF PL", block_format="GT GQ MIN_DP PL", block_qual="0", unspecified="<*>"
    ),
    "dragen": Style(
        "DP MQ",
        "GT AD VAF DP GQ PL GP? SPL ICNT",
        block_format="GT AD DP GQ MIN_DP PL SPL ICNT",
        block_filters=("PASS", "PASS", "LowGQ", "LowGQ;LowDepth"),
        unspecified="<NON_REF>",
        ploidies=(1, 2),
    ),
    "bcftools": Style("DP AC MQ", "GT PL DP AD?", block_format="GT DP", block_info="MinDP"),
    "octopus": Style(
        "AC? AN? DP",
        "GT GQ DP PS? AD?",
        block_format="GT GQ DP AD?",
        block_filters=("PASS", "PASS", "LowGQ"),
        block_alt="*",
    ),
    "annotated": Style(
        "AC? AN? AF? DB? NOTE? EFFECT? CIPOS? TAGS? XT? XF? DP?",
        "GT XS? AD? DP GQ? PL? GP? KIND? PID? HITS? PS?",
        ploidies=(1, 2, 2, 2, 3, 4),
    ),
    "lean": Style("AC?", "GT"),
}
GVCF_STYLES = ["gatk", "gatk", "deepvariant", "dragen", "bcftools", "octopus"]
VARIANT_STYLES = ["annotated", "annotated", "annotated", "lean"]


@dataclass
class Cohort:
    """`contigs` maps names to lengths, in column order; `files` maps names to VCF text."""

    contigs: dict
    files: dict = field(default_factory=dict)
    samples: list = field(default_factory=list)
    genome: "Genome" = None


@dataclass(frozen=True)
class Variant:
    ref: str
    alts: tuple
    end: int | None = None


class Genome:
    """The reference, and the few variants at a few positions that samples draw from."""

    def __init__(self, rng):
        self.rng = rng
        names = rng.sample(
            ["chr1", "chr2", "chr10", "chrX", "scaffold_7"], rng.choice([1, 2, 2, 3])
        )
        # Long contigs reach past an index's first bin.
        self.lengths = {name: rng.choice([40, 90, 200, 20_000, 3_000_000]) for name in names}
        # Repeats make the trimming of deletions matter.
        self.motif = "".join(rng.choice("ACGT") * rng.choice([1, 1, 2, 3]) for _ in range(31))
        self.variants = {
            contig: {
                pos: [self.variant(contig, pos) for _ in range(rng.randint(1, 4))]
                for pos in self.spots(length, num_clusters=4 - len(names) + rng.randint(0, 1))
            }
            for contig, length in self.lengths.items()
        }
        # A site has room for one spelling, and which is unspecified if both are called.
        self.callable_unspecified = rng.choice(["<NON_REF>", "<NON_REF>", "<*>"])

    def bases(self, contig, pos, size=1):
        stop = min(pos + size, self.lengths[contig] + 1)
        return "".join(self.motif[p % len(self.motif)] for p in range(pos, stop))

    def sequences(self):
        motif = self.motif
        return {
            n: (motif * (size // len(motif) + 2))[1 : size + 1] for n, size in self.lengths.items()
        }

    def spots(self, length, num_clusters):
        rng = self.rng
        spots = {pos for pos in (1, length) if rng.random() < 0.25}
        for _ in range(num_clusters):
            start = rng.randint(1, length - 9)
            spots.update(start + step for step in rng.sample(range(9), rng.randint(2, 5)))
        return sorted(spots)

    def variant(self, contig, pos):
        rng, base, kind = self.rng, self.bases(contig, pos), self.rng.random()
        if kind < 0.12:
            length = self.lengths[contig]
            end = rng.choice([min(pos + 6, length), rng.randint(pos, length), length])
            return Variant(rng.choice([base, base, base, "N"]), (rng.choice(SYMBOLS),), end)
        if kind < 0.18:
            # Some callers put the mate's position in END.
            mate = rng.choice([1, min(pos + 6, self.lengths[contig]), self.lengths[contig]])
            return Variant(base, (f"{base}]{contig}:{mate}]",), mate if pos > 1 else None)
        if kind < 0.36 and len(ref := self.bases(contig, pos, rng.randint(7, 12))) > 1:
            # Long enough to overlap the next deletion of its cluster, and the sites after that.
            return Variant(ref, (base,))
        ref = self.bases(contig, pos, rng.choice([1, 1, 1, 2, 3, 5, 8, 14]))
        alts = [self.alt(ref) for _ in range(rng.choice([1, 1, 1, 2, 2, 3]))]
        alts = tuple(alt for alt in dict.fromkeys(alts) if alt != ref)
        return Variant(ref, alts) if alts else self.variant(contig, pos)

    def alt(self, ref):
        rng = self.rng
        base, cut = rng.choice("ACGT"), rng.randint(1, len(ref))
        substitution, insertion = base + ref[1:], ref[0] + base * cut + ref[1:]
        deletions = [ref[0], ref[0], ref[0] + ref[cut:], ref[:cut], ref[-1], base * cut]
        return rng.choice([substitution, substitution, insertion, "*", *deletions])


class Caller:
    """Writes the records of one file. `noise` is the chance of each oddity."""

    def __init__(self, rng, genome, style, samples):
        self.rng, self.genome, self.style, self.samples = rng, genome, style, samples
        self.noise = rng.choice([0, 0.03, 0.1, 0.25])
        self.declared = FIELDS | {n: d for n, d in DISAGREEMENTS.items() if rng.random() < 0.1}
        self.used = {"INFO/END"}
        self.separators = rng.choice(["///|", "///|", "|"])

    def odd(self):
        return self.rng.random() < self.noise

    def text(self, contigs):
        lines = [line for contig in contigs for line in self.contig_lines(contig)]
        # Without a line end, dropped trailing fields cannot be told from a cut-off file.
        columns = lines[-1].split("\t") if lines else []
        is_whole = len(columns) > 9 and columns[-1].count(":") == columns[8].count(":")
        last = "" if is_whole and self.odd() else "\n"
        return "\n".join([*self.header(contigs), *lines]) + last

    def header(self, contigs):
        yield "##fileformat=VCFv4.3"
        for name in ("LowGQ", "LowDepth"):
            yield f'##FILTER=<ID={name},Description="{name}">'
        for name, (number, type_) in self.declared.items():
            if name in self.used or self.odd():
                kind, key = name.split("/")
                yield f'##{kind}=<ID={key},Number={number},Type={type_},Description="A, or <b>">'
        for contig in contigs:
            yield f"##contig=<ID={contig},length={self.genome.lengths[contig]}>"
        columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"]
        yield "\t".join([*columns, "FORMAT", *self.samples] if self.samples else columns)

    def contig_lines(self, contig):
        rng, length = self.rng, self.genome.lengths[contig]
        if rng.random() < 0.08:
            return []
        self.ploidies = [rng.choice(self.style.ploidies) for _ in self.samples]
        records, covered = [], 0
        for pos, choices in self.genome.variants[contig].items():
            if rng.random() < 0.45:
                continue
            records += self.blocks(contig, covered + 1, pos - 1)
            for variant in rng.choices(choices, k=rng.choice([1, 1, 1, 1, 1, 2, 2, 3])):
                records += [(pos, self.variant(contig, pos, variant))] * (1 + self.odd())
            # Callers differ on whether blocks resume inside a deletion or after it.
            covered = max(covered, pos + rng.choice([0, len(variant.ref) - 1]))
        records += self.blocks(contig, covered + 1, length)
        for pos in self.genome.variants[contig]:
            if self.style.block_format and self.odd():
                end = min(length, rng.choice([pos, pos + 5, rng.randint(pos, length)]))
                records.insert(rng.randint(0, len(records)), (pos, self.block(contig, pos, end)))
        return [line for _, line in sorted(records, key=lambda record: record[0])]

    def blocks(self, contig, first, last):
        """Covers a stretch, but for gaps."""
        while self.style.block_format and first <= last:
            ends = [first, first + 2, first + 7, self.rng.randint(first, last), last, last]
            end = min(last, self.rng.choice(ends))
            if self.rng.random() > 0.1:
                yield first, self.block(contig, first, end)
            first = end + 1

    def block(self, contig, pos, end):
        rng, style = self.rng, self.style
        alts = [alt for alt in (style.unspecified, style.block_alt) if alt]
        fixed = ["rs1" if self.odd() and self.odd() else ".", style.block_qual]
        fixed.append(rng.choice(style.block_filters))
        # Without END, a joint file's ALT `.` is no block at all.
        end = None if end == pos and rng.random() < 0.5 else end
        variant = Variant(self.genome.bases(contig, pos), tuple(alts), end)
        info = style.block_info + (" DP? NOTE? DB?" if self.odd() and self.odd() else "")
        format_ = style.block_format + (" VAF? PID? AD?" if self.odd() else "")
        return self.line(contig, pos, variant, fixed, info, format_, reference_share=0.95)

    def variant(self, contig, pos, variant):
        rng, style = self.rng, self.style
        ref, alts = variant.ref, list(variant.alts)
        if self.odd():
            rng.shuffle(alts)
        if self.odd() and self.odd():
            ref, alts = ref.lower(), [alt.lower() if alt.isalpha() else alt for alt in alts]
        if self.samples and variant.end is None and rng.random() < self.noise / 3:
            alts = []
        elif style.unspecified and not self.odd():
            alts.insert(0 if self.odd() and self.odd() else len(alts), style.unspecified)
        fixed = [
            rng.choice([".", ".", f"rs{pos}", "rs1;rs2"]),
            rng.choice([".", "0", "50", "1234.56", "1e+03"]),
            rng.choice([".", "PASS", "PASS", "LowGQ", "LowDepth;LowGQ"]),
        ]
        variant = Variant(ref, tuple(alts), variant.end)
        # Callers of structural variants genotype every sample at every one.
        reference_share = 0.35 if variant.end is None else 0.6
        return self.line(contig, pos, variant, fixed, style.info, style.format, reference_share)

    def line(self, contig, pos, variant, fixed, info, format_, reference_share):
        id_, qual, filter_ = fixed
        alts = variant.alts
        items = [] if variant.end is None else [f"END={variant.end}"]
        for name in self.choose("INFO", info, alts):
            value = self.value(name, len(alts), ploidy=2)
            items.append(name.removeprefix("INFO/") + (f"={value}" if value else ""))
        if self.odd():
            self.rng.shuffle(items)
        columns = [contig, str(pos), id_, variant.ref, ",".join(alts) or ".", qual, filter_]
        columns.append(";".join(items) or ".")
        if self.samples:
            names = self.choose("FORMAT", format_, alts)
            if len(names) > 1 and self.rng.random() < self.noise / 3:
                names.remove("FORMAT/GT")
            columns.append(":".join(name.removeprefix("FORMAT/") for name in names))
            columns += [self.column(names, alts, p, reference_share) for p in self.ploidies]
        return "\t".join(columns)

    def choose(self, kind, keys, alts):
        keys = [key for key in keys.split() if key[-1] != "?" or self.rng.random() < 0.5]
        names = dict.fromkeys(f"{kind}/{key.rstrip('?')}" for key in keys)
        names = [name for name in names if alts or (FIELDS | UNDECLARED)[name][0] != "A"]
        self.used.update(names)
        return names

    def column(self, names, alts, ploidy, reference_share):
        rng = self.rng
        if self.odd():
            ploidy = rng.randint(1, 4)
        values = [
            self.genotype(alts, ploidy, reference_share)
            if name == "FORMAT/GT"
            else self.value(name, len(alts), ploidy)
            for name in names
        ]
        if rng.random() < 0.2:
            fixed = rng.choice(NO_READS)
            values = [fixed.get(name, value) for name, value in zip(names, values, strict=True)]
        if self.odd() and "FORMAT/XS" not in names:
            values = values[: rng.randint(1, len(values))]
        return ":".join(values)

    def genotype(self, alts, ploidy, reference_share):
        rng = self.rng
        if rng.random() < 0.07:
            return rng.choice([".", "/".join("." * ploidy)])
        indexes = [
            str(index)
            for index, alt in enumerate(alts, 1)
            if alt != self.style.unspecified
            or (alt == self.genome.callable_unspecified and rng.random() < 0.3)
        ]
        separators = "/|" if self.odd() else rng.choice(self.separators)
        text = ""
        for _ in range(ploidy):
            allele = rng.choice(indexes) if indexes and rng.random() > reference_share else "0"
            text += rng.choice(separators) + ("." if rng.random() < self.noise / 3 else allele)
        return text[1:]

    def value(self, name, num_alts, ploidy):
        rng = self.rng
        number, type_ = self.declared.get(name) or UNDECLARED[name]
        if type_ == "Flag":
            return ""
        if name in UNDECLARED:
            return rng.choice(WORDS)
        if rng.random() < self.noise / 2:
            return "."
        number = FIELDS[name][0]
        if number == "1" and (type_ == "String" or name == "FORMAT/HITS") and self.odd():
            return f"{self.item(type_)},{self.item(type_)}"
        sizes = {
            "A": num_alts,
            "R": num_alts + 1,
            "G": comb(num_alts + ploidy, ploidy),
            ".": rng.randint(1, 4),
        }
        size = sizes[number] if number in sizes else int(number)
        items = ["." if rng.random() < self.noise / 4 else self.item(type_) for _ in range(size)]
        # Large integers would change the type of a field that other callers have as Float.
        is_cut = type_ == "Integer" and name in ("FORMAT/GQ", "INFO/MQ")
        return ",".join(item[:6] if is_cut else item for item in items)

    def item(self, type_):
        rng, odd = self.rng, self.rng.random() < self.noise / 4
        if type_ == "String":
            return rng.choice(WORDS)
        if type_ == "Float":
            return rng.choice(ODD_FLOATS) if odd else f"{rng.uniform(0, 60):.{rng.randint(0, 4)}f}"
        return str(
            rng.choice(ODD_INTEGERS) if odd else rng.randint(0, rng.choice([9, 99, 99, 999]))
        )


def make_cohort(seed):
    rng = random.Random(f"cohort {seed}")
    genome = Genome(rng)
    # An unused contig in front takes the columns past 32 bits.
    cohort = Cohort(({"unused": 2**32 - 50} if rng.random() < 0.2 else {}) | genome.lengths)
    cohort.genome = genome
    single = ["gvcf"] * 5 + ["variants", "split"]
    kinds = rng.choice([single, single, [*single, "joint", "joint", "joint gvcf", "sites"] * 2])
    kinds = rng.choices(kinds, k=rng.randint(1, 5))
    if rng.random() < 0.35:
        kinds[0] = rng.choice(["joint", "joint", "joint gvcf"])
    for number, kind in enumerate(kinds):
        # Names sort differently from rows.
        name = f"{rng.choice('QRSTUV')}{number}"
        samples = (
            [f"{name}{c}" for c in "edcba"[: rng.randint(2, 5)]] if "joint" in kind else [name]
        )
        cohort.samples += samples
        style = STYLES[
            rng.choice(GVCF_STYLES if "gvcf" in kind or kind == "split" else VARIANT_STYLES)
        ]
        caller = Caller(rng, genome, style, [] if kind == "sites" else samples)
        contigs = list(genome.lengths)
        if rng.random() < 0.4:
            rng.shuffle(contigs)
        if kind == "split":
            cohort.files |= {f"{name}_{contig}": caller.text([contig]) for contig in contigs}
        else:
            cohort.files[name] = caller.text(contigs)
    return cohort


def choose_minimums(rng, fields):
    """The keywords that mask calls, for a store with these fields. Often there are none."""
    keys = {"min_gq": "FORMAT/GQ", "min_dp": "FORMAT/DP"}
    chosen = [key for key, name in keys.items() if name in fields and rng.random() < 0.35]
    return {key: rng.choice([0, 1, 7, 20]) for key in chosen}


if __name__ == "__main__":
    for file_name, file_text in make_cohort(int(sys.argv[1])).files.items():
        print(f"==> {file_name}.vcf <==\n{file_text}")
