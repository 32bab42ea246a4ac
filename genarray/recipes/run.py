"""Checks a whole recipe, and then runs its writers."""

import os
from collections.abc import Callable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from genarray.export.bgzf import bgzipped
from genarray.export.output import write_text
from genarray.model.errors import RecipeError, nearest_hint
from genarray.model.places import Named, place_of
from genarray.model.sizes import DEFAULT_SIZES, Sizes
from genarray.recipes import cohort, files, filters, grouping, joins, writers
from genarray.recipes.context import Access, Context, blaming
from genarray.recipes.request import Step, decode_request, parse_request
from genarray.recipes.stream import Stream, Table
from genarray.recipes.writers import Writer

_TOOLS: dict[str, Callable[[Step, Context], Stream | Table | Writer]] = {
    "IndexedRecordReader": files.indexed_record_reader,
    "LoadTSVTable": files.load_tsv_table,
    "StoreVariantsReader": cohort.store_variants_reader,
    "StoreCallsReader": cohort.store_calls_reader,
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


def run_recipe(request: Mapping[str, Any] | Named, *, _sizes: Sizes = DEFAULT_SIZES) -> None:
    """Run a request, or that in a JSON file, as `genarray batch` does."""
    if not isinstance(request, Mapping):
        request = decode_request(place_of(request).read_bytes())
    found, inputs = plan(request, Access(sizes=_sizes))
    taken = {os.path.realpath(path) for path in inputs}
    for writer in (writer for writer in found if writer.file not in (None, "-")):
        path = os.path.realpath(writer.file or "")
        if path in taken:
            raise writer.step.error("file", "the recipe also reads or writes that file")
        if not os.path.isdir(os.path.dirname(path)) or os.path.isdir(path):
            raise writer.step.error("file", "expected a file in a local folder that exists")
        taken.add(path)
    for writer in found:
        if writer.file is None:
            write_text(writer.texts(), None)
        else:
            is_packed = writer.file.lower().endswith((".gz", ".bgz"))
            with blaming(writer.step, "file"):
                write_text(bgzipped(writer.texts()) if is_packed else writer.texts(), writer.file)


def plan(request: object, access: Access) -> tuple[list[Writer], set[str]]:
    """Its writers, and the files that it reads. Only their headers and indexes are read now."""
    parsed = parse_request(request)
    steps, context = parsed.steps, Context(parsed.regions, access)
    for step in steps.values():
        if (tool := step.text("tool")) not in _TOOLS:
            hint = nearest_hint(tool, _TOOLS) or f"; one is {', '.join(_TOOLS)}"
            raise step.error("tool", f"there is no tool {tool!r}{hint}")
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
        for name in (
            each
            for each in (value if isinstance(value, list) else [value])
            if isinstance(each, str)
        ):
            if name not in steps:
                raise step.error(argument, f"there is no step {name!r}{nearest_hint(name, steps)}")
            if steps[name].text("tool").endswith("Writer"):
                raise step.error(argument, f"{name!r} is a writer, which gives no records")
            names.append(name)
    return names
