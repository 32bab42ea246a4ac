"""The INFO fields of `naive_gatk`: sections 7 and 11. Each `add_` function changes `site.info`.

Where GATK draws a QD at random, this gives the true ratio, or 35 for an AS_QD with no reads.
"""

import math
from functools import reduce
from operator import add
from statistics import median

from oracles.gvcf_text import genotypes, rounded

RANK_SUMS = ["BaseQRankSum", "MQRankSum", "ReadPosRankSum"]
RAW_KEYS = {"AS_RAW_MQ", "AS_SB_TABLE", *(f"AS_RAW_{name}" for name in RANK_SUMS)}
MIN_SAMPLES = 10


def fixed(value, decimals):
    return f"{value:.{decimals}f}".replace("nan", "NaN").replace("inf", "Infinity")


def frequency(value):
    return f"{value:.3e}" if 0 < value < 0.01 else fixed(value, 2 if value == 1 else 3)


def ratio(a, b):
    """As doubles divide."""
    return a / b if b else math.copysign(math.inf, a) if a else math.nan


def column_sums(rows, width):
    return [sum(row[n] for row in rows) for n in range(width)]


def called_slots(site):
    return [slot for call in site.calls for slot in call.gt if slot is not None]


def add_mleac(site, counts):
    an = len(called_slots(site))
    site.info["MLEAC"] = counts or None
    site.info["MLEAF"] = [frequency(min(ratio(count, an), 1)) for count in counts] or None


def add_mq(site):
    info = site.info
    if "RAW_MQandDP" in info:
        squares, reads = info.pop("RAW_MQandDP")
    elif "RAW_MQ" in info:
        in_blocks = sum(call.depth or 0 for call in site.calls if call.is_hom_ref)
        squares, reads = rounded(info["RAW_MQ"]), info.get("MQ_DP", info["DP"] - in_blocks)
    else:
        return
    info["MQ"] = fixed(math.sqrt(squares / reads) if reads > 0 else math.nan, 2)


def add_standard(site):
    info, slots = site.info, called_slots(site)
    info["AN"] = len(slots)
    info["AC"] = [slots.count(allele) for allele in range(1, len(site.alleles))]
    info["AF"] = [frequency(count / len(slots)) for count in info["AC"]]

    carriers = supported(site) or [call for call in site.calls if call.is_carrier]
    if depth := sum(sum(c.fields.get("AD", [])) or c.fields.get("DP", 0) for c in carriers):
        info["QD"] = fixed(site.qual / depth, 2)

    if tables := [call.fields["SB"] for call in site.calls if "SB" in call.fields]:
        info["FS"] = fisher_strand(*column_sums([each for each in tables if sum(each) > 2], 4))
        info["SOR"] = strand_odds_ratio(*column_sums(tables, 4))

    counted = [call for call in site.calls if len(call.gt) == 2 and "PL" in call.fields]
    counted += [call for call in called_diploids(site) if "PL" not in call.fields]
    shares = [genotype_shares(call, len(site.alleles)) for call in counted]
    if called_diploids(site):
        whole = [
            whole_shares(*each) if "PL" in call.fields else (1, 0, 0)
            for call, each in zip(counted, shares, strict=True)
        ]
        info["ExcessHet"] = fixed(excess_het(*column_sums(whole, 3)), 4)
    if len(counted) >= MIN_SAMPLES:
        ref, het, hom = column_sums(shares, 3)
        p = (2 * ref + het) / (2 * (ref + het + hom))
        info["InbreedingCoeff"] = inbreeding(het, p, len(counted))


def supported(site):
    """The carriers with more than one ALT read."""
    return [c for c in site.calls if c.is_carrier and sum(c.fields.get("AD", [])[1:]) > 1]


def called_diploids(site):
    diploids = [call for call in site.calls if len(call.gt) == 2 and None not in call.gt]
    return [call for call in diploids if "PL" in call.fields or "GQ" in call.fields]


def fisher_strand(*cells):
    if sum(cells) > 400:
        cells = [int(cell / (sum(cells) / 200)) for cell in cells]
    a, b, c, d = cells
    ways = [math.comb(a + b, k) * math.comb(c + d, a + c - k) for k in range(a + c + 1)]
    chances = [each / sum(ways) for each in ways if each]
    limit = (1 - 1e-6) * math.log(ways[a] / sum(ways))
    p = sum(chance for chance in chances if math.log(chance) <= limit)
    return fixed(abs(10 * math.log10(min(max(p, 1e-320), 1))), 3)


def strand_odds_ratio(*cells):
    a, b, c, d = (cell + 1 for cell in cells)
    odds = a * d / (b * c)
    ref, alt = min(a, b) / max(a, b), min(c, d) / max(c, d)
    return fixed(math.log(odds + 1 / odds) + math.log(ref) - math.log(alt), 3)


