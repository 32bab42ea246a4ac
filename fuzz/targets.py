"""Reads a case as a load, a split or `init` would, but writes no store."""

from pathlib import Path

from fuzz.callsets import read_callsets
from fuzz.case import CONTIGS, Case, Reading
from fuzz.csv_seeds import ROWS, layout_of
from fuzz.invariants import check_blocks, check_records, check_survey, require
from fuzz.packed import read_packed
from fuzz.streams import check_float_scan, records_of
from fuzz.tiles import read_tiles
from fuzz.workspaces import read_workspace
from genarray.core.fields import Field, merge_fields
from genarray.formats.files import InputFile
from genarray.formats.reader import Target, read_chunks, vcf_excerpt
from genarray.formats.region_reader import FileSource
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.source import RecordSource, Scope
from genarray.formats.vcf.block_templates import ShapeTable
from genarray.formats.vcf.header import read_header
from genarray.formats.vcf.objects import header_of
from genarray.genomicsdb.csv.reader import CsvSource, CsvTable, csv_excerpt
from genarray.ingest.sources.stream import StreamSource
from genarray.ingest.sources.survey import survey

# A reading's `keep_all` also chooses between the two.
_LAYOUTS = {is_full: layout_of(is_full) for is_full in (False, True)}


def read_case(case: Case, folder: Path) -> bool:
    """Returns whether any record was found. A refusal is a GenarrayError."""
    if case.target == "stream":
        return _read_stream(case)
    if case.target == "packed":
        return read_packed(case.data)
    if case.target == "tiles":
        return read_tiles(case.data)
    if case.target == "callsets":
        return read_callsets(case.data)
    if case.target == "workspace":
        return read_workspace(case.data, case.reading, folder)
    index_path = folder / "input.csi"
    index_path.unlink(missing_ok=True)
    file = _written(folder / "input", case.data)
    if case.target == "csv":
        return _read_csv(file, case.reading)
    index = None if case.index is None else _written(index_path, case.index)
    return _read_file(FileSource(file, index, read_header(file)), case.reading)


def _written(path: Path, data: bytes) -> InputFile:
    # Some file systems flush a file that is truncated and written again.
    path.unlink(missing_ok=True)
    path.write_bytes(data)
    return InputFile(str(path))


def _read_file(source: FileSource, reading: Reading) -> bool:
    if reading.action == "survey":
        check_survey(found := survey(source.file, source.header))
        return bool(found)
    if reading.action == "excerpt":
        learner = _learner(source.header.fields, reading)
        parts = vcf_excerpt(source, learner, reading.begin, reading.stop, reading.tuning)
        return sum(map(len, parts)) > source.header.byte_count
    scope = Scope(reading.begin, reading.stop, reading.skip)
    return _load(source, source.header.fields, reading, scope)


def _read_csv(file: InputFile, reading: Reading) -> bool:
    layout = _LAYOUTS[reading.keep_all]
    if reading.action == "excerpt":
        return bool(b"".join(csv_excerpt(file, layout, reading.begin, reading.stop)))
    rows = [row for row in ROWS if reading.sample_mask >> row & 1] or [ROWS[0]]
    table = CsvTable(file, layout, reading.strict, ROWS, rows)
    scope = Scope(reading.begin, reading.stop)
    sources = [CsvSource(table, row, "S", None) for row in rows]
    return sum(_load(source, layout.declarations, reading, scope) for source in sources) > 0


def _read_stream(case: Case) -> bool:
    reading, header = case.reading, header_of("stream", "stream", case.data)
    lines = case.data[header.byte_count :].removesuffix(b"\n").split(b"\n")
    check_float_scan(lines)
    refusal = "it is outside the partition" if reading.strict else None
    scope = Scope(reading.begin, reading.stop, in_column_order=True, refusal=refusal)
    return _load(StreamSource("stream", header, records_of(lines)), header.fields, reading, scope)


def _learner(fields: tuple[Field, ...], reading: Reading) -> SchemaLearner:
    listed = [field for field in fields if field.key not in reading.unlisted]
    return SchemaLearner(CONTIGS, merge_fields([*listed, *reading.other_fields]), reading.keep_all)


def _load(source: RecordSource, fields: tuple[Field, ...], reading: Reading, scope: Scope) -> bool:
    learner, shapes, tuning = _learner(fields, reading), ShapeTable(), reading.tuning
    wanted = [n for n in range(len(source.header.samples)) if reading.sample_mask >> n % 32 & 1]
    targets = [Target(index, at * reading.row_step, at) for at, index in enumerate(wanted or [0])]
    found = False
    for chunk in read_chunks(source, targets, learner, shapes, scope, tuning):
        require(0 <= chunk.fraction <= 1, "progress is a fraction")
        check_records(chunk.records, {**learner.declared, **learner.learnt})
        if chunk.blocks is not None:
            check_blocks(chunk.blocks, shapes.shapes())
        found |= bool(chunk.records or chunk.blocks)
    return found
