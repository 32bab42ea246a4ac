"""A step's sites as arrays, and the joint records that their calls make."""

from collections import Counter
from itertools import product

import numpy as np
import pyarrow as pa

from genarray.core.arrow import as_lists, compute, concatenated, names_at, whole_lists
from genarray.core.fields import GT
from genarray.core.intervals import Int64s, Intervals, runs_costing
from genarray.core.ragged import Array, Ragged, offsets_of
from genarray.genotyping.glnexus._calls import ALT, REASONS, Caller
from genarray.genotyping.glnexus._links import SITE, Links
from genarray.genotyping.glnexus.evidence import (
    Evidence,
    Form,
    check_ploidy,
    input_keys,
    integer_columns,
)
from genarray.genotyping.glnexus.unify import Site
from genarray.genotyping.options import GlnexusOptions
from genarray.genotyping.records import JointRecords

MONOALLELIC = "MONOALLELIC"

_MILLION = 10**6
_REASON_PAIRS = Ragged.from_texts(map("".join, product(REASONS, repeat=2)))
# A sample at a site takes the room of one more call for so many PLs, or bases under its blocks.
_PLS_IN_CALL, _BASES_IN_CALL = 3, 32


class Layout:
    def __init__(self, evidence: Evidence, sites: list[Site], options: GlnexusOptions) -> None:
        self._evidence, self._options = evidence, options
        self._samples = len(evidence.scan.request.samples)
        self._alleles = [site.alleles for site in sites]
        self._targets = evidence.targets(_places_of(sites))

        self.sites = np.zeros(len(sites), SITE)
        self.sites["column"] = [site.start for site in sites]
        self.sites["stop"] = [site.stop for site in sites]
        self.sites["count"] = [*map(len, self._alleles)]
        self.sites["is_monoallelic"] = [site.is_monoallelic for site in sites]
        self._offsets = offsets_of(self.sites["count"] - 1)
        self.sites["first"] = self._offsets[:-1]
        # In whole millionths, so that no rounding of a float decides.
        lost = np.array([site.lost_copies for site in sites], np.int64) * _MILLION
        self.sites["lost_frequency"] = np.minimum(-(-lost // (2 * self._samples)) / _MILLION, 1)

        alts = [allele for site in sites for allele in site.alts]
        copies = np.array([each.copies for each in alts], np.int64) * _MILLION
        self._alts = np.zeros(len(alts), ALT)
        self._alts["frequency"] = (copies + self._samples) // (2 * self._samples) / _MILLION
        self._alts["is_indel"] = [len(each.alt) != len(each.ref) for each in alts]
        self._qualities = np.array([each.best for each in alts], np.int32)
        contigs = evidence.scan.snapshot.contigs
        contig, pos = contigs.locate(np.array([each.start for each in alts], np.int64))
        changes = pa.array([f"_{each.ref}_{each.alt}" for each in alts], pa.string())
        places = names_at(contigs.names, contig), "_", pa.array(pos).cast(pa.string())
        self._ids = concatenated(*places, changes)

        # The range in which each site's records lie: one that maps need not overlap it.
        self._lows, self._highs = self.sites["column"].copy(), self.sites["stop"].copy()
        spelled = np.flatnonzero(self._targets["site"] >= 0)
        starts, stops = evidence.ranges_of(spelled)
        np.minimum.at(self._lows, self._targets["site"][spelled], starts)
        np.maximum.at(self._highs, self._targets["site"][spelled], stops)
        self._cursor = evidence.scan.blocks(
            near=Intervals.covering(self.sites["column"], self.sites["stop"])
        )

    def slices(self, calls: int) -> list[tuple[int, int]]:
        """Runs of sites with about that many calls."""
        widths = self.sites["stop"] - self.sites["column"]
        costs = 1 + _genotypes(self.sites["count"]) // _PLS_IN_CALL + widths // _BASES_IN_CALL
        return runs_costing(costs * self._samples, calls)

    def records(self, first: int, stop: int, reached: int, lost: Counter[str]) -> JointRecords:
        sites, alts = self.sites[first:stop], slice(self._offsets[first], self._offsets[stop])
        calls, is_kept = self._calls(first, stop)
        offsets = self._offsets[first : stop + 1] - alts.start
        counts = np.diff(offsets_of(is_kept)[offsets])
        alleles = self._alleles[first:stop]
        for site in np.flatnonzero((counts > 0) & (counts + 1 < sites["count"])).tolist():
            kept = np.flatnonzero(is_kept[offsets[site] : offsets[site + 1]]) + 1
            alleles[site] = tuple(alleles[site][number] for number in (0, *kept))

        written = np.flatnonzero(counts)
        quals = np.maximum.reduceat(self._qualities[alts], offsets[:-1])[written]
        sites, counts, chosen = (
            sites[written],
            counts[written],
            np.flatnonzero(is_kept) + alts.start,
        )
        qualities = self._qualities[chosen][np.repeat(quals > 0, counts)]
        widths = {"GT": 2, "AD": counts + 1, "PL": _genotypes(counts + 1)}
        bands = {}
        for name, values in calls.items():
            bounds = offsets_of(np.broadcast_to(widths.get(name, 1), len(sites))) * self._samples
            tokens = _REASON_PAIRS if name == "RNC" else None
            bands[name] = Ragged(bounds, values[: bounds[-1]], tokens)
        contig, pos = self._evidence.scan.snapshot.contigs.locate(sites["column"])
        return JointRecords(
            contig=contig,
            pos=pos,
            ids=compute("binary_join", whole_lists(self._ids.take(chosen), counts), ";"),
            alleles=[alleles[site] for site in written.tolist()],
            qual=pa.array(quals),
            filters=compute("if_else", pa.array(sites["is_monoallelic"] > 0), MONOALLELIC, None),
            info={
                "AF": as_lists(pa.array(self._alts["frequency"][chosen]), counts),
                "AQ": as_lists(pa.array(qualities), counts * (quals > 0)),
            },
            calls=bands,
            stop=reached,
            lost=lost,
        )

    def _calls(self, first: int, stop: int) -> tuple[dict[str, Array], Array]:
        """Each field's bands, with room to spare at the end; and which ALTs are kept."""
        sites, evidence = self.sites[first:stop], self._evidence
        size, counts = len(sites) * self._samples, sites["count"]
        calls: dict[str, Array] = {
            "GT": np.empty(2 * size, np.int16),
            "DP": np.empty(size, np.int32),
            "AD": np.empty(counts.sum() * self._samples, np.int32),
            "GQ": np.empty(size, np.int32),
            "PL": np.empty(_genotypes(counts).sum() * self._samples, np.int32),
            "RNC": np.empty(size, np.int8),
        }
        is_kept = np.zeros(counts.sum() - len(sites), np.uint8)
        if len(sites):
            columns = Intervals.covering(sites["column"], sites["stop"])
            blocks = self._cursor.over(columns)
            if len(blocks.planes(GT)) > 2:
                check_ploidy(evidence.scan, blocks.records(), columns)
            values = integer_columns(blocks.columns, input_keys(self._options), 1)
            low, high = self._lows[first:stop].min(), self._highs[first:stop].max()
            cells = np.flatnonzero((evidence.starts < high) & (evidence.stops > low))
            links = Links(evidence, cells, self._targets, blocks, values, sites, first)
            if loaded_for := evidence.scan.loaded_for:
                lacks = loaded_for.lacks(sites["column"], sites["stop"])[:, loaded_for.group_of]
                links.withhold(*map(np.ascontiguousarray, np.nonzero(lacks)))
            Caller(links, self._alts, self._options).call(calls, is_kept)
        return calls, is_kept.view(bool)


def _genotypes(alleles: Array) -> Int64s:
    return np.asarray(alleles * (alleles + 1) // 2, np.int64)


def _places_of(sites: list[Site]) -> dict[Form, tuple[int, int]]:
    """The site and the allele of every form that maps."""
    places = {}
    for number, site in enumerate(sites):
        for index, allele in enumerate(site.alts, 1):
            place = places[site.start, site.stop, site.alleles[index]] = number, index
            places[allele.start, allele.stop, allele.alt] = place
            for form in allele.forms:
                places[form] = place
    return places
