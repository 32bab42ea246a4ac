"""What the headers of a load's sources declare, taken together."""

from collections.abc import Iterable

from genarray.core.errors import InputError
from genarray.core.fields import Field, merge_fields
from genarray.formats.vcf.header import Header
from genarray.storage.log.headers import HeaderBook

Lengths = dict[str, tuple[int | None, str]]
Sums = dict[str, dict[str, str]]
"""By contig: each MD5 sum of its bases that is stated, and a source that states it."""


class HeaderUnion:
    def __init__(self) -> None:
        self.fields: dict[str, Field] = {}
        self.own_fields: dict[str, tuple[Field, ...]] = {}
        """By origin. Equal declarations are one object."""
        self._distinct: dict[tuple[Field, ...], tuple[Field, ...]] = {}
        self.labels: dict[str, str] = {}
        self.length_keys: set[str] = set()
        self.lengths: Lengths = {}
        """Each contig's length, if any header states it, and the source that did."""
        self.md5s: Sums = {}
        self.contig_details: dict[str, str] = {}
        self.book = HeaderBook()
        self._latest_contigs: object = None

    def add(self, origin: str, header: Header) -> None:
        own = self.own_fields[origin] = self._distinct.setdefault(header.fields, header.fields)
        if own is header.fields:
            self.fields = merge_fields([*self.fields.values(), *own])
        for key, description in header.labels.items():
            self.labels.setdefault(key, description)
        self.book.add(origin, header.text)
        self.length_keys.update(header.length_keys)
        if header.contigs is not self._latest_contigs:
            self._latest_contigs = header.contigs
            self.add_contigs(origin, header.contigs.items())
            self.contig_details = header.contig_details | self.contig_details
            for name, md5 in header.md5s.items():
                self.md5s.setdefault(name, {}).setdefault(md5, origin)

    def add_contigs(self, origin: str, contigs: Iterable[tuple[str, int | None]]) -> None:
        for name, length in contigs:
            known, source = self.lengths.get(name, (None, origin))
            if known is None:
                self.lengths[name] = length, origin
            elif length not in (None, known):
                raise two_lengths(name, known, source, length, origin)


def two_sums(name: str, first: str, origin: str, second: str, path: str) -> InputError:
    return InputError(
        f"contig {name} has md5 {first} in {origin} but {second} in {path}, so its bases differ; "
        "keep files that were called against different references in different stores"
    )


def two_lengths(name: str, first: int, origin: str, second: int | None, path: str) -> InputError:
    return InputError(
        f"contig {name} has length {first} in {origin} but {second} in {path}; "
        "were they called against different references?"
    )
