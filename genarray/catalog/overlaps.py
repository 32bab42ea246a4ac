"""Joins the features of a BED, GFF3 or GTF to the variants that overlap them."""

import numpy as np
import pyarrow as pa

from genarray.core.arrow import as_lists, in_one_piece
from genarray.core.fields import FieldType
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import expand
from genarray.fs.locations import Location
from genarray.storage.log.catalog_entries import Annotation
from genarray.storage.pages import read_page


def overlapping_values(home: Location, source: Annotation, rows: pa.Table) -> dict[str, pa.Array]:
    """By column: a list for each row, with an item for each different feature, from the left."""
    starts, stops = rows["column"].to_numpy(), rows["stop"].to_numpy()
    reached, parts = Intervals.covering(starts, stops), []
    for page in (page for page in source.features if reached.clip(page.start, page.stop)):
        found = read_page(home, page)
        parts += [found.filter(reached.overlap(*(found[k].to_numpy() for k in ("column", "stop"))))]
    if not sum(map(len, parts)):
        return {}
    features = pa.concat_tables(parts)
    owner, feature = _pairs(starts, stops, *(features[k].to_numpy() for k in ("column", "stop")))
    # The exons of one gene may each have a row, with the same values.
    kinds = features["kind"].to_numpy()[feature]
    firsts = np.sort(np.unique(owner * (kinds.max() + 1) + kinds, return_index=True)[1])
    counts, feature = np.bincount(owner[firsts], minlength=len(rows)), feature[firsts]
    return {
        field.key: pa.array(counts > 0, mask=counts == 0)
        if field.type is FieldType.FLAG
        else as_lists(in_one_piece(features[f".{field.key}"]).take(feature), counts)
        for field in source.columns
    }


def _pairs(starts: Int64s, stops: Int64s, lefts: Int64s, rights: Int64s) -> tuple[Int64s, Int64s]:
    """The places of the variants and features that overlap, in order. Both come sorted by start.

    Of two that overlap, one starts inside the other, so no pair is tried in vain.
    """
    first = starts.searchsorted(lefts)
    feature, step = expand(starts.searchsorted(rights) - first)
    inside = (first[feature] + step) * len(lefts) + feature
    first = lefts.searchsorted(starts, "right")
    owner, step = expand(lefts.searchsorted(stops) - first)
    reaching = owner * len(lefts) + first[owner] + step
    return np.divmod(distinct(np.append(inside, reaching)), len(lefts))
