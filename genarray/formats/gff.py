"""Reads the genes of a GFF3 or a GTF, in any order and a few megabytes at a time."""

import codecs
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import compute, mapped
from genarray.core.errors import InputError, abridged, nearest_hint
from genarray.core.regions import as_position
from genarray.formats.files import InputFile, check_line_length, gathered
from genarray.formats.list_files import contig_name, list_file
from genarray.formats.tabix_table import split_cells, whole_numbers

# Each as GENCODE, Ensembl, RefSeq or some gene finder calls it. The first that a line has counts.
_ATTRIBUTES = {
    "id": ["gene_id", "geneID", "ID", "locus_tag"],
    "name": ["gene_name", "gene_symbol", "gene", "Name"],
    "biotype": ["gene_type", "gene_biotype", "biotype"],
}
_CELLS = {"contig": 0, "source": 1, "feature": 2, "start": 3, "end": 4, "strand": 6, "text": 8}
_OFFERED = "name", "id", "biotype", "strand", "source", "feature"
_GENE = "^((pseudo|.*_)?gene|transcript|.*RNA)$"  # in a GFF3, if it has no Parent
_WHOLE_CONTIG = pa.array(["region", "chromosome", "scaffold", "supercontig", "contig"])
_SEQUENCE_REGION = re.compile(rb"##sequence-region[ \t]+(\S+)[ \t]+1[ \t]+([0-9]{1,18})\s")
_FASTA = re.compile(rb"^(?:##FASTA|>)", re.M)
_GTF_START = re.compile(r'\s*[^\s=;"]+ +[^\s=]')
_KEY = re.compile(r'(?:^|;)\s*([^\s=;"]+)[ =](?:"[^"]*")?')
_TRANSCRIPT = ["contig", "gene_key", "transcript_key"]


def is_gff_row(cells: Sequence[str]) -> bool:
    has_bounds = len(cells) > 7 and None not in map(as_position, cells[3:5])
    return has_bounds and cells[6] in ("+", "-", ".", "?") and as_position(cells[2]) is None


