"""Gives samples that come from another store their rows of its sample table."""

import warnings
from collections.abc import Collection

import pyarrow.compute as pc

from genarray.core.errors import GenarrayWarning, abridged
from genarray.core.sex_chromosomes import Pars
from genarray.samples.checks import pedigree_faults
from genarray.samples.stored import Change, change_table
from genarray.samples.subsets import after_moves, subset
from genarray.samples.table import SampleTable
from genarray.scan.snapshot import Snapshot
from genarray.storage.log.commits import Log
from genarray.storage.log.extents import all_extents, live_callsets


def copy_rows(source: Snapshot, taken: Collection[str], log: Log) -> None:
    """A value that the receiving store has already stands."""
    if not source.has_sample_table and source.sex_chromosomes.given is None:
        return
    present = {*live_callsets(all_extents(log.state)).distinct_names()}
    moves = {
        name: "" if history.is_removed else history.name
        for history in log.state.histories.values()
        for name in (history.name, *history.former_names)
        if name not in present
    }
    others = {*source.names}.difference(taken, present)
    names = [name for name in source.names if name in taken]
    rows = after_moves(subset(source.sample_table, names, others), moves)
    rows = rows.of([name for name in rows.samples if name in present])
    notes, brought = list[str](), {*rows.samples}

    def place_of(*people: str) -> str | None:
        return None if brought.isdisjoint(people) else "once its sample table is added"

    def change(old: SampleTable, pars: Pars | None) -> Change:
        own, merged, notes[:] = old.of(rows.samples), dict(rows.texts), []
        for column in rows.columns:
            kept, given = own.text(old.named_like(column)), rows.texts[column]
            merged[column] = pc.coalesce(kept, given)
            if differing := rows.where(pc.not_equal(kept, given)).samples:
                notes.append(f"its {column} of {abridged(differing)} differs, and is not taken")
        new = old.updated(SampleTable(merged))
        notes.extend(pedigree_faults(new, place_of))
        pars = source.sex_chromosomes.given if pars is None else pars
        return Change(new if new.columns else old, pars, rows.columns, origin=str(source.path))

    change_table([log], change)
    for note in notes[:10]:
        warnings.warn(f"{source.path}: {note}", GenarrayWarning, stacklevel=2)
