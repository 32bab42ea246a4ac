from collections.abc import Callable
from typing import Any

def decode_tiles(
    data: bytes,
    bounds: list[int],
    sizes: list[int],
    decompress: Callable[[bytes, int], Any] | None,
    tiles: list[bytes],
) -> None:
    """Add each to `tiles`, until one does not hold its size. `data` begins at the first bound.

    Without `decompress`, the tiles are zlib's.
    """

def each_once(change: Callable[..., bytes], tiles: list[bytes], *arguments: int) -> list[bytes]:
    """The changed tiles. One object that comes several times is changed once."""

def running_sums(tile: bytes, item_bytes: int, lanes: int) -> bytes:
    """Of integers, of which every `lanes`th belongs to one sum."""
