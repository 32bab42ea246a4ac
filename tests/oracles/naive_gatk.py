"""The slow twin of GATK's GenotypeGVCFs. The section numbers are those of its specification.

It always genotypes the whole genome in order; intervals only choose what is written.
"""

import math
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field, replace

from oracles import naive_gatk_annotations as annotations
from oracles.gvcf_text import (
    Call,
    genotypes,
    lines_of,
    read_cohort,
    read_record,
    rounded,
    vcf_line,
)
from oracles.naive import UNSPECIFIED

NON_REF = "<NON_REF>"
MEDIANS = ["BaseQRankSum", "ClippingRankSum", "MQRankSum", "ReadPosRankSum"]
MEDIANS += ["MQ", "MQ0", "ExcessHet"]
MAX_ALLELES = 50


@dataclass
class Options:
    standard_min_confidence_threshold_for_calling: float = 30
    max_alternate_alleles: int = 6
    max_genotype_count: int = 1024
    heterozygosity: float = 0.001
    indel_heterozygosity: float = 0.000125
    heterozygosity_stdev: float = 0.01
    include_non_variant_sites: bool = False
    force_output_intervals: list | None = None
    only_output_calls_starting_in_intervals: bool = False
    annotate_with_num_discovered_alleles: bool = False
    # One name, or a list of them.
    annotation_group: str | list = ""
    # The path of a VCF.
    dbsnp: object = None


@dataclass
class Site:
    contig: str
    pos: int
    ids: list[str]
    alleles: list[str]
    info: dict
    calls: list[Call]
    # For each allele-specific raw key, each allele's entries: one from each record that has it.
    raw: dict[str, dict[str, list[str]]]
    qual: float | None = None
    # log10 P_a of each kept ALT.
    log_absent: list[float] = field(default_factory=list)


def genotype(paths, samples=None, reference=None, intervals=None, **options):
    """The sample names and the records. An interval is (contig, first, last), 1-based."""
    options = Options(**options)
    if options.include_non_variant_sites and options.force_output_intervals:
        raise ValueError("include_non_variant_sites and force_output_intervals exclude each other")
    cohort = read_cohort(paths, samples)
    known = [] if options.dbsnp is None else lines_of(options.dbsnp)
    known = [read_record(line.split("\t")) for line in known if not line.startswith("#")]
    lines = []
    for contig, rows in cohort.rows.items():
        check_unspecified(cohort.samples, rows)
        deletions = []
        for pos in positions(contig, rows, intervals, options):
            calls = [latest(row, pos) for row in rows]
            site = combine(contig, pos, calls, reference, cohort.numbers, options)
            is_forced = forces(options, contig, pos)
            by_position = is_forced or options.only_output_calls_starting_in_intervals
            last = pos if by_position else pos + len(site.alleles[0]) - 1
            is_kept = call_site(site, is_forced, deletions, cohort.numbers, options)
            if is_kept and (intervals is None or overlaps(intervals, contig, pos, last)):
                name_from_dbsnp(site, known)
                lines.append(line_of(site, options))
    return cohort.samples, lines


def check_unspecified(samples, rows):
    for sample, row in zip(samples, rows, strict=True):
        for call in row:
            if {"PL", "AD"} & {*call.fields} and not {*UNSPECIFIED} & {*call.record.alts}:
                place = f"{call.record.contig}:{call.record.pos}"
                raise ValueError(f"{sample} has PL or AD but no {NON_REF} at {place}")


# Sections 9 and 10: which positions are sites.


def overlaps(intervals, contig, first, last):
    return any(name == contig and a <= last and first <= b for name, a, b in intervals)


def forces(options, contig, pos):
    forced = options.force_output_intervals or []
    return options.include_non_variant_sites or overlaps(forced, contig, pos, pos)


