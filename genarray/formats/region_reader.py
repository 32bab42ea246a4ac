"""Chooses and reads the parts of a file that can hold records for a range of columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

from genarray.core.errors import InputError
from genarray.formats.files import InputFile, Piece
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.source import RecordRange, RecordSource, Scope
from genarray.formats.tabix import Index, read_index
from genarray.formats.vcf.header import Header
from genarray.runtime.tuning import Tuning

_POS = re.compile(rb"([0-9]{1,18})\t")


@dataclass
class _Seek:
    first_contig: str
    start: int
    stop: int
    last_contig: str
    last_pos: int | None  # None to read the last contig to its end
    estimated_stop: int
    next_contig: str | None  # in the file
    first_pos: int | None = None  # of the range, if records are skipped to reach it


def whole_body(file: InputFile, header: Header) -> RecordRange:
    pieces = _after(file.pieces(), header.byte_count)
    if header.bcf:
        return RecordRange(pieces, file.size, lambda: 1, ", record {}")
    return RecordRange(pieces, file.size, lambda: header.line_count + 1)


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
                and _first_record(header, pieces_between(file, start)) == first_record
                and not _first_record(header, pieces_between(file, stop))
            )
    except InputError as error:
        raise InputError(f"{error}, or else {_mismatch(file, index.path)}") from None
    if not belongs:
        raise _mismatch(file, index.path)
    return index


class FileSource(RecordSource):
    """A VCF or a BCF."""

    def __init__(self, file: InputFile, index: InputFile | None, header: Header) -> None:
        self.file, self.index, self.header = file, index, header
        self.origin, self.size = file.path, file.size
        self.fingerprint, self.accessories = file.fingerprint, index and index.fingerprint
        if file.is_bgzf and file.is_cheap_to_reread:
            self.waiting_bytes = 2**16

    def record_ranges(
        self, learner: SchemaLearner, scope: Scope, tuning: Tuning
    ) -> list[RecordRange]:
        file, header = self.file, self.header
        if self.index is None:
            return [whole_body(file, header)]
        index = checked_index(file, header, self.index)
        # Whether an index counts LEN and SVLEN depends on the version of the program that made it.
        knows_ends = index.knows_ends and not header.length_keys
        try:
            seeks = _seeks(index, learner, scope.begin, scope.stop, knows_ends)
        except InputError as error:
            raise InputError(f"{file.path}: {error}") from None
        return [
            RecordRange(
                _read_seek(file, header, index.path, seek),
                max(seek.estimated_stop - seek.start >> 16, 1),
                None if header.bcf else partial(_line_at, file, seek.start),
                runs_on=bool(header.bcf),
                trusts_lengths=bool(header.bcf) and knows_ends,
            )
            for seek in seeks
        ]


def _seeks(
    index: Index, learner: SchemaLearner, begin: int, stop: int, knows_ends: bool
) -> list[_Seek]:
    seeks: list[_Seek] = []
    previous_stop = None
    following = [*(each.name for each in index.contigs), None][1:]
    for indexed, after in zip(index.contigs, following, strict=True):
        contig = learner.contig_for(indexed.name)
        if contig and contig.offset < stop and begin < contig.stop:
            seek = _Seek(
                indexed.name, indexed.start, indexed.stop, indexed.name, None, indexed.stop, after
            )
            if contig.offset < begin and knows_ends:
                seek.start = indexed.first_overlapping(begin - contig.offset)
                seek.first_pos = begin - contig.offset + 1
            if stop < contig.stop:
                positions, offsets = indexed.landmarks()
                beyond = offsets[positions >= stop - contig.offset].min(initial=indexed.stop)
                seek.last_pos, seek.estimated_stop = stop - contig.offset, int(beyond)
            joins = seeks and seeks[-1].stop == previous_stop and seeks[-1].last_pos is None
            if joins and seek.start == indexed.start:
                earlier = seeks.pop()
                seek.first_contig, seek.start = earlier.first_contig, earlier.start
            seeks.append(seek)
        previous_stop = indexed.stop
    return seeks


def _mismatch(file: InputFile, index_path: str) -> InputError:
    return InputError(
        f"{index_path} is not the index of {file.path}; make it again with bcftools index -f"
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
    if not record:
        return None
    if header.bcf:
        return header.bcf.contigs.get(int.from_bytes(record[8:12], "little"))
    return record.partition(b"\t")[0].decode(errors="replace")


def _line_at(file: InputFile, offset: int) -> int:
    return 1 + sum(piece.text.count(b"\n") for piece in pieces_between(file, 0, offset))


# A thousand sources may wait between chunks, so what follows keeps no piece that it has given.


def _after(pieces: Iterator[Piece], skipped: int) -> Iterator[Piece]:
    def rest(piece: Piece) -> Piece:
        nonlocal skipped
        cut, skipped = skipped, max(skipped - len(piece.text), 0)
        return piece._replace(text=piece.text[cut:]) if cut else piece

    return filter(attrgetter("text"), map(rest, pieces))


def pieces_between(file: InputFile, start: int, stop: int = 2**63) -> Iterator[Piece]:
    """The text between two virtual offsets; by default, to the file's end."""
    first, last, skipped = start >> 16, stop >> 16, start & 0xFFFF
    blocks, offset = file.bgzf_blocks(first), first

    def next_piece() -> Piece:
        nonlocal offset
        piece = next(blocks)
        offset = piece.stop
        if first < piece.start < last:
            return piece
        cut = skipped if piece.start == first else 0
        if cut > len(piece.text):
            raise _shorter_than_indexed(file)
        end = stop & 0xFFFF if piece.start == last else None
        return piece._replace(text=piece.text[cut:end]) if cut or end is not None else piece

    if first + bool(skipped) > file.size:
        raise _shorter_than_indexed(file)
    while offset <= last and offset < file.size:
        yield next_piece()


