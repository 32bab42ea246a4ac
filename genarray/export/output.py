"""Output files that appear whole or not at all."""

import codecs
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from genarray.core.errors import GenarrayError, QueryError
from genarray.formats.bgzf import bgzipped
from genarray.formats.htslib import encode_bcf, write_index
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
    if stated not in (None, *"vzbu"):
        raise QueryError(f"output_type is v, z, b or u, not {stated!r}")
    return stated or _FORMATS.get(Path(path or "").suffix.lower(), "v")


def write_vcf(
    texts: Iterable[bytes], path: str | None, output_format: str | None, writes_index: bool
) -> None:
    output_format = format_of(path, output_format)
    with vcf_file(path, output_format, writes_index) as file:

        def write(chunks: Iterable[bytes]) -> None:
            file.writelines(bgzipped(chunks) if output_format in "zb" else chunks)

        if output_format in "bu":
            encode_bcf(texts, write)
        else:
            write(texts)


@contextmanager
def vcf_file(
    path: str | None, output_format: str, writes_index: bool, scratch: Path | None = None
) -> Iterator[BinaryIO]:
    """For bytes that are already in that format."""
    check_index(path, output_format, writes_index)
    if output_format != "v" and path in (None, "-") and not hasattr(sys.stdout, "buffer"):
        raise QueryError("only a plain VCF can be printed here; give an output file")
    with opened(path, scratch) as file:
        yield file
        file.flush()
        is_done = not writes_index or write_index(file.name, is_bcf=output_format == "b")
    if not is_done:
        raise GenarrayError(f"{path} is written, but cannot be indexed; bcftools index tells why")


def check_index(path: str | None, output_format: str, writes_index: bool) -> None:
    if writes_index and (is_stream(path) or output_format not in "zb"):
        raise QueryError("an index needs an output file that is compressed: format z or b")


def local_output(path: str) -> Path:
    if not isinstance(target := location_of(path), Path):
        raise QueryError(f"{path}: output is written to a local file; copy it from there")
    return target


@contextmanager
def opened(path: str | None, scratch: Path | None = None) -> Iterator[BinaryIO]:
    if path is None or path == "-":
        sys.stdout.flush()
        yield getattr(sys.stdout, "buffer", None) or _Printer()
        sys.stdout.flush()
    elif (target := local_output(path)).is_dir() or is_stream(path) or not target.parent.is_dir():
        with open(path, "wb") as file:  # a bad path should be named in the error
            yield file
    else:
        with published(target, path, scratch) as draft, draft.open("wb") as file:
            yield file


class _Printer(io.BytesIO):
    """For a notebook's standard output, which takes only text."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def write(self, data: Any) -> int:
        sys.stdout.write(self._decoder.decode(bytes(data)))
        return len(data)

    def writelines(self, pieces: Iterable[Any]) -> None:
        for piece in pieces:
            self.write(piece)


def is_stream(path: str | None) -> bool:
    """A device, a pipe or an open descriptor, none of which can be replaced."""
    if path is None or path == "-" or path.startswith(("/dev/stdout", "/dev/fd/", "/proc/")):
        return True
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
