"""A request's query string."""

from collections.abc import Callable

from starlette.datastructures import QueryParams

from genarray.core.errors import QueryError, nearest_hint
from genarray.server.settings import MAX_EXPRESSION, Settings


class Asked:
    """One request's parameters. A misspelt one is refused, or it would widen the answer."""

    def __init__(
        self, settings: Settings, parameters: QueryParams, check: Callable[[], None]
    ) -> None:
        self.settings, self._parameters, self.check = settings, parameters, check

    def allow(self, *names: str) -> None:
        for name in self._parameters.keys() - {*names}:
            hint = nearest_hint(name, names) or f"; it has {', '.join(names) or 'none'}"
            raise QueryError(f"the route has no parameter {name!r}{hint}")

    def many(self, name: str) -> list[str] | None:
        return self._parameters.getlist(name) or None

    def text(self, name: str) -> str | None:
        if len(values := self._parameters.getlist(name)) > 1:
            raise QueryError(f"{name} may be given only once")
        if values and len(values[0]) > MAX_EXPRESSION:
            raise QueryError(f"{name} may have at most {MAX_EXPRESSION:,} characters")
        return values[0] if values else None

    def number(self, name: str) -> int | None:
        if (text := self.text(name)) is not None and not (text.isdecimal() and len(text) < 19):
            raise QueryError(f"{name} must be a whole number")
        return None if text is None else int(text)

    def format(self, *forms: str) -> str:
        if (form := (self.text("format") or forms[0]).lower()) not in forms:
            raise QueryError(f"format is one of {', '.join(forms)}")
        return form
