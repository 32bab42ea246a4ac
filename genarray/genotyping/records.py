"""What a method of joint genotyping gives, and how that becomes VCF."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

import numpy as np
import pyarrow as pa

from genarray.core.arrow import as_lists, as_ragged, compute, lengths_of, names_at
from genarray.core.contigs import ContigMap
from genarray.core.fields import Field
from genarray.core.intervals import Int64s
from genarray.core.ragged import Ragged
from genarray.formats.vcf._writer import LineWriter, line_prefixes
from genarray.formats.vcf.writer import integer_texts, joined_lists, pieces_of
from genarray.scan.request import Request

T = TypeVar("T")


@dataclass(frozen=True)
class JointRecords:
    """Some finished records, in order. A null in an Arrow column is `.`, or in INFO no key."""

    contig: Int64s  # places in the store's contigs
    pos: Int64s
    ids: pa.Array
    alleles: Sequence[tuple[str, ...]]  # REF first
    qual: pa.Array  # of numbers, rounded as they are to be written
    filters: pa.Array
    info: Mapping[str, pa.Array]  # by name: the same, lists of them, or booleans for a flag
    calls: Mapping[str, Ragged]  # by name, GT first; each cell is one band of all the samples
    stop: int  # all sites before this column have now been given
    lost: Counter[str] = field(default_factory=Counter)  # sites that were left out, by the reason

    def __len__(self) -> int:
        return len(self.pos)

    def lines(self, contigs: ContigMap, samples: int) -> Iterator[bytes]:
        if not len(self):
            return iter(())
        fixed = [
            _texts(names_at(contigs.names, self.contig)),
            integer_texts(self.pos),
            _texts(self.ids),
            Ragged.from_texts(each[0] for each in self.alleles),
            Ragged.from_texts(",".join(each[1:]) for each in self.alleles),
            _texts(self.qual),
            _texts(self.filters),
        ]
        prefixes = line_prefixes(fixed, {name: _texts(each) for name, each in self.info.items()})
        writer = LineWriter(prefixes, dict(self.calls), samples, True, False, False)
        return pieces_of(writer, np.arange(len(self)))


class Method(Protocol):
    """A way to genotype. It is made for one snapshot, with its options."""

    @property
    def fields(self) -> Sequence[Field]:
        """The INFO and FORMAT fields that its records may have."""

    @property
    def labels(self) -> Mapping[str, str]:
        """The descriptions of its filters, by `FILTER/<id>`."""

    def records(self, request: Request, sink: Callable[[JointRecords], T]) -> Iterator[T]:
        """What the sink, which may run on several threads, makes of each batch, in order.

        They are the records of the whole store that overlap the request's columns, or with
        `starts_inside` start there, and that start at its `floor` or later. So it may read a
        little outside the columns, and raises IncompleteError if that is not loaded.
        """


def _texts(column: pa.Array) -> Ragged:
    """As `line_prefixes` takes them."""
    if pa.types.is_boolean(column.type):
        return as_ragged(compute("if_else", column, ";", "").fill_null(""))
    if pa.types.is_list(column.type):
        items = _spelled(column.flatten()).fill_null(".")
        return joined_lists(as_lists(items, lengths_of(column)), ",")
    return as_ragged(_spelled(column).fill_null(""))


def _spelled(items: pa.Array) -> pa.Array:
    texts = items.cast(pa.string())
    if pa.types.is_floating(items.type) and compute("is_finite", items).false_count:
        # The only spellings that every version of GATK reads.
        spellings = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
        return pa.array([spellings.get(each, each) for each in texts.to_pylist()], pa.string())
    return texts
