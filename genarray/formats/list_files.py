"""The rows of a user's table, VCF or BCF, which may be gzipped or come through a pipe."""

import codecs
import csv
import io
import os
import re
import shutil
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import BinaryIO

from genarray.core.errors import InputError
from genarray.core.lines import open_list
from genarray.core.regions import as_position
from genarray.formats.files import InputFile, check_line_length, input_file
from genarray.formats.vcf.header import read_header

Row = tuple[int, list[str]]  # its line, or in a BCF its record, and its cells

CONTIG_NAME = re.compile(r"(chr(om(osome)?)?|contig|seq(uence)?)[-_. ]?(names?|id)?", re.I)
START_NAME = re.compile(r"(chrom|tx)?[-_. ]?(start|begin|beg|from)([-_. ]?(pos(ition)?|bp))?", re.I)
END_NAME = re.compile(
    r"(chrom|tx|pos)?[-_. ]?(end|stop|to|last|finish)([-_. ]?(pos(ition)?|bp))?", re.I
)
POS_NAME = re.compile(r"pos(ition)?|bp|base_pair_location", re.I)
REF_NAME = re.compile(r"ref(erence)?([-_. ]?allele)?", re.I)
ALT_NAME = re.compile(r"alt(ernat(iv)?e)?([-_. ]?allele)?", re.I)

SAMPLED_ROWS = 100
_LINES_IN_BULK = 4096

_SEPARATOR = re.compile(r'(?:"[^"]*+"|[^,;" ])*+(?: *+([,;])| )')
_QUOTED = re.compile(r'"[^"]*"')
_UTF16_MARKS = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
_GROUPED_REGION = re.compile(r'[^,;" ]+:[0-9]+(?:,[0-9]{3}|-[0-9]*)*+')
_REMARK = re.compile(r"#|@[A-Z]{2}\t|(?:track|browser)(?:\s|$)")
_SEQUENCE_NAME = re.compile(r"@SQ.*?\tSN:(\S+)")
_SEQUENCE_LENGTH = re.compile(r"\tLN:([0-9]{1,18})")
_WHOLE_FLOAT = re.compile(r"[0-9]+[.,]0+|[0-9][.,][0-9]+e\+[0-9]+")
_BCF_START = struct.Struct("<2I3i4x2xH4x")  # two sizes, contig, POS, length and number of alleles


class Rows:
    """`first_rows` are for finding the layout, and `rows` begins with them."""

    kind = ""  # VCF, BED or interval_list, if the content says so

    def __init__(self, origin: str, rows: Iterator[Row]) -> None:
        self.origin = origin
        self.last_comment: list[str] = []  # above the rows, where it may be their heading
        self.first_rows = list(islice(rows, SAMPLED_ROWS + 1))
        self._rest = rows

    def rows(self) -> Iterator[Row]:
        return chain(self.first_rows, self._rest)

    def place(self, row: Row) -> str:
        return f"row {row[0]} of {self.origin}"

    def error(self, row: Row, expected: str) -> InputError:
        found = " ".join(row[1])[:60]
        return InputError(f"{self.place(row)}: expected {expected}, but found {found!r}")


