"""A recipe's step, whose every mistake is named by the step and its argument."""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from genarray.core.errors import GenarrayError, GenarrayWarning, RecipeError, nearest_hint
from genarray.core.intervals import Intervals
from genarray.core.validation import STRING, STRINGS, Kind, names_hint
from genarray.lunaris.stream import OPEN, Stream, Table
from genarray.runtime.tuning import DEFAULT_TUNING, MIB, Tuning

if TYPE_CHECKING:
    from genarray.scan.snapshot import Snapshot

T = TypeVar("T")

MAX_PATH = 16


@dataclass(frozen=True)
class Access:
    """What steps may reach. A server narrows it."""

    locate: Callable[[str], str]
    open_store: Callable[[str | None], "Snapshot"] | None = None
    """By default, a step may name any store."""
    table_bytes: int = 256 * MIB
    on_read: Callable[[], None] = lambda: None
    """Called before each batch is read. It may raise, to stop the work."""
    tuning: Tuning = DEFAULT_TUNING


@dataclass(frozen=True)
class Step:
    name: str
    arguments: Mapping[str, Any]
    regions: dict[str, Intervals]
    access: Access
    inputs: dict[str, Stream | Table] = field(default_factory=dict)  # by their steps' names

    def error(self, argument: str, problem: object) -> RecipeError:
        return RecipeError(f"step {self.name!r}, argument {argument!r}: {problem}")

    def warn(self, argument: str, doubt: str) -> None:
        warnings.warn(str(self.error(argument, doubt)), GenarrayWarning, stacklevel=2)

    @contextmanager
    def blaming(self, argument: str) -> Iterator[None]:
        try:
            yield
        except RecipeError:
            raise
        except GenarrayError as error:
            raise self.error(argument, error) from None
        except OSError as error:
            problem = f"{self.arguments.get(argument)}: {error.strerror or error}"
            raise self.error(argument, problem) from None

    def check_arguments(self, *known: str) -> None:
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

    def texts(self, argument: str) -> list[str]:
        return self.value(argument, STRINGS)

    def source(self, name: str | None = None) -> Stream:
        """What `from` names, or one of the several that it does."""
        name = self.text("from") if name is None else name
        if isinstance(result := self.inputs[name], Stream):
            return result
        raise self.error("from", f"{name!r} is a table, which only JoinWithTable's table takes")

    def path(self, core: Collection[str] = ()) -> list[str]:
        keys = self.text("path").split("/")
        if not all(keys) or len(keys) > MAX_PATH:
            raise self.error("path", f"expected 1 to {MAX_PATH} keys, joined by /")
        if keys[0] in core:
            raise self.error("path", f"{keys[0]} is a core field")
        return keys

    def field(self, argument: str, known: Collection[str], name: str | None = None) -> str:
        """By default, the argument's value. OPEN among the known ones stands for any."""
        name = self.text(argument) if name is None else name
        if not name or not (name in known or OPEN in known):
            raise self.error(argument, f"there is no field {name!r}{names_hint(name, known)}")
        return name

    def fields(self, argument: str, known: Collection[str]) -> list[str]:
        return [self.field(argument, known, name) for name in self.texts(argument)]

    def chosen_fields(self, known: list[str]) -> list[str]:
        """By default, all."""
        return self.fields("fields", known) if self.has("fields") else known

    def doubt_field(self, argument: str, name: str, known: Collection[str]) -> None:
        """A filter may name a field that no record has, but hardly on purpose."""
        if not (name in known or OPEN in known):
            self.warn(argument, f"no record has a field {name!r}{nearest_hint(name, known)}")
