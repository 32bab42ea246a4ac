"""Infers a workspace's configuration from headers: `init` and `add`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from genarray.config.settings import Callset, Loader, Partition, Vid
from genarray.load.balance import Balance
from genarray.load.headers import HeaderUnion, two_lengths
from genarray.model.contigs import COLUMN_LIMIT, UNKNOWN_LENGTH, Contig, ContigMap
from genarray.model.errors import GenarrayError, InputError
from genarray.sources.files import InputFile
from genarray.sources.header import read_header
from genarray.sources.survey import survey
from genarray.storage.entries import State
from genarray.storage.holdings import claims, contig_clash, loads_of

ARRAY_NAME = "variants"


@dataclass
class Cohort:
    """What a list of files says of itself."""

    samples: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by path
    headers: HeaderUnion = field(default_factory=HeaderUnion)
    balance: Balance = field(default_factory=Balance)


def survey_cohort(paths: Iterable[str | os.PathLike[str]]) -> Cohort:
    cohort = Cohort()
    for path in dict.fromkeys(map(os.path.abspath, paths)):
        file = InputFile(path)
        header = read_header(file)
        densities = survey(file, header)
        cohort.samples[path] = header.callset_names
        cohort.headers.add(path, header)
        undeclared = (name for name in densities if name not in header.contigs)
        cohort.headers.add_contigs(path, ((name, None) for name in undeclared))
        cohort.balance.add(densities)
    if not cohort.samples:
        raise GenarrayError("no input files were given")
    return cohort


def infer_loader(
    workspace: Path, cohort: Cohort, state: State, earlier: Loader | None, partitions: int | None
) -> Loader:
    """A loader for the cohort's files alone, that agrees with the log and an earlier `init`.

    Without a number of partitions, the earlier ones are kept.
    """
    contigs = _place_contigs(workspace, cohort, state, earlier)
    if earlier and partitions is None:
        begins = [0, *sorted(partition.begin for partition in earlier.partitions)[1:]]
    else:
        begins = cohort.balance.begins(contigs, partitions or 1)
    arrays = {claim.array for claim in claims(state)}
    array = arrays.pop() if len(arrays) == 1 else ARRAY_NAME
    return Loader(
        origin=str(workspace / "loader.json"),
        partitions=tuple(
            Partition(rank, begin, stop, workspace, array)
            for rank, (begin, stop) in enumerate(
                zip(begins, [*begins[1:], COLUMN_LIMIT], strict=True)
            )
        ),
        vid=Vid(str(workspace / "vid.json"), contigs, (), keep_unlisted_fields=True),
        callsets=_assign_rows(cohort, state, earlier),
    )


def _place_contigs(
    workspace: Path, cohort: Cohort, state: State, earlier: Loader | None
) -> ContigMap:
    vocabularies = {load.vocabulary for load in loads_of(claims(state))}
    placed = {c.name: c for name in vocabularies for c in state.vocabularies[name].contigs}
    if earlier and not contig_clash(placed.values(), earlier.vid.contigs):
        placed |= {contig.name: contig for contig in earlier.vid.contigs}
    offset = ContigMap(placed.values()).stop
    for name, (length, path) in cohort.headers.lengths.items():
        if name not in placed:
            placed[name] = Contig(name, offset, length or UNKNOWN_LENGTH)
            offset = placed[name].stop
        elif length and placed[name].known_length not in (None, length):
            raise two_lengths(name, placed[name].length, str(workspace), length, path)
    if offset >= COLUMN_LIMIT:
        raise InputError("the contigs need more than 2^60 columns; state their lengths")
    return ContigMap(placed.values())


def _assign_rows(cohort: Cohort, state: State, earlier: Loader | None) -> tuple[Callset, ...]:
    # A row stays with its name even if that load was aborted or erased; the log outranks the JSON.
    names: dict[int, str] = {}
    for load in state.loads.values():
        names |= {callset.row: callset.name for callset in load.callsets}
    names |= {callset.row: callset.name for callset in (earlier.callsets if earlier else ())}
    live = {c.name: c.row for load in loads_of(claims(state)) for c in load.callsets}
    names |= {row: name for name, row in live.items()}
    rows = {name: row for row, name in names.items()} | live
    free_row = max(names, default=-1) + 1

    callsets: dict[tuple[str, int], Callset] = {}
    for path, samples in cohort.samples.items():
        for index, name in enumerate(samples):
            if name not in rows:
                rows[name], free_row = free_row, free_row + 1
            known = callsets.get((name, index), Callset(name, rows[name], index, ()))
            callsets[name, index] = replace(known, sources=(*known.sources, path))
    return tuple(sorted(callsets.values(), key=lambda callset: callset.row))
