"""The headers of a load's sources, as its commit keeps them."""

import gzip
import re
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from functools import cache

import msgspec
import numpy as np

from genarray.formats.vcf.header import contig_block
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Begin, Load

_FIELD_LINE = re.compile(rb"^##(?:INFO|FORMAT)=.*\n", re.M)
_MANY_SAMPLES = 100


class HeaderBook:
    """A line that many headers have is kept once, and so is a block of contig lines."""

    def __init__(self) -> None:
        self._pieces: dict[bytes, int] = {}
        self._headers: dict[str, list[int]] = {}  # by the source's path

    def add(self, path: str, text: bytes) -> None:
        first, stop = contig_block(text)
        pieces = [*text[:first].splitlines(True), text[first:stop], *text[stop:].splitlines(True)]
        self._headers[path] = [self._pieces.setdefault(each, len(self._pieces)) for each in pieces]

    def packed(self, load: Load) -> bytes:
        """A long list of samples that is just the names of a source's callsets is left to those."""
        pieces = list(self._pieces)
        wide = np.flatnonzero(np.bincount(load.callsets.source_of) >= _MANY_SAMPLES).tolist()
        headers = dict(self._headers)
        for source in wide:
            path, names = load.sources[source].path, _sample_columns(load, source)
            last = headers.get(path, [-1])[-1]  # negative too if another source of the path took it
            if last >= 0 and (line := pieces[last]).endswith(names):
                pieces.append(line.removesuffix(names))
                headers[path] = [*headers[path][:-1], len(pieces) - 1, ~source]
        used = {number for numbers in headers.values() for number in numbers}
        pieces = [piece if number in used else b"" for number, piece in enumerate(pieces)]
        return gzip.compress(msgspec.msgpack.encode([pieces, headers]), 1)


def _sample_columns(load: Load, source: int) -> bytes:
    first, stop = load.callsets.source_of.searchsorted([source, source + 1])
    return "\t".join(["", *load.callsets.names.between(first, stop).texts()]).encode() + b"\n"


def _unpacked(packed: bytes) -> tuple[list[bytes], dict[str, list[int]]]:
    kind = tuple[list[bytes], dict[str, list[int]]]
    return msgspec.msgpack.decode(gzip.decompress(packed), type=kind)


def field_lines(piece: bytes) -> bytes:
    """Those of a piece of a header that declare fields."""
    return b"".join(_FIELD_LINE.findall(piece))


def unpack_headers(
    begin: Begin, paths: Container[str] | None = None, kept: Callable[[bytes], bytes] = bytes
) -> dict[str, bytes]:
    """What is `kept` of each header's text, by its source's path."""
    listed, text_of = _header_reader(begin, kept)
    return {path: text_of(path) for path in listed if paths is None or path in paths}


def _header_reader(
    begin: Begin, kept: Callable[[bytes], bytes]
) -> tuple[Collection[str], Callable[[str], bytes]]:
    """The paths that have a header, and a function that puts one together."""
    pieces, headers = _unpacked(begin.headers) if begin.headers else ([], {})
    kept_pieces = list(map(kept, pieces))

    def text_of(path: str) -> bytes:
        numbers, last = headers[path], b""
        if numbers[-1] < 0:
            *numbers, start, source = numbers
            last = kept(pieces[start] + _sample_columns(begin.load, ~source))
        return b"".join(kept_pieces[number] for number in numbers) + last

    return headers.keys(), text_of


class HeaderFinder:
    """A merged load has no headers of its own, so the log is searched as far as need be."""

    def __init__(self, logs: Iterable[Log]) -> None:
        self._locations: dict[str, tuple[Log, int, str]] = {}
        self._unread: list[tuple[Log, int]] = []  # the likeliest last
        for log in logs:
            began = {*log.state.began.values()}
            numbers = sorted(range(1, log.state.commit + 1), key=began.__contains__)
            self._unread += [(log, number) for number in numbers]

    def _locate(self, fingerprint: str) -> tuple[Log, int, str]:
        while fingerprint not in self._locations:
            log, number = self._unread.pop()
            for begin in log.files.begins(number):
                paths, fingerprints, *_ = begin.load.sources.columns
                for each, path in zip(fingerprints.texts(), paths.texts(), strict=True):
                    self._locations.setdefault(each, (log, number, path))
        return self._locations[fingerprint]

    def headers(
        self, fingerprints: Iterable[str], kept: Callable[[bytes], bytes] = bytes
    ) -> dict[str, bytes]:
        """By fingerprint. A source that had no header has an empty one."""
        wanted = list(fingerprints)
        return dict(zip(wanted, self.each_header(wanted, kept), strict=True))

    def each_header(
        self, fingerprints: Iterable[str], kept: Callable[[bytes], bytes] = bytes
    ) -> Iterator[bytes]:
        """One at a time, since each may have thousands of lines."""
        readers = cache(lambda log, n: [_header_reader(e, kept) for e in log.files.begins(n)])
        for log, number, path in map(self._locate, fingerprints):
            found = (text_of(path) for listed, text_of in readers(log, number) if path in listed)
            yield next(found, b"")

    def contig_blocks(self, fingerprints: Iterable[str]) -> set[bytes]:
        """The distinct blocks of contig lines that the loads of those sources have."""
        commits = {self._locate(each)[:2] for each in fingerprints}
        packed = (begin.headers for log, number in commits for begin in log.files.begins(number))
        pieces = (piece for each in packed if each for piece in _unpacked(each)[0])
        return {piece for piece in pieces if piece.startswith(b"##contig=")}
