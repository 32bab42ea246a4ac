"""JSON files, read so that every error and warning can name the file and the key."""

import json
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from genarray.model.errors import ConfigError, GenarrayWarning, nearest_hint

T = TypeVar("T")

_INT64_MAX = 2**63 - 1
_QUOTED_INTEGER = re.compile(r"-?[0-9]{1,30}")
_UNWRITABLE_CHARACTER = re.compile(r"[\x00-\x1f\ud800-\udfff]")
_URL_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")


def read_json(path: str | os.PathLike[str]) -> Any:
    """Decode a JSON file. A key given twice is an error, because one value would be lost."""
    origin = os.fspath(path)
    repeats: list[tuple[dict[str, Any], str]] = []

    def build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            repeats.append((members, key))
        return members

    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        decoded = json.loads(text, object_pairs_hook=build_object)
    except OSError as error:
        raise ConfigError(f"{origin}: cannot be read: {error.strerror}") from error
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise ConfigError(f"{origin}: {place}: not valid JSON: {error.msg}") from error
    except ValueError as error:
        raise ConfigError(f"{origin}: not JSON in UTF-8: {error}") from error
    except RecursionError:
        raise ConfigError(f"{origin}: the JSON is nested too deeply") from None
    if repeats:
        # An earlier repeat may lie inside a value that a later one replaced.
        members, key = repeats[-1]
        nodes = Node(decoded, Document(origin)).descendants()
        holder = next(node for node in nodes if node.value is members)
        raise holder.error(f"the key {key!r} is given more than once")
    return decoded


def read_document(path: str | os.PathLike[str], *, quiet: bool = False) -> "Node":
    """Return a file's top-level value. A quiet document gives no warnings."""
    return Node(read_json(path), Document(os.fspath(path), quiet))


@dataclass
class Document:
    """What the values of one file share."""

    origin: str
    quiet: bool = False
    working_directory: str = field(default_factory=os.getcwd)
    unknown_keys: set[str] = field(default_factory=set)


class Keys:
    """The keys an object may have. `Keys("a", b=("c",))` knows a and b, and reads c as b."""

    def __init__(self, *names: str, **aliases: tuple[str, ...]) -> None:
        self.spellings = {name: name for name in (*names, *aliases)}
        self.spellings |= {alias: name for name, group in aliases.items() for alias in group}
        self.names = {_camel_case(key): name for key, name in self.spellings.items()}
        self.names |= self.spellings


def _camel_case(key: str) -> str:
    """The other spelling of a key in protobuf JSON."""
    first, *rest = key.split("_")
    return first + "".join(word[0].upper() + word[1:] for word in rest)


