"""The slow twin of GLnexus with its DeepVariant presets.

The section numbers are those of its specification.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import accumulate
from typing import NamedTuple

from oracles.gvcf_text import Call, genotypes, read_cohort, rounded, vcf_line

MAX_LENGTH = 100_000
MAX_ALTS = 31
UNKNOWN_PL = 990


@dataclass
class Options:
    min_aq1: int
    min_aq2: int
    min_gq: int
    snv_prior_calibration: float = 1
    indel_prior_calibration: float = 1
    no_trim_uncalled_alleles: bool = False
    revises: bool = True
    block_depth: str = "MIN_DP"


PRESETS = {
    "DeepVariant": Options(10, 10, 0, 0.6, 0.45),
    "DeepVariantWGS": Options(10, 10, 0, 0.6, 0.45),
    "DeepVariantWES": Options(35, 20, 20, 0.375, 0.375),
    "DeepVariantWES_MED_DP": Options(35, 20, 20, 0.375, 0.375, block_depth="MED_DP"),
    "DeepVariant_unfiltered": Options(0, 0, 0, revises=False),
}


class Form(NamedTuple):
    """One way to spell an allele: `alt` replaces the bases from `pos` to `end`, inclusive."""

    pos: int
    end: int
    alt: str


@dataclass
class Allele:
    form: Form
    spellings: set[Form] = field(default_factory=set)
    aqs: list[int] = field(default_factory=list)
    copies: int = 0


@dataclass
class Site:
    pos: int
    end: int
    alts: list[Allele]
    is_monoallelic: bool = False
    # REF and the padded ALTs.
    alleles: list[str] = field(default_factory=list)
    # The ALT, from 1, that each form maps to.
    numbers: dict[Form, int] = field(default_factory=dict)
    frequencies: list[float] = field(default_factory=list)
    lost_frequency: float = 0


def genotype(paths, config, samples=None, intervals=None, **options):
    """The sample names and the records. Intervals keep the sites whose REF overlaps one."""
    options = replace(PRESETS[config], **{key.lower(): value for key, value in options.items()})
    cohort = read_cohort(paths, samples)
    lines = []
    for contig, rows in cohort.rows.items():
        rows = [[as_diploid(call) for call in row if is_short(call.record)] for row in rows]
        reaches = [list(accumulate((call.record.end for call in row), max)) for row in rows]
        found, bases = discover(rows, options)
        sites = [
            site
            for region in regions(found)
            for site in lay_out(unify(region, bases), bases, len(rows), options)
        ]
        for site in sorted(sites, key=lambda site: (site.pos, site.end, site.is_monoallelic)):
            if intervals is None or any(
                name == contig and overlap(site, Form(first, last, ""))
                for name, first, last in intervals
            ):
                own = [calls_at(site, *each) for each in zip(rows, reaches, strict=True)]
                calls = [call_sample(site, each, options) for each in own]
                lines += lines_of_site(contig, site, calls, bases, options)
    return cohort.samples, lines


def is_short(record):
    return record.end - record.pos + 1 < MAX_LENGTH


def is_block(record):
    return not record.alts or (len(record.alts) == 1 and record.alts[0].startswith("<"))


def as_diploid(call):
    """A haploid variant call gains a `.`, and its PL then serves only for AQ."""
    if len(call.gt) > 2:
        raise ValueError(f"ploidy {len(call.gt)} at {call.record.contig}:{call.record.pos}")
    if len(call.gt) == 2:
        return call
    fields = {"haploid PL" if key == "PL" else key: value for key, value in call.fields.items()}
    return Call(call.record, [0, 0] if is_block(call.record) else [None, *call.gt], False, fields)


def overlap(a, b):
    return a.pos <= b.end and b.pos <= a.end


def forms_of(record):
    return [Form(record.pos, record.end, alt) for alt in record.alts]


def spell(bases, first, last):
    return "".join(bases[pos] for pos in range(first, last + 1))


# Section 13: discover and unify alleles.


def discover(rows, options):
    """The called alleles as the records spell them, and the reference bases under them."""
    columns = defaultdict(list)
    for row in rows:
        for call in row:
            if not is_block(call.record):
                columns[call.record].append(call)
    found, bases = {}, {}
    for record, calls in columns.items():
        for number, form in enumerate(forms_of(record), 1):
            if re.fullmatch("[ACGT]+", form.alt) and any(number in call.gt for call in calls):
                bases |= dict(enumerate(record.ref, record.pos))
                allele = found.setdefault(form, Allele(form))
                for call in calls:
                    allele.aqs.append(allele_quality(call, number, options))
                    if call.fields.get("GQ", 0) // 10 >= options.min_gq // 10:
                        allele.copies += call.gt.count(number)
    return [found[form] for form in sorted(found)], bases


def pl_of(call):
    order = genotypes(len(call.record.alts) + 1, 2)
    return dict(zip(order, call.fields["PL"], strict=True)) if "PL" in call.fields else {}


def allele_quality(call, number, options):
    pl = pl_of(call)
    if options.min_aq1 and "haploid PL" in call.fields:
        pl = {(allele,): value for allele, value in enumerate(call.fields["haploid PL"])}
    without = min((value for g, value in pl.items() if number not in g), default=0)
    carrying = min((value for g, value in pl.items() if number in g), default=0)
    return min(max(without - carrying, 0), 9999)


def regions(alleles):
    groups, end = [], -1
    for allele in alleles:
        if allele.form.pos > end + 1:
            groups.append([])
        groups[-1].append(allele)
        end = max(end, allele.form.end)
    return groups


def minimised(form, bases):
    pos, end, alt = form
    while pos < end and len(alt) > 1 and alt[-1] == bases[end]:
        end, alt = end - 1, alt[:-1]
    while pos < end and len(alt) > 1 and alt[0] == bases[pos]:
        pos, alt = pos + 1, alt[1:]
    return Form(pos, end, alt)


def padded(form, first, last, bases):
    return spell(bases, first, form.pos - 1) + form.alt + spell(bases, form.end + 1, last)


def unify(region, bases):
    first, last = region[0].form.pos, max(allele.form.end for allele in region)
    pools = defaultdict(list)
    for allele in region:
        pools[padded(allele.form, first, last, bases)].append(allele)
    return [
        Allele(
            form=min(minimised(allele.form, bases) for allele in pool),
            spellings={allele.form for allele in pool},
            aqs=sorted((aq for allele in pool for aq in allele.aqs), reverse=True),
            copies=sum(allele.copies for allele in pool),
        )
        for pool in pools.values()
    ]


def rank(allele):
    pos, end, alt = allele.form
    return -allele.copies, -allele.aqs[0], abs(len(alt) - (end - pos + 1)), allele.form


def lay_out(alleles, bases, num_samples, options):
    passed, failed = [], []
    for allele in alleles:
        by_first = allele.aqs[0] >= options.min_aq1
        by_second = len(allele.aqs) > 1 and allele.aqs[1] >= options.min_aq2
        allele.copies = max(allele.copies, 1 if by_first else 0, 2 if by_second else 0)
        (passed if by_first or by_second else failed).append(allele)

    sites, lost = [], []
    for allele in sorted(passed, key=rank):
        form = allele.form
        match [site for site in sites if overlap(site, form)]:
            case []:
                sites.append(Site(form.pos, form.end, [allele]))
            case [site] if len(site.alts) < MAX_ALTS:
                site.alts.append(allele)
                site.pos, site.end = min(site.pos, form.pos), max(site.end, form.end)
            case _:
                lost.append(allele)

    def millionths(copies):
        return Fraction(copies * 10**6, 2 * num_samples)

    for site in sites:
        copies = sum(allele.copies for allele in failed + lost if overlap(site, allele.form))
        site.lost_frequency = min(math.ceil(millionths(copies)) / 1e6, 1)
    sites += [Site(each.form.pos, each.form.end, [each], is_monoallelic=True) for each in lost]
    for site in sites:
        site.alleles = [spell(bases, site.pos, site.end)]
        for number, allele in enumerate(site.alts, 1):
            site.alleles.append(padded(allele.form, site.pos, site.end, bases))
            site.frequencies.append(rounded(millionths(allele.copies)) / 1e6)
            forms = [*allele.spellings, allele.form, Form(site.pos, site.end, site.alleles[-1])]
            site.numbers |= dict.fromkeys(forms, number)
    return sites


def mapping(site, call):
    """For each of the record's alleles, the site's; None if it is unmapped."""
    return [0, *map(site.numbers.get, forms_of(call.record))]


# Section 14: revise.


def calls_at(site, row, reaches):
    """`reaches` is the furthest end so far along the row; it only narrows the search."""
    first = bisect_left(reaches, min(form.pos for form in site.numbers))
    last = bisect_right(row, max(form.end for form in site.numbers), key=lambda c: c.record.pos)
    return [c for c in row[first:last] if overlap(site, c.record) or any(mapping(site, c))]


def revised(site, call, options):
    mapped = mapping(site, call)
    calls_unmapped = any(slot and mapped[slot] is None for slot in call.gt)
    is_lost = calls_unmapped and not site.is_monoallelic
    is_homozygous = call.is_carrier and call.gt[0] == call.gt[1]
    if is_block(call.record) or "PL" not in call.fields or not (is_lost or is_homozygous):
        return call
    costs = {
        g: pl + penalty(site, [mapped[n] for n in g], options) for g, pl in pl_of(call).items()
    }
    best, second, *_ = sorted(costs, key=costs.get)
    gq = min(rounded(costs[second] - costs[best]), 99)
    gt = second if best == (0, 0) and not is_lost else best
    return Call(call.record, list(gt), False, call.fields | {"GQ": gq})


def penalty(site, pair, options):
    if None in pair:
        frequency = 1 if site.is_monoallelic else site.lost_frequency
    else:
        frequency = site.frequencies[pair[0] - 1] if pair[0] == pair[1] != 0 else 1
    is_indel = any(n and len(site.alleles[n]) != len(site.alleles[0]) for n in pair)
    factor = options.indel_prior_calibration if is_indel else options.snv_prior_calibration
    return -10 * math.log10(max(frequency, 0.0001)) * factor


# Section 15: call. A slot here is an allele of the site, or the letter that says why there is none.


def call_sample(site, calls, options):
    if options.revises:
        calls = [revised(site, call, options) for call in calls]
    variants = [call for call in calls if not is_block(call.record)]
    if not calls:
        slots, used = "MM", []
    elif not variants and not all(call.is_hom_ref for call in calls):
        slots, used = "II", []
    elif site.is_monoallelic:
        slots, used = monoallelic_slots(site, variants)
    else:
        slots, used = ordinary_slots(site, [call for call in variants if not call.is_hom_ref])

    fields = fields_of(site, used or calls, options)
    is_half_call = not site.is_monoallelic and used and sum(not c.is_hom_ref for c in variants) > 1
    is_tangled = "U" in slots or "O" in slots
    if is_tangled:
        fields["GQ"] = None
    if is_tangled or is_half_call or site.is_monoallelic:
        fields["PL"] = None
    if "M" in slots or (is_tangled and not is_half_call and not site.is_monoallelic):
        fields["AD"] = [None] * len(site.alleles)
    if is_half_call or site.is_monoallelic:
        fields["AD"][0] = None

    slots = sorted(slots, key=lambda slot: -1 if isinstance(slot, str) else slot)
    fields["RNC"] = "".join(slot if isinstance(slot, str) else "." for slot in slots)
    return Call(None, [None if isinstance(slot, str) else slot for slot in slots], False, fields)


def monoallelic_slots(site, variants):
    match [call for call in variants if any(mapping(site, call))]:
        case []:
            return "11", []
        case [call]:
            mapped = mapping(site, call)
            return ["I" if slot is None else mapped[slot] or "1" for slot in call.gt], [call]
    return "OO", []


def ordinary_slots(site, calls):
    """`calls` are the sample's variant records that are not 0/0."""
    if not calls:
        return [0, 0], []
    if len(calls) == 1:
        return [translated(site, calls[0], slot) for slot in calls[0].gt], calls
    if max(call.record.pos for call in calls) > min(call.record.end for call in calls):
        return "UU", []

    def called_alt(call):
        return mapping(site, call)[max(slot or 0 for slot in call.gt)]

    usable = [call for call in calls if called_alt(call)]
    if not usable or any(all(call.gt) for call in calls):
        return "OO", []
    if len(usable) == 2:
        return [called_alt(call) for call in usable], usable
    best = max(usable, key=lambda call: call.record.qual)
    return ["O", called_alt(best)], [best]


