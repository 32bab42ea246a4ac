"""Input files, on a disk or at a URL: their identity, and their text however it is compressed."""

import gzip
import hashlib
import io
import os
import stat
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeVar

from genarray.core.errors import GenarrayError, InputError
from genarray.formats._bgzf import HEADER_BYTES, MAX_BLOCK_BYTES, block_size, inflate
from genarray.fs.locations import location_of
from genarray.fs.urls import ObjectStatus, Url

T = TypeVar("T")

MAX_LINE_BYTES = 2**28
CACHED_BYTES = 180_000
"""Text that is still in the processor's cache when all of it has been inflated."""

_READ_BYTES = 2**17
_SAMPLED_BYTES = 2**16
_FIRSTS = 4
BGZF_EOF = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_HEAD_BYTES = 2**18
_TAIL_BYTES = 2**16


class Piece(NamedTuple):
    """Some text, and the bytes of the file that it came from."""

    text: bytes
    start: int
    stop: int


class _Window:
    """The bytes that were read last from a BGZF file."""

    def __init__(self) -> None:
        self.file: InputFile | None = None
        self.offset, self.data = 0, b""
        self.firsts: dict[int, Piece] = {}
        """Blocks at which reading began. The header and the index's checks come back to them."""


class _ThreadWindow(threading.local):
    """It belongs to no file, so that thousands can be half read and take no memory."""

    def __init__(self) -> None:
        self.window = _Window()


_OF_THREAD = _ThreadWindow()


class InputFile:
    """A file that is opened for each read, so that thousands can be in use at once."""

    index_path = ""  # if its index is not to be looked for beside it
    read_ahead = 2 * _READ_BYTES
    is_cheap_to_reread = True

    def __init__(self, path: str) -> None:
        self.path = path
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path}: not a regular file")
        self.size, self.modified = status.st_size, status.st_mtime_ns
        self.edition = str(self.modified)

    def read(self, offset: int, size: int) -> bytes:
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            data, status = os.pread(descriptor, size, offset), os.fstat(descriptor)
        finally:
            os.close(descriptor)
        if (status.st_size, status.st_mtime_ns) != (self.size, self.modified):
            raise InputError(f"{self.path}: the file changed while it was being read")
        if len(data) < min(size, self.size - offset):
            raise GenarrayError(f"{self.path}: the file system cut a read short")
        return data

    @property
    def fingerprint(self) -> str:
        """Cheap to derive, and different once the file is edited."""
        return self._digests[1]

    @property
    def outline(self) -> str:
        """Of its size and its two ends, and so the same for any copy of it."""
        return self._digests[0]

    @cached_property
    def _digests(self) -> tuple[str, str]:
        digest = hashlib.sha256(self.read(0, _SAMPLED_BYTES))
        digest.update(self.read(max(self.size - _SAMPLED_BYTES, 0), _SAMPLED_BYTES))
        digest.update(str(self.size).encode())
        outline = digest.hexdigest()[:24]
        if self.size > 2 * _SAMPLED_BYTES:
            # Only the time can tell of an edit in the middle, which was not read.
            digest.update(self.edition.encode())
        return outline, digest.hexdigest()[:24]

    @cached_property
    def is_bgzf(self) -> bool:
        return block_size(self.read(0, HEADER_BYTES), 0) > 0

    def pieces(self, in_bulk: bool = False) -> Iterator[Piece]:
        """All the file's text. A reader that means to go far takes it `in_bulk`."""
        if self.is_bgzf:
            return self.bgzf_blocks(0, self.size if in_bulk else 0)
        return self._gzip_pieces() if self.read(0, 2) == b"\x1f\x8b" else self._plain_pieces()

    def bgzf_blocks(self, offset: int, joined_until: int = 0) -> Iterator[Piece]:
        """The blocks from byte `offset` of the file on.

        After the first, those that start before byte `joined_until` come several to a piece.
        """
        return _Blocks(self, offset, joined_until)

    def check_whole(self) -> None:
        """A bgzipped file that was cut between two blocks shows no other sign of it."""
        if self.is_bgzf and self.read(max(self.size - len(BGZF_EOF), 0), 28) != BGZF_EOF:
            raise InputError(f"{self.path}: the file is cut off: it lacks BGZF's end-of-file block")

    def _plain_pieces(self) -> Iterator[Piece]:
        for offset in range(0, self.size, _READ_BYTES):
            yield Piece(
                self.read(offset, _READ_BYTES), offset, min(offset + _READ_BYTES, self.size)
            )

    def _gzip_pieces(self) -> Iterator[Piece]:
        raw, start = _Stream(self), 0
        try:
            with gzip.open(io.BufferedReader(raw, _READ_BYTES)) as stream:
                while text := stream.read(_READ_BYTES):
                    yield Piece(text, start, raw.offset)
                    start = raw.offset
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{self.path}: the file is corrupt or cut off: {error}") from None


