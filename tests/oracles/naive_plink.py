"""The slow twin of the PLINK export, from the sites of `naive_matrix` that overlap a region."""

from oracles.naive import UNSPECIFIED
from oracles.naive_matrix import RECORD


def spelling(site, alt):
    """POS, REF, ALT and the last position."""
    pos, ref = site.pos, site.alleles[0]
    if alt.startswith("<"):
        return pos, ref[0], alt, max(call.end for call in site.members)
    while alt.isalpha() and min(len(ref), len(alt)) > 1 and ref[-1] == alt[-1]:
        ref, alt = ref[:-1], alt[:-1]
    while alt.isalpha() and min(len(ref), len(alt)) > 1 and ref[0] == alt[0]:
        pos, ref, alt = pos + 1, ref[1:], alt[1:]
    return pos, ref, alt, pos + len(ref) - 1


def copies(cell, allele):
    if not cell.gt or -1 in cell.gt:
        return None
    return 2 if {*cell.gt} == {allele} else int(allele in cell.gt)


def best(calls, is_called_otherwise):
    """Of one sample's cells and alleles, at the sites that have the variant."""
    found = [copies(cell, allele) for cell, allele, _ in calls if cell.evidence]
    return max(found, key=[0, None, 1, 2].index, default=0 if is_called_otherwise else None)


def is_in(region, rule, contig, pos, end):
    last = pos if rule == "pos" else end
    return not region or any(c == contig and pos <= b and a <= last for c, a, b in region)


def filled_in(variant, others):
    """Of an N that only pads an allele, which is the one kind that generated cohorts have."""
    contig, pos, ref, alt, end = variant
    bases = (other[2][0] for other in others if other[:2] == (contig, pos))
    base = next((each for each in bases if each != "N"), "N")
    return (contig, pos, base, alt, end) if ref == "N" else variant


def variants(sites, region, rule):
    written, spelled, called = {}, {}, set()
    for site in sites:
        for allele, alt in enumerate(site.alleles[1:] or ["."], 1):
            pos, *_, end = variant = spelling(site, alt)
            if alt not in ("*", *UNSPECIFIED) and is_in(region, rule, site.contig, pos, end):
                calls = [(c, allele, c.evidence == RECORD and pos == site.pos) for c in site.cells]
                written.setdefault((site.contig, *variant), []).append(calls)
    for variant, rows in written.items():
        spelled.setdefault(filled_in(variant, written), []).extend(rows)
    by_sample = {variant: [*zip(*rows, strict=True)] for variant, rows in spelled.items()}
    places = {v: v[:2] if v[3].isalpha() or v[3] == "." else v for v in spelled}
    for variant, samples in by_sample.items():
        for number, calls in enumerate(samples):
            if any(starts_here for *_, starts_here in calls) and best(calls, False) is not None:
                called.add((places[variant], number))
    return [
        (*v[:4], [best(calls, (places[v], n) in called) for n, calls in enumerate(samples)])
        for v, samples in by_sample.items()
    ]
