"""What a load tells of the ways in which its records differed from their headers."""

import warnings
from collections.abc import Collection, Iterable

from genarray.core.errors import GenarrayWarning, abridged
from genarray.ingest.plan import Plan, dropped_note
from genarray.storage.log.parts import Part
from genarray.storage.log.state import State


def warn_of(notes: Iterable[str]) -> None:
    """For a function that a public one calls."""
    for note in notes:
        warnings.warn(note, GenarrayWarning, stacklevel=4)


def absence_notes(plan: Plan, state: State) -> list[str]:
    """Of the samples that the load names, but that have been removed or replaced."""
    load, notes = plan.as_of(state).load, []
    removed: dict[str, None] = {}
    replaced: dict[str, None] = {}
    for callset in load.callsets.where(load.callsets.gone):
        if history := state.histories.get(callset.row):
            if history.is_removed:
                removed[callset.name] = None
            # Otherwise a later replacement has brought this very file back.
            elif load.sources[callset.source].fingerprint in history.replaced:
                replaced[callset.name] = None
    if removed:
        notes.append(f"left out, having been removed from the store: {abridged(removed)}")
    if replaced:
        notes.append(
            f"left out, having been replaced by another version: {abridged(replaced)}; "
            "genarray add --replace would bring this one back"
        )
    return notes


def surprise_notes(plan: Plan, parts: Collection[Part], miscounted: Collection[str]) -> list[str]:
    notes = []
    if dropped := {key for part in parts for key in part.dropped} - {*plan.dropped_fields}:
        notes.append(dropped_note(plan.loader.vid, sorted(dropped)))
    declared = {field.key: field for field in plan.schema.fields}
    learnt = {field.key: field for part in parts for field in part.fields}
    filters = {*plan.schema.labels, *(f"FILTER/{f.vcf_name}" for f in plan.loader.vid.fields)}
    if undeclared := learnt.keys() - declared.keys() - filters:
        notes.append(f"no header declares {abridged(sorted(undeclared))}; kept as text or flags")
    changed = [(declared[key], field) for key, field in learnt.items() if key in declared]
    if keys := {
        *miscounted,
        *(
            old.key
            for old, new in changed
            if new.is_list > old.is_list or old.number == "0" != new.number
        ),
    }:
        notes.append(
            f"fewer or more values than declared in {abridged(sorted(keys))}; kept as they are"
        )
    floats = [old.key for old, new in changed if old.type.is_integer and not new.type.is_integer]
    if floats:
        notes.append(f"fractions in {abridged(floats)}, declared as Integer; kept as Float")
    return notes