class GffFile:
    defaults = "name", "id", "biotype"

    def __init__(self, file: InputFile, first_rows: list[list[str]], chunk_bytes: int) -> None:
        self.file, self._chunk_bytes = file, chunk_bytes
        texts = [" ".join(cells[8:]) for cells in first_rows]
        self._is_gtf = 2 * sum(bool(_GTF_START.match(text)) for text in texts) > len(texts)
        self._keys = list(dict.fromkeys(key for text in texts for key in _KEY.findall(text)))
        self.lengths: dict[str, int] = {}
        """Of the contigs, as far as the lines that have been read state them."""
        self.chromosomes: dict[str, str] = {}
        """By accession, as RefSeq's lines for whole contigs have them."""
        self.has_genes = True
        """False once it has been read and has only other features, such as exons."""

    def features(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        """`contig`, the 1-based `start` and `end`, and each column as text, after a dot."""
        unused = {name for name in columns if name not in _OFFERED}
        for rows in (self._of_gtf if self._is_gtf else self._of_gff3)(columns):
            unused = {name for name in unused if rows[f".{name}"].null_count == len(rows)}
            yield rows
        for name in sorted(unused):
            known = [*_OFFERED, *(key for key in self._keys if key != name)]
            hint = nearest_hint(name, known) or f"; it has {abridged(known, 30)}"
            raise InputError(f"{self.file.path}: no gene has the attribute {name!r}{hint}")

    def _of_gff3(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        """Its genes; or in a file that has none, whatever is part of no other feature."""
        others, has_genes = [], False
        for lines in self._lines():
            lines = lines.filter(pc.invert(pc.match_substring_regex(lines["text"], r"\bParent=")))
            is_contig = np.asarray(pc.is_in(lines["feature"], _WHOLE_CONTIG))
            is_contig = is_contig & (lines["start"].to_numpy() == 1)
            self._note_contigs(lines.filter(is_contig))
            # Ensembl's older files give some genes the type of their transcripts.
            is_gene = np.asarray(pc.match_substring_regex(lines["feature"], _GENE))
            is_gene = is_gene | np.asarray(pc.starts_with(lines["text"], "ID=gene:"))
            if is_gene.any():
                has_genes |= pc.any(pc.ends_with(lines["feature"], "gene")).as_py()
                yield self._described(lines.filter(is_gene), columns)
            if not has_genes:
                others.append(self._described(lines.filter(~is_gene & ~is_contig), columns))
        self.has_genes = has_genes
        yield from () if has_genes else others

    def _of_gtf(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        """Its genes. One without a line of its own, as in UCSC's, is where its transcripts are."""
        stated, held, most = set[str](), list[pa.Table](), self._chunk_bytes // 32

        def unstated(rows: pa.Table) -> pa.Table:
            keys = rows["gene_key"].combine_chunks().dictionary_encode()
            is_new = np.array([key not in stated for key in keys.dictionary.to_pylist()], bool)
            return rows.filter(is_new[keys.indices.to_numpy()])

        for lines in self._lines():
            keys = self._attribute(lines["text"], "gene_id").fill_null("")
            keys = compute("binary_join_element_wise", lines["contig"], keys, "\t")
            lines = lines.append_column("gene_key", keys)
            if len(genes := lines.filter(compute("equal", lines["feature"], "gene"))):
                stated.update(genes["gene_key"].to_pylist())
                yield self._described(genes, columns)
            if len(lines := unstated(lines)):
                held.append(self._transcripts(lines, columns))
            if sum(map(len, held)) > most:
                held = [_spanning(unstated(pa.concat_tables(held)))]
                most = max(most, 2 * len(held[0]))
        if held:
            yield _spanning(unstated(pa.concat_tables(held))).drop_columns(_TRANSCRIPT[1:])

    def _transcripts(self, lines: pa.Table, columns: Sequence[str]) -> pa.Table:
        # UCSC gives one gene_id to copies that lie far apart, but each has its own transcript_id.
        keys = self._attribute(lines["text"], "transcript_id").fill_null("")
        lines = _spanning(lines.append_column("transcript_key", keys))
        rows = self._described(lines, columns)
        for key in _TRANSCRIPT[1:]:
            rows = rows.append_column(key, lines[key])
        return rows.filter(pc.invert(pc.ends_with(rows["gene_key"], "\t")))

    def _described(self, lines: pa.Table, columns: Sequence[str]) -> pa.Table:
        texts = lines["text"].combine_chunks()

        def column(name: str) -> pa.Array:
            if name in _OFFERED and name in _CELLS:
                return lines[name]
            values = pa.nulls(len(texts), pa.string())
            for key in _ATTRIBUTES.get(name, [name]):
                if values.null_count:
                    values = pc.coalesce(values, self._attribute(texts, key))
            if name not in _ATTRIBUTES and self._is_gtf:
                values = _with_repeats(texts, name, values)
            if not self._is_gtf and pc.any(pc.match_substring(values, "%")).as_py():
                values = mapped(values, unquote)
            if name == "id":
                return pc.replace_substring_regex(values, "^gene[-:]", "")
            return pc.coalesce(values, column("id")) if name == "name" else values

        places = {key: lines[key] for key in ("contig", "start", "end")}
        return pa.table(places | {f".{name}": column(name) for name in columns})

    def _attribute(self, texts: pa.Array, key: str) -> pa.Array:
        value = ' +(?P<value>"[^"]*|[^;]*)' if self._is_gtf else "=(?P<value>[^;]*)"
        found = pc.extract_regex(texts, f"(?:^|;) *{re.escape(key)}{value}")
        values = pc.ascii_trim(pc.struct_field(found, "value"), ' "')
        return compute("if_else", compute("equal", values, ""), None, values)

    def _note_contigs(self, lines: pa.Table) -> None:
        for line in lines.to_pylist():
            self.lengths[line["contig"]] = line["end"]
            # A scaffold's line names its chromosome too.
            named = re.search(r"\bchromosome=([^;]+).*;genome=chromosome\b", line["text"])
            if named or "genome=mitochondrion" in line["text"]:
                self.chromosomes[line["contig"]] = named[1] if named else "MT"

    def _lines(self) -> Iterator[pa.Table]:
        for text in self._texts():
            if b"##sequence-region" in text:
                found = _SEQUENCE_REGION.findall(text)
                self.lengths |= {name.decode(): int(length) for name, length in found}
            cells = split_cells(self.file.path, text, [*_CELLS.values()], ord("#"))
            lines = dict(zip(_CELLS, cells, strict=True))
            start, end = whole_numbers(lines["start"]), whole_numbers(lines["end"])
            is_sound = (start >= 0) & (start <= end) & np.asarray(lines["strand"].is_valid())
            for row in np.flatnonzero(~is_sound).tolist():
                self._check_is_remark([each[row].as_py() for each in cells])
            lines |= {"start": start.clip(1), "end": end, "text": lines["text"].fill_null("")}
            table = pa.table(lines)
            yield table if is_sound.all() else table.filter(is_sound)

    def _check_is_remark(self, cells: list[str | None]) -> None:
        found = " ".join(filter(None, cells)).strip()
        if found and not re.match(r"(track|browser)\s", found):
            raise InputError(
                f"{self.file.path}: expected nine columns with a start and then an end in the "
                f"fourth and fifth, but found {found[:80]!r}"
            )

    def _texts(self) -> Iterator[bytes]:
        """Whole lines in UTF-8, up to any sequences."""
        rest = b""
        for pieces in gathered(self._pieces(), len, self._chunk_bytes):
            text = b"".join([rest, *pieces])
            end = text.rfind(b"\n") + 1
            text, rest = text[:end], text[end:]
            check_line_length(self.file.path, len(rest))
            if not text.isascii():
                text = text.decode("utf-8-sig", "replace").encode()
            if b">" in text and (tail := _FASTA.search(text)):
                yield text[: tail.start()]
                return
            yield text

    def _pieces(self) -> Iterator[bytes]:
        start = b"".join(piece.text for piece in islice(self.file.pieces(), 2))
        start = start.removeprefix(codecs.BOM_UTF8)
        rows = (line.split(b"\t") for line in start.split(b"\n")[:-1] if line[:1] != b"#")
        rows = (cells for cells in rows if len(cells) > 7)
        firsts = [[cell.decode(errors="replace") for cell in cells] for cells in islice(rows, 50)]
        if firsts and all(map(_is_as_written, firsts)):
            yield from (piece.text for piece in self.file.pieces())
            yield b"\n"
            return
        # A spreadsheet has saved it, with its own quotes, separators or encoding.
        with list_file(self.file.path) as file:
            is_above = True
            for _, cells in file.rows():
                if is_above := is_above and not is_gff_row(cells):
                    continue
                if is_gff_row(cells):
                    cells[0], cells[3:5] = contig_name(cells[0]), map(_plain, cells[3:5])
                yield "\t".join([*cells[:8], " ".join(cells[8:])]).encode() + b"\n"


def _is_as_written(cells: list[str]) -> bool:
    is_plain = all(cell.isdecimal() for cell in cells[3:5]) and "\r" not in "".join(cells)[:-1]
    return is_plain and not any(cell.startswith(('"', " ")) or "\0" in cell for cell in cells)


def _plain(number: str) -> str:
    return str(as_position(number))


def _spanning(rows: pa.Table) -> pa.Table:
    """The first row of each transcript, with the extent of them all."""
    numbered = rows.select([*_TRANSCRIPT, "start", "end"]).append_column(
        "row", [np.arange(len(rows))]
    )
    groups = numbered.group_by(_TRANSCRIPT, use_threads=False)
    found = groups.aggregate([("row", "min"), ("start", "min"), ("end", "max")])
    rows = rows.take(found["row_min"])
    for name, values in ("start", found["start_min"]), ("end", found["end_max"]):
        rows = rows.set_column(rows.column_names.index(name), name, values)
    return rows


def _with_repeats(texts: pa.Array, key: str, values: pa.Array) -> pa.Array:
    """A GTF repeats a key, such as `tag`, where a GFF3 has commas."""
    repeats = np.asarray(pc.count_substring(texts, f'{key} "')) > 1
    pattern = re.compile(rf'(?:^|;) *{re.escape(key)} +"([^"]*)')
    joined = [",".join(pattern.findall(text)) or None for text in texts.filter(repeats).to_pylist()]
    return pc.replace_with_mask(values, pa.array(repeats), pa.array(joined, pa.string()))
