"""A reference genome's bases."""

import os
import threading
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import deflate
import numpy as np
import pysam

from genarray.core.errors import InputError, QueryError, refuse_url
from genarray.core.intervals import Int64s
from genarray.formats.files import InputFile
from genarray.fs.local import LocalPath

_LONGEST_CHECKED_TITLE = 4096
_CHECKSUM_BASES = 2**24


class Fasta:
    """Plain or bgzipped. Its index is made beside it if it has none. Threads may share one."""

    def __init__(self, path: str) -> None:
        self.path = path
        refuse_url(path, "a reference")
        if not os.path.isfile(path):
            raise QueryError(f"the reference {path} does not exist")
        try:
            self._input = InputFile(path)
            _ensure_index(self._input)
            self._file = pysam.FastaFile(path)
        except (OSError, ValueError):
            raise QueryError(
                f"cannot read the reference {path}: it must be FASTA, plain or bgzipped, with "
                "its index (samtools faidx) or in a folder where that can be made"
            ) from None
        self.lengths = dict(zip(self._file.references, self._file.lengths, strict=True))
        status = os.stat(path)
        self.stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
        self._checksums: dict[str, int] = {}
        self._checked: set[str] = set()
        self._lock = threading.Lock()  # htslib seeks and then reads, without the GIL

    def bases(self, contig: str, start: int, stop: int) -> bytes:
        """In upper case. The range counts from 0, and must be within the contig."""
        try:
            with self._lock:
                if contig not in self._checked:
                    self._check_place(contig)
                    self._checked.add(contig)
                bases = self._file.fetch(contig, start, stop).encode()
        except (OSError, ValueError):
            bases = b""
        if len(bases) != stop - start:
            raise QueryError(
                f"the reference {self.path} is damaged, or does not fit its index; "
                "make that again with samtools faidx"
            )
        return bases.upper()

    def checksum(self, contig: str) -> int:
        """The CRC-32 of its bases, whatever their case and the width of the lines."""
        if contig not in self._checksums:
            checksum, length = 0, self.lengths[contig]
            for start in range(0, length, _CHECKSUM_BASES):
                bases = self.bases(contig, start, min(start + _CHECKSUM_BASES, length))
                checksum = deflate.crc32(bases, checksum)
            self._checksums[contig] = checksum
        return self._checksums[contig]

    def _check_place(self, contig: str) -> None:
        """htslib trusts an index, and with that of an earlier file it returns other bases."""
        length, offset, line_bases, line_bytes = map(int, self._index[contig].split()[:4])
        before = self._text(max(offset - _LONGEST_CHECKED_TITLE, 0), offset)
        title = before[:-1].rpartition(b"\n")[2]
        is_named = title.startswith(b">") and title[1:].split()[:1] == [contig.encode()]
        starts_right = before.endswith(b"\n") and (
            is_named or len(title) + 1 == _LONGEST_CHECKED_TITLE
        )
        lines, column = divmod(max(length - 1, 0), max(line_bases, 1))
        last = offset + lines * line_bytes + column
        end = self._text(last, last + 64)
        ends_right = end[:1].strip() and end[1:].lstrip()[:1] in (b"", b">")
        if not (starts_right and (ends_right or not length)):
            raise InputError(contig)

    @cached_property
    def _index(self) -> dict[str, str]:
        """Each contig's numbers. Of two with one name, htslib takes the first."""
        lines = Path(f"{self.path}.fai").read_text(errors="replace").splitlines()
        return {name: rest for name, _, rest in (line.partition("\t") for line in lines[::-1])}

    @cached_property
    def _blocks(self) -> Int64s:
        """Each BGZF block's place in the file and in the text. The .gzi leaves out the first."""
        listed = np.fromfile(f"{self.path}.gzi", "<i8")[1:]
        return np.concatenate([[0, 0], listed]).reshape(-1, 2)

    def _text(self, start: int, stop: int) -> bytes:
        if not self._input.is_bgzf:
            return self._input.read(start, stop - start)
        offset, first = self._blocks[self._blocks[:, 1].searchsorted(start, "right") - 1].tolist()
        text = b""
        for piece in self._input.bgzf_blocks(offset):
            text += piece.text
            if first + len(text) >= stop:
                break
        return text[start - first : stop - first]


def _ensure_index(file: InputFile) -> None:
    """htslib would write it in place, where another rank could read a part and take it for all."""
    suffixes = (".gzi", ".fai") if file.is_bgzf else (".fai",)
    if all(os.path.exists(file.path + suffix) for suffix in suffixes):
        return
    with TemporaryDirectory(prefix="genarray-") as scratch:
        link = f"{scratch}/reference"
        os.symlink(Path(file.path).absolute(), link)
        pysam.FastaFile(link).close()
        for suffix in suffixes:
            LocalPath(Path(file.path + suffix)).overwrite(Path(link + suffix).read_bytes())
