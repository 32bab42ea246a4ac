"""A method reads a little outside its request, where the load must be complete too."""

from genarray.core.errors import IncompleteError, abridged
from genarray.core.intervals import Intervals
from genarray.scan.request import unloaded
from genarray.scan.snapshot import Snapshot


def check_loaded(snapshot: Snapshot, columns: Intervals, samples: list[str]) -> None:
    for extent, needed, names in unloaded(snapshot, columns, samples):
        remedy = (
            "went to another workspace; open the loader JSON to see them all"
            if extent in snapshot.elsewhere
            else "must still be loaded; if it is on another host's disk, use mpirun"
        )
        raise IncompleteError(
            f"the alleles beside {snapshot.contigs.describe(needed.start)} depend on the "
            f"records of {abridged(names)} there, but rank {extent.rank} {remedy}"
        )
