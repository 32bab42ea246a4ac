"""Lines of VCF, from columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import as_arrow_strings, as_lists, compute, concatenated, item_texts
from genarray.core.fields import Field, FieldType
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged
from genarray.formats.vcf._writer import LineWriter, value_texts

_PIECE_BYTES = 2**18


@dataclass(frozen=True)
class BlockLines:
    """The lines on which every sample has a reference block or nothing, and no value need move."""

    count: int
    columns: list[Ragged]  # as the line's, each with one band of all the blocks
    block_of: Array  # samples by sites; -1 for none
    ploidies: Array  # by site: the highest of its blocks', or -1 if it is not such a line


def pieces_of(writer: LineWriter, sites: Int64s) -> Iterator[bytes]:
    while len(sites):
        text, done = writer.write(sites, _PIECE_BYTES)
        sites = sites[done:]
        yield text


def tab_separated(*columns: pa.Array | str) -> pa.Array:
    """Null is `.`."""
    filled = (each if isinstance(each, str) else each.fill_null(".") for each in columns)
    return compute("binary_join_element_wise", *filled, "\t")


def joined_lists(lists: pa.Array, separator: str) -> pa.Array:
    """Null for a list that is null or empty."""
    return null_if_empty(compute("binary_join", lists, separator))


def null_if_empty(texts: pa.Array) -> pa.Array:
    return compute("if_else", compute("equal", texts, ""), None, texts)


def rounded_texts(column: Ragged) -> pa.Array:
    """Each cell's values with GenomicsDB's digits; null if it has none."""
    return null_if_empty(as_arrow_strings(value_texts(column, True)).cast(pa.string()))


def exact_texts(column: Ragged) -> pa.Array:
    """The same, with the digits that each float needs."""
    return compute("binary_join", as_lists(item_texts(column).fill_null("."), column.lengths), ",")


def info_item(field: Field, column: Ragged) -> pa.Array:
    """With a separator before it; null where it is absent."""
    if field.type is FieldType.FLAG:
        return compute("if_else", column.lengths > 0, f";{field.name}", None)
    values = exact_texts(column)
    # An empty token is a key that had no value.
    equals = (
        "=" if column.tokens is None else compute("if_else", compute("equal", values, ""), "", "=")
    )
    return concatenated(f";{field.name}", equals, values)


def joined_items(items: Sequence[pa.Array], count: int) -> pa.Array:
    """Of `info_item`s. Null where there is none."""
    texts = [item.fill_null("") for item in items if item.null_count < count]
    if not texts:
        return pa.nulls(count, pa.string())
    return null_if_empty(pc.utf8_slice_codeunits(concatenated(*texts), 1))
