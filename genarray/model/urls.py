"""Objects on S3, Google Cloud Storage, Azure and web servers, reached through obstore."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

if TYPE_CHECKING:
    from obstore import ObjectMeta
    from obstore.store import ObjectStore

BUCKET_SCHEMES = ("s3", "gs", "az")
SCHEMES = (*BUCKET_SCHEMES, "http", "https")


class ObjectStatus(NamedTuple):
    size: int
    modified: int  # nanoseconds
    tag: str | None

    @classmethod
    def of(cls, meta: "ObjectMeta") -> "ObjectStatus":
        return cls(meta["size"], int(meta["last_modified"].timestamp()) * 10**9, meta["e_tag"])


@dataclass(frozen=True)
class Url:
    """Its methods are named as pathlib's, and like them fail with an OSError."""

    root: str  # the scheme, and the bucket or host
    key: str

    def __str__(self) -> str:
        return f"{self.root}/{self.key}".removesuffix("/")

    def __truediv__(self, name: str) -> "Url":
        return Url(self.root, f"{self.key}/{name}".removeprefix("/"))

    @property
    def parent(self) -> "Url":
        return replace(self, key=self.key.rpartition("/")[0])

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def is_web(self) -> bool:
        return self.root.startswith("http")

    def stat(self) -> ObjectStatus:
        with self._client() as client:
            return ObjectStatus.of(client.head(self._path))

    def is_file(self) -> bool:
        try:
            return bool(self.key and self.stat())
        except FileNotFoundError:
            return False

    def is_dir(self) -> bool:
        return not self.is_web and bool(self.names())

    def exists(self) -> bool:
        return self.is_file() or self.is_dir()

    def read_bytes(self) -> bytes:
        with self._client() as client:
            return bytes(client.get(self._path).bytes())

    def read_range(self, start: int, stop: int) -> tuple[bytes, ObjectStatus]:
        """Also tells which version of the object the bytes are from."""
        with self._client() as client:
            answer = client.get(self._path, options={"range": (start, stop)})
            status = ObjectStatus.of(answer.meta)
            return bytes(answer.bytes()), status

    def read_ranges(self, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
        starts, stops = zip(*ranges, strict=True)
        with self._client() as client:
            return list(map(bytes, client.get_ranges(self._path, starts=starts, ends=stops)))

    def write_bytes(self, content: bytes) -> None:
        with self._client() as client:
            client.put(self._path, content, use_multipart=False)

    def create(self, content: bytes) -> bool:
        """Write the object unless it exists."""
        from obstore.exceptions import AlreadyExistsError

        with self._client() as client:
            try:
                client.put(self._path, content, mode="create", use_multipart=False)
            except AlreadyExistsError:
                return False
        return True

    def names(self) -> list[str]:
        """Of the objects and folders directly below."""
        with self._client() as client:
            found = client.list_with_delimiter(self._path)
        paths = [*found["common_prefixes"], *(each["path"] for each in found["objects"])]
        return [path.rpartition("/")[2] for path in paths if path != self._path]

    def sizes(self) -> dict[str, int]:
        """Of every object below, by its path from here."""
        with self._client() as client:
            found = client.list(self._path).collect()
        return {each["path"][len(self._path) + 1 :]: each["size"] for each in found}

    def delete(self, names: Sequence[str]) -> None:
        """The objects of those paths from here."""
        with self._client() as client:
            client.delete([f"{self._path}/{name}" for name in names])

    @property
    def _path(self) -> str:
        return unquote(self.key) if self.is_web else self.key

    @contextmanager
    def _client(self) -> Iterator["ObjectStore"]:
        from obstore.exceptions import BaseError

        try:
            yield _client_of(self.root)
        except FileNotFoundError:
            raise FileNotFoundError(errno.ENOENT, "No such object", str(self)) from None
        except (BaseError, OSError, ValueError) as error:
            reason = " ".join(str(error).partition("Debug source")[0].split())
            raise OSError(errno.EIO, reason, str(self)) from error


@cache
def _client_of(root: str) -> "ObjectStore":
    from obstore.store import from_url

    # Plain HTTP is used only where the user's own URL or endpoint asks for it.
    options = {"allow_http": True, "timeout": timedelta(minutes=10)}
    return from_url(root, client_options=options)  # type: ignore[call-overload,no-any-return]
