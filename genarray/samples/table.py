"""The sample table in memory."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import mapped
from genarray.core.errors import QueryError, abridged, nearest_hint
from genarray.core.intervals import Int64s
from genarray.core.names import distinct_names
from genarray.core.ragged import Array
from genarray.samples.pedigree import Pedigree
from genarray.samples.values import (
    FAMILY,
    IS_AFFECTED,
    PARENTS,
    PEDIGREE,
    PHENOTYPE,
    SAMPLE,
    SEX,
    SEX_WORDS,
    typed,
)


@dataclass(frozen=True)
class SampleTable:
    """Every value is kept as the text that it was given as. `sample` is the first column."""

    texts: Mapping[str, pa.Array]

    @classmethod
    def blank(cls, samples: Sequence[str] = ()) -> "SampleTable":
        return cls({SAMPLE: _strings(samples)})

    def __len__(self) -> int:
        return len(self.texts[SAMPLE])

    @property
    def samples(self) -> list[str]:
        return list(self.texts[SAMPLE].to_pylist())

    @property
    def columns(self) -> list[str]:
        """Besides `sample`."""
        return list(self.texts)[1:]

    def text(self, column: str) -> pa.Array:
        """All null, if there is no such column."""
        return self.texts[column] if column in self.texts else pa.nulls(len(self), pa.string())

    def named_like(self, name: str) -> str:
        """Its column of that name in any letter case, or else the name itself."""
        return next((each for each in self.texts if each.casefold() == name.casefold()), name)

    def find_column(self, name: str) -> str:
        if (found := self.named_like(name)) in self.texts:
            return found
        hint = nearest_hint(name, self.texts) or f"; it has {abridged(self.texts, 20)}"
        hint = hint if self.columns else "; genarray samples --set adds columns"
        raise QueryError(f"the sample table has no column {name!r}{hint}")

    def places(self, samples: pa.Array) -> pa.Array:
        """Null for one that has no row."""
        return pc.index_in(samples, self.texts[SAMPLE])

    def of(self, samples: Sequence[str]) -> "SampleTable":
        """A row for each of those, in their order."""
        places = self.places(names := _strings(samples))
        return SampleTable({SAMPLE: names} | {c: self.texts[c].take(places) for c in self.columns})

    def where(self, is_kept: Array | pa.Array) -> "SampleTable":
        return SampleTable({name: texts.filter(is_kept) for name, texts in self.texts.items()})

    def values(self, column: str, samples: Sequence[str]) -> pa.Array:
        """Those samples'. The column's type does not depend on who is asked for."""
        if column == SAMPLE:
            return _strings(samples)
        return typed(column, self.texts[column]).take(self.places(_strings(samples)))

    def typed(self, samples: Sequence[str]) -> pa.Table:
        return pa.table({column: self.values(column, samples) for column in self.texts})

    def sexes(self, samples: Sequence[str]) -> Array:
        """A Sex for each."""
        codes = pc.index_in(self.text(SEX), _strings([*SEX_WORDS.values()]))
        known = pa.array([*SEX_WORDS], pa.int8()).take(codes)
        return np.asarray(known.take(self.places(_strings(samples))).fill_null(0))

    def pedigree(self, samples: Sequence[str]) -> Pedigree:
        own = self.of(samples)

        def parents(column: str) -> Int64s:
            places = np.asarray(own.places(own.text(column)).fill_null(-1), np.int64)
            return np.where(places == np.arange(len(own)), -1, places)

        father, mother = map(parents, PARENTS)
        ill, well = (self.have_status(own.text(PHENOTYPE), each) for each in (True, False))
        return Pedigree([*samples], self.sexes(samples), father, mother, ill, well)

    def have_status(self, phenotypes: pa.Array, is_affected: bool) -> Array:
        words = _strings([word for word, each in IS_AFFECTED.items() if each is is_affected])
        marks = pc.is_in(pc.utf8_lower(phenotypes), words)
        return np.asarray(np.asarray(marks) & (not self.is_quantitative))

    @property
    def is_quantitative(self) -> bool:
        """Whether the phenotype is a measure, in which 1 and 2 are numbers like any other."""
        values = typed(PHENOTYPE, self.text(PHENOTYPE).unique().drop_null())
        return not pa.types.is_string(values.type) and not {*values.to_pylist()} <= {1, 2}

    def updated(self, changes: "SampleTable") -> "SampleTable":
        """With those columns of those samples replaced, also by a null."""
        is_new = pc.is_null(self.places(changes.texts[SAMPLE]))
        whole = self.of([*self.samples, *changes.where(is_new).samples])
        texts, places = dict(whole.texts), changes.places(whole.texts[SAMPLE])
        for column in changes.columns:
            name = self.named_like(column)
            given = changes.texts[column].take(places)
            texts[name] = pc.if_else(places.is_valid(), given, whole.text(name))
        first = [name for name in (SAMPLE, *PEDIGREE) if name in texts]
        return SampleTable({name: texts[name] for name in (*first, *texts)})

    def without_columns(self, columns: Collection[str]) -> "SampleTable":
        return SampleTable({name: each for name, each in self.texts.items() if name not in columns})

    def moved(self, moves: Mapping[str, str]) -> "SampleTable":
        """With samples and parents under their new names, or gone where that is empty."""
        if not moves:
            return self
        old, new = _strings([*moves]), pa.array([n or None for n in moves.values()], pa.string())
        texts = dict(self.texts)
        for column in texts.keys() & {SAMPLE, *PARENTS}:
            places = pc.index_in(texts[column], old)
            texts[column] = pc.if_else(places.is_valid(), new.take(places), texts[column])
        if FAMILY in texts:
            texts[FAMILY] = self._families_after(moves, texts[SAMPLE])
        # A row that outlasted its sample gives way to a sample that has taken the name.
        is_moved = pc.is_in(self.texts[SAMPLE], old)
        is_stale = pc.and_not(pc.is_in(texts[SAMPLE], texts[SAMPLE].filter(is_moved)), is_moved)
        return SampleTable(texts).where(pc.and_not(texts[SAMPLE].is_valid(), is_stale))

    def families_renamed(self, families: Collection[str]) -> pa.Array:
        """The column, with each of those named after its first member."""
        column = self.text(FAMILY)
        members = self.where(pc.is_in(column, _strings([*families])))
        pairs = zip(members.text(FAMILY).to_pylist(), members.samples, strict=True)
        firsts = {family: name for family, name in reversed([*pairs]) if name}
        taken = {*column.unique().to_pylist()} - {None, *families}
        names = dict.fromkeys(families)
        names.update(zip(firsts, distinct_names(firsts.values(), taken), strict=True))
        return mapped(column, lambda family: names.get(family, family)) if names else column

    def _families_after(self, moves: Mapping[str, str], samples: pa.Array) -> pa.Array:
        """A family that is named after a member does not keep a name that the member has lost."""
        namesakes = self.where(pc.equal(self.texts[SAMPLE], self.texts[FAMILY])).samples
        after = SampleTable({SAMPLE: samples, FAMILY: self.texts[FAMILY]})
        return after.families_renamed([name for name in namesakes if moves.get(name, name) != name])


def _strings(texts: Sequence[str]) -> pa.Array:
    return pa.array(texts, pa.string())
