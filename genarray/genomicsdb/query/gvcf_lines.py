"""A batch of a combined gVCF's records as text, under either policy."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from genarray.core.arrow import as_ragged, names_at
from genarray.core.ragged import Ragged
from genarray.formats.vcf._writer import LineWriter
from genarray.formats.vcf.writer import BlockLines, joined_items, pieces_of, tab_separated
from genarray.genomicsdb.config.ranges import Range
from genarray.genomicsdb.query.fragments import CutLine, Fragment
from genarray.genomicsdb.query.reference import Reference
from genarray.sites.resolve import SiteBatch

NON_REF_LABEL = {"ALT/NON_REF": "Any other allele"}


class GvcfLines:
    def __init__(
        self,
        batch: SiteBatch,
        texts: tuple[pa.Array, pa.Array, pa.Array],
        end: pa.Array,
        info: Sequence[pa.Array],
        columns: Mapping[str, tuple[Ragged, Ragged]],
        samples: int,
        is_exact: bool,
    ) -> None:
        """`texts` are ID, QUAL and FILTER. `end` and the other `info` are INFO's items.

        `columns` has, by its name in FORMAT, each field as it is filled and as the blocks have it.
        Lines that are not `is_exact` are spelled as GenomicsDB does.
        """
        self._sites, self._cuts, self._info = batch.sites, batch.cuts, info
        self._kept = np.flatnonzero(batch.has_calls)
        self._contig, self._pos = batch.positions()
        alleles = pa.array(
            [f"{ref}\t{','.join(alts) or '.'}" for ref, *alts in batch.layouts], pa.string()
        )
        self._heads = tab_separated(
            names_at(batch.step.scan.snapshot.contigs.names, self._contig),
            pa.array(self._pos).cast(pa.string()),
            texts[0],
            alleles.take(batch.sites["layout"].copy()),
            *texts[1:],
        )
        self._prefixes = as_ragged(
            tab_separated(self._heads, joined_items([end, *info], len(batch)))
        )
        ploidies = np.array([len(each.gt) for each in batch.blocks.shapes], np.int16)[:, None]
        ploidies = np.where(
            batch.is_plain, (batch.has_shape * ploidies).max(axis=0, initial=0), np.int64(-1)
        )
        blocks = BlockLines(
            len(batch.blocks), [each for _, each in columns.values()], batch.block_of, ploidies
        )
        filled = {name: each for name, (each, _) in columns.items()}
        self._writer = LineWriter(
            self._prefixes,
            filled,
            samples,
            is_exact,
            not is_exact,
            blocks if blocks.count else None,
        )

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
                return CutLine(
                    self._heads[site].as_py().encode(),
                    "".join(item[site].as_py() or "" for item in self._info).encode(),
                    b"".join(pieces_of(self._writer, sites))[self._prefixes.lengths[site] :],
                    int(self._pos[site]),
                    start,
                    stop,
                    start in self._cuts,
                    stop in self._cuts,
                )
        return None
