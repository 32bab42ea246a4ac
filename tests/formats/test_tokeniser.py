"""Text becomes the values that plain Python reads in it, or a message that names the fault."""

import math
import random

import numpy as np
import pytest
from support.files import FORMS, write_loader, write_vcf

import genarray
from genarray.formats import files
from genarray.runtime.tuning import Tuning

HEADER = """\
##fileformat=VCFv4.4
##contig=<ID=1,length=100000>
##INFO=<ID=N,Number=.,Type=Integer,Description="a, \\"b\\" and c=d">
##INFO=<ID=X,Number=.,Type=Float,Description="">
##INFO=<ID=ONE,Number=1,Type=Integer,Description="">
##INFO=<ID=DB,Number=0,Type=Flag,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">
##FORMAT=<ID=PL,Number=G,Type=Integer,Description="">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tS
"""
FIRST_LINE = HEADER.count("\n") + 1


def line(pos=10, ref="A", alt="C", qual=".", info=".", keys="GT", call="0/1"):
    return f"1\t{pos}\t.\t{ref}\t{alt}\t{qual}\t.\t{info}\t{keys}\t{call}\n"


def block(pos, end, call="0/0:7:0,3,40"):
    return line(pos, alt="<NON_REF>", info=f"END={end}", keys="GT:DP:PL", call=call)


def load(folder, text, form="plain", name="in.vcf"):
    genarray.add_files(folder / "store", [write_vcf(folder / name, text, form)])
    return genarray.open(folder / "store")


def column(store, name, **query):
    return store.calls(fields=[name] if "/" in name else [], **query)[name].to_pylist()


def test_integers_of_every_width(tmp_path):
    edges = [2**bits + step for bits in (7, 15, 31, 62) for step in (-3, -2, -1, 0, 1)]
    numbers = [0, 1, 2, 3, 2**63 - 1, *edges, *(10**n + d for n in range(18) for d in (-1, 0))]
    numbers += [-number for number in numbers if number < 2**63 - 1]
    # Alone, each would get the narrowest type; together, the type must widen as they arrive.
    lines = [line(pos, info=f"N={n},.,{n:+04}") for pos, n in enumerate(numbers, 1)]
    assert column(load(tmp_path, HEADER + "".join(lines)), "INFO/N") == [
        [n, None, n] for n in numbers
    ]


@pytest.mark.parametrize("number", [-129, -127, -126, 127, 128, 32768, -32767, 2**31, -(2**31)])
def test_a_type_at_its_edge(tmp_path, number):
    store = load(tmp_path, HEADER + block(1, 9, f"0/0:{number}") + line(keys="DP", call=number))
    assert column(store, "FORMAT/DP") == [number, number]


def test_floats_are_rounded_as_python_rounds_them(tmp_path):
    rng = random.Random(1)
    texts = ["0", "-0.0", "1.", ".5", "-.25", "+3", "1e3", "1E-50", "1e50", "Inf", "-infinity"]
    texts += [
        f"{rng.uniform(-1, 1) * 10 ** rng.randint(0, 12):.{rng.randint(0, 14)}f}"
        for _ in range(2000)
    ]
    store = load(tmp_path, HEADER + line(info=f"X={','.join(texts)},.,NaN"))
    *got, missing, nan = column(store, "INFO/X")[0]
    with np.errstate(over="ignore"):
        assert got == [float(np.float32(float(text))) for text in texts]
    assert missing is None
    assert math.isnan(nan)


def test_genotypes_as_written(tmp_path):
    alts = ",".join("C" * n for n in range(1, 301))
    texts = ["0", ".", "./.", "0|1", "|0/1", "/1|0", "0/1|2", "300|30/.", "31/9", "0/" * 70 + "1"]
    store = load(
        tmp_path, HEADER + "".join(line(n, alt=alts, call=t) for n, t in enumerate(texts, 1))
    )
    assert column(store, "FORMAT/GT") == texts
    assert column(store, "phased") == [text == "0|1" for text in texts]
    assert store.genotypes("1:8").gt.tolist() == [[[300, 30, -1]]]


