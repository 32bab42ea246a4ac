"""Checks what users write: configuration files, recipes and a route's parameters.

msgspec decides whether a value fits. The caller's `fail` adds the file, step or parameter.
"""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from genarray.core.errors import abridged, nearest_hint

T = TypeVar("T")
Fail = Callable[[str], Exception]
"""Makes the error for a problem."""


@dataclass(frozen=True)
class Kind(Generic[T]):
    """A type for `msgspec.convert`, and the words for it in a message."""

    type: Any
    words: str

    def check(self, value: Any, fail: Fail) -> T:
        try:
            checked: T = value if type(value) is self.type else msgspec.convert(value, self.type)
        except (msgspec.ValidationError, UnicodeError):  # the latter for a lone surrogate
            raise fail(mismatch(self.words, value)) from None
        return checked


BOOLEAN = Kind[bool](bool, "true or false")
INTEGER = Kind[int](int, "an integer")
NUMBER = Kind[int | float](int | float, "a number")
STRING = Kind[str](str, "a string")
STRINGS = Kind[list[str]](list[str], "a list of strings")
LIST = Kind[list[Any]](list, "a list")
OBJECT = Kind[dict[str, Any]](dict, "an object")


def mismatch(expected: str, value: object) -> str:
    try:
        text = json.dumps(value)
    except RecursionError:
        text = "JSON that is nested too deeply"
    return f"expected {expected}, found {text if len(text) <= 80 else text[:77] + '...'}"


def choose(word: str, choices: Mapping[str, T], fail: Fail) -> T:
    """Look a word up, whatever its case."""
    for name, choice in choices.items():
        if name.lower() == word.lower():
            return choice
    raise fail(mismatch(f"one of {', '.join(choices)}", word) + nearest_hint(word, choices))


def names_hint(name: str, known: Collection[str]) -> str:
    """For a name that is not known: the nearest that is, or else all of them."""
    return nearest_hint(name, known) or f"; there are {abridged(known, 30) or 'none'}"


def key_path(keys: Iterable[str | int]) -> str:
    """For example `column_partitions[1].begin`."""
    steps = (f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
    return "".join(steps).removeprefix(".")


def decode_json(content: bytes, fail: Fail) -> Any:
    """A key given twice is an error, because one value would be lost. msgspec cannot tell."""
    repeats: list[tuple[dict[str, Any], str]] = []

    def build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            repeats.append((members, key))
        return members

    try:
        decoded = json.loads(content.decode("utf-8-sig"), object_pairs_hook=build_object)
    except json.JSONDecodeError as error:
        position = f"line {error.lineno}, column {error.colno}"
        raise fail(f"{position}: not valid JSON: {error.msg}") from error
    except ValueError as error:
        raise fail(f"not JSON in UTF-8: {error}") from error
    except RecursionError:
        raise fail("the JSON is nested too deeply") from None
    if repeats:
        # An earlier repeat may lie inside a value that a later one replaced.
        members, key = repeats[-1]
        problem = f"the key {key!r} is given more than once"
        raise fail(f"{path}: {problem}" if (path := _path_to(members, decoded)) else problem)
    return decoded


def _path_to(target: object, value: object) -> str:
    """Searches with a stack, because JSON may nest as deeply as Python can recurse."""
    keys: list[str | int] = []
    pending: list[tuple[int, str | int, object]] = []
    while value is not target:
        if isinstance(value, dict | list):
            members = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [(len(keys), key, member) for key, member in members]
        depth, key, value = pending.pop()
        keys[depth:] = [key]
    return key_path(keys)
