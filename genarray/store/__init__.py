"""The Python API for reading. Each module here gives `Store` one group of its methods."""

from typing import TYPE_CHECKING, Any

import pyarrow as pa

from genarray.core.regions import Regions
from genarray.flags import regions_from
from genarray.fs.locations import LocationLike
from genarray.reader import Reader
from genarray.runtime.tuning import DEFAULT_TUNING, Tuning
from genarray.scan.info import declarations, describe
from genarray.scan.request import Names, Selection, make_request
from genarray.scan.snapshot import Snapshot
from genarray.store.calls import CallMethods
from genarray.store.genotypes import GenotypeMethods
from genarray.store.outputs import OutputMethods
from genarray.store.quality import QualityMethods
from genarray.store.variants import VariantMethods

if TYPE_CHECKING:
    from genarray.formats.region_files import RegionSource


class Store(CallMethods, GenotypeMethods, OutputMethods, VariantMethods, QualityMethods):
    def __reduce__(self) -> tuple[object, ...]:
        return Store, (self._reader,)

    def __repr__(self) -> str:
        return f"<genarray.Store {self._snapshot.path}: {len(self.samples)} samples>"

    def _repr_html_(self) -> str:
        from genarray.store.html import store_html

        return store_html(self._snapshot)

    @property
    def samples(self) -> list[str]:
        """In row order."""
        return self._snapshot.loaded_names

    @property
    def sample_rows(self) -> dict[str, int]:
        """Each sample's row: an id that it keeps when it is renamed or replaced."""
        return {name: self._snapshot.rows[name] for name in self.samples}

    @property
    def contigs(self) -> dict[str, int | None]:
        return {contig.name: contig.known_length for contig in self._snapshot.contigs}

    @property
    def fields(self) -> dict[str, dict[str, str]]:
        return declarations(self._snapshot)

    def sample_table(self, samples: Names = None, *, samples_where: str | None = None) -> pa.Table:
        """A row for each sample, with the columns that `genarray.set_samples` has given it."""
        return self._reader.sample_table(Selection(samples=samples, samples_where=samples_where))

    def intervals(self, sample: str) -> list[str] | None:
        """The regions that the sample was loaded for; None if it was loaded whole."""
        snapshot = self._snapshot
        [name] = make_request(snapshot, Selection([], sample)).samples
        group = snapshot.loaded_for.group_of[snapshot.numbers[name]]
        return (
            [*Regions.at(snapshot.loaded_for.columns[group], snapshot.contigs)] if group else None
        )

    def regions(self, source: "RegionSource", *, base: int | None = None) -> list[str]:
        return [*regions_from(source, self._snapshot, self._snapshot.contigs, base)]

    def info(self) -> dict[str, Any]:
        """Samples, contigs, fields, partitions, size, and the URIs of the TileDB arrays."""
        return describe(self._snapshot, self.samples, self._reader.catalog_is_behind)


def open(
    store: LocationLike,
    *,
    array: str | None = None,
    snapshot: int | None = None,
    _tuning: Tuning = DEFAULT_TUNING,
) -> Store:
    """Open a workspace, or the partitions that a loader JSON names.

    `array` keeps to one array. `snapshot` is a commit number; the default is the latest.
    """
    return Store(Reader(Snapshot(store, array, snapshot), _tuning))
