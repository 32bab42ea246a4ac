"""A callsets.json as genarray writes it. The JSON library is the judge of its quick reader."""

import json
from random import Random

from fuzz.invariants import require
from fuzz.mutations import EDGES, how_many, mutate_text
from genarray.core.callsets import Callset, Callsets, Source
from genarray.core.errors import ConfigError
from genarray.genomicsdb.config._callset_lines import split_lines
from genarray.genomicsdb.config.callsets import callsets_text, parse_callsets, parse_own_callsets
from genarray.genomicsdb.config.document import Document, Node, read_json
from genarray.genomicsdb.config.keys import MAPPING_KEYS

_NAMES = ["NA12878", "A", "é", "\U0001f9ec", 'a"b', "c\\", "\\\\", '", "', '"]}', "long" * 300]
_FOLDERS = ["/", "/data/", "/data/ü/", '/da"ta\\/', "/data/.hidden/", "/data/../", "s3://bucket/"]
_NUMBERS = sorted({number for number in EDGES if 0 <= number < 10**18})
_INSERTS = [
    *rb'" \ \\ \" \/ \n \u0041 \u00 \ud800 / // ./ ../ file:// 0 1 - , ] }'.split(),
    *(b'", "', b'", "/a', b"\x7f", b"\xff", "é".encode(), b"\0", b""),
]


def make_callsets(rng: Random, mutates: bool) -> bytes:
    content = _sound(rng)
    for _ in range(how_many(rng) * mutates):
        if rng.random() < 0.4:
            content = mutate_text(rng, content, _sound(rng))
        else:
            at = rng.randint(0, len(content))
            content = content[:at] + rng.choice(_INSERTS) + content[at + rng.choice([0, 0, 1, 3]) :]
    return content


def _sound(rng: Random) -> bytes:
    count, joint = rng.randint(1, 6), f"{rng.choice(_FOLDERS)}joint.vcf.gz"
    rows, indexes = sorted(rng.sample(_NUMBERS, count)), rng.sample(_NUMBERS, count)
    callsets, paths = [], [joint]
    for name, row, index in zip(rng.sample(_NAMES, count), rows, indexes, strict=True):
        first, folder = len(paths), rng.choice(_FOLDERS)
        paths += [f"{folder}{first + n}" for n in range(rng.choice([0, 0, 1, 1, 3, 60]))]
        callsets += [Callset(name, row, n, index) for n in range(first, len(paths)) or [0]]
    return callsets_text(Callsets.of(callsets, [*map(Source, paths)]))


def read_callsets(content: bytes) -> bool:
    """Returns whether the quick reader took it."""
    # With nothing after the lines, the sanitizer sees any read past their end.
    lines = content.partition(b"[\n")[2]
    for stop in range(0, len(lines), len(lines) // 16 + 1):
        split_lines(lines[:stop], 0, stop)
    document = Document("callsets.json", quiet=True)
    found = parse_own_callsets(content, document)
    try:
        expected = _parsed(read_json(document.origin, content), document)
    except ConfigError:
        require(found is None, "the quick reader takes nothing that the general one refuses")
        raise
    if found is None:
        return False
    require(_listed(found) == expected, "both readers find the same callsets")
    written = json.loads(callsets_text(found))
    require(_parsed(written, document) == expected, "they are written again as they were")
    return True


def _parsed(value: object, document: Document) -> list[tuple[object, ...]]:
    return _listed(parse_callsets(Node(value, document).as_section(MAPPING_KEYS)))


def _listed(callsets: Callsets) -> list[tuple[object, ...]]:
    return [(c.name, c.row, c.index_in_file, s.path, s.kind) for c, s in callsets.with_sources()]
