"""What htslib does for an output: encoding BCF, and making an index."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from gzip import GzipFile
from io import BufferedReader, FileIO
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Self

from genarray.core.errors import GenarrayError

# In a process of its own, which works while the next records are made. Its messages are errors:
# htslib only warns when it drops a value that BCF cannot hold.
_ENCODER = """
import os, socket, pysam.bcftools
control = socket.socket(fileno=0)
while pipes := socket.recv_fds(control, 1, 2)[1]:
    source, target = (f"/dev/fd/{each}" for each in pipes)
    pysam.bcftools.view("--no-version", "-Ou", "-o", target, source, catch_stdout=False)
    for each in pipes:
        os.close(each)
    control.send(b".")
"""
_HARMLESS = ("should be declared as", "Invalid tag name", "Invalid contig name")
_CHUNK_BYTES = 2**18
_BCF_MAGIC_BYTES = 5


class BcfEncoder:
    """One process, which turns any number of VCFs into uncompressed BCF, one after another."""

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._log = stack.enter_context(TemporaryFile("w+", errors="replace"))
            scratch = stack.enter_context(TemporaryDirectory())  # for a file that pysam may leave
            self._control, theirs = map(stack.enter_context, socket.socketpair())
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _ENCODER],
                stdin=theirs.fileno(),
                stdout=DEVNULL,
                stderr=self._log,
                env=os.environ | {"TMPDIR": scratch},
            )
            stack.enter_context(self._process)
            stack.callback(self._process.kill)
            theirs.close()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def encode(
        self,
        texts: Iterable[bytes],
        consume: Callable[[Iterator[bytes]], object],
        keeps_header: bool = True,
    ) -> None:
        """The texts begin with a header. `consume` gets the BCF, on another thread."""
        (source, text_end), (bcf_end, target) = os.pipe(), os.pipe()
        with suppress(ConnectionError):  # its log tells why it has gone
            socket.send_fds(self._control, [b"."], [source, target])
        os.close(source)
        os.close(target)

        def copy() -> None:
            try:
                with BufferedReader(FileIO(bcf_end), _CHUNK_BYTES) as pipe:
                    # Some versions of htslib wrap uncompressed BCF in BGZF's blocks.
                    bcf = GzipFile(fileobj=pipe) if pipe.peek(1)[:1] == b"\x1f" else pipe
                    if not keeps_header:
                        bcf.read(int.from_bytes(bcf.read(_BCF_MAGIC_BYTES + 4)[-4:], "little"))
                    consume(iter(partial(bcf.read, _CHUNK_BYTES), b""))
            except EOFError:
                pass  # it has died, and its log tells why
            except BaseException:
                self._process.kill()
                raise

        with ThreadPoolExecutor(1) as pool:
            copying = pool.submit(copy)
            with suppress(BrokenPipeError), open(text_end, "wb") as pipe:
                try:
                    pipe.writelines(texts)
                except BrokenPipeError:
                    raise
                except BaseException:
                    self._process.kill()  # or it would end the file as if it were whole
                    with suppress(BrokenPipeError):
                        pipe.close()
                    raise
            copying.result()
        self._check()

    def _check(self) -> None:
        is_done = False
        with suppress(ConnectionError):
            is_done = bool(self._control.recv(1))
        if not is_done:
            self._process.wait()
        self._log.seek(0)
        messages = [line.strip() for line in self._log if not any(h in line for h in _HARMLESS)]
        if messages or not is_done:
            cause = next((each for each in messages if each[:1] == "["), "".join(messages[-1:]))
            raise GenarrayError(f"cannot write BCF; write VCF instead: {cause}")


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
