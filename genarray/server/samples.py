"""The routes of the samples, and what the page's samples box means."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable
from typing import NamedTuple

import pyarrow as pa

from genarray.core.errors import QueryError, abridged, nearest_hint
from genarray.core.lists import split_at_commas
from genarray.samples.values import PARENTS
from genarray.scan.request import Matching, chosen_samples
from genarray.scan.snapshot import Snapshot
from genarray.server.answers import json_answer, rows_answer
from genarray.server.params import Asked
from genarray.server.streaming import Answer

_ALL = "all"
_MOST_GROUPS, _MOST_NUMBERED_GROUPS = 100, 10  # in a column; with more numbers it is a measure
_EXPRESSION = re.compile(r"[=<>~!&|]|\A(un)?affected\Z")
_LABEL = re.compile(r"(\w+)=([^\W\d][\w-]*)")
_BARE_TEST = re.compile(
    "\"[^\"]*\"|'[^']*'"  # text in quotes is passed over
    r"|\b(?P<column>\w+) *(?P<operator>[!=]?=) *(?P<value>[^\W\d](?:[\w -]*\w)?)"
)
_STRAIGHT_QUOTES = str.maketrans("\u201c\u201d\u201e\u2018\u2019", '"""\'\'')


class Group(NamedTuple):
    """The samples that have one value in a column of the sample table."""

    column: str
    value: str | float
    samples: list[str]

    @property
    def label(self) -> str:
        return f"{self.column}={self.value}"


class Choice(NamedTuple):
    text: str  # for the box, with each group under its full label
    names: list[str] | None = None
    where: str | None = None


def names(asked: Asked) -> Answer:
    asked.allow("samples_where")
    snapshot = asked.settings.open_store()
    chosen = _loaded(snapshot, asked)
    return json_answer([{"sample_id": snapshot.rows[name], "name": name} for name in chosen])


def table(asked: Asked) -> Answer:
    asked.allow("sample", "samples_where", "format", "limit")
    snapshot = asked.settings.open_store()
    rows = snapshot.sample_table.typed(_loaded(snapshot, asked))
    return rows_answer(asked, rows.schema, rows.to_batches())


def groups(asked: Asked) -> Answer:
    asked.allow()
    found = _groups(asked.settings.open_store())
    return json_answer(
        [{"column": g.column, "label": g.label, "size": len(g.samples)} for g in found]
    )


def choice_of(snapshot: Snapshot, text: str) -> Choice:
    """From `all`, a list of names and groups as -s takes names, or a --samples-where expression."""
    known, text = snapshot.numbers, text.strip()
    if not text or (text.lower() == _ALL and text not in known):
        return Choice(text)
    is_inverted = text.startswith("^") and text not in known
    by_name = defaultdict[str, list[Group]](list)
    for group in _groups(snapshot):
        by_name[group.label].append(group)
        if isinstance(group.value, str):  # a bare number is more likely a mistyped name
            by_name[group.value].append(group)

    def tidied(item: str) -> str:
        """A column's name may have any letter case, as in an expression."""
        column, is_label, value = map(str.strip, item.partition("="))
        if item in known or item.strip() in known or item.strip() in by_name or not is_label:
            return item if item in known else item.strip()
        return f"{snapshot.sample_table.named_like(column)}={value}"

    def is_item(item: str) -> bool:
        return tidied(item) in known or tidied(item) in by_name

    def quoted(test: re.Match[str]) -> str:
        """The box teaches population=east, so that must also work inside an expression."""
        is_group = test["column"] and is_item(f"{test['column']}={test['value']}")
        return f'{test["column"]}{test["operator"]}"{test["value"]}"' if is_group else test[0]

    items: list[str] = []
    for item in split_at_commas(text[is_inverted:], is_item):
        # A column that is pasted from a spreadsheet arrives with spaces between its cells.
        items += map(tidied, [item] if is_item(item) else item.split())
    unknown = [item for item in items if not is_item(item)]
    if len(unknown) == 1:
        _check_not_a_mistyped_group(unknown[0], by_name, snapshot.sample_table.columns)
    if unknown and _EXPRESSION.search(text):
        return Choice(text, where=_BARE_TEST.sub(quoted, text.translate(_STRAIGHT_QUOTES)))
    if unknown and (hint := nearest_hint(unknown[0], by_name.keys() | known.keys())):
        raise QueryError(f"the store has no sample or group {unknown[0][:200]!r}{hint}")
    labels, chosen = [], dict[str, None]()
    for item in dict.fromkeys(items):
        meant = [] if item in known else by_name.get(item, [])
        if len(meant) > 1:
            raise QueryError(f"{item!r} could be {abridged(each.label for each in meant)}")
        labels.append(meant[0].label if meant else item)
        chosen |= dict.fromkeys(meant[0].samples if meant else chosen_samples(snapshot, item))
    kept = [n for n in snapshot.loaded_names if n not in chosen] if is_inverted else [*chosen]
    if not kept:
        raise QueryError(f"{text[:200]} selects no sample")
    return Choice("^" * is_inverted + ", ".join(labels), kept)


def _check_not_a_mistyped_group(item: str, labels: Iterable[str], columns: Container[str]) -> None:
    """Read as an expression, population=west would fail for want of a column named west."""
    match = _LABEL.fullmatch(item)
    if not match or match[2] in columns:
        return
    if others := [each for each in labels if each.startswith(f"{match[1]}=")]:
        raise QueryError(f"no sample has {item[:200]}; the groups are {abridged(others)}")


def _loaded(snapshot: Snapshot, asked: Asked) -> list[str]:
    loaded = snapshot.loaded_names
    if named := asked.many("sample"):
        is_loaded = {*loaded}.__contains__
        loaded = [*filter(is_loaded, chosen_samples(snapshot, named))]
    where = asked.text("samples_where")
    return loaded if where is None else chosen_samples(snapshot, Matching(where, loaded))


def _groups(snapshot: Snapshot) -> list[Group]:
    """Of the columns in which a few values are shared, unlike an age or a note."""
    whole, loaded = snapshot.sample_table, snapshot.loaded_names
    found: list[Group] = []
    for column in (each for each in whole.columns if each not in PARENTS):
        values, members = whole.values(column, loaded), defaultdict(list)
        for name, value in zip(loaded, values.to_pylist(), strict=True):
            members[value].append(name)
        members.pop(None, None)
        most = _MOST_GROUPS if pa.types.is_string(values.type) else _MOST_NUMBERED_GROUPS
        if len(members) <= most and any(len(each) > 1 for each in members.values()):
            found += (Group(column, value, members[value]) for value in sorted(members))
    return found
