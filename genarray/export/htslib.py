"""What htslib does for an output: encoding BCF, and making an index."""

import os
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from signal import SIGPIPE
from tempfile import TemporaryFile
from typing import BinaryIO

from genarray.model.errors import GenarrayError

# In a process of its own, which works while the next records are made. Its messages are errors:
# htslib only warns when it drops a value that BCF cannot hold.
_ENCODER = """
import signal, sys, pysam
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
source = pysam.VariantFile("-")
with pysam.VariantFile("-", sys.argv[1], header=source.header) as target:
    for record in source:
        target.write(record)
"""
_HARMLESS = ("should be declared as", "Invalid tag name", "Invalid contig name")


def write_bcf(texts: Iterable[bytes], file: BinaryIO, compresses: bool) -> None:
    command = [sys.executable, "-P", "-c", _ENCODER, "wb" if compresses else "wbu"]
    with (
        TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=file, stderr=log) as encoder,
    ):
        assert encoder.stdin
        try:
            with suppress(BrokenPipeError), encoder.stdin as pipe:
                pipe.writelines(texts)
        except BaseException:
            encoder.kill()  # or it would end the file as if it were whole
            raise
        if encoder.wait() == -SIGPIPE:
            raise BrokenPipeError
        log.seek(0)
        messages = [line.strip() for line in log if not any(each in line for each in _HARMLESS)]
    if encoder.returncode or messages:
        cause = next((line for line in messages if line.startswith("[")), "".join(messages[-1:]))
        raise GenarrayError(f"cannot write BCF; write VCF instead: {cause}")


def write_index(path: str, is_bcf: bool) -> None:
    """A .tbi if that can hold the file, else a .csi."""
    import pysam.bcftools
    import pysam.utils

    for suffix in (".tbi", ".csi"):
        with suppress(FileNotFoundError):
            os.remove(path + suffix)
    for flag in ["--csi"] if is_bcf else ["--tbi", "--csi"]:
        with suppress(pysam.utils.SamtoolsError):
            pysam.bcftools.index(flag, "--", os.path.abspath(path))
            return
    raise GenarrayError(f"{path} is written, but cannot be indexed; bcftools index tells why")
