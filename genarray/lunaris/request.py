"""A request's JSON, whose every mistake is named by its step and argument."""

import json
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from genarray.core.errors import ConfigError, GenarrayWarning, RecipeError, abridged, nearest_hint
from genarray.core.intervals import Intervals
from genarray.genomicsdb.config.document import decode_json

MAX_STEPS, MAX_REGIONS, MAX_PATH = 100, 100_000, 16
_FURTHEST = 2**60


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
            hint = nearest_hint(name, known) or f"; it has {abridged(known)}"
            raise self.error(name, f"{self.arguments['tool']} has no such argument{hint}")

    def has(self, argument: str) -> bool:
        return self.arguments.get(argument) is not None

    def value(self, argument: str, kind: Any, description: str) -> Any:
        if not self.has(argument):
            raise self.error(argument, "it is required")
        if not isinstance(value := self.arguments[argument], kind):
            raise self.error(argument, f"expected {description}, not {str(value)[:60]}")
        return value

    def text(self, argument: str) -> str:
        return str(self.value(argument, str, "a string"))

    def optional_text(self, argument: str) -> str | None:
        return self.text(argument) if self.has(argument) else None

    def texts(self, argument: str) -> list[str]:
        values: list[str] = self.value(argument, list, "a list of strings")
        if not all(isinstance(each, str) for each in values):
            raise self.error(argument, "expected a list of strings")
        return values

    def path(self, argument: str) -> list[str]:
        keys = self.text(argument).split("/")
        if not all(keys) or len(keys) > MAX_PATH:
            raise self.error(argument, f"expected 1 to {MAX_PATH} keys, joined by /")
        return keys

    def field(self, argument: str, name: str, known: Collection[str]) -> str:
        """The empty name among the known ones stands for any."""
        if not name or not (name in known or "" in known):
            hint = nearest_hint(name, known) or f"; there are {abridged(known, 30)}"
            raise self.error(argument, f"there is no field {name!r}{hint}")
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
    try:
        return decode_json(content, "the request")
    except ConfigError as error:
        raise RecipeError(str(error)) from None


def parse_request(request: object) -> Request:
    keys = {"id": str, "regions": dict, "recipe": dict}
    if not isinstance(request, dict):
        raise RecipeError("a request is an object with id, regions and recipe")
    try:
        json.dumps(request, ensure_ascii=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise RecipeError(f"the request must be plain JSON in Unicode: {error}") from None
    for key, kind in keys.items():
        if not isinstance(request.get(key), kind):
            raise RecipeError(
                f"the request needs {key!r}, {'a string' if kind is str else 'an object'}"
            )
    if len(recipe := request["recipe"]) > MAX_STEPS:
        raise RecipeError(f"a recipe may have at most {MAX_STEPS} steps")
    for name, arguments in recipe.items():
        if not isinstance(arguments, dict):
            raise RecipeError(f"step {name!r}: expected an object with a tool and its arguments")
    lists = request["regions"]
    if not all(isinstance(each, list) for each in lists.values()):
        raise RecipeError("regions has a list for each chromosome")
    if sum(max(len(each), 1) for each in lists.values()) > MAX_REGIONS:
        raise RecipeError(f"a request may have at most {MAX_REGIONS:,} regions")
    regions = {name: Intervals.of(_bounds(name, r) for r in each) for name, each in lists.items()}
    steps = {name: Step(name, arguments) for name, arguments in recipe.items()}
    return Request({name: each for name, each in regions.items() if each}, steps)


def _bounds(chromosome: str, region: object) -> tuple[int, int]:
    if isinstance(region, dict) and region.keys() in ({"begin", "end"}, {"start", "end"}):
        begin, end = region.get("begin", region.get("start")), region["end"]
        if type(begin) is type(end) is int and 0 <= begin <= end:
            return min(begin, _FURTHEST), min(end, _FURTHEST)
    raise RecipeError(
        f"regions of {chromosome!r}: expected whole numbers begin (or start) and end, with "
        f"0 <= begin <= end, not {json.dumps(region)[:80]}"
    )
