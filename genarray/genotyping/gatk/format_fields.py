"""The FORMAT fields of GATK's records."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from genarray.core.fields import AD, DP, GQ, GT_FIELD, LAA, LEN, PL, Field, FieldType, is_per_call
from genarray.core.ragged import Array, Ragged
from genarray.genotyping.gatk._genotypes import State, cut_field
from genarray.genotyping.gatk.calls import MODEL_KEYS, CombinedSites
from genarray.sites.remap import local_number

RGQ = Field(
    "FORMAT/RGQ", FieldType.INTEGER, "1", "Phred-scaled confidence that there is no variant"
)
MADE = [
    GT_FIELD,
    Field(AD, FieldType.INTEGER, "R", "Reads of each allele"),
    Field(DP, FieldType.INTEGER, "1", "Depth; of a reference block, its lowest"),
    Field(GQ, FieldType.INTEGER, "1", "Genotype quality"),
    Field(PL, FieldType.INTEGER, "G", "Phred-scaled genotype likelihoods"),
]
# Posteriors and priors were of one sample alone.
_DROPPED = {*MODEL_KEYS, RGQ.key, LAA, LEN, "FORMAT/GP", "FORMAT/PG", "FORMAT/PP"}


def passed_fields(stored: Mapping[str, Field]) -> list[Field]:
    """Those that come from the gVCFs."""
    fields = (each for key, each in stored.items() if is_per_call(key) and key not in _DROPPED)
    return [each for each in fields if not local_number(each, stored)]


def passed_columns(
    combined: CombinedSites, fields: Iterable[Field], chosen: Array, states: Array
) -> dict[str, Ragged]:
    wanted, columns = np.zeros(len(combined.batch), bool), {}
    wanted[chosen["site"]] = True
    for field in fields:
        if len((column := combined.remapper.field(field, wanted)).values):
            column = cut_field(column, field.number, combined.batch.sites, chosen, states)
            columns[field.name] = (
                _with_homozygotes(column, states) if field.name == "PGT" else column
            )
    return columns


def _with_homozygotes(phases: Ragged, states: Array) -> Ragged:
    """A sample that is now homozygous for an ALT has it on both haplotypes."""
    if phases.tokens is None:
        return phases
    record, sample = np.nonzero((states == State.HOM_ALT) & (phases.lengths > 0)[:, None])
    values, at = phases.values.astype(np.int32), phases.offsets[record] + sample
    values[at[values[at] >= 0]] = len(phases.tokens)
    tokens = Ragged.concatenate([phases.tokens, Ragged.from_texts(["1|1"])])
    return replace(phases, values=values, tokens=tokens)
