"""Each sample's own VCF, with its header and its reference blocks."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np

from genarray.core.errors import GenarrayError
from genarray.core.fields import END, Field, is_per_call
from genarray.core.names import distinct_names
from genarray.export.job import Job
from genarray.export.vcf import fixed_texts
from genarray.formats.bgzf import BgzfFile
from genarray.formats.htslib import write_index
from genarray.formats.vcf._writer import LineWriter, line_prefixes
from genarray.formats.vcf.declarations import respelled
from genarray.formats.vcf.output_header import header_text, heading_line
from genarray.formats.vcf.writer import info_texts, pieces_of
from genarray.scan.call_table import CallTable
from genarray.scan.snapshot import Snapshot
from genarray.storage.log.entries import Source
from genarray.storage.log.headers import HeaderFinder

_LONGEST_NAME = 200


def write(job: Job, folder: Path) -> None:
    folder.mkdir()
    job = job.also_with(END)
    names, sources = job.request.samples, _sources(job.snapshot)
    stems = (quote(name, safe="+,=@").replace(".", "%2E", name[0] == ".") for name in names)
    paths = [folder / f"{stem}.vcf.gz" for stem in distinct_names(s[:_LONGEST_NAME] for s in stems)]
    finder = HeaderFinder(job.snapshot.logs.values())
    # So many samples share a segment, which is then decoded once.
    for first in range(0, len(names), size := job.tuning.batch_sources):
        group, files = names[first : first + size], list(map(BgzfFile, paths[first : first + size]))
        wanted = {source.fingerprint for name in group for source in sources[name]}
        headers = finder.headers(wanted)
        has_column = [any(source.samples for source in sources[name]) for name in group]
        for name, file, is_named in zip(group, files, has_column, strict=True):
            texts = [headers[source.fingerprint] for source in sources[name]]
            file.write(_header(job.snapshot, texts, [name] * is_named))
        work = first / len(names), (first + len(group)) / len(names)
        for table, sample in job.calls(group, work):
            writers = _writers(table, job.request.fields.values())
            order = sample.argsort(kind="stable")
            ends = sample[order].searchsorted(np.arange(len(group) + 1))
            for number in np.flatnonzero(np.diff(ends)).tolist():
                own = order[ends[number] : ends[number + 1]]
                for text in pieces_of(writers[has_column[number]], own):
                    files[number].write(text)
        for file in files:
            file.close()
            if not write_index(str(file.path), is_bcf=False):
                raise GenarrayError(f"{file.path.name} cannot be indexed; is the disk full?")


def _sources(snapshot: Snapshot) -> dict[str, list[Source]]:
    found: dict[str, dict[str, Source]] = {name: {} for name in snapshot.names}
    for extent in snapshot.committed:
        for callset in (extent.load.callsets[number] for number in extent.callsets.tolist()):
            source = extent.load.sources[callset.source]
            found[callset.name][source.fingerprint] = source
    return {name: list(sources.values()) for name, sources in found.items()}


def _header(snapshot: Snapshot, texts: Sequence[bytes], samples: list[str]) -> bytes:
    """The first file's lines, and those of later files that declare something else."""
    if not (texts and all(texts)):  # a CSV has none
        return header_text(snapshot.contigs, snapshot.fields.values(), snapshot.labels, samples)
    lines, declared = [], set[bytes]()
    for text in texts:
        own = [line for line in text.splitlines() if line.startswith(b"##")]
        own = [respelled(line, snapshot.contigs) for line in own]
        keys = [line.partition(b"," if b"=<" in line else b"=")[0] for line in own]
        lines += [line + b"\n" for line, key in zip(own, keys, strict=True) if key not in declared]
        declared.update(keys)
    return b"".join(lines) + heading_line(samples).encode() + b"\n"


def _writers(table: CallTable, fields: Iterable[Field]) -> list[LineWriter]:
    """A call is a site with one sample; or for a file without samples, with none."""
    columns = {f: column for f in fields if len((column := table.values(f.key)).values)}
    info = {f.name: info_texts(f, c) for f, c in columns.items() if not is_per_call(f.key)}
    prefixes = line_prefixes(fixed_texts(table), info)
    per_call = {f.name: column for f, column in columns.items() if is_per_call(f.key)}
    calls = {"GT": table.genotypes()} | per_call
    return [LineWriter(prefixes, calls, samples, False, False) for samples in (0, 1)]
