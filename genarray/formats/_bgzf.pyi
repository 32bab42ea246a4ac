HEADER_BYTES: int
MAX_BLOCK_BYTES: int

def block_size(data: bytes, at: int) -> int:
    """0 unless a whole BGZF header is there."""

def inflate(data: bytes, start: int, until: int, enough: int) -> tuple[bytes, int]:
    """The text of the block at `start`, and how many bytes of `data` gave it.

    The blocks that start before `until` are added, as long as the text is not `enough`. It stops
    at a block that is corrupt or cut off, and so uses 0 bytes if the first is.
    """
