"""What the steps of a recipe may reach."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from genarray.core.errors import GenarrayError, RecipeError
from genarray.core.intervals import Intervals
from genarray.fs.locations import location_of
from genarray.lunaris.request import Step
from genarray.lunaris.stream import Stream, Table
from genarray.runtime.tuning import DEFAULT_TUNING, MIB, Tuning

if TYPE_CHECKING:
    from genarray.scan.snapshot import Snapshot


@dataclass(frozen=True)
class Access:
    """A server narrows these."""

    locate: Callable[[str], str] = lambda name: str(location_of(name))
    open_store: Callable[[str | None], "Snapshot"] | None = None
    """By default, a step may name any store."""
    table_bytes: int = 256 * MIB
    on_read: Callable[[], None] = lambda: None
    """Called before each batch is read. It may raise, to stop the work."""
    tuning: Tuning = DEFAULT_TUNING


@dataclass
class Context:
    regions: dict[str, Intervals]
    access: Access
    results: dict[str, Stream | Table] = field(default_factory=dict)
    paths: set[str] = field(default_factory=set)  # that are read

    def locate(self, name: str) -> str:
        self.paths.add(path := self.access.locate(name))
        return path

    def stream(self, step: Step, argument: str = "from", name: str | None = None) -> Stream:
        name = step.text(argument) if name is None else name
        if isinstance(result := self.results[name], Stream):
            return result
        raise step.error(argument, f"{name!r} is a table, which only JoinWithTable's table takes")


@contextmanager
def blaming(step: Step, argument: str) -> Iterator[None]:
    try:
        yield
    except RecipeError:
        raise
    except GenarrayError as error:
        raise step.error(argument, error) from None
    except OSError as error:
        problem = f"{step.arguments.get(argument)}: {error.strerror or error}"
        raise step.error(argument, problem) from None
