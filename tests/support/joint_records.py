"""Compares joint-called VCF records by content.

The order of keys and the spelling of numbers are free, and a field of `.` equals an absent one.
"""

import math
import re
from dataclasses import dataclass
from decimal import Decimal

from oracles.gvcf_text import genotypes

# GATK leaves these behind in whatever form they came.
LEFTOVERS = {"INFO/RAW_MQ", "INFO/MQ_DP"}
PER_ALT = re.compile("INFO/(AC|AF|AQ|MLEAC|MLEAF|AS_.*)")
PER_ALLELE = {"FORMAT/AD", "FORMAT/F1R2", "FORMAT/F2R1"}
# From here GATK draws a QD at random. The margin is for the rounding of QUAL.
RANDOM_QD = 34.99


@dataclass
class Joint:
    """Each field is a list of texts. `calls` has a dictionary of them for each sample."""

    place: str
    alleles: list[str]
    site: dict
    calls: list[dict]


def differences(found, expected, *, tool="GATK", free_alt_order=False, ignore=(), samples=None):
    """One sentence for each difference between two lists of VCF lines; none if they agree.

    tool: "GATK" or "GLnexus", for the tolerance of floats.
    ignore: fields such as "ID", "INFO/AF" or "FORMAT/PL".
    samples: the columns' names, for the sentences. Both lists have the columns in one order.
    """
    found, expected = ([parse(x) for x in lines if x[0] != "#"] for lines in (found, expected))
    ours, theirs = ([record.place for record in records] for records in (found, expected))
    if ours != theirs:
        missing = [f"{p} is missing" for p in theirs if theirs.count(p) > ours.count(p)]
        extra = [f"{p} is not expected" for p in ours if ours.count(p) > theirs.count(p)]
        return missing + extra or ["the records are in another order"]
    texts = []
    for record, wanted in zip(found, expected, strict=True):
        if free_alt_order and sorted(record.alleles[1:]) == sorted(wanted.alleles[1:]):
            reorder(record, wanted.alleles[1:])
        each = record_differences(record, wanted, tool, LEFTOVERS | {*ignore}, samples)
        texts += [f"{wanted.place} {text}" for text in each]
    return texts


def parse(line):
    contig, pos, ids, ref, alts, qual, filters, info, keys, *columns = line.rstrip("\n").split("\t")
    site = [("ID", ids), ("QUAL", qual), ("FILTER", filters)]
    site += [f"INFO/{item}".partition("=")[::2] for item in info.split(";") if item != "."]
    keys = [f"FORMAT/{key}" for key in keys.split(":")]
    calls = [fields(zip(keys, column.split(":"), strict=False)) for column in columns]
    alleles = [ref] if alts == "." else [ref, *alts.split(",")]
    return Joint(f"{contig}:{pos}", alleles, fields(site), calls)


def fields(pairs):
    return {key: text.split(",") for key, text in pairs if set(text.split(",")) != {"."}}


def gt_of(call):
    return re.split("[/|]", call.get("FORMAT/GT", ["."])[0])


def reorder(record, alts):
    """Renumbers the record for another order of its ALTs."""
    sources = [0, *(record.alleles.index(alt, 1) for alt in alts)]
    if sources == sorted(sources):
        return
    record.alleles[1:] = alts
    for key in filter(PER_ALT.fullmatch, record.site):
        record.site[key] = [record.site[key][source - 1] for source in sources[1:]]
    for call in record.calls:
        gt = gt_of(call)
        for key, values in call.items():
            if key == "FORMAT/GT":
                called = sorted(sources.index(int(slot)) for slot in gt if slot != ".")
                slots = ["."] * gt.count(".") + [*map(str, called)]
                call[key] = [("|" if "|" in values[0] else "/").join(slots)]
            elif key == "FORMAT/VAF":
                call[key] = [values[source - 1] for source in sources[1:]]
            elif key in PER_ALLELE:
                call[key] = [values[source] for source in sources]
            elif key == "FORMAT/PL":
                order = genotypes(len(sources), len(gt))
                old = dict(zip(order, values, strict=True))
                call[key] = [old[tuple(sorted(sources[n] for n in g))] for g in order]


def record_differences(found, expected, tool, ignore, samples):
    if found.alleles != expected.alleles:
        yield f"has the alleles {','.join(found.alleles)}, not {','.join(expected.alleles)}"
        return
    if len(found.calls) != len(expected.calls):
        yield f"has {len(found.calls)} samples, not {len(expected.calls)}"
        return
    names = [f"{name} " for name in samples or (f"sample {n}" for n in range(len(found.calls)))]
    groups = zip([found.site, *found.calls], [expected.site, *expected.calls], strict=True)
    for name, (ours, theirs) in zip(["", *names], groups, strict=True):
        for key in sorted({*ours, *theirs} - ignore):
            values, wanted = ours.get(key, ["."]), theirs.get(key, ["."])
            pairs = enumerate(zip(values, wanted, strict=False))
            if len(values) != len(wanted) or not all(
                a == b or agree(a, b, key, index, expected, tool) for index, (a, b) in pairs
            ):
                yield f"{name}{key} is {','.join(values) or 'set'}, not {','.join(wanted) or 'set'}"


def agree(text, wanted_text, key, index, expected, tool):
    try:
        value, wanted = float(text), float(wanted_text)
    except ValueError:
        return False
    if key in ("INFO/QD", "INFO/AS_QD") and (
        wanted >= RANDOM_QD or is_random(expected, key, index)
    ):
        return math.isfinite(value)
    # With no ALT, such a QUAL is mostly rounding error.
    if key == "QUAL" and len(expected.alleles) == 1 and value > 100 and wanted > 100:
        return True
    if not math.isfinite(wanted):
        return value == wanted or (math.isnan(value) and math.isnan(wanted))
    if tool == "GLnexus":
        return abs(value - wanted) <= 2e-6
    last_digit = -2 if key == "QUAL" else Decimal(wanted_text).as_tuple().exponent
    return abs(value - wanted) <= (1.001 * 10.0**last_digit if last_digit < 0 else 0)


def is_random(record, key, index):
    """Whether QUAL over the depth behind this value of QD or AS_QD is 35 or more."""
    carriers = [c for c in record.calls if "." not in gt_of(c) and set(gt_of(c)) != {"0"}]
    reads = [[*map(int, call.get("FORMAT/AD", []))] for call in carriers]
    supported = [ad for ad in reads if sum(ad[1:]) > 1]
    if key == "INFO/AS_QD":
        depth = sum(ad[0] + ad[1 + index] for ad in supported)
    elif supported:
        depth = sum(map(sum, supported))
    else:
        depths = [int(call.get("FORMAT/DP", ["0"])[0]) for call in carriers]
        depth = sum(sum(ad) or dp for ad, dp in zip(reads, depths, strict=True))
    return float(record.site["QUAL"][0]) >= RANDOM_QD * depth
