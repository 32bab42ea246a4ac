"""What queries take on trust about loaded data, and so what a parser must never break."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from fuzz.case import CONTIGS
from genarray.core import batch
from genarray.core.batch import Batch, Blocks, BlockShape, Records
from genarray.core.fields import GT, Field, is_per_call
from genarray.core.intervals import Int64s
from genarray.core.ragged import PADDING, Ragged
from genarray.ingest.sources.survey import Density, Survey

_MAX_PLOIDY = 1024
_EMPTY_ALLELE = re.compile(r"^,|,,|,$|^$")


class BrokenInvariant(Exception):
    pass


def require(holds: object, rule: str) -> None:
    if not holds:
        raise BrokenInvariant(rule)


def check_records(records: Records, fields: Mapping[str, Field]) -> None:
    if not records:
        return
    _check_cells(records)
    _check_places(records.starts, records.cells["span"])
    cells, sizes = records.cells, records.cells["size"]
    require((cells["overhang"] <= 2**63 - 1 - cells["span"]).all(), "a length fits in 64 bits")
    require((cells["span"] + cells["overhang"] >= 1).all(), "a record has a length")
    require((cells["cut"] >= 0).all(), "a cut is not negative")
    require((cells["is_block"] <= batch.FILLER).all(), "is_block is one of its codes")
    alleles = records.columns[batch.ALLELES].texts()
    require(not any(map(_EMPTY_ALLELE.search, alleles)), "no allele is empty")
    for key, column in records.columns.items():
        if key not in (batch.ID, batch.ALLELES, batch.FILTER, GT):
            is_text = fields[key].type.is_text or fields[key].type.has_tokens
            require(column.is_text == is_text, "a column has its field's type")
        if column.is_text:
            _check_text(column, sizes.tolist() if is_per_call(key) else [1] * len(records))
        elif is_per_call(key):
            require(not (column.lengths % sizes).any(), "a band's samples have as many values each")
    if GT in records.columns:
        _check_genotypes(records, alleles)


def check_blocks(blocks: Blocks, shapes: Sequence[BlockShape]) -> None:
    if not blocks:
        return
    _check_cells(blocks)
    lengths = blocks.columns[batch.BLOCK_LENGTH]
    require((lengths.lengths > 0).all(), "a run has a block")
    require((lengths.values > 0).all(), "a block has a length")
    for column in blocks.columns.values():
        require(np.array_equal(column.offsets, lengths.offsets), "a column has a value per block")
    gaps, refs, numbers = (
        blocks.column_or_blank(name, np.int8).values.astype(np.int64)
        for name in (batch.BLOCK_GAP, batch.BLOCK_REF, batch.BLOCK_SHAPE)
    )
    spans = np.add.reduceat(gaps + lengths.values, lengths.offsets[:-1])
    require((gaps >= 0).all() and (spans == blocks.cells["span"]).all(), "blocks fill their run")
    # A run may go on into the next contig, but none of its blocks may.
    run_starts = np.repeat(blocks.starts - (spans.cumsum() - spans), lengths.lengths)
    _check_places(run_starts + (gaps + lengths.values).cumsum() - lengths.values, lengths.values)
    require(((refs >= ord("A")) & (refs < 128)).all(), "a block's REF is ASCII")
    require(((numbers >= 0) & (numbers < len(shapes))).all(), "a block's shape exists")
    for shape in shapes:
        require(len(shape.gt) <= _MAX_PLOIDY, "a block's ploidy is within the limit")
        require(not set(shape.filter) & set("\t\n"), "a block's FILTER fits in a VCF column")


def check_survey(survey: Survey) -> None:
    for density in survey.values():
        weights = density.weights if isinstance(density, Density) else np.array(density)
        require((np.isfinite(weights) & (weights >= 0)).all(), "a weight is a size")
        if isinstance(density, Density):
            starts, stops, _ = density
            require(len(starts) == len(stops) == len(weights) > 0, "an interval has a weight")
            require(((starts >= 0) & (starts <= stops)).all(), "an interval runs forwards")


def _check_cells(found: Batch) -> None:
    require((found.cells["span"] >= 1).all(), "a span is at least 1")
    require((found.cells["size"] >= 1).all(), "a band has a sample")
    for column in found.columns.values():
        offsets = column.offsets
        require(len(column) == len(found), "a column has an entry per cell")
        require(offsets[0] == 0 and offsets[-1] == len(column.values), "offsets span the values")
        require((column.lengths >= 0).all(), "offsets rise")


def _check_places(starts: Int64s, spans: Int64s) -> None:
    contigs = CONTIGS.locate(starts)[0]
    room = CONTIGS.stops[contigs] - starts
    require(((contigs >= 0) & (spans <= room)).all(), "a record is within a contig")


def _check_text(column: Ragged, sizes: list[int]) -> None:
    """`texts` fails on a cell that is not UTF-8."""
    texts = zip(column.texts(), sizes, strict=True)
    require(all(t.count("\t") == size - 1 for t, size in texts if t), "tabs part the samples")
    require(b"\n" not in column.values.tobytes(), "text holds no line end")


def _check_genotypes(records: Records, alleles: list[str]) -> None:
    column = records.columns[GT]
    require(column.values.dtype.kind == "i", "GT is integers")
    require((column.lengths <= _MAX_PLOIDY * records.cells["size"]).all(), "a ploidy is limited")
    codes = column.values.astype(np.int64)
    require(((codes == PADDING) | ((codes >= 0) & (codes & 3 < 3))).all(), "GT holds its codes")
    # Under ALT `.`, any allele may be called.
    alts = np.repeat([text.count(",") or 2**16 for text in alleles], column.lengths)
    require(((codes >> 2) - 1 <= alts).all(), "GT calls only alleles that exist")
