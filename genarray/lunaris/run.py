"""`batch`: runs a recipe's writers."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from genarray.export.output import write_by_suffix
from genarray.fs.locations import LocationLike, location_of
from genarray.lunaris.context import Access, blaming
from genarray.lunaris.plan import plan
from genarray.lunaris.request import decode_request
from genarray.runtime.tuning import DEFAULT_TUNING, Tuning


def run_recipe(
    request: Mapping[str, Any] | LocationLike, *, _tuning: Tuning = DEFAULT_TUNING
) -> None:
    """Run a request, or that in a JSON file, as `genarray batch` does."""
    if not isinstance(request, Mapping):
        request = decode_request(location_of(request).read_bytes())
    found, inputs = plan(request, Access(tuning=_tuning))
    taken = {os.path.realpath(path) for path in inputs}
    for writer in (writer for writer in found if writer.file not in (None, "-")):
        path = os.path.realpath(writer.file or "")
        if path in taken:
            raise writer.step.error("file", "the recipe also reads or writes that file")
        if not os.path.isdir(os.path.dirname(path)) or os.path.isdir(path):
            raise writer.step.error("file", "expected a file in a local folder that exists")
        taken.add(path)
    for writer in found:
        with blaming(writer.step, "file") if writer.file is not None else nullcontext():
            write_by_suffix(writer.texts(), writer.file)
