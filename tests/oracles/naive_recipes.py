"""The slow twin of recipes: every step is a list of dictionaries, all in memory."""

import json
import operator
import re
from dataclasses import dataclass

CONVERT = {"Int": int, "Float": float, "Bool": {"true": True, "false": False}.get}
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
ABSENT = object()


@dataclass
class Record:
    locus: tuple
    id: str
    fields: dict


def rows_of(text, step):
    heading, *lines = (line for line in text.splitlines() if not line.startswith("##"))
    for line in lines:
        cells = dict(zip(heading[1:].split("\t"), line.rstrip("\t").split("\t"), strict=False))
        for name, kind in step.get("types", {}).items():
            if name in cells:
                cells[name] = None if cells[name] in ("", ".") else CONVERT[kind](cells[name])
        yield cells


def merged(first, second):
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return first
    both = {key: merged(first[key], second[key]) for key in first.keys() & second.keys()}
    return first | second | first | both


def under(path, value):
    for key in reversed(path.split("/") if path else []):
        value = {key: value}
    return value


def at(fields, path):
    for key in path.split("/"):
        fields = fields.get(key, ABSENT) if isinstance(fields, dict) else ABSENT
    return fields


def as_text(value):
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def holds(test, fields):
    """A test is (field, symbol, literal) or (test, AND or OR, test). LookupError drops a record."""
    left, symbol, right = test
    if symbol in ("AND", "OR"):
        return holds(right, fields) if holds(left, fields) == (symbol == "AND") else symbol == "OR"
    value = fields[left]
    if symbol in ORDERS:
        if not re.fullmatch(r"-?[\d.]+(e-?\d+)?", as_text(value)) or value == ".":
            raise LookupError
        return ORDERS[symbol](float(value), right)
    if not isinstance(value, str):
        raise LookupError
    match = {"==": str.__eq__, "=": str.__eq__, "~": re.search, "=~": re.fullmatch}
    return bool(match[symbol.removeprefix("!")](right, value)) != symbol.startswith("!")


def filter_text(test):
    left, symbol, right = test
    if symbol in ("AND", "OR"):
        sides = [(filter_text(each), each[1] == "OR" and symbol == "AND") for each in (left, right)]
        return f" {symbol} ".join(f"({text})" if is_looser else text for text, is_looser in sides)
    return f"`{left}` {symbol} {json.dumps(right)}"


class Interpreter:
    """Files have the columns id, chr, pos and perhaps stop. `tests` are filters, by text."""

    def __init__(self, request, texts, tests, chromosomes):
        self.request, self.texts, self.tests, self.order = request, texts, tests, chromosomes

    def run(self, name):
        step = self.request["recipe"][name]
        return getattr(self, step["tool"])(step)

    def core(self, record):
        return {
            key: record.fields[key] for key in ("id", "chr", "pos", "stop") if key in record.fields
        }

    def IndexedRecordReader(self, step):
        records = []
        for cells in rows_of(self.texts[step["file"]], step):
            cells |= {key: int(cells[key]) for key in cells.keys() & {"pos", "stop"}}
            begin, end = cells["pos"], cells.get("stop", cells["pos"] + 1)
            regions = self.request["regions"].get(cells["chr"], [])
            if cells["id"] and any(begin < r["end"] and end > r["begin"] for r in regions):
                kept = {
                    "id",
                    "chr",
                    "pos",
                    "stop",
                    *step.get("fields", cells),
                    *step.get("idFields", ()),
                }
                fields = {key: value for key, value in cells.items() if key in kept}
                records.append(
                    Record((self.order.index(cells["chr"]), begin, end), cells["id"], fields)
                )
        return sorted(records, key=lambda record: record.locus)

    def LoadTSVTable(self, step):
        text, key = self.texts[step["file"]], step["idField"]
        pairs = zip(rows_of(text, step), rows_of(text, {}), strict=True)
        return {each: row for row, raw in pairs for each in (as_text(row.pop(key)), raw[key])}

    def RecordsFilter(self, step):
        def passes(record):
            try:
                test = self.tests.get(step.get("filter")) or (
                    step["field"],
                    "==",
                    step["stringValue"],
                )
                return holds(test, record.fields)
            except LookupError:
                return False

        return list(filter(passes, self.run(step["from"])))

    def FilterByValues(self, step):
        def is_listed(value):
            return any(
                value == v and isinstance(value, bool) == isinstance(v, bool)
                for v in step["values"]
            )

        return [each for each in self.run(step["from"]) if is_listed(at(each.fields, step["path"]))]

    def groups(self, records):
        groups = {}
        for record in sorted(records, key=lambda record: record.locus):
            groups.setdefault((record.locus, record.id), []).append(record)
        return groups.items()

    def GroupAsObject(self, step):
        def members(records):
            return {
                as_text(each.fields[step["subIdField"]]): {
                    key: each.fields[key] for key in step["groupedFields"] if key in each.fields
                }
                for each in records
            }

        return [
            Record(*key, self.core(records[0]) | under(step.get("path"), members(records)))
            for key, records in self.groups(self.run(step["from"]))
        ]

    def GroupAsArray(self, step):
        def values(records):
            return [each.fields[step["field"]] for each in records if step["field"] in each.fields]

        return [
            Record(*key, self.core(records[0]) | under(step["path"], values(records)))
            for key, records in self.groups(self.run(step["from"]))
        ]

    def JoinWithTable(self, step):
        table, records = self.run(step["table"]), self.run(step["from"])
        for record in records:
            if (row := table.get(as_text(record.fields.get(step["idField"])))) is not None:
                record.fields = merged(under(step["path"], row), record.fields)
        return records

    def ObjectJoiner(self, step):
        joined = []
        for key, records in self.groups([each for name in step["from"] for each in self.run(name)]):
            joined.append(Record(*key, {}))
            for record in records:
                joined[-1].fields = merged(joined[-1].fields, record.fields)
        return joined