class ListFile(Rows):
    """The rows of a file."""

    def __init__(
        self,
        file: InputFile,
        is_named: bool,
        is_item: Callable[[str], object],
        has_names: bool,
        is_sheet: bool,
    ) -> None:
        self.origin, self.is_named, self._is_item = file.path, is_named, is_item
        self._has_names = has_names
        self.lengths: dict[str, int] = {}  # of the contigs, as an interval_list states them
        self.separator = ""  # of a sheet
        self._separator = ""  # a comma or a semicolon, if the first row has it between cells
        file.check_whole()
        self._lines: Iterator[tuple[int, str]] = iter(())  # those that are not yet rows
        texts = (piece.text for piece in file.pieces() if piece.text)
        start = next(texts, b"")
        if start.startswith(b"BCF\2"):
            self.kind, rows = "VCF", _bcf_rows(file)
        elif b"\0" in start and not start.startswith(_UTF16_MARKS):
            raise InputError(f"{file.path}: not UTF-8 text, plain or gzipped, and not a BCF")
        else:
            encoding = "utf-16" if start.startswith(_UTF16_MARKS) else "utf-8-sig"
            lines = _lines(file.path, chain([start], texts), encoding)
            self._lines = enumerate(lines, 1)
            rows = self._sheet_rows(lines) if is_sheet else self._text_rows(self._lines)
        super().__init__(file.path, rows)

    def place(self, row: Row) -> str:
        return f"{self.origin}:{row[0]}"

    def take_in_bulk(self, read: Callable[[list[str]], bool]) -> None:
        """Offers the lines below `first_rows`, many at a time. Those that it refuses stay rows."""
        while lines := list(islice(self._lines, _LINES_IN_BULK)):
            if not read([line for _, line in lines if line]):
                self._rest = self._text_rows(chain(lines, self._lines), is_above=False)
                return

    def _text_rows(self, lines: Iterable[tuple[int, str]], is_above: bool = True) -> Iterator[Row]:
        for number, line in lines:
            if number == 1 and line[:-1] == "sep=":  # tells Excel the separator
                continue
            if self._has_names:
                if any(cells := self._cells(number, line)):
                    yield number, cells
            elif _REMARK.match(line) and not self._is_item(line.split()[0]):
                if is_above:
                    self._note(number, line)
            elif any(cells := self._cells(number, line)):
                if is_above and len(cells) > 1 and "\t" not in line:
                    self._separator = ((found := _SEPARATOR.match(line.strip())) and found[1]) or ""
                is_above = False
                yield number, cells

    def _sheet_rows(self, lines: Iterator[str]) -> Iterator[Row]:
        first = list(islice(lines, SAMPLED_ROWS))
        bare = [line for line in first if line.strip() and not line.startswith(("# ", "##"))]
        bare = _QUOTED.sub("q", "\n".join(bare)).split("\n")
        counts = {each: sum(each in line for line in bare) for each in "\t;,|"}
        self.separator = max(counts, key=counts.__getitem__)
        lines = chain(first, lines)
        if 2 * counts[self.separator] <= sum(" " in line.strip() for line in bare):
            self.separator, lines = " ", (line.replace("\t", " ").strip() for line in lines)
        ended = (f"{line}\n" for line in lines)
        reader = csv.reader(ended, delimiter=self.separator, skipinitialspace=True, strict=True)
        number = 1
        try:
            for cells in reader:
                if any(cells := [cell.strip() for cell in cells]):
                    yield number, cells
                number = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{self.origin}:{number}: not a row of a table ({error})") from None

    def _note(self, number: int, remark: str) -> None:
        if remark.startswith(("##fileformat=VCF", "#CHROM\tPOS\tID\tREF\tALT")):
            self.kind = "VCF"
        elif not remark.startswith("#"):
            self.kind = "interval_list" if remark.startswith("@") else "BED"
            name, length = _SEQUENCE_NAME.match(remark), _SEQUENCE_LENGTH.search(remark)
            self.lengths |= {name[1]: int(length[1])} if name and length else {}
        elif not remark.startswith("##"):
            self.last_comment = self._cells(number, remark[1:].replace('"', ""))

    def _cells(self, number: int, line: str) -> list[str]:
        if "\t" in line:
            if self.kind == "VCF":
                return line.split("\t", 8)
            if " " not in line and '"' not in line:
                return line.split("\t")
            separator = "\t"
        elif self._has_names:  # which may have spaces, or beside semicolons commas
            line = line.strip()
            separator = next((each for each in ";," if each in _QUOTED.sub("", line)), " ")
        elif self._separator and self._separator in line:
            separator = self._separator
        else:
            line = line.strip()
            found = _SEPARATOR.match(line)
            if found and (self._is_item(line) or _GROUPED_REGION.fullmatch(line)):
                return [line]
            separator = (found[1] or " ") if found else "\t"
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise self.error((number, [line]), f"a row of a table ({error})") from None
        return [cell.strip() for cell in cells]


