"""The slow twin of GenomicsDB's combined gVCF, with the differences of docs/genomicsdb.md.

A record is a dictionary in the form that `vcf_text.records` gives.
"""

from functools import partial
from itertools import count, pairwise
from math import comb

from oracles.naive import UNSPECIFIED
from oracles.naive_matrix import extend, genotype_order, is_bases, remap
from oracles.vcf_text import present

NON_REF = "<NON_REF>"


def combined(store, bases, region, samples, fields, operations, gt=False, least_pl=False):
    """`region` is sorted and disjoint. `operations` maps INFO fields to "sum" or "median"."""
    for contig, first, last in region:
        rows = [[c for c in store.records if (c.sample, c.contig) == (s, contig)] for s in samples]
        for pos, end in bounds(rows, first, last):
            live = [live_calls(row, pos) for row in rows]
            depth = max(map(len, live))
            # A sample's second record at a position gets a further record there.
            for turn in range(depth):
                calls = [own[turn] if turn < len(own) else None for own in live]
                record = site(store, bases[contig], pos, end, calls, operations)
                alleles = [record["ref"], *record["alt"]]
                cells = [c and cell(store, c, pos, alleles, fields, gt, least_pl) for c in calls]
                yield {"contig": contig, **record, "calls": [each or {} for each in cells]}


def live_calls(row, pos):
    """A sample's calls that start here; else its latest, which cuts the earlier ones short."""
    begun = [call for call in row if call.pos <= pos]
    return [c for c in begun if c.pos == pos] or [c for c in begun[-1:] if pos <= reach(c)]


def reach(call):
    """Without an END, only a deletion or an MNV covers more than one position."""
    return call.end if "INFO/END" in call.texts or removing_alleles(call) else call.pos


def removing_alleles(call):
    """The indexes of its deletions and MNVs."""
    ref = call.ref.upper()

    def removes(alt):
        changes = sum(ours != theirs for ours, theirs in zip(ref, alt.upper(), strict=False))
        is_mnv = len(alt) == len(ref) and changes > 1
        return alt == "*" or (is_bases(alt) and (len(alt) < len(ref) or is_mnv))

    return [index for index, alt in enumerate(call.alt, 1) if len(ref) > 1 and removes(alt)]


def bounds(rows, first, last):
    cuts = {first, last + 1}
    for row in rows:
        for call in row:
            cuts.add(call.pos)
            if len(live_calls(row, call.pos)) > 1:
                cuts.add(call.pos + 1)
            inside = range(call.pos, call.end + 1) if removing_alleles(call) else [reach(call)]
            cuts |= {pos + 1 for pos in inside if any(c is call for c in live_calls(row, pos))}
    cuts = sorted(cut for cut in cuts if first <= cut <= last + 1)
    return [(pos, following - 1) for pos, following in pairwise(cuts)]


def is_spanning(call, pos):
    return call.pos < pos and bool(removing_alleles(call))


def alts_at(store, call, pos, ref):
    """What each of the call's ALTs is in the record; None if it is nothing there."""
    alts = [NON_REF if alt in UNSPECIFIED else extend(call, alt, ref) for alt in call.alt]
    if is_spanning(call, pos):
        other, star = NON_REF if NON_REF in alts else None, star_index(store, call)
        return ["*" if index == star else other for index in range(1, len(alts) + 1)]
    return [alt if call.pos == pos or alt.startswith("<") else None for alt in alts]


def share(store, call, name):
    """A summed integer is shared out over its file's samples, the remainder to the first ones."""
    if (value := store.first_value(call, name)) is None:
        return None
    each, remainder = divmod(abs(value), len(call.file_samples))
    return (each + (call.file_samples.index(call.sample) < remainder)) * (-1 if value < 0 else 1)


def depth_of(store, call):
    depths = [share(store, call, "INFO/DP")]
    depths += [store.first_value(call, name) for name in ("FORMAT/MIN_DP", "FORMAT/DP")]
    return next((depth for depth in depths if depth is not None), 0)


