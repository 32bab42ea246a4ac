"""Each sample's own VCF, with its header and its reference blocks."""

from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from urllib.parse import quote

import numpy as np

from genarray.core.callsets import Source
from genarray.core.errors import GenarrayError
from genarray.core.fields import END, LAA, Field, is_per_call
from genarray.core.names import distinct_names
from genarray.export.headers import SampleHeaders, preamble_of
from genarray.export.job import Job
from genarray.export.vcf import fixed_texts
from genarray.formats.bgzf import BgzfFile
from genarray.formats.htslib import write_index
from genarray.formats.vcf._writer import LineWriter, line_prefixes
from genarray.formats.vcf.header import version_of
from genarray.formats.vcf.output_header import Preamble, header_text
from genarray.formats.vcf.writer import info_texts, pieces_of
from genarray.scan.call_table import CallTable
from genarray.scan.snapshot import Snapshot
from genarray.storage.log.headers import HeaderFinder

_LONGEST_NAME = 200

Style = tuple[bool, bool]
"""Whether a file has a sample's column, and whether its version has phase marks."""


def write(job: Job, folder: Path) -> None:
    folder.mkdir()
    job = job.also_with(END)
    names, sources = job.request.samples, _sources(job.snapshot)
    stems = (quote(name, safe="+,=@").replace(".", "%2E", name[0] == ".") for name in names)
    paths = [folder / f"{stem}.vcf.gz" for stem in distinct_names(s[:_LONGEST_NAME] for s in stems)]
    finder = HeaderFinder(job.snapshot.logs.values())
    own_headers, plain = SampleHeaders(job.snapshot), cache(partial(_plain_header, job.snapshot))
    # So many samples share tiles, which are then decoded once.
    for first in range(0, len(names), size := job.tuning.batch_sources):
        group, files = names[first : first + size], list(map(BgzfFile, paths[first : first + size]))
        wanted = {source.fingerprint for name in group for source in sources[name]}
        headers = finder.headers(wanted)
        styles = []
        for name, file in zip(group, files, strict=True):
            texts = [headers[source.fingerprint] or plain() for source in sources[name]]
            has_column = any(source.samples for source in sources[name])
            file.write(text := own_headers.text(texts or [plain()], name, has_column))
            styles.append((has_column, Preamble(version_of(text)).has_phase_marks))
        work = first / len(names), (first + len(group)) / len(names)
        for table, sample in job.calls(group, work):
            writers = _writers(table, job.request.fields.values(), {*styles})
            order = sample.argsort(kind="stable")
            ends = sample[order].searchsorted(np.arange(len(group) + 1))
            for number in np.flatnonzero(np.diff(ends)).tolist():
                own = order[ends[number] : ends[number + 1]]
                for text in pieces_of(writers[styles[number]], own):
                    files[number].write(text)
        for file in files:
            file.close()
            if not write_index(str(file.path), is_bcf=False):
                raise GenarrayError(f"{file.path.name} cannot be indexed; is the disk full?")


def _sources(snapshot: Snapshot) -> dict[str, list[Source]]:
    found: dict[str, dict[str, Source]] = {name: {} for name in snapshot.names}
    for extent in snapshot.committed:
        for callset, source in extent.members().with_sources():
            found[callset.name][source.fingerprint] = source
    return {name: list(sources.values()) for name, sources in found.items()}


def _plain_header(snapshot: Snapshot) -> bytes:
    """For a CSV, which has none."""
    fields, preamble = snapshot.fields.values(), preamble_of(snapshot, ())
    return header_text(preamble, snapshot.contigs, fields, snapshot.labels, ())


def _writers(
    table: CallTable, fields: Iterable[Field], styles: set[Style]
) -> dict[Style, LineWriter]:
    """A call is a site with one sample; or for a file without samples, with none."""
    columns = {f: column for f in fields if len((column := table.values(f.key)).values)}
    info = {f.name: info_texts(f, c) for f, c in columns.items() if not is_per_call(f.key)}
    prefixes = line_prefixes(fixed_texts(table), info)
    in_order = sorted(columns, key=lambda field: field.key != LAA)  # as VCF 4.5 demands
    per_call = {f.name: columns[f] for f in in_order if is_per_call(f.key)}
    calls = {"GT": table.genotypes()} | per_call
    return {each: LineWriter(prefixes, calls, each[0], False, False, each[1]) for each in styles}
