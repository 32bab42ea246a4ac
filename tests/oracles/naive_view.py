"""The slow twin of `view` and `view --gvcf`: sites of `naive_matrix`, as `vcf_text` reads them.

INFO has only AC, AN and AF.
"""

from oracles.naive import UNSPECIFIED
from oracles.naive_matrix import own_index, remap
from oracles.vcf_text import present


def filter_of(calls):
    names = {name for call in calls for name in call.filter}
    return sorted(names - {"PASS"} or names)


def stated(store, site, source, key):
    """A record's own AC, AN or AF, under the site's alleles."""
    name = f"INFO/{key}"
    value = store.value(source.call, name) if name in store.fields else None
    if value is None or key == "AN":
        return value
    own = [own_index(source, allele) for allele in site.alleles]
    return remap(value, "A", own, len(source.alleles))


def highest_frequencies(store, site):
    sources = [s for s in site.sources if s and any(s.call is call for call in site.members)]
    frequencies = [[] for _ in site.alleles[1:]]
    for source in sources:
        for index, value in enumerate(stated(store, site, source, "AF") or []):
            if value is not None and site.alleles[index + 1] in source.alleles:
                frequencies[index].append(value)
    return [max(each, default=None) for each in frequencies]


def counts(reading, site):
    store, members = reading.store, site.members
    is_one_record = len({id(call.record) for call in members}) == 1
    is_whole_file = is_one_record and set(members[0].file_samples) == set(reading.samples)
    own = {}
    if is_whole_file:
        own = present(
            {key: stated(store, site, site.sources[0], key) for key in ("AC", "AN", "AF")}
        )
    if all(cell.gt is None for cell in site.cells):
        return own | present({"AF": highest_frequencies(store, site)})
    called = [index for cell in site.cells for index in cell.gt or [] if index >= 0]
    copies = [called.count(index) for index in range(1, len(site.alleles))]
    shares = [each / len(called) for each in copies if called]
    counted = present({"AC": copies, "AN": len(called), "AF": shares})
    return counted if any(map(reading.is_below_minimum, members)) else counted | own


def call_of(cell):
    gt = [index if index >= 0 else None for index in cell.gt or []]
    return present({"GT": gt, "phased": cell.phased or None, **cell.fields})


def record(reading, site):
    return {
        "contig": site.contig,
        "pos": site.pos,
        "id": sorted({each for call in site.members if call.id for each in call.id.split(";")}),
        "ref": site.alleles[0],
        "alt": list(site.alleles[1:]),
        "filter": filter_of(site.members),
        "info": counts(reading, site),
        "calls": [call_of(cell) for cell in site.cells],
    }


def gvcf_alts(site):
    has_any = any(alt in UNSPECIFIED for s in site.sources if s for alt in s.call.alt)
    return [alt for alt in site.alleles[1:] if alt not in UNSPECIFIED] + ["<NON_REF>"] * has_any


def between_sites(reading, site, base):
    """What the gVCF says of a position at which no variant record starts; None for nothing."""
    calls = [source.call for source in site.sources if source]
    if not calls:
        return None
    return {
        "ref": base,
        "alt": gvcf_alts(site),
        "filter": filter_of(filter(reading.is_block, calls)),
        "calls": [call_of(cell) for cell in site.cells],
    }
