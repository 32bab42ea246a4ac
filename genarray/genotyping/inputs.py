"""Refuses samples that a method would genotype wrongly, or not at all."""

import re
from collections.abc import Iterable

import numpy as np

from genarray.core.batch import VARIANT
from genarray.core.errors import QueryError, abridged
from genarray.core.fields import GQ, GT_FIELD, PL
from genarray.core.genotypes import allele_of
from genarray.core.ragged import Array, decode, expand
from genarray.genotyping.options import PRESETS, GatkOptions, GlnexusOptions
from genarray.scan.call_table import CallTable
from genarray.scan.reader import Scan
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.sites.alleles import AlleleTable
from genarray.storage.log.headers import HeaderFinder

_DEEPVARIANT = re.compile(rb"^##(?:DeepVariant_version=|FILTER=<ID=RefCall\b)", re.M)
_ENOUGH_RECORDS = 1000  # to judge a sample by
_FIRST_COLUMNS, _GROWTH, _STEP_BYTES = 64, 32, 2**22
_SEEN = np.dtype(
    [
        ("records", np.int64),
        ("variants", np.int64),
        ("carried", np.int64),
        ("has_reference", bool),  # a block, or a record with <NON_REF> or <*>
        ("has_pl", bool),
        ("has_gq", bool),
        ("is_alone", bool),  # in its file
    ]
)


def check_inputs(
    snapshot: Snapshot, request: Request, options: GatkOptions | GlnexusOptions
) -> None:
    def named(marks: Array) -> str:
        names = [request.samples[each] for each in np.flatnonzero(marks)]
        return f"{abridged(names)} {'has' if len(names) == 1 else 'have'}"

    seen = _survey(snapshot, request)
    if (lacking := (seen["records"] > 0) & ~seen["has_reference"]).any():
        raise QueryError(
            f"{named(lacking)} no reference blocks, so nothing says where there is no variant; "
            "joint genotyping needs gVCFs. Load those, or leave such samples out with -s ^NAME"
        )
    if isinstance(options, GatkOptions) and (names := _from_deepvariant(snapshot, request.samples)):
        raise QueryError(
            f"the gVCF of {abridged(names)} is DeepVariant's, or of its kind, and GATK's model "
            f"would drop good calls from it; give --config with one of {', '.join(PRESETS)}"
        )
    # GenomicsDB leaves PL out at a site with many alleles, so one such record proves nothing.
    excused = np.where(seen["is_alone"], 0, 1)
    needs_pl = (seen["carried"] > excused) | (seen["is_alone"] & ~seen["has_gq"])
    lacking = (needs_pl & ~seen["has_pl"]) | ((seen["variants"] > 0) & (PL not in snapshot.fields))
    if lacking.any() and (isinstance(options, GatkOptions) or options.min_AQ1):
        raise QueryError(
            f"{named(lacking)} no genotype likelihoods (FORMAT/PL), which joint genotyping needs; "
            "load gVCFs that have them, or leave such samples out with -s ^NAME"
        )


def _survey(snapshot: Snapshot, request: Request) -> Array:
    """A SEEN for each sample. It reads from the store's start until each can be judged."""
    seen, left = np.zeros(len(request.samples), _SEEN), np.arange(len(request.samples))
    fields = [GT_FIELD, *(snapshot.fields[key] for key in (PL, GQ) if key in snapshot.fields)]
    columns, width = snapshot.stored, _FIRST_COLUMNS
    while len(left) and columns:
        samples = [request.samples[each] for each in left]
        scan = Scan(snapshot, Request(columns, samples, {}), fields, bases=False)
        if not (columns := scan.occupied):
            break
        step = columns.clip(columns.start, columns.start + width)
        if width > _FIRST_COLUMNS:
            step = next(scan.within(step).steps(_STEP_BYTES))
        seen[left] = _with_step(seen[left], scan.within(step))
        is_fine = seen["has_reference"] & seen["has_pl"]
        left = np.flatnonzero(~is_fine & (seen["variants"] < _ENOUGH_RECORDS))
        columns, width = columns.clip(step.stop, columns.stop), min(width * _GROWTH, 2**40)
    return seen


def _with_step(seen: Array, scan: Scan) -> Array:
    def count(samples: Array) -> Array:
        return np.bincount(samples[samples >= 0], minlength=len(seen))

    records, blocks = scan.records(), scan.blocks(near=scan.columns).over(scan.columns)
    cell, slot = expand(records.cells["size"])
    callsets = records.cells["callset"][cell] + slot
    samples, of_blocks = scan.sample_of[callsets], scan.sample_of[blocks.rows["callset"]]
    is_variant = (records.cells["is_block"] == VARIANT)[cell]
    has_any = AlleleTable.of(records).cells_with(lambda each: each.any_index > 0)[cell]
    is_new = scan.columns.contain(records.starts)[cell]
    seen["records"] += count(samples[is_new]) + count(of_blocks)
    seen["variants"] += count(samples[is_new & is_variant])
    seen["has_reference"] |= count(samples[has_any | ~is_variant]) + count(of_blocks) > 0
    genotypes = CallTable(records, cell, slot, scan.snapshot.contigs).genotypes()
    is_carrier = np.zeros(len(cell), bool)
    is_carrier[expand(genotypes.lengths)[0][allele_of(genotypes.values) > 0]] = True
    seen["carried"] += count(samples[is_new & is_carrier])
    callsets = np.append(callsets, blocks.rows["callset"])
    seen["is_alone"] |= count(scan.sample_of[callsets[scan.origins["samples"][callsets] == 1]]) > 0
    for key, name in ((PL, "has_pl"), (GQ, "has_gq")):
        if key in scan.fields:
            column = records.columns[key]
            filled = np.flatnonzero(column.lengths[cell])
            absent = decode(column.values[column.offsets[cell[filled]] + slot[filled]])[1]
            seen[name] |= count(samples[filled[~absent]]) > 0
            if len(blocks.columns[key].values):
                seen[name] |= count(of_blocks[~decode(blocks.planes(key)[0])[1]]) > 0
    return seen


def _from_deepvariant(snapshot: Snapshot, samples: Iterable[str]) -> list[str]:
    if "FILTER/RefCall" not in snapshot.labels:
        return []
    wanted, loads = {*samples}, {each.load.id: each.load for each in snapshot.committed}
    sources = [
        (callset.name, source.fingerprint)
        for load in loads.values()
        for callset, source in load.callsets.live.with_sources()
        if callset.name in wanted and source.fingerprint
    ]
    marks = HeaderFinder(snapshot.logs.values()).headers(
        (fingerprint for _, fingerprint in sources),
        lambda piece: b"".join(_DEEPVARIANT.findall(piece)),
    )
    return [*dict.fromkeys(name for name, fingerprint in sources if marks[fingerprint])]
