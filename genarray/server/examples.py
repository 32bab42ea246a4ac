"""Requests that work as they are, for the page to start from."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pysam

from genarray.core.errors import QueryError
from genarray.server.cohort import first_position
from genarray.server.params import Asked
from genarray.server.settings import EXAMPLE
from genarray.server.streaming import Answer

_FILES = Path(__file__).with_name("example_files")
_SCORES = {
    "tool": "IndexedRecordReader",
    "file": f"{EXAMPLE}scores.tsv.gz",
    "idFields": ["id", "trait"],
    "types": {"p": "Float"},
}
_FILE_REGION = "7", 1, 1000
_STORE_REGION_WIDTH = 2000


@contextmanager
def example_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="genarray-") as folder:
        for path in _FILES.glob("*.tsv"):
            copy = shutil.copy(path, folder)
            if path.name != "genes.tsv":
                pysam.tabix_index(str(copy), seq_col=1, start_col=2, end_col=2)
        yield Path(folder)


def request(asked: Asked, name: str) -> Answer:
    asked.allow("chr", "begin", "end", "trait")
    recipes = _file_recipes(asked.text("trait") or "LDL")
    chromosome, begin, end = _FILE_REGION
    if name in _STORE_RECIPES:
        recipes, place = _STORE_RECIPES, first_position(asked.settings.open_store())
        chromosome, begin = place or (chromosome, begin)
        end = begin + _STORE_REGION_WIDTH
    if name not in recipes:
        raise QueryError(f"the examples are {', '.join([*recipes, *_STORE_RECIPES])}")
    given = {key: asked.number(key) for key in ("begin", "end") if asked.text(key)}
    regions = {asked.text("chr") or chromosome: [{"begin": begin, "end": end} | given]}
    steps = (f"    {json.dumps(key)}: {json.dumps(step)}" for key, step in recipes[name].items())
    lines = [f'  "id": "{name}"', f'  "regions": {json.dumps(regions)}', '  "recipe": {']
    text = "{\n" + ",\n".join(lines) + "\n" + ",\n".join(steps) + "\n  }\n}\n"
    return Answer("application/json", iter([text.encode()]))


def _file_recipes(trait: str) -> dict[str, Any]:
    return {
        "filter": {
            "scores": _SCORES,
            "trait": {
                "tool": "RecordsFilter",
                "from": "scores",
                "field": "trait",
                "stringValue": trait,
            },
            "strong": {"tool": "RecordsFilter", "from": "trait", "filter": "p < 5e-8"},
            "out": {"tool": "TSVWriter", "from": "strong"},
        },
        "join": {
            "sites": {
                "tool": "IndexedRecordReader",
                "file": f"{EXAMPLE}sites.tsv.gz",
                "idField": "id",
            },
            "genes": {"tool": "LoadTSVTable", "file": f"{EXAMPLE}genes.tsv", "idField": "gene"},
            "named": {
                "tool": "JoinWithTable",
                "from": "sites",
                "table": "genes",
                "idField": "gene",
                "path": "about",
            },
            "scores": _SCORES,
            "traits": {
                "tool": "GroupAsObject",
                "from": "scores",
                "groupedFields": ["p"],
                "path": "traits",
            },
            "all": {"tool": "ObjectJoiner", "from": ["named", "traits"]},
            "out": {"tool": "JSONWriter", "from": "all"},
        },
    }


_STORE_RECIPES = {
    "frequencies": {
        "variants": {"tool": "StoreVariantsReader", "fields": ["het", "hom_alt", "af"]},
        "out": {"tool": "TSVWriter", "from": "variants"},
    },
    "carriers": {
        "variants": {"tool": "StoreVariantsReader", "fields": ["af"]},
        "calls": {"tool": "StoreCallsReader", "zygosities": ["carrier"], "fields": ["gt", "gq"]},
        "grouped": {
            "tool": "GroupAsObject",
            "from": "calls",
            "groupedFields": ["gt", "gq"],
            "path": "carriers",
        },
        "all": {"tool": "ObjectJoiner", "from": ["variants", "grouped"]},
        "out": {"tool": "JSONWriter", "from": "all"},
    },
}
