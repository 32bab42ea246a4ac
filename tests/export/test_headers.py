"""An output's header fits its records, keeps the reference, and names no one else."""

import gzip
import json
import re

import pyarrow.parquet as pq
import pysam
import pytest
from support.examples import BASES, Example, output_of
from support.files import write_bcf, write_vcf
from support.repeats import write_fasta

import genarray
from genarray.cli.main import main
from genarray.core.names import NameFinder
from genarray.ingest import plan

DECLARED = """\
##INFO=<ID=END,Number=1,Type=Integer,Description="">
##INFO=<ID=SVLEN,Number=.,Type=Integer,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
"""
CONTIG = '##contig=<ID=c,length=40,assembly=b38,species="Homo sapiens, L.">'


def text_of(samples, records, version="4.2", lines=(CONTIG,)):
    """A record is `POS ALT INFO FORMAT CALL...`."""
    rows = [f"#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {samples}".split()]
    for pos, alt, *rest in map(str.split, records):
        rows.append(["c", pos, ".", BASES[int(pos) - 1], alt, ".", ".", *rest])
    meta = [f"##fileformat=VCFv{version}", *lines, *DECLARED.splitlines()]
    return "\n".join([*meta, *map("\t".join, rows), ""])


def add(folder, samples, *arguments, **keywords):
    path = write_vcf(folder / f"{samples}.vcf", text_of(samples, *arguments, **keywords))
    genarray.add_files(folder / "store", [path])


def sample_files(folder):
    [made] = genarray.open(folder / "store").export("samples", folder / "samples")
    return {p.name[:-7]: gzip.decompress(p.read_bytes()).decode() for p in made.glob("*.gz")}


def merged_outputs(folder, **query):
    store, fasta = folder / "store", write_fasta(folder / "ref.fa", {"c": BASES})
    query |= {"workspace": str(store), "reference_genome": str(fasta), "scan_full": True}
    (folder / "q.json").write_text(json.dumps(query | {"produce_GT_field": True}))
    yield output_of(folder, "view", store)
    yield output_of(folder, "view", store, "--gvcf", "-f", fasta)
    yield output_of(folder, "query", "-j", folder / "q.json", "--produce-Broad-GVCF")


def column(text, number):
    return [line.split("\t")[number] for line in text.splitlines() if line[0] != "#"]


@pytest.mark.parametrize(
    ("version", "stated", "expected"),
    [("4.4", "4.4", "0|1 1 0/1 |0/1 /0|1 /1"), ("4.1", "4.2", "0|1 1 0/1 0/1 0|1 1")],
)
def test_a_first_phase_mark_needs_its_version(tmp_path, version, stated, expected):
    calls = ["|0|1", "|1", "/0/1", "|0/1", "/0|1", "/1"]
    add(tmp_path, "old", ["1 T . GT 0/1"])
    add(tmp_path, "new", [f"{n} TT . GT {gt}" for n, gt in enumerate(calls, 1)], version)
    (template := tmp_path / "template.vcf").write_text("##fileformat=VCFv4.1\n")
    *viewed, queried = merged_outputs(tmp_path, vcf_header_filename=str(template))
    assert queried.startswith(f"##fileformat=VCFv{min(stated, '4.3')}\n")
    assert [gt[0] for gt in column(queried, -1)] == list("010001")
    for text in viewed:
        assert text.startswith(f"##fileformat=VCFv{stated}\n")
        assert re.sub("2", "1", " ".join(column(text, -1))) == expected
    assert column(sample_files(tmp_path)["new"], -1) == expected.split()
    assert output_of(tmp_path, "view", tmp_path / "store", "-s", "old").startswith(
        "##fileformat=VCFv4.2"
    )
    bcf = tmp_path / "out.bcf"
    assert main(["view", str(tmp_path / "store"), "-snew", "-o", str(bcf)]) == 0
    with pysam.VariantFile(bcf) as file:
        assert [str(record).split()[-1] for record in file] == expected.split()


