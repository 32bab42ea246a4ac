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
    """A cohort as of one snapshot, as `genarray.open` gives it.

    Later loads do not change its answers, even if it is pickled and sent to another process. DuckDB
    and Polars can query it as a table of all its calls.

    Example:
        >>> store = genarray.open("cohort")
        >>> len(store.samples), list(store.contigs)
        (27, ['chr20', 'chr21', 'chrX', 'chrY'])
    """

    def __reduce__(self) -> tuple[object, ...]:
        return Store, (self._reader,)

    def __repr__(self) -> str:
        return f"<genarray.Store {self._snapshot.path}: {len(self.samples)} samples>"

    def _repr_html_(self) -> str:
        from genarray.store.html import store_html

        return store_html(self._snapshot)

    @property
    def samples(self) -> list[str]:
        """The samples' names, in row order.

        Example:
            >>> genarray.open("cohort").samples[:3]
            ['east1', 'east2', 'east3']
        """
        return self._snapshot.loaded_names

    @property
    def sample_rows(self) -> dict[str, int]:
        """Each sample's row: an id that it keeps when it is renamed or replaced.

        Example:
            >>> genarray.open("cohort").sample_rows["child"]
            26
        """
        return {name: self._snapshot.rows[name] for name in self.samples}

    @property
    def contigs(self) -> dict[str, int | None]:
        """Each contig's length by its name, or None where no header states the length.

        Example:
            >>> genarray.open("cohort").contigs
            {'chr20': 20000, 'chr21': 5000, 'chrX': 4000, 'chrY': 1000}
        """
        return {contig.name: contig.known_length for contig in self._snapshot.contigs}

    @property
    def fields(self) -> dict[str, dict[str, str]]:
        """Each field's number, type and description, as the headers declare them.

        Example:
            >>> fields = genarray.open("cohort").fields
            >>> fields["FORMAT/AD"]["number"], fields["FORMAT/AD"]["type"]
            ('R', 'Integer')
        """
        return declarations(self._snapshot)

    def sample_table(self, samples: Names = None, *, samples_where: str | None = None) -> pa.Table:
        """A `pyarrow.Table` with a row for each sample, and the columns that `set_samples` gave.

        Args:
            samples: Names, in the order that you want them. By default, all.
            samples_where: An expression on the sample table, such as 'sex="female"'.

        Example:
            >>> table = genarray.open("cohort").sample_table(samples_where="age < 18")
            >>> table.select(["sample", "sex", "age"]).to_pylist()
            [{'sample': 'child', 'sex': 'male', 'age': 6}]
        """
        return self._reader.sample_table(Selection(samples=samples, samples_where=samples_where))

    def intervals(self, sample: str) -> list[str] | None:
        """The regions that a sample was loaded for, or None if it was loaded whole.

        Args:
            sample: The sample's name.

        Example:
            >>> _ = genarray.add_files("panel", "data/new/late1.g.vcf.gz", intervals="chr20:1-5000")
            >>> genarray.open("panel").intervals("late1")
            ['chr20:1-5000']
        """
        snapshot = self._snapshot
        [name] = make_request(snapshot, Selection([], sample)).samples
        group = snapshot.loaded_for.group_of[snapshot.numbers[name]]
        return (
            [*Regions.at(snapshot.loaded_for.columns[group], snapshot.contigs)] if group else None
        )

    def regions(self, source: "RegionSource", *, base: int | None = None) -> list[str]:
        """The regions of a file or a table, as texts that are 1-based and inclusive.

        Any method that takes a region also takes such a file or table. Use this method to see the
        regions, or to say how their positions count.

        Args:
            source: A BED, VCF, BCF, interval_list or text file, or a pandas, Polars or Arrow table.
            base: 0 if positions count as in BED, and 1 if they count as in VCF. A table with the
                columns `start` and `end` needs it.

        Example:
            >>> genarray.open("cohort").regions("data/targets.bed")[:2]
            ['chr20:1001-1600', 'chr20:2401-3000']
        """
        return [*regions_from(source, self._snapshot, self._snapshot.contigs, base)]

    def info(self) -> dict[str, Any]:
        """A dict of samples, contigs, fields, partitions and size, as `genarray info --json` has.

        It also gives the URIs of the TileDB arrays.

        Example:
            >>> genarray.open("cohort").info()["contigs"][0]
            {'name': 'chr20', 'length': 20000, 'offset': 0}
        """
        return describe(self._snapshot, self.samples, self._reader.catalog_is_behind)


def open(
    store: LocationLike,
    *,
    array: str | None = None,
    snapshot: int | None = None,
    _tuning: Tuning = DEFAULT_TUNING,
) -> Store:
    """Open a store for reading, and return a `Store`.

    Args:
        store: The store's folder or URL, or its loader JSON.
        array: Read only the partitions with this array name.
        snapshot: Read the store as it was at this commit, which `history` lists. By default, the
            latest.

    Example:
        >>> len(genarray.open("cohort").samples)
        27
    """
    return Store(Reader(Snapshot(store, array, snapshot), _tuning))
