"""Adds up each sample's calls of the catalog's variants."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.reader import Catalog
from genarray.catalog.zygosity import Calls, Zygosity, are_own
from genarray.core.arrow import concatenated
from genarray.core.ragged import Array
from genarray.core.sex_chromosomes import Linkage, Sex
from genarray.quality.call_quality import depth_fields, depths, filtered, of_records

SCOPES = "all", "pass"

_Counts = Iterator[tuple[str | int, Array]]  # by sample


class SampleTotals:
    """Each has a name, or else is the number of the loci with so many alleles."""

    def __init__(self, catalog: Catalog, sexes: Array) -> None:
        self.fields = depth_fields(catalog.snapshot)
        self._linked = catalog.snapshot.sex_chromosomes.linked(catalog.genome)
        self._is_male, self._shape = sexes == Sex.MALE, (len(SCOPES), len(sexes))
        self._totals: defaultdict[str | int, Array] = defaultdict(self._zeros)
        self._totals["depth"] = np.zeros(self._shape)
        # The last locus, whose variants may go on in the next calls: its ALTs, and whether REF.
        self._locus: tuple[int, str] | None = None
        self._alts, self._has_ref = self._zeros(), np.zeros(self._shape, bool)

    @property
    def most_alleles(self) -> int:
        return max((name for name in self._totals if isinstance(name, int)), default=0)

    def column(self, name: str | int) -> Array:
        """By sample, and then by scope."""
        return self._totals[name].T.ravel()

    def add(self, calls: Calls) -> None:
        self._totals["repeated"] += calls.batch.repeats
        linkage, fails = self._linked.linkage(calls.variants.columns), filtered(calls.batch)
        depth, starts = depths(calls.batch, self.fields), self._locus_starts(calls)
        own = own_by_scope(calls, fails)
        # Where all pass, what is counted once serves both scopes.
        scopes = [(0, np.zeros_like(fails)), (1, fails)] if fails.any() else [(0, fails)]
        for scope, left_out in scopes:
            counts = (
                *_of_own_records(calls, own[scope], linkage),
                *self._of_every_call(calls, ~left_out, linkage, *depth),
            )
            for name, each in counts:
                self._totals[name][scope if len(scopes) > 1 else slice(None)] += each
        self._add_loci(calls, own, starts)

    def finish(self) -> None:
        for scope, alleles in enumerate(self._alts + self._has_ref):
            self._count_loci(scope, alleles[None])
        self._alts[:], self._has_ref[:] = 0, False

    def _zeros(self) -> Array:
        return np.zeros(self._shape, np.int64)

    def _of_every_call(
        self, calls: Calls, counted: Array, linkage: Array, depth: Array, has_depth: Array
    ) -> _Counts:
        kinds, on_y = calls.zygosities, linkage == Linkage.Y
        is_called = counted & (kinds != Zygosity.NO_CALL.value) & (kinds != Zygosity.NO_GT.value)
        for name, each in ("callable", counted), ("called", is_called):
            yield f"y_{name}", (of_y := _by_sample(each[on_y]))
            yield name, _by_sample(each) - of_y * ~self._is_male  # as in plink2
        yield "with_depth", _by_sample(has_depth := has_depth & is_called)
        yield "depth", (depth * has_depth).sum(axis=0, dtype=np.result_type(depth, np.int64))

    def _locus_starts(self, calls: Calls) -> Array:
        """By variant: whether it has another position or REF than the one before."""
        columns, ref = calls.variants.columns, calls.variants.rows["ref"].combine_chunks()
        is_same = (np.diff(columns) == 0) & np.asarray(pc.equal(ref[1:], ref[:-1]))
        if (columns[0], ref[0].as_py()) != self._locus:
            self.finish()
        self._locus = columns[-1], ref[-1].as_py()
        return np.append(True, ~is_same)

    def _add_loci(self, calls: Calls, own: tuple[Array, Array], starts: Array) -> None:
        carried, has_ref = are_carriers(calls.zygosities), calls.has_ref
        loci = np.flatnonzero(starts)
        for scope, counted in enumerate(own):
            alts, refs = (carried & counted).astype(np.int16), has_ref & counted
            if len(loci) < len(starts):
                alts, refs = np.add.reduceat(alts, loci), np.logical_or.reduceat(refs, loci)
            alts[0] += self._alts[scope]
            refs[0] |= self._has_ref[scope]
            self._alts[scope], self._has_ref[scope] = alts[-1], refs[-1]
            self._count_loci(scope, (alts + refs)[:-1])

    def _count_loci(self, scope: int, alleles: Array) -> None:
        for count in range(1, int(alleles.max(initial=0)) + 1):
            self._totals[count][scope] += _by_sample(alleles == count)


def own_by_scope(calls: Calls, fails: Array) -> tuple[Array, Array]:
    """Variants by samples: which have a record of that very variant, and which one that passes."""
    is_own = of_records(calls.batch, are_own(calls.batch.refs))
    return is_own, is_own & ~fails


def are_carriers(zygosities: Array) -> Array:
    is_called = (zygosities == Zygosity.HET.value) | (zygosities == Zygosity.HOM_ALT.value)
    return np.asarray(is_called | (zygosities == Zygosity.NO_GT.value))


def _by_sample(holds: Array) -> Array:
    """A narrow sum is several times as fast."""
    kind = np.uint16 if len(holds) < 2**16 else np.int64
    return np.asarray(holds.view(np.uint8).sum(axis=0, dtype=kind), np.int64)


def _of_own_records(calls: Calls, counted: Array, linkage: Array) -> _Counts:
    rows, zygosities = calls.variants.rows, calls.zygosities
    for each in Zygosity:
        yield each.name.lower(), _by_sample((zygosities == each.value) & counted)
    carried = are_carriers(zygosities) & counted
    ref, alt = rows["ref"].combine_chunks(), rows["alt"].combine_chunks()
    ref_length, alt_length = (np.asarray(pc.binary_length(each)) for each in (ref, alt))
    is_plain, is_snp = ~np.asarray(pc.starts_with(alt, "<")), ref_length + alt_length == 2
    is_transition = np.asarray(pc.is_in(concatenated(ref, alt), pa.array(["AG", "GA", "CT", "TC"])))
    kinds = {
        "snps": is_snp,
        "insertions": is_plain & (alt_length > ref_length),
        "deletions": is_plain & (alt_length < ref_length),
        "other": ~is_plain | ((alt_length == ref_length) & ~is_snp),
        "transitions": is_transition,
        "transversions": is_snp & ~is_transition,
    }
    for name, is_of_kind in kinds.items():
        yield name, _by_sample(carried[is_of_kind])
    for prefix, on in ("x", linkage == Linkage.X), ("y", linkage == Linkage.Y):
        for name, each in ("het", Zygosity.HET), ("hom", Zygosity.HOM_ALT):
            yield f"{prefix}_{name}", _by_sample((zygosities[on] == each.value) & counted[on])
