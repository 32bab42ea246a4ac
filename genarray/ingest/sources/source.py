"""What a load needs of a source, and the kinds of file that supply it."""

from dataclasses import dataclass
from typing import Protocol

from genarray.formats.files import InputFile
from genarray.formats.region_reader import RecordRange, choose_ranges
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.scope import Scope
from genarray.formats.vcf.header import Header
from genarray.genomicsdb.csv.reader import CsvTable
from genarray.runtime.tuning import Tuning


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

    def record_ranges(
        self, learner: SchemaLearner, scope: Scope, tuning: Tuning
    ) -> list[RecordRange]: ...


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

    def record_ranges(
        self, learner: SchemaLearner, scope: Scope, tuning: Tuning
    ) -> list[RecordRange]:
        return choose_ranges(
            self.file, self.header, self.index, learner.contig_for, scope.begin, scope.stop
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

    def record_ranges(
        self, learner: SchemaLearner, scope: Scope, tuning: Tuning
    ) -> list[RecordRange]:
        spool = self.table.spool(tuning.segment_bytes // 4)
        return [RecordRange(spool.pieces(self.row), spool.size(self.row), None)]
