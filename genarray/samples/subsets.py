"""The table of some samples, without a trace of the others."""

import warnings
from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.errors import GenarrayWarning, abridged
from genarray.core.names import NameFinder
from genarray.samples.table import SampleTable
from genarray.samples.values import FAMILY, PARENTS, PHENOTYPE, SEX, typed


def subset(table: SampleTable, samples: Sequence[str], others: Collection[str]) -> SampleTable:
    """A parent who was never sequenced is not among the `others`, and so keeps their name."""
    own = table.of(samples)
    if not (others and own.columns):
        return own
    texts, finder, cleared = dict(own.texts), NameFinder(others), []
    for column in (name for name in own.columns if name not in (SEX, PHENOTYPE)):
        values = texts[column].unique().drop_null().to_pylist()
        if column in PARENTS:
            telling = {*values}.intersection(others)
        elif pa.types.is_string(typed(column, table.texts[column]).type):
            telling = {value for value in values if finder.found_in(value)}
        else:
            continue
        if column == FAMILY:
            texts[column] = own.families_renamed(telling)
        elif telling:
            is_telling = pc.is_in(texts[column], pa.array(telling, pa.string()))
            texts[column] = pc.if_else(is_telling, None, texts[column])
            cleared += [column] * (column not in PARENTS)
    if cleared:
        note = f"values that name other samples are left out of {abridged(cleared)}"
        warnings.warn(note, GenarrayWarning, stacklevel=2)
    return SampleTable(texts)