@pytest.mark.parametrize(
    ("version", "number", "keys"), [("4.3", ".", "GT:LAD:LAA"), ("4.5", "LR", "GT:LAA:LAD")]
)
def test_local_alleles_are_declared_as_the_version_has_them(tmp_path, version, number, keys):
    lines = [CONTIG, f'##FORMAT=<ID=LAD,Number={number},Type=Integer,Description="">']
    lines.append('##FORMAT=<ID=LAA,Number=.,Type=Integer,Description="">')
    add(tmp_path, "A", ["8 C,G . GT:LAA:LAD 0/2:2:3,4"], version, lines)
    for text in [*merged_outputs(tmp_path)][:2]:
        assert text.startswith(f"##fileformat=VCFv{version}\n")
        assert f"##FORMAT=<ID=LAD,Number={number}," in text
        assert column(text, 8) == [keys]


@pytest.mark.parametrize("is_recorded", [True, False], ids=["now", "in an earlier store"])
def test_the_reference_and_the_contigs_attributes_stay(tmp_path, monkeypatch, is_recorded):
    if not is_recorded:
        monkeypatch.setattr(plan, "stated_details", lambda *_: {})
        monkeypatch.setattr("genarray.formats.vcf.header.version_of", lambda _: "")
    lines = ["##reference=file:///genomes/b38.fa", CONTIG]
    bcf = write_bcf(tmp_path / "a.bcf", text_of("A", ["8 C . GT 0/1"], lines=lines))
    genarray.add_files(tmp_path / "store", [bcf])
    add(tmp_path, "B", ["8 G . GT 0/1"], lines=["##contig=<ID=c,length=40>"])
    monkeypatch.undo()
    genarray.compact(tmp_path / "store")
    texts = [*merged_outputs(tmp_path)]
    genarray.build_catalog(tmp_path / "store", tmp_path / "ref.fa")
    genarray.open(tmp_path / "store").write_sites(tmp_path / "sites.vcf")
    for text in [*texts, (tmp_path / "sites.vcf").read_text()]:
        assert re.findall("##(?:reference|contig).*", text) == lines


def test_a_cut_block_does_not_keep_its_len(tmp_path):
    lines = [CONTIG, '##FORMAT=<ID=LEN,Number=1,Type=Integer,Description="">']
    add(tmp_path, "A", ["1 <*> . GT:LEN 0/0:20"], "4.5", lines)
    add(tmp_path, "B", ["8 C . GT 0/1"])
    (path := tmp_path / "out.vcf").write_text([*merged_outputs(tmp_path)][1])
    with pysam.VariantFile(path) as file:
        assert [(record.pos, record.stop) for record in file] == [(1, 7), (8, 8), (9, 20)]


def test_no_end_is_invented(tmp_path):
    records = ["8 <DEL> SVLEN=-20", "9 <INS> END=9", "10 <TRA> END=3", "11 <DEL> END=15"]
    add(tmp_path, "A", [f"{each} GT 0/1" for each in records])
    add(tmp_path, "B", ["8 <DEL> SVLEN=-20 GT 1/1"])
    for text in [*merged_outputs(tmp_path)][:2]:
        infos = [info.split("AC=")[0] for info in column(text, 7)[:4]]
        assert infos == ["SVLEN=-20;", "END=9;", "", "END=15;"]
    genarray.build_catalog(tmp_path / "store", tmp_path / "ref.fa")
    genarray.open(tmp_path / "store").write_sites(tmp_path / "sites.vcf")
    assert column((tmp_path / "sites.vcf").read_text(), 7) == ["SVLEN=20", ".", ".", "END=15"]


def personal_lines(name):
    return [
        f"##reference=/work/{name}/b38.fa",
        f'##GATKCommandLine=<ID=HaplotypeCaller,CommandLine="-I {name.lower()}_L1.bam">',
        "##cmdline=call /data/ward7/bed12.bam",
        f"##SAMPLE=<ID={name},Sex=F>",
        f"##PEDIGREE=<Child={name},Mother=NotStored>",
        "##normal_sample=NotStored",
        "##bcftools_viewCommand=view -s ^Gone,Other",
        f'##FILTER=<ID=Low,Description="Low in {name}">',
        f"##contig=<ID=c,length=40,URL=file:///{name}/b38.fa,assembly=b38>",
        "##source=Caller",
    ]