def site(store, bases, pos, end, calls, operations):
    calls = [call for call in calls if call]
    refs = [call.ref.upper() for call in calls if call.pos == pos and {*call.alt} - {*UNSPECIFIED}]
    ref = max(refs, key=len, default="N")
    ref = bases[pos - 1] if ref == "N" else ref
    alts = dict.fromkeys(alt for call in calls for alt in alts_at(store, call, pos, ref) if alt)
    alts = sorted(alts, key=lambda alt: alt == NON_REF)
    info = {"END": [end]} if end > pos else {}
    for name, operation in operations.items():
        value_of = partial(share, store) if operation == "sum" else store.first_value
        values = [value_of(c, name) for c in calls if not is_spanning(c, pos)]
        if values := [value for value in values if value is not None]:
            info[name.removeprefix("INFO/")] = [
                sum(values) if operation == "sum" else median(values)
            ]
    depth = sum(depth_of(store, call) for call in calls)
    # MIN_DP counts only where some call has a DP.
    depths = [store.first_value(c, name) for c in calls for name in ("INFO/DP", "FORMAT/DP")]
    if depth > 0 and set(depths) != {None} and (len(ref) > 1 or set(alts) - {NON_REF}):
        info["DP"] = [depth]
    return {
        "pos": pos,
        "id": sorted({each for call in calls if call.id for each in call.id.split(";")}),
        "ref": ref,
        "alt": alts,
        "filter": sorted({each for call in calls for each in call.filter}),
        "info": info,
    }


def median(values):
    return sorted(values)[len(values) // 2]


def likelihoods(store, call, ploidy=None):
    """By genotype, for those that have one."""
    values = (store.value(call, "FORMAT/PL") if "FORMAT/PL" in store.fields else None) or []
    size = len(call.alt) + 1
    ploidy = ploidy or next(n for n in count(1) if comb(size + n - 1, n) >= len(values))
    order = genotype_order(size, ploidy)
    return {g: value for g, value in zip(order, values, strict=False) if value is not None}


def star_index(store, call):
    """The deletion whose homozygous PL is lowest."""
    scores = {g[0]: value for g, value in likelihoods(store, call).items() if len({*g}) == 1}
    return min(removing_alleles(call), key=lambda index: scores.get(index, float("inf")))


def cell(store, call, pos, alleles, fields, shows_gt, least_pl):
    own_alleles = [alleles[0], *alts_at(store, call, pos, alleles[0])]
    indexes = {allele: own_alleles.index(allele) for allele in own_alleles if allele}
    for index, alt in enumerate(call.alt, 1):
        if alt in UNSPECIFIED:
            indexes[NON_REF] = index
    own = [indexes.get(allele, indexes.get(NON_REF)) for allele in alleles]
    values = {}
    for name in fields:
        value, number = store.value(call, name), store.fields[name].number
        if value is not None and number in ("A", "R", "G"):
            # With no ALT there is one genotype at any ploidy, so GT has to tell.
            ploidy = None if call.alt else len(call.gt or [0, 0])
            value = remap(value, number, own, len(own_alleles), ploidy)
        values[name.removeprefix("FORMAT/")] = value
    if call.gt:
        called = [own_alleles[index] if index >= 0 else None for index in call.gt]
        if least_pl and is_spanning(call, pos):
            scores = likelihoods(store, call, len(called))
            called = likeliest(scores, indexes, len(called)) or called
        has_no_reads = (
            store.first_value(call, "FORMAT/GQ") == store.first_value(call, "FORMAT/PL") == 0
        )
        is_shown = shows_gt and not has_no_reads
        values["GT"] = [alleles.index(each) if each and is_shown else None for each in called]
    return present(values)


def likeliest(scores, indexes, ploidy):
    """Among the genotypes of REF, `*` and <NON_REF>, the first of least PL."""
    kept = sorted(indexes, key=lambda allele: (allele == NON_REF, allele == "*"))
    genotypes = [[kept[n] for n in g] for g in genotype_order(len(kept), ploidy)]
    scored = [(scores.get(tuple(sorted(map(indexes.get, g)))), g) for g in genotypes]
    scored = [pair for pair in scored if pair[0] is not None]
    return min(scored, key=lambda pair: pair[0])[1] if scored else None
