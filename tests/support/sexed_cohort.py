"""A cohort with calls on an autosome, and on X and Y inside and outside their PARs."""

import random

import genarray
from support.files import write_vcf
from support.repeats import write_fasta

LENGTH = 400
BASES = "".join(random.Random(0).choices("ACGT", k=LENGTH))
CONTIGS = dict.fromkeys(["chr1", "chrX", "chrY"], LENGTH)
PARS = "chrX:1-50,chrX:351-400"
HEADER = (
    "##fileformat=VCFv4.2\n"
    '##INFO=<ID=END,Number=1,Type=Integer,Description="">\n'
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n'
    '##FORMAT=<ID=GQ,Number=1,Type=Integer,Description="">\n'
)
COUNTS = "".join(
    f'##INFO=<ID={key},Number={number},Type={kind},Description="">\n'
    for key, number, kind in [("AC", "A", "Integer"), ("AN", 1, "Integer"), ("AF", "A", "Float")]
)


def vcf_text(samples, lines, contigs=CONTIGS, declared=""):
    """A line is `CHROM POS REF ALT INFO GT...`."""
    text = HEADER + declared
    text += "".join(f"##contig=<ID={name},length={size}>\n" for name, size in contigs.items())
    text += "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *samples]) + "\n"
    for contig, pos, ref, alt, info, *calls in map(str.split, lines):
        calls = (f"{call}:50" for call in calls)
        text += "\t".join([contig, pos, ".", ref, alt, ".", ".", info, "GT:GQ", *calls]) + "\n"
    return text


class Cohort:
    """`calls` has each sample's GT, by contig, POS, REF and ALTs."""

    def __init__(self, seed, count=40, is_odd=True):
        """Only a cohort that `is_odd` has calls, or sexes, that plink2 cannot take as they are."""
        rng = random.Random(seed)
        self.samples = [f"S{n}" for n in range(count)]
        self.sexes = [rng.choice(["male", "female", *[None] * is_odd]) for _ in self.samples]
        self.groups = [rng.choice(["b", "a", "c", None]) for _ in self.samples]
        self.calls = {}
        for contig in CONTIGS:
            for pos in sorted({50, 51, 350, 351, *rng.sample(range(1, LENGTH), 12)}):
                ref = BASES[pos - 1]
                alts = tuple(rng.sample(sorted({*"ACGT"} - {ref}), rng.choice([1, 1, 3])))
                alleles = ["0"] * rng.choice([1, 4, 40]) + [str(n + 1) for n in range(len(alts))]
                ploidies = [1, 2, 2, 2, *[3] * (is_odd and rng.random() < 0.2)]
                calls = []
                for sex in self.sexes:
                    ploidy = rng.choice(ploidies) if is_odd or sex == "male" else 2
                    ploidy = ploidy if is_odd or self.is_linked(contig, pos) else 2
                    call = rng.choices([*alleles, *"." * is_odd], k=ploidy)
                    calls.append("/".join(call if rng.random() < 0.95 else "." * ploidy))
                self.calls[contig, pos, ref, alts] = calls

    @staticmethod
    def is_linked(contig, pos):
        return contig == "chrY" or (contig == "chrX" and 50 < pos < 351)

    def joint_text(self, has_counts=False):
        lines = []
        for (contig, pos, ref, alts), calls in self.calls.items():
            called = [allele for call in calls for allele in call.split("/") if allele != "."]
            copies = ",".join(str(called.count(str(n + 1))) for n in range(len(alts)))
            info = f"AC={copies};AN={len(called)}" if has_counts else "."
            lines.append(f"{contig} {pos} {ref} {','.join(alts)} {info} {' '.join(calls)}")
        return vcf_text(self.samples, lines, declared=COUNTS * has_counts)

    def gvcf_text(self, number):
        lines = []
        for (contig, pos, ref, alts), calls in self.calls.items():
            is_block = number and {*calls[number]} <= {*"0/"}  # so that every site has a record
            middle = f"<NON_REF> END={pos}" if is_block else f"{','.join(alts)},<NON_REF> ."
            lines.append(f"{contig} {pos} {ref} {middle} {calls[number]}")
        return vcf_text([self.samples[number]], lines)

    def load(self, folder, form="joint"):
        """As `joint`, as `counted` with AC and AN, or as `gvcfs`."""
        texts = [self.joint_text(form == "counted")]
        if form == "gvcfs":
            texts = map(self.gvcf_text, range(len(self.samples)))
        files = [write_vcf(folder / f"{n}.vcf", text) for n, text in enumerate(texts)]
        genarray.add_files(store := folder / "store", files)
        genarray.build_catalog(store, write_fasta(folder / "ref.fa", dict.fromkeys(CONTIGS, BASES)))
        table = {"sample": self.samples, "sex": self.sexes, "pop": self.groups}
        genarray.set_samples(store, table, par=PARS)
        return store

    def naive_counts(self, takes=lambda number: True):
        """`ac` and `an`, by contig, POS and ALT."""
        counts = {}
        for (contig, pos, _, alts), calls in self.calls.items():
            weighted = []
            for number, call in enumerate(calls):
                sex = self.sexes[number] if self.is_linked(contig, pos) else None
                alleles = [allele for allele in call.split("/") if allele != "."]
                if not (takes(number) and alleles) or (sex, contig) == ("female", "chrY"):
                    continue
                if sex == "male":
                    weighted += [(alleles[0], 0.5), (alleles[-1], 0.5)]
                else:
                    weighted += [(allele, 1) for allele in alleles]
            for number, alt in enumerate(alts, 1):
                copies = sum(weight for allele, weight in weighted if allele == str(number))
                counts[contig, pos, alt] = copies, sum(weight for _, weight in weighted)
        return counts
