"""The pieces in which an answer is made, on whichever rank, and how they join."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from genarray.genomicsdb.config.ranges import Range


class CutLine(NamedTuple):
    """A gVCF's record that a step's or a partition's bound may have cut, so END is left open."""

    head: bytes  # up to FILTER
    info: bytes  # the other items
    calls: bytes
    pos: int
    start: int  # its half-open columns
    stop: int
    opens: bool  # nothing but that bound makes it start there
    closes: bool

    def text(self) -> bytes:
        end = [b"END=%d" % (self.pos + self.stop - self.start - 1)] * (self.stop > self.start + 1)
        info = b";".join(filter(None, [*end, self.info]))
        return b"%b\t%b%b" % (self.head, info or b".", self.calls)


class Fragment(NamedTuple):
    """Whole lines, or one cut line, that answer for some of one of the query's ranges."""

    text: bytes
    range: Range
    line: CutLine | None = None


def join_gvcf(fragments: Iterable[Fragment]) -> Iterator[bytes]:
    """A record that only a step or a partition cut in two is put together again."""
    held, held_range = None, None
    for text, range_, line in fragments:
        if (
            held
            and line
            and held.closes
            and line.opens
            and (held_range, held.stop) == (range_, line.start)
        ):
            held = held._replace(stop=line.stop, closes=line.closes)
            continue
        if held:
            yield held.text()
        held, held_range = line, range_
        yield text
    if held:
        yield held.text()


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
