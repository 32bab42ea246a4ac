"""The models of inheritance. Each asks something of the proband and parents, and of relatives."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from genarray.core.errors import QueryError, nearest_hint
from genarray.core.ragged import Array
from genarray.core.sex_chromosomes import Sex
from genarray.families.defaults import MODELS
from genarray.families.evidence import Genotypes, Locus

NEITHER, PATERNAL, MATERNAL, BOTH = range(4)
ORIGINS = None, "father", "mother", "both"


class Model(NamedTuple):
    # By variant: whether the proband's and the parents' calls fit, and who passed it on.
    fits: Callable[[Genotypes], tuple[Array, Array]]
    # Variants by members: whose believed call rules it out.
    contradicts: Callable[[Genotypes], Array]


def _passes_on(g: Genotypes) -> tuple[Array, Array]:
    """By variant: whether the proband has a copy of its place from the father, and the mother."""
    is_sons_x = g.on(Locus.X) & (g.family.sex[0] == Sex.MALE)
    return ~is_sons_x & ~g.on(Locus.MITOCHONDRIAL), ~g.on(Locus.Y)


def _of_parents(g: Genotypes, marks: Array, unsequenced: bool) -> list[Array]:
    places = g.family.father, g.family.mother
    return [np.full(len(marks), unsequenced) if n is None else marks[:, n] for n in places]


def _origin(paternal: Array, maternal: Array) -> Array:
    return np.asarray(paternal * PATERNAL + maternal * MATERNAL)


def _has_one_copy(g: Genotypes) -> Array:
    """Of the proband. One of unknown sex may be a male."""
    may_be_single = g.on(Locus.X) & (g.family.sex[0] != Sex.FEMALE)
    may_be_single |= g.on(Locus.Y) | g.on(Locus.MITOCHONDRIAL)
    return np.asarray(g.het[:, 0] | (g.carries[:, 0] & may_be_single))


def _is_healthy_carrier(g: Genotypes) -> Array:
    """As a parent can be. An affected one may be homozygous, or have another variant as well."""
    return np.asarray(g.het | (g.carries & g.family.is_affected))


def _de_novo(g: Genotypes) -> tuple[Array, Array]:
    fits = _has_one_copy(g) & ~g.is_called_carrier[:, g.family.parents].any(axis=1)
    proofs = _of_parents(g, g.lacks & g.proves_absence, False)
    for passes_on, is_proven in zip(_passes_on(g), proofs, strict=True):
        fits &= ~passes_on | is_proven
    return fits, np.full(len(fits), NEITHER)


def _can_pass_on(g: Genotypes) -> Array:
    """A recessive allele. Opposite a deletion, a child's one copy is called homozygous."""
    return np.asarray(_is_healthy_carrier(g) | (g.is_called_without & g.is_deleted))


def _recessive(g: Genotypes) -> tuple[Array, Array]:
    father, mother = _of_parents(g, _can_pass_on(g), True)
    paternal, maternal = _of_parents(g, g.carries, True)
    fits = g.on(Locus.AUTOSOMAL) & g.hom[:, 0] & father & mother & (paternal | maternal)
    return fits, _origin(paternal, maternal)


def _x_linked(g: Genotypes) -> tuple[Array, Array]:
    is_daughter = g.family.sex[0] == Sex.FEMALE
    father, _ = _of_parents(g, g.carries, True)
    _, mother = _of_parents(g, _is_healthy_carrier(g), True)
    fits = g.on(Locus.X) & g.hom[:, 0] & mother & (father | (not is_daughter))
    return fits, np.full(len(fits), BOTH if is_daughter else MATERNAL)


def _one_of_a_pair(g: Genotypes) -> tuple[Array, Array]:
    """If one parent was not sequenced, what the other lacks is taken to be that one's."""
    father, mother = _of_parents(g, _is_healthy_carrier(g), True)
    not_father, not_mother = _of_parents(g, g.lacks, True)
    paternal, maternal = father & not_mother, mother & not_father
    is_diploid = g.on(Locus.AUTOSOMAL) | g.on(Locus.X)
    return is_diploid & g.het[:, 0] & (paternal ^ maternal), _origin(paternal, maternal)


def _dominant(g: Genotypes) -> tuple[Array, Array]:
    family, fits = g.family, _has_one_copy(g)
    is_known = bool(family.is_affected[family.parents].any())
    may_have_it = family.is_affected if is_known else ~family.is_unaffected
    sources = _of_parents(g, g.carries & may_have_it, not is_known)
    are_clear = _of_parents(g, g.lacks | ~family.is_unaffected, True)
    for passes_on, source, is_clear in zip(_passes_on(g), sources, are_clear, strict=True):
        fits &= ~passes_on | is_clear
        source &= passes_on
    paternal, maternal = sources
    # A parent who is seen to have it is a likelier source than one who was not sequenced.
    seen = _of_parents(g, g.carries, False)
    origin = _origin(paternal & ~(maternal & seen[1]), maternal & ~(paternal & seen[0]))
    return fits & (paternal | maternal), np.where(origin == BOTH, NEITHER, origin)


def _against_de_novo(g: Genotypes) -> Array:
    """An affected sibling has no reason to share it."""
    return np.asarray(g.carries & g.family.is_unaffected)


def _against_recessive(g: Genotypes) -> Array:
    """A relative other than a full sibling may have one copy, and some other variant."""
    family = g.family
    needs_copy = family.is_affected.copy()
    needs_copy[family.parents] = False
    is_short = needs_copy & (g.lacks | (g.het & family.is_full_sibling))
    return np.asarray((g.hom & family.is_unaffected) | is_short)


def _against_either_of_a_pair(g: Genotypes) -> Array:
    needs_both = g.family.is_affected & g.family.is_full_sibling & ~g.is_hemizygous
    return np.asarray((g.hom & g.family.is_unaffected) | (g.lacks & needs_both))


def _against_dominant(g: Genotypes) -> Array:
    needs_copy = g.family.is_affected.copy()
    needs_copy[g.family.parents] = False
    return np.asarray((g.carries & g.family.is_unaffected) | (g.lacks & needs_copy))


DE_NOVO = Model(_de_novo, _against_de_novo)
RECESSIVE = Model(_recessive, _against_recessive)
COMPOUND_HET = Model(_one_of_a_pair, _against_either_of_a_pair)
X_LINKED = Model(_x_linked, _against_recessive)
DOMINANT = Model(_dominant, _against_dominant)
_MODELS = dict(zip(MODELS, (DE_NOVO, RECESSIVE, COMPOUND_HET, X_LINKED, DOMINANT), strict=True))


def find_model(name: str) -> Model:
    if found := _MODELS.get(str(name).lower().replace("_", "-")):
        return found
    raise QueryError(
        f"{name!r} is no model, which is one of {', '.join(_MODELS)}"
        f"{nearest_hint(str(name), _MODELS)}"
    )
