"""What a load needs of a source, and the kinds of file that supply it."""

from dataclasses import dataclass
from typing import Protocol

from genarray.model.sizes import Sizes
from genarray.sources.csv import CsvTable
from genarray.sources.files import InputFile
from genarray.sources.header import Header
from genarray.sources.scope import Scope
from genarray.sources.selection import Selection
from genarray.sources.stretches import Stretch, choose_stretches


class RecordSource(Protocol):
    @property
    def origin(self) -> str:
        """Its name, in the log and in messages."""

    @property
    def header(self) -> Header: ...

    @property
    def size(self) -> int:
        """Its weight in the load's progress."""

    @property
    def fingerprint(self) -> str:
        """Equal for the same records."""

    @property
    def accessories(self) -> object:
        """What else, if it changed, could mend a load that failed."""

    def stretches(self, selection: Selection, scope: Scope, sizes: Sizes) -> list[Stretch]: ...


@dataclass(frozen=True)
class FileSource:
    """A VCF or a BCF."""

    file: InputFile
    index: InputFile | None
    header: Header

    @property
    def origin(self) -> str:
        return self.file.path

    @property
    def size(self) -> int:
        return self.file.size

    @property
    def fingerprint(self) -> str:
        return self.file.fingerprint

    @property
    def accessories(self) -> object:
        return self.index and self.index.fingerprint

    def stretches(self, selection: Selection, scope: Scope, sizes: Sizes) -> list[Stretch]:
        return choose_stretches(
            self.file, self.header, self.index, selection.contig_for, scope.begin, scope.stop
        )


@dataclass(frozen=True)
class CsvSource:
    """One row of a CSV."""

    table: CsvTable
    row: int
    header: Header
    accessories: object

    @property
    def origin(self) -> str:
        return self.table.file.path

    @property
    def size(self) -> int:
        return self.table.file.size // len(self.table.wanted)

    @property
    def fingerprint(self) -> str:
        return f"{self.table.file.fingerprint}-{self.row}"

    def stretches(self, selection: Selection, scope: Scope, sizes: Sizes) -> list[Stretch]:
        spool = self.table.spool(sizes.segment_bytes // 4)
        return [Stretch(spool.pieces(self.row), spool.size(self.row), None)]
