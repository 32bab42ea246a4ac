"""The thresholds that GATK recommends for a callset that is too small for VQSR."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from genarray.sites.alleles import SPANNING_DELETION

_SNPS, _INDELS, _BOTH = "SNPs", "indels and mixed sites", "SNPs and indels"


class _Filter(NamedTuple):
    key: str
    fails_below: bool
    threshold: float
    sites: str

    @property
    def name(self) -> str:
        return f"{self.key}{self.threshold:g}"


_FILTERS = [
    _Filter("QD", True, 2, _BOTH),
    _Filter("QUAL", True, 30, _BOTH),
    _Filter("SOR", False, 3, _SNPS),
    _Filter("FS", False, 60, _SNPS),
    _Filter("FS", False, 200, _INDELS),
    _Filter("MQ", True, 40, _SNPS),
    _Filter("MQRankSum", True, -12.5, _SNPS),
    _Filter("ReadPosRankSum", True, -8, _SNPS),
    _Filter("ReadPosRankSum", True, -20, _INDELS),
]
LABELS = {
    f"FILTER/{each.name}": (
        f"{each.key} {'<' if each.fails_below else '>'} {each.threshold:.1f}, for {each.sites}"
    )
    for each in _FILTERS
}


def hard_filtered(
    filters: pa.Array, alleles: Sequence[tuple[str, ...]], values: Mapping[str, pa.Array]
) -> pa.Array:
    """A missing annotation fails no filter. A record without an ALT keeps its FILTER."""
    is_variant = np.array([len(each) > 1 for each in alleles], bool)
    is_snp = np.array([_is_snp(*each) for each in alleles], bool)
    applies = {_SNPS: is_snp, _INDELS: ~is_snp, _BOTH: True}
    bits = np.zeros(len(alleles), np.int64)
    for number, each in enumerate(_FILTERS):
        numbers = values[each.key].to_numpy(zero_copy_only=False)
        fails = numbers < each.threshold if each.fails_below else numbers > each.threshold
        bits |= (fails & applies[each.sites] & is_variant) << number
    names = {
        key: [each.name for number, each in enumerate(_FILTERS) if key >> number & 1]
        for key in np.unique(bits).tolist()
    }
    texts = (
        ";".join([*filter(None, [own]), *names[key]]) or ("PASS" if is_judged else None)
        for own, key, is_judged in zip(filters.to_pylist(), bits.tolist(), is_variant, strict=True)
    )
    return pa.array(texts, pa.string())


def _is_snp(ref: str, *alts: str) -> bool:
    return all(len(alt) == len(ref) for alt in alts if alt != SPANNING_DELETION)
