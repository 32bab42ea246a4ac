"""Tables that name samples: GATK's sample map, and the old and new names of `rename`."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from genarray.core.errors import InputError, abridged
from genarray.formats.list_files import ListFile, Row, column_named, list_file
from genarray.fs.locations import LocationLike, location_of
from genarray.fs.urls import Url

SampleMapLike = LocationLike | Mapping[str, LocationLike] | Iterable[Sequence[LocationLike]]
"""The map's file; or paths by name; or rows of a name, a path and perhaps an index."""


def titles(*words: str) -> list[re.Pattern[str]]:
    """In which a space stands for any separator, or none."""
    return [re.compile(each.replace(" ", "[-_. ]?"), re.I) for each in words]


_PLACE = "( (file|path|url|uri|name|location))*"
_NAME = titles("samples?( (name|id))?", "name|id")
_PATH = titles(f"g vcf{_PLACE}", f"(vcf|bcf){_PLACE}", f"(file|path|url|uri|location){_PLACE}")
_INDEX = titles(*(f"{kind}(index|idx|tbi|csi){_PLACE}" for kind in ("g vcf ", "((vcf|bcf) )?")))
_OLD = titles("(old|from|current|original|former)( sample)?( (name|id))?")
_NEW = titles("(new|to)( sample)?( (name|id))?")
_VCF_SUFFIX = re.compile(r"\.(g?vcf|bcf)(\.b?gz)?$", re.I)
_INDEX_SUFFIXES = ".tbi", ".csi", ".idx"
_MAP_ROW = "a name, a path and perhaps an index, with tabs between them"


class MappedFile(NamedTuple):
    name: str
    path: str  # absolute
    index_path: str  # empty if none is given
    origin: str  # its line, for messages


def is_sample_name(name: object) -> bool:
    return isinstance(name, str) and bool(name) and name == name.strip() and name.isprintable()


def read_sample_map(given: SampleMapLike) -> list[MappedFile]:
    if isinstance(given, str | os.PathLike | Url):
        with list_file(str(given), has_names=True) as file:
            rows = _rows(file, _MAP_ROW, [_NAME, _PATH], [_INDEX])
            folder = os.path.dirname(file.origin)
            found = [_mapped(f"{file.origin}:{n}", folder, *cells) for n, cells in rows]
    else:
        found = []
        for row in given.items() if isinstance(given, Mapping) else given:
            if isinstance(row, str) or len(row) not in (2, 3):
                raise InputError(f"expected a name, a path and perhaps an index, not {row!r}")
            found.append(_mapped("the sample map", "", *(str(cell or "") for cell in row)))
    indexes: dict[str, MappedFile] = {}
    for each in (each for each in found if each.index_path):
        if (first := indexes.setdefault(each.path, each)).index_path != each.index_path:
            raise InputError(f"{each.origin}: {first.origin} gives {each.path} another index")
    return found


def names_by_column(lines: Sequence[MappedFile], samples: Sequence[str]) -> tuple[str, ...]:
    """What one file's lines call each of its header's samples; nothing, if they leave it out.

    Only a file of one sample can be renamed, since a line cannot say which column it means.
    """
    first, given = lines[0], {each.name for each in lines}
    if len(samples) > 1:
        if other := next(iter(given.difference(samples)), None):
            line = next(each for each in lines if each.name == other)
            raise InputError(
                f"{line.origin}: {line.path} has {len(samples):,} samples ({abridged(samples, 3)}) "
                f"and none is {other}; give their own names, and then use genarray rename"
            )
        return tuple(name if name in given else "" for name in samples)
    if second := next((each for each in lines if each.name != first.name), None):
        raise InputError(
            f"{second.origin}: {second.path} would be loaded as {second.name}, but "
            f"{first.origin} gives it to {first.name}"
        )
    return (first.name,)


def read_renames(path: LocationLike) -> dict[str, str]:
    """The new names, by the old."""
    names: dict[str, str] = {}
    with list_file(str(path), has_names=True) as file:
        expected = "an old name and a new one, with a tab between them"
        for number, (old, new) in _rows(file, expected, [_OLD, _NEW], []):
            for name in old, new:
                _check_name(f"{file.origin}:{number}", name)
            if names.setdefault(old, new) != new:
                raise InputError(f"{file.origin}:{number}: {old} already becomes {names[old]}")
    return names


def _rows(
    file: ListFile,
    expected: str,
    needed: list[list[re.Pattern[str]]],
    optional: list[list[re.Pattern[str]]],
) -> list[Row]:
    """With a cell for each of those columns. They come in that order, or a heading names them."""
    rows = [(number, [cell.strip() for cell in cells]) for number, cells in file.rows()]
    if file.kind == "VCF" or any(cells[0].startswith("##fileformat") for _, cells in rows[:1]):
        raise InputError(f"{file.origin}: expected {expected}, but this is a VCF")
    columns, places = [*needed, *optional], None
    taken: list[Row] = []
    for row in rows:
        number, cells = row
        if not (taken or places):
            heading = [cell.lstrip("# ") for cell in cells]
            named = [column_named(heading, *patterns) for patterns in columns]
            if None not in named[: len(needed)]:
                places = named
                continue
        if cells[0].startswith("#"):
            # To GATK that is a sample, and to most programs a comment.
            if any(cells[1:]) and re.match(r"#[^# ]", cells[0]):
                raise file.error(row, "'# ' before a comment, and no '#' before a name")
            continue
        cells = [*cells, *[""] * max(len(columns), *(n or 0 for n in places or [0]))]
        wanted = [cells[n] if n is not None else "" for n in places or range(len(columns))]
        if not all(wanted[: len(needed)]) or (not places and any(cells[len(columns) :])):
            raise file.error(row, expected)
        taken.append((number, wanted))
    if not taken:
        raise InputError(f"{file.origin}: expected {expected}, but it has no such line")
    return taken


def _check_name(origin: str, name: str) -> None:
    if "\ufffd" in name:
        raise InputError(f"{origin}: {name!r} is not UTF-8; save the file as UTF-8")
    if not is_sample_name(name):
        raise InputError(f"{origin}: {name!r} cannot be a sample's name")


def _mapped(origin: str, folder: str, name: str, path: str, index: str = "") -> MappedFile:
    _check_name(origin, name)
    if path.lower().endswith(_INDEX_SUFFIXES):
        raise InputError(f"{origin}: {path} is an index, which comes after the VCF's path")
    for each in filter(None, [path, index]):
        location = location_of(each)
        if isinstance(location, Url) or location.exists():  # a request would be made twice
            continue
        hint = ""
        if each is path and (_VCF_SUFFIX.search(name) or "://" in name):
            hint = "; the columns seem swapped: the name comes first"
        elif "\ufffd" in each:
            hint = "; save the map as UTF-8"
        elif folder and os.path.exists(os.path.join(folder, each)):
            hint = "; a relative path starts at the working directory, not at the map's"
        raise InputError(f"{origin}: there is no file {each}{hint}")
    return MappedFile(name, str(location_of(path)), index and str(location_of(index)), origin)
