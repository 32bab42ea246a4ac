"""Lays out the called alleles as sites that do not overlap."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from genarray.core.contigs import ContigMap
from genarray.core.errors import QueryError
from genarray.genotyping.glnexus._links import MAX_ALLELES
from genarray.genotyping.glnexus.evidence import Form, Found
from genarray.genotyping.options import GlnexusOptions
from genarray.sites.alleles import minimised

_START, _STOP = attrgetter("start"), attrgetter("stop")


@dataclass(slots=True)
class Allele:
    """Minimised, with the evidence of all its spellings."""

    start: int
    stop: int
    alt: str
    ref: str
    copies: int
    best: int  # its two highest AQs
    second: int
    forms: list[Form]

    def pool(self, other: "Allele") -> None:
        if (other.start, other.stop, other.alt) < (self.start, self.stop, self.alt):
            self.start, self.stop = other.start, other.stop
            self.alt, self.ref = other.alt, other.ref
        self.copies += other.copies
        self.second = max(self.second, other.second, min(self.best, other.best))
        self.best = max(self.best, other.best)
        self.forms += other.forms

    def rank(self) -> tuple[int, int, int, int, int, str]:
        change = abs(len(self.alt) - len(self.ref))
        return -self.copies, -self.best, change, self.start, self.stop, self.alt

    def padded(self, start: int, bases: str) -> str:
        return bases[: self.start - start] + self.alt + bases[self.stop - start :]


@dataclass(slots=True)
class Site:
    start: int
    stop: int
    alts: list[Allele]
    alleles: tuple[str, ...] = ()  # REF, and the ALTs padded to it
    lost_copies: int = 0
    is_monoallelic: bool = False


def unified_sites(
    found: list[Found], options: GlnexusOptions, contigs: ContigMap
) -> Iterator[Site]:
    """In order. `found` is by start."""
    for region in _regions(found, {*contigs.offsets.tolist()}):
        if len(region) > 1:
            yield from _sites_of(region, options, contigs)
        elif _passes(allele := _minimised(region[0]), options):
            yield Site(allele.start, allele.stop, [allele], (allele.ref, allele.alt))


def _regions(found: list[Found], contig_starts: set[int]) -> Iterator[list[Found]]:
    region: list[Found] = []
    stop = 0
    for each in found:
        if region and (each.start > stop or (each.start == stop and stop in contig_starts)):
            yield region
            region = []
        region.append(each)
        stop = max(stop, each.stop)
    if region:
        yield region


def _minimised(found: Found) -> Allele:
    start, stop, alt, ref, copies, best, second = found
    forms = [(start, stop, alt)]
    if len(ref) > 1:
        prefix, ref, alt = minimised(ref, alt)
        start += prefix
        stop = start + len(ref)
    return Allele(start, stop, alt, ref, copies, best, second, forms)


def _passes(allele: Allele, options: GlnexusOptions) -> bool:
    """The samples that make it pass count as copies, whatever their GQ."""
    least = 2 if allele.second >= options.min_AQ2 else int(allele.best >= options.min_AQ1)
    allele.copies = max(allele.copies, least)
    return least > 0


def _bases_of(region: list[Found], contigs: ContigMap) -> str:
    bases = ""
    for each in region:
        known = bases[each.start - region[0].start : each.stop - region[0].start]
        if not each.ref.startswith(known):
            raise QueryError(
                f"the samples disagree on the reference at {contigs.describe(each.start)}: one has "
                f"{known} and another {each.ref[: len(known)]}; were they called against one FASTA?"
            )
        bases += each.ref[len(known) :]
    return bases


def _sites_of(region: list[Found], options: GlnexusOptions, contigs: ContigMap) -> list[Site]:
    origin, bases = region[0].start, _bases_of(region, contigs)
    pools: dict[str, Allele] = {}
    for allele in map(_minimised, region):
        if (pool := pools.setdefault(allele.padded(origin, bases), allele)) is not allele:
            pool.pool(allele)
    passed: list[Allele] = []
    failed: list[Allele] = []
    for allele in pools.values():
        (passed if _passes(allele, options) else failed).append(allele)

    sites: list[Site] = []  # by start
    lost = []
    for allele in sorted(passed, key=Allele.rank):
        first, stop = _overlapping(sites, allele)
        if first == stop:
            sites.insert(first, Site(allele.start, allele.stop, [allele]))
        elif first + 1 == stop and len((site := sites[first]).alts) + 1 < MAX_ALLELES:
            site.start, site.stop = min(site.start, allele.start), max(site.stop, allele.stop)
            site.alts.append(allele)
        else:
            lost.append(allele)
    for allele in (*failed, *lost):
        for site in sites[slice(*_overlapping(sites, allele))]:
            site.lost_copies += allele.copies

    sites += [Site(each.start, each.stop, [each], is_monoallelic=True) for each in lost]
    for site in sites:
        ref = bases[site.start - origin : site.stop - origin]
        site.alleles = (ref, *[each.padded(site.start, ref) for each in site.alts])
    return sorted(sites, key=attrgetter("start", "stop", "is_monoallelic"))


def _overlapping(sites: list[Site], allele: Allele) -> tuple[int, int]:
    return bisect_right(sites, allele.start, key=_STOP), bisect_left(sites, allele.stop, key=_START)
