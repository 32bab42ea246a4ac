"""Seeded gVCF cohorts, small and dense, that reach every rule of joint genotyping.

`reference_bases(seed)` is the genome of both kinds. It is also written as `folder/reference.fa`.
"""

import random
from dataclasses import dataclass
from pathlib import Path

from oracles.gvcf_text import genotypes, text_of

LENGTHS = {"chr1": 260, "chr2": 140}
# Nothing but a lone record without reads starts in a contig's last bases.
TAIL = 20
RANK_SUMS = ["BaseQRankSum", "MQRankSum", "ReadPosRankSum"]
FIELDS = {
    "INFO": {
        "1,Integer": "END DP MQ0 MQ_DP",
        "1,Float": "BaseQRankSum ClippingRankSum MQRankSum ReadPosRankSum ExcessHet MQ RAW_MQ",
        "2,Integer": "RAW_MQandDP",
        "A,Integer": "MLEAC",
        "1,String": " ".join(["AS_RAW_MQ", "AS_SB_TABLE", *(f"AS_RAW_{n}" for n in RANK_SUMS)]),
    },
    "FORMAT": {
        "1,String": "GT PGT PID",
        "1,Integer": "DP GQ MIN_DP MED_DP PS",
        "R,Integer": "AD F1R2",
        "A,Float": "VAF",
        "G,Integer": "PL PP",
        "4,Integer": "SB",
    },
}


def reference_bases(seed):
    """Each contig's bases: mostly short tandem repeats, where an indel has several spellings."""
    rng, contigs = random.Random(f"bases {seed}"), {}
    for name, length in LENGTHS.items():
        bases = ""
        while len(bases) < length:
            bases += random_bases(rng, rng.choice([1, 1, 2, 2, 3])) * rng.randint(1, 6)
        contigs[name] = bases[:length]
    return contigs


def gatk_cohort(folder, seed):
    """The paths of HaplotypeCaller's kind of gVCF."""
    return HaplotypeCaller(seed).write(folder)


def deepvariant_cohort(folder, seed):
    """The paths of DeepVariant's kind of gVCF."""
    return DeepVariant(seed).write(folder)


def random_bases(rng, length):
    return "".join(rng.choices("ACGT", k=length))


@dataclass
class Hotspot:
    """A position where a share of the files have a record, with some of these (REF, ALT)."""

    pos: int
    changes: list
    share: float
    num_alts: tuple = (1, 1, 1, 2, 2, 3)


@dataclass
class Sample:
    name: str
    ploidies: dict
    is_reblocked: bool = False


