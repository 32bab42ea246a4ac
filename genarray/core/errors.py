"""The errors and warnings that genarray raises on purpose. Each takes one message."""

import difflib
from collections.abc import Collection, Iterable


class GenarrayError(Exception):
    """A failure whose message is meant for the user."""


class ConfigError(GenarrayError, ValueError):
    """A loader, vid or callset file that cannot be used."""


class InputError(GenarrayError, ValueError):
    """An input file or stream whose content is wrong."""


class UnsortedError(InputError):
    """Records that are out of order."""


class OutsidePartitionError(InputError):
    """A streamed record that does not overlap the importer's partition."""


class DuplicateError(GenarrayError, ValueError):
    """A stream name, sample name or row that an importer was given twice."""


class ImporterStateError(GenarrayError, RuntimeError):
    """A call on an importer that has finished, failed or been closed."""


class StoreError(GenarrayError):
    """A store that is absent, damaged or too new."""


class ConflictError(StoreError):
    """A load that contradicts what the store already holds."""


class IncompleteError(StoreError):
    """A query for samples whose load has not finished in the queried range."""


class CatalogError(StoreError):
    """A catalog that is absent, or behind the store."""


class QueryError(GenarrayError, ValueError):
    """A region, sample or field that the store cannot answer for."""


class RecipeError(GenarrayError, ValueError):
    """A request that cannot be run, or one of its steps that failed."""


class MissingExtraError(GenarrayError, ImportError):
    """A feature whose optional library is not installed."""


class GenarrayWarning(UserWarning):
    """Something was left out or ignored, and the work went on."""


def refuse_url(path: object, what: str) -> None:
    """A URL would otherwise pass for the relative path of a file that does not exist."""
    if "://" in str(path):
        raise QueryError(f"{path}: {what} must be a local file; download it first")


def nearest_hint(name: str, known: Iterable[str]) -> str:
    """Return "; did you mean 'x'?" for the known name nearest to `name`, or ""."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    matches = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    return f"; did you mean {by_lower_case[matches[0]]!r}?" if matches else ""


def contig_hint(name: str, known: Collection[str]) -> str:
    """The same for a contig, which may only be spelled as another reference does."""
    bare = name.removeprefix("chr")
    spellings = ["MT", "chrM", "M", "chrMT"] if bare in ("M", "MT") else [f"chr{name}", bare]
    respelled = [other for other in spellings if other in known]
    return f"; did you mean {respelled[0]!r}?" if respelled else nearest_hint(name, known)


def abridged(names: Iterable[object], limit: int = 8) -> str:
    """Join names for a message, cutting a long list short."""
    texts = [str(name) for name in names]
    shown = ", ".join(texts[:limit])
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit} more"
