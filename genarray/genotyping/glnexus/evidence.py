"""The gVCF records over some columns, and the alleles that their genotypes call."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from genarray.core.arrow import distinct_texts, first_seen
from genarray.core.batch import ALLELES, Records, true_lengths
from genarray.core.errors import QueryError
from genarray.core.fields import AD, DP, GQ, GT, GT_FIELD, PL, Field, FieldType
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import PADDING, Array, Ragged, expand, offsets_of
from genarray.genotyping.glnexus._discover import SPELLING, TALLY, tally_alleles
from genarray.genotyping.glnexus._links import MAX_LENGTH, TARGET
from genarray.genotyping.options import GlnexusOptions
from genarray.scan.call_table import record_numbers
from genarray.scan.conform import as_integers
from genarray.scan.reader import Scan
from genarray.sites.alleles import parse_alleles

Form = tuple[int, int, str]
"""One way to spell an allele: the half-open columns that it replaces, and its bases."""


class Found(NamedTuple):
    """An ALT that a genotype calls, as its records spell it. `second` is -1 with only one AQ."""

    start: int
    stop: int
    alt: str
    ref: str
    copies: int
    best: int
    second: int


def input_keys(options: GlnexusOptions) -> list[str]:
    """In the order in which the kernels take them."""
    return [GT, GQ, DP, f"FORMAT/{options.block_depth}", AD, PL]


def input_fields(known: Mapping[str, Field], options: GlnexusOptions) -> list[Field]:
    """Text is read as lists of numbers, since an undeclared AD or PL is stored as one string."""
    fields = (known[key] for key in input_keys(options) if key in known and key != GT)
    numeric = (Field(f.key, FieldType.DOUBLE, ".") if f.type.is_text else f for f in fields)
    return [GT_FIELD, *numeric]


def integer_columns(columns: Mapping[str, Ragged], keys: list[str], cells: int) -> list[Ragged]:
    """Whatever type the store has for them."""
    blank = Ragged.empty(cells, np.int8)
    return [as_integers(columns.get(key, blank)) for key in keys]


def check_ploidy(scan: Scan, records: Records, columns: Intervals) -> None:
    cells, genotypes = records.cells, records.columns[GT]
    wide = np.flatnonzero(genotypes.lengths > 2 * cells["size"])
    wide = wide[columns.overlap(records.starts[wide], records.stops[wide])] if len(wide) else wide
    owner, slot = expand(cells["size"][wide])
    cell = wide[owner]
    third = genotypes.values[genotypes.offsets[cell] + 2 * cells["size"][cell] + slot]
    sample = scan.sample_of[cells["callset"][cell] + slot]
    is_wide = (third != PADDING) & (sample >= 0)
    if is_wide.any():
        column, number = min(zip(cells["column"][cell[is_wide]], sample[is_wide], strict=True))
        raise QueryError(
            f"{scan.request.samples[number]} has a ploidy above 2 at "
            f"{scan.snapshot.contigs.describe(column)}, which GLnexus's method does not take; "
            "leave the sample out, or use GATK's method, without --config"
        )


class Evidence:
    """All of the scan's records, less the blocks that are stored in runs."""

    def __init__(self, scan: Scan, options: GlnexusOptions) -> None:
        self.scan, self.records = scan, scan.records()
        self.cells = cells = self.records.cells
        self.starts, self.stops = self.records.starts, self.records.stops
        self.columns = integer_columns(self.records.columns, input_keys(options), len(cells))
        self.is_alone = (scan.origins["samples"] == 1).view(np.uint8)

        texts, list_of = distinct_texts(self.records.columns[ALLELES])
        self._lists = [*map(parse_alleles, texts)]
        counts = np.array([len(each.alts) + 1 for each in self._lists], np.int32)
        is_symbolic = [bool(each.alts) and each.alts[-1].startswith("<") for each in self._lists]
        ref_lengths = np.array([len(each.ref) for each in self._lists], np.int64)
        is_long = true_lengths(cells) >= MAX_LENGTH
        is_odd = (cells["span"] != ref_lengths[list_of]) | (cells["shift"] != 0)
        kinds = list_of * 4 + is_odd * 2 + is_long
        self.spelling_of, self._firsts = first_seen(kinds, pa.array(self.starts))
        self._list_of, self._is_odd = list_of[self._firsts], is_odd[self._firsts]

        self.spellings = spellings = np.zeros(len(self._firsts), SPELLING)
        spellings["count"], spellings["is_skipped"] = counts[self._list_of], is_long[self._firsts]
        spellings["first"] = offsets_of(spellings["count"])[:-1]
        spellings["has_symbolic"] = np.array(is_symbolic, bool)[self._list_of]
        spellings["is_block"] = spellings["count"] - spellings["has_symbolic"] == 1
        self._tallies = self._tallied(options)

    def _tallied(self, options: GlnexusOptions) -> Array:
        counts, record = self.spellings["count"][self.spelling_of], np.arange(len(self.cells))
        if not self.is_alone[self.cells["callset"]].all():
            record, firsts = record_numbers(self.cells, self.scan.origins)
            counts = counts[firsts]
        offsets = offsets_of(counts)
        tallies = np.zeros(self.spellings["count"].sum(), TALLY)
        tallies["best"] = tallies["second"] = -1
        tally_alleles(
            self.cells,
            self.columns,
            self.scan.sample_of,
            self.spellings,
            self.spelling_of,
            offsets[record],
            np.zeros(offsets[-1], np.uint8),
            options.min_GQ,
            # GLnexus gives a haploid AQ 0, so a threshold would drop all of chrY.
            options.min_AQ1 > 0,
            tallies,
        )
        return tallies

    @cached_property
    def _alleles(self) -> Array:
        """Those of the distinct lists, end to end."""
        rows = [
            (ref, alt, not alt.strip("ACGT"), len(alt) == len(ref) and alt != ref, is_prefix)
            for ref, alts in ((each.ref, each.alts) for each in self._lists)
            for alt in (ref, *alts)
            for is_prefix in [len(alt) < len(ref) and ref.startswith(alt)]
        ]
        flags = [(name, bool) for name in ("is_bases", "is_substitution", "is_deletion")]
        return np.array(rows, [("ref", object), ("alt", object), *flags])

    @cached_property
    def _places(self) -> tuple[Int64s, Int64s]:
        """For each allele of each spelling: that spelling, and the allele's place in `_alleles`."""
        spelling, number = expand(self.spellings["count"])
        offsets = offsets_of(np.array([len(each.alts) + 1 for each in self._lists], np.int64))
        return spelling, offsets[self._list_of[spelling]] + number

    def _called(self, is_skipped: bool) -> tuple[Int64s, Int64s, Int64s]:
        """The called ALTs of A, C, G and T, with their starts and stops."""
        spelling, place = self._places
        chosen = np.flatnonzero(self._tallies["best"] >= 0)
        chosen = chosen[self._alleles["is_bases"][place[chosen]]]
        chosen = chosen[self.spellings["is_skipped"][spelling[chosen]] == is_skipped]
        return chosen, *self.ranges_of(chosen)

    def ranges_of(self, alleles: Int64s) -> tuple[Int64s, Int64s]:
        """The starts and stops of those alleles of the spellings."""
        cell = self._firsts[self._places[0][alleles]]
        return self.starts[cell], self.stops[cell]

    def skipped(self) -> tuple[Int64s, Int64s]:
        """The starts and stops of the called ALTs whose records are too long."""
        return self._called(True)[1:]

    def ranges(self) -> tuple[Int64s, Int64s, Array]:
        """Those of the others, and whether each only changes bases, and so cannot be moved."""
        chosen, starts, stops = self._called(False)
        return starts, stops, self._alleles["is_substitution"][self._places[1][chosen]]

    def found(self, columns: Intervals) -> list[Found]:
        """The called ALTs that overlap the columns, by start."""
        chosen, starts, stops = self._called(False)
        order = np.flatnonzero(columns.overlap(starts, stops))
        order = order[starts[order].argsort(kind="stable")]
        chosen, starts, stops = chosen[order], starts[order], stops[order]
        spelling, place = (each[chosen] for each in self._places)
        if (is_odd := self._is_odd[spelling]).any():
            self._refuse(spelling[is_odd][0])
        texts = (self._alleles[name][place] for name in ("alt", "ref"))
        tallies = (self._tallies[name][chosen] for name in ("copies", "best", "second"))
        rows = zip(*(each.tolist() for each in (starts, stops, *texts, *tallies)), strict=True)
        return [*map(Found._make, rows)]

    def _refuse(self, spelling: int) -> None:
        cell = self.cells[self._firsts[spelling]]
        samples = self.scan.sample_of[cell["callset"] :][: cell["size"]]
        raise QueryError(
            f"the variant of {self.scan.request.samples[samples[samples >= 0][0]]} at "
            f"{self.scan.snapshot.contigs.describe(cell['column'])} has a REF that does not end "
            "at its END or is not within its contig, which GLnexus's method does not take"
        )

    def targets(self, places: Mapping[Form, tuple[int, int]]) -> Array:
        """A TARGET for each allele of each spelling, given the site and allele of each form."""
        spelling, place = self._places
        targets = np.zeros(len(place), TARGET)
        targets["site"] = -1
        targets["is_deletion"] = self._alleles["is_deletion"][place] & ~self._is_odd[spelling]
        may_map = np.isin(self.starts[self._firsts], [form[0] for form in places]) & ~self._is_odd
        is_alt = np.diff(spelling, prepend=-1) == 0
        chosen = np.flatnonzero(may_map[spelling] & is_alt & self._alleles["is_bases"][place])
        parts = *self.ranges_of(chosen), self._alleles["alt"][place[chosen]]
        forms = zip(*(each.tolist() for each in parts), strict=True)
        found = np.array([places.get(form, (-1, 0)) for form in forms], np.int32).reshape(-1, 2)
        targets["site"][chosen], targets["allele"][chosen] = found.T
        return targets