def test_surprises_are_kept(tmp_path):
    text = (
        HEADER + line(1, info="ONE=1,2;NEW=a,b;BARE;DB=0") + line(2, info="ONE=3;ONE=3;N=1;N=2;DB")
    )
    with pytest.warns(genarray.GenarrayWarning) as caught:
        store = load(tmp_path, text + block(3, 9, "0/0:4,5"))
    assert "INFO/BARE, INFO/NEW" in str(caught[0].message)
    assert "INFO/ONE" in str(caught[1].message)
    assert column(store, "INFO/ONE") == [[1, 2], [3], None]
    assert column(store, "INFO/N") == [None, [1, 2], None]
    assert column(store, "INFO/NEW") == ["a,b", None, None]
    assert column(store, "INFO/BARE") == [True, False, False]
    assert column(store, "INFO/DB") == ["0", "", None]
    assert column(store, "FORMAT/DP") == [None, None, [4, 5]]


@pytest.mark.parametrize("chunk_bytes", [50, 10**6])
def test_fractions_in_an_integer_field(tmp_path, chunk_bytes):
    lines = [
        block(1, 4),
        line(5, info="N=-3,.", keys="GT:DP", call="0/1:-2"),
        line(6, info="N=2,1e-1,4", keys="GT:DP", call="0/1:7.5"),
        block(7, 9, "0/0:.:0,3,40"),
    ]
    path = write_vcf(tmp_path / "in.vcf", HEADER + "".join(lines))
    with pytest.warns(genarray.GenarrayWarning, match="declared as Integer; kept as Float"):
        genarray.add_files(tmp_path / "store", [path], _tuning=Tuning(chunk_bytes=chunk_bytes))
    store = genarray.open(tmp_path / "store")
    assert column(store, "FORMAT/DP") == [7, -2, 7.5, None]
    assert column(store, "INFO/N") == [None, [-3, None], [2, pytest.approx(0.1), 4], None]


def test_samples_that_break_the_pattern_of_their_record(tmp_path):
    rng, samples = random.Random(3), [f"S{n}" for n in range(300)]

    def number():
        usual = str(rng.randrange(10 ** rng.randint(1, 4)))
        return rng.choice([".", "-5", "12345", "007", "+1"]) if rng.random() < 0.02 else usual

    def call():
        odd = rng.random() < 0.1
        gt = rng.choice(["./.", "1", "0/1/2", "10|2"] if odd else ["0/0", "0|1", "9/3"])
        pl = ",".join(number() for _ in range(rng.randint(1, 4) if rng.random() < 0.1 else 3))
        return [gt, number(), pl][: rng.randint(1, 3) if rng.random() < 0.05 else 3]

    records = [[call() for _ in samples] for _ in range(20)]
    alts = ",".join("C" * n for n in range(1, 11))
    lines = [
        line(pos, alt=alts, keys="GT:DP:PL", call="\t".join(map(":".join, record)))
        for pos, record in enumerate(records, 1)
    ]
    store = load(
        tmp_path, HEADER.replace("\tS\n", "\t" + "\t".join(samples) + "\n") + "".join(lines)
    )
    calls = [[*call, ".", "."] for record in records for call in record]
    lists = [[None if n == "." else int(n) for n in call[2].split(",")] for call in calls]
    assert column(store, "FORMAT/GT") == [call[0] for call in calls]
    assert column(store, "FORMAT/DP") == [None if c[1] == "." else int(c[1]) for c in calls]
    assert column(store, "FORMAT/PL") == [None if each == [None] else each for each in lists]


@pytest.mark.parametrize(
    ("types", "texts", "expected"),
    [
        (["Integer", "Float"], ["-3,.", "0.5"], [[-3.0, None], [0.5]]),
        (
            ["Integer", "Float", "String"],
            ["-3,.", "0.1", "x,y"],
            [["-3", None], ["0.1"], ["x", "y"]],
        ),
    ],
)
def test_loads_that_disagree_on_a_type(tmp_path, types, texts, expected):
    for vcf_type, text in zip(types, texts, strict=True):
        header = HEADER.replace("N,Number=.,Type=Integer", f"N,Number=.,Type={vcf_type}")
        header = header.replace("\tS\n", f"\t{vcf_type}\n")
        store = load(tmp_path, header + line(info=f"N={text}"), name=f"{vcf_type}.vcf")
    assert column(store, "INFO/N") == expected


def test_telomeres_and_an_end_past_the_contig(tmp_path):
    lines = [
        line(0, "N", ".[1:5["),
        block(1, 50),
        block(99_990, 100_020),
        line(100_001, "N", "]1:5]."),
    ]
    store = load(tmp_path, HEADER + "".join(lines))
    assert column(store, "pos") == [0, 1, 99_990, 100_001]
    assert column(store, "end") == [0, 50, 100_020, 100_001]
    assert store.genotypes().pos.tolist() == [0, 100_001]
    assert store.genotypes(positions=[("1", 1)]).evidence[-1, 0] == genarray.Evidence.REFERENCE


