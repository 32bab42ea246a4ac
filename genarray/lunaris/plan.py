"""Checks a whole recipe and connects its steps, reading no rows."""

from collections.abc import Callable, Mapping
from graphlib import CycleError, TopologicalSorter

from genarray.core.errors import RecipeError, nearest_hint
from genarray.core.validation import names_hint
from genarray.lunaris import files, filters, grouping, joins, writers
from genarray.lunaris.context import Access, Context
from genarray.lunaris.request import Step, parse_request
from genarray.lunaris.stream import Stream, Table
from genarray.lunaris.writers import Writer


def _store_reader(step: Step, context: Context) -> Stream:
    from genarray.lunaris import cohort  # a recipe on files alone need not wait for TileDB

    if step.text("tool") == "StoreCallsReader":
        return cohort.store_calls_reader(step, context)
    return cohort.store_variants_reader(step, context)


_TOOLS: dict[str, Callable[[Step, Context], Stream | Table | Writer]] = {
    "IndexedRecordReader": files.indexed_record_reader,
    "LoadTSVTable": files.load_tsv_table,
    "StoreVariantsReader": _store_reader,
    "StoreCallsReader": _store_reader,
    "RecordsFilter": filters.records_filter,
    "RecordsSimpleFilter": filters.records_filter,
    "FilterByValues": filters.filter_by_values,
    "GroupAsObject": grouping.group_as_object,
    "GroupAsArray": grouping.group_as_array,
    "ObjectJoiner": joins.object_joiner,
    "JoinRecords": joins.object_joiner,
    "JoinWithTable": joins.join_with_table,
    "TSVWriter": writers.tsv_writer,
    "JSONWriter": writers.json_writer,
}


def plan(request: object, access: Access) -> tuple[list[Writer], set[str]]:
    """Its writers, and the files that it reads. Only their headers and indexes are read now."""
    parsed = parse_request(request)
    steps, context = parsed.steps, Context(parsed.regions, access)
    for step in steps.values():
        if (tool := step.text("tool")) not in _TOOLS:
            raise step.error("tool", f"there is no tool {tool!r}{names_hint(tool, _TOOLS)}")
    inputs = {name: _inputs(step, steps) for name, step in steps.items()}
    try:
        order = list(TopologicalSorter(inputs).static_order())
    except CycleError as error:
        cycle = error.args[1]
        raise steps[cycle[0]].error(
            "from", f"the steps form a cycle: {' > '.join(cycle)}"
        ) from None
    found = {}
    for name in order:
        result = _TOOLS[steps[name].text("tool")](steps[name], context)
        if isinstance(result, Writer):
            found[name] = result
        else:
            context.results[name] = result
    used = {name for each in inputs.values() for name in each}
    if unused := [name for name in steps if name not in used and name not in found]:
        raise RecipeError(f"step {unused[0]!r}: it is no writer, and no step takes its records")
    if not found:
        raise RecipeError("the recipe has no writer")
    return [found[name] for name in steps if name in found], context.paths


def _inputs(step: Step, steps: Mapping[str, Step]) -> list[str]:
    names = []
    for argument in "from", "table":
        value = step.arguments.get(argument, [])
        listed = value if isinstance(value, list) else [value]
        for name in (each for each in listed if isinstance(each, str)):
            if name not in steps:
                raise step.error(argument, f"there is no step {name!r}{nearest_hint(name, steps)}")
            if steps[name].text("tool").endswith("Writer"):
                raise step.error(argument, f"{name!r} is a writer, which gives no records")
            names.append(name)
    return names
