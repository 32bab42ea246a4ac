"""Writes the files that a load needs, and runs the command."""

import gzip
import json
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import pysam
import pysam.bcftools

FORMS = ("plain", "gzip", "bgzf", "tbi", "csi")
BCF_FORMS = ("raw", "bgzf", "csi")
FULL_BLOCK = 0xFF00


def bgzf_block(data):
    deflater = zlib.compressobj(wbits=-15)
    body = deflater.compress(data) + deflater.flush()
    header = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(body) + 25)
    return header + body + struct.pack("<II", zlib.crc32(data), len(data))


def bgzf(data, block_size=FULL_BLOCK):
    """Cuts every `block_size` bytes, whatever the lines, and ends with the empty block."""
    pieces = [data[start : start + block_size] for start in range(0, len(data), block_size)]
    return b"".join(bgzf_block(piece) for piece in [*pieces, b""])


def write_vcf(path, text, form="plain", block_size=FULL_BLOCK):
    """Writes `text` in one of FORMS. Returns the path, which gains `.gz` if it needs to."""
    if form not in FORMS:
        raise ValueError(f"{form!r} is not one of {FORMS}")
    path, data = Path(path), text.encode()
    if form != "plain":
        data = gzip.compress(data, mtime=0) if form == "gzip" else bgzf(data, block_size)
        if path.suffix != ".gz":
            path = path.with_name(path.name + ".gz")
    path.write_bytes(data)
    if form in ("tbi", "csi"):
        pysam.tabix_index(str(path), preset="vcf", csi=form == "csi", force=True)
    return path


def write_bcf(path, text, form="csi", block_size=FULL_BLOCK):
    """Has htslib encode `text`, and writes it in one of BCF_FORMS."""
    path = Path(path)
    source = write_vcf(path.with_suffix(".source.vcf"), text)
    pysam.bcftools.view("--no-version", "-Ob", "-o", str(path), str(source), catch_stdout=False)
    data = gzip.decompress(path.read_bytes())
    path.write_bytes(data if form == "raw" else bgzf(data, block_size))
    if form == "csi":
        pysam.bcftools.index("-f", str(path))
    return path


def text_of_bcf(path):
    with pysam.VariantFile(path) as file:
        return str(file.header) + "".join(map(str, file))


def samples_of(path):
    """The names in a file's header; a file without samples is named after itself."""
    with open(path, "rb") as file:
        compressed = file.read(2) == b"\x1f\x8b"
    with (gzip.open if compressed else open)(path, "rb") as lines:
        header = next(line for line in lines if line.startswith(b"#CHROM")).decode()
    return header.rstrip("\r\n").split("\t")[9:] or [Path(path).name.split(".")[0]]


def callset_mapping(files, rows=None):
    """A sample that occurs in several files is one callset with `filenames`."""
    found = {}
    for path in files:
        for index, sample in enumerate(samples_of(path)):
            found.setdefault(sample, (index, []))[1].append(str(Path(path).absolute()))
    rows = range(len(found)) if rows is None else rows
    callsets = {}
    for row, (sample, (index, paths)) in zip(rows, found.items(), strict=True):
        source = {"filename": paths[0]} if len(paths) == 1 else {"filenames": paths}
        callsets[sample] = {"row_idx": row, "idx_in_file": index, **source}
    return {"callsets": callsets}


def vid_mapping(contigs, fields=None):
    offset, placed = 0, {}
    for name, length in contigs.items():
        placed[name] = {"length": length, "tiledb_column_offset": offset}
        offset += length
    if fields is None:
        return {"contigs": placed, "fields": {}, "keep_unlisted_fields": True}
    return {"contigs": placed, "fields": fields}


def write_loader(
    folder,
    files,
    contigs,
    begins=(0,),
    *,
    shared_array=True,
    array="calls",
    axis="column",
    rows=None,
    fields=None,
    workspace=None,
    **loader_keys,
):
    """Writes loader.json, vid.json and callsets.json into `folder`; returns the loader's path.

    contigs: name to length, laid end to end from column 0.
    begins: each partition's first column, or `{contig: pos}`; with the axis "row", its first row.
    rows: the row of each sample, in order of first appearance in `files`. Default: 0, 1, ...
    fields: the vid's fields. Default: keep whatever the files have.
    workspace: default `folder/workspace`. It is not created.
    """
    folder = Path(folder).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    partitions = [
        {
            "begin": begin,
            "workspace": str(workspace or folder / "workspace"),
            "array": array if shared_array else f"{array}{rank}",
        }
        for rank, begin in enumerate(begins)
    ]
    loader = {
        f"{axis}_partitions": partitions,
        "vid_mapping_file": str(folder / "vid.json"),
        "callset_mapping_file": str(folder / "callsets.json"),
        **loader_keys,
    }
    for name, content in [
        ("vid.json", vid_mapping(contigs, fields)),
        ("callsets.json", callset_mapping(files, rows)),
        ("loader.json", loader),
    ]:
        (folder / name).write_text(json.dumps(content, indent=2) + "\n")
    return folder / "loader.json"


def run_genarray(*args, cwd=None, env=None):
    """Runs the installed command and captures its text. `env` adds to the environment."""
    return subprocess.run(
        [Path(sys.executable).with_name("genarray"), *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


def reference_of(paths):
    """With the bases that the records state, and A for the others."""
    bases = {}
    for path in paths:
        with pysam.VariantFile(path) as file:
            for record in file:
                text = bases.setdefault(record.contig, bytearray())
                text += b"A" * (record.stop + 99 - len(text))
                text[record.start : record.start + len(record.ref)] = record.ref.encode()
    return {name: text.decode() for name, text in bases.items()}
