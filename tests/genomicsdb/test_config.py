"""Loader, vid and callset files, in each of their forms."""

import json
from collections import namedtuple
from pathlib import Path
from typing import Any

import pytest

from genarray.core.contigs import COLUMN_LIMIT, Contig
from genarray.core.errors import ConfigError, GenarrayWarning
from genarray.core.fields import Field, FieldType
from genarray.genomicsdb.config.document import read_json
from genarray.genomicsdb.config.loader import read_layout, read_loader
from genarray.genomicsdb.config.settings import Loader, Partition, VidField

pytestmark = pytest.mark.filterwarnings("error")

Json = dict[str, Any]

CONTIGS = {
    "1": {"length": 1000, "tiledb_column_offset": 0},
    "2": {"length": 500, "tiledb_column_offset": 2000},
}
VID = {"contigs": CONTIGS, "fields": {"DP": {"type": "int", "vcf_field_class": ["INFO"]}}}
CALLSETS = {"A": {"row_idx": 0, "filename": "/a.vcf"}}
Callset = namedtuple("Callset", "name row index_in_file sources kind", defaults=["vcf"])
CALLSET_A = Callset("A", 0, 0, ("/a.vcf",))
LOADER = {
    "column_partitions": [{"begin": 0}],
    "workspace": "/ws",
    "array": "calls",
    "vid_mapping_file": "vid.json",
}
GENERATE = {"generate_array_name_from_partition_bounds": True}


def listed(loader):
    """Its callsets, each with all the sources of its row and index."""
    found = {}
    for each, source in loader.callsets.with_sources():
        key = each.name, each.row, each.index_in_file
        paths = found[key].sources if key in found else ()
        found[key] = Callset(*key, (*paths, source.path), source.kind)
    return tuple(found.values())


