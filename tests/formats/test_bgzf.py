import random
import struct

import pytest
from support.files import bgzf_block

from genarray.core.errors import InputError
from genarray.formats.files import BGZF_EOF, InputFile


def blocks_of(seed):
    rng = random.Random(seed)
    sizes = [rng.choice([0, 1, 700, 40_000, 60_000]) for _ in range(40)]
    texts = [bytes(rng.choices(b"ACGT\n", k=size)) for size in sizes]
    return texts, [*map(bgzf_block, texts)]


@pytest.mark.parametrize("seed", range(4))
def test_joined_blocks_have_the_same_text_and_stop_where_they_are_told(tmp_path, seed):
    texts, blocks = blocks_of(seed)
    (tmp_path / "f.gz").write_bytes(b"".join(blocks) + BGZF_EOF)
    starts = [sum(map(len, blocks[:count])) for count in range(len(blocks) + 1)]
    pieces = list(InputFile(str(tmp_path / "f.gz")).bgzf_blocks(0, starts[30]))[:-1]
    for piece in pieces:
        assert piece.text == b"".join(texts[starts.index(piece.start) : starts.index(piece.stop)])
    assert [0, *(piece.stop for piece in pieces)] == [
        *(piece.start for piece in pieces),
        starts[-1],
    ]
    assert [piece.start for piece in pieces[-10:]] == starts[30:40]
    assert len(pieces) < 25


@pytest.mark.parametrize("fault", ["sum", "shorter", "longer", "huge", "body", "cut"])
def test_a_bad_block_among_joined_ones_is_named_after_all_before_it(tmp_path, fault):
    texts = [bytes([65 + number]) * 999 + b"\n" for number in range(9)]
    blocks = [*map(bgzf_block, texts)]
    sound = blocks[5]
    blocks[5:] = {
        "sum": [sound[:-8] + bytes(4) + sound[-4:], *blocks[6:]],
        "shorter": [sound[:-4] + struct.pack("<I", 999), *blocks[6:]],
        "longer": [sound[:-4] + struct.pack("<I", 1001), *blocks[6:]],
        "huge": [sound[:-4] + struct.pack("<I", 2**32 - 1), *blocks[6:]],
        "body": [sound[:18] + b"\xff" + sound[19:], *blocks[6:]],
        "cut": [sound[:-1]],
    }[fault]
    (tmp_path / "f.gz").write_bytes(b"".join(blocks))
    read = []
    with pytest.raises(InputError, match=f"block at byte {sum(map(len, blocks[:5]))} is corrupt"):
        for piece in InputFile(str(tmp_path / "f.gz")).pieces(in_bulk=True):
            read.append(piece.text)
    assert b"".join(read) == b"".join(texts[:5])
