"""The tokeniser's byte classes, with this processor's vectors and without any."""

import ctypes
import random
import subprocess
from pathlib import Path

import pytest

import genarray

HEADER = Path(genarray.__file__).with_name("formats") / "parsing" / "vectors.h"
EXPORTS = """
uint64_t others(const char* p) { return non_digits_among(p, 64); }
uint64_t equals(const char* p, char wanted) { return equals_among(p, 64, wanted); }
"""


@pytest.mark.parametrize("flags", [[], ["-U__SSE2__"]], ids=["native", "portable"])
def test_each_byte_gets_its_own_bit(tmp_path, program, flags):
    library = tmp_path / "vectors.so"
    command = [program("cc"), "-O2", "-shared", "-fPIC", *flags, "-include", HEADER, "-o", library]
    subprocess.run([*command, "-xc", "-"], input=EXPORTS, text=True, check=True)
    compiled, draw = ctypes.CDLL(str(library)), random.Random(0)
    compiled.others.restype = compiled.equals.restype = ctypes.c_uint64
    for wanted in range(256):
        near = [wanted, wanted ^ 1, wanted ^ 128, *b"/09:", 0, 255, draw.randrange(256)]
        text = bytes(draw.choices(near, k=64))
        others = sum((byte not in b"0123456789") << at for at, byte in enumerate(text))
        assert compiled.others(text) == others
        equals = sum((byte == wanted) << at for at, byte in enumerate(text))
        assert compiled.equals(text, ctypes.c_char(wanted)) == equals