def positions(contig, rows, intervals, options):
    records = {call.record for row in rows for call in row}
    found = {record.pos for record in records if {*record.alts} - {*UNSPECIFIED}}
    # The other positions record no deletion, so those that are not written can be left out.
    wanted = options.force_output_intervals or []
    if options.include_non_variant_sites:
        wanted = intervals or [(contig, record.pos, record.end) for record in records]
    found |= {pos for name, a, b in wanted if name == contig for pos in range(a, b + 1)}
    return [pos for pos in sorted(found) if any(latest(row, pos) for row in rows)]


# Sections 1 and 2: combine the samples, and prepare each.


def latest(row, pos):
    begun = bisect_right(row, pos, key=lambda call: call.record.pos)
    if not begun or (call := row[begun - 1]).record.end < pos:
        return None
    record, distance = call.record, pos - call.record.pos
    if distance == 0:  # a carrier's record is not hidden by one that has no ALT in GT
        here = [each for each in row[:begun] if each.record.pos == pos]
        return (
            [each for each in here if {*called(each)} - {each.record.ref, *UNSPECIFIED}] or here
        )[-1]
    # Nothing is known under an SV, or at a base that a carried MNP changes.
    is_sv = any(alt[0] == "<" and alt not in (*UNSPECIFIED, "<*:DEL>") for alt in record.alts)
    as_long = [
        alt for alt in called(call) if len(alt) == len(record.ref) > distance and alt.isalpha()
    ]
    return None if is_sv or any(alt[distance] != record.ref[distance] for alt in as_long) else call


def called(call):
    return [[call.record.ref, *call.record.alts][n] for n in call.gt if n is not None]


def combine(contig, pos, calls, reference, numbers, options):
    live = [call for call in calls if call]
    records = list(dict.fromkeys(call.record for call in live))
    starting = [record for record in records if record.pos == pos]
    ref = max((record.ref for record in starting), key=len, default=None)
    ref = ref or reference[contig][pos - 1].upper()
    alts = [alt for call in live for alt in alleles_at(call, pos, ref)[1:] if alt != NON_REF]
    alleles = [ref, *dict.fromkeys(filter(None, alts))]

    info = combined_info(starting)
    depth = 0
    for record in records:
        own = sum(call.depth or 0 for call in live if call.record is record)
        depth += int(record.info.get("DP", own))
    if depth:
        info["DP"] = depth

    raw = {}
    for record in starting:
        for key in annotations.RAW_KEYS & record.info.keys():
            entries = zip(extended(record, ref), record.info[key].split("|"), strict=False)
            for allele, entry in entries:
                raw.setdefault(key, {}).setdefault(allele, []).append(entry)

    ids = sorted({each for record in starting for each in record.ids})
    calls = [prepare(call, pos, alleles, numbers, options) for call in calls]
    return Site(contig, pos, ids, alleles, info, calls, raw)


