"""Seeded cohorts on a reference of repeats, in which each file spells a variant its own way."""

import random

from support.files import write_vcf

DECLARATIONS = """\
##fileformat=VCFv4.2
##FILTER=<ID=LowQual,Description="Low quality">
##INFO=<ID=END,Number=1,Type=Integer,Description="Last position">
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=AD,Number=R,Type=Integer,Description="Allele depths">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="Depth">
##FORMAT=<ID=GQ,Number=1,Type=Integer,Description="Genotype quality">
##FORMAT=<ID=PL,Number=G,Type=Integer,Description="Likelihoods">
"""


def write_fasta(path, bases):
    lines = (f">{name}\n{text}\n" for name, text in bases.items())
    path.write_text("".join(lines))
    return path


def vcf_text(lengths, samples, lines, declarations=DECLARATIONS):
    """A line's columns may be parted by spaces."""
    contigs = "".join(f"##contig=<ID={name},length={size}>\n" for name, size in lengths.items())
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"]
    heading = "\t".join([*columns, "FORMAT", *samples] if samples else columns)
    body = "".join("\t".join(line.split()) + "\n" for line in lines)
    return f"{declarations}{contigs}{heading}\n{body}"


class Repeats:
    def __init__(self, seed, length=400):
        self.rng = rng = random.Random(f"repeats {seed}")
        self.bases, self.events = {}, {}
        for contig in "chr1", "chrX":
            text, events = "", []
            while len(text) < length:
                unit, copies = "".join(rng.choices("ACGT", k=rng.randint(1, 3))), rng.randint(3, 9)
                events.append((len(text), unit, copies))
                text += unit * copies + "".join(rng.choices("ACGT", k=rng.randint(2, 6)))
            self.bases[contig], self.events[contig] = text, events
        self.lengths = {name: len(text) for name, text in self.bases.items()}

    def record(self, contig, start, unit, copies):
        """Somewhere in the repeat, and perhaps padded: (pos, REF, ALTs)."""
        rng, text = self.rng, self.bases[contig]
        at = max(start - 1 + rng.randint(0, len(unit) * (copies - 3)), 0)
        ref = text[at : at + 1 + 2 * len(unit) + rng.randint(0, 2)]
        tract = ref[1 : 1 + len(unit)]
        changed = "ACGT"[("ACGT".index(ref[1]) + rng.randint(1, 2)) % 4]
        alts = [
            ref[0] + ref[1 + len(unit) :],
            ref[0] + ref[1 + 2 * len(unit) :],
            ref[0] + tract + ref[1:],
            ref[0] + changed + ref[2:],
            ref[0] + changed * 2 + ref[3:],
        ]
        alts = [alt for alt in dict.fromkeys(alts) if alt != ref]
        return at + 1, ref, rng.sample(alts, rng.choice([1, 1, 2, 3]))

    def text(self, samples, is_gvcf=False):
        rng, lines = self.rng, []
        for contig, events in self.events.items():
            # A repeat may have two records, and they may be of one variant.
            records = [
                self.record(contig, *e) for e in events for _ in range(rng.choice([0, 1, 1, 2]))
            ]
            covered, text = 0, self.bases[contig]
            for pos, ref, alts in [*sorted(records), (len(text) + 1, "", [])]:
                if is_gvcf and covered + 1 < pos and rng.random() < 0.9:
                    block = f"{contig} {covered + 1} . {text[covered]} <NON_REF> . . END={pos - 1}"
                    lines.append(f"{block} GT:GQ 0/0:{rng.randint(0, 60)}")
                covered = max(covered, pos + len(ref) - 1)
                if alts:
                    calls = " ".join(self.genotype(len(alts)) for _ in samples)
                    listed = ",".join([*alts, *["<NON_REF>"] * is_gvcf])
                    passing = rng.choice([".", "PASS", "LowQual"])
                    lines.append(f"{contig} {pos} . {ref} {listed} 50 {passing} . GT:GQ {calls}")
        return vcf_text(self.lengths, samples, lines)

    def genotype(self, alts):
        rng = self.rng
        alleles = rng.choices([".", *map(str, range(alts + 1))], [0.2, *[1] * (alts + 1)], k=2)
        return f"{rng.choice('/|').join(alleles)}:{rng.randint(0, 99)}"

    def write(self, folder, name, samples, is_gvcf=False):
        text = self.text(samples, is_gvcf)
        return write_vcf(folder / f"{name}.vcf", text, "tbi"), text
