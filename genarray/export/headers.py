"""What an output keeps of its sources' headers, and what it must not give away."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from genarray.core.intervals import distinct
from genarray.core.names import NameFinder
from genarray.core.ragged import Ragged
from genarray.formats.vcf.declarations import respelled
from genarray.formats.vcf.header import OLDEST_VERSION, parse_header, parse_samples, version_of
from genarray.formats.vcf.output_header import Preamble, heading_line, without_names
from genarray.scan.snapshot import Snapshot
from genarray.storage.log.headers import HeaderFinder

_DECLARATION = re.compile(r"##(?:INFO|FORMAT|FILTER|ALT|contig)=<")
_IMPERSONAL = re.compile(
    r"##(?:fileformat|source|reference|assembly|phasing|DeepVariant_version)=|##GVCFBlock"
)
_OF_A_SAMPLE = re.compile(r'##(?:\w*sample=(?:<(?:.*?,)??\s*ID=)?|PEDIGREE)"?([^,">]*)', re.I)
_PLAIN = re.compile(r"##contig=<ID=[^,]*,length=[0-9]+>|##GVCFBlock[-=\w(),]*")
_CACHED_LINES = 2**16


def preamble_of(snapshot: Snapshot, samples: Sequence[str]) -> Preamble:
    """The latest version among these samples' files, and the first reference that one names."""
    wanted, versions, references = Ragged.from_texts(samples), {OLDEST_VERSION}, dict[str, None]()
    details, unrecorded = dict[str, str](), dict[str, str]()
    for load in {extent.load.id: extent.load for extent in snapshot.committed}.values():
        callsets = load.callsets.live
        numbers = distinct(callsets.source_of[callsets.names.find_in(wanted) >= 0])
        _, fingerprints, _, form_of, forms = load.sources.columns
        for form, fingerprint in zip(
            form_of[numbers].tolist(), fingerprints.take(numbers).texts(), strict=True
        ):
            if fingerprint:
                source = forms[form]
                versions.add(source.version)
                references[source.reference] = None
                if not source.version:
                    unrecorded.setdefault(load.schema, fingerprint)
    for name, home in {e.load.schema: snapshot.homes[e] for e in snapshot.committed}.items():
        details = snapshot.logs[home].state.schemas[name].contig_details | details
    # An earlier genarray kept these only in the headers, of which one stands for its like.
    texts = HeaderFinder(snapshot.logs.values()).headers(unrecorded.values()) if unrecorded else {}
    for header in (parse_header("", "", [text]) for text in texts.values() if text):
        versions.add(header.version)
        references[header.reference] = None
        details = header.contig_details | details
    hidden = snapshot.hidden
    reference = next((each for each in references if each and not hidden.found_in(each)), "")
    return Preamble(max(versions), reference, details, hidden)


class SampleHeaders:
    """A sample's own header, without the name of another sample or one that it had before."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._contigs = snapshot.contigs
        histories = (h for log in snapshot.logs.values() for h in log.state.histories.values())
        self._renamed = {each.name for each in histories if each.former_names}
        self._finder = NameFinder([*snapshot.names, *snapshot.former_names])
        self._found_in = lru_cache(_CACHED_LINES)(self._finder.found_in)
        self._shared_lines = lru_cache(4)(self._without_origins)  # a joint file's, made once

    def text(self, texts: Sequence[bytes], name: str, has_column: bool) -> bytes:
        """The first file's lines, and those of later files that declare something else."""
        lines, declared = list[str](), set[str]()
        for text in sorted(texts, key=version_of, reverse=True):
            is_own = header_columns(text) in ((), (name,)) and name not in self._renamed
            own = self._own_lines(text, name) if is_own else self._shared_lines(text)
            keys = [line.partition("," if "=<" in line else "=")[0] for line in own]
            lines += [line for line, key in zip(own, keys, strict=True) if key not in declared]
            declared.update(keys)
        stated = [line for line in lines if line.startswith("##fileformat=")]
        first = (stated or [f"##fileformat=VCFv{OLDEST_VERSION}"])[0]
        lines = [first, *(line for line in lines if line not in stated)]
        heading = heading_line([name] * has_column)
        return "\n".join([*lines, heading, ""]).encode(errors="surrogateescape")

    def _own_lines(self, text: bytes, name: str) -> list[str]:
        """Of a file that has this sample alone, under the name that it has always had."""
        kept, own = [], {name.casefold()}
        for line in self._lines(text):
            if _PLAIN.fullmatch(line) or not self._found_in(line) - own:
                if not (stated := _OF_A_SAMPLE.match(line)) or stated[1] == name:
                    kept.append(line)
            elif _DECLARATION.match(line):
                kept.append(without_names(line, self._finder))
        return kept

    def _without_origins(self, text: bytes) -> list[str]:
        finders = self._finder, NameFinder(header_columns(text))
        return [*filter(None, (impersonal(line, *finders) for line in self._lines(text)))]

    def _lines(self, text: bytes) -> Iterator[str]:
        lines = (respelled(each, self._contigs) for each in text.splitlines() if each[:2] == b"##")
        return (line.decode(errors="surrogateescape") for line in lines)


def impersonal(line: str, *finders: NameFinder) -> str:
    """What may be repeated of a line from the header of a file that others must not learn of.

    A command line or a path can tell whose the file was without spelling a name.
    """
    if _PLAIN.fullmatch(line):
        return line
    if _DECLARATION.match(line):
        return without_names(line, *finders)
    is_kept = _IMPERSONAL.match(line) and not any(each.found_in(line) for each in finders)
    return line if is_kept else ""


@lru_cache(maxsize=4)
def header_columns(header: bytes) -> tuple[str, ...]:
    return parse_samples("", header[header.rfind(b"\n", 0, -1) + 1 :])