def _shorter_than_indexed(file: InputFile) -> InputError:
    return InputError(f"{file.path}: the file is shorter than its index says")


def _read_seek(file: InputFile, header: Header, index_path: str, seek: _Seek) -> Iterator[Piece]:
    for offset, contig in ((seek.start, seek.first_contig), (seek.stop, seek.next_contig)):
        if _contig_of(header, _first_record(header, pieces_between(file, offset))) != contig:
            raise _mismatch(file, index_path)
    if not header.bcf and _skips_a_record(file, seek):
        raise _mismatch(file, index_path)
    pieces = pieces_between(file, seek.start, seek.stop)
    if header.bcf or seek.last_pos is None:
        yield from pieces
    else:
        yield from _until_past(pieces, seek.last_contig, seek.last_pos)


def _skips_a_record(file: InputFile, seek: _Seek) -> bool:
    """Whether the line before the seek's first, if it starts in the same block, is in the range."""
    if seek.first_pos is None:
        return False
    before = next(file.bgzf_blocks(seek.start >> 16)).text[: seek.start & 0xFFFF]
    line_start = b"\n" + seek.first_contig.encode() + b"\t"
    at = before.rfind(line_start)
    pos = _POS.match(before, at + len(line_start)) if at >= 0 else None
    return pos is not None and int(pos[1]) >= seek.first_pos


def _until_past(pieces: Iterator[Piece], contig: str, last_pos: int) -> Iterator[Piece]:
    """Up to the end of a line that starts after the position, since it may cut an earlier one."""
    line_start = b"\n" + contig.encode() + b"\t"
    is_past = is_done = False

    def cut(piece: Piece) -> Piece:
        nonlocal is_past, is_done
        text, at = piece.text, -1
        if not is_past and (at := text.rfind(line_start)) >= 0:
            pos = _POS.match(text, at + len(line_start))
            is_past = pos is not None and int(pos[1]) > last_pos
        is_done = is_past and (newline := text.find(b"\n", at + 1)) >= 0
        return piece._replace(text=text[: newline + 1]) if is_done else piece

    return map(cut, iter(lambda: None if is_done else next(pieces, None), None))
