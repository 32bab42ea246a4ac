"""The workflow in examples/snakemake, run by Snakemake itself."""

import subprocess
from pathlib import Path

from support.examples import plink_rows
from support.joint_runs import text_of

import genarray
from benchmarks.simulate import SHAPES

EXAMPLE = Path(__file__).parents[2] / "examples/snakemake"


def records(path):
    return [line.split("\t") for line in text_of(path).splitlines() if not line.startswith("##")]


def test_the_manual_shows_the_example_s_snakefile():
    manual = (EXAMPLE.parents[1] / "docs/workflows.md").read_text()
    assert f"```snakemake\n{(EXAMPLE / 'Snakefile').read_text()}```" in manual


def test_a_cohort_is_called_and_then_grows_by_five(tmp_path, program):
    SHAPES["gvcf"].write(tmp_path / "gvcfs", 8, 5000, 1)
    files = {f"NA{n}": path for n, path in enumerate(sorted(tmp_path.glob("gvcfs/*.g.vcf.gz")))}
    lines = [f"{name}\t{path.relative_to(tmp_path)}\n" for name, path in files.items()]
    (tmp_path / "first.sample_map").write_text("".join(lines[:3]))
    (tmp_path / "second.sample_map").write_text("".join(lines[3:]))
    config = (EXAMPLE / "config.yaml").read_text().replace("partitions: 4", "partitions: 2")

    for batch, count in ("first", 3), ("second", 8):
        (tmp_path / "config.yaml").write_text(config.replace(f"# {batch}:", f"{batch}:"))
        command = [program("snakemake"), "-s", EXAMPLE / "Snakefile", "--cores", "2"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr

        whole, results = tmp_path / f"whole{count}", tmp_path / "results" / batch
        genarray.add_files(whole, sample_name_map=[*files.items()][:count])
        genarray.open(whole).joint_genotype(whole / "joint.vcf")
        heading, *sites = records(results / "joint.vcf.gz")
        assert [heading, *sites] == records(whole / "joint.vcf")
        assert heading[9:] == [*files][:count]
        snvs = {
            int(site[1]): [None if "." in c[:3] else c[:3].count("1") for c in site[9:]]
            for site in sites
            if len(site[3] + site[4]) == 2
        }
        copies = {row[1]: row[4] for row in plink_rows(results.glob("plink.*"))}
        assert snvs and {pos: copies[pos] for pos in snvs} == snvs
    loads = [event for event in genarray.history(tmp_path / "cohort") if event["action"] == "load"]
    assert [(len(each["files"]), each["partitions"]) for each in loads] == [(3, 2), (5, 2)]