def normalised(pl):
    chances = [10 ** (value / -10 - min(pl) / -10) for value in pl]
    # Not `sum`, which makes up for rounding: a share of exactly a half matters to ExcessHet.
    total = reduce(add, chances)
    return [chance / total for chance in chances]


def genotype_shares(call, num_alleles):
    """The chances of hom-ref, het and hom-alt."""
    if "PL" not in call.fields:
        error = 10 ** (-call.fields["GQ"] / 10)
        return [1 - error, error, 0] if call.fields["GQ"] else [1 / 3] * 3
    pl = dict(zip(genotypes(num_alleles, 2), call.fields["PL"], strict=True))
    if num_alleles > 2 and 0 not in min(pl, key=pl.get):
        return [0, 0, 1]
    alt = min(range(1, num_alleles), key=lambda allele: pl[0, allele])
    return normalised([pl[0, 0], pl[0, alt], pl[alt, alt]])


def whole_shares(ref, het, hom):
    return rounded(ref), 0 if het == ref else rounded(het), 0 if hom == het else rounded(hom)


def excess_het(ref, het, hom):
    samples, rare = ref + het + hom, 2 * min(ref, hom) + het

    def step(k):
        """The weight of k + 2 hets over that of k."""
        rare_homs = (rare - k) // 2
        return 4 * rare_homs * (samples - k - rare_homs) / ((k + 2) * (k + 1))

    middle = rare * (2 * samples - rare) // (2 * samples - 1)
    middle += (middle - rare) % 2
    weights = {middle: 1.0}
    for k in range(middle + 2, rare + 1, 2):
        if (weight := weights[k - 2] * step(k - 2)) < 1e-16:
            break
        weights[k] = weight
    for k in range(middle - 2, -1, -2):
        if (weight := weights[k + 2] / step(k)) < 1e-16:
            break
        weights[k] = weight
    p = sum(weight for k, weight in weights.items() if k >= het) / sum(weights.values())
    return 160 if p < 1e-59 else abs(10 * math.log10(p))


def inbreeding(hets, p, samples):
    return fixed(1 - ratio(hets, 2 * p * (1 - p) * samples), 4)


def add_allele_specific(site):
    info, alts = site.info, range(1, len(site.alleles))

    def entries(key, allele):
        found = site.raw[key].get(site.alleles[allele], [])
        return [[*map(float, text.split(","))] for text in found if text not in ("", ".", "NaN")]

    def reads(calls, allele):
        return sum(call.fields["AD"][allele] for call in calls if "AD" in call.fields)

    if any("AD" in call.fields for call in site.calls):
        depths = [reads(supported(site), 0) + reads(supported(site), alt) for alt in alts]
        info["AS_QD"] = [
            fixed(rounded(-10 * log) / depth if depth else 35, 2)
            for log, depth in zip(site.log_absent, depths, strict=True)
        ]
    if "AS_RAW_MQ" in site.raw:
        means = [
            ratio(*column_sums(entries("AS_RAW_MQ", a), 1), reads(site.calls, a)) for a in alts
        ]
        info["AS_MQ"] = [fixed(math.sqrt(mean), 2) for mean in means]
    if "AS_SB_TABLE" in site.raw:
        ref, *others = ([*map(int, column_sums(entries("AS_SB_TABLE", a), 2))] for a in [0, *alts])
        info["AS_FS"] = [fisher_strand(*ref, *alt) for alt in others]
        info["AS_SOR"] = [strand_odds_ratio(*ref, *alt) for alt in others]
    for name in RANK_SUMS:
        if f"AS_RAW_{name}" in site.raw:
            info[f"AS_{name}"] = [histogram_median(entries(f"AS_RAW_{name}", a)) for a in alts]
    if len(called_diploids(site)) >= MIN_SAMPLES:
        info["AS_InbreedingCoeff"] = [allele_inbreeding(site, alt) for alt in alts]


def histogram_median(entries):
    values = []
    for entry in entries:
        for value, count in zip(entry[::2], entry[1::2], strict=True):
            values += [math.floor((value + 0.001) * 10) / 10] * int(count)
    return fixed(median(values), 3) if values else None


def allele_inbreeding(site, alt):
    calls, hets, copies = called_diploids(site), 0, 0
    order = genotypes(len(site.alleles), 2)
    for call in calls:
        if "PL" in call.fields:
            for g, chance in zip(order, normalised(call.fields["PL"]), strict=True):
                hets += chance * (g.count(alt) == 1)
                copies += chance * g.count(alt)
    slots = 2 * len(calls) if len(site.alleles) == 2 else len(called_slots(site))
    return inbreeding(hets, copies / slots, len(calls))
