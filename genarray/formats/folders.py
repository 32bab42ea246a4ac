"""An input that is a folder of many files' records, already in columns: a store or a workspace."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from genarray.core.batch import Blocks, BlockShape, Records
from genarray.core.contigs import ContigMap
from genarray.core.errors import InputError
from genarray.core.fields import Field
from genarray.core.intervals import Int64s, Intervals
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.source import RecordRange, RecordSource, Scope
from genarray.formats.vcf.header import Header
from genarray.runtime.tuning import Tuning

MEMBER_MARK = "#"


class FolderSource(RecordSource):
    """What a folder has of one file. The log and the callset file know it as `FOLDER#key`."""

    def __init__(self, folder: "Folder", key: str, fingerprint: str, header: Header) -> None:
        """A sample that the header names as `""` is not taken."""
        self.folder, self.origin = folder, f"{folder.path}{MEMBER_MARK}{key}"
        self.fingerprint, self.header = fingerprint, header.slim()
        self.size, self.accessories = 1, None

    def record_ranges(
        self, learner: SchemaLearner, scope: Scope, tuning: Tuning
    ) -> list[RecordRange]:
        raise TypeError(f"{self.origin} has columns, not bytes to tokenise")


class Step(NamedTuple):
    """Of some sources, all the records that start in one range of the folder's columns."""

    sources: Sequence[FolderSource]  # whose cells are to share tiles
    records: list[Records]
    blocks: list[Blocks]
    fraction: float  # of the work for those sources; 1 in their last step, and only there


class Folder(ABC):
    """Any number of threads may read it at once. Nothing in it is ever written."""

    path: str  # absolute
    edition: str = ""  # with which it opens again as it is now
    on_clash: str = ""  # another cause than different files, for the end of that error
    contigs: ContigMap  # that its own columns lie on
    samples: list[str]  # in its own order
    fields: Mapping[str, Field] = {}  # by key: how it has those that no member's header declares

    @abstractmethod
    def members(self, chosen: Sequence[str] | None) -> Iterator[tuple[FolderSource, Header]]:
        """For those samples, or all. The whole header is not kept, since there may be thousands."""

    @abstractmethod
    def weights(self, sources: Sequence[FolderSource]) -> tuple[Int64s, Int64s]:
        """Some of its columns, and roughly how many compressed bytes the sources have at each."""

    @abstractmethod
    def steps(
        self,
        targets: Mapping[FolderSource, Int64s],
        columns: Intervals,
        number: Callable[[BlockShape], int],
        tuning: Tuning,
    ) -> Iterator[Step]:
        """Each record that overlaps those of its own columns, once and whole; others may come too.

        A source has a `Target` for each wanted sample, which gives its cells' row and callset. Its
        steps come in the order of the columns. `number` gives a block's SHAPE.
        """

    def matching(self, samples: Sequence[str], where: str) -> list[str]:
        """Those of the samples that meet an expression on its sample table."""
        raise InputError(f"{self.path} has no sample table to choose by; name the samples instead")

    def notes(self, chosen: Sequence[str] | None) -> list[str]:
        """What the user should know of loading those samples."""
        return []


FolderOpener = Callable[[str, str], Folder | None]
"""Takes a path and an edition, or `""` for the latest. None if the path is not a folder."""
