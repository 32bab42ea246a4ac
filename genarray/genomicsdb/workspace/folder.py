"""A workspace as an input of a load. Each file that was imported into it is a member."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np

from genarray.core.batch import BlockShape, Records
from genarray.core.errors import InputError, abridged
from genarray.core.field_numbers import numbers_of
from genarray.core.fields import END
from genarray.core.intervals import Int64s, Intervals
from genarray.core.names import NameFinder
from genarray.core.regions import Regions
from genarray.formats.files import input_file
from genarray.formats.folders import Folder, FolderSource, Step
from genarray.formats.vcf.header import Header, parse_header, read_header
from genarray.fs.locations import Location
from genarray.genomicsdb.workspace.arrays import Area, Array, SchemaReader
from genarray.genomicsdb.workspace.attributes import Dictionary
from genarray.genomicsdb.workspace.headers import of_samples, workspace_header
from genarray.genomicsdb.workspace.layout import Layout, layout_of
from genarray.genomicsdb.workspace.reader import Context, SampleReader, Samples
from genarray.ingest.duplicates import samples_digest
from genarray.ingest.plan import digest
from genarray.runtime.tuning import Tuning

if TYPE_CHECKING:  # slow to import, and only a subset needs it
    from genarray.merging.joint_records import Cut

_PLAIN_NAME = re.compile(r"[\w+-]+(\.[\w+-]+)*", re.ASCII)
_MOST_PARTS = 8  # of the samples that are read together; with more, tiles would be too small


class _File(NamedTuple):
    """What was imported from one, in the order of its columns."""

    names: list[str]
    rows: list[int]
    is_whole: bool  # as far as the callsets tell: no column before the last is left out

    def is_cut_by(self, wanted: set[str]) -> bool:
        """Whether a subset takes some of its samples, but not all."""
        return not wanted.isdisjoint(self.names) and not (self.is_whole and wanted >= {*self.names})

    def of(self, wanted: set[str]) -> "_File":
        places = [place for place, name in enumerate(self.names) if name in wanted]
        return _File([self.names[n] for n in places], [self.rows[n] for n in places], False)


class _Member(FolderSource):
    file: _File
    cut: "Cut | None" = None  # if it is a joint file, of which a subset takes some samples
    may_lack_reaching = True


def open_workspace(path: Location) -> "Workspace | None":
    """Of a folder, or of the loader that filled it. None if it is neither."""
    layout = layout_of(path)
    return layout and Workspace(str(path), layout)


class Workspace(Folder):
    on_clash = (
        ". A workspace that has been consolidated since it was added counts as other files: "
        "name its new samples with -s or -S"
    )

    def __init__(self, path: str, layout: Layout) -> None:
        self.path, self.contigs, self._layout = path, layout.vid.contigs, layout
        dictionary = Dictionary.of(layout.vid)
        reading = SchemaReader(layout.vid, dictionary)
        arrays = [Array(folder, *reading.of(folder)) for folder in layout.arrays]
        self._arrays = sorted(arrays, key=lambda array: array.bounds or (0, 0))
        self._fragments = [each for array in self._arrays for each in array.fragments]
        self._areas = _table(each.area for each in self._fragments)

        callsets = layout.callsets.where(layout.callsets.is_first("row"))
        # GATK, whose callsets are streams, keeps to the first import's intervals.
        is_gatks, last_row = bool(callsets.are("stream").all()), int(callsets.rows.max(initial=-1))
        self._loaded = _table(each for array in arrays for each in array.loaded(last_row, is_gatks))
        is_loaded = Intervals.covering(self._loaded[:, 0], self._loaded[:, 1] + 1).contain(
            callsets.rows
        )
        self._never_loaded = callsets.where(~is_loaded).names.texts()
        self._callsets = callsets = callsets.where(is_loaded)
        self.samples = callsets.names.texts()
        if not self.samples or not self.contigs:
            raise InputError(f"{path}: no import into the GenomicsDB workspace has finished")

        self._files = self._find_files()
        joint = [
            (row, number, len(file.rows) if file.is_whole else -1)
            for number, file in enumerate(self._files)
            for row in (file.rows if len(file.rows) > 1 or not file.is_whole else ())
        ]
        self._stored = {field.key: field for array in arrays for field in array.meanings.fields}
        stated = read_header(input_file(str(layout.header))) if layout.header else None
        header = workspace_header(stated, layout.vid, self._stored)
        self._unlisted = [
            f.key for f in header.fields if f.key not in self._stored and f.key != END
        ]
        joint_rows = np.array(sorted(joint), np.int64).reshape(-1, 3)
        self._context = Context(path, self.contigs, header, dictionary, joint_rows)
        self._regions: dict[frozenset[int], Regions | None] = {}

    def _find_files(self) -> list[_File]:
        callsets, found = self._callsets, dict[object, list[tuple[int, int, str]]]()
        is_csv = (callsets.are("sorted_csv") | callsets.are("unsorted_csv")).tolist()
        firsts = callsets.find_in(callsets, "path")  # one file may be several of the sources
        columns = firsts.tolist(), callsets.indexes.tolist(), callsets.rows.tolist()
        for name, alone, first, index, row in zip(self.samples, is_csv, *columns, strict=True):
            found.setdefault(name if alone else first, []).append((index * (not alone), row, name))
        files = []
        for members in map(sorted, found.values()):
            _, rows, names = map(list, zip(*members, strict=True))
            files.append(_File(names, rows, members[-1][0] == len(members) - 1))
        return files

    def members(self, chosen: Sequence[str] | None) -> Iterator[tuple[FolderSource, Header]]:
        wanted = {*(self.samples if chosen is None else chosen)}
        header, cut = (self._context.header, None) if chosen is None else self._of_subset(chosen)
        lines = header.text[: header.text.rfind(b"\n", 0, -1) + 1]
        size = sum(each.size for each in self._fragments) // len(self.samples)
        for whole in (each for each in self._files if not wanted.isdisjoint(each.names)):
            is_cut = cut is not None and whole.is_cut_by(wanted)
            file = whole.of(wanted) if is_cut else whole
            # One more stands for all the others, so that it still reads as part of a joint file.
            samples = file.names + [""] * is_cut
            places = self._callsets.rows.searchsorted(file.rows)
            identity = self._identity, file.rows, self._contents[places].tolist()
            fingerprint = digest([identity, "cut"] if is_cut else identity)
            if len(samples) == 1 and _PLAIN_NAME.fullmatch(samples[0]):
                key = samples[0]
            else:  # a row would tell how many came before
                key = f"row {file.rows[0]}" if chosen is None else fingerprint
            own = of_samples(header, lines, samples)
            source = _Member(self, key, fingerprint, own)
            source.file, source.size = file, size * len(file.names)
            source.naming, source.cut = samples_digest(file.names), cut if is_cut else None
            source.outline, source.accessories = source.fingerprint, self._times
            source.loaded_for = self._loaded_for(places)
            yield source, own

    def _of_subset(self, chosen: Sequence[str]) -> tuple[Header, "Cut"]:
        """The header is merged from every file's, with their command lines and so their paths."""
        from genarray.merging.headers import CarriedHeaders
        from genarray.merging.joint_records import Cut

        callsets, wanted = self._layout.callsets, {*chosen}
        paths = callsets.sources.texts("path").take(callsets.source_of).texts()
        pairs = [*zip(callsets.names.texts(), map(os.path.basename, paths), strict=True)]
        own = {text for pair in pairs if pair[0] in wanted for text in pair}
        withheld = NameFinder({text for pair in pairs for text in pair} - own)
        text = CarriedHeaders(withheld).bare(self._context.header.text, chosen)
        stated = parse_header(self.path, "", [text])
        header = workspace_header(stated, self._layout.vid, self._stored)
        return header, Cut(withheld, numbers_of(header.fields))

    @cached_property
    def _identity(self) -> str:
        return digest((self._layout.vid.fields, list(self.contigs), self._context.header.fields))

    @cached_property
    def _contents(self) -> np.ndarray:
        """For each sample, sums over the fragments that may hold it and what it was loaded for.

        So they stay the same when other samples are imported, or the workspace is moved.
        """
        described = [
            (each.fragment.folder.name, sorted(each.fragment.sizes.items()))
            for each in self._fragments
        ]
        return np.column_stack([self._row_sums(self._areas, described), self._scopes])

    @cached_property
    def _scopes(self) -> np.ndarray:
        return self._row_sums(self._loaded, self._loaded[:, 2:].tolist())

    def _row_sums(self, areas: Int64s, described: Iterable[object]) -> np.ndarray:
        digests = (
            hashlib.blake2b(msgspec.json.encode(e), digest_size=8).digest() for e in described
        )
        values, rows = np.frombuffer(b"".join(digests), "<u8"), self._callsets.rows
        steps = np.zeros(len(rows) + 1, np.uint64)
        np.add.at(steps, rows.searchsorted(areas[:, 0]), values)
        np.subtract.at(steps, rows.searchsorted(areas[:, 1], "right"), values)
        return steps.cumsum()[:-1]

    def _loaded_for(self, places: Int64s) -> Regions | None:
        if (key := frozenset(self._scopes[places].tolist())) not in self._regions:
            rows, loaded = Intervals.points(self._callsets.rows[places]), self._loaded
            _, _, firsts, lasts = loaded[rows.overlap(loaded[:, 0], loaded[:, 1] + 1)].T
            columns, contigs = Intervals.covering(firsts, lasts + 1), self.contigs
            is_partial = contigs.columns - columns
            has_others = len(self._context.header.contigs) > len(contigs)
            self._regions[key] = Regions.at(columns, contigs) if is_partial or has_others else None
        return self._regions[key]

    @cached_property
    def _times(self) -> int:
        """A damaged file that is copied again keeps its size."""
        folders = (each.fragment.folder for each in self._fragments)
        entries = (e for folder in folders if isinstance(folder, Path) for e in os.scandir(folder))
        return sum(entry.stat().st_mtime_ns for entry in entries) % 2**63

    def weights(self, sources: Sequence[FolderSource]) -> tuple[Int64s, Int64s]:
        fragments = [self._fragments[n] for n in self._holding(_rows_of(sources))]
        columns = np.concatenate([np.empty(0, np.int64), *(each.marks for each in fragments)])
        counts = [len(each.marks) for each in fragments]
        weights = np.repeat([each.size // len(each.marks) + 1 for each in fragments], counts)
        is_placed = self.contigs.columns.contain(columns)
        return columns[is_placed], weights[is_placed].astype(np.int64)

    def _holding(self, rows: Int64s) -> list[int]:
        """The numbers of the fragments that may have those rows."""
        holds = Intervals.points(rows).overlap(self._areas[:, 0], self._areas[:, 1] + 1)
        return list(np.flatnonzero(holds).tolist())

    def steps(
        self,
        targets: Mapping[FolderSource, Int64s],
        columns: Intervals,
        number: Callable[[BlockShape], int],
        tuning: Tuning,
    ) -> Iterator[Step]:
        for sources in self._groups([*targets], tuning.batch_sources):
            # Each part gets tiles of its own, so that a query of one sample reads fewer.
            size = max(tuning.batch_sources, -(-len(sources) // _MOST_PARTS))
            parts = [sources[at : at + size] for at in range(0, len(sources), size)]
            samples, part_of = _samples_of(parts, targets)
            fragments = [self._fragments[n] for n in self._holding(samples.rows)]
            reader = SampleReader(self._context, fragments, samples, number, tuning)
            slots = [np.flatnonzero(part_of == part) for part in range(len(parts))]
            for part, records, blocks, fraction in reader.steps(columns, slots):
                kept = _kept(records, parts[part], targets) if records else []
                yield Step(parts[part], kept, [blocks] * bool(blocks), fraction)

    def _groups(self, sources: list[FolderSource], size: int) -> Iterator[list[FolderSource]]:
        """Of about that many, or more where they share a fragment, which is read only once."""
        sources.sort(key=lambda source: min(_file_of(source).rows))
        spans = [(min(rows), max(rows)) for rows in (_file_of(each).rows for each in sources)]
        firsts, lasts = np.append(self._areas[:, :2], spans, axis=0).T
        # Doubled, since ranges that only touch share no row.
        joined = Intervals.covering(2 * firsts, 2 * lasts + 1)
        parts = joined.starts.searchsorted(2 * firsts[len(self._areas) :], "right")
        bounds = [0]
        places = (np.flatnonzero(np.diff(parts)) + 1).tolist()
        for place, following in pairwise([*places, len(sources)]):
            if following - bounds[-1] > size:
                bounds.append(place)
        return (sources[first:stop] for first, stop in pairwise([*bounds, len(sources)]))

    def notes(self, chosen: Sequence[str] | None) -> list[str]:
        found = [
            "GenomicsDB did not keep each file's own header, the order of its keys, a `.` apart "
            "from an omitted value, or more than 32 bits of a float"
        ]
        if self._unlisted:
            found.append(
                f"its vid does not list these, so they are lost: {abridged(self._unlisted, 20)}"
            )
        lost = {
            "the ID column": all(
                array.meanings.readings[0].attribute is None for array in self._arrays
            ),
            "the phase of genotypes": any(
                each.kind == "alleles" for array in self._arrays for each in array.meanings.readings
            ),
        }
        if any(lost.values()):
            found.append(f"under its vid, it also lost {' and '.join(k for k in lost if lost[k])}")
        if any(map(partial(_File.is_cut_by, wanted={*(chosen or ())}), self._files)):
            from genarray.merging.joint_records import CUT_NOTE

            found.append(f"of a joint file, {CUT_NOTE}")
        elif len(self._context.joint_rows):
            found.append(
                "GenomicsDB divided the summed INFO fields of a joint file among its samples; they "
                "are added up again, or left out where the samples were not all imported together"
            )
        if unfinished := [name for array in self._arrays for name in array.unfinished]:
            found.append(
                "an import did not finish, or is still running, so samples may lack records; "
                f"left out: {abridged(unfinished, 3)}"
            )
        if self._never_loaded and chosen is None:
            found.append(
                f"left out, being named but never imported: {abridged(self._never_loaded)}"
            )
        edges = self._areas[:, :2].ravel()
        if len(unnamed := np.setdiff1d(edges, self._layout.callsets.rows)):
            found.append(
                f"left out, since no callset names them, as after an import that failed: the "
                f"records of row {unnamed[0]} and any others like it"
            )
        return [*(f"{self.path}: {note}" for note in found), *self._layout.notes]


def _table(areas: Iterable[Area]) -> Int64s:
    return np.array([*areas], np.int64).reshape(-1, len(Area._fields))


def _file_of(source: FolderSource) -> _File:
    assert isinstance(source, _Member)
    return source.file


def _cut_of(source: FolderSource) -> "Cut | None":
    assert isinstance(source, _Member)
    return source.cut


def _kept(
    records: Records, sources: list[FolderSource], targets: Mapping[FolderSource, Int64s]
) -> list[Records]:
    cuts = [(cut, Intervals.points(targets[e][:, 2])) for e in sources if (cut := _cut_of(e))]
    if not cuts:
        return [records]
    from genarray.merging.joint_records import with_cuts

    return [*filter(None, with_cuts(records, cuts))]


def _samples_of(
    parts: list[list[FolderSource]], targets: Mapping[FolderSource, Int64s]
) -> tuple[Samples, Int64s]:
    """And the part that each is in."""
    listed = []
    for part, source in ((n, source) for n, sources in enumerate(parts) for source in sources):
        file, is_alone = _file_of(source), len(source.header.samples) == 1
        for index, row, callset in targets[source].tolist():
            listed.append((file.rows[index], row, callset, is_alone, part, file.names[index]))
    listed.sort()
    table, names = np.array([each[:-1] for each in listed], np.int64), [each[-1] for each in listed]
    return Samples(names, table[:, 0].copy(), table[:, 1:4].copy()), table[:, 4]


def _rows_of(sources: Iterable[FolderSource]) -> Int64s:
    return np.array([row for source in sources for row in _file_of(source).rows], np.int64)
