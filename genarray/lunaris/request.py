"""A request's JSON, whose every mistake is named by its step and argument."""

import json
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, TypeVar

from msgspec import Meta

from genarray.core.errors import GenarrayWarning, RecipeError, nearest_hint
from genarray.core.intervals import Intervals
from genarray.core.validation import (
    LIST,
    OBJECT,
    STRING,
    STRINGS,
    Fail,
    Kind,
    decode_json,
    mismatch,
    names_hint,
)

T = TypeVar("T")

MAX_STEPS, MAX_REGIONS, MAX_PATH = 100, 100_000, 16
_FURTHEST = 2**60


_BOUNDS = Kind[dict[str, int]](
    dict[str, Annotated[int, Meta(ge=0)]], "an object whose begin and end are whole numbers"
)


@dataclass(frozen=True)
class Step:
    name: str
    arguments: Mapping[str, Any]

    def error(self, argument: str, problem: object) -> RecipeError:
        return RecipeError(f"step {self.name!r}, argument {argument!r}: {problem}")

    def warn(self, argument: str, doubt: str) -> None:
        warnings.warn(str(self.error(argument, doubt)), GenarrayWarning, stacklevel=2)

    def check_arguments(self, known: Collection[str]) -> None:
        for name in self.arguments.keys() - {"tool", *known}:
            hint = names_hint(name, known)
            raise self.error(name, f"{self.arguments['tool']} has no such argument{hint}")

    def has(self, argument: str) -> bool:
        return self.arguments.get(argument) is not None

    def value(self, argument: str, kind: Kind[T]) -> T:
        if not self.has(argument):
            raise self.error(argument, "it is required")
        return kind.check(self.arguments[argument], partial(self.error, argument))

    def optional(self, argument: str, kind: Kind[T]) -> T | None:
        return self.value(argument, kind) if self.has(argument) else None

    def text(self, argument: str) -> str:
        return self.value(argument, STRING)

    def optional_text(self, argument: str) -> str | None:
        return self.optional(argument, STRING)

    def texts(self, argument: str) -> list[str]:
        return self.value(argument, STRINGS)

    def path(self, argument: str) -> list[str]:
        keys = self.text(argument).split("/")
        if not all(keys) or len(keys) > MAX_PATH:
            raise self.error(argument, f"expected 1 to {MAX_PATH} keys, joined by /")
        return keys

    def field(self, argument: str, name: str, known: Collection[str]) -> str:
        """The empty name among the known ones stands for any."""
        if not name or not (name in known or "" in known):
            raise self.error(argument, f"there is no field {name!r}{names_hint(name, known)}")
        return name

    def fields(self, argument: str, known: Collection[str]) -> list[str]:
        return [self.field(argument, name, known) for name in self.texts(argument)]

    def chosen_fields(self, known: list[str]) -> list[str]:
        """By default, all."""
        return self.fields("fields", known) if self.has("fields") else known

    def doubt_field(self, argument: str, name: str, known: Collection[str]) -> None:
        """A filter may name a field that no record has, but hardly on purpose."""
        if not (name in known or "" in known):
            self.warn(argument, f"no record has a field {name!r}{nearest_hint(name, known)}")


@dataclass(frozen=True)
class Request:
    regions: dict[str, Intervals]
    steps: dict[str, Step]


def decode_request(content: bytes) -> Any:
    return decode_json(content, _fail_in("the request"))


def parse_request(request: object) -> Request:
    try:
        json.dumps(request, ensure_ascii=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise RecipeError(f"the request must be plain JSON in Unicode: {error}") from None
    members = OBJECT.check(request, _fail_in("a request has id, regions and recipe"))
    STRING.check(members.get("id"), _fail_in("the request needs 'id'"))
    regions = OBJECT.check(members.get("regions"), _fail_in("the request needs 'regions'"))
    recipe = OBJECT.check(members.get("recipe"), _fail_in("the request needs 'recipe'"))
    if len(recipe) > MAX_STEPS:
        raise RecipeError(f"a recipe may have at most {MAX_STEPS} steps")
    steps = {
        name: Step(name, OBJECT.check(arguments, _fail_in(f"step {name!r}")))
        for name, arguments in recipe.items()
    }
    return Request(_parse_regions(regions), steps)


def _parse_regions(by_chromosome: dict[str, Any]) -> dict[str, Intervals]:
    regions, count = {}, 0
    for name, listed in by_chromosome.items():
        fail = _fail_in(f"regions of {name!r}")
        count += max(len(LIST.check(listed, fail)), 1)
        if count > MAX_REGIONS:
            raise RecipeError(f"a request may have at most {MAX_REGIONS:,} regions")
        regions[name] = Intervals.of(_bounds(_BOUNDS.check(each, fail), fail) for each in listed)
    return {name: each for name, each in regions.items() if each}


def _bounds(region: dict[str, int], fail: Fail) -> tuple[int, int]:
    first = "start" if "start" in region else "begin"
    if region.keys() != {first, "end"} or region[first] > region["end"]:
        raise fail(mismatch("begin (or start) and end, with begin <= end", region))
    return min(region[first], _FURTHEST), min(region["end"], _FURTHEST)


def _fail_in(part: str) -> Fail:
    return lambda problem: RecipeError(f"{part}: {problem}")