@pytest.mark.parametrize("seed", range(4))
def test_a_series_of_blocks_ends_wherever_it_must(tmp_path, seed):
    """At another contig, an overlap, an odd line, a partition's bound, and a chunk's end."""
    rng, lines, expected = random.Random(seed), [], []
    contigs = {"1": 10**8 + 3000, "11": 3000, "a_long_name_1": 10**13, "a_long_name_2": 10**7 + 999}
    for name, length in contigs.items():
        pos = max(length - 6000, 1)
        while pos <= length:
            end = pos + rng.randrange(20)
            numbers = [rng.randrange(10 ** rng.choice([1, 2, 3, 4] * 9 + [5, 9])) for _ in range(4)]
            gt = rng.choice(["0/0"] * 9 + ["./."])
            text = block(pos, end, "{}:{}:{},{},{}".format(gt, *numbers))
            lines.append(name + text[1:-1] + rng.choice(["\n"] * 20 + ["\r\n", "\n\n"]))
            expected.append((name, pos, end, gt, numbers[0], numbers[1:]))
            pos = rng.choice([end + 1] * 20 + [end + 5, end, pos])
    header = HEADER.replace("##contig=<ID=1,length=100000>\n", "")
    path = write_vcf(tmp_path / "in.vcf", header + "".join(lines))
    loader = write_loader(tmp_path, [path], contigs, (0, {"11": rng.randrange(1, 3000)}))
    report = genarray.load_files(loader, _tuning=Tuning(chunk_bytes=[10**6, 3000, 997, 150][seed]))
    keys = ["FORMAT/GT", "FORMAT/DP", "FORMAT/PL"]
    calls = genarray.open(loader).calls(fields=keys).select(["contig", "pos", "end", *keys])
    assert [tuple(call.values()) for call in calls.to_pylist()] == expected
    assert report.records == len(expected)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (block(95, 99), "95 follows 491"),
        (block("5x", 9), "POS must"),
        (block(10**6, 10**6), "past"),
    ],
)
def test_a_fault_after_a_series_of_blocks_is_located(tmp_path, bad, message):
    blocks = [block(pos, pos + 9) for pos in range(1, 500, 10)]
    with pytest.raises(genarray.InputError, match=f"in.vcf:{FIRST_LINE + 50}:.*{message}"):
        load(tmp_path, HEADER + "".join(blocks) + bad + block(10**6 + 1, 10**6 + 1))


def test_more_kinds_of_block_than_templates(tmp_path):
    calls = ["/".join("0" * (n % 90 + 1)) + f":{n}" for n in range(600)]
    store = load(tmp_path, HEADER + "".join(block(n + 1, n + 1, c) for n, c in enumerate(calls)))
    assert column(store, "FORMAT/DP") == list(range(600))
    assert column(store, "gt") == [[0] * (n % 90 + 1) for n in range(600)]


def test_a_cell_larger_than_the_read_buffers(tmp_path):
    store = load(tmp_path, HEADER + line(1) + line(2, alt="G" * 5_000_000) + line(3))
    assert [len(alts[0]) for alts in column(store, "alt")] == [1, 5_000_000, 1]


