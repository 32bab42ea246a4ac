"""A user's list, with an item on each line."""

import io
import os
import sys
from typing import BinaryIO

from genarray.core.errors import GenarrayError, refuse_url


def open_list(path: str | os.PathLike[str]) -> BinaryIO:
    """`-` is standard input. Close it, so that a second list cannot pass for empty."""
    if path not in ("-", "/dev/stdin"):
        refuse_url(path, "this list")
        return open(path, "rb")
    if not sys.stdin or sys.stdin.closed:
        raise GenarrayError("standard input can give only one list; put the other in a file")
    return sys.stdin.buffer


def read_lines(path: str | os.PathLike[str]) -> list[str]:
    """Those that are not blank, as they are."""
    try:
        with io.TextIOWrapper(open_list(path), encoding="utf-8-sig") as lines:
            return [line.removesuffix("\n") for line in lines if line.strip()]
    except UnicodeDecodeError:
        raise GenarrayError(f"{path}: not a list in UTF-8 text") from None
