"""What all the methods of `Store` share."""

from collections.abc import Mapping
from numbers import Number
from typing import TYPE_CHECKING, TypeAlias

from genarray.core.errors import QueryError
from genarray.core.regions import Regions
from genarray.flags import regions_from
from genarray.reader import Reader
from genarray.scan.request import Names

if TYPE_CHECKING:
    from genarray.formats.region_files import IntervalsLike

RegionLike: TypeAlias = "IntervalsLike | None"


class StoreBase:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._snapshot = reader, reader.snapshot

    def _regions(
        self, region: RegionLike, in_catalog: bool = False, base: int | None = None
    ) -> Names:
        """With files and tables read. `Reader` must not do that, as the server's texts go to it.

        A text is a file only by its suffix, so that a misspelt contig is never looked for on disk.
        """
        snapshot = self._snapshot

        def knows(name: str) -> object:
            return snapshot.contigs.get(name) or snapshot.genes.has(name)

        def is_known(text: str) -> object:
            return knows(text.rpartition(":")[0]) or knows(text)

        if region is None or (isinstance(region, str) and is_known(region)):
            return region
        _check_form(region)
        from genarray.formats.region_files import has_file_suffix, sources_in  # slow to import

        texts, sources = [], []
        for each in sources_in(region):
            if isinstance(each, str) and (not has_file_suffix(each) or is_known(each)):
                texts.append(each)
            else:
                sources.append(each)
        if not sources:
            return region if isinstance(region, str) else texts
        contigs = self._reader.catalog.genome if in_catalog else snapshot.contigs
        found = [regions_from(each, snapshot, contigs, base) for each in sources]
        return Regions.joined([snapshot.genes.resolved(texts, contigs), *found])


def _check_form(region: object) -> None:
    """Read as lists of contigs, these forms would give a puzzling error or the wrong sites."""
    # `Store.contigs`, which maps names to lengths, does name contigs.
    if isinstance(region, Mapping) and not all(isinstance(n, Number) for n in region.values()):
        raise QueryError("a dict is not a table of regions; give pyarrow.table(the_dict)")
    # A list of numbers, such as [21, 22], names contigs.
    is_range = isinstance(region, tuple) and any(isinstance(each, Number) for each in region[1:])
    has_ranges = isinstance(region, list) and any(isinstance(each, tuple | list) for each in region)
    if isinstance(region, Number) or is_range or has_ranges:
        raise QueryError(f"write a region as text, such as 'chr1:100-200', not as {region!r:.60}")
