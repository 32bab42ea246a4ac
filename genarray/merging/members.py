"""Makes the sources of a new load out of a store's files."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
from msgspec import structs

from genarray.core.field_numbers import numbers_of
from genarray.core.fields import COUNT_FIELDS, Field
from genarray.core.intervals import Intervals
from genarray.core.names import NameFinder
from genarray.core.regions import Regions
from genarray.export.headers import header_columns
from genarray.formats.folders import Folder, FolderSource
from genarray.formats.vcf.header import Header, parse_header
from genarray.formats.vcf.output_header import Preamble, header_text
from genarray.ingest.duplicates import NO_RECORDS, samples_digest
from genarray.ingest.plan import digest
from genarray.merging.files import StoredCallset, StoredFile, stored_files
from genarray.merging.headers import CarriedHeaders
from genarray.merging.joint_records import Cut, is_of_cohort
from genarray.scan.snapshot import Snapshot
from genarray.storage.log.headers import HeaderFinder
from genarray.storage.log.source_numbers import SourceNumbers

Contigs = dict[str, int | None]


class StoredSource(FolderSource):
    callsets: dict[int, StoredCallset]  # by their place among its samples
    cut: Cut | None = None  # if it is a joint file, of which a subset takes some samples


class Selection:
    """Some samples of a store. Only a subset hides that the others exist."""

    def __init__(
        self, folder: Folder, snapshot: Snapshot, samples: list[str], is_subset: bool
    ) -> None:
        self._folder, self._snapshot, self._is_subset = folder, snapshot, is_subset
        self.files = stored_files(snapshot, samples)
        self._counts = Counter[str]()
        for file in self.files:
            self._counts[file.fingerprint] += len(file.callsets)
        self._others = {*snapshot.former_names, *snapshot.names} - {*samples}
        self._withheld = NameFinder(self._others | self._file_names() if self._others else ())
        self._headers = CarriedHeaders(self._withheld)
        states = [log.state for log in snapshot.logs.values()]
        self._renamed = {h.name for s in states for h in s.histories.values() if h.former_names}
        self._schemas = {name: each for s in states for name, each in s.schemas.items()}
        finder, loads = SourceNumbers(snapshot.logs.values()), (e.load for e in snapshot.committed)
        self._numbers = {
            name: finder.of(load, self._schemas[load.schema])
            for name, load in {each.id: each for each in loads}.items()
        }
        self._regions_of = cache(self._regions)
        self._latest_contigs: tuple[object, Contigs, bool] = None, {}, False

    def is_cut(self, file: StoredFile) -> bool:
        return self._is_subset and not self._is_whole(file)

    def members(self) -> Iterator[tuple[StoredSource, Header]]:
        finder = HeaderFinder(self._snapshot.logs.values())
        texts = finder.each_header(file.source.fingerprint for file in self.files)
        return map(self._member, self.files, texts)

    def _is_whole(self, file: StoredFile) -> bool:
        return self._counts[file.fingerprint] >= file.source.samples

    def _file_names(self) -> set[str]:
        """Of the files that give none of the samples."""
        logs, own = self._snapshot.logs.values(), (file.source.path for file in self.files)
        loads = (load for log in logs for load in log.state.loads.values())
        paths = (path for load in loads for path in load.sources.texts("path").texts())
        return {*map(os.path.basename, paths)} - {*map(os.path.basename, own)}

    def _member(self, file: StoredFile, text: bytes) -> tuple[StoredSource, Header]:
        first, fingerprint, count = file.first, file.fingerprint, file.source.samples
        callsets = {index: file.callsets[index] for index in sorted(file.callsets)}
        if is_cut := self.is_cut(file):
            fingerprint = digest([fingerprint, *callsets])
            # One more stands for all the others, so that it still reads as part of a joint file.
            callsets, count = dict(enumerate(callsets.values())), len(callsets) + 1
        names = [""] * max(count, 1)
        for index, each in callsets.items():
            names[index] = each.name

        text = self._text(file, text, [*filter(None, names[:count])])
        header = parse_header(self._folder.path, first.name, [text])
        naming = NO_RECORDS if file.source.naming == NO_RECORDS else samples_digest(header.samples)
        header = replace(
            header,
            samples=tuple(names[:count]),
            callset_names=tuple(names),
            fields=self._fields(header.fields, first),
            contigs=self._contigs(header.contigs, file),
        )
        regions, scope = self._regions_of(first.columns, first.dropped)
        key = digest([fingerprint, file.source.path, scope])
        source = StoredSource(self._folder, key, fingerprint, header)
        source.callsets, source.naming, source.loaded_for = callsets, naming, regions
        source.size, source.accessories = len(callsets) * self._callset_bytes, scope
        if is_cut:
            source.cut = Cut(self._withheld, numbers_of(header.fields))
        return source, header

    def _text(self, file: StoredFile, text: bytes, samples: list[str]) -> bytes:
        if not text:  # a CSV has no header
            schema = self._schemas[file.first.places[0][0].schema]
            text = header_text(Preamble(), self._folder.contigs, schema.fields, schema.labels, ())
        elif self.is_cut(file):
            keys = (each.key for each in parse_header(self._folder.path, "", [text]).fields)
            unused = [key for key in keys if is_of_cohort(key) and key not in COUNT_FIELDS]
            return self._headers.bare(text, samples, unused)
        elif not self._is_subset and self._is_whole(file) and self._is_own(file, text, samples):
            return self._headers.whole(text)
        return self._headers.bare(text, samples)

    def _is_own(self, file: StoredFile, text: bytes, samples: list[str]) -> bool:
        """Whether a header tells of no one else, nor of a name that its samples have lost."""
        if file.source.kind == "stream":  # those with equal records share a fingerprint
            return [*header_columns(text)] == samples and self._renamed.isdisjoint(samples)
        return self._others.isdisjoint(header_columns(text)) and self._renamed.isdisjoint(samples)

    def _fields(self, declared: tuple[Field, ...], callset: StoredCallset) -> tuple[Field, ...]:
        """As they were read: a vid may make a field text, or give the Number that it lacks."""
        load, number = callset.places[0]
        schema = self._schemas[load.schema]
        numbers = self._numbers[load.id][load.callsets.source_of[number]]

        def as_read(field: Field) -> Field:
            if field.key in schema.made_text:
                text = next(each for each in schema.fields if each.key == field.key)
                return structs.replace(text, description=field.description)
            if field.number == "." and numbers.get(field.key) in ("A", "R", "G"):
                return structs.replace(field, number=numbers[field.key])
            return field

        return tuple(map(as_read, declared))

    def _contigs(self, stated: Contigs, file: StoredFile) -> Contigs:
        """Under the store's names and in its order, with any that only its records name."""
        contigs = self._folder.contigs
        if stated is not self._latest_contigs[0]:
            found = ((contigs.get(name, length), length) for name, length in stated.items())
            lengths = {contig.name: length for contig, length in found if contig}
            own = {name: lengths[name] for name in contigs.names if name in lengths}
            self._latest_contigs = stated, own | stated, len(own) == len(contigs)
        _, known, has_all = self._latest_contigs
        if has_all:
            return known
        places = (place for each in file.callsets.values() for place in each.places)
        sources = {(load.id, int(load.callsets.source_of[number])) for load, number in places}
        used = sorted({number for each in sources for number in self._used_contigs[each]})
        others = [name for number in used if (name := contigs.names[number]) not in known]
        return known | dict.fromkeys(others) if others else known

    @cached_property
    def _used_contigs(self) -> defaultdict[tuple[str, int], set[int]]:
        """By load and source."""
        found: defaultdict[tuple[str, int], set[int]] = defaultdict(set)
        for extent in self._snapshot.committed:
            for reference in extent.part.segments if extent.part else ():
                spans = self._snapshot.segment(extent, reference).spans()
                ends = (
                    self._folder.contigs.locate(e)[0] for e in (spans["start"], spans["stop"] - 1)
                )
                rows = np.unique(np.column_stack([spans["source"], *ends]), axis=0)
                for source, first, last in rows.tolist():
                    found[extent.load.id, source].update(range(first, last + 1))
        return found

    def _regions(self, columns: Intervals, dropped: frozenset[str]) -> tuple[Regions | None, str]:
        """What a file was loaded for, and a digest of that."""
        contigs = self._folder.contigs
        lacks_columns = contigs.columns - columns
        if not (lacks_columns or any(key.startswith("contig/") for key in dropped)):
            return None, ""
        regions = Regions.at(columns, contigs)
        return regions, digest([regions.contigs, regions.rows.tobytes()])

    @cached_property
    def _callset_bytes(self) -> int:
        parts = {id(each.part): each.part for each in self._snapshot.committed if each.part}
        stored = sum(segment.bytes for part in parts.values() for segment in part.segments)
        return stored // self._snapshot.key_count + 1
