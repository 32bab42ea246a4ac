"""The slow twin of the catalog, as docs/catalog.md describes it. `bases` maps contigs to text."""

import re
from collections import Counter

from oracles.naive import overlaps
from oracles.naive_matrix import Reading, find_source, is_symbolic, symbolic_end

SYMBOLS = ("<DEL>", "<DUP>", "<INS>", "<CNV>")
ZYGOSITIES = ["het", "hom_alt", "hom_ref", "other_alt", "no_call"]


def normalised(bases, contig, pos, end, ref, alt):
    """(contig, pos, ref, alt, end), or None for an allele that is skipped."""
    ref, alt, text = ref.upper(), alt.upper(), bases.get(contig, "")
    if not re.fullmatch("[ACGT]+", ref) or ref == alt or not 1 <= pos <= len(text) - len(ref) + 1:
        return None
    if alt in SYMBOLS:
        return contig, pos, ref, alt, end
    if not re.fullmatch("[ACGT]+", alt):
        return None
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


class Catalog:
    def __init__(self, store, bases):
        self.store, self.bases = store, bases
        self.spellings = {}  # by variant, then sample: each record with the ALT's number
        for call in (call for call in store.records if not call.is_block):
            for number, alt in enumerate(call.alt, 1):
                if variant := normalised(bases, call.contig, call.pos, call.end, call.ref, alt):
                    by_sample = self.spellings.setdefault(variant, {})
                    by_sample.setdefault(call.sample, []).append((call, number))
        order = list(bases)
        self.listed = sorted(self.spellings, key=lambda v: (order.index(v[0]), *v[1:]))

    def genotype_of(self, reading, variant, sample):
        """The sample's GT, and the variant's number in it."""
        if own := self.spellings[variant].get(sample):
            call, number = own[0]
            return reading.gt(call), number
        contig, pos, _, alt, end = variant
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
        with_alt = [call for call in starting if max(call.gt or [0]) > 0]
        alike = [c for c in starting if symbolic_end(c) == (end if alt in SYMBOLS else None)]
        if with_alt or alike:
            return reading.gt((with_alt or alike)[0]), None
        covering = [call for call in calls if call.pos <= pos <= call.end]
        source = find_source(reading, sample, [], covering, pos, "N")
        return [{None: -1, "N": 0}.get(a, 1) for a in (source.called if source else [])], None

    def variants(self, region=None, samples=None, min_gq=None, min_dp=None):
        reading, rows = Reading(self.store, samples, min_gq, min_dp), []
        for variant in self.listed:
            contig, pos, ref, alt, end = variant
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
            rows.append({**place, **counts, "af": share, "end": end})
        return rows

    def stats(self, sample, is_strict, samples=None, min_gq=None, min_dp=None):
        """The columns that are counts, leaving out those that are 0."""
        reading = Reading(self.store, samples, min_gq, min_dp)
        counts, loci = Counter(), {}

        def counts_for(call):
            return not is_strict or call.filter in ([], ["PASS"])

        for (contig, pos, ref, alt, end), by_sample in self.spellings.items():
            counts["repeated"] += len(by_sample.get(sample, [0])) - 1
            if sample not in by_sample or not counts_for(by_sample[sample][0][0]):
                continue
            call, allele = by_sample[sample][0]
            counts[kind := zygosity(reading.gt(call), allele)] += 1
            alleles = loci.setdefault((contig, pos, ref), set())
            alleles |= {ref} if 0 in reading.gt(call) else set()
            if kind not in ("het", "hom_alt"):
                continue
            alleles.add((alt, end))
            counts["variants"] += 1
            counts[f"x_{kind[:3]}"] += contig == "chrX"
            if len(ref) == len(alt) == 1:
                counts["snps"] += 1
                counts["transitions" if {ref, alt} in ({*"AG"}, {*"CT"}) else "transversions"] += 1
            elif alt in SYMBOLS or len(ref) == len(alt):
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


def without_ids(table):
    return table.drop_columns("variant_id").to_pylist()


def counts_of(row):
    """A row of `stats`, as the twin gives it."""
    return {key: value for key, value in row.items() if isinstance(value, int) and value}
