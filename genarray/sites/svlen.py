"""SVLEN, where nothing else tells two symbolic alleles of one position apart."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import as_arrow_strings, as_ragged, compute, item_texts, whole_lists
from genarray.core.batch import ALLELES, ANY_ALLELES, Batch, true_lengths
from genarray.core.fields import SVLEN
from genarray.core.intervals import Int64s

Svlens = tuple[list[tuple[int, ...]], Int64s]
"""Lists with a length or 0 for each ALT, and each record's. The first list is empty."""

_NUMBER = re.compile(r"[-+]?[0-9]{1,9}(\.[0-9]*)?(e\+?[0-9])?")


def with_svlen_as_text(records: Batch) -> Batch:
    """Files declare it in every way, or not at all."""
    if (column := records.columns.get(SVLEN)) is None or column.is_text:
        return records
    lists = whole_lists(item_texts(column).fill_null(""), column.lengths)
    texts = as_ragged(compute("binary_join", lists, ","))
    return Batch(records.cells, records.columns | {SVLEN: texts})


def svlens_of(records: Batch) -> Svlens:
    if SVLEN not in records.columns or not len(records.columns[SVLEN].values):
        return [()], np.zeros(len(records), np.int64)
    texts = as_arrow_strings(with_svlen_as_text(records).columns[SVLEN])
    lengths = true_lengths(records.cells)
    return parse_svlens(as_arrow_strings(records.columns[ALLELES]), texts, lengths)


def parse_svlens(alleles: pa.Array, texts: pa.Array, lengths: Int64s) -> Svlens:
    """By record: REF and the ALTs joined by commas, SVLEN as written, and the bases covered."""
    chosen = np.flatnonzero(pc.match_substring(alleles, "<"))
    parts = (each.take(chosen).cast(pa.string()).fill_null("") for each in (alleles, texts))
    has_end = pa.array(lengths[chosen] > 1).cast(pa.string())
    keys = compute("binary_join_element_wise", has_end, *parts, "\t").dictionary_encode()
    lists = [(), *(_svlens(*key.split("\t", 2)) for key in keys.dictionary.to_pylist())]
    numbers = np.zeros(len(alleles), np.int64)
    numbers[chosen] = keys.indices.to_numpy() + 1
    return lists, numbers


def needs_svlen(alt: str, has_end: bool) -> bool:
    """An insertion's end never gives its length, and another allele's does if it is past POS."""
    return alt not in ANY_ALLELES and alt.upper().startswith(("<INS>", "<INS:") if has_end else "<")


def _svlens(has_end: str, alleles: str, text: str) -> tuple[int, ...]:
    alts, stated = alleles.split(",")[1:], text.split(",")
    stated = stated * len(alts) if len(stated) == 1 else stated + [""] * len(alts)
    return tuple(
        abs(int(float(item)))
        if needs_svlen(alt, has_end == "true") and _NUMBER.fullmatch(item)
        else 0
        for alt, item in zip(alts, stated, strict=False)
    )


def site_svlens(records: Batch) -> Int64s:
    """By record: its one length, or 0. Several get a number below 0, which depends on the ALTs."""
    lists, numbers = svlens_of(records)
    distinct = [{*each} - {0} for each in lists]
    keys = [-n if len(each) > 1 else max(each, default=0) for n, each in enumerate(distinct)]
    return np.array(keys, np.int64)[numbers]
