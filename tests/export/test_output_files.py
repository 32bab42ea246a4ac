"""Whatever writes it, an output takes the place of the earlier one safely."""

import json
import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pysam
import pytest
from support.examples import Example

from genarray.cli.main import main
from genarray.export.formats import FOLDERS, FORMATS

COMMANDS = {
    "view": "view {store} -o {out}/x.vcf",
    "view -W": "view {store} -W -o {out}/x.vcf.gz",
    "BCF": "view {store} -W -o {out}/x.bcf",
    "query": "query -j {query} --print-calls -o {out}/x.json",
    "query -W": "query -j {query} --produce-Broad-GVCF -W -o {out}/x.vcf.gz",
    "variants": "variants {store} -o {out}/x.tsv.gz",
    "lookup": "lookup {store} c:8:A:C -o {out}/x.txt",
    "stats": "stats {store} -o {out}/x.tsv",
    "report": "report {store} -o {out}/x.html",
    "split": "split {loader} -o {out}",
    **{f: f"export {{store}} --format {f} -o {{out}}/x" for f in FORMATS},
}
# The signal comes when all is written, and nothing has yet been moved.
SIGNALLED = """
import os, signal, sys, genarray, genarray.cli.main
os.fsync = lambda _: signal.raise_signal(signal.{})
"""


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    example = Example(tmp_path_factory.mktemp("in"), A=["8 A C . GT 0/1"], B=["20 T G . GT 1/1"])
    keys = {"workspace": str(example.path), "reference_genome": str(example.reference)}
    (example.folder / "query.json").write_text(json.dumps(keys | {"scan_full": True}))
    return example.with_catalog()


def words_of(name, example, out):
    paths = {name: example.folder / f"{name}.json" for name in ("query", "loader")}
    return [each.format(store=example.path, out=out, **paths) for each in COMMANDS[name].split()]


@pytest.mark.parametrize("name", sorted({*COMMANDS} - {"split"}))
def test_the_mode_is_kept(example, tmp_path, name):
    words = words_of(name, example, tmp_path)
    if name in FOLDERS:
        (tmp_path / "x").mkdir()
    else:
        assert main(words) == 0
    modes = {path: 0o700 + 0o10 * n for n, path in enumerate(tmp_path.iterdir())}
    for path, mode in modes.items():
        path.chmod(mode)
        os.utime(path, (0, 0))
    assert main(words) == 0
    assert {path: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == modes
    assert all(path.stat().st_mtime for path in modes)


@pytest.mark.parametrize("name", COMMANDS)
def test_all_is_synced_in_private_before_it_appears(example, tmp_path, monkeypatch, name):
    early, late = set(), set()

    def fsync(descriptor):
        names = os.listdir(tmp_path)
        is_hidden = all(each.startswith(".") for each in names)
        assert not is_hidden or stat.S_IMODE((tmp_path / names[0]).stat().st_mode) == 0o700
        (early if is_hidden else late).add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", fsync)
    assert main(words_of(name, example, tmp_path)) == 0
    assert early >= {path.stat().st_ino for path in tmp_path.rglob("*")} != set()
    assert late == {tmp_path.stat().st_ino}


@pytest.mark.parametrize("name", ["view -W", "query", "variants", "report", "split", "plink"])
def test_a_command_leaves_nothing_after_sigterm(example, tmp_path, name):
    code = SIGNALLED.format("SIGTERM") + "sys.exit(genarray.cli.main.main())"
    done = subprocess.run([sys.executable, "-c", code, *words_of(name, example, tmp_path)])
    assert (done.returncode, os.listdir(tmp_path)) == (128 + signal.SIGTERM, [])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_program_clears_up_and_then_ends_by_the_signal(example, tmp_path, number):
    (path := tmp_path / "sites.vcf").write_text("earlier")
    code = SIGNALLED.format(number.name) + "genarray.open(sys.argv[1]).write_sites(sys.argv[2])"
    heeded = f"import signal; signal.signal({number}, signal.SIG_DFL)\n"  # nohup ignores SIGHUP
    done = subprocess.run([sys.executable, "-c", heeded + code, example.path, path])
    assert (done.returncode, [*tmp_path.iterdir()], path.read_text()) == (
        -number,
        [path],
        "earlier",
    )


def test_an_interrupt_between_renames_leaves_no_mixed_set(example, tmp_path, monkeypatch):
    replace = Path.replace

    def interrupted(draft, path):
        monkeypatch.undo()
        replace(draft, path)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        example.store.export("plink", tmp_path / "x")
    assert sorted(os.listdir(tmp_path)) == ["x.bed", "x.bim", "x.fam"]


@pytest.mark.parametrize("name", ["view -W", "query -W", "BCF"])
def test_an_index_is_new_or_gone(example, tmp_path, name):
    words = words_of(name, example, tmp_path)
    path, real = Path(words[-1]), tmp_path / "real"
    path.symlink_to(real)
    for stale in f"{path}.tbi", f"{path}.csi", f"{real}.gzi":
        Path(stale).write_text("stale")
    assert main(words) == 0
    with pysam.VariantFile(path) as file:
        assert [record.pos for record in file.fetch("c", 10, 30)] == [20]
    assert len(os.listdir(tmp_path)) == 3
    assert main([word for word in words if word != "-W"]) == 0
    assert ({*tmp_path.iterdir()}, path.is_symlink()) == ({path, real}, True)


def test_what_cannot_have_an_index_is_refused(example, tmp_path, capsys):
    assert main([*words_of("query", example, tmp_path), "-W"]) == 1
    assert main(["view", str(example.path), "-W", "-Oz", "-o", os.devnull]) == 1
    errors = capsys.readouterr().err
    assert "only the combined gVCF can be indexed" in errors
    assert "an index needs an output file" in errors