class _Blocks(Iterator[Piece]):
    """Inflates one BGZF block after another, and keeps none."""

    def __init__(self, file: InputFile, offset: int, joined_until: int) -> None:
        self._file, self._start, self._offset = file, offset, offset
        self._joined_until = joined_until
        self._own_window = None if file.is_cheap_to_reread else _Window()

    def __next__(self) -> Piece:
        offset, window = self._offset, self._own_window or _OF_THREAD.window
        if offset >= self._file.size:
            raise StopIteration
        if window.file is not self._file:
            window.file, window.data, window.firsts = self._file, b"", {}
        if not (piece := window.firsts.get(offset)):
            piece = self._inflated(window, offset)
            if offset == self._start and not self._own_window and len(window.firsts) < _FIRSTS:
                window.firsts[offset] = piece
        self._offset = piece.stop
        return piece

    def _inflated(self, window: _Window, offset: int) -> Piece:
        file, data, at = self._file, window.data, offset - window.offset
        span = max(self._joined_until - offset, 0) if offset > self._start else 0
        goes_on = 0 <= at <= len(data)
        text, size = inflate(data, at, at + span, CACHED_BYTES) if goes_on else (b"", 0)
        if not size:
            # Little at first, since a check of the index wants only a block.
            wanted = min(max(4 * len(data) * goes_on, MAX_BLOCK_BYTES), file.read_ahead)
            data = file.read(offset, wanted)
            window.offset, window.data = offset, data
            text, size = inflate(data, 0, span, CACHED_BYTES)
        if size:
            return Piece(text, offset, offset + size)
        if _starts_other_gzip(data):
            raise InputError(
                f"{file.path}: from byte {offset} on it is gzip, but not as bgzip writes "
                "it; compress the whole file again"
            )
        raise InputError(
            f"{file.path}: the compressed block at byte {offset} is corrupt or cut off"
        )


class _Stream(io.RawIOBase):
    def __init__(self, file: InputFile) -> None:
        self._file = file
        self.offset = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._file.read(self.offset, len(buffer))
        buffer[: len(data)] = data
        self.offset += len(data)
        return len(data)


def gathered(items: Iterable[T], weigh: Callable[[T], int], size: int) -> Iterator[list[T]]:
    """In groups that weigh at least `size`, but for the last."""
    group, weight = [], 0
    for item in items:
        group.append(item)
        weight += weigh(item)
        if weight >= size:
            yield group
            group, weight = [], 0
    if weight:
        yield group


def check_line_length(origin: str, length: int) -> None:
    if length > MAX_LINE_BYTES:
        raise InputError(f"{origin}: a line is longer than {MAX_LINE_BYTES >> 20} MiB")


def _starts_other_gzip(data: bytes) -> bool:
    """Plain, or with extra subfields, as in a file that was joined from two programs' output."""
    is_whole = len(data) >= HEADER_BYTES
    return is_whole and data.startswith(b"\x1f\x8b\x08") and not block_size(data, 0)


def input_file(path: str) -> InputFile:
    if path.startswith("/") or not isinstance(location := location_of(path), Url):
        return InputFile(path)
    return RemoteFile(location)


class RemoteFile(InputFile):
    """Is read by ranges."""

    # A request costs far more than a read from a disk.
    read_ahead = 2**19
    is_cheap_to_reread = False

    def __init__(self, url: Url) -> None:
        self.path, self._url, self._status = str(url), url, url.stat()
        self.size, self.modified = self._status.size, self._status.modified
        self.edition = self._status.tag or str(self.modified)

    def read(self, offset: int, size: int) -> bytes:
        stop = min(offset + size, self.size)
        if offset >= stop:
            return b""
        # The header, the fingerprint and the index's checks all go back to the two ends.
        for first, last in (0, min(_HEAD_BYTES, self.size)), (self.size - _TAIL_BYTES, self.size):
            if 0 <= first <= offset and stop <= last:
                end = _fetch_end(self._url, self._status, first, last)
                return end[offset - first : stop - first]
        return _fetch(self._url, self._status, offset, stop)


def _fetch(url: Url, expected: ObjectStatus, start: int, stop: int) -> bytes:
    data, status = url.read_range(start, stop)
    if status != expected:
        raise InputError(f"{url}: the file changed while it was being read")
    if len(data) != stop - start:
        raise GenarrayError(f"{url}: the server cut a read short")
    return data


_fetch_end = lru_cache(maxsize=32)(_fetch)
