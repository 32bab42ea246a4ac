"""What became of the records and their alleles, in the words that the log stores."""

from collections import Counter
from dataclasses import dataclass, field

from genarray.catalog.normalise import REASONS, Outcome
from genarray.core.errors import abridged
from genarray.storage.log.catalog_entries import Catalogued, Tally
from genarray.storage.log.commits import Log

RECORDS = "variant records"
SPLIT = "records split"
CHANGES = {
    Outcome.NORMALISED: "alleles left-aligned or trimmed",
    Outcome.FILLED_IN: "alleles whose N in REF became the reference's base",
    Outcome.WRONG_REF: "alleles kept as written, as REF differs from the reference",
}
NO_ALT = "the record has no ALT"
FIRST_EDITION_REASONS = (
    "REF is not A, C, G and T",
    "ALT is not A, C, G and T, <DEL>, <DUP>, <INS> or <CNV>",
)
SKIPPED = [*REASONS.values(), *FIRST_EDITION_REASONS, NO_ALT]


def tallies_in(log: Log, commit: int) -> list[Tally]:
    entries = (each for each in log.files.commit(commit).entries if isinstance(each, Catalogued))
    return [tally for entry in entries for tally in entry.tallies]


def outcomes_in(log: Log, commit: int) -> set[str]:
    counts = (each for tally in tallies_in(log, commit) for each in tally.counts.values())
    return {outcome for each in counts for outcome in each}


def skipped_unit(reason: str) -> str:
    return "record" if reason in (NO_ALT, REASONS[Outcome.UNKNOWN_CONTIG]) else "allele"


@dataclass
class CatalogReport:
    """What `build_catalog` did in this process. A part is one load's data in one partition.

    Attributes:
        parts: The number of parts that were added to the catalog.
        new_variants: The number of variants that the catalog gained.
        counts: How often each outcome occurred, by contig and outcome.
        counted_parts: The number of parts whose counts were stored.
        indexed_parts: The number of older parts whose IDs were indexed.

    Example:
        >>> genarray.build_catalog("cohort").new_variants  # it is up to date
        0
    """

    parts: int = 0
    new_variants: int = 0
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    counted_parts: int = 0
    indexed_parts: int = 0

    def total(self, outcome: str) -> int:
        """The count of one outcome, over all contigs.

        Args:
            outcome: One of the outcomes that `Store.tallies` lists, such as "records split".

        Example:
            >>> _ = genarray.add_files("late", "data/new/late1.g.vcf.gz")
            >>> genarray.build_catalog("late", "data/ref.fa").total("variant records")
            432
        """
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
