"""Checks a whole recipe and connects its steps; `run_recipe` then runs its writers."""

import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from graphlib import CycleError, TopologicalSorter
from typing import Any

from genarray.core.errors import RecipeError, nearest_hint
from genarray.core.validation import names_hint
from genarray.export.output import write_by_suffix
from genarray.fs.locations import LocationLike, location_of
from genarray.lunaris import files, filters, grouping, joins, writers
from genarray.lunaris.request import decode_request, parse_request
from genarray.lunaris.step import Access, Step
from genarray.lunaris.stream import Stream, Table
from genarray.lunaris.writers import Writer
from genarray.runtime.tuning import DEFAULT_TUNING, Tuning


def _store_reader(step: Step) -> Stream:
    from genarray.lunaris import cohort  # slow to import, and of no use to a recipe on files

    if step.text("tool") == "StoreCallsReader":
        return cohort.store_calls_reader(step)
    return cohort.store_variants_reader(step)


_TOOLS: dict[str, Callable[[Step], Stream | Table | Writer]] = {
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


def run_recipe(
    request: Mapping[str, Any] | LocationLike, *, _tuning: Tuning = DEFAULT_TUNING
) -> None:
    """Run a Lunaris request, as `genarray batch` does.

    Args:
        request: A JSON file, or its content as a dict.

    Example:
        >>> recipe = {
        ...     "read": {"tool": "StoreVariantsReader", "store": "cohort", "fields": ["ac"]},
        ...     "write": {"tool": "TSVWriter", "from": "read", "file": "counts.tsv"},
        ... }
        >>> genarray.run_recipe({"id": "counts", "regions": ["chr20:1200"], "recipe": recipe})
        >>> open("counts.tsv").read().split()
        ['#id', 'chrom', 'pos', 'ac', 'chr20:1200:T:C', 'chr20', '1200', '1']
    """
    if not isinstance(request, Mapping):
        request = decode_request(location_of(request).read_bytes())
    taken: set[str] = set()

    def locate(name: str) -> str:
        taken.add(os.path.realpath(path := str(location_of(name))))
        return path

    found = plan(request, Access(locate, tuning=_tuning))
    for writer in (writer for writer in found if writer.file not in (None, "-")):
        path = os.path.realpath(writer.file or "")
        if path in taken:
            raise writer.step.error("file", "the recipe also reads or writes that file")
        if not os.path.isdir(os.path.dirname(path)) or os.path.isdir(path):
            raise writer.step.error("file", "expected a file in a local folder that exists")
        taken.add(path)
    for writer in found:
        with writer.step.blaming("file") if writer.file is not None else nullcontext():
            write_by_suffix(writer.texts(), writer.file)


def plan(request: object, access: Access) -> list[Writer]:
    """Its writers. Only the files' headers and indexes are read now."""
    steps = parse_request(request, access)
    for step in steps.values():
        if (tool := step.text("tool")) not in _TOOLS:
            raise step.error("tool", f"there is no tool {tool!r}{names_hint(tool, _TOOLS)}")
    inputs = {name: _inputs(step, steps) for name, step in steps.items()}
    try:
        order = list(TopologicalSorter(inputs).static_order())
    except CycleError as error:
        cycle = error.args[1]
        problem = f"the steps form a cycle: {' > '.join(cycle)}"
        raise steps[cycle[0]].error("from", problem) from None
    results: dict[str, Any] = {}
    for name in order:
        steps[name].inputs.update({each: results[each] for each in inputs[name]})
        results[name] = _TOOLS[steps[name].text("tool")](steps[name])
    found = {name: results[name] for name in steps if isinstance(results[name], Writer)}
    used = {name for each in inputs.values() for name in each}
    if unused := [name for name in steps if name not in used and name not in found]:
        raise RecipeError(f"step {unused[0]!r}: it is no writer, and no step takes its records")
    if not found:
        raise RecipeError("the recipe has no writer")
    return list(found.values())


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