@contextmanager
def list_file(
    path: str,
    is_item: Callable[[str], object] = lambda _: False,
    *,
    has_names: bool = False,
    is_sheet: bool = False,
) -> Iterator[ListFile]:
    """`is_item` knows the names that are not to be split, or taken for a comment.

    In a file that `has_names` of samples, which can be anything, no line is taken for one. Nor is
    one in a file that `is_sheet`: its cells are free text, so it has one separator throughout, and
    a quoted cell may run over several lines.
    """
    is_unnamed = path in ("-", "/dev/stdin") or path.startswith(("/dev/fd/", "/proc/self/fd/"))
    with ExitStack() as stack:
        if is_unnamed or (os.path.exists(path) and not os.path.isfile(path)):
            copy = stack.enter_context(TemporaryFile())
            with open_list(path) as pipe:
                shutil.copyfileobj(pipe, copy)
            file: InputFile = _Copy("standard input" if path == "-" else path, copy)
        else:
            file = input_file(path)
        yield ListFile(file, not isinstance(file, _Copy), is_item, has_names, is_sheet)


def column_named(heading: Sequence[str], *patterns: re.Pattern[str]) -> int | None:
    """The first with the first of those names."""
    names = [name.lstrip("#") for name in heading]
    return next((n for p in patterns for n, name in enumerate(names) if p.fullmatch(name)), None)


def contig_name(cell: str) -> str:
    """pandas and numpy write contig 1 as `1.0` once its column has turned to floats."""
    number = as_position(cell) if _WHOLE_FLOAT.fullmatch(cell) else None
    return cell if number is None else str(number)


class _Copy(InputFile):
    """Of what came through a pipe."""

    def __init__(self, origin: str, copy: BinaryIO) -> None:
        copy.flush()
        self.path, self.size, self._copy = origin, copy.tell(), copy

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self._copy.fileno(), size, offset)


def _lines(origin: str, texts: Iterable[bytes], encoding: str) -> Iterator[str]:
    decoder, begun, length = io.IncrementalNewlineDecoder(None, translate=True), [""], 0
    for text in chain(codecs.iterdecode(map(bytes, texts), encoding, "replace"), ["\n"]):
        *lines, rest = decoder.decode(text).split("\n")
        if lines:
            lines[0], begun, length = "".join([*begun, lines[0]]), [], 0
            yield from lines
        begun.append(rest)
        check_line_length(origin, length := length + len(rest))


def _bcf_rows(file: InputFile) -> Iterator[Row]:
    """As a VCF's, with only the place, the alleles and END."""
    header, data, number = read_header(file), bytearray(), 0
    assert header.bcf
    at = header.byte_count
    for piece in file.pieces():
        data += piece.text
        while at + _BCF_START.size <= len(data):
            shared, own, contig, start, length, count = _BCF_START.unpack_from(data, at)
            check_line_length(file.path, shared + own)
            if at + 8 + shared + own > len(data):
                break
            number += 1
            try:
                _, ref, *alts = islice(
                    _strings(data[at + _BCF_START.size : at + 8 + shared]), 1 + count
                )
                place = [header.bcf.contigs[contig], str(start + 1)]
            except (LookupError, ValueError):
                raise InputError(f"{file.path}: record {number} is corrupt") from None
            yield (
                number,
                [*place, ".", ref, ",".join(alts) or ".", ".", ".", f"END={start + length}"],
            )
            at += 8 + shared + own
        used = min(at, len(data))
        del data[:used]
        at -= used
    if data:
        raise InputError(f"{file.path}: the last record is cut off")


def _strings(data: bytearray) -> Iterator[str]:
    """BCF's typed strings, one after another. A length of 15 or more follows as a typed integer."""
    at = 0
    while True:
        length, at = data[at] >> 4, at + 1
        if length == 15:
            stop = at + 1 + (1, 2, 4)[(data[at] & 15) - 1]
            length, at = int.from_bytes(data[at + 1 : stop], "little"), stop
        yield data[at : at + length].decode(errors="replace")
        at += length
