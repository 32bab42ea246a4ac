"""What the page's two boxes ask for, as parameters for the other routes."""

import warnings
from typing import Any

import numpy as np
import pyarrow as pa

from genarray.catalog.lookup import find_variants, spelled_position, spelling_of
from genarray.catalog.reader import Catalog, Found, no_catalog
from genarray.core.contigs import ContigMap
from genarray.core.errors import CatalogError, GenarrayWarning, QueryError
from genarray.core.intervals import Intervals
from genarray.core.regions import Regions, find_contig, parse_regions
from genarray.reader import Reader
from genarray.scan.request import Selection
from genarray.scan.snapshot import Snapshot
from genarray.server.answers import json_answer
from genarray.server.cohort import has_catalog
from genarray.server.params import Asked, text_of_at_most
from genarray.server.samples import Choice, choice_of
from genarray.server.search_terms import TermParser, Terms
from genarray.server.settings import MAX_BODY
from genarray.server.streaming import Answer

_PASTED = text_of_at_most(MAX_BODY)
_FLANK = 100  # bases that are shown on each side of a variant
_NEAR = 1000  # variants that are further apart are shown without what lies between them

Position = tuple[str, int]


def search(asked: Asked) -> Answer:
    asked.allow("q", "samples")
    reader, text = Reader(asked.settings.open_store()), (asked.text("q", _PASTED) or "").strip()
    snapshot = reader.snapshot
    choice = choice_of(snapshot, asked.text("samples", _PASTED) or "")
    catalog = reader.catalog if has_catalog(snapshot) else None
    terms = TermParser(snapshot, catalog.genome if catalog else snapshot.contigs).parse(text)
    may_be_sample = terms.others or not (terms.regions or terms.variants)
    if may_be_sample and (sample := _sample_named(snapshot, text)):
        return json_answer({"sample": sample})
    found = _in_catalog(catalog, terms, choice) if catalog else None
    return json_answer(
        {"q": "\n".join(terms.lines), "samples": choice._asdict()}
        | {"has_variants": bool(terms.variants or terms.others)}
        | (found or _in_store(snapshot, terms))
    )


def _sample_named(snapshot: Snapshot, text: str) -> str | None:
    """As with genes, letter case matters only between names that differ in nothing else."""
    if text in snapshot.numbers:
        return text
    folded = text.casefold()
    alike = [name for name in snapshot.numbers if name.casefold() == folded]
    return alike[0] if len(alike) == 1 else None


def _in_catalog(catalog: Catalog, terms: Terms, choice: Choice) -> dict[str, Any] | None:
    """None, with a warning, for regions that only the stored calls can answer for."""
    genome, names = catalog.genome, [*terms.variants, *terms.others]
    try:
        for text in terms.regions:
            catalog.check_not_skipped(text.rpartition(":")[0] or text)
    except QueryError as error:
        _do_without(error, names)
        return None
    found = _looked_up(catalog, terms)
    rows = [
        row | {"name": spelling_of(row)}
        for variants in found.steps
        for row in pa.table(catalog.identity(variants)).to_pylist()
    ]
    positions = [(row["contig"], row["pos"]) for row in rows]
    positions += filter(None, map(spelled_position, found.unseen))
    columns = catalog.columns(terms.regions) | _around(positions, genome, not terms.regions)
    try:
        chosen = Selection(samples=choice.names, samples_where=choice.where).samples
        catalog.samples(columns if terms.lines else catalog.columns(None), chosen)
    except CatalogError as error:
        _do_without(error, names)
        return None
    stored = Regions.at(catalog.store_columns(columns), catalog.snapshot.contigs)
    return _place(columns, genome) | {
        "source": "catalog",
        "stored_regions": [*stored],
        "variants": rows,
        "unseen": found.unseen,
    }


def _looked_up(catalog: Catalog, terms: Terms) -> Found:
    try:
        return find_variants(catalog, [*terms.variants, *terms.others])
    except QueryError:
        # A word that is no record's ID is most likely a mistyped gene or contig.
        for word in terms.others:
            try:
                find_variants(catalog, word)
            except QueryError:
                catalog.columns(word)
        raise


def _do_without(error: Exception, variants: list[str]) -> None:
    """Regions can be drawn without the catalog, but variants cannot be looked up."""
    if variants:
        raise error
    warnings.warn(f"the map shows the files' own sites: {error}", GenarrayWarning, stacklevel=2)


def _in_store(snapshot: Snapshot, terms: Terms) -> dict[str, Any]:
    contigs, positions = snapshot.contigs, [*map(spelled_position, terms.variants)]
    columns = parse_regions(snapshot.genes.resolved(terms.regions + terms.others, contigs), contigs)
    if None in positions:
        raise no_catalog(snapshot.path)
    if positions:
        note = "the store has no catalog to look a variant up in, so this is the region around it"
        warnings.warn(note, GenarrayWarning, stacklevel=2)
    columns |= _around([*filter(None, positions)], contigs, not terms.regions)
    place = _place(columns, contigs)
    return place | {
        "source": "sites",
        "stored_regions": place["regions"],
        "variants": [],
        "unseen": [],
    }


def _around(positions: list[Position], contigs: ContigMap, may_widen: bool) -> Intervals:
    """One stretch with flanks if they are close together, or else just their own columns."""
    named = [(find_contig(name, contigs), pos) for name, pos in positions]
    columns = [contig.offset + min(max(pos, 1), contig.length) - 1 for contig, pos in named]
    points = Intervals.points(np.array(columns, np.int64))
    if may_widen and len({contig for contig, _ in named}) == 1 and np.ptp(columns) <= _NEAR:
        wide = Intervals.of([(points.start - _FLANK, points.stop + _FLANK)])
        return wide.clip(named[0][0].offset, named[0][0].stop)
    return points


def _place(columns: Intervals, contigs: ContigMap) -> dict[str, Any]:
    """A single region is also given as a `window`, which the page can move."""
    regions, window = Regions.at(columns, contigs), None
    if len(regions) == 1:
        contig, (_, first, last) = (
            find_contig(regions.contigs[0], contigs),
            regions.rows[0].tolist(),
        )
        window = {
            "contig": contig.name,
            "first": max(first, 1),
            "last": min(last, contig.length),
            "length": contig.length,
        }
    return {"regions": [*regions], "window": window}
