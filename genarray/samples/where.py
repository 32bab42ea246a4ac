"""`--samples-where`: an expression on the sample table."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import pyarrow as pa

from genarray.core.arrow import numbers_in
from genarray.core.errors import GenarrayWarning, QueryError
from genarray.core.fields import Field
from genarray.expression.evaluate import Expression
from genarray.expression.names import BlankTable, FieldNames, Table
from genarray.expression.values import Truth, Values
from genarray.samples.table import SampleTable
from genarray.samples.values import IS_AFFECTED, PEDIGREE, PHENOTYPE, SEX, SEX_WORDS, SEXES

_FLAGS = "affected", "unaffected"


def matching(table: SampleTable, samples: Sequence[str], where: str) -> list[str]:
    """Those of the samples that match, in their order."""
    expression = Expression(where, _Columns(table, samples), samples=0)
    found = list(compress(samples, expression.matches(BlankTable(len(samples), 0))))
    if samples and not found:
        warnings.warn(f"{where[:200]} selects no sample", GenarrayWarning, stacklevel=2)
    return found


class _Columns(FieldNames):
    """They bring their own values, and take only the number of rows from the engine's table."""

    def __init__(self, table: SampleTable, samples: Sequence[str]) -> None:
        super().__init__({}, {})
        self._table, self._samples = table, samples

    def look_up(self, name: str, table: Table) -> Values:
        whole, samples = self._table, self._samples[: table.count]
        if name in _FLAGS and name not in map(str.casefold, whole.columns):
            whole.find_column(PHENOTYPE)
            return Values.of_flags(getattr(whole.pedigree(samples), f"is_{name}"))
        column = whole.find_column(name)
        return comparable(whole, column, whole.of(samples).texts[column])


def comparable(whole: SampleTable, column: str, texts: pa.Array) -> Values:
    """Some of a column's values, which then equal their other words and codes too."""
    values = Values.single(texts)
    if column == SEX:
        return replace(values, style="CODED", spelling=_sex)
    if column == PHENOTYPE and not whole.is_quantitative:
        return replace(values, style="CODED", spelling=_phenotype)
    # A column of numbers may have a word such as "unknown", and one of names a few numbers.
    every = whole.texts[column] if whole.columns else texts
    has_numbers = numbers_in(every).null_count < len(every) or every.null_count == len(every)
    return replace(values, style="NUMERIC" * has_numbers)


class GroupNames(FieldNames):
    """Other names, and the column of `variants --by`, which compares as it does here."""

    def __init__(self, names: FieldNames, field: Field, whole: SampleTable, column: str) -> None:
        self._names, self._group, self._whole, self._column = names, field, whole, column

    def look_up(self, name: str, table: Table) -> Values | Truth:
        whole, column = self._whole, self._column
        is_flag = column == PHENOTYPE and name in _FLAGS
        # In another letter case, `AF` or `POS` is still the variant's.
        is_own = name == self._group.key or (column in PEDIGREE and name.lower() == column)
        if not (is_flag or is_own):
            return self._names.look_up(name, table)
        texts = table.field(self._group).items.cast(pa.string())
        if is_flag:
            return Values.of_flags(whole.have_status(texts, name == "affected"))
        return comparable(whole, column, texts)


def _phenotype(text: str) -> str:
    """One word for all the words and codes of a status."""
    is_affected = IS_AFFECTED.get(text.lower())
    return text if is_affected is None else "affected" if is_affected else "unaffected"


def _sex(text: str) -> str:
    if text != "." and text.lower() not in SEXES:
        raise QueryError(f'"{text}" is no sex; one is "male", "female" or "unknown"')
    return text if text == "." else SEX_WORDS.get(SEXES[text.lower()], ".")
