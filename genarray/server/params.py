"""A request's parameters, and whether its client still waits."""

import threading
from collections.abc import Iterable, Iterator
from typing import Annotated, TypeVar

from msgspec import Meta
from starlette.datastructures import QueryParams

from genarray.core.errors import QueryError
from genarray.core.validation import Fail, Kind, choose, names_hint
from genarray.scan.request import REGION_OVERLAPS, Selection
from genarray.server.settings import MAX_EXPRESSION, MAX_VALUE, Settings

T = TypeVar("T")

SELECTING = "region", "sample", "samples_where", "min_gq", "min_dp"
"""The parameters that every route of calls takes."""


def text_of_at_most(length: int) -> Kind[str]:
    return Kind[str](Annotated[str, Meta(max_length=length)], f"at most {length:,} characters")


_TEXT, LONG_TEXT = text_of_at_most(MAX_EXPRESSION), text_of_at_most(MAX_VALUE)
_DIGITS = Kind[str](Annotated[str, Meta(pattern=r"\A\d{1,18}\Z")], "a whole number")


class AbandonedError(Exception):
    """The client has gone."""


class Asked:
    """One request's parameters. A misspelt one is refused, or it would widen the answer."""

    def __init__(self, settings: Settings, parameters: QueryParams) -> None:
        self.settings, self._parameters = settings, parameters
        self.is_abandoned = threading.Event()

    def allow(self, *names: str) -> None:
        for name in self._parameters.keys() - {*names}:
            raise QueryError(f"the route has no parameter {name!r}{names_hint(name, names)}")

    def many(self, name: str) -> list[str] | None:
        values = self._parameters.getlist(name)
        return [LONG_TEXT.check(value, _fail_in(name)) for value in values] or None

    def text(self, name: str, kind: Kind[str] = _TEXT) -> str | None:
        if len(values := self._parameters.getlist(name)) > 1:
            raise QueryError(f"{name} may be given only once")
        return kind.check(values[0], _fail_in(name)) if values else None

    def number(self, name: str) -> int | None:
        return int(digits) if (digits := self.text(name, _DIGITS)) else None

    def choice(self, name: str, *words: str) -> str:
        """By default, the first word."""
        return choose(self.text(name) or words[0], {word: word for word in words}, _fail_in(name))

    def limit(self, form: str) -> int | None:
        """A file that is saved must be whole."""
        if (limit := self.number("limit")) is not None and form != "json":
            raise QueryError("limit goes only with JSON")
        return limit

    def selection(self) -> Selection:
        regions = self.many("region")
        return Selection(
            regions and filter(None, regions),
            self.many("sample"),
            self.many("field"),
            self.text("where"),
            self.number("min_gq"),
            self.number("min_dp"),
            self.choice("regions_overlap", *REGION_OVERLAPS),
            samples_where=self.text("samples_where"),
        )

    def check(self) -> None:
        if self.is_abandoned.is_set():
            raise AbandonedError

    def checked(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            self.check()
            yield item


def _fail_in(name: str) -> Fail:
    return lambda problem: QueryError(f"{name}: {problem}")
