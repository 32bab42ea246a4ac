import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_each_command_of_the_guide_prints_what_it_shows(tmp_path, program):
    program("bcftools")
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/joint.md").read_text(), re.S)
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks), re.M)
    assert len(steps) == "".join(blocks).count("$ ") > 5
    for command, expected in steps:
        printed = subprocess.check_output(
            ["bash", "-c", command],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert re.sub(r"genarray: \d+%.*\n", "", printed) == expected, command
