"""The errors and warnings that genarray raises on purpose. Each takes one message."""

import difflib
from collections.abc import Collection, Iterable


class GenarrayError(Exception):
    """The base of every failure whose message is meant for the user.

    Example:
        >>> try:
        ...     genarray.open("cohort").genotypes("chr21", "chlid")
        ... except genarray.GenarrayError as error:
        ...     print(error)
        the store has no sample 'chlid'; did you mean 'child'?
    """


class ConfigError(GenarrayError, ValueError):
    """A loader, vid, callset or query file that cannot be used, or options that conflict.

    Example:
        >>> genarray.add_files("cohort", "data/new/late1.g.vcf.gz", force=True)
        Traceback (most recent call last):
        genarray.core.errors.ConfigError: force only goes with replace
    """


class InputError(GenarrayError, ValueError):
    """An input file or stream whose content is wrong.

    Example:
        >>> str(genarray.Record("chr20", 7, "A", "C,G"))
        Traceback (most recent call last):
        genarray.core.errors.InputError: at chr20:7: an allele cannot hold ',', ...
    """


class UnsortedError(InputError):
    """Records that are out of order.

    Example:
        >>> import pysam
        >>> vcf = pysam.VariantFile("data/new/late1.g.vcf.gz")
        >>> importer = genarray.Importer("planned/loader.json")
        >>> importer.add_sorted_iterator("late1", vcf.header, list(vcf.fetch("chr21"))[::-1])
        >>> importer.import_batch()
        Traceback (most recent call last):
        genarray.core.errors.UnsortedError: ...: chr21:4979 follows chr21:4980; ...
    """


class OutsidePartitionError(InputError):
    """A streamed record that does not overlap the importer's partition.

    Example:
        >>> import pysam
        >>> _ = genarray.add_files("halves", "data/new/late1.g.vcf.gz", partitions=2)
        >>> vcf = pysam.VariantFile("data/new/late2.g.vcf.gz")
        >>> importer = genarray.Importer("halves/loader.json", rank=1)
        >>> importer.add_sorted_iterator("late2", vcf.header, vcf)
        >>> importer.import_batch()
        Traceback (most recent call last):
        genarray.core.errors.OutsidePartitionError: ...: the record is outside rank 1's ...
    """


class DuplicateError(GenarrayError, ValueError):
    """A stream name, sample name or row that an importer was given twice.

    Example:
        >>> import pysam
        >>> vcf = pysam.VariantFile("data/new/late1.g.vcf.gz")
        >>> importer = genarray.Importer("planned/loader.json")
        >>> for _ in range(2):
        ...     importer.add_sorted_iterator("late1", vcf.header, vcf)
        Traceback (most recent call last):
        genarray.core.errors.DuplicateError: the stream name late1 is given twice
    """


class ImporterStateError(GenarrayError, RuntimeError):
    """A call on an importer that has finished, failed or been closed.

    Example:
        >>> importer = genarray.Importer("planned/loader.json")
        >>> importer.close()
        >>> importer.write()
        Traceback (most recent call last):
        genarray.core.errors.ImporterStateError: this importer cannot be used, as it is closed; ...
    """


class StoreError(GenarrayError):
    """A store that is absent, damaged or too new.

    Example:
        >>> genarray.open("absent")
        Traceback (most recent call last):
        genarray.core.errors.StoreError: absent does not exist
    """


class ConflictError(StoreError):
    """A change that contradicts what the store already holds.

    Example:
        >>> genarray.rename_sample("cohort", "east1", "east2")
        Traceback (most recent call last):
        genarray.core.errors.ConflictError: the store already has a sample 'east2'
    """


class IncompleteError(StoreError):
    """A query for samples whose load has not finished in the queried range.

    Example:
        >>> genarray.open("planned/loader.json").genotypes("chr21")
        Traceback (most recent call last):
        genarray.core.errors.IncompleteError: nothing is loaded in ...; run genarray load
    """


class CatalogError(StoreError):
    """A catalog that is absent, or behind the store.

    Example:
        >>> genarray.drop_catalog("cohort")
        >>> genarray.open("cohort").variants()
        Traceback (most recent call last):
        genarray.core.errors.CatalogError: ...cohort has no catalog; make one with ...
    """


class QueryError(GenarrayError, ValueError):
    """A region, sample or field that the store cannot answer for.

    Example:
        >>> genarray.open("cohort").genotypes("chr22")
        Traceback (most recent call last):
        genarray.core.errors.QueryError: the store has no contig or gene 'chr22'; ...
    """


class RecipeError(GenarrayError, ValueError):
    """A request that cannot be run, or one of its steps that failed.

    Example:
        >>> genarray.run_recipe({"id": "empty", "regions": {}})
        Traceback (most recent call last):
        genarray.core.errors.RecipeError: the request needs 'recipe': ...
    """


class MissingExtraError(GenarrayError, ImportError):
    """A feature whose optional library is not installed. The message says what to install.

    Example:
        >>> matrix = genarray.open("cohort").genotypes("chr21")
        >>> try:
        ...     dosages = matrix.sparse_dosage()
        ... except genarray.MissingExtraError:
        ...     dosages = matrix.dosage()
    """


class GenarrayWarning(UserWarning):
    """Something was left out or ignored, and the work went on.

    Example:
        >>> import warnings
        >>> with warnings.catch_warnings():
        ...     warnings.simplefilter("error", genarray.GenarrayWarning)
        ...     genarray.open("cohort").genotypes("chr21:9000-9100")
        Traceback (most recent call last):
        genarray.core.errors.GenarrayWarning: nothing can be in chr21:9000-9100, ...
    """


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
