"""Turns a loader's settings and its files' headers into a load that every rank names alike."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from genarray.config.settings import Callset, Loader, Vid
from genarray.model.errors import ConfigError, abridged
from genarray.model.fields import END, Field, FieldType, merge_fields
from genarray.model.version import VERSION
from genarray.sources.files import InputFile
from genarray.sources.header import Header, read_header
from genarray.sources.index import find_index
from genarray.storage.entries import Load, LoadCallset, LoadPartition, Source, Vocabulary


@dataclass(frozen=True)
class PlannedSource:
    file: InputFile
    index: InputFile | None
    header: Header


@dataclass(frozen=True, eq=False)
class Plan:
    loader: Loader
    sources: list[PlannedSource]
    vocabulary: Vocabulary
    load: Load
    dropped_fields: list[str]  # declared by a header, but not listed in the vid
    notes: list[str]  # for the user

    def load_in(self, workspace: Path) -> Load:
        """The load as that workspace's log records it."""
        partitions = [
            msgspec.structs.replace(recorded, here=each.workspace == workspace)
            for recorded, each in zip(self.load.partitions, self.loader.partitions, strict=True)
        ]
        return msgspec.structs.replace(self.load, partitions=partitions)


def make_plan(loader: Loader) -> Plan:
    sources: list[PlannedSource] = []
    callsets: list[LoadCallset] = []
    fields: dict[str, Field] = {}
    labels: dict[str, str] = {}
    other_lengths: dict[str, str] = {}
    seen: set[tuple[str, int, str]] = set()
    for path, members in _callsets_by_file(loader).items():
        file = _open(loader, path, members[0])
        header = read_header(file)
        _check_columns(loader, file, header, members)
        # A copy of a file that the sample already has would only repeat its records.
        members = [m for m in members if (file.fingerprint, m.index_in_file, m.name) not in seen]
        seen.update((file.fingerprint, m.index_in_file, m.name) for m in members)
        callsets += [LoadCallset(m.name, m.row, len(sources), m.index_in_file) for m in members]
        fields = merge_fields([*fields.values(), *header.fields])
        labels = header.labels | labels
        for name, length in header.contigs.items():
            contig = loader.vid.contigs.get(name)
            if contig and length and contig.known_length not in (None, length):
                other_lengths.setdefault(name, f"{name} ({length} in {path}, not {contig.length})")
        # Thousands of headers would otherwise keep thousands of contigs each.
        slim = replace(header, contigs={}, fields=(), labels={})
        sources.append(PlannedSource(file, find_index(file), slim))

    kept = _kept_fields(fields, loader.vid)
    dropped = [key for key in fields if key not in kept]
    vocabulary = Vocabulary(list(loader.vid.contigs), list(kept.values()), labels)
    load = Load(
        id="",
        vocabulary=_digest(vocabulary),
        sources=[Source(source.file.path, source.file.fingerprint) for source in sources],
        callsets=callsets,
        partitions=[
            LoadPartition(p.array, p.begin, p.stop, True, loader.only_rank in (None, p.rank))
            for p in loader.partitions
        ],
        erases=loader.delete_and_create,
        query_rules={
            "treat_deletions_as_intervals": loader.treat_deletions_as_intervals,
            "discard_missing_GTs": loader.discard_missing_gts,
            "no_mandatory_VCF_fields": loader.no_mandatory_vcf_fields,
        },
    )
    # An aborted id stays aborted, so it covers everything whose change could mend the load.
    identity = (
        msgspec.structs.replace(load, sources=[]),
        [(each.file.fingerprint, each.index and each.index.fingerprint) for each in sources],
        loader.vid.keep_unlisted_fields,
        loader.fail_if_updating,
        VERSION,
    )
    load = msgspec.structs.replace(load, id=_digest(identity))

    notes = []
    if dropped:
        notes.append(dropped_note(loader.vid, dropped))
    if other_lengths:
        notes.append(
            f"{loader.vid.origin} and the headers disagree on the length of "
            f"{abridged(other_lengths.values(), 3)}; are they of one reference?"
        )
    if loader.produce_combined_vcf:
        notes.append(f"{loader.origin}: produce_combined_vcf is not supported; none is written")
    return Plan(loader, sources, vocabulary, load, dropped, notes)


def dropped_note(vid: Vid, keys: list[str]) -> str:
    names = [key.replace("contig/", "the records on contig ", 1) for key in keys]
    return f"dropped, because {vid.origin} does not list them: {abridged(names, 100)}"


def _callsets_by_file(loader: Loader) -> dict[str, list[Callset]]:
    by_file = defaultdict(list)
    for callset in loader.callsets:
        if callset.row < loader.lb_row or (
            loader.ub_row is not None and callset.row > loader.ub_row
        ):
            continue
        if callset.kind != "vcf":
            kind = "a stream" if callset.kind == "stream" else "a CSV file"
            raise ConfigError(
                f"{loader.origin}: the callset {callset.name} comes from {kind}, "
                f"{callset.sources[0]}; only VCF files can be loaded"
            )
        for path in callset.sources:
            by_file[path].append(callset)
    if not by_file:
        upper = "the last" if loader.ub_row is None else loader.ub_row
        raise ConfigError(
            f"{loader.origin}: there is no callset from row {loader.lb_row} to {upper}"
        )
    return by_file


def _open(loader: Loader, path: str, callset: Callset) -> InputFile:
    try:
        return InputFile(path)
    except FileNotFoundError:
        raise ConfigError(
            f"{loader.origin}: the filename of callset {callset.name}, {path}, does not exist "
            "(a relative path starts from the working directory)"
        ) from None


def _check_columns(loader: Loader, file: InputFile, header: Header, members: list[Callset]) -> None:
    for callset in members:
        if callset.index_in_file >= len(header.callset_names):
            raise ConfigError(
                f"{loader.origin}: the callset {callset.name} has idx_in_file "
                f"{callset.index_in_file}, but {file.path} has {len(header.samples)} samples"
            )


def _kept_fields(in_headers: dict[str, Field], vid: Vid) -> dict[str, Field]:
    listed = merge_fields(field for entry in vid.fields for field in entry.declarations)
    listed[END] = Field(END, FieldType.INTEGER, "1", "Last position of the record")
    kept = {
        key: field for key, field in in_headers.items() if vid.keep_unlisted_fields or key in listed
    }
    for key, field in listed.items():
        declared = kept.setdefault(key, field)
        if declared.number == "." and field.number in ("A", "R", "G"):
            kept[key] = msgspec.structs.replace(declared, number=field.number)
    return kept


def _digest(value: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(value), digest_size=10).hexdigest()
