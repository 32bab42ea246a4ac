"""The CSQ field of `vep --everything`: an entry for each allele and transcript."""

from random import Random
from typing import NamedTuple

POPULATIONS = ["AFR", "AMR", "EAS", "EUR", "SAS"]
EXOME_GROUPS = ["AFR", "AMR", "ASJ", "EAS", "FIN", "NFE", "OTH", "SAS"]
GENOME_GROUPS = ["AFR", "AMI", "AMR", "ASJ", "EAS", "FIN", "MID", "NFE", "OTH", "SAS"]
FREQUENCIES = {
    "": ["AF", *(f"{group}_AF" for group in POPULATIONS)],
    "gnomADe": ["gnomADe_AF", *(f"gnomADe_{group}_AF" for group in EXOME_GROUPS)],
    "gnomADg": ["gnomADg_AF", *(f"gnomADg_{group}_AF" for group in GENOME_GROUPS)],
}
COLUMNS = "|".join(
    [
        "Allele|Consequence|IMPACT|SYMBOL|Gene|Feature_type|Feature|BIOTYPE|EXON|INTRON|HGVSc",
        "HGVSp|cDNA_position|CDS_position|Protein_position|Amino_acids|Codons|Existing_variation",
        "DISTANCE|STRAND|FLAGS|VARIANT_CLASS|SYMBOL_SOURCE|HGNC_ID|CANONICAL|MANE_SELECT",
        "MANE_PLUS_CLINICAL|TSL|APPRIS|CCDS|ENSP|SWISSPROT|TREMBL|UNIPARC|UNIPROT_ISOFORM",
        "GENE_PHENO|SIFT|PolyPhen|DOMAINS|miRNA|HGVS_OFFSET",
        *(column for columns in FREQUENCIES.values() for column in columns),
        "MAX_AF|MAX_AF_POPS|CLIN_SIG|SOMATIC|PHENO|PUBMED|MOTIF_NAME|MOTIF_POS|HIGH_INF_POS",
        "MOTIF_SCORE_CHANGE|TRANSCRIPTION_FACTORS",
    ]
).split("|")
CSQ_LINE = (
    '##INFO=<ID=CSQ,Number=.,Type=String,Description="Consequence annotations from Ensembl VEP.'
    f' Format: {"|".join(COLUMNS)}">'
)
AMINO_ACIDS = {
    "A": "Ala",
    "R": "Arg",
    "N": "Asn",
    "D": "Asp",
    "C": "Cys",
    "Q": "Gln",
    "E": "Glu",
    "G": "Gly",
    "H": "His",
    "I": "Ile",
    "L": "Leu",
    "K": "Lys",
    "M": "Met",
    "F": "Phe",
    "P": "Pro",
    "S": "Ser",
    "T": "Thr",
    "W": "Trp",
    "Y": "Tyr",
    "V": "Val",
}
BIOTYPES = [*["protein_coding"] * 4, "retained_intron", "nonsense_mediated_decay", "lncRNA"]
EMPTY = dict.fromkeys(COLUMNS, "")


class Transcript(NamedTuple):
    columns: dict[str, str]  # all of them; filled where the variant makes no difference
    exons: int
    shift: int  # of its coordinates against the gene's


class Gene(NamedTuple):
    start: int
    end: int
    transcripts: list[Transcript]


def make_gene(random: Random, start: int) -> Gene:
    letters = "".join(random.choices("ABCDEFGHKLMNPRSTZ", k=random.randint(3, 5)))
    shared = EMPTY | {
        "SYMBOL": f"{letters}{random.randint(1, 30)}",
        "Gene": f"ENSG{random.randrange(290_000):011}",
        "Feature_type": "Transcript",
        "STRAND": random.choice(("1", "-1")),
        "SYMBOL_SOURCE": "HGNC",
        "HGNC_ID": f"HGNC:{random.randrange(56_000)}",
        "GENE_PHENO": random.choice(("", "", "1")),
    }
    transcripts = []
    for number in range(min(40, 1 + int(random.expovariate(1 / 7)))):
        columns = shared | {
            "Feature": f"ENST{random.randrange(200_000, 700_000):011}",
            "BIOTYPE": random.choice(BIOTYPES) if number else "protein_coding",
            "TSL": random.choice("112345"),
        }
        if columns["BIOTYPE"] in ("protein_coding", "nonsense_mediated_decay"):
            columns["ENSP"] = f"ENSP{random.randrange(200_000, 520_000):011}"
            columns["TREMBL"] = f"A0A{random.getrandbits(28):07X}.{random.randint(1, 90)}"
            columns["UNIPARC"] = f"UPI{random.getrandbits(29):010X}"
            columns["FLAGS"] = random.choice(("", "", "", "cds_start_NF", "cds_end_NF"))
        if not number:
            columns["CANONICAL"], columns["APPRIS"] = "YES", "P1"
            columns["MANE_SELECT"] = f"NM_{random.randrange(200_000):06}.{random.randint(1, 6)}"
            columns["CCDS"] = f"CCDS{random.randrange(90_000)}.1"
            columns["SWISSPROT"] = f"Q{random.randrange(10**5):05}.{random.randint(100, 250)}"
        transcripts.append(Transcript(columns, random.randint(3, 25), random.randrange(400)))
    return Gene(start, start + int(random.lognormvariate(10, 0.8)), transcripts)


