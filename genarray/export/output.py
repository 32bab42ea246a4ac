"""Output files that appear whole or not at all."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from genarray.core.errors import GenarrayError, QueryError
from genarray.formats.bgzf import bgzipped
from genarray.formats.htslib import write_bcf, write_index
from genarray.fs.drafts import published
from genarray.fs.locations import location_of

_FORMATS = {".gz": "z", ".bgz": "z", ".bcf": "b"}


def write_text(texts: Iterable[bytes], path: str | None) -> None:
    with opened(path) as file:
        file.writelines(texts)


def write_by_suffix(texts: Iterable[bytes], path: str | None) -> None:
    """Bgzipped if the name says so."""
    write_text(bgzipped(texts) if format_of(path, None) == "z" else texts, path)


def format_of(path: str | None, stated: str | None) -> str:
    """`v`, `z`, `b` or `u`, as in bcftools; by default, that of the path's suffix."""
    return stated or _FORMATS.get(Path(path or "").suffix.lower(), "v")


def write_vcf(
    texts: Iterable[bytes], path: str | None, output_format: str | None, writes_index: bool
) -> None:
    output_format = format_of(path, output_format)
    if writes_index and (_is_stream(path) or output_format not in "zb"):
        raise QueryError("an index needs an output file that is compressed: format z or b")
    with opened(path) as file:
        if output_format in "bu":
            write_bcf(texts, file, compresses=output_format == "b")
        else:
            file.writelines(bgzipped(texts) if output_format == "z" else texts)
        file.flush()
        is_done = not writes_index or write_index(file.name, is_bcf=output_format == "b")
    if not is_done:
        raise GenarrayError(f"{path} is written, but cannot be indexed; bcftools index tells why")


@contextmanager
def opened(path: str | None) -> Iterator[BinaryIO]:
    if path is None or path == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.flush()
    elif not isinstance(target := location_of(path), Path):
        raise QueryError(f"{path}: output is written to a local file; copy it from there")
    elif _is_stream(path) or target.is_dir() or not target.parent.is_dir():
        with open(path, "wb") as file:  # a bad path should be named in the error
            yield file
    else:
        with published(target, path) as draft, draft.open("wb") as file:
            yield file


def _is_stream(path: str | None) -> bool:
    """A device, a pipe or an open descriptor, none of which can be replaced."""
    if path is None or path == "-" or path.startswith(("/dev/stdout", "/dev/fd/", "/proc/")):
        return True
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
