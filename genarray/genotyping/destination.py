"""Where a joint callset goes: a file or a stream, another store, or both."""

import os
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from genarray.core.errors import ConflictError, QueryError, abridged
from genarray.export.output import check_index, format_of, is_stream, local_output, vcf_file
from genarray.fs.locations import Location, store_location
from genarray.genotyping.kept import root_beside
from genarray.genotyping.settings import Settings
from genarray.runtime.launcher import alone
from genarray.runtime.progress import Progress
from genarray.scan.snapshot import Snapshot
from genarray.storage.log.commits import Log
from genarray.storage.log.extents import live_callsets, pending_extents, visible_extents

_SUFFIXES = {"v": ".vcf", "z": ".vcf.gz", "b": ".bcf", "u": ".bcf"}


class Destination:
    def __init__(self, settings: Settings) -> None:
        self._into = None if settings.into is None else store_location(settings.into)
        self.output = None if settings.output is None else os.fspath(settings.output)
        if self.output is None and self._into is None:
            self.output = "-"
        if settings.output_type not in (None, *"vzbu"):
            raise QueryError(f"an output_type is v, z, b or u, not {settings.output_type!r}")
        if self._into and settings.rank is not None:
            raise QueryError("--into takes the whole callset, and --rank makes only a shard")
        self.format = format_of(self.output or ".gz", settings.output_type)
        self.writes_index = settings.write_index
        check_index(self.output, self.format, self.writes_index)
        self._file = None if is_stream(self.output) else local_output(self.output or "")
        inputs = (os.path.realpath(each) for each in (settings.reference, settings.dbsnp) if each)
        if self._file and _real(self._file) in inputs:
            raise QueryError(f"{self.output} is an input too; write to another file")
        self.shown = self.output if self.output and self._file else str(self._into or self.output)

    @property
    def is_stream(self) -> bool:
        """Whether the records are needed only once, and so need not be kept."""
        return self._file is None and self._into is None

    @property
    def place(self) -> Path | None:
        """The local path beside which the pieces belong."""
        place = self._file or self._into
        return Path(os.path.realpath(place)) if isinstance(place, Path) else None

    def check(self, source: Snapshot, samples: Collection[str]) -> None:
        """On the host that will write it."""
        if self._file and self._file.is_dir():
            raise QueryError(f"{self.output} is a folder; name a file")
        if self._file and self.place and not self.place.parent.is_dir():
            raise QueryError(f"the folder {self.place.parent} does not exist")
        if self._into:
            self._check_into(self._into, source, samples)

    def write(self, chunks: Iterable[bytes], scratch: Path) -> str:
        """Returns a file that has them, which is in `scratch` unless it is the output."""
        if self._file or self._into is None:
            with vcf_file(self.output, self.format, self.writes_index, scratch) as file:
                file.writelines(chunks)
            return str(self._file)
        path = scratch / f"joint{_SUFFIXES[self.format]}"
        with vcf_file(str(path), self.format, False) as file:
            file.writelines(chunks)
        if self.output:
            with vcf_file(self.output, self.format, False) as file, path.open("rb") as copy:
                shutil.copyfileobj(copy, file)
        return str(path)

    def load(self, path: str, source: Snapshot, samples: list[str], progress: Progress) -> None:
        """The samples keep their rows of the sample table."""
        if self._into:
            from genarray.merging.sample_rows import copy_rows
            from genarray.workflows.add import add_files

            with alone():
                is_again = self._was_interrupted(Log(self._into))
                add_files(self._into, path, replace=is_again, _progress=progress)
            copy_rows(source, {*samples}, Log(self._into))

    def _check_into(self, into: Location, source: Snapshot, samples: Collection[str]) -> None:
        from genarray.ingest.workspace import workspace_folder

        if _real(into) in map(_real, [source.path, *source.logs]):
            raise ConflictError(f"{into} has the gVCFs; give --into another store")
        if into.is_file():
            raise QueryError(f"--into takes a store's folder, and {into} is a file")
        if self._file and _real(into) == _real(self._file):
            raise QueryError("-o and --into name the same path")
        log = Log(workspace_folder(into))
        held = live_callsets(visible_extents(log.state)).names.text_set()
        if (taken := [name for name in samples if name in held]) and not self._was_interrupted(log):
            raise ConflictError(
                f"{into} already has {abridged(taken, 3)}; give --into a new store, or write a "
                "file and load it with genarray add, with --replace if it has the same regions"
            )
        if isinstance(into, Path):
            into.parent.mkdir(parents=True, exist_ok=True)

    def _was_interrupted(self, log: Log) -> bool:
        """Whether that store is still waiting for the file that an earlier run of this made."""
        if not (place := self.place):
            return False
        waiting = (extent.load.callsets.live for extent in pending_extents(log.state))
        paths = (Path(os.path.realpath(p)) for each in waiting for p in each.source_texts("path"))
        return any(path == place or path.is_relative_to(root_beside(place)) for path in paths)


def _real(location: Location) -> str:
    return os.path.realpath(location) if isinstance(location, Path) else str(location)
