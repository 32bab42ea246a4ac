"""Whether files have the same records as each other, or as a store has from other files."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial

import numpy as np

from genarray.core.batch import ALLELES
from genarray.core.callsets import DataKey, Source
from genarray.core.contigs import ContigMap
from genarray.core.errors import InputError
from genarray.core.intervals import Intervals
from genarray.formats.files import input_file
from genarray.fs.locations import Location
from genarray.ingest.duplicates import file_of
from genarray.scan.snapshot import Snapshot
from genarray.storage.log.commits import Log
from genarray.workflows.call_sums import CallSums, Coverage, file_sums, stored_sums


def same_records(
    log: Log, given: Mapping[str, Source], held: Mapping[str, Source]
) -> Iterator[tuple[str, str]]:
    """Pairs of fingerprints. Only files whose first variants are equal are read to their ends."""
    whole, committed = cache(partial(_contents, only_opening=False)), set[str]()
    if held:
        stored = _Stored(Snapshot(log.workspace, None, log.state.commit), held)
        committed = {key[0] for keys in stored.keys.values() for key in keys}
        for fingerprint, source in given.items():
            with suppress(InputError):  # the load says what is wrong with the file
                for other in stored.beginning_like(source.path):
                    # The file itself also has what the vid or the partitions left out.
                    if (
                        whole(source.path) == whole(held[other].path)
                        if file_of(held[other])
                        else stored.has_all(source.path, other)
                    ):
                        yield fingerprint, other
    pending = {key: each for key, each in held.items() if key not in committed and file_of(each)}
    if len(files := {**pending, **given}) < 2:
        return
    by_opening = defaultdict(list)
    for fingerprint, source in files.items():
        by_opening[_contents(source.path, only_opening=True)].append(fingerprint)
    for alike in (each for each in by_opening.values() if len(each) > 1):
        by_contents: defaultdict[object, list[str]] = defaultdict(list)
        for fingerprint in alike:
            earlier = by_contents[whole(files[fingerprint].path)]
            yield from ((fingerprint, other) for other in earlier)
            earlier.append(fingerprint)


def unlike_stored(workspace: Location, commit: int, sources: Mapping[str, Source]) -> list[str]:
    """The paths of the files that lack, or add to, what the store has of their sources."""
    held = {source.fingerprint: source for source in sources.values()}
    stored = _Stored(Snapshot(workspace, None, commit), held)
    unlike = []
    for path, source in sources.items():
        try:
            unlike += [] if stored.agrees(path, source.fingerprint) else [path]
        except InputError:  # the load says what is wrong with the file
            unlike.append(path)
    return unlike


def _contents(path: str, only_opening: bool) -> object:
    """Equal for files with the same records. One that cannot be read equals no other."""
    try:
        return file_sums(input_file(path), ContigMap(), Coverage(), only_opening).whole()
    except InputError:
        return path


class _Stored:
    """The committed callsets of some sources."""

    def __init__(self, snapshot: Snapshot, sources: Mapping[str, Source]) -> None:
        self._snapshot = snapshot
        ranges: defaultdict[DataKey, list[tuple[int, int]]] = defaultdict(list)
        dropped: defaultdict[DataKey, set[str]] = defaultdict(set)
        for extent in snapshot.committed:
            assert extent.part
            for key in extent.members().data_keys():
                if key[0] in sources:
                    ranges[key].append((extent.begin, extent.stop))
                    dropped[key].update(extent.part.dropped)
        self._columns = Intervals.of([(0, snapshot.contigs.stop)])
        self.keys: defaultdict[Coverage, list[DataKey]] = defaultdict(list)
        alike, loaded_for = defaultdict(list), snapshot.loaded_for
        for key, pairs in ranges.items():
            group = loaded_for.group_of[snapshot.numbers[key[2]]]
            alike[tuple(pairs), group, frozenset(dropped[key])].append(key)
        for (bounds, group, left_out), keys in alike.items():
            gaps = self._columns - (loaded_for.columns[group] & Intervals.of(bounds))
            self.keys[Coverage(tuple(gaps), left_out)] += keys
        self._file_sums, self._whole_sums = cache(self._read_file), cache(self._read_store)

    def beginning_like(self, path: str) -> list[str]:
        """The sources that have the file's first variants, with the same genotypes."""
        differs: defaultdict[str, bool] = defaultdict(bool)
        for coverage, keys in self.keys.items():
            own = self._file_sums(path, coverage, True)
            columns = Intervals.points(np.unique(np.array(own.starts, np.int64)))
            stored = stored_sums(self._snapshot, keys, columns, only_opening=True)
            for key, is_equal in zip(keys, _equal(own, stored, keys, coverage), strict=True):
                differs[key[0]] |= not is_equal
        return [fingerprint for fingerprint, does in differs.items() if not does]

    def has_all(self, path: str, fingerprint: str) -> bool:
        """Whether that source gave the store exactly what the file would have."""
        # Two people's files can be equal in a part that has no variant.
        return self.agrees(path, fingerprint) and any(
            (coverage == Coverage() and ALLELES in self._file_sums(path, coverage, False).sums)
            or self._file_sums(path, coverage, True).starts
            for coverage, _ in self._keys_of(fingerprint)
        )

    def agrees(self, path: str, fingerprint: str) -> bool:
        """With the file, in as much of that source as the store has."""
        for coverage, keys in self._keys_of(fingerprint):
            own = self._file_sums(path, coverage, False)
            if not all(_equal(own, self._whole_sums(keys, coverage), list(keys), coverage)):
                return False
        return True

    def _keys_of(self, fingerprint: str) -> Iterator[tuple[Coverage, tuple[DataKey, ...]]]:
        for coverage, all_keys in self.keys.items():
            if keys := tuple(key for key in all_keys if key[0] == fingerprint):
                yield coverage, keys

    def _read_file(self, path: str, coverage: Coverage, only_opening: bool) -> CallSums:
        return file_sums(input_file(path), self._snapshot.contigs, coverage, only_opening)

    def _read_store(self, keys: tuple[DataKey, ...], coverage: Coverage) -> CallSums:
        columns = self._columns - Intervals.of(coverage.gaps)
        return stored_sums(self._snapshot, keys, columns, only_opening=False)


def _equal(own: CallSums, stored: CallSums, keys: list[DataKey], coverage: Coverage) -> list[bool]:
    fields = own.comparable(stored) - coverage.dropped
    return [own.of(key[1], fields) == stored.of(n, fields) for n, key in enumerate(keys)]
