"""Changes to text and to binary data, aimed at the places where a parser decides something."""

import re
from collections.abc import Callable
from random import Random

EDGES = [
    sign * 2**bits + step
    for bits in (0, 3, 7, 8, 15, 16, 20, 24, 31, 32, 36, 60, 63, 64)
    for sign in (1, -1)
    for step in (-2, -1, 0, 1, 2)
]
_NUMBERS = [
    *(str(number).encode() for number in EDGES),
    *(b"9" * digits for digits in (3, 4, 5, 7, 8, 9, 10, 15, 16, 18, 19, 20, 400, 5000)),
    *b"00 007 +1 -0 . .5 5. -.5 1.5 1e5 1e 1e+ 1E400 1e-400 3e38 0x10 nan -inf infinity".split(),
    *"nan(1) 1_0 \N{SUPERSCRIPT TWO} \N{ARABIC-INDIC DIGIT THREE}".encode().split(),
]
_WORDS = [
    *b"END LEN SVLEN GT DP PL AD AF DB NOTE PID VAF LAA NEW PASS END=5 END=. SVLEN=-9 DB=1".split(),
    *b"<NON_REF> <*> <DEL> <CNV:TR> * & . A R G 0/0 0|1 ./. 1 chr2 unplaced_scaffold chrU".split(),
    *b"Integer Float Flag String Character INFO FORMAT FILTER contig ID IDX Number length".split(),
    *[b"", b"#CHROM", b"\xef\xbb\xbf", b"\xc3", b"\xff", b"\xed\xa0\x80", "é".encode(), b"PL[0]"],
]
_SEPARATORS = [*(bytes([each]) for each in b'\t\t\n\r:;,,=/|" \0#<>\\'), b"\r\n", b",IDX="]
_TOKEN = re.compile(rb"[^\t\n:;,=/|]+")
_NUMBER = re.compile(rb"-?[0-9][0-9.]*")
_ITEM = re.compile(rb"[\t:;,/|][^\t\n:;,/|]*")
_FIELD = re.compile(rb"[\t:;][^\t\n:;]*")
_LINE = re.compile(rb"\n[^\n]*")
_TYPE_BYTES = [count << 4 | kind for count in (0, 1, 2, 3, 14, 15) for kind in range(9)]


def how_many(rng: Random) -> int:
    """Mostly few, since the first fault that a parser meets hides the rest."""
    return rng.choice([1, 1, 1, 1, 1, 2, 2, 3, 6])


def mutate_text(rng: Random, text: bytes, donor: bytes) -> bytes:
    for _ in range(how_many(rng)):
        text = _change_text(rng, text, donor)
    return text


def mutate_binary(rng: Random, data: bytes, donor: bytes) -> bytes:
    for _ in range(how_many(rng)):
        data = _change_bytes(rng, data, donor)
    return data


def near(rng: Random, number: int) -> int:
    return rng.choice([rng.choice(EDGES), 0, number + rng.randint(-3, 3), number * 2, number // 2])


def packed(number: int, size: int) -> bytes:
    """Little-endian, and wrapped around if it does not fit."""
    return (number % (1 << 8 * size)).to_bytes(size, "little")


def _change_text(rng: Random, text: bytes, donor: bytes) -> bytes:
    def piece_of_donor(pattern: re.Pattern[bytes]) -> bytes:
        start, stop = _span(rng, pattern, donor)
        return donor[start:stop]

    def repeated(old: bytes) -> bytes:
        # Past the limits on holes, planes, ploidy and alleles.
        count = rng.choice([2, 2, 2, 3, 25, 130, 1100, 66_000 if rng.random() < 0.05 else 4])
        return old * min(count, 2**18 // max(len(old), 1) + 1)

    def new_keys(old: bytes) -> bytes:
        return b"".join(b"%bK%d" % (old[:1], n) for n in range(rng.choice([2, 40, 300]))) + old

    changes: list[tuple[int, re.Pattern[bytes], Callable[[bytes], bytes]]] = [
        (8, _NUMBER, lambda old: rng.choice(_NUMBERS)),
        (3, _NUMBER, lambda old: b"%d" % rng.randrange(10 ** rng.randint(1, 6))),
        (4, _TOKEN, lambda old: rng.choice(_WORDS)),
        (1, _TOKEN, lambda old: old + rng.choice(_WORDS)),
        (1, _TOKEN, repeated),
        (2, _ITEM, lambda old: rng.choice(_SEPARATORS) + old[1:]),
        (1, _ITEM, lambda old: rng.choice(_SEPARATORS) + old),
        (2, _ITEM, lambda old: b""),
        (3, _ITEM, repeated),
        (1, _FIELD, new_keys),
        (2, _FIELD, lambda old: old[:1] + piece_of_donor(_FIELD)[1:]),
        (1, _LINE, lambda old: old * rng.choice([0, 2, 3])),
        (1, _LINE, lambda old: old + piece_of_donor(_LINE)),
    ]
    if (luck := rng.random()) < 0.1:
        return _change_bytes(rng, text, donor)
    if luck < 0.13:
        return text[: -rng.randint(1, 6)]
    [(_, pattern, change)] = rng.choices(changes, [weight for weight, _, _ in changes])
    start, stop = _span(rng, pattern, text)
    old, new = text[start:stop], change(text[start:stop])
    # Everywhere, so that a block's template is learnt from the change and then matched.
    if luck < 0.25 and old and len(new) < 300:
        return text.replace(old, new, 100)
    return text[:start] + new + text[stop:]


def _span(rng: Random, pattern: re.Pattern[bytes], text: bytes) -> tuple[int, int]:
    found = pattern.search(text, rng.randint(0, len(text))) or pattern.search(text)
    return found.span() if found else (0, 0)


def _change_bytes(rng: Random, data: bytes, donor: bytes) -> bytes:
    at, size = rng.randint(0, max(len(data) - 1, 0)), rng.choice([1, 1, 2, 4, 4, 8])
    old = int.from_bytes(data[at : at + size], "little")
    match rng.randrange(12):
        case 0 | 1 | 2:
            new = packed(old ^ 1 << rng.randrange(8 * size), size)
        case 3 | 4 | 5:
            new = packed(near(rng, old), size)
        case 6 | 7:
            new, size = bytes([rng.choice(_TYPE_BYTES)]), 1
        case 8:
            new = b""
        case 9:
            new, size = rng.randbytes(size), 0
        case 10:
            start = rng.randint(0, len(donor))
            new = donor[start : start + rng.choice([4, 16, 200])]
        case _:
            new, size = b"", len(data)
    return data[:at] + new + data[at + size :]
