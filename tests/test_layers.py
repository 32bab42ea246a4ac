"""Imports follow the order of the packages in docs/architecture.md."""

import ast
import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
TABLE = (ROOT / "docs/architecture.md").read_text().split("## Packages")[1].split("\n## ")[0]
LAYERS = re.findall(r"^\| `([\w/]+)(?:\.py)?` \|", TABLE, re.M)
TOP = ["__main__", "genomicsdb"]
CYTHON_IMPORT = re.compile(r"^[ \t]*((?:from[ \t]+\S+[ \t]+)?c?import[ \t]+(?:\([^)]*\)|.+))", re.M)


def imported(path, text):
    """The full name of all that the file imports, wherever in it and whenever that happens."""
    if path.suffix in (".pyx", ".pxd"):
        text = re.sub(r"\bcimport\b", "import", "\n".join(CYTHON_IMPORT.findall(text)))
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), ".".join(path.parts[:-1]))
            yield from (f"{module}.{alias.name}" for alias in node.names)


def layer_of(parts):
    """A package that the table splits has a layer for each of its subpackages."""
    nested = "/".join(parts[1:3])
    return nested if nested in LAYERS else Path("".join(parts[1:2]) or "__init__").stem


def breaches(path, text):
    layer = layer_of(path.parts)
    allowed = LAYERS[: LAYERS.index(layer) + 1] if layer in LAYERS else LAYERS
    for name in imported(path, text):
        library, *_ = parts = name.split(".")
        if library == "genarray" and layer_of(parts) not in allowed:
            yield f"{path} imports {name}, which is not among the packages above it"
        if library == "tiledb" and layer != "storage":
            yield f"{path} imports {name}, which only storage may"


def sources():
    found = (path.relative_to(ROOT) for path in (ROOT / "genarray").rglob("*"))
    return [path for path in found if path.suffix in (".py", ".pyi", ".pyx", ".pxd")]


def test_the_table_has_every_package():
    assert sorted({layer_of(path.parts) for path in sources()}) == sorted([*LAYERS, *TOP])


def test_each_package_imports_only_from_those_above_it():
    assert [each for path in sources() for each in breaches(path, (ROOT / path).read_text())] == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("core/a.py", "import genarray.scan.reader"),
        ("core/a.py", "import genarray"),
        ("core/a.py", "from genarray import open"),
        ("core/a.py", "from genarray import core, cli"),
        ("core/a.py", "from ..genomicsdb.config import loader"),
        ("quality/report/a.py", "from ... import cli"),
        ("scan/a.py", "def later():\n    from genarray.catalog.reader import Catalog"),
        ("scan/a.py", "if TYPE_CHECKING:\n    from genarray.store import Store"),
        ("scan/a.pyi", "from genarray.genomicsdb.query.combine_ops import Roles"),
        (
            "scan/a.pyx",
            "cdef int n\nfrom genarray.genomicsdb.query._sweep cimport (\n    Sweep,\n)",
        ),
        ("scan/a.pxd", "cdef int n\ncimport genarray.export._bed as bed"),
        ("scan/a.pyx", "cdef later():\n    from genarray.export import vcf"),
        ("ingest/a.py", "def later():\n    from genarray.catalog.update import update_catalog"),
        ("ingest/a.py", "from genarray.export.output import write_vcf"),
        ("ingest/a.py", "from genarray.genomicsdb.query.answer import Answer"),
        ("scan/a.py", "import tiledb"),
        ("store.py", "from tiledb.libtiledb import Array"),
    ],
)
def test_a_breach_is_found(name, text):
    assert len(list(breaches(Path("genarray", name), text))) == 1


def test_recipes_on_files_alone_do_not_import_tiledb():
    script = "import sys, genarray.cli.main; genarray.run_recipe; print('tiledb' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_a_load_and_a_small_view_import_only_what_they_use(tmp_path):
    def imported_by(*words):
        script = "from genarray.cli.main import main, sys; assert not main(); print(*sys.modules)"
        command = [sys.executable, "-c", script, *words]
        return {*subprocess.check_output(command, text=True, cwd=tmp_path).split()}

    gvcf = ROOT / "loader_configs/gvcfs/A.g.vcf"
    assert not imported_by("add", "-q", "store", gvcf) & {"pyarrow", "pandas", "pysam"}
    unused = {"tiledb", "pandas", "pysam", "genarray.expression.evaluate"}
    assert not imported_by("view", "store", "-o", "out.vcf") & unused
