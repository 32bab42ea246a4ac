"""What a notebook shows of a store. It reads no calls."""

from itertools import islice

from genarray.core.errors import abridged
from genarray.core.markup import grid, notebook_html, tag
from genarray.scan.info import declarations
from genarray.scan.snapshot import Snapshot

_MOST_FIELDS = 200


def store_html(snapshot: Snapshot) -> str:
    samples, contigs, fields = snapshot.loaded_names, snapshot.contigs.names, declarations(snapshot)
    states = [log.state for log in snapshot.logs.values()]
    catalog = next((each.catalog for each in states if each.catalog.reference), None)
    facts = [
        (f"Samples ({len(samples):,})", abridged(samples)),
        (f"Contigs ({len(contigs):,})", abridged(contigs)),
        (f"Fields ({len(fields):,})", abridged(fields, 12)),
        ("Snapshot", abridged(each.commit for each in states)),
        ("Catalog", f"on {catalog.reference}" if catalog else "none; build_catalog makes one"),
    ]
    if catalog and catalog.annotations:
        facts.append(("Annotations", abridged(catalog.annotations)))
    if snapshot.pending:
        facts.append(("Unfinished", "a load is incomplete; genarray.status tells more"))
    rows = ([key, *each.values()] for key, each in islice(fields.items(), _MOST_FIELDS))
    table = grid(rows, ["Field", "Number", "Type", "Description"])
    details = tag("details", tag("summary", "What the fields hold"), table)
    return notebook_html(f"genarray.Store: {snapshot.path}", grid(facts), details)
