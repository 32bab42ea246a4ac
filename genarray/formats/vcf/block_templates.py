"""Learns, from one line, the template that reference blocks like it follow."""

import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar

from genarray.core.batch import ANY_ALLELES, BlockShape, block_column
from genarray.core.fields import END, GT, LEN, Field, is_per_call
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


def learn_template(
    field_for: Callable[[str], Field | None],
    number: Callable[[BlockShape], int],
    reads_len: bool,
    text: bytes,
) -> Template | None:
    """Learn from a single-sample line, given from its ALT on. None if it fits no template."""
    columns = text.decode().split("\t")
    if len(columns) != 6:
        return None
    alt, qual, filters, info, keys, values = columns
    if alt not in (*ANY_ALLELES, ".") or qual not in _QUALS or values.count(":") > keys.count(":"):
        return None
    items = list(_items(info, keys, values))
    for names in keys.split(":"), [key for _, key, _ in items if key]:
        if len(set(names)) < len(names):
            return None
    steps: list[tuple[bytes, str | None]] = []
    gt: tuple[int, ...] = ()
    literal, flags, integers = f"{alt}\t{qual}\t{filters}", [], {}
    for before, key, value in items:
        literal, holes = literal + before, []
        if not key or not (field := field_for(key)):
            holes = [] if value is None else [":" if is_per_call(key) else ";"]
        elif value is None and field.type.is_text:
            flags.append(key)
        elif key == END and value and value.isdigit():
            holes = [END]
        elif key == GT and value and _GENOTYPE.fullmatch(value):
            literal, gt = literal + value, parse_genotype(value)
        elif key != END and field.type.is_integer and value and _INTEGERS.fullmatch(value):
            integers[key] = value.count(",") + 1
            holes = [block_column(key, element) for element in range(integers[key])]
        else:
            return None  # only the general tokeniser can keep it, or refuse it
        if holes:
            steps += [(literal.encode(), holes[0]), *((b",", hole) for hole in holes[1:])]
            literal = ""
    steps.append((literal.encode(), None))
    shape = BlockShape(
        alt="" if alt == "." else alt,
        qual=_QUALS[qual],
        filter="" if filters == "." else filters,
        gt=gt,
        has_end=any(hole == END for _, hole in steps),
        flags=tuple(flags),
        integers=tuple(integers.items()),
    )
    length_hole = block_column(LEN, 0) if reads_len and LEN in integers else None
    return Template(number(shape), steps, shape.has_end, length_hole)


def _items(info: str, keys: str, values: str) -> Iterator[tuple[str, str, str | None]]:
    """Each field's text before its value, its key ("" for a blank), and its value if any."""
    for index, item in enumerate(info.split(";")):
        name, equals, value = item.partition("=")
        key = "" if item in ("", ".") else f"INFO/{name}"
        yield (";" if index else "\t") + name + equals, key, value if equals else None
    for index, (name, value) in enumerate(zip(keys.split(":"), values.split(":"), strict=False)):
        yield ":" if index else f"\t{keys}\t", f"FORMAT/{name}", value
