"""The functions of an expression, and its subscripts."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.errors import QueryError, nearest_hint
from genarray.core.genotypes import allele_of
from genarray.core.ragged import Array, expand, offsets_of
from genarray.expression.names import Table
from genarray.expression.operators import Shape, as_numbers, as_truth, as_values
from genarray.expression.values import Operand, Truth, Values

_SUMMARIES = ("MAX", "MIN", "SUM", "AVG", "MEAN", "MEDIAN", "COUNT")
_OTHERS = ("ABS", "STRLEN", "N_PASS", "F_PASS", "RESOLVE")
_INDEXES = re.compile(r"([0-9]{1,9})(?:(-)([0-9]{1,9})?)?")


def call(name: str, arguments: list[Operand], table: Table) -> Values:
    function, shape = name.upper(), (table.count, table.samples)
    summary = re.sub("^(SMPL_|S(?!UM))", "", function)
    if summary not in _SUMMARIES and function not in _OTHERS:
        hint = nearest_hint(name, [*_SUMMARIES, *_OTHERS])
        raise QueryError(f"there is no function {name!r}{hint}")
    if len(arguments) != (3 if function == "RESOLVE" else 1):
        wanted = "GT, REF and ALT" if function == "RESOLVE" else "one value"
        raise QueryError(f"{name} takes {wanted}")
    if function == "RESOLVE":
        return _genotype_bases(table)
    counts_calls = function == "COUNT" and isinstance(arguments[0], Truth)
    if counts_calls or function in ("N_PASS", "F_PASS"):
        passing = np.broadcast_to(as_truth(arguments[0], shape).by_call(), shape).sum(axis=1)
        share = (passing / max(table.samples, 1)).astype(np.float32)
        return Values.single(pa.array(share if function == "F_PASS" else passing))
    values = as_values(arguments[0], shape)
    if function == "ABS":
        as_numbers(values)
        widest = pa.int64() if pa.types.is_integer(values.items.type) else values.items.type
        return values.with_items(pc.abs(values.items.cast(widest)))
    if function == "STRLEN":
        if not values.is_text:
            raise QueryError(f"{name} takes text")
        return values.with_items(pc.utf8_length(values.items))
    return _summarise(summary, values, shape, by_sample=summary != function)


def subscripted(values: Values, text: str, shape: Shape, per_call: bool) -> Values:
    """`[elements]` for INFO, and `[samples]` or `[samples:elements]` for FORMAT."""
    samples, colon, elements = text.rpartition(":")
    if values.per_sample and not colon and not per_call:
        samples, elements = elements, samples
    elif colon and not (values.per_sample or per_call):
        raise QueryError(f"only FORMAT fields take [samples:values], as in [{text}]")
    values = values.picked(_are_listed(elements, expand(values.counts)[1]))
    if samples.strip() in ("", "*") or per_call:
        return values
    return replace(values, chosen=np.tile(_are_listed(samples, np.arange(shape[1])), shape[0]))


def _are_listed(text: str, indexes: Array) -> Array:
    listed = np.full(len(indexes), is_all := text.strip() in ("", "*"))
    for item in () if is_all else text.split(","):
        if not (match := _INDEXES.fullmatch(item.strip())):
            raise QueryError(f"cannot read the subscript {text!r}; write 0, 0-2, 1- or *")
        last = int(match[3] or 2**31) if match[2] else int(match[1])
        listed |= (int(match[1]) <= indexes) & (indexes <= last)
    return listed


def _summarise(summary: str, values: Values, shape: Shape, by_sample: bool) -> Values:
    owner, is_there = expand(values.counts)[0], np.asarray(values.items.is_valid())
    if values.chosen is not None:
        is_there = is_there & values.chosen[owner]
    count, per_sample = len(values), values.per_sample and by_sample
    if values.per_sample and not by_sample:
        owner, count = owner // max(shape[1], 1), shape[0]
    owner = owner[is_there]
    counts = np.bincount(owner, minlength=count)
    if summary == "COUNT":
        return Values.single(pa.array(counts), per_sample)
    numbers = as_numbers(values).filter(is_there).to_numpy()
    starts = offsets_of(counts)[:-1]
    if summary == "MEDIAN":
        ordered = np.append(numbers[np.lexsort((numbers, owner))], 0)
        result = (ordered[starts + (counts - 1).clip(0) // 2] + ordered[starts + counts // 2]) / 2
    elif summary in ("MAX", "MIN"):
        result = np.full(count, np.nan)
        (np.fmax if summary == "MAX" else np.fmin).at(result, owner, numbers)
    else:
        result = np.bincount(owner, numbers, count) / (1 if summary == "SUM" else counts.clip(1))
    if values.items.type == pa.float32():
        result = result.astype(np.float32)
    return Values.single(pa.array(result, mask=counts == 0), per_sample)


def _genotype_bases(table: Table) -> Values:
    genotypes, refs, alts = table.genotypes(), table.fixed("REF"), table.fixed("ALT")
    row = expand(genotypes.lengths)[0] // max(table.samples, 1)
    allele = allele_of(genotypes.values.astype(np.int64))
    places = np.where(allele == 0, row, len(refs) + alts.offsets[row] + allele - 1)
    is_absent = (allele < 0) | (allele > alts.counts[row])
    items = pa.concat_arrays([refs.items, alts.items]).take(pa.array(places, mask=is_absent))
    return replace(Values.of_counts(genotypes.lengths, items, True), style="BASES")
