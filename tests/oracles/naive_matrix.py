"""The slow twin of `genotypes`, one position and one sample at a time.

Nothing is padded: a missing value is None, and so is the GT of a sample that has none.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations_with_replacement, count
from math import comb

from oracles.naive import UNSPECIFIED, Call, overlaps

NONE, REFERENCE, DELETION, RECORD = range(4)


@dataclass
class Cell:
    evidence: int
    gt: list[int] | None
    phased: bool
    fields: dict


@dataclass
class Site:
    contig: str
    pos: int
    alleles: tuple[str, ...]
    cells: list[Cell]


@dataclass
class Source:
    """The call that speaks for a sample at a site."""

    evidence: int
    call: Call
    # What each of the call's alleles is at the site; None if it is nothing there.
    alleles: list[str | None]


def genotypes(store, region=None, samples=None, fields=(), positions=None):
    """The sites of a `naive.Store`, each with a cell for each sample."""
    samples = samples or store.samples
    calls = [call for call in store.records if call.sample in samples]
    calls.sort(key=lambda call: store.samples.index(call.sample))
    if positions is None:
        positions = [
            (call.contig, call.pos)
            for call in calls
            if not call.is_block and overlaps(region, call.contig, call.pos, call.pos)
        ]
    sites = []
    for contig, pos in sorted(set(positions), key=lambda p: (store.contigs.index(p[0]), p[1])):
        covering = [call for call in calls if call.contig == contig and call.pos <= pos <= call.end]
        starting = [call for call in covering if call.pos == pos]
        for members in merge(group(starting)) or [[]]:
            ref = longest_ref(members) if members else reference_base(covering, pos)
            sources = [find_source(sample, members, covering, pos, ref) for sample in samples]
            alleles = site_alleles(ref, members, sources)
            cells = [make_cell(store, source, alleles, fields) for source in sources]
            sites.append(Site(contig, pos, alleles, cells))
    return sites


def is_bases(allele):
    return allele.isalpha()


def longest_ref(calls):
    return max((call.ref.upper() for call in calls), key=len)


def reference_base(covering, pos):
    return next((c.ref[pos - c.pos].upper() for c in covering if pos - c.pos < len(c.ref)), "N")


def extend(call, alt, ref):
    return alt.upper() + ref[len(call.ref) :] if is_bases(alt) else alt


def named_alts(calls, ref):
    """The distinct ALTs of `calls` under `ref`, in order of first appearance."""
    alts = [extend(call, alt, ref) for call in calls for alt in call.alt if alt not in UNSPECIFIED]
    return list(dict.fromkeys(alts))


def symbolic_ends(calls):
    return {c.end for c in calls for alt in c.alt if alt[0] == "<" and alt not in UNSPECIFIED}


def group(records):
    """Groups the variants among one position's records, which come by row and then by file."""
    turns = [sum(c.sample == v.sample for c in records[:i]) for i, v in enumerate(records)]
    groups, repeats = {}, Counter()
    for _, call in sorted(zip(turns, records, strict=True), key=lambda pair: pair[0]):
        if call.is_block:
            continue
        ref = call.ref.upper()
        alleles = (ref, *named_alts([call], ref), *symbolic_ends([call]))
        repeats[call.sample, alleles] += 1
        groups.setdefault((alleles, repeats[call.sample, alleles]), []).append(call)
    return list(groups.values())


def fits(calls, site):
    ours, theirs = longest_ref(calls), longest_ref(site)
    return (
        not {call.sample for call in calls} & {call.sample for call in site}
        and len(symbolic_ends(calls + site)) <= 1
        and (ours.startswith(theirs) or theirs.startswith(ours))
    )


def shares_alt(calls, site):
    ref = longest_ref(calls + site)
    return bool(set(named_alts(calls, ref)) & set(named_alts(site, ref)))


def merge(groups):
    sites = []
    for calls in groups:
        fitting = [site for site in sites if fits(calls, site)]
        preferred = [site for site in fitting if shares_alt(calls, site)] or fitting
        if preferred:
            preferred[0].extend(calls)
        else:
            sites.append(list(calls))
    return sites