@pytest.fixture(autouse=True)
def working_directory(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    write("vid.json", VID)


def write(name: str, content: object) -> str:
    Path(name).write_text(json.dumps(content))
    return name


def write_loader(**keys: Any) -> str:
    """Write LOADER with these keys added, and without those set to None."""
    return write("loader.json", {k: v for k, v in (LOADER | keys).items() if v is not None})


def read(**keys: Any) -> Loader:
    return read_loader(write_loader(**keys))


def read_field(name: str, entry: Json) -> VidField:
    write("vid.json", VID | {"fields": {name: entry}})
    return read().vid.fields[0]


def bounds(*partitions: Json) -> list[tuple[int, int]]:
    return [(p.begin, p.stop) for p in read(column_partitions=partitions).partitions]


def error_of(**keys: Any) -> str:
    with pytest.raises(ConfigError) as caught:
        read(**keys)
    return str(caught.value)


def test_defaults() -> None:
    loader = read()
    partition = Partition(0, 0, COLUMN_LIMIT, Path("/ws"), "calls")
    assert loader == Loader("loader.json", (partition,), loader.vid, loader.callsets)
    assert listed(loader) == ()
    assert list(loader.vid.contigs) == [Contig("1", 0, 1000), Contig("2", 2000, 500)]
    assert not loader.vid.keep_unlisted_fields


@pytest.mark.parametrize(
    ("key", "attribute", "value"),
    [
        ("lb_callset_row_idx", "lb_row", 3),
        ("ub_callset_row_idx", "ub_row", 0),
        ("delete_and_create_tiledb_array", "delete_and_create", True),
        ("fail_if_updating", "fail_if_updating", True),
        ("treat_deletions_as_intervals", "treat_deletions_as_intervals", False),
        ("discard_missing_GTs", "discard_missing_gts", True),
        ("noMandatoryVCFFields", "no_mandatory_vcf_fields", True),
        ("ignore_cells_not_in_partition", "ignore_cells_not_in_partition", True),
        ("produce_tiledb_array", "produce_tiledb_array", False),
        ("produce_combined_vcf", "produce_combined_vcf", True),
    ],
)
def test_options(key: str, attribute: str, value: object) -> None:
    assert getattr(read(**{key: value}), attribute) == value


def test_protobuf_json() -> None:
    field = {
        "name": "AD",
        "type": ["Integer"],
        "vcfFieldClass": ["FORMAT"],
        "length": [{"variableLengthDescriptor": "R"}],
        "VCFFieldCombineOperation": "elementwise_sum",
    }
    partition = {
        "begin": {"contigPosition": {"contig": "X", "position": "11"}},
        "end": {"tiledbColumn": "5000000099"},
        "workspace": "/ws",
        "generateArrayNameFromPartitionBounds": True,
    }
    contig = {"name": "X", "length": "900", "tiledbColumnOffset": "5000000000"}
    callset = {"sampleName": "A", "rowIdx": "7", "idxInFile": "2", "streamName": "A_stream"}
    content = {
        "columnPartitions": [partition],
        "sizePerColumnPartition": "16384",
        "ubCallsetRowIdx": "9223372036854775806",
        "lbCallsetRowIdx": None,
        "vidMapping": {"fields": [field], "contigs": [contig]},
        "callsetMapping": {"callsets": [callset]},
    }
    loader = read_loader(write("loader.json", content))
    assert loader.partitions == (Partition(0, 5000000010, 5000000100, Path("/ws"), "X$11$100"),)
    assert listed(loader) == (Callset("A", 7, 2, ("A_stream",), "stream"),)
    assert loader.vid.fields[0].declarations == (Field("FORMAT/AD", FieldType.INTEGER, "R"),)
    assert loader.vid.fields[0].combine_operation == "element_wise_sum"
    assert (loader.lb_row, loader.ub_row) == (0, 2**63 - 2)


def test_relative_paths_start_at_the_working_directory(tmp_path: Path) -> None:
    Path("config").mkdir()
    callsets = {"A": {"row_idx": 0, "filename": "./in/a.vcf"}}
    content = LOADER | {"workspace": "ws/", "callsets": callsets}
    loader = read_loader(Path(write("config/loader.json", content)))
    assert loader.partitions[0].workspace == tmp_path / "ws"
    assert listed(loader)[0].sources == (str(tmp_path / "in/a.vcf"),)


def test_parent_of_a_link_is_the_parent_of_its_target() -> None:
    Path("real/inner").mkdir(parents=True)
    Path("link").symlink_to("real/inner")
    write("real/vid.json", VID | {"keep_unlisted_fields": True})
    assert read(vid_mapping_file="link/../vid.json").vid.keep_unlisted_fields


def test_file_url_is_a_path() -> None:
    assert read(workspace="file:///data/ws").partitions[0].workspace == Path("/data/ws")


@pytest.mark.parametrize(
    "bound",
    [
        2009,
        "2009",
        2009.0,
        {"2": 10},
        {"2": [10, 400]},
        {"tiledb_column": 2009},
        {"contig_position": {"contig": "2", "position": 10}},
    ],
)
def test_bound_forms(bound: object) -> None:
    assert bounds({"begin": bound}) == [(2009, COLUMN_LIMIT)]
    assert bounds({"begin": 0, "end": bound}) == [(0, 2010)]


def test_ends() -> None:
    assert bounds(
        {"begin": {"contig_position": {"contig": "1", "position": 1}}},
        {"begin": 2100, "end": 2400},
        {"begin": 2200, "end": 2200},
        {"begin": 2300, "end": 2**64},
    ) == [(0, 2100), (2100, 2200), (2200, 2201), (2300, COLUMN_LIMIT)]


def test_top_level_keys_and_per_rank_lists_fill_gaps() -> None:
    own = {"workspace": "/own", "array_name": "own", "vcf_output_filename": "/own.vcf"}
    loader = read(
        column_partitions=[{"begin": 0}, {"begin": 10} | own, {"begin": 20}],
        workspace=["/w0", "/w1", "/w2"],
        array=["shared"],
        vcf_output_filename=["/0.vcf", "/1.vcf", ""],
        vcf_header_filename="/h.vcf",
    )
    assert loader.partitions == (
        Partition(0, 0, 10, Path("/w0"), "shared", "/0.vcf", "/h.vcf"),
        Partition(1, 10, 20, Path("/own"), "own", "/own.vcf", "/h.vcf"),
        Partition(2, 20, COLUMN_LIMIT, Path("/w2"), "shared", None, "/h.vcf"),
    )


def test_ranks_follow_the_listed_order() -> None:
    write("late.json", {"callsets": {}})
    write("early.json", {"callsets": CALLSETS})
    path = write_loader(
        column_partitions=[{"begin": 50}, {"begin": 0}],
        array=["late", "early"],
        callset_mapping_file=["late.json", "early.json"],
    )
    loader = read_loader(path, rank=1)
    assert [(p.rank, p.begin, p.stop, p.array) for p in loader.partitions] == [
        (0, 50, COLUMN_LIMIT, "late"),
        (1, 0, 50, "early"),
    ]
    assert (listed(loader), loader.only_rank) == ((CALLSET_A,), 1)


def test_generated_names_stop_at_the_end_of_the_first_contig() -> None:
    partitions = [{"begin": begin} | GENERATE for begin in (0, 400, {"2": 101})]
    arrays = [partition.array for partition in read(column_partitions=partitions).partitions]
    assert arrays == ["1$1$400", "1$401$1000", "2$101$500"]


def test_per_rank_mapping_files() -> None:
    two = [{"begin": 0}, {"begin": {"2": 1}}]
    assert read(column_partitions=two, vid_mapping_file=["vid.json"] * 2).only_rank is None
    write("other.json", VID | {"fields": {}})

    path = write_loader(column_partitions=two, vid_mapping_file=["elsewhere.json", "other.json"])
    assert read_loader(path, rank=1).vid.fields == ()
    assert read_layout(path)[1].begin == 2000
    with pytest.raises(ConfigError, match=r"vid_mapping_file\[0\]: there is no file"):
        read_loader(path)
    with pytest.raises(ConfigError, match="vid_mapping_file"):
        read_loader(path, rank=2)


def test_layout_needs_no_mappings_and_gives_no_warnings() -> None:
    path = write_loader(vid_mapping_file="gone.json", callset_mapping_file="gone.json", typo=1)
    assert read_layout(path) == (Partition(0, 0, COLUMN_LIMIT, Path("/ws"), "calls"),)


def test_layout_reads_the_vid_for_contigs() -> None:
    write("vid.json", VID | {"typo": 1})
    path = write_loader(column_partitions=[{"begin": {"2": 5}} | GENERATE])
    assert read_layout(path) == (Partition(0, 2004, COLUMN_LIMIT, Path("/ws"), "2$5$500"),)


@pytest.mark.parametrize("alias", ["name", "contig_name", "chromosome_name"])
def test_contig_lists(alias: str) -> None:
    contigs = [{alias: name} | entry for name, entry in reversed(CONTIGS.items())]
    write("vid.json", {"contigs": contigs, "fields": [{"field_name": "PASS", "type": "int"}]})
    vid = read().vid
    assert list(vid.contigs) == [Contig("1", 0, 1000), Contig("2", 2000, 500)]
    assert vid.fields == (VidField("PASS", "PASS", (), ("int",), ("1",), ()),)


@pytest.mark.parametrize(
    ("name", "entry", "lengths", "vcf_type", "number"),
    [
        ("X", {"type": "Integer"}, "1", "Integer", "1"),
        ("X", {"type": ["integer64"], "length": 3}, "3", "Integer64", "3"),
        ("X", {"type": "float", "length": "03"}, "3", "Float", "3"),
        ("X", {"type": "int", "length": {"fixed_length": 2}}, "2", "Integer", "2"),
        ("X", {"type": "int", "length": "g"}, "G", "Integer", "G"),
        ("X", {"type": "int", "length": "BCF_VL_A"}, "A", "Integer", "A"),
        ("X", {"type": "int", "length": "phased_ploidy"}, "PP", "Integer", "."),
        ("X", {"type": "int", "length": "unbounded"}, "VAR", "Integer", "."),
        ("X", {"type": "Boolean"}, "1", "Flag", "0"),
        ("X", {"type": "char", "length": 8}, "8", "String", "1"),
        ("X", {"type": "String", "length": "R"}, "R", "String", "R"),
        ("X", {"type": ["float", "int"]}, "1", "String", "1"),
        ("X", {"type": "float", "length": ["R", "var"]}, "R VAR", "String", "1"),
        ("X", {"type": "int", "vcf_type": "string", "length": "var"}, "VAR", "String", "1"),
        ("AF", {"type": "float"}, "A", "Float", "A"),
        ("AC", {"type": "int"}, "A", "Integer", "A"),
        ("AD", {"type": "int"}, "R", "Integer", "R"),
        ("PL", {"type": "int"}, "G", "Integer", "G"),
        ("SB", {"type": "int"}, "4", "Integer", "4"),
        ("PID", {"type": "char"}, "VAR", "String", "1"),
        ("GT", {"type": "int"}, "PP", "String", "1"),
        ("GT", {"type": "int", "length": "P"}, "P", "String", "1"),
    ],
)
def test_declarations(name: str, entry: Json, lengths: str, vcf_type: str, number: str) -> None:
    field = read_field(name, entry | {"vcf_field_class": ["FORMAT"]})
    assert field.lengths == tuple(lengths.split())
    assert field.declarations == (Field(f"FORMAT/{name}", FieldType(vcf_type), number),)


def test_field_with_every_key() -> None:
    entry = {
        "vcf_name": "HIST",
        "vcf_field_class": ["INFO", "FILTER", "FORMAT"],
        "type": ["float", "int"],
        "vcf_type": "string",
        "length": ["R", "var"],
        "vcf_delimiter": ["|", ","],
        "VCF_field_combine_operation": "histogram_sum",
        "disable_remap_missing_with_non_ref": True,
    }
    assert read_field("histogram", entry) == VidField(
        name="histogram",
        vcf_name="HIST",
        classes=("INFO", "FILTER", "FORMAT"),
        types=("float", "int"),
        lengths=("R", "VAR"),
        declarations=tuple(Field(k, FieldType.STRING, "1") for k in ("INFO/HIST", "FORMAT/HIST")),
        combine_operation="histogram_sum",
        delimiters=("|", ","),
        remap_missing_with_non_ref=False,
    )


def test_places_for_callsets() -> None:
    mapping = {"callsets": CALLSETS, "written_by": "a test"}
    both = write("both.json", VID | mapping)
    for keys in (
        mapping,
        {"callset_mapping": mapping},
        {"callset_mapping_file": write("callsets.json", mapping)},
        {"vid_mapping_file": both},
        {"vid_mapping_file": both, "callset_mapping_file": both},
    ):
        assert listed(read(**keys)) == (CALLSET_A,)
    assert listed(read(vid_mapping_file=both, callsets=[])) == ()


def test_a_file_wins_over_an_inline_mapping() -> None:
    with pytest.warns(GenarrayWarning, match="vid_mapping: ignored, because 'vid_mapping_file'"):
        assert len(read(vid_mapping={"contigs": {}}).vid.contigs) == 2


def test_callset_lists_and_kinds() -> None:
    loader = read(
        callsets=[
            {"name": "E", "row_idx": 9, "filenames": ["/e1.vcf", "/e2.vcf"]},
            {"callset_name": "A", "row_idx": 0, "filename": "/a.csv"},
            {"sample_name": "B", "row_idx": 1, "idx_in_file": 1, "filename": "/b.csv"},
            {"name": "C", "row_idx": 2, "filename": "c"},
            {"name": "D", "row_idx": 3, "stream_name": "d"},
            {"name": "E", "row_idx": 9, "filename": "/e3.vcf"},
        ],
        sorted_csv_files=["/a.csv"],
        unsorted_csv_files=["/b.csv"],
        bcf_buffer_streams=["c"],
    )
    assert listed(loader) == (
        Callset("A", 0, 0, ("/a.csv",), "sorted_csv"),
        Callset("B", 1, 1, ("/b.csv",), "unsorted_csv"),
        Callset("C", 2, 0, ("c",), "stream"),
        Callset("D", 3, 0, ("d",), "stream"),
        Callset("E", 9, 0, ("/e1.vcf", "/e2.vcf", "/e3.vcf")),
    )


def test_an_unknown_key_warns_once() -> None:
    callsets = {f"S{i}": {"row_idx": i, "filename": f"{i}.vcf", "idx_in_fil": 0} for i in range(3)}
    with pytest.warns(GenarrayWarning) as caught:
        read(callsets=callsets, fail_if_updateing=True, segment_size=40, produce_GT_field=True)
    assert [str(warning.message) for warning in caught] == [
        "loader.json: fail_if_updateing: unknown key, ignored; did you mean 'fail_if_updating'?",
        "loader.json: callsets.S0.idx_in_fil: unknown key, ignored; did you mean 'idx_in_file'?",
    ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"column_partitions": None}, "the key 'column_partitions' is missing"),
        ({"column_partitions": []}, "column_partitions: expected at least one partition"),
        ({"row_based_partitioning": True}, "row_based_partitioning: contradicts the loader's"),
        ({"row_partitions": [{"begin": 0}]}, "row_partitions: a loader cannot also have column_"),
        (
            {"column_partitions": None, "row_partitions": [{"begin": {"1": 5}}]},
            "row_partitions[0].begin: expected an integer",
        ),
        (
            {"column_partitions": None, "row_partitions": [{"begin": 4, "end": 3}]},
            "row_partitions[0].end: row 3 is before the partition's begin, row 4",
        ),
        ({"workspace": None}, "column_partitions[0]: the key 'workspace' is missing"),
        ({"workspace": "hdfs://host/ws"}, "workspace: hdfs://host/ws: a URL must start with s3://"),
        ({"workspace": "http://localhost/ws"}, "workspace: expected a folder, or a URL on s3://"),
        ({"workspace": "a\0b"}, "workspace: expected a string without control characters"),
        ({"array": []}, "array: expected one entry, or one for each partition"),
        ({"array": "../up"}, "array: expected an array name that can be one folder's name"),
        ({"array": ".."}, "array: expected an array name"),
        ({"array": "log"}, "array: an array cannot be named 'log'"),
        ({"array_name": "other"}, "array_name: contradicts 'array'"),
        ({"vid_mapping_file": None}, "the key 'vid_mapping_file' is missing"),
        ({"callset_mapping_file": "gone.json"}, "callset_mapping_file: there is no file /"),
        ({"fail_if_updating": "no"}, 'fail_if_updating: expected true or false, found "no"'),
        ({"lb_callset_row_idx": -1}, "lb_callset_row_idx: expected an integer of at least 0"),
        ({"lb_callset_row_idx": 5, "ub_callset_row_idx": 4}, "ub_callset_row_idx: expected a row"),
    ],
)
def test_bad_loaders(keys: Json, message: str) -> None:
    assert error_of(**keys).startswith(f"loader.json: {message}")


