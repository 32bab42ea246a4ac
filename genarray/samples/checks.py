"""What no pedigree can have."""

from collections.abc import Callable, Iterator
from graphlib import CycleError, TopologicalSorter

from genarray.samples.table import SampleTable
from genarray.samples.values import FATHER, MOTHER, PARENTS, SEX, SEX_WORDS


def pedigree_faults(table: SampleTable, place_of: Callable[..., str | None]) -> Iterator[str]:
    """`place_of` gives the line of the first of some people who has one. Only those are blamed."""
    samples = table.samples
    sexes = dict(zip(samples, table.text(SEX).to_pylist(), strict=True))
    children: dict[str, dict[str, str]] = {}  # by role, then parent
    parents: dict[str, list[str]] = {}
    for role, sex in PARENTS.items():
        children[role] = {}
        for child, parent in zip(samples, table.text(role).to_pylist(), strict=True):
            if parent is None:
                continue
            parents.setdefault(child, []).append(parent)
            if parent not in children[role] or place_of(child):
                children[role][parent] = child
            declared = sexes.get(parent)
            if declared not in (None, SEX_WORDS[sex]) and (place := place_of(child, parent)):
                yield f"{place}: the {role} of {child} is {parent}, who is {declared}"
    for parent, one in children[FATHER].items():
        other = children[MOTHER].get(parent)
        if other and not sexes.get(parent) and (place := place_of(other, one)):
            yield f"{place}: {parent} is the mother of {other}, and the father of {one}"
    while cycle := _cycle(parents):
        if place := place_of(*cycle):
            chain = ", who is a parent of ".join(cycle[1:])
            yield f"{place}: {cycle[0]} would be their own ancestor, as a parent of {chain}"
            return
        del parents[cycle[0]]


def _cycle(parents: dict[str, list[str]]) -> list[str]:
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []
