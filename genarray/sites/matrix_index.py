"""Some of a genotype slice's sites and samples."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from genarray.core.errors import QueryError, nearest_hint
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged
from genarray.sites.matrix_pandas import site_index

if TYPE_CHECKING:
    from genarray.sites.genotype_slice import GenotypeSlice

Places = slice | Int64s


def subset(matrix: "GenotypeSlice", key: Any) -> "GenotypeSlice":
    keys = key if isinstance(key, tuple) else (key, slice(None))
    if len(keys) != 2:
        raise IndexError(
            f"a slice is indexed as [sites] or [sites, samples], not by {len(keys)} keys"
        )
    sites, samples = (
        _places(_in_site_order(keys[0], matrix), len(matrix), None),
        _places(keys[1], matrix.shape[1], matrix.samples),
    )
    site_numbers, sample_numbers = _numbers(sites, len(matrix)), _numbers(samples, matrix.shape[1])

    def pick(values: Array) -> Array:
        if isinstance(sites, slice) or isinstance(samples, slice):
            return values[sites, samples]
        return values[sites[:, None], samples]

    def pick_coded(parts: list[Ragged]) -> list[Ragged]:
        if not (parts and len(sample_numbers)):
            return []
        parts[:] = [Ragged.concatenate(parts)]  # once, however often the slice is indexed
        taken, count = parts[0].take(site_numbers), len(matrix.samples)
        # A site's cell has every sample's first value, then every sample's second, and so on.
        values = np.ascontiguousarray(taken.values.reshape(-1, count)[:, samples]).ravel()
        return [Ragged(taken.offsets // count * len(sample_numbers), values, taken.tokens)]

    gt = pick(matrix.gt)
    return replace(
        matrix,
        samples=[matrix.samples[number] for number in sample_numbers.tolist()],
        contig=matrix.contig[sites],
        pos=matrix.pos[sites],
        alleles=matrix.alleles[sites],
        gt=gt,
        phased=pick(matrix.phased),
        fields={
            name: gt if each is matrix.gt else pick(each) for name, each in matrix.fields.items()
        },
        _coded={name: (field, pick_coded(parts)) for name, (field, parts) in matrix._coded.items()},
        _evidence=[pick(matrix.evidence)],
    )


def _numbers(places: Places, count: int) -> Int64s:
    return np.arange(*places.indices(count)) if isinstance(places, slice) else places


def _places(key: Any, count: int, names: list[str] | None) -> Places:
    """Along the samples if they have `names`, else along the sites."""
    noun = "sites" if names is None else "samples"
    if key is Ellipsis:
        return slice(None)
    if isinstance(key, slice):
        if any(isinstance(bound, str) for bound in (key.start, key.stop)):
            raise IndexError("a range takes numbers; give names as a list")
        return key
    if names is not None and _is_pandas_mask(key) and key.index.inferred_type == "string":
        if lacking := [name for name in names if name not in key.index]:
            raise IndexError(f"the mask has no value for the sample {lacking[0]!r}")
        key = key.loc[names]
    if isinstance(key, np.ma.MaskedArray) and key.dtype == bool:
        key = key.filled(False)  # a test of a missing value is not met
    places = np.atleast_1d(np.asarray(key))
    if places.ndim == 1 and places.dtype == bool:
        if len(places) != count:
            raise IndexError(f"the mask has {len(places):,} values, for {count:,} {noun}")
        return np.flatnonzero(places)
    if places.ndim == 1 and (places.dtype.kind in "iu" or not len(places)):
        places = places.astype(np.int64)
        if (is_outside := (places < -count) | (places >= count)).any():
            raise IndexError(f"index {places[is_outside][0]} is outside the {count:,} {noun}")
        return np.where(places < 0, places + count, places)
    if places.ndim == 1 and all(isinstance(each, str) for each in places):
        if names is None:
            raise IndexError("sites have no names; samples come second, as in [:, 'name']")
        return _places_of(places.tolist(), names)
    found = f"{places.ndim} dimensions" if places.ndim > 1 else f"{key!r:.60}"
    raise IndexError(f"{noun} are chosen by a number, a range, a list or a mask, not by {found}")


def _is_pandas_mask(key: Any) -> bool:
    """Such a mask has labels, and may be in another order than the slice."""
    return hasattr(key, "iloc") and key.ndim == 1 and key.dtype.kind == "b"


def _in_site_order(key: Any, matrix: "GenotypeSlice") -> Any:
    """A mask that is indexed as the rows of `to_pandas(name)` are is matched by site."""
    if not _is_pandas_mask(key) or key.index.nlevels == 1:
        return key
    own = site_index(matrix)
    if key.index.equals(own):
        return key
    if key.index.names != own.names or not key.index.is_unique:
        raise IndexError("the mask's index must give each site's contig, pos, ref and alt once")
    places = key.index.get_indexer(own)
    if (places < 0).any():
        contig, pos, *_ = own[places.argmin()]
        raise IndexError(f"the mask has no value for the site at {contig}:{pos}")
    return key.iloc[places]


def _places_of(asked: list[str], names: list[str]) -> Int64s:
    places = {name: place for place, name in enumerate(names)}
    for name in asked:
        if name not in places:
            raise QueryError(f"the slice has no sample {name!r}{nearest_hint(name, names)}")
    return np.array([places[name] for name in asked], np.int64)
