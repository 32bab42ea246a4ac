"""The functions of an expression, and its subscripts."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.errors import QueryError, nearest_hint
from genarray.core.genotypes import allele_of
from genarray.core.intervals import Intervals
from genarray.core.ragged import expand, offsets_of
from genarray.expression.names import Table
from genarray.expression.operators import Shape, as_numbers, as_truth, as_values
from genarray.expression.values import Operand, Truth, Values, are_chosen

_SUMMARIES = ("MAX", "MIN", "SUM", "AVG", "MEAN", "MEDIAN", "COUNT")
_OTHERS = ("ABS", "STRLEN", "N_PASS", "F_PASS", "RESOLVE")
_OPEN_END = 2**31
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
        truth = as_truth(arguments[0], shape)
        passing = np.broadcast_to(truth.by_call(), shape).sum(axis=1)
        share = (passing / max(are_chosen(truth.chosen, table.samples).sum(), 1)).astype(np.float32)
        return Values.single(pa.array(share if function == "F_PASS" else passing))
    values = as_values(arguments[0], shape)
    if values.style == "NUMERIC" and function != "STRLEN" and summary != "COUNT":
        values = values.with_items(as_numbers(values))
    if function == "ABS":
        as_numbers(values)
        widest = pa.int64() if pa.types.is_integer(values.items.type) else values.items.type
        return values.with_items(pc.abs(values.items.cast(widest)))
    if function == "STRLEN":
        if not values.is_text:
            raise QueryError(f"{name} takes text")
        return values.with_items(pc.utf8_length(values.items))
    result = _summarise(summary, values, shape, by_sample=summary != function)
    if result.per_sample:
        return replace(result, chosen=values.chosen, name=f"{summary}({values.name})")
    return result


def subscripted(values: Values, text: str, shape: Shape, per_call: bool) -> Values:
    """`[elements]` for INFO, and `[samples]` or `[samples:elements]` for FORMAT."""
    samples, colon, elements = text.rpartition(":")
    if values.per_sample and not colon and not per_call:
        samples, elements = elements, samples
    elif colon and not (values.per_sample or per_call):
        raise QueryError(f"only FORMAT fields take [samples:values], as in [{text}]")
    chosen, kept = _indexes(samples), _indexes(elements)
    if per_call and ((chosen and chosen.stop > 1) or (values.is_scalar and kept and kept.start)):
        raise QueryError(
            f"{values.name}[{text}] names another sample, but this filter tests single calls; "
            "compare samples with view or genotypes"
        )
    if chosen:
        last = chosen.starts[-1] if chosen.stop > _OPEN_END else chosen.stop - 1
        if last >= shape[1]:
            raise QueryError(f"there is no sample {last}: the {shape[1]} chosen count from 0")
    if kept:
        values = values.picked(kept.contain(expand(values.counts)[1]))
        values = replace(values, name=f"{values.name}[:{elements.strip()}]")
    return values if per_call else replace(values, chosen=chosen)


def _indexes(text: str) -> Intervals | None:
    """None for all."""
    if text.strip() in ("", "*"):
        return None
    pairs = []
    for item in text.split(","):
        match = _INDEXES.fullmatch(item.strip())
        last = -1 if not match else int(match[3] or _OPEN_END) if match[2] else int(match[1])
        if not match or last < int(match[1]):
            raise QueryError(f"cannot read the subscript {text!r}; write 0, 0-2, 1- or *")
        pairs.append((int(match[1]), last + 1))
    return Intervals.of(pairs)


def _summarise(summary: str, values: Values, shape: Shape, by_sample: bool) -> Values:
    owner, is_there = expand(values.counts)[0], np.asarray(values.items.is_valid())
    if values.chosen is not None:
        is_there = is_there & are_chosen(values.chosen, shape[1])[owner % shape[1]]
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
