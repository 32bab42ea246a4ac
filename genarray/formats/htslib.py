"""What htslib does for an output: encoding BCF, and making an index."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from subprocess import PIPE
from tempfile import TemporaryFile
from typing import BinaryIO

from genarray.core.errors import GenarrayError

# In a process of its own, which works while the next records are made. Its messages are errors:
# htslib only warns when it drops a value that BCF cannot hold.
_ENCODER = """
import os, sys, pysam.bcftools
target = f"/dev/fd/{os.dup(1)}"
pysam.bcftools.view("--no-version", sys.argv[1], "-o", target, "-", catch_stdout=False)
"""
_HARMLESS = ("should be declared as", "Invalid tag name", "Invalid contig name")


def write_bcf(texts: Iterable[bytes], file: BinaryIO, compresses: bool) -> None:
    command = [sys.executable, "-P", "-c", _ENCODER, "-Ob" if compresses else "-Ou"]
    with (
        TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=log) as encoder,
        ThreadPoolExecutor(1) as pool,
    ):
        assert encoder.stdin
        assert encoder.stdout
        copying = pool.submit(shutil.copyfileobj, encoder.stdout, file)
        copying.add_done_callback(lambda done: encoder.kill() if done.exception() else None)
        with suppress(BrokenPipeError), encoder.stdin as pipe:
            try:
                pipe.writelines(texts)
            except BrokenPipeError:
                raise
            except BaseException:
                encoder.kill()  # or it would end the file as if it were whole
                raise
        copying.result()
        encoder.wait()
        log.seek(0)
        messages = [line.strip() for line in log if not any(each in line for each in _HARMLESS)]
    if encoder.returncode or messages:
        cause = next((line for line in messages if line.startswith("[")), "".join(messages[-1:]))
        raise GenarrayError(f"cannot write BCF; write VCF instead: {cause}")


def write_index(path: str, is_bcf: bool) -> None:
    """A .tbi if that can hold the file, else a .csi."""
    import pysam.bcftools
    import pysam.utils

    _remove_indexes(path)
    verbosity = pysam.set_verbosity(0)  # a first attempt that fails is no news
    try:
        for flag in ["--csi"] if is_bcf else ["--tbi", "--csi"]:
            with suppress(pysam.utils.SamtoolsError):
                pysam.bcftools.index(flag, "--", os.path.abspath(path))
                return
            _remove_indexes(path)  # htslib leaves what it had written
    finally:
        pysam.set_verbosity(verbosity)
    raise GenarrayError(f"{path} is written, but cannot be indexed; bcftools index tells why")


def _remove_indexes(path: str) -> None:
    for suffix in (".tbi", ".csi"):
        with suppress(FileNotFoundError):
            os.remove(path + suffix)
