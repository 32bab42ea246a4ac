"""Where a workspace's parts are, given its folder or the loader that filled it."""

from pathlib import Path
from typing import NamedTuple

from genarray.core.callsets import Callsets
from genarray.core.errors import InputError
from genarray.fs.locations import Location, backend, location_of
from genarray.genomicsdb.config.callsets import parse_callsets
from genarray.genomicsdb.config.document import read_document
from genarray.genomicsdb.config.keys import MAPPING_KEYS
from genarray.genomicsdb.config.loader import read_layout, read_loader
from genarray.genomicsdb.config.own_files import LOADER
from genarray.genomicsdb.config.settings import Vid
from genarray.genomicsdb.config.vid import parse_vid
from genarray.genomicsdb.workspace.schema import SCHEMA_FILE

META_FOLDER = "genomicsdb_meta_dir"

_MARKER, _HEADER = "__tiledb_workspace.tdb", "vcfheader.vcf"
_VID, _CALLSETS = "vidmap.json", "callset.json"


class Layout(NamedTuple):
    vid: Vid
    callsets: Callsets
    header: Location | None
    arrays: list[Location]
    notes: list[str]


def layout_of(path: Location) -> Layout | None:
    """None if it is neither a workspace nor a loader that names one."""
    layout = (
        _of_loader(path) if path.name.endswith(".json") and path.is_file() else _of_folder(path)
    )
    if layout and not layout.arrays:
        raise InputError(f"{path}: the GenomicsDB workspace has no array, so nothing was imported")
    return layout


def _of_folder(folder: Location) -> Layout | None:
    arrays = _arrays_in(folder)
    if not arrays and not (folder / _MARKER).is_file():
        return None
    if lacking := [name for name in (_VID, _CALLSETS) if not (folder / name).is_file()]:
        if not (folder / LOADER).is_file():
            raise InputError(
                f"{folder}: the GenomicsDB workspace has no {' or '.join(lacking)}; if "
                "vcf2genomicsdb filled it, give its loader JSON instead, and if GATK did, the "
                "import did not finish"
            )
        loader = read_loader(folder / LOADER)
        vid, callsets = loader.vid, loader.callsets
    else:
        vid = parse_vid(read_document(folder / _VID, quiet=True).as_section(MAPPING_KEYS))
        mapping = read_document(folder / _CALLSETS, quiet=True).as_section(MAPPING_KEYS)
        callsets = parse_callsets(mapping)
    notes = []
    if (leftover := folder / f"{_CALLSETS}.fragmentlist").is_file():
        notes.append(f"{leftover} is left from an update by GATK, which may have failed")
    return Layout(vid, callsets, _first_file([folder / _HEADER]), arrays, notes)


def _of_loader(path: Location) -> Layout | None:
    partitions = read_layout(path)
    named = dict.fromkeys(each.workspace / each.array for each in partitions)
    folders = dict.fromkeys(each.workspace for each in partitions)
    arrays = [each for each in named if (each / SCHEMA_FILE).is_file()]
    if not arrays:
        return None
    loader = read_loader(path)
    headers = [each / _HEADER for each in folders]
    headers += map(location_of, filter(None, [loader.gvcf.header_template]))
    notes = [f"{path} names {each}, which is not there" for each in named if each not in arrays]
    return Layout(loader.vid, loader.callsets, _first_file(headers), arrays, notes)


def folders_in(folder: Location) -> list[str]:
    """GenomicsDB's are often closed to other users, and must not then pass for empty."""
    if isinstance(folder, Path):
        return sorted(each.name for each in folder.iterdir() if each.is_dir())
    return sorted(backend(folder).folders())


def _arrays_in(folder: Location) -> list[Location]:
    """One that has fragments but has lost its schema is not passed over."""
    found = []
    for array in (folder / name for name in folders_in(folder)):
        if (array / SCHEMA_FILE).is_file():
            found.append(array)
        elif META_FOLDER in backend(array).folders():
            raise InputError(
                f"{array / SCHEMA_FILE}: the file is missing; copy the workspace again"
            )
    return found


def _first_file(paths: list[Location]) -> Location | None:
    return next((path for path in paths if path.is_file()), None)
