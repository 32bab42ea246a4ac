"""Seeded gVCFs that GenomicsDB can load too, and a reader for combined gVCFs."""

import json
import random
import re
from math import comb

from support.files import write_loader, write_vcf

CONTIGS = {"1": 300, "2": 150}
# No INFO field has Number=A, since GenomicsDB 1.4.4 aborts on those where samples have gaps.
FIELDS = {
    "PASS": {"vcf_field_class": ["FILTER"], "type": "int"},
    "LowQual": {"vcf_field_class": ["FILTER"], "type": "int"},
    "ID": {"type": "char", "length": "VAR"},
    "QUAL": {"type": "float", "VCF_field_combine_operation": "median"},
    "END": {"vcf_field_class": ["INFO"], "type": "int"},
    "DP": {"vcf_field_class": ["INFO", "FORMAT"], "type": "int"},
    "MQ": {"vcf_field_class": ["INFO"], "type": "float"},
    "RAW_MQ": {"vcf_field_class": ["INFO"], "type": "float"},
    "MEAN": {"vcf_field_class": ["INFO"], "type": "int", "VCF_field_combine_operation": "mean"},
    "AS_RAW_MQ": {"vcf_field_class": ["INFO"], "type": "float", "length": ["R", "var"]}
    | {"vcf_type": "string", "vcf_delimiter": ["|", ","]}
    | {"VCF_field_combine_operation": "element_wise_sum"},
    "AS_RAW_MQRankSum": {"vcf_field_class": ["INFO"], "type": ["float", "int"]}
    | {"length": ["R", "var"], "vcf_type": "string", "vcf_delimiter": ["|", ","]}
    | {"VCF_field_combine_operation": "histogram_sum"},
    "GT": {"vcf_field_class": ["FORMAT"], "type": "int", "length": "PP"},
    "GQ": {"vcf_field_class": ["FORMAT"], "type": "int"},
    "MIN_DP": {"vcf_field_class": ["FORMAT"], "type": "int"},
    "AD": {"vcf_field_class": ["FORMAT"], "type": "int", "length": "R"},
    "PL": {"vcf_field_class": ["FORMAT"], "type": "int", "length": "G"},
    "PID": {"vcf_field_class": ["FORMAT"], "type": "char", "length": "VAR"},
}


