"""Objects on S3, Google Cloud Storage, Azure and web servers, reached through obstore."""

import errno
import os
import re
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple, cast
from urllib.parse import unquote

from genarray.core.errors import StoreError
from genarray.fs.local import LocalPath, for_tiledb, naming_failures

if TYPE_CHECKING:
    from obstore import ObjectMeta
    from obstore.store import ObjectStore

SCHEMES = ("s3", "gs", "az", "http", "https")

# obstore retries nothing that began three minutes ago, so a stalled request must fail sooner.
_SILENCE = timedelta(seconds=45)
# An upload counts as silence, so one above this size has only the limit on a whole request.
_SMALL_UPLOAD_BYTES = 2**20
_CREATE_PAUSES = (0.05, 0.2, 0.5, 1, 2, 4)
_JOINED_GAP_BYTES = 2**20
_PART_BYTES, _PARTS_AT_ONCE = 2**23, 4

_exclusive_buckets: set[str] = set()


class ObjectStatus(NamedTuple):
    size: int
    modified: int  # nanoseconds
    tag: str | None

    @classmethod
    def of(cls, meta: "ObjectMeta") -> "ObjectStatus":
        return cls(meta["size"], int(meta["last_modified"].timestamp()) * 10**9, meta["e_tag"])


@dataclass(frozen=True)
class Url:
    """Has some of pathlib's methods, and is its own `Backend`. All fail with an OSError."""

    root: str  # the scheme, and the bucket or host
    key: str

    def __str__(self) -> str:
        return f"{self.root}/{self.key}".removesuffix("/")

    def __truediv__(self, name: str) -> "Url":
        return replace(self, key=f"{self.key}/{name}".removeprefix("/"))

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

    def read_ranges(self, name: str, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
        # obstore would join near ones itself, but it panics if the object ends before one of them.
        groups = [[ranges[0]]]
        for start, stop in ranges[1:]:
            if start - groups[-1][-1][1] > _JOINED_GAP_BYTES:
                groups.append([])
            groups[-1].append((start, stop))
        starts, stops = [group[0][0] for group in groups], [group[-1][1] for group in groups]
        file = self / name
        with file._client() as client:
            found = client.get_ranges(file._path, starts=starts, ends=stops, coalesce=0)
        return [
            bytes(memoryview(data)[start - first : stop - first])
            for group, first, data in zip(groups, starts, found, strict=True)
            for start, stop in group
        ]

    def write_bytes(self, content: bytes) -> None:
        with self._client(len(content)) as client:
            client.put(self._path, content, use_multipart=False)

    overwrite = write_bytes

    def create(self, content: bytes) -> bool:
        if self.root not in _exclusive_buckets:
            self.parent._check_exclusive()
        return self._put_if_absent(content)

    def _check_exclusive(self) -> None:
        """A server that ignores the condition would let one commit overwrite another."""
        probe = self / f".{uuid.uuid4().hex}"
        overwrites = probe._put_if_absent(b"1") and probe._put_if_absent(b"2")
        with suppress(OSError):
            probe.remove_file()
        if overwrites:
            raise StoreError(
                f"{self.root} cannot hold a store: its server ignores conditional writes "
                "(If-None-Match), so two writers could lose a commit"
            )
        _exclusive_buckets.add(self.root)

    def _put_if_absent(self, content: bytes) -> bool:
        pauses = iter(_CREATE_PAUSES)
        while True:
            try:
                with self._client(len(content)) as client:
                    client.put(self._path, content, mode="create", use_multipart=False)
                return True
            except OSError as error:
                if error.errno not in (errno.EEXIST, errno.EIO):
                    raise
                # Only the object can tell. A write whose answer was lost may have been made, and
                # "exists" is also what obstore calls a rival's write that may yet fail.
                with suppress(FileNotFoundError):
                    return self.read_bytes() == content
                if (pause := next(pauses, None)) is None:
                    raise
                time.sleep(pause)

    def names(self) -> list[str]:
        return [name for names in self._below() for name in names]

    def folders(self) -> list[str]:
        return self._below()[0]

    def _below(self) -> list[list[str]]:
        """The names of the folders, and those of the objects."""
        try:
            with self._client() as client:
                found = client.list_with_delimiter(self._path)
        except FileNotFoundError:
            return [[], []]
        kinds = found["common_prefixes"], [each["path"] for each in found["objects"]]
        return [[path.rpartition("/")[2] for path in kind if path != self._path] for kind in kinds]

    def sizes(self) -> dict[str, int]:
        with self._client() as client:
            found = client.list(self._path).collect()
        # Some tools make an empty object `name/` for each folder, which obstore lists as `name`.
        folders = {self._path, *(each["path"].rpartition("/")[0] for each in found)}
        files = (each for each in found if each["size"] or each["path"] not in folders)
        return {each["path"].removeprefix(f"{self._path}/"): each["size"] for each in files}

    @contextmanager
    def new_folder(self) -> Iterator[Path]:
        with TemporaryDirectory(prefix="genarray-") as scratch:
            with naming_failures(scratch):
                yield for_tiledb(Path(scratch))
            for name in LocalPath(Path(scratch)).sizes():
                (self / name)._upload(Path(scratch, name))

    def _upload(self, file: Path) -> None:
        """A large one goes in parts, so that it is never in memory whole."""
        size = file.stat().st_size
        if size <= _PART_BYTES:
            return self.write_bytes(file.read_bytes())
        with self._client(size) as client:
            client.put(self._path, file, chunk_size=_PART_BYTES, max_concurrency=_PARTS_AT_ONCE)

    def sync_folder(self) -> None:
        """A bucket shows an object only once it is durable."""

    def remove_file(self) -> None:
        with suppress(FileNotFoundError):
            self.parent.delete([self.name])

    def remove_tree(self) -> None:
        if not (names := list(self.sizes())):
            return
        try:
            self.delete(names)
        except FileNotFoundError:  # S3 deletes what is gone; the others refuse, and stop there
            for name in names:
                (self / name).remove_file()

    def delete(self, names: Sequence[str]) -> None:
        """The objects of those paths from here."""
        with self._client() as client:
            client.delete([f"{self._path}/{name}" for name in names])

    @property
    def _path(self) -> str:
        return unquote(self.key) if self.is_web else self.key

    @contextmanager
    def _client(self, upload_bytes: int = 0) -> Iterator["ObjectStore"]:
        import obstore.exceptions  # `from` would not wait for another thread's import

        if _first_process() != os.getpid():
            # Its threads were left behind in the parent, so any request would wait for ever.
            reason = "a forked process cannot reach a URL once its parent has; spawn it instead"
            raise OSError(errno.EDEADLK, reason, str(self))
        silence = _SILENCE if upload_bytes <= _SMALL_UPLOAD_BYTES else None
        try:
            yield _client_of(self.root, silence)
        except (obstore.exceptions.BaseError, OSError, ValueError) as error:
            raise self._explained(error) from error

    def _explained(self, error: Exception) -> OSError:
        from obstore.exceptions import AlreadyExistsError

        text = " ".join(str(error).partition("Debug source")[0].split())
        if re.search("<Code>(NoSuchBucket|ContainerNotFound)<", text):
            reason = "No such bucket; check its name and the endpoint, or create it"
            return OSError(errno.ENXIO, reason, self.root)
        if isinstance(error, FileNotFoundError):
            return OSError(errno.ENOENT, "No such object", str(self))
        number = errno.EEXIST if isinstance(error, AlreadyExistsError) else errno.EIO
        if status := re.search(r"status code: (([0-9]{3})[^:]*)", text):
            message = re.search("<Message>(.*?)( RequestId:|</Message>)", text)
            text = f"the server answered {status[1]}" + (f" ({message[1]})" if message else "")
            if status[2] in ("401", "403"):
                number = errno.EACCES
                text += "" if self.is_web else "; check the keys in the environment"
        elif re.search("non-partial response|Range request not supported", text):
            text = "the server ignores Range, so the file cannot be read in parts; download it"
        elif request := re.search(r"performing \w+ (https?://[^/ ]+).*HTTP error: (.*)", text):
            text = f"no answer from {request[1]} ({request[2]})"
        return OSError(number, text, str(self))


@cache
def _first_process() -> int:
    return os.getpid()


@cache
def _client_of(root: str, silence: timedelta | None) -> "ObjectStore":
    from obstore.store import HTTPStore, from_url

    # Plain HTTP is used only where the user's own URL or endpoint asks for it.
    options = {"allow_http": True, "timeout": timedelta(minutes=10)}
    options |= {"read_timeout": silence} if silence else {}
    # `from_url` would take a host of Amazon's or Azure's for a bucket, and look for keys.
    make: Any = HTTPStore.from_url if root.startswith("http") else from_url
    return cast("ObjectStore", make(root, client_options=options))
