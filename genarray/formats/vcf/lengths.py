"""The lengths that VCF 4.4's SVLEN and VCF 4.5's LEN give to records."""

import re
from collections.abc import Collection

import numpy as np

from genarray.core.arrow import distinct_texts
from genarray.core.batch import ALLELES, ANY_ALLELES, FILLER, Records, true_lengths
from genarray.core.contigs import UNKNOWN_LENGTH, ContigMap
from genarray.core.fields import END, GT, LEN, SVLEN, is_per_call
from genarray.core.genotypes import allele_of
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged, decode, expand

_SPANS_REFERENCE = re.compile(r"<(DEL|DUP|INV|CNV)[:>]")


def settle_lengths(
    records: Records, keys: Collection[str], is_joint: bool, contigs: ContigMap
) -> None:
    """Correct the cells in place. With LEN, which each sample has its own of, bands are of one."""
    if not records:
        return
    cells = records.cells
    texts, kinds = distinct_texts(records.columns[ALLELES])
    alleles = [text.split(",") for text in texts]
    lengths = true_lengths(cells)
    if SVLEN in keys:
        lengths = np.maximum(lengths, _structural_lengths(records, alleles, kinds))
    if LEN in keys:
        lengths = _block_lengths(records, alleles, kinds, lengths, is_joint)
    room = contigs.stops[contigs.locate(records.starts)[0]] - cells["column"]
    cells["span"] = np.maximum(np.minimum(lengths + cells["shift"], room), 1)
    cells["overhang"] = lengths - cells["span"]
    cells["cut"][cells["cut"] > lengths] = 0


def _structural_lengths(records: Records, alleles: list[list[str]], kinds: Int64s) -> Int64s:
    spanning = [[bool(_SPANS_REFERENCE.match(alt)) for alt in each[1:]] for each in alleles]
    table = Ragged.from_lengths(
        np.array([len(each) for each in spanning]),
        np.array([*(flag for each in spanning for flag in each), False]),
    )
    cell, element, values = _numbers(records, SVLEN)
    of_an_alt = element < table.lengths[kinds[cell]]
    counts = of_an_alt & table.values[np.where(of_an_alt, table.offsets[kinds[cell]] + element, -1)]
    lengths = _largest(records, cell[counts], np.abs(values[counts]) + 1)
    lengths[_numbers(records, END)[0]] = 0
    return lengths


def _block_lengths(
    records: Records, alleles: list[list[str]], kinds: Int64s, lengths: Int64s, is_joint: bool
) -> Int64s:
    cells = records.cells
    has_any = np.array([not set(each).isdisjoint(ANY_ALLELES) for each in alleles])[kinds]
    is_block = cells["is_block"] > 0
    cell, _, values = _numbers(records, LEN)
    stated = _largest(records, cell, values)
    cell, _, codes = _numbers(records, GT)
    highest_allele = _largest(records, cell, allele_of(codes) + 1) - 1
    starts_block = (stated > 0) & (is_block | (has_any & (highest_allele <= 0)))
    cells["is_block"][starts_block] = 1
    if is_joint:
        # The next line is another sample's, and END is that of the line's longest block.
        cells["cut"] = 0
        is_filler = (highest_allele < 0) & ~_has_values(records)
        cells["is_block"][is_filler] = FILLER
        is_symbolic = np.array([any(map(_SPANS_REFERENCE.match, each)) for each in alleles])
        has_len = records.column_or_blank(LEN, np.int8).lengths > 0
        is_short = is_filler | (has_len & has_any & ~is_block & ~is_symbolic[kinds])
        lengths = np.where(is_short, np.array([len(each[0]) for each in alleles])[kinds], lengths)
    return np.where(starts_block, stated, lengths)


def _has_values(records: Records) -> Array:
    """Whether each cell has any FORMAT value besides its GT."""
    found = np.zeros(len(records), bool)
    for key, column in records.columns.items():
        if is_per_call(key) and key != GT:
            absent = column.values == ord(".") if column.is_text else decode(column.values)[1]
            found[expand(column.lengths)[0][~absent]] = True
    return found


def _numbers(records: Records, key: str) -> tuple[Int64s, Int64s, Int64s]:
    """Each value that is there: its cell, its place in the cell, and itself."""
    column = records.column_or_blank(key, np.int8)
    values, absent = decode(column.values)
    cell, element = expand(column.lengths)
    limit = np.float64(UNKNOWN_LENGTH)
    numbers = np.nan_to_num(values[~absent]).clip(-limit, limit).astype(np.int64)
    return cell[~absent], element[~absent], numbers


def _largest(records: Records, cell: Int64s, values: Int64s) -> Int64s:
    largest = np.zeros(len(records), np.int64)
    np.maximum.at(largest, cell, values)
    return largest
