"""The slow twin of the catalog, as docs/catalog.md describes it. `bases` maps contigs to text."""

import re
from collections import Counter
from math import comb, factorial

from pytest import approx

from oracles.naive import UNSPECIFIED, overlaps
from oracles.naive_matrix import Reading, find_source, is_symbolic, svlen, symbolic_end

ZYGOSITIES = ["het", "hom_alt", "hom_ref", "other_alt", "no_call"]


def normalised(bases, contig, pos, end, ref, alt):
    """(contig, pos, ref, alt, end), or None for an allele that is skipped."""
    ref, alt, text = ref.upper(), alt.upper(), bases.get(contig, "")
    if not re.fullmatch("[ACGTN]+", ref) or not 1 <= pos <= len(text) - len(ref) + 1:
        return None
    if alt in UNSPECIFIED or not re.fullmatch("<.*>|[ACGT]+" + "|N[ACGT]*" * (ref[0] == "N"), alt):
        return None
    ref = "".join(text[pos - 1 + n] if base == "N" else base for n, base in enumerate(ref))
    alt = ref[0] + alt[1:] if alt[0] == "N" else alt
    if ref == alt:
        return None
    if alt[0] == "<":
        return contig, pos, ref, alt, end
    if text[pos - 1 : pos - 1 + len(ref)] == ref:
        while ref[-1] == alt[-1] and (pos > 1 or min(len(ref), len(alt)) > 1):
            ref, alt = ref[:-1], alt[:-1]
            if not (ref and alt):
                pos -= 1
                ref, alt = text[pos - 1] + ref, text[pos - 1] + alt
        while min(len(ref), len(alt)) > 1 and ref[0] == alt[0]:
            pos, ref, alt = pos + 1, ref[1:], alt[1:]
    return contig, pos, ref, alt, pos + len(ref) - 1


def zygosity(gt, allele):
    if allele in gt:
        return "hom_alt" if {*gt} == {allele} else "het"
    if any(each > 0 for each in gt):
        return "other_alt"
    return "hom_ref" if 0 in gt else "no_call"


def carries_without_gt(reading, call, number):
    if call.gt or reading.is_masked(call):
        return False
    values = {
        key: text.split(",")
        for key, text in call.texts.items()
        if key.startswith("FORMAT/") and {*text.split(",")} - {".", ""}
    }
    depths = values.get("FORMAT/AD", [])
    has_no_read = len(depths) == 1 + len(call.alt) and depths[number] == "0"
    return bool(values or len(call.file_samples) <= 1) and not has_no_read


