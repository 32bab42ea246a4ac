"""Calls, as a table with a row for each record and sample."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import as_arrow_strings, distinct_texts, names_at
from genarray.core.batch import ALLELES, FILTER, ID, Records, true_lengths
from genarray.core.contigs import ContigMap
from genarray.core.fields import GT, Field, is_per_call
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged, decode, expand, first_appearances
from genarray.expression.values import Values
from genarray.scan import _unband


def calls_in_order(records: Records, sample_of: Array) -> tuple[Int64s, Int64s, Array]:
    """Each chosen call's cell, its place in the cell's band, and its sample."""
    cells = records.cells
    # The cells are sorted first: they may be far fewer, and mostly leave their calls in order.
    order = np.lexsort((cells["ordinal"], cells["shift"], cells["column"]))
    columns, shifts, sizes = (cells[name][order] for name in ("column", "shift", "size"))
    places = np.zeros(len(order), np.int64)
    places[1:] = np.cumsum((columns[1:] != columns[:-1]) | (shifts[1:] != shifts[:-1]))
    cell, slot = order.repeat(sizes), expand(sizes)[1]
    sample = sample_of[cells["callset"][order].repeat(sizes) + slot]
    keys = (places << 31).repeat(sizes) + sample
    if sample.min(initial=0) < 0 or (keys[1:] < keys[:-1]).any():
        chosen = np.flatnonzero(sample >= 0)
        chosen = chosen[keys[chosen].argsort(kind="stable")]
        return cell[chosen], slot[chosen], sample[chosen]
    return cell, slot, sample


def unbanded(records: Records, sample_of: Array) -> Records:
    """With a cell for each chosen call, and so without padding."""
    cell, slot = expand(records.cells["size"])
    chosen = np.flatnonzero(sample_of[records.cells["callset"][cell] + slot] >= 0)
    cell, slot = cell[chosen], slot[chosen]
    cells, sizes = records.cells.take(cell), records.cells["size"][cell].astype(np.int64)
    cells["callset"] += slot
    cells["row"] += slot
    cells["size"] = 1
    columns = {
        key: _unband.call_values(column, cell, slot, sizes)
        if is_per_call(key)
        else column.take(cell)
        for key, column in records.columns.items()
    }
    return Records(cells, columns)


def record_numbers(cells: Array, origins: Array) -> tuple[Int64s, Int64s]:
    """Each cell's record, and each record's first cell. A joint file's record has several bands."""
    sources = origins["source"][cells["callset"]]
    return first_appearances([cells["column"], cells["shift"], cells["ordinal"], sources])[:2]


class CallTable:
    samples = 1

    def __init__(self, records: Records, cell: Int64s, slot: Int64s, contigs: ContigMap) -> None:
        self._records, self._cell, self._slot, self._contigs = records, cell, slot, contigs
        self._sizes = records.cells["size"].astype(np.int64).take(cell)
        self.count = len(cell)

    @classmethod
    def of(cls, records: Records, cell: Int64s, slot: Int64s, contigs: ContigMap) -> "CallTable":
        """For a few of many records."""
        firsts = np.flatnonzero(np.diff(cell, prepend=-1))  # a band's calls mostly come together
        used, place = np.unique(cell[firsts], return_inverse=True)
        place = place.repeat(np.diff(firsts, append=len(cell)))
        return cls(records.take(used), place, slot, contigs)

    def by_record(self) -> tuple["CallTable", Int64s]:
        """A table with the first call of each cell, and which of those each call has."""
        cells = np.arange(len(self._records))
        return CallTable(self._records, cells, np.zeros_like(cells), self._contigs), self._cell

    @property
    def columns(self) -> Int64s:
        return self._records.starts[self._cell]

    @property
    def bounds(self) -> Int64s:
        """The first columns, and the last."""
        return np.stack([self.columns, self._records.stops[self._cell] - 1])

    @property
    def contig_offsets(self) -> Int64s:
        return self._contigs.offsets[self._places[0][self._cell]]

    def values(self, key: str) -> Ragged:
        if key == "QUAL":
            return Ragged(np.arange(self.count + 1), self._records.cells["qual"][self._cell])
        slots, sizes = (self._slot, self._sizes) if is_per_call(key) else self._whole_cells
        return _unband.call_values(self._records.columns[key], self._cell, slots, sizes)

    def are_listed(self, key: str) -> Array:
        """Whether any sample of each call's band has a value of the field."""
        listed: Array = self._records.columns[key].has_value[self._cell]
        return listed

    def distinct(self, name: str) -> tuple[list[str], Int64s]:
        texts, kinds = distinct_texts(self._records.columns[name])
        return texts, kinds[self._cell]

    def lists(self, name: str) -> pa.Array:
        """REF, ALT, FILTER, or the ID as one item; empty for `.`."""
        return self._lists_by_cell(name).take(self._cell)

    def text(self, name: str) -> pa.Array:
        """REF or the ID; null for `.`."""
        return Values.of_lists(self._lists_by_cell(name)).items.take(self._cell)

    def _lists_by_cell(self, name: str) -> pa.Array:
        column = self._records.columns[ALLELES if name in ("REF", "ALT") else name]
        separator = {ID: "\t", FILTER: ";"}.get(name, ",")
        lists = pc.split_pattern(as_arrow_strings(column).cast(pa.string()), separator)
        if name in ("REF", "ALT"):
            lists = pc.list_slice(lists, 0, 1) if name == "REF" else pc.list_slice(lists, 1)
        return pc.if_else(column.lengths > 0, lists, pa.scalar([], lists.type))

    def fixed(self, name: str) -> Values:
        cells, (contig, pos) = self._records.cells, self._places
        if name == "CHROM":
            items = names_at(self._contigs.names, contig)
        elif name in ("POS", "END"):
            lengths = true_lengths(cells) if name == "END" else 1
            items = pa.array(pos + cells["shift"] + lengths - 1)
        elif name == "QUAL":
            qual, absent = decode(np.ascontiguousarray(cells["qual"]))
            items = pa.array(qual, mask=absent)
        elif name == ID:
            return Values.of_lists(pc.split_pattern(self.text(ID), ";"))
        else:
            return Values.of_lists(self.lists(name))
        return Values.single(items.take(self._cell))

    def field(self, field: Field) -> Values:
        return Values.of_column(self.values(field.key), field)

    def genotypes(self) -> Ragged:
        return self.values(GT)

    @cached_property
    def _whole_cells(self) -> tuple[Int64s, Int64s]:
        return np.zeros_like(self._slot), np.ones_like(self._sizes)

    @cached_property
    def _places(self) -> tuple[Int64s, Int64s]:
        return self._contigs.locate(self._records.starts)
