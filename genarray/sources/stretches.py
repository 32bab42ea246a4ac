"""Chooses and reads the stretches of a VCF that can hold records for a range of columns."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from genarray.model.contigs import Contig
from genarray.model.errors import InputError
from genarray.sources.files import InputFile, Piece
from genarray.sources.header import Header
from genarray.sources.index import Index

_POS = re.compile(rb"([0-9]{1,18})\t")


@dataclass(frozen=True)
class Stretch:
    """Whole lines of a file."""

    pieces: Iterator[Piece]
    file_bytes: int  # roughly, for progress
    first_line: int | None  # its number, unless the stretch was reached by a seek


@dataclass(frozen=True)
class _Seek:
    first_contig: str
    start: int
    stop: int
    last_contig: str
    last_pos: int | None  # None to read the last contig to its end
    estimated_stop: int


def whole_body(file: InputFile, header: Header) -> Stretch:
    return Stretch(_after(file.pieces(), header.byte_count), file.size, header.line_count + 1)


def indexed_stretches(
    file: InputFile,
    header: Header,
    index: Index,
    contig_for: Callable[[str], Contig | None],
    begin: int,
    stop: int,
) -> list[Stretch]:
    """In the file's order. Each ends with a line beyond the range, which may cut a record."""
    check_belongs(file, header, index)
    seeks: list[_Seek] = []
    previous_stop = None
    for indexed in index.contigs:
        contig = contig_for(indexed.name)
        if contig and contig.offset < stop and begin < contig.stop:
            seek = _Seek(
                indexed.name, indexed.start, indexed.stop, indexed.name, None, indexed.stop
            )
            if contig.offset < begin and index.knows_ends:
                seek = replace(seek, start=indexed.first_overlapping(begin - contig.offset))
            if stop < contig.stop:
                positions, offsets = indexed.landmarks()
                beyond = offsets[positions >= stop - contig.offset].min(initial=indexed.stop)
                seek = replace(seek, last_pos=stop - contig.offset, estimated_stop=int(beyond))
            joins = seeks and seeks[-1].stop == previous_stop and seeks[-1].last_pos is None
            if joins and seek.start == indexed.start:
                earlier = seeks.pop()
                seek = replace(seek, first_contig=earlier.first_contig, start=earlier.start)
            seeks.append(seek)
        previous_stop = indexed.stop
    return [
        Stretch(
            _read_seek(file, index, seek),
            max(seek.estimated_stop - seek.start >> 16, 1),
            header.line_count + 1 if seek.start == index.contigs[0].start else None,
        )
        for seek in seeks
    ]


def check_belongs(file: InputFile, header: Header, index: Index) -> None:
    """Refuse an index whose first and last records are not the file's: it would hide others."""
    first_record = _first_line(whole_body(file, header).pieces)
    try:
        if not index.contigs:
            belongs = not first_record
        else:
            start, stop = index.contigs[0].start, index.contigs[-1].stop
            belongs = (
                first_record.startswith(index.contigs[0].name.encode() + b"\t")
                and _first_line(_from(file, start)) == first_record
                and not _first_line(_from(file, stop))
            )
    except InputError as error:
        raise InputError(f"{error}, or else {_mismatch(file, index)}") from None
    if not belongs:
        raise _mismatch(file, index)


def _mismatch(file: InputFile, index: Index) -> InputError:
    return InputError(f"{index.path} is not the index of {file.path}; make it again with tabix -f")


def _first_line(pieces: Iterator[Piece]) -> bytes:
    """The start of the first line that is not blank."""
    text = b""
    for piece in pieces:
        text = (text + piece.text).lstrip()
        if b"\n" in text or len(text) > 4096:
            break
    return text[:4096].partition(b"\n")[0]


def _after(pieces: Iterator[Piece], skipped: int) -> Iterator[Piece]:
    for piece in pieces:
        if skipped < len(piece.text):
            yield piece._replace(text=piece.text[skipped:]) if skipped else piece
        skipped = max(skipped - len(piece.text), 0)


def _from(file: InputFile, offset: int) -> Iterator[Piece]:
    blocks = file.bgzf_blocks(offset >> 16)
    first = next(blocks, None)
    if offset >> 16 > file.size or offset & 0xFFFF > (len(first.text) if first else 0):
        raise InputError(f"{file.path}: the file is shorter than its index says")
    if first:
        yield first._replace(text=first.text[offset & 0xFFFF :])
    yield from blocks


def _read_seek(file: InputFile, index: Index, seek: _Seek) -> Iterator[Piece]:
    expected = seek.first_contig.encode() + b"\t"
    last_contig = b"\n" + seek.last_contig.encode() + b"\t"
    closing = False
    for piece in _from(file, seek.start):
        text = piece.text
        if not text.startswith(expected[: len(text)]):
            raise _mismatch(file, index)
        expected = expected[len(text) :]
        # Where in this piece the line beyond the range is known to have begun.
        beyond = 0 if closing or piece.start > seek.stop >> 16 else None
        if beyond is None and piece.start == seek.stop >> 16:
            skipped = seek.start & 0xFFFF if piece.start == seek.start >> 16 else 0
            beyond = (seek.stop & 0xFFFF) - skipped
        if beyond is None and seek.last_pos is not None and (at := text.rfind(last_contig)) >= 0:
            pos = _POS.match(text, at + len(last_contig))
            beyond = at + 1 if pos and int(pos[1]) > seek.last_pos else None
        if beyond is not None:
            closing = True
            if (newline := text.find(b"\n", beyond)) >= 0:
                yield piece._replace(text=text[: newline + 1])
                return
        yield piece
