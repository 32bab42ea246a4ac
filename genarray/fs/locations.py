"""Where a file or a workspace is: a path or a URL."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from genarray.core.errors import ConfigError, StoreError
from genarray.fs.urls import SCHEMES, Url

Location = Path | Url
LocationLike = str | os.PathLike[str] | Url

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://([^/]*)(.*)", re.S)


def location_of(named: LocationLike) -> Location:
    """A relative path starts at the working directory."""
    if isinstance(named, Url):
        return named
    text = re.sub(r"^file://(?=/)", "", os.fspath(named))
    if re.match(rf"({'|'.join(SCHEMES)}):/(?!/)", text, re.I):
        raise ConfigError(f"{text}: a URL has two slashes after its scheme")
    if not (match := _URL.fullmatch(text)):
        # Folding `link/..` away would name another file.
        return Path(text).absolute() if ".." in text else Path(os.path.abspath(text))
    scheme, host, key = match[1].lower(), match[2], match[3].strip("/")
    if scheme not in SCHEMES or not host:
        raise ConfigError(f"{text}: a URL must start with {'://, '.join(SCHEMES)}:// and a host")
    if scheme.startswith("http") and ("@" in host or "?" in key):
        raise ConfigError(
            f"the URL of {key.partition('?')[0]} has a password or a query, which the store's log "
            "would keep; use the bucket's own URL, with its keys in the environment"
        )
    return Url(f"{scheme}://{host}", key)


def listed_locations(named: LocationLike | Iterable[LocationLike]) -> list[Location]:
    """Of one, or of any number."""
    if isinstance(named, str | os.PathLike | Url):
        return [location_of(named)]
    return [location_of(each) for each in named]


def store_location(store: LocationLike) -> Location:
    location = location_of(store)
    if isinstance(location, Url) and location.is_web and not location.name.endswith(".json"):
        raise StoreError(f"{store}: a store is a folder, or is on s3://, gs:// or az://")
    return location