def translated(site, call, slot):
    if slot is None:
        return "I"
    if (allele := mapping(site, call)[slot]) is not None:
        return allele
    ref, alt = call.record.ref, call.record.alts[slot - 1]
    return "-" if len(alt) < len(ref) and ref.startswith(alt) else "L"


def least(values):
    return min((value for value in values if value is not None), default=None)


def fields_of(site, calls, options):
    reads = [[] for _ in site.alleles]
    for call in calls:
        own = call.fields.get("AD", [call.fields.get(options.block_depth)])
        for allele, value in zip(mapping(site, call), own, strict=False):
            if allele is not None:
                reads[allele].append(value)
    return {
        "DP": least(c.fields.get(options.block_depth, c.fields.get("DP")) for c in calls),
        "AD": [least(values) or 0 for values in reads],
        "GQ": least(call.fields.get("GQ") for call in calls),
        "PL": chosen_pl(site, [call for call in calls if "PL" in call.fields]),
    }


def lifted_pl(site, call):
    """By genotype of the site, for those that the record knows."""
    mapped, pl = mapping(site, call), pl_of(call)
    own = {allele: n for n, allele in enumerate(mapped) if allele is not None}
    if call.record.alts and call.record.alts[-1].startswith("<") and None not in mapped[:-1]:
        own = dict.fromkeys(range(len(site.alleles)), len(mapped) - 1) | own
    known = [g for g in genotypes(len(site.alleles), 2) if g[0] in own and g[1] in own]
    return {g: pl[tuple(sorted(own[allele] for allele in g))] for g in known}


