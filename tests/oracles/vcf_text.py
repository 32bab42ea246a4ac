"""Reads the VCF that genarray writes into plain values, for comparison with the twins."""

import re

from oracles.naive import items


def atom(text):
    for convert in (int, float):
        if "_" not in text:
            try:
                return convert(text)
            except ValueError:
                pass
    return None if text == "." else text


def present(values):
    """Each field as a list, leaving out those that are wholly missing."""
    lists = {key: value if isinstance(value, list) else [value] for key, value in values.items()}
    return {key: value for key, value in lists.items() if any(v is not None for v in value)}


def parsed(pairs):
    return present(
        {k: [*map(atom, re.split("[/|]" if k == "GT" else ",", text))] for k, text in pairs}
    )


def call_of(keys, column):
    texts = dict(zip(keys, column, strict=False))
    is_phased = "|" in texts.get("GT", "") and "/" not in texts["GT"]
    return parsed(texts.items()) | ({"phased": [True]} if is_phased else {})


def records(text):
    for line in text.splitlines():
        if not line.startswith("#"):
            contig, pos, ids, ref, alt, _, filters, info, *rest = line.split("\t")
            keys, *columns = (column.split(":") for column in rest or ["."])
            yield {
                "contig": contig,
                "pos": int(pos),
                "id": sorted(items(ids, ";")),
                "ref": ref,
                "alt": items(alt, ","),
                "filter": sorted(items(filters, ";")),
                "info": parsed(item.partition("=")[::2] for item in items(info, ";")),
                "calls": [call_of(keys, column) for column in columns],
            }


def differences(found, expected):
    """What differs between two records, either of which may be None."""
    if not (found and expected):
        return {"found": found, "expected": expected}
    ours, theirs = (
        record | dict(enumerate(record["calls"]), calls=0) for record in (found, expected)
    )
    return {k: (ours.get(k), v) for k, v in theirs.items() if not is_close(ours.get(k), v)}


def is_close(found, expected):
    """Equal, save that floats are printed with six digits."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return found.keys() == expected.keys() and all(
            is_close(found[key], value) for key, value in expected.items()
        )
    if isinstance(expected, list) and isinstance(found, list):
        return len(found) == len(expected) and all(map(is_close, found, expected))
    if isinstance(expected, float) and isinstance(found, int | float):
        return found == expected or abs(found - expected) <= 1e-5 * abs(expected)
    return found == expected
