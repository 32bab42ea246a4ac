"""The headers of a load's sources, as its commit keeps them."""

import gzip

import msgspec


class HeaderBook:
    """A line that many headers have is kept once, and so is a block of contig lines."""

    def __init__(self) -> None:
        self._pieces: dict[bytes, int] = {}
        self._headers: dict[str, list[int]] = {}  # by the source's path

    def add(self, path: str, text: bytes) -> None:
        first = text.find(b"\n##contig=") + 1
        stop = text.find(b"\n", text.rfind(b"\n##contig=") + 1) + 1
        pieces = [*text[:first].splitlines(True), text[first:stop], *text[stop:].splitlines(True)]
        self._headers[path] = [self._pieces.setdefault(each, len(self._pieces)) for each in pieces]

    def packed(self) -> bytes:
        return gzip.compress(msgspec.msgpack.encode([list(self._pieces), self._headers]), 1)


def unpack_headers(packed: bytes) -> dict[str, str]:
    """Each header's text, by its source's path."""
    if not packed:
        return {}
    kind = tuple[list[bytes], dict[str, list[int]]]
    pieces, headers = msgspec.msgpack.decode(gzip.decompress(packed), type=kind)
    return {
        path: b"".join(pieces[number] for number in numbers).decode(errors="replace")
        for path, numbers in headers.items()
    }