def csq(
    random: Random, gene: Gene, pos: int, ref: str, alts: list[str], id_: str, frequency: float
) -> str:
    entries = []
    for alt in alts:
        if alt == "*":
            continue
        kind = "SNV" if len(ref) == len(alt) else "deletion" if len(ref) > len(alt) else "insertion"
        allele = {"Allele": alt if kind == "SNV" else alt[1:] or "-", "VARIANT_CLASS": kind}
        if id_ != ".":
            allele |= {"Existing_variation": id_, **known_frequencies(random, frequency)}
        change = {"SNV": f"{ref}>{alt}", "deletion": "del"}.get(kind, f"ins{alt[1:]}")
        coding = coding_change(random, kind) if random.random() < 0.15 else None
        for transcript in gene.transcripts:
            columns = (
                transcript.columns | allele | effect(random, gene, transcript, pos, change, coding)
            )
            entries.append("|".join(columns.values()))
    return ",".join(entries)


def known_frequencies(random: Random, frequency: float) -> dict[str, str]:
    found = {
        column: min(1, frequency * random.expovariate(1)) * (random.random() < 0.4 + 9 * frequency)
        for source, columns in FREQUENCIES.items()
        if source == "gnomADg" or random.random() < 0.4
        for column in columns
    }
    commonest = max(found, key=found.__getitem__)
    texts = {column: f"{value:.4g}" for column, value in found.items()}
    return texts | {"MAX_AF": texts[commonest], "MAX_AF_POPS": commonest.removesuffix("_AF")}


def coding_change(random: Random, kind: str) -> dict[str, str]:
    """The columns that are the same in every transcript that codes for the position."""
    old, new = random.sample(list(AMINO_ACIDS), 2)
    codon, bases = "".join(random.choices("acgt", k=2)), random.sample("ACGT", 2)
    columns = {
        "Codons": f"{codon}{bases[0]}/{codon}{bases[1]}",
        "DOMAINS": "Gene3D:3.30.{}.10&Pfam:PF{:05}&PANTHER:PTHR{}&Superfamily:SSF{}".format(
            *map(random.randrange, (999, 20_000, 48_000, 60_000))
        ),
    }
    if kind != "SNV":
        return columns | {
            "Consequence": "frameshift_variant",
            "IMPACT": "HIGH",
            "Amino_acids": f"{old}/X",
        }
    if random.random() < 0.4:
        return columns | {"Consequence": "synonymous_variant", "IMPACT": "LOW", "Amino_acids": old}
    return columns | {
        "Consequence": "missense_variant",
        "IMPACT": "MODERATE",
        "Amino_acids": f"{old}/{new}",
    }


def effect(
    random: Random,
    gene: Gene,
    transcript: Transcript,
    pos: int,
    change: str,
    coding: dict[str, str] | None,
) -> dict[str, str]:
    columns, exons, shift = transcript
    along, span = pos - gene.start, gene.end - gene.start
    # Transcripts start and stop at different places in their gene.
    for side, distance in [
        ("upstream", 10 * shift - along),
        ("downstream", along - span + 9 * shift),
    ]:
        if distance > 0:
            return {
                "Consequence": f"{side}_gene_variant",
                "IMPACT": "MODIFIER",
                "DISTANCE": str(distance),
            }
    exon, into = divmod(along, span // exons + 1)
    name, boundary = f"{columns['Feature']}.{1 + shift % 9}", shift + 140 * exon
    if not (coding and columns["ENSP"]):
        suffix, system = ("", "c") if columns["ENSP"] else ("&non_coding_transcript_variant", "n")
        return {
            "Consequence": f"intron_variant{suffix}",
            "IMPACT": "MODIFIER",
            "INTRON": f"{exon + 1}/{exons}",
            "HGVSc": f"{name}:{system}.{boundary}+{into + 1}{change}",
        }
    base = boundary + into % 140 + 1
    residue, (old, _, new) = (base + 2) // 3, coding["Amino_acids"].partition("/")
    becomes = AMINO_ACIDS.get(new, "fs" if new else "%3D")
    found = coding | {
        "EXON": f"{exon + 1}/{exons + 1}",
        "HGVSc": f"{name}:c.{base}{change}",
        "HGVSp": f"{columns['ENSP']}.{1 + shift % 5}:p.{AMINO_ACIDS[old]}{residue}{becomes}",
        "cDNA_position": str(base + shift // 2),
        "CDS_position": str(base),
        "Protein_position": str(residue),
    }
    if new in AMINO_ACIDS:
        sift, polyphen = random.random() ** 3, random.random() ** 2
        found["SIFT"] = f"{'deleterious' if sift < 0.05 else 'tolerated'}({sift:.2f})"
        found["PolyPhen"] = (
            f"{'benign' if polyphen < 0.45 else 'possibly_damaging'}({polyphen:.3f})"
        )
    return found
