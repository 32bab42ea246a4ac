"""Lines of VCF, from columns."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from genarray.core.arrow import as_lists, as_ragged, compute, item_texts
from genarray.core.fields import Field, FieldType
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged
from genarray.formats.vcf._writer import LineWriter, value_texts

_PIECE_BYTES = 2**18
_BARE = np.uint8(ord(";"))


@dataclass(frozen=True)
class BlockLines:
    """The lines on which every sample has a reference block or nothing, and no value need move."""

    texts: list[Ragged]  # for each FORMAT, the blocks' `LineWriter.call_texts`
    formats: Int64s  # by site: which FORMAT it has, or -1 if it is no such line
    block_of: Array  # samples by sites; -1 for none


def pieces_of(writer: LineWriter, sites: Int64s) -> Iterator[bytes]:
    while len(sites):
        text, done = writer.write(sites, _PIECE_BYTES)
        sites = sites[done:]
        yield text


def joined_lists(lists: pa.Array, separator: str) -> Ragged:
    return as_ragged(compute("binary_join", lists, separator).fill_null(""))


def integer_texts(numbers: Int64s, wanted: Array | None = None) -> Ragged:
    """Of numbers that are not negative; empty for those that are not wanted."""
    column = Ragged(np.arange(len(numbers) + 1), numbers)
    return exact_texts(column if wanted is None else Ragged.from_lengths(wanted, numbers[wanted]))


def rounded_texts(column: Ragged) -> Ragged:
    """Each cell's values with GenomicsDB's digits."""
    return value_texts(column, True)


def exact_texts(column: Ragged) -> Ragged:
    """The same, with the digits that each float needs."""
    if column.values.dtype.kind == "i" and column.tokens is None:
        return value_texts(column, False)
    return joined_lists(as_lists(item_texts(column).fill_null("."), column.lengths), ",")


def info_texts(field: Field, column: Ragged) -> Ragged:
    """As `line_prefixes` takes them. An empty token is a key that had no value."""
    is_flag = field.type is FieldType.FLAG
    texts = Ragged.empty(len(column), np.uint8) if is_flag else exact_texts(column)
    is_bare = (column.lengths > 0) & (texts.lengths == 0)
    return texts.where(~is_bare, Ragged.from_lengths(is_bare, np.full(is_bare.sum(), _BARE)))
