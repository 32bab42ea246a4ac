"""JSON files, read so that every error and warning can name the file and the key."""

import os
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

from msgspec import Meta

from genarray.core import validation
from genarray.core.errors import ConfigError, GenarrayWarning, nearest_hint
from genarray.core.validation import BOOLEAN, INTEGER, LIST, OBJECT, Kind
from genarray.fs.locations import LocationLike, location_of

T = TypeVar("T")

_INT64_MAX = 2**63 - 1
_QUOTED_INTEGER = re.compile(r"-?[0-9]{1,30}")
_URL_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_TEXT = Kind[str](
    Annotated[str, Meta(pattern=r"\A[^\x00-\x1f\ud800-\udfff]+\Z")],
    "a string without control characters that is not empty",
)


def read_bytes(path: LocationLike) -> bytes:
    try:
        return location_of(path).read_bytes()
    except IsADirectoryError:
        raise ConfigError(f"{path}: cannot be read: it is a folder, not its loader.json") from None
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}") from error


def read_json(path: LocationLike, content: bytes | None = None) -> Any:
    """`content` is the file's, if that has been read."""
    content = read_bytes(path) if content is None else content
    return validation.decode_json(content, lambda problem: ConfigError(f"{path}: {problem}"))


def read_document(path: LocationLike, *, quiet: bool = False) -> "Node":
    """Return a file's top-level value. A quiet document gives no warnings."""
    return Node(read_json(path), Document(str(path), quiet))


@dataclass
class Document:
    """What the values of one file share."""

    origin: str
    quiet: bool = False
    working_directory: str = field(default_factory=os.getcwd)
    unknown_keys: set[str] = field(default_factory=set)
    shapes: dict[tuple[object, ...], dict[str, str]] = field(default_factory=dict)


class Keys:
    """The keys an object may have. `Keys("a", b=("c",))` knows a and b, and reads c as b."""

    def __init__(self, *names: str, **aliases: tuple[str, ...]) -> None:
        self.listed = {name: name for name in (*names, *aliases)}
        self.listed |= {alias: name for name, group in aliases.items() for alias in group}
        self.names = {_camel_case(key): name for key, name in self.listed.items()}
        self.names |= self.listed


def _camel_case(key: str) -> str:
    """The other form of a key in protobuf JSON."""
    first, *rest = key.split("_")
    return first + "".join(word[0].upper() + word[1:] for word in rest)