def header(sample):
    lines = ["##fileformat=VCFv4.2", '##FILTER=<ID=LowQual,Description="">']
    for name, field in FIELDS.items():
        is_text = field["type"] == "char" or "vcf_type" in field or name == "GT"
        kind = "String" if is_text else {"int": "Integer", "float": "Float"}[field["type"]]
        number = 1 if is_text else field.get("length", 1)
        for where in {*field.get("vcf_field_class", ())} - {"FILTER"}:
            lines.append(f'##{where}=<ID={name},Number={number},Type={kind},Description="">')
    lines += [f"##contig=<ID={name},length={length}>" for name, length in CONTIGS.items()]
    return "\n".join([*lines, f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{sample}\n"])


def numbers(rng, count):
    return ",".join(map(str, rng.sample(range(1, 5000), count)))


def block(rng, bases, pos, end, ploidy):
    call = (
        f"{'/'.join('0' * ploidy)}:{numbers(rng, 3).replace(',', ':')}:{numbers(rng, ploidy + 1)}"
    )
    return f"{pos}\t.\t{bases[pos - 1]}\t<NON_REF>\t.\t.\tEND={end}\tGT:DP:GQ:MIN_DP:PL\t{call}"


def variant(rng, bases, pos, ploidy):
    """The line, and the length of its REF."""
    ref = bases[pos - 1 : pos - 1 + rng.choice([1, 1, 2, 4, 7])]
    choices = [ref[:length] for length in range(1, len(ref))]
    alts = rng.sample(choices, rng.randint(1, min(len(choices), 2))) if choices else []
    others = [ref[0] + "TT" + ref[1:], *(base + ref[1:] for base in "ACGT" if base != ref[0])]
    alts += rng.sample(others, rng.randint(not alts, 2))
    rng.shuffle(alts)
    alts += ["<NON_REF>"] * (rng.random() < 0.9)
    count = len(alts) + 1
    info = [
        f"DP={rng.randint(1, 99)}",
        f"MQ={rng.randint(1, 999) / 8}",
        f"MEAN={rng.randint(1, 99)}",
    ]
    info += [f"RAW_MQ={rng.randint(1, 999) / 4}"]
    info += ["AS_RAW_MQ=" + "|".join(numbers(rng, rng.randint(1, 2)) for _ in range(count))]
    bins = (f"{rng.randint(-2, 2) / 2},{rng.randint(1, 9)}" for _ in alts)
    info += ["AS_RAW_MQRankSum=|" + "|".join(bins)]
    gt = rng.choice("/|").join(str(rng.randrange(count)) for _ in range(ploidy))
    call = [gt, numbers(rng, count), *numbers(rng, 2).split(",")]
    call += [numbers(rng, comb(count + ploidy - 1, ploidy)), f"set{pos}"]
    site = [pos, rng.choice([".", f"rs{pos}", "b;a"]), ref, ",".join(alts), rng.randint(1, 999)]
    site += [
        rng.choice([".", "PASS", "LowQual"]),
        ";".join(rng.sample(info, rng.randint(4, len(info)))),
    ]
    return "\t".join(map(str, [*site, "GT:AD:DP:GQ:PL:PID", ":".join(call)])), len(ref)


def gvcf(rng, sample, genome, sites):
    lines = [header(sample)]
    for contig, bases in genome.items():
        ploidy, pos = rng.choice([1, 2, 2, 3]), 1
        while pos < len(bases) - 10:
            if pos in sites and rng.random() < 0.7:
                line, length = variant(rng, bases, pos, ploidy)
                # The next record may start inside a deletion.
                following = pos + rng.choice([1, length, length])
            else:
                following = min(pos + rng.randint(1, 30), *(s for s in sites if s > pos))
                line = block(rng, bases, pos, following - 1, ploidy)
            lines += [f"{contig}\t{line}\n"] * (rng.random() < 0.93)
            pos = following
            if pos > len(bases) - 40:
                break
    return "".join(lines)


def write_cohort(folder, seed, begins=(0,), **keys):
    """Returns the loader. The reference is `folder / "ref.fa"`."""
    rng = random.Random(seed)
    genome = {name: "".join(rng.choices("ACGT", k=length)) for name, length in CONTIGS.items()}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ref.fa").write_text("".join(f">{name}\n{text}\n" for name, text in genome.items()))
    sites = {*rng.sample(range(1, 260), 40), 1000}
    paths = [
        write_vcf(folder / f"S{n}.vcf", gvcf(rng, f"S{n}", genome, sites), "tbi") for n in range(5)
    ]
    return write_loader(folder, paths, CONTIGS, begins, fields=FIELDS, **keys)


def write_query(folder, name="query.json", **keys):
    everything = {"query_column_ranges": [[[0, 10**6]]], "reference_genome": str(folder / "ref.fa")}
    (folder / name).write_text(json.dumps(everything | keys))
    return folder / name


def records_of(text):
    """Comparable whatever the order of keys and the spelling of numbers."""

    def value(text):
        return [
            float(t) if re.fullmatch(r"-?[\d.]*\d", t) else t for t in re.split("([,|/])", text)
        ]

    records = []
    for line in text.splitlines():
        if not line.startswith("#"):
            contig, pos, ids, ref, alt, qual, filters, info, *rest = line.split("\t")
            site = [contig, pos, sorted(ids.split(";")), ref, alt, value(qual)]
            pairs = (item.partition("=") for item in info.split(";"))
            site += [sorted(filters.split(";")), {key: value(text) for key, _, text in pairs}]
            for call in rest[1:]:
                pairs = zip(rest[0].split(":"), call.split(":"), strict=True)
                site.append({key: value(text) for key, text in pairs if text != "."})
            records.append(site)
    return records
