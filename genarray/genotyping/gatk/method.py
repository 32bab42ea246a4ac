"""Takes a request through GATK's steps: combine, fit, choose the alleles, call and annotate."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from math import comb
from typing import TypeVar

import numpy as np
import pyarrow as pa

from genarray.core.batch import ID
from genarray.core.errors import QueryError
from genarray.core.fields import GT_FIELD, Field
from genarray.core.intervals import Intervals
from genarray.core.ragged import Array, offsets_of
from genarray.core.regions import parse_regions
from genarray.genotyping.gatk import allele_specific, format_fields, hard_filters, info
from genarray.genotyping.gatk._fit import MAX_ALLELES, Fitter, Outcome
from genarray.genotyping.gatk._genotypes import Caller
from genarray.genotyping.gatk.alleles import Chooser, kept_alleles, snp_bits, trimmed
from genarray.genotyping.gatk.called import Called, Fitted, kept_places
from genarray.genotyping.gatk.calls import INFO_DP, MODEL_KEYS, CombinedSites
from genarray.genotyping.gatk.numbers import rounded
from genarray.genotyping.gatk.sites import GatkSites, upstream_sites
from genarray.genotyping.options import ALLELE_SPECIFIC_GROUP, GatkOptions
from genarray.genotyping.records import JointRecords
from genarray.runtime.threads import map_ahead
from genarray.runtime.tuning import Tuning
from genarray.scan.reader import Scan, reading_threads
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.sites.batches import site_batches
from genarray.sites.resolve import SiteBatch
from genarray.sites.unions import sorted_union, united

T = TypeVar("T")

_LOW_QUAL = "LowQual"


class Gatk:
    def __init__(
        self, snapshot: Snapshot, options: GatkOptions, tuning: Tuning, reference: str | None
    ) -> None:
        self._snapshot, self._options, self._tuning = snapshot, options, tuning
        self._threshold = options.standard_min_confidence_threshold_for_calling
        self._by_allele = ALLELE_SPECIFIC_GROUP in options.annotation_group
        forced = Intervals.of([(0, snapshot.contigs.stop)] * options.include_non_variant_sites)
        if options.force_output_intervals is not None:
            forced = parse_regions(options.force_output_intervals, snapshot.contigs)
        if forced and reference is None:
            raise QueryError("non-variant sites need the reference's bases; give -f REF")
        self._reference = None
        if forced and reference:
            from genarray.genomicsdb.query.reference import Reference  # pysam is slow to import

            self._reference = Reference(reference, snapshot.contigs)
        if forced and snapshot.loaded_for:  # past which a block gives no call
            forced = snapshot.loaded_for.for_some & forced
        self._policy = GatkSites(forced, self._reference.bases_at if self._reference else None)

        stored = snapshot.fields
        self._passed = format_fields.passed_fields(stored)
        combined = [each for each in (*info.MEDIANS, *info.SUMS) if each.key in stored]
        keys = [*MODEL_KEYS, INFO_DP, *(each.key for each in combined)]
        keys += allele_specific.RAW_KEYS * self._by_allele
        self._read = [*(stored[key] for key in keys if key in stored), GT_FIELD, *self._passed]
        made = [*info.MADE, *format_fields.MADE, *[format_fields.RGQ] * bool(forced)]
        made += [info.NDA] * options.annotate_with_num_discovered_alleles
        made += allele_specific.FIELDS * self._by_allele
        declared = {each.key: each for each in (*made, *combined, *self._passed)}
        self.fields: list[Field] = [declared[key] for key in sorted(declared)]
        self.labels = {f"FILTER/{_LOW_QUAL}": f"QUAL < {self._threshold:g}"}
        self.labels |= hard_filters.LABELS if options.hard_filters else {}

    def records(self, request: Request, sink: Callable[[JointRecords], T]) -> Iterator[T]:
        snapshot, policy = self._snapshot, self._policy
        if not request.columns:
            return iter(())
        if self._reference:
            self._reference.check_bases(snapshot, request.columns, request.samples)
        columns = request.columns | upstream_sites(snapshot, request)
        whole = replace(request, columns=columns, floor=0)
        scan = Scan(snapshot, whole, self._read, [ID], bases=bool(policy.forced))
        chooser = Chooser(self._threshold)

        def choose(fitted: Fitted) -> tuple[Fitted, Array]:
            batch = fitted.combined.batch
            return fitted, chooser.choose(
                batch, fitted.fits, policy.forced.contain(batch.sites["column"])
            )

        def finish(pair: tuple[Fitted, Array]) -> T:
            # What would be divided by 0 is not written.
            with np.errstate(divide="ignore", invalid="ignore"):
                records = self._finished(request, *pair)
            return sink(records)

        batches = site_batches(scan, policy, self._tuning, self._fitted, policy.cut)
        return map_ahead(finish, map(choose, batches), reading_threads())

    def _fitted(self, batch: SiteBatch) -> Fitted:
        sites, alleles = batch.sites, batch.known_allele_counts
        is_narrow = alleles <= MAX_ALLELES
        combined = CombinedSites(batch, is_narrow, self._options.max_genotype_count)
        snps = np.array([*map(snp_bits, batch.layouts)], np.uint64)
        offsets, has_depth = offsets_of(alleles), (combined.depths > 0).view(np.uint8)
        fits, allele_fits = Fitter(self._options).fit(
            combined.calls, sites, has_depth, snps, offsets
        )
        for site in np.flatnonzero(fits["outcome"] == Outcome.BAD_PL):
            raise QueryError(
                f"the PL of {batch.step.scan.request.samples[fits['sample'][site]]} at "
                f"{self._snapshot.contigs.describe(sites['column'][site])} does not have one whole "
                "number of 0 or more for each genotype of its ploidy"
            )
        return Fitted(combined, fits, allele_fits, offsets)

    def _finished(self, request: Request, fitted: Fitted, chosen: Array) -> JointRecords:
        combined, batch = fitted.combined, fitted.combined.batch
        is_asked = self._are_asked(request, batch)
        chosen, wanted = chosen[is_asked[chosen["site"]]], np.zeros(len(batch), bool)
        wanted[chosen["site"]] = True
        record = kept_places(chosen)[0]
        offsets = offsets_of(np.bincount(record, minlength=len(chosen)))
        caller, calls = Caller(self._by_allele), combined.with_reads(wanted)
        tallies, by_allele, states, columns = caller.call(calls, batch.sites, chosen, offsets)
        is_written = (tallies["has_alt"] | chosen["is_forced"]) > 0
        written = np.flatnonzero(is_written)
        called = Called(fitted, chosen[written], tallies[written], by_allele[is_written[record]])
        columns = {name: column.take_unless_all(written) for name, column in columns.items()}
        columns |= format_fields.passed_columns(
            combined, self._passed, called.chosen, states[written]
        )

        annotations = info.standard_info(called, self._options.annotate_with_num_discovered_alleles)
        if self._by_allele:
            annotations |= allele_specific.allele_specific_info(called)
        alleles, qual = _alleles(called), rounded(called.quals, 2, called.is_fitted)
        annotations["END"] = info.symbolic_ends(called, alleles)
        is_low = called.is_fitted & (called.quals < self._threshold)
        filters = pa.array([None, _LOW_QUAL], pa.string()).take(is_low.astype(np.int8))
        if self._options.hard_filters:
            filters = hard_filters.hard_filtered(filters, alleles, annotations | {"QUAL": qual})
        ids = batch.records.columns[ID].take(combined.own["cell"])
        ids = united(combined.own["site"], ids, len(batch), sorted_union, least=1)
        return JointRecords(
            *called.positions,
            ids.take(called.chosen["site"]),
            alleles,
            qual,
            filters,
            dict(sorted(annotations.items())),
            {"GT": columns.pop("GT"), **dict(sorted(columns.items()))},
            int(batch.sites["column"][-1]) + 1,
            self._lost(fitted, is_asked),
        )

    def _are_asked(self, request: Request, batch: SiteBatch) -> Array:
        starts = batch.sites["column"]
        if request.starts_inside:
            return request.columns.contain(starts)
        lengths = np.array([len(each[0]) for each in batch.layouts])[batch.sites["layout"]]
        lengths[self._policy.forced.contain(starts)] = 1
        contigs = self._snapshot.contigs
        stops = np.minimum(starts + lengths, contigs.stops[contigs.locate(starts)[0]])
        return request.columns.overlap(starts, stops) & (starts >= request.floor)

    def _lost(self, fitted: Fitted, is_asked: Array) -> Counter[str]:
        batch, outcomes, lost = fitted.combined.batch, fitted.fits["outcome"], Counter[str]()
        ploidies = fitted.combined.calls.gt.lengths // batch.sample_count
        most = self._options.max_genotype_count
        for site in np.flatnonzero(is_asked & (outcomes > Outcome.UNFITTED)):
            alleles, ploidy = int(batch.sites["allele_count"][site]), int(ploidies[site])
            if outcomes[site] == Outcome.TOO_MANY_ALLELES:
                lost[f"GATK takes at most {MAX_ALLELES} alleles"] += 1
            elif comb(alleles + ploidy - 1, ploidy) > most:
                lost[f"a sample would have over {most:,} genotypes (--max-genotype-count)"] += 1
            else:
                lost["a carrier, or every sample, has no PL"] += 1
        return lost


def _alleles(called: Called) -> list[tuple[str, ...]]:
    batch = called.fitted.combined.batch

    @cache
    def written(layout: int, kept: int, is_fitted: bool) -> tuple[str, ...]:
        alleles = kept_alleles(batch.layouts[layout], kept)
        return trimmed(alleles) if is_fitted else alleles

    layouts = batch.sites["layout"][called.chosen["site"]]
    return [
        *map(written, layouts.tolist(), called.chosen["kept"].tolist(), called.is_fitted.tolist())
    ]
