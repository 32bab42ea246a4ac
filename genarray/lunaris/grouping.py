"""`GroupAsObject` and `GroupAsArray`: one record for each id."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from genarray.core.arrow import first_repeat
from genarray.core.intervals import Int64s
from genarray.export.json_text import json_list
from genarray.lunaris.columns import Column, Nested, under
from genarray.lunaris.step import Step
from genarray.lunaris.stream import OPEN, Batch, Stream

_Gather = Callable[[Batch, Int64s, int], Column]
"""From records in order of their groups, each one's group, and the number of groups."""


def group_as_object(step: Step) -> Stream:
    step.check_arguments("from", "subIdField", "groupedFields", "path")
    source = step.source()
    default = None if step.has("subIdField") else source.sub_id
    sub_id = step.field("subIdField", source.fields, default)
    fields = step.fields("groupedFields", source.fields)

    def gather(batch: Batch, groups: Int64s, count: int) -> Column:
        keys = batch.at([sub_id]).cells()
        rows = np.flatnonzero(keys.is_valid())
        keys, groups = keys.take(rows), groups[rows]
        if (at := first_repeat(groups, keys)) is not None:
            id_, key = str(batch.ids[int(rows[at])]), str(keys[at])
            raise step.error("subIdField", f"the id {id_!r} has {key!r} more than once")
        if not step.has("path") and (taken := {*keys.unique().tolist()} & {*source.core.names}):
            raise step.error("path", f"it is needed, as the sub-id {min(taken)!r} is a core field")
        members = Nested.of_fields({name: batch.at([name]) for name in fields}, len(batch))
        return Nested.of_members(np.bincount(groups, minlength=count), keys, members.take(rows))

    return _grouped(source, step.path(source.core.names) if step.has("path") else [OPEN], gather)


def group_as_array(step: Step) -> Stream:
    step.check_arguments("from", "field", "path")
    source = step.source()
    field = step.field("field", source.fields)

    def gather(batch: Batch, groups: Int64s, count: int) -> Column:
        column = batch.at([field])
        counts = np.bincount(groups[column.present], minlength=count)
        return Nested.of_json(json_list(column.json().drop_null(), counts))

    return _grouped(source, step.path(source.core.names), gather)


def _grouped(source: Stream, path: list[str], gather: _Gather) -> Stream:
    core = [name for name in source.fields if name in source.core.names]

    def group(batch: Batch) -> Batch:
        groups, firsts = batch.groups()
        order = groups.argsort(kind="stable")
        value = gather(batch.take(order), groups[order], len(firsts))
        result = replace(batch, columns={name: batch.columns[name] for name in core}).take(firsts)
        result.columns[path[0]] = under(path[1:], value)
        return result

    return replace(source.mapped(group, [*core, path[0]]), sub_id=None)