@pytest.mark.parametrize(
    ("partition", "message"),
    [
        ({}, ": the key 'begin' is missing"),
        ({"begin": True}, ".begin: expected an integer, found true"),
        ({"begin": 1.5}, ".begin: expected an integer, found 1.5"),
        ({"begin": 0}, ".begin: column_partitions[0] also begins at column 0"),
        ({"begin": 2**60}, f".begin: column {2**60} is past the last column"),
        ({"begin": 9, "end": 8}, ".end: column 8 is before the partition's begin"),
        ({"begin": {"1": 5, "2": 5}}, ".begin: expected one key"),
        ({"begin": {"chr9": 1}}, ".begin: the vid has no contig 'chr9'"),
        ({"begin": {"2": 0}}, ".begin.2: expected an integer of at least 1, found 0"),
        ({"begin": {"2": 501}}, ".begin.2: position 501 is past the end of contig '2'"),
        ({"begin": 1000} | GENERATE, f".{next(iter(GENERATE))}: cannot name the array"),
    ],
)
def test_bad_partitions(partition: Json, message: str) -> None:
    error = error_of(column_partitions=[{"begin": 0}, partition])
    assert error.startswith(f"loader.json: column_partitions[1]{message}")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"contigs": CONTIGS | {"3": {"length": 5, "tiledb_column_offset": 999}}},
            "contigs.3: contig '3' begins at column 999, inside contig '1' (columns 0 to 999)",
        ),
        (
            {"contigs": [{"name": "1"} | contig for contig in CONTIGS.values()]},
            "contigs[1]: '1' is already the name of contigs[0]",
        ),
        (
            {"contigs": {"1": {"length": 2, "tiledb_column_offset": COLUMN_LIMIT - 1}}},
            f"contigs.1: ends at column {COLUMN_LIMIT}, past the last column",
        ),
        ({"fields": [{"name": "X", "type": "int"}] * 2}, "fields[1]: 'X' is already the name"),
        ({"fields": [{"type": "int"}]}, "fields[0]: the key 'name' is missing"),
        ({"fields": {"X": {}}}, "fields.X: the key 'type' is missing"),
        ({"fields": {"X": {"type": "flaot"}}}, "fields.X.type: expected one of int, int64, float"),
        ({"fields": {"X": {"type": "int", "length": -1}}}, "fields.X.length: expected an integer"),
    ],
)
def test_bad_vids(keys: Json, message: str, tmp_path: Path) -> None:
    write("vid.json", VID | keys)
    assert error_of().startswith(f"{tmp_path}/vid.json: {message}")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"row_idx": -1}, ".row_idx: expected an integer of at least 0, found -1"),
        ({"row_idx": 0}, ": row 0 has two samples, 'A' and 'B'"),
        ({"name": "A"}, ": sample 'A' is on two rows, 0 and 1"),
        ({"name": "B\tC"}, ".name: expected a string without control characters"),
        ({"filename": "/./a.vcf"}, ": idx_in_file 0 of /a.vcf is already given to sample 'A'"),
        (
            {"filename": "http://localhost/b.vcf?key=1"},
            ".filename: the URL of b.vcf has a password",
        ),
        ({"filename": None}, ": expected one of filename, filenames, stream_name, found none"),
        ({"stream_name": "s"}, ": expected one of filename, filenames, stream_name, found file"),
        ({"filename": None, "filenames": []}, ".filenames: expected at least one file"),
    ],
)
def test_bad_callsets(entry: Json, message: str) -> None:
    callsets = [
        {"name": "A"} | CALLSETS["A"],
        {"name": "B", "row_idx": 1, "filename": "/b.vcf"} | entry,
    ]
    assert error_of(callsets=callsets).startswith(f"loader.json: callsets[1]{message}")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{\n"a": 1\n"b": 2}', "line 3, column 1: not valid JSON"),
        (b"", "line 1, column 1: not valid JSON"),
        (b"\x1f\x8b\x08", "not JSON in UTF-8"),
        (b"[" * 200_000, "the JSON is nested too deeply"),
        (b'{"callsets": {"A": 1, "B": 2, "A": 3}}', "callsets: the key 'A' is given more than"),
        (b'{"a": {"b": 1, "b": 2}, "a": 3}', "the key 'a' is given more than once"),
        (b"[]", r"expected an object, found \[\]"),
    ],
    ids=["syntax", "empty", "binary", "deep", "repeat", "replaced repeat", "list"],
)
def test_bad_json(content: bytes, message: str) -> None:
    Path("bad.json").write_bytes(content)
    with pytest.raises(ConfigError, match=f"^bad.json: {message}"):
        read_loader("bad.json")


