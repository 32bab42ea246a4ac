"""What only BCF can have. The property tests compare it with text."""

import re
import struct

import pysam
import pytest
from support.files import bgzf, write_bcf, write_vcf
from support.small_cohort import gvcf, header, variant

import genarray


def add(folder, *paths):
    genarray.add_files(folder / "store", paths)
    return genarray.open(folder / "store")


def parts_of(folder, text):
    data = write_bcf(folder / "draft.bcf", text, "raw").read_bytes()
    stop = 9 + int.from_bytes(data[5:9], "little")
    return data[9:stop], data[stop:]


def joined(folder, head, body):
    path = folder / "in.bcf"
    path.write_bytes(bgzf(b"BCF\2\2" + struct.pack("<I", len(head)) + head + body))
    return path


def test_blocks_are_stored_as_they_are_from_text(tmp_path):
    text = add(tmp_path / "text", write_vcf(tmp_path / "in.vcf", gvcf("A"))).info()
    binary = add(tmp_path / "binary", write_bcf(tmp_path / "in.bcf", gvcf("A"))).info()
    assert sorted(uri.rpartition("/")[2] for uri in binary["arrays"]) == ["blocks", "calls"]
    assert binary["bytes"] == pytest.approx(text["bytes"], rel=0.02)


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda head: re.sub(rb",IDX=\d+", b"", head),
        lambda head: b"\n".join([*head.split(b"\n")[-3::-1], *head.split(b"\n")[-2:]]),
    ],
    ids=["no IDX", "reversed"],
)
def test_the_header_s_numbering(tmp_path, rewrite):
    head, body = parts_of(tmp_path, gvcf("A"))
    found = add(tmp_path / "binary", joined(tmp_path, rewrite(head), body)).calls("chr1")
    expected = add(tmp_path, write_vcf(tmp_path / "in.vcf", gvcf("A"))).calls("chr1")
    assert found.to_pylist() == expected.to_pylist()


def test_floats_keep_all_their_bits_even_as_another_file_s_text(tmp_path):
    line = (
        variant("chr1", 5).replace("MQ=59.5", "MQ=0.123456789").replace("\t50\t", "\t1.0000001\t")
    )
    path = write_bcf(tmp_path / "in.bcf", header("A") + line)
    [record] = pysam.VariantFile(path)
    [call] = add(tmp_path / "alone", path).calls().to_pylist()
    assert (call["qual"], call["INFO/MQ"]) == (record.qual, record.info["MQ"])

    as_text = re.sub("(MQ|AD|GQ)(,Number=.),Type=\\w+", "\\1\\2,Type=String", header("B"))
    [call] = add(tmp_path, path, write_vcf(tmp_path / "B.vcf", as_text)).calls().to_pylist()
    assert (call["INFO/MQ"], call["FORMAT/AD"]) == ("0.12345679", ["13", "7", "0"])


def test_a_64_bit_integer(tmp_path):
    head, body = parts_of(tmp_path, header("A") + variant("chr1", 5))
    assert body.endswith(b"\x11\x63")
    body = body[:-2] + b"\x14" + struct.pack("<q", -(2**40))
    body = body[:4] + struct.pack("<I", struct.unpack_from("<I", body, 4)[0] + 7) + body[8:]
    calls = add(tmp_path, joined(tmp_path, head, body)).calls()
    assert calls["FORMAT/GQ"].to_pylist() == [-(2**40)]


def replaced(at, data):
    return lambda body: body[:at] + data + body[at + len(data) :]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda body: body[:-3], ", record 2: at chr1:9: the last record is cut off"),
        (lambda body: body[len(body) // 2 :] + body, ", record 2: at chr1:5: position 5 follows 9"),
        (replaced(0, b"\xff\xff\xff\x7f"), ".*corrupt, or longer than 256 MiB"),
        (replaced(8, b"\x07"), ", record 1: the header has no contig numbered 7"),
        (replaced(24, b"\x09"), ", record 1: at chr1:5: the record is corrupt"),
        (replaced(28, b"\x02"), ".*has 2 samples, but the header names 1"),
        (lambda body: body.replace(b"\x21\x02\x04", b"\x21\x02\x08"), ".*A: GT calls allele 3"),
        (lambda body: body.replace(b"<NON_", b"<N\tN_"), ".*holds a tab"),
    ],
)
def test_damage(tmp_path, damage, message):
    head, body = parts_of(tmp_path, header("A") + variant("chr1", 5) + variant("chr1", 9))
    with pytest.raises(genarray.InputError, match=f"in.bcf{message}"):
        add(tmp_path, joined(tmp_path, head, damage(body)))