def chosen_pl(site, calls):
    """None if it is withheld."""
    if not calls:
        return None
    pl = lifted_pl(site, calls[0])
    for call in calls[1:]:
        if pl[0, 0] != 0:
            return None
        first, *others = call.fields["PL"]
        so_far = [value for g, value in pl.items() if g != (0, 0)]
        # A record that knows only 0/0 has no least value, and nothing takes over from it.
        if first == 0 and others and so_far and min(others) < min(so_far):
            pl = lifted_pl(site, call)
    return pl if 0 in pl.values() and any(pl.values()) else None


def lines_of_site(contig, site, calls, bases, options):
    """One line, or none if no ALT is left."""
    called = {slot for call in calls for slot in call.gt}
    kept = [
        n for n in range(1, len(site.alleles)) if n in called or options.no_trim_uncalled_alleles
    ]
    if not kept:
        return []
    alts, numbers = [site.alts[n - 1] for n in kept], [0, *kept]
    order = [(numbers[a], numbers[b]) for a, b in genotypes(len(numbers), 2)]
    for call in calls:
        pl = call.fields["PL"]
        call.gt = [None if slot is None else numbers.index(slot) for slot in call.gt]
        call.fields["AD"] = [call.fields["AD"][n] for n in numbers]
        call.fields["PL"] = [pl.get(g, UNKNOWN_PL) if pl else 0 for g in order]

    forms = [allele.form for allele in alts]
    ids = [f"{contig}_{pos}_{spell(bases, pos, end)}_{alt}" for pos, end, alt in forms]
    info = {"AF": [site.frequencies[n - 1] for n in kept]}
    if qual := max(allele.aqs[0] for allele in site.alts):
        info["AQ"] = [allele.aqs[0] for allele in alts]
    alleles = [site.alleles[n] for n in numbers]
    filter_ = "MONOALLELIC" if site.is_monoallelic else "."
    keys = ["DP", "AD", "GQ", "PL", "RNC"]
    return [vcf_line(contig, site.pos, ids, alleles, qual, filter_, info, calls, keys)]
