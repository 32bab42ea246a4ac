"""A batch of a combined gVCF's records as text, under either policy."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from genarray.core.ragged import PADDING, Ragged, first_appearances
from genarray.formats.vcf._writer import LineWriter, line_prefixes
from genarray.formats.vcf.writer import BlockLines, integer_texts, pieces_of
from genarray.genomicsdb.config.ranges import Range
from genarray.genomicsdb.query.fragments import CutLine, Fragment
from genarray.genomicsdb.query.reference import Reference
from genarray.sites.resolve import SiteBatch

NON_REF_LABEL = {"ALT/NON_REF": "Any other allele"}


class GvcfLines:
    def __init__(
        self,
        batch: SiteBatch,
        texts: tuple[Ragged, Ragged, Ragged],
        info: dict[str, Ragged],
        columns: Mapping[str, tuple[Ragged, Ragged]],
        samples: int,
        is_exact: bool,
        has_phase_marks: bool,
    ) -> None:
        """`texts` are ID, QUAL and FILTER. `info` has END first.

        `columns` has, by its name in FORMAT, each field as it is filled and as the blocks have it.
        Lines that are not `is_exact` are spelled as GenomicsDB does.
        """
        self._sites, self._cuts = batch.sites, batch.cuts
        self._kept = np.flatnonzero(batch.has_calls)
        self._contig, self._pos = batch.positions()
        first, names = self._contig[0], batch.step.scan.snapshot.contigs.names
        contigs = Ragged.from_texts(names[first : self._contig[-1] + 1]).take(self._contig - first)
        alleles = Ragged.from_texts(f"{ref}\t{','.join(a) or '.'}" for ref, *a in batch.layouts)
        fixed = [contigs, integer_texts(self._pos), texts[0], alleles.take(batch.sites["layout"])]
        self._prefixes = line_prefixes([*fixed, *texts[1:]], info)
        filled = {name: each for name, (each, _) in columns.items()}
        of_blocks = {name: each for name, (_, each) in columns.items()}
        style = is_exact, not is_exact, has_phase_marks
        blocks = _block_lines(batch, of_blocks, style) if samples and batch.blocks else None
        self._writer = LineWriter(self._prefixes, filled, samples, *style, blocks)

    def fragments(self, range_: Range, reference: Reference) -> Iterator[Fragment]:
        kept = self._kept
        reference.check_lengths(self._contig[kept])
        first, last = (self._cut_line(kept[:1]), self._cut_line(kept[1:][-1:]))
        if first:
            yield Fragment(b"", range_, first)
        for text in pieces_of(self._writer, kept[bool(first) : len(kept) - bool(last)]):
            yield Fragment(text, range_)
        if last:
            yield Fragment(b"", range_, last)

    def _cut_line(self, sites: np.ndarray) -> CutLine | None:
        """The one site's line, if it may go on in the step before or after."""
        for site in sites.tolist():
            start, stop = (int(self._sites[name][site]) for name in ("column", "stop"))
            if not self._sites["is_variant"][site] and {start, stop} & {*self._cuts}:
                line, end = b"".join(pieces_of(self._writer, sites)), self._prefixes.lengths[site]
                head, _, info = line[:end].rpartition(b"\t")
                return CutLine(
                    head,
                    re.sub(rb"^END=\d+;?|^\.$", b"", info),
                    line[end:],
                    int(self._pos[site]),
                    start,
                    stop,
                    start in self._cuts,
                    stop in self._cuts,
                )
        return None


def _block_lines(
    batch: SiteBatch, columns: Mapping[str, Ragged], style: tuple[bool, bool, bool]
) -> BlockLines:
    """A line's FORMAT has the fields that some block of its own has, so there may be several."""
    count, none = len(batch.blocks), Ragged.empty(1, np.int8)
    ploidies = np.array([len(each.gt) for each in batch.blocks.shapes], np.int16)[:, None]
    keys = [(batch.has_shape * ploidies).max(axis=0)]
    for column in columns.values():
        has_values = column.values[:count].view(f"i{column.values.itemsize}") != PADDING
        is_same = has_values.all() or not has_values.any()
        keys.append(
            np.full(len(batch), has_values.any())
            if is_same
            else batch.kinds_by_site(has_values, 2)[1]
        )
    plain = np.flatnonzero(batch.is_plain & batch.has_calls)
    kinds, firsts, _ = first_appearances([each[plain] for each in keys])
    texts = []
    for site in plain[firsts]:
        ploidy, *are_listed = (int(each[site]) for each in keys)
        listed = {
            name: column if is_listed else none
            for (name, column), is_listed in zip(columns.items(), are_listed, strict=True)
        }
        writer = LineWriter(none, listed, count, *style)
        texts.append(writer.call_texts((ploidy or 2) if style[0] else 1))
    formats = np.full(len(batch), -1)
    formats[plain] = kinds
    return BlockLines(texts, formats, batch.block_of)
