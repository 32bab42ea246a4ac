"""Genes, written as their publishers write them."""

import random
from typing import NamedTuple

import genarray
from support.files import write_vcf
from support.repeats import vcf_text, write_fasta

LENGTHS = {"chr1": 600, "chrX": 600, "chrY": 600, "chrM": 200}
ACCESSIONS = {"chr1": "NC_000001.11", "chrX": "NC_000023.11", "chrY": "NC_000024.10"}
ACCESSIONS["chrM"] = "NC_012920.1"


class Gene(NamedTuple):
    contig: str
    start: int
    end: int
    name: str
    id: str = "ENSG00000000001"
    biotype: str = "protein_coding"

    @property
    def exons(self):
        return [(self.start, self.start), (self.end, self.end)]


def random_genes(seed, count=30):
    draw, genes = random.Random(seed), []
    for n in range(count):
        contig = draw.choice(list(LENGTHS))
        start = draw.randint(1, LENGTHS[contig])
        end = min(start + draw.choice([0, 1, 5, 40, 300]), LENGTHS[contig])
        name = draw.choice(["G{}", "HLA-{}", "AC{}.1", "C{}orf7"]).format(n)
        genes.append(Gene(contig, start, end, name, f"ENSG{n:011}", draw.choice(["lncRNA", "TEC"])))
    return genes


def _line(contig, kind, start, end, attributes):
    return f"{contig}\tsrc\t{kind}\t{start}\t{end}\t.\t+\t.\t{attributes}"


def _ensembl_contig(gene):
    return gene.contig[3:].replace("M", "MT")


def _gtf(gene, contig, own, kinds=("gene", "transcript")):
    part = f'{own} transcript_id "T{gene.id}{gene.start}"; tag "basic";'
    lines = [_line(contig, k, gene.start, gene.end, own if k == "gene" else part) for k in kinds]
    return lines + [_line(contig, "exon", *exon, part) for exon in gene.exons]


def _gff3(gene, contig, kind, key, own):
    lines = [_line(contig, kind, gene.start, gene.end, f"ID={key};{own}")]
    lines.append(_line(contig, "mRNA", gene.start, gene.end, f"ID=t{key};Parent={key};Name=T-201"))
    return lines + [_line(contig, "exon", *exon, f"Parent=t{key}") for exon in gene.exons]


def gencode_gtf(g):
    own = f'gene_id "{g.id}.7"; gene_type "{g.biotype}"; gene_name "{g.name}"; level 2;'
    return _gtf(g, g.contig, own + ' tag "a"; tag "b";')


def ensembl_gtf(g):
    own = f'gene_id "{g.id}"; gene_version "7"; gene_name "{g.name}"; gene_biotype "{g.biotype}";'
    return _gtf(g, _ensembl_contig(g), own)


def refseq_gtf(g):
    own = f'gene_id "{g.name}"; db_xref "GeneID:1"; description "a; b"; gene "{g.name}";'
    return _gtf(g, ACCESSIONS[g.contig], f'{own} gene_biotype "{g.biotype}"; ')


def ucsc_gtf(g):
    return _gtf(g, g.contig, f'gene_id "{g.name}"; gene_name "{g.name}";', kinds=())


def gencode_gff3(g):
    own = f"gene_id={g.id}.7;gene_type={g.biotype};gene_name={g.name};level=2;tag=a,b"
    return _gff3(g, g.contig, "gene", f"{g.id}.7", own)


def ensembl_gff3(g):
    own = f"Name={g.name};biotype={g.biotype};description=a%3B b%2C c;gene_id={g.id};version=7"
    contig = _ensembl_contig(g)
    whole = _line(contig, "chromosome", 1, LENGTHS[g.contig], f"ID=chromosome:{contig}")
    other = _line(contig, "biological_region", 1, 50, "logic_name=cpg")
    return [whole, other, *_gff3(g, contig, "ncRNA_gene", f"gene:{g.id}", own), "###"]


def refseq_gff3(g):
    own = f"Dbxref=GeneID:1;Name={g.name};gene={g.name};gene_biotype={g.biotype}"
    match = _line(ACCESSIONS[g.contig], "cDNA_match", 1, 90, "ID=aln0;Target=NM_1.1 1 90 +")
    return [match, *_gff3(g, ACCESSIONS[g.contig], "pseudogene", f"gene-{g.name}", own)]


def bed4(g):
    return [f"{g.contig}\t{g.start - 1}\t{g.end}\t{g.name}"]


def bed12(g):
    return [f"{bed4(g)[0]}\t0\t-\t{g.start}\t{g.end}\t255,0,0\t2\t1,1,\t0,{g.end - g.start},"]


DIALECTS = {
    gencode_gtf: ("gtf", "##description: evidence-based annotation\n##format: gtf\n", ""),
    ensembl_gtf: ("gtf", "#!genome-build GRCh38.p14\n", ""),
    refseq_gtf: ("gtf", "#gtf-version 2.2\n", "###\n"),
    ucsc_gtf: ("gtf", "track name=refGene\n", ""),
    gencode_gff3: ("gff3", "##gff-version 3\n##sequence-region chr1 1 600\n", ""),
    ensembl_gff3: ("gff3", "##gff-version 3\n", "##FASTA\n>1\nACGT\nACGT\n"),
    refseq_gff3: ("gff", "##gff-version 3\n#!processor NCBI annotwriter\n", ">1 a\nACGT"),
    bed4: ("bed", "", ""),
    bed12: ("bed", 'browser position chr1:1-9\ntrack name="a b"\n', ""),
}


def write_genes(folder, genes, dialect=gencode_gtf, seed=None):
    """With a seed, the lines are shuffled."""
    suffix, head, tail = DIALECTS[dialect]
    lines = [f"{line}\n" for gene in genes for line in dialect(gene)]
    if seed is not None:
        random.Random(seed).shuffle(lines)
    (path := folder / f"genes.{suffix}").write_text(head + "".join(lines) + tail)
    return path


BASES = {
    name: "".join(random.Random(name).choices("ACGT", k=length)) for name, length in LENGTHS.items()
}


def random_records(seed, count=120):
    """SNVs, deletions and symbolic alleles, each as a line without its samples."""
    draw, records = random.Random(seed), []
    for contig, bases in BASES.items():
        for pos in sorted(draw.sample(range(1, len(bases) - 60), count // len(BASES))):
            base, size = bases[pos - 1], draw.choice([1, 4, 50])
            snv = f"{base} {'C' if base == 'A' else 'A'} . . ."
            deletion = f"{bases[pos - 1 : pos + size]} {base} . . ."
            symbolic = f"{base} <DEL> . . END={pos + size}"
            records.append(f"{contig} {pos} . {draw.choice([snv, snv, deletion, symbolic])}")
    return records


def write_sample(folder, name, records):
    lines = [f"{record} GT 0/1" for record in records]
    return write_vcf(folder / f"{name}.vcf", vcf_text(LENGTHS, [name], lines))


def make_store(folder, records, **options):
    genarray.add_files(folder / "store", [write_sample(folder, "A", records)])
    genarray.build_catalog(folder / "store", write_fasta(folder / "ref.fa", BASES), **options)
    return folder / "store"


def naive_genes(genes, variant):
    """From the left."""
    return [
        gene
        for gene in sorted(genes, key=lambda gene: gene.start)
        if gene.contig == variant["contig"]
        and gene.start <= variant["end"]
        and variant["pos"] <= gene.end
    ]
