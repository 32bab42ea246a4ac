"""The slow twin of `genotypes`, one position and one sample at a time.

Nothing is padded: a missing value is None, and so is the GT of a sample that has none.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations_with_replacement, count
from math import comb

from oracles.naive import UNSPECIFIED, Call, float32, overlaps

NONE, REFERENCE, DELETION, RECORD = range(4)


@dataclass
class Cell:
    evidence: int
    gt: list[int] | None
    phased: bool
    fields: dict


@dataclass
class Source:
    """The call that speaks for a sample at a site."""

    evidence: int
    call: Call
    # What each of the call's alleles is at the site; None if it is nothing there.
    alleles: list[str | None]
    # The sample's alleles after masking, with None for a missing one; empty without a GT.
    called: list[str | None]
    is_masked: bool


@dataclass
class Site:
    contig: str
    pos: int
    alleles: tuple[str, ...]
    cells: list[Cell]
    members: list[Call]
    sources: list[Source | None]


class Reading:
    """What depends on a query's samples and minimums: which calls are blocks, and which masked."""

    def __init__(self, store, samples=None, min_gq=None, min_dp=None):
        self.store, self.samples = store, samples or store.samples
        self.min_gq, self.min_dp = min_gq, min_dp

    def is_block(self, call):
        callers = call.star_callers
        return call.is_block or (callers is not None and callers.isdisjoint(self.samples))

    def gq(self, call):
        return self.store.first_value(call, "FORMAT/GQ")

    def depth(self, call):
        depth = self.store.first_value(call, "FORMAT/DP")
        return self.store.first_value(call, "FORMAT/MIN_DP") if depth is None else depth

    def is_below_minimum(self, call):
        pairs = (self.gq(call), self.min_gq), (self.depth(call), self.min_dp)
        return any(least is not None and (value is None or value < least) for value, least in pairs)

    def is_masked(self, call):
        has_no_reads = self.is_block(call) and 0 in (self.gq(call), self.depth(call))
        return has_no_reads or self.is_below_minimum(call)

    def gt(self, call):
        return [-1 if self.is_masked(call) else index for index in call.gt or []]

    def source(self, evidence, call, alleles):
        called = [alleles[index] if index >= 0 else None for index in self.gt(call)]
        return Source(evidence, call, alleles, called, self.is_masked(call))


def genotypes(
    store,
    region=None,
    samples=None,
    fields=(),
    positions=None,
    min_gq=None,
    min_dp=None,
    regions_overlap="record",
):
    """The sites of a `naive.Store`, each with a cell for each sample."""
    reading = Reading(store, samples, min_gq, min_dp)
    calls = [call for call in store.records if call.sample in reading.samples]
    calls.sort(key=lambda call: store.samples.index(call.sample))

    def is_in_region(call):
        end = call.end if regions_overlap == "record" else call.pos
        return overlaps(region, call.contig, call.pos, end)

    if positions is None:
        positions = [
            (c.contig, c.pos) for c in calls if not reading.is_block(c) and is_in_region(c)
        ]
    sites = []
    for contig, pos in sorted(set(positions), key=lambda p: (store.contigs.index(p[0]), p[1])):
        covering = [call for call in calls if call.contig == contig and call.pos <= pos <= call.end]
        starting = [call for call in covering if call.pos == pos]
        for members in merge(group(reading, starting)) or [[]]:
            if members and not any(map(is_in_region, members)):
                continue
            ref = longest_ref(members) if members else reference_base(covering, pos)
            sources = [
                find_source(reading, s, members, covering, pos, ref) for s in reading.samples
            ]
            alleles = site_alleles(ref, members, sources)
            cells = [make_cell(reading, source, alleles, fields) for source in sources]
            sites.append(Site(contig, pos, alleles, cells, members, sources))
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


def is_symbolic(call):
    return any(not is_bases(alt) and alt not in ("*", *UNSPECIFIED) for alt in call.alt)


def svlen(call, number):
    """Of the ALT with that number, where its end does not give it; else 0."""
    alt, stated = call.alt[number - 1].upper(), (call.texts.get("INFO/SVLEN") or ".").split(",")
    text = stated[0] if len(stated) == 1 else stated[number - 1]
    counts = alt.strip("<>").split(":")[0] == "INS" or call.end == call.pos
    return (
        abs(int(text)) if alt[0] == "<" and alt not in UNSPECIFIED and counts and text != "." else 0
    )


def symbolic_end(call):
    """Records can share a site only if this is the same."""
    lengths = {svlen(call, number) for number in range(1, len(call.alt) + 1)} - {0}
    is_star = [alt for alt in call.alt if alt not in UNSPECIFIED] == ["*"]
    has_own_end = is_symbolic(call) or (is_star and call.end != call.pos + len(call.ref) - 1)
    return (call.end, *sorted(lengths)) if has_own_end else None


