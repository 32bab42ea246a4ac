"""Learns, from one line, the template that reference blocks like it follow."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from genarray.core.batch import ANY_ALLELES, BlockShape, block_column
from genarray.core.fields import END, GT, LEN, Field
from genarray.core.genotypes import parse_genotype

# The general tokeniser knows the limit on ploidy, so long genotypes are left to it.
_GENOTYPE = re.compile(r"[01.](?:[/|][01.]){0,63}")
_INTEGERS = re.compile(r"(?:[0-9]{1,9}|\.)(?:,(?:[0-9]{1,9}|\.))*")
_QUALS = {".": None, "0": 0.0, "0.0": 0.0, "0.00": 0.0}


@dataclass(frozen=True)
class Template:
    """Pairs of literal text and the hole after it; the last has no hole.

    A hole is the name of the column that it fills, END, or the separator up to which a dropped
    field is skipped.
    """

    END: ClassVar[str] = END
    SKIP_TO: ClassVar[tuple[str, ...]] = (";", ":")

    shape: int
    steps: list[tuple[bytes, str | None]]
    has_end: bool
    length_hole: str | None  # the one that gives the block's length, if END does not


class ShapeTable:
    """Numbers the shapes of all the files that share segments."""

    def __init__(self) -> None:
        self._numbers: dict[BlockShape, int] = {}
        self._lock = threading.Lock()

    def number(self, shape: BlockShape) -> int:
        with self._lock:
            return self._numbers.setdefault(shape, len(self._numbers))

    def shapes(self) -> list[BlockShape]:
        with self._lock:
            return list(self._numbers)


class _Misfit(Exception):
    """The line has something that only the general tokeniser can keep, or refuse."""


class _Lesson:
    def __init__(self, field_for: Callable[[str], Field | None]) -> None:
        self._field_for = field_for
        self._keys: set[str] = set()
        self.literal = ""
        self.steps: list[tuple[bytes, str | None]] = []
        self.gt: tuple[int, ...] = ()
        self.has_end = False
        self.flags: list[str] = []
        self.integers: list[tuple[str, int]] = []

    def add_hole(self, hole: str | None) -> None:
        self.steps.append((self.literal.encode(), hole))
        self.literal = ""

    def add_field(self, key: str, value: str | None, separator: str) -> None:
        if key in self._keys:
            raise _Misfit
        self._keys.add(key)
        field = self._field_for(key)
        if field is None:
            if value is not None:
                self.add_hole(separator)
        elif value is None and field.type.is_text:
            self.flags.append(key)
        elif value is None:
            raise _Misfit
        elif key == END and value.isdigit():
            self.has_end = True
            self.add_hole(END)
        elif key == GT and _GENOTYPE.fullmatch(value):
            self.literal += value
            self.gt = parse_genotype(value)
        elif key != END and field.type.is_integer and _INTEGERS.fullmatch(value):
            self.integers.append((key, value.count(",") + 1))
            for element in range(value.count(",") + 1):
                self.literal += "," if element else ""
                self.add_hole(block_column(key, element))
        else:
            raise _Misfit


def learn_template(
    text: bytes, field_for: Callable[[str], Field | None], shapes: ShapeTable, reads_len: bool
) -> Template | None:
    """Learn from a single-sample line, given from its ALT on. None if it fits no template."""
    columns = text.decode().split("\t")
    if len(columns) != 6:
        return None
    alt, qual, filters, info, keys, values = columns
    if alt not in (*ANY_ALLELES, ".") or qual not in _QUALS or values.count(":") > keys.count(":"):
        return None
    names = keys.split(":")
    if len(set(names)) < len(names):
        return None
    lesson = _Lesson(field_for)
    try:
        lesson.literal = f"{alt}\t{qual}\t{filters}\t"
        for index, item in enumerate(info.split(";")):
            name, equals, value = item.partition("=")
            lesson.literal += f"{';' if index else ''}{name}{equals}"
            if item not in ("", "."):
                lesson.add_field(f"INFO/{name}", value if equals else None, ";")
        lesson.literal += f"\t{keys}\t"
        for index, (name, value) in enumerate(zip(names, values.split(":"), strict=False)):
            lesson.literal += ":" if index else ""
            lesson.add_field(f"FORMAT/{name}", value, ":")
    except _Misfit:
        return None
    lesson.add_hole(None)
    shape = BlockShape(
        alt="" if alt == "." else alt,
        qual=_QUALS[qual],
        filter="" if filters == "." else filters,
        gt=lesson.gt,
        has_end=lesson.has_end,
        flags=tuple(lesson.flags),
        integers=tuple(lesson.integers),
    )
    has_len = reads_len and LEN in dict(lesson.integers)
    length_hole = block_column(LEN, 0) if has_len else None
    return Template(shapes.number(shape), lesson.steps, lesson.has_end, length_hole)
