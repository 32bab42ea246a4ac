"""Knows a file that a store already has, whatever the file or its sample is now called."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from genarray.core.callsets import SAME_FILE, Callsets, Mask, Source
from genarray.core.errors import GenarrayError
from genarray.core.ragged import Ragged
from genarray.formats.files import InputFile, input_file
from genarray.formats.region_reader import whole_body
from genarray.formats.vcf.header import Header

NO_RECORDS = "-"
_COMPARED_BYTES = 2**22

Copies = dict[str, set[str]]
"""For a fingerprint, those of the other files that have the same samples and records."""


def naming_of(file: InputFile, header: Header) -> str:
    """Only files that agree in this can be copies of each other."""
    has_records = any(piece.text.strip() for piece in whole_body(file, header).pieces)
    return samples_digest(header.samples) if has_records else NO_RECORDS


def samples_digest(samples: Sequence[str]) -> str:
    return hashlib.sha256("\t".join(samples).encode()).hexdigest()[:12]


def file_of(source: Source) -> InputFile | None:
    """None if it has been moved, deleted or changed."""
    try:
        file = input_file(source.path)
        return file if file.fingerprint == source.fingerprint else None
    except (OSError, GenarrayError):
        return None


class Namings:
    """The names that the columns of some files have been given, as far as those bear on `given`."""

    def __init__(self, held: Callsets, given: Callsets, copies: Copies) -> None:
        self._copies = copies
        self._names: defaultdict[tuple[str, int], dict[tuple[str, str], Source]] = defaultdict(dict)
        self._compared: dict[tuple[str, str], bool] = {}
        held = held.where(_are_among(held, [*given.source_texts("fingerprint"), *copies]))
        held = held.where(held.are("vcf"))
        firsts = given.find_in(given, "fingerprint", "index")
        recurs = np.bincount(firsts, minlength=len(given))[firsts] > 1
        recurs |= _are_among(given, list(copies)) | given.among(held, "fingerprint", "index")
        indexes = given.indexes[recurs & ~given.among(held, *SAME_FILE)]
        self.doubtful = np.flatnonzero(recurs & np.isin(given.indexes, indexes))
        """Those of the given that may be known by another name, or may give one to another."""
        for callset, source in held.where(np.isin(held.indexes, indexes)).with_sources():
            self.add(source, callset.index_in_file, callset.name)

    def add(self, source: Source, index: int, name: str) -> None:
        if source.kind == "vcf" and source.fingerprint:
            self._names[source.fingerprint, index][name, source.path] = source

    def of(self, source: Source, index: int, name: str) -> dict[str, str]:
        """Those of that column in the file and its copies, with paths; only `name` if it is one."""
        marks = [source.fingerprint, *sorted(self._copies.get(source.fingerprint, ()))]
        found = [each for mark in marks for each in self._names.get((mark, index), {}).items()]
        if any(known == name for (known, _), _ in found):
            return {name: source.path}
        return {known: path for (known, path), other in found if self._is_same(source, other)}

    def _is_same(self, source: Source, other: Source) -> bool:
        if source.path == other.path or source.fingerprint != other.fingerprint:
            return True
        if source.naming == NO_RECORDS:  # two people's files can then be the same, byte for byte
            return False
        if (pair := (source.path, other.path)) not in self._compared:
            self._compared[pair] = not differ(file_of(source), file_of(other))
        return self._compared[pair]


def _are_among(callsets: Callsets, fingerprints: list[str]) -> Mask:
    found = callsets.sources.texts("fingerprint").find_in(Ragged.from_texts(fingerprints))
    return found[callsets.source_of] >= 0


def differ(first: InputFile | None, second: InputFile | None) -> bool:
    """A fingerprint does not see the middle of a file."""
    if not (first and second):
        return False
    offsets = range(0, first.size, _COMPARED_BYTES)
    return any(first.read(n, _COMPARED_BYTES) != second.read(n, _COMPARED_BYTES) for n in offsets)
