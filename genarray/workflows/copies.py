"""Finds the files that would count one sample under two names, by comparing their records."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from genarray.core.callsets import Callsets, Source
from genarray.core.intervals import distinct
from genarray.core.ragged import Ragged
from genarray.formats.vcf.header import parse_samples
from genarray.ingest.duplicates import NO_RECORDS, Copies, file_of, samples_digest
from genarray.storage.log.commits import Log
from genarray.storage.log.extents import PartitionExtent, live_callsets
from genarray.storage.log.headers import HeaderFinder


def find_copies(log: Log, extents: list[PartitionExtent], given: Callsets) -> Copies:
    """Among the given files and those of the extents.

    No record is read unless one header's sample would have two names.
    """
    held = live_callsets(extents)
    held = held.where(held.are("vcf"))
    namings = given.sources.columns.namings
    is_named = namings.find_in(Ragged.from_texts(["", NO_RECORDS])) < 0
    given = given.where(is_named[given.source_of] & ~given.among(held, "fingerprint"))
    if not given:
        return {}
    # Files whose headers name the same samples are a group, which is known by its first source.
    given_groups = namings.find_in(namings)[given.source_of]
    held_groups = _all_namings(log, held).find_in(namings)[held.source_of]
    is_near = np.isin(held_groups, given_groups)
    held, held_groups = held.where(is_near), held_groups[is_near]
    both = replace(Callsets.concatenate([given, held]), rows=np.append(given_groups, held_groups))
    has_two_names = both.is_first("name", "row", "index") & ~both.is_first("row", "index")

    copies: Copies = {}
    for group in distinct(both.rows[has_two_names]).tolist():
        from genarray.workflows.comparison import same_records  # needs all that a query does

        files = _files(given.where(given_groups == group)), _files(held.where(held_groups == group))
        # A member of a folder is known only by its fingerprint.
        readable = {key: each for key, each in files[0].items() if file_of(each)}
        for first, second in same_records(log, readable, files[1]):
            copies.setdefault(first, set()).add(second)
            copies.setdefault(second, set()).add(first)
    return copies


def _files(callsets: Callsets) -> dict[str, Source]:
    """By fingerprint."""
    sources = (callsets.sources[number] for number in distinct(callsets.source_of).tolist())
    return {source.fingerprint: source for source in sources}


def _all_namings(log: Log, held: Callsets) -> Ragged:
    """For each source."""
    _, fingerprints, namings, *_ = held.sources.columns
    unnamed = (namings.lengths == 0) & (fingerprints.lengths > 0)
    numbers = distinct(held.source_of[unnamed[held.source_of]])
    wanted = fingerprints.take(numbers).texts()
    found = _namings(log, {*wanted})
    return namings.with_texts(
        {number: found.get(each, "") for number, each in zip(numbers.tolist(), wanted, strict=True)}
    )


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
