"""X and Y, and their pseudo-autosomal regions."""

import enum
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genarray.core.contigs import ContigMap, plain_name
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array

Pars = Mapping[str, Sequence[tuple[int, int]]]
"""The pseudo-autosomal regions of `X` and of `Y`: 1-based and inclusive."""


class Sex(enum.IntEnum):
    """With PLINK's codes."""

    UNKNOWN = 0
    MALE = 1
    FEMALE = 2


class Linkage(enum.IntEnum):
    AUTOSOMAL = 0  # or pseudo-autosomal, or on any other contig
    X = 1
    Y = 2


class Build(NamedTuple):
    lengths: Mapping[str, int]
    pars: Pars


# As in PLINK, those of X take in its unsequenced ends.
BUILDS = {
    "GRCh37": Build(
        {"X": 155_270_560, "Y": 59_373_566},
        {
            "X": [(1, 2_699_520), (154_931_044, 155_270_560)],
            "Y": [(10_001, 2_649_520), (59_034_050, 59_363_566)],
        },
    ),
    "GRCh38": Build(
        {"X": 156_040_895, "Y": 57_227_415},
        {
            "X": [(1, 2_781_479), (155_701_383, 156_040_895)],
            "Y": [(10_001, 2_781_479), (56_887_903, 57_217_415)],
        },
    ),
}
_BY_LENGTH = {n: (key, build) for build in BUILDS.values() for key, n in build.lengths.items()}
_BY_NAME = {"x": "X", "y": "Y", "nc_000023": "X", "nc_000024": "Y"}


def sex_chromosome(name: str, length: int | None = None) -> str | None:
    """`X` or `Y`, if its name says so, or if it is exactly as long as one of a known build."""
    plain = plain_name(name)
    named = _BY_NAME.get(plain.partition(".")[0] if plain.startswith("nc_") else plain)
    return named or (_BY_LENGTH[length][0] if length in _BY_LENGTH else None)


def known_pars(lengths: Iterable[int]) -> Pars | None:
    """Those of the build whose X or Y has the first of these lengths that any has."""
    return next((_BY_LENGTH[n][1].pars for n in lengths if n in _BY_LENGTH), None)


@dataclass(frozen=True)
class SexLinked:
    """The columns of X and of Y that are outside the pseudo-autosomal regions."""

    x: Intervals
    y: Intervals

    @classmethod
    def of(cls, contigs: ContigMap, chromosomes: Mapping[str, str], pars: Pars) -> "SexLinked":
        """`chromosomes` has `X` or `Y` for the names of those contigs."""
        found = {"X": Intervals.of([]), "Y": Intervals.of([])}
        for name, key in chromosomes.items():
            if contigs.has(name) and (contig := contigs.get(name)):
                offset = contig.offset
                shared = Intervals.of((offset + a - 1, offset + b) for a, b in pars.get(key, ()))
                found[key] |= Intervals.of([(offset, contig.stop)]) - shared
        return cls(found["X"], found["Y"])

    def linkage(self, columns: Int64s) -> Array:
        """A Linkage for each."""
        on_x, on_y = self.x.contain(columns), self.y.contain(columns)
        return np.asarray(on_x * Linkage.X + on_y * Linkage.Y, np.int8)
