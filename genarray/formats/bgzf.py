"""Compresses as bgzip does."""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import deflate

from genarray.formats.files import BGZF_EOF

_BLOCK_BYTES = 0xFF00
_LEVEL = 3


def bgzipped(texts: Iterable[bytes | bytearray]) -> Iterator[bytes]:
    yield from bgzf_blocks(texts)
    yield BGZF_EOF


def bgzf_blocks(texts: Iterable[bytes | bytearray]) -> Iterator[bytes]:
    """Without the block that ends a file, so that more can follow."""
    pending = bytearray()
    for text in texts:
        pending += text
        yield from _blocks(pending, _BLOCK_BYTES)
    yield from _blocks(pending, 1)


class BgzfFile:
    """It is open only while it is written to, so that any number can be under way."""

    def __init__(self, path: Path) -> None:
        self.path, self._pending = path, bytearray()

    def write(self, text: bytes) -> None:
        self._pending += text
        if len(self._pending) >= _BLOCK_BYTES:
            self._append(_blocks(self._pending, _BLOCK_BYTES))

    def close(self) -> None:
        self._append(bgzipped([self._pending]))

    def _append(self, blocks: Iterable[bytes]) -> None:
        with self.path.open("ab") as file:
            file.writelines(blocks)


def _blocks(pending: bytearray, least: int) -> Iterator[bytes]:
    """Takes them out of `pending`."""
    while len(pending) >= least:
        yield _block(pending[:_BLOCK_BYTES])
        del pending[:_BLOCK_BYTES]


def _block(text: bytearray) -> bytes:
    body = deflate.deflate_compress(text, _LEVEL)
    size, trailer = struct.pack("<H", len(body) + 25), (deflate.crc32(text), len(text))
    return BGZF_EOF[:16] + size + body + struct.pack("<2I", *trailer)
