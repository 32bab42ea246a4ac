"""Finds a loader's files where a workflow's task has been given links to them, or copies."""

import os
from collections.abc import Mapping
from dataclasses import replace

from msgspec import structs

from genarray.core.callsets import Callsets, Sources
from genarray.formats.files import InputFile, input_file
from genarray.formats.region_reader import FileSource
from genarray.formats.source import RecordSource
from genarray.fs.locations import location_of
from genarray.genomicsdb.config.known_inputs import KnownInput


def staged_input(path: str, known: KnownInput | None) -> InputFile:
    """If the path is gone, a file of that name in the working directory may stand in for it."""
    try:
        file = input_file(path)
    except FileNotFoundError:
        if not (known and (staged := _stand_in(path, known.outline))):
            raise
        file = staged
    if known and known.index:
        if location_of(known.index).exists():
            file.index_path = known.index
        elif index := _stand_in(known.index, known.index_outline):
            file.index_path = index.path
    return file


def as_staged(callsets: Callsets, sources: Mapping[int, RecordSource]) -> Callsets:
    """With the paths at which those sources are read."""
    files = ((n, each) for n, each in sources.items() if isinstance(each, FileSource))
    if not (paths := {n: each.file.path for n, each in files if each.file.path != each.origin}):
        return callsets
    numbered = enumerate(callsets.sources)
    staged = [structs.replace(each, path=paths.get(n, each.path)) for n, each in numbered]
    return replace(callsets, sources=Sources.of(staged))


def _stand_in(path: str, outline: str) -> InputFile | None:
    """For `/a/b/c`: `a/b/c`, `b/c` or `c`.

    It must look as the file did to `init`, since many samples' files can have one name.
    """
    names = path.split("/")
    endings = ("/".join(names[first:]) for first in range(1, len(names)))
    files = (input_file(os.path.abspath(each)) for each in endings if os.path.isfile(each))
    return next((file for file in files if file.outline == outline), None)
