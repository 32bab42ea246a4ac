"""The pieces in which an answer is made, on whichever rank, and how they join."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from genarray.genomicsdb.config.ranges import Range


class Fragment(NamedTuple):
    """Whole lines that answer for some of one of the query's ranges."""

    text: bytes
    range: Range
    # In a gVCF: the columns at which its first and last lines were cut off, if that happened.
    opens_at: int | None = None
    closes_at: int | None = None


def join_gvcf(fragments: Iterable[Fragment]) -> Iterator[bytes]:
    """A record that only a step or a partition cut in two is put together again."""
    held, ending = b"", None
    for text, range_, opens_at, closes_at in fragments:
        if held and ending == (range_, opens_at):
            line, _, text = text.partition(b"\n")
            held = _extended(held, line)
            if not text and closes_at is not None:
                ending = range_, closes_at
                continue
        yield held
        held = b""
        if closes_at is not None:
            at = text.rfind(b"\n", 0, -1) + 1
            text, held, ending = text[:at], text[at:], (range_, closes_at)
        yield text
    yield held


def _extended(line: bytes, rest: bytes) -> bytes:
    columns, (_, pos, *_, info) = line[:-1].split(b"\t", 8), rest.split(b"\t", 8)[:8]
    end = info.partition(b";")[0] if info.startswith(b"END=") else b"END=" + pos
    others = [item for item in columns[7].split(b";") if item != b"." and item[:4] != b"END="]
    columns[7] = b";".join([end, *others])
    return b"\t".join(columns) + b"\n"


def join_calls(fragments: Iterable[Fragment]) -> Iterator[bytes]:
    """A group for each range that has calls."""
    yield b'{"variant_calls": ['
    current = None
    for fragment in fragments:
        if fragment.range == current:
            yield b",\n"
        else:
            yield b"\n]},\n" if current else b"\n"
            yield b'{"query_interval": [%d, %d], "variant_calls": [\n' % fragment.range
        current = fragment.range
        yield _items(fragment)
    yield b"\n]}\n]}\n" if current else b"]}\n"


def join_variants(fragments: Iterable[Fragment]) -> Iterator[bytes]:
    yield b'{"variants": ['
    for count, fragment in enumerate(fragments):
        yield (b",\n" if count else b"\n") + _items(fragment)
    yield b"\n]}\n"


def _items(fragment: Fragment) -> bytes:
    return fragment.text[:-1].replace(b"\n", b",\n")
