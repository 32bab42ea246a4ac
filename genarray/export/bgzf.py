"""Compresses as bgzip does."""

import struct
from collections.abc import Iterable, Iterator

import deflate

from genarray.sources.files import BGZF_EOF

_BLOCK_BYTES = 0xFF00
_LEVEL = 3


def bgzipped(texts: Iterable[bytes | bytearray]) -> Iterator[bytes]:
    pending = bytearray()
    for text in texts:
        pending += text
        while len(pending) >= _BLOCK_BYTES:
            yield _block(pending[:_BLOCK_BYTES])
            del pending[:_BLOCK_BYTES]
    if pending:
        yield _block(pending)
    yield BGZF_EOF


def _block(text: bytearray) -> bytes:
    body = deflate.deflate_compress(text, _LEVEL)
    size, trailer = struct.pack("<H", len(body) + 25), (deflate.crc32(text), len(text))
    return BGZF_EOF[:16] + size + body + struct.pack("<2I", *trailer)
