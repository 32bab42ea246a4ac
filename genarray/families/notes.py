"""Warnings of what a search could not test, so that no answer is empty or lax without a word."""

import warnings
from collections import defaultdict

import numpy as np

from genarray.catalog.own_calls import OwnCalls
from genarray.catalog.zygosity import Zygosity
from genarray.core.errors import GenarrayWarning, abridged
from genarray.core.ragged import Array
from genarray.core.sex_chromosomes import Sex
from genarray.families.evidence import Genotypes, Limits, Locus
from genarray.families.members import Family, warn_of
from genarray.families.models import COMPOUND_HET, DE_NOVO, DOMINANT, Model
from genarray.samples.linkage import UNKNOWN_PARS

_LACKS = "some records of {{}} have no {}, so those calls were taken without that test"
_NO_PROOF = (
    "some records of {} have no depth, so they prove no de novo in a child whose own has one"
)
_BLANK = "every call of {{}} that was tested has . as its {}, and so failed; {} 0 takes such calls"
_NO_GT = "some records of {} have no GT, so they fit no model"
_NO_RECORD = (
    "some structural variants of {} are left out, since only a parent's own record of one proves "
    "it de novo; variants --carrier lists them"
)
_UNCERTAIN = (
    "some variants of {} are uncertain and left out, since they might fit but for another allele "
    "over their bases; genarray view shows the calls at {}"
)
_MOST_UNCERTAIN = 50
_NO_SEX = "the sex of {} is unknown, so either was allowed on X and Y"
_OVERRULED = (
    "all that fits {} and the parents is ruled out by other relatives; --parents-only lists it"
)


def check_parents(model: Model, families: list[Family]) -> None:
    """Of those in which the model can find little or nothing."""
    if model is DE_NOVO:
        warn_of(
            (each.proband for each in families if len(each.parents) < 2),
            "a parent of {} is not in the store, so a de novo can be proven only on a chromosome "
            "that comes from the other parent alone",
        )
    elif model is COMPOUND_HET:
        warn_of(
            (each.proband for each in families if not each.parents),
            "no parent of {} is in the store, so no two variants can be shown to be in trans",
        )
    elif model is DOMINANT:
        warn_of(
            (each.proband for each in families if each.is_unaffected[each.parents].sum() == 2),
            "both parents of {} are unaffected, so a dominant variant would be --model de-novo",
        )


class Notes:
    """Gathered during a search, and told at its end."""

    def __init__(self, model: Model, limits: Limits, knows_pars: bool) -> None:
        self._model, self._limits, self._knows_pars = model, limits, knows_pars
        self._names = defaultdict[str, dict[str, None]](dict)
        self._cleared = defaultdict[str, set[str]](set)
        self._uncertain = defaultdict[str, list[str]](list)

    def on_called(self, g: Genotypes, zygosities: Array) -> None:
        """The `zygosities` are also of the variants that the proband does not carry."""
        self._note(_NO_GT, g.family, zygosities == Zygosity.NO_GT)
        if ((g.on(Locus.X) | g.on(Locus.Y)) & g.is_called_carrier[:, 0]).any():
            if g.family.sex[0] == Sex.UNKNOWN:
                self._names[_NO_SEX][g.family.proband] = None
            if not self._knows_pars:
                self._names[UNKNOWN_PARS][g.family.proband] = None

    def on_judged(self, g: Genotypes, calls: OwnCalls) -> None:
        family, limits, is_called = g.family, self._limits, g.zygosity != Zygosity.NO_CALL
        for name, flag, least, has_field, values in [
            ("GQ", "--min-gq", limits.min_gq, calls.has_gq, calls.gq),
            ("depth", "--min-dp", limits.min_dp, calls.has_depth, calls.dp),
        ]:
            if least:
                self._note(_LACKS.format(name), family, is_called & ~has_field)
                is_blank = has_field & np.isnan(values)
                self._note(blank := _BLANK.format(name, flag), family, is_called & is_blank)
                self._cleared[blank].update(_marked(family, is_called & ~is_blank))
        needs_ad = g.is_called_carrier & bool(limits.min_ab)
        if self._model is DE_NOVO:
            is_parent = is_called & np.isin(range(len(family.members)), family.parents)
            needs_ad |= is_parent & (calls.block_bases == 0)
            self._note(_NO_PROOF, family, is_parent & ~calls.has_depth & calls.has_depth[:, :1])
        self._note(_LACKS.format("AD"), family, needs_ad & np.isnan(calls.allele_depths))

    def on_structural(self, family: Family, are_unproven: Array) -> None:
        self._note(_NO_RECORD, family, are_unproven[:, None])

    def on_uncertain(self, family: Family, variants: list[str]) -> None:
        self._uncertain[family.proband] += variants

    def on_relatives(self, fitting: list[str], kept: list[str]) -> None:
        """Those probands had rows before the relatives were asked, and after."""
        self._names[_OVERRULED].update(dict.fromkeys(fitting))
        self._cleared[_OVERRULED].update(kept)

    def tell(self) -> None:
        for text, names in self._names.items():
            warn_of((name for name in names if name not in self._cleared[text]), text)
        for proband, variants in self._uncertain.items():
            note = _UNCERTAIN.format(proband, abridged(variants, _MOST_UNCERTAIN))
            warnings.warn(note, GenarrayWarning, stacklevel=2)

    def _note(self, text: str, family: Family, marks: Array) -> None:
        self._names[text].update(dict.fromkeys(_marked(family, marks)))


def _marked(family: Family, marks: Array) -> list[str]:
    return [family.members[place] for place in np.flatnonzero(marks.any(axis=0))]
