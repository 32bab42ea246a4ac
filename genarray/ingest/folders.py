"""Finds the inputs that are folders, chooses their samples, and opens their members again."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from genarray.core.errors import ConfigError, InputError, abridged, nearest_hint
from genarray.formats.folders import MEMBER_MARK, Folder, FolderOpener, FolderSource
from genarray.formats.vcf.header import Header
from genarray.genomicsdb.config.known_inputs import FolderChoice, KnownInput
from genarray.ingest.sources.survey import Density, Survey

SamplesLike = str | Iterable[str] | Callable[[list[str]], Iterable[str]] | None
"""Names, or a function that picks some of all the folders' names."""

_BINS = 1024  # on a contig


def choose_folders(
    paths: Sequence[str], samples: SamplesLike, where: str | None, open_folder: FolderOpener
) -> dict[str, KnownInput]:
    """For those of the paths that are folders: each as it is now, and the samples to take."""
    folders = {path: folder for path in paths if (folder := open_folder(path, ""))}
    if samples is None and where is None:
        return {path: _known(folder, None) for path, folder in folders.items()}
    if files := [path for path in paths if path not in folders]:
        raise ConfigError(
            f"samples can be chosen from a store or a workspace, but {files[0]} is a file; add it "
            "by itself, with --sample-name-map to load only some of its samples"
        )
    known = list(dict.fromkeys(name for each in folders.values() for name in each.samples))
    asked = samples(known) if callable(samples) else known if samples is None else samples
    names = dict.fromkeys([asked] if isinstance(asked, str) else map(str, asked))
    if unknown := sorted(names.keys() - {*known}):
        raise InputError(
            f"there is no sample {abridged(map(repr, unknown))} in {abridged(folders, 3)}"
            f"{nearest_hint(unknown[0], known)}"
        )
    chosen = {
        path: [name for name in folder.samples if name in names] for path, folder in folders.items()
    }
    if where is not None:
        chosen = {path: folders[path].matching(own, where) for path, own in chosen.items()}
    if not any(chosen.values()):
        raise InputError(f"no sample of {abridged(folders, 3)} was chosen")
    return {path: _known(folder, tuple(chosen[path])) for path, folder in folders.items()}


def _known(folder: Folder, samples: tuple[str, ...] | None) -> KnownInput:
    return KnownInput(choices=(FolderChoice(folder.edition, samples),))


def folder_of(path: str, known: Mapping[str, KnownInput]) -> str | None:
    """The path of the folder that this one is, or is a member of."""
    for each in path, path.rpartition(MEMBER_MARK)[0]:
        if each in known and known[each].choices:
            return each
    return None


class Members:
    """Those that some paths name. A folder's own path stands for all of its latest choice."""

    def __init__(
        self,
        paths: Iterable[str],
        known: Mapping[str, KnownInput],
        open_folder: FolderOpener | None,
    ) -> None:
        self._known, self._open = known, open_folder
        self.folder_of = {path: folder for path in paths if (folder := folder_of(path, known))}
        self.notes: dict[str, None] = {}

    def of(self, path: str) -> Iterator[tuple[FolderSource, Header]]:
        """All that are wanted of the folder at that path."""
        wanted = {each for each, folder in self.folder_of.items() if folder == path}
        is_whole = path in wanted
        wanted.discard(path)
        for edition, samples in reversed(self._known[path].choices):
            if not (folder := self._open and self._open(path, edition)):
                raise ConfigError(f"{path} is no longer a store or a workspace that can be read")
            for source, header in folder.members(samples) if samples != () else ():
                if is_whole or source.origin in wanted:
                    wanted.discard(source.origin)
                    yield source, header
            self.notes |= dict.fromkeys(folder.notes(samples))
            if not wanted:
                return
        raise ConfigError(f"{path} has changed, and no longer has {min(wanted)}; add it again")


def folder_survey(sources: Sequence[FolderSource]) -> Survey:
    """In bins, so that no bound of a partition tells where a sample has a record."""
    folder = sources[0].folder
    columns, weights = folder.weights(sources)
    order = columns.argsort()
    contig, positions = folder.contigs.locate(columns[order])
    numbers, firsts = np.unique(contig, return_index=True)
    parts = (np.split(each, firsts[1:]) for each in (positions - 1, weights[order]))
    found: Survey = {}
    for number, places, amounts in zip(numbers.tolist(), *parts, strict=False):
        width = 2 ** int(places[-1] // _BINS + _BINS // 4).bit_length()
        sums = np.bincount(places // width, amounts).astype(np.float64)
        starts = np.flatnonzero(sums) * width
        found[folder.contigs.names[number]] = Density(starts, starts + width, sums[sums > 0])
    return found
