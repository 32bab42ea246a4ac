"""Which of a store's contigs each name in a header is, and whether both are of one reference."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from genarray.core.contigs import COLUMN_LIMIT, UNKNOWN_LENGTH, Contig, ContigMap, plain_name
from genarray.core.errors import InputError, abridged
from genarray.formats.vcf.declarations import read_declarations
from genarray.fs.locations import Location
from genarray.ingest.headers import HeaderUnion, two_lengths, two_sums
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


def stated_sums(contigs: ContigMap, headers: HeaderUnion) -> dict[str, tuple[str, str]]:
    """By the contigs' own names: the MD5 sum of the bases, and a source that states it."""
    found: dict[str, tuple[str, str]] = {}
    for name, (md5, path) in headers.md5s.items():
        contig = contigs.get(name, headers.lengths[name][0])
        if contig and (first := found.setdefault(contig.name, (md5, path)))[0] != md5:
            raise two_sums(contig.name, *first, md5, path)
    return found


def stated_details(contigs: ContigMap, headers: HeaderUnion) -> dict[str, str]:
    """By the contigs' own names: their other attributes, which outputs repeat."""
    found: dict[str, str] = {}
    for name, details in headers.contig_details.items():
        if contig := contigs.get(name, headers.lengths[name][0]):
            found.setdefault(contig.name, details)
    return found


def check_sums(
    sums: Mapping[str, tuple[str, str]], loads: Iterable[Load], workspace: Location, state: State
) -> None:
    """Refuse sums that contradict those of the loads."""
    if not sums:
        return
    loads = list(loads)
    stored = [state.schemas[name].md5s for name in {load.schema for load in loads}]
    # A source without a digest of its first records has its sums only in its header.
    unsummed = {s.fingerprint for load in loads for s in load.sources if not s.opening}
    if unsummed and sums.keys() - {name for each in stored for name in each}:
        blocks = HeaderFinder([Log(workspace)]).contig_blocks(unsummed)
        stored += [read_declarations(block).md5s for block in blocks]
    for name, md5 in (pair for each in stored for pair in each.items()):
        if name in sums and sums[name][0] != md5:
            raise two_sums(name, md5, str(workspace), *sums[name])