def test_a_header_gives_no_name_away(tmp_path):
    for names in "Kept", "NA12878", "Gone", "Other Twin":
        calls = " 0/1" * len(names.split())
        add(tmp_path, names, [f"8 C . GT{calls}"], lines=personal_lines(names.split()[0]))
    genarray.rename_sample(tmp_path / "store", "NA12878", "P1")
    genarray.remove_samples(tmp_path / "store", "Gone")
    files = sample_files(tmp_path)
    own = personal_lines("Kept")
    assert files["Kept"] == text_of("Kept", ["8 C . GT 0/1"], lines=own[:4] + own[7:])
    bare = '##FILTER=<ID=Low,Description="">', "##contig=<ID=c,length=40,assembly=b38>", own[-1]
    for name in "P1", "Twin":
        assert files[name] == text_of(name, ["8 C . GT 0/1"], lines=bare)


def test_names_are_found_in_paths_and_not_in_other_words():
    finder = NameFinder(["NA12878", "sample1", "Kim", "S2", "A", "20"])
    assert finder.found_in("-I /x/tumourNA12878b.bam,kim_L1 s2") == {"na12878", "kim", "s2"}
    assert finder.found_in("A skim of sample10 and hs2 at 20") == set()


def test_view_repeats_no_former_name(tmp_path):
    add(tmp_path, "NA12878", ["8 C . GT 0/1"], lines=personal_lines("NA12878"))
    genarray.rename_sample(tmp_path / "store", "NA12878", "P1")
    for text in merged_outputs(tmp_path):
        assert "na12878" not in text.lower()
        assert "assembly=b38" in text


@pytest.mark.parametrize("fate", ["renamed", "removed"])
def test_no_export_repeats_a_description_with_a_former_name(tmp_path, fate):
    example, lines = Example(tmp_path, A=["9 T C . GT 0/1"]), personal_lines("NA12878")
    for key in "INFO=<ID=XA,Number=A", "INFO=<ID=XI,Number=1", "FORMAT=<ID=XF,Number=1":
        lines.append(f'##{key},Type=Integer,Description="Of na12878.bam">')
    lines.append('##FORMAT=<ID=XK,Number=1,Type=Integer,Description="Of no one">')
    add(tmp_path, "NA12878 Twin", ["8 C XA=1;XI=2 GT:XF:XK 0/1:3:4 1/1:5:6"], lines=lines)
    example.path = tmp_path / "store"
    if fate == "renamed":
        genarray.rename_sample(example.path, "NA12878", "P1")
    else:
        genarray.remove_samples(example.path, "NA12878")
    example.with_catalog()
    group = example.zarr()
    assert group["call_XK"].attrs["description"] == "Of no one"
    texts = [*merged_outputs(tmp_path), str(group["filter_description"][:])]
    texts += [str(example.recipe(tool)) for tool in ("StoreCallsReader", "StoreVariantsReader")]
    texts.append(str(example.store.info()["fields"]))
    with example.serving() as get:
        texts += [get(f"/api/{route}").decode() for route in ("info", "variants", "carriers")]
        texts.append(get("/api/genotypes", format="vcf").decode())
    for suffix in ".json", ".parquet":
        example.export("bigquery", suffix)
    for table in "calls", "variants":
        example.export("parquet", ".parquet", table=table)
    example.export("postgres")
    for path in (*tmp_path.glob("out*.*"), *tmp_path.glob("out*/**/*")):
        if path.suffix == ".parquet":
            texts.append(pq.read_schema(path).serialize().to_pybytes().decode("latin-1"))
        elif path.is_file():
            texts.append(path.read_text("latin-1"))
    assert [text for text in texts if "na12878" in text.lower()] == []
