"""A seeded cohort of a family and strangers, with unlinked sites on 1, X, Y and MT."""

import subprocess

import numpy as np

import genarray
from support.files import write_vcf
from support.repeats import vcf_text, write_fasta

STRANGERS = [f"s{n}" for n in range(27)]
PARENTS = {
    "son": ("dad", "mum"),
    "daughter": ("dad", "mum"),
    "grandson": ("son", "s1"),
    "great": ("grandson", "s3"),
}
NAMES = ["dad", "mum", *STRANGERS, *PARENTS, "copy"]  # the last is s5 again
MALES = {"dad", "son", "grandson", *STRANGERS[::2]}
SEXES = ["male" if name in MALES else "female" for name in NAMES]
SITES = {"1": 6000, "X": 300, "Y": 60, "MT": 30}
LENGTHS = {contig: count + 1 for contig, count in SITES.items()}


def genotypes(rng, contig):
    """Sites by samples by 2, with -1 for `.` and -2 for no second copy. Some calls are wrong."""
    count, own = SITES[contig], {}
    frequency, has_third = rng.uniform(0.1, 0.6, count), rng.random(count) < 0.1

    def draw():
        return (rng.random(count) < frequency) * (1 + has_third * rng.integers(2, size=count))

    def passed(parent):
        return np.where(rng.random(count) < 0.5, *own[parent]) if parent else draw()

    for name in NAMES[:-1]:
        father, mother = map(passed, PARENTS.get(name, (None, None)))
        is_maternal = contig == "MT" or (contig == "X" and name in MALES)
        own[name] = [father] * 2 if contig == "Y" else [mother if is_maternal else father, mother]
    calls = np.array([*own.values(), own["s5"]]).transpose(2, 0, 1).copy()
    is_wrong = rng.random(calls.shape[:2]) < (0.001 if contig == "1" else 0.03)
    calls[is_wrong] = rng.integers(2, size=(is_wrong.sum(), 1))
    is_male = np.array(SEXES) == "male"
    calls[rng.random(calls.shape[:2]) < 0.02] = -1
    calls[:, ~is_male & (contig == "Y")] = -1
    calls[:, (is_male & (contig == "X")) | (contig in ("Y", "MT")), 1] = -2
    return calls


def cohort_text(seed=1):
    rng, lines = np.random.default_rng(seed), []
    firsts, seconds = np.array([*"012", "", "."], object), np.array(["/0", "/1", "/2", "", "/."])
    for contig in SITES:
        calls = genotypes(rng, contig)
        texts = firsts[calls[..., 0]] + seconds[calls[..., 1]].astype(object)
        depths = rng.integers(5, 60, texts.shape).astype(str).astype(object)
        for pos, (row, most) in enumerate(
            zip(texts + ":" + depths, calls.max((1, 2)), strict=True)
        ):
            alt, passing = "G,T" if most > 1 else "GC"[pos % 2], "PASS" if pos % 9 else "LowQual"
            lines.append(f"{contig} {pos + 1} . A {alt} . {passing} . GT:DP {' '.join(row)}")
    return vcf_text(LENGTHS, NAMES, lines)


def table_of(names=NAMES):
    fathers, mothers = zip(*(PARENTS.get(name, (None, None)) for name in names), strict=True)
    sexes = [SEXES[NAMES.index(name)] for name in names]
    return {"sample": names, "father": [*fathers], "mother": [*mothers], "sex": sexes}


def catalogued(folder, text, lengths, table=None):
    """A store of that text, which is also in `cohort.vcf`, on a reference of As."""
    genarray.add_files(store := folder / "store", [write_vcf(folder / "cohort.vcf", text)])
    bases = {contig: "A" * length for contig, length in lengths.items()}
    genarray.build_catalog(store, write_fasta(folder / "ref.fa", bases))
    if table:
        genarray.set_samples(store, table, par="none")
    return store


def plink2(program, vcf, suffix, *words, sexes=None):
    """The rows of its report with that suffix."""
    out = vcf.with_name("plink")
    if sexes:
        lines = "".join(f"{name}\t{sex or 'NA'}\n" for name, sex in sexes.items())
        out.with_suffix(".sex").write_text(f"#IID\tSEX\n{lines}")
        words = *words, "--update-sex", out.with_suffix(".sex")
    options = "--vcf-half-call", "m", "--threads", "1", "--memory", "640", "--out", out
    subprocess.run(
        [program("plink2"), "--vcf", vcf, *words, *options], check=True, capture_output=True
    )
    heading, *lines = out.with_name(f"plink.{suffix}").read_text().lstrip("#").splitlines()
    return [dict(zip(heading.split(), line.split(), strict=True)) for line in lines]
