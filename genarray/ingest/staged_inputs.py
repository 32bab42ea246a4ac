"""Finds a loader's files where a workflow's task has been given links to them, or copies."""

import os

from genarray.formats.files import InputFile, input_file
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


def _stand_in(path: str, outline: str) -> InputFile | None:
    """For `/a/b/c`: `a/b/c`, `b/c` or `c`.

    It must look as the file did to `init`, since many samples' files can have one name.
    """
    names = path.split("/")
    endings = ("/".join(names[first:]) for first in range(1, len(names)))
    files = (input_file(os.path.abspath(each)) for each in endings if os.path.isfile(each))
    return next((file for file in files if file.outline == outline), None)
