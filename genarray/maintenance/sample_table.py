"""`samples --set`, `--drop` and `--par`."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from genarray.core.contigs import ContigMap
from genarray.core.errors import GenarrayWarning, QueryError
from genarray.core.sex_chromosomes import BUILDS, Pars, sex_chromosome
from genarray.formats.region_files import IntervalsLike, read_intervals
from genarray.fs.locations import LocationLike
from genarray.samples.changes import Changes
from genarray.samples.linkage import UNKNOWN_PARS, SexChromosomes
from genarray.samples.sheets import read_sheet
from genarray.samples.stored import Change, change_table
from genarray.samples.table import SampleTable
from genarray.samples.values import SAMPLE, SEX
from genarray.scan.request import listed
from genarray.storage.log.extents import all_extents, live_callsets
from genarray.storage.log.state import State
from genarray.storage.targets import find_targets

_NAMED_PARS: dict[str, Pars | None] = {
    **dict.fromkeys(["grch37", "b37", "hg19"], BUILDS["GRCh37"].pars),
    **dict.fromkeys(["grch38", "b38", "hg38"], BUILDS["GRCh38"].pars),
    "none": {},
    "auto": None,
}


@dataclass
class SamplesReport:
    """What `set_samples` did.

    Attributes:
        samples, columns: The samples and the columns that were given.
        has_changed: Whether the sample table is now different.

    Example:
        >>> report = genarray.set_samples("cohort", {"sample": ["child"], "age": [7]})
        >>> report.samples, report.columns, report.has_changed
        (['child'], ['age'], True)
    """

    samples: list[str]
    columns: list[str]
    has_changed: bool


def set_samples(
    store: LocationLike,
    table: Any = None,
    *,
    drop: str | Iterable[str] = (),
    par: IntervalsLike | None = None,
    ignore_unknown: bool = False,
    rank: int | None = None,
) -> SamplesReport:
    """Add or update columns of the sample table, in one commit. Returns a `SamplesReport`.

    Args:
        store: The store's folder or URL, or its loader JSON.
        table: A PED or FAM file, a CSV or TSV with column names, a dict of columns, an Arrow table
            or a dataframe.
        drop: Columns to delete, before `table` is applied.
        par: The pseudo-autosomal regions: "GRCh37", "GRCh38", "none", "auto", a list of regions or
            a BED file.
        ignore_unknown: Skip the rows of samples that the store lacks, which are otherwise an error.
        rank: Work only on this partition's workspace. By default, on all.

    Example:
        >>> _ = genarray.set_samples("cohort", {"sample": ["east1", "east2"], "batch": [1, 2]})
        >>> genarray.open("cohort").genotypes("chr21", samples_where="batch = 2").samples
        ['east2']
    """
    logs = [target.log for target in find_targets(store, rank, unit="workspace")]
    if not logs:
        return SamplesReport([], [], False)
    states, dropped = [log.state for log in logs], listed(drop)
    contigs = {c.name: c for state in states for s in state.schemas.values() for c in s.contigs}
    chromosomes = SexChromosomes(ContigMap(contigs.values()), states)
    given_pars = None if par is None else _pars(par, chromosomes)
    changes, origin = None, ""
    if table is not None:
        live = (live_callsets(all_extents(state)) for state in states)
        known = dict.fromkeys(name for callsets in live for name in callsets.distinct_names())
        sheet = read_sheet(table, known)
        changes, origin = Changes(sheet, known, _fates(states, known), ignore_unknown), sheet.origin
    columns = changes.table.columns if changes else []

    def change(old: SampleTable, pars: Pars | None) -> Change:
        gone = [old.find_column(name) for name in dropped]
        if SAMPLE in gone:
            raise QueryError("the column sample cannot be dropped")
        new = old.without_columns(gone)
        new = changes.applied_to(new) if changes else new
        new = new if new.columns else SampleTable.blank()
        return Change(new, pars if par is None else given_pars, columns, gone, origin)

    has_changed = change_table(logs, change)
    if SEX in columns and chromosomes.names and chromosomes.pars is None and par is None:
        warnings.warn(UNKNOWN_PARS, GenarrayWarning, stacklevel=2)
    return SamplesReport(changes.samples if changes else [], columns, has_changed)


def _fates(states: list[State], known: dict[str, None]) -> dict[str, str]:
    return {
        name: "removed" if history.is_removed else "renamed"
        for state in states
        for history in state.histories.values()
        for name in (history.name, *history.former_names)
        if name not in known
    }


def _pars(given: IntervalsLike, chromosomes: SexChromosomes) -> Pars | None:
    if isinstance(given, str) and given.lower() in _NAMED_PARS:
        return _NAMED_PARS[given.lower()]

    def key_of(name: str) -> str | None:
        return chromosomes.names.get(name) or sex_chromosome(name)

    regions, pars = read_intervals(given, key_of), dict[str, list[tuple[int, int]]]()
    for place, first, last in regions.rows.tolist():
        if not (key := key_of(name := regions.contigs[place])):
            raise QueryError(
                f"{name!r} is neither X nor Y; pseudo-autosomal regions are given as GRCh37, "
                "GRCh38, none, auto, a BED file, or such as X:60001-2699520"
            )
        pars.setdefault(key, []).append((max(first, 1), last))
    return pars
