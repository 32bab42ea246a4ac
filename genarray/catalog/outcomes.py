"""What became of the records and their alleles, in the words that the log stores."""

from collections import Counter
from dataclasses import dataclass, field

from genarray.catalog.normalise import REASONS, Outcome
from genarray.core.errors import abridged

RECORDS = "variant records"
SPLIT = "records split"
CHANGES = {
    Outcome.NORMALISED: "alleles left-aligned or trimmed",
    Outcome.WRONG_REF: "alleles kept as written, as REF differs from the reference",
}
NO_ALT = "the record has no ALT"
SKIPPED = [*REASONS.values(), NO_ALT]


def skipped_unit(reason: str) -> str:
    return "record" if reason in (NO_ALT, REASONS[Outcome.UNKNOWN_CONTIG]) else "allele"


@dataclass
class CatalogReport:
    """What one process did."""

    parts: int = 0
    """A part is one load's data in one partition."""
    new_variants: int = 0
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By contig and outcome."""

    def total(self, outcome: str) -> int:
        return sum(count for (_, each), count in self.counts.items() if each == outcome)


def doubts_about(report: CatalogReport) -> list[str]:
    """Signs that the reference does not fit the calls."""
    notes, unknown = [], REASONS[Outcome.UNKNOWN_CONTIG]
    if contigs := [contig for contig, outcome in report.counts if outcome == unknown]:
        notes.append(
            f"the catalog skips the records on {abridged(contigs)} ({report.total(unknown):,}), "
            "which its reference lacks; for other names, see genarray catalog --aliases"
        )
    if wrong := report.total(CHANGES[Outcome.WRONG_REF]):
        notes.append(
            f"REF differs from the catalog's reference for {wrong:,} of the alleles in "
            f"{report.total(RECORDS):,} records; they are kept as written"
        )
    return notes
