"""KING-robust kinship (Manichaikul et al. 2010), between families, as plink2 estimates it."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Real
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from genarray.core.errors import GenarrayWarning, QueryError, abridged
from genarray.core.intervals import Int64s, Intervals
from genarray.core.mitochondrion import mitochondrial
from genarray.core.ragged import Array
from genarray.core.sex_chromosomes import SexLinked
from genarray.quality._kinship import count_pairs
from genarray.quality.bit_planes import BitPlanes
from genarray.quality.relations import LEAST_KINSHIP, relations
from genarray.runtime.threads import map_ahead
from genarray.runtime.tuning import Tuning
from genarray.scan.reader import reading_threads
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.sites.table import site_tables

if TYPE_CHECKING:
    from genarray.expression.evaluate import Expression

_COUNTS = "sites", "hethet", "ibs0", "het1", "het2"
SCHEMA = pa.schema(
    [
        ("sample1", pa.string()),
        ("sample2", pa.string()),
        ("kinship", pa.float64()),
        ("relation", pa.string()),
        ("kind", pa.string()),
        *((name, pa.int64()) for name in _COUNTS),
    ]
)
_LEAST_COMPARED = 0.9  # of a sample's het calls, at which the other must have a call too
_FEWEST_ROWS = 8  # of a strip, for each of which all the planes are read once
_MOST_THREADS = 4


@dataclass(frozen=True)
class Pairs:
    """Which are wanted."""

    least: float = LEAST_KINSHIP
    new: list[str] | None = None  # some of the request's samples, one of which each pair must have
    missing_to_ref: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.least, Real) or math.isnan(self.least):
            raise QueryError(f"min must be a number, not {self.least!r}")


def scan_kinship(
    snapshot: Snapshot,
    request: Request,
    tuning: Tuning,
    pairs: Pairs,
    where: "Expression | None" = None,
) -> pa.RecordBatchReader:
    """By the first sample and then the second, in the request's order but with new ones first."""
    columns = autosomal(snapshot, request.columns)
    if request.columns and not columns:
        raise QueryError("kinship is of the autosomes, and there are only X, Y or MT to read")
    new = {*(request.samples if pairs.new is None else pairs.new)}
    order = np.argsort([name not in new for name in request.samples], kind="stable")
    names = pa.array(request.samples, pa.string()).take(order)

    def batches() -> Iterator[pa.RecordBatch]:
        if len(order) < 2 or not new:
            note = "no sample is given as new" if len(order) > 1 else "there are not two samples"
            warnings.warn(f"{note}, so no pair is compared", GenarrayWarning, stacklevel=2)
            return
        own = replace(request, columns=columns, fields={})
        with SpooledTemporaryFile(4 * tuning.pair_bytes) as file:
            planes = BitPlanes(file, order, tuning.pair_bytes)
            planes.fill(
                site_tables(snapshot, own, tuning, where, is_dense=True), pairs.missing_to_ref
            )
            if not planes.hets.any():
                note = "no sample has a het call there, so kinship cannot be estimated"
                warnings.warn(note, GenarrayWarning, stacklevel=2)
            yield from _compared(planes, names, len(new), pairs.least, tuning.pair_bytes)

    return pa.RecordBatchReader.from_batches(SCHEMA, batches())


def autosomal(snapshot: Snapshot, columns: Intervals) -> Intervals:
    """Without the pseudo-autosomal regions too, which near relatives share by their sex."""
    whole = SexLinked.of(snapshot.contigs, snapshot.sex_chromosomes.names, {})
    return columns - (whole.x | whole.y | mitochondrial(snapshot.contigs))


def _compared(
    planes: BitPlanes, names: pa.Array, rows: int, least: float, most_bytes: int
) -> Iterator[pa.RecordBatch]:
    """A strip of the triangle at a time: some samples, each against all that come after it."""
    height = max(most_bytes // (8 * len(_COUNTS) * len(names)), _FEWEST_ROWS)
    has_only_variants, usual_ibs0 = planes.has_only_variants, planes.usual_ibs0

    def strip(top: int) -> tuple[pa.RecordBatch, Int64s]:
        shape = min(height, rows - top), len(names) - top
        counts = np.zeros((*shape, len(_COUNTS)), np.int64)
        for chunk in planes.chunks(top):
            count_pairs(chunk, counts)
        estimates = _estimates(counts)
        row, column = np.nonzero(np.triu(estimates >= least, 1))
        kinship, counts = estimates[row, column], counts[row, column]
        first, second = top + row, top + column
        _, _, ibs0, het1, het2 = counts.T
        columns = names.take(first), names.take(second), pa.array(kinship, mask=np.isinf(kinship))
        named = relations(kinship, np.minimum(het1, het2), ibs0, usual_ibs0)
        batch = pa.record_batch([*columns, *named, *counts.T], schema=SCHEMA)
        # Where a sample is called only if it has an ALT, anyone would look like its relative.
        blames_first = has_only_variants[first] & (het2 < _LEAST_COMPARED * planes.hets[second])
        blames_second = has_only_variants[second] & (het1 < _LEAST_COMPARED * planes.hets[first])
        blamed = np.append(first[blames_first], second[blames_second])
        return batch.filter(~(blames_first | blames_second)), blamed

    is_blamed = np.zeros(len(names), bool)
    threads = min(reading_threads(), _MOST_THREADS)
    for batch, blamed in map_ahead(strip, range(0, rows, height), threads):
        is_blamed[blamed] = True
        yield batch
    if is_blamed.any():
        whose = abridged(names.filter(is_blamed).tolist())
        warnings.warn(
            f"some pairs are left out, as the files of {whose} have variants but no reference "
            "calls; if all were called over the same regions, use kinship --missing-to-ref",
            GenarrayWarning,
            stacklevel=2,
        )


def _estimates(counts: Int64s) -> Array:
    """Minus infinity where a sample has no het call."""
    _, hethet, ibs0, het1, het2 = np.moveaxis(counts, -1, 0)
    fewer, distance = np.minimum(het1, het2), 4 * ibs0 + het1 + het2 - 2 * hethet
    return np.where(fewer > 0, 0.5 - distance / (4 * fewer.clip(1)), -np.inf)
