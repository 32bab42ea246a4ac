"""Output files that appear whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def whole_file(name: str) -> Iterator[BinaryIO]:
    path = Path(name)
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        # A device or a pipe cannot be replaced, and a bad path should be named in the error.
        with path.open("wb") as file:
            yield file
        return
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".{uuid.uuid4().hex}")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
