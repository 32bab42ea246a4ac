"""`GroupAsObject` and `GroupAsArray`: one record for each id."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from genarray.core.arrow import first_repeat
from genarray.core.intervals import Int64s
from genarray.export.json_text import json_list
from genarray.lunaris.columns import Column, Nested, under
from genarray.lunaris.context import Context
from genarray.lunaris.request import Step
from genarray.lunaris.stream import OPEN, Batch, Stream

_Gather = Callable[[Batch, Int64s, int], Column]
"""From records in order of their groups, each one's group, and the number of groups."""


def group_as_object(step: Step, context: Context) -> Stream:
    step.check_arguments(["from", "subIdField", "groupedFields", "path"])
    source = context.stream(step)
    sub_id = (
        step.text("subIdField") if step.has("subIdField") or not source.sub_id else source.sub_id
    )
    step.field("subIdField", sub_id, source.fields)
    fields = step.fields("groupedFields", source.fields)

    def gather(batch: Batch, groups: Int64s, count: int) -> Column:
        keys = batch.at([sub_id]).cells()
        rows = np.flatnonzero(keys.is_valid())
        keys, groups = keys.take(rows), groups[rows]
        if (at := first_repeat(groups, keys)) is not None:
            problem = (
                f"the id {str(batch.ids[int(rows[at])])!r} has {str(keys[at])!r} more than once"
            )
            raise step.error("subIdField", problem)
        if not step.has("path") and (taken := {*keys.unique().tolist()} & {*source.core.names}):
            raise step.error("path", f"it is needed, as the sub-id {min(taken)!r} is a core field")
        members = Nested.of_fields({name: batch.at([name]) for name in fields}, len(batch))
        return Nested.of_members(np.bincount(groups, minlength=count), keys, members.take(rows))

    return _grouped(step, source, step.path("path") if step.has("path") else [OPEN], gather)


def group_as_array(step: Step, context: Context) -> Stream:
    step.check_arguments(["from", "field", "path"])
    source = context.stream(step)
    field = step.field("field", step.text("field"), source.fields)

    def gather(batch: Batch, groups: Int64s, count: int) -> Column:
        column = batch.at([field])
        counts = np.bincount(groups[column.present], minlength=count)
        return Nested.of_json(json_list(column.json().drop_null(), counts))

    return _grouped(step, source, step.path("path"), gather)


def _grouped(step: Step, source: Stream, path: list[str], gather: _Gather) -> Stream:
    core = [name for name in source.fields if name in source.core.names]
    if path[0] in core:
        raise step.error("path", f"{path[0]} is a core field")

    def group(batch: Batch) -> Batch:
        groups, firsts = batch.groups()
        order = groups.argsort(kind="stable")
        value = gather(batch.take(order), groups[order], len(firsts))
        result = replace(batch, columns={name: batch.columns[name] for name in core}).take(firsts)
        result.columns[path[0]] = under(path[1:], value)
        return result

    return replace(source.mapped(group, [*core, path[0]]), sub_id=None)
