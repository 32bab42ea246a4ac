"""The simulated cohorts, made once and kept in the work folder."""

import sys
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks import simulate


@dataclass(frozen=True)
class Workload:
    name: str
    samples: int
    length: int
    is_joint: bool

    def scaled(self, scale: float) -> "Workload":
        """Only the samples change, so regions mean the same at any scale. Merging needs two."""
        return replace(self, samples=max(2, round(self.samples * scale)))


WORKLOADS = {
    "G": Workload("G", samples=100, length=500_000, is_joint=False),
    "J": Workload("J", samples=1000, length=20_000 * simulate.BASES_PER_JOINT_SITE, is_joint=True),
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
    def reference(self) -> Path:
        return self.folder / "ref.fa"

    def warm_page_cache(self) -> None:
        for path in self.folder.iterdir():
            path.read_bytes()


def prepare(workload: Workload, work: Path) -> Cohort:
    # The file list holds absolute paths, so a moved folder is as stale as one from older code.
    recipe = zlib.crc32(f"{workload} {work}".encode() + Path(simulate.__file__).read_bytes())
    cohort = Cohort(workload, work / f"{workload.name}-{workload.samples}-{recipe:08x}")
    # The list is written last, so an interrupted simulation is redone.
    if not cohort.file_list.exists():
        print(f"{workload.name}: simulating into {cohort.folder}", file=sys.stderr)
        if workload.is_joint:
            sites = workload.length // simulate.BASES_PER_JOINT_SITE
            simulate.write_joint_cohort(cohort.folder, workload.samples, sites)
        else:
            simulate.write_gvcf_cohort(cohort.folder, workload.samples, workload.length)
    return cohort
