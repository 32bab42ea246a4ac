"""Frames data as BGZF, soundly or not."""

import zlib
from random import Random

from fuzz.mutations import mutate_binary, near, packed

_MAGIC = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0"


def block_of(data: bytes) -> bytes:
    body = zlib.compress(data, 1, wbits=-15)
    sums = packed(zlib.crc32(data), 4) + packed(len(data), 4)
    return _MAGIC + packed(len(body) + 25, 2) + body + sums


def blocks_of(data: bytes, size: int) -> list[bytes]:
    """The last is the empty one that ends a file."""
    return [block_of(data[at : at + size]) for at in [*range(0, len(data), size), len(data)]]


def misframed(rng: Random, blocks: list[bytes]) -> bytes:
    at = rng.randrange(len(blocks))
    old = blocks[at]
    match rng.randrange(8):
        case 0:
            new = old[:16] + packed(near(rng, len(old) - 1), 2) + old[18:]
        case 1:
            new = old[:-4] + packed(near(rng, int.from_bytes(old[-4:], "little")), 4)
        case 2:
            new = old * rng.choice([0, 2])
        case 3 | 4:
            new = block_of(b"") * rng.randint(1, 3) + old
        case 5:  # around the most that a block may hold
            new = old + block_of(b"\n" * (2**16 + rng.randint(-1, 1)))
        case _:
            new = mutate_binary(rng, old, rng.choice(blocks))
    return b"".join([*blocks[:at], new, *blocks[at + 1 :]])
