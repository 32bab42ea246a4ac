"""Turns a case's lines into the kinds of record that a program may stream."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fuzz.invariants import require
from genarray.formats.vcf.objects import RecordPrinter
from genarray.ingest.sources._pull import Puller


class Variant:
    """Passes for cyvcf2's, which could not be made to print a mutated line."""

    __module__ = "cyvcf2"
    QUAL = 0.1

    def __init__(self, line: str) -> None:
        self._line, self.INFO = line, {"AF": (0.1, None, 0.3)}

    def __str__(self) -> str:
        return self._line

    def format(self, key: str) -> Any:
        return np.full((self._line.count("\t") - 8, 2), 0.1)


def records_of(lines: list[bytes]) -> Iterator[object]:
    for line in lines:
        # What Python makes of bad bytes on standard input.
        text = line.decode(errors="surrogateescape")
        # htslib prints no fewer than eight columns.
        kinds = [line, text, *[Variant(text + "\n")] * 2 * (text.count("\t") >= 7)]
        yield kinds[len(line) % len(kinds)]


class _Verbatim(RecordPrinter):
    def methods_for(self, kind: type) -> tuple[Callable[[Any], str], Callable[[Any, str], str]]:
        return str, lambda record, text: text


def check_float_scan(lines: list[bytes]) -> None:
    """The search for floats must stay within any line, even one that htslib would not print."""
    texts = [line.decode(errors="replace") for line in lines]
    pulled = Puller(iter(texts), _Verbatim("stream", (), {"FORMAT/VAF"})).pull(2**30)
    require(pulled.decode() == "".join(text + "\n" for text in texts), "lines are pulled whole")
