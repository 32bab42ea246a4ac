"""Chooses and reads the stretches of a file that can hold records for a range of columns."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

from genarray.model.contigs import Contig
from genarray.model.errors import InputError
from genarray.sources.files import InputFile, Piece
from genarray.sources.header import Header
from genarray.sources.index import Index, read_index

_POS = re.compile(rb"([0-9]{1,18})\t")


@dataclass(frozen=True)
class Stretch:
    """Whole records of a source."""

    pieces: Iterator[Piece]
    file_bytes: int  # roughly, for progress
    first_line: Callable[[], int] | None  # its number, which only a message needs
    line_label: str = ":{}"
    runs_on: bool = False  # past the range, so that its reader must see when to stop


@dataclass(frozen=True)
class _Seek:
    first_contig: str
    start: int
    stop: int
    last_contig: str
    last_pos: int | None  # None to read the last contig to its end
    estimated_stop: int


def whole_body(file: InputFile, header: Header) -> Stretch:
    pieces = _after(file.pieces(), header.byte_count)
    if header.bcf:
        return Stretch(pieces, file.size, lambda: 1, ", record {}")
    return Stretch(pieces, file.size, lambda: header.line_count + 1)


def checked_index(file: InputFile, header: Header, index_file: InputFile) -> Index:
    """Refuse an index whose first and last records are not the file's: it would hide others."""
    index = read_index(index_file, header.bcf.contigs if header.bcf else None)
    first_record = _first_record(header, whole_body(file, header).pieces)
    try:
        if not index.contigs:
            belongs = not first_record
        else:
            start, stop = index.contigs[0].start, index.contigs[-1].stop
            belongs = (
                _contig_of(header, first_record) == index.contigs[0].name
                and _first_record(header, _from(file, start)) == first_record
                and not _first_record(header, _from(file, stop))
            )
    except InputError as error:
        raise InputError(f"{error}, or else {_mismatch(file, index)}") from None
    if not belongs:
        raise _mismatch(file, index)
    return index


def choose_stretches(
    file: InputFile,
    header: Header,
    index_file: InputFile | None,
    contig_for: Callable[[str], Contig | None],
    begin: int,
    stop: int,
) -> list[Stretch]:
    """In the file's order. Each ends with a record beyond the range, which may cut one in it."""
    if index_file is None:
        return [whole_body(file, header)]
    index = checked_index(file, header, index_file)
    # Whether an index counts LEN and SVLEN depends on the version of the program that made it.
    knows_ends = index.knows_ends and not header.length_keys
    seeks: list[_Seek] = []
    previous_stop = None
    for indexed in index.contigs:
        try:
            contig = contig_for(indexed.name)
        except InputError as error:
            raise InputError(f"{file.path}: {error}") from None
        if contig and contig.offset < stop and begin < contig.stop:
            seek = _Seek(
                indexed.name, indexed.start, indexed.stop, indexed.name, None, indexed.stop
            )
            if contig.offset < begin and knows_ends:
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
            _read_seek(file, header, index, seek),
            max(seek.estimated_stop - seek.start >> 16, 1),
            None if header.bcf else partial(_line_at, file, seek.start),
            runs_on=bool(header.bcf),
        )
        for seek in seeks
    ]


def _mismatch(file: InputFile, index: Index) -> InputError:
    return InputError(
        f"{index.path} is not the index of {file.path}; make it again with bcftools index -f"
    )


def _first_record(header: Header, pieces: Iterator[Piece]) -> bytes:
    """The start of it; in text, that of the first line that is not blank."""
    text = b""
    for piece in pieces:
        text = text + piece.text if header.bcf else (text + piece.text).lstrip()
        if len(text) > 4096 or (b"\n" in text and not header.bcf):
            break
    return text[:4096] if header.bcf else text[:4096].partition(b"\n")[0]


def _contig_of(header: Header, record: bytes) -> str | None:
    if header.bcf:
        return header.bcf.contigs.get(int.from_bytes(record[8:12], "little")) if record else None
    return record.partition(b"\t")[0].decode(errors="replace")


def _line_at(file: InputFile, offset: int) -> int:
    pieces = takewhile(lambda piece: piece.start <= offset >> 16, file.bgzf_blocks(0))
    return 1 + sum(
        piece.text.count(b"\n", 0, offset & 0xFFFF if piece.start == offset >> 16 else None)
        for piece in pieces
    )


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


def _read_seek(file: InputFile, header: Header, index: Index, seek: _Seek) -> Iterator[Piece]:
    if _contig_of(header, _first_record(header, _from(file, seek.start))) != seek.first_contig:
        raise _mismatch(file, index)
    yield from (_read_records if header.bcf else _read_lines)(file, seek)


def _read_records(file: InputFile, seek: _Seek) -> Iterator[Piece]:
    for piece in _from(file, seek.start):
        if piece.start >= seek.stop >> 16:
            yield piece._replace(text=piece.text[: _stop_within(seek, piece)])
            return
        yield piece


def _stop_within(seek: _Seek, piece: Piece) -> int:
    """Where the seek's last contig stops, in the first piece that reaches there."""
    if piece.start > seek.stop >> 16:
        return 0
    return (seek.stop & 0xFFFF) - (seek.start & 0xFFFF if piece.start == seek.start >> 16 else 0)


def _read_lines(file: InputFile, seek: _Seek) -> Iterator[Piece]:
    last_contig = b"\n" + seek.last_contig.encode() + b"\t"
    closing = False
    for piece in _from(file, seek.start):
        text = piece.text
        # Where in this piece the line beyond the range is known to have begun.
        beyond = 0 if closing else None
        if beyond is None and piece.start >= seek.stop >> 16:
            beyond = _stop_within(seek, piece)
        if beyond is None and seek.last_pos is not None and (at := text.rfind(last_contig)) >= 0:
            pos = _POS.match(text, at + len(last_contig))
            beyond = at + 1 if pos and int(pos[1]) > seek.last_pos else None
        if beyond is not None:
            closing = True
            if (newline := text.find(b"\n", beyond)) >= 0:
                yield piece._replace(text=text[: newline + 1])
                return
        yield piece
