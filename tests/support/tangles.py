"""Seeded cohorts on a short reference, so crowded that all the catalog's rules meet."""

from support.repeats import DECLARATIONS, vcf_text

WITH_SVLEN = f'{DECLARATIONS}##INFO=<ID=SVLEN,Number=.,Type=Integer,Description="">\n'
GENOTYPES = ["0/0"] * 4 + ["0/1", "0|1", "1|0", "1/1", "./.", "0/.", "./1", "0", "1", "0/0/1"]
SPANS, SVLENS = (2, 5), (30, 60)


class Tangle:
    """`lengths` are the store's contigs, which are not quite the reference's."""

    def __init__(self, rng):
        self.rng, self.oddness = rng, rng.choice([0, 0.05, 0.2])
        self.bases = {name: self.repeats() for name in ("chr1", "chr2")}
        names = ["chr1", "chr2", *rng.sample(["1", "decoy"], rng.randint(0, 2))]
        self.lengths = {name: len(self.text(name)) for name in rng.sample(names, len(names))}
        self.lengths["chr2"] += rng.choice([0, 0, -3, 3])

    def repeats(self):
        units = ("".join(self.rng.choices("ACGT", k=self.rng.randint(1, 2))) for _ in range(40))
        return "".join(unit * self.rng.randint(1, 4) for unit in units)[:40]

    def text(self, contig):
        return self.bases["chr2" if contig == "chr2" else "chr1"]

    def ref(self, contig, pos, size=1):
        return ("N" + self.text(contig) + "N" * 20)[pos : pos + size]

    def is_odd(self):
        return self.rng.random() < self.oddness

    def files(self, name, kind):
        """Texts by name. A joint file's samples are the name with a letter."""
        rng = self.rng
        samples = [name + letter for letter in "abcd"[: rng.randint(2, 4)]]
        samples = samples if "joint" in kind else [name]
        contigs = [contig for contig in self.lengths if rng.random() < 0.8] or ["chr1"]
        if "by kind" in kind:
            parts = {each: (contigs, each) for each in ("snv", "indel")}
        elif "by contig" in kind:
            parts = {contig: ([contig], kind) for contig in contigs}
        else:
            parts = {"all": (contigs, kind)}
        return {
            f"{name}_{part}": self.vcf(samples, (self.lines(c, samples, style) for c in contigs))
            for part, (contigs, style) in parts.items()
        }

    def vcf(self, samples, groups):
        lines = [line for group in groups for line in group]
        return vcf_text(self.lengths, samples, lines, WITH_SVLEN)

    def lines(self, contig, samples, style):
        rng, length, found = self.rng, self.lengths[contig], []
        starts = rng.choices(range(1, length + 1), k=rng.choice([2, 6, 12]))
        if style not in ("snv", "indel") and self.is_odd():
            starts.append(rng.choice([0, length + 1]))
        for pos in starts:
            ref, alts, info = self.record(contig, pos, style)
            alts = [*alts, "<NON_REF>"] if "gvcf" in style and alts != ["*"] else alts
            calls = [self.genotype(len(alts)) for _ in samples]
            keys = "GT:GQ"
            if self.is_odd():
                keys, calls = "GQ", ["9"] * len(samples)
            fixed = f"{contig} {pos} . {ref} {','.join(alts) or '.'} . . {info}"
            found += [(pos, f"{fixed} {keys} {' '.join(calls)}")] * (1 + self.is_odd())
        pos = 1
        while "gvcf" in style and pos <= length:
            end = min([pos + rng.choice([0, 1, 3, 9]), length])
            if not self.is_odd():
                end = min([end, *(start - 1 for start in starts if start >= pos)])
            if end >= pos and rng.random() < 0.9:
                alt = rng.choice(["<NON_REF>", "<*>", ".", "*"]) if self.is_odd() else "<NON_REF>"
                calls = (
                    self.genotype(alt != ".")
                    if self.is_odd()
                    else f"0/0:{rng.choice([0, 9, 9, 50])}"
                    for _ in samples
                )
                block = f"{contig} {pos} . {self.ref(contig, pos)} {alt} . . END={end} GT:GQ"
                found.append((pos, f"{block} {' '.join(calls)}"))
            pos = max(end, pos) + 1
        return [line for _, line in sorted(found, key=lambda each: each[0])]

    def record(self, contig, pos, style):
        rng, length = self.rng, self.lengths[contig]
        base, long = self.ref(contig, pos), self.ref(contig, pos, rng.randint(2, 7))
        other = rng.choice([each for each in "ACGT" if each != base])
        end = f"END={max(min(pos + rng.choice(SPANS) - 1, length), pos)}"
        snvs = [(base, [other], "."), (long, [long[:-1] + "AC"[long[-1] == "A"]], ".")]
        indels = [
            (long, [base], "."),
            (base, [base + long[1:]], "."),
            (long, [base, long + "A"], "."),
        ]
        if style in ("snv", "indel"):
            return rng.choice(snvs if style == "snv" else indels)
        if self.is_odd() or self.is_odd():
            wrong = rng.choice([other, base + "GG"])
            alts = rng.choice([["*"], [], [f"{base}[chr1:9["], ["T", "*"], ["R"], [wrong[0] + "C"]])
            return rng.choice([wrong, wrong, base, long, "N"]), alts, "."
        return rng.choice(
            [
                *snvs,
                *indels,
                (long, [other + long[1:], base, "*"], "."),
                (base, [rng.choice(["<DEL>", "<DUP>"])], end),
                (long[:2], [other + long[1:2]], f"END={max(min(pos + 6, length), pos)}"),
                (base, ["<INS>"], f"SVLEN={rng.choice(SVLENS)}"),
                (base, ["*"], rng.choice([".", end])),
            ]
        )

    def genotype(self, alts):
        text = self.rng.choice(GENOTYPES)
        text = "".join(str(self.rng.randint(min(alts, 1), alts)) if c == "1" else c for c in text)
        return f"{text}:{self.rng.choice([0, 20, 20])}"

    def everything(self, name):
        """A sample that has variants of every size at every position, some with a wrong REF."""
        lines = []
        for contig in "chr1", "chr2":
            for pos in range(1, (length := self.lengths[contig]) + 1):
                base = self.ref(contig, pos)
                records = [f"{base} {'AC'[base == 'A']}GTTG . . ."]
                records += [f"{base} <CNV> . . END={min(pos + n - 1, length)}" for n in SPANS]
                records += [f"{base} <INS:ME> . . SVLEN={svlen}" for svlen in SVLENS]
                if self.is_odd():
                    records += [f"{ref} CTTC . . ." for ref in (*"ACGT", base + "GG")]
                lines += [f"{contig} {pos} . {record} GT 0/1" for record in records]
        return self.vcf([name], [lines])