@pytest.mark.parametrize("path", ["gone.json", "."])
def test_unreadable_file(path: str) -> None:
    with pytest.raises(ConfigError, match=f"^{path}: cannot be read"):
        read_json(path)


def test_bom_and_crlf() -> None:
    Path("saved.json").write_bytes('\ufeff{\r\n"Zoë": [1]\r\n}\r\n'.encode())
    assert read_json("saved.json") == {"Zoë": [1]}


def mutations(value: Any) -> list[Any]:
    """Copies of a JSON value, each with one part replaced by something else."""
    results: list[Any] = [None, True, -1, 0.5, 10**30, float("nan"), "", "\ud800", [], [[]], {}]
    if isinstance(value, dict):
        results += [value | {key: new} for key, old in value.items() for new in mutations(old)]
    elif isinstance(value, list):
        for i, old in enumerate(value):
            results += [[*value[:i], new, *value[i + 1 :]] for new in mutations(old)]
    return results


def test_any_wrong_value_is_a_config_error() -> None:
    field = {"type": ["int"], "length": [{"fixed_length": 2}], "vcf_field_class": ["INFO"]}
    position = {"contig_position": {"contig": "2", "position": 9}}
    content = {
        "column_partitions": [{"begin": {"1": [1, 5]}, "end": position} | GENERATE],
        "workspace": ["/ws"],
        "reference_genome": ["/ref.fa"],
        "ub_callset_row_idx": 1,
        "vid_mapping": {"contigs": CONTIGS, "fields": {"X": field | {"vcf_name": "Y"}}},
        "callsets": [{"name": "A", "row_idx": 0, "idx_in_file": 0, "filenames": ["/a.vcf"]}],
        "sorted_csv_files": ["/a.csv"],
    }
    for mutation in mutations(content):
        for reader in (read_loader, read_layout):
            try:
                reader(write("loader.json", mutation))
            except ConfigError as error:
                assert str(error).startswith("loader.json: ")


def test_large_cohort() -> None:
    contigs = {f"c{i}": {"length": 10, "tiledb_column_offset": 10 * i} for i in range(10_000)}
    callsets = {f"S{i}": {"row_idx": i, "filename": f"/{i}.vcf"} for i in reversed(range(20_000))}
    write("vid.json", {"contigs": contigs, "callsets": callsets})
    loader = read()
    assert loader.vid.contigs.get("c9999") == Contig("c9999", 99_990, 10)
    assert listed(loader) == tuple(Callset(f"S{i}", i, 0, (f"/{i}.vcf",)) for i in range(20_000))


def test_genomicsdb_loaders_read_unchanged(shared: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(shared / "genomicsdb")
    paths = sorted(Path().glob("cases/*/loader.json"))
    assert paths
    for path in paths:
        loader = read_loader(path)
        assert listed(loader)
        assert loader.vid.fields
        assert read_layout(path) == loader.partitions
