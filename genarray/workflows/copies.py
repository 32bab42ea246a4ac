"""Finds the files that would count one sample under two names, by comparing their records."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from genarray.formats.vcf.header import parse_samples
from genarray.ingest.duplicates import NO_RECORDS, Copies, samples_digest
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Source
from genarray.storage.log.extents import PartitionExtent, live_callsets
from genarray.storage.log.headers import HeaderFinder

Column = tuple[Source, int, str]
"""A file, a place among its samples, and that sample's name in the store."""


@dataclass
class _Group:
    """Files whose headers name the same samples, by fingerprint."""

    given: dict[str, Source] = field(default_factory=dict)
    held: dict[str, Source] = field(default_factory=dict)
    names: defaultdict[int, set[str]] = field(default_factory=lambda: defaultdict(set))


def find_copies(log: Log, extents: list[PartitionExtent], given: Iterable[Column]) -> Copies:
    """Among the given files and those of the extents.

    No record is read unless one header's sample would have two names.
    """
    held = [(s, c.index_in_file, c.name) for c, s in live_callsets(extents) if s.kind == "vcf"]
    known = {source.fingerprint for source, _, _ in held}
    groups: defaultdict[str, _Group] = defaultdict(_Group)
    for source, index, name in given:
        if source.naming not in ("", NO_RECORDS) and source.fingerprint not in known:
            groups[source.naming].given[source.fingerprint] = source
            groups[source.naming].names[index].add(name)
    unnamed = {s.fingerprint for s, _, _ in held if groups and s.fingerprint and not s.naming}
    namings = _namings(log, unnamed)
    for source, index, name in held:
        if group := groups.get(source.naming or namings.get(source.fingerprint, "")):
            group.held[source.fingerprint] = source
            group.names[index].add(name)

    copies: Copies = {}
    for group in groups.values():
        if any(len(names) > 1 for names in group.names.values()):
            from genarray.workflows.comparison import same_records  # needs all that a query does

            for first, second in same_records(log, group.given, group.held):
                copies.setdefault(first, set()).add(second)
                copies.setdefault(second, set()).add(first)
    return copies


def _namings(log: Log, fingerprints: set[str]) -> Mapping[str, str]:
    """Of sources for which the log has only the header."""
    if not fingerprints:
        return {}
    lines = HeaderFinder([log]).headers(fingerprints, lambda piece: piece * (piece[:2] != b"##"))
    return {
        fingerprint: samples_digest(parse_samples(str(log.workspace), line.strip()))
        for fingerprint, line in lines.items()
        if line.strip()
    }