@dataclass(slots=True, eq=False)
class Node:
    """A JSON value and its place. Each `as_*` method checks the type that it returns."""

    value: Any
    document: Document
    parent: "Node | None" = None
    key: str | int = ""

    @property
    def key_path(self) -> str:
        """For example `column_partitions[1].begin`."""
        steps = []
        node = self
        while node.parent is not None:
            steps.append(f"[{node.key}]" if isinstance(node.key, int) else f".{node.key}")
            node = node.parent
        return "".join(reversed(steps)).removeprefix(".")

    def error(self, problem: str) -> ConfigError:
        return ConfigError(self._located(problem))

    def mismatch(self, expected: str, hint: str = "") -> ConfigError:
        return self.error(f"expected {expected}, found {_describe(self.value)}{hint}")

    def warn(self, problem: str) -> None:
        if not self.document.quiet:
            warnings.warn(self._located(problem), GenarrayWarning, stacklevel=2)

    def _located(self, problem: str) -> str:
        return ": ".join(filter(None, (self.document.origin, self.key_path, problem)))

    def children(self) -> Iterator["Node"]:
        """The members of an object or the items of a list."""
        pairs = self.value.items() if isinstance(self.value, dict) else enumerate(self.value)
        return (Node(value, self.document, self, key) for key, value in pairs)

    def descendants(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            if isinstance(node.value, dict | list):
                pending.extend(node.children())

    def as_bool(self) -> bool:
        if not isinstance(self.value, bool):
            raise self.mismatch("true or false")
        return self.value

    def as_int(self, minimum: int = 0, maximum: int | None = _INT64_MAX) -> int:
        """Protobuf JSON quotes 64-bit integers, and tools such as jq write large ones as floats."""
        value = self.value
        if type(value) is int:
            number = value
        elif (isinstance(value, str) and _QUOTED_INTEGER.fullmatch(value)) or (
            isinstance(value, float) and value.is_integer()
        ):
            number = int(value)
        else:
            raise self.mismatch("an integer")
        if number < minimum:
            raise self.mismatch(f"an integer of at least {minimum}")
        if maximum is not None and number > maximum:
            raise self.mismatch(f"an integer of at most {maximum}")
        return number

    def as_text(self) -> str:
        """A string that can stand in a path or in a VCF line."""
        if not isinstance(self.value, str) or not self.value:
            raise self.mismatch("a string that is not empty")
        if _UNWRITABLE_CHARACTER.search(self.value):
            raise self.mismatch("a string without control characters")
        return self.value

    def as_choice(self, choices: Mapping[str, T]) -> T:
        """Look a word up in `choices`, whatever its case."""
        word = self.as_text()
        for spelling, choice in choices.items():
            if spelling.lower() == word.lower():
                return choice
        raise self.mismatch(f"one of {', '.join(choices)}", nearest_hint(word, choices))

    def as_path(self) -> str:
        """An absolute path. As in GenomicsDB, a relative one starts at the working directory."""
        text = self.as_text()
        if text.startswith("file:///"):
            text = text.removeprefix("file://")
        elif _URL_SCHEME.match(text):
            raise self.error(f"URLs are not supported; expected a local path, found {text!r}")
        path = os.path.join(self.document.working_directory, text)
        # Folding `link/..` away would name another file.
        return path if ".." in text else os.path.normpath(path)

    def as_list(self) -> list["Node"]:
        if not isinstance(self.value, list):
            raise self.mismatch("a list")
        return list(self.children())

    def as_one_or_many(self) -> list["Node"]:
        return self.as_list() if isinstance(self.value, list) else [self]

    def for_place(self, place: int) -> "Node":
        """A per-rank list's entry for the partition listed at `place`. One value serves all."""
        if not isinstance(self.value, list):
            return self
        index = 0 if len(self.value) == 1 else place
        if index >= len(self.value):
            raise self.mismatch("one entry, or one for each partition")
        return Node(self.value[index], self.document, self, index)

    def as_section(self, keys: Keys) -> "Section":
        """An object's known members. As in protobuf JSON, null stands for an absent key."""
        if not isinstance(self.value, dict):
            raise self.mismatch("an object")
        members: dict[str, Node] = {}
        for key, value in self.value.items():
            member = Node(value, self.document, self, key)
            name = keys.names.get(key)
            if name is None:
                member._report_unknown(keys)
            elif value is not None:
                first = members.setdefault(name, member)
                if first is not member and first.value != value:
                    raise member.error(f"contradicts {first.key!r}, which is the same setting")
        return Section(self, members)

    def as_named_sections(self, keys: Keys) -> Iterator[tuple[str, "Section"]]:
        """The entries of an object keyed by name, or of a list of objects that have a `name`."""
        if not isinstance(self.value, dict | list):
            raise self.mismatch("an object keyed by name, or a list")
        for entry in self.children():
            section = entry.as_section(keys)
            is_listed = isinstance(entry.key, int)
            name = section["name"] if is_listed else Node(entry.key, self.document, self, entry.key)
            yield name.as_text(), section

    def _report_unknown(self, keys: Keys) -> None:
        key = str(self.key)
        if key not in self.document.unknown_keys:
            self.document.unknown_keys.add(key)
            self.warn(f"unknown key, ignored{nearest_hint(key, keys.spellings)}")


@dataclass(slots=True)
class Section:
    """An object's members under their usual names, however the file spelled them."""

    node: Node
    members: dict[str, Node]

    def __getitem__(self, name: str) -> Node:
        if name not in self.members:
            raise self.node.error(f"the key {name!r} is missing")
        return self.members[name]

    def get(self, name: str) -> Node | None:
        return self.members.get(name)

    def flag(self, name: str, *, default: bool = False) -> bool:
        member = self.members.get(name)
        return member.as_bool() if member else default

    def many(self, name: str) -> list[Node]:
        """The values of an optional key that takes one value or a list."""
        member = self.members.get(name)
        return member.as_one_or_many() if member else []

    def optional_path(self, name: str, place: int) -> str | None:
        """A partition's path under an optional key, where GenomicsDB takes "" for none."""
        member = self.members.get(name)
        entry = member and member.for_place(place)
        return entry.as_path() if entry and entry.value != "" else None

    def preferred(self, *names: str) -> str | None:
        """The first of several alternative keys that is present. The others get a warning."""
        present = [name for name in names if name in self.members]
        for name in present[1:]:
            self.members[name].warn(f"ignored, because {present[0]!r} is also given")
        return present[0] if present else None


def _describe(value: Any) -> str:
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, list):
        return f"a list of {len(value)}"
    text = json.dumps(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
