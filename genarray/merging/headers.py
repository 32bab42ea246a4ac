"""The headers of a store's files, as another store may have them."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from genarray.core.names import NameFinder
from genarray.export.headers import header_columns, impersonal
from genarray.formats.vcf.header import contig_block, version_of
from genarray.formats.vcf.output_header import heading_line

_CACHED_LINES = 2**16
_NO_ONE = NameFinder(())
_FIELD_ID = re.compile(r"##(?:INFO|FORMAT|FILTER)=<(?:.*?,)??ID=([^,>]*)")
_SHORT_NAME = 3


class CarriedHeaders:
    def __init__(self, withheld: NameFinder) -> None:
        """The other store must learn none of the `withheld` names."""
        self._finder = withheld
        self._impersonal = lru_cache(_CACHED_LINES)(self._impersonal_lines)
        self._without_withheld = lru_cache(_CACHED_LINES)(self._harmless_lines)

    def whole(self, text: bytes) -> bytes:
        """Of a file that goes as it is: all but what names a withheld sample."""
        if not self._finder:
            return text
        *pieces, heading = _pieces(text)
        return b"".join(map(self._without_withheld, pieces)) + heading

    def bare(self, text: bytes, samples: Sequence[str], undeclared: Iterable[str] = ()) -> bytes:
        """Only its declarations, less the `undeclared` keys, and then those samples."""
        strangers = NameFinder({*header_columns(text)} - {*samples})
        starts = tuple(f"##{key.replace('/', '=<ID=', 1)},".encode() for key in undeclared)
        pieces = (each for each in _pieces(text)[:-1] if not each.startswith(starts))
        lines = b"".join(self._impersonal(each, strangers or _NO_ONE) for each in pieces)
        if version_of(lines) != version_of(text) or not lines:
            lines = f"##fileformat=VCFv{version_of(text)}\n".encode() + lines
        return lines + heading_line(samples).encode() + b"\n"

    def _impersonal_lines(self, piece: bytes, strangers: NameFinder) -> bytes:
        finders = self._finder, strangers
        lines = (each for each in _lines(piece) if not _is_named_after(each, finders))
        return _joined(impersonal(line, *finders) for line in lines)

    def _harmless_lines(self, piece: bytes) -> bytes:
        found_in = self._finder.found_in
        return _joined(impersonal(e, self._finder) if found_in(e) else e for e in _lines(piece))


def _is_named_after(line: str, finders: Iterable[NameFinder]) -> bool:
    """Whether it declares a field for one sample. A short name, such as AD, is a coincidence."""
    declared = _FIELD_ID.match(line)
    found = (name for each in finders if declared for name in each.found_in(declared[1]))
    return any(len(name) > _SHORT_NAME for name in found)


def _pieces(text: bytes) -> list[bytes]:
    """Its lines, but the contigs' as one, since most files have the same thousands."""
    first, stop = contig_block(text) if b"##contig=" in text else (0, 0)
    return [*text[:first].splitlines(True), text[first:stop], *text[stop:].splitlines(True)]


def _lines(piece: bytes) -> list[str]:
    return [each.decode(errors="surrogateescape") for each in piece.splitlines()]


def _joined(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines if line).encode(errors="surrogateescape")