def group(reading, records):
    """Groups the variants among one position's records, which come by row and then by file."""
    turns = [sum(c.sample == v.sample for c in records[:i]) for i, v in enumerate(records)]
    groups, repeats = {}, Counter()
    for _, call in sorted(zip(turns, records, strict=True), key=lambda pair: pair[0]):
        if reading.is_block(call):
            continue
        ref = call.ref.upper()
        alleles = (ref, *named_alts([call], ref), symbolic_end(call))
        repeats[call.sample, alleles] += 1
        groups.setdefault((alleles, repeats[call.sample, alleles]), []).append(call)
    return list(groups.values())


def fits(calls, site):
    ours, theirs = longest_ref(calls), longest_ref(site)
    return (
        not {call.sample for call in calls} & {call.sample for call in site}
        and symbolic_end(calls[0]) == symbolic_end(site[0])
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


def deleting_slots(call, pos):
    """For each slot of GT whose allele removes `pos`, that allele."""
    alts = {slot: call.alt[index - 1] for slot, index in enumerate(call.gt or []) if index > 0}
    return {slot: alt for slot, alt in alts.items() if call.pos < pos and removes(call, alt, pos)}


def add_haplotypes(reading, called, deletions, pos):
    """`called` is the genotype that the first of a sample's `deletions` gives."""
    first, taken, copies = deletions[0], [], 0
    for call in deletions:
        # An ALT `*` only restates a deletion upstream.
        slots = [slot for slot, alt in deleting_slots(call, pos).items() if alt != "*"]
        if (spelling := (call.pos, call.ref, call.alt, call.end)) in taken:
            continue
        if call is not first and not slots:
            continue
        taken.append(spelling)
        copies += len(slots)
        free = [slot for slot, allele in enumerate(called) if allele != "*"]
        if first.phased and call.phased and len(first.gt) == len(call.gt):
            changed = [slot for slot in free if slot in slots]
        else:
            changed = free[: max(copies - called.count("*"), 0)]
        for slot in changed:
            called[slot] = None if reading.is_masked(call) else "*"


def speaks_as_reference(call, pos):
    """Whether a variant record that covers `pos` says that the sample has the reference there."""
    reaches = pos < call.pos + len(call.ref) or any(alt in UNSPECIFIED for alt in call.alt)
    return call.pos < pos and set(call.gt or []) == {0} and reaches and not is_symbolic(call)


def find_source(reading, sample, members, covering, pos, ref):
    for call in members:
        if call.sample == sample:
            return reading.source(RECORD, call, [ref, *(extend(call, a, ref) for a in call.alt)])
    if covering and not reading.store.is_loaded(sample, covering[0].contig, pos):
        return None
    # Of two records with the same start, the later in the file counts as the later.
    latest_first = [call for call in reversed(covering) if call.sample == sample]
    if deletions := [call for call in latest_first if deleting_slots(call, pos)]:
        call = deletions[0]
        deleted = deleting_slots(call, pos).values()
        alleles = [ref, *("*" if alt in deleted else None for alt in call.alt)]
        source = reading.source(DELETION, call, alleles)
        if not source.is_masked:
            add_haplotypes(reading, source.called, deletions, pos)
        return source
    for call in latest_first:
        if reading.is_block(call):
            return reading.source(
                REFERENCE, call, [ref, *(a if a != "*" else None for a in call.alt)]
            )
        if speaks_as_reference(call, pos):
            return reading.source(REFERENCE, call, [ref, *(None for _ in call.alt)])
    return None


def site_alleles(ref, members, sources):
    alleles = [ref, *named_alts(members, ref)]
    called = [allele for source in sources if source for allele in source.called]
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
        return next(i for i in source.call.gt if i > 0 and source.alleles[i] == "*")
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


def value_among_chosen(reading, call, name):
    """A file's counts are counted again if some of its samples are not chosen."""
    value = reading.store.value(call, name)
    is_count = name in ("INFO/AC", "INFO/AN", "INFO/AF") and name in call.texts
    if not is_count or set(call.file_samples) <= set(reading.samples):
        return value
    chosen = [c for c in reading.store.records if c.record is call.record]
    chosen = [c for c in chosen if c.sample in reading.samples]
    if call.gt is None:
        return value if name == "INFO/AF" else None
    called = [index for c in chosen for index in c.gt if index >= 0]
    counts = [called.count(index) for index in range(1, len(call.alt) + 1)]
    if name == "INFO/AF":
        return [float32(f"{count / len(called):g}") for count in counts if called] or None
    return len(called) if name == "INFO/AN" else counts or None


def make_cell(reading, source, alleles, fields):
    if source is None:
        return Cell(NONE, None, False, dict.fromkeys(fields))
    store, call, values = reading.store, source.call, {}
    own = [own_index(source, allele) for allele in alleles]
    for asked in fields:
        name = store.full_name(asked)
        value, number = value_among_chosen(reading, call, name), store.fields[name].number
        if value is not None and number in ("A", "R", "G"):
            value = remap(value, number, own, len(source.alleles))
        values[asked] = value
    gt = call.gt and [site_index(alleles, allele) for allele in source.called]
    return Cell(source.evidence, gt, call.phased and not source.is_masked, values)