class Catalog:
    def __init__(self, store, bases):
        self.store, self.bases = store, bases
        self.spellings = {}  # by variant, then sample: each record with the ALT's number
        for call in (call for call in store.records if not call.is_block):
            for number, alt in enumerate(call.alt, 1):
                if variant := normalised(bases, call.contig, call.pos, call.end, call.ref, alt):
                    by_sample = self.spellings.setdefault((*variant, svlen(call, number)), {})
                    by_sample.setdefault(call.sample, []).append((call, number))
        order = list(bases)
        self.listed = sorted(self.spellings, key=lambda v: (order.index(v[0]), *v[1:]))

    def has_wrong_ref(self, call):
        bases = self.bases[call.contig][call.pos - 1 :]
        return any(
            own not in ("N", base) for own, base in zip(call.ref.upper(), bases, strict=False)
        )

    def trusted(self, reading, call, gt, is_own=False):
        """What is left of a genotype that rests on that call."""
        if reading.is_block(call):
            return gt
        alts = [alt for alt in call.alt if alt not in ("*", *UNSPECIFIED)]
        kept = [a for a in alts if normalised(self.bases, call.contig, call.pos, 0, call.ref, a)]
        if self.has_wrong_ref(call) and (kept or not alts):
            return gt if is_own and max(gt, default=0) > 0 else []
        return gt if kept or not alts or max(gt, default=0) > 0 else []

    def own_call(self, variant, sample):
        """Of the sample's records of the variant, the one that counts, and the ALT's number."""

        def rank(pair):
            gt = pair[0].gt or []
            return pair[1] not in gt, bool(gt), -min(max(gt, default=-1), 1)

        return min(self.spellings[variant][sample], key=rank)

    def genotype_of(self, reading, variant, sample):
        """The sample's GT, and the variant's number in it."""
        if sample in self.spellings[variant]:
            call, number = self.own_call(variant, sample)
            return self.trusted(reading, call, reading.gt(call), is_own=True), number
        contig, pos, _, alt, end, length = variant
        spelled = [call.pos for each in self.spellings[variant].values() for call, _ in each]
        if not all(self.store.is_loaded(sample, contig, at) for at in (pos, *spelled)):
            return [], None
        moved = {
            id(call)
            for other, by_sample in self.spellings.items()
            if other[:2] == (contig, pos)
            for call, _ in by_sample.get(sample, ())
        }
        calls = [c for c in self.store.records if (c.sample, c.contig) == (sample, contig)]
        starting = [
            c for c in calls if id(c) in moved or (c.pos == pos and not reading.is_block(c))
        ]
        size = (end, *[length] * bool(length)) if alt[0] == "<" else None
        starting = [call for call in starting if symbolic_end(call) == size]
        for call in [call for call in starting if max(call.gt or [0]) > 0] or starting:
            return self.trusted(reading, call, reading.gt(call)), None
        covering = [call for call in calls if call.pos <= pos <= call.end]
        source = find_source(reading, sample, [], covering, pos, "N")
        gt = [{None: -1, "N": 0}.get(a, 1) for a in (source.called if source else [])]
        return gt and self.trusted(reading, source.call, gt), None

    def variants(self, region=None, samples=None, min_gq=None, min_dp=None):
        reading, rows = Reading(self.store, samples, min_gq, min_dp), []
        for variant in self.listed:
            contig, pos, ref, alt, end, length = variant
            if not overlaps(region, contig, pos, end):
                continue
            counts = Counter(dict.fromkeys([*ZYGOSITIES, "ac", "an"], 0))
            for sample in reading.samples:
                gt, allele = self.genotype_of(reading, variant, sample)
                counts[zygosity(gt, allele)] += 1
                counts["ac"] += gt.count(allele)
                counts["an"] += sum(each >= 0 for each in gt)
            share = counts["ac"] / counts["an"] if counts["an"] else None
            place = {"contig": contig, "pos": pos, "ref": ref, "alt": alt}
            table = counts["hom_alt"], counts["het"], counts["hom_ref"] + counts["other_alt"], 0, 0
            is_tested = any(table) and contig.removeprefix("chr") not in ("X", "Y", "M", "MT")
            hwe = approx(naive_p_value(table)) if is_tested else None
            rows.append({**place, **counts, "af": share, "end": end, "hwe": hwe})
            if "INFO/SVLEN" in self.store.fields:
                rows[-1]["svlen"] = length or None
        return rows

    def stats(self, sample, is_strict, samples=None, min_gq=None, min_dp=None):
        """The columns that are counts, leaving out those that are 0."""
        reading = Reading(self.store, samples, min_gq, min_dp)
        counts, loci = Counter(), {}

        def counts_for(call):
            return not is_strict or call.filter in ([], ["PASS"])

        for variant, by_sample in self.spellings.items():
            contig, pos, ref, alt, *size = variant
            counts["repeated"] += len(by_sample.get(sample, [0])) - 1
            if sample not in by_sample or not counts_for(self.own_call(variant, sample)[0]):
                continue
            gt, allele = self.genotype_of(reading, variant, sample)
            counts[kind := zygosity(gt, allele)] += 1
            alleles = loci.setdefault((contig, pos, ref), set())
            alleles |= {ref} if 0 in gt else set()
            is_untyped = carries_without_gt(reading, *self.own_call(variant, sample))
            if kind not in ("het", "hom_alt") and not is_untyped:
                continue
            alleles.add((alt, *size))
            counts["variants"] += 1
            counts[f"x_{kind[:3]}"] += contig == "chrX" and not is_untyped
            counts[f"y_{kind[:3]}"] += contig == "chrY" and not is_untyped
            if len(ref) == len(alt) == 1:
                counts["snps"] += 1
                counts["transitions" if {ref, alt} in ({*"AG"}, {*"CT"}) else "transversions"] += 1
            elif alt[0] == "<" or len(ref) == len(alt):
                counts["other"] += 1
            else:
                counts["insertions" if len(alt) > len(ref) else "deletions"] += 1
        counts.update(f"loci_{len(alleles)}" for alleles in loci.values() if alleles)
        reached = Counter()
        for call in sorted(self.store.records, key=lambda call: call.pos):
            if call.sample != sample or is_symbolic(call) or reading.is_masked(call):
                continue
            if counts_for(call) and (reading.gq(call) or 0) >= 20:
                counts["bases_gq20"] += max(call.end - max(reached[call.contig], call.pos - 1), 0)
                reached[call.contig] = max(reached[call.contig], call.end)
        return dict(+counts)


def naive_p_value(table):
    """Of the diploids with two copies, one and none, and the haploids with one and none."""
    diploids, males = sum(table[:3]), sum(table[3:])
    copies = 2 * table[0] + table[1] + table[3]

    def ways(homs, in_males):
        hets = copies - in_males - 2 * homs
        if hets < 0 or homs + hets > diploids:
            return 0
        orders = factorial(homs) * factorial(hets) * factorial(diploids - homs - hets)
        return factorial(diploids) // orders * 2**hets * comb(males, in_males)

    every = [ways(homs, n) for homs in range(diploids + 1) for n in range(males + 1)]
    return sum(each for each in every if each <= ways(table[0], table[3])) / sum(every)


def without_ids(table):
    return table.drop_columns("variant_id").to_pylist()


def counts_of(row):
    """A row of `stats`, as the twin gives it."""
    return {key: value for key, value in row.items() if isinstance(value, int) and value}
