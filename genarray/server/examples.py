"""Requests that work as they are, for the page to start from."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pysam

from genarray.core.errors import QueryError
from genarray.server.cohort import first_position
from genarray.server.params import Asked
from genarray.server.streaming import Answer

_FILES = Path(__file__).with_name("example_files")
_ON_THE_STORE = "frequencies", "carriers"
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
    recipes = json.loads((_FILES / "recipes.json").read_text())
    if name not in recipes:
        raise QueryError(f"the examples are {', '.join(recipes)}")
    if trait := asked.text("trait"):
        recipes["filter"]["trait"]["stringValue"] = trait
    chromosome, begin, end = _FILE_REGION
    if name in _ON_THE_STORE:
        chromosome, begin = first_position(asked.settings.open_store()) or (chromosome, begin)
        end = begin + _STORE_REGION_WIDTH
    given = {key: asked.number(key) for key in ("begin", "end") if asked.text(key)}
    regions = {asked.text("chr") or chromosome: [{"begin": begin, "end": end} | given]}
    steps = (f"    {json.dumps(key)}: {json.dumps(step)}" for key, step in recipes[name].items())
    lines = [f'  "id": "{name}"', f'  "regions": {json.dumps(regions)}', '  "recipe": {']
    text = "{\n" + ",\n".join(lines) + "\n" + ",\n".join(steps) + "\n  }\n}\n"
    return Answer("application/json", iter([text.encode()]))
