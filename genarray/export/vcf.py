"""A genotype slice as multi-sample VCF text."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from genarray.export import _vcf_text
from genarray.model.batch import FILTER, ID
from genarray.model.contigs import ContigMap
from genarray.model.fields import END, GT, GT_FIELD, Field, FieldType
from genarray.model.ragged import Ragged
from genarray.model.sizes import MIB, Sizes
from genarray.model.version import VERSION
from genarray.query.merge import MergedSites, merge_sites
from genarray.query.request import Request
from genarray.query.snapshot import Snapshot

_COLUMNS = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]


def header_text(snapshot: Snapshot, request: Request) -> bytes:
    lines = ["##fileformat=VCFv4.2", f"##source=genarray {VERSION}"]
    for key, description in ({"FILTER/PASS": "All filters passed"} | snapshot.labels).items():
        kind, _, name = key.partition("/")
        lines.append(f"##{kind}=<ID={name},Description={_quoted(description)}>")
    end = Field(END, FieldType.INTEGER, "1", "Last position of the record")
    for field in {f.key: f for f in (end, GT_FIELD, *request.fields.values())}.values():
        vcf_type = "Integer" if field.type.is_integer else field.type.value
        lines.append(
            f"##{field.key.partition('/')[0]}=<ID={field.name},Number={field.number},"
            f"Type={vcf_type},Description={_quoted(field.description)}>"
        )
    for contig in snapshot.contigs:
        length = f",length={contig.length}" if contig.known_length else ""
        lines.append(f"##contig=<ID={contig.name}{length}>")
    lines.append("\t".join([*_COLUMNS, *request.samples] if request.samples else _COLUMNS[:8]))
    return "".join(f"{line}\n" for line in lines).encode()


def record_texts(snapshot: Snapshot, request: Request, sizes: Sizes) -> Iterator[bytes]:
    """Whole lines, a few megabytes at a time. The request's fields must all be FORMAT's."""
    names = {GT: "GT"} | {field.key: field.name for field in request.fields.values()}
    for merged in merge_sites(snapshot, request, sizes, texts=(ID, FILTER)):
        prefixes = Ragged.from_texts(_site_columns(merged, snapshot.contigs))
        columns = {name: merged.columns[key] for key, name in names.items()}
        site = 0
        while site < len(prefixes):
            text, site = _vcf_text.format_lines(
                prefixes, columns, len(request.samples), site, 4 * MIB
            )
            yield text


def _site_columns(merged: MergedSites, contigs: ContigMap) -> Iterator[str]:
    sites, count = merged.sites, len(merged.pos)
    cells = merged.records.cells.take(sites.cells)
    quals = np.full(count, np.nan, np.float32)
    np.fmax.at(quals, sites.site_of_cell, cells["qual"])
    lengths = np.zeros(count, np.int64)
    is_symbolic = np.array([each.is_symbolic for each in sites.layouts])[sites.layout_of_site]
    np.maximum.at(lengths, sites.site_of_cell, cells["span"] + cells["overhang"])
    ids, filters = _unions(merged, ID), _unions(merged, FILTER)
    for site, (contig, pos, (ref, *alts)) in enumerate(
        zip(merged.contig.tolist(), merged.pos.tolist(), merged.alleles, strict=True)
    ):
        failed = [name for name in filters[site] if name != "PASS"]
        states_end = is_symbolic[site] or lengths[site] > len(ref)
        yield "\t".join(
            (
                contigs.names[contig],
                str(pos),
                ";".join(ids[site]) or ".",
                ref,
                ",".join(alts) or ".",
                "." if np.isnan(quals[site]) else str(quals[site]).removesuffix(".0"),
                ";".join(failed or filters[site]) or ".",
                f"END={pos + lengths[site] - 1}" if states_end else ".",
            )
        )


def _unions(merged: MergedSites, name: str) -> defaultdict[int, dict[str, None]]:
    """By site, the `;`-separated items of its records' column, in order of appearance."""
    column, sites = merged.records.columns[name].take(merged.sites.cells), merged.sites.site_of_cell
    filled = np.flatnonzero(column.lengths)
    unions: defaultdict[int, dict[str, None]] = defaultdict(dict)
    for site, text in dict.fromkeys(
        zip(sites[filled].tolist(), column.take(filled).texts(), strict=True)
    ):
        unions[site] |= dict.fromkeys(text.split(";"))
    return unions


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
