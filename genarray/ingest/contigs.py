"""Which of a store's contigs each name in a header is, and whether both are of one reference."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from genarray.core.contigs import COLUMN_LIMIT, UNKNOWN_LENGTH, Contig, ContigMap, plain_name
from genarray.core.errors import ConfigError, InputError, abridged
from genarray.formats.vcf.declarations import read_declarations
from genarray.fs.locations import Location
from genarray.genomicsdb.config.settings import Vid
from genarray.ingest.headers import HeaderUnion, Lengths, Sums, two_lengths, two_sums
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Load
from genarray.storage.log.headers import HeaderFinder
from genarray.storage.log.state import State


def extended(known: ContigMap, headers: HeaderUnion, workspace: Location) -> ContigMap:
    """With the headers' other contigs after them, each under the first name that it was given."""
    new: dict[str, int | None] = {}
    spellings: defaultdict[str, list[str]] = defaultdict(list)
    cases = Counter((name.lower(), path) for name, (_, path) in headers.lengths.items())
    for name, (length, path) in headers.lengths.items():
        stored, namesakes = known.get(name, length), spellings[plain_name(name)]
        if stored and stored.name == name:
            if length and stored.known_length not in (None, length):
                raise two_lengths(name, stored.length, str(workspace), length, path)
            continue
        alike = [each for each in namesakes if not length or new[each] in (None, length)]
        # A header that has both `a` and `A` means two contigs.
        if cases[name.lower(), path] > 1 or not (stored or alike):
            new[name] = length
            namesakes.append(name)
        elif not stored:
            new[alike[0]] = new[alike[0]] or length
    contigs = _laid_after(known, new)
    # A name that could be either of two contigs is neither.
    unclear = {n: size for n, (size, _) in headers.lengths.items() if not contigs.get(n, size)}
    return _laid_after(contigs, unclear) if unclear else contigs


def _laid_after(known: ContigMap, lengths: Mapping[str, int | None]) -> ContigMap:
    contigs, offset = list(known), known.stop
    for name, length in lengths.items():
        contigs.append(Contig(name, offset, length or UNKNOWN_LENGTH))
        offset = contigs[-1].stop
    if offset >= COLUMN_LIMIT:
        raise InputError("the contigs need more than 2^60 columns; state their lengths")
    return ContigMap(contigs)


def namesake_notes(contigs: ContigMap, headers: HeaderUnion) -> list[str]:
    pairs = dict.fromkeys(
        " and ".join(f"{each.name} ({each.known_length or 'no length'})" for each in namesakes)
        for namesakes in map(contigs.spelled_like, headers.lengths)
        if len({each.length for each in namesakes}) > 1
    )
    note = (
        f"kept apart, since their lengths differ: {abridged(pairs, 3)}; are they of one reference?"
    )
    return [note] if pairs else []


class OtherLength(NamedTuple):
    """What a header states of a contig that has another length in the vid."""

    contig: Contig
    length: int
    origin: str

    def __str__(self) -> str:
        return f"{self.contig.name} ({self.length} in {self.origin}, not {self.contig.length})"


def other_lengths(contigs: ContigMap, lengths: Lengths) -> list[OtherLength]:
    return [
        OtherLength(contig, length, origin)
        for name, (length, origin) in lengths.items()
        if length
        and (contig := contigs.get(name, length))
        and contig.known_length not in (None, length)
    ]


def check_lengths(
    vid: Vid, lengths: Lengths, loads: list[Load], workspace: Location, state: State
) -> None:
    """A vid may give a contig room to spare, but not too little, nor hide a second reference."""
    disputes = other_lengths(vid.contigs, lengths)
    if longer := [each for each in disputes if each.length > each.contig.length]:
        raise ConfigError(
            f"{vid.origin} has no room for the end of {abridged(map(str, longer), 3)}; "
            "correct the vid, or keep files of another reference in another store"
        )
    for name, (length, origin) in lengths.items() if not vid.keep_unlisted_fields else ():
        # Its records would all be dropped. A header that has both names means two contigs.
        for contig in () if vid.contigs.get(name, length) else vid.contigs.spelled_like(name):
            if length and lengths.get(contig.name, (None, ""))[1] != origin:
                raise ConfigError(
                    f"contig {name} has length {length} in {origin}, but {contig.name} has "
                    f"{contig.length} in {vid.origin}; correct that, or add {name} to the vid"
                )
    doubted = (each for each in loads if disputes or state.schemas[each.schema].has_other_lengths)
    if not (
        sources := {f for e in doubted for f in e.callsets.live.source_texts("fingerprint")} - {""}
    ):
        return
    for block in HeaderFinder([Log(workspace)]).contig_blocks(sources):
        for name, earlier in read_declarations(block).contigs.items():
            length, origin = lengths.get(name, (None, ""))
            if earlier and length not in (None, earlier):
                raise two_lengths(name, earlier, str(workspace), length, origin)


def stated_sums(contigs: ContigMap, headers: HeaderUnion) -> Sums:
    """By the contigs' own names."""
    found: Sums = {}
    for name, sums in headers.md5s.items():
        if contig := contigs.get(name, headers.lengths[name][0]):
            found.setdefault(contig.name, {}).update(sums)
    return found


def stated_details(contigs: ContigMap, headers: HeaderUnion) -> dict[str, str]:
    """By the contigs' own names: their other attributes, which outputs repeat."""
    found: dict[str, str] = {}
    for name, details in headers.contig_details.items():
        if contig := contigs.get(name, headers.lengths[name][0]):
            found.setdefault(contig.name, details)
    return found


def check_sums(sums: Sums, loads: Iterable[Load], workspace: Location, state: State) -> None:
    """Refuse sums that contradict each other, or those of the loads."""
    if not sums:
        return
    for name, stated in sums.items():
        if len(stated) > 1:
            first, second, *_ = stated.items()
            raise two_sums(name, *first, *second)
    loads = list(loads)
    stored = [state.schemas[name].md5s for name in {load.schema for load in loads}]
    # A source without a digest of its samples has its sums only in its header.
    unsummed = {
        fingerprint
        for _, fingerprints, namings, *_ in (load.sources.columns for load in loads)
        for fingerprint in fingerprints.take(np.flatnonzero(namings.lengths == 0)).texts()
    }
    if unsummed and sums.keys() - {name for each in stored for name in each}:
        blocks = HeaderFinder([Log(workspace)]).contig_blocks(unsummed)
        stored += [read_declarations(block).md5s for block in blocks]
    for name, md5 in (pair for each in stored for pair in each.items()):
        if name in sums and md5 not in sums[name]:
            raise two_sums(name, md5, str(workspace), *next(iter(sums[name].items())))
