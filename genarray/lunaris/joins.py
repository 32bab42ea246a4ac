"""`ObjectJoiner` and `JoinWithTable`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.errors import abridged
from genarray.lunaris.columns import Column, Nested, merged, under
from genarray.lunaris.step import Step
from genarray.lunaris.stream import OPEN, Batch, Core, Stream, locus_order

MAX_READERS = 64


def object_joiner(step: Step) -> Stream:
    step.check_arguments("from")
    names = step.texts("from")
    sources = [step.source(name) for name in names]
    if not 1 <= (readers := sum(each.readers for each in sources)) <= MAX_READERS:
        raise step.error("from", f"a join must come down to between 1 and {MAX_READERS} readers")
    core = sources[0].core
    fields = _fields_of([name for each in sources for name in each.fields], core)

    def join(chromosome: str, parts: list[Batch | None]) -> Batch:
        given = [(name, part) for name, part in zip(names, parts, strict=True) if part]
        begin = np.concatenate([part.begin for _, part in given])
        end = np.concatenate([part.end for _, part in given])
        order, ids = locus_order(begin, end), pa.concat_arrays([part.ids for _, part in given])
        every = Batch(begin, end, ids, {}).take(order)
        numbers, firsts = every.groups()
        result, groups = every.take(firsts), np.empty_like(order)
        groups[order], at, columns = numbers, 0, dict[str, Column]()
        for name, part in given:
            rows, own = np.full(len(firsts), -1), groups[at : at + len(part)]
            rows[own], at = np.arange(len(part)), at + len(part)
            if len(twice := np.flatnonzero(rows[own] != np.arange(len(part)))):
                problem = f"{name!r} has the id {str(part.ids[int(twice[0])])!r} more than once"
                raise step.error("from", f"{problem}; group or filter it first")
            others = {k: c for k, c in part.columns.items() if k not in core.names}
            columns = _united(columns, {k: c.take(rows) for k, c in others.items()}, fields)
        columns |= core.columns(chromosome, result)
        return replace(result, columns={n: columns.get(n) or result.at([n]) for n in fields})

    def batches(chromosome: str) -> Iterator[Batch]:
        streams = (s.batches(chromosome) if chromosome in s.chromosomes else () for s in sources)
        examples, has_match = dict[str, str](), False
        for parts in _in_step(list(streams)):
            yield (batch := join(chromosome, parts))
            has_match |= len(batch) < sum(len(part) for part in parts if part)
            examples |= {name: str(p.ids[0]) for name, p in zip(names, parts, strict=True) if p}
        if len(examples) > 1 and not has_match:
            shown = abridged((f"{name} has {id_!r}" for name, id_ in examples.items()), 3)
            step.warn("from", f"no records join on {chromosome}; ids are compared as text: {shown}")

    chromosomes = _in_one_order(each.chromosomes for each in sources)
    return Stream(core, fields, chromosomes, batches, readers=readers)


def join_with_table(step: Step) -> Stream:
    step.check_arguments("from", "table", "idField", "path")
    source, table = step.source(), step.inputs[step.text("table")]
    if isinstance(table, Stream):
        raise step.error("table", "expected a LoadTSVTable step")
    field = step.field("idField", source.fields)
    path = step.path(source.core.names)
    fields = _fields_of([*source.fields, path[0]], source.core)

    def join(batch: Batch) -> Batch:
        keys, rows = table()
        # The batch's few keys are hashed, and not the table's many.
        asked = batch.at([field]).cells().dictionary_encode()
        found = pc.index_in(keys, asked.dictionary).fill_null(-1).to_numpy()
        places = np.full(len(asked.dictionary) + 1, -1)
        places[found[found >= 0]] = np.flatnonzero(found >= 0)
        value = under(path[1:], rows.take(places[asked.indices.fill_null(-1).to_numpy()]))
        columns = _united({path[0]: value}, batch.columns, fields)
        return replace(batch, columns={name: columns[name] for name in fields})

    return source.mapped(join, fields)


def _fields_of(names: list[str], core: Core) -> list[str]:
    """Once some fields are known only from the data, all but the core go with them."""
    return [n for n in dict.fromkeys(names) if OPEN not in names or n in (*core.names, OPEN)]


def _united(
    first: dict[str, Column], second: dict[str, Column], fields: list[str]
) -> dict[str, Column]:
    united: dict[str, Column] = {}
    for name, column in (*first.items(), *second.items()):
        if name not in fields:
            name, column = OPEN, Nested.of_fields({name: column}, len(column))
        united[name] = merged(united[name], column) if name in united else column
    return united


def _in_step(streams: Sequence[Iterable[Batch]]) -> Iterator[list[Batch | None]]:
    """The streams' records up to a position, then up to a further one, and so on."""
    iterators = [iter(each) for each in streams]
    held = [next(each, None) for each in iterators]
    while any(held):
        last, parts = min(int(each.begin[-1]) for each in held if each), list[Batch | None]()
        for number, batch in enumerate(held):
            cut = int(batch.begin.searchsorted(last, "right")) if batch else 0
            parts.append(batch and batch.between(0, cut))
            if batch:
                held[number] = batch.between(cut, len(batch)) or next(iterators[number], None)
        yield parts


def _in_one_order(orders: Iterable[list[str]]) -> list[str]:
    """Each further name goes before the first that follows it and is already placed."""
    result: list[str] = []
    for order in orders:
        places, waiting = {name: list[str]() for name in result}, list[str]()
        for name in order:
            if name in places:
                places[name], waiting = waiting, []
            else:
                waiting.append(name)
        result = [*(each for name, before in places.items() for each in (*before, name)), *waiting]
    return result
