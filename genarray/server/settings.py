"""What the operator lets clients reach."""

import ipaddress
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from genarray.core.errors import GenarrayError, InputError, QueryError
from genarray.fs.locations import location_of
from genarray.runtime.tuning import MIB
from genarray.scan.snapshot import Snapshot

MAX_BODY, MAX_TABLE, MAX_EXPRESSION, MAX_VALUE = MIB, 32 * MIB, 2000, 2**16
EXAMPLE = "example:"
"""Starts the name of a file that comes with the server."""


@dataclass(frozen=True)
class Settings:
    store: str | None
    root: Path  # where relative names start; it may be read only if it is allowed
    examples: Path
    allowed: Sequence[str]  # folders, and prefixes of URLs
    hosts: Sequence[str]  # further names in the Host header
    token: str | None
    host: str  # to listen on
    max_result: int

    def __post_init__(self) -> None:
        if (token := self.token) is None and not is_loopback(self.host):
            raise GenarrayError(
                f"genotypes are personal data, so serving on {self.host} needs a token: "
                "leave out --no-token"
            )
        if token is not None and not (len(token) >= 16 and token.isascii() and token.isprintable()):
            raise GenarrayError("a token must have 16 or more ASCII characters")
        if not self.root.is_dir():
            raise QueryError(f"the data root {self.root} is not a folder")

    def open_store(self, name: str | None = None) -> Snapshot:
        """Afresh for each request, which so sees the latest commit."""
        if self.store is None:
            raise QueryError("this server has no store")
        is_own = name in (None, self.store)
        if not is_own and location_of(self.root / str(name)) != location_of(self.store):
            raise QueryError("a server reads only its own store; leave the argument out")
        return Snapshot(self.store, None, None)

    def locate(self, name: str) -> str:
        """The answer never depends on whether something exists where a client may not look."""
        refusal = InputError(f"{name[:200]!r} is not under the server's data root (--data-root)")
        if ".." in PurePosixPath(name).parts or not name.isprintable():
            raise refusal
        if "://" in name:
            prefixes = (each.rstrip("/") + "/" for each in self.allowed if "://" in each)
            # A web server may decode %2e%2e, or take a backslash for a slash.
            if not name.startswith(tuple(prefixes)) or {*name} & {*"%\\?#"}:
                raise refusal
            return name
        is_example = name.startswith(EXAMPLE)
        path = (self.examples if is_example else self.root) / name.removeprefix(EXAMPLE)
        real = Path(os.path.realpath(path))
        for folder in (str(self.examples), *(each for each in self.allowed if "://" not in each)):
            is_inside = real.is_relative_to(base := os.path.realpath(folder))
            if is_inside and not any(part[0] == "." for part in real.relative_to(base).parts):
                return str(path)
        raise refusal

    def without_folders(self, message: str) -> str:
        """Where the server keeps things is the operator's business. A client's words are quoted."""
        known = {f"{self.examples}/": EXAMPLE, f"{self.root}/": ""}
        if self.store is not None:
            known[f"{location_of(self.store).parent}/"] = ""
        # Known ones first, since only they may hold spaces.
        folders = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
        pattern = rf"(?<![^\s(])(?:{folders}|/\S+/)"
        return re.sub(pattern, lambda found: known.get(found[0], ""), message)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
