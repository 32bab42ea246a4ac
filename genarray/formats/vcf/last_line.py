"""Tells a whole last line that lacks its line end from one that was cut off."""

import re
from collections.abc import Mapping
from math import comb

from genarray.core.fields import Field

_NO_CALL = re.compile(r"\.(?:[/|]\.)*")
_FEWER_FIELDS = "fewer fields than FORMAT names"
_MOST_CHECKED = 1024  # alleles or ploidy


def why_cut_off(line: bytes, earlier: bytes, fields: Mapping[str, Field]) -> str | None:
    """Values that are left out count as a cut, unless the `earlier` line leaves them out too."""
    columns = line.decode(errors="replace").split("\t")
    if len(columns) < 8 or line.endswith(b"\r") or not line.strip():
        return None
    sign, before = _sign_of_a_cut(columns, fields), earlier.decode(errors="replace").rstrip()
    others = before.split("\t")
    if len(others) == len(columns) > 9 and (others[0], others[8]) == (columns[0], columns[8]):
        call, other = columns[-1], others[-1]
        if columns[8].startswith("GT") and ":" not in call and _ploidy(call) < _ploidy(other):
            sign = sign or "its last genotype has fewer alleles than on the line before"
        elif sign == _FEWER_FIELDS and call.count(":") == other.count(":"):
            sign = None
    return sign and (
        f"the last record seems cut off: it has no line end, and {sign}; "
        "if it is whole, add the line end"
    )


def _ploidy(call: str) -> int:
    return len(re.findall(r"[0-9]+|\.", call.partition(":")[0]))


def _sign_of_a_cut(columns: list[str], fields: Mapping[str, Field]) -> str | None:
    if not columns[-1] or columns[-1][-1] in ":,;=":
        return "its last value is empty"
    ploidy = 2
    if len(columns) < 10:
        name, _, text = columns[7].rpartition(";")[2].partition("=")
        key = f"INFO/{name}"
    else:
        keys, values = columns[8].split(":"), columns[-1].split(":")
        if len(values) < len(keys):
            return None if _NO_CALL.fullmatch(columns[-1]) else _FEWER_FIELDS
        key, text = f"FORMAT/{keys[-1]}", values[-1]
        if keys[0] == "GT":
            ploidy = _ploidy(values[0])
    alts = columns[4].count(",") + 1
    if key not in fields or text == "." or columns[4] == "." or max(alts, ploidy) > _MOST_CHECKED:
        return None
    number = fields[key].number
    counts = {"A": alts, "R": alts + 1, "G": comb(alts + ploidy, ploidy), ".": 0}
    expected = counts[number] if number in counts else int(number)
    return f"fewer values than {key} declares" if text.count(",") + 1 < expected else None