@dataclass(slots=True, eq=False)
class Node:
    """A JSON value and its keys. Each `as_*` method checks the type that it returns."""

    value: Any
    document: Document
    parent: "Node | None" = None
    key: str | int = ""

    @property
    def keys(self) -> list[str | int]:
        """Those that lead to it from the top of the file."""
        return [*self.parent.keys, self.key] if self.parent else []

    @property
    def key_path(self) -> str:
        return validation.key_path(self.keys)

    def error(self, problem: str) -> ConfigError:
        return ConfigError(self._located(problem))

    def mismatch(self, expected: str) -> ConfigError:
        return self.error(validation.mismatch(expected, self.value))

    def warn(self, problem: str) -> None:
        if not self.document.quiet:
            warnings.warn(self._located(problem), GenarrayWarning, stacklevel=2)

    def _located(self, problem: str) -> str:
        return ": ".join(filter(None, (self.document.origin, self.key_path, problem)))

    def child(self, key: str | int) -> "Node":
        return Node(self.value[key], self.document, self, key)

    def children(self) -> Iterator["Node"]:
        """The members of an object or the items of a list."""
        keys = self.value if isinstance(self.value, dict) else range(len(self.value))
        return map(self.child, keys)

    def as_kind(self, kind: Kind[T]) -> T:
        return kind.check(self.value, self.error)

    def as_int(self, minimum: int = 0, maximum: int | None = _INT64_MAX) -> int:
        """Protobuf JSON quotes 64-bit integers, and tools such as jq write large ones as floats."""
        # msgspec's lax mode would refuse leading zeros, and floats above 2**53.
        value = self.value
        is_quoted = isinstance(value, str) and _QUOTED_INTEGER.fullmatch(value)
        is_whole = isinstance(value, float) and value.is_integer()
        number = int(value) if is_quoted or is_whole else self.as_kind(INTEGER)
        if number < minimum:
            raise self.mismatch(f"an integer of at least {minimum}")
        if maximum is not None and number > maximum:
            raise self.mismatch(f"an integer of at most {maximum}")
        return number

    def as_text(self) -> str:
        """A string that can stand in a path or in a VCF line."""
        # A callset file may hold very many, and this test costs far less than the pattern.
        if isinstance(self.value, str) and self.value and self.value.isprintable():
            return self.value
        return self.as_kind(_TEXT)

    def as_choice(self, choices: Mapping[str, T]) -> T:
        return validation.choose(self.as_text(), choices, self.error)

    def as_path(self, *, or_url: bool = False) -> str:
        """An absolute path. As in GenomicsDB, a relative one starts at the working directory."""
        text = self.as_text()
        if text.startswith("file:///"):
            text = text.removeprefix("file://")
        elif "://" in text and _URL_SCHEME.match(text):
            if not or_url:
                raise self.error(f"expected a local path, found the URL {text!r}")
            try:
                return str(location_of(text))
            except ConfigError as error:
                raise self.error(str(error)) from None
        path = text if text[0] == "/" else os.path.join(self.document.working_directory, text)
        # Folding `link/..` away would name another file.
        return path if ".." in text else os.path.normpath(path)

    def as_list(self) -> list["Node"]:
        return [self.child(index) for index in range(len(self.as_kind(LIST)))]

    def as_one_or_many(self) -> list["Node"]:
        return self.as_list() if isinstance(self.value, list) else [self]

    def for_rank(self, rank: int) -> "Node":
        """A per-rank list's entry. One value serves all."""
        if not isinstance(self.value, list):
            return self
        index = 0 if len(self.value) == 1 else rank
        if index >= len(self.value):
            raise self.mismatch("one entry, or one for each partition")
        return self.child(index)

    def as_section(self, keys: Keys) -> "Section":
        """An object's known members. As in protobuf JSON, null stands for an absent key."""
        if None in self.as_kind(OBJECT).values():
            return Section(self, self._match_keys(keys))
        # The many entries of a large file have the same keys, which are worked out once.
        shape = (keys, *self.value)
        given = self.document.shapes.get(shape)
        if given is None:
            given = self._match_keys(keys)
            if len(given) == len(self.value):
                self.document.shapes[shape] = given
        return Section(self, given)

    def as_one_of(self, keys: Keys) -> tuple[str, "Node"]:
        """The usual name and the value of an object's only known member."""
        section = self.as_section(keys)
        if len(section.given) != 1:
            raise self.error(f"expected one of the keys {', '.join(keys.listed)}")
        [name] = section.given
        return name, section[name]

    def as_named_sections(self, keys: Keys) -> Iterator[tuple[str, "Section"]]:
        """The entries of an object keyed by name, or of a list of objects that have a `name`."""
        if not isinstance(self.value, dict | list):
            raise self.mismatch("an object keyed by name, or a list")
        for entry in self.children():
            section = entry.as_section(keys)
            is_listed = isinstance(entry.key, int)
            name = section["name"] if is_listed else Node(entry.key, self.document, self, entry.key)
            yield name.as_text(), section

    def _match_keys(self, keys: Keys) -> dict[str, str]:
        """Map the usual name of each known member to its key in this object."""
        given: dict[str, str] = {}
        for key, value in self.value.items():
            name = keys.names.get(key)
            if name is None:
                if key not in self.document.unknown_keys:
                    self.document.unknown_keys.add(key)
                    self.child(key).warn(f"unknown key, ignored{nearest_hint(key, keys.listed)}")
            elif value is not None:
                first = given.setdefault(name, key)
                if first != key and self.value[first] != value:
                    raise self.child(key).error(f"contradicts {first!r}, which is the same setting")
        return given


@dataclass(slots=True)
class Section:
    """An object's members under their usual names, however the file spelled them."""

    node: Node
    given: Mapping[str, str]

    def __contains__(self, name: str) -> bool:
        return name in self.given

    def __getitem__(self, name: str) -> Node:
        if name not in self.given:
            raise self.node.error(f"the key {name!r} is missing")
        return self.node.child(self.given[name])

    def get(self, name: str) -> Node | None:
        return self[name] if name in self.given else None

    def flag(self, name: str, *, default: bool = False) -> bool:
        return self[name].as_kind(BOOLEAN) if name in self else default

    def integer(self, name: str, *, default: int | None = None) -> int:
        """A member that is not negative. It is required unless there is a default."""
        value = self.node.value.get(self.given.get(name), default)
        # Large files hold many of these, so the usual case makes no node.
        if type(value) is int and 0 <= value <= _INT64_MAX:
            return value
        return self[name].as_int()

    def many(self, name: str) -> list[Node]:
        """The values of an optional key that takes one value or a list."""
        return self[name].as_one_or_many() if name in self else []

    def optional_path(self, name: str, rank: int, *, or_url: bool = False) -> str | None:
        """A partition's path under an optional key, where GenomicsDB takes "" for none."""
        entry = self[name].for_rank(rank) if name in self else None
        return entry.as_path(or_url=or_url) if entry and entry.value != "" else None

    def preferred(self, *names: str) -> str | None:
        """The first of several alternative keys that is present. The others get a warning."""
        present = [name for name in names if name in self]
        for name in present[1:]:
            self[name].warn(f"ignored, because {present[0]!r} is also given")
        return present[0] if present else None
