"""Workspaces that GenomicsDB's own programs make."""

import json
import os
import shutil
import subprocess
import warnings

import genarray
from support.files import write_loader

# Starting MPI is most of a small import's time, unless it need not look for a network.
QUICK_START = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self",
    "OMPI_MCA_ess_singleton_isolated": "1",
}


class GenomicsDb:
    def __init__(self, program):
        self._program = program

    def run(self, name, *arguments, env=None):
        command = [self._program(name), *map(str, arguments)]
        env = os.environ | QUICK_START | (env or {})
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def imported(self, folder, files, contigs, fields, ranges=None, rows=None, env=None, **keys):
        """Into `folder/workspace`: an array for each range of columns, an import for each of rows.

        The ranges are inclusive. Called again for one folder, it imports into the same arrays.
        """
        workspace = folder / "workspace"
        sizes = {"size_per_column_partition": 2**16, "segment_size": 2**16, "num_cells_per_tile": 7}
        keys = sizes | {"treat_deletions_as_intervals": True, "compress_tiledb_array": True} | keys
        loader = write_loader(folder, files, contigs, fields=fields, **keys)
        settings = json.loads(loader.read_text())
        settings["column_partitions"] = [
            {"begin": begin, "end": end, "workspace": str(workspace), "array": f"array{number}"}
            for number, (begin, end) in enumerate(ranges or [(0, sum(contigs.values()) - 1)])
        ]
        workspace.mkdir(exist_ok=True)
        (workspace / "__tiledb_workspace.tdb").touch()
        for bounds in rows or [()]:
            named = zip(["lb_callset_row_idx", "ub_callset_row_idx"], bounds, strict=False)
            loader.write_text(json.dumps(settings | dict(named)))
            for rank in range(len(settings["column_partitions"])):
                self.run("vcf2genomicsdb", "-r", rank, loader, env=env)
        shutil.copy(folder / "vid.json", workspace / "vidmap.json")
        shutil.copy(folder / "callsets.json", workspace / "callset.json")
        return workspace


def added(store, *inputs, **options):
    """The store, without the warnings that every import gives."""
    with warnings.catch_warnings(action="ignore", category=genarray.GenarrayWarning):
        genarray.add_files(store, inputs, **{"threads": 1} | options)
    return store


def fragments_of(workspace):
    return sorted(marker.parent for marker in workspace.glob("*/*/__tiledb_fragment.tdb"))
