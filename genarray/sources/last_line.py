"""Tells a whole last line that lacks its line end from one that was cut off."""

import re
from collections.abc import Mapping
from math import comb

from genarray.model.fields import Field

_NO_CALL = re.compile(r"\.(?:[/|]\.)*")
_MOST_CHECKED = 1024  # alleles or ploidy


def why_cut_off(line: bytes, fields: Mapping[str, Field]) -> str | None:
    """Without a line end, values that the writer left out look like a cut, and count as one."""
    columns = line.decode(errors="replace").split("\t")
    if len(columns) < 8 or line.endswith(b"\r") or not line.strip():
        return None
    sign = _sign_of_a_cut(columns, fields)
    return sign and (
        f"the last record seems cut off: it has no line end, and {sign}; "
        "if it is whole, add the line end"
    )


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
            return None if _NO_CALL.fullmatch(columns[-1]) else "fewer fields than FORMAT names"
        key, text = f"FORMAT/{keys[-1]}", values[-1]
        if keys[0] == "GT":
            ploidy = len(re.findall(r"[0-9]+|\.", values[0]))
    alts = columns[4].count(",") + 1
    if key not in fields or text == "." or columns[4] == "." or max(alts, ploidy) > _MOST_CHECKED:
        return None
    number = fields[key].number
    counts = {"A": alts, "R": alts + 1, "G": comb(alts + ploidy, ploidy), ".": 0}
    expected = counts[number] if number in counts else int(number)
    return f"fewer values than {key} declares" if text.count(",") + 1 < expected else None
