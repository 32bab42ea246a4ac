"""QUAL, ID, FILTER and INFO of a combined gVCF, from the values of each record's calls."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from genarray.core.arrow import as_arrow_strings, as_ragged, whole_lists
from genarray.core.batch import FILTER, QUAL
from genarray.core.fields import DP, MIN_DP, FieldType
from genarray.core.ragged import MISSING, Array, Ragged, as_floats, decode
from genarray.formats.vcf.writer import integer_texts, joined_lists
from genarray.genomicsdb.query.allele_specific import AlleleOrder, Call
from genarray.genomicsdb.query.call_values import shared_out
from genarray.genomicsdb.query.combine_ops import INFO_DP, Role, Roles, Use
from genarray.scan.conform import as_numbers
from genarray.sites import _dense
from genarray.sites._combine import Reduction, combine
from genarray.sites._remap import Mode
from genarray.sites._resolve import ANY_ALLELE, STAR_ALLELE
from genarray.sites.remap import Remapper, Source
from genarray.sites.resolve import SiteBatch
from genarray.sites.table import by_call
from genarray.sites.unions import united

_REDUCTIONS = {
    Use.SUM: Reduction.SUM,
    Use.MEAN: Reduction.MEAN,
    Use.MEDIAN: Reduction.MEDIAN,
    Use.ELEMENTS: Reduction.ELEMENT_SUMS,
}


class SiteColumns:
    """Each method gives a text for each record. The batch has one sample in each cell."""

    def __init__(
        self,
        batch: SiteBatch,
        roles: Roles,
        has_info: Array,
        spell: Callable[[Ragged], Ragged],
        max_alts: int | None = None,
    ) -> None:
        """`has_info` marks the refs whose INFO counts. `spell` writes numbers."""
        self._batch, self._roles, self._spell = batch, roles, spell
        self._refs = batch.refs[has_info]
        self._all, self._counting = Remapper(batch), Remapper(batch, self._refs)
        self.is_block = (batch.known_allele_counts == 1) & (
            np.array([len(each[0]) == 1 for each in batch.layouts])[batch.sites["layout"]]
        )
        self._is_narrow = np.ones(len(batch), bool)
        if max_alts is not None:
            self._is_narrow = (batch.sites["allele_count"] - 1 <= max_alts) | self.is_block

    def filled(
        self, role: Role, wanted: Array, remapper: Remapper | None = None, **limits: int
    ) -> Ragged:
        """By record and sample. A record with too many ALTs has no `G` field."""
        assert role.field
        remapper = remapper or self._all
        source = replace(remapper.source(role.field, role.number), borrows=role.borrows)
        if role.field.type.has_tokens and role.use not in (Use.FORMAT, Use.CONCATENATE):
            records, blocks = map(as_numbers, source.columns)
            if role.use is Use.MEAN or records.values.dtype != blocks.values.dtype:
                records, blocks = (
                    replace(c, values=as_floats(c.values)) for c in (records, blocks)
                )
            source = replace(source, columns=(records, blocks))
        if role.is_shared and source.columns[0].tokens is None:
            source = replace(
                source, columns=(shared_out(source.columns[0], self._origins), source.columns[1])
            )
        if source.mode is Mode.PER_GENOTYPE:
            source, wanted = replace(source, **limits), wanted & self._is_narrow  # type: ignore[arg-type]
        return remapper.fill(role.key, [(source, wanted)])

    def qual(self) -> Ragged:
        batch = self._batch
        if not (role := self._roles.get(QUAL)):
            return Ragged.empty(len(batch), np.uint8)
        quals = np.ascontiguousarray(batch.records.cells["qual"])
        columns = Ragged(np.arange(len(quals) + 1), quals), batch.blocks.quals()
        filled = self._all.fill(QUAL, [(Source(columns, Mode.COPY, per_call=False), None)])
        return self._spell(combine(filled, batch.sample_count, _REDUCTIONS[role.use]))

    def union(self, name: str, refs: Array, unite: Callable[[str], str]) -> Ragged:
        """ID or FILTER, of those refs and of the blocks."""
        batch = self._batch
        texts = Ragged.from_texts(
            each.filter if name == FILTER else "" for each in batch.blocks.shapes
        )
        shape, site = np.nonzero(batch.has_shape[texts.lengths > 0])
        parts = (
            batch.records.columns[name].take(refs["cell"]),
            texts.take(np.flatnonzero(texts.lengths)[shape]),
        )
        sites = np.append(refs["site"], site)
        order = sites.argsort(kind="stable")
        column = Ragged.concatenate(parts).take(order)
        return as_ragged(united(sites[order], column, len(batch), unite, least=1).fill_null(""))

    def info(self, wanted: Array) -> dict[str, Ragged]:
        """By name. DP comes last."""
        items = {
            role.name: self._combined(role, wanted)
            for role in (self._roles.combined if wanted.any() else ())
            if any(len(column.values) for column in self._all.stored(role.key))
        }
        depths = self._depth(wanted & ~self.is_block)
        return items | {"DP": depths.where(depths.lengths > 0, items.pop("DP", None))}

    @cached_property
    def _origins(self) -> Array:
        return self._batch.step.scan.origins.take(self._batch.records.cells["callset"])

    def _combined(self, role: Role, wanted: Array) -> Ragged:
        samples = self._batch.sample_count
        if role.combine:
            return self._allele_specific(role, wanted)
        if role.use not in (Use.ELEMENTS, Use.CONCATENATE):  # these two follow the alleles
            role = replace(role, number="1")
        column = self.filled(role, wanted, self._counting)
        if role.use is not Use.CONCATENATE:
            return self._spell(combine(column, samples, _REDUCTIONS[role.use]))
        sites = np.flatnonzero(column.lengths)
        texts = self._spell(by_call(column, sites, samples))
        is_listed = texts.lengths > 0
        counts = np.bincount(sites.repeat(samples)[is_listed], minlength=len(column))
        lists = whole_lists(as_arrow_strings(texts).filter(is_listed).cast("string"), counts)
        return joined_lists(
            lists, "" if role.field and role.field.type is FieldType.STRING else ","
        )

    def _depth(self, wanted: Array) -> Ragged:
        """Each call gives its INFO/DP, else MIN_DP, else FORMAT/DP. Some call must have a DP."""
        sites, samples = np.flatnonzero(wanted), self._batch.sample_count
        depths, has_dp = np.zeros((len(sites), samples), np.int64), np.zeros(len(sites), bool)
        for key in DP, MIN_DP, INFO_DP:
            if len(sites) and (role := self._roles.get(key)):
                column = self.filled(replace(role, number="1", use=Use.SUM), wanted).take(sites)
                has_dp |= (column.lengths > 0) & (key != MIN_DP)
                codes = np.empty((len(sites), samples, 1), f"i{column.values.itemsize}")
                _dense.spread_values(column, codes)
                numbers, absent = decode(codes[:, :, 0].view(column.values.dtype))
                np.copyto(depths, np.nan_to_num(numbers), casting="unsafe", where=~absent)
        totals = np.zeros(len(wanted), np.int64)
        totals[sites] = depths.sum(axis=1) * has_dp
        return integer_texts(totals, totals > 0)

    def _allele_specific(self, role: Role, wanted: Array) -> Ragged:
        assert role.combine
        batch, column = self._batch, self._batch.records.columns[role.key]
        refs = self._refs[wanted[self._refs["site"]] & column.has_value[self._refs["cell"]]]
        refs = refs.take(np.lexsort((batch.samples_of(refs), refs["site"])))
        assert column.tokens is not None
        texts = column.tokens.take(column.values[column.offsets[refs["cell"]]]).texts()
        origins = self._origins.take(refs["cell"])
        calls: dict[int, list[Call]] = {}
        for text, ref, origin in zip(texts, refs, origins, strict=True):
            order = _allele_order(batch, ref)
            calls.setdefault(ref["site"], []).append(
                (text, order, int(origin["index"]), max(int(origin["samples"]), 1))
            )
        combined = [""] * len(batch)
        for site, own in calls.items():
            combined[site] = role.combine(own)
        return Ragged.from_texts(combined)


def _allele_order(batch: SiteBatch, ref: np.void) -> AlleleOrder:
    site = batch.sites[ref["site"]]
    settled = {ANY_ALLELE: site["any_allele"], STAR_ALLELE: site["star"]}
    sources = [MISSING] * site["allele_count"]
    mapped = batch.allele_maps[ref["allele_map"] :][: ref["allele_count"]].tolist()
    for own, merged in reversed(list(enumerate(mapped))):
        if (merged := settled.get(merged, merged)) >= 0:
            sources[merged] = own
    return AlleleOrder(sources, int(ref["any_allele"]))
