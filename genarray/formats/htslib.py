"""What htslib does for an output: encoding BCF, and making an index."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from gzip import GzipFile
from io import BufferedReader
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory, TemporaryFile

from genarray.core.errors import GenarrayError

# In a process of its own, which works while the next records are made. Its messages are errors:
# htslib only warns when it drops a value that BCF cannot hold.
_ENCODER = """
import os, pysam.bcftools
target = f"/dev/fd/{os.dup(1)}"
pysam.bcftools.view("--no-version", "-Ou", "-o", target, "-", catch_stdout=False)
"""
_HARMLESS = ("should be declared as", "Invalid tag name", "Invalid contig name")
_CHUNK_BYTES = 2**18


def encode_bcf(texts: Iterable[bytes], consume: Callable[[Iterator[bytes]], object]) -> None:
    """The texts are a VCF. `consume` gets it as uncompressed BCF, on another thread."""
    command = [sys.executable, "-P", "-c", _ENCODER]
    with (
        TemporaryFile("w+", errors="replace") as log,
        TemporaryDirectory() as scratch,  # for the file that pysam leaves if it is killed
        subprocess.Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=log, env=os.environ | {"TMPDIR": scratch}
        ) as encoder,
        ThreadPoolExecutor(1) as pool,
    ):
        assert encoder.stdin
        assert isinstance(encoder.stdout, BufferedReader)
        copying = pool.submit(_hand_over, encoder.stdout, consume)
        copying.add_done_callback(lambda done: encoder.kill() if done.exception() else None)
        with suppress(BrokenPipeError), encoder.stdin as pipe:
            try:
                pipe.writelines(texts)
            except BrokenPipeError:
                raise
            except BaseException:
                encoder.kill()  # or it would end the file as if it were whole
                with suppress(BrokenPipeError):
                    pipe.close()
                raise
        copying.result()
        encoder.wait()
        log.seek(0)
        messages = [line.strip() for line in log if not any(each in line for each in _HARMLESS)]
    if encoder.returncode or messages:
        cause = next((line for line in messages if line.startswith("[")), "".join(messages[-1:]))
        raise GenarrayError(f"cannot write BCF; write VCF instead: {cause}")


def _hand_over(pipe: BufferedReader, consume: Callable[[Iterator[bytes]], object]) -> None:
    with suppress(EOFError):  # the encoder has died, and its log tells why
        # Some versions of htslib wrap uncompressed BCF in BGZF's blocks.
        bcf = GzipFile(fileobj=pipe) if pipe.peek(1)[:1] == b"\x1f" else pipe
        consume(iter(partial(bcf.read, _CHUNK_BYTES), b""))


def write_index(path: str, is_bcf: bool) -> bool:
    """A .tbi if that can hold the file, else a .csi. Returns False if neither can."""
    import pysam

    index = partial(pysam.tabix_index, path, force=True, preset="vcf")
    verbosity = pysam.set_verbosity(0)  # a first attempt that fails is no news
    pool = ThreadPoolExecutor(1)  # so that this thread can answer a signal meanwhile
    try:
        for suffix in [".csi"] if is_bcf else [".tbi", ".csi"]:
            with suppress(OSError):
                pool.submit(index, csi=suffix == ".csi").result()
                return True
            Path(path + suffix).unlink(missing_ok=True)  # htslib leaves what it had written
        return False
    finally:
        pool.shutdown(wait=False)
        pysam.set_verbosity(verbosity)
