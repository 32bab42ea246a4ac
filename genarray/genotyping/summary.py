"""The counts that a run of joint genotyping ends with."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from genarray.genotyping.records import JointRecords

_TRANSITIONS = {"AG", "GA", "CT", "TC"}


@dataclass(frozen=True)
class JointReport:
    """What `Store.joint_genotype` wrote.

    Attributes:
        sites: The number of sites.
        snps, indels: The numbers of sites with a SNP and with an indel. A site may count as both.
        filtered: The number of sites that fail a filter.
        transitions, transversions: The numbers of such ALTs.
        lost: The number of sites that were left out, by the reason.

    Example:
        >>> report = genarray.open("cohort").joint_genotype("joint.vcf", "chr21")
        >>> report.sites, report.snps, report.indels
        (175, 154, 21)
    """

    sites: int = 0
    snps: int = 0
    indels: int = 0
    filtered: int = 0
    transitions: int = 0
    transversions: int = 0
    lost: dict[str, int] = field(default_factory=dict)

    @property
    def ti_tv(self) -> float | None:
        """The ratio of transitions to transversions, or None if there is no transversion.

        Example:
            >>> round(genarray.open("cohort").joint_genotype("joint.vcf", "chr21").ti_tv, 2)
            1.94
        """
        return self.transitions / self.transversions if self.transversions else None


def report_of(records: "JointRecords") -> JointReport:
    kinds = np.array([*map(_kinds, records.alleles)], np.int64).reshape(-1, 4)
    snps, indels, transitions, transversions = kinds.sum(axis=0).tolist()
    filtered = sum(each not in (None, "", ".", "PASS") for each in records.filters.to_pylist())
    lost = dict(+records.lost)
    return JointReport(len(records), snps, indels, filtered, transitions, transversions, lost)


def total_of(reports: Iterable[JointReport]) -> JointReport:
    counts, lost = Counter[str](), Counter[str]()
    for report in reports:
        counts.update({name: count for name, count in vars(report).items() if name != "lost"})
        lost.update(report.lost)
    return JointReport(**counts, lost=dict(lost))


@lru_cache(maxsize=2**12)
def _kinds(alleles: tuple[str, ...]) -> tuple[bool, bool, int, int]:
    """Whether there is a SNP, and an indel; then the numbers of transitions and transversions."""
    ref, alts = alleles[0], [alt for alt in alleles[1:] if alt.isalpha()]
    changes = [
        [before + after for before, after in zip(ref, alt, strict=True) if before != after]
        for alt in alts
        if len(alt) == len(ref)
    ]
    snps = [each[0] for each in changes if len(each) == 1]
    transitions = sum(each in _TRANSITIONS for each in snps)
    return bool(snps), len(changes) < len(alts), transitions, len(snps) - transitions