class Caller:
    """Lays out the records. A subclass gives their fields."""

    unspecified = header = ""
    # How often a deletion has the sample's next record inside it.
    cut_off = 0.5

    def __init__(self, seed):
        self.rng = random.Random(f"{type(self).__name__} {seed}")
        self.contigs = reference_bases(seed)
        self.num_samples = self.rng.choice([3, 4, 6, 8, 12, 13, 14, 14])

    def chance(self, share):
        return self.rng.random() < share

    def write(self, folder):
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        entries = (f">{name}\n{bases}\n" for name, bases in self.contigs.items())
        (folder / "reference.fa").write_text("".join(entries))
        hotspots = {name: self.hotspots(bases) for name, bases in self.contigs.items()}
        paths = []
        for samples in self.files():
            lines = list(self.header_lines(samples))
            for contig, bases in self.contigs.items():
                lines += self.walk(contig, samples, hotspots[contig])
                if not paths:
                    ref, alt = self.substitution(bases, len(bases) - 2, 1)
                    lines.append(self.lone_record(contig, len(bases) - 2, ref, alt, samples))
            paths.append(folder / f"{samples[0].name}.g.vcf")
            paths[-1].write_text("\n".join(lines) + "\n")
        return paths

    def header_lines(self, samples):
        yield "##fileformat=VCFv4.2"
        yield self.header
        for column, kinds in FIELDS.items():
            for kind, keys in kinds.items():
                number, type_ = kind.split(",")
                for key in keys.split():
                    yield f'##{column}=<ID={key},Number={number},Type={type_},Description="{key}">'
        yield from (f"##contig=<ID={name},length={length}>" for name, length in LENGTHS.items())
        columns = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT"
        yield "\t".join([*columns.split(), *(sample.name for sample in samples)])

    def substitution(self, bases, pos, length):
        ref = bases[pos - 1 : pos - 1 + length]
        return ref, "".join(self.rng.choice("ACGT".replace(base, "")) for base in ref)

    def change(self, bases, pos, kind, size):
        """An insertion copies the next bases, so in a repeat it equals its neighbour's."""
        first, following = bases[pos - 1], bases[pos : pos + size]
        return {
            "snp": self.substitution(bases, pos, 1),
            "mnp": self.substitution(bases, pos, 2 + size % 2),
            "deletion": (first + following, first),
            "insertion": (first, first + following),
            "complex": (first + following + bases[pos + size], random_bases(self.rng, size)),
        }[kind]

    def hotspots(self, bases):
        """Runs of neighbouring positions, which share their kinds of change."""
        rng, found, pos = self.rng, [], self.rng.choice([1, 1, 5])
        kinds = ["snp"] * 5 + ["deletion"] * 5 + ["insertion"] * 3 + ["mnp", "complex"]
        while pos < len(bases) - TAIL - 10:
            sizes = rng.choices([1, 1, 2, 2, 3, 4, 6, 9], k=rng.choice([1, 2, 2, 3, 5]))
            menu = [(rng.choice(kinds), size) for size in sizes]
            for _ in range(rng.choice([1, 1, 2, 3, 5])):
                changes = [self.change(bases, pos, *each) for each in menu if self.chance(0.8)]
                found.append(Hotspot(pos, changes, rng.choice([0.1, 0.2, 0.4, 0.6, 0.95])))
                pos += rng.choice([1, 1, 2])
            pos += rng.choice([0, 2, 5, 12])
        # Sites with more ALTs than the callers' limits.
        for count, width, num_alts in [(8, 1, (2, 3)), (12, 1, (2, 3)), (300, 4, (4, 5))]:
            index = rng.randrange(len(found) - width)
            for spot in found[index : index + width] if self.chance(0.7) else []:
                ref = bases[spot.pos - 1 : spot.pos + 3]
                spot.changes = [(ref, ref[0] + random_bases(rng, 5)) for _ in range(count)]
                spot.share, spot.num_alts = 1, num_alts
        return [spot for spot in found if spot.changes]

    def alleles(self, bases, spot):
        """REF and the ALTs of one record; now and then with a needless suffix."""
        count = min(self.rng.choice(spot.num_alts), len(spot.changes))
        changes = self.rng.sample(spot.changes, count)
        length = max(len(ref) for ref, _ in changes) + self.rng.choice([0] * 8 + [1, 2])
        ref = bases[spot.pos - 1 : spot.pos - 1 + length]
        return [ref, *dict.fromkeys(alt + ref[len(own) :] for own, alt in changes)]

    def walk(self, contig, samples, hotspots):
        """One file's records on a contig. `free` is the first position after those so far."""
        bases, free, deleted_to = self.contigs[contig], 1, 0
        for spot in hotspots:
            is_inside = spot.pos < free
            if not self.chance(spot.share) or (is_inside and not self.chance(self.cut_off)):
                continue
            yield from self.blocks(contig, samples, free, spot.pos - 1)
            ref, *alts = self.alleles(bases, spot)
            star = ["*"] if spot.pos <= deleted_to and self.chance(0.5) else []
            yield from self.variants(contig, spot, ref, alts, star, samples)
            end = spot.pos + len(ref) - 1
            if min(map(len, alts)) < len(ref):
                deleted_to = max(deleted_to, end)
            free = self.rng.randint(spot.pos, end) + 1 if self.chance(0.2) else max(free, end + 1)
        yield from self.blocks(contig, samples, free, len(bases) - TAIL)

    def blocks(self, contig, samples, pos, last):
        while pos <= last:
            end = min(pos + self.rng.choice([0, 0, 1, 3, 8, 30]), last)
            if self.chance(0.94):
                calls = [self.block_call(sample, sample.ploidies[contig]) for sample in samples]
                alleles = [self.contigs[contig][pos - 1], self.unspecified]
                yield line(contig, pos, alleles, {"END": end}, calls)
            pos = end + 1

    def lone_record(self, contig, pos, ref, alt, samples):
        calls = []
        for sample in samples:
            order = genotypes(3, sample.ploidies[contig])
            pl = [0 if g == order[1] else 90 for g in order]
            calls.append({"GT": gt_text(order[1]), "DP": 0, "GQ": 90, "PL": pl})
        return line(contig, pos, [ref, alt, self.unspecified], {}, calls)

    def likelihoods(self, gt, num_alleles, scale):
        """PL is 0 at `gt`, and grows with each allele that differs."""
        pl = []
        for g in genotypes(num_alleles, len(gt)):
            distance = sum(max(g.count(a) - gt.count(a), 0) for a in set(g))
            pl.append(distance and distance * scale + self.rng.randint(0, scale))
        return pl

    def true_gt(self, num_alts, ploidy):
        alleles = range(num_alts + 1)
        if self.chance(0.2):
            return (self.rng.choice(alleles[1:]),) * ploidy
        others = self.rng.choices(alleles, k=ploidy - 1)
        return tuple(sorted([*others, self.rng.choice(alleles[self.chance(0.8) :])]))

    def reads(self, gt, num_alleles):
        depth = self.rng.choice([0, 1, 2, 5, 9, 15, 15, 30, 150])
        noise = [0, 0, 0, 1, 2] if depth else [0]
        return [
            gt.count(a) * self.rng.randint(depth // 2, depth) + self.rng.choice(noise)
            for a in range(num_alleles)
        ]


def fractions(ad):
    return [round(reads / max(sum(ad), 1), 3) for reads in ad[1:]]


def gt_text(gt, separator="/"):
    return separator.join(map(text_of, gt))


def line(contig, pos, alleles, info, calls, qual=".", filter_=".", id_="."):
    keys = list(dict.fromkeys(key for call in calls for key in call))
    info = ";".join(f"{key}={text_of(value)}" for key, value in info.items()) or "."
    site = [contig, pos, id_, alleles[0], ",".join(alleles[1:]), qual, filter_, info]
    columns = [":".join(text_of(call.get(key)) for key in keys) for call in calls]
    return "\t".join([*map(str, site), ":".join(keys), *columns])


class HaplotypeCaller(Caller):
    unspecified = "<NON_REF>"
    header = '##ALT=<ID=NON_REF,Description="Any other allele">'

    def __init__(self, seed):
        super().__init__(seed)
        self.mq_keys = ["RAW_MQandDP", "RAW_MQ", "RAW_MQandDP", "RAW_MQ MQ_DP", "MQ MQ0"][seed % 5]
        self.has_raw_keys = self.chance(0.6)
        self.has_allele_fields = self.chance(0.5)

    def files(self):
        rng, samples = self.rng, []
        ploidies = rng.choice([[2], [2] * 12 + [1, 3, 4], [1, 2, 2, 3, 4]])
        for number in range(self.num_samples):
            own = dict.fromkeys(LENGTHS, rng.choice(ploidies))
            if self.chance(0.2):
                own["chr2"] = rng.choice(ploidies)
            samples.append(Sample(f"S{number:02}", own, self.chance(0.2)))
        files = [[sample] for sample in samples]
        if self.chance(0.4):
            first = rng.randrange(len(samples) - 1)
            files[first : first + 3] = [samples[first : first + 3]]
        return files

    def block_call(self, sample, ploidy):
        rng = self.rng
        gq, dp = rng.choice([0, 0, 1, 3, 12, 20, 45, 60, 99, 120]), rng.randint(1, 40)
        dp = 0 if self.chance(0.05 if gq else 0.5) else dp
        call = {"GT": gt_text([None if self.chance(0.05) else 0] * ploidy), "DP": dp}
        call["GQ"] = min(gq, 99)
        if sample.is_reblocked:
            return call
        worst = rng.choice([gq, 15 * gq, gq + 156, gq + 157, gq + 400]) if dp else gq
        pl = [0, *(gq * n for n in range(1, ploidy)), worst * max(ploidy - 1, 1)]
        return call | {"MIN_DP": rng.randint(0, dp), "PL": pl}

    def variants(self, contig, spot, ref, alts, star, samples):
        rng = self.rng
        alts = rng.sample(alts + star, len(alts + star))
        alleles = [ref, *alts, self.unspecified]
        calls = [self.variant_call(spot.pos, len(alleles), s.ploidies[contig]) for s in samples]
        id_ = f"rs{spot.pos}{rng.randrange(2)}" if self.chance(0.05) else "."
        yield line(contig, spot.pos, alleles, self.info(len(alleles), calls), calls, 50, id_=id_)

    def variant_call(self, pos, num_alleles, ploidy):
        rng = self.rng
        # Now and then the call holds <NON_REF>.
        gt = self.true_gt(num_alleles - 2 + self.chance(0.1), ploidy)
        pl = self.likelihoods(gt, num_alleles, rng.choice([0, 1, 3, 10, 25, 60, 60, 200, 9000]))
        if self.chance(0.15):
            # Ties and differences of 1, under a best genotype that may well be dropped.
            floor = rng.choice([0, 0, 2, 5, 537, rng.randrange(40)])
            pl = [floor + rng.choice([0, 1, 1]) for _ in pl]
            pl[-1 if floor else rng.randrange(len(pl))] = 0
            gt = genotypes(num_alleles, ploidy)[pl.index(0)]
        ad = self.reads(gt, num_alleles)
        call = {"GT": gt_text([None] * ploidy if self.chance(0.04) else gt), "AD": ad}
        call |= {"DP": sum(ad) + rng.choice([0, 0, 3]), "GQ": min(sorted(pl)[1], 99), "PL": pl}
        forward = [rng.randint(0, reads) for reads in ad]
        call["SB"] = [forward[0], ad[0] - forward[0], sum(forward[1:])]
        call["SB"].append(sum(ad) - sum(call["SB"]))
        if self.has_allele_fields:
            call["F1R2"], call["VAF"] = forward, fractions(ad)
        if self.chance(0.03):
            call["PP"] = pl
        if ploidy == 2 and any(gt) and self.chance(0.3):
            step = rng.choice([1, -1])
            call |= {"PGT": "0|1"[::step], "PID": f"{pos}_A_C"}
            if self.chance(0.7):
                call |= {"GT": gt_text(gt[::step], "|"), "PS": pos}
        for key, share in {"AD": 0.05, "DP": 0.05, "GQ": 0.03, "SB": 0.1, "PL": 0.004}.items():
            if self.chance(share):
                del call[key]
        return call

    def info(self, num_alleles, calls):
        rng = self.rng
        depth = sum(call.get("DP", 5) for call in calls) + rng.randrange(3)
        squares = depth * rng.randint(900, 3600)
        mq = {"RAW_MQandDP": [squares, depth], "RAW_MQ": f"{squares}.00", "MQ_DP": depth}
        mq |= {"MQ": f"{rng.uniform(20, 60):.2f}", "MQ0": rng.randrange(3)}
        info = {"DP": depth} if self.chance(0.9) else {}
        info |= {"ExcessHet": rng.choice(["3.0103", "0.0000"]), "MLEAC": [1] * (num_alleles - 1)}
        info |= {key: mq[key] for key in self.mq_keys.split()}
        if self.chance(0.7):
            info |= {key: f"{rng.gauss(0, 2):.3f}" for key in [*RANK_SUMS, "ClippingRankSum"]}
        if self.has_raw_keys:
            reads = [sum(c["AD"][a] for c in calls if "AD" in c) for a in range(num_alleles)]
            forward = [rng.randint(0, each) for each in reads]
            info["AS_RAW_MQ"] = "|".join(f"{each * rng.randint(900, 3600)}.00" for each in reads)
            info["AS_SB_TABLE"] = "|".join(
                f"{ahead},{each - ahead}" for ahead, each in zip(forward, reads, strict=True)
            )
            for name in RANK_SUMS:
                info[f"AS_RAW_{name}"] = "|".join(["", *(self.histogram() for _ in reads[1:])])
        return info

    def histogram(self):
        values = sorted(self.rng.sample(range(-30, 30), self.rng.choice([0, 1, 1, 1, 2])))
        pairs = (f"{value / 10},{self.rng.choice([1, 1, 2])}" for value in values)
        return ",".join(pairs) or self.rng.choice(["", "NaN"])


class DeepVariant(Caller):
    unspecified = "<*>"
    header = '##FILTER=<ID=RefCall,Description="Reference call">\n##DeepVariant_version=1.6.1'
    cut_off = 0.7

    def files(self):
        second = [2] * 5 + [1]
        return [
            [Sample(f"S{number:02}", {"chr1": 2, "chr2": self.rng.choice(second)})]
            for number in range(self.num_samples)
        ]

    def block_call(self, sample, ploidy):
        gq, depth = self.rng.choice([0, 1, 9, 19, 20, 30, 50, 50]), self.rng.randrange(40)
        gt, pl = [0] * ploidy, [0, gq, 10 * gq + 9][: ploidy + 1]
        if gq < 2 and ploidy == 2:
            gt, pl = self.rng.choice([gt, [None, None]]), self.rng.choice([pl, [8, 0, 398]])
        depths = {"MIN_DP": depth, "MED_DP": depth + self.rng.randrange(5)}
        return {"GT": gt_text(gt), "GQ": gq, **depths, "PL": pl}

    def variants(self, contig, spot, ref, alts, star, samples):
        """Now and then the ALTs come as two records at one position."""
        is_split = len(alts) > 1 and self.chance(0.15)
        for own in [alts[:1], alts[1:]] if is_split else [alts + star * self.chance(0.2)]:
            call = self.variant_call(len(own), samples[0].ploidies[contig])
            filter_ = "PASS" if set(call["GT"]) - set("./0") else "RefCall"
            qual = self.rng.choice([3, 20, 20, round(self.rng.uniform(3, 60), 1)])
            alleles = [ref, *own, self.unspecified]
            yield line(contig, spot.pos, alleles, {}, [call], qual, filter_)

    def variant_call(self, num_alts, ploidy):
        rng = self.rng
        gt = (0,) * ploidy if self.chance(0.12) else self.true_gt(num_alts, ploidy)
        pl = self.likelihoods(gt, num_alts + 1, rng.choice([0, 1, 2, 4, 7, 12, 18, 25, 40]))
        gq = min(sorted(pl)[1], 99)
        pl += [990] * (len(genotypes(num_alts + 2, ploidy)) - len(pl))
        ad = [*self.reads(gt, num_alts + 1), 0]
        if self.chance(0.07):
            gt = rng.choice([[None] * ploidy, [None] * ploidy, [None, *gt[1:]]])
        call = {"GT": gt_text(gt), "GQ": gq, "DP": sum(ad) + rng.randrange(2), "AD": ad}
        call["VAF"] = fractions(ad)
        if self.chance(0.03):
            del call["AD"]
        return call | {"PL": pl}