@pytest.mark.parametrize("form", ["plain", "gzip", "bgzf"])
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\n\n \t\r\n"),
        lambda text: text.rstrip("\n"),
    ],
    ids=["crlf", "bom", "blank lines", "no last line end"],
)
def test_files_as_editors_save_them(tmp_path, form, resave):
    store = load(tmp_path, resave(HEADER + block(1, 9) + line() + block(11, 20)), form)
    assert column(store, "end") == [9, 10, 20]
    assert column(store, "FORMAT/PL") == [[0, 3, 40], None, [0, 3, 40]]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (line(4), "position 4 follows 5"),
        (line(100_002), "past the contig's length of 100000"),
        (line("1e3"), "POS must be a whole number"),
        (line(call="0/2"), "sample S: GT calls allele '2', but ALT has only 1"),
        (block(10, 20, "0/2:7:0,3,40"), "GT calls allele '2'"),
        (line(call="0/"), "FORMAT/GT must hold a genotype, not '0/'"),
        (line(call="A/C"), "FORMAT/GT must hold a genotype"),
        (block(10, 20, "0/0:7x:0,3,40"), "FORMAT/DP must hold integers, not '7x'"),
        (line(info="END=10.5"), "INFO/END must hold integers, not '10.5'"),
        pytest.param(line(call="0/" * 1024 + "0"), "a ploidy above 1,024", id="ploidy"),
        pytest.param(line(alt="C," * 65_534 + "C"), "more than 65,534 ALT alleles", id="alleles"),
        (line(info="N=9223372036854775808"), "INFO/N must hold integers"),
        (line(info="X=1,5x"), "INFO/X must hold numbers, not '5x'"),
        (line(qual="high"), "QUAL must be a number, not 'high'"),
        (line(call="0/1:3"), "more fields than FORMAT names"),
        (line(keys="DP:DP", call="1:2"), "FORMAT names 'DP' twice"),
        (line(call="0/1\t0/1"), "more sample columns than the header's 1"),
        (line(alt="C,"), "ALT has an empty allele"),
        ("1\t10\t.\tA\tC\n", "fewer than 8 tab-separated columns"),
        ("1\t10\t.\tA\tC\t.\t.\t.\n", "no sample columns"),
        (line().replace("\t", " "), "expected tab-separated columns"),
        ("#CHROM\tPOS\n", "a header line stands among the records"),
    ],
)
def test_bad_records_are_located(tmp_path, bad, message):
    path = write_vcf(
        tmp_path / "in.vcf", HEADER + block(1, 4) + "\n" + block(5, 9) + bad + line(99)
    )
    loader = write_loader(tmp_path, [path], {"1": 100_000})
    with pytest.raises(genarray.InputError) as error:
        genarray.load_files(loader, _tuning=Tuning(chunk_bytes=50))
    assert f"in.vcf:{FIRST_LINE + 3}:" in str(error.value)
    assert message in str(error.value)
    assert genarray.open(tmp_path / "workspace").samples == []


@pytest.mark.parametrize(
    ("form", "damage", "message"),
    [
        ("plain", lambda data: data[:-9], "seems cut off"),
        ("plain", lambda data: data.replace(b"END=9\t", b"T=\xe9\t"), "not UTF-8"),
        ("plain", lambda data: b"", "no #CHROM line"),
        ("plain", lambda data: b"sample,path\n", "not a VCF: .* found 'sample,path'$"),
        ("plain", lambda data: b"A.g.vcf.gz\r\nB.g.vcf.gz\r\n", "with --file-list"),
        ("plain", lambda data: b"A\tA.bcf\tA.bcf.csi\n", "with --sample-name-map"),
        ("gzip", lambda data: data[:-9], "corrupt or cut off"),
        ("bgzf", lambda data: data[:-28], "lacks BGZF's end-of-file block"),
        ("bgzf", lambda data: data[:-36] + b"crc!" + data[-32:], "is corrupt"),
    ],
)
def test_damaged_files(tmp_path, form, damage, message):
    path = write_vcf(tmp_path / "in.vcf", HEADER + block(1, 9) + block(10, 20), form)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(genarray.InputError, match=message) as error:
        genarray.add_files(tmp_path / "store", [path])
    assert str(path) in str(error.value)


@pytest.mark.parametrize("form", ["tbi", "csi"])
def test_an_index_that_a_wildcard_brought_along(tmp_path, form):
    write_vcf(tmp_path / "in.vcf", HEADER + block(1, 9), form)
    with pytest.raises(genarray.InputError, match=rf"\.{form} is an index; give only the VCF"):
        genarray.add_files(tmp_path / "store", sorted(tmp_path.glob("in.*")))


@pytest.mark.parametrize("form", FORMS)
def test_a_line_past_the_limit(tmp_path, form, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_BYTES", 200_000)
    with pytest.raises(genarray.InputError, match="a line is longer than"):
        load(tmp_path, HEADER + line(alt="C" * 600_000), form)


@pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")
def test_mutated_text_loads_or_is_refused(tmp_path):
    rng, outcomes = random.Random(2), set()
    body = (
        block(1, 9) + line(info="N=1,-2;X=0.5;DB", keys="GT:PL", call="0|1:9,0,9") + block(11, 20)
    )
    for attempt in range(60):
        text = list(body)
        text[rng.randrange(len(text))] = rng.choice([*"\t\n:;,=./|-09<\0", ""])
        folder = tmp_path / str(attempt)
        folder.mkdir()
        try:
            store = load(folder, HEADER + "".join(text))
        except genarray.InputError:
            outcomes.add("refused")
        else:
            assert len(store.calls()) == 3
            assert len(store.genotypes()) <= 3
            outcomes.add("loaded")
    assert outcomes == {"loaded", "refused"}
