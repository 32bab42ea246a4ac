"""Inputs that have a URL, read by ranges."""

from functools import lru_cache

from genarray.core.errors import GenarrayError, InputError
from genarray.formats.files import InputFile
from genarray.fs.locations import location_of
from genarray.fs.urls import ObjectStatus, Url

_HEAD_BYTES = 2**18
_TAIL_BYTES = 2**16


def input_file(path: str) -> InputFile:
    if path.startswith("/") or not isinstance(location := location_of(path), Url):
        return InputFile(path)
    return RemoteFile(location)


class RemoteFile(InputFile):
    # A request costs far more than a read from a disk.
    read_ahead = 2**19

    def __init__(self, url: Url) -> None:
        self.path, self._url, self._status = str(url), url, url.stat()
        self.size, self.modified = self._status.size, self._status.modified

    @property
    def edition(self) -> str:
        return self._status.tag or str(self.modified)

    def read(self, offset: int, size: int) -> bytes:
        stop = min(offset + size, self.size)
        if offset >= stop:
            return b""
        # The header, the fingerprint and the index's checks all go back to the two ends.
        for first, last in (0, min(_HEAD_BYTES, self.size)), (self.size - _TAIL_BYTES, self.size):
            if 0 <= first <= offset and stop <= last:
                return _fetch_end(self._url, self._status, first, last)[
                    offset - first : stop - first
                ]
        return _fetch(self._url, self._status, offset, stop)


def _fetch(url: Url, expected: ObjectStatus, start: int, stop: int) -> bytes:
    data, status = url.read_range(start, stop)
    if status != expected:
        raise InputError(f"{url}: the file changed while it was being read")
    if len(data) != stop - start:
        raise GenarrayError(f"{url}: the server cut a read short")
    return data


_fetch_end = lru_cache(maxsize=32)(_fetch)
