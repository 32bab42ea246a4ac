"""Each call's values as GenomicsDB gives them."""

import math
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from genarray.core._genotypes import Separator
from genarray.core.arrow import as_lists, item_texts, mapped
from genarray.core.batch import FILTER, ID, QUAL
from genarray.core.fields import GT, FieldType
from genarray.core.genotypes import allele_of, separator_of
from genarray.core.ragged import PADDING, Array, Ragged, decode, expand
from genarray.genomicsdb.config.settings import VidField
from genarray.genomicsdb.query.attributes import ALT, REF, Attribute
from genarray.scan.call_table import CallTable


class NumberedFilters:
    """A filter's number is its place in the vid. One that is not there follows all that are."""

    def __init__(self, entries: Iterable[VidField], declared: Iterable[str]) -> None:
        names = [name for entry in entries for name in entry.numbered_names]
        names += sorted({"PASS", *declared} - {*names})
        self._numbers = {name: number for number, name in reversed(list(enumerate(names)))}

    def text(self, name: str) -> str:
        return str(self._numbers.get(name, -1))


class CallValues:
    def __init__(self, table: CallTable, origins: Array, filters: NumberedFilters) -> None:
        self.table, self._origins, self._filters = table, origins, filters

    def is_text(self, attribute: Attribute) -> bool:
        if attribute.field is None:
            return attribute.name in (REF, ALT, ID)
        return attribute.field.type is FieldType.STRING and attribute.key != GT

    def length(self, attribute: Attribute) -> str:
        return "VAR" if attribute.name in (ALT, FILTER) else attribute.length

    def texts(self, attribute: Attribute, float_format: str, json_numbers: bool) -> pa.Array:
        """A list for each call, or null if it has no value."""
        if attribute.field is None and attribute.name != QUAL:
            lists = self.table.lists(attribute.name)
            items = mapped(lists.values, self._filters.text) if attribute.name == FILTER else None
            return as_lists(lists.values if items is None else items, np.diff(lists.offsets))
        column = self.table.values(attribute.key)
        if attribute.key == GT:
            return _genotypes(column, attribute.length == "PP")
        if attribute.is_shared and column.tokens is None:
            column = shared_out(column, self._origins)

        def spell(number: float) -> str | None:
            return (
                float_format.format(number) if math.isfinite(number) or not json_numbers else None
            )

        kept = column.where(column.has_value)
        return as_lists(item_texts(kept, spell), kept.lengths)


def shared_out(column: Ragged, origins: Array) -> Ragged:
    """Each call's part of its record's values, so that sums over a joint file come out whole."""
    if origins["samples"].max(initial=0) <= 1:
        return column
    owners = origins.take(expand(column.lengths)[0])
    share, shares = owners["index"], owners["samples"].clip(1)
    numbers, absent = decode(column.values)
    if numbers.dtype.kind == "f":
        parts = np.where(absent, 0, numbers) / shares.astype(np.float32)
        return Ragged(column.offsets, np.where(absent, column.values, parts))
    sizes = np.abs(numbers.astype(np.int64))
    parts = sizes // shares + (share < sizes % shares)
    parts = np.where((numbers < 0) & (parts > 0), PADDING - parts, parts)
    return Ragged(column.offsets, np.where(absent, column.values, parts))


def _genotypes(column: Ragged, with_phase: bool) -> pa.Array:
    alleles, counts = allele_of(column.values.astype(np.int64)), column.lengths
    if with_phase:
        is_piped = separator_of(column.values) == Separator.PIPE
        is_later = expand(counts)[1] > 0
        is_kept = np.column_stack([is_later, np.ones_like(is_later)])
        alleles, counts = np.column_stack([is_piped, alleles])[is_kept], (2 * counts - 1).clip(0)
    return as_lists(pa.array(alleles).cast(pa.string()), counts)