def combined_info(records):
    def values(key):
        return [record.info[key] for record in records if key in record.info]

    info = {}
    for key in MEDIANS:
        if found := values(key):
            info[key] = sorted(found, key=float)[len(found) // 2]
    if found := values("RAW_MQ"):
        info["RAW_MQ"] = sum(map(float, found))
    if found := values("MQ_DP"):
        info["MQ_DP"] = sum(map(int, found))
    if found := values("RAW_MQandDP"):
        info["RAW_MQandDP"] = [sum(int(text.split(",")[n]) for text in found) for n in (0, 1)]
    return info


def extended(record, ref):
    """The alleles of a record that starts at the site, under the site's REF."""
    tail = ref[len(record.ref) :]
    alts = [NON_REF if alt in UNSPECIFIED else alt for alt in record.alts]
    return [ref, *(alt if alt[0] in "*<" else alt + tail for alt in alts)]


def alleles_at(call, pos, ref):
    """What each of the call's own alleles is at the site; None if it is dropped."""
    record = call.record
    if record.pos == pos:
        return extended(record, ref)
    alleles = [ref, *(NON_REF if alt in UNSPECIFIED else None for alt in record.alts)]
    alts = enumerate(record.alts, 1)
    if shorter := [n for n, alt in alts if alt[0] != "<" and len(alt) < len(record.ref)]:
        pl = by_genotype(call.fields.get("PL"), len(alleles), len(call.gt))
        alleles[min(shorter, key=lambda n: pl.get((n,) * len(call.gt), 0))] = "*"
    return alleles


def by_genotype(values, num_alleles, ploidy):
    return dict(zip(genotypes(num_alleles, ploidy), values, strict=True)) if values else {}


def pick(call, chosen, num_alleles, numbers):
    """The call's fields for a list of its own alleles' indexes. It has `num_alleles`."""
    fields = dict(call.fields)
    for key, values in call.fields.items():
        if key == "AD" or numbers.get(key) == "R":
            fields[key] = [None if n is None else values[n] for n in chosen]
        elif numbers.get(key) == "A":
            fields[key] = [values[n - 1] if n else None for n in chosen[1:]]
        elif key == "PL" or numbers.get(key) == "G":
            own = by_genotype(values, num_alleles, len(call.gt))
            order = genotypes(len(chosen), len(call.gt))
            fields[key] = [own[tuple(sorted(chosen[n] for n in g))] for g in order]
    return fields


def renumbered(gt, chosen):
    """REF stands for an allele that is not chosen."""
    return [None if n is None else chosen.index(n) if n in chosen else 0 for n in gt]


def has_no_reads(call):
    is_empty = call.fields.get("GQ") == 0 and call.fields.get("DP") == 0
    return is_empty and (call.is_hom_ref or call.is_no_call)


def emptied(call):
    return Call(None, [None] * len(call.gt))


def prepare(call, pos, alleles, numbers, options):
    if call is None:
        return Call(None, [None, None])
    own = alleles_at(call, pos, alleles[0])
    other = own.index(NON_REF) if NON_REF in own else None
    chosen = [own.index(allele) if allele in own else other for allele in alleles]
    if math.comb(len(alleles) + len(call.gt), len(call.gt)) > options.max_genotype_count:
        call = replace(call, fields={k: v for k, v in call.fields.items() if k != "PL"})
    gt = [None if n is None else alleles.index(own[n]) if own[n] in alleles else 0 for n in call.gt]
    prepared = Call(None, gt, call.phased, pick(call, chosen, len(own), numbers))

    # The incoming PL is the combined record's, which still has <NON_REF>.
    pl, gq = pick(call, [*chosen, other], len(own), numbers).get("PL", []), call.fields.get("GQ")
    if not any(pl) and not gq:
        prepared.uncall()
    elif has_no_reads(call):
        return emptied(call)
    elif gq == 0 and pl[0] == 0:
        prepared.uncall()
    return prepared


def can_be_genotyped(site):
    lacking = [call for call in site.calls if "PL" not in call.fields]
    return (
        len(site.alleles) <= MAX_ALLELES
        and len(lacking) < len(site.calls)
        and all(call.is_hom_ref or call.is_no_call for call in lacking)
    )


# Sections 3 and 4: the frequencies.


def best_alleles(site, limit):
    """The indexes of REF and of the ALTs that go into the fit."""
    scores = Counter()
    for call in site.calls:
        if pl := call.fields.get("PL"):
            best = genotypes(len(site.alleles), len(call.gt))[pl.index(min(pl))]
            for allele in set(best):
                scores[allele] += pl[0] - min(pl)
    ranked = sorted(range(1, len(site.alleles)), key=lambda allele: -scores[allele])
    return [0, *sorted(ranked[:limit])]


def likelihoods(site, chosen):
    """For each sample that takes part in the fit, its PL by genotype of the chosen alleles."""
    found = []
    for call in site.calls:
        order = genotypes(len(chosen), len(call.gt))
        if len(chosen) < len(site.alleles) and has_no_reads(call):
            continue
        if "PL" in call.fields:
            pl = pick(call, chosen, len(site.alleles), {})["PL"]
            found.append(dict(zip(order, pl, strict=True)))
        elif call.gt == [0, 0] and "GQ" in call.fields:
            found.append({g: (10, 1, 0)[g.count(0)] * call.fields["GQ"] for g in order})
    return found


def log_sum(logs):
    top = max(logs)
    return top + math.log10(sum(10 ** (each - top) for each in logs))


def log_posteriors(pl, frequencies):
    logs = {}
    for g, value in pl.items():
        ways = math.factorial(len(g)) / math.prod(math.factorial(g.count(a)) for a in set(g))
        logs[g] = math.log10(ways) + sum(math.log10(frequencies[a]) for a in g) - value / 10
    total = log_sum(logs.values())
    return {g: each - total for g, each in logs.items()}


def fit(samples, alleles, options):
    """The expected allele counts, and each sample's log10 posteriors."""
    weight = options.heterozygosity / options.heterozygosity_stdev**2
    snp, indel = options.heterozygosity * weight, options.indel_heterozygosity * weight
    pseudocounts = [weight, *(snp if len(alt) == len(alleles[0]) else indel for alt in alleles[1:])]
    frequencies, counts = [1 / len(alleles)] * len(alleles), [0.0] * len(alleles)
    while True:
        before, counts = counts, [0.0] * len(alleles)
        for pl in samples:
            for g, log in log_posteriors(pl, frequencies).items():
                for allele in g:
                    counts[allele] += 10**log
        sums = [a + b for a, b in zip(pseudocounts, counts, strict=True)]
        frequencies = [each / sum(sums) for each in sums]
        if all(abs(a - b) <= 0.1 for a, b in zip(before, counts, strict=True)):
            return counts, [log_posteriors(pl, frequencies) for pl in samples]


def log_only(posteriors, allowed):
    """log10 of the chance that every sample has only the allowed alleles."""
    each = ([log for g, log in sample.items() if allowed.issuperset(g)] for sample in posteriors)
    return sum(min(0.0, log_sum(logs)) for logs in each)


# Sections 5 to 7, and what section 9 changes in them.


def call_site(site, is_forced, deletions, numbers, options):
    """Genotypes the site in place. False if it is dropped."""
    if len(site.alleles) == 1 or "DP" not in site.info:
        return is_forced
    if not can_be_genotyped(site):
        return False
    threshold = options.standard_min_confidence_threshold_for_calling
    chosen = best_alleles(site, options.max_alternate_alleles)
    fitted = [site.alleles[n] for n in chosen]
    counts, posteriors = fit(likelihoods(site, chosen), fitted, options)
    everything = set(range(len(fitted)))
    log_p0 = log_only(posteriors, {n for n in everything if n == 0 or fitted[n] == "*"})
    log_absent = {n: log_only(posteriors, everything - {n}) for n in range(1, len(fitted))}

    is_deleted = any(first < site.pos <= last for first, last in deletions)
    kept = [n for n, log in log_absent.items() if log + 1e-10 < -threshold / 10]
    kept = [n for n in kept if fitted[n] != "*" or is_deleted]
    ref, alts = fitted[0], [fitted[n] for n in kept]
    site.qual = -10 * log_p0
    if not is_forced and (alts in ([], ["*"]) or site.qual < threshold):
        return False
    deletions += [(site.pos, site.pos + len(ref) - len(alt)) for alt in alts if len(alt) < len(ref)]

    if options.annotate_with_num_discovered_alleles:
        site.info["NDA"] = len(site.alleles) - 1
    if alts:
        chosen = [0, *(chosen[n] for n in kept)]
        site.calls = [call_sample(call, chosen, len(site.alleles), numbers) for call in site.calls]
    else:
        variant = -math.expm1(log_p0 * math.log(10))
        site.qual = -10 * math.log10(variant) if variant > 0 else math.inf
        site.calls = [as_hom_ref(call) for call in site.calls]
    site.alleles = [ref, *alts]
    site.log_absent = [log_p0 if len(fitted) == 2 else log_absent[n] for n in kept]
    annotations.add_mleac(site, [rounded(counts[n]) for n in kept])
    annotations.add_mq(site)
    for call in site.calls:
        if call.is_hom_ref and call.fields.get("GQ") == 0 and not call.fields.get("DP"):
            call.uncall()
    if is_variant(site):
        annotations.add_standard(site)
        if "AS_StandardAnnotation" in options.annotation_group:
            annotations.add_allele_specific(site)
    site.alleles = trimmed(site.alleles)
    return is_forced or is_variant(site)


def is_variant(site):
    return "DP" in site.info and any(any(call.gt) for call in site.calls)


def as_hom_ref(call):
    fields = {key: value for key, value in call.fields.items() if key in ("DP", "GQ")}
    return Call(None, [0] * len(call.gt), False, fields)


def call_sample(call, chosen, num_alleles, numbers):
    if has_no_reads(call):
        return emptied(call)
    fields = pick(call, chosen, num_alleles, numbers)
    result = Call(None, renumbered(call.gt, chosen), call.phased, fields)
    if pl := fields.get("PL"):
        # In doubles, a difference of 1 falls on either side of -0.1.
        logs = [value / -10 - min(pl) / -10 for value in pl]
        fields["PL"] = [value - min(pl) for value in pl]
        is_flat = sum(logs) >= -0.1
        if "GQ" in fields or not is_flat:
            fields["GQ"] = sorted(fields["PL"])[1]
        if not is_flat:
            result.gt = list(genotypes(len(chosen), len(call.gt))[pl.index(min(pl))])
            if result.is_hom_ref and sorted(logs)[-2] > -0.1:
                result.uncall()
    return result


# Section 8, and the end of section 9: the record.


def trimmed(alleles):
    while len(alleles) > 1:
        bases = [allele for allele in alleles if allele != "*"]
        if min(map(len, bases)) == 1 or len({allele[-1] for allele in bases}) > 1:
            break
        alleles = [allele if allele == "*" else allele[:-1] for allele in alleles]
    return alleles


def name_from_dbsnp(site, known):
    """A known record matches if it starts here and shares an ALT, suffixes apart."""

    def changes(ref, *alts):
        return {tuple(trimmed([ref, alt])) for alt in alts if alt != "*"}

    for record in known:
        is_here = (record.contig, record.pos) == (site.contig, site.pos)
        if is_here and changes(record.ref, *record.alts) & changes(*site.alleles):
            site.ids += [each for each in record.ids if each not in site.ids]
            site.info["DB"] = True


def tidy(call, num_alts):
    fields = call.fields
    for key in [*fields]:
        if key in ("SB", "GP", "PG", "PP") or fields[key] == []:
            del fields[key]
    if "MIN_DP" in fields:
        fields["DP"] = fields.pop("MIN_DP")
    if "GQ" in fields:
        fields["GQ"] = min(fields["GQ"], 99)
    if "AD" not in fields and fields.get("DP") and num_alts:
        fields["AD"] = [fields["DP"]] + [0] * num_alts
    if "PGT" in fields and call.is_carrier and len(set(call.gt)) == 1:
        fields["PGT"] = "1|1"


def make_non_variant(call):
    call.fields.pop("PL", None)
    gq = call.fields.pop("GQ", None)
    call.uncall()
    if gq is not None and call.fields.get("DP"):
        call.fields["RGQ"] = gq
        if gq > 0:
            call.gt = [0] * len(call.gt)
    else:
        call.fields.pop("DP", None)


def line_of(site, options):
    for call in site.calls:
        tidy(call, len(site.alleles) - 1)
    if not is_variant(site):
        for call in site.calls:
            make_non_variant(call)
    qual, filter_ = None, "."
    if site.qual is not None:
        qual = annotations.fixed(site.qual + 0.0, 2)
        if site.qual < options.standard_min_confidence_threshold_for_calling:
            filter_ = "LowQual"
    ids, alleles = site.ids, site.alleles
    return vcf_line(site.contig, site.pos, ids, alleles, qual, filter_, site.info, site.calls)
