"""What became of the records and their alleles, in the words that the log stores."""

from genarray.catalog.normalise import REASONS, Outcome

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
