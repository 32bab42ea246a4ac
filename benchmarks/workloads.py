"""The simulated cohorts, made once and kept in the work folder."""

import sys
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks import panels, simulate

SHAPES = simulate.SHAPES | panels.SHAPES


@dataclass(frozen=True)
class Workload:
    name: str
    shape: str
    samples: int
    size: int

    @property
    def length(self) -> int:
        return self.size * SHAPES[self.shape].bases_per_unit

    @property
    def is_joint(self) -> bool:
        return SHAPES[self.shape].is_joint

    def scaled(self, scale: float) -> "Workload":
        """Only the samples change, so regions mean the same at any scale. Merging needs two."""
        return replace(self, samples=max(2, round(self.samples * scale)))


WORKLOADS = {
    name: Workload(name, shape, SHAPES[shape].samples, SHAPES[shape].size)
    for name, shape in [
        ("G", "gvcf"),
        ("J", "joint"),
        ("DeepVariant", "deepvariant"),
        ("DRAGEN", "dragen"),
        ("Exome", "exome"),
        ("VEP", "vep"),
        ("Many", "many"),
        ("Scaffolds", "scaffolds"),
        ("Repeat", "repeat"),
        ("Plain", "plain"),
        ("Panel", "panel"),
        ("Imputed", "imputed"),
    ]
}
_G = WORKLOADS["G"]
WORKLOADS |= {
    workload.name: workload
    for workload in [
        replace(_G, name="G-long", size=10 * _G.size),
        replace(_G, name="G-wide", samples=10 * _G.samples),
        replace(_G, name="Small", samples=5000, size=5000),
        replace(_G, name="Appended", samples=200),
        # Each append makes three commits.
        replace(_G, name="Tiny", samples=1667, size=1000),
        replace(_G, name="G-few", samples=10),
        replace(WORKLOADS["Many"], name="Many-wide", samples=20_000),
        replace(WORKLOADS["Panel"], name="Panel-few", samples=2000),
        replace(WORKLOADS["Repeat"], name="Repeat-few", samples=WORKLOADS["Plain"].samples),
    ]
}


@dataclass(frozen=True)
class Cohort:
    """A workload on disk."""

    workload: Workload
    folder: Path

    @property
    def file_list(self) -> Path:
        return self.folder / "files.txt"

    @property
    def files(self) -> list[Path]:
        return [Path(line) for line in self.file_list.read_text().splitlines()]

    @property
    def input_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.files)

    @property
    def reference(self) -> Path:
        return self.folder / "ref.fa"

    def warm_page_cache(self) -> None:
        for path in self.folder.iterdir():
            path.read_bytes()


def prepare(workload: Workload, work: Path) -> Cohort:
    code = b"".join(map(Path.read_bytes, sorted(Path(simulate.__file__).parent.glob("*.py"))))
    if workload.shape in panels.SHAPES:
        code += Path(panels.__file__).read_bytes()
    # The file list holds absolute paths, so a moved folder is as stale as one from older code.
    recipe = zlib.crc32(f"{workload} {work}".encode() + code)
    cohort = Cohort(workload, work / f"{workload.name}-{workload.samples}-{recipe:08x}")
    # The list is written last, so an interrupted simulation is redone.
    if not cohort.file_list.exists():
        print(f"{workload.name}: simulating into {cohort.folder}", file=sys.stderr)
        SHAPES[workload.shape].write(cohort.folder, workload.samples, workload.size, 1)
    return cohort
