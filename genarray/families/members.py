"""Each proband's parents and blood relatives, from the sample table."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from genarray.core.errors import GenarrayWarning, QueryError, abridged
from genarray.core.ragged import Array
from genarray.core.sex_chromosomes import Sex
from genarray.samples.table import SampleTable
from genarray.samples.values import FAMILY, FATHER, MOTHER


@dataclass(frozen=True)
class Family:
    """The arrays go by `members`: the proband, the father, the mother, and other relatives."""

    members: list[str]
    father: int | None  # a place in `members`; None if he is unknown or was not sequenced
    mother: int | None
    sex: Array
    is_affected: Array
    is_unaffected: Array
    is_full_sibling: Array

    @property
    def proband(self) -> str:
        return self.members[0]

    @property
    def parents(self) -> list[int]:
        return [place for place in (self.father, self.mother) if place is not None]

    @property
    def relatives(self) -> slice:
        """Besides the parents."""
        return slice(1 + len(self.parents), None)


def warn_of(names: Iterable[str], text: str) -> None:
    """If there are any. They take the place of `{}`."""
    if listed := abridged(dict.fromkeys(names)):
        warnings.warn(text.format(listed), GenarrayWarning, stacklevel=3)


def find_families(
    table: SampleTable, samples: list[str], probands: Sequence[str] | None
) -> list[Family]:
    """Among those samples. By default, the probands are the affected children."""
    tree = _Tree(table, samples)
    if probands is None:
        affected = [samples[n] for n in np.flatnonzero(tree.pedigree.is_affected)]
        if not (probands := [name for name in affected if any(tree.parents[name])]):
            raise QueryError(
                "the sample table has no affected child; genarray samples --set takes a PED file "
                "with parents and phenotypes, and --proband takes a sample of any phenotype"
            )
        warn_of(
            (name for name in affected if not any(tree.parents[name]) and not tree.children[name]),
            "affected, but left out for want of a parent in the sample table: {}; "
            "--proband takes any sample",
        )
    warn_of(
        tree.unlinked(probands),
        "in a proband's family, but not used, since no father or mother links them: {}",
    )
    return [tree.family_of(name) for name in probands]


class _Tree:
    """It also has the parents who were not sequenced, through whom siblings are related."""

    def __init__(self, table: SampleTable, samples: list[str]) -> None:
        self.pedigree = table.pedigree(samples)
        self._places = {name: place for place, name in enumerate(samples)}
        names, fathers, mothers = table.samples, table.text(FATHER), table.text(MOTHER)
        self._labels = dict(zip(names, table.text(FAMILY).to_pylist(), strict=True))
        self.parents = defaultdict[str, list[str | None]](lambda: [None, None])
        self.children = defaultdict[str, list[str]](list)
        for name, *parents in zip(names, fathers.to_pylist(), mothers.to_pylist(), strict=True):
            # PED files may reuse a name, such as 1, for the unsequenced father of each family.
            label = self._labels[name]
            self.parents[name] = [
                each
                if not each or each in self._labels or each in self._places
                else f"{label}\t{each}"
                for each in parents
            ]
            for parent in filter(None, self.parents[name]):
                self.children[parent].append(name)

    def family_of(self, proband: str) -> Family:
        pedigree, places = self.pedigree, self._places
        father, mother = own = self.parents[proband]
        first = [name for name in (proband, father, mother) if name and name in places]
        ancestors = _reached([proband], self.parents)
        others = _reached(ancestors, self.children).difference(first) & places.keys()
        members = [*first, *sorted(others, key=places.__getitem__)]
        chosen = [places[name] for name in members]
        sex, is_affected = pedigree.sex[chosen], pedigree.is_affected[chosen]
        is_unaffected = pedigree.is_unaffected[chosen]
        is_affected[0], is_unaffected[0] = True, False
        roles = [members.index(name) if name in first else None for name in (father, mother)]
        for place, role in zip(roles, (Sex.MALE, Sex.FEMALE), strict=True):
            if place is not None:
                sex[place] = role
        is_sibling = np.array([all(own) and self.parents[name] == own for name in members])
        return Family(members, roles[0], roles[1], sex, is_affected, is_unaffected, is_sibling)

    def unlinked(self, probands: Iterable[str]) -> list[str]:
        labels = {self._labels.get(name) for name in probands} - {None}
        return [
            name
            for name in self.pedigree.samples
            if self._labels.get(name) in labels
            and not (name in probands or any(self.parents[name]) or self.children[name])
        ]


def _reached(
    names: Iterable[str], links: dict[str, list[str]] | dict[str, list[str | None]]
) -> set[str]:
    found, left = {*names}, [*names]
    while left:
        new = {name for name in links[left.pop()] if name} - found
        found |= new
        left += new
    return found
