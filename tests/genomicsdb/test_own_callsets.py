"""The quick reader and the writer of genarray's own callsets.json, against the general reader."""

import json
import random

import pytest
from support.files import run_genarray, write_vcf

import genarray
from genarray.core.callsets import Callset, Callsets, Source
from genarray.core.errors import ConfigError
from genarray.formats.vcf.output_header import heading_line
from genarray.genomicsdb.config.callsets import callsets_text, parse_callsets, parse_own_callsets
from genarray.genomicsdb.config.document import Document, Node, read_json
from genarray.genomicsdb.config.keys import MAPPING_KEYS

NAMES = ["NA12878", "é", "\U0001f9ec", 'a"b', "c\\", "\\\\", "d e", '", "']
FOLDERS = ["/data/", "/data/ü/", '/da"ta/', "/data/.hidden/", "/data/../", "s3://bucket/"]


def entries_of(rng):
    rows = sorted(rng.sample([0, 1, 9, 10, 11, 99, 100, 12345, 10**17], rng.randint(1, 6)))
    joint = f"{rng.choice(FOLDERS)}joint.vcf.gz"
    for number, (row, name) in enumerate(zip(rows, rng.sample(NAMES, len(rows)), strict=True)):
        own = [f"{rng.choice(FOLDERS)}{row}.chr{n}.vcf.gz" for n in range(rng.choice([0, 1, 3]))]
        yield name, row, number, own or [joint]


def text_of(entries):
    paths = [path for *_, own in entries for path in own]
    callsets = [
        Callset(name, row, paths.index(path), index)
        for name, row, index, own in entries
        for path in own
    ]
    return callsets_text(Callsets.of(callsets, list(map(Source, paths))))


def plain(callsets):
    return [(c.name, c.row, c.index_in_file, s.path, s.kind) for c, s in callsets.with_sources()]


def general(content):
    node = Node(read_json("c.json", content), Document("c.json", quiet=True))
    return plain(parse_callsets(node.as_section(MAPPING_KEYS)))


@pytest.mark.parametrize("seed", range(30))
def test_what_is_written_is_json_and_is_read_quickly(seed):
    entries = list(entries_of(random.Random(seed)))
    content = text_of(entries)
    assert json.loads(content)["callsets"] == [
        {"sample_name": name, "row_idx": row, "idx_in_file": index}
        | ({"filenames": paths} if paths[1:] else {"filename": paths[0]})
        for name, row, index, paths in entries
    ]
    assert plain(parse_own_callsets(content, Document("c.json"))) == general(content)


def test_an_edited_file_is_read_alike_or_left_to_the_general_reader():
    rng, quick, refused = random.Random(0), 0, 0
    for _ in range(4000):
        content = bytearray(text_of(list(entries_of(rng))))
        at = rng.randrange(len(content))
        insert = rng.choice(
            [b"", b"0", b"1", b"/", b"./", b'"', b"\\", b"\n", b"\xff", b"\xc3\xa9", b"-"]
        )
        content[at : at + rng.choice([0, 1, 1, 2, 7])] = insert
        found = parse_own_callsets(bytes(content), Document("c.json"))
        try:
            expected = general(bytes(content))
        except ConfigError:
            assert found is None, content
            refused += 1
        else:
            assert found is None or plain(found) == expected, content
            quick += found is not None
    assert min(quick, refused) > 500


@pytest.mark.parametrize(
    "second",
    [
        ("A", 1, 0, ["/b.vcf"]),
        ("B", 0, 1, ["/b.vcf"]),
        ("B", 1, 0, ["/./a.vcf"]),
        ("B\t", 1, 0, ["/b"]),
    ],
)
def test_names_rows_and_columns_must_be_sound(second):
    content = text_of([("A", 0, 0, ["/a.vcf"]), second])
    assert parse_own_callsets(content, Document("c.json")) is None
    with pytest.raises(ConfigError):
        general(content)


def test_a_rewritten_file_keeps_the_kinds_of_its_sources(tmp_path):
    text = "##fileformat=VCFv4.2\n##contig=<ID=1,length=9>\n" + heading_line(["A"]) + "\n"
    store = tmp_path / "store"
    genarray.add_files(store, [write_vcf(tmp_path / "a.vcf", text)])
    mapping = json.loads((store / "callsets.json").read_text())
    mapping["callsets"] += [
        {"sample_name": "B", "row_idx": 1, "stream_name": "calls"},
        {"sample_name": "C", "row_idx": 2, "filename": "/c.csv"},
        {"sample_name": "D", "row_idx": 3, "filename": "/d.csv"},
    ]
    mapping |= {"sorted_csv_files": ["/c.csv"], "unsorted_csv_files": ["/d.csv"]}
    (store / "callsets.json").write_text(json.dumps(mapping))
    _, *others = general((store / "callsets.json").read_bytes())
    run_genarray("rename", store, "A", "Z")
    renamed, *kept = general((store / "callsets.json").read_bytes())
    assert (renamed[0], kept) == ("Z", others)