def removes(call, alt, pos):
    """Whether this ALT of a record that starts upstream of `pos` and covers it deletes it."""
    if alt in ("*", "<DEL>") or alt.startswith("<DEL:"):
        return True
    if not is_bases(alt) or len(alt) >= len(call.ref):
        return False
    ref, alt = call.ref.upper(), alt.upper()
    while len(alt) > 1 and ref[-1] == alt[-1]:
        ref, alt = ref[:-1], alt[:-1]
    prefix = next((i for i, base in enumerate(alt) if base != ref[i]), len(alt))
    return prefix <= pos - call.pos < len(ref)


def find_source(sample, members, covering, pos, ref):
    for call in members:
        if call.sample == sample:
            return Source(RECORD, call, [ref, *(extend(call, alt, ref) for alt in call.alt)])
    # Of two records with the same start, the later in the file counts as the later.
    latest_first = [call for call in reversed(covering) if call.sample == sample]
    for call in latest_first:
        carried = {call.alt[index - 1] for index in call.gt or [] if index > 0}
        deleted = {alt for alt in carried if call.pos < pos and removes(call, alt, pos)}
        if deleted:
            return Source(DELETION, call, [ref, *("*" if a in deleted else None for a in call.alt)])
    for call in latest_first:
        if call.is_block:
            return Source(REFERENCE, call, [ref, *call.alt])
        if call.pos < pos and set(call.gt or []) == {0}:
            return Source(REFERENCE, call, [ref, *(None for _ in call.alt)])
    return None


def called_alleles(source):
    return [source.alleles[index] if index >= 0 else None for index in source.call.gt or []]


def site_alleles(ref, members, sources):
    alleles = [ref, *named_alts(members, ref)]
    called = [allele for source in sources if source for allele in called_alleles(source)]
    if "*" in called and "*" not in alleles:
        alleles.append("*")
    return (*alleles, *[allele for allele in called if allele in UNSPECIFIED][:1])


def site_index(alleles, allele):
    if allele in UNSPECIFIED:
        return len(alleles) - 1
    return -1 if allele is None else alleles.index(allele)


def own_index(source, allele):
    """The call's allele whose values stand for this allele of the site, or None."""
    if allele == "*" and source.evidence == DELETION:
        return source.call.gt[called_alleles(source).index("*")]
    if allele in source.alleles:
        return source.alleles.index(allele)
    return next((i for i, alt in enumerate(source.call.alt, 1) if alt in UNSPECIFIED), None)


def genotype_order(num_alleles, ploidy):
    """The VCF specification's order: 0/0, 0/1, 1/1, 0/2, ..."""
    return sorted(combinations_with_replacement(range(num_alleles), ploidy), key=lambda g: g[::-1])


def remap(values, number, own, num_alleles, ploidy=None):
    """`own` has an `own_index` for each allele of the site; the call has `num_alleles`."""
    if number == "R":
        return [None if index is None else values[index] for index in own]
    if number == "A":
        return [None if index is None else values[index - 1] for index in own[1:]]
    ploidy = ploidy or next(p for p in count(1) if comb(num_alleles + p - 1, p) >= len(values))
    by_genotype = dict(zip(genotype_order(num_alleles, ploidy), values, strict=True))
    wanted = [[own[allele] for allele in g] for g in genotype_order(len(own), ploidy)]
    return [None if None in g else by_genotype[tuple(sorted(g))] for g in wanted]


def make_cell(store, source, alleles, fields):
    if source is None:
        return Cell(NONE, None, False, dict.fromkeys(fields))
    call, values = source.call, {}
    own = [own_index(source, allele) for allele in alleles]
    for asked in fields:
        name = store.full_name(asked)
        value, number = store.value(call, name), store.fields[name].number
        if value is not None and number in ("A", "R", "G"):
            value = remap(value, number, own, len(source.alleles))
        values[asked] = value
    gt = call.gt and [site_index(alleles, allele) for allele in called_alleles(source)]
    return Cell(source.evidence, gt, call.phased, values)
