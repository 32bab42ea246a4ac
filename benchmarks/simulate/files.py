"""Writing headers, bgzipped and indexed VCFs, and the list of a cohort's files."""

import struct
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import deflate
import pysam
from numpy.typing import NDArray

NON_REF_LINE = '##ALT=<ID=NON_REF,Description="Any other allele">'

BGZF_MAGIC = bytes.fromhex("1f8b08040000000000ff060042430200")
BGZF_END = BGZF_MAGIC + bytes.fromhex("1b0003000000000000000000")
BGZF_BLOCK_BYTES = 0xFF00
BGZIP_LIBDEFLATE_LEVEL = 7


def sample_names(count: int) -> list[str]:
    return [f"S{number:05}" for number in range(count)]


def rows_of(*columns: NDArray[Any]) -> Iterator[tuple[Any, ...]]:
    """Python's own numbers, which format several times faster than numpy's."""
    return zip(*(column.tolist() for column in columns), strict=True)


def declare(kind: str, number: str, type_: str, keys: str) -> list[str]:
    """A header line for each of the space-separated keys."""
    return [
        f'##{kind}=<ID={key},Number={number},Type={type_},Description="{key}">'
        for key in keys.split()
    ]


def declare_filters(keys: str) -> list[str]:
    return [f'##FILTER=<ID={key},Description="{key}">' for key in keys.split()]


def header(meta: Iterable[str], contigs: Mapping[str, int], samples: list[str]) -> str:
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples]
    lines = [
        "##fileformat=VCFv4.2",
        *meta,
        *(f"##contig=<ID={name},length={length}>" for name, length in contigs.items()),
        "\t".join(columns),
    ]
    return "\n".join(lines) + "\n"


def write_vcf(path: Path, header_text: str, records: Iterable[str]) -> Path:
    # Stores are measured against these files. pysam's zlib would make them up to 10% larger than
    # bgzip's libdeflate does, and so flatter every store.
    path.parent.mkdir(parents=True, exist_ok=True)
    pending = bytearray()
    with path.open("wb") as out:
        for line in chain([header_text], records):
            pending += line.encode()
            while len(pending) > BGZF_BLOCK_BYTES:
                out.write(bgzf_block(pending[:BGZF_BLOCK_BYTES]))
                del pending[:BGZF_BLOCK_BYTES]
        out.write(bgzf_block(pending) + BGZF_END)
    pysam.tabix_index(str(path), preset="vcf", force=True)
    return path


def bgzf_block(text: bytearray) -> bytes:
    body = bytes(deflate.deflate_compress(text, BGZIP_LIBDEFLATE_LEVEL))
    body += struct.pack("<II", deflate.crc32(text), len(text))
    last_byte = len(BGZF_MAGIC) + 2 + len(body) - 1
    return BGZF_MAGIC + struct.pack("<H", last_byte) + body


def write_file_list(folder: Path, paths: list[Path]) -> list[Path]:
    (folder / "files.txt").write_text("".join(f"{path.resolve()}\n" for path in paths))
    return paths
