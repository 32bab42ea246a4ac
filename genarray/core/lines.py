"""A user's list, with an item on each line."""

import os
from pathlib import Path

from genarray.core.errors import GenarrayError


def read_lines(path: str | os.PathLike[str]) -> list[str]:
    """Those that are not blank, as they are."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise GenarrayError(f"{path}: not a list in UTF-8 text") from None
    return [line for line in text.split("\n") if line.strip()]
