"""Knows a file that a store already has, whatever the file or its sample is now called."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable

from genarray.formats.files import InputFile
from genarray.formats.region_reader import whole_body
from genarray.formats.vcf.header import Header
from genarray.storage.log.entries import LoadCallset, Source

_OPENING_BYTES = 2**15
NO_RECORDS = "-"


def opening_of(file: InputFile, header: Header) -> str:
    """A digest of the samples and the first records, which copying and compressing do not change.

    If those are not all the records, a slash and the file's size follow.
    """
    text = b""
    for piece in whole_body(file, header).pieces:
        if len(text := text + piece.text) > _OPENING_BYTES:
            break
    if not text.strip():
        return NO_RECORDS
    digest = hashlib.sha256("\t".join(header.samples).encode() + b"\n" + text[:_OPENING_BYTES])
    return digest.hexdigest()[:24] + f"/{file.size}" * (len(text) > _OPENING_BYTES)


class Namings:
    """The names that the columns of some files have been given, each with its file's path."""

    def __init__(self, held: Iterable[tuple[LoadCallset, Source]] = ()) -> None:
        self._names: defaultdict[tuple[str, int], dict[str, str]] = defaultdict(dict)
        for callset, source in held:
            self.add(source, callset.index_in_file, callset.name)

    def add(self, source: Source, index: int, name: str) -> None:
        if source.kind == "vcf":
            for mark in _marks(source, loosely=True):
                self._names[mark, index].setdefault(name, source.path)

    def of(self, source: Source, index: int, loosely: bool = False) -> dict[str, str]:
        """Those of that file and its copies; `loosely`, of any file that begins as it does."""
        found = (self._names.get((mark, index), {}) for mark in _marks(source, loosely))
        return {name: path for each in found for name, path in each.items()}


def _marks(source: Source, loosely: bool) -> list[str]:
    if source.opening == NO_RECORDS:  # two people's files can then be the same, byte for byte
        return [f"{source.fingerprint} {source.path}"]
    start = source.opening.partition("/")[0] * loosely
    return [mark for mark in (source.fingerprint, source.opening, start) if mark]
